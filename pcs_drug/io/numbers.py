"""Turn the cells of a table into a matrix of numbers, a block at a time."""

import re
from array import array
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pcs_drug.data.provenance import Provenance, some
from pcs_drug.data.tables import MISSING_WORDS, number_of
from pcs_drug.errors import InputError
from pcs_drug.io import limits

_BLOCK_CHARACTERS = 2**20
_NULLS = sorted(
    {spelling for word in MISSING_WORDS for spelling in (word, word.lower(), word.title())}
    | {"NA".rjust(width) for width in range(12)}  # as R pads it in CCLE's methylation files
)
_COMMA_NUMBER = re.compile(r"^ *[-+−]?\d*,\d+(?:[eE][-+]?\d+)? *$", re.MULTILINE)
_THOUSANDS = re.compile(r" *[-+−]?[1-9]\d{0,2},\d{3} *")


class MatrixBuilder:
    """Collects rows of numeric cells, each row as one string with a cell on each line.

    Arrow then parses a block of rows as a single column. That spares it the work that it does for each column, which
    dominates with 19,000 of them, and only one block of text is ever in memory.
    """

    def __init__(self, columns: Sequence[str], record: Provenance, decimal: str | None, semicolons: bool) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
        self._columns, self._record, self._decimal, self._semicolons = columns, record, decimal, semicolons
        self._values = array("d")  # grows in place, where joining blocks would double the memory
        self._rows: list[tuple[int, str, str]] = []
        self._characters = 0

    def add(self, line: int, label: str, cells: str) -> None:
        """Add the row on this line of the file."""
        self._rows.append((line, label, cells))
        self._characters += len(cells) + 1
        if self._characters > _BLOCK_CHARACTERS:
            self._parse_block()

    def matrix(self) -> np.ndarray:
        """Return all the rows."""
        if self._rows:
            self._parse_block()
        return np.frombuffer(self._values).reshape(-1, len(self._columns))

    def _parse_block(self) -> None:
        text = "\n".join([*(cells for _, _, cells in self._rows), ""])
        self._decimal = self._decimal or self._decimal_mark(text)
        try:
            values = _parse(text, self._decimal or ".")
        except pa.ArrowInvalid:
            values = np.array([self._parse_row(*row) for row in self._rows])
        self._values.frombytes(values.tobytes())
        limits.check(self._record.topic, len(self._values), limits.MAX_VALUES, "values")
        self._rows, self._characters = [], 0

    def _decimal_mark(self, text: str) -> str | None:
        commas = _COMMA_NUMBER.findall(text) if "," in text else []
        if text.count(".") >= len(commas):
            return "." if "." in text else None
        if not self._semicolons and all(map(_THOUSANDS.fullmatch, commas)):
            raise InputError(
                f"{self._record.topic}: the comma in {some(commas, 2)} may mark decimals or thousands. "
                "Read it with decimal=',', or save it without thousands separators."
            )
        self._record.note("Read commas as decimal marks.", stage="collection")
        return ","

    def _parse_row(self, line: int, label: str, cells: str) -> list[float]:
        values = []
        for column, cell in zip(self._columns, cells.split("\n"), strict=True):
            try:
                values.append(number_of(cell, self._decimal or "."))
            except ValueError:
                raise InputError(
                    f"{self._record.topic}, line {line} ({some([label])}), column {some([column])}: {some([cell])} is "
                    f"not a number like 1234{self._decimal or '.'}5. Correct it, or leave it empty if it is missing."
                ) from None
        return values


def _parse(text: str, decimal: str) -> np.ndarray:
    table = csv.read_csv(
        pa.BufferReader(text.encode()),
        csv.ReadOptions(column_names=["value"], use_threads=False),
        csv.ParseOptions(delimiter="\x1f", quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(column_types={"value": pa.float64()}, null_values=_NULLS, decimal_point=decimal),
    )
    return table["value"].to_numpy()
