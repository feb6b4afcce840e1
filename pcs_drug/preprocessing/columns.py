"""Column statistics that skip missing values, and pay for them only in the columns that have some.

Sums avoid BLAS, whose rounding depends on a column's position and would break ties by column order.
"""

import numpy as np


def means(X: np.ndarray) -> np.ndarray:
    """Each column's mean; zero if it has no values."""
    mean = X.mean(axis=0)
    gappy = np.isnan(mean)
    if gappy.any():
        mean[gappy] = moments(X[:, gappy])[0]
    return mean


def medians(X: np.ndarray) -> np.ndarray:
    """Each column's median; zero if it has no values."""
    n = len(X) - np.isnan(X).sum(axis=0)
    middle = np.take_along_axis(np.sort(X, axis=0), np.stack([(n - 1) // 2, n // 2]), axis=0)
    return np.where(n > 0, middle.mean(axis=0), 0.0)


def moments(X: np.ndarray, ddof: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance; zero where there are too few values. A constant's variance is exactly zero."""
    mean, variance = _moments_about(X[0], X - X[0], len(X), ddof)
    gappy = np.isnan(mean)
    if gappy.any():
        part = X[:, gappy]
        seen = ~np.isnan(part)
        origin = np.nan_to_num(np.fmax.reduce(part, axis=0))
        mean[gappy], variance[gappy] = _moments_about(origin, np.where(seen, part - origin, 0), seen.sum(axis=0), ddof)
    return mean, variance


def ranges(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value; NaN if it has none."""
    return np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)


def signed(X: np.ndarray) -> np.ndarray:
    """Mark the columns whose negative values are no strays: they reach far below zero, or are most of the column."""
    lowest, highest = ranges(X)
    marked = -lowest > 0.1 * np.maximum(highest, 0)
    unsure = (lowest < 0) & ~marked
    values = X[:, unsure]
    marked[unsure] = (values < 0).sum(axis=0) > (values >= 0).sum(axis=0)
    return marked


def filled(X: np.ndarray, values: np.ndarray) -> np.ndarray:
    """``X`` in C order, with each column's gaps set to its entry of ``values``."""
    missing = np.isnan(X)
    return np.ascontiguousarray(np.where(missing, values, X) if missing.any() else X)


def _moments_about(
    origin: np.ndarray, shifted: np.ndarray, n: int | np.ndarray, ddof: int
) -> tuple[np.ndarray, np.ndarray]:
    # The origin is one of the column's own values, which keeps this one-pass formula accurate.
    total, squares = shifted.sum(axis=0), np.einsum("ij,ij->j", shifted, shifted)
    return origin + total / np.maximum(n, 1), (n * squares - total**2) / np.maximum(n * (n - ddof), 1)
