"""What runs in a worker: a batch of tasks, each of which may fail without harm to the others."""

import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.fit import fit
from pcs_drug.engine.task import Context, Outcome, Task
from pcs_drug.engine.training import TrainingSet
from pcs_drug.errors import PcsError

_latest = threading.local()


def run_batch(arrays: Arrays, run: str, tasks: list[Task]) -> list[Outcome]:
    """Fit the tasks in turn."""
    with _isolated():
        return [_attempt(arrays, run, task) for task in tasks]


def forget() -> None:
    """Free the training data that the last batch left for the next."""
    vars(_latest).clear()


def _attempt(arrays: Arrays, run: str, task: Task) -> Outcome:
    start = time.perf_counter()
    try:
        results = fit(_training_set(arrays, run, task.context), task.model, task.drugs)
    except (Exception, SystemExit) as error:
        return Outcome([], time.perf_counter() - start, _describe(error))
    return Outcome(results, time.perf_counter() - start)


def _training_set(arrays: Arrays, run: str, context: Context) -> TrainingSet:
    """Tasks arrive context by context, so the last one's preprocessing is all that is worth keeping."""
    if getattr(_latest, "key", None) != (run, context.digest):
        forget()
        _latest.training = TrainingSet(arrays, context)
        _latest.key = run, context.digest
    return _latest.training


def _describe(error: BaseException) -> str:
    if isinstance(error, PcsError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} (in {place.name}, line {place.lineno})"


@contextmanager
def _isolated() -> Iterator[None]:
    """One BLAS thread gives the same sums for any ``n_jobs``; the caller's global generator is left as it was."""
    state = np.random.get_state()  # noqa: NPY002
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
