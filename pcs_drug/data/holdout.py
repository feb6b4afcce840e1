"""Choose the test set so that a line keeps its side when other lines, tables or annotations come and go.

A line is a test line if its own draw is below the test share. The few corrections to that are each bounded, because
every line that they move is a line that other data could move back.
"""

import numpy as np

from pcs_drug.data.randomisation import Groups, fill_sides

#: By how much of itself the test set may grow, to take in the relatives of its lines.
_GROWTH = 0.25
#: The share of the test set that may be moved to even out tissues.
_MOVES = 0.03
#: A tissue is evened out only if its number of test lines is this many SDs from its due.
_UNEVEN = 1.5
#: A rare class keeps enough groups outside the test set for this many folds.
_USUAL_FOLDS = 5


def choose_test_groups(groups: Groups, share: float, classes: np.ndarray | None) -> np.ndarray:
    """Mark the test groups. ``classes`` holds a binary response, as lines by drugs."""
    if not share:
        return np.zeros(len(groups.sizes), dtype=bool)
    margins = groups.draws - _chances(groups, share)
    test = margins < 0
    _keep_size(test, margins, groups.sizes, share)
    _even_out_tissues(test, margins, groups, share)
    kinds = groups.with_each_class(classes)
    totals = kinds.sum(axis=0)
    tested = totals > 2
    needs = np.array([np.minimum(totals - tested, np.maximum(_USUAL_FOLDS, totals * (1 - share) // 2)), tested], int)
    return fill_sides(test.astype(int), np.array([-margins, margins]), kinds, needs) == 1


def _chances(groups: Groups, share: float) -> np.ndarray:
    """A test line takes its relatives along rather than follow them into training, as far as there is room."""
    extra = 1 - (1 - share) ** groups.tries - share
    room = _GROWTH * min(share, 1 - share) * groups.sizes.sum()
    wanted = extra @ groups.sizes
    return share + extra * room / max(room, wanted)


def _keep_size(test: np.ndarray, margins: np.ndarray, sizes: np.ndarray, share: float) -> None:
    """Among few lines or groups, chance may leave a side nearly empty."""
    order = np.argsort(margins, kind="stable")
    total = sizes.sum()
    reached = np.cumsum(sizes[order])
    fewest = np.searchsorted(reached, share * total / 3) + 1
    most = np.searchsorted(reached, (share + min(share, 1 - share)) * total, side="right")
    test[order] = np.arange(len(order)) < min(max(min(test.sum(), most), fewest), max(1, len(order) - 2))


def _even_out_tissues(test: np.ndarray, margins: np.ndarray, groups: Groups, share: float) -> None:
    """Move the groups nearest to the threshold, in the most uneven tissue first."""
    tissues, tissue_of = np.unique(groups.tissues, return_inverse=True)
    due = share * np.bincount(tissue_of, groups.sizes)
    movable = tissues[tissue_of] != ""
    left = int(_MOVES * (groups.sizes @ test))
    while True:
        excess = (np.bincount(tissue_of, groups.sizes * test) - due)[tissue_of]
        uneven = np.abs(excess) / np.sqrt(due * (1 - share))[tissue_of]
        helps = (test == (excess > 0)) & (groups.sizes <= np.minimum(left, np.abs(excess))) & (uneven > _UNEVEN)
        candidates = np.flatnonzero(movable & helps)
        if not len(candidates):
            return
        moved = candidates[np.lexsort((np.abs(margins[candidates]), -uneven[candidates]))[0]]
        test[moved] = ~test[moved]
        left -= groups.sizes[moved]
