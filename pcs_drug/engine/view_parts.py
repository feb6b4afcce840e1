"""The parts of a view that are not whole omics tables: a column of the sample table, or a single feature."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.engine.arrays import SAMPLES, OmicsArray
from pcs_drug.engine.fingerprint import fingerprint
from pcs_drug.errors import InputError
from pcs_drug.preprocessing import Step
from pcs_drug.solvers.form_builders import columns
from pcs_drug.solvers.forms import Form
from pcs_drug.wording import some


class LabelsSeen(Step):
    """Keeps the 0/1 features of the labels that training lines have, so that others' labels leave no trace in a fit."""

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        self.kept_ = np.flatnonzero((X == 1).any(axis=0))
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X.take(np.asarray(self.kept_), axis=1)

    def saved_form(self) -> Form:
        return columns(self.kept_)


def view_part(data: Dataset, name: str) -> OmicsArray:
    """Return a sample column or a feature as a table of its own. ``table:name`` says where to look for it."""
    origin, column = _locate(data, name)
    if origin == SAMPLES:
        given = data.samples[column]
        lines = data.lines
        if given.isna().all():
            raise InputError(f"The sample column {column!r} has no values, so a view cannot use it.")
        levels = [] if given.dtype.kind == "f" else sorted(given.dropna().unique())
        features = np.array([f"{column}={level}" for level in levels] or [column])
        values = sample_features(data.samples, column, features)
        symbols = np.full(len(features), "")
    else:
        table = data.omics[origin]
        values = table[[column]].to_numpy()
        lines = table.index
        features = np.array([column])
        symbols = np.array(["\t".join(data.symbols(origin)[table.columns.get_loc(column)])])
    rows = lines.get_indexer(data.lines)
    digest = fingerprint(name, origin, values, rows, features, symbols)
    return OmicsArray(np.ascontiguousarray(values), rows, features, symbols, digest, origin, column)


def sample_features(samples: pd.DataFrame, column: str, features: Iterable[str]) -> np.ndarray:
    """Encode a sample column: numbers as they are, and labels as one 0/1 feature each. A missing value is NaN."""
    given = samples[column]
    features = list(features)
    if features == [column]:
        return given.to_numpy(dtype=float)[:, None]
    marks = (f"{column}=" + given.astype(str)).to_numpy()[:, None] == np.array(features, dtype=object)
    return np.where(given.isna().to_numpy()[:, None], np.nan, marks)


def _locate(data: Dataset, name: str) -> tuple[str, str]:
    samples = data.samples.columns
    if name in samples:
        return SAMPLES, name
    origin, _, rest = name.partition(":")
    if origin == SAMPLES and rest in samples:
        return SAMPLES, rest
    found = data.feature_called(name)
    if found is None:
        raise InputError(
            f"A view names {name!r}, which is not among the omics tables {list(data.omics)}, their features, or the "
            f"sample columns {some(samples, 20)}."
        )
    return found
