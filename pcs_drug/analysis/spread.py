"""How far the predictions for the validation lines move when the training lines are perturbed."""

import numpy as np
import pandas as pd

from pcs_drug.analysis.held_out import LABELS
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan


def prediction_spread(grid: Grid) -> pd.DataFrame:
    """Return, for each run and validation line, the range of the middle 90% of the stored perturbed fits."""
    pools: dict[tuple[str, ...], tuple[np.ndarray, list[np.ndarray]]] = {}
    for task, drug, result in grid.store.results(plan(grid, "stability"), grid.arrays.drugs):
        key = (grid.arrays.drugs[drug], *task.context.labels[:3], task.model.label)
        pools.setdefault(key, (task.context.target, []))[1].append(result.prediction)
    rows = [
        (*key, *line)
        for key, (lines, pool) in pools.items()
        for line in zip(grid.arrays.lines[lines].tolist(), *np.quantile(pool, [0.05, 0.95], axis=0), strict=True)
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "model", "cell_line", "lower", "upper"])
