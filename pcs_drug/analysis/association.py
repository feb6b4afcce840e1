"""How features go with a response among lines of the same tissue."""

from typing import NamedTuple

import numpy as np


class Association(NamedTuple):
    """For each feature, within tissues."""

    correlation: np.ndarray
    effect: np.ndarray  #: the change in response for one SD of the feature
    z: np.ndarray  #: the covariance, in SDs of its distribution under shuffles within tissues


class WithinTissues:
    """A feature matrix, prepared once for any number of responses with the same missing values."""

    def __init__(self, X: np.ndarray, tissue: np.ndarray) -> None:
        self._member = (tissue == np.unique(tissue)[:, None]).astype(float)
        self._X = self._centred(X)
        self._squares = self._member @ self._X**2

    def associate(self, y: np.ndarray) -> Association:
        y = self._centred(y[:, None])[:, 0]
        freedom = self._member.sum(axis=1) - 1
        y_squares, x_squares, products = self._member @ y**2, self._squares.sum(axis=0), y @ self._X
        null_variance = (y_squares / np.maximum(freedom, 1)) @ self._squares
        scales = x_squares * y_squares.sum(), x_squares * freedom.sum(), null_variance
        return Association(*(np.divide(products, np.sqrt(s), out=np.zeros_like(s), where=s > 0) for s in scales))

    def _centred(self, X: np.ndarray) -> np.ndarray:
        """Subtract tissue means. A missing value becomes its tissue's mean."""
        present = ~np.isnan(X)
        X = np.where(present, X, 0)
        means = (self._member @ X) / np.maximum(self._member @ present, 1)
        centred = (X - self._member.T @ means) * present
        # What rounding leaves of a feature that is constant within tissues is not variation.
        return centred * (np.abs(centred) > 1e-12 * np.abs(X))
