"""Borrow from similar drugs: a sure marker of one is a likelier marker of the others.

The prior only weighs a drug's own evidence. Its weights average 1 over the features, so looking harder at some is paid
for by looking less at the rest. Which drugs are similar depends on the response, so each shuffle is weighed anew.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pcs_drug.solvers.largest import largest

#: The most of the prior that may go to the markers of the study's other drugs.
_MOST = 0.7
#: The share that goes to a reference's markers if none of its drugs is like the compound, and if one clearly is.
_REFERENCE_SHARES = 0.15, 0.7
#: Half of what is lent goes by each power of the sources' z: one for a broad class, and one for the closest few.
_POWERS = 2, 6
#: An unrelated source counts as if its z were this. If no lines are shared, all count alike.
_LEAST_Z = 1.0
#: A reference gets its whole share only if the similar drugs' markers are about half sure, since some come by chance.
_FULL_OFFER = 1.0
#: A drug borrows at most so many markers.
_MOST_BORROWED = 256


class Weights(NamedTuple):
    """The logs of some drugs' prior weights."""

    log_base: np.ndarray  #: (features,) before anything is borrowed
    log_rest: np.ndarray  #: (rows,) the share of that which is left after borrowing
    columns: np.ndarray  #: (rows, markers) that are borrowed
    signs: np.ndarray  #: their directions; zero is padding
    log_borrowed: np.ndarray  #: their weights in all

    def rows(self, kept: np.ndarray) -> "Weights":
        return Weights(self.log_base, *(each[kept] for each in self[1:]))

    def of_all(self, z: np.ndarray) -> np.ndarray:
        """Return the log weight of every feature, in the direction of its (rows, features) z-score."""
        log_weights = self.log_rest[:, None] + self.log_base
        rows, places = np.nonzero(np.take_along_axis(z, self.columns, 1) * self.signs > 0)
        log_weights[rows, self.columns[rows, places]] = self.log_borrowed[rows, places]
        return log_weights


class SourceDrugs(NamedTuple):
    """Drugs whose markers the prior borrows."""

    drugs: np.ndarray  #: positions among the panel's drugs
    profiles: np.ndarray  #: (drugs, lines) residuals, by which drugs are judged alike
    columns: np.ndarray  #: (drugs, markers)
    signs: np.ndarray  #: zero is padding
    sureness: np.ndarray  #: from 0 to 1

    def reversed(self) -> "SourceDrugs":
        """Return the same drugs, as they would be if their measure ran the other way."""
        return self._replace(profiles=-self.profiles, signs=-self.signs)


class Prior(NamedTuple):
    """The features' weights, and the markers that other drugs can lend."""

    base: np.ndarray  #: (features,) weights that average 1 over the testable ones, and are 0 for the others
    sources: np.ndarray  #: positions among the panel's drugs
    profiles: np.ndarray  #: (sources, lines), each of length 1 or 0
    markers: np.ndarray  #: twice the column, plus 1 for a positive direction
    has: csr_array  #: (sources, markers), each row summing to at most 1
    shares: tuple[float, float]  #: of the prior that goes to the markers, if no source is alike and if one is
    #: Sources that offer less than this, of at most 2, get that much less of the share.
    full_offer: float = 1e-30

    @classmethod
    def plain(cls, base: np.ndarray) -> "Prior":
        """Return the prior that borrows nothing."""
        none = np.empty(0, dtype=np.intp)
        return cls(base, none, np.empty((0, 0), np.float32), none, csr_array((0, 0), dtype=np.float32), (0, 0))

    @classmethod
    def of(cls, base: np.ndarray, study: SourceDrugs, reference: Sequence[SourceDrugs] = ()) -> "Prior":
        """Lend the sure markers of a study's drugs to each other, and those of a reference to them all."""
        groups = [study, *reference]
        rows, codes, weights = [], [], []
        for first_row, group in zip(accumulate([len(each.drugs) for each in groups], initial=0), groups, strict=False):
            sureness = group.sureness * (group.signs != 0) * (base[group.columns] > 0)
            at = np.nonzero(sureness)
            rows.append(first_row + at[0])
            codes.append(2 * group.columns[at] + (group.signs[at] > 0))
            weights.append((sureness / np.maximum(sureness.sum(axis=1, keepdims=True), 1))[at])
        # Good and Turing: the next marker is an old one about as often as those so far have been.
        times = np.unique(codes[0], return_counts=True)[1]
        share = float(min(times[times > 1].sum() / max(times.sum(), 1), _MOST))
        low, high = _REFERENCE_SHARES if any(map(len, codes[1:])) else (0, 0)
        markers, places = np.unique(np.concatenate(codes), return_inverse=True)
        drugs = np.concatenate([each.drugs for each in groups])
        entries = np.concatenate(weights).astype(np.float32), (np.concatenate(rows), places)
        has = csr_array(entries, shape=(len(drugs), len(markers)))
        profiles = unit_length(np.vstack([each.profiles for each in groups]))
        return cls(
            base, drugs, profiles, markers, has, (max(share, low), max(share, high)), _FULL_OFFER if high else 1e-30
        )

    def weights(self, residuals: np.ndarray, drugs: np.ndarray) -> Weights:
        """Return the weights for (rows, lines) residuals, each of which belongs to one of the panel's ``drugs``."""
        log_base = np.log(np.where(self.base > 0, self.base, 1))
        if not any(self.shares):
            padding = np.zeros((len(drugs), 1), dtype=np.intp)
            return Weights(log_base, np.zeros(len(drugs), np.float32), padding, padding, padding.astype(np.float32))
        likeness, closest = self._likeness(residuals, drugs)
        # Among so many unrelated sources, the closest has a z of at most about sqrt(2 log n).
        share = np.interp(closest - np.sqrt(2 * np.log(len(self.sources))), (0, 1), self.shares).astype(np.float32)
        offered = likeness @ self.has
        chosen = largest(offered, _MOST_BORROWED)
        parts = np.take_along_axis(offered, chosen, 1)
        parts *= (share / np.maximum(parts.sum(axis=1), self.full_offer))[:, None]
        rest = 1 - parts.sum(axis=1)
        columns, positive = np.divmod(self.markers[chosen], 2)
        borrowed = rest[:, None] * self.base[columns] + 2 * np.count_nonzero(self.base) * parts
        return Weights(
            log_base, np.log(rest), columns, (2 * positive - 1) * (parts > 0), np.log(np.maximum(borrowed, 1e-30))
        )

    def contributions(
        self, residuals: np.ndarray, drugs: np.ndarray, columns: np.ndarray, signs: np.ndarray
    ) -> np.ndarray:
        """Return (rows, sources): how much each source offers of each row's one marker."""
        places = pd.Index(self.markers).get_indexer(2 * columns + (signs > 0))
        if not any(self.shares):
            return np.zeros((len(drugs), len(self.sources)))
        return self._likeness(residuals, drugs)[0] * self.has[:, places].toarray().T * (places >= 0)[:, None]

    def _likeness(self, residuals: np.ndarray, drugs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return how much each source counts for each row, and the z of each row's closest. None lends to itself."""
        n_lines = np.count_nonzero(residuals, axis=1, keepdims=True).astype(np.float32)
        is_other = drugs[:, None] != self.sources
        z = np.maximum(unit_length(residuals) @ self.profiles.T, 0) * np.sqrt(n_lines) * is_other
        powers = [np.maximum(z, _LEAST_Z) ** power * is_other for power in _POWERS]
        likeness = np.sum([each / each.sum(axis=1, keepdims=True).clip(min=1) for each in powers], axis=0)
        return likeness, z.max(axis=1)


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
