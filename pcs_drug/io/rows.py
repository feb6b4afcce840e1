"""Which rows of a table count: those that the user asked for, that passed their checks, and of one measure."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from pcs_drug.data.column_names import ROLES
from pcs_drug.data.ids import simplify
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import label_of
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.io import headings
from pcs_drug.io.cells import is_value, unit_of
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Reading
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import TextColumns, is_yes, levels, marked
from pcs_drug.wording import count, some

_FEW_LEVELS = 12
_NOT_CONDITIONS = (
    headings.is_replicate,
    headings.is_statistic,
    headings.is_measure,
    headings.spread_of,
)


def deciding_columns(table: FileTable, reading: Reading) -> list[int]:
    """Return the columns that `chosen_rows` needs."""
    flags = table.find_all(headings.DEFAULT_FLAGS)[:1] + table.find_all(headings.IDENTITY_FLAGS)
    return [*map(table.require, reading.where), *flags]


def chosen_rows(table: FileTable, labels: TextColumns, ids: int, reading: Reading) -> np.ndarray:
    """Mark the rows that meet ``where``, are a model's default profile, and did not fail STR profiling."""
    record = table.record
    keep = np.ones(len(labels[ids]), dtype=bool)
    for name, wanted in reading.where.items():
        keep &= having(table, labels, table.require(name), wanted, keep, "where")
        record.note(f"Kept the {count(keep.sum(), 'row')} whose {name} is {some(wanted)}.", by="user")
    for at in deciding_columns(table, reading)[len(reading.where) :]:
        name = table.header[at]
        default = at not in table.find_all(headings.IDENTITY_FLAGS)
        if at in map(table.require, reading.where):
            continue
        unknown = [cell for cell in levels(labels[at]) if is_yes(cell) is None and label_of(cell)]
        if unknown:
            raise InputError(f"{record.topic}: the column {name!r} holds {some(unknown)}. Write Yes or No there.")
        passed = marked(labels[at], is_yes if default else lambda cell: is_yes(cell) is not False)
        if not (keep & passed).any():
            raise InputError(f"{record.topic}: no row has Yes in the column {name!r}. Flag one for each model.")
        failed = keep & ~passed
        if failed.any():
            how = f"not flagged Yes in {name}" if default else "of cell lines that failed STR profiling"
            record.note(f"Dropped {count(failed.sum(), 'row')} {how}.", levels(labels[ids][failed]))
        keep &= passed
    named = [labels[at] for at in {ids, *table.find_all(headings.SERIES_COLUMNS)} if at in labels]
    return keep & ~failed_identity(labels[ids], named, record, keep)


def closing_rows(ids: pd.Categorical, numbers: Numbers, record: Provenance) -> np.ndarray:
    """Mark rows with neither a name nor a value, and a spreadsheet's closing rows of totals and spreads."""
    closing = np.zeros(len(ids), dtype=bool)
    for at in reversed(range(max(1, len(ids) - 8), len(ids))):
        if ids[at].lower().rstrip(":") in headings.SUMMARIES:
            closing[at:] = True
        elif not headings.is_statistic(ids[at]):
            break
    if closing.any():
        record.note(f"Dropped the last {count(closing.sum(), 'row')}, a summary of the others.", ids[closing].tolist())
    nameless = np.flatnonzero((ids == "") & bool(numbers.columns))
    empty = [at for at in nameless if np.isnan(numbers.values[at]).all()]
    if empty:
        record.note(f"Dropped {count(len(empty), 'row')} with neither a name nor a value.")
        closing[empty] = True
    return closing


def metric_column(table: FileTable, reading: Reading, keys: Collection[int] = ()) -> list[int]:
    """Return the column that says what each row's values measure, if there is one. It is none of the ``keys``."""

    def lists_measures(at: int) -> bool:
        names = set(table.preview(at)) - {""}
        known = all(headings.is_measure(name) or headings.is_statistic(name) or _is_centre(name) for name in names)
        return known and any(re.search(r"50|a[au]c", name.lower()) or _is_centre(name) for name in names)

    named = table.find_all(headings.METRIC_COLUMNS + (headings.MELTED_COLUMNS[:1] if keys else ()))
    found = named + [at for at in range(min(len(table.header), 100)) if lists_measures(at)]
    free = (at for at in found if at not in keys and table.header[at] not in reading.ignore)
    return [at for at in free if not table.has_values(at)][:1]


def _is_centre(name: str) -> bool:
    return name.lower() in headings.SUMMARIES


def of_one_metric(
    table: FileTable, labels: TextColumns, column: int, measure: str | None, among: np.ndarray
) -> tuple[np.ndarray, str]:
    """Mark those of these rows that hold the measure to read, and return its name."""
    name, cells = table.header[column], labels[column]
    names_column = measure is not None and table.find(measure) is not None
    found = [metric for metric in levels(cells[among]) if metric]
    spreads = {metric for metric in found if headings.is_statistic(metric)}
    unnamed = all(map(_is_centre, set(found) - spreads)) and simplify(measure or "") not in map(simplify, found)
    if measure and not names_column and not unnamed:
        among = among & having(table, labels, column, [measure], among, "measure")
    elif 0 < len(spreads) < len(found):
        among = among & ~marked(cells, spreads.__contains__)
        table.record.note(f"Set aside the rows whose {name or 'kind'} is a spread or a count.", sorted(spreads))
    found = [metric for metric in levels(cells[among]) if metric]
    if len(set(map(str.casefold, found))) > 1:
        option = f"where='{name}={found[0]}'" if names_column else f"measure={found[0]!r}"
        raise InputError(
            f"{table.record.topic}: the column {name!r} says that its rows hold different measures, "
            f"{some(found, 25)}. Choose one, as in {option}."
        )
    return among, "" if unnamed else max(found, default="")


def row_units(table: FileTable, labels: TextColumns, names: Sequence[str], otherwise: str) -> np.ndarray | None:
    """Return each row's unit, if the table has a column of them. One unit is given only once."""
    for at in (at for at in table.find_all(names) if at in labels):
        units = [unit_of(name) or otherwise for name in labels[at].categories]
        return np.array(units)[labels[at].codes, None] if len(set(units)) > 1 else np.array(units[:1])
    return None


def refuse_conditions(table: FileTable, keys: np.ndarray, columns: TextColumns, reading: Reading) -> None:
    """Raise an error if rows with one key are different experiments, which no rule for repeats may merge."""
    n_keys = len(np.unique(keys))
    for at in sorted(columns, key=lambda at: not headings.is_condition(table.header[at])):
        name, cells = table.header[at], columns[at]
        if any(test(name) for test in _NOT_CONDITIONS):
            continue
        found = levels(cells)
        known = headings.is_condition(name)
        n_varying = int((pd.Series(cells.codes).groupby(keys).nunique() > 1).sum())
        numeric = all(is_value(cell) or is_missing(cell) for cell in found)
        few = 2 * len(found) <= len(keys) and (not numeric or len(found) <= 3 * _FEW_LEVELS)
        likely = 2 * n_varying >= n_keys and (few or (not numeric and len(found) <= _FEW_LEVELS))
        if n_varying and (known or likely):
            otherwise = f" If it holds doses, use dose_column={name!r}." * (numeric and reading.noun == "drug")
            otherwise += f" If it only tells replicates apart, use ignore={name!r}."
            raise InputError(
                f"{table.record.topic}: rows that would be merged differ in the column {name!r}, which holds "
                f"{some(found)}. Choose the rows to read, as in where='{name}={max(found[:2], key=bool)}'."
                f"{'' if known else otherwise}"
            )


def having(
    table: FileTable, labels: TextColumns, column: int, wanted: Iterable[str], among: np.ndarray, option: str
) -> np.ndarray:
    """Mark the rows that have one of these values in a column. Each value must occur ``among`` the rows."""
    present = levels(labels[column][among])
    chosen = set()
    for value in wanted:
        alike = ([cell for cell in present if key(cell) == key(value)] for key in (str.casefold, simplify))
        found = next(filter(None, alike), None)
        if not found:
            raise InputError(
                f"{table.record.topic}: no row has {value!r} in the column {table.header[column]!r}. Choose "
                f"{option}= from {some(present, 25)}."
            )
        chosen.update(found)
    return marked(labels[column], chosen.__contains__)


def failed_identity(
    ids: pd.Categorical, columns: Iterable[pd.Categorical], record: Provenance, among: np.ndarray | bool = True
) -> np.ndarray:
    """Mark the rows whose own name says that the line failed STR profiling."""
    failed = np.zeros(len(ids), dtype=bool)
    for cells in columns:
        names = {name for name in cells.categories if name.upper().endswith("FAILED_STR")}
        if names:
            failed |= marked(cells, names.__contains__) & among
    if failed.any():
        why = "Such a line may not be the one that its id says."
        choice = f"Dropped {count(failed.sum(), 'row')} of cell lines that failed STR profiling."
        record.note(choice, levels(ids[failed]), why=why)
    return failed


def tissue_column(table: FileTable) -> list[int]:
    """Return the column of tissues, if there is one."""
    return table.find_all(ROLES["tissue"])[:1]
