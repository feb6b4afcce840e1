"""The structure of the data before any model. Only development lines are read: those that train or validate."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.extmath import randomized_svd

from pcs_drug.grid.grid import Grid
from pcs_drug.preprocessing import Impute, Log

MOST_FEATURES = 2000
_COMPONENTS = 20
#: Ward's tree takes time by the square of the lines, so of more it takes every few.
_MOST_CLUSTERED = 2000


class Measured(NamedTuple):
    """An omics table on the development lines, logged if it holds raw counts."""

    values: np.ndarray
    lines: np.ndarray
    logged: bool

    @classmethod
    def of(cls, grid: Grid, table: str) -> "Measured":
        lines = np.flatnonzero(grid.development & grid.arrays.measured([table]))
        measured = grid.arrays.tables[table].rows(lines)
        log = Log("counts").learn(measured)
        return cls(log.apply(measured), lines, log.logged_)


class Structure(NamedTuple):
    """The principal components of a table's most variable features."""

    components: np.ndarray  #: (lines, components)
    explained: np.ndarray  #: each component's share of the variance
    lines: pd.Index
    tissue: np.ndarray

    @classmethod
    def of(cls, grid: Grid, levels: Measured) -> "Structure | None":
        """Return None where the lines do not span a plane."""
        X = levels.values[:, ~np.isnan(levels.values).all(axis=0)]
        if min(X.shape) < 3:
            return None
        X = Impute().learn(X).apply(X)
        X = X[:, np.argsort(-X.var(axis=0), kind="stable")[:MOST_FEATURES]]
        X -= X.mean(axis=0)
        if not X.any():
            return None
        left, sizes, _ = randomized_svd(X, min(_COMPONENTS, *X.shape), random_state=0)
        samples = grid.data.samples.iloc[levels.lines]
        tissue = samples.get("tissue", pd.Series("", samples.index)).to_numpy(dtype=object)
        return cls(left * sizes, sizes**2 / (X**2).sum(), samples.index, tissue)

    def clusters(self) -> tuple[pd.DataFrame, float]:
        """Cut Ward's tree into a cluster per tissue. Return the counts by tissue, and the adjusted Rand index."""
        some = slice(None, None, 1 + len(self.tissue) // _MOST_CLUSTERED)
        tissue = self.tissue[some]
        cluster = fcluster(ward(self.components[some]), len(set(tissue)), "maxclust")
        return pd.crosstab(tissue, cluster), float(adjusted_rand_score(tissue, cluster))
