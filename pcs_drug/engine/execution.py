"""Run the tasks that the store lacks, on joblib, and store their outcomes as they arrive."""

import sys
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from uuid import uuid4

from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from pcs_drug.engine import worker
from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.store import Store
from pcs_drug.engine.task import Outcome, Task
from pcs_drug.engine.writer import Writer

#: Long enough to hide the cost of sending a batch, short enough that an interruption loses little.
_BATCH_SECONDS = 0.4
_BATCH_TASKS = 2000
_CRASHED = "The worker process died while fitting this task: it crashed, or ran out of memory."


def execute(tasks: Sequence[Task], arrays: Arrays, store: Store, *, n_jobs: int | None, progress: bool) -> None:
    """Bring the store up to date for ``tasks``. A task that fails is recorded, and the rest go on."""
    finished = store.finished([task.key for task in tasks])
    pending = [task for task in tasks if task.key not in finished]
    del finished
    if not pending:
        return
    errors: list[tuple[Task, str]] = []
    writer = Writer(store, arrays)

    def work() -> None:
        with _progress_bar(pending, progress) as bar, closing(_outcomes(pending, arrays, n_jobs)) as stream:
            for batch, outcomes in stream:
                for task, outcome in zip(batch, outcomes, strict=True):
                    writer.add(task, outcome)
                    if outcome.error is not None:
                        errors.append((task, outcome.error))
                bar.update(len(batch))

    writer.during(work)
    if errors:
        task, error = errors[0]
        warnings.warn(
            f"{len(errors)} of {len(pending)} tasks failed; failures() lists them, and they will be tried again. "
            f"The first was model {task.model.label!r} for {arrays.drugs[task.drugs[0]]!r}: {error}",
            stacklevel=2,
        )


class _Batches:
    """Cuts the queue into batches of even duration, judged by the tasks that have come back."""

    def __init__(self, tasks: Sequence[Task], n_workers: int) -> None:
        self.queue = deque(tasks)
        self.in_flight: dict[int, list[Task]] = {}
        self._seconds: dict[tuple[str, ...], float] = {}
        self._n_workers = n_workers

    def __iter__(self) -> Iterator[tuple[int, list[Task]]]:
        while self.queue:
            batch: list[Task] = []
            seconds = 0.0
            # Batches shrink towards the end, so that the workers finish together.
            most = min(_BATCH_TASKS, -(-len(self.queue) // (2 * self._n_workers)))
            while seconds < _BATCH_SECONDS and len(batch) < most:
                batch.append(task := self.queue.popleft())
                seconds += self._seconds.get(self._kind(task), _BATCH_SECONDS)
            self.in_flight[id(batch)] = batch
            yield id(batch), batch

    def returned(self, number: int, outcomes: list[Outcome]) -> list[Task]:
        batch = self.in_flight.pop(number)
        for task, outcome in zip(batch, outcomes, strict=True):
            if outcome.error is None or len(batch) == 1:
                kind = self._kind(task)
                self._seconds[kind] = (self._seconds.get(kind, outcome.seconds) + outcome.seconds) / 2
        return batch

    @staticmethod
    def _kind(task: Task) -> tuple[str, ...]:
        return task.model.label, task.context.labels.view, task.context.labels.preprocessing


def _outcomes(
    tasks: Sequence[Task], arrays: Arrays, n_jobs: int | None, suspects: bool = False
) -> Iterator[tuple[list[Task], list[Outcome]]]:
    """Yield batches with their outcomes. After a crash, the tasks under way run one at a time to find its cause."""
    batches, run = _Batches(tasks, effective_n_jobs(n_jobs)), uuid4().hex
    while batches.queue:
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes="32K")
        try:
            for number, outcomes in parallel(delayed(_numbered)(n, arrays, run, batch) for n, batch in batches):
                yield batches.returned(number, outcomes), outcomes
        except BrokenExecutor:
            under_way = [task for batch in batches.in_flight.values() for task in batch]
            batches.in_flight.clear()
            if len(tasks) == 1 and suspects:
                yield under_way, [Outcome([], 0.0, _CRASHED)]
            else:
                half = len(under_way) // 2
                for part in (under_way[:half], under_way[half:]):
                    yield from _outcomes(part, arrays, n_jobs, suspects=True)
        finally:
            worker.forget()


def _numbered(number: int, arrays: Arrays, run: str, batch: list[Task]) -> tuple[int, list[Outcome]]:
    return number, worker.run_batch(arrays, run, batch)


def _progress_bar(tasks: Sequence[Task], shown: bool) -> tqdm:
    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=len(tasks),
        desc=tasks[0].context.purpose,
        unit=" tasks",
        disable=not shown,
        delay=1,
        smoothing=0.05,
        mininterval=0.3 if interactive else 15,
        maxinterval=30,
    )
