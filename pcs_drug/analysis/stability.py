"""How often, or how strongly, each model uses each feature across the perturbations."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.engine.task import Result, Task
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan

#: A tally adds up its fits once so many are waiting.
_WAITING = 8


class Tally:
    """Running totals over the fits of one run, for one drug and view. It holds only the features that they use."""

    __slots__ = ("_features", "_n_features", "_selected", "_share", "_waiting", "fits", "selects", "sets")

    def __init__(self, n_features: int) -> None:
        self.fits = 0
        self.selects = False
        self._n_features = n_features
        self.sets: Counter[str] = Counter()
        self._features, self._selected = np.empty(0, np.int32), np.empty(0, np.int32)
        self._share: np.ndarray = np.empty(0)
        self._waiting: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, result: Result) -> None:
        self.fits += 1
        self.selects |= result.kind == "coefficient" and not result.dense
        if len(result.features):
            size = np.abs(result.weights, dtype=float)
            self._waiting.append((result.features, size / (size.sum() or 1)))
            if len(self._waiting) >= _WAITING:
                self._add_up()
        if '"sets"' in result.summary:
            self.sets.update(json.loads(result.summary).get("sets", ()))

    def used(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the features that any fit used, and their scores. All others score zero."""
        self._add_up()
        return self._features, (self._selected if self.selects else self._share) / self.fits

    @property
    def share(self) -> np.ndarray:
        """Each feature's mean share of a fit's importance, or of its absolute coefficients."""
        self._add_up()
        return np.bincount(self._features, self._share / self.fits, self._n_features)

    @property
    def score(self) -> np.ndarray:
        """The selection frequency for a sparse linear model. Others use every feature, so theirs is the share."""
        return np.bincount(*self.used(), self._n_features)

    def _add_up(self) -> None:
        if self._waiting:
            features, shares = map(np.concatenate, zip((self._features, self._share), *self._waiting, strict=True))
            selected = np.bincount(features)
            selected[self._features] += self._selected - 1
            kept = np.flatnonzero(selected)
            self._features, self._selected = kept.astype(np.int32), selected[kept].astype(np.int32)
            self._share = np.bincount(features, shares)[kept]
            self._waiting = []


class Run(NamedTuple):
    split: str
    preprocessing: str
    model: str
    response: str
    perturbation: str  #: a kind, such as all bootstraps


class Pooled(NamedTuple):
    """A model's stability, averaged over its runs."""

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
    silent = _silent(grid.run(_probes(tasks)))
    return [task for task in tasks if _pipeline(task) not in silent] if silent else tasks


def prediction_only(grid: Grid, tasks: Sequence[Task]) -> list[str]:
    """Return the models that say nothing about single features: by their own word, or by a stored fit of ``tasks``."""
    probed = list(grid.stored(_probes(tasks)))
    silent = _silent(probed)
    ranking = {task.model.label for task, _, _ in probed if _pipeline(task) not in silent}
    named = {pipeline.model for pipeline in silent} - ranking
    return [label for label in grid.axes.model.choices if label in named or not grid.model(label).interpretable]


class _Pipeline(NamedTuple):
    view: str
    preprocessing: str
    model: str


def _pipeline(task: Task) -> _Pipeline:
    return _Pipeline(task.context.labels.view, task.context.labels.preprocessing, task.model.label)


def _probes(tasks: Sequence[Task]) -> list[Task]:
    return list({_pipeline(task): task for task in reversed(tasks)}.values())


def _silent(results: Iterable[tuple[Task, str, Result]]) -> set[_Pipeline]:
    return {_pipeline(task) for task, _, result in results if result.kind is None}


def tally(grid: Grid, tasks: Sequence[Task]) -> Tallies:
    """Run the tasks and total their results, in the order in which the grid was declared."""
    widths = {view: len(grid.features(view)) for view in grid.axes.view.choices}
    totals: Tallies = {}
    runs: dict[Run, Run] = {}  # in the order of the tasks
    for (context, model), results in groupby(grid.run(tasks), key=lambda each: (each[0].context, each[0].model)):
        view, split, preprocessing, perturbation, response = context.labels
        run = Run(split, preprocessing, model.label, response, grid.kinds.get(perturbation, perturbation))
        run = runs.setdefault(run, run)
        for _, drug, result in results:
            if result.kind in ("coefficient", "importance"):
                by_run = totals.setdefault((drug, view), {})
                if run not in by_run:
                    by_run[run] = Tally(widths[view])
                by_run[run].add(result)
    axes = grid.axes
    declared = axes.split.choices, axes.preprocessing.choices, axes.model.choices, axes.response.choices
    places = [{label: n for n, label in enumerate(labels)} for labels in declared]
    order = {run: [place.get(label, 0) for place, label in zip(places, run, strict=False)] for run in runs}
    keys = (key for key in product(grid.drugs, widths) if key in totals)
    return {key: {run: totals[key][run] for run in sorted(totals[key], key=order.__getitem__)} for key in keys}


def pool(runs: Mapping[Run, Tally]) -> dict[str, Pooled]:
    """Average each model's runs. Settings count alike, and within one, each kind of perturbation by its fits.

    They are summed in sorted order, so that the order of choices cannot tip a tie.
    """
    fits: Counter[Run] = Counter()
    by_model: dict[str, list[Run]] = {run.model: [] for run in runs}
    for run in sorted(runs):
        fits[run._replace(perturbation="")] += runs[run].fits
        by_model[run.model].append(run)
    pooled = {}
    for model, model_runs in by_model.items():
        weights = [runs[run].fits / fits[run._replace(perturbation="")] for run in model_runs]
        scores, shares = [runs[run].score for run in model_runs], [runs[run].share for run in model_runs]
        pooled[model] = Pooled(np.average(scores, axis=0, weights=weights), np.average(shares, axis=0, weights=weights))
    return pooled


def stability_table(grid: Grid, tallies: Tallies) -> pd.DataFrame:
    """Return a row for each run and feature of its view."""
    features = {view: grid.features(view).astype(object) for view in grid.axes.view.choices}
    runs = [(drug, view, run, total) for (drug, view), by_run in tallies.items() for run, total in by_run.items()]
    labels = run_labels(grid, ((drug, view, *run) for drug, view, run, _ in runs))
    table = labels.loc[labels.index.repeat([len(features[view]) for _, view, _, _ in runs])].reset_index(drop=True)
    return table.assign(
        feature=np.concatenate([np.empty(0, object), *(features[view] for _, view, _, _ in runs)]),
        score=np.concatenate([[], *(total.score for *_, total in runs)]),
    )


def run_labels(grid: Grid, keys: Iterable[tuple[str, ...]]) -> pd.DataFrame:
    """Tabulate a drug, a view and the labels of a run for each key, without those that do not vary."""
    axes = grid.resampled().axes
    constant = [axis.name for axis in (axes.split, axes.preprocessing, grid.axes.response) if not axis.varies]
    constant += ["perturbation"] * (len(perturbations_by_kind(grid)) == 1)
    return pd.DataFrame(list(keys), columns=["drug", "view", *Run._fields]).drop(columns=constant)


def perturbations_by_kind(grid: Grid) -> dict[str, list[str]]:
    """Return the labels of each kind of perturbation."""
    kinds: dict[str, list[str]] = {}
    for label in grid.axes.perturbation.choices:
        kinds.setdefault(grid.kinds[label], []).append(label)
    return kinds
