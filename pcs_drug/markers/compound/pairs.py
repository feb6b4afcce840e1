"""Choose pairs of lines that differ in a marker and in little else, and say how likely they are to confirm it."""

import numpy as np
from scipy.special import stdtrit
from scipy.stats import nct

#: An experiment confirms a marker if a one-sided paired t-test gives less than this.
CONFIRMS_BELOW = 0.05
#: A rival may differ by this share of the marker's contrast. Real rivals carry some of the same signal, so to balance
#: them fully would cost much power.
_ALLOWED = 0.4
#: Beyond that, so much of the marker's contrast is given up for each SD less in the worst rival's.
_BALANCE = 1.0
#: Each further pair from a tissue counts by this factor, so that the marker is tried in several.
_SAME_TISSUE = 0.9
#: Pairs are sought among at least so many lines at each end of a tissue.
_DEPTH = 6


def choose_pairs(
    level: np.ndarray, rivals: np.ndarray, tissue: np.ndarray, group: np.ndarray, n_pairs: int
) -> np.ndarray:
    """Return up to ``n_pairs`` rows of two positions: a line that is high in the marker, and one that is low.

    Pairs are added in turn. Each adds most to the sum of the marker's differences, less what the same sum of any rival
    exceeds 40% of it by.

    Parameters
    ----------
    level, rivals
        (lines,) and (lines, rivals) values, in SDs within tissues, without gaps.
    tissue, group
        (lines,) numbers. A pair shares a tissue, and no two lines share a group.

    Examples
    --------
    >>> level = np.array([2.0, 1.9, -2.0, 9.0])
    >>> rival = np.array([[2.0], [-1.0], [-2.0], [0.0]])
    >>> choose_pairs(level, rival, np.array([0, 0, 0, 1]), np.arange(4), 1)
    array([[1, 2]])
    """
    high, low = _shortlist(level, rivals, tissue, max(_DEPTH, n_pairs))
    differences = level[high] - level[low]
    rival_differences = rivals[high] - rivals[low]
    is_open = (differences > 0) & (group[high] != group[low])
    contrast = 0.0
    imbalance = np.zeros(rivals.shape[1])
    worth = np.ones(len(high))
    chosen: list[np.intp] = []
    while len(chosen) < n_pairs and is_open.any():
        worst = np.abs(imbalance + rival_differences).max(axis=1, initial=0)
        excess = (worst - _ALLOWED * (contrast + differences)).clip(0)
        best = np.argmax(np.where(is_open, worth * differences - _BALANCE * excess, -np.inf))
        contrast += differences[best]
        chosen.append(best)
        imbalance += rival_differences[best]
        worth[tissue[high] == tissue[high[best]]] *= _SAME_TISSUE
        for line in (high[best], low[best]):
            is_open &= (group[high] != group[line]) & (group[low] != group[line])
    return np.column_stack([high[chosen], low[chosen]])


def _shortlist(level: np.ndarray, rivals: np.ndarray, tissue: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Return all pairs of a tissue's highest lines with its lowest: by the marker, and by what the rivals leave."""
    centred = rivals - rivals.mean(axis=0)
    predicted = centred @ np.linalg.lstsq(centred, level, rcond=None)[0]
    scores = np.stack([level, level - predicted / 2])
    high, low = [], []
    for each in np.unique(tissue):
        members = np.flatnonzero(tissue == each)
        ordered = members[np.argsort(scores[:, members], axis=1, kind="stable")]
        highest, lowest = np.unique(ordered[:, -depth:]), np.unique(ordered[:, :depth])
        high.append(highest.repeat(len(lowest)))
        low.append(np.tile(lowest, len(highest)))
    return np.concatenate(high), np.concatenate(low)


def chance_to_confirm(differences: np.ndarray, slope: float, slope_error: float, noise: float) -> float:
    """Return the power of a one-sided paired t-test, averaged over a normal uncertainty in the slope.

    Parameters
    ----------
    differences
        (pairs,) differences in the marker's level.
    slope, slope_error
        The change in response for one unit of the marker, and its standard error.
    noise
        The SD of the response among lines of one tissue and level.

    Examples
    --------
    >>> round(chance_to_confirm(np.ones(6), 0.0, 0.0, 1.0), 2), round(chance_to_confirm(np.ones(6), 2.0, 0.0, 1.0), 2)
    (0.05, 0.9)
    """
    n_pairs = len(differences)
    if n_pairs < 2:
        return 0.0
    variance = max(2 * noise**2, 1e-12 * slope**2)
    # The test's own estimate of the variance also holds the pairs' unequal differences.
    bar = stdtrit(n_pairs - 1, 1 - CONFIRMS_BELOW) * np.sqrt((variance + slope**2 * differences.var(ddof=1)) / n_pairs)
    spread = np.sqrt(variance / n_pairs + (slope_error * differences.mean()) ** 2)
    power = nct.sf(bar / spread, n_pairs - 1, min(slope * differences.mean() / spread, 100))
    return float(min(power, np.nextafter(1, 0)))  # rounding must not make it certain
