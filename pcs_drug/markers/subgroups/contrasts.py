"""Set a marker's effect within a subgroup against its effect elsewhere."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pcs_drug.data.regression import Slopes
from pcs_drug.markers.effects import lead_effects
from pcs_drug.markers.search.space import FEWEST_CARRIERS
from pcs_drug.markers.subgroups.groups import Subgroup
from pcs_drug.markers.view import MarkerView

#: A finding's subgroup is measured exactly if a rough look gives it a chance, and it is among the finding's best few.
_BEST_FEW = 3
#: An event excludes a driver if it has at most this share of the carriers that chance would put among the driver's.
_EXCLUDES = 0.5
_STATEMENT = ["drug", "column", "sign"]


def contrasted(view: MarkerView, subgroups: list[Subgroup], leads: pd.DataFrame) -> pd.DataFrame:
    """Measure leads in their ``subgroup``, and elsewhere in the same comparison and for the same change in the level.

    It adds the fields of `Effects`, ``effect_elsewhere`` with its interval, and three z-scores that are positive in the
    lead's direction: ``z_elsewhere``, ``z_difference``, and ``z_hidden`` for what pooling all lines takes from it.
    """
    parts = []
    for number, part in leads.groupby("subgroup"):
        inside = MarkerView(view.comparisons, view.levels, subgroups[number].inside)
        part = part.drop(columns="comparison").join(lead_effects(inside, part)).dropna(subset="effect")
        if part.empty:
            continue
        lines = view.lines[subgroups[number].elsewhere[view.lines]]
        here = inside.slopes(part)
        sign = np.sign(here.slope)
        unit = part["unit"].to_numpy()
        there = Slopes(*np.full((len(Slopes._fields), len(part)), np.nan))
        if len(lines) > FEWEST_CARRIERS:
            there = view.slopes(part, lines)
        slope, margin = there.slope, there.margin
        pooled = view.slopes(part) if subgroups[number].kind == "wild type" else here
        gain = (here.slope**2 * here.xx - pooled.slope**2 * pooled.xx) * pooled.freedom / pooled.yy
        parts.append(
            part.assign(
                effect_elsewhere=slope * unit,
                lower_elsewhere=(slope - margin) * unit,
                upper_elsewhere=(slope + margin) * unit,
                z_elsewhere=sign * there.t,
                z_difference=sign * (here.slope - slope) / _error_of_difference(here, there),
                z_hidden=np.sqrt(gain.clip(min=0)),
            )
        )
    return pd.concat(parts, ignore_index=True) if parts else leads.iloc[:0]


def stronger_somewhere(
    view: MarkerView, subgroups: list[Subgroup], findings: pd.DataFrame, comparison: int
) -> pd.DataFrame:
    """Return the subgroups in which findings of all lines seem to act more, as leads to be `contrasted`.

    ``n_tests`` is what the p-value of that difference must be multiplied by, to pay for all of a drug's findings and
    subgroups.
    """
    findings = _by_themselves(findings, comparison)
    inside = np.array([each.inside[view.lines] for each in subgroups], dtype=float).T
    parts = []
    for stated, part in view.by_comparison(findings):
        pairs = view.pairs(stated, part)
        slopes = pairs.slopes()
        x, y = pairs.projection.residuals(pairs.x), pairs.projection.residuals(pairs.y)
        errors = y - x * np.nan_to_num(slopes.slope)[:, None]
        member = (pairs.member @ inside > 0).astype(float)
        share = (x * x) @ member / slopes.xx.clip(min=1e-300)[:, None]
        variance = (
            (slopes.xx * (errors * errors).sum(axis=1) / slopes.freedom.clip(min=1))[:, None] * share * (1 - share)
        )
        z = np.sign(slopes.slope)[:, None] * ((x * errors) @ member) / np.sqrt(variance.clip(min=1e-300))
        z = np.where((share > 1e-6) & (share < 1 - 1e-6), np.nan_to_num(z), 0)
        rows, numbers = np.nonzero((z > 0) & (z >= np.sort(z)[:, -_BEST_FEW:][:, :1]))
        parts.append(part.iloc[rows].assign(subgroup=numbers, rough_p=ndtr(-z[rows, numbers])))
    leads = pd.concat(parts, ignore_index=True)
    weights = np.array([each.weight for each in subgroups])
    leads["n_tests"] = leads["drug"].map(findings["drug"].value_counts()) / weights[leads["subgroup"]]
    return leads[leads.pop("rough_p") * leads["n_tests"] < 1]


def excluding_a_driver(
    view: MarkerView, subgroups: list[Subgroup], findings: pd.DataFrame, comparison: int
) -> pd.DataFrame:
    """Return the wild types of the drivers beside which an event that is a finding seldom occurs, as leads.

    Mutations of one pathway exclude each other. The carriers of one then respond too, and hide the other.
    """
    events = _by_themselves(findings[findings["carriers"].notna()], comparison)
    levels = view.levels.values[:, events["column"]]
    parts = [events.iloc[:0].assign(subgroup=0)]
    for number, subgroup in enumerate(subgroups):
        if subgroup.kind == "wild type":
            here, there = (
                (levels[lines] == 1).sum(axis=0) / np.isfinite(levels[lines]).sum(axis=0).clip(min=1)
                for lines in (subgroup.inside, subgroup.elsewhere)
            )
            parts.append(events[there <= _EXCLUDES * here].assign(subgroup=number))
    return pd.concat(parts, ignore_index=True)


def difference_p(leads: pd.DataFrame) -> np.ndarray:
    """Return the one-sided p-value that each of some `contrasted` leads acts more in its subgroup. NaN if unknown."""
    return ndtr(-leads["z_difference"].to_numpy(float))


def _error_of_difference(a: Slopes, b: Slopes) -> np.ndarray:
    """Return the larger of Welch's standard error and the pooled one: a few carriers may agree by chance."""
    a_variance, b_variance = a.error**2, b.error**2
    pooled = (a_variance * a.xx**2 + b_variance * b.xx**2) / np.maximum(a.xx * b.xx, 1e-300)
    return np.sqrt(np.maximum(a_variance + b_variance, pooled))


def _by_themselves(findings: pd.DataFrame, comparison: int) -> pd.DataFrame:
    return findings[[*_STATEMENT, "expected"]].assign(comparison=comparison, given=[()] * len(findings))
