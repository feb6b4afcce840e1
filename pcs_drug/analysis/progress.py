"""What a grid holds, what is stored, and what failed or cannot run. Nothing here fits."""

from collections import Counter

import numpy as np
import pandas as pd

from pcs_drug.engine.archive import StoredResults
from pcs_drug.grid.grid import MIN_TRAINING_LINES, Grid
from pcs_drug.grid.planning import plan


def status(grid: Grid) -> pd.DataFrame:
    """Count each model's validation and stability tasks. A prediction-only model has none of the second kind."""
    rows, failed = [], grid.store.failed()
    silent = {label for label in grid.axes.model.choices if not grid.model(label).interpretable}
    for purpose in ("validation", "stability"):
        tasks = plan(grid, purpose)
        finished = grid.store.finished([task.key for task in tasks])
        stored = [task for task in tasks if task.key in finished]
        samples = {(task.model.label, task.context.labels.preprocessing): task for task in stored}
        kinds = [
            (task.model.label, r.kind) for task, _, r in grid.store.results([*samples.values()], grid.arrays.drugs)
        ]
        silent |= {model for model, _ in kinds} - {model for model, kind in kinds if kind is not None}
        counts = [
            Counter(t.model.label for t in part) for part in (tasks, stored, [t for t in tasks if t.key in failed])
        ]
        rows += [(purpose, model, *(count[model] for count in counts)) for model in grid.axes.model.choices]
    table = pd.DataFrame(rows, columns=["purpose", "model", "tasks", "stored", "failed"])
    table["prediction_only"] = table["model"].isin(silent)
    return table[~(table["prediction_only"] & (table["purpose"] == "stability"))].reset_index(drop=True)


def failures(grid: Grid) -> pd.DataFrame:
    """Return the failures that the store holds for this grid's drugs, views, preprocessing and models."""
    table = StoredResults(grid.store).failures().drop(columns="task")
    own = table["drug"].isin(grid.drugs) & table["split"].isin([*grid.axes.split.choices, "development"])
    for axis in (grid.axes.view, grid.axes.preprocessing, grid.axes.model):
        own &= table[axis.name].isin(list(axis.choices))
    return table[own].reset_index(drop=True)


def skipped(grid: Grid) -> pd.DataFrame:
    """Return what is not modelled, and why. A missing label stands for all drugs, views or splits."""
    rows: list[tuple[str | None, ...]] = [(drug, None, None, why) for drug, why in grid.data.skipped_drugs.items()]
    reason = f"fewer than {MIN_TRAINING_LINES} training lines have a response"
    for view in grid.axes.view.choices:
        for split in grid.axes.split.choices:
            drugs = [grid.arrays.drugs[n] for n in np.flatnonzero(~grid.trainable(view, split))]
            rows += [(drug, view, split, reason) for drug in drugs if drug in grid.drugs]
    for (view, model), why in grid.unsuited.items():
        if view in grid.axes.view.choices and model in grid.axes.model.choices:
            rows.append((None, view, None, why))
    return pd.DataFrame(rows, columns=["drug", "view", "split", "reason"])


def roles(grid: Grid) -> pd.DataFrame:
    """Return each line's role in each split."""
    return pd.DataFrame({split: grid.roles[split] for split in grid.axes.split.choices}, grid.data.lines)
