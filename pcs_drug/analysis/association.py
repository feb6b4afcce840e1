"""How features go with a response among lines of the same tissue."""

from typing import NamedTuple

import numpy as np

from pcs_drug.grid.grid import Grid
from pcs_drug.preprocessing import Log


class Association(NamedTuple):
    """For each feature, within tissues."""

    correlation: np.ndarray
    effect: np.ndarray  #: the change in response for one SD of the feature
    z: np.ndarray  #: the covariance, in SDs of its distribution under shuffles within tissues


class WithinTissues:
    """A feature matrix, prepared once for any number of responses. A missing value is its tissue's mean."""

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

    def adjusted(self) -> np.ndarray:
        """Return the features with what they share damped, so that one can no longer mask another.

        This is the score of a linear mixed model in which all features together explain half the variance.
        """
        norms = np.sqrt(self._squares.sum(axis=0))
        X = self._X / np.where(norms > 0, norms, 1)
        kinship = X @ X.T * len(X) / max((norms > 0).sum(), 1)
        return np.linalg.solve(kinship + np.eye(len(X)), X)

    def _centred(self, X: np.ndarray) -> np.ndarray:
        present = ~np.isnan(X)
        X = np.where(present, X, 0)
        means = (self._member @ X) / np.maximum(self._member @ present, 1)
        centred = (X - self._member.T @ means) * present
        # What rounding leaves of a feature that is constant within tissues is not variation.
        return centred * (np.abs(centred) > 1e-12 * np.abs(X))


def associate_one(x: np.ndarray, y: np.ndarray, tissue: np.ndarray) -> tuple[float, float, float]:
    """Return one feature's correlation, effect and z, on the lines that have both values."""
    both = ~np.isnan(x) & ~np.isnan(y)
    correlation, effect, z = WithinTissues(x[both, None], tissue[both]).associate(y[both])
    return correlation[0], effect[0], z[0]


def levels(table: np.ndarray) -> np.ndarray:
    """Log a table of raw counts, whose few largest values would otherwise decide every association."""
    return Log("counts").learn(table).apply(table)


def training_levels(grid: Grid, view: str) -> np.ndarray:
    """Return a view's `levels` for the lines that train in any split."""
    lines = grid.lines(view, "train")
    return np.hstack([levels(grid.arrays.tables[name].rows(lines)) for name in grid.view(view).tables])


def training_associations(grid: Grid, drug: str, view: str, X: np.ndarray) -> list[tuple[float, float, float]]:
    """Return `associate_one` for each of some columns of `training_levels`."""
    lines = grid.lines(view, "train")
    y = grid.arrays.response[lines, grid.arrays.drugs.index(drug)]
    return [associate_one(x, y, grid.arrays.tissue[lines]) for x in X.T]
