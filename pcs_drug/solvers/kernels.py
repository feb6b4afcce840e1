"""Weighted standardisation, and the kernels built on it."""

from typing import NamedTuple, Self

import numpy as np


class Scaling(NamedTuple):
    """Maps each column to mean 0 and variance 1, and a constant column to 0."""

    mean: np.ndarray
    inverse_sd: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, weight: np.ndarray, ddof: int = 0) -> Self:
        """Measure the rows of ``X``, each counted ``weight`` > 0 times."""
        total = weight.sum()
        mean = weight @ X / total
        variance = weight @ (X - mean) ** 2 / (total - ddof if total > ddof else total)
        varies = (X[0] != X).any(axis=0) & (variance > 0)
        return cls(mean, varies / np.sqrt(np.where(varies, variance, 1)))

    @property
    def n_varying(self) -> int:
        """The number of columns that are not constant, or 1 if all are."""
        return max(1, int(np.count_nonzero(self.inverse_sd)))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) * self.inverse_sd


def gaussian_kernel(A: np.ndarray, B: np.ndarray, width: float) -> np.ndarray:
    """Return ``exp(-|a - b|^2 / width)`` for each row of ``A`` and each row of ``B``."""
    distance = np.einsum("ij,ij->i", A, A)[:, None] + np.einsum("ij,ij->i", B, B) - 2 * (A @ B.T)
    return np.exp(-np.maximum(distance, 0) / width)
