"""Which features a tree's node draws, and their ranks in its rows.

Reading scattered features costs more than scoring them. So the columns of a wide matrix are shuffled into blocks of
``WIDTH``, anew every few trees, and a node draws whole blocks. Its draw is still a uniformly random subset. The only
trace is that two features come together for some trees if they share a block, which few do.
"""

from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint64

from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.ranks import PackedRanks
from pcs_drug.solvers.simd import WIDTH, aligned, gather, load, prefetch, spread, store

#: With fewer features, a node draws them one by one.
WIDE = 1024
_AHEAD = 8  # blocks are fetched early


class Deck(NamedTuple):
    """The columns that nodes draw from. If they are in blocks, the first few come again to fill the last block."""

    features: np.ndarray  # the feature in each column
    levels: np.ndarray  # as in ``PackedRanks``, like the next two
    table: np.ndarray
    bits: int
    n_draws: int
    few_rows: int  # so few that a draw most likely holds a feature which splits them perfectly
    strides: np.ndarray  # the steps that visit every block once; none unless the columns are in blocks
    drawn: np.ndarray  # the present node's columns, in order; without blocks, always a permutation
    spare: np.ndarray  # room for a row of the table


def new_deck(p: int, ranks: PackedRanks | None, n_draws: int) -> Deck:
    """Return the deck of p features. If it is in blocks, it must be shuffled before use."""
    table, bits, levels = (np.empty((0, 0), np.int32), 0, np.empty(0, np.int32)) if ranks is None else ranks
    width = p
    strides = np.empty(0, np.intp)
    if ranks is not None and p >= WIDE:
        table = aligned(len(table), p, np.int32)
        width = table.shape[1]
        levels = np.empty(width, np.int32)
        strides = np.flatnonzero(np.gcd(np.arange(width // WIDTH), width // WIDTH) == 1)
    features = np.arange(width, dtype=np.uint32)
    drawn = np.arange(width + WIDTH, dtype=np.uint32) % np.uint32(width)
    few_rows = int(n_draws).bit_length() if n_draws > 2 * WIDTH else 0
    return Deck(features, levels, table, bits, n_draws * width // p, few_rows, strides, drawn, np.empty(p, np.int32))


@kernel(inner=True)
def random_below(state: np.ndarray, bound: int) -> int:
    """A random integer below a bound of at most 2³², from SplitMix64."""
    state[0] += uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64((z >> uint64(32)) * uint64(bound) >> uint64(32))


@kernel(inner=True)
def _pick(items: np.ndarray, start: int, stop: int, count: int, state: np.ndarray) -> None:
    """Fill ``items[start:stop]`` with a random choice of ``items[start:count]``."""
    for k in range(start, stop):
        here = uint64(k)
        other = uint64(k + random_below(state, count - k))
        items[here], items[other] = items[other], items[here]


@kernel
def shuffle(deck: Deck, ranks: PackedRanks, state: np.ndarray) -> None:
    """Deal the features into new blocks."""
    features = deck.features
    spare = deck.spare
    _pick(features, int64(0), len(spare), len(spare), state)
    for k in range(len(features)):
        features[k] = features[k % len(spare)]
        deck.levels[k] = ranks.levels[features[k]]
    for word in range(len(deck.table)):
        source = ranks.table[word]
        out = deck.table[word]
        for k in range(len(spare)):  # the processor fetches a row sooner in its own order
            spare[k] = source[k]
        for k in range(len(features)):
            out[k] = spare[features[k]]


@kernel(inner=True)
def plan(deck: Deck, state: np.ndarray) -> tuple[int, int]:
    """Choose a node's first block, and the stride to each next one."""
    if len(deck.strides) == 0:
        return 0, 0
    return random_below(state, len(deck.features) // WIDTH), deck.strides[random_below(state, len(deck.strides))]


@kernel(inner=True)
def next_block(deck: Deck, block: int, stride: int) -> int:
    """Return the block that a node draws after this one."""
    n_blocks = len(deck.features) // WIDTH
    return block + stride - n_blocks * (block + stride >= n_blocks)


@kernel(inner=True)
def fetch(deck: Deck, rows: np.ndarray, block: int, stride: int) -> None:
    """Ask for the first blocks that a node will soon read: a wide table outgrows the cache."""
    for _ in range(min((deck.n_draws + WIDTH - 1) // WIDTH, _AHEAD if len(rows) > deck.few_rows else 2)):
        for row in rows:
            prefetch(deck.table, (row * deck.bits >> 5) * deck.table.shape[1] + block * WIDTH)
        block = next_block(deck, block, stride)


@kernel(inner=True)
def draw(deck: Deck, first: int, block: int, state: np.ndarray) -> None:
    """Draw a vector of columns into ``deck.drawn[first:]``."""
    if len(deck.strides):
        for element in range(WIDTH):
            deck.drawn[uint64(first + element)] = block * WIDTH + element
    else:
        _pick(deck.drawn, first, min(first + WIDTH, len(deck.features)), len(deck.features), state)


@kernel(inner=True)
def rank_at(deck: Deck, row: int, column: int) -> int:
    """Return one rank."""
    position = int64(row) * deck.bits
    return int64(deck.table[uint64(position >> 5), column]) >> (position & 31) & (1 << deck.bits) - 1


@kernel(inner=True)
def read_ranks(deck: Deck, first: int, rows: np.ndarray, tile: np.ndarray) -> int:
    """Write the (rows, WIDTH) ranks in a vector of drawn columns. Return the most levels that any of them has."""
    columns = deck.drawn[uint64(first) :]
    mask = spread(int32((1 << deck.bits) - 1))
    levels = 0
    table = deck.table
    blocks = len(deck.strides) > 0
    in_row = len(deck.features) // WIDTH
    block = int64(columns[0]) // WIDTH
    for i in range(len(rows)):
        position = int64(rows[i]) * deck.bits
        words = (
            load(table, (position >> 5) * in_row + block)
            if blocks
            else gather(table, (position >> 5) * table.shape[1], columns)
        )
        store(tile, i, (words >> spread(int32(position & 31))) & mask)
    for element in range(WIDTH):
        column = uint64(block * WIDTH + element) if blocks else uint64(columns[element])
        levels = max(levels, int64(deck.levels[column]))
    return levels
