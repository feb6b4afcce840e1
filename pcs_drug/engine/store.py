"""One SQLite file of results. It holds numbers and text but no pickles, so a colleague's store is safe to open."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.task import Context, Outcome, Result, Task
from pcs_drug.errors import StoreError

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"PCSD")
_COMMIT_SECONDS = 1.0
_PATIENCE_MILLISECONDS = 60_000
_KEYS_PER_QUERY = 500
_SCHEMA = (
    # JSON lists of cell lines or of features, by content hash
    "CREATE TABLE names (id BLOB PRIMARY KEY, names TEXT)",
    """CREATE TABLE contexts (
        id BLOB PRIMARY KEY, purpose TEXT, view TEXT, split TEXT, preprocessing TEXT, perturbation TEXT,
        shuffle INTEGER, shuffled_table TEXT, seed TEXT, lines BLOB, features BLOB)""",
    # prediction is little-endian float64, features int32 and weights float32
    """CREATE TABLE results (
        task BLOB, drug TEXT, context BLOB, model TEXT, seconds REAL,
        prediction BLOB, kind TEXT, features BLOB, weights BLOB, dense INTEGER, summary TEXT, UNIQUE (task, drug))""",
    # A failure stands until the next attempt at the same labels, which may run mended code under another task key.
    "CREATE TABLE failures (task BLOB, drug TEXT, context BLOB, model TEXT, error TEXT, labels TEXT UNIQUE)",
    "CREATE TABLE openings (time TEXT, lines TEXT, drugs TEXT, models TEXT)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
RESULT_COLUMNS = "prediction, kind, features, weights, dense, summary"


class Store:
    """Results by task key, in a file or, without a path, in memory. The file is made by the first write."""

    def __init__(self, path: str | PathLike[str] | None) -> None:
        self.path = None if path is None else Path(path).expanduser().absolute()
        self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        _create(self._memory)
        self.query("SELECT 1 FROM names LIMIT 1")

    def __del__(self) -> None:
        self._memory.close()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        with self._reading() as connection:
            return connection.execute(sql, parameters).fetchall()

    def finished(self, keys: Sequence[bytes]) -> set[bytes]:
        """Return the keys that have results."""
        with self._reading() as connection:
            parts = (keys[start : start + _KEYS_PER_QUERY] for start in range(0, len(keys), _KEYS_PER_QUERY))
            return {key for part in parts for (key,) in _select(connection, "SELECT task FROM results", part)}

    def failed(self) -> set[bytes]:
        """Return the keys of the tasks that failed when they last ran."""
        return {key for (key,) in self.query("SELECT task FROM failures")}

    def results(self, tasks: Sequence[Task], drugs: Sequence[str]) -> Iterator[tuple[Task, int, Result]]:
        """Yield what is stored, in the order of ``tasks``, so that sums do not depend on the order of fitting."""
        with self._reading() as connection:
            for start in range(0, len(tasks), _KEYS_PER_QUERY):
                part = tasks[start : start + _KEYS_PER_QUERY]
                rows = _select(connection, f"SELECT task, drug, {RESULT_COLUMNS} FROM results", [t.key for t in part])
                found = {row[:2]: row[2:] for row in rows}
                for task in part:
                    for drug in task.drugs:
                        if row := found.get((task.key, drugs[drug])):
                            yield task, drug, decode(*row)

    def record_opening(self, lines: Iterable[str], drugs: Iterable[str], models: Iterable[str]) -> None:
        """Note that the test set was read."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._writing() as connection:
            lists = [json.dumps(list(names)) for names in (lines, drugs, models)]
            connection.execute("INSERT INTO openings VALUES (?, ?, ?, ?)", (now, *lists))

    @contextmanager
    def writer(self, arrays: Arrays) -> Iterator["Writer"]:
        """Hold the store for writing. Whatever was added is kept, however the block ends."""
        with self._writing() as connection:
            yield Writer(connection, arrays)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        if self.path is None or not self.path.exists():
            yield self._memory
            return
        with self._connection() as connection:
            yield connection if self._has_tables(connection) else self._memory

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection:
            _begin(connection)
            try:
                if not self._has_tables(connection):
                    _create(connection)
                yield connection
            finally:
                if connection.in_transaction:
                    connection.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if self.path is None:
                yield self._memory
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            timeout = _PATIENCE_MILLISECONDS / 1000
            with closing(sqlite3.connect(self.path, isolation_level=None, timeout=timeout)) as connection:
                connection.execute("PRAGMA trusted_schema = OFF")
                connection.execute("PRAGMA cache_size = -65536")
                yield connection
        except sqlite3.Error as error:
            raise StoreError(self._explain(error)) from error

    def _has_tables(self, connection: sqlite3.Connection) -> bool:
        """Return False for an empty database, and refuse one that is not a store in a format that we know."""
        application, version = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if not application and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if application != _APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database, not a pcs_drug store. Choose another path.")
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has the newer store format {version}, and this pcs_drug reads {FORMAT}. Upgrade."
            )
        return True

    def _explain(self, error: sqlite3.Error) -> str:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return f"Another study is writing to {self.path}. Wait for it to finish, or choose another store."
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return f"Cannot write to {self.path} ({error}). Is the disk full? Stored results are kept: free some space and run again."
            case sqlite3.SQLITE_NOTADB:
                return f"{self.path} is not a pcs_drug store, or is damaged. It was left as it is; choose another path."
            case sqlite3.SQLITE_CORRUPT:
                return f"The store {self.path} is damaged. It was left as it is; restore a copy or choose another path."
        return f"Cannot use the store {self.path}: {error}."


class Writer:
    """Adds outcomes as they arrive, and commits about once a second."""

    def __init__(self, connection: sqlite3.Connection, arrays: Arrays) -> None:
        self._connection, self._arrays = connection, arrays
        self._committed = time.monotonic()
        self._name_ids: dict[Any, bytes] = {}
        self._has_failures = connection.execute("SELECT 1 FROM failures").fetchone() is not None

    def add(self, tasks: Sequence[Task], outcomes: Sequence[Outcome]) -> None:
        results, failures = [], []
        for task, outcome in zip(tasks, outcomes, strict=True):
            for position, drug in enumerate(task.drugs):
                labels = (task.key, self._arrays.drugs[drug], task.context.digest, task.model.label)
                if outcome.error is None:
                    results.append((*labels, outcome.seconds / len(task.drugs), *_encode(outcome.results[position])))
                else:
                    failures.append((*labels, outcome.error, self._place(task, drug)))
        contexts = [self._describe(context) for context in dict.fromkeys(task.context for task in tasks)]
        write = self._connection.executemany
        write("INSERT OR IGNORE INTO contexts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", contexts)
        if self._has_failures:
            write("DELETE FROM failures WHERE labels = ?", [(self._place(t, drug),) for t in tasks for drug in t.drugs])
        write("INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", results)
        write("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?)", failures)
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self._connection.execute("COMMIT")
            _begin(self._connection)
            self._committed = time.monotonic()

    def _place(self, task: Task, drug: int) -> str:
        return json.dumps([*task.context.place, task.model.label, self._arrays.drugs[drug]])

    def _describe(self, context: Context) -> tuple[Any, ...]:
        target, tables = context.target.tobytes(), context.tables
        if target not in self._name_ids:
            self._name_ids[target] = self._add_names(self._arrays.lines[context.target])
        if tables not in self._name_ids:
            self._name_ids[tables] = self._add_names(self._arrays.features(tables))
        return context.digest, *context.place, str(context.seed), self._name_ids[target], self._name_ids[tables]

    def _add_names(self, names: np.ndarray) -> bytes:
        text = json.dumps(names.tolist())
        key = blake2b(text.encode(), digest_size=16).digest()
        self._connection.execute("INSERT OR IGNORE INTO names VALUES (?, ?)", (key, text))
        return key


def decode(prediction: bytes, kind: Any, features: bytes, weights: bytes, dense: int, summary: str) -> Result:
    """Turn the ``RESULT_COLUMNS`` of a row into a result."""
    read = np.frombuffer
    return Result(read(prediction, "<f8"), kind, read(features, "<i4"), read(weights, "<f4"), bool(dense), summary)


def _encode(result: Result) -> tuple[Any, ...]:
    prediction, kind, features, weights, dense, summary = result
    return prediction.tobytes(), kind, features.tobytes(), weights.tobytes(), int(dense), summary


def _select(connection: sqlite3.Connection, select: str, keys: Sequence[bytes]) -> list[tuple[Any, ...]]:
    return connection.execute(f"{select} WHERE task IN ({','.join('?' * len(keys))})", keys).fetchall()


def _create(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)


def _begin(connection: sqlite3.Connection) -> None:
    """Take the write lock now or fail: a writer holds it for a whole run, so waiting is of no use."""
    connection.execute("PRAGMA busy_timeout = 0")
    connection.execute("BEGIN IMMEDIATE")
    connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_MILLISECONDS}")
