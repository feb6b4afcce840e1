"""The other drugs that have a finding's marker. That a class of drugs shares it is support."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pcs_drug.data.regression import Slopes
from pcs_drug.engine.worker import isolated
from pcs_drug.markers.search.rounds import in_parts
from pcs_drug.markers.search.scoring import Residuals
from pcs_drug.markers.search.stepwise import VISIBLE
from pcs_drug.markers.view import MarkerView

#: The chance that a finding lists any drug for no reason, by Bonferroni's bound over the drugs.
_LEVEL = 0.01
#: Another drug's finding counts up to this q-value.
_FINDING = 0.1
#: A marker is a class's if the other drugs show less than this share of the finding's t, at the median.
_OUTSIDE_THE_CLASS = 0.25
#: A cell of a spreadsheet holds only so much.
_MOST_NAMES = 500


def shared_markers(view: MarkerView, signals: pd.DataFrame) -> pd.DataFrame:
    """Return, under the index of a view's signals, the drugs that each is ``shared_with``, the clearest first.

    A drug of the dataset or of the reference has the marker if one of its findings does, in the same direction. It also
    has it if the feature, named in advance, stands out for that drug with general sensitivity held fixed.

    ``of_class`` marks the signals that are a property of those drugs, since the others show next to nothing. A general
    finding is one too: its class is most drugs.
    """
    names = _panel_drugs(view)
    plain, adjusted = np.zeros((2, len(signals), len(names)))
    designs = np.array([view.comparisons[position].design for position in signals["comparison"]])
    for design in np.unique(designs):
        rows = designs == design
        columns, signs = signals["column"].to_numpy()[rows], signals[["sign"]].to_numpy()[rows]
        plain[rows] = _t_of_panel(view, design, 0, columns, len(names)) * signs
        n_factors = fewest_patterns(view, design)
        adjusted[rows] = _t_of_panel(view, design, n_factors, columns, len(names)) * signs if n_factors else plain[rows]

    has_it = (plain >= VISIBLE) & (adjusted >= -ndtri(_LEVEL / len(names)))
    for row, drugs in enumerate(_drugs_with_the_finding(signals)):
        has_it[row, drugs] = True
    drug = signals["drug"].to_numpy()
    is_other = names != names[drug, None]
    has_it &= is_other
    outside = np.ma.median(np.ma.masked_array(plain, has_it | ~is_other | (plain == 0)), axis=1)
    stands_apart = np.ma.filled(outside, 0) < _OUTSIDE_THE_CLASS * plain[np.arange(len(drug)), drug]

    shared_with = []
    for marked, t in zip(has_it, plain, strict=True):
        clearest_first = names[marked][np.argsort(-t[marked], kind="stable")]
        shared_with.append(_listed(list(dict.fromkeys(clearest_first))))
    of_class = has_it.any(axis=1) & stands_apart | (signals["scope"] == "general")
    return pd.DataFrame({"shared_with": shared_with, "of_class": of_class}, signals.index)


def fewest_patterns(view: MarkerView, design: int) -> int:
    """Return the fewest shared patterns that any choice holds fixed under a design, or 0 if none holds any."""
    return min(view.comparisons.panels[design].factors, default=0)


def _panel_drugs(view: MarkerView) -> np.ndarray:
    """Name the dataset's drugs and then, if it is known which way their responses run, the reference's."""
    reference = view.comparisons.reference
    theirs = () if reference is None or reference.sign is None else reference.data.drugs
    return np.array([*view.comparisons.grid.arrays.drugs, *theirs], dtype=object)


def _t_of_panel(view: MarkerView, design: int, n_factors: int, columns: np.ndarray, n_drugs: int) -> np.ndarray:
    """Return the (columns, drugs) t of some features against the panel's drugs; 0 where there is none."""
    features = view.space.features[design]
    distinct, at = np.unique(columns, return_inverse=True)
    parts = []
    with isolated():
        for drugs in in_parts(np.arange(n_drugs), view.space):
            residuals = Residuals.of_drugs(features.panel.residuals.T[drugs], features, drugs, n_factors)
            parts.append(Slopes.crossed(features.x[distinct], residuals.values, residuals.projection).t)
    return np.nan_to_num(np.vstack(parts).T[at])


def _drugs_with_the_finding(signals: pd.DataFrame) -> list[list[int]]:
    """Return, for each signal, the drugs whose lead is its lead or a stand-in, or that have its lead as a stand-in."""
    led, stood_in = defaultdict(list), defaultdict(list)
    for each in signals[signals["q_value"] <= _FINDING].itertuples():
        led[each.column, each.sign].append(each.drug)
        for column in each.stand_in_columns:
            stood_in[column, each.sign].append(each.drug)
    found = []
    for each in signals.itertuples():
        leading = (
            drug for column in (each.column, *each.stand_in_columns) for drug in led.get((column, each.sign), ())
        )
        marked = each.marked if each.scope == "general" else ()
        found.append([*leading, *stood_in.get((each.column, each.sign), ()), *marked])
    return found


def _listed(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")
