"""The few largest entries of each row of a wide array."""

from math import isqrt

import numpy as np


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's ``count`` largest values, in ascending order. Ties at the cut go either way.

    They lie in the groups of columns that have the largest maxima, so only those are partitioned.

    >>> largest(np.sin(np.arange(1000))[None], 3)
    array([[322, 366, 699]])
    """
    n_rows, width = values.shape
    count = min(count, width)
    size = isqrt(width // count)
    if size == 1:
        return np.sort(np.argpartition(values, -count, axis=1)[:, -count:], axis=1)
    n_groups = width // size
    maxima = values[:, : size * n_groups].reshape(n_rows, size, n_groups).max(axis=1)
    groups = np.argpartition(maxima, -count, axis=1)[:, -count:]
    grouped = (groups[:, :, None] + n_groups * np.arange(size)).reshape(n_rows, count * size)
    columns = np.hstack([grouped, np.tile(np.arange(size * n_groups, width), (n_rows, 1))])
    best = np.argpartition(np.take_along_axis(values, columns, 1), -count, axis=1)[:, -count:]
    return np.sort(np.take_along_axis(columns, best, 1), axis=1)
