"""The one table reader: a header block, a look at the first rows, and then the columns that a reader asks for."""

import copy
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as arrow

from pcs_drug.data.ids import as_text, simplify
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.responders import is_binary
from pcs_drug.data.tables import MISSING_WORDS, is_missing
from pcs_drug.errors import InputError
from pcs_drug.io import limits
from pcs_drug.io.cells import is_value, split_unit
from pcs_drug.io.header import (
    Row,
    find_block,
    holds_measurements,
    is_gct,
    is_measurement,
    is_note,
    is_number,
    lacks_corner,
    width,
)
from pcs_drug.io.headings import without_footnotes
from pcs_drug.io.numbers import NumberReader, Numbers
from pcs_drug.io.text_columns import TextColumns, relabelled
from pcs_drug.wording import count, some

HEAD_ROWS = 100
_BLOCK_CHARACTERS = 2**20
_ROW_NUMBER = re.compile(r"|0|[1-9]\d{0,4}")  # COSMIC ids are longer
_RULE = re.compile(r"[-=_:\s]*")


@dataclass(frozen=True)
class Style:
    """What the user said of how a table is written."""

    header: int | None = None
    decimal: str | None = None
    missing: Collection[str] = ()


class RowBlock(NamedTuple):
    """Some rows: their line numbers, each column of text as a dictionary, and the other cells row after row."""

    lines: Sequence[int]
    labels: list[pa.Array]
    cells: pa.Array


class FileTable(ABC):
    """A file's table, before any layout is known.

    Attributes
    ----------
    record
        What was skipped or repaired so far; its topic is the file's name.
    titles, details
        The other rows of the header block.
    header
        The names of the columns.
    head
        The first rows of values, as text.
    n_rows
        About the number of rows.
    lines_are_rows
        The format itself says so.
    n_missing
        How many of the values that were read are missing.
    """

    record: Provenance
    titles: Sequence[Row] = ()
    details: Sequence[Row] = ()
    header: Row
    head: Sequence[Row]
    n_rows: int
    lines_are_rows = False
    separator = ""
    style: Style
    n_missing = 0

    @abstractmethod
    def read(self, text: Sequence[int], numeric: Sequence[int] = (), skip: int = 0) -> tuple[TextColumns, Numbers]:
        """Return the ``text`` columns by position, and the ``numeric`` ones, after ``skip`` rows."""

    def text(self, columns: Iterable[int]) -> dict[int, list[str]]:
        """Return columns of text by position."""
        limits.check(self.record.topic, self.n_rows, limits.MAX_ROWS, "rows")
        return {at: cells.tolist() for at, cells in self.read(list(dict.fromkeys(columns)))[0].items()}

    def aside(self) -> "FileTable":
        """Return the same table with an empty record, for a look that should leave no trace."""
        table = copy.copy(self)
        table.record = Provenance(self.record.topic)
        return table

    def number_reader(self, record: Provenance, decimal: str | None = None) -> NumberReader:
        """Return a reader of numbers as this table writes them. ``decimal`` is the mark that other columns show."""
        return NumberReader(record, self.style.decimal or decimal, self.style.missing, self.separator)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {simplify(name): at for at, name in reversed(list(enumerate(self.header)))}

    def find_all(self, names: Iterable[str]) -> list[int]:
        """Return the positions of those of the named columns that the table has, in the order of ``names``."""
        return [self._positions[key] for key in dict.fromkeys(map(simplify, names)) if key in self._positions]

    def has_all(self, names: Sequence[str]) -> bool:
        """Tell whether the table has all these columns."""
        return len(self.find_all(names)) == len(names)

    def find(self, *names: str) -> int | None:
        """Return the position of the first of these columns that the table has."""
        found = self.find_all(names)
        return self._only(found[0]) if found else None

    def require(self, name: str) -> int:
        """Return the position of a column that the user named."""
        position = self._only(self.header.index(name)) if name in self.header else self.find(name)
        if position is None:
            raise InputError(f"{self.record.topic} has no column {name!r}. Its columns are {some(self.header, 25)}.")
        return position

    def _only(self, position: int) -> int:
        if self.header.count(self.header[position]) > 1:
            raise InputError(f"{self.record.topic} has several columns named {self.header[position]!r}. Keep one.")
        return position

    def preview(self, position: int) -> list[str]:
        """Return the first cells of a column."""
        return [row[position] for row in self.head if position < len(row)]

    def has_values(self, position: int) -> bool:
        """Tell whether any of the first cells of a column is a number."""
        return any(is_number(cell) or (cell and is_value(cell)) for cell in self.preview(position))

    def is_measured(self, position: int) -> bool:
        """Tell a column called "protein" that holds a protein's level from one that names proteins."""
        cells = [cell for cell in self.preview(position) if not is_missing(cell)]
        return 2 * sum(map(is_measurement, cells)) > len(cells)

    def has_words_only(self, position: int) -> bool:
        """Tell whether the first cells of a column hold text and no number. An empty start says nothing."""
        return not self.has_values(position) and not all(map(is_missing, self.preview(position)))

    def unit(self, position: int) -> str:
        """Return the unit that the header block gives a column."""
        cells = [self.header[position], *(row[position] for row in self.details)]
        return next(filter(None, (split_unit(cell)[1] for cell in cells)), "")

    def described(self) -> list[tuple[str, Row]]:
        """Return what each further header row says, and its cells. GEO writes the former into each of the latter."""
        rows = []
        for row in (row for row in self.details if len(row) >= len(self.header)):
            parts = [cell.partition(": ") for cell in row]
            keys = {key if colon else "" for key, colon, _ in parts[1:] if key}
            keyed = len(keys) == 1 and "" not in keys
            rows.append((keys.pop(), [value for _, _, value in parts]) if keyed else (row[0].lstrip("!#"), row))
        return rows

    def is_row_counter(self, position: int) -> bool:
        """Tell whether a column is a nameless row number, or is empty."""
        nameless = self.header[position].lower() in ("", "unnamed: 0", "index", "x", "v1", "...1", "#")
        return nameless and all(_ROW_NUMBER.fullmatch(cell) for cell in self.preview(position))

    def place(self, row: int) -> str:
        """Say where a row of values is."""
        return f"row {row + 1}"

    def refuse_words(self, numbers: Numbers, ids: pd.Categorical, wide: bool) -> None:
        """Raise an error that places the first cell that should be a number and is not."""
        faults = numbers.mark(lambda cell: cell.number is None)
        truths = numbers.mark(lambda cell: cell.truth)
        if faults is None and truths is not None:
            for axis in (0, 1)[: 1 + (numbers.values.shape[1] > 1)]:  # yes is 1 only among other yeses and noes
                truths &= ~np.expand_dims(np.apply_along_axis(is_binary, axis, numbers.values), axis)
            faults = truths if truths.any() else None
        if faults is None or numbers.kinds is None:
            return
        row, column = map(int, np.unravel_index(faults.argmax(), faults.shape))
        word = numbers.cells[numbers.kinds[row, column]].text
        name = self.header[numbers.columns[column]]
        position = row if numbers.rows is None else int(numbers.rows[row])
        advice = "Correct it; for a value beyond the range, write a bound such as >10."
        advice += f" If it means that nothing was measured, read the file with missing={word[:60]!r}."
        if wide:
            advice += f" If the column holds no measurements, use ignore={name!r}."
        if position == 0 and np.isnan(numbers.values[row]).all() and not re.search(r"\d\.\d", word):
            advice += self._header_advice()
        if ids[row] and ids[row] in self.header[:3]:
            advice = (
                "A second table seems to start here. Put the two side by side, or add a column that tells them apart."
            )
        raise InputError(
            f"{self.record.topic}, {self.place(position)} ({some([ids[row]])}), column {some([name])}: "
            f"{some([word])} is not a number. {advice}"
        )

    def _header_advice(self) -> str:
        return ""

    def note_cells(self, numbers: Numbers) -> None:
        """Record the cells that held no number, only a bound, or a word for yes or no."""
        n_missing = max(0, int(np.count_nonzero(np.isnan(numbers.values))) - numbers.n_removed)
        self.n_missing += n_missing
        if n_missing:
            typed = numbers.mark(lambda cell: cell.number == "" and cell.text.upper() not in MISSING_WORDS)
            self.record.note(
                f"Read {count(n_missing, 'value')} of {numbers.values.size:,} as missing: empty, NA, n.d., or a "
                "spreadsheet error such as #N/A or #VALUE!.",
                () if typed is None else numbers.texts(typed),
                why="Such a cell holds no measurement.",
            )
        bounds = numbers.mark(lambda cell: cell.bound)
        if bounds is not None:
            self.record.note(
                f"Read {count(bounds.sum(), 'value')} as capped at the bound given, so that >10 is 10.",
                numbers.texts(bounds),
                why="Leaving them empty would drop the lines at one extreme, such as the most resistant.",
            )
        truths = numbers.mark(lambda cell: cell.truth)
        if truths is not None:
            choice = f"Read {count(truths.sum(), 'word')} as 0 or 1."
            self.record.note(choice, numbers.texts(truths), stage="collection")


class RowTable(FileTable):
    """A table that comes row by row, and may have titles, notes, empty rows and decimal commas."""

    def __init__(self, record: Provenance, first: Sequence[tuple[int, Row]], style: Style) -> None:
        self.record = record
        self.style = style
        lines, rows = [line for line, _ in first], [_trimmed(row) for _, row in first]
        if not rows:
            raise InputError(f"{record.topic} is empty.")
        if style.header is not None and style.header not in lines:
            raise InputError(
                f"{record.topic} has no header on line {style.header!r}. Give header= the number, counted from 1, of "
                f"the line that names the columns. The first line with text is {lines[0]}."
            )
        block = find_block(rows, None if style.header is None else lines.index(style.header))
        self._header_line, self._last_header_line = lines[block.start], lines[block.end - 1]
        self.titles = block.titles
        self.details = block.details
        self._names = first[block.start][1]
        header = list(block.names)
        self.head = [row for row in rows[block.end :] if not self._is_aside(row, width(header))]
        if not self.head:
            raise InputError(f"{record.topic} has no rows below its header, {some(header)}.")
        if not is_gct(self.titles):
            self._check_header(header, rows[block.start + 1 : block.end])
        self.header = without_footnotes(header[: width(header)])
        self._notes: set[str] = set()
        limits.check(record.topic, len(self.header), limits.MAX_COLUMNS, "columns")

    def _check_header(self, header: Row, below: Sequence[Row]) -> None:
        if self.style.header is None and holds_measurements(header[: width(header)]):
            raise InputError(
                f"{self.record.topic}, line {self._header_line}: expected a header, but found the values "
                f"{some(header)}. Add a row that names every column. If these are the names, read the file with "
                f"header={self._header_line}."
            )
        for rows, kind in ((self.titles, "title row"), (below, "further header row")):
            if rows:
                where = "above" if rows is self.titles else "below"
                texts = [" ".join(filter(None, row[:50]))[:200] for row in rows]
                self.record.note(f"Skipped {count(len(rows), kind)} {where} the names of the columns.", texts)
        if lacks_corner(header, self.head):
            self.record.note("The header is one field short, as R writes it: took the first column as row names.")
            header.insert(0, "")

    def _is_aside(self, row: Row, n_columns: int) -> bool:
        """Tell whether a row is a remark, a rule, or the header again, as where files were joined."""
        ruled = row[0].startswith(("--", "==", "__")) and bool(_RULE.fullmatch("".join(row)))
        return n_columns > 1 and (ruled or row == self._names or is_note(row))

    @abstractmethod
    def _blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[RowBlock]:
        """Yield the rows of values."""

    def _select(self, line: int, row: Row, text: Sequence[int], numeric: Sequence[int]) -> tuple[int, Row, str] | None:
        """Return a row's line number, its text cells and its joined numeric cells, unless it holds no values."""
        expected = len(self.header)
        if self._is_aside(row, expected):
            remark = " ".join(filter(None, row[:50]))[:200]
            if remark not in self._notes and len(self._notes) < 100:
                self._notes.add(remark)
                self.record.note("Skipped a row among the values that holds none.", [remark])
            return None
        if len(row) != expected and (len(row) < expected or any(cell.strip() for cell in row[expected:])):
            found = len(row) if len(row) < expected else width(row)
            raise InputError(
                f"{self.record.topic}, line {line} ({some(row[:1])}) has {count(found, 'field')}, but the header on "
                f"line {self._header_line} has {expected:,}. Look for a cut file, a note, or a stray separator. If the "
                "header is on another line, give its number with header=."
            )
        return line, [row[at] for at in text], "\n".join([row[at].replace("\n", " ") for at in numeric])

    def read(self, text: Sequence[int], numeric: Sequence[int] = (), skip: int = 0) -> tuple[TextColumns, Numbers]:
        reader = self.number_reader(self.record)
        reader.reserve(min(self.n_rows * len(numeric), limits.MAX_VALUES))
        chunks: list[list[pa.Array]] = [[] for _ in text]
        starts, lines = [0], []
        for block in self._blocks(text, numeric):
            skipped = min(skip, len(block.lines))
            skip -= skipped
            for chunk, labels in zip(chunks, block.labels, strict=True):
                chunk.append(labels[skipped:])
            if numeric:
                reader.add(block.cells[skipped * len(numeric) :])
            lines.append(block.lines[skipped:])
            starts.append(starts[-1] + len(lines[-1]))
        self._starts = starts
        self._lines = lines
        columns = {at: _categories(chunks.pop(0)) for at in text}
        return columns, reader.numbers(list(numeric), starts[-1])

    def place(self, row: int) -> str:
        block = bisect_right(self._starts, row) - 1
        return f"line {self._lines[block][row - self._starts[block]]}"

    def _header_advice(self) -> str:
        return f" If this line is part of the header, name the line of the columns' names: header={self._header_line}."


def _trimmed(row: Row) -> Row:
    return list(map(str.strip if "".join(row).isascii() else as_text, row))  # the same, and quicker in a wide table


def gathered(rows: Iterable[tuple[int, Row, str] | None]) -> Iterator[RowBlock]:
    """Yield selected rows as blocks."""
    pending: list[tuple[int, Row, str]] = []
    characters = 0
    for row in filter(None, rows):
        pending.append(row)
        characters += len(row[2]) + 10 * len(row[1])
        if characters > _BLOCK_CHARACTERS:
            yield _block(pending)
            pending = []
            characters = 0
    if pending:
        yield _block(pending)


def _block(rows: Sequence[tuple[int, Row, str]]) -> RowBlock:
    lines, labels, cells = zip(*rows, strict=True)
    columns = [pa.array(column, pa.string()).dictionary_encode() for column in zip(*labels, strict=True)]
    return RowBlock(lines, columns, arrow.split_pattern(pa.array(cells, pa.string()), "\n").values)


def _categories(chunks: list[pa.Array]) -> pd.Categorical:
    column = pa.chunked_array(chunks, pa.dictionary(pa.int32(), pa.string())).combine_chunks()
    return relabelled(column.indices.to_numpy(), [as_text(cell) for cell in column.dictionary.to_pylist()])
