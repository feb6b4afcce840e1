"""Perform the items of a run where joblib's settings say: in this process, in local workers or on Dask."""

import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import numpy as np
from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend

from pcs_drug.engine import pool, worker
from pcs_drug.engine.batches import Batches
from pcs_drug.engine.progress import Progress
from pcs_drug.engine.shipping import Manifest, OtherCodeError, Packed, Packer
from pcs_drug.engine.work import Done, Keep, Work

_CRASHED = Done(None, 0.0, "The worker process died while fitting this task: it crashed, or ran out of memory.")
#: About what it takes to start workers, most of it for their imports.
_START_SECONDS = 3.0
#: On more data than this, even a run's first item may take much longer than that.
_SMALL_BYTES = 150e6

#: The seconds of work that this process has done itself, where it could have started workers.
_done_without_workers = [0.0]


class Workers(Protocol):
    #: What a batch raises if its worker died.
    lost: tuple[type[BaseException], ...]
    #: Whether they import a user's module that cannot be sent. Otherwise the work is done in this process.
    may_import: bool

    def count(self) -> int: ...

    def submit(self, run: worker.Assignment, manifest: Manifest, packed: Packed) -> Any:
        """Return a future of the batch's outcomes."""

    def abandon(self, running: list[Any], error: BaseException) -> None:
        """Give up these futures, because of ``error``."""


def dispatch(work: Work, items: Sequence[Any], keep: Keep, *, n_jobs: int | None, title: str, progress: bool) -> None:
    """Perform every item, and hand its outcome to ``keep`` as it arrives. An item that fails stops no other."""
    n_failed = 0

    def finished(item: Any, outcome: Done) -> None:
        nonlocal n_failed
        keep(item, outcome)
        if outcome.error is not None:
            n_failed += 1
            bar.set_postfix(failed=n_failed, refresh=False)
        bar.finished(work.kind(item), outcome.seconds)

    batches = Batches(work, items, finished)
    backend = get_active_backend()[0]
    with Progress(len(items), title, progress) as bar:
        if hasattr(backend, "client"):
            from pcs_drug.engine.cluster import Cluster  # Dask is optional

            _run_on(Cluster(backend, work.shared), batches, bar)
        elif local_workers(n_jobs) > 1:
            _run_locally(local_workers(n_jobs), batches, bar)
        else:
            _run_here(batches)


def local_workers(n_jobs: int | None) -> int:
    """Return the number of processes on this machine that a run may use."""
    backend = get_active_backend()[0]
    # Threads would gain nothing: fits take turns, because each seeds numpy's global generator.
    if hasattr(backend, "client") or getattr(backend, "uses_threads", False):
        return 1
    # Another library's backend may count the cores of other machines.
    is_joblibs = type(backend).__module__.startswith("joblib.")
    return effective_n_jobs(n_jobs) if is_joblibs else min(effective_n_jobs(n_jobs), cpu_count())


def _run_locally(n_workers: int, batches: Batches, bar: Progress) -> None:
    """Start workers once they pay, for this run or for a series of small ones. Code that may crash always gets them."""
    work = batches.work
    start = time.process_time()

    def workers_pay() -> bool:
        seconds = _done_without_workers[0] + time.process_time() - start + (bar.work_left or 0)
        return len(batches.queue) > 1 and seconds * (1 - 1 / n_workers) > _START_SECONDS

    is_safe = not work.code.user_modules
    if is_safe and not pool.is_running(n_workers) and (len(batches.queue) == 1 or _n_bytes(work.shared) < _SMALL_BYTES):
        _run_here(batches, until=workers_pay)
        _done_without_workers[0] += time.process_time() - start
    if batches.queue:
        try:
            _run_on(pool.Pool(n_workers, work), batches, bar)
        except OtherCodeError as error:
            pool.dismiss()
            warnings.warn(f"This runs without workers. {error}", stacklevel=1)
            batches.queue.extendleft(reversed(batches.recall()))
            bar.n_workers = 1
            _run_here(batches)


def _n_bytes(shared: Any) -> int:
    if isinstance(shared, np.ndarray):
        return shared.nbytes
    if isinstance(shared, list | tuple):
        return sum(map(_n_bytes, shared))
    if isinstance(shared, Mapping):
        return _n_bytes(list(shared.values()))
    return _n_bytes(vars(shared)) if is_dataclass(shared) and hasattr(shared, "__dict__") else 0


def _run_here(batches: Batches, until: Callable[[], bool] = lambda: False) -> None:
    run = worker.Assignment.of(batches.work)
    with worker.isolated(), _noting_interrupts() as interrupts:
        try:
            while batches.queue and not until():
                item = batches.queue.popleft()
                outcome = worker.perform(batches.work.shared, run, item)
                if interrupts:
                    raise KeyboardInterrupt
                batches.keep(item, outcome)
        finally:
            worker.forget()


@contextmanager
def _noting_interrupts() -> Iterator[list[int]]:
    """A fit may swallow Ctrl-C: scikit-learn's MLP returns half trained, and numba raises another error."""
    interrupts: list[int] = []

    def note(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not (in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield interrupts
        return
    try:
        signal.signal(signal.SIGINT, note)
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _run_on(workers: Workers, batches: Batches, bar: Progress) -> None:
    submit = partial(workers.submit, worker.Assignment.of(batches.work), Manifest.of(batches.work))
    _outlast_crashes(partial(_feed, workers, submit, bar), batches)


def _feed(workers: Workers, submit: Callable[[Packed], Any], bar: Progress, batches: Batches) -> None:
    """Keep the workers busy. If some die, finish the batches that are under way and raise `BrokenExecutor`."""
    running: dict[Any, tuple[int, Packed]] = {}
    done: SimpleQueue[Any] = SimpleQueue()
    pack = Packer(batches.work, workers.may_import)
    broken = False
    try:
        while running or (batches.queue and not broken):
            batches.n_workers = bar.n_workers = workers.count()
            try:
                while batches.queue and not broken and len(running) < 2 * batches.n_workers:
                    number, batch = next(iter(batches))
                    packed = pack(batch)
                    future = submit(packed)
                    running[future] = number, packed
                    future.add_done_callback(done.put)
                with suppress(Empty):
                    future = done.get(timeout=1)
                    batches.returned(running.pop(future)[0], future.result())
            except workers.lost:
                broken = True
        if broken:
            raise BrokenExecutor
    except BaseException as error:
        workers.abandon(list(running), error)
        raise


def _outlast_crashes(run: Callable[[Batches], None], batches: Batches) -> None:
    """After a crash, the items that were under way run one at a time, until one crashes by itself."""
    while batches.queue:
        try:
            run(batches)
        except BrokenExecutor:
            suspects = batches.recall()
            batches.queue.extendleft(reversed(suspects))
            for item in suspects:
                try:
                    run(Batches(batches.work, [item], batches.keep))
                except BrokenExecutor:
                    batches.keep(batches.queue.popleft(), _CRASHED)
                    break
                batches.queue.popleft()
