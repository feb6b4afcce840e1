"""PCS prediction intervals (after Agarwal et al. 2025): the spread of bootstrap predictions, widened to cover."""

from math import ceil

import numpy as np

#: The share of a line's variance that is its own spread; the rest is the average line's. Much of an error is noise
#: that no model sees, and a spread measured on a few fits is noisy itself, so it is shrunk towards the average.
_OWN_SHARE = 0.25
#: The fewest equal responses that can mark a limit of the assay, such as no activity or the top dose.
_TIES_AT_A_LIMIT = 5


def calibrated(out_of_bag: np.ndarray, observed: np.ndarray, new: np.ndarray, level: float) -> np.ndarray:
    """Return half the width of each new line's interval.

    Parameters
    ----------
    out_of_bag
        (fits, lines) predictions for the lines with known responses, NaN where the fit had seen the line.
    observed
        Those responses.
    new
        (fits, new lines) predictions.
    level
        The share of responses that the intervals should cover.
    """
    counts = np.isfinite(out_of_bag).sum(axis=0)
    usable = ~np.isnan(observed) & (counts > 0)
    out_of_bag, observed, counts = out_of_bag[:, usable], observed[usable], counts[usable]
    centre = np.nansum(out_of_bag, axis=0) / counts
    squares = np.nansum((out_of_bag - centre) ** 2, axis=0)
    average = squares.sum() / max((counts - 1).sum(), 1) or 1.0
    spread = _spread(squares, counts, average)
    factor = conformal_quantile(np.abs(observed - centre) / spread, level)
    return factor * _spread(new.var(axis=0) * len(new), len(new), average)


def around_mean(y: np.ndarray, level: float) -> tuple[float, float]:
    """Return the mean response, and half the width of its interval from the leave-one-out errors."""
    if len(y) < 2:
        return np.nan, np.nan
    return y.mean(), conformal_quantile(np.abs(y - y.mean()) * len(y) / (len(y) - 1), level)


def assay_limits(y: np.ndarray) -> tuple[float, float]:
    """Return the floor and the cap at which responses pile up, each infinite if there is none.

    Rounding makes ties everywhere, so a pile must also be over twice as high as any inside the range.
    """
    values, counts = np.unique(y, return_counts=True)
    if not len(values):
        return -np.inf, np.inf
    piled = (counts >= _TIES_AT_A_LIMIT) & (counts > 2 * counts[1:-1].max(initial=0))
    return values[0] if piled[0] else -np.inf, values[-1] if piled[-1] else np.inf


def conformal_quantile(scores: np.ndarray, level: float) -> float:
    """Return the bound that a new score stays under with probability ``level``: infinite, if there are too few."""
    rank = max(ceil((len(scores) + 1) * level - 1e-9), 1)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else np.inf


def _spread(squares: np.ndarray, counts: np.ndarray | int, average: float) -> np.ndarray:
    """The average fills the degree of freedom that the mean took, so a line with a single fit has a spread too."""
    return np.sqrt(_OWN_SHARE * (squares + average) / counts + (1 - _OWN_SHARE) * average)
