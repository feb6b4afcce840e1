"""Make one table of measurements fit for use: text ids, unique keys and finite numbers."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from pcs_drug.data.column_names import ID_COLUMNS, ROLES, SYMBOL_COLUMNS, find_columns
from pcs_drug.data.feature_names import looks_like_date, symbols_of
from pcs_drug.data.ids import as_text
from pcs_drug.data.provenance import Provenance
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

Repeats = Literal["error", "mean", "median", "first"]

SPREADSHEET_ERRORS = ("#N/A", "#VALUE!", "#DIV/0!", "#NUM!", "#REF!", "#NAME?", "#NULL!")
MISSING_WORDS = frozenset({"", "NA", "N/A", "NAN", "-NAN", "<NA>", "NULL", "NONE", *SPREADSHEET_ERRORS})
# What people type where they have no number. In a column of names, these may be names.
_NO_NUMBER = re.compile(
    r"[-–—.?/]+|n[./]? ?[adt]\.?|missing|filtered|\[unknown]"
    r"|\[?not (determined|tested|done|available|applicable|measured|evaluable|evaluated)]?|no data",
    re.IGNORECASE,
)


def is_missing(cell: str) -> bool:
    """Tell whether a cell among measurements says that there is none.

    >>> [is_missing(cell) for cell in ("", "#N/A", "n.d.", "-", "0")]
    [True, True, True, True, False]
    """
    return cell.upper() in MISSING_WORDS or bool(_NO_NUMBER.fullmatch(cell.rstrip("*†‡")))


def number_of(cell: object) -> float:
    """Return a cell's number, NaN if it is missing. Raises ValueError for any other text.

    >>> number_of(" 1.5"), number_of("#VALUE!")
    (1.5, nan)
    """
    text = as_text(cell)
    if is_missing(text):
        return np.nan
    if "_" in text:  # float() would take 1_0 for 10
        raise ValueError(text)
    return float(text.replace("−", "-"))


def clean_table(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of a table with text ids, unique feature keys and float64 values.

    Raises
    ------
    InputError
        For an infinity, text among the numbers, a row without an id, or rows of one id that disagree.

    Examples
    --------
    >>> clean_table("rna", pd.DataFrame([[1, "#N/A"]], index=[905933], columns=["TP53", "TP53"]))
            TP53 #1  TP53 #2
    905933      1.0      NaN
    """
    record = Provenance.of(frame, name)
    return record.attach(clean(frame, record).copy())


def clean(frame: pd.DataFrame, record: Provenance, noun: str = "feature") -> pd.DataFrame:
    """Do the work of `clean_table`, adding to ``record``. The result may share the values, which it cannot change."""
    if is_anndata(frame):
        frame = annotated_frame(frame, None, record)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{record.topic} is a {type(frame).__name__}, not a DataFrame with cell lines as rows. "
            "Read a file with read_omics or read_response."
        )
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError(f"{record.topic} has several levels of labels. Keep one id for each row and column.")
    lines, keys = ([as_text(label) for label in axis.tolist()] for axis in frame.axes)
    if noun == "feature" and set(frame.dtypes) == {
        np.dtype(np.float64)
    }:  # a dataset copies only the lines that it uses
        values = frame.to_numpy().view()
        values.flags.writeable = False
    else:
        values = values_of(frame, record.topic)
    frame = tidy(values, lines, keys, record, noun=noun)
    refuse_infinities(frame, record.topic)
    return frame


def is_anndata(table: object) -> bool:
    """Tell an AnnData without importing its package, which is optional."""
    return all(hasattr(type(table), name) for name in ("obs", "var", "to_df"))


def annotated_frame(data: Any, layer: str | None, record: Provenance) -> pd.DataFrame:
    """Return an AnnData's ``X`` or a layer. The lines' other ids and tissues, and genes' symbols, go to the record."""
    if (layer is None and data.X is None) or (layer is not None and layer not in data.layers):
        raise InputError(
            f"{record.topic} has no {'X' if layer is None else f'layer {layer!r}'}. Read one of its layers with "
            f"sheet=: {some(data.layers, 25)}."
        )
    other_layers = [name for name in data.layers if name != layer]
    if other_layers:
        read = "X" if layer is None else f"the layer {layer!r}"
        record.note(f"Read {read}, and no other.", other_layers, stage="collection")
    for column in _annotations(data.var, (*SYMBOL_COLUMNS, "feature_name"))[:1]:
        record.symbols.update({key: symbols_of(symbol) for key, symbol in column.items()})
    for column in _annotations(data.obs, ROLES["tissue"])[:1]:
        record.tissues = column
    for column in _annotations(data.obs, ID_COLUMNS):
        for line, alias in column.items():
            record.aliases[line] = [*record.aliases.get(line, ()), alias]
    values = (data.X if layer is None else data.layers[layer])[:, :]  # which loads a backed one
    return pd.DataFrame(values.toarray() if hasattr(values, "toarray") else values, data.obs.index, data.var.index)


def _annotations(frame: pd.DataFrame, names: Sequence[str]) -> list[dict[str, str]]:
    """Return the filled cells of each of the named columns, by row."""
    columns = (frame.iloc[:, at] for at in find_columns([as_text(name) for name in frame.columns], names))
    return [
        {as_text(row): as_text(cell) for row, cell in column.items() if as_text(cell).upper() not in MISSING_WORDS}
        for column in columns
    ]


def values_of(frame: pd.DataFrame, topic: str) -> np.ndarray:
    """Return a copy of a frame's cells as float64."""
    numeric = np.array([dtype.kind in "fiub" for dtype in frame.dtypes], dtype=bool)
    if numeric.all():
        return frame.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    values = np.empty(frame.shape)
    values[:, numeric] = frame.loc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    for column in np.flatnonzero(~numeric):
        for row, cell in enumerate(frame.iloc[:, column].tolist()):
            try:
                values[row, column] = cell if isinstance(cell, bool | np.bool_) else number_of(cell)
            except ValueError:
                raise InputError(
                    f"{topic}: {some([cell])} at row {some([frame.index[row]])}, column "
                    f"{some([frame.columns[column]])} is not a number. Correct the cell; or, if the column holds "
                    "ids or annotations, make it the index or drop it."
                ) from None
    return values


def tidy(
    values: np.ndarray,
    lines: Sequence[str],
    keys: Sequence[str],
    record: Provenance,
    *,
    noun: str = "feature",
    repeats: Repeats = "error",
) -> pd.DataFrame:
    """Label a matrix of lines by features or drugs, settling repeated labels. It is copied only if some are."""
    if not values.size:
        raise InputError(f"{record.topic} holds no measurements: {count(len(lines), 'row')}, {count(len(keys), noun)}.")
    if "" in lines:
        raise InputError(f"{record.topic}: cell line number {lines.index('') + 1} has no id. Name it or remove it.")
    frame = pd.DataFrame(values, index=list(lines), columns=list(keys), copy=False)
    hint = " If these are not cell lines, read it with lines='columns'." if record.orientation_assumed else ""
    frame = _number_repeated_keys(settle_repeats(frame, record, repeats, hint), record, noun)
    if noun == "feature":
        warn_of_dates(frame.columns.tolist(), record)
    return frame


def refuse_infinities(frame: pd.DataFrame, topic: str, advice: str = "") -> None:
    """Raise an error that places the first infinite value, if there is one."""
    infinite = np.isinf(frame.to_numpy())
    if infinite.any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        raise InputError(
            f"{topic}: the value for {frame.index[row]!r} and {frame.columns[column]!r} is infinite.{advice} "
            "If it lies beyond the range, give it a finite value there. If it was not measured, leave the cell empty."
        )


def _exact_copies(labels: pd.Index, rows: np.ndarray) -> np.ndarray:
    copies = np.zeros(len(labels), dtype=bool)
    seen = set()
    for position in np.flatnonzero(labels.duplicated(keep=False)):
        content = labels[position], canonical_bytes(rows[position])
        copies[position] = content in seen
        seen.add(content)
    return copies


def canonical_bytes(values: np.ndarray) -> bytes:
    """Return the same bytes for equal values, whatever the sign of a zero or of a NaN."""
    return np.where(np.isnan(values), np.nan, values + 0.0).tobytes()


def settle_repeats(
    frame: pd.DataFrame,
    record: Provenance,
    repeats: Repeats,
    hint: str = "",
    *,
    replicates: bool = False,
    what: str = "rows",
) -> pd.DataFrame:
    """Leave one row for each label: drop exact copies, and combine rows that disagree by the stated rule.

    ``replicates`` are separate measurements, which count even where they agree, and may fill each other's gaps.
    """
    copies = np.zeros(len(frame), dtype=bool) if replicates else _exact_copies(frame.index, frame.to_numpy())
    if copies.any():
        record.note(f"Dropped {count(copies.sum(), 'row')} that repeated another exactly.", _names(frame.index[copies]))
        frame = frame[~copies]
    if frame.index.is_unique:
        return frame
    groups = frame.groupby(level=list(range(frame.index.nlevels)), sort=False)
    differ = (groups.max() > groups.min()).any(axis=1) if replicates else groups.size() > 1
    conflicts = _names(differ.index[differ])
    if not conflicts:
        return groups.first()
    if record.measure.classes and repeats != "first":
        raise InputError(
            f"{record.topic}: repeated {what} for {some(conflicts)} give different classes. Remove the repeats, or "
            "read the file with repeats='first'."
        )
    if repeats == "error":
        raise InputError(
            f"{record.topic}: repeated {what} for {some(conflicts)} have conflicting values. Remove the repeats, or "
            f"state a rule when reading the file: repeats='mean', 'median' or 'first'.{hint}"
        )
    record.note(f"Took the {repeats} of conflicting repeats in {count(len(conflicts), 'case')}.", conflicts, by="user")
    return groups.agg(repeats)


def _names(labels: pd.Index) -> list[str]:
    return sorted({label if isinstance(label, str) else " / ".join(label) for label in labels})


def _number_repeated_keys(frame: pd.DataFrame, record: Provenance, noun: str) -> pd.DataFrame:
    copies = _exact_copies(frame.columns, frame.to_numpy().T) & (frame.columns != "")
    if copies.any():
        record.note(f"Dropped {count(copies.sum(), noun)} that repeated another exactly.", frame.columns[copies])
        frame = frame.loc[:, ~copies]
    keys = frame.columns.tolist()
    taken = set(keys)
    numbers = Counter[str]()
    renamed = []
    for position in np.flatnonzero(frame.columns.duplicated(keep=False) | (frame.columns == "")):
        name = keys[position]
        while keys[position] in taken:
            numbers[name] += 1
            keys[position] = f"{name or 'unnamed'} #{numbers[name]}"
        renamed.append(keys[position])
        if name in record.symbols or not name:
            record.symbols[keys[position]] = record.symbols.get(name, ())
    if renamed:
        record.note(f"Numbered {count(len(renamed), noun)} with a repeated or empty name, to keep each apart.", renamed)
        frame.columns = keys
    return frame


def warn_of_dates(keys: Sequence[str], record: Provenance) -> None:
    """Record, and warn once of, the features that a spreadsheet may have renamed."""
    known = {item for decision in record.decisions if "like a date" in decision.choice for item in decision.items}
    dates = [key for key in keys if looks_like_date(key) and key not in known]
    if dates:
        choice = f"Kept {count(len(dates), 'feature')} named like a date, unchanged: {some(dates, 30)}."
        why = "Spreadsheets turn genes such as MARCH1 into dates, and the date does not say which gene it was."
        record.note(choice, dates, why=why)
        warnings.warn(f"{record.topic}: {choice} {why}", stacklevel=2)
