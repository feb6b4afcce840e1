"""Squared-error scores and correlations."""

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.metrics.shapes import Score, as_score, centred, paired, ranks, ratio


def mse(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """Mean squared error.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.metrics.mse([1, 2, np.nan], [1, 4, 9])
    2.0
    >>> pcs.metrics.mse([1, 2], [[1, 2], [1, 4]])
    array([0., 2.])
    """
    y, p = paired(observed, predicted)
    seen = ~np.isnan(y)
    return as_score(ratio(_squared_error(y, p, seen), seen.sum(axis=-1)))


def r2(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """One minus the mean squared error over the observed variance (divisor n); NaN for a constant response.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.metrics.r2([1, 2, 3], [1, 2, 4])
    0.5
    """
    y, p = paired(observed, predicted)
    seen = ~np.isnan(y)
    return as_score(1 - ratio(_squared_error(y, p, seen), _scatter(y, seen)))


def wrmse(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """The SGSR paper's error: RMSE over the root of the mean of the two sample variances (divisor n - 1).

    Lower is better. It rewards predictions that spread widely, so read it beside `r2`.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.metrics.wrmse([1, 2, 3], [2, 3, 4])
    1.0
    """
    y, p = paired(observed, predicted)
    seen = ~np.isnan(y)
    n = seen.sum(axis=-1)
    variance = ratio(_scatter(y, seen) + _scatter(p, seen), 2 * (n - 1))
    return as_score(np.sqrt(ratio(_squared_error(y, p, seen), n * variance)))


def pearson(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """Pearson's correlation; NaN if either side is constant.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.metrics.pearson([1, 2, 3], [1, 3, 2])
    0.5
    """
    y, p = paired(observed, predicted)
    return _correlation(y, p, ~np.isnan(y))


def spearman(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """Spearman's correlation, with ties at their mean rank; NaN if either side is constant.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.metrics.spearman([1, 2, 3], [1, 10, 1000])
    1.0
    """
    y, p = paired(observed, predicted)
    seen = ~np.isnan(y)
    return _correlation(ranks(y), ranks(np.where(seen, p, np.nan)), seen)


def _squared_error(y: np.ndarray, p: np.ndarray, seen: np.ndarray) -> np.ndarray:
    error = np.where(seen, y - p, 0.0)
    return np.vecdot(error, error)


def _scatter(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    deviation = centred(values, seen)
    return np.vecdot(deviation, deviation)


def _correlation(y: np.ndarray, p: np.ndarray, seen: np.ndarray) -> Score:
    y, p = centred(y, seen), centred(p, seen)
    return as_score(ratio(np.vecdot(y, p), np.sqrt(np.vecdot(y, y) * np.vecdot(p, p))).clip(-1, 1))
