"""Choose the split of one tree node, scoring ``WIDTH`` features at a time.

A node's rows carry their centred response and their weight as fixed-point integers, the two halves of one int64.
Integer sums do not depend on their order, so equal partitions get equal scores, whichever feature or method forms them.
A side that sums to s with weight w gives the score s² / (w (W - w)), in proportion to the squared error removed.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, int64, uint32, uint64

from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.draws import Deck, draw, next_block, random_below, read_ranks
from pcs_drug.solvers.ranks import PackedRanks
from pcs_drug.solvers.simd import WIDTH, aligned, gather, halves, like, load, spread, store, where

NO_SPLIT = -1.0  # the score of a feature that is constant in the node
_UNIT = 2**30  # a node's weights sum to this, and so do its absolute residuals
_BIN_ROW, _BIN_LEVEL = 12, 4  # what binning costs for each row and each rank, in comparisons


class SplitScratch(NamedTuple):
    """Scratch space. The first four arrays are indexed by the order in which the node drew its features."""

    score: np.ndarray
    merit: np.ndarray  # the same memory as integers, which sort alike and whose maximum vectorises
    cut: np.ndarray  # the highest rank that goes left
    threshold: np.ndarray  # in place of the cut, when it is random
    pairs: np.ndarray  # each row's residual and weight
    parts: np.ndarray  # the same memory as int32: weight, residual, weight, ...
    bins: np.ndarray  # (ranks, WIDTH) sums of pairs, left at zero between uses
    tile: np.ndarray  # (rows, WIDTH) ranks
    ladder: np.ndarray  # (ranks, WIDTH): 0, 1, 2, ... in every element
    values: np.ndarray  # (rows, WIDTH) features
    state: np.ndarray  # of the random numbers


def new_search(n: int, p: int, seed: int) -> SplitScratch:
    """Allocate the scratch space for an (n, p) matrix."""
    pairs = np.empty(n, np.int64)
    bins = aligned(n, WIDTH, np.int64)
    ladder = aligned(n, WIDTH, np.int32)
    score = np.empty(p + WIDTH, np.float32)
    bins[:] = 0
    ladder[:] = np.arange(n)[:, None]
    return SplitScratch(
        score=score,
        merit=score.view(np.int32),
        cut=np.empty(p + WIDTH, np.int32),
        threshold=np.zeros(p + WIDTH),
        pairs=pairs,
        parts=pairs.view(np.int32),
        bins=bins.ravel(),
        tile=aligned(n, WIDTH, np.int32).ravel(),
        ladder=ladder.ravel(),
        values=aligned(n, WIDTH, np.float64),
        state=np.array([seed], np.uint64),
    )


@kernel(inner=True)
def encode_rows(
    y: np.ndarray, rows: np.ndarray, weights: np.ndarray, mean: float, weight: float, pairs: np.ndarray
) -> float:
    """Write a node's ``pairs``. Return the squared error that a score of 1 stands for: 0 for a constant response.

    Rounding the running sums makes the totals exactly 0 and ``_UNIT``. No weight rounds to zero.
    """
    deviation = 0.0
    for row in rows:
        deviation += weights[row] * abs(y[row] - mean)
    if deviation == 0:
        return deviation
    residual_scale = _UNIT / deviation
    weight_scale = (_UNIT - len(rows)) / weight
    residuals = 0.0
    mass = 0.0
    previous = 0
    for i in range(len(rows) - 1):
        residuals += weights[rows[i]] * (y[rows[i]] - mean)
        mass += weights[rows[i]]
        running = (int64(residuals * residual_scale) << 32) + int64(mass * weight_scale) + i + 1
        pairs[i] = running - previous
        previous = running
    pairs[len(rows) - 1] = _UNIT - previous
    return deviation * (deviation / weight)


@kernel(inner=True)
def choose_split(
    X: np.ndarray,
    y: np.ndarray,
    ranks: PackedRanks | None,
    deck: Deck,
    rows: np.ndarray,
    block: int,
    stride: int,
    search: SplitScratch,
) -> int:
    """Return the number of the draw that splits the encoded rows best, or -1 if no feature splits them.

    The first drawn wins a tie, so no column is favoured. If all are constant in the node, the draw goes on to the first
    that is not, as in scikit-learn.
    """
    perfect = _perfect_merit(y, rows, search) if len(rows) <= deck.few_rows else -1
    for first in range(0, len(deck.features), WIDTH):
        draw(deck, first, block, search.state)
        block = next_block(deck, block, stride)
        if ranks is None:
            _score_random_cuts(X, deck.drawn[first:], rows, first, search)
        else:
            _score_best_cuts(len(rows), read_ranks(deck, first, rows, search.tile), first, search)
        for k in range(first, min(first + WIDTH, deck.n_draws) if perfect >= 0 else 0):
            if search.merit[uint64(k)] >= perfect:
                return k
        if first + WIDTH >= deck.n_draws:
            best = int32(-1)
            for k in range(deck.n_draws if first < deck.n_draws else 0):
                best = max(best, search.merit[k])
            for k in range(0 if best >= 0 else first, min(first + WIDTH, len(deck.features))):
                if search.merit[uint64(k)] >= max(best, 0):
                    return k
    return -1


@kernel(inner=True)
def _perfect_merit(y: np.ndarray, rows: np.ndarray, search: SplitScratch) -> int:
    """Score the response as if it were a feature. None can beat that, and among a few rows one soon equals it."""
    for i in range(len(rows)):
        rank = 0
        for row in rows:
            rank += y[row] < y[rows[i]]
        store(search.tile, i, spread(int32(rank)))
    store(search.score, 0, _by_comparison(len(rows), search.ladder, len(rows) - 1, search)[0])
    return search.merit[0]


@kernel(inner=True)
def _score(residual: Any, weight: Any) -> Any:
    """Score partitions by one of their sides. An empty side gives 0 / 0, which wins no comparison."""
    floats = spread(float32(0))
    total = like(floats, residual)
    return total * total / (like(floats, weight) * like(floats, spread(int32(_UNIT)) - weight))


@kernel(inner=True)
def _score_best_cuts(n: int, levels: int, first: int, search: SplitScratch) -> None:
    """Find the best cut of each feature in the tile, by the cheapest of three exact methods."""
    n_cuts = min(n, levels - 1)
    if n * n_cuts > _BIN_ROW * n + _BIN_LEVEL * levels:
        best, cut = _by_bins(n, levels, search)
    else:
        best, cut = _by_comparison(n, search.tile if n_cuts == n else search.ladder, n_cuts, search)
    store(search.score[uint64(first) :], 0, best)
    store(search.cut[uint64(first) :], 0, cut)


@kernel(inner=True)
def _by_bins(n: int, levels: int, search: SplitScratch) -> tuple[Any, Any]:
    """Add each row to the bin of its rank, then pass over the bins in order: rows + levels steps."""
    for i in range(n):
        pair = search.pairs[i]
        for element in range(WIDTH):
            search.bins[uint64(uint32(search.tile[uint64(i * WIDTH + element)]) * WIDTH + element)] += pair
    best, cut = spread(float32(NO_SPLIT)), spread(int32(0))
    left = zero = spread(int64(0))
    for level in range(levels):
        left = left + load(search.bins, level)
        store(search.bins, level, zero)
        residual, weight = halves(left)
        score = _score(residual, weight)
        best, cut = where(score > best, score, best), where(score > best, spread(int32(level)), cut)
    return best, cut


@kernel(inner=True)
def _by_comparison(n: int, cuts: np.ndarray, n_cuts: int, search: SplitScratch) -> tuple[Any, Any]:
    """Compare every row with every cut, two cuts at a time: rows x cuts steps, with no sort and no branch."""
    zero, unsplit = spread(int32(0)), spread(float32(NO_SPLIT))
    best = unsplit
    cut = zero
    for i in range(0, n_cuts, 2):
        one = load(cuts, i)
        two = load(cuts, min(i + 1, n_cuts - 1))
        residual_one = weight_one = residual_two = weight_two = zero
        for k in range(n):
            rank = load(search.tile, k)
            weight = spread(search.parts[2 * k])
            residual = spread(search.parts[2 * k + 1])
            weight_one = where(rank > one, weight_one + weight, weight_one)
            residual_one = where(rank > one, residual_one + residual, residual_one)
            weight_two = where(rank > two, weight_two + weight, weight_two)
            residual_two = where(rank > two, residual_two + residual, residual_two)
        score = _score(residual_one, weight_one)
        score, level = _better(where(score > unsplit, score, unsplit), one, _score(residual_two, weight_two), two)
        best, cut = _better(best, cut, score, level)
    return best, cut


@kernel(inner=True)
def _better(best: Any, cut: Any, score: Any, level: Any) -> tuple[Any, Any]:
    cut = where(score == best, where(cut > level, level, cut), cut)  # the lowest of equal cuts, as with bins
    return where(score > best, score, best), where(score > best, level, cut)


@kernel(inner=True)
def _score_random_cuts(X: np.ndarray, features: np.ndarray, rows: np.ndarray, first: int, search: SplitScratch) -> None:
    """Score a vector of drawn features, each at one threshold that is uniform over its range in the node."""
    thresholds = search.threshold[first:]
    for element in range(WIDTH):
        thresholds[element] = random_below(search.state, 2**32) / 2**32
    low, high = spread(np.inf), spread(-np.inf)
    for i in range(len(rows)):
        value = gather(X, rows[i] * X.shape[1], features)
        store(search.values, i, value)
        low = where(low > value, value, low)
        high = where(value > high, value, high)
    share = load(thresholds, 0)
    threshold = low + (share * high - share * low)
    threshold = where(high > threshold, threshold, low)  # rounding must not empty the right side
    right = zero = spread(int64(0))
    for i in range(len(rows)):
        right = right + where(load(search.values, i) > threshold, spread(search.pairs[i]), zero)
    residual, weight = halves(right)
    score = _score(residual, weight)
    unsplit = spread(float32(NO_SPLIT))
    store(thresholds, 0, threshold)
    store(search.score[first:], 0, where(score > unsplit, score, unsplit))
