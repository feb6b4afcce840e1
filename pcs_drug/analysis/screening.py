"""The prediction check: only a model that predicts may say which features matter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from pcs_drug.analysis.held_out import Block, validation
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid, Screen

MARGIN, TOLERANCE = 1.0, 0.25
#: A model within so many standard errors of the best is not worse by a one-sided test at 5%.
NEAR = 1.645
_ROUNDING = 1e-9
_COLUMNS = [
    *["drug", "view", "model", "r2", "gain", "gain_se", "tissue_gain", "tissue_gain_se"],
    *["behind_best", "behind_best_se", "passed", "verdict"],
]


def screened(grid: Grid, margin: float, tolerance: float) -> Grid:
    """Return the grid of the models that pass, for each drug and view."""
    table = screening(grid, validation(grid), margin, tolerance)
    passed = frozenset(table.loc[table["passed"], ["drug", "view", "model"]].itertuples(index=False, name=None))
    return replace(grid.keeping(passed), screen=Screen(margin, tolerance))


def verdicts(grid: Grid, found: Sequence[Block]) -> pd.DataFrame:
    """Return the check by which a grid was screened or, if it was not, the default one."""
    margin, tolerance = (MARGIN, TOLERANCE) if grid.screen is None else grid.screen
    return screening(grid, found, margin, tolerance)


def screening(grid: Grid, found: Sequence[Block], margin: float, tolerance: float, near: float = NEAR) -> pd.DataFrame:
    """Compare each model with the baselines and with the best model, line by line.

    A drug is predicted if some model's gain over the mean baseline exceeds ``margin`` standard errors. Then each model
    passes that has any gain, and is behind the best such model by no more than the share ``tolerance`` of that model's
    gain, or ``near`` standard errors if that is more.
    """
    if not (margin >= 0 and tolerance >= 0):
        raise InputError(f"margin and tolerance cannot be negative; got {margin} and {tolerance}.")
    rows = []
    for (drug, view), group in groupby(found, key=lambda block: block[:2]):
        models, losses = _losses(list(group), len(grid.data.lines))
        rows += [(drug, view, *row) for row in _verdicts(models, losses, margin, tolerance, near)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"passed": bool})


def _losses(found: Sequence[Block], n_lines: int) -> tuple[list[str], np.ndarray]:
    """Return each model's and each baseline's squared error on each line, as a share of the variance.

    A line that validates in several splits is still one observation, so its errors are averaged.
    """
    models = list(dict.fromkeys(model for block in found for model in block.models))
    row = {model: n for n, model in enumerate(models)}
    totals, counts = np.zeros((2, len(models) + 2, n_lines))
    observed = np.full(n_lines, np.nan)
    for block in found:
        cells = np.ix_(np.array([*(row[model] for model in block.models), -2, -1]), block.lines)
        totals[cells] += (block.predicted - block.observed) ** 2
        counts[cells] += 1
        observed[block.lines] = block.observed
    seen = ~np.isnan(observed)
    variance = observed[seen].var() if seen.sum() > 1 else 0.0
    with np.errstate(invalid="ignore"):
        return models, totals[:, seen] / counts[:, seen] / (variance or np.nan)


def _verdicts(
    models: list[str], losses: np.ndarray, margin: float, tolerance: float, near: float
) -> list[tuple[object, ...]]:
    own = losses[:-2]
    r2 = 1 - _mean_and_se(own)[0]
    gain, gain_se = _mean_and_se(losses[-2] - own)
    predicts = gain > margin * gain_se + _ROUNDING
    ranking = np.nan_to_num(np.where(predicts | ~predicts.any(), gain, np.nan), nan=-np.inf)
    behind, behind_se = _mean_and_se(own - own[ranking.argmax()])
    gains = predicts.any() & (gain > _ROUNDING)
    passed = gains & (behind <= np.maximum(tolerance * max(ranking.max(), 0), near * behind_se))
    verdicts = np.select(
        [np.isnan(gain_se), ~gains, ~passed],
        ["cannot be scored", "no better than the mean", "too far behind the best"],
        "passed",
    )
    columns = r2, gain, gain_se, *_mean_and_se(losses[-1] - own), behind, behind_se, passed, verdicts.tolist()
    return list(zip(models, *columns, strict=True))


def _mean_and_se(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n = np.isfinite(values).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=1) / n
        return mean, np.sqrt(np.nansum((values - mean[:, None]) ** 2, axis=1) / (n * (n - 1)))
