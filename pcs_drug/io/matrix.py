"""Read a table of cell lines by features or drugs, whichever way round it is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from pcs_drug.data.column_names import ID_COLUMNS, ROLES, SYMBOL_COLUMNS, find_columns
from pcs_drug.data.feature_names import symbols_of
from pcs_drug.data.ids import without_assay
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import label_of
from pcs_drug.data.tables import settle_repeats, tidy
from pcs_drug.errors import InputError
from pcs_drug.io import headings, limits
from pcs_drug.io.absence import settle_absences
from pcs_drug.io.header import is_gct
from pcs_drug.io.lab_sheet import Side, class_values, describe_columns, describe_rows
from pcs_drug.io.long_columns import Keys
from pcs_drug.io.matrix_columns import GCT_NULL, ROW_TITLES, read_gct, read_plain
from pcs_drug.io.measures import note_measure, with_unreached
from pcs_drug.io.mutations import as_call
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Orientation, Reading
from pcs_drug.io.rows import (
    chosen_rows,
    closing_rows,
    failed_identity,
    metric_column,
    of_one_metric,
    refuse_conditions,
    row_units,
    tissue_column,
)
from pcs_drug.io.screens import find_screens, in_older_pool, of_one_screen
from pcs_drug.io.spellings import spelling_keys, usual_spellings
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import TextColumns, aliases_of, filled_down, levels, marked, relabelled, taken, tissues_of
from pcs_drug.io.units import in_one_unit
from pcs_drug.wording import count, some

_GDSC_PREFIX = re.compile(r"^DATA\.(?=.)", re.IGNORECASE)
_LONG_VALUE_COLUMNS = 10


def is_matrix(table: FileTable, keys: Keys, reading: Reading) -> bool:
    """Take any table that no other layout fits, unless the options are those of a long table."""
    if reading.noun == "feature" and (reading.item_column or reading.measure):
        raise InputError(
            f"{table.record.topic}: name the columns of cell lines and of features with id_column= and "
            f"feature_column=: {some(table.header, 25)}. For a matrix, leave out feature_column= and measure=."
        )
    return True


@dataclass
class _Matrix:
    """A matrix as it lies in its file. ``ids`` is the column that names its rows."""

    ids: int
    labels: TextColumns
    numbers: Numbers
    rows: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    lines_are_columns: bool = False

    def keep(self, marks: np.ndarray) -> None:
        self.labels, self.numbers = taken(self.labels, self.numbers, marks)
        self.rows = list(compress(self.rows, marks))


def read_matrix(table: FileTable, keys: Keys, reading: Reading) -> pd.DataFrame:
    """Return the table with cell lines as rows."""
    record = table.record
    limits.check(record.topic, table.n_rows, limits.MAX_ROWS, "rows")
    matrix = _read_responses(table, reading) if reading.noun == "drug" else _read_features(table, reading)
    ids = matrix.ids
    labels = matrix.labels
    transposed = matrix.lines_are_columns
    lines, items = (matrix.columns, matrix.rows) if transposed else (matrix.rows, matrix.columns)
    values = matrix.numbers.values.T if transposed else matrix.numbers.values
    lines, values, kept = _without_assays(lines, values, record)
    _keep_annotations(table, matrix, lines, kept, items)
    if not transposed:
        _refuse_mixed_rows(table, ids, lines, {at: cells[kept] for at, cells in labels.items()}, reading)
    if reading.noun == "drug":
        if transposed and min(Counter(items).values()) > 1:
            _refuse_mixed_rows(table, ids, items, labels, reading)
        as_written = labels[ids].tolist() if transposed else [table.header[at] for at in matrix.numbers.columns]
        items, values = _one_column_a_drug(as_written, items, values, reading, record)
    frame = tidy(values, lines, items, record, noun=reading.noun, repeats=reading.repeats)
    record.note(
        f"Read a {'GCT file' if is_gct(table.titles) else 'matrix'} of {count(len(frame), 'cell line')} by "
        f"{count(frame.shape[1], reading.noun)}, with cell lines as {'columns' if transposed else 'rows'}"
        f"{', as assumed' if record.orientation_assumed else ''}.",
        stage="collection",
    )
    return frame


def _read_features(table: FileTable, reading: Reading) -> _Matrix:
    matrix = _read_rows(table, reading, Side())
    _orient(table, matrix, reading, Side())
    rejected = marked(matrix.labels[matrix.ids], headings.NOT_A_FEATURE.match)
    if rejected.any():
        choice = f"Dropped {count(rejected.sum(), 'row')} of decoys, contaminants or unassigned reads."
        table.record.note(choice, compress(matrix.rows, rejected))
        matrix.keep(~rejected)
    matrix.numbers = matrix.numbers.reworded(as_call)
    table.refuse_words(matrix.numbers, matrix.labels[matrix.ids], wide=True)
    _refuse_long_table(table, matrix, reading)
    matrix.numbers = settle_absences(matrix.numbers, table, reading)
    _convert_units(table, matrix, reading, [""])
    return matrix


def _read_responses(table: FileTable, reading: Reading) -> _Matrix:
    record = table.record
    columns = describe_columns(table, reading)
    matrix = _read_rows(table, reading, columns)
    metric = ""
    for at in set(metric_column(table, reading)).intersection(matrix.labels) - {matrix.ids}:
        keep, metric = of_one_metric(table, matrix.labels, at, reading.measure, np.ones(len(matrix.rows), dtype=bool))
        matrix.keep(keep)
    if columns.classes:
        values = class_values([matrix.labels.pop(at) for at in columns.classes], reading.responds, record)
        matrix.numbers = Numbers(values, None, matrix.numbers.cells, list(columns.classes))
    _orient(table, matrix, reading, columns)
    rows = describe_rows(table, reading, matrix.rows, not matrix.lines_are_columns)
    matrix.lines_are_columns |= bool(rows.measure) and not reading.lines
    used = [at for at in range(len(matrix.rows)) if at not in rows.aside]
    matrix.rows = [rows.names.get(at, name) for at, name in enumerate(matrix.rows)]
    matrix.keep(np.isin(np.arange(len(matrix.rows)), used))

    measure = note_measure(table, reading, metric or rows.measure or columns.measure)
    row_codes, column_codes = (pd.factorize(np.array(names))[0] for names in (matrix.rows, matrix.columns))
    pairs = row_codes[:, None] * len(column_codes) + column_codes
    matrix.numbers = with_unreached(matrix.numbers, measure).without_excluded(record, pairs)
    table.refuse_words(matrix.numbers, matrix.labels[matrix.ids], wide=True)
    _refuse_long_table(table, matrix, reading)

    # The unit is in a column of its own, in the rows' names, or in the header.
    of_rows = np.array([rows.units.get(at, "") for at in used])[:, None]
    of_columns = [columns.units.get(at, "") for at in matrix.numbers.columns]
    stated = row_units(table, matrix.labels, headings.UNIT_COLUMNS, "")
    _convert_units(table, matrix, reading, stated if stated is not None else of_rows if any(of_rows) else of_columns)
    if find_screens(table, matrix.labels, reading.ignore):
        _keep_one_screen(table, matrix, reading)
    return matrix


def _read_rows(table: FileTable, reading: Reading, columns: Side) -> _Matrix:
    """Return the rows that count, with the columns of annotations as text and the others as numbers."""
    record = table.record
    ids, labels, numbers = read_gct(table) if is_gct(table.titles) else read_plain(table, reading, columns)
    merged = [at for at in tissue_column(table) if at < ids and at in labels] + [ids] * (reading.noun == "drug")
    for at in merged:
        labels[at] = filled_down(labels[at], table.header[at], record)
    unused = set(labels) - {ids, *columns.aside, *columns.classes}
    annotations = [table.header[at] for at in sorted(unused) if not table.is_row_counter(at)]
    if annotations:
        record.note(f"Set aside {count(len(annotations), 'column')} of annotations, which are not values.", annotations)
    matrix = _Matrix(ids, labels, numbers, labels[ids].tolist())
    matrix.keep(chosen_rows(table, labels, ids, reading) & ~closing_rows(labels[ids], numbers, record))
    return matrix


def _orient(table: FileTable, matrix: _Matrix, reading: Reading, columns: Side) -> None:
    """Name the columns of values, and settle whether they are the cell lines."""
    matrix.numbers = _without_empty_columns(table, matrix.numbers)
    matrix.columns = [_GDSC_PREFIX.sub("", columns.names.get(at, table.header[at])) for at in matrix.numbers.columns]
    orientation = reading.lines or _orientation(table, table.header[matrix.ids], matrix.rows, matrix.columns)
    matrix.lines_are_columns = orientation == "columns"


def _convert_units(table: FileTable, matrix: _Matrix, reading: Reading, units: Sequence[str] | np.ndarray) -> None:
    table.note_cells(matrix.numbers)
    names = matrix.rows if matrix.lines_are_columns else matrix.columns
    series = np.arange(len(names))[:, None] if matrix.lines_are_columns else np.arange(len(names))
    values = in_one_unit(matrix.numbers, units, series, names, reading.unit, table.record)
    matrix.numbers = replace(matrix.numbers, values=values)


def _keep_one_screen(table: FileTable, matrix: _Matrix, reading: Reading) -> None:
    """Leave each drug the values of one screen, where the rows come from several."""
    values = matrix.numbers.values.copy()
    rows, columns = np.nonzero(~np.isnan(values))
    drugs = relabelled(rows, matrix.rows) if matrix.lines_are_columns else relabelled(columns, matrix.columns)
    labels = {at: cells[rows] for at, cells in matrix.labels.items()}
    dropped = ~of_one_screen(table, labels, drugs, np.ones(len(rows), dtype=bool), reading)
    values[rows[dropped], columns[dropped]] = np.nan
    matrix.numbers = replace(matrix.numbers, values=values)
    matrix.labels.pop(find_screens(table, matrix.labels, reading.ignore)[0])
    matrix.keep(~np.isnan(values).all(axis=1))
    if not matrix.lines_are_columns:  # a line's rows now hold different drugs
        joined = pd.DataFrame(matrix.numbers.values).groupby(np.array(matrix.rows), sort=False).transform("first")
        matrix.numbers = replace(
            matrix.numbers, values=np.where(np.isnan(matrix.numbers.values), joined, matrix.numbers.values)
        )


def _without_empty_columns(table: FileTable, numbers: Numbers) -> Numbers:
    nameless = [(at, column) for at, column in enumerate(numbers.columns) if not table.header[column]]
    empty = [column for at, column in nameless if np.isnan(numbers.values[:, at]).all()]
    if empty:
        table.record.note(f"Dropped {count(len(empty), 'column')} with neither a name nor a value.")
    return numbers.without(empty)


def _refuse_long_table(table: FileTable, matrix: _Matrix, reading: Reading) -> None:
    """Raise an error if the ids are crossed with another column's: merging repeats would merge all drugs or genes."""
    ids = matrix.ids
    labels = matrix.labels
    numbers = matrix.numbers
    n_rows, n_ids = len(labels[ids]), len(levels(labels[ids]))
    if n_ids == n_rows or len(numbers.columns) > _LONG_VALUE_COLUMNS:
        return
    whole = {
        column: pd.Categorical(values)
        for column, values in zip(numbers.columns, numbers.values.T, strict=True)
        if len(numbers.columns) > 1 and (values == values.round()).all()
    }
    of_items = bool(find_columns([table.header[ids]], ROW_TITLES))
    for at, cells in (labels | whole).items():
        name = table.header[at]
        repeat = headings.is_replicate(name) and not headings.is_label(name)
        if at == ids or repeat or headings.is_condition(name) or headings.is_statistic(name) or name in reading.ignore:
            continue
        n_pairs = len(set(zip(labels[ids].codes, cells.codes, strict=True)))
        n_others = len(levels(cells))
        crossed = n_pairs > n_ids and (n_others < n_pairs or n_ids == 1) and n_pairs >= 0.9 * n_rows
        # Genes repeat in a matrix too, by site or probe, but then few of the possible pairs occur.
        sparse = 2 * max(n_ids, n_others) > n_rows or 4 * n_pairs < n_ids * n_others
        repeated_genes = of_items and len(numbers.columns) > 1 and sparse
        if crossed and not repeated_genes and (2 * n_ids <= n_rows or at not in whole):
            genes = of_items or headings.are_genes(labels[ids].categories.tolist())
            transposed = genes or headings.are_lines(table.preview(at))
            line, item = (name, table.header[ids]) if transposed else (table.header[ids], name)
            swap = "" if transposed or ids in table.find_all(ID_COLUMNS) else ", or the other way round"
            raise InputError(
                f"{table.record.topic} looks like a long table, with a row for each {table.header[ids] or 'id'!r} and "
                f"{name!r}. Name its columns, as in id_column={line!r} and {reading.noun}_column={item!r}{swap}. If "
                f"{name!r} only tells replicates apart, use ignore={name!r}."
            )


def _refuse_mixed_rows(table: FileTable, ids: int, lines: list[str], labels: TextColumns, reading: Reading) -> None:
    repeated = pd.Index(lines).duplicated(keep=False)
    if repeated.any() and (table.find_all(ID_COLUMNS + headings.DRUG_COLUMNS) or not table.record.orientation_assumed):
        known = {ids, *table.find_all(ID_COLUMNS), *map(table.require, reading.ignore)}
        others = {
            at: cells[repeated] for at, cells in labels.items() if at not in known and not table.is_row_counter(at)
        }
        refuse_conditions(table, pd.factorize(np.array(lines)[repeated])[0], others, reading)


def _orientation(table: FileTable, corner: str, row_names: Sequence[str], columns: Sequence[str]) -> Orientation:
    """Go by the ids, then by the header. The header proves nothing: transposing a sheet leaves its corner as it was."""
    for evidence in (
        table.lines_are_rows,
        headings.are_lines(row_names) - headings.are_lines(columns),
        headings.are_genes(columns) - headings.are_genes(row_names),
    ):
        if evidence:
            return "rows" if evidence > 0 else "columns"
    table.record.orientation_assumed = True
    return "columns" if is_gct(table.titles) or find_columns([corner], ROW_TITLES) else "rows"


def _without_assays(
    lines: list[str], values: np.ndarray, record: Provenance
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the lines without their pool or batch, their values, and which of them were kept."""
    written = pd.Categorical(lines)
    bare = pd.Categorical([without_assay(name) for name in lines])
    kept = ~failed_identity(written, [written], record)
    if (written.astype(object) != bare.astype(object)).any():
        record.note("Took the pool or batch out of the cell lines' ids.", lines[:1], stage="collection")
        kept[kept] = ~in_older_pool(bare.codes[kept], bare[kept], [written[kept]], record)
    return bare[kept].tolist(), values if kept.all() else values[kept], kept


def _keep_annotations(table: FileTable, matrix: _Matrix, lines: list[str], kept: np.ndarray, keys: list[str]) -> None:
    """Keep the lines' other names and tissues, and the features' symbols, from the rows and columns that give them."""
    others = [at for at in matrix.labels if at != matrix.ids and not table.is_row_counter(at)]
    in_rows = [(table.header[at], matrix.labels[at].tolist()) for at in others]
    in_header = [(name, [row[at] for at in matrix.numbers.columns]) for name, row in table.described()]
    of_lines, of_keys = (in_header, in_rows) if matrix.lines_are_columns else (in_rows, in_header)

    def pairs(names: Sequence[str], limit: int | None = None) -> list[tuple[str, str]]:
        found = find_columns([name for name, _ in of_lines], names)[:limit]
        cells = (pair for at in found for pair in zip(lines, compress(of_lines[at][1], kept), strict=True))
        return [(line, cell) for line, cell in cells if cell != str(GCT_NULL)]

    record = table.record
    record.aliases |= aliases_of(pairs(ID_COLUMNS))
    record.tissues |= tissues_of(pairs(ROLES["tissue"], 1))
    wanted = SYMBOL_COLUMNS + (("Description",) if is_gct(table.titles) or table.find_all(["Name"]) else ())
    for at in find_columns([name for name, _ in of_keys], wanted)[:1]:
        for key, cell in zip(keys, of_keys[at][1], strict=True):
            if label_of(cell) and cell != str(GCT_NULL) and " " not in cell.replace(" /// ", ""):
                record.symbols[key] = symbols_of(cell)


def _one_column_a_drug(
    written: Sequence[str], drugs: list[str], values: np.ndarray, reading: Reading, record: Provenance
) -> tuple[list[str], np.ndarray]:
    """Merge the spellings and replicates of each drug. A name given twice may be two, unless all are."""
    keys = spelling_keys(drugs, "drug", lambda drug: set(np.flatnonzero(~np.isnan(values[:, drugs.index(drug)]))))
    usual = usual_spellings(Counter(drugs), keys.__getitem__, "drug", record)
    drugs = [usual[drug] for drug in drugs]
    times = Counter(written)
    all_repeat = min(times.values()) > 1 and (len(times) > 1 or reading.repeats != "error")
    if len(set(drugs)) == len(times) and not all_repeat:
        return drugs, values
    merged = settle_repeats(pd.DataFrame(values.T, drugs), record, reading.repeats, replicates=True, what="columns")
    return merged.index.tolist(), merged.to_numpy().T
