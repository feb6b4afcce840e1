"""Turn the cells of a table into a matrix of numbers, a block at a time."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyarrow import compute as arrow

from pcs_drug.data.provenance import Provenance
from pcs_drug.data.tables import MISSING_WORDS
from pcs_drug.errors import InputError
from pcs_drug.io import limits
from pcs_drug.io.cells import PLAIN_NUMBER, Cell, read_cell
from pcs_drug.wording import count, some

_NULLS = pa.array({spelling for word in MISSING_WORDS for spelling in (word, word.lower(), word.title())})
_NO_CELL = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Numbers:
    """Rows of numbers, with all that their cells said besides.

    Attributes
    ----------
    values
        NaN where a cell is missing, or is text.
    kinds
        Each value's position in ``cells``, 0 for a plain number. None if all are plain.
    rows
        Each row's position in the table, once some were left out.
    columns
        Each column's position in the table.
    n_removed
        How many of the NaNs were numbers, which are on record as left out.
    """

    values: np.ndarray
    kinds: np.ndarray | None
    cells: list[Cell]
    columns: list[int]
    rows: np.ndarray | None = None
    n_removed: int = 0

    def take(self, rows: np.ndarray) -> "Numbers":
        """Keep the rows that are marked, or listed."""
        kinds = None if self.kinds is None else self.kinds[rows]
        positions = (np.arange(len(self.values)) if self.rows is None else self.rows)[rows]
        return replace(self, values=self.values[rows], kinds=kinds, rows=positions)

    def without(self, columns: Collection[int]) -> "Numbers":
        """Leave out some of the table's columns."""
        if not columns:
            return self
        keep = [at for at, column in enumerate(self.columns) if column not in columns]
        kinds = None if self.kinds is None else self.kinds[:, keep]
        return replace(self, values=self.values[:, keep], kinds=kinds, columns=[self.columns[at] for at in keep])

    def reworded(self, meaning: Callable[[str], Cell | None]) -> "Numbers":
        """Read the cells of text that have a meaning in this table."""
        cells = [(cell.number is None and meaning(cell.text)) or cell for cell in self.cells]
        if self.kinds is None or cells == self.cells:
            return self
        numbers = np.array(
            [float(new.number or "nan") if new != old else np.nan for old, new in zip(self.cells, cells, strict=True)]
        )
        return replace(self, values=np.where(np.isnan(self.values), numbers[self.kinds], self.values), cells=cells)

    def mark(self, test: Callable[[Cell], object]) -> np.ndarray | None:
        """Mark the values whose cells pass a test, or return None if there are none."""
        passes = np.array([bool(at and test(cell)) for at, cell in enumerate(self.cells)])
        marks = passes[self.kinds] if self.kinds is not None and passes.any() else None
        return marks if marks is not None and marks.any() else None

    def without_excluded(self, record: Provenance, groups: np.ndarray | None = None) -> "Numbers":
        """Leave out the points with an asterisk, which is how GraphPad exports those that were excluded.

        With ``groups``, which broadcast over the values, that holds only beside a replicate that has no asterisk.
        """
        starred = self.mark(lambda cell: cell.number and cell.text.endswith("*"))
        if starred is None:
            return self
        if groups is not None:
            groups = np.broadcast_to(groups, starred.shape)
            starred &= np.isin(groups, groups[~starred & ~np.isnan(self.values)])
        if starred.any():
            why = "GraphPad Prism marks excluded points so. To use them, remove the asterisks."
            record.note(f"Left out {count(starred.sum(), 'point')} with an asterisk.", self.texts(starred), why=why)
        return replace(self, values=np.where(starred, np.nan, self.values), n_removed=int(starred.sum()))

    def texts(self, marks: np.ndarray) -> list[str]:
        """Return what the marked cells say, once each."""
        return [] if self.kinds is None else [self.cells[kind].text for kind in np.unique(self.kinds[marks])]


class NumberReader:
    """Collects cells, row after row.

    Arrow parses a block of rows as a single column. That spares it the work that it does for each column, which
    dominates with 19,000 of them, and only one block of text is ever in memory.
    """

    def __init__(self, record: Provenance, decimal: str | None, missing: Collection[str], separator: str) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
        self._record = record
        self._decimal = decimal
        self._separator = separator
        self._missing = {word.casefold() for word in missing}
        self._values = np.empty(0)
        self._size = 0
        self._cells = [Cell("", "")]
        self._codes = {"": 0}
        self._kinds: list[tuple[np.ndarray, np.ndarray]] = []
        # 1,234 and 1.234 may be decimals or thousands. The rest of the table decides, once it has all been seen.
        self._open: dict[str, list[np.ndarray]] = {".": [], ",": []}
        self._marks: set[str] = set()
        self._plain = not missing and decimal != "," and separator != ";"

    def reserve(self, n_values: int) -> None:
        """Make room for this many values. Joining blocks at the end would double the memory, and take longer."""
        if n_values > len(self._values):
            values = np.empty(n_values)
            values[: self._size] = self._values[: self._size]
            self._values = values

    def add(self, cells: pa.Array) -> None:
        """Add the cells of whole rows."""
        end = self._size + len(cells)
        limits.check(self._record.topic, end, limits.MAX_VALUES, "values")
        if end > len(self._values):
            self.reserve(max(end, 2 * self._size))
        values = _as_plain(cells) if self._plain else None
        self._values[self._size : end] = self._as_typed(cells) if values is None else values
        self._size = end

    def _as_typed(self, cells: pa.Array) -> np.ndarray:
        cells = arrow.utf8_trim_whitespace(cells)
        start = self._size
        odd = arrow.invert(arrow.match_substring_regex(cells, f"^{PLAIN_NUMBER}$"))
        if self._missing:
            odd = arrow.or_(odd, arrow.is_in(arrow.utf8_lower(cells), pa.array(self._missing)))
        words = cells.filter(odd).dictionary_encode()
        codes = np.array([self._code(word) for word in words.dictionary.to_pylist()], dtype=np.int32)
        numbers = pa.array([self._cells[code].number or None for code in codes], pa.string())
        cells = arrow.replace_with_mask(cells, odd, numbers.take(words.indices))
        kinds = codes[words.indices.to_numpy()]
        if kinds.any():
            self._kinds.append((start + _positions(odd)[kinds > 0], kinds[kinds > 0]))
        for mark in ".,":
            n_marked = len(_positions(arrow.match_substring(cells, mark)))
            if n_marked:
                unclear = _positions(arrow.match_substring_regex(cells, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"))
                self._open[mark].append(start + unclear)
                self._marks.update(mark * (n_marked > len(unclear)))
        return arrow.cast(arrow.replace_substring(cells, ",", "."), pa.float64()).to_numpy(zero_copy_only=False)

    def _code(self, word: str) -> int:
        if word not in self._codes:
            self._codes[word] = len(self._cells)
            self._cells.append(Cell(word, "") if word.casefold() in self._missing else read_cell(word))
        return self._codes[word]

    def numbers(self, columns: list[int], n_rows: int) -> Numbers:
        """Return all the rows."""
        values = self._values[: self._size]
        kinds = None
        for mark, blocks in self._open.items():
            unclear = np.concatenate([np.empty(0, int), *blocks])
            if len(unclear) and self._groups(mark, values, unclear):
                values[unclear] = np.round(1000 * values[unclear])
            elif mark == "," and (len(unclear) or mark in self._marks):
                self._record.note("Read commas as decimal marks.", stage="collection")
        if self._kinds:
            kinds = np.zeros((n_rows, len(columns)), dtype=np.int32)
            for positions, codes in self._kinds:
                kinds.flat[positions] = codes
        return Numbers(values.reshape(n_rows, len(columns)), kinds, self._cells, columns)

    def _groups(self, mark: str, values: np.ndarray, unclear: np.ndarray) -> bool:
        """Tell whether this mark, before three digits, sets off thousands."""
        if mark == "." and not self._separator:  # a workbook's numbers are not text, and always come with points
            return False
        shown = {cell.decimal for cell in self._cells} - {""}
        decimal = self._decimal or (len(shown) == 1 and shown.pop())
        if decimal:
            return mark != decimal
        if mark in self._marks or (mark == "," and self._separator == ";" and "." not in self._marks):
            return False
        counts = self._separator == ";" and 10 * np.count_nonzero(np.delete(values, unclear) > 0) > len(values)
        if mark == "." and "," not in self._marks and not counts:
            return False
        examples = [f"{value:.3f}".replace(".", mark) for value in values[unclear[:2]]]
        raise InputError(
            f"{self._record.topic}: the {'comma' if mark == ',' else 'point'} in {some(examples)} may mark decimals or "
            f"thousands. For decimals, read it with decimal={mark!r}; for thousands, decimal={'.,'.strip(mark)!r}."
        )


def _as_plain(cells: pa.Array) -> np.ndarray | None:
    """Return the numbers if every cell is a plain one or is missing, as in any large table, and otherwise None."""
    with suppress(pa.ArrowInvalid):
        arrow.cast(cells[:1000], pa.float64())  # a cast that fails still goes through every cell, and slowly
        return arrow.cast(cells, pa.float64()).to_numpy()
    with suppress(pa.ArrowInvalid):
        cells = arrow.ascii_trim_whitespace(cells)
        cells = arrow.if_else(arrow.is_in(cells, _NULLS), _NO_CELL, cells)
        return arrow.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _positions(marks: pa.Array) -> np.ndarray:
    return np.flatnonzero(marks.fill_null(False).to_numpy(zero_copy_only=False))
