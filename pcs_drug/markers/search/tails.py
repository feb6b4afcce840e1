"""Put every feature's z-score on one scale, however skewed the feature and the response are.

A rare mutation reaches a large z whenever one extreme line happens to carry it. The saddlepoint approximation gives the
real chance of such a sum, from the feature's values and the response's own distribution. It only makes features
comparable: the error rate comes from shuffles.
"""

from math import log

import numpy as np

#: Values, tilts and their products all lie on geometric grids of this ratio, so one table serves every pair.
_RATIO = 1.45
_SIZES = 0.02 * _RATIO ** np.arange(12)
_VALUES = np.concatenate([-_SIZES[::-1], _SIZES])
_TILTS = (0.02 * _RATIO ** np.arange(7, 20)).astype(np.float32)
_PRODUCTS = 0.02**2 * _RATIO ** np.arange(7, 31)
_PRODUCT_OF = np.concatenate([np.arange(12)[::-1], np.arange(12)])[:, None] + np.arange(len(_TILTS))
_IS_POSITIVE = (_VALUES > 0).astype(np.intp)[:, None]
_BINS_PER_SD, _MOST_SDS = 16, 20
_RESPONSES = np.arange(-_MOST_SDS * _BINS_PER_SD, _MOST_SDS * _BINS_PER_SD + 1) / _BINS_PER_SD
_EXPONENTIALS = np.exp(_RESPONSES[:, None] * np.concatenate([-_PRODUCTS, _PRODUCTS]))
#: So many z-scores, at every tilt, stay in a core's cache.
_CELLS_AT_ONCE = 5000


def feature_shapes(x: np.ndarray) -> np.ndarray:
    """Return how many lines each row of unit length has at each value of the grid. Its sum of squares is kept."""
    step = (np.log(np.maximum(np.abs(x) / float(_SIZES[0]), 1)) / log(_RATIO)).clip(max=len(_SIZES) - 1)
    place = len(_SIZES) - 0.5 + np.copysign(step + 0.5, x)
    return (_histograms(place, x * x, len(_VALUES)) / _VALUES**2).astype(np.float32)


def response_shapes(residuals: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return the (rows, 2 tails, values, tilts) cumulant functions of rows of mean 0 and variance 1."""
    place = (residuals.clip(-_MOST_SDS, _MOST_SDS) + _MOST_SDS) * _BINS_PER_SD
    shares = _histograms(place, present, len(_RESPONSES)) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    # Rounding must not leave a mean, which hundreds of small values would multiply.
    drift = (shares @ _RESPONSES)[:, None] * np.concatenate([-_PRODUCTS, _PRODUCTS])
    table = (np.log(np.maximum(shares @ _EXPONENTIALS, 1e-300)) - drift).reshape(len(shares), 2, -1).astype(np.float32)
    return np.stack([table[:, 1 - _IS_POSITIVE, _PRODUCT_OF], table[:, _IS_POSITIVE, _PRODUCT_OF]], axis=1)


def tail_rate(z: np.ndarray, features: np.ndarray, responses: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Return half the square of the normal score that is as rare as each of (rows, features) z-scores.

    ``features`` and ``responses`` are their shapes, and ``share`` is the part of a feature's variance that lies in the
    lines with a response. The result is never more than that of ``z`` itself.
    """
    rates = np.empty(z.shape, np.result_type(z, share))
    at_once = 1 + _CELLS_AT_ONCE // max(z.shape[1], 1)
    for start in range(0, len(z), at_once):
        rows = slice(start, start + at_once)
        shapes = features if features.ndim == 2 else features[rows]
        rates[rows] = _greatest_rate(z[rows], shapes, responses[rows], share[rows])
    return rates


def _greatest_rate(z: np.ndarray, features: np.ndarray, responses: np.ndarray, share: np.ndarray) -> np.ndarray:
    cumulants = np.empty((2 * len(_TILTS), *z.shape), np.float32)  # the tilts come first, since long rows are quicker
    np.matmul(responses.mT.reshape(len(z), -1, len(_VALUES)), features.mT, out=cumulants.transpose(1, 0, 2))
    rate = _TILTS[:, None, None] * (np.abs(z) * np.sqrt(share))
    rate -= cumulants[: len(_TILTS)] * (share * (z <= 0))
    rate -= cumulants[len(_TILTS) :] * (share * (z > 0))
    # The rate is concave, so it rises until near the best tilt of the grid: take the top of the parabola through three.
    middle = 1 + (rate[2:-1] > rate[1:-2]).sum(axis=0, dtype=np.uint8).astype(np.intp)
    places = np.arange(z.size).reshape(z.shape) + middle * z.size
    before, at, after = (rate.take(places + k * z.size) for k in (-1, 0, 1))
    back, on = _TILTS[middle] * (1 - 1 / _RATIO), _TILTS[middle] * (_RATIO - 1)
    bend = np.minimum(((after - at) / on - (at - before) / back) / (back + on), -1e-9)
    slope = (at - before) / back + bend * back
    step = np.clip(-slope / (2 * bend), -back, on)
    return np.clip(at + slope * step + bend * step**2, 0, z * z / 2)


def _histograms(place: np.ndarray, weight: np.ndarray, n_bins: int) -> np.ndarray:
    """Divide each weight between the two bins beside its place, row by row."""
    lower = np.minimum(np.floor(place), n_bins - 2)
    upper = weight * (place - lower)
    bins = (lower.astype(np.intp) + n_bins * np.arange(len(place))[:, None]).ravel()
    totals = np.bincount(bins, (weight - upper).ravel(), n_bins * len(place))
    totals[1:] += np.bincount(bins, upper.ravel(), len(totals))[:-1]
    return totals.reshape(len(place), n_bins)
