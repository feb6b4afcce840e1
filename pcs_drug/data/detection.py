"""Tell the gaps that a detection limit leaves from those that fall at random.

A limit leaves up to three signs:

1. The scarcer a feature, the more gaps it has.
2. Where a feature is missing, the feature that goes most closely with it is low.
3. A feature's values stop abruptly at their low end. This counts only where the second does not speak against it.
"""

import numpy as np
from scipy.special import bdtrc

from pcs_drug.data.depth import RAW_LEVEL

#: A sign counts from this many standard errors on.
_SURE = 4.0
#: The rank correlation between the features' levels and their numbers of gaps that shows a common limit.
_SCARCE_HAVE_GAPS = -0.3
#: Gaps follow low levels if they lie so many SDs below the feature's measured values.
_LOW = -0.75
#: The skewness of a normal that is cut off. Ranks have less, and waiting times more, though neither has a low tail.
_SKEWED = (0.1, 1.05)
#: The lowest tenth of a normal's values spans over four times as much as the middle tenth; once cut off, far less.
_USUAL_TAIL = 4.5
_NO_TAIL = 1.7
_FEWEST_VALUES = 10
_FEWEST_FEATURES = 5
_PARTNERS = 1000


def under_limit(X: np.ndarray) -> np.ndarray:
    """Mark the features whose gaps stand for levels too low to detect.

    Parameters
    ----------
    X : ndarray of shape (lines, features)
        With NaN for the gaps.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(20, 1, (100, 30))
    >>> int(under_limit(np.where(X < 19.5, np.nan, X)).sum())
    30
    >>> int(under_limit(np.where(rng.random(X.shape) < 0.3, np.nan, X)).sum())
    0
    """
    low = np.zeros(X.shape[1], dtype=bool)
    if not np.isnan(X).any():
        return low
    graded = np.flatnonzero(_is_graded(X))
    levels = X[:, graded]
    gappy = np.isnan(levels).any(axis=0)
    if not gappy.any():
        return low
    if np.nanmin(levels) > 0 and np.nanmax(levels) > RAW_LEVEL:
        levels = np.log(levels)
    if _scarce_have_gaps(levels):
        low[graded] = gappy & ~_stray_gaps(levels)
    else:
        low[graded] = _low_by_own_values(levels, has_floor=np.mean(X == 0) > 0.01)
    return low


def floors(X: np.ndarray) -> np.ndarray:
    """Return a level under the limit for each column: half an SD below its least value, but no less than half of it.

    For raw intensities that is nearly always the usual half-minimum. Every column of ``X`` must have a value.
    """
    least = np.nanmin(X, axis=0)
    below = least - np.nanstd(X, axis=0) / 2
    return np.where(np.nanmin(X) >= 0, np.maximum(below, least / 2), below)


def _is_graded(X: np.ndarray) -> np.ndarray:
    """Calls and copy numbers have no limit, and a feature that has 0 for "absent" means something else by a gap."""
    n_values = (~np.isnan(X)).sum(axis=0)
    least = np.fmin.reduce(X, axis=0)
    tied_at_least = (least == X).sum(axis=0) > np.maximum(2, n_values / 10)
    calls = ~(np.abs(X - np.rint(X)) > 0).any(axis=0) & (np.abs(least) < RAW_LEVEL)
    return (n_values > 0) & (least != 0) & ~tied_at_least & ~(calls & (calls.mean() > 0.5))


def _scarce_have_gaps(X: np.ndarray) -> bool:
    from scipy.stats import spearmanr  # slow to import, and a complete table does without

    n_gaps = np.isnan(X).sum(axis=0)
    level = np.nanmean(X, axis=0)
    if X.shape[1] < _FEWEST_VALUES or not np.ptp(n_gaps) or not np.ptp(level):
        return False
    correlation, p_value = spearmanr(level, n_gaps)
    return bool(correlation < _SCARCE_HAVE_GAPS and p_value < 1e-4)


def _stray_gaps(X: np.ndarray) -> np.ndarray:
    """Mark the features far above the table's limit that have no more gaps than others there do.

    One that has many more is switched off in some lines, as a deleted gene's protein is.
    """
    n_gaps = np.isnan(X).sum(axis=0)
    least = np.nanmin(X, axis=0)
    limit = np.median(np.repeat(least, n_gaps))
    abundant = least - np.nanstd(X, axis=0) > limit
    if not abundant.any():
        return abundant
    usual_share = max(np.median(n_gaps[abundant]), 0.5) / len(X)
    return abundant & (bdtrc(n_gaps - 1, len(X), usual_share) > 1e-3)


def _low_by_own_values(X: np.ndarray, has_floor: bool) -> np.ndarray:
    """Judge each feature by the second or third sign. One that says little by itself follows the others.

    In a table that ``has_floor`` at zero, as log(TPM + 1) has, values stop abruptly without any limit.
    """
    missing = np.isnan(X)
    gappy = missing.any(axis=0)
    testable = ((~missing).sum(axis=0) >= _FEWEST_VALUES) & (np.nanstd(X, axis=0) > 0)
    tested = np.flatnonzero(gappy & testable)
    if not len(tested):
        return np.zeros_like(gappy)
    depth, error = _depth_of_gaps(X[:, testable], gappy[testable])
    partnered = np.isfinite(error)
    mean, mean_error = _pooled(depth[partnered], error[partnered]) if partnered.any() else (0.0, np.inf)
    refuted = partnered.sum() > max(2, len(tested) / 50) and mean - 2 * mean_error > _LOW
    table_is_low = mean < min(_LOW, -_SURE * mean_error)
    if not (table_is_low or refuted or has_floor):
        table_is_low = _cut_off(X[:, testable], gappy[testable])
    low = gappy & table_is_low
    if table_is_low:
        low[tested] = depth < 2 * _LOW + _SURE * error
    else:
        low[tested] = depth < np.minimum(2 * _LOW, -_SURE * error)
    return low


def _pooled(estimates: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """Return the precision-weighted mean, and its standard error."""
    weights = errors**-2.0
    return float(np.average(estimates, weights=weights)), float(weights.sum() ** -0.5)


def _depth_of_gaps(X: np.ndarray, gappy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate, for each gappy column, how many SDs from its mean its gaps lie.

    If its closest partner has the correlation r with it, and is d SDs higher in the lines with a gap than in the
    others, the estimate is d / r. Returns that and its standard error, which is infinite if r may be chance.
    """
    measured = ~np.isnan(X)
    scores = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)).clip(-3, 3).astype(np.float32)
    partners = np.argsort(-measured.sum(axis=0), kind="stable")[:_PARTNERS]
    gappy_scores, seen = scores[:, gappy], measured[:, gappy]
    products = gappy_scores.T @ scores[:, partners]
    products[np.flatnonzero(gappy)[:, None] == partners] = 0
    best = partners[np.abs(products).argmax(axis=1)]

    partner = scores[:, best]
    both = seen & measured[:, best]
    only_partner = ~seen & measured[:, best]
    n_both = np.maximum(both.sum(axis=0), 1)
    n_gaps = np.maximum(only_partner.sum(axis=0), 1)
    partner = partner - (partner * both).sum(axis=0) / n_both
    spread = np.sqrt((partner**2 * both).sum(axis=0) / n_both) + 1e-9
    squares = (gappy_scores**2 * both).sum(axis=0)
    r = (gappy_scores * partner * both).sum(axis=0) / (spread * np.sqrt(n_both * squares) + 1e-9)
    shift = (partner * only_partner).sum(axis=0) / n_gaps / spread

    chance = np.tanh((np.sqrt(2 * np.log(len(partners))) + 1.5) / np.sqrt(np.maximum(n_both - 3, 0.1)))
    real = (np.abs(r) > chance) & only_partner.any(axis=0) & (best != np.flatnonzero(gappy))
    r = np.where(real, r, 1)
    return shift / r, np.where(real, np.sqrt(1 / n_gaps + 1 / n_both) / np.abs(r), np.inf)


def _cut_off(X: np.ndarray, gappy: np.ndarray) -> bool:
    """Tell whether the gappy columns have a tail above but none below, unlike the complete ones."""
    skewness = _skewness(X[:, gappy])
    if np.nanmin(X) > 0:  # a skew that the log removes is no sign of a limit
        skewness = np.minimum(skewness, _skewness(np.log(X[:, gappy])))
    n_values = (~np.isnan(X)).sum(axis=0)
    tenth = np.maximum(n_values // 10, 2)
    middle = (n_values - tenth) // 2
    places = np.array([0 * tenth, tenth, middle, middle + tenth])
    least, low, lower_middle, upper_middle = np.take_along_axis(np.sort(X, axis=0), places, axis=0)
    tiny = np.nanstd(X, axis=0) / 100
    tail = np.log((low - least + tiny) / (upper_middle - lower_middle + tiny))
    usual = tail[~gappy] if (~gappy).sum() >= _FEWEST_FEATURES else np.log([_USUAL_TAIL])
    mean, error = _pooled(tail[gappy], np.maximum(np.sqrt(2 / tenth[gappy]), usual.std()))
    return bool(
        _SKEWED[0] < skewness.mean() < _SKEWED[1]
        and mean < min(np.log(_NO_TAIL), np.median(usual) - (_SURE - 1) * error)
    )


def _skewness(X: np.ndarray) -> np.ndarray:
    centred = X - np.nanmean(X, axis=0)
    squares = centred * centred
    return np.nanmean(squares * centred, axis=0) / np.nanmean(squares, axis=0) ** 1.5
