"""Run the tasks that the store lacks, and store their outcomes as they arrive."""

import warnings
from collections.abc import Sequence
from typing import Any

from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.attempt import attempt, in_parts
from pcs_drug.engine.dispatch import dispatch
from pcs_drug.engine.fingerprint import Identity, identify
from pcs_drug.engine.store import Store
from pcs_drug.engine.task import Task
from pcs_drug.engine.work import Done, Work
from pcs_drug.engine.writer import TaskWriter


def execute(tasks: Sequence[Task], arrays: Arrays, store: Store, *, n_jobs: int | None, progress: bool) -> None:
    """Bring the store up to date for planned tasks. A task that fails is recorded, and the rest go on."""
    finished = store.finished([task.key for task in tasks])
    pending = [task for task in tasks if task.key not in finished]
    if not pending:
        return
    writer = TaskWriter(store, arrays)
    errors: list[tuple[Task, str]] = []

    def keep(task: Task, outcome: Done) -> None:
        writer.add(task, outcome)
        if outcome.error is not None:
            errors.append((task, outcome.error))

    work = Work(attempt, in_parts(arrays), _kind, _group, _choices, code_in(pending), store.study_id)
    title = pending[0].context.purpose
    writer.during(lambda: dispatch(work, pending, keep, n_jobs=n_jobs, title=title, progress=progress))
    if errors:
        task, error = errors[0]
        warnings.warn(
            f"{len(errors)} of {len(pending)} tasks failed; failures() lists them, and they will be tried again. "
            f"The first was model {task.model.label!r} for {arrays.drugs[task.drugs[0]]!r}: {error}",
            stacklevel=2,
        )


def code_in(tasks: Sequence[Task]) -> Identity:
    """Return an account of the code in these tasks' models, steps and perturbations."""
    contexts = {task.context for task in tasks}
    steps = {step for context in contexts for each in context.steps.values() for step in each}
    perturbations = {id(context.perturbation): context.perturbation for context in contexts}
    models = {task.model for task in tasks}
    return identify([step.declared for step in steps], [model.declared for model in models], *perturbations.values())


def _choices(task: Task) -> dict[str, Any]:
    labels = task.context.labels
    return {
        f"Model {task.model.label!r}": task.model,
        f"Preprocessing {labels.preprocessing!r}": task.context.steps,
        f"Perturbation {labels.perturbation!r}": task.context.perturbation,
    }


def _group(task: Task) -> bytes:
    return task.context.features_digest


def _kind(task: Task) -> tuple[str, ...]:
    return task.model.label, task.context.labels.view, task.context.labels.preprocessing
