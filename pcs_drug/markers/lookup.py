"""Look up any drugs and features: their evidence as a table, with the verdict in words."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from pcs_drug.data.ids import simplify
from pcs_drug.data.labels import official_symbol
from pcs_drug.errors import InputError
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.evidence import REASONS, FeatureEvidence, Reason
from pcs_drug.wording import some

_CELLS_AT_ONCE, _DRUGS_AT_ONCE = 1_500_000, 96
_NUMBERS = ["effect", "lower", "upper", "p_value", "q_value"]


def evidence(discovery: Discovery, drugs: Iterable[str] | None, features: Sequence[str] | None) -> pd.DataFrame:
    """Return a row for each drug and feature asked for, in the order in which to read a drug's features."""
    names = discovery.grid.narrowed(None if drugs is None else list(drugs)).drugs
    columns = _find(discovery, features)
    parts = []
    for view in (view for view in discovery.views if len(columns[view])):
        at_once = min(max(_CELLS_AT_ONCE // len(discovery.views[view].levels.features), 1), _DRUGS_AT_ONCE)
        for start in range(0, len(names), at_once):
            part = names[start : start + at_once]
            parts.append(_table(discovery, view, part, discovery.evidence(view, part), columns[view]))
    table = pd.concat(parts, ignore_index=True)
    return table.iloc[np.argsort(pd.Index(names).get_indexer(table["drug"]), kind="stable")].reset_index(drop=True)


def stand_ins(discovery: Discovery) -> pd.DataFrame:
    """Return a row for each stand-in of each finding, the closest first."""
    signals = discovery.named(discovery.signals)
    table = signals.loc[signals.index.repeat(signals["stand_in_columns"].map(len)), ["drug", "view", "feature"]]
    rows = list(signals.itertuples())
    names = (discovery.views[row.view].levels.features[row.alike.columns] for row in rows)
    return table.reset_index(drop=True).assign(
        stand_in=np.concatenate([np.empty(0, dtype=object), *names]),
        correlation=np.concatenate([[], *(row.alike.correlations for row in rows)]),
        strength=np.concatenate([[], *(row.alike.strengths for row in rows)]),
    )


def _find(discovery: Discovery, features: Sequence[str] | None) -> dict[str, np.ndarray]:
    """A name that some feature has means that feature. Any other stands for all that measure the gene."""
    levels = {name: view.levels for name, view in discovery.views.items()}
    if features is None:
        return {view: np.arange(len(each.features)) for view, each in levels.items()}
    exact = set(features) & {name for each in levels.values() for name in each.features.tolist()}
    loose = {simplify(official_symbol(name)): name for name in map(str, features) if name not in exact}
    found: dict[str, np.ndarray] = {}
    matched: set[str] = set()
    for view, each in levels.items():
        found[view] = np.isin(each.features, list(exact))
        for j, name in enumerate(each.features.tolist() if loose else ()):
            keys = loose.keys() & set(map(simplify, [name, *each.genes(j)]))
            if keys:
                found[view][j] = True
                matched |= keys
    missing = [name for key, name in loose.items() if key not in matched]
    if missing:
        known = {name for each in levels.values() for name in each.features.tolist()}
        spelt = {name.upper(): name for name in known}
        close = [spelt[name] for name in get_close_matches(missing[0].upper(), spelt)]
        advice = f"Did you mean {some(close)}?" if close else f"Its features include {some(sorted(known))}."
        raise InputError(f"The study measures no feature or gene called {some(missing)}. {advice}")
    if not len(features):
        raise InputError("Name at least one feature, or leave features out to get them all.")
    return {view: np.flatnonzero(mask) for view, mask in found.items()}


def _table(
    discovery: Discovery, view: str, drugs: Sequence[str], found: FeatureEvidence, columns: np.ndarray
) -> pd.DataFrame:
    rows = np.arange(len(drugs)).repeat(len(columns))
    at = rows, columns[np.argsort(found.rank[:, columns], axis=1)].ravel()
    finding = found.finding[at]
    features = found.features.astype(object)
    verdict = np.array([REASONS[reason] for reason in Reason], dtype=object)[found.reason[at]]
    for n in np.flatnonzero(found.reason[at] == Reason.STAND_IN):
        verdict[n] = verdict[n].replace("{lead}", features[found.rank[rows[n]] == finding[n]][0])
    comparisons, positions = discovery.comparisons, range(len(discovery.comparisons))
    words = np.array([[comparisons.direction(sign, n) for sign in (0, 1, -1)] for n in positions], dtype=object)
    units = np.array([comparisons.units(n) for n in positions], dtype=object)
    return pd.DataFrame(
        {
            "drug": np.array(drugs, dtype=object)[rows],
            "view": view,
            "feature": features[at[1]],
            "rank": found.rank[at],
            "direction": words[found.comparison[at], np.sign(np.nan_to_num(found.effect[at])).astype(int)],
            **{name: getattr(found, name)[at] for name in _NUMBERS},
            "finding": np.where(finding > 0, finding, np.nan),
            "verdict": verdict,
            "units": units[found.comparison[at]],
        }
    )
