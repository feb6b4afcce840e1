"""What the models that fit all drugs at once have in common."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags

from pcs_drug.errors import InputError
from pcs_drug.models.regressor import Matrix, Regressor
from pcs_drug.models.rows import first_copies, label_codes
from pcs_drug.solvers.form_builders import chain, linear
from pcs_drug.solvers.forms import Beside, Form


class Panel(NamedTuple):
    """The training data of a joint fit: distinct lines, and the drugs whose response varies among them.

    Attributes
    ----------
    X
        The features, as given.
    Y
        The responses, standardised, and NaN where missing.
    weight
        The number of copies of each line.
    groups, tissue
        Numbers that label the lines. If none were given, each line is a group, and all are of one tissue.
    tables
        The columns of each omics table.
    """

    X: np.ndarray
    Y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    tissue: np.ndarray
    tables: dict[str, np.ndarray]


class JointRegressor(Regressor):
    """A model of a (rows, drugs) response with missing values, or of a single drug's vector.

    A drug whose observed responses are all equal is predicted as that value, and one with none as the mean of the
    other drugs' means.
    """

    joint = True
    interpretable = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return a row of predictions for each row of ``X``, or a vector if the response was one."""
        X = self._validate_predict(X)
        prediction = np.tile(self._mean, (len(X), 1))
        varies = self._sd > 0
        if varies.any():
            prediction[:, varies] += self._predict_standardised(X) * self._sd[varies]
        return prediction.reshape(len(X), *self._response_shape)

    def saved_form(self, rows: np.ndarray) -> Form:
        varies = self._sd > 0
        standardised = self._standardised_form(rows[self._rows]) if varies.any() else Beside(())
        return chain(standardised, linear(np.diag(self._sd)[varies], self._mean))

    def _standardised_form(self, rows: np.ndarray) -> Form:
        """Return the form of `_predict_standardised`. ``rows`` are the positions of the panel's lines."""
        raise NotImplementedError

    def _predict_standardised(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _require_counts(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < 1:
                raise InputError(f"{name} must be a positive whole number, not {value!r}.")

    def _panel(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        tables: ArrayLike | None,
        groups: ArrayLike | None = None,
        tissue: ArrayLike | None = None,
    ) -> Panel:
        """Validate the input of ``fit``, and remember the scale of each response."""
        if tables is None and isinstance(X, pd.DataFrame) and X.columns.nlevels > 1:
            tables = X.columns.get_level_values(0)
        matrix, y, weight = self._training_data(X, y, sample_weight)
        X = matrix.values
        self._response_shape = y.shape[1:]
        Y = y.reshape(len(X), -1)
        weight = np.where(np.isnan(Y).all(axis=1), 0, weight)
        if not weight.any():
            raise InputError("Every response is missing (NaN) in the rows that have weight.")
        rows, weight = _distinct_lines(X, Y, weight)
        self._rows = rows
        return Panel(
            X[rows],
            self._standardise(Y[rows], weight),
            weight,
            label_codes("groups", groups, len(X), rows) if groups is not None else np.arange(len(rows)),
            label_codes("tissue", tissue, len(X), rows) if tissue is not None else np.zeros(len(rows)),
            _columns_by_table(tables, X.shape[1]),
        )

    def _standardise(self, Y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        observed = np.ma.masked_invalid(Y)
        mean = np.ma.average(observed, axis=0, weights=weight)
        variance = np.ma.average((observed - mean) ** 2, axis=0, weights=weight)
        varies = np.ma.filled(observed.ptp(axis=0) > 0, False)
        self._mean = np.ma.filled(mean, mean.mean())
        self._sd = np.sqrt(np.ma.filled(variance, 0)) * varies
        return (Y - self._mean)[:, varies] / self._sd[varies]


def _distinct_lines(X: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge copies into weights, and sort, so that not even a random fit depends on how the rows were listed."""
    merged = np.bincount(first_copies(X, Y), weight)
    rows = np.array(sorted(np.flatnonzero(merged), key=lambda row: X[row].tobytes() + Y[row].tobytes()))
    return rows, merged[rows]


def _columns_by_table(tables: ArrayLike | None, n_columns: int) -> dict[str, np.ndarray]:
    if tables is None:
        return {"all": np.arange(n_columns)}
    codes = label_codes("tables", tables, n_columns)
    labels = np.asarray(tables, dtype=object)
    columns = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    return {str(labels[table[0]]): table for table in columns}


def fit_each_drug(
    model: Regressor, X: np.ndarray, Y: np.ndarray, weight: np.ndarray, rng: np.random.Generator, **keywords: Any
) -> list[Any]:
    """Fit a freshly seeded clone of ``model`` to the observed rows of each column of ``Y``."""
    matrix = Matrix(np.ascontiguousarray(X))
    clones = [clone(model).set_params(random_state=int(rng.integers(2**31))) for _ in Y.T]
    return [
        each.fit(matrix, np.nan_to_num(y), weight * ~np.isnan(y), **keywords)
        for each, y in zip(clones, Y.T, strict=True)
    ]


def predict_each_drug(models: list[Any], X: np.ndarray) -> np.ndarray:
    """Return a column for each model, from features that have been validated."""
    matrix = Matrix(np.ascontiguousarray(X))
    return np.reshape([model.predict(matrix) for model in models], (len(models), len(X))).T
