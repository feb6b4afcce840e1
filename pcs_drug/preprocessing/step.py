"""What the preprocessing steps have in common, and what the engine may assume of them."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from pcs_drug.errors import InputError
from pcs_drug.solvers.forms import Form

_MATRIX: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_all_finite": "allow-nan"}


class NothingKept(InputError):
    """A filter has dropped every feature."""


class Step(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, ABC):
    """A built-in preprocessing step.

    `learn` and `apply` work on float64 arrays that may hold NaN. They do not validate them, and never write to them.
    `fit` and `transform` wrap the two in scikit-learn's validation.

    Attributes
    ----------
    kept_ : ndarray or None
        The ascending indices of the columns that the step keeps; None if it keeps all.
    """

    #: A supervised step reads the response, so drugs cannot share its result.
    supervised: ClassVar[bool] = False
    kept_: np.ndarray | None

    @abstractmethod
    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        """Learn from these rows. Ties between columns go by ``names``, or without them by position."""

    @abstractmethod
    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return the transformed rows in C order: ``X`` itself, if nothing changes."""

    def saved_form(self) -> Form:
        """Return what `apply` does as plain arrays, for a predictor. It must give the same digits."""
        raise NotImplementedError(f"{type(self).__name__} has no saved form.")

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from these rows. Only a supervised step reads ``y``: a vector or (rows, drugs), NaN where missing."""
        if self.supervised:
            features, response = validate_data(
                self, X, y, validate_separately=(_MATRIX, {**_MATRIX, "ensure_2d": False})
            )
            check_consistent_length(features, response)
        else:
            features = validate_data(self, X, **_MATRIX)
            response = None
        try:
            self.learn(features, response, getattr(self, "feature_names_in_", None))
        except NothingKept as problem:
            # scikit-learn expects a selector to warn and give no columns.
            warnings.warn(str(problem), stacklevel=2)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the transformed rows as a new array."""
        check_is_fitted(self, "kept_")
        features = validate_data(self, X, reset=False, **_MATRIX)
        result = self.apply(features)
        return result.copy() if result is features else result

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the kept columns."""
        names = super().get_feature_names_out(input_features)
        return names if self.kept_ is None else names[self.kept_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = tags.target_tags.multi_output = self.supervised
        return tags
