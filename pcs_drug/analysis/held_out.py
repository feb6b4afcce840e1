"""Predictions for held-out lines, beside their responses and two baselines. Only here do the two meet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.engine.task import Task
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan

LABELS = ["drug", "view", "split", "preprocessing"]


class Block(NamedTuple):
    """All models' predictions for one drug, view, split and preprocessing, on the lines that have a response."""

    drug: str
    view: str
    split: str
    preprocessing: str
    models: list[str]
    lines: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray  #: (models + 2, lines): the models, then the training mean, then the tissue's training mean

    def on(self, lines: np.ndarray) -> "Block":
        """Keep those of its lines that are marked in a mask over the dataset's."""
        kept = lines[self.lines]
        return self._replace(lines=self.lines[kept], observed=self.observed[kept], predicted=self.predicted[:, kept])


def validation(grid: Grid) -> list[Block]:
    """Run the unperturbed fits, and return their predictions for the validation lines."""
    return blocks(grid, plan(grid, "validation"), grid.arrays.response)


def open_test_set(grid: Grid) -> list[Block]:
    """Return the same fits' predictions for the test lines. The store records that they were read."""
    test = next(iter(grid.roles.values())) == "test"
    if not test.any():
        raise InputError("This study has no test set: its splits use every line for training or validation.")
    found = blocks(grid, plan(grid, "test"), grid.data.response.to_numpy())
    if found:
        models = dict.fromkeys(model for block in found for model in block.models)
        grid.store.record_opening(grid.data.lines[test], dict.fromkeys(block.drug for block in found), models)
    return found


def blocks(grid: Grid, tasks: Sequence[Task], response: np.ndarray) -> list[Block]:
    """Run unperturbed tasks, and group their predictions in the order in which the grid was declared."""
    grouped: dict[tuple[str, ...], tuple[Task, dict[str, np.ndarray]]] = {}
    for task, drug, result in grid.run(tasks):
        grouped.setdefault((drug, *task.context.labels[:3]), (task, {}))[1][task.model.label] = result.prediction
    column = {drug: n for n, drug in enumerate(grid.arrays.drugs)}
    places = [column, *({label: n for n, label in enumerate(axis.choices)} for axis in grid.axes[:3])]
    found = []
    for labels in sorted(grouped, key=lambda labels: [p[label] for p, label in zip(places, labels, strict=True)]):
        (drug, view, split, preprocessing), (task, predictions) = labels, grouped.pop(labels)
        models = [model for model in grid.axes.model.choices if model in predictions]
        train, target = task.context.train, task.context.target
        baselines = _baselines(grid.arrays.response[:, column[drug]], grid.arrays.tissue, train, target)
        predicted = np.array([*(predictions[model] for model in models), *baselines])
        block = Block(drug, view, split, preprocessing, models, target, response[target, column[drug]], predicted)
        found.append(block.on(~np.isnan(response[:, column[drug]])))
    return found


def predictions_table(grid: Grid, found: Sequence[Block]) -> pd.DataFrame:
    """Return a row for each fit and held-out line."""
    fits = pd.DataFrame([(*block[:4], model) for block in found for model in block.models], columns=[*LABELS, "model"])
    table = fits.loc[fits.index.repeat([len(b.lines) for b in found for _ in b.models])].reset_index(drop=True)
    lines = np.concatenate([np.empty(0, int), *(np.tile(b.lines, len(b.models)) for b in found)])
    return table.assign(
        cell_line=grid.data.lines[lines],
        observed=np.concatenate([[], *(np.tile(b.observed, len(b.models)) for b in found)]),
        prediction=np.concatenate([[], *(b.predicted[:-2].ravel() for b in found)]),
    )


def _baselines(y: np.ndarray, tissue: np.ndarray, train: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    """A tissue that has no training line gets the overall mean."""
    train = train[~np.isnan(y[train])]
    mean = y[train].mean()
    sizes = np.bincount(tissue[train], minlength=tissue.max() + 1)
    by_tissue = np.where(sizes > 0, np.bincount(tissue[train], y[train], len(sizes)) / np.maximum(sizes, 1), mean)
    return [np.full(len(target), mean), by_tissue[tissue[target]]]
