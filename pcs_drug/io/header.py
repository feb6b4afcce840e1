"""Find a table's separator and its header block, from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_high

from pcs_drug.data.column_names import ID_COLUMNS, VAGUE_ID_COLUMNS, find_columns
from pcs_drug.data.tables import is_missing
from pcs_drug.io import headings
from pcs_drug.io.cells import describes_variant, is_value, unit_of

Row = list[str]

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_FRACTION = re.compile(r"[-+−]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?|[-−]\d+([.,]0*)?")
_GCT_VERSION = re.compile(r"#1\.\d")
_PROSE = re.compile(r"^[#!*†`]|=|: |([^\W\d]{2}.* ){2}.*[^\W\d]{2}")
_ROW_LABELS = ("unit", "units", "type", "dataset_name", "data_source", "batch", "plate", "replicate", "passage", "dose")


@dataclass(frozen=True)
class HeaderBlock:
    """All the rows above a table's values.

    Attributes
    ----------
    names
        The name of each column.
    titles
        The rows above the names.
    details
        The other rows that say something of each column: its unit, its group or its other names.
    start, end
        The positions of the row of names, and of the first row of values.
    """

    names: Row
    titles: Sequence[Row]
    details: Sequence[Row]
    start: int
    end: int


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


def is_marked(text: str) -> bool:
    """Tell whether a line starts as a comment does."""
    return text.lstrip('"').startswith(("#", "!"))


def is_note(row: Row) -> bool:
    """Tell whether a row among the values is a remark, with no id and no value."""
    return not any(map(str.strip, row[1:])) and bool(_PROSE.search(row[0]))


def find_separator(lines: Sequence[str]) -> str:
    """Return the separator that splits the most lines into the same number of cells."""

    lines = lines[len(list(takewhile(is_marked, lines))) :] or lines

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


def find_block(rows: Sequence[Row], start: int | None = None) -> HeaderBlock:
    """Return the header block among rows that are not empty. ``start`` is the row of names, if the user gave it.

    >>> block = find_block([["Screen"], ["line", "A", "B"], ["", "uM", "nM"], ["PC9", "1.5", "20"]])
    >>> block.names, block.titles, block.details
    (['line', 'A', 'B'], [['Screen']], [['', 'uM', 'nM']])
    """
    if is_gct(rows):
        start = min(2, len(rows) - 1)
        return HeaderBlock(rows[start], rows[:start], (), start, start + 1)
    stated = start is not None
    start = _find_names(rows) if start is None else start
    names = list(rows[start])
    body = [row for row in rows[start + 1 :] if not is_note(row)]
    if lacks_corner(names, body):
        return HeaderBlock(names, rows[:start], (), start, start + 1)
    values = _value_columns(body, len(names))
    padded = [[*row, *[""] * (len(names) - len(row))] for row in rows]
    below = list(takewhile(lambda row: _describes_columns(row, values, stated), padded[start + 1 : -1]))
    above = [row for row in padded[:start] if is_marked(row[0]) and width(row) == width(names)]
    spanning = start and width(rows[start - 1]) > 1 and not is_marked(rows[start - 1][0])
    stack = [_spread(padded[start - 1], values)] if spanning else []
    names = _merge_names(names, stack[0] if stack else None, below, values) if not stated or below else names
    names[0] = names[0].lstrip("# ") or names[0]
    return HeaderBlock(names, rows[:start], [*above, *stack, *below], start, start + 1 + len(below))


def _value_columns(body: Sequence[Row], n_columns: int) -> list[int]:
    last = body[len(body) // 2 :][-5:]
    filled = ([row[at] for row in last if at < len(row) and row[at]] for at in range(n_columns))
    return [at for at, cells in enumerate(filled) if at and any(is_number(cell) or is_value(cell) for cell in cells)]


def _describes_columns(row: Row, values: Sequence[int], stated: bool) -> bool:
    """Tell whether a row below the names still belongs to the header."""
    if headings.is_label(row[0]) or find_columns(row[:1], _ROW_LABELS):
        return bool(values) and 2 * sum(is_measurement(row[at]) for at in values) <= len(values)
    cells = [row[at] for at in values if not is_missing(row[at])]
    if not cells or any(map(is_value, cells)) or all(map(describes_variant, cells)):
        return False
    n_labels = sum(not is_missing(cell) for cell in row) - len(cells)
    if stated or not n_labels or all(map(unit_of, cells)):
        return True
    # A line that was typed as "inactive" throughout must not pass for a header.
    wordy = not any(map(str.isdigit, row[0])) and (row[0].islower() or len(set(cells)) > 1)
    return wordy and n_labels == 1 and len(cells) > 1


def _spread(row: Row, values: Sequence[int]) -> Row:
    """Fill the gaps that merged cells leave above the values."""
    filled = list(row)
    for before, at in pairwise(values):
        filled[at] = filled[at] or filled[before]
    return filled


def _merge_names(names: Row, above: Row | None, below: Sequence[Row], values: Sequence[int]) -> Row:
    """Return one name for each column, where no single row has them all."""

    def distinct(row: Row) -> int:
        return len({row[at] for at in values} - {""})

    merged, valued = list(names), set(values)
    for row in [*below, *([above] if above else [])]:
        only_labels = row is not above and not distinct(row)  # as "gene_id, symbol" below the lines' ids
        for at in (at for at in range(len(names)) if at not in valued and row[at] and not unit_of(row[at])):
            if only_labels or (not merged[at] and (row is not above or headings.is_label(row[at]))):
                merged[at] = row[at]
    if 2 * distinct(names) > len(values):
        return merged
    spread = _spread(names, values)
    joined = [
        [f"{upper} {lower}".strip() for upper, lower in zip(*pair, strict=False)]
        for pair in [*([(above, names)] if above else []), *((spread, row) for row in below)]
    ]
    times = Counter(spread[at] for at in values)
    replicates = len(times) > 1 and len(set(times.values())) == 1 and "" not in times  # as GraphPad exports them
    best = next((row for row in [*below, *joined] if distinct(row) == len(values)), spread if replicates else names)
    return [best[at] if at in valued else name for at, name in enumerate(merged)]


def _find_names(rows: Sequence[Row]) -> int:
    """Return the position of the row that names the columns."""
    n_marked = len(list(takewhile(lambda row: is_marked(row[0]), rows)))
    if 0 < n_marked < len(rows):
        last, (following, *rest) = rows[n_marked - 1], rows[n_marked:]
        named = any(map(headings.is_label, following)) or _names_columns(following, rest)
        if width(last) >= max(2, width(following)) and not named:  # a header may start with # too
            return n_marked - 1
        return n_marked + _find_names(rows[n_marked:])
    widths = [0 if row[0].startswith(("# ", "##")) else width(row) for row in rows]
    usual = max(median_high(widths[len(rows) // 2 :]), min(2, max(widths)))
    first = next(at for at, filled in enumerate(widths) if filled >= usual)
    if _spans_header(rows[first], rows[first + 1 :]):
        return first + 1
    if first == 0 or not widths[first - 1] or _names_columns(rows[first], rows[first + 1 :]):
        return first
    # The first full row is data, so a row above it that is nearly full is a header that lacks a field.
    nearly_full = 2 * widths[first - 1] > usual or len(rows[first - 1]) == widths[first - 1] == usual - 1
    return first - 1 if nearly_full else first


def _spans_header(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a full row is a title all the same, as it is the next that names the column of ids."""
    if len(below) < 2:
        return False
    labels = [cell for cell in below[0][:50] if headings.is_label(cell)]
    named = find_columns(labels if len(labels) > 1 else below[0][:1], ID_COLUMNS)
    return bool(named) and not find_columns(row, ID_COLUMNS)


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
    cells = [] if headings.is_label(header[0]) else header[1:]  # beside "cell_line", numbers are doses
    numbers = [cell for cell in cells if is_number(cell)]
    fractions = [cell for cell in numbers if is_measurement(cell)]
    return 2 * len(numbers) > len(cells) and (3 * len(fractions) > len(numbers) or 2 * len(set(numbers)) < len(numbers))
