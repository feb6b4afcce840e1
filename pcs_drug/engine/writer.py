"""Put outcomes in the store while the tasks are still running."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import Any

import numpy as np

from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.schema import AS_MEASURED, ContextRow, FailureRow, ResultRow, Row
from pcs_drug.engine.store import Store, commit, insert
from pcs_drug.engine.task import Context, Task
from pcs_drug.engine.work import Done

_COMMIT_SECONDS = 0.5


class Writer:
    """Commits what was added twice a second, each time in one transaction.

    It does so in a thread of its own. Ctrl-C reaches only the main thread, so it cannot cut a transaction short, and
    finished work does not wait for a long task to end.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: dict[str, list[Row]] = {}
        self._error: Exception | None = None
        self._lock = threading.Lock()
        self._ready = threading.Event()
        self._stop = threading.Event()

    def during(self, work: Callable[[], None]) -> None:
        """Hold the store while ``work`` runs. Whatever it adds is kept, however it ends."""
        thread = threading.Thread(target=self._serve, name="pcs_drug writer", daemon=True)
        try:
            thread.start()
            self._ready.wait()
            self._raise_error()
            work()
        finally:
            self._stop.set()
            if thread.is_alive():
                thread.join()
        self._raise_error()

    def add_rows(self, table: str, rows: Iterable[Row]) -> None:
        """Add rows, without their checksums, to a table that lacks them. No task added later is committed earlier."""
        with self._lock:
            self._rows.setdefault(table, []).extend(rows)
        self._raise_error()

    def _raise_error(self) -> None:
        if self._error is not None:
            raise self._error

    def _serve(self) -> None:
        try:
            with self._store.writing() as connection:
                self._ready.set()
                while not self._stop.wait(_COMMIT_SECONDS):
                    with self._lock:
                        before = connection.total_changes
                        self._write(connection)
                        if connection.total_changes > before:
                            commit(connection)
                self._write(connection)
        except Exception as error:
            self._error = error
        finally:
            self._ready.set()

    def _write(self, connection: sqlite3.Connection) -> None:
        while self._rows:
            insert(connection, *self._rows.popitem())


class TaskWriter(Writer):
    """Also takes the outcomes of tasks, and turns them into rows while the next tasks run."""

    def __init__(self, store: Store, arrays: Arrays) -> None:
        super().__init__(store)
        self._arrays = arrays
        self._waiting: list[tuple[Task, Done]] = []
        self._name_ids: dict[Any, bytes] = {}
        self._failed = {FailureRow(*row).labels for row in store.rows("failures")}

    def add(self, task: Task, outcome: Done) -> None:
        with self._lock:  # waiting out a commit keeps the backlog short
            self._waiting.append((task, outcome))
        self._raise_error()

    def _write(self, connection: sqlite3.Connection) -> None:
        super()._write(connection)
        done = self._waiting
        self._waiting = []
        results = []
        failures = []
        for task, outcome in done:
            for position, drug in enumerate(task.drugs):
                fit = task.key, self._arrays.drugs[drug], task.context.digest, task.model.label
                if outcome.error is None:
                    microseconds = round(1e6 * outcome.seconds / len(task.drugs))
                    results.append(ResultRow.of(*fit, microseconds, outcome.value[position]))
                else:
                    failures.append(FailureRow(*fit, outcome.error, self._place(task, drug)))
        if self._failed:
            retried = self._failed.intersection(self._place(task, drug) for task, _ in done for drug in task.drugs)
            connection.executemany("DELETE FROM failures WHERE labels = ?", zip(retried))
        contexts = dict.fromkeys(task.context for task, _ in done)
        insert(connection, "contexts", [self._describe(connection, context) for context in contexts])
        insert(connection, "results", results)
        insert(connection, "failures", failures)

    def _place(self, task: Task, drug: int) -> str:
        """The usual response comes last and is left out, so that a failure from format 1 has the same place."""
        labels = _labels(task.context)
        label = labels.pop("response")
        response = [] if label == AS_MEASURED else [label]
        return json.dumps([*labels.values(), task.model.label, self._arrays.drugs[drug], *response])

    def _describe(self, connection: sqlite3.Connection, context: Context) -> ContextRow:
        target = context.target.tobytes()
        tables = context.tables
        if target not in self._name_ids:
            self._name_ids[target] = _add_names(connection, self._arrays.lines[context.target])
        if tables not in self._name_ids:
            self._name_ids[tables] = _add_names(connection, self._arrays.features(tables))
        names: dict[str, Any] = {"lines": self._name_ids[target], "features": self._name_ids[tables]}
        return ContextRow(context.digest, seed=str(context.seed), **names, **_labels(context))


def _labels(context: Context) -> dict[str, Any]:
    number, table = (None, None) if context.shuffle is None else (context.shuffle.number, context.shuffle.table)
    return {"purpose": context.purpose, **context.labels._asdict(), "shuffle": number, "shuffled_table": table}


def _add_names(connection: sqlite3.Connection, names: np.ndarray) -> bytes:
    text = json.dumps(names.tolist())
    key = blake2b(text.encode(), digest_size=16).digest()
    insert(connection, "names", [(key, text)])
    return key
