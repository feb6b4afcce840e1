"""What each screen of a pool says of a marker, and whether the marker rests on one of them alone."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pcs_drug.data.design import Pairs
from pcs_drug.data.pooling import Pool
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import MIN_TRAINING_LINES
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.view import MarkerView

MEANING = (
    "Each screen's effect is in SDs of its own response within tissues, runs as the consensus does, and holds fixed "
    "what the finding does. The disagreement is I²: the share of their differences that chance does not explain."
)
_COLUMNS = {
    "drug": str,
    "view": str,
    "feature": str,
    "screen": str,
    "effect": float,
    "lower": float,
    "upper": float,
    "n_lines": int,
    "weight": float,
    "disagreement": float,
    "disagreement_p_value": float,
    "consensus": float,
    "consensus_lower": float,
    "consensus_upper": float,
}


def by_screen(discovery: Discovery) -> pd.DataFrame:
    """Return a row for each finding and each screen that has its drug."""
    data = discovery.grid.data
    if not isinstance(data, Pool):
        raise InputError("by_screen needs several screens. Study their consensus: discover(pool({'A': a, 'B': b})).")
    parts = [
        _by_screen(data, view, part) for view, signals in discovery.by_view() for _, part in view.by_comparison(signals)
    ]
    if not parts:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    table = discovery.named(discovery.signals[["drug", "view", "feature"]]).join(pd.concat(parts), how="inner")
    return table.sort_index(kind="stable")[list(_COLUMNS)].astype(_COLUMNS).reset_index(drop=True)


def _by_screen(data: Pool, view: MarkerView, findings: pd.DataFrame) -> pd.DataFrame:
    """Measure findings that share a comparison in each screen."""
    comparison = view.comparisons[findings["comparison"].iloc[0]]
    design = view.comparisons.designs[comparison.design]
    lines, drugs = view.lines, findings["drug"].to_numpy()
    x = view.levels.values[np.ix_(lines, findings["column"])]
    also = view.held_fixed(comparison, findings, lines)
    whole = design.slopes(lines, x, data.response.to_numpy()[np.ix_(lines, drugs)], also)
    unit = np.where(view.levels.is_event[findings["column"]], 1, whole.spread)

    responses = data.consensus.scores[:, lines][:, :, drugs] + data.consensus.tissue_part[np.ix_(lines, drugs)]
    pairs = [design.pairs(lines, x, y, also) for y in responses]
    slopes = [each.slopes() for each in pairs]
    n_lines = np.isfinite(responses + x).sum(axis=1)
    effects = np.where(n_lines >= MIN_TRAINING_LINES, [each.slope * unit for each in slopes], np.nan)
    margins = np.array([each.margin * unit for each in slopes])
    errors = np.array([each.error * unit for each in slopes])
    influences = np.array([_influences(each) for each in pairs])
    share, p_value = np.transpose(
        [disagreement(effects[:, at], errors[:, at], influences[:, at]) for at in range(len(findings))]
    )
    of_findings = {
        "disagreement": share,
        "disagreement_p_value": p_value,
        "consensus": whole.slope * unit,
        "consensus_lower": (whole.slope - whole.margin) * unit,
        "consensus_upper": (whole.slope + whole.margin) * unit,
    }
    parts = []
    for at, screen in enumerate(data.screens):
        weight = data.consensus.shares[at, drugs]
        interval = {"effect": effects[at], "lower": effects[at] - margins[at], "upper": effects[at] + margins[at]}
        columns = {"screen": screen, **interval, "n_lines": n_lines[at], "weight": weight, **of_findings}
        parts.append(pd.DataFrame(columns, findings.index)[weight > 0])
    return pd.concat(parts)


def _influences(pairs: Pairs) -> np.ndarray:
    """Return what each unit adds to each slope's error, as (pairs, units), up to a factor for each pair."""
    x, y = pairs.projection.residuals(pairs.x), pairs.projection.residuals(pairs.y)
    return x * (y - np.nan_to_num(pairs.slopes().slope)[:, None] * x)


def disagreement(effects: np.ndarray, errors: np.ndarray, influences: np.ndarray) -> tuple[float, float]:
    """Return I² and the p-value of Cochran's Q for one marker's effects in several screens; NaN for only one.

    ``Q = d' V⁻¹ d``, with ``d`` the differences from the first screen and ``V`` their covariance, and
    ``I² = 1 - (screens - 1) / Q`` (Higgins and Thompson 2002). Screens that share lines err together, which ``V``
    allows for.

    Parameters
    ----------
    effects, errors : ndarray of shape (screens,)
    influences : ndarray of shape (screens, units)
        What each unit adds to each effect's error.

    Examples
    --------
    >>> np.round(disagreement(np.array([0.5, 0.1]), np.array([0.1, 0.1]), np.eye(2)), 3)
    array([0.875, 0.005])
    """
    lengths = np.linalg.norm(influences, axis=1)
    known = np.isfinite(effects + errors) & (lengths > 0)
    freedom = known.sum() - 1
    if freedom < 1:
        return np.nan, np.nan
    scaled = influences[known] * (errors[known] / lengths[known])[:, None]
    differences = effects[known][1:] - effects[known][0]
    spread = scaled[1:] - scaled[0]
    covariance = spread @ spread.T + 1e-6 * np.diag(errors[known][1:] ** 2)  # a screen may be given twice
    q = differences @ np.linalg.solve(covariance, differences)
    return 1 - freedom / max(q, freedom), chdtrc(freedom, q)
