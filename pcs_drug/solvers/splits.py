"""Score the candidate features of one tree node, ``WIDTH`` features at a time.

A node's rows carry their centred response and their weight as fixed-point integers, the two halves of one int64.
Integer sums do not depend on their order, so equal partitions get equal scores, whichever feature or method forms them.
A partition whose left side sums to s with weight w scores s² / (w (W - w)), in proportion to the squared error removed.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, int64, njit, uint64

from pcs_drug.solvers.lanes import WIDTH, halves, load, spread, store, to_float32, where
from pcs_drug.solvers.ranks import Ranks

#: Kernels allocate nothing, so they can do without reference counts, which would cost more than a small node's search.
kernel = njit(cache=True, error_model="numpy", _nrt=False)
helper = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

UNIT = 2**30  # a node's weights sum to this, and so do its absolute residuals
NO_SPLIT = -1.0  # the score of a feature that is constant in the node


class Search(NamedTuple):
    """Scratch space. The first three arrays are indexed by the order in which the node drew its features."""

    features: np.ndarray  # a permutation of the columns
    score: np.ndarray
    cut: np.ndarray  # the highest rank that goes left, or the threshold itself
    pairs: np.ndarray  # each row's residual and weight
    bins: np.ndarray  # (ranks, WIDTH) sums of pairs, left at zero between uses
    tile: np.ndarray  # (rows, WIDTH) ranks
    values: np.ndarray  # (rows, WIDTH) features
    rank: np.ndarray
    state: np.ndarray  # of the random numbers


def new_search(n: int, p: int, seed: int) -> Search:
    """Allocate the scratch space for an (n, p) matrix."""
    return Search(
        features=np.arange(p, dtype=np.uint32),
        score=np.empty(p + WIDTH, np.float32),
        cut=np.empty(p + WIDTH),
        rank=np.empty(p + WIDTH, np.int32),
        pairs=np.empty(n, np.int64),
        bins=_aligned_zeros(n, np.int64),
        tile=_aligned_zeros(n, np.int32),
        values=_aligned_zeros(n, np.float64),
        state=np.array([seed], np.uint64),
    )


def _aligned_zeros(rows: int, dtype: type) -> np.ndarray:
    """A flat (rows, WIDTH) array whose vectors do not straddle cache lines."""
    padded = np.zeros((rows + 1) * WIDTH, dtype)
    return padded[-padded.ctypes.data % 64 // padded.itemsize :][: rows * WIDTH]


@helper
def random_bits(state: np.ndarray) -> int:
    """32 random bits, from SplitMix64."""
    state[0] += uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(z >> uint64(32))


@helper
def random_below(state: np.ndarray, bound: int) -> int:
    return uint64(random_bits(state) * bound) >> uint64(32)


@helper
def _score(residual: Any, weight: Any) -> Any:
    """Score partitions by their left sides. An empty side gives 0 / 0, which wins no comparison."""
    total = to_float32(residual)
    return total * total / (to_float32(weight) * to_float32(spread(int32(UNIT)) - weight))


@helper
def _by_bins(ranks: Ranks, rows: np.ndarray, features: np.ndarray, levels: int, search: Search) -> tuple[Any, Any]:
    """Add each row to the bin of its rank, then pass over the bins in order: rows + levels steps."""
    bins, pairs = search.bins, search.pairs
    for lane in range(len(features)):
        column = ranks.table[features[lane]]
        for i in range(len(rows)):
            bins[uint64(column[rows[i]] * WIDTH + lane)] += pairs[i]
    best, cut = spread(float32(NO_SPLIT)), spread(int32(0))
    left = spread(int64(0))
    for level in range(levels):
        left = left + load(bins, level)
        store(bins, level, spread(int64(0)))
        residual, weight = halves(left)
        score = _score(residual, weight)
        better = score > best
        best, cut = where(better, score, best), where(better, spread(int32(level)), cut)
    return best, cut


@helper
def _by_pairs(ranks: Ranks, rows: np.ndarray, features: np.ndarray, search: Search) -> tuple[Any, Any]:
    """Try each row as the cut, and compare every row with it: rows² steps, with no sort and no branch."""
    tile, pairs = search.tile, search.pairs
    for lane in range(len(features)):
        column = ranks.table[features[lane]]
        for i in range(len(rows)):
            tile[uint64(i * WIDTH + lane)] = column[rows[i]]
    zero = spread(int32(0))
    best, cut = spread(float32(NO_SPLIT)), zero
    for i in range(len(rows)):
        level = load(tile, i)
        residual, weight = zero, zero
        for k in range(len(rows)):
            right = load(tile, k) > level
            residual = residual + where(right, spread(int32(pairs[k] >> 32)), zero)
            weight = weight + where(right, spread(int32(pairs[k])), zero)
        score = _score(residual, weight)
        better = (score > best) | ((score == best) & (cut > level))  # the lowest of equal cuts, as with bins
        best, cut = where(better, score, best), where(better, level, cut)
    return best, cut


@helper
def score_best_cuts(ranks: Ranks, rows: np.ndarray, start: int, stop: int, search: Search) -> None:
    """Find the best cut of each drawn feature from ``start`` to ``stop``, by the cheaper of two exact methods."""
    for first in range(start, stop, WIDTH):
        features = search.features[first : min(first + WIDTH, stop)]
        levels = 0
        for feature in features:
            levels = max(levels, ranks.levels[feature])
        if len(rows) ** 2 > 3 * levels:
            best, cut = _by_bins(ranks, rows, features, levels, search)
        else:
            best, cut = _by_pairs(ranks, rows, features, search)
        store(search.score[first:], 0, best)
        store(search.rank[first:], 0, cut)


@helper
def midpoint(X: np.ndarray, ranks: Ranks, rows: np.ndarray, feature: int, cut: int) -> float:
    """The threshold halfway between the node's values on either side of a cut."""
    column = ranks.table[feature]
    below, above, next_rank = rows[0], rows[0], len(column)
    for row in rows:
        rank = int64(column[row])
        below = row if rank == cut else below
        closer = (rank > cut) & (rank < next_rank)
        above, next_rank = (row if closer else above), (rank if closer else next_rank)
    low, high = X[below, feature], X[above, feature]
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@helper
def score_random_cuts(X: np.ndarray, rows: np.ndarray, start: int, stop: int, search: Search) -> None:
    """Score one threshold for each drawn feature, uniform over its range in the node."""
    values, pairs = search.values, search.pairs
    for first in range(start, stop, WIDTH):
        features = search.features[first : min(first + WIDTH, stop)]
        for i in range(len(rows)):
            line = X[rows[i]]
            for lane in range(len(features)):
                values[uint64(i * WIDTH + lane)] = line[features[lane]]
        low = high = load(values, 0)
        for i in range(1, len(rows)):
            value = load(values, i)
            low, high = where(low > value, value, low), where(value > high, value, high)
        cuts = search.cut[first:]
        for lane in range(len(features)):
            cuts[lane] = random_bits(search.state) / 2**32
        share = load(cuts, 0)
        cut = low + (share * high - share * low)
        cut = where(high > cut, cut, low)
        right = zero = spread(int64(0))
        for i in range(len(rows)):
            right = right + where(load(values, i) > cut, spread(pairs[i]), zero)
        residual, weight = halves(right)
        store(cuts, 0, cut)
        store(search.score[first:], 0, where(high > low, _score(residual, weight), spread(float32(NO_SPLIT))))
