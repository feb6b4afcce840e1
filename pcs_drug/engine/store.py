"""One SQLite file of results. It holds numbers and text but no pickles, so a colleague's store is safe to open."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from pcs_drug.engine import locks, schema
from pcs_drug.engine.schema import FailureRow, ResultRow, Row
from pcs_drug.engine.task import Result, Task
from pcs_drug.engine.upgrade import former_seal
from pcs_drug.errors import StoreError

_PATIENCE_SECONDS = 60
#: Without locks, a writer keeps readers out for its whole run, so a long wait is of no use.
_PATIENCE_WITHOUT_LOCKS = 3
#: Reading in short queries bounds memory, and never keeps a writer waiting.
_ROWS_PER_QUERY = 500
#: The most that any build of SQLite is sure to allow in a statement.
_PARAMETERS = 999
_SMALLEST_DATABASE = 512
_KEYS = {"results": "task", "arrays": "key"}


class Store:
    """Results by task key, in a file or, without a path, in memory.

    The first write makes the file, or brings one of an older format up to date. Reading never changes it.
    Each study opens its own `Store`, and ``study_id`` marks the results that only that study may reuse.
    """

    def __init__(self, path: str | PathLike[str] | None) -> None:
        self.study_id = os.urandom(schema.STUDY_ID_BYTES)
        self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._bring_up_to_date(self._memory)
        self.path = None if path is None else Path(path).expanduser().absolute()
        with self._reading():  # a file that is no store is refused at once
            pass

    @classmethod
    def existing(cls, path: str | PathLike[str]) -> "Store":
        """Open a store that must be there already."""
        if not Path(path).expanduser().is_file():
            raise StoreError(f"There is no store at {path}.")
        return cls(path)

    @property
    def format(self) -> int:
        """The format that it is in now, or 0 for an empty file."""
        with self._connection(create=False) as connection:
            return self._format(connection)

    def __del__(self) -> None:
        self._memory.close()

    def finished(self, keys: Sequence[bytes], table: str = "results") -> set[bytes]:
        """Return the keys that have a row in ``results``, or in ``arrays``."""
        with self._reading(table) as connection:
            parts = (keys[start : start + _ROWS_PER_QUERY] for start in range(0, len(keys), _ROWS_PER_QUERY))
            return {key for part in parts for (key,) in _select(connection, table, _KEYS[table], part)}

    def failed(self) -> set[bytes]:
        """Return the keys of the tasks that failed when they last ran."""
        return {FailureRow(*row).task for row in self.rows("failures")}

    def results(self, tasks: Sequence[Task], drugs: Sequence[str]) -> Iterator[tuple[Task, int, Result]]:
        """Yield what is stored, in the order of ``tasks``, so that sums do not depend on the order of fitting."""
        failed = cache(self.failed)
        indexes_checked = False
        with self._reading() as connection:
            for part in _parts(tasks):
                rows = _select(connection, "results", "*", [task.key for task in part])
                found = {(row.task, row.drug): row for row in map(ResultRow._make, self._checked(rows))}
                stored = {key for key, _ in found}
                absent = {task.key for task in part} - stored
                if absent and not indexes_checked and not absent <= failed():
                    self._check_indexes(connection)
                    indexes_checked = True
                for task in part:
                    for drug in task.drugs if task.key in stored else ():
                        row = found.get((task.key, drugs[drug]))
                        if row is None:
                            raise self.damaged("a part of a result is missing")
                        yield task, drug, row.result()

    def rows(self, table: str, **equal: Any) -> Iterator[Row]:
        """Yield the rows of a table that have these values, oldest first and without their checksums."""
        where = "".join(f" AND {column} IS ?" for column in equal)
        query = f"SELECT rowid, * FROM {table} WHERE rowid > ?{where} ORDER BY rowid LIMIT {_ROWS_PER_QUERY}"
        last = 0
        with self._reading(table) as connection:
            while True:
                page = connection.execute(query, (last, *equal.values())).fetchall()
                if not page:
                    return
                for rowid, *_ in page:
                    if rowid <= last:
                        raise self.damaged("its rows are out of order")
                    last = rowid
                yield from self._checked(tuple(values) for _, *values in page)

    def record_opening(
        self, lines: Iterable[str], drugs: Iterable[str], models: Iterable[str], inputs: bytes | None = None
    ) -> None:
        """Note that the test set was read, for the data and choices whose hash is ``inputs``."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        lists = [json.dumps(list(names)) for names in (lines, drugs, models)]
        with self.writing() as connection:
            insert(connection, "openings", [(now, *lists, inputs)])

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Hold the write lock. An error takes back whatever was written since the last `commit`."""
        with self._connection(create=True) as connection:
            # A writer holds the lock for a whole run, so waiting for it is of no use.
            connection.execute("PRAGMA busy_timeout = 0")
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000}")
            with connection:
                self._bring_up_to_date(connection)
                yield connection

    def damaged(self, sign: object) -> StoreError:
        return StoreError(
            f"The store {self.path} is damaged ({sign}). It was left as it is; restore a copy or choose another path."
        )

    def _check_indexes(self, connection: sqlite3.Connection) -> None:
        """No checksum covers an index, and a damaged one hides rows."""
        if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise self.damaged("an index does not match its table")

    def _checked(self, rows: Iterable[Row]) -> list[Any]:
        values = list(map(schema.without_checksum, rows))
        if None in values:
            raise self.damaged("a row does not match its checksum")
        return values

    @contextmanager
    def _reading(self, table: str = "results") -> Iterator[sqlite3.Connection]:
        """A file that lacks the table is read as if it were empty."""
        with self._connection(create=False) as connection:
            yield connection if self._format(connection) >= schema.SINCE[table] else self._memory

    def _bring_up_to_date(self, connection: sqlite3.Connection) -> None:
        """Make the tables, or migrate them. The caller's transaction makes it happen whole or not at all."""
        found = self._format(connection)
        if found == schema.FORMAT:
            return
        for table, (since, row_type) in schema.WIDENED.items():
            if 0 < found < since:
                rows = self._checked(connection.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall())
                connection.execute(f"DROP TABLE {table}")
                connection.execute(schema.definition(table))
                insert(connection, table, [row_type(*row) for row in rows])
        for table, since in schema.SINCE.items():
            if since > found:
                connection.execute(schema.definition(table))
        if 0 < found < schema.SINCE["sealed"]:
            insert(connection, "sealed", former_seal(self.path, connection.execute("SELECT * FROM openings")))
        connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {schema.FORMAT}")

    @cached_property
    def _has_locks(self) -> bool:
        return self.path is None or locks.has_locks(self.path)

    @contextmanager
    def _connection(self, create: bool) -> Iterator[sqlite3.Connection]:
        try:
            if self.path is None or not (create or self.path.exists()):
                yield self._memory
                return
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
            elif not self.path.is_file():
                raise StoreError(f"{self.path} is a folder or a device. A store is a file, such as study.pcs.")
            elif 0 < self.path.stat().st_size < _SMALLEST_DATABASE:  # SQLite would write over a file of one byte
                raise self._not_a_store()
            name = self.path if self._has_locks else locks.without_locks(self.path)
            patience = _PATIENCE_SECONDS if self._has_locks else _PATIENCE_WITHOUT_LOCKS
            with closing(sqlite3.connect(name, isolation_level=None, timeout=patience, uri=True)) as connection:
                connection.execute("PRAGMA trusted_schema = OFF")
                connection.execute("PRAGMA cell_size_check = ON")
                connection.execute("PRAGMA cache_size = -65536")
                yield connection
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise self._explain(error) from error

    def _format(self, connection: sqlite3.Connection) -> int:
        """Return 0 for an empty database, and refuse one that is not a store in a format that we know."""
        application, version, n_tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or version or n_tables):
            return 0
        if application != schema.APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database, not a pcs_drug store. Choose another path.")
        if version > schema.FORMAT:
            raise StoreError(
                f"{self.path} has the newer store format {version}, and this pcs_drug reads format {schema.FORMAT}. "
                "Upgrade pcs_drug, or choose another path."
            )
        if version < 1:
            raise self.damaged("it states no format")
        return version

    def _not_a_store(self) -> StoreError:
        return StoreError(
            f"{self.path} is not a pcs_drug store, or is damaged. It was left as it is; choose another path."
        )

    def _explain(self, error: Exception) -> StoreError:
        code = sqlite3.SQLITE_CANTOPEN if isinstance(error, OSError) else getattr(error, "sqlite_errorcode", 0)
        if code in (sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK, sqlite3.SQLITE_IOERR_UNLOCK):
            return StoreError(
                f"The file system failed to lock {self.path}. Stored results are kept: run again, or move the store "
                "to a local disk."
            )
        match code & 0xFF:
            case sqlite3.SQLITE_BUSY if self.path and not self._has_locks:
                return StoreError(
                    f"The file system of {self.path} has no locks, so the folder {locks.marker(self.path)} marks the "
                    "store as in use. If a study is running on it, wait. If one was killed, remove that empty folder "
                    "and run again: stored results are kept."
                )
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return StoreError(
                    f"Another study is writing to {self.path}. Wait for it to finish, or choose another store."
                )
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return StoreError(
                    f"Cannot write to {self.path} ({error}). Is the disk full? "
                    "Stored results are kept: free some space and run again."
                )
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return StoreError(
                    f"Cannot open or write to {self.path} ({error}). "
                    "Check the permissions and the free space of the file and its folder, or choose another path."
                )
            case sqlite3.SQLITE_NOTADB:
                return self._not_a_store()
        return self.damaged(error)


def insert(connection: sqlite3.Connection, table: str, rows: Sequence[Row]) -> None:
    """Add the rows that a table lacks.

    Each statement takes many rows: ``executemany`` gives up the GIL at every row, and a busy fit is slow to return it.
    """
    if rows:
        width = len(rows[0]) + 1
        step = _PARAMETERS // width
        marks = f"({','.join('?' * width)})"
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            values = [value for row in part for value in schema.with_checksum(row)]
            connection.execute(f"INSERT OR IGNORE INTO {table} VALUES {','.join([marks] * len(part))}", values)


def commit(connection: sqlite3.Connection) -> None:
    """Make what was written last, and keep the write lock."""
    connection.executescript("BEGIN IMMEDIATE")  # commits first, in the same call


def _parts(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    part: list[Task] = []
    n_rows = 0
    for task in tasks:
        part.append(task)
        n_rows += len(task.drugs)
        if n_rows >= _ROWS_PER_QUERY:
            yield part
            part = []
            n_rows = 0
    yield part


def _select(connection: sqlite3.Connection, table: str, columns: str, keys: Sequence[bytes]) -> list[Row]:
    query = f"SELECT {columns} FROM {table} WHERE {_KEYS[table]} IN ({','.join('?' * len(keys))})"
    return connection.execute(query, keys).fetchall()
