"""What the unperturbed fits look like inside."""

import json

import pandas as pd

from pcs_drug.analysis.held_out import LABELS
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan


def importance_table(grid: Grid) -> pd.DataFrame:
    """Return the non-zero weights of the unperturbed fits."""
    features = {view: grid.features(view) for view in grid.axes.view.choices}
    rows = [
        (drug, *task.context.labels[:3], task.model.label, feature, weight)
        for task, drug, result in grid.run([task for task in plan(grid, "validation") if task.model.interpretable])
        for feature, weight in zip(
            features[task.context.labels.view][result.features].tolist(), result.weights.tolist(), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "model", "feature", "weight"])


def summary_table(grid: Grid) -> pd.DataFrame:
    """Return each unperturbed fit's own account of itself, such as SGSR's path or BMTMKL's kernel weights."""
    rows = [
        (drug, *task.context.labels[:3], task.model.label, len(result.features), json.loads(result.summary))
        for task, drug, result in grid.run(plan(grid, "validation"))
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "model", "n_features", "summary"])
