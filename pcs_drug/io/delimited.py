"""Tables of text: CSV, TSV and the like.

Any line can be split by `csv`. Two shortcuts give the same cells several times faster (docs/performance.md): Arrow
splits a regular block of a narrow table, and the numbers of a wide table's row are passed on unsplit.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from pyarrow import compute as arrow
from pyarrow import csv as arrow_csv

from pcs_drug.data.provenance import Provenance
from pcs_drug.errors import InputError
from pcs_drug.io.header import Row, find_separator, is_marked
from pcs_drug.io.source import InputFile, Lines
from pcs_drug.io.table import HEAD_ROWS, RowBlock, RowTable, Style, gathered

BLOCK_CHARACTERS = 2**22
_FEWEST_HEAD_ROWS = 15
_HEAD_CHARACTERS = 2**20
_MOST_COMMENTS = 5000
_WIDE = 50  # from so many numbers in a row, it pays to leave them unsplit
_NARROW = 500  # beyond so many columns, Arrow's work for each outweighs its speed


class TextTable(RowTable):
    """A table of text, plain or compressed."""

    def __init__(self, source: InputFile, style: Style) -> None:
        self._source = source
        self.n_rows = source.n_lines
        first = list(_first((line for _, line in source.lines() if line.strip()), style.header or 0))
        self.separator = find_separator(first[min(style.header or 1, len(first) // 2 + 1) - 1 :])
        self._blank = re.compile(rf'[\s"{self.separator}]*')
        lines = source.lines()
        rows = ((number, self._cells(number, line, lines)) for number, line in self._filled(lines))
        super().__init__(Provenance(source.name), list(islice(rows, len(first))), style)

    def _filled(self, lines: Lines) -> Lines:
        return ((number, line) for number, line in lines if not self._blank.fullmatch(line))

    def _cells(self, number: int, line: str, rest: Iterable[tuple[int, str]] = ()) -> Row:
        """Split a line, going on into the ``rest`` while a quoted cell is open."""
        if '"' not in line:
            return line.split() if self.separator == " " else line.split(self.separator)
        lines = (f"{each}\n" for each in chain([line], (more for _, more in rest)))
        try:
            return next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            if line.count('"') % 2 == 0:  # closed, but followed by more text, as in a title
                return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            raise InputError(
                f"{self._source.name}, line {number}: a quotation mark is not closed ({error}). Close or remove it."
            ) from error

    def _blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[RowBlock]:
        for first, n_lines, block in self._source.blocks(BLOCK_CHARACTERS, first=BLOCK_CHARACTERS // 256):
            parsed = self._all_at_once(range(first, first + n_lines), block, text, numeric)
            yield from [parsed] if parsed else gathered(self._rows(enumerate(block.split("\n"), first), text, numeric))

    def _all_at_once(self, lines: range, block: str, text: Sequence[int], numeric: Sequence[int]) -> RowBlock | None:
        """Let Arrow split a block in which every line is a row of the header's length. Otherwise return None."""
        odd_quotes = '"' in block and (block.count('"') % 2 or f'{self.separator} "' in block)
        if lines[0] <= self._last_header_line or len(self.header) > _NARROW or self.separator == " " or odd_quotes:
            return None
        names = [str(at) for at in range(max(len(self.header), len(self.head[0])))]
        content = block.encode()
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(content),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    include_columns=[names[at] for at in {0, *text, *numeric, *range(len(self.header), len(names))}],
                    column_types=dict.fromkeys(names, pa.string()),
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = {int(name): table[name].combine_chunks() for name in table.column_names}
        beyond = (set(columns[at].unique().to_pylist()) for at in range(len(self.header), len(names)))
        if table.num_rows != len(lines) or any(cells != {""} for cells in beyond):
            return None
        # The header again, or a remark that a spreadsheet padded, has the right length too.
        padded = self.separator * (len(self.header) - 1)
        if arrow.any(arrow.equal(columns[0], self._names[0])).as_py() or (padded and padded in block):
            return None
        cells = pa.concat_arrays([columns[at] for at in numeric]) if numeric else pa.array([], pa.string())
        if len(numeric) > 1:
            cells = cells.take(np.arange(len(cells)).reshape(len(numeric), -1).T.ravel())
        return RowBlock(lines, [columns[at].dictionary_encode() for at in text], cells)

    def _rows(self, lines: Lines, text: Sequence[int], numeric: Sequence[int]) -> Iterator[tuple[int, Row, str] | None]:
        separator = self.separator
        n_labels = len(self.header) - len(numeric)
        # Where the numbers follow the labels, as in any large matrix, they need not be split one by one.
        trailing = (
            len(numeric) > _WIDE and list(numeric) == list(range(n_labels, len(self.header))) and separator != " "
        )
        labels = re.compile(rf'(?:(?:"[^"]*+"|[^"{separator}]*+)[{separator}]){{{n_labels}}}')
        empty = separator * len(numeric)
        for number, line in self._filled(lines):
            if number <= self._last_header_line:
                self._cells(number, line, lines)
                continue
            start = labels.match(line) if trailing else None
            if start and not line.endswith(empty):
                cells = line[start.end() :]
                if '"' not in cells and cells.count(separator) == len(numeric) - 1:
                    row = self._cells(number, start[0])
                    if row[0] != self._names[0]:
                        yield number, [row[at] for at in text], cells.replace(separator, "\n")
                        continue
            yield self._select(number, self._cells(number, line, lines), text, numeric)


def _first(lines: Iterable[str], above: int) -> Iterator[str]:
    """Yield enough lines to recognise a table below its comments, but few of them if they are long."""
    characters = 0
    taken = -above
    for line in islice(lines, _MOST_COMMENTS + HEAD_ROWS):
        if taken >= HEAD_ROWS or (characters > _HEAD_CHARACTERS and taken >= _FEWEST_HEAD_ROWS):
            return
        if taken > 0 or not is_marked(line):
            characters += len(line)
            taken += 1
        yield line
