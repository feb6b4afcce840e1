"""Read responses that have a row for each cell line and drug, or for each of their doses."""

import re
from dataclasses import replace

import pandas as pd

from pcs_drug.data.ids import simplify
from pcs_drug.data.measure import Measure
from pcs_drug.errors import InputError
from pcs_drug.io import doses, headings
from pcs_drug.io.cells import SCALES, read_cell
from pcs_drug.io.formats import MeltedTable
from pcs_drug.io.header import is_measurement
from pcs_drug.io.lab_sheet import class_columns, class_values, measure_in_title
from pcs_drug.io.layouts import screen_of
from pcs_drug.io.long import LongTable
from pcs_drug.io.long_columns import REPLICATE_NUMBER, Keys, free_columns, value_columns, varies_by_pair
from pcs_drug.io.measures import note_measure, with_unreached
from pcs_drug.io.reading import Reading
from pcs_drug.io.table import FileTable
from pcs_drug.wording import some

_OF_A_CURVE = re.compile(r"50|auc|aac|aoc|area|amax|dss")  # these do not vary with the dose


def doses_in_header(table: FileTable, keys: Keys, reading: Reading) -> dict[int, str]:
    """Return the columns that are named by a dose, if each row is a curve."""
    if not keys.lines or reading.lines or _dose_column(table, reading):
        return {}
    cells = {at: read_cell(table.header[at]) for at in free_columns(table, keys, reading)}
    doses = {at: cell for at, cell in cells.items() if cell.number and not cell.truth and cell.unit in (*SCALES, "")}
    certain = keys.items or any(cell.unit or is_measurement(cell.text) for cell in doses.values())  # else drugs' ids
    return {at: cell.text for at, cell in doses.items()} if certain and len(doses) > 1 else {}


def read_doses_as_columns(table: FileTable, keys: Keys, reading: Reading) -> pd.DataFrame:
    """Read a row for each cell line and drug, with a column for each dose."""
    return _read_melted(table, keys, reading, doses_in_header(table, keys, reading), "dose")


def curves_in_columns(table: FileTable, keys: Keys, reading: Reading) -> dict[int, str]:
    """Return the drug or cell line of each column of values, if each row is a dose and each column a curve."""
    dose = _dose_column(table, reading)
    if not dose or reading.lines or (keys.lines and keys.items) or not (keys.all or dose == [0]):
        return {}
    free = _free_columns(table, keys, reading)
    if _measure_columns(table, free):
        return {}
    names = {at: table.header[at] for at in free if table.has_values(at)}
    others = (headings.spread_of, headings.is_property)
    return {at: REPLICATE_NUMBER.sub("", name) for at, name in names.items() if not any(test(name) for test in others)}


def read_curves_as_columns(table: FileTable, keys: Keys, reading: Reading) -> pd.DataFrame:
    """Read a row for each dose, with a column for each drug or, as GraphPad has it, for each cell line."""
    names = {at: name or "drug" for at, name in curves_in_columns(table, keys, reading).items()}
    return _read_melted(table, keys, reading, names, "drug" if keys.lines else "cell_line")


def _read_melted(table: FileTable, keys: Keys, reading: Reading, names: dict[int, str], title: str) -> pd.DataFrame:
    melted = MeltedTable(table, names, title)
    lines, items = ([melted.require(table.header[at]) for at in columns] for columns in (keys.lines, keys.items))
    new_column = [len(melted.header) - 2]
    keys = Keys(lines or new_column, new_column if title == "drug" else items)
    reading = replace(reading, measure=reading.measure or measure_in_title(table)[0] or "response")
    return _read_values(melted, keys, reading, [len(melted.header) - 1])


def is_long(table: FileTable, keys: Keys, reading: Reading) -> bool:
    """Tell whether each row names a drug or a dose, and has one cell line's response."""
    if reading.lines or len(table.header) < 3 or not (keys.items or _dose_column(table, reading)):
        return False
    return bool(keys.lines or reading.item_column or _measure_columns(table, free_columns(table, keys, reading)))


def read_long(table: FileTable, keys: Keys, reading: Reading) -> pd.DataFrame:
    """Read a column of responses, or the columns of its replicates."""
    if not keys.lines:
        raise InputError(
            f"{table.record.topic}: name the column of cell lines with id_column=: {some(table.header, 25)}."
        )
    columns = _value_columns(table, keys, reading)
    if not class_columns(table, columns, reading.responds):
        return _read_values(table, keys, reading, columns)
    long = LongTable(table, keys, reading, text=columns)
    frame = long.spread(class_values([long.labels[at] for at in columns], reading.responds, table.record), columns)
    long.note(_note_measure(long, columns).name, screen_of(table).name, frame)
    return frame


def _read_values(table: FileTable, keys: Keys, reading: Reading, columns: list[int]) -> pd.DataFrame:
    dose = [] if _OF_A_CURVE.search(simplify(table.header[columns[0]])) else _dose_column(table, reading)
    long = LongTable(table, keys, reading, numeric=columns + dose)
    measure = _note_measure(long, columns)
    if dose and not _OF_A_CURVE.search(simplify(measure.name)):
        long.numbers = long.numbers.reworded(doses.as_control).without_excluded(table.record)
        given = long.values(dose, headings.DOSE_UNIT_COLUMNS)[:, 0]
        if (pd.Series(given).groupby(long.pairs()).nunique() > 1).any():
            logged = headings.is_logged(table.header[dose[0]])
            frame = doses.read_areas(long, given, logged, long.checked(columns).values)
            long.note(doses.AREA.name, "table by dose", frame)
            return frame
    long.numbers = with_unreached(long.numbers, measure).without_excluded(table.record, long.pairs()[:, None])
    frame = long.spread(long.values(columns))
    long.note(measure.name, screen_of(table).name, frame)
    return frame


def _note_measure(long: LongTable, columns: list[int]) -> Measure:
    """Record what the values are. ``measure=`` names them only where it does not choose a column or a metric."""
    table, reading = long.table, long.reading
    if long.metric or table.find_all([reading.measure or ""])[:1] == columns[:1]:
        reading = replace(reading, measure=None)
    return note_measure(table, reading, long.metric or REPLICATE_NUMBER.sub("", table.header[columns[0]]))


def _dose_column(table: FileTable, reading: Reading) -> list[int]:
    if reading.dose_column:
        return [table.require(reading.dose_column)]
    return [at for at, name in enumerate(table.header) if headings.is_dose(name) and name not in reading.ignore][:1]


def _free_columns(table: FileTable, keys: Keys, reading: Reading) -> list[int]:
    dose = _dose_column(table, reading)
    return [at for at in free_columns(table, keys, reading) if at not in dose]


def _measure_columns(table: FileTable, free: list[int]) -> list[int]:
    names = {at: REPLICATE_NUMBER.sub("", table.header[at]) for at in free}
    known = [at for at in free if headings.is_measure(names[at])]
    return known or [at for at in free if simplify(names[at]) in headings.VALUE_COLUMNS]


def _value_columns(table: FileTable, keys: Keys, reading: Reading) -> list[int]:
    free = _free_columns(table, keys, reading)
    classes = class_columns(table, free, reading.responds)
    if reading.responds and classes:
        return value_columns(table, keys, reading, _measure_columns(table, classes) or classes)
    if screen_of(table).measure and not reading.measure:
        return [table.require(screen_of(table).measure)]
    known = _measure_columns(table, free)
    if known:
        others = [] if reading.measure else [at for at in free if varies_by_pair(table, keys, at)]
    else:
        others = [at for at in free if not table.has_words_only(at)]
        others = [at for at in others if not headings.spread_of(table.header[at])] or others
    return value_columns(table, keys, reading, sorted({*known, *classes, *others}) or free)
