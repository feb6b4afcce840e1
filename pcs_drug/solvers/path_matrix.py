"""A feature matrix, prepared for the path solver. Nothing here depends on the response."""

from typing import NamedTuple

import numpy as np

from pcs_drug.solvers import twins
from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.products import dot_all
from pcs_drug.solvers.simd import aligned

#: Columns are transposed this many at a time.
TILE = 112


class PathColumns(NamedTuple):
    """The distinct columns of a matrix, as the kernels read them."""

    X: np.ndarray  #: the user's matrix, from which the columns of a final model are read exactly
    rows: np.ndarray  #: the rows in use
    source: np.ndarray  #: where in ``X`` each distinct column is
    copies: np.ndarray  #: how many columns of ``X`` it stands for
    length: np.ndarray  #: its length once centred
    unit: np.ndarray  #: (distinct, rows) in single precision, centred, of length one, and padded with zeros
    coarse: np.ndarray  #: ``unit`` rounded to 8 bits, for a first look: a quarter of the size, it may fit in the cache
    step: np.ndarray  #: what 1 stands for in each of its rows


class PathMatrix:
    """The chosen rows of a matrix, with constant columns left out and twins merged.

    Twins are columns that are equal up to shift, scale and sign, and have the same penalty factor. The distinct columns
    are ordered by their content, so no result depends on the order in which the user gave them.

    Attributes
    ----------
    columns
        The distinct columns.
    distinct
        For each column of ``X``, the distinct column that stands for it; -1 if it is constant.
    penalty
        The penalty factor of each distinct column, after those of ``X`` were rescaled to average one.
    """

    def __init__(self, X: np.ndarray, rows: np.ndarray, penalty_factor: np.ndarray | None = None) -> None:
        X = np.ascontiguousarray(X, dtype=np.float64).view()
        X.flags.writeable = False  # read-only and writable input then share one compiled kernel
        n = len(rows)
        p = X.shape[1]
        penalty = np.ones(p) if penalty_factor is None else penalty_factor / (penalty_factor.mean() or 1.0)

        sums = np.zeros((4, p))
        _sum_columns(X, rows, twins.probes(n), sums)
        length = np.sqrt(np.maximum(sums[1] - sums[0] ** 2 / n, 0))
        varying = np.flatnonzero(length)
        self._signed_length = np.copysign(length, sums[2])
        keys = sums[2:, varying] / self._signed_length[varying] + np.log1p(penalty[varying])
        source, self.distinct = twins.merge(keys, varying, p)
        self.penalty = penalty[source]
        unit = aligned(len(source), n, np.float32)
        tile = np.zeros((unit.shape[1], TILE), dtype=np.float32)
        scale = 1 / np.where(length > 0, length, 1)
        _copy_columns(X, rows, source, self.distinct, X[rows[0]] + sums[0] / n, scale, tile, unit)
        copies = np.bincount(self.distinct[varying]).astype(np.float64)
        coarse = np.empty(unit.shape, np.int8)
        step = np.empty(len(unit), np.float32)
        _round_columns(unit, unit.view(np.int32), coarse, step)
        self.columns = PathColumns(X, rows, source, copies, length[source], unit, coarse, step)

    def inverse_sd(self, weights: np.ndarray) -> np.ndarray:
        """Return 1 / SD of each ``unit`` column under each row of ``weights``, which sum to one; 0 for a constant."""
        unit = self.columns.unit
        padded = padded_rows(weights)
        mean, square = np.empty((2, len(weights), len(unit)), dtype=np.float32)
        dot_all(unit, padded, mean, squared=False)
        dot_all(unit, padded, square, squared=True)
        _invert_sd(unit, weights, mean, square)
        return square

    def spread(self, coef: np.ndarray) -> np.ndarray:
        """Turn coefficients of the distinct columns into coefficients of ``X``, shared equally among twins."""
        share = np.append(coef * self._signed_length[self.columns.source] / self.columns.copies, 0.0)[self.distinct]
        return np.divide(share, self._signed_length, out=np.zeros(len(share)), where=share != 0)


def padded_rows(vectors: np.ndarray) -> np.ndarray:
    """Copy vectors into the layout of ``PathColumns.unit``."""
    count, n = vectors.shape
    padded = aligned(count, n, np.float32)
    padded[:, :n] = vectors
    padded[:, n:] = 0
    return padded


@kernel(reorder=True)
def _sum_columns(X: np.ndarray, rows: np.ndarray, probes: np.ndarray, sums: np.ndarray) -> None:
    """Add up each column, its squares and its products with the probes, all relative to its first value."""
    origin = X[rows[0]]
    total = sums[0]
    squares = sums[1]
    first = sums[2]
    second = sums[3]
    for i in range(len(rows)):
        row = X[rows[i]]
        a = probes[0, i]
        b = probes[1, i]
        for j in range(len(row)):
            value = row[j] - origin[j]
            total[j] += value
            squares[j] += value * value
            first[j] += value * a
            second[j] += value * b


@kernel(reorder=True)
def _copy_columns(
    X: np.ndarray,
    rows: np.ndarray,
    source: np.ndarray,
    distinct: np.ndarray,
    mean: np.ndarray,
    scale: np.ndarray,
    tile: np.ndarray,
    unit: np.ndarray,
) -> None:
    """Transpose and scale, in tiles that stay in the cache."""
    n = len(rows)
    for start in range(0, X.shape[1], TILE):
        stop = min(start + TILE, X.shape[1])
        centre = mean[start:stop]
        factor = scale[start:stop]
        for i in range(n):
            row = X[rows[i], start:stop]
            out = tile[i]
            for j in range(len(row)):
                out[j] = (row[j] - centre[j]) * factor[j]
        for j in range(start, stop):
            if distinct[j] >= 0 and source[distinct[j]] == j:
                out = unit[distinct[j]]
                offset = np.uintp(j - start)
                for i in range(len(out)):
                    out[i] = tile[i, offset]


@kernel
def _round_columns(unit: np.ndarray, bits: np.ndarray, coarse: np.ndarray, step: np.ndarray) -> None:
    for j in range(len(unit)):
        largest = np.int32(0)
        for i in range(unit.shape[1]):  # without their signs, floats sort as their bits do, and this maximum vectorises
            largest = max(largest, np.int32(bits[j, i] & 0x7FFFFFFF))
        step[j] = np.int32(largest).view(np.float32) / 127
        scale = np.float32(1) / step[j]
        for i in range(unit.shape[1]):
            coarse[j, i] = np.int32(np.rint(unit[j, i] * scale))


@kernel(reorder=True)
def _invert_sd(unit: np.ndarray, weights: np.ndarray, mean: np.ndarray, square: np.ndarray) -> None:
    """Replace mean squares by 1 / SD. Where subtracting the squared mean would cancel, sum again with more care."""
    for k in range(len(weights)):
        weight = weights[k]
        anchor = 0
        while weight[anchor] == 0:
            anchor += 1
        for j in range(len(unit)):
            variance = square[k, j] - np.float64(mean[k, j]) * mean[k, j]
            if variance < 0.1 * square[k, j]:
                total = squares = 0.0
                for i in range(len(weight)):
                    value = np.float64(unit[j, i]) - unit[j, anchor]
                    total += weight[i] * value
                    squares += weight[i] * value * value
                variance = squares - total * total
            square[k, j] = 1 / np.sqrt(variance) if variance > 0 else 0.0
