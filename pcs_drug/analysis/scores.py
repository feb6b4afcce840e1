"""Accuracy on held-out lines."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pcs_drug import metrics
from pcs_drug.analysis.held_out import LABELS, Block, blocks, validation
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Conventions, Grid
from pcs_drug.grid.planning import plan

METRICS = ["r2", "mse", "pearson", "spearman", "pc_index", "wrmse"]
_EXTRAS = ["mean_baseline_r2", "tissue_baseline_r2", "n_lines"]
_STACK = 100


def score_table(grid: Grid, found: Sequence[Block]) -> pd.DataFrame:
    """Return a row for each fit, with its metrics and the R² of both baselines on the same lines."""
    labels = pd.DataFrame(
        [(*block[:4], model) for block in found for model in block.models], columns=[*LABELS, "model"]
    )
    scored: dict[int, np.ndarray] = {}
    for alike in _by_shape(found):
        scored.update(zip(alike, _scores([found[n] for n in alike], grid.conventions), strict=True))
    values = np.vstack([np.empty((0, len(METRICS + _EXTRAS))), *(scored[n] for n in range(len(found)))])
    return labels.join(pd.DataFrame(values, columns=METRICS + _EXTRAS).astype({"n_lines": int}))


def view_worth(grid: Grid, shuffles: int) -> pd.DataFrame:
    """Return how much validation R² each model loses when one table's rows are shuffled within tissues."""
    if shuffles < 1:
        raise InputError(f"shuffles must be at least 1, not {shuffles}.")
    keys = ["drug", "view", "table", "model"]
    intact = score_table(grid, validation(grid)).groupby(["drug", "view", "model"], sort=False)["r2"].mean()
    runs = []
    for table in grid.data.omics:
        if views := [view for view in grid.axes.view.choices if table in grid.view(view).tables]:
            part = grid.narrowed(view=views)
            for number in range(1, shuffles + 1):
                found = blocks(part, plan(part, "shuffled table", number, table), grid.arrays.response)
                runs.append(score_table(part, found).assign(table=table, shuffle=number))
    by_shuffle = pd.concat(runs).groupby([*keys, "shuffle"], sort=False)["r2"].mean()
    worth = by_shuffle.groupby(keys, sort=False).agg(shuffled_r2="mean", worth_se="sem").reset_index()
    worth = intact.reset_index().merge(worth)
    return worth.assign(worth=worth["r2"] - worth["shuffled_r2"])[[*keys, "r2", "shuffled_r2", "worth", "worth_se"]]


def _by_shape(found: Sequence[Block]) -> Iterator[list[int]]:
    """Yield the positions of blocks that can be stacked and scored at once."""
    positions: dict[tuple[int, ...], list[int]] = {}
    for n, block in enumerate(found):
        positions.setdefault(block.predicted.shape, []).append(n)
    for alike in positions.values():
        yield from (alike[start : start + _STACK] for start in range(0, len(alike), _STACK))


def _scores(alike: Sequence[Block], conventions: Conventions) -> np.ndarray:
    """Return an array of (blocks, models, columns)."""
    y, with_baselines = np.array([[block.observed] for block in alike]), np.array([block.predicted for block in alike])
    predicted, r2 = with_baselines[:, :-2], metrics.r2(y, with_baselines)
    columns = [
        r2[:, :-2],
        metrics.mse(y, predicted),
        metrics.pearson(y, predicted),
        metrics.spearman(y, predicted),
        [metrics.pc_index(block.observed, block.predicted[:-2], pair_score=conventions.pair_score) for block in alike],
        metrics.wrmse(y, predicted),
        r2[:, -2:-1],
        r2[:, -1:],
        y.shape[-1],
    ]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)
