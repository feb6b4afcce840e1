"""Read a sample table."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from pcs_drug.data.column_names import ID_COLUMNS, ROLES, VAGUE_ID_COLUMNS
from pcs_drug.data.ids import simplify
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import clean_samples
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.io import headings
from pcs_drug.io.cells import read_cell
from pcs_drug.io.formats import FrameTable, TableLike, open_table
from pcs_drug.io.header import is_number
from pcs_drug.io.reading import Words, listed
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import aliases_of, filled_down, is_yes
from pcs_drug.io.units import in_one_unit
from pcs_drug.wording import count, some

_CODE = re.compile(r"0\d+")  # 007 is a label
_DECIMAL = re.compile(r"([.,])(\d{1,2}|\d{4,})$")  # three digits may be thousands


def read_samples(
    path: TableLike,
    *,
    id_column: str | None = None,
    tissue_column: str | None = None,
    group_column: str | None = None,
    missing: Words = (),
    header: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    r"""Read DepMap's ``Model.csv``, CCLE's annotations, or any table with a column of cell lines.

    Parameters
    ----------
    path
        A text, Excel or Parquet file; or an AnnData or ``.h5ad`` file, whose ``obs`` is read.
    id_column
        The column of cell lines. By default one with a usual name, or else the first.
    tissue_column, group_column
        The columns of tissues and of groups that must stay together, such as patients, if their names are unusual.
    missing, header, sheet, decimal, encoding
        As in `read_omics`.

    Returns
    -------
    DataFrame
        The file's columns, indexed by cell line, with ``tissue``, ``group`` and ``split`` if it gives them. Columns
        of numbers are float64; ids and all else are text.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pcs_drug as pcs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "Model.csv")
    ...     _ = path.write_text("ModelID,PatientID,OncotreeLineage\nACH-900001,PT-1,Lung\n")
    ...     pcs.read_samples(path)[["tissue", "group"]]
               tissue group
    ACH-900001   Lung  PT-1
    """
    table = open_table(path, encoding, sheet, header, decimal, missing, samples=True)
    if table.find_all(["ID_REF"]) and table.described():  # GEO describes the samples above their columns
        above = {name: cells[1 : len(table.header)] for name, cells in table.described()}
        table = FrameTable(pd.DataFrame(above, table.header[1:]), table.record, table.style)
    record = table.record
    ids = table.require(id_column) if id_column else _id_column(table)
    columns = table.text(range(len(table.header)))
    for at in (at for at in table.find_all(ROLES["tissue"])[:1] if at < ids):
        columns[at] = filled_down(pd.Categorical(columns[at]), table.header[at], record).tolist()
    shape = f"{count(len(columns[ids]), 'row')} and {count(len(table.header), 'column')}"
    record.note(
        f"Read a sample table of {shape}, with ids in {repr(table.header[ids]) if table.header[ids] else 'the first'}.",
        stage="collection",
    )
    roles = {role: table.require(name) for role, name in (("tissue", tissue_column), ("group", group_column)) if name}
    names = [at for at in table.find_all(ID_COLUMNS + VAGUE_ID_COLUMNS) if at != ids]
    labels = {*names, *roles.values(), *_role_columns(table)}
    others = [at for at in columns if at != ids and not table.is_row_counter(at)]
    gaps = {"", *map(str.casefold, listed(missing))}
    cells = {at: [None if cell.casefold() in gaps else cell for cell in columns[at]] for at in others}
    frame = pd.DataFrame(cells | _typed(table, {at: cells[at] for at in others if at not in labels}), columns[ids])
    if frame.index[-1].lower() in headings.SUMMARIES:
        record.note("Dropped the last row, a summary of the others.", frame.index[-1:])
        frame = frame[:-1]
    if frame.index.has_duplicates:
        frame = _without_what_varies(_default_profiles(frame, table), table, names, labels)
    stated = {role: np.array(frame.index if at == ids else frame[at]) for role, at in roles.items()}
    titles = (table.header[at] for at in frame.columns)
    frame.columns = [f"{title} in the file" if simplify(title) in roles else title for title in titles]
    for role, at in roles.items():
        frame[role] = stated[role]
        record.note(f"Took each line's {role} from the column {table.header[at]!r}.", stage="collection", by="user")
    return record.attach(clean_samples(frame, record).infer_objects())


def _role_columns(table: FileTable) -> list[int]:
    return [at for names in ROLES.values() for at in table.find_all(names)[:1]]


def _id_column(table: FileTable) -> int:
    roles = _role_columns(table)
    free = [at for at in range(len(table.header)) if at not in roles and not table.is_row_counter(at)]
    row_names = [at for at in free[:1] if not table.header[at]]
    # A column called "model" or "sample" may give each line's kind, while the first column tells them apart.
    few = len(set(table.preview(free[0]))) / 2 if free and not headings.is_label(table.header[free[0]]) else 0
    named = [at for at in table.find_all(ID_COLUMNS) if len(set(table.preview(at))) >= few or at < free[0]]
    numbered = [0] if not table.header[0] else []  # nameless numbers are ids if nothing else is
    candidates = row_names or named or table.find_all(["PatientID", "patient"])[: 0 in roles] or free or numbered
    if not candidates:
        raise InputError(
            f"{table.record.topic}: name the column of cell lines with id_column=: {some(table.header, 25)}."
        )
    return candidates[0]


def _typed(table: FileTable, columns: dict[int, list[str | None]]) -> dict[int, np.ndarray]:
    """Return as numbers the columns that hold nothing else. An unclear one stays text, and does not stop the study."""
    words = {at: {cell for cell in set(cells) if cell and not is_missing(cell)} for at, cells in columns.items()}
    odd = {at: sorted(word for word in words[at] if not _is_quantity(word)) for at in columns}
    numeric = [at for at in columns if words[at] and not odd[at]]
    marks = {found[1] for at in numeric for found in map(_DECIMAL.search, words[at]) if found}
    typed = {}
    for at in numeric:
        name = table.header[at]
        record = Provenance(table.record.topic)
        reader = table.number_reader(record, min(marks) if len(marks) == 1 else None)
        reader.add(pa.array([cell or "" for cell in columns[at]], pa.string()))
        try:
            numbers = reader.numbers([at], len(columns[at]))
            typed[at] = in_one_unit(numbers, [table.unit(at)], np.zeros(1, int), [name], None, record)[:, 0]
        except InputError as problem:
            record.note(f"Kept the column {name!r} as text.", why=str(problem))
        table.record.decisions += [each for each in record.decisions if each not in table.record.decisions]
    for at in columns:
        if 0 < 2 * len(odd[at]) < len(words[at]):
            table.record.note(
                f"Kept the column {table.header[at]!r} as text, since some cells are not numbers.", odd[at]
            )
    return typed


def _is_quantity(word: str) -> bool:
    if is_number(word):
        return not _CODE.fullmatch(word)
    cell = read_cell(word)
    return cell.number is not None and not cell.truth


def _default_profiles(frame: pd.DataFrame, table: FileTable) -> pd.DataFrame:
    """Of a line that has default profiles, keep only those."""
    for at in frame.columns.intersection(table.find_all(headings.DEFAULT_FLAGS)[:1]):
        default = frame[at].map(lambda cell: bool(is_yes(str(cell))))
        other = ~default & default.groupby(level=0).transform("any")
        if other.any():
            table.record.note(
                f"Dropped {count(other.sum(), 'row')} not flagged Yes in {table.header[at]}.", frame.index[other]
            )
        frame = frame[~other.to_numpy()]
    return frame


def _without_what_varies(frame: pd.DataFrame, table: FileTable, names: list[int], labels: set[int]) -> pd.DataFrame:
    """Keep all the ids of a line that has several rows, and of the rest only what its rows agree on."""
    record = table.record
    lines = frame.groupby(level=0, sort=False)
    record.aliases = aliases_of(pair for at in names if at in frame for pair in frame[at].dropna().items())
    differ = lines.nunique()[[at for at in frame if at not in labels]] > 1
    n_repeated = (lines.size() > 1).sum()
    of_rows = [at for at in differ if 2 * differ[at].sum() > n_repeated > len(differ) / 2]
    if of_rows:
        choice = f"Left out {count(len(of_rows), 'column')} that describe a row, not a cell line."
        record.note(choice, [table.header[at] for at in of_rows], why="They differ between the rows of one line.")
    frame = frame.drop(columns=of_rows)
    for at in (at for at in differ if at not in of_rows):
        unclear = differ.index[differ[at]]
        frame[at] = lines[at].transform("first").mask(frame.index.isin(unclear))
        if len(unclear):
            record.note(
                f"Left {table.header[at]!r} empty for {count(len(unclear), 'cell line')} whose rows differ in it.",
                unclear,
            )
    return frame
