"""Read the matrix of a known program, such as MaxQuant: its row in `layouts.MATRICES` says where the values are."""

import re

import numpy as np
import pandas as pd

from pcs_drug.data.ids import simplify
from pcs_drug.data.tables import is_missing, tidy
from pcs_drug.errors import InputError
from pcs_drug.io.absence import settle_absences
from pcs_drug.io.headings import LOCUS_COLUMNS, NOT_A_FEATURE, is_label
from pcs_drug.io.layouts import MATRICES, KnownMatrix
from pcs_drug.io.long_columns import Keys
from pcs_drug.io.measures import note_measure
from pcs_drug.io.reading import Reading
from pcs_drug.io.rows import chosen_rows, closing_rows, deciding_columns
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import is_yes, marked, taken
from pcs_drug.wording import count, some


def known_matrices(table: FileTable, keys: Keys, reading: Reading) -> list[KnownMatrix]:
    """Return the known layouts that a table has."""
    return [
        known
        for known in MATRICES
        if known.noun == reading.noun
        and table.has_all(known.signature)
        and table.find_all(known.keys)
        and set(keys.lines) <= set(table.find_all(known.keys))  # a column of cell lines makes it a long table
        and _quantities(table, known, reading)
    ]


def _quantities(table: FileTable, known: KnownMatrix, reading: Reading) -> dict[str, dict[int, str]]:
    """Return the cell line of each column of values, under the words that such columns share. The best come first."""
    quantities: dict[str, dict[int, str]] = {}
    others = {*reading.ignore, *(table.header[at] for at in table.find_all(LOCUS_COLUMNS))}
    for pattern in known.values:
        form = re.compile(pattern.replace(" ", "[ ._]"), re.IGNORECASE)  # R writes spaces as dots
        matches = {at: form.fullmatch(name) for at, name in enumerate(table.header) if name not in others}
        lines = {at: match[1] for at, match in matches.items() if match and not is_label(match[0])}
        if lines:
            first = min(lines)
            quantities.setdefault(table.header[first].replace(lines[first], "").strip(" ._"), lines)
    return quantities


def read_known_matrix(table: FileTable, keys: Keys, reading: Reading) -> pd.DataFrame:
    """Return cell lines by proteins, genes or drugs, without decoys and contaminants."""
    known = known_matrices(table, keys, reading)[0]
    record = table.record
    quantities = _quantities(table, known, reading)
    wanted = simplify(reading.measure) if reading.measure and known.intensities else ""
    lines = next((lines for name, lines in quantities.items() if simplify(name).startswith(wanted)), None)
    if lines is None:
        raise InputError(f"{record.topic} has no {reading.measure!r}. Choose measure= from {some(quantities)}.")
    names = table.find_all([reading.item_column or reading.id_column or known.keys[0], *known.keys])
    rejects = [at for at in table.find_all(known.rejects) if table.header[at] not in reading.ignore]
    labels, numbers = table.read(sorted({*names, *rejects, *deciding_columns(table, reading)}), list(lines))

    marks = [marked(labels[at], NOT_A_FEATURE.match) for at in names]
    marks += [marked(labels[at], lambda cell: cell == "+" or is_yes(cell)) for at in rejects]
    rejected = np.any(marks, axis=0)
    cells = zip(*(labels[at] for at in names), strict=True)
    row_names = np.array([next((cell for cell in row if not is_missing(cell)), "") for row in cells], dtype=object)
    if rejected.any():
        record.note(f"Dropped {count(rejected.sum(), 'row')} of decoys and contaminants.", row_names[rejected])
    keep = chosen_rows(table, labels, names[0], reading) & ~rejected
    keep &= ~closing_rows(pd.Categorical(row_names), numbers, record)
    labels, numbers = taken(labels, numbers, keep)
    table.refuse_words(numbers, pd.Categorical(row_names[keep]), wide=True)

    if known.noun == "drug":
        note_measure(table, reading, "")
    else:
        numbers = settle_absences(numbers, table, reading, intensities=known.intensities)
        record.symbols.update({name: name.split(";") for name in row_names[keep] if ";" in name})
    table.note_cells(numbers)
    frame = tidy(
        numbers.values.T, [*lines.values()], [*row_names[keep]], record, noun=known.noun, repeats=reading.repeats
    )
    record.note(
        f"Read a {known.name} of {count(len(frame), 'cell line')} by {count(frame.shape[1], known.noun)}, from "
        f"columns such as {table.header[min(lines)]!r}.",
        stage="collection",
    )
    return frame
