"""PCS prediction intervals (after Agarwal et al. 2025): the spread of bootstrap predictions, widened to cover."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

#: The share of a line's variance that is its own spread; the rest is the average line's. Much of an error is noise
#: that no model sees, and a spread measured on a few fits is noisy itself, so it is shrunk towards the average.
_OWN_SHARE = 0.25
#: The fewest equal responses that can mark a limit of the assay, such as no activity or the top dose.
_TIES_AT_A_LIMIT = 5


@dataclass(frozen=True, eq=False)
class Calibration:
    """How far responses lay from predictions that had not seen them, which gives an interval at any level.

    Attributes
    ----------
    errors
        In ascending order, and in units of each line's spread.
    variance
        Between the bootstrap predictions of the average line.
    """

    errors: np.ndarray
    variance: float

    @classmethod
    def of(cls, out_of_bag: np.ndarray, observed: np.ndarray) -> Self:
        """Learn from (fits, lines) predictions, NaN where the fit had seen the line, and the lines' responses."""
        counts = np.isfinite(out_of_bag).sum(axis=0)
        usable = ~np.isnan(observed) & (counts > 0)
        out_of_bag = out_of_bag[:, usable]
        observed = observed[usable]
        counts = counts[usable]
        centre = np.nansum(out_of_bag, axis=0) / counts
        squares = np.nansum((out_of_bag - centre) ** 2, axis=0)
        variance = float(squares.sum() / max((counts - 1).sum(), 1)) or 1.0
        return cls(np.sort(np.abs(observed - centre) / _spread(squares, counts, variance)), variance)

    def half_width(self, new: np.ndarray, level: float) -> np.ndarray:
        """Return half the width of each line's interval, from its (fits, lines) bootstrap predictions."""
        return conformal_quantile(self.errors, level) * _spread(new.var(axis=0) * len(new), len(new), self.variance)


def errors_of_the_mean(y: np.ndarray) -> np.ndarray:
    """Return, in ascending order, how far each response lies from the mean of the others."""
    return np.sort(np.abs(y - y.mean()) * len(y) / (len(y) - 1)) if len(y) > 1 else np.empty(0)


def assay_limits(y: np.ndarray) -> tuple[float, float]:
    """Return the floor and the cap at which responses pile up, each infinite if there is none.

    Rounding makes ties everywhere, so a pile must also be over twice as high as any inside the range.
    """
    values, counts = np.unique(y, return_counts=True)
    if not len(values):
        return -np.inf, np.inf
    piled = (counts >= _TIES_AT_A_LIMIT) & (counts > 2 * counts[1:-1].max(initial=0))
    return float(values[0]) if piled[0] else -np.inf, float(values[-1]) if piled[-1] else np.inf


def conformal_quantile(scores: np.ndarray, level: float) -> float:
    """Return the bound that a new score stays under with probability ``level``: infinite, if there are too few."""
    rank = max(ceil((len(scores) + 1) * level - 1e-9), 1)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else np.inf


def _spread(squares: np.ndarray, counts: np.ndarray | int, average: float) -> np.ndarray:
    """The average fills the degree of freedom that the mean took, so a line with a single fit has a spread too."""
    return np.sqrt(_OWN_SHARE * (squares + average) / counts + (1 - _OWN_SHARE) * average)
