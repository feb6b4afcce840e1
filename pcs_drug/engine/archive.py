"""Read a store as tables, without the data or the code that filled it."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.engine.store import RESULT_COLUMNS, Store, decode
from pcs_drug.errors import StoreError

_LABELS = ["purpose", "drug", "view", "split", "preprocessing", "perturbation", "shuffle", "shuffled_table", "model"]


class StoredResults:
    """Everything in a store, whichever study wrote it.

    Each method takes labels as filters, such as ``drug="Erlotinib"`` or ``purpose="validation"``. The ``task`` column
    tells apart fits that have the same labels but differ in data, seed or code.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def tasks(self, **labels: Any) -> pd.DataFrame:
        """Return a row for each finished task and drug, with its time and the model's summary."""
        tasks = self._select("results", ["seconds", "summary"], labels)
        return tasks.assign(summary=[json.loads(text) for text in tasks["summary"]])

    def failures(self, **labels: Any) -> pd.DataFrame:
        """Return a row for each failed task and drug, with its error."""
        return self._select("failures", ["error"], labels)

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

    def openings(self) -> pd.DataFrame:
        """Return a row for each time that a test set was read."""
        rows = self._store.query("SELECT time, lines, drugs, models FROM openings ORDER BY rowid")
        return pd.DataFrame(
            [(time, *map(json.loads, lists)) for time, *lists in rows], columns=["time", "lines", "drugs", "models"]
        )

    def _fits(self, axis: str, labels: dict[str, Any]) -> tuple[pd.DataFrame, list[Any], list[np.ndarray]]:
        stored = [f"r.{column}" for column in RESULT_COLUMNS.split(", ")]
        fits = self._select("results", [f"c.{axis}", *stored], labels)
        lists = {
            key: np.array(json.loads(text), dtype=object) for key, text in self._store.query("SELECT * FROM names")
        }
        results = [decode(*row) for row in fits[stored].itertuples(index=False)]
        return fits[["task", *_LABELS]].copy(), results, [lists[key] for key in fits[f"c.{axis}"]]

    def _select(self, table: str, columns: list[str], labels: dict[str, Any]) -> pd.DataFrame:
        if unknown := set(labels) - set(_LABELS):
            raise TypeError(f"Cannot filter by {sorted(unknown)}; the labels are {_LABELS}.")
        rows = self._store.query(
            f"SELECT lower(hex(task)), {', '.join(_LABELS + columns)} FROM {table} r JOIN contexts c ON c.id = r.context "
            f"WHERE {' AND '.join(['1', *(f'{name} IS ?' for name in labels)])} ORDER BY r.rowid",
            list(labels.values()),
        )
        return pd.DataFrame(rows, columns=["task", *_LABELS, *columns])


def read_store(path: str | PathLike[str]) -> StoredResults:
    """Open a store for reading. This needs neither the dataset nor the models' code.

    Examples
    --------
    >>> read_store("ccle.pcs").predictions(purpose="validation", drug="Erlotinib")  # doctest: +SKIP
    """
    if not Path(path).expanduser().is_file():
        raise StoreError(f"There is no store at {path}.")
    return StoredResults(Store(path))


def _unnest(fits: pd.DataFrame, columns: dict[str, list[np.ndarray]]) -> pd.DataFrame:
    lengths = [len(values) for values in next(iter(columns.values()))]
    long = fits.loc[fits.index.repeat(lengths)].reset_index(drop=True)
    return long.assign(**{name: np.concatenate(parts or [np.empty(0)]) for name, parts in columns.items()})
