"""What the built-in estimators have in common, and what the engine may assume of them."""

from collections.abc import Callable, Hashable
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from pcs_drug.data.folds import deal_folds
from pcs_drug.errors import InputError
from pcs_drug.solvers.forms import Form

T = TypeVar("T")
# A screen can have a different pattern of missing responses for each of hundreds of drugs.
_RECENT = 4


class Matrix:
    """Features that are finite, C-ordered float64 and will not change, with what fits have derived from them.

    A built-in estimator takes one in place of ``X``. It then skips validation, and shares with other fits on the same
    matrix whatever does not depend on the response.
    """

    def __init__(self, values: np.ndarray, counts: np.ndarray | None = None) -> None:
        self.values = values
        self.counts = counts  #: a study's copies of each row, before those without a drug's response lose their weight
        self._derived: dict[Hashable, Any] = {}

    def once(self, name: Hashable, compute: Callable[[], T]) -> T:
        """Return ``compute()``, once for all fits. ``name`` must cover its every input but the matrix."""
        if name not in self._derived:
            self._derived[name] = compute()
        return self._derived[name]

    def recent(self, name: Hashable, key: Hashable, compute: Callable[[], T]) -> T:
        """Like `once`, for something large that varies with ``key``: only the last few are kept."""
        kept: dict[Hashable, T] = self.once(name, dict)
        kept[key] = kept.pop(key) if key in kept else compute()
        if len(kept) > _RECENT:
            del kept[next(iter(kept))]
        return kept[key]


def as_generator(random_state: Any) -> np.random.Generator:
    """Turn scikit-learn's ``random_state`` into a Generator."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def held_out_masks(
    cv: Any,
    y: np.ndarray,
    weight: np.ndarray,
    groups: ArrayLike | None,
    tissue: ArrayLike | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return boolean (folds, rows) masks of the training and of the held-out rows. Weightless rows are in neither.

    A number of folds is dealt at random, by group and within tissue; any other ``cv`` is scikit-learn's.
    """
    rows = np.flatnonzero(weight)
    if cv is None or isinstance(cv, Integral):
        n_folds = 5 if cv is None else int(cv)
        if n_folds < 2:
            raise InputError(f"cv must be at least 2, not {cv}.")
        units = rows if groups is None else _labels(groups, "groups", len(y))[rows]
        fold = deal_folds(units, None if tissue is None else _labels(tissue, "tissue", len(y))[rows], n_folds, rng)
        held_out = np.zeros((fold.max() + 1, len(y)), dtype=bool)
        held_out[fold, rows] = True
        train = ~held_out
    else:
        pairs = list(check_cv(cv).split(y[:, None], y, groups))
        train, held_out = np.zeros((2, len(pairs), len(y)), dtype=bool)
        for k, (fit_rows, score_rows) in enumerate(pairs):
            train[k, fit_rows] = held_out[k, score_rows] = True
    train = train & (weight > 0)
    held_out = held_out & (weight > 0)
    usable = train.any(axis=1) & held_out.any(axis=1)
    if not usable.any():
        raise InputError(f"Cross-validation needs at least two independent rows; got n_samples={len(rows)}.")
    return train[usable], held_out[usable]


def _labels(values: ArrayLike, name: str, n_rows: int) -> np.ndarray:
    labels = np.asarray(values)
    if labels.shape != (n_rows,):
        raise InputError(f"{name} must hold one label for each of the {n_rows} rows, but has shape {labels.shape}.")
    return labels.astype(str) if labels.dtype == object else labels  # text and missing labels do not sort together


class Regressor(RegressorMixin, BaseEstimator):
    """A built-in estimator.

    ``fit(X, y, sample_weight=None)`` reads weights as counts of copies, so a resample needs no new matrix and a row
    of weight zero has no influence. It leaves its parameters untouched. The engine also passes whichever of these
    keywords ``fit`` names:

    ``groups``, ``tissue``
        A label for each row.
    ``tables``, ``symbols``
        For each column, the omics table that it came from, and a tuple of its gene symbols.
    ``predicts``
        False if only the fit's feature weights will be read.
    """

    #: A joint model takes a (rows, drugs) response with missing values, and is fitted once for all drugs.
    joint: ClassVar[bool] = False
    #: True if a joint fit gives a drug the same result whichever others it has, so that they can be fitted in parts.
    separable: ClassVar[bool] = False
    #: False if a fit says nothing about single features, so that stability analysis need not run it.
    interpretable: ClassVar[bool] = True

    def summary(self) -> dict[str, Any]:
        """What the store should keep of a fit besides predictions and importances, as JSON values."""
        return {}

    def saved_form(self, rows: np.ndarray) -> Form:
        """Return the fit as plain arrays, for a predictor. It computes what ``predict`` does, with a column a drug.

        Parameters
        ----------
        rows : (rows of X,) array of int
            Where each row that ``fit`` was given stands among the predictor's training lines, which kernels share.
        """
        raise NotImplementedError(f"{type(self).__name__} has no saved form.")

    def _training_data(
        self, X: ArrayLike | Matrix, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Matrix, np.ndarray, np.ndarray]:
        if isinstance(X, Matrix):
            self.n_features_in_ = X.values.shape[1]
            weight = np.ones(len(X.values)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
            return X, np.asarray(y, dtype=np.float64), weight
        matrix = {"dtype": np.float64, "order": "C"}
        if self.joint:
            response = {**matrix, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
            features, target = validate_data(self, X, y, validate_separately=(matrix, response))
            if len(features) != len(target):
                raise InputError(
                    f"X has {len(features)} rows and y has {len(target)}: inconsistent numbers of samples."
                )
        else:
            features, target = validate_data(self, X, y, y_numeric=True, **matrix)
        weight = _check_sample_weight(sample_weight, features, dtype=np.float64, ensure_non_negative=True)
        if not weight.any():
            raise InputError("Sample weights are all zero: at least one weight must be positive.")
        return Matrix(features), np.ascontiguousarray(target, dtype=np.float64), weight

    def _validate_predict(self, X: ArrayLike | Matrix) -> np.ndarray:
        if isinstance(X, Matrix):
            return X.values
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64, order="C")
