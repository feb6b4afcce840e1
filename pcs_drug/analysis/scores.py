"""Accuracy on held-out lines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pcs_drug import metrics
from pcs_drug.analysis.held_out import LABELS, Block, blocks, validation
from pcs_drug.grid.grid import Conventions, Grid
from pcs_drug.grid.planning import plan

METRICS = ["r2", "mse", "pearson", "spearman", "pc_index", "wrmse"]
_EXTRAS = ["mean_baseline_r2", "tissue_baseline_r2", "n_lines"]


def score_table(grid: Grid, found: Sequence[Block]) -> pd.DataFrame:
    """Return a row for each fit, with its metrics and the R² of both baselines on the same lines."""
    labels = pd.DataFrame(
        [(*block[:4], model) for block in found for model in block.models], columns=[*LABELS, "model"]
    )
    values = np.vstack([np.empty((0, len(METRICS + _EXTRAS))), *(_scores(block, grid.conventions) for block in found)])
    return labels.join(pd.DataFrame(values, columns=METRICS + _EXTRAS).astype({"n_lines": int}))


def view_worth(grid: Grid, shuffles: int) -> pd.DataFrame:
    """Return how much validation R² each model loses when one table's rows are shuffled within tissues."""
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


def _scores(block: Block, conventions: Conventions) -> np.ndarray:
    y, predicted = block.observed, block.predicted[:-2]
    r2 = np.asarray(metrics.r2(y, block.predicted))
    columns = [
        r2[:-2],
        metrics.mse(y, predicted),
        metrics.pearson(y, predicted),
        metrics.spearman(y, predicted),
        metrics.pc_index(y, predicted, pair_score=conventions.pair_score),
        metrics.wrmse(y, predicted),
        *r2[-2:],
        len(y),
    ]
    return np.column_stack(np.broadcast_arrays(*columns))
