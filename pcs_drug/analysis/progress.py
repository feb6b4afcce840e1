"""What a grid holds, what is stored, and what failed or cannot run. Nothing here fits."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from pcs_drug.analysis.stability import prediction_only
from pcs_drug.engine.archive import StoredResults
from pcs_drug.engine.schema import AS_MEASURED
from pcs_drug.grid.grid import DEVELOPMENT, MIN_TRAINING_LINES, Grid
from pcs_drug.grid.planning import plan


def status(grid: Grid) -> pd.DataFrame:
    """Count each model's validation and stability tasks. A prediction-only model has none of the second kind."""
    failed = grid.store.failed()
    rows, done = [], []
    for purpose in ("validation", "stability"):
        tasks = plan(grid, purpose)
        finished = grid.store.finished([task.key for task in tasks])
        stored = [task for task in tasks if task.key in finished]
        done += stored
        counts = [
            Counter(t.model.label for t in part) for part in (tasks, stored, [t for t in tasks if t.key in failed])
        ]
        rows += [(purpose, model, *(count[model] for count in counts)) for model in grid.axes.model.choices]
    table = pd.DataFrame(rows, columns=["purpose", "model", "tasks", "stored", "failed"])
    table["prediction_only"] = table["model"].isin(prediction_only(grid, done))
    return table[~(table["prediction_only"] & (table["purpose"] == "stability"))].reset_index(drop=True)


def failures(grid: Grid) -> pd.DataFrame:
    """Return the failures that the store holds for this grid's drugs, views, preprocessing and models."""
    table = StoredResults(grid.store).failures().drop(columns="task")
    table["response"] = table.get("response", AS_MEASURED)
    in_grid = table["drug"].isin(grid.drugs) & table["split"].isin([*grid.axes.split.choices, DEVELOPMENT])
    for axis in (grid.axes.view, grid.axes.preprocessing, grid.axes.model, grid.axes.response):
        in_grid &= table[axis.name].isin(list(axis.choices))
    return table[in_grid].drop(columns=[] if grid.axes.response.varies else "response").reset_index(drop=True)


def skipped(grid: Grid) -> pd.DataFrame:
    """Return what is not modelled, and why. A missing label stands for all drugs, views or splits."""
    rows: list[tuple[str | None, ...]] = [(drug, None, None, why) for drug, why in grid.data.skipped_drugs.items()]
    reason = f"fewer than {MIN_TRAINING_LINES} training lines have a response"
    selected = set(grid.drugs)
    axes = grid.axes
    for view, split, response in product(axes.view.choices, axes.split.choices, axes.response.choices):
        drugs = [grid.arrays.drugs[n] for n in np.flatnonzero(~grid.trainable(view, split, response))]
        why = reason + f" in {response!r}" * axes.response.varies
        rows += [(drug, view, split, why) for drug in drugs if drug in selected]
    for model, response in product(axes.model.choices, axes.response.choices):
        if grid.model(model).classifier and not grid.response(response).outcome.binary:
            rows.append((None, None, None, f"Model {model!r} is a classifier, and response {response!r} is numeric."))
    for (view, model), why in grid.unsuited.items():
        if view in grid.axes.view.choices and model in grid.axes.model.choices:
            rows.append((None, view, None, why))
    return pd.DataFrame(rows, columns=["drug", "view", "split", "reason"])


def roles(grid: Grid) -> pd.DataFrame:
    """Return each line's role in each split."""
    return pd.DataFrame({split: grid.roles[split] for split in grid.axes.split.choices}, grid.data.lines)
