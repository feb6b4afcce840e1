"""What each column of a long table is for: the cell line, the drug or feature, the metric or the value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pcs_drug.data.column_names import ID_COLUMNS, SYMBOL_COLUMNS
from pcs_drug.data.ids import simplify
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.io import headings
from pcs_drug.io.cells import read_cell, split_unit
from pcs_drug.io.reading import Reading
from pcs_drug.io.rows import metric_column
from pcs_drug.io.table import HEAD_ROWS, FileTable
from pcs_drug.wording import some

REPLICATE_NUMBER = re.compile(
    r"[-_. (]*(?<![a-z])(rep|replicate|repeat|run|exp|experiment)[-_. ]?(\d|1[0-2])\)?$", re.IGNORECASE
)
_LINE_COLUMN = re.compile(
    r".*(sample|cellline|model|patient|case|donor|tumou?r|pdx|specimen|subject|lab)(id|name|barcode)?"
)
_NUMBERING = re.compile(r"(?<![A-Za-z])(?i:id|no|number|index|code|year)\.?$|[a-z]I[Dd]$")
_MOST_VALUE_COLUMNS = 20


@dataclass(frozen=True)
class Keys:
    """The columns that name a row's cell line, best first, and those of its drug's or feature's name and id."""

    lines: list[int]
    items: list[int]

    @property
    def all(self) -> list[int]:
        return self.lines + self.items


def find_keys(table: FileTable, reading: Reading, preferred: Sequence[str] = ()) -> Keys:
    """Return the columns that would make a table long. Either list may be empty."""
    drug = reading.noun == "drug"
    ignored = set(map(table.require, reading.ignore))

    def first(names: Iterable[str]) -> list[int]:
        found = (at for at in table.find_all(names) if at not in ignored and table.header[at] != reading.id_column)
        return [table.require(table.header[at]) for at in found if not table.is_measured(at)][:1]

    names = first(headings.DRUG_COLUMNS if drug else SYMBOL_COLUMNS)
    ids = first(headings.DRUG_ID_COLUMNS if drug else headings.FEATURE_COLUMNS)
    if drug and any(headings.LINE_ID.fullmatch(cell) for at in ids for cell in table.preview(at)[:1]):
        ids = []  # DepMap once called its lines' ids Broad_ID
    if reading.item_column:
        names = [table.require(reading.item_column)]
        ids = ids if drug else []
    elif not names and ids:
        names = first(["name"]) if drug else []
    elif not names and len(table.header) <= _MOST_VALUE_COLUMNS:
        names = first(headings.MELTED_COLUMNS) if table.find_all(["value"]) else []
        if drug and not names and (table.find_all(["value"]) or any(map(headings.is_measure, table.header))):
            names = first(SYMBOL_COLUMNS)  # a knockout screen
        if not names and len(_crossed(table)) == 2:
            names = [at for at in _crossed(table) if headings.are_genes(table.preview(at)) and at not in ignored][:1]
    items = list(dict.fromkeys(names + ids))
    taken = {*items, *ignored, *(table.find_all(headings.DRUG_ID_COLUMNS) if drug and ids else ())}
    lines = [table.require(reading.id_column)] if reading.id_column else []
    lines += [at for at in table.find_all([*preferred, *ID_COLUMNS]) if not table.is_measured(at)]
    lines = [at for at in dict.fromkeys(lines) if at not in taken]
    return Keys(lines or [at for at in _likely_lines(table) if items and at not in taken][:1], items)


def _crossed(table: FileTable) -> list[int]:
    """Return the columns of repeated names, in a table that has only two of them and one of values."""
    columns = [at for at in range(len(table.header)) if not table.is_row_counter(at)] if len(table.header) < 5 else []
    return [at for at in columns if len(columns) == 3 and table.has_words_only(at) and _repeats(table, at)]


def _repeats(table: FileTable, column: int) -> bool:
    return len(set(table.preview(column))) < len(table.head)


def _likely_lines(table: FileTable) -> list[int]:
    """Return the columns that may name the lines, in a table where none has a usual name."""
    if len(table.header) > 200:
        return []
    keys = [simplify(name) for name in table.header]
    named = [at for at, key in enumerate(keys) if _LINE_COLUMN.fullmatch(key) and not table.is_measured(at)]
    named += [at for at in range(len(keys)) if headings.are_lines(table.preview(at))]
    vague = (
        table.find_all(("id", "Var1", "Var2", *headings.MELTED_COLUMNS)) if len(keys) == 3 or _crossed(table) else []
    )
    repeated = [at for at in vague if _repeats(table, at)]
    return [at for at in named + repeated if keys[at].endswith("id") or not table.has_values(at)]


def free_columns(table: FileTable, keys: Keys, reading: Reading) -> list[int]:
    """Return the columns that have no other part, and so might hold the values."""
    taken = {
        *keys.all,
        *map(table.require, [*reading.ignore, *reading.where]),
        *metric_column(table, reading, keys.all),
    }
    taken.update(table.find_all(headings.DOSE_UNIT_COLUMNS + headings.SERIES_COLUMNS + headings.LOCUS_COLUMNS))
    return [at for at in range(len(table.header)) if at not in taken and not _has_a_part(table, at)]


def _has_a_part(table: FileTable, column: int) -> bool:
    name = table.header[column]
    if REPLICATE_NUMBER.search(split_unit(name)[0]):
        return False
    known = (headings.is_replicate, headings.is_condition, headings.is_statistic)
    label = headings.is_label(name) and not table.is_measured(column)
    return label or table.is_row_counter(column) or any(test(name) for test in known)


def varies_by_pair(table: FileTable, keys: Keys, column: int) -> bool:
    """Tell whether a column may be measured for each line and drug, and does not describe one of them or a spread."""
    name, cells = table.header[column], table.preview(column)
    if headings.is_property(name) or headings.spread_of(name) or _NUMBERING.search(name):
        return False
    numbers = [cell.text for cell in map(read_cell, cells) if cell.number and not cell.truth]
    n_filled = sum(not is_missing(cell) for cell in cells)
    if 2 * len(numbers) <= n_filled or len(set(numbers)) < 2 or set(numbers) == {"0", "1"}:
        return False
    if len(set(zip(*map(table.preview, keys.all), strict=False))) <= len(cells) / 2 >= len(set(cells)):
        return False  # it tells the rows of one pair apart, as a dose does
    owners = [table.preview(at) for at in keys.lines[:1] + keys.items[-1:]]
    return not any(len(set(zip(ids, cells, strict=False))) == len(set(ids)) < len(cells) for ids in owners)


def value_columns(table: FileTable, keys: Keys, reading: Reading, candidates: Sequence[int]) -> list[int]:
    """Return the one column of values, or the columns of its replicates."""
    metric = metric_column(table, reading, keys.all)
    if reading.measure and (table.find(reading.measure) is not None or not (metric or _is_vague(table, candidates))):
        return [table.require(reading.measure)]
    if table.n_rows < HEAD_ROWS:  # then an empty start is an empty column
        candidates = [at for at in candidates if any(table.preview(at))] or candidates
    stems = {REPLICATE_NUMBER.sub("", table.header[at]) for at in candidates}
    if len(stems) != 1:
        among = candidates or free_columns(table, keys, reading) or range(len(table.header))
        ids = table.preview(keys.lines[0])
        matrix = " If the table is a matrix with a row for each line, use lines='rows'." * (len(set(ids)) == len(ids))
        example = next((repr(table.header[at]) for at in among if headings.is_measure(table.header[at])), "")
        raise InputError(
            f"{table.record.topic}: cannot tell which column holds the values, among "
            f"{some((table.header[at] for at in among), 25)}. Name it with measure={example}.{matrix}"
        )
    return list(candidates)


def _is_vague(table: FileTable, candidates: Sequence[int]) -> bool:
    """Tell whether the values' column does not say what they are, so that ``measure`` can."""
    stems = {simplify(REPLICATE_NUMBER.sub("", table.header[at])) for at in candidates}
    return len(stems) == 1 and stems <= {"", "score", "activity", "effect", "result", *headings.VALUE_COLUMNS}


def could_be_long(table: FileTable, keys: Keys, reading: Reading) -> bool:
    """Tell whether a table with both keys is long, and not a matrix with a column about each line."""
    if reading.lines is not None or not (keys.lines and keys.items):
        return False
    n_values = sum(map(table.has_values, free_columns(table, keys, reading)))
    return bool(reading.item_column) or n_values <= _MOST_VALUE_COLUMNS
