"""Find a table's separator and its header, from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high

from pcs_drug.data.samples import ID_COLUMNS, VAGUE_ID_COLUMNS, find_columns

Row = list[str]

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_FRACTION = re.compile(r"[-+−]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?|[-−]\d+([.,]0*)?")
_GCT_VERSION = re.compile(r"#1\.\d")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell))


def is_measurement(cell: str) -> bool:
    """Tell whether a cell is a fraction or a negative number, which an id is not."""
    return bool(_FRACTION.fullmatch(cell))


def is_gct(rows: Sequence[Row]) -> bool:
    """Tell whether these are the first rows of a GCT file."""
    return bool(rows and _GCT_VERSION.fullmatch(rows[0][0]))


def width(row: Row) -> int:
    """Return a row's length without its trailing empty cells."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


def find_separator(lines: Sequence[str]) -> str:
    """Return the separator that splits the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        try:
            lengths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:  # a long line, under the wrong separator, is one overlong cell
            return 0
        split = [times for length, times in lengths.items() if length > 1]
        return max(split) if split and sum(split) >= lengths[1] else 0

    # A comma may be a decimal mark, a pipe part of a gene's key and a space part of any name, so they lose ties.
    for candidates in ("\t;,|", " "):
        scores = [agreement(separator) for separator in candidates]
        if max(scores):
            return candidates[scores.index(max(scores))]
    return max(",\t;", key="".join(lines).count)


def find_header(rows: Sequence[Row]) -> int:
    """Return the position of the header among rows that are not empty. Those above it are titles."""
    if is_gct(rows):
        return min(2, len(rows) - 1)
    widths = [0 if row[0].startswith(("# ", "##")) else width(row) for row in rows]
    usual = max(median_high(widths[len(rows) // 2 :]), min(2, max(widths)))
    first = next(at for at, filled in enumerate(widths) if filled >= usual)
    if _spans_header(rows[first], rows[first + 1 :]):
        return first + 1
    if first == 0 or not widths[first - 1] or _names_columns(rows[first], rows[first + 1 :]):
        return first
    # The first full row is data, so a row above it that is nearly full is a header that lacks a field.
    nearly_full = 2 * widths[first - 1] > usual or len(rows[first - 1]) == usual - 1
    return first - 1 if nearly_full else first


def _spans_header(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a full row is a title all the same, as it is the next that names the column of ids."""
    return len(below) > 1 and bool(find_columns(below[0][:1], ID_COLUMNS)) and not find_columns(row, ID_COLUMNS)


def _names_columns(row: Row, below: Sequence[Row]) -> bool:
    if not row[0] or find_columns(row[:1], ID_COLUMNS + VAGUE_ID_COLUMNS):
        return True
    numeric = [at for other in below[:1] for at, cell in enumerate(other[: len(row)]) if at and is_number(cell)]
    return 2 * sum(not is_number(row[at]) and row[at] not in ("", "NA") for at in numeric) > len(numeric)


def lacks_corner(header: Row, body: Sequence[Row]) -> bool:
    """Tell whether the header has no field above the row names, as R's write.table leaves it."""
    longer = [row for row in body if len(row) == len(header) + 1]
    return 2 * len(longer) > len(body) and any(width(row) > width(header) for row in longer)


def holds_measurements(header: Row) -> bool:
    """Tell whether a would-be header is a row of data. Whole numbers may be ids, but then they do not repeat."""
    cells = header[1:]
    numbers = [cell for cell in cells if is_number(cell)]
    fractions = [cell for cell in numbers if is_measurement(cell)]
    return 2 * len(numbers) > len(cells) and (3 * len(fractions) > len(numbers) or 2 * len(set(numbers)) < len(numbers))
