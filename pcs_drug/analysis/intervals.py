"""PCS prediction intervals (Agarwal et al. 2025): quantiles of bootstrap predictions, widened until they cover."""

from math import ceil

import numpy as np

#: A pool of predictions may have no spread at all; its width is then this share of the response's SD.
_LEAST_WIDTH = 0.01
_POOLS = 20


def calibrated(out_of_bag: np.ndarray, observed: np.ndarray, new: np.ndarray, level: float) -> np.ndarray:
    """Return the prediction, lower and upper bound of each new line.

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
    usable = ~np.isnan(observed) & ~np.isnan(out_of_bag).all(axis=0)
    out_of_bag, observed = out_of_bag[:, usable], observed[usable]
    least = _LEAST_WIDTH * (observed.std() or 1.0)
    middle, below, above = _spread(out_of_bag, level, least)
    factor = conformal_quantile(np.maximum((middle - observed) / below, (observed - middle) / above), level)
    # The factor was found on pools of about a third of the fits, whose quantiles lie closer together than those of
    # all the fits. So a new line's spread is measured on such pools too.
    pools = ~np.isnan(out_of_bag[:, :: max(1, len(observed) // _POOLS)].T)
    _, below, above = np.mean([_spread(new[pool], level, least) for pool in pools], axis=0)
    middle = np.median(new, axis=0)
    return np.array([middle, middle - factor * below, middle + factor * above])


def conformal_quantile(scores: np.ndarray, level: float) -> float:
    """Return the bound that a new score stays under with probability ``level``: infinite, if there are too few."""
    rank = ceil((len(scores) + 1) * level - 1e-9)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else np.inf


def _spread(predictions: np.ndarray, level: float, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    quantile = np.nanquantile if np.isnan(predictions).any() else np.quantile
    low, middle, high = quantile(predictions, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
    return middle, np.maximum(middle - low, least), np.maximum(high - middle, least)
