"""Scores of probabilities against two classes, held as 0 and 1."""

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.errors import InputError
from pcs_drug.metrics.accuracy import mse
from pcs_drug.metrics.shapes import Score, as_score, first_tied, paired, ranks, ratio


def auroc(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """The chance that a line of class 1 is ranked above one of class 0, a tie counting half; NaN with one class.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.metrics.auroc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    y, p = _classes(observed, predicted)
    positives = (y == 1).sum(axis=-1)
    negatives = (y == 0).sum(axis=-1)
    below = np.where(y == 1, ranks(p), 0).sum(axis=-1) - positives * (positives - 1) / 2
    return _where_complete(ratio(below, positives * negatives), y, p)


def average_precision(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """The share of class 1 among the lines ranked at least as high as each of its lines, averaged over those.

    A constant prediction scores the share of class 1. It is NaN with one class.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> round(pcs.metrics.average_precision([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), 3)
    0.833
    """
    y, p = _classes(observed, predicted)
    order = np.argsort(p, axis=-1)
    positive, seen = (np.take_along_axis(mask, order, axis=-1) for mask in (y == 1, ~np.isnan(y)))
    start = first_tied(np.take_along_axis(p, order, axis=-1))
    hits, called = (np.take_along_axis(m[..., ::-1].cumsum(axis=-1)[..., ::-1], start, -1) for m in (positive, seen))
    precision = np.where(positive, ratio(hits, called), 0).sum(axis=-1)
    return _where_complete(ratio(precision, positive.sum(axis=-1) * (y == 0).any(axis=-1)), y, p)


def brier(observed: ArrayLike, predicted: ArrayLike) -> Score:
    """The mean squared error of probabilities. Lower is better.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.metrics.brier([0, 1], [0.5, 1.0])
    0.125
    """
    return mse(*_classes(observed, predicted))


def resampled_auroc(observed: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the (models, resamples) AUROCs of one drug, given the (resamples, lines) copies of each line."""
    ones = observed == 1
    zeros = observed == 0
    wins = (1 + np.sign(predicted[:, ones, None] - predicted[:, None, zeros])) / 2
    pairs = counts[:, ones].sum(axis=1) * counts[:, zeros].sum(axis=1)
    return ratio(np.vecdot(counts[:, ones] @ wins, counts[:, zeros]), pairs)


def _classes(observed: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    y, p = paired(observed, predicted)
    if not np.isin(y[~np.isnan(y)], (0, 1)).all():
        raise InputError("This score needs two classes, but the observed values are not all 0, 1 or missing.")
    p = np.where(np.isnan(y), np.nan, p)
    return np.broadcast_to(y, p.shape), p


def _where_complete(score: np.ndarray, y: np.ndarray, p: np.ndarray) -> Score:
    return as_score(np.where((np.isnan(p) & ~np.isnan(y)).any(axis=-1), np.nan, score))
