"""Grow regression trees on bootstrap samples, and predict from them."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from pcs_drug.solvers.lanes import WIDTH
from pcs_drug.solvers.ranks import Ranks
from pcs_drug.solvers.splits import (
    NO_SPLIT,
    UNIT,
    Search,
    helper,
    kernel,
    midpoint,
    new_search,
    random_below,
    score_best_cuts,
    score_random_cuts,
)

#: ``left`` counts from the tree's root, and the right child follows it. ``size`` is the number of in-bag copies that
#: the node split, 0 for a leaf, so a forest holds every forest with a larger ``min_split``. ``gain`` is the squared
#: error removed.
NODE = np.dtype(
    [("threshold", "f8"), ("value", "f8"), ("gain", "f8"), ("feature", "u4"), ("left", "u4"), ("size", "i8")]
)


class Sample(NamedTuple):
    """The training rows, as copies for the bootstrap to draw."""

    y: np.ndarray  # by row of X
    mass: np.ndarray  # by row of X: the weight of each of its copies
    copies: np.ndarray  # the row of X that each copy is; a row's copies are adjacent


class Forest(NamedTuple):
    """Trees laid end to end."""

    nodes: np.ndarray
    roots: np.ndarray  # where each tree starts, and where the last one ends
    in_bag: np.ndarray  # (trees, rows of X)


class _Bag(NamedTuple):
    """One tree's bootstrap sample, and the scratch space to partition it."""

    rows: np.ndarray  # each node is a stretch of these
    weight: np.ndarray  # by row of X
    size: np.ndarray  # by row of X: how many of its copies were drawn at all
    draws: np.ndarray  # by copy
    spare: np.ndarray
    pending: np.ndarray  # a stack of (node, start, stop)


def grow_forest(
    X: np.ndarray,
    ranks: Ranks | None,
    sample: Sample,
    *,
    n_trees: int,
    n_draws: int,
    min_split: int,
    bootstrap: bool,
    seed: int,
) -> Forest:
    """Grow trees that split on the best of ``n_draws`` features. Without ``ranks``, thresholds are random."""
    n, p = X.shape
    most_nodes = 2 * min(n, len(sample.copies))
    forest = Forest(np.empty(n_trees * most_nodes, NODE), np.zeros(n_trees + 1, np.int64), np.empty((n_trees, n), bool))
    bag = _Bag(
        rows=np.empty(n, np.uint32),
        weight=np.empty(n),
        size=np.empty(n, np.int64),
        draws=np.empty(len(sample.copies), np.int64),
        spare=np.empty(n, np.uint32),
        pending=np.empty((n + 1, 3), np.int64),
    )
    _grow_trees(_read_only(X), ranks, sample, n_draws, min_split, bootstrap, bag, new_search(n, p, seed), forest)
    return forest._replace(nodes=forest.nodes[: forest.roots[-1]])


def _read_only(array: np.ndarray) -> np.ndarray:
    """numba compiles a kernel again for a read-only argument, so these always get one."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _grow_trees(
    X: np.ndarray,
    ranks: Ranks | None,
    sample: Sample,
    n_draws: int,
    min_split: int,
    bootstrap: bool,
    bag: _Bag,
    search: Search,
    forest: Forest,
) -> None:
    for tree in range(len(forest.in_bag)):
        n_rows = _fill_bag(sample, bootstrap, search.state, bag)
        for row in range(len(X)):
            forest.in_bag[tree, row] = bag.size[row] > 0
        nodes = forest.nodes[forest.roots[tree] :]
        n_nodes, depth = 1, 1
        _push(bag.pending[0], int64(0), int64(0), n_rows)
        while depth:
            depth -= 1
            node, start, stop = nodes[bag.pending[depth, 0]], bag.pending[depth, 1], bag.pending[depth, 2]
            rows = bag.rows[start:stop]
            node.value, weight, size = _summarise(sample.y, rows, bag)
            node.threshold, node.gain, node.feature, node.left, node.size = 0.0, 0.0, 0, 0, 0
            if size < min_split:
                continue
            deviation = _fix_point(sample.y, rows, bag.weight, node.value, weight, search.pairs)
            if deviation == 0:
                continue
            score, feature, threshold = _choose_split(X, ranks, rows, n_draws, search)
            if score == NO_SPLIT:
                continue
            node.threshold, node.feature, node.left, node.size = threshold, feature, n_nodes, size
            node.gain = score * deviation * (deviation / weight)
            middle = start + _partition(X, rows, feature, threshold, bag.spare)
            _push(bag.pending[depth], n_nodes + 1, middle, stop)
            _push(bag.pending[depth + 1], n_nodes, start, middle)
            n_nodes, depth = n_nodes + 2, depth + 2
        forest.roots[tree + 1] = forest.roots[tree] + n_nodes


@helper
def _push(slot: np.ndarray, node: int, start: int, stop: int) -> None:
    slot[0], slot[1], slot[2] = node, start, stop


@helper
def _fill_bag(sample: Sample, bootstrap: bool, state: np.ndarray, bag: _Bag) -> int:
    """Draw as many copies as there are, with replacement. Return the number of rows drawn."""
    n_copies = len(sample.copies)
    for copy in range(n_copies):
        bag.draws[copy] = not bootstrap
    for _ in range(n_copies if bootstrap else 0):
        bag.draws[random_below(state, n_copies)] += 1
    for row in range(len(bag.size)):
        bag.weight[row], bag.size[row] = 0.0, 0
    n_rows = 0
    for copy in range(n_copies):
        row, drawn = sample.copies[copy], bag.draws[copy] > 0
        bag.spare[0] = row
        if n_rows < len(bag.rows):
            bag.rows[n_rows] = row
        n_rows += drawn & (bag.size[row] == 0)
        bag.size[row] += drawn
        bag.weight[row] += bag.draws[copy] * sample.mass[row]
    return n_rows


@helper
def _summarise(y: np.ndarray, rows: np.ndarray, bag: _Bag) -> tuple[float, float, int]:
    """Return a node's mean, which is exact for a constant response, its weight and its size."""
    origin, total, weight, size = y[rows[0]], 0.0, 0.0, 0
    for row in rows:
        total += bag.weight[row] * (y[row] - origin)
        weight += bag.weight[row]
        size += bag.size[row]
    return origin + total / weight, weight, size


@helper
def _fix_point(
    y: np.ndarray, rows: np.ndarray, weights: np.ndarray, mean: float, weight: float, pairs: np.ndarray
) -> float:
    """Write each row's residual and weight in fixed point, and return the sum of the absolute residuals.

    Rounding the running sums makes the totals exactly 0 and ``UNIT``. No weight rounds to zero.
    """
    deviation = 0.0
    for row in rows:
        deviation += weights[row] * abs(y[row] - mean)
    if deviation == 0:
        return deviation
    residual_scale, weight_scale = UNIT / deviation, (UNIT - len(rows)) / weight
    residuals, mass, previous = 0.0, 0.0, 0
    for i in range(len(rows) - 1):
        residuals += weights[rows[i]] * (y[rows[i]] - mean)
        mass += weights[rows[i]]
        running = (int64(residuals * residual_scale) << 32) + int64(mass * weight_scale) + i + 1
        pairs[i], previous = running - previous, running
    pairs[len(rows) - 1] = UNIT - previous
    return deviation


@helper
def _choose_split(
    X: np.ndarray, ranks: Ranks | None, rows: np.ndarray, n_draws: int, search: Search
) -> tuple[float, int, float]:
    """Return the score, feature and threshold of the best of ``n_draws`` random features.

    The first drawn wins a tie, so no column is favoured. If all are constant in the node, the draw goes on to the first
    that is not, as in scikit-learn.
    """
    features, scores = search.features, search.score
    start, stop, winner, best = 0, n_draws, 0, NO_SPLIT
    while best == NO_SPLIT and start < stop:
        for k in range(start, stop):
            other = uint64(k) + random_below(search.state, len(features) - k)
            features[uint64(k)], features[other] = features[other], features[uint64(k)]
        if ranks is None:
            score_random_cuts(X, rows, start, stop, search)
        else:
            score_best_cuts(ranks, rows, start, stop, search)
        for k in range(start, stop):
            if scores[uint64(k)] > best and (start == 0 or best == NO_SPLIT):
                winner, best = k, scores[uint64(k)]
        start, stop = stop, min(stop + WIDTH, len(features))
    feature = features[winner]
    if ranks is None:
        return best, feature, search.cut[winner]
    return best, feature, midpoint(X, ranks, rows, feature, search.rank[winner])


@helper
def _partition(X: np.ndarray, rows: np.ndarray, feature: int, threshold: float, spare: np.ndarray) -> int:
    """Move the rows that go left to the front, without a branch, and count them."""
    n_left, n_right = 0, 0
    for row in rows:
        rows[uint64(n_left)] = spare[uint64(n_right)] = row
        right = X[row, feature] > threshold
        n_left, n_right = n_left + 1 - right, n_right + right
    for i in range(n_right):
        rows[uint64(n_left + i)] = spare[i]
    return n_left


def predict(nodes: np.ndarray, roots: np.ndarray, X: np.ndarray, min_split: int, voters: np.ndarray) -> np.ndarray:
    """Average for each row the trees that the (trees, rows) mask ``voters`` names; NaN where it names none."""
    mean, votes = np.zeros((2, len(X)))
    walkers = np.empty((2, len(X) + 1), np.uint32)
    _vote(_read_only(nodes), _read_only(roots), _read_only(X), min_split, voters, walkers, mean, votes)
    return mean


@kernel
def _vote(
    nodes: np.ndarray,
    roots: np.ndarray,
    X: np.ndarray,
    min_split: int,
    voters: np.ndarray,
    walkers: np.ndarray,
    mean: np.ndarray,
    votes: np.ndarray,
) -> None:
    """All rows descend a tree together, a level at a time: no branch to mispredict, and their loads overlap."""
    active, position = walkers[0], walkers[1]
    for t in range(len(voters)):
        tree, n_active = nodes[roots[t] :], 0
        for row in range(len(X)):
            active[uint64(n_active)], position[row] = row, 0
            n_active += voters[t, row]
        while n_active:
            n_left = 0
            for row in active[:n_active]:
                node = tree[position[row]]
                descends = node.size >= min_split
                child = node.left + (X[row, node.feature] > node.threshold)
                position[row] += descends * (child - position[row])
                active[uint64(n_left)] = row
                n_left += descends
            n_active = n_left
        for row in range(len(X)):
            mean[row] += voters[t, row] * tree[position[row]].value
            votes[row] += voters[t, row]
    for row in range(len(X)):
        mean[row] /= votes[row]


def importances(forest: Forest, min_split: int, n_features: int) -> np.ndarray:
    """Each feature's share of the squared error that a tree removes, averaged over the trees that remove any."""
    gain = np.where(forest.nodes["size"] >= min_split, forest.nodes["gain"], 0.0)
    totals = np.add.reduceat(gain, forest.roots[:-1])
    gain /= np.repeat(np.where(totals > 0, totals, 1.0), np.diff(forest.roots))
    return np.bincount(forest.nodes["feature"], gain, n_features) / max(np.count_nonzero(totals), 1)
