"""The store's tables, and how a result becomes a row. Every row ends in a checksum of its other columns."""

from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from pcs_drug.engine.task import Result

FORMAT = 3
APPLICATION_ID = int.from_bytes(b"PCSD")
#: A task's key is a hash. The id of its study follows, if it ran a user's code that has no version.
KEY_BYTES = 32
STUDY_ID_BYTES = 16
#: The label of the response when a study does not vary it.
AS_MEASURED = "as measured"
#: The columns of each table, but for the checksum.
TABLES = {
    # JSON lists of cell lines or of features, by content hash
    "names": "id BLOB PRIMARY KEY, names TEXT",
    "contexts": """id BLOB PRIMARY KEY, purpose TEXT, view TEXT, split TEXT, preprocessing TEXT, perturbation TEXT,
        shuffle INTEGER, shuffled_table TEXT, seed TEXT, lines BLOB, features BLOB, response TEXT""",
    "results": """task BLOB, drug TEXT, context BLOB, model TEXT, microseconds INTEGER,
        prediction BLOB, kind TEXT, features BLOB, weights BLOB, dense INTEGER, summary TEXT""",
    # A failure stands until the next attempt at the same labels, which may run mended code under another task key.
    "failures": "task BLOB, drug TEXT, context BLOB, model TEXT, error TEXT, labels TEXT UNIQUE",
    "openings": "time TEXT, lines TEXT, drugs TEXT, models TEXT, inputs BLOB",
    # The cell lines that were learnt from, with JSON lists of their other names and of their relatives' names
    "learnt": "line TEXT PRIMARY KEY, names TEXT, relatives TEXT",
    # The test set, in the same form
    "sealed": "line TEXT PRIMARY KEY, names TEXT, relatives TEXT",
    # What a job other than a fit has finished, as an .npz file without pickles
    "arrays": "key BLOB PRIMARY KEY, content BLOB",
}
_UNIQUE = {"results": "task, drug"}
#: The first format that had each table.
SINCE = dict.fromkeys(TABLES, 1) | {"learnt": 2, "arrays": 2, "sealed": 3}

Row = tuple[Any, ...]


class ContextRow(NamedTuple):
    id: bytes
    purpose: str
    view: str
    split: str
    preprocessing: str
    perturbation: str
    shuffle: int | None
    shuffled_table: str | None
    seed: str
    lines: bytes
    features: bytes
    response: str | None = None  #: None if it was written in format 1, which did not record the lines learnt from


class ResultRow(NamedTuple):
    task: bytes
    drug: str
    context: bytes
    model: str
    microseconds: int
    prediction: bytes
    kind: Any
    features: bytes
    weights: bytes
    dense: int
    summary: str

    @classmethod
    def of(cls, task: bytes, drug: str, context: bytes, model: str, microseconds: int, result: Result) -> "ResultRow":
        prediction = np.asarray(result.prediction, "<f8")
        features = np.asarray(result.features, "<i4")
        weights = features.tobytes(), np.asarray(result.weights, "<f4").tobytes(), int(result.dense)
        return cls(
            task, drug, context, model, microseconds, prediction.tobytes(), result.kind, *weights, result.summary
        )

    def result(self) -> Result:
        features = np.frombuffer(self.features, "<i4")
        weights = np.frombuffer(self.weights, "<f4")
        return Result(
            np.frombuffer(self.prediction, "<f8"), self.kind, features, weights, bool(self.dense), self.summary
        )


class OpeningRow(NamedTuple):
    time: str
    lines: str
    drugs: str
    models: str
    inputs: bytes | None = None  #: a hash of the data and the choices that it was for; None before format 3


class FailureRow(NamedTuple):
    task: bytes
    drug: str
    context: bytes
    model: str
    error: str
    labels: str


#: The tables that have gained a column, with the format that added it and their rows, which give its default.
WIDENED: dict[str, tuple[int, Any]] = {"contexts": (2, ContextRow), "openings": (3, OpeningRow)}


def definition(table: str) -> str:
    """Return the statement that makes a table."""
    unique = f", UNIQUE ({_UNIQUE[table]})" if table in _UNIQUE else ""
    return f"CREATE TABLE {table} ({TABLES[table]}, checksum INTEGER{unique})"


def with_checksum(row: Row) -> Row:
    """Append the checksum. SQLite itself would not notice a changed byte inside a value."""
    return *row, _checksum(row)


def without_checksum(row: Row) -> Row | None:
    """Take the checksum off, or return None if it does not match."""
    values = row[:-1]
    return values if row[-1] == _checksum(values) else None


def _checksum(row: Row) -> int:
    return crc32(b"\0".join([v if type(v) is bytes else b"" if v is None else str(v).encode() for v in row]))
