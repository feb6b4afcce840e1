"""Probabilities from a classifier that gives only scores or labels, by Platt's (1999) method."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pcs_drug.data.folds import deal_folds
from pcs_drug.engine.feature_matrix import Rows

_FOLDS = 3
#: Per SD of the scores. Where they tell nothing, the probabilities barely differ but keep the classifier's order.
_LEAST_SLOPE = 1e-3


def calibration(scores: Callable[[np.ndarray, np.ndarray], np.ndarray], rows: Rows) -> tuple[float, float]:
    """Return the slope and intercept that turn a classifier's scores into log odds.

    ``scores(fitted_on, held_out)`` fits the classifier to some rows and scores others. Scores for the rows that it was
    fitted on would make it look certain.
    """
    present = np.flatnonzero(rows.weight)
    copies = rows.copies()
    y = np.asarray(rows.y)[present]
    weight = rows.weight[present]
    fold = deal_folds(rows.groups[present], y, _FOLDS, np.random.default_rng(rows.seed))
    score = np.zeros(len(present))
    for k in np.unique(fold):
        if len(set(y[fold != k])) == 2:
            score[fold == k] = scores(copies[np.isin(copies, present[fold != k])], present[fold == k])
    # As if each class had one more line of each kind, so that a perfect separation gives a finite slope.
    positives = y.sum()
    negatives = len(y) - positives
    target = np.where(y > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre = score.mean()
    spread = score.std() or 1.0
    design = np.column_stack([(score - centre) / spread, np.ones(len(score))])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ line
        return weight @ (np.logaddexp(0, odds) - target * odds), (weight * (expit(odds) - target)) @ design

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return float(slope / spread), float(intercept - slope * centre / spread)
