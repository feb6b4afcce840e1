"""Which columns of a matrix are its ids, its annotations and its values. A GCT file says; any other must show it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from pcs_drug.data.column_names import ID_COLUMNS, ROLES, SYMBOL_COLUMNS
from pcs_drug.data.samples import label_of
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.io import headings
from pcs_drug.io.cells import NOT_REACHED, is_value
from pcs_drug.io.header import is_measurement, is_number
from pcs_drug.io.lab_sheet import Side
from pcs_drug.io.mutations import as_call
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Reading
from pcs_drug.io.rows import (
    deciding_columns,
)
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import TextColumns
from pcs_drug.wording import count, some

ROW_TITLES = SYMBOL_COLUMNS + headings.FEATURE_COLUMNS + headings.DRUG_COLUMNS + headings.DRUG_ID_COLUMNS
_STARTS_AS_NUMBER = re.compile(r"[<>~≤≥=(]* *[-+−]?(\d*[.,]\d+(?![\d.,])|\d+( |$|[-–]\d+$))")
GCT_NULL = -666


def read_plain(table: FileTable, reading: Reading, known: Side) -> tuple[int, TextColumns, Numbers]:
    """Return the position of the ids, the columns of text and the numbers. ``known`` is what their names say."""
    everything = range(len(table.header))
    stated = [*([reading.id_column] if reading.id_column else []), *reading.ignore]
    fixed = {*map(table.require, stated), *deciding_columns(table, reading), *known.aside, *known.classes}
    fixed.update(at for at in everything if headings.is_label(table.header[at]) and not table.is_measured(at))
    if not headings.are_lines(table.preview(0)) and (
        0 not in table.find_all(ID_COLUMNS) or headings.are_genes(table.preview(0))
    ):
        fixed.update(table.find_all(headings.LOCUS_COLUMNS))
    if not (_is_numeric(table.preview(0)) and any(map(is_measurement, table.preview(0)))):
        fixed.add(0)
    unsure = [at for at, cell in zip(everything, table.head[0], strict=False) if not is_number(cell)]
    # A column of variants is an annotation beside measurements, and otherwise it is what the table holds.
    of_calls = reading.noun == "feature" and all(
        is_missing(cell) or cell in ("0", "1") or not is_number(cell)
        for at in everything
        if at not in fixed
        for cell in table.preview(at)
    )

    def is_text(cells: Sequence[str]) -> bool:
        words = {cell for cell in set(cells) if not is_missing(cell)} if of_calls else set()
        share = sum(bool(as_call(word)) for word in words) / max(1, len(words))
        # T47D reads like a variant, but in a column of names all differ.
        return _is_annotation(cells) and share < 1 and (share <= 0.5 or len(words) == len(cells))

    text = sorted(fixed.union(at for at in unsure if is_text(table.preview(at))))
    not_ids = {*known.aside, *known.classes, *map(table.require, reading.ignore)}
    ids = (
        table.require(reading.id_column)
        if reading.id_column
        else _id_column(table, [at for at in text if at not in not_ids])
    )
    numeric = sorted(set(everything) - set(text))
    labels, numbers = table.read(text, numeric)
    # The first rows may mislead either way, so it is the whole column that decides.
    misled = [at for at in text if at not in fixed and at != ids and not is_text(labels[at].tolist())]
    words = numbers.mark(lambda cell: cell.number is None)
    wordy = [] if words is None else words.sum(axis=0) > np.isfinite(numbers.values).sum(axis=0)
    sparse = list(compress(numeric, wordy))
    sparse = [at for at, cells in table.text(sparse).items() if is_text(cells)] if sparse else []
    if misled or sparse:
        text = sorted({*text, *sparse} - set(misled))
        labels, numbers = table.read(text, sorted(set(everything) - set(text)))
    if not numbers.columns and not known.classes:
        raise InputError(
            f"{table.record.topic} has no column of numbers. Its header reads as {some(table.header)}, and its first "
            f"row as {some(table.head[0])}. It needs a column of ids, then numbers, separated by commas or tabs. If "
            f"each row is one cell line and one {reading.noun}, name those columns with id_column= and "
            f"{reading.noun}_column=."
        )
    return ids, labels, numbers


def _is_numeric(cells: Sequence[str]) -> bool:
    return all(is_number(cell) or not label_of(cell) for cell in cells)


def _is_annotation(cells: Collection[str]) -> bool:
    """Tell whether a whole column holds no measurement. Among names that differ, a whole number is a name too."""
    times = Counter(cell for cell in cells if not is_missing(cell))
    numbers = [cell for cell in times if is_value(cell) or _STARTS_AS_NUMBER.match(cell)]
    if not numbers:
        return set(times) not in (set(), {"T", "F"}, {"Y", "N"}) and not all(map(NOT_REACHED.fullmatch, times))
    n_words = sum(not cell.isalpha() or not cell.islower() for cell in times) - len(numbers)  # "failed" names nothing
    return all(map(str.isdecimal, numbers)) and n_words > 2 * sum(times[cell] for cell in numbers)


def _id_column(table: FileTable, text: Sequence[int]) -> int:
    """Return DepMap's column of ids, or else the first of text or whole numbers that is more than a row counter."""
    candidates = [at for at in text if not table.is_row_counter(at)] or text
    if not candidates:
        raise InputError(
            f"{table.record.topic}: the first column, {some(table.header[:1])}, holds measurements, not ids. "
            "Add a column that names the rows, or say which it is with id_column=."
        )
    if table.lines_are_rows:
        return 0
    sanger = any(cell.startswith("SIDG") for cell in table.preview(candidates[0]))  # ids that nobody knows a gene by
    best = [at for at in table.find_all(SYMBOL_COLUMNS if sanger else ["ModelID"]) if at in text]
    if best:
        return best[0]
    named = sorted(table.find_all(ID_COLUMNS + ROW_TITLES))
    first = table.preview(candidates[0])
    describes = len(set(first)) < len(first) or candidates[0] in table.find_all(ROLES["tissue"])
    return named[0] if named and (_is_numeric(first) or describes) and named[0] in text else candidates[0]


def read_gct(table: FileTable) -> tuple[int, TextColumns, Numbers]:
    """Return the position of the ids, the columns of text and the numbers, as the second line declares them."""
    name = table.record.topic
    version = table.titles[0][0]
    sizes = " ".join(table.titles[-1]).split()
    if len(sizes) != {"#1.2": 2, "#1.3": 4}.get(version) or not all(map(str.isdecimal, sizes)):
        raise InputError(
            f"{name}: a GCT file starts with #1.2 and a line of two sizes, or with #1.3 and a line of four. "
            f"This one has {version} and {some(sizes)}. Correct its first two lines."
        )
    n_rows, n_columns, row_notes, column_notes = map(int, sizes if version == "#1.3" else [*sizes, "1", "0"])
    found = len(table.header) - 1 - row_notes
    advice = "It is cut or was edited: download it again, or correct its second line."
    if found != n_columns or found < 1:
        raise InputError(f"{name} declares {n_rows} rows and {n_columns} columns, but has {found} columns. {advice}")
    labels, numbers = table.read(range(1 + row_notes), range(1 + row_notes, len(table.header)), skip=column_notes)
    found = len(numbers.values)
    if found != n_rows:
        raise InputError(f"{name} declares {n_rows} rows and {n_columns} columns, but has {found} rows. {advice}")
    if column_notes:
        table.details = table.head[:column_notes]
        table.record.note(
            f"Set aside {count(column_notes, 'row')} of column annotations.", [row[0] for row in table.details]
        )
    null = numbers.values == GCT_NULL
    if null.any():
        numbers.values[null] = np.nan
        table.record.note(f"Read {count(null.sum(), 'value')} of {GCT_NULL} as GCT's mark for no value.")
    return 0, labels, numbers
