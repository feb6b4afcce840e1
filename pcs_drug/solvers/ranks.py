"""What a forest needs to know about a matrix, whatever the response."""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64

_BLOCK = 64  # columns ranked at a time, so that they stay in cache


class Ranks(NamedTuple):
    """Each column's values as 0, 1, 2, ... in increasing order, equal values sharing a rank."""

    table: np.ndarray  # column after column, in the smallest integer type that holds them
    levels: np.ndarray  # the number of distinct values in each column


def rank_columns(X: np.ndarray) -> Ranks:
    """Rank every column of ``X``.

    >>> rank_columns(np.array([[0.5], [-1.0], [0.5]])).table
    array([1, 0, 1], dtype=uint8)
    """
    n, p = X.shape
    table, levels = np.empty((p, n), np.uint16 if n <= 2**16 else np.uint32), np.empty(p, np.int32)
    for start in range(0, p, _BLOCK):
        block = slice(start, start + _BLOCK)
        columns = X[:, block].T.copy()
        _look_up(columns, np.sort(columns), table[block], levels[block])
    return Ranks(table.ravel().astype(np.min_scalar_type(levels.max() - 1), copy=False), levels)


@njit(cache=True)
def _look_up(columns: np.ndarray, ordered: np.ndarray, table: np.ndarray, levels: np.ndarray) -> None:
    """Bisect for all of a column's values in step. With many ties, sort and bisection beat argsort."""
    n = columns.shape[1]
    distinct = np.empty(2 * n)
    for j in range(len(columns)):
        column, rank = columns[j], table[j]
        last, previous = uint64(0), ordered[j, 0]
        for i in range(n):
            last += uint64(ordered[j, i] != previous)
            distinct[last] = previous = ordered[j, i]
            rank[i] = 0
        levels[j], bits = last + 1, 0
        while 1 << bits < levels[j]:
            bits += 1
        distinct[levels[j] : 1 << bits] = np.inf
        for bit in range(bits - 1, -1, -1):
            for i in range(n):
                rank[i] += (distinct[uint64(rank[i] + (1 << bit))] <= column[i]) << bit


def rank_rows(X: np.ndarray) -> np.ndarray:
    """Number the rows of a C-ordered matrix by their content alone, so that identical rows share a number."""
    rows = X.view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel()
    return np.searchsorted(rows, rows, sorter=rows.argsort())
