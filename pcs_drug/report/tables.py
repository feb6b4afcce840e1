"""The report's one kind of table. A column holds real values, and beside them the cells in which they are shown.

The page sorts, filters and exports the values, and never reads a cell.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.report.text import Text, as_plain, aside
from pcs_drug.wording import number, with_interval


@dataclass(frozen=True)
class Column:
    """A column on the screen, and its one or more ``fields`` in the export. The first of those sorts it."""

    title: str
    fields: Mapping[str, list[Any]]
    cells: Sequence[Text] | None = None  #: None if it is only exported
    numeric: bool = False
    menu: bool = False  #: whether a menu of its values filters the table. Commas part a cell's several values.
    order: Sequence[str] = ()  #: its values from first to last, if they do not sort by the alphabet

    def only_if(self, wanted: object) -> "Column":
        """Keep it off the screen unless it is ``wanted``. It is exported all the same."""
        return self if wanted else replace(self, cells=None, menu=False)


@dataclass(frozen=True)
class Table:
    """``name`` is that of its file, and so names the drug if it is about one."""

    name: str
    caption: Text
    columns: Sequence[Column]

    @property
    def shown(self) -> list[Column]:
        return [column for column in self.columns if column.cells is not None]

    @property
    def rows(self) -> list[tuple[Text, ...]]:
        return list(zip(*(column.cells or () for column in self.shown), strict=True))

    @property
    def fields(self) -> dict[str, list[Any]]:
        return {name: values for column in self.columns for name, values in column.fields.items()}


@dataclass(frozen=True, eq=False)
class CellLineTable:
    """A table with a row for each cell line outside the test set, which the page makes when a reader opens it.

    Attributes
    ----------
    labels
        What all rows are about, such as the drug, for the export.
    columns
        By the name of its field, each column's title and its (lines,) numbers. The first sorts the rows.
    """

    name: str
    caption: str
    labels: Mapping[str, str]
    columns: Mapping[str, tuple[str, np.ndarray]]
    descending: bool = False


def words(
    title: str, values: Iterable[Any], cells: Iterable[Text] | None = None, *, field: str = "", menu: bool = False
) -> Column:
    """Return a column of text, which shows its values unless it is given ``cells``."""
    values = list(values)
    shown = [value if isinstance(value, str) else "–" for value in values] if cells is None else list(cells)
    return Column(title, {field or _field(title): values}, shown, menu=menu)


def prose(title: str, cells: Iterable[Text]) -> Column:
    """Return a column of styled text, whose values are its words."""
    cells = list(cells)
    return words(title, map(as_plain, cells), cells)


def numbers(title: str, values: Iterable[Any], show: Callable[[Any], Text] = number, *, field: str = "") -> Column:
    """Return a column of numbers, each of which ``show`` rounds."""
    values = list(values)
    return Column(title, {field or _field(title): values}, [show(value) for value in values], numeric=True)


def texts(
    title: str, rows: Sequence[Any], field: str, cell: Callable[[Any], Text] | None = None, menu: bool = False
) -> Column:
    """Return a column of text from one ``field`` of some named tuples. ``cell`` makes a cell from a whole row."""
    cells = None if cell is None else map(cell, rows)
    return words(title, [getattr(row, field) for row in rows], cells, field=field, menu=menu)


def figures(title: str, rows: Sequence[Any], field: str, show: Callable[[Any], Text]) -> Column:
    """Return a column of numbers from one ``field`` of some named tuples."""
    return numbers(title, [getattr(row, field) for row in rows], show, field=field)


def counts(title: str, values: Iterable[Any], *, field: str = "") -> Column:
    """Return a column of whole numbers."""
    return numbers(title, values, lambda value: "–" if pd.isna(value) else f"{value:,.0f}", field=field)


def estimates(title: str, rows: Sequence[Any], *fields: str, digits: int | None = None) -> Column:
    """Return a column of estimates and intervals, from the rows' three ``fields``. By default, those of an effect."""
    values = {name: [getattr(row, name) for row in rows] for name in fields or ("effect", "lower", "upper")}
    parts = [
        with_interval(value, low, high, digits).partition(" ")
        for value, low, high in zip(*values.values(), strict=True)
    ]
    return Column(title, values, [[value, " ", aside(interval)] for value, _, interval in parts], numeric=True)


def exported(rows: Sequence[Any], *fields: str) -> Column:
    """Return the rows' ``fields``, by default all, for the export alone. The rows are named tuples."""
    names = fields or [name for row in rows[:1] for name in row._fields if name != "Index"]
    return Column("", {name: [getattr(row, name) for row in rows] for name in names})


def text_table(name: str, caption: Text, titles: Sequence[str], rows: Iterable[Sequence[Text]]) -> Table:
    """Return a table that holds no numbers."""
    return Table(name, caption, [prose(*column) for column in zip(titles, zip(*rows, strict=True), strict=False)])


def _field(title: str) -> str:
    return re.sub(r"\W+", "_", title.lower().replace("²", "2")).strip("_")
