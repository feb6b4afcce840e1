"""What a fit leaves behind: plain data that turns measurements into predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from scipy.special import expit

from pcs_drug.errors import InputError
from pcs_drug.metrics.outcomes import Outcome
from pcs_drug.models.regressor import Matrix


@dataclass(frozen=True, eq=False)
class NamedColumns:
    """A user's fitted transformer, which is shown its features and its cell lines by name."""

    transformer: Any
    names: np.ndarray

    def apply(self, X: np.ndarray, lines: np.ndarray | None = None) -> np.ndarray:
        return self.transform(X, lines)[1]

    def transform(self, X: np.ndarray, lines: np.ndarray | None) -> tuple[Any, np.ndarray]:
        """Return the transformer's own output, and the same as a matrix whose rows are in the order of ``X``."""
        given = as_frame(X, self.names, lines)
        index = given.index
        output = self.transformer.transform(given)
        if np.shape(output)[:1] != (len(X),):
            raise InputError(f"The preprocessing step {self.transformer!r} must return a row for each cell line.")
        is_labelled = isinstance(output, pd.DataFrame) and index.isin(output.index).all()
        if is_labelled and not output.index.equals(index):  # sorting or grouping has moved the rows
            output = output.iloc[output.index.argsort(kind="stable")[index.argsort(kind="stable").argsort()]]
        return output, self._as_matrix(output)

    def _as_matrix(self, output: Any) -> np.ndarray:
        X = np.array(output.toarray() if issparse(output) else output, dtype=np.float64, order="C")
        if np.isinf(X).any():
            raise InputError(f"The preprocessing step {self.transformer!r} gave infinite values.")
        return X


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """The fitted steps of a view: each table's own, then those of the tables side by side."""

    features: Mapping[str, np.ndarray]  #: by table, the names of the columns that it takes
    by_table: Mapping[str, tuple[Any, ...]]
    joined: tuple[Any, ...] = ()

    def apply(self, tables: Mapping[str, np.ndarray], lines: np.ndarray | None = None) -> np.ndarray:
        """Preprocess lines, given as a row of each table. Values may be missing. ``lines`` are their ids."""
        parts = [_through(steps, tables[name], lines) for name, steps in self.by_table.items()]
        return _through(self.joined, parts[0] if len(parts) == 1 else np.hstack(parts), lines)


@dataclass(eq=False, slots=True)
class FittedPipeline:
    """A view's preprocessing and a model, fitted for some drugs. The pipelines of a resample share the former."""

    preprocessor: Preprocessor
    steps: tuple[Any, ...]  #: the model's own: the leading steps of a Pipeline
    estimator: Any
    drugs: tuple[str, ...]
    outcome: Outcome
    method: str = "predict"  #: the estimator's method that gives the prediction
    built_in: bool = False
    names: np.ndarray | None = None  #: its columns' names, if it takes a DataFrame
    calibration: tuple[float, float] | None = None  #: the slope and intercept that turn its scores into log odds

    @property
    def binary(self) -> bool:
        return self.outcome.binary

    def predict(self, tables: Mapping[str, np.ndarray], lines: np.ndarray | None = None) -> np.ndarray:
        """Return (lines, drugs) predictions. For a binary outcome they are probabilities."""
        return self.predict_prepared(self.preprocessor.apply(tables, lines), lines)

    def predict_prepared(self, X: np.ndarray | Matrix, lines: np.ndarray | None = None) -> np.ndarray:
        """Predict from what `preprocessor` has given. Through a `Matrix`, built-in models share their work on it."""
        if self.steps or not isinstance(X, Matrix):
            X = _through(self.steps, X.values if isinstance(X, Matrix) else X, lines)
        predicted = self.raw(X, lines)
        if self.calibration is None:
            return self.outcome.bounded(predicted)
        slope, intercept = self.calibration
        return expit(slope * predicted + intercept)

    def raw(self, X: np.ndarray | Matrix, lines: np.ndarray | None = None) -> np.ndarray:
        """Return the estimator's own (lines, drugs) output, given what all the steps have made of the features."""
        matrix = X if isinstance(X, Matrix) else Matrix(X)
        X = matrix.values
        given = matrix if self.built_in else X.copy() if self.names is None else as_frame(X, self.names, lines)
        output = np.array(getattr(self.estimator, self.method)(given), dtype=float)
        if not np.isfinite(output).all():
            raise InputError("The model predicted missing or infinite values.")
        return (output[:, -1] if self.method == "predict_proba" else output).reshape(len(X), len(self.drugs))


def as_frame(X: np.ndarray, names: np.ndarray, lines: np.ndarray | None) -> pd.DataFrame:
    """Name the columns and the rows of a copy, which a user's code may change at will."""
    return pd.DataFrame(X, None if lines is None else lines.tolist(), names.tolist(), copy=True)


def _through(steps: Iterable[Any], X: np.ndarray, lines: np.ndarray | None) -> np.ndarray:
    X = np.ascontiguousarray(X, dtype=np.float64)
    for step in steps:
        X = step.apply(X, lines) if isinstance(step, NamedColumns) else step.apply(X)
    return X
