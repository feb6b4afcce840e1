"""Read an omics table."""

import re
from collections.abc import Sequence
from typing import NoReturn

import pandas as pd

from pcs_drug.data.column_names import SYMBOL_COLUMNS
from pcs_drug.data.feature_names import gene_id_of, unnumbered
from pcs_drug.data.ids import match_names
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import label_of
from pcs_drug.data.tables import Repeats, refuse_infinities
from pcs_drug.errors import InputError
from pcs_drug.io.absence import settle_absences
from pcs_drug.io.formats import TableLike, open_table
from pcs_drug.io.headings import FEATURE_COLUMNS, spread_of
from pcs_drug.io.known_matrix import known_matrices, read_known_matrix
from pcs_drug.io.layouts import SEGMENTS, Layout, dispatch
from pcs_drug.io.long import LongTable
from pcs_drug.io.long_columns import Keys, could_be_long, free_columns, value_columns
from pcs_drug.io.matrix import is_matrix, read_matrix
from pcs_drug.io.mutations import is_mutation_list, read_mutations
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Absent, Orientation, Reading, Where, Words, conditions, listed
from pcs_drug.io.source import FilePath
from pcs_drug.io.table import FileTable
from pcs_drug.wording import count, some


def read_omics(
    path: TableLike,
    *,
    lines: Orientation | None = None,
    id_column: str | None = None,
    feature_column: str | None = None,
    measure: str | None = None,
    variants: Words = "nonsilent",
    absent: Absent | None = None,
    symbols: FilePath | None = None,
    repeats: Repeats = "error",
    where: Where | None = None,
    ignore: Words = (),
    missing: Words = (),
    unit: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    r"""Read expression, protein, mutations or any other measurements, from a matrix or a long table.

    Parameters
    ----------
    path
        A text, GCT, Excel, Parquet or ``.h5ad`` file; or an AnnData, or a DataFrame laid out like a file. Text may be
        compressed.
    lines
        Whether cell lines are a matrix's ``"rows"`` or its ``"columns"``. By default the ids or the header tell, and
        if they do not, `Dataset` tells from the other tables.
    id_column
        The column that names a matrix's rows, or a long table's cell lines.
    feature_column, measure
        A long table's columns of features and of values, if it leaves them open. In MaxQuant's table, ``measure``
        chooses another quantity than LFQ, such as ``"iBAQ"``.
    variants
        What counts in a list of mutations: ``"nonsilent"``, ``"all"``, ``"truncating"``, some of the file's effects,
        or the name of a column of TRUE and FALSE, such as ``"Hotspot"``.
    absent
        ``"zero"`` reads dashes and empty cells as 0, and ``"missing"`` reads 0 as missing. By default 0 is
        missing among a mass spectrometer's intensities, and an empty cell is 0 in a table that marks only what is
        present.
    symbols
        A table from feature keys to gene symbols, such as CCLE's antibody table or an export from Ensembl BioMart.
    repeats
        What to do if rows of one cell line disagree: ``"error"``, ``"mean"``, ``"median"`` or ``"first"``.
    where
        The rows to read, as ``{"source": "Sanger"}`` or ``"source=Sanger"``.
    ignore
        Columns to leave out.
    missing
        Further words, or numbers, that mean that there is no value.
    unit
        The unit of concentrations that are written without one. The others are converted to it.
    header
        The line that names the columns, counted from 1, if that is unclear.
    sheet
        The sheet of a workbook (by default, the largest in view), a file in a zip archive, or an AnnData's layer.
    decimal
        ``"."`` or ``","``, if the numbers leave it open.
    encoding
        The encoding of a text file.

    Returns
    -------
    DataFrame
        Cell lines by features, as float64. Its ``attrs`` carry the record of the reading to `Dataset`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pcs_drug as pcs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rna.csv")
    ...     _ = path.write_text("gene;A549_LUNG;MCF7_BREAST\nEGFR;5,5;1,25\nESR1;#N/A;6\n")
    ...     pcs.read_omics(path)
                 EGFR  ESR1
    A549_LUNG    5.50   NaN
    MCF7_BREAST  1.25   6.0
    """
    reading = Reading(
        "feature", lines, id_column, feature_column, measure, conditions(where), listed(ignore), unit, repeats,
        variants=listed(variants), absent=absent,
    )  # fmt: skip
    table = open_table(path, encoding, sheet, header, decimal, missing)
    frame = dispatch(_LAYOUTS, table, reading)
    refuse_infinities(frame, table.record.topic)
    if symbols is not None:
        _add_symbols(frame.columns.tolist(), open_table(symbols, encoding), table.record)
    return table.record.attach(frame)


def _read_long(table: FileTable, keys: Keys, reading: Reading) -> pd.DataFrame:
    candidates = [at for at in free_columns(table, keys, reading) if not table.has_words_only(at)]
    candidates = [at for at in candidates if not spread_of(table.header[at])] or candidates
    columns = value_columns(table, keys, reading, candidates)
    long = LongTable(table, keys, reading, numeric=columns)
    frame = long.spread(long.values(columns))
    numbers = settle_absences(Numbers(frame.to_numpy(), None, [], []), table, reading)
    frame = pd.DataFrame(numbers.values, frame.index, frame.columns, copy=False)
    long.note(long.metric or table.header[columns[0]], "long table", frame)
    return frame


def _are_segments(table: FileTable, keys: Keys, reading: Reading) -> bool:
    """Tell segments by their own columns, or by a line and a stretch of chromosome on each row, with no gene."""
    if any("," not in "".join(table.preview(at)) for at in keys.items):  # CNVkit lists each segment's genes
        return False
    located = keys.lines and table.find_all(["chr", "chrom", "chromosome"]) and table.has_all(["start", "end"])
    return any(map(table.has_all, SEGMENTS)) or bool(located)


def _refuse_segments(table: FileTable, keys: Keys, reading: Reading) -> NoReturn:
    raise InputError(
        f"{table.record.topic} holds copy-number segments, whose bounds differ from line to line. A table by gene is "
        "needed, such as DepMap's OmicsCNGene.csv or GISTIC's all_data_by_genes.txt."
    )


_LAYOUTS = (
    Layout(known_matrices, read_known_matrix),
    Layout(is_mutation_list, read_mutations),
    Layout(_are_segments, _refuse_segments),
    Layout(could_be_long, _read_long),
    Layout(is_matrix, read_matrix),
)


def _add_symbols(keys: Sequence[str], table: FileTable, record: Provenance) -> None:
    listed = _read_symbols(table)
    names = {key: gene_id_of(key) or unnumbered(key) for key in keys}
    matches = match_names(set(names.values()), listed)
    if not matches:
        raise InputError(
            f"{table.record.topic} gives a symbol for no feature of {record.topic}. It lists {some(listed)}; "
            f"the features are {some(keys)}. Give a table of these, or leave out symbols=."
        )
    found = {key: listed[matches[name]] for key, name in names.items() if name in matches}
    record.symbols.update(found)
    record.note(
        f"Took the gene symbols of {count(len(found), 'feature')} from {table.record.topic}.", stage="collection"
    )
    absent = [key for key in keys if key not in found]
    if absent:
        record.note(f"{table.record.topic} has no symbol for {count(len(absent), 'feature')}.", absent)


def _read_symbols(table: FileTable) -> dict[str, list[str]]:
    genes = table.find(*SYMBOL_COLUMNS)
    if genes is None and len(table.header) == 2:
        genes = 1
    if genes is None or len(table.header) < 2:
        raise InputError(
            f"{table.record.topic} needs a column of feature keys and one named 'symbol'. It has {some(table.header)}."
        )
    keys = table.find(*FEATURE_COLUMNS)
    keys = int(genes == 0) if keys in (None, genes) else keys
    columns = table.text([keys, genes])
    listed: dict[str, list[str]] = {}
    for key, cell in zip(columns[keys], columns[genes], strict=True):
        for symbol in re.findall(r"[^\s,;|/]+", label_of(cell) or ""):
            known = listed.setdefault(gene_id_of(key) or key, [])
            if symbol not in known:
                known.append(symbol)
    return listed
