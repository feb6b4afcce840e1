"""Fit a grid's pipelines on chosen lines, and hand over the pipelines themselves, or what a caller makes of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.attempt import from_parts, in_parts
from pcs_drug.engine.dispatch import dispatch
from pcs_drug.engine.execution import code_in
from pcs_drug.engine.fingerprint import fingerprint
from pcs_drug.engine.fit import fit_pipeline
from pcs_drug.engine.pipeline import FittedPipeline
from pcs_drug.engine.task import ContextLabels, Task
from pcs_drug.engine.training import TrainingSet
from pcs_drug.engine.work import Done, Work
from pcs_drug.engine.writer import Writer
from pcs_drug.errors import FitError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import UNPERTURBED, plan
from pcs_drug.grid.product import Axis

_TABLE = "arrays"


class Refit(NamedTuple):
    """One task's pipeline, or the reason why there is none."""

    labels: ContextLabels
    model: str
    drugs: tuple[str, ...]
    drawn: np.ndarray  #: the line of each row that it was fitted to
    weight: np.ndarray  #: the copies of each of those rows; zero where the response is missing
    pipeline: FittedPipeline | None
    error: str | None = None


class Use:
    """What becomes of the pipelines of one resample, where they are fitted: together they can fill gigabytes."""

    def __call__(self, arrays: Arrays, refits: Iterator[Refit]) -> list[Any]:
        return list(refits)

    def dumps(self, results: list[Any]) -> bytes | None:
        """Return what the store may keep of them, if anything."""
        return None

    def loads(self, content: bytes) -> list[Any]:
        raise NotImplementedError


def refit(
    grid: Grid,
    perturbations: Any = None,
    *,
    lines: np.ndarray | None = None,
    features: Mapping[str, Sequence[str]] | None = None,
    use: Use | None = None,
) -> Iterator[Any]:
    """Return the `Refit` of all that is in play, or what ``use`` makes of them, resample by resample.

    They are fitted on each of ``perturbations`` (by default, none) of the marked ``lines`` (by default, all training
    and validation lines), with only the named ``features`` of some tables.
    """
    use = use or Use()
    grid = grid.on_lines(grid.development if lines is None else lines)
    axis = Axis.of("perturbation", UNPERTURBED if perturbations is None else perturbations)
    grid = replace(grid, axes=replace(grid.axes, perturbation=axis), arrays=grid.arrays.with_features(features or {}))
    grid.record_lines()
    tasks = plan(grid, "refit")
    code = code_in(tasks)
    purpose = fingerprint(use)
    contexts = (list(part) for _, part in groupby(tasks, key=lambda task: task.context))
    resamples = {fingerprint(purpose, [task.key for task in part]): part for part in contexts}
    stores = grid.store.path is not None and code.resumable
    finished = grid.store.finished(list(resamples), _TABLE) if stores else set()
    results = {key: use.loads(content) for key in finished for _, content, *_ in grid.store.rows(_TABLE, key=key)}
    writer = Writer(grid.store)

    def keep(item: tuple[bytes, list[Task]], outcome: Done) -> None:
        if outcome.error is not None:
            raise FitError(f"Refitting on {item[1][0].context.labels.perturbation!r} failed. {outcome.error}")
        results[item[0]] = outcome.value
        content = use.dumps(outcome.value) if stores else None
        if content is not None:
            writer.add_rows(_TABLE, [(item[0], content)])

    pending = [item for item in resamples.items() if item[0] not in results]
    if pending:
        work = Work(_fit_resample, (use, *in_parts(grid.arrays_for(tasks))), code=code, study=grid.store.study_id)
        n_jobs = 1 if code.user_modules else grid.n_jobs  # a user's fitted pipeline may not survive the way back
        writer.during(lambda: dispatch(work, pending, keep, n_jobs=n_jobs, title="refit", progress=grid.progress))
    return (each for key in resamples for each in results[key])


def _fit_resample(shared: tuple[Any, ...], memo: dict[str, Any], item: tuple[bytes, list[Task]]) -> list[Any]:
    use, *parts = shared
    arrays = from_parts(*parts)
    training = TrainingSet(arrays, item[1][0].context)
    return use(arrays, (_refit(training, task) for task in item[1]))


def _refit(training: TrainingSet, task: Task) -> Refit:
    drugs = tuple(training.arrays.drugs[drug] for drug in task.drugs)
    place = task.context.labels, task.model.label, drugs, training.lines
    try:
        fit = fit_pipeline(training, task.model, task.drugs)
    except Exception as error:
        return Refit(*place, training.counts, None, f"{type(error).__name__}: {error}")
    return Refit(*place, fit.rows.weight, fit.pipeline)
