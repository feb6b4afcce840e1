"""What runs in a worker: items, each of which may fail without harm to the others."""

import ctypes
import platform
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from threadpoolctl import ThreadpoolController

from pcs_drug.engine.shipping import Manifest, Packed
from pcs_drug.engine.work import Done, Work
from pcs_drug.errors import PcsError

#: A batch that takes longer than this was misjudged. Its other items go back, so that finished work gets stored.
_LONGEST_BATCH_SECONDS = 1.5
#: A worker that gets no further batch frees its memo.
_IDLE_SECONDS = 0.05
#: M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, in bytes.
_MALLOC_OPTIONS = {-1: 2**28, -3: 2**25}

_lock = threading.RLock()
_memos: dict[str, dict[str, Any]] = {}


class Assignment(NamedTuple):
    """What a worker must know of a `Work`."""

    id: str
    perform: Callable[..., Any]

    @classmethod
    def of(cls, work: Work) -> "Assignment":
        return cls(uuid4().hex, work.perform)


def run_batch(shared: tuple[Any, ...], run: Assignment, manifest: Manifest, packed: Packed) -> list[Done]:
    """Return the outcomes of as many of the pickled items as there is time for, and at least the first."""
    outcomes = []
    with _lock:
        items = manifest.unpack(packed)
        with isolated():
            deadline = time.monotonic() + _LONGEST_BATCH_SECONDS
            for item in items:
                outcomes.append(perform(shared, run, item))
                if time.monotonic() > deadline:
                    break
    threading.Timer(_IDLE_SECONDS, _forget_if_idle).start()
    return outcomes


def perform(shared: tuple[Any, ...], run: Assignment, item: Any) -> Done:
    """Perform one item, inside `isolated`."""
    if run.id not in _memos:
        forget()
    start = time.perf_counter()
    try:
        value = run.perform(shared, _memos.setdefault(run.id, {}), item)
    except (Exception, SystemExit) as error:
        return Done(None, time.perf_counter() - start, _describe(error))
    return Done(value, time.perf_counter() - start)


def forget() -> None:
    """Free what the last item left for the next."""
    _memos.clear()


@contextmanager
def isolated() -> Iterator[None]:
    """One BLAS thread gives the same sums for any ``n_jobs``; the caller's global generator is left as it was.

    Both belong to the whole process, so its threads take turns.
    """
    with _lock, _thread_pools(len(sys.modules)).limit(limits=1):
        state = np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002


def reuse_freed_memory() -> None:
    """Have this process keep some freed memory. glibc hands each large array's back, and fresh pages are slow."""
    if platform.libc_ver()[0] == "glibc":
        for option, n_bytes in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, n_bytes)


def _forget_if_idle() -> None:
    if _lock.acquire(blocking=False):
        forget()
        _lock.release()


def _describe(error: BaseException) -> str:
    text = str(error).encode(errors="backslashreplace").decode()  # the store takes only valid UTF-8
    if isinstance(error, PcsError):
        return text
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__}: {text} (in {frame.f_code.co_name}, line {line})"


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Look again after any import, which may have loaded another BLAS."""
    return ThreadpoolController()
