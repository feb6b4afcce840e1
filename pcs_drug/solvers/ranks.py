"""What a forest needs to know about a matrix, whatever the response."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.simd import WIDTH, load, spread, store, where

_BLOCK = 64  # columns ranked at a time, so that they stay in cache
_FEW = 24  # distinct values in a column, as in copy numbers and mutations


class PackedRanks(NamedTuple):
    """Each column's values as 0, 1, 2, ... in increasing order, equal values sharing a rank.

    A forest on a wide matrix mostly waits for memory, so the ranks are packed as tightly as a power of two allows.
    """

    table: np.ndarray  # (words, columns) of 32 bits; a word is filled from its low end
    bits: int  # for each rank
    levels: np.ndarray  # the number of distinct values in each column


def rank_columns(X: np.ndarray) -> PackedRanks:
    """Rank every column of ``X``.

    >>> ranks = rank_columns(np.array([[0.5], [-1.0], [0.5], [7.0]]))
    >>> ranks.bits, f"{ranks.table[0, 0]:_b}"
    (2, '1001_0001')
    """
    n, p = X.shape
    plain = np.empty((p, n), np.uint16 if n <= 2**16 else np.uint32)
    levels = np.empty(p, np.int32)
    work = np.full((3, n + -n % WIDTH), -np.inf)
    distinct = np.empty(2 * n)
    for start in range(0, p, _BLOCK):
        block = slice(start, start + _BLOCK)
        columns = X[:, block].T.copy()
        if not _peel(columns, plain[block], levels[block], work):
            _look_up(columns, np.sort(columns), plain[block], levels[block], distinct)
    bits = next(bits for bits in (1, 2, 4, 8, 16, 32) if levels.max() <= 2**bits)
    table = np.empty((p, -(-n * bits // 32)), np.int32)
    _pack(plain, bits, table)
    return PackedRanks(table.T.copy(), bits, levels)


@kernel
def _peel(columns: np.ndarray, table: np.ndarray, levels: np.ndarray, work: np.ndarray) -> bool:
    """Rank without a sort, in one pass for each distinct value. Give up if a column has more than a few."""
    n = columns.shape[1]
    column, rank, least = work[0], work[1], work[2, :WIDTH]
    for j in range(len(columns)):
        for i in range(n):
            column[i] = columns[j, i]
            rank[i] = -1
        level = -np.inf
        levels[j] = -1
        while level < np.inf:
            if levels[j] == _FEW:
                return False
            following = nothing = spread(np.inf)
            for i in range(len(column) // WIDTH):
                above = load(column, i) > spread(level)
                store(rank, i, load(rank, i) + where(above, spread(1.0), spread(0.0)))
                value = where(above, load(column, i), nothing)
                following = where(following > value, value, following)
            store(least, 0, following)
            level = np.inf
            levels[j] = levels[j] + 1
            for element in range(WIDTH):
                level = min(level, least[element])
        for i in range(n):
            table[j, i] = np.int32(rank[i])
    return True


@kernel
def _look_up(
    columns: np.ndarray, ordered: np.ndarray, table: np.ndarray, levels: np.ndarray, distinct: np.ndarray
) -> None:
    """Bisect for all of a column's values in step. With many ties, sort and bisection beat argsort."""
    n = columns.shape[1]
    for j in range(len(columns)):
        column = columns[j]
        rank = table[j]
        last = uint64(0)
        previous = ordered[j, 0]
        for i in range(n):
            last += uint64(ordered[j, i] != previous)
            distinct[last] = previous = ordered[j, i]
            rank[i] = 0
        levels[j] = last + 1
        bits = 0
        while 1 << bits < levels[j]:
            bits += 1
        for i in range(levels[j], 1 << bits):
            distinct[i] = np.inf
        for bit in range(bits - 1, -1, -1):
            for i in range(n):
                rank[i] += (distinct[uint64(rank[i] + (1 << bit))] <= column[i]) << bit


@kernel
def _pack(plain: np.ndarray, bits: int, table: np.ndarray) -> None:
    per_word = 32 // bits
    for j in range(len(plain)):
        for word in range(table.shape[1]):
            ranks = plain[j, word * per_word : (word + 1) * per_word]
            packed = 0
            for i in range(len(ranks)):
                packed |= ranks[i] << (i * bits)
            table[j, word] = packed


def rank_rows(X: np.ndarray) -> np.ndarray:
    """Number the rows of a C-ordered matrix by their content alone, so that identical rows share a number."""
    rows = X.view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel()
    return np.searchsorted(rows, rows, sorter=rows.argsort())
