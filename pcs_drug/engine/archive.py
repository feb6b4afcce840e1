"""Read a store as tables, without the data or the code that filled it."""

import json
from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.engine.schema import (
    AS_MEASURED,
    KEY_BYTES,
    STUDY_ID_BYTES,
    ContextRow,
    FailureRow,
    OpeningRow,
    ResultRow,
    Row,
)
from pcs_drug.engine.seal import LineRecord
from pcs_drug.engine.store import Store
from pcs_drug.engine.task import Result
from pcs_drug.errors import InputError

_LABELS = [
    "purpose", "drug", "view", "split", "preprocessing", "perturbation", "shuffle", "shuffled_table", "model",
    "response",
]  # fmt: skip
#: The labels that are in a fit's own row. The others are its context's.
_IN_ROW = "drug", "model"
_ROWS: dict[str, Any] = {"results": ResultRow, "failures": FailureRow}


class StoredResults:
    """Everything in a store, whichever study wrote it.

    Each method takes labels as filters, such as ``drug="Erlotinib"`` or ``purpose="validation"``. The ``task`` column
    tells apart fits that have the same labels but differ in data, seed or code. There is a ``response`` column
    if any fit in the store is of another response than the measured one.
    """

    def __init__(self, store: Store, all_runs: bool = False) -> None:
        self._store = store
        self._all_runs = all_runs

    def tasks(self, **labels: Any) -> pd.DataFrame:
        """Return a row for each finished task and drug, with its time and the model's summary."""
        found = self._select("results", labels)
        rows = [(*fit, row.microseconds / 1e6, json.loads(row.summary)) for fit, _, row in found]
        return self._table(rows, "seconds", "summary")

    def failures(self, **labels: Any) -> pd.DataFrame:
        """Return a row for each failed task and drug, with its error."""
        rows = [(*fit, row.error) for fit, _, row in self._select("failures", labels)]
        return self._table(rows, "error")

    def predictions(self, **labels: Any) -> pd.DataFrame:
        """Return a row for each fit and held-out cell line."""
        fits, results, names = self._fits("lines", labels)
        columns = {"cell_line": names, "prediction": [result.prediction for result in results]}
        return _unnest(fits, columns).dropna(subset="prediction").reset_index(drop=True)

    def importances(self, **labels: Any) -> pd.DataFrame:
        """Return a row for each fit and feature that it used: a coefficient per SD, or an importance."""
        fits, results, names = self._fits("features", labels)
        used = [features[result.features] for features, result in zip(names, results, strict=True)]
        fits["kind"] = [result.kind for result in results]
        return _unnest(fits, {"feature": used, "weight": [result.weights for result in results]})

    def openings(self, inputs: bytes | None = None) -> pd.DataFrame:
        """Return a row for each time that a test set was read; with ``inputs``, for a study that has this hash."""
        openings = (OpeningRow(*row) for row in self._store.rows("openings"))
        rows = [
            (each.time, *map(json.loads, (each.lines, each.drugs, each.models)))
            for each in openings
            if inputs in (None, each.inputs)
        ]
        return pd.DataFrame(rows, columns=["time", "lines", "drugs", "models"])

    def learnt_from(self) -> list[str]:
        """Return the cell lines that have trained or validated a model, or given evidence, since format 2."""
        return sorted(line for line, *_ in self._store.rows("learnt"))

    def roles(self, data: Dataset) -> pd.Series:
        """Return a role for each of a dataset's lines, such that the test lines are those that the store kept sealed.

        Pass it to `Dataset.with_split`, to keep that test set in another store. If none is sealed, the test lines are
        all that the store has not learnt from.
        """
        return LineRecord(self._store, data).roles()

    def _table(self, rows: list[Row], *columns: str) -> pd.DataFrame:
        table = pd.DataFrame(rows, columns=["task", "run", *_LABELS, *columns])
        if all(context.response == AS_MEASURED for context in self._contexts().values()):
            table = table.drop(columns="response")
        return table if self._all_runs else table.drop(columns="run")

    def _contexts(self) -> dict[bytes, ContextRow]:
        rows = (ContextRow(*row) for row in self._store.rows("contexts"))
        return {row.id: row._replace(response=AS_MEASURED) if row.response is None else row for row in rows}

    def _fits(self, axis: str, labels: dict[str, Any]) -> tuple[pd.DataFrame, list[Result], list[np.ndarray]]:
        """Return each fit's labels and result, and the names of its ``lines`` or ``features``."""
        found = [(fit, getattr(context, axis), row.result()) for fit, context, row in self._select("results", labels)]
        lists = {key: np.array(json.loads(text), dtype=object) for key, text in self._store.rows("names")}
        if not all(key in lists for _, key, _ in found):
            raise self._store.damaged("a list of names is missing")
        fits = self._table([fit for fit, _, _ in found])
        return fits, [result for _, _, result in found], [lists[key] for _, key, _ in found]

    def _select(self, table: str, labels: dict[str, Any]) -> Iterator[tuple[Row, ContextRow, Any]]:
        """Yield the task and labels, the context and the whole row of each fit that has these labels."""
        unknown = set(labels) - set(_LABELS)
        if unknown:
            raise InputError(f"Cannot filter by {sorted(unknown)}; the labels are {_LABELS}.")
        in_row = {name: value for name, value in labels.items() if name in _IN_ROW}
        in_context = [(name, value) for name, value in labels.items() if name not in in_row]
        found = []
        latest_run: dict[Row, bytes] = {}
        for context, row in self._rows(table, in_row):
            if _run(row):
                latest_run[_series(context, row)] = _run(row)
            if all(getattr(context, name) == value for name, value in in_context):
                found.append((context, row))
        for context, row in found:
            if self._all_runs or not _run(row) or _run(row) == latest_run[_series(context, row)]:
                values = (getattr(row if name in _IN_ROW else context, name) for name in _LABELS)
                yield (row.task.hex(), _run(row).hex(), *values), context, row

    def _rows(self, table: str, labels: dict[str, Any]) -> Iterator[tuple[ContextRow, Any]]:
        contexts: dict[bytes, ContextRow] = {}
        for row in map(_ROWS[table]._make, self._store.rows(table, **labels)):
            if row.context not in contexts:  # a study that is running adds more
                contexts = self._contexts()
            if row.context not in contexts:
                raise self._store.damaged("a result has lost its labels")
            yield contexts[row.context], row


def _run(row: Any) -> bytes:
    """Return the id of the study that ran a user's code for this fit, or nothing if any study may reuse it."""
    return row.task[KEY_BYTES:] if len(row.task) == KEY_BYTES + STUDY_ID_BYTES else b""


def _series(context: ContextRow, row: Any) -> Row:
    """Return what a later run replaces as a whole, so that the resamples of two runs never mix."""
    return context.purpose, context.view, context.preprocessing, context.response, context.seed, row.drug, row.model


def read_store(path: str | PathLike[str], *, all_runs: bool = False) -> StoredResults:
    """Open a store for reading. This needs neither the dataset nor the models' code.

    Parameters
    ----------
    path
        The store's file.
    all_runs
        Your own code runs again in each study, and by default only its latest run is shown. True shows them all,
        oldest first, with a ``run`` column.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.read_store("ccle.pcs").predictions(purpose="validation", drug="Erlotinib")  # doctest: +SKIP
    """
    return StoredResults(Store.existing(path), all_runs)


def _unnest(fits: pd.DataFrame, columns: dict[str, list[np.ndarray]]) -> pd.DataFrame:
    lengths = [len(values) for values in next(iter(columns.values()))]
    long = fits.loc[fits.index.repeat(lengths)].reset_index(drop=True)
    return long.assign(**{name: np.concatenate(parts or [np.empty(0)]) for name, parts in columns.items()})
