"""The prediction check: only a model that predicts may say which features matter."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pcs_drug.analysis.baselines import Baselines
from pcs_drug.analysis.held_out import Block, tidy, validation
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid, ScreenRule
from pcs_drug.metrics.shapes import ratio

MARGIN, TOLERANCE = 1.0, 0.25
#: A model within so many standard errors of the best is not worse by a one-sided test at 5%.
NEAR = 1.645
_ROUNDING = 1e-9
#: Drugs are checked so many at a time, which bounds memory.
_DRUGS = 1000


def screened(grid: Grid, margin: float, tolerance: float) -> Grid:
    """Return the grid of the models that pass, for each drug, view and response."""
    table = screening(grid, validation(grid), margin, tolerance)
    passed = table.loc[table["passed"], ["drug", "view", "model"]].itertuples(index=False, name=None)
    grid = replace(grid.keeping(frozenset(passed)), screen=ScreenRule(margin, tolerance))
    if not grid.axes.response.varies:
        return grid
    failed = table.loc[~table["passed"], ["drug", "view", "model", "response"]].itertuples(index=False, name=None)
    return replace(grid, but=grid.but.union(failed))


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
    baselines = Baselines(grid)
    parts = []
    families: dict[tuple[str, str], list[Block]] = {}
    for block in found or [Block.empty(grid)]:
        families.setdefault((block.labels.view, block.labels.response), []).append(block)
    for (view, response), family in families.items():
        models = [model for model in grid.axes.model.choices if any(model in block.models for block in family)]
        every = np.unique(np.concatenate([block.drugs for block in family]))
        for drugs in np.split(every, range(_DRUGS, len(every), _DRUGS)):
            losses, plain, fitted = _losses([block.of(drugs) for block in family], drugs, models, baselines)
            row, column = fitted.nonzero()
            labels = {"drug": np.array(grid.arrays.drugs, dtype=object)[drugs[row]], "view": view, "response": response}
            columns = _verdicts(losses, plain, margin, tolerance, near)
            figures = {name: values[fitted] for name, values in columns.items()}
            parts.append(pd.DataFrame(labels | {"model": np.array(models, dtype=object)[column]} | figures))
    return baselines.by_adjustment(tidy(grid, pd.concat(parts).astype({"verdict": object})))


def _losses(
    family: Sequence[Block], drugs: np.ndarray, models: list[str], baselines: Baselines
) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """Return the (drugs, models, lines) losses as shares of the variance, each baseline's, and which models ran.

    A line that validates in several splits is still one observation, so its losses are averaged.
    """
    lines = np.unique(np.concatenate([block.lines for block in family]))
    entries = models + baselines.names
    totals, counts = np.zeros((2, len(drugs), len(entries), len(lines)))
    observed, fitted = np.full((len(drugs), len(lines)), np.nan), np.zeros((len(drugs), len(models)), dtype=bool)
    for block in family:
        rows = drugs.searchsorted(block.drugs)
        columns = lines.searchsorted(block.lines)
        y = block.observed
        positions = [models.index(model) for model in block.models]
        predicted = np.concatenate([block.predicted, np.stack(list(baselines.of(block).values()), axis=1)], axis=1)
        loss = block.outcome.loss(y[:, None], predicted)
        cells = np.ix_(rows, np.r_[positions, len(models) : len(entries)].astype(int), columns)
        totals[cells] += np.nan_to_num(loss)
        counts[cells] += ~np.isnan(loss)
        observed[np.ix_(rows, columns)] = y
        fitted[np.ix_(rows, np.array(positions, dtype=int))] |= block.fitted
    spread = family[0].outcome.spread(observed, np.ones((1, len(lines))))[:, 0]
    variance = ratio(spread, np.isfinite(observed).sum(axis=1))
    shares = ratio(totals, counts * variance[:, None, None])
    plain = {name: shares[:, None, len(models) + n] for n, name in enumerate(baselines.names)}
    return shares[:, : len(models)], plain, fitted


def _verdicts(
    losses: np.ndarray, baselines: dict[str, np.ndarray], margin: float, tolerance: float, near: float
) -> dict[str, np.ndarray]:
    """Return each column of the table as (drugs, models)."""
    columns = {"r2": 1 - _mean_and_se(losses)[0]}
    for name, loss in baselines.items():
        prefix = "" if name == "mean" else f"{name}_"
        columns[f"{prefix}gain"], columns[f"{prefix}gain_se"] = _mean_and_se(loss - losses)
    gain, gain_se = columns["gain"], columns["gain_se"]
    predicts = gain > margin * gain_se + _ROUNDING
    predicted = predicts.any(axis=1, keepdims=True)
    ranking = np.where((predicts | ~predicted) & ~np.isnan(gain), gain, -np.inf)
    best = losses[np.arange(len(losses)), ranking.argmax(axis=1), None] if losses.size else losses
    behind, behind_se = _mean_and_se(losses - best)
    gains = predicted & (gain > _ROUNDING)
    passed = gains & (behind <= np.maximum(tolerance * ranking.max(axis=1, keepdims=True, initial=0), near * behind_se))
    verdict = np.select(
        [np.isnan(gain_se), ~gains, ~passed],
        ["cannot be scored", "no better than the mean", "too far behind the best"],
        "passed",
    )
    return columns | {"behind_best": behind, "behind_best_se": behind_se, "passed": passed, "verdict": verdict}


def _mean_and_se(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n = np.isfinite(values).sum(axis=-1)
    mean = ratio(np.nansum(values, axis=-1), n)
    return mean, np.sqrt(ratio(np.nansum((values - mean[..., None]) ** 2, axis=-1), n * (n - 1)))
