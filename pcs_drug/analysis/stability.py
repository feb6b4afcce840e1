"""How often, or how strongly, each model uses each feature across the perturbations."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.engine.task import Result, Task
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan


class Tally:
    """Running totals over the fits of one model, for one drug, view, split and preprocessing."""

    def __init__(self, n_features: int) -> None:
        self.fits = 0
        self.selects = False
        self.sets: Counter[str] = Counter()
        self._selected, self._share = np.zeros(n_features, dtype=np.int32), np.zeros(n_features)

    def add(self, result: Result) -> None:
        self.fits += 1
        self.selects |= result.kind == "coefficient" and not result.dense
        if len(result.features):
            size = np.abs(result.weights, dtype=float)
            self._selected[result.features] += 1
            self._share[result.features] += size / (size.sum() or 1)
        if result.summary != "{}":
            self.sets.update(json.loads(result.summary).get("sets", ()))

    @property
    def share(self) -> np.ndarray:
        """Each feature's mean share of a fit's importance, or of its absolute coefficients."""
        return self._share / self.fits

    @property
    def score(self) -> np.ndarray:
        """The selection frequency for a sparse linear model. Others use every feature, so theirs is the share."""
        return self._selected / self.fits if self.selects else self.share


class Run(NamedTuple):
    split: str
    preprocessing: str
    model: str


class Pooled(NamedTuple):
    """A model's stability, averaged over splits and preprocessing choices."""

    score: np.ndarray
    share: np.ndarray


#: By drug and view, then by run.
Tallies = dict[tuple[str, str], dict[Run, Tally]]


def stability(grid: Grid) -> Tallies:
    """Run the perturbed fits of the models that rank features."""
    return tally(grid, ranking_tasks(grid, plan(grid, "stability")))


def ranking_tasks(grid: Grid, tasks: Sequence[Task]) -> list[Task]:
    """Leave out prediction-only models. Where that is not known beforehand, one fit tells."""
    tasks = [task for task in tasks if task.model.interpretable]
    first = {_kind(task): task for task in reversed(tasks)}
    silent = {_kind(task) for task, _, result in grid.run(list(first.values())) if result.kind is None}
    return [task for task in tasks if _kind(task) not in silent] if silent else tasks


def _kind(task: Task) -> tuple[str, str, str]:
    return task.context.labels.view, task.context.labels.preprocessing, task.model.label


def tally(grid: Grid, tasks: Sequence[Task]) -> Tallies:
    """Run the tasks and total their results, in the order in which the grid was declared."""
    widths = {view: len(grid.features(view)) for view in grid.axes.view.choices}
    totals: dict[tuple[str, ...], Tally] = {}
    for task, drug, result in grid.run(tasks):
        if result.kind is not None:
            key: tuple[str, ...] = (drug, *task.context.labels[:3], task.model.label)
            if key not in totals:
                totals[key] = Tally(widths[key[1]])
            totals[key].add(result)
    axes = grid.drugs, *(axis.choices for axis in (*grid.axes[:3], grid.axes.model))
    places = [{label: n for n, label in enumerate(labels)} for labels in axes]
    tallies: Tallies = {}
    for key in sorted(totals, key=lambda key: [place[label] for place, label in zip(places, key, strict=True)]):
        tallies.setdefault((key[0], key[1]), {})[Run(*key[2:])] = totals[key]
    return tallies


def pool(runs: Mapping[Run, Tally]) -> dict[str, Pooled]:
    """Average each model's runs. They are summed in sorted order, so that the order of choices cannot tip a tie."""
    by_model: dict[str, list[Tally]] = {run.model: [] for run in runs}
    for run in sorted(runs):
        by_model[run.model].append(runs[run])
    return {
        model: Pooled(np.mean([t.score for t in parts], axis=0), np.mean([t.share for t in parts], axis=0))
        for model, parts in by_model.items()
    }


def stability_table(grid: Grid, tallies: Tallies) -> pd.DataFrame:
    """Return a row for each run and feature of its view."""
    features = {view: grid.features(view).astype(object) for view in grid.axes.view.choices}
    runs = [((drug, view, *run), total) for (drug, view), by_run in tallies.items() for run, total in by_run.items()]
    labels = run_labels(grid, (key for key, _ in runs))
    table = labels.loc[labels.index.repeat([len(features[key[1]]) for key, _ in runs])].reset_index(drop=True)
    return table.assign(
        feature=np.concatenate([np.empty(0, object), *(features[key[1]] for key, _ in runs)]),
        score=np.concatenate([[], *(total.score for _, total in runs)]),
    )


def run_labels(grid: Grid, keys: Iterable[tuple[str, ...]]) -> pd.DataFrame:
    """Tabulate (drug, view, split, preprocessing, model) keys, without the axes that do not vary."""
    constant = [axis.name for axis in (grid.axes.split, grid.axes.preprocessing) if len(axis.choices) == 1]
    return pd.DataFrame(list(keys), columns=["drug", "view", *Run._fields]).drop(columns=constant)
