"""Borrow from similar drugs: a sure marker of one is a likelier marker of the others.

The prior only weighs a drug's own evidence. Its weights average 1 over the features, so looking harder at some is paid
for by looking less at the rest. Which drugs are similar depends on the response, so each shuffle is weighed anew.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pcs_drug.solvers.largest import largest

#: The most of the prior that may go to the markers of the study's other drugs.
_MOST = 0.5
#: Unrelated drugs count for as much as a correlation of 0.05 would.
_LEAST_LIKENESS = 0.05**2
#: A drug borrows at most so many markers.
_MOST_BORROWED = 256


class Weights(NamedTuple):
    """The logs of some drugs' prior weights."""

    log_base: np.ndarray  #: (features,) before anything is borrowed
    log_rest: np.ndarray  #: (rows,) the share of that which is left after borrowing
    columns: np.ndarray  #: (rows, markers) that are borrowed
    signs: np.ndarray  #: their directions; zero is padding
    log_lent: np.ndarray  #: their weights in all

    def rows(self, kept: np.ndarray) -> "Weights":
        return Weights(self.log_base, *(each[kept] for each in self[1:]))

    def of_all(self, z: np.ndarray) -> np.ndarray:
        """Return the log weight of every feature, in the direction of its (rows, features) z-score."""
        log_weights = self.log_rest[:, None] + self.log_base
        rows, places = np.nonzero(np.take_along_axis(z, self.columns, 1) * self.signs > 0)
        log_weights[rows, self.columns[rows, places]] = self.log_lent[rows, places]
        return log_weights


class Prior(NamedTuple):
    """The features' weights, and the markers that other drugs can lend."""

    base: np.ndarray  #: (features,) weights that average 1 over the testable ones, and are 0 for the others
    lenders: np.ndarray  #: positions among the panel's drugs
    profiles: np.ndarray  #: (lenders, lines) residuals of length 1 or 0, by which drugs are judged alike
    markers: np.ndarray  #: twice the column, plus 1 for a positive direction
    has: csr_array  #: (lenders, markers)
    share: float  #: of the prior that goes to the markers

    @classmethod
    def plain(cls, base: np.ndarray, n_lines: int) -> "Prior":
        """Return the prior that borrows nothing."""
        none = np.empty(0, dtype=np.intp)
        return cls(base, none, np.empty((0, n_lines), np.float32), none, csr_array((0, 0), dtype=np.float32), 0.0)

    @classmethod
    def of_sure_leads(
        cls, base: np.ndarray, drugs: np.ndarray, profiles: np.ndarray, columns: np.ndarray, signs: np.ndarray
    ) -> "Prior":
        """Lend the (drugs, steps) sure leads of a study's drugs to each other. A sign of zero is padding."""
        codes = (2 * columns + (signs > 0))[signs != 0]
        markers, at, times = np.unique(codes, return_inverse=True, return_counts=True)
        has = csr_array((np.ones(len(at), np.float32), (np.nonzero(signs)[0], at)), shape=(len(drugs), len(markers)))
        # Good and Turing: the next marker is an old one about as often as those so far have been.
        share = min(times[times > 1].sum() / max(times.sum(), 1), _MOST)
        return cls(base, drugs, unit_length(profiles), markers, has, share)

    def likeness(self, residuals: np.ndarray, drugs: np.ndarray) -> np.ndarray:
        """Return how much each lender counts for each row of (rows, lines) residuals. None lends to itself."""
        likeness = np.maximum(unit_length(residuals) @ self.profiles.T, 0) ** 2 + np.float32(_LEAST_LIKENESS)
        return likeness * (drugs[:, None] != self.lenders)

    def weights(self, residuals: np.ndarray, drugs: np.ndarray) -> Weights:
        """Return the weights for (rows, lines) residuals, each of which belongs to one of the panel's ``drugs``."""
        log_base = np.log(np.where(self.base > 0, self.base, 1))
        if not self.share:
            padding = np.zeros((len(drugs), 1), dtype=np.intp)
            return Weights(log_base, np.zeros(len(drugs), np.float32), padding, padding, padding.astype(np.float32))
        offered = self.likeness(residuals, drugs) @ self.has
        chosen = largest(offered, _MOST_BORROWED)
        parts = np.take_along_axis(offered, chosen, 1)
        parts /= np.maximum(parts.sum(axis=1, keepdims=True), 1e-30)
        rest = 1 - self.share * parts.sum(axis=1)
        columns, positive = np.divmod(self.markers[chosen], 2)
        lent = rest[:, None] * self.base[columns] + self.share * 2 * np.count_nonzero(self.base) * parts
        signs = (2 * positive - 1) * (parts > 0)
        return Weights(log_base, np.log(rest), columns, signs, np.log(np.maximum(lent, 1e-30)))


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
