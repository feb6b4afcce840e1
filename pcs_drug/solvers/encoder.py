"""A trained encoder as plain arrays, so that predicting needs no torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Affine(NamedTuple):
    """The map ``x @ matrix + offset``."""

    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x @ self.matrix + self.offset


class Encoder(NamedTuple):
    """A branch with ELU units for each table, and the map from all their units to the latent mean."""

    branches: list[Affine]
    mean: Affine

    def __call__(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        hidden = np.hstack([branch(table) for branch, table in zip(self.branches, tables, strict=True)])
        return self.mean(np.maximum(hidden, 0) + np.expm1(np.minimum(hidden, 0)))
