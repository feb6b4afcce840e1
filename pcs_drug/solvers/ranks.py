"""What a forest needs to know about a matrix, whatever the response."""

from typing import NamedTuple

import numpy as np
from numba import njit

_BLOCK = 64  # columns ranked at a time, so that they stay in cache


class Ranks(NamedTuple):
    """Each column's values as 0, 1, 2, ... in increasing order, equal values sharing a rank."""

    table: np.ndarray  # (columns, rows)
    levels: np.ndarray  # the number of distinct values in each column


def rank_columns(X: np.ndarray) -> Ranks:
    """Rank every column of ``X``.

    >>> rank_columns(np.array([[0.5], [-1.0], [0.5]])).table
    array([[1, 0, 1]], dtype=uint16)
    """
    n, p = X.shape
    ranks = Ranks(np.empty((p, n), np.uint16 if n <= 2**16 else np.uint32), np.empty(p, np.int32))
    for start in range(0, p, _BLOCK):
        block = slice(start, start + _BLOCK)
        columns = X[:, block].T.copy()
        _number(columns, columns.argsort(), ranks.table[block], ranks.levels[block])
    return ranks


@njit(cache=True)
def _number(columns: np.ndarray, order: np.ndarray, table: np.ndarray, levels: np.ndarray) -> None:
    for j in range(len(columns)):
        rank, previous = 0, columns[j, order[j, 0]]
        for i in order[j]:
            rank += columns[j, i] != previous
            table[j, i], previous = rank, columns[j, i]
        levels[j] = rank + 1


def rank_rows(X: np.ndarray) -> np.ndarray:
    """Number the rows of a C-ordered matrix by their content alone, so that identical rows share a number."""
    rows = X.view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel()
    return np.searchsorted(rows, rows, sorter=rows.argsort())
