"""Worker processes on this machine. They outlive a run, and all map one copy of the data.

A study with a user's own code gets fresh ones, which hold nothing that an earlier version of that code has left.
"""

import mmap
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
import weakref
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor, process_executor
from joblib.externals.loky.backend import resource_tracker

from pcs_drug.engine.shipping import Manifest, Packed
from pcs_drug.engine.work import Done, Work
from pcs_drug.engine.worker import Assignment, reuse_freed_memory, run_batch
from pcs_drug.errors import PcsError

_IDLE_SECONDS = 300
_ALIGNMENT = 64
_THREAD_LIMITS = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"
)  # fmt: skip

_lock = threading.RLock()
#: The workers that are running, by their number and the study whose own code they run, if any.
_executors: dict[tuple[int, bytes], ProcessPoolExecutor] = {}
_folders: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
#: In a worker, the data of each folder.
_mapped: dict[str, Any] = {}


class Pool:
    """The local workers, ready for a run."""

    lost: tuple[type[BaseException], ...] = (BrokenExecutor,)
    may_import = False

    def __init__(self, n_workers: int, work: Work) -> None:
        self._n_workers = n_workers
        self._folders = [_folder(part) for part in work.shared]
        self._study = work.study if work.code.user_modules else None

    def count(self) -> int:
        return self._n_workers

    def submit(self, run: Assignment, manifest: Manifest, packed: Packed) -> Future:
        with _lock:
            return self._executor().submit(_run_batch, self._folders, run, manifest, packed)

    def _executor(self) -> ProcessPoolExecutor:
        for (n_workers, study), executor in _executors.items():
            if n_workers == self._n_workers and self._study in (None, study):
                return executor
        dismiss()
        limits = {name: os.environ.get(name, "1") for name in _THREAD_LIMITS}
        executor = ProcessPoolExecutor(
            self._n_workers, timeout=_IDLE_SECONDS, initializer=_serve, initargs=(os.getpid(),), env=limits
        )
        _executors[self._n_workers, self._study or b""] = executor
        return executor

    def abandon(self, running: list[Future], error: BaseException) -> None:
        if running or isinstance(error, BrokenExecutor):
            dismiss(at_once=True)


def is_running(n_workers: int) -> bool:
    return any(number == n_workers for number, _ in _executors)


def dismiss(at_once: bool = False) -> None:
    """End the workers. The next run starts new ones."""
    with _lock:
        while _executors:
            _executors.popitem()[1].shutdown(wait=at_once, kill_workers=at_once)


def _folder(shared: Any) -> str:
    """Write the data once, with its arrays laid out so that they can be mapped."""
    if shared in _folders and os.path.exists(_folders[shared]):
        return _folders[shared]
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(shared, protocol=5, buffer_callback=buffers.append)
    spans = []
    try:
        folder = os.path.abspath(tempfile.mkdtemp(prefix="pcs_drug-", dir=os.environ.get("JOBLIB_TEMP_FOLDER")))
        resource_tracker.register(folder, "folder")  # which removes it even after kill -9
        weakref.finalize(shared, _remove, folder, os.getpid())
        with Path(folder, "arrays").open("wb") as file:
            for buffer in buffers:
                spans.append((file.tell(), file.write(buffer.raw())))
                file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(b"\0")  # an empty file cannot be mapped
        Path(folder, "outline").write_bytes(pickle.dumps((outline, spans)))
    except OSError as error:
        raise PcsError(
            f"Cannot write the data to the temporary folder from which the workers read it ({error}). Is the disk "
            "full? Stored results are kept: free some space, or name another folder in JOBLIB_TEMP_FOLDER."
        ) from error
    _folders[shared] = folder
    return folder


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):  # Windows keeps a file that is mapped, and the tracker tries again at the end
            resource_tracker.unregister(folder, "folder")


def _map(folder: str) -> Any:
    outline, spans = pickle.loads(Path(folder, "outline").read_bytes())
    with Path(folder, "arrays").open("rb") as file:
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(outline, buffers=[memory[start : start + size] for start, size in spans])


def _run_batch(folders: list[str], run: Assignment, manifest: Manifest, packed: Packed) -> list[Done]:
    for folder in [*_mapped]:
        if folder not in folders and not os.path.exists(os.path.join(folder, "outline")):
            del _mapped[folder]
    _mapped.update({folder: _map(folder) for folder in folders if folder not in _mapped})
    return run_batch(tuple(map(_mapped.get, folders)), run, manifest, packed)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reuse_freed_memory()
    # loky would take a large mapped table for a leak, start the worker anew, and warn the user of it.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    if os.name == "posix":  # elsewhere an orphan keeps its parent's id
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


if os.name == "posix":
    os.register_at_fork(after_in_child=_executors.clear)
