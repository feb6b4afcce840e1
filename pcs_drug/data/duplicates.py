"""Find the cell lines that a dataset holds twice, under two names."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pcs_drug.data.depth import RAW_LEVEL, RAW_SHARE
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import with_split
from pcs_drug.wording import count

#: Profiles are compared on this many of the more variable features, which are chosen on so many lines.
_FEATURES = 1000
_LINES_TO_CHOOSE = 300
#: With fewer features, lines may be close by chance, and only identical ones count.
_FEWEST_FOR_NEARLY = 20
#: Two lines are one if their squared distance is under this share of that to their `_NEIGHBOUR`th nearest lines.
_NEARLY = 0.15
_NEIGHBOUR = 5
#: With fewer features than this, the share is smaller in proportion.
_MANY = 100
#: Another table shows two lines to be different ones if they are further apart than this, on the same scale.
_DIFFERENT = 0.8
#: Identical values count if chance would give them to some pair of lines in under one table of this many.
_ODDS = 1000
#: The correlation from which two calls say in part the same.
_TOGETHER = 0.3
_ROUNDING = 1e-24
_BLOCK = 512


def with_duplicates_grouped(
    samples: pd.DataFrame, omics: Mapping[str, pd.DataFrame], record: Provenance
) -> pd.DataFrame:
    """Return the samples with one ``group`` for the lines that have the same or nearly the same profile.

    One table must show them to be alike, and no table may show them to be as unlike as unrelated lines.
    """
    profiles = [Profiles(table, samples.index) for table in omics.values()]
    pairs = np.unique(np.vstack([each.alike for each in profiles]), axis=0)
    groups = pd.factorize(samples["group"])[0]
    pairs = pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]]
    pairs = pairs[~np.any([each.differ(pairs) for each in profiles], axis=0)]
    if not len(pairs):
        return samples
    links = coo_array((np.ones(len(pairs)), tuple(groups[pairs].T)), shape=(groups.max() + 1,) * 2)
    merged = connected_components(links, directed=False)[1][groups]
    samples = samples.assign(group=samples["group"].groupby(merged).transform("min"))
    lines = samples.index[np.unique(pairs)]
    names = [" = ".join(together) for together in lines.groupby(samples["group"][lines]).values()]
    record.note(
        f"{count(len(lines), 'cell line')} have the same or nearly the same profile as another, and count as "
        f"{count(len(names), 'group')}: once in the evidence, and on one side of every split.",
        names,
        why="One line under two names would confirm itself. To keep them apart: "
        "Dataset(..., group_duplicates=False), or --no-group-duplicates.",
    )
    return with_split(samples, samples["split"], record) if "split" in samples else samples


class Profiles:
    """One table's lines, compared with each other on standardised features.

    Attributes
    ----------
    alike : ndarray of shape (pairs, 2)
        The positions, among ``lines``, of those that it cannot tell apart.
    """

    def __init__(self, table: pd.DataFrame, lines: pd.Index) -> None:
        X = _variable_features(table.to_numpy())
        positions = lines.get_indexer(table.index)
        self._row_of_line = table.index.get_indexer(lines)
        self._measured = (~np.isnan(X)).astype(np.float32)
        self._scores = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)).astype(np.float32)
        self._yardstick: np.ndarray | None = None
        pairs = _identical(X)
        if X.shape[1] >= _FEWEST_FOR_NEARLY and len(X) > 2 * _NEIGHBOUR:
            pairs = np.vstack([pairs, self._close(X)])
        # A line that was filled in with the features' means has no profile of its own.
        size = np.square(self._scores).sum(axis=1) / np.maximum(self._measured.sum(axis=1), 1)
        distinct = size > np.median(size) / 10
        self.alike = positions[np.sort(pairs[distinct[pairs].all(axis=1)], axis=1)]

    def differ(self, pairs: np.ndarray) -> np.ndarray:
        """Mark the (pairs, 2) of lines that are about as far from each other as from other lines."""
        rows = self._row_of_line[pairs]
        different = np.zeros(len(pairs), dtype=bool)
        if self._yardstick is not None:
            known = (rows >= 0).all(axis=1)
            first, second = rows[known].T
            shared = self._measured[first] * self._measured[second]
            squares = np.square(self._scores[first] - self._scores[second]) * shared
            distance = squares.sum(axis=1) / np.maximum(shared.sum(axis=1), 1)
            different[known] = distance > _DIFFERENT * np.maximum(self._yardstick[first], self._yardstick[second])
        return different

    def _close(self, X: np.ndarray) -> np.ndarray:
        """Return the pairs that are far closer than neighbours are, which a tissue's lines among themselves are not."""
        nearest = np.empty((len(X), _NEIGHBOUR), dtype=np.intp)
        distances = np.empty(nearest.shape)
        for start in range(0, len(X), _BLOCK):
            rows = np.arange(start, min(start + _BLOCK, len(X)))
            block = self._distances(rows).clip(min=0)
            block[rows - start, rows] = np.inf
            nearest[rows] = np.argpartition(block, _NEIGHBOUR - 1, axis=1)[:, :_NEIGHBOUR]
            distances[rows] = np.take_along_axis(block, nearest[rows], axis=1)
        self._yardstick = distances.max(axis=1)
        usual = np.minimum(self._yardstick, np.median(self._yardstick))
        bound = _NEARLY * min(1, X.shape[1] / _MANY) * np.minimum(usual[:, None], usual[nearest])
        first, place = np.nonzero((distances < bound) & np.isfinite(bound))
        pairs = np.column_stack([first, nearest[first, place]])
        if not _is_discrete(X):
            return pairs
        # Two nearly diploid lines are close too, but they differ in much of the little that is unusual in them.
        unusual = X[pairs] != np.nanmedian(X, axis=0)
        differing = np.abs(X[pairs[:, 0]] - X[pairs[:, 1]]) > 0
        pairs = pairs[differing.sum(axis=1) < _NEARLY * unusual.any(axis=1).sum(axis=1)]
        return pairs[_agree_beyond_chance(X, pairs)]

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        """Return the (rows, lines) mean squared differences over shared features; infinite if few are shared."""
        scores, measured = self._scores, self._measured
        products = scores[rows] @ scores.T
        squares = np.square(scores)
        if measured.all():
            sizes = squares.sum(axis=1)
            return (sizes[rows, None] + sizes - 2 * products) / scores.shape[1]
        n_shared = measured[rows] @ measured.T
        total = squares[rows] @ measured.T + measured[rows] @ squares.T - 2 * products
        enough = n_shared >= max(_FEWEST_FOR_NEARLY, np.median(n_shared) / 2)
        return np.where(enough, total / np.maximum(n_shared, 1), np.inf)


def _variable_features(X: np.ndarray) -> np.ndarray:
    """Return up to `_FEATURES` distinct columns from the more variable half, logged if they are on a raw scale."""
    sample = X[:: -(-len(X) // _LINES_TO_CHOOSE)]
    varying = np.flatnonzero(np.fmax.reduce(sample, axis=0) > np.fmin.reduce(sample, axis=0))
    scale = np.arcsinh if np.mean(sample > RAW_LEVEL) > RAW_SHARE else np.asarray
    variance = np.nanvar(scale(sample[:, varying]), axis=0)
    order = np.argsort(-variance, kind="stable")
    ranked = varying[order[variance[order] > _ROUNDING]][: max(_FEATURES, len(varying) // 2)]
    chosen = scale(X[:, ranked[:: max(1, len(ranked) // _FEATURES)][:_FEATURES]])
    distinct = {column.tobytes(): at for at, column in enumerate(chosen.T)}  # the genes of one segment say one thing
    return chosen[:, list(distinct.values())]


def _is_discrete(X: np.ndarray) -> bool:
    """Tell events and calls, in which unrelated lines mostly agree, from measurements."""
    return bool(np.mean(X[1:] == X[:-1]) > 0.3)


def _identical(X: np.ndarray) -> np.ndarray:
    """Pair each line with the first that has the same values, if chance cannot account for that."""
    first_with: dict[bytes, int] = {}
    first = np.array([first_with.setdefault(row.tobytes(), at) for at, row in enumerate(X)])
    pairs = np.column_stack([first, np.arange(len(X))])[first != np.arange(len(X))]
    return pairs[_agree_beyond_chance(X, pairs)]


def _agree_beyond_chance(X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Mark the pairs that share too many unusual values for chance.

    A value that a share f of the lines has counts -log f, and the sum must reach the log of the odds against any of
    the table's pairs. Calls that go together, such as those of one chromosome, count once between them.
    """
    if not len(pairs) or not X.shape[1]:
        return np.zeros(len(pairs), dtype=bool)
    table = pd.DataFrame(X)
    share = ((table.rank(method="max") - table.rank(method="min") + 1) / table.count()).to_numpy()
    first, second = pairs.T
    unusual = (X[first] == X[second]) & (share[first] < 0.5)
    weights = np.ones(X.shape[1])
    if _is_discrete(X):
        scores = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)).astype(np.float32)
        correlations = np.abs(scores.T @ scores) / len(X)
        common = (share < 0.5).sum(axis=0) >= 2 * _NEIGHBOUR  # two rare events correlate if one line has both
        together = (correlations > _TOGETHER) & common & common[:, None]
        weights /= np.maximum((correlations * together).sum(axis=0), 1)
    surprise = -np.log(np.where(unusual, share[first], 1)) @ weights
    n_pairs = len(X) ** 2 / 2
    sure = surprise > np.log(_ODDS * n_pairs)
    # Where many lines are surely there twice, it takes less to believe it of another.
    return surprise > np.log(10 * n_pairs / sure.sum()) if sure.sum() > _NEIGHBOUR else sure
