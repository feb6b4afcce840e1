"""Open a table in any format: text, a workbook, Parquet, AnnData or a DataFrame."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine as calamine
from pandas.api.types import union_categoricals
from pyarrow import parquet

from pcs_drug.data.ids import as_text
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.tables import annotated_frame, is_anndata
from pcs_drug.errors import InputError
from pcs_drug.io import limits
from pcs_drug.io.delimited import TextTable
from pcs_drug.io.header import Row
from pcs_drug.io.headings import without_footnotes
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Words, listed
from pcs_drug.io.source import FilePath, InputFile
from pcs_drug.io.table import HEAD_ROWS, FileTable, RowBlock, RowTable, Style, gathered
from pcs_drug.io.text_columns import TextColumns, relabelled
from pcs_drug.wording import some

#: A file's path, a DataFrame as it would be in a file, or an AnnData.
TableLike: TypeAlias = FilePath | pd.DataFrame | Any

_ROW_NUMBER = re.compile(rb'row r="(\d+)"')
_WIDE_COLUMN = re.compile(rb'c r="([A-Z]{2,3})')


def open_table(
    path: TableLike,
    encoding: str,
    sheet: str | None = None,
    header: int | None = None,
    decimal: str | None = None,
    missing: Words = (),
    *,
    samples: bool = False,
) -> FileTable:
    """Open a table. Of an AnnData, that is its values, or with ``samples`` its ``obs``."""
    style = Style(header, decimal, listed(missing))
    if isinstance(path, pd.DataFrame):
        return FrameTable(path, Provenance("DataFrame"), style)
    source = None if is_anndata(path) else InputFile(path, encoding, sheet)
    if source is None or source.format == "h5ad":
        record = Provenance(source.name if source else "AnnData")
        data: Any = _read_h5ad(source) if source else path
        limits.check(record.topic, data.n_obs * data.n_vars, limits.MAX_VALUES, "values")
        return FrameTable(data.obs if samples else annotated_frame(data, sheet, record), record, style, fixed=True)
    if source.format in ("xlsx", "xls"):
        return SheetTable(source, sheet, style)
    if sheet is not None and source.format != "zip":
        raise InputError(f"{source.name} is not an Excel workbook, so it has no sheet {sheet!r}. Leave out sheet=.")
    if source.format == "parquet":
        return FrameTable(_read_parquet(source), Provenance(source.name), style)
    return TextTable(source, style)


class SheetTable(RowTable):
    """One sheet of an Excel workbook: the named one, or else the largest that is not hidden."""

    def __init__(self, source: InputFile, sheet: str | None, style: Style) -> None:
        record = Provenance(source.name)
        try:
            if source.format == "xlsx":
                _check_workbook(source)
            with source.path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
                self._sheet = _choose_sheet(book, sheet, record)
        except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(
                f"{source.name} is not a readable Excel workbook ({error}). If it is damaged or locked, download or "
                "save it again."
            ) from error
        self.n_rows = len(self._sheet)
        super().__init__(record, list(islice(self._rows(), HEAD_ROWS + (style.header or 0))), style)

    def _rows(self) -> Iterator[tuple[int, Row]]:
        for number, cells in enumerate(self._sheet, 1):
            row = [as_text(cell) for cell in cells]
            if any(row):
                yield number, row

    def _blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[RowBlock]:
        rows = ((line, row) for line, row in self._rows() if line > self._last_header_line)
        return gathered(self._select(line, row, text, numeric) for line, row in rows)


def _choose_sheet(book: pd.ExcelFile, name: str | None, record: Provenance) -> np.ndarray:
    if name is not None and name not in book.sheet_names:
        raise InputError(f"{record.topic} has no sheet {name!r}. Its sheets are {some(book.sheet_names, 25)}.")
    shown = [sheet.name for sheet in book.book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
    names = [name] if name else [each for each in book.sheet_names if each in shown] or book.sheet_names
    sheets = ((each, pd.read_excel(book, each, header=None, dtype=object, na_filter=False)) for each in names)
    chosen, cells = max(sheets, key=lambda sheet: sheet[1].size)
    others = [other for other in book.sheet_names if other != chosen]
    if others:
        choice = f"Read the sheet {chosen!r}{'' if name else ', the largest in view,'} and no other."
        record.note(choice, others, stage="collection", by="user" if name else "default")
    return cells.to_numpy()


def _check_workbook(source: InputFile) -> None:
    """Hold an xlsx file to the limits. One cell in a far corner makes a sheet as large as if it were full."""
    with zipfile.ZipFile(source.path) as archive:
        limits.check_expansion(source.name, source.size, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            rows = 0
            columns = 26
            block = b""
            with archive.open(member) as file:
                for more in iter(partial(file.read, 2**20), b""):
                    block = block[-32:] + more
                    rows = max([rows, *map(int, _ROW_NUMBER.findall(block))])
                    columns = max([columns, *map(_column_number, set(_WIDE_COLUMN.findall(block)))])
            limits.check(source.name, rows * columns, limits.MAX_SHEET_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _read_h5ad(source: InputFile) -> Any:
    """Return the AnnData in a file, once the sizes that it declares are within the limits."""
    try:
        import anndata
        import h5py
    except ImportError as error:
        raise InputError(f"To read {source.name}, install anndata: pip install 'pcs_drug[anndata]'.") from error
    sizes: list[int] = []
    try:
        with h5py.File(source.path) as file:
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        limits.check_expansion(source.name, source.size, sum(sizes))
        return anndata.read_h5ad(source.path)
    except (OSError, KeyError, TypeError) as error:
        cause = f"{source.name} is not a readable .h5ad file ({error})."
        raise InputError(f"{cause} Download it again, or save it with AnnData's write_h5ad.") from error


def _read_parquet(source: InputFile) -> pd.DataFrame:
    try:
        metadata = parquet.read_metadata(source.path)
        limits.check(source.name, metadata.num_rows, limits.MAX_LONG_ROWS, "rows")
        limits.check(source.name, metadata.num_rows * metadata.num_columns, limits.MAX_VALUES, "values")
        size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
        limits.check_expansion(source.name, source.size, size)
        words = [field.name for field in metadata.schema.to_arrow_schema() if "string" in str(field.type)]
        with parquet.ParquetFile(source.path, metadata=metadata, read_dictionary=words) as file:
            return file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        cause = f"{source.name} is a truncated or damaged Parquet file ({error})."
        raise InputError(f"{cause} Download it again.") from error


class FrameTable(FileTable):
    """A table whose columns already have types. Its index comes first."""

    def __init__(self, frame: pd.DataFrame, record: Provenance, style: Style, fixed: bool = False) -> None:
        if not len(frame):
            raise InputError(f"{record.topic} is empty.")
        self.record = record
        self.style = style
        self.n_rows = len(frame)
        self.lines_are_rows = fixed
        names = ["" if fixed else name or "" for name in frame.index.names]
        self._frame = frame.reset_index(names=names, allow_duplicates=True)
        self.header = without_footnotes([as_text(name) for name in self._frame.columns])
        n_first = 20 if len(self.header) > 1000 else HEAD_ROWS
        self.head = [[as_text(cell) for cell in row] for row in self._frame.head(n_first).to_numpy(dtype=object)]

    def read(self, text: Sequence[int], numeric: Sequence[int] = (), skip: int = 0) -> tuple[TextColumns, Numbers]:
        chosen = self._frame.iloc[:, list(numeric)]
        typed = np.array([dtype.kind in "fiub" and not self.style.missing for dtype in chosen.dtypes], dtype=bool)
        values = np.empty(chosen.shape)
        values[:, typed] = chosen.loc[:, typed].to_numpy(dtype=np.float64, na_value=np.nan)
        reader = self.number_reader(self.record)
        for at in np.array(numeric, dtype=int)[~typed]:
            reader.add(pa.array(np.asarray(self._labels(at)), pa.string()))
        words = reader.numbers([0], int((~typed).sum()) * len(values))  # column after column
        kinds = None
        values[:, ~typed] = words.values.reshape(-1, len(values)).T
        if words.kinds is not None:
            kinds = np.zeros(values.shape, dtype=np.int32)
            kinds[:, ~typed] = words.kinds.reshape(-1, len(values)).T
        return {at: self._labels(at) for at in text}, Numbers(values, kinds, words.cells, list(numeric))

    def _labels(self, position: int) -> pd.Categorical:
        codes, cells = pd.factorize(self._frame.iloc[:, position], use_na_sentinel=False)
        return relabelled(codes, [as_text(cell) for cell in cells])


class MeltedTable(FrameTable):
    """A table with some of its columns stacked into one, ``value``. A new column, ``title``, has their ``names``."""

    def __init__(self, table: FileTable, names: Mapping[int, str], title: str) -> None:
        columns, _ = table.read(range(len(table.header)))
        self._source = table
        self._titles = [table.header[at] for at in names]
        self._n_source_rows = len(columns[0])
        rows = np.tile(np.arange(self._n_source_rows), len(names))
        kept = [at for at in columns if at not in names]
        titles = relabelled(np.arange(len(rows)) // self._n_source_rows, list(names.values()))
        cells = [*(columns[at][rows] for at in kept), titles, union_categoricals([columns[at] for at in names])]
        frame = pd.DataFrame(dict(enumerate(cells)))
        frame.columns = [*(table.header[at] for at in kept), title, "value"]
        super().__init__(frame, table.record, table.style)
        self.separator = table.separator

    def place(self, row: int) -> str:
        column, row = divmod(row, self._n_source_rows)
        return f"{self._source.place(row)} under {self._titles[column]!r}"
