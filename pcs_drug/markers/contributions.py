"""Findings from different views side by side, on all the lines that give evidence."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pcs_drug.markers.comparisons import Comparisons, gappy_residuals
from pcs_drug.markers.view import MarkerView

#: A gap says something of the response only if so many lines have it.
_FEWEST_GAPS = 5
#: One level helps to predict another only if their correlation has this z.
_BEYOND_CHANCE = 2.0


def residual_levels(view: MarkerView, columns: np.ndarray) -> np.ndarray:
    """Return (the comparisons' lines, columns) levels with the first design held fixed. NaN where one is missing."""
    comparisons = view.comparisons
    levels = view.levels.values[np.ix_(comparisons.lines, columns)]
    return gappy_residuals(comparisons.designs[comparisons[0].design], levels, comparisons.lines)


def residual_leads(views: Mapping[str, MarkerView], findings: pd.DataFrame) -> np.ndarray:
    """Return the `residual_levels` of findings from any views, with a column for each."""
    leads = np.empty((len(next(iter(views.values())).comparisons.lines), len(findings)))
    for name, rows in findings.groupby("view").indices.items():
        columns, at = np.unique(findings["column"].iloc[rows], return_inverse=True)
        leads[:, rows] = residual_levels(views[name], columns)[:, at]
    return leads


def residual_responses(comparisons: Comparisons) -> np.ndarray:
    """Return the first response in the same way, with a column for each of the dataset's drugs."""
    design = comparisons.designs[comparisons[0].design]
    lines = comparisons.lines
    return gappy_residuals(design, comparisons.responses[0][lines], lines)


def contributions(views: Mapping[str, MarkerView], findings: pd.DataFrame) -> np.ndarray:
    """Return what it takes to hold each finding fixed, as (the comparisons' lines, findings) values without gaps.

    That is its level, in SDs within the design. A missing level is predicted from the drug's other findings, so that
    tables on different lines can be set against each other. The level counts for more in a tissue where it acts more.
    """
    comparisons = next(iter(views.values())).comparisons
    levels = residual_leads(views, findings)
    responses = residual_responses(comparisons)
    tissue = comparisons.designs[comparisons[0].design].tissue[comparisons.lines]
    member = (tissue == np.unique(tissue)[:, None]).astype(float)
    measured = {name: np.isin(comparisons.lines, views[name].lines) for name in findings["view"].unique()}
    gaps = np.isnan(levels) & np.column_stack([measured[name] for name in findings["view"]])
    terms = np.empty(levels.shape)
    for drug, rows in findings.groupby("drug").indices.items():
        terms[:, rows] = _fitted(filled(levels[:, rows]), responses[:, drug], member, gaps[:, rows])
    return terms / np.sqrt(np.mean(terms**2, axis=0)).clip(min=1e-300)


def filled(residuals: np.ndarray) -> np.ndarray:
    """Standardise (lines, findings) residuals, and replace each NaN by its regression on the line's other levels."""
    present = ~np.isnan(residuals)
    x = np.where(present, residuals, 0)
    x /= np.sqrt((x * x).sum(axis=0) / present.sum(axis=0).clip(min=1)).clip(min=1e-300)
    if present.all():
        return x
    shared = present.T.astype(float) @ present
    correlations = x.T @ x / (shared + 1)
    values, vectors = np.linalg.eigh(correlations * (correlations**2 * shared >= _BEYOND_CHANCE**2))
    covariance = vectors * values.clip(min=0.05) @ vectors.T  # pairs on different lines need not agree
    patterns = pd.factorize(np.array([row.tobytes() for row in np.packbits(present, axis=1)], dtype=object))[0]
    for number in range(patterns.max() + 1):
        lines = np.flatnonzero(patterns == number)
        known = present[lines[0]]
        if known.any() and not known.all():
            weights = np.linalg.solve(covariance[np.ix_(known, known)], covariance[np.ix_(known, ~known)])
            x[np.ix_(lines, ~known)] = x[np.ix_(lines, known)] @ weights
    return x


def _fitted(x: np.ndarray, y: np.ndarray, member: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Fit (lines,) ``y`` to each column of ``x``, with a slope for each tissue in (tissues, lines) ``member``.

    The tissues' slopes are drawn towards the common one, all the way unless they differ beyond chance (DerSimonian and
    Laird 1986). The lines in ``gaps`` get their own mean, since a level may be missing for being low.
    """
    present = ~np.isnan(y)
    y = np.where(present, y, 0)
    xx, xy = (member * present) @ (x * x), (member * y) @ x
    total = xx.sum(axis=0).clip(min=1e-12)
    common = xy.sum(axis=0) / total
    noise = np.maximum((y @ y - common**2 * total) / max(present.sum() - len(member), 1), 1e-300)
    surplus = xy - common * xx
    freedom = np.maximum((xx > 1e-6).sum(axis=0) - 1, 0)
    excess = (surplus**2 / xx.clip(min=1e-6)).sum(axis=0) / noise - freedom - 2 * np.sqrt(2 * freedom)
    between = excess.clip(min=0) / (total - (xx * xx).sum(axis=0) / total).clip(min=1e-6)  # in units of the noise
    fitted = x * (member.T @ (common + surplus * between / (1 + between * xx)))
    counted = gaps & present[:, None]
    offset = ((y[:, None] - fitted) * counted).sum(axis=0) / np.maximum(counted.sum(axis=0), 1)
    return fitted + gaps * offset * (counted.sum(axis=0) >= _FEWEST_GAPS)
