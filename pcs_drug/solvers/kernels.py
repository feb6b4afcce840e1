"""Weighted standardisation, Gaussian kernels, and how well a kernel agrees with the responses."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

#: So many values stay in a core's cache between the passes over them.
_BLOCK = 2**15


def column_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Cut a matrix into blocks of columns, each small enough to be worked on within the cache."""
    width = max(64, _BLOCK // max(n_rows, 1))
    return [slice(start, start + width) for start in range(0, n_columns, width)]


class Scaling(NamedTuple):
    """Maps each column to mean 0 and variance 1, and a constant column to 0."""

    mean: np.ndarray
    inverse_sd: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, weight: np.ndarray, ddof: int = 0) -> Self:
        """Measure the rows of ``X``, each counted ``weight`` > 0 times."""
        return cls.standardise(X, np.arange(len(X)), weight, ddof)[0]

    @classmethod
    def standardise(
        cls, X: np.ndarray, rows: np.ndarray, weight: np.ndarray, ddof: int = 0, precision: DTypeLike = np.float64
    ) -> tuple[Self, np.ndarray]:
        """Measure those rows of ``X``, and also return them standardised, in that precision."""
        total = weight.sum()
        Z = np.empty((len(rows), X.shape[1]), precision)
        scaling = cls(X[rows[0]].astype(np.float64), np.empty(X.shape[1]))
        for span in column_blocks(*Z.shape):
            block = X[rows, span].astype(np.float64, copy=False)
            block -= scaling.mean[span]  # one of its own values, so that a constant column centres to exactly zero
            shift = weight @ block / total
            block -= shift
            variance = weight @ np.square(block) / (total - ddof if total > ddof else total)
            scaling.mean[span] += shift
            scaling.inverse_sd[span] = 1 / np.sqrt(np.where(variance > 0, variance, np.inf))
            block *= scaling.inverse_sd[span]
            Z[:, span] = block
        return scaling, Z

    @property
    def n_varying(self) -> int:
        """The number of columns that are not constant, or 1 if all are."""
        return max(1, int(np.count_nonzero(self.inverse_sd)))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) * self.inverse_sd


def gaussian_kernel(A: np.ndarray, B: np.ndarray, width: float) -> np.ndarray:
    """Return ``exp(-|a - b|^2 / width)`` for each row of ``A`` and each row of ``B``."""
    kernel = A @ B.T  # all that follows works in place, since a kernel of many lines is large
    kernel -= np.vecdot(A, A)[:, None] / 2
    kernel -= np.vecdot(B, B) / 2
    kernel *= 2 / width
    return np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)


def alignments(kernels: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Correlate each centred kernel with the similarity of responses, over pairs of different lines.

    The best kernel scores 1, and one that disagrees 0. If none agrees, all score 1.
    """
    share = weight / weight.sum()
    known = np.nan_to_num(Y)
    centred = kernels - (kernels @ share)[:, :, None]
    centred -= (share @ centred)[:, None, :]
    first, second = np.triu_indices(len(Y), 1)
    pairs = centred[:, first, second]
    pair_weight = share[first] * share[second]
    if not pair_weight.size:
        return np.ones(len(kernels))
    pairs -= np.average(pairs, axis=1, weights=pair_weight, keepdims=True)
    covariance = pairs @ (pair_weight * (known @ known.T)[first, second])
    agreement = np.maximum(covariance, 0) / np.sqrt(pairs**2 @ pair_weight + 1e-12)
    return agreement / agreement.max() if agreement.max() > 1e-8 else np.ones(len(kernels))
