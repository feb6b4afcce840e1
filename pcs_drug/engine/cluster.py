"""The workers of joblib's Dask backend.

This talks to the backend's client, because ``Parallel`` waits for ever for a call that Dask has given up on, and
scatters the data anew for each run, where it is lost with its worker.
"""

import time
import warnings
import weakref
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from pcs_drug.engine.shipping import Manifest, Packed
from pcs_drug.engine.work import Done
from pcs_drug.engine.worker import Assignment, forget, run_batch
from pcs_drug.errors import PcsError

_RECOUNT_SECONDS = 1.0
_SEND_ATTEMPTS = 3

#: The name under which each client's workers hold some data.
_sent: weakref.WeakKeyDictionary[Any, dict[str, str]] = weakref.WeakKeyDictionary()


class Cluster:
    """The workers that there are at any time, ready for runs on ``shared``."""

    lost: tuple[type[BaseException], ...] = (KilledWorker,)
    may_import = True

    def __init__(self, backend: Any, shared: tuple[Any, ...]) -> None:
        self._client = backend.client
        self._options = backend.submit_kwargs
        self._names = [_send(self._client, part) for part in shared]
        self._count = 1
        self._recount = 0.0

    def count(self) -> int:
        """Count at least one: a queued job has no worker yet, and an adaptive cluster starts one only for work."""
        if time.monotonic() > self._recount:
            threads = self._client.nthreads().values()
            if max(threads, default=1) > 1:
                warnings.warn(
                    "A Dask worker fits one task at a time, however many threads it has. "
                    "To use every core, start one single-threaded worker for each.",
                    stacklevel=1,
                )
            self._count = max(len(threads), 1)
            self._recount = time.monotonic() + _RECOUNT_SECONDS
        return self._count

    def submit(self, run: Assignment, manifest: Manifest, packed: Packed) -> Future:
        batch = _Batch(self._names, run, manifest, packed)
        return self._client.submit(_run_batch, batch, key=f"pcs_drug-{uuid4().hex}", **self._options)

    def abandon(self, running: list[Future], error: BaseException) -> None:
        for future in running:
            future.release()
        if isinstance(error, CancelledError) or (isinstance(error, Exception) and self._client.status != "running"):
            raise PcsError("The Dask cluster was closed or restarted. Stored results are kept: run again.") from error


class _Data(WorkerPlugin):
    """The scheduler hands a plugin once to each worker, also to one that joins or restarts later."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def teardown(self, worker: object) -> None:
        forget()


class _Batch:
    """Dask would search tuples and dicts for tasks of its own."""

    def __init__(self, names: list[str], *arguments: Any) -> None:
        self.names = names
        self.arguments = arguments


def _send(client: Client, shared: Any) -> str:
    """Put the data on the workers, for as long as it lives here."""
    names = _sent.setdefault(shared, {})
    if client.id not in names:
        name = f"pcs_drug-data-{uuid4().hex}"
        weakref.finalize(shared, _withdraw, client, name)
        for attempts_left in reversed(range(_SEND_ATTEMPTS)):
            with suppress(*[OSError] if attempts_left else []):  # a worker died while receiving it
                client.register_plugin(_Data(shared), name=name)
                break
        names[client.id] = name
    return names[client.id]


def _withdraw(client: Client, name: str) -> None:
    # The garbage collector may call this in the client's own thread, so it must not wait for an answer.
    if client.status == "running":
        client.loop.add_callback(client.scheduler.unregister_worker_plugin, name=name)


def _run_batch(batch: _Batch) -> list[Done]:
    return run_batch(tuple(get_worker().plugins[name].shared for name in batch.names), *batch.arguments)
