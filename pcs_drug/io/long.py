"""A long table: each row names a cell line and a drug or feature. Responses, omics and mutations all come so."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from pcs_drug.data.ids import without_assay
from pcs_drug.data.samples import label_of
from pcs_drug.data.tables import settle_repeats, warn_of_dates
from pcs_drug.errors import InputError
from pcs_drug.io import headings, limits
from pcs_drug.io.long_columns import Keys, free_columns
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Reading
from pcs_drug.io.rows import (
    chosen_rows,
    deciding_columns,
    metric_column,
    of_one_metric,
    refuse_conditions,
    row_units,
    tissue_column,
)
from pcs_drug.io.screens import in_older_pool, of_one_screen
from pcs_drug.io.spellings import named_with_ids, spelling_keys, typed_key, usual_spellings
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import (
    TextColumns,
    aliases_of,
    combinations,
    filled_down,
    levels,
    relabelled,
    taken,
    tissues_of,
)
from pcs_drug.io.units import in_one_unit
from pcs_drug.wording import count, some


class LongTable:
    """The rows that count, each with its cell line and its drug or feature.

    Attributes
    ----------
    line, item
        Each row's names. Rows that lack one are dropped.
    all_lines
        The cell lines that have a row, even one without a drug or feature.
    labels, numbers
        The other columns that were asked for.
    metric
        What the rows measure, if a column says so.
    """

    def __init__(
        self, table: FileTable, keys: Keys, reading: Reading, text: Sequence[int] = (), numeric: Sequence[int] = ()
    ) -> None:
        self.table = table
        self.keys = keys
        self.reading = reading
        self.record = table.record
        self._series = table.find_all(headings.SERIES_COLUMNS)
        tissue = tissue_column(table)
        self._metric = metric_column(table, reading, keys.all)
        wanted = [*keys.all, *text, *self._series, *tissue, *self._metric]
        wanted += deciding_columns(table, reading) + table.find_all(headings.DOSE_UNIT_COLUMNS)
        self.labels, self.numbers = table.read(list(dict.fromkeys(wanted)), numeric)
        self.n_rows = len(self.numbers.values)
        self.metric = ""
        self._fill_merged_cells(bool(numeric) or reading.noun == "drug")
        chosen = chosen_rows(table, self.labels, keys.lines[0], reading)
        for at in self._metric:
            chosen, self.metric = of_one_metric(table, self.labels, at, reading.measure, chosen)
        self.keep(chosen)
        # The two names are kept among the labels, so that they lose the same rows.
        self.labels[-1] = self._line_names()
        self.labels[-2] = self._item_names()
        self.all_lines = [name for name in levels(self.line) if name]
        for at in tissue:
            self.record.tissues = tissues_of(combinations([self.line, self.labels[at]])[1])  # type: ignore[arg-type]
        self._drop_unnamed()
        if reading.noun == "drug":
            measured = ~np.isnan(self.numbers.values[:, :1]).any(axis=1)
            self.keep(of_one_screen(table, self.labels, self.item, measured, reading))
        self._drop_unused_names()

    @property
    def line(self) -> pd.Categorical:
        return self.labels[-1]

    @property
    def item(self) -> pd.Categorical:
        return self.labels[-2]

    def keep(self, marks: np.ndarray) -> None:
        """Keep the marked rows."""
        self.labels, self.numbers = taken(self.labels, self.numbers, marks)

    def _fill_merged_cells(self, valued: bool) -> None:
        """Unless the rows are ``valued``, one without a gene says that the line has no mutation."""
        lines = self.keys.lines
        items = self.keys.items
        labels = self.labels
        if len(lines) == 1:
            beside = labels[items[0]] if items else None
            labels[lines[0]] = filled_down(labels[lines[0]], self.table.header[lines[0]], self.record, beside)
        if len(items) == 1 and valued:
            labels[items[0]] = filled_down(labels[items[0]], self.table.header[items[0]], self.record)

    def _line_names(self) -> pd.Categorical:
        """Return each row's id from the best column, or from the next where that gives none."""
        columns = self.keys.lines
        accession = columns[0] in self.table.find_all(headings.ACCESSION_COLUMNS)
        codes, cells = combinations([self.labels[at] for at in columns])
        names = [
            name if name and (label_of(name) or not accession) else next(filter(None, map(label_of, others)), "")
            for name, *others in cells
        ]
        names = ["" if name.lower() in headings.SUMMARIES else without_assay(name) for name in names]
        names = self._respelled(codes, names, typed_key, "cell line")
        self.record.aliases = aliases_of(
            (name, other) for name, row in zip(names, cells, strict=True) for other in row[1:]
        )
        return relabelled(codes, names)

    def _item_names(self) -> pd.Categorical:
        noun = self.reading.noun
        if not self.keys.items:
            return relabelled(np.zeros(len(self.numbers.values), dtype=np.int8), [noun])
        codes, cells = combinations([self.labels[at] for at in self.keys.items])
        if len(self.keys.items) == 2:  # then it is the id that says which are the same
            cells = [(label_of(name) or "", label_of(number) or "") for name, number in cells]
            known = named_with_ids(_tally(codes, cells), noun, self.record)
            return relabelled(codes, [known[pair] for pair in cells])
        names = [label_of(name) or "" for (name,) in cells]
        keys = spelling_keys(names, noun, lambda name: set(self.line.codes[codes == names.index(name)]))
        return relabelled(codes, self._respelled(codes, names, keys.__getitem__, noun))

    def _respelled(self, codes: np.ndarray, names: list[str], key: Callable[[str], str], noun: str) -> list[str]:
        if len(set(map(key, names))) == len(set(names)):
            return names
        usual = usual_spellings(_tally(codes, names), key, noun, self.record)
        return [usual[name] for name in names]

    def _drop_unnamed(self) -> None:
        if "" in self.line.categories or "" in self.item.categories:
            named = (self.line != "") & (self.item != "")
            if not named.all():
                partial = sorted({*levels(self.line[~named]), *levels(self.item[~named])} - {""})
                self.record.note(
                    f"Dropped {count((~named).sum(), 'row')} without a cell line or without a {self.reading.noun}.",
                    partial,
                )
            self.keep(named)
        if not len(self.line):
            raise InputError(
                f"{self.record.topic}: no row names both a cell line and a {self.reading.noun}. Fill them in."
            )

    def _drop_unused_names(self) -> None:
        for at in (-1, -2):
            present = levels(self.labels[at])
            if len(present) < len(self.labels[at].categories):
                self.labels[at] = self.labels[at].set_categories(present)
        n_pairs = len(self.all_lines) * len(self.item.categories)
        limits.check(self.record.topic, n_pairs, limits.MAX_VALUES, f"pairs of cell line and {self.reading.noun}")

    def pairs(self) -> np.ndarray:
        """Return each row's position in the flattened table of lines by drugs or features."""
        positions = self.line.codes.astype(np.int32)
        positions *= len(self.item.categories)
        positions += self.item.codes
        return positions

    def checked(self, columns: Sequence[int]) -> Numbers:
        """Return some of the numeric columns, which must hold numbers."""
        numbers = self.numbers.without(set(self.numbers.columns) - set(columns))
        self.table.refuse_words(numbers, self.line, wide=False)
        self.table.note_cells(numbers)
        return numbers

    def values(self, columns: Sequence[int], unit_columns: Sequence[str] = headings.UNIT_COLUMNS) -> np.ndarray:
        """Return some of the numeric columns, checked and in one unit."""
        table = self.table
        in_header = [table.unit(at) for at in columns]
        in_rows = row_units(table, self.labels, unit_columns, in_header[0])
        stated = in_header if in_rows is None else in_rows
        if headings.is_logged(self.metric or table.header[columns[0]]) and len(np.unique(stated)) > 1:
            raise InputError(
                f"{self.record.topic} has logs in several units, {some(np.unique(stated))}. Write them in one."
            )
        drugs = self.item.codes[:, None]
        names = self.item.categories.tolist()
        return in_one_unit(self.checked(columns), stated, drugs, names, self.reading.unit, self.record)

    def in_newest_pool(self, among: np.ndarray) -> np.ndarray:
        """Return those of these rows that were not measured again in a newer pool."""
        columns = [self.labels[at][among] for at in (*self._series, self.keys.lines[0])]
        return among[~in_older_pool(self.pairs()[among], self.item[among], columns, self.record)]

    def other_columns(self, among: np.ndarray) -> TextColumns:
        """Return these rows of the columns that have played no part."""
        used = {*self.keys.all, *self.numbers.columns, *self._metric, *map(self.table.require, self.reading.ignore)}
        used.update(self.table.find_all(headings.DOSE_UNIT_COLUMNS))
        columns = [at for at in range(len(self.table.header)) if at not in used and not self.table.is_row_counter(at)]
        positions = among if self.numbers.rows is None else self.numbers.rows[among]
        return {at: cells[positions] for at, cells in self.table.read(columns)[0].items()} if columns else {}

    def spread(self, values: np.ndarray, source: Sequence[int] = ()) -> pd.DataFrame:
        """Return lines by drugs or features, from each row's replicates. ``source`` are their columns, if text."""
        pairs = self.pairs()
        size = len(self.line.categories) * len(self.item.categories)
        flat = np.full(size, np.nan)
        seen = np.zeros(size, dtype=bool)
        seen[pairs] = True
        if values.shape[1] == 1 and np.count_nonzero(seen) == len(pairs):
            flat[pairs] = values[:, 0]
            return self.frame(flat)
        measured = np.flatnonzero(~np.isnan(values).all(axis=1))
        again = (np.bincount(pairs[measured], minlength=size) > (values.shape[1] == 1))[pairs[measured]]
        flat[pairs[measured[~again]]] = values[measured[~again], 0]
        repeated = self.in_newest_pool(measured[again])
        if len(repeated):
            settled = self._settle(repeated, pairs[repeated], values[repeated], source)
            flat[settled.index] = settled
        return self.frame(flat)

    def _settle(self, among: np.ndarray, pairs: np.ndarray, values: np.ndarray, source: Sequence[int]) -> pd.Series:
        others = {at: cells for at, cells in self.other_columns(among).items() if at not in source}
        differ = pd.DataFrame(values).groupby(pairs).transform("nunique").gt(1).any(axis=1).to_numpy()
        refuse_conditions(self.table, pairs[differ], {at: cells[differ] for at, cells in others.items()}, self.reading)
        # Two replicates may agree, above all at a cap, and then both count.
        replicates = {at: cells.codes for at, cells in others.items() if headings.is_replicate(self.table.header[at])}
        copies = (
            pd.DataFrame(values)
            .assign(pair=pairs, **{f"column {at}": codes for at, codes in replicates.items()})
            .duplicated()
            .to_numpy()
        )
        n_items = len(self.item.categories)
        lines, items = self.line.categories, self.item.categories
        if copies.any():
            names = [f"{lines[pair // n_items]} / {items[pair % n_items]}" for pair in np.unique(pairs[copies])]
            self.record.note(f"Dropped {count(copies.sum(), 'row')} that repeated another exactly.", names)
        stacked = pd.Series(values[~copies].ravel(), pairs[~copies].repeat(values.shape[1])).dropna()
        index = pd.MultiIndex([lines, items], np.divmod(stacked.index.to_numpy(), n_items))
        settled = settle_repeats(
            pd.DataFrame(stacked.to_numpy(), index), self.record, self.reading.repeats, replicates=True
        )
        line, item = (axis.get_indexer(settled.index.get_level_values(at)) for at, axis in enumerate((lines, items)))
        return pd.Series(settled[0].to_numpy(), line * n_items + item)

    def frame(self, flat: np.ndarray) -> pd.DataFrame:
        """Label a flattened table of lines by drugs or features."""
        if np.isnan(flat).all():
            raise InputError(f"{self.record.topic}: no row has a value. Name the column of values with measure=.")
        lines, items = self.line.categories.tolist(), self.item.categories.tolist()
        return pd.DataFrame(flat.reshape(len(lines), len(items)), lines, items, copy=False)

    def note(self, what: str, kind: str, frame: pd.DataFrame) -> None:
        """Record what was read, and which other columns `measure` could choose."""
        if self.reading.noun == "feature":
            warn_of_dates(frame.columns.tolist(), self.record)
        unread = (at for at in free_columns(self.table, self.keys, self.reading) if at not in self.numbers.columns)
        others = [self.table.header[at] for at in unread if self.table.is_measured(at)]
        if self.numbers.columns and others:
            self.record.note(
                f"Did not read {count(len(others), 'other column')} of numbers.", others, stage="collection"
            )
        self.record.note(
            f"Read {what} from a {kind} of {count(self.n_rows, 'row')}: {count(len(frame), 'cell line')} "
            f"(by {self.table.header[self.keys.lines[0]]}) and {count(frame.shape[1], self.reading.noun)}.",
            stage="collection",
        )


def _tally(codes: np.ndarray, names: Sequence) -> Counter:
    times: Counter = Counter()
    for name, n_rows in zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True):
        times[name] += n_rows
    return times
