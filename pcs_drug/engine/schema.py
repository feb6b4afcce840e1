"""The store's tables, and how a result becomes a row. Every row ends in a checksum of its other columns."""

from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from pcs_drug.engine.task import Result

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"PCSD")
STATEMENTS = (
    # JSON lists of cell lines or of features, by content hash
    "CREATE TABLE names (id BLOB PRIMARY KEY, names TEXT, checksum INTEGER)",
    """CREATE TABLE contexts (
        id BLOB PRIMARY KEY, purpose TEXT, view TEXT, split TEXT, preprocessing TEXT, perturbation TEXT,
        shuffle INTEGER, shuffled_table TEXT, seed TEXT, lines BLOB, features BLOB, checksum INTEGER)""",
    """CREATE TABLE results (
        task BLOB, drug TEXT, context BLOB, model TEXT, microseconds INTEGER,
        prediction BLOB, kind TEXT, features BLOB, weights BLOB, dense INTEGER, summary TEXT, checksum INTEGER,
        UNIQUE (task, drug))""",
    # A failure stands until the next attempt at the same labels, which may run mended code under another task key.
    """CREATE TABLE failures (
        task BLOB, drug TEXT, context BLOB, model TEXT, error TEXT, labels TEXT UNIQUE, checksum INTEGER)""",
    "CREATE TABLE openings (time TEXT, lines TEXT, drugs TEXT, models TEXT, checksum INTEGER)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)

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
    checksum: int


def sealed(row: Row) -> Row:
    """Append the checksum. SQLite itself would not notice a changed byte inside a value."""
    return *row, _checksum(row)


def is_intact(row: Row) -> bool:
    return row[-1] == _checksum(row[:-1])


def encode(result: Result) -> Row:
    """Return the columns from ``prediction`` to ``summary``."""
    prediction, kind, features, weights, dense, summary = result
    blobs = np.asarray(prediction, "<f8"), np.asarray(features, "<i4"), np.asarray(weights, "<f4")
    return blobs[0].tobytes(), kind, blobs[1].tobytes(), blobs[2].tobytes(), int(dense), summary


def decode(row: Row) -> Result:
    """Return the result in a whole row of ``results``."""
    (prediction, kind, features, weights, dense, summary), read = row[5:11], np.frombuffer
    return Result(read(prediction, "<f8"), kind, read(features, "<i4"), read(weights, "<f4"), bool(dense), summary)


def _checksum(row: Row) -> int:
    return crc32(b"\0".join([v if type(v) is bytes else b"" if v is None else str(v).encode() for v in row]))
