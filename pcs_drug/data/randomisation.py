"""A random number for each cell line that depends on its name alone, and the groups that are divided by it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcs_drug.data.ids import simplify
from pcs_drug.data.samples import ALL_GROUPED, tissue_known, without_tissue
from pcs_drug.data.seeds import seed_from

_BLOCK = 4
_NUMBERED = re.compile(r"(.*?)(\d{1,18})")


def draws(names: Iterable[str], *labels: str | int) -> np.ndarray:
    """Return a number in [0, 1) for each name, the same however it is spelled and whichever names come with it.

    Names that end in consecutive numbers are randomised in permuted blocks, as in a clinical trial: of each four, one
    falls in each quarter. So plates, batches and tissues that were numbered in order are divided evenly.

    >>> len(set(draws(["X5637_URINARY_TRACT", "5637_urinary_tract", "5637"], 0)))
    1
    >>> sorted((4 * draws(["S4", "S5", "S6", "S7"], 0)).astype(int).tolist())
    [0, 1, 2, 3]
    """
    return np.array([_draw(simplify(without_tissue(name)), labels) for name in names])


def _draw(key: str, labels: tuple[str | int, ...]) -> float:
    uniform = seed_from(*labels, key) / 2**32
    numbered = _NUMBERED.fullmatch(key)
    if not numbered:
        return uniform
    block, place = divmod(int(numbered[2]), _BLOCK)
    block_draws = [seed_from(*labels, numbered[1], block, each) for each in range(_BLOCK)]
    return (sorted(block_draws).index(block_draws[place]) + uniform) / _BLOCK


@dataclass(frozen=True)
class Groups:
    """The groups of some lines, which a split keeps whole. A line without relatives is a group of one."""

    of_line: np.ndarray
    sizes: np.ndarray
    tissues: np.ndarray  #: that of the group's first line, or "" if it is unknown
    draws: np.ndarray  #: uniform in [0, 1)
    tries: np.ndarray  #: the number of names of which the group took the lowest draw

    @classmethod
    def of(cls, samples: pd.DataFrame, *labels: str | int) -> "Groups":
        names, first, of_line, sizes = np.unique(
            samples["group"].to_numpy(dtype=str), return_index=True, return_inverse=True, return_counts=True
        )
        tissues = np.where(tissue_known(samples), samples.get("tissue", ""), "").astype(str)[first]
        if (~samples["group"].isin(samples.index)).mean() > ALL_GROUPED:
            return cls(of_line, sizes, tissues, draws(names.tolist(), *labels), np.ones_like(sizes))
        lowest = np.ones(len(names))
        np.minimum.at(lowest, of_line, draws(map(str, samples.index), *labels))
        return cls(of_line, sizes, tissues, 1 - (1 - lowest) ** sizes, sizes)

    def places(self, *labels: str | int) -> np.ndarray:
        """Spread each tissue's groups evenly over [0, 1), in the order of their draws. Lone ones share a stratum."""
        strata = np.where(pd.Series(self.tissues).duplicated(keep=False), self.tissues, "")
        places = np.empty(len(strata))
        for stratum in np.unique(strata).tolist():
            members = np.flatnonzero(strata == stratum)
            members = members[np.argsort(self.draws[members], kind="stable")]
            ends = np.cumsum(self.sizes[members])
            offset = seed_from(*labels, simplify(stratum)) / 2**32  # so that no side always gets the odd line
            places[members] = (ends - (1 - offset) * self.sizes[members]) / ends[-1]
        return places

    def with_each_class(self, classes: np.ndarray | None) -> np.ndarray:
        """Mark, in a column for each class of each drug, the groups that have it. The rarest class comes first."""
        if classes is None:
            return np.zeros((len(self.sizes), 0), dtype=bool)
        has = np.zeros((len(self.sizes), 2 * classes.shape[1]), dtype=bool)
        np.logical_or.at(has, self.of_line, np.hstack([classes == 1, classes == 0]))
        return has[:, np.lexsort((*has, has.sum(axis=0)))]  # the order of the drugs plays no part


def fill_sides(sides: np.ndarray, order: np.ndarray, kinds: np.ndarray, needs: np.ndarray) -> np.ndarray:
    """Move as few groups as it takes for each side to have what it needs of each kind, where another can spare them.

    Parameters
    ----------
    sides
        Each group's side.
    order
        Sides by groups: of the groups that could move to a side, the lowest does.
    kinds
        Groups by kinds: whether it is of that kind. Earlier kinds come first, and are not undone for later ones.
    needs
        Sides by kinds: how many groups.
    """
    sides = sides.copy()
    held = np.array([kinds[sides == side].sum(axis=0) for side in range(len(needs))])
    for kind in range(kinds.shape[1]):
        for side in np.flatnonzero(held[:, kind] < needs[:, kind]):
            for _ in range(needs[side, kind] - held[side, kind]):
                needed = (kinds & (held <= needs)[sides])[:, : kind + 1].any(axis=1)
                spare = np.flatnonzero(kinds[:, kind] & ~needed)
                if len(spare):
                    moved = spare[order[side, spare].argmin()]
                    held[sides[moved]] -= kinds[moved]
                    held[side] += kinds[moved]
                    sides[moved] = side
    return sides
