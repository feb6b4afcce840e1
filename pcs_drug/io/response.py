"""Read drug responses."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.drugs import landmarks_of
from pcs_drug.data.measure import Measure
from pcs_drug.data.tables import Repeats, refuse_infinities
from pcs_drug.errors import InputError
from pcs_drug.io import long_response
from pcs_drug.io.formats import TableLike, open_table
from pcs_drug.io.headings import SCREEN_COLUMNS, SERIES_COLUMNS
from pcs_drug.io.known_matrix import known_matrices, read_known_matrix
from pcs_drug.io.layouts import Layout, dispatch
from pcs_drug.io.matrix import is_matrix, read_matrix
from pcs_drug.io.measures import capped
from pcs_drug.io.reading import Orientation, Reading, Where, Words, conditions, listed
from pcs_drug.io.rows import having
from pcs_drug.io.screens import find_screens
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import levels
from pcs_drug.wording import some

_LAYOUTS = (
    Layout(known_matrices, read_known_matrix),
    Layout(long_response.doses_in_header, long_response.read_doses_as_columns),
    Layout(long_response.curves_in_columns, long_response.read_curves_as_columns),
    Layout(long_response.is_long, long_response.read_long),
    Layout(is_matrix, read_matrix),
)


def read_response(
    path: TableLike,
    *,
    measure: str | None = None,
    higher_is_sensitive: bool | None = None,
    responds: Words = (),
    lines: Orientation | None = None,
    id_column: str | None = None,
    drug_column: str | None = None,
    dose_column: str | None = None,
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
    r"""Read drug responses from a long table, rows by dose, a matrix or a lab's own sheet.

    Parameters
    ----------
    path
        A text, Excel or Parquet file, or a DataFrame laid out like one.
    measure
        What to read, where the file has several measures: a column, or an entry of its column of metrics. A public
        screen has a default, such as CCLE's ``ActArea``. For a matrix, the name of what it holds.
    higher_is_sensitive
        Whether a high value means that the drug works. By default it follows from a well-known measure's name.
    responds
        The classes that count as a response, such as ``"CR,PR"``. They become 1, and all others 0.
    id_column, drug_column, dose_column
        The columns of cell lines, of drugs and of doses, if their names are unusual.
    repeats
        What to do if rows of one cell line and drug disagree: ``"error"``, ``"mean"``, ``"median"`` or ``"first"``.
    lines, where, ignore, missing, unit, header, sheet, decimal, encoding
        As in `read_omics`.

    Returns
    -------
    DataFrame
        Cell lines by drugs, NaN where not measured. Its ``attrs`` carry the measure and the record to `Dataset`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pcs_drug as pcs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "auc.csv")
    ...     _ = path.write_text("cell_line,drug,AUC\nA549,Erlotinib,0.9\nPC9,Erlotinib,0.3\nPC9,Nutlin-3,1\n")
    ...     pcs.read_response(path)
          Erlotinib  Nutlin-3
    A549        0.9       NaN
    PC9         0.3       1.0
    """
    reading = Reading(
        "drug", lines, id_column, drug_column, measure, conditions(where), listed(ignore), unit, repeats,
        responds=listed(responds), higher_is_sensitive=higher_is_sensitive, dose_column=dose_column,
    )  # fmt: skip
    table = open_table(path, encoding, sheet, header, decimal, missing)
    frame = capped(dispatch(_LAYOUTS, table, reading), table, reading, partial(_reread, table, reading))
    advice = "" if table.record.measure.name != "response" else " An IC50 is capped if you state measure='IC50'."
    refuse_infinities(frame, table.record.topic, advice)
    table.record.landmarks = landmarks_of(frame)
    return table.record.attach(frame)


def _reread(table: FileTable, reading: Reading, measure: str) -> tuple[pd.DataFrame, Measure]:
    table = table.aside()
    reading = replace(reading, measure=measure, repeats="mean", higher_is_sensitive=None, unit=None)
    return dispatch(_LAYOUTS, table, reading), table.record.measure


def read_screens(path: TableLike, *, screen_column: str | None = None, **options: Any) -> dict[str, pd.DataFrame]:
    """Read each screen of a file that holds several, such as GDSC1 with GDSC2, so that they can be pooled.

    Parameters
    ----------
    path
        As in `read_response`.
    screen_column
        The column that names each row's screen, if its name is not a usual one such as ``dataset`` or ``study``.
    **options
        Those of `read_response`.

    Returns
    -------
    dict of DataFrame
        Cell lines by drugs for each screen, sorted by the screen's name. A file of one screen gives one table.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> rows = {"dataset": ["GDSC1", "GDSC2"], "cell_line": "A549", "drug": "Erlotinib", "AUC": [0.9, 0.8]}
    >>> {name: table.iat[0, 0].item() for name, table in pcs.read_screens(pd.DataFrame(rows)).items()}
    {'GDSC1': 0.9, 'GDSC2': 0.8}
    """
    where = conditions(options.pop("where", None))
    table = open_table(path, options.get("encoding", "utf-8"), options.get("sheet"), options.get("header"))
    stated = [table.require(screen_column)] if screen_column else []
    filters = {table.require(name): values for name, values in where.items()}
    labels, _ = table.read(sorted({*stated, *filters, *table.find_all(SERIES_COLUMNS)}))
    for at, values in filters.items():
        keep = having(table, labels, at, values, np.ones(len(labels[at]), dtype=bool), "where")
        labels = {column: cells[keep] for column, cells in labels.items()}
    columns = stated or find_screens(table, labels) or table.find_all(SCREEN_COLUMNS)
    if not columns:
        raise InputError(
            f"{table.record.topic}: name the column of screens with screen_column=: {some(table.header, 25)}."
        )
    where = {table.header[at]: values for at, values in filters.items()}
    return {
        screen: read_response(path, where=where | {table.header[columns[0]]: [screen]}, **options)
        for screen in levels(labels[columns[0]])
        if screen
    }
