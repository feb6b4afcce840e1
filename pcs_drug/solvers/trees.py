"""Grow regression trees on bootstrap samples, and predict from them."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.draws import Deck, fetch, new_deck, plan, random_below, rank_at, shuffle
from pcs_drug.solvers.ranks import PackedRanks
from pcs_drug.solvers.splits import SplitScratch, choose_split, encode_rows, new_search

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
    pending: np.ndarray  # by node: its stretch (once split, the rows nearest its cut), first block and stride


def grow_forest(
    X: np.ndarray,
    ranks: PackedRanks | None,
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
        rows=np.empty(n + 1, np.uint32),
        weight=np.empty(n),
        size=np.empty(n, np.int64),
        draws=np.empty(len(sample.copies), np.int64),
        spare=np.empty(n, np.uint32),
        pending=np.empty((most_nodes + 1, 4), np.int64),
    )
    deck = new_deck(p, ranks, n_draws)
    search = new_search(n, len(deck.features), seed)
    # Blocks serve until the roots have drawn half of them, so that few of the splits that matter most share any.
    period = 2 + p // (2 * n_draws) if len(deck.strides) else n_trees
    for first in range(0, n_trees, period):
        if len(deck.strides):
            shuffle(deck, ranks, search.state)
        some = Forest(forest.nodes, forest.roots[first:], forest.in_bag[first : first + period])
        _grow_trees(_read_only(X), ranks, deck, sample, min_split, bootstrap, bag, search, some)
    return forest._replace(nodes=forest.nodes[: forest.roots[-1]])


def _read_only(array: np.ndarray) -> np.ndarray:
    """numba compiles a kernel again for a read-only argument, so these always get one."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _grow_trees(
    X: np.ndarray,
    ranks: PackedRanks | None,
    deck: Deck,
    sample: Sample,
    min_split: int,
    bootstrap: bool,
    bag: _Bag,
    search: SplitScratch,
    forest: Forest,
) -> None:
    for tree in range(len(forest.in_bag)):
        n_rows = _fill_bag(sample, bootstrap, search.state, bag)
        for row in range(len(X)):
            forest.in_bag[tree, row] = bag.size[row] > 0
        root = forest.roots[tree]
        n_nodes = _grow_tree(X, ranks, deck, sample.y, n_rows, min_split, bag, search, forest.nodes[root:])
        forest.roots[tree + 1] = root + n_nodes


@kernel(inner=True)
def _grow_tree(
    X: np.ndarray,
    ranks: PackedRanks | None,
    deck: Deck,
    y: np.ndarray,
    n_rows: int,
    min_split: int,
    bag: _Bag,
    search: SplitScratch,
    nodes: np.ndarray,
) -> int:
    """Fill ``nodes`` level by level, and count them."""
    n_nodes = 1
    number = -1
    pending = bag.pending
    pending[0, 0] = 0
    pending[0, 1] = n_rows
    pending[0, 2], pending[0, 3] = plan(deck, search.state)
    while number + 1 < n_nodes:
        number += 1
        node = nodes[number]
        task = pending[number]
        soon = pending[min(number + 2, n_nodes - 1)]
        start, stop = task[0], task[1]
        rows = bag.rows[start:stop]
        if len(deck.strides) and soon[1] > soon[0] + 1:
            fetch(deck, bag.rows[soon[0] : soon[1]], soon[2], soon[3])
        node.value, weight, size = _summarise(y, rows, bag)
        node.threshold = 0.0
        node.gain = 0.0
        node.feature = 0
        node.left = 0
        node.size = 0
        if size < min_split:
            continue
        scale = encode_rows(y, rows, bag.weight, node.value, weight, search.pairs)
        best = choose_split(X, y, ranks, deck, rows, task[2], task[3], search) if scale > 0 else -1
        if best < 0:
            continue
        column = deck.drawn[best]
        node.gain = search.score[best] * scale
        node.feature = deck.features[column]
        node.left = n_nodes
        node.size = size
        if ranks is None:
            node.threshold = search.threshold[best]
            n_left = _partition(X, rows, node.feature, node.threshold, bag.spare)
        else:
            n_left, task[0], task[1] = _partition_by_rank(deck, rows, column, search.cut[best], bag.spare)
        for side in range(2):
            child = pending[n_nodes + side]
            child[0], child[1] = (start + n_left, stop) if side else (start, start + n_left)
            child[2], child[3] = plan(deck, search.state)
        n_nodes += 2
    if ranks is not None:
        _set_thresholds(X, nodes[:n_nodes], pending)
    return n_nodes


@kernel(inner=True)
def _fill_bag(sample: Sample, bootstrap: bool, state: np.ndarray, bag: _Bag) -> int:
    """Draw as many copies as there are, with replacement. Return the number of rows drawn."""
    n_copies = len(sample.copies)
    for copy in range(n_copies):
        bag.draws[copy] = not bootstrap
    for _ in range(n_copies if bootstrap else 0):
        bag.draws[uint64(random_below(state, n_copies))] += 1
    for row in range(len(bag.size)):
        bag.weight[row] = 0.0
        bag.size[row] = 0
    n_rows = 0
    for copy in range(n_copies):
        row = sample.copies[copy]
        drawn = bag.draws[copy] > 0
        bag.rows[uint64(n_rows)] = row  # kept only if it is counted, which saves a branch
        n_rows += drawn & (bag.size[row] == 0)
        bag.size[row] += drawn
        bag.weight[row] += bag.draws[copy] * sample.mass[row]
    return n_rows


@kernel(inner=True)
def _summarise(y: np.ndarray, rows: np.ndarray, bag: _Bag) -> tuple[float, float, int]:
    """Return a node's mean, which is exact for a constant response, its weight and its size."""
    origin = y[rows[0]]
    total = 0.0
    weight = 0.0
    size = 0
    for row in rows:
        total += bag.weight[row] * (y[row] - origin)
        weight += bag.weight[row]
        size += bag.size[row]
    return origin + total / weight, weight, size


@kernel(inner=True)
def _partition(X: np.ndarray, rows: np.ndarray, feature: int, threshold: float, spare: np.ndarray) -> int:
    """Move the rows that go left to the front, without a branch, and count them."""
    n_left = 0
    n_right = 0
    for row in rows:
        rows[uint64(n_left)] = spare[uint64(n_right)] = row
        right = X[row, feature] > threshold
        n_left = n_left + 1 - right
        n_right = n_right + right
    for i in range(n_right):
        rows[uint64(n_left + i)] = spare[i]
    return n_left


@kernel(inner=True)
def _partition_by_rank(deck: Deck, rows: np.ndarray, column: int, cut: int, spare: np.ndarray) -> tuple[int, int, int]:
    """Likewise, from ranks that are still in the cache. Also return the nearest row on either side of the cut."""
    n_left = 0
    n_right = 0
    below = 0
    above = 1 << 62
    for row in rows:
        rank = rank_at(deck, row, column)
        rows[uint64(n_left)] = spare[uint64(n_right)] = row
        right = int64(rank > cut)
        key = rank << 32 | int64(row)
        below = max(below, key & (right - 1))
        above = min(above, key | (1 - right) << 62)
        n_left = n_left + 1 - right
        n_right = n_right + right
    for i in range(n_right):
        rows[uint64(n_left + i)] = spare[i]
    return n_left, uint32(below), uint32(above)


@kernel(inner=True)
def _set_thresholds(X: np.ndarray, nodes: np.ndarray, nearest: np.ndarray) -> None:
    """Cut halfway between the nearest rows. In a loop of their own, the waits for these values overlap."""
    for number in range(len(nodes)):
        node = nodes[number]
        split = node.size > 0
        low, high = (
            X[uint64(nearest[number, 0] * split), node.feature],
            X[uint64(nearest[number, 1] * split), node.feature],
        )
        middle = low / 2 + high / 2
        node.threshold = (middle if (low <= middle) & (middle < high) else low) * split


def predict(nodes: np.ndarray, roots: np.ndarray, X: np.ndarray, min_split: int, voters: np.ndarray) -> np.ndarray:
    """Average for each row the trees that the mask ``voters``, (trees, rows) or (1, rows), names; NaN if none."""
    mean, votes = np.zeros((2, len(X)))
    walkers = np.zeros((3, len(X)), np.uint32)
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
    active, reached, heading = walkers[0], walkers[1], walkers[2]
    for t in range(len(roots) - 1):
        tree = nodes[roots[t] :]
        voting = voters[t % len(voters)]
        n_active = 0
        for row in range(len(X)):
            active[uint64(n_active)] = row
            reached[row] = 0
            heading[row] = 0
            n_active += voting[row]
        while n_active:
            descending = active[:n_active]
            n_active = 0
            for row in descending:
                node = tree[heading[row]]
                reached[row] = heading[row]
                heading[row] = node.left + (X[row, node.feature] > node.threshold)
                active[uint64(n_active)] = row
                n_active += node.size >= min_split
        for row in range(len(X)):
            mean[row] += voting[row] * tree[reached[row]].value
            votes[row] += voting[row]
    for row in range(len(X)):
        mean[row] /= votes[row]


def importances(forest: Forest, min_split: int, n_features: int) -> np.ndarray:
    """Each feature's share of the squared error that a tree removes, averaged over the trees that remove any."""
    gain = np.where(forest.nodes["size"] >= min_split, forest.nodes["gain"], 0.0)
    totals = np.add.reduceat(gain, forest.roots[:-1])
    gain /= np.repeat(np.where(totals > 0, totals, 1.0), np.diff(forest.roots))
    return np.bincount(forest.nodes["feature"], gain, n_features) / max(int(np.count_nonzero(totals)), 1)
