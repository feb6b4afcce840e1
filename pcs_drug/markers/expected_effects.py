"""The effect that new cell lines should show. A finding won a search, partly by luck, so its effect is too large."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pcs_drug.data.regression import Moments, Slopes
from pcs_drug.engine.worker import isolated
from pcs_drug.markers.search.rounds import in_parts
from pcs_drug.markers.search.scoring import Residuals
from pcs_drug.markers.search.space import Comparison
from pcs_drug.markers.view import MarkerView

EXPECTED = (
    "The expected effect is what new cell lines should show. It is the effect, less the luck that it takes to win the "
    "search, as judged from how large the effects of all the table's features are."
)
#: So many drugs stand for a larger screen.
_SAMPLE = 64
#: A marker is beyond doubt at this level, by Bonferroni's bound over a view's features.
_SURE = 0.05
_BINS_TO_A_UNIT = 10
_EM_STEPS = 1000


def expected_effects(view: MarkerView, signals: pd.DataFrame) -> pd.Series:
    """Return each of a view's signals' effect times its `shrinkage`, among all features in its comparison.

    ``signals`` has ``of_class``, from `shared_markers`.
    """
    z = pd.Series(_normal_scores(view.slopes(signals)), signals.index).fillna(0)
    # The search's prior weight speaks for an event, and for the marker of a class of drugs. Other levels get theirs by
    # leaning the same way for many drugs, which the spread of all scores already shows.
    is_weighed = signals["of_class"] | view.levels.is_event[signals["column"]]
    weights = np.exp(signals["log_weight"].where(is_weighed, 0))
    bar = -ndtri(_SURE / 2 / view.space.testable.sum())
    factors = pd.Series(np.nan, signals.index)
    moments = [Moments(features.x) for features in view.space.features]
    for position, stated in z.groupby(signals["comparison"]):
        comparison = view.comparisons[position]
        every = _scores_of_all_features(view, comparison, moments[comparison.design])
        beyond = stated[stated >= every.max(initial=0)]  # of a drug outside the sample, or given an earlier lead
        every = np.concatenate([every, beyond])
        factors[stated.index] = shrinkage(stated.to_numpy(), every, weights[stated.index].to_numpy(), bar)
    return signals["effect"] * factors


def shrinkage(z: np.ndarray, every: np.ndarray, prior_weights: ArrayLike = 1.0, bar: float = 0.0) -> np.ndarray:
    """Return E[true score | z] / z for some z-scores, by empirical Bayes from ``every`` score that was searched.

    A score is its true value plus noise of variance 1. The true values are taken to come from a mixture of centred
    normals with variances v, whose weights are fitted by maximum likelihood (Stephens 2017). Then the factor is the
    mean of v / (1 + v), weighted by each component's posterior probability at z. A posterior mean needs no correction
    for having been chosen as the largest (Efron 2011).

    A feature with a prior weight w is taken to be w times as likely as others to score beyond ``bar``. So a component
    that does so with probability p has its weight multiplied by 1 + (w - 1) p.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=5000)
    >>> shrinkage(np.array([3.0, 12.0]), np.append(noise, 12.0)).round(1)
    array([0., 1.])
    """
    counts = np.bincount((np.abs(every) * _BINS_TO_A_UNIT).astype(np.intp))
    bins = np.flatnonzero(counts)
    widest = np.log2(4 * max(np.abs(every).max(), 1) ** 2)
    variances = np.append(0, 2 ** np.arange(-2, widest))
    likelihood = _likelihood((bins + 0.5) / _BINS_TO_A_UNIT, variances)
    shares = counts[bins] / len(every)
    weights = np.full(len(variances), 1 / len(variances))
    for _ in range(_EM_STEPS):
        weights *= shares / (likelihood @ weights) @ likelihood
    power = 2 * ndtr(-bar / np.sqrt(1 + variances))
    posterior = _likelihood(z, variances) * weights * (1 + (np.reshape(prior_weights, (-1, 1)) - 1) * power)
    return posterior @ (variances / (1 + variances)) / posterior.sum(axis=1)


def _likelihood(z: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the (scores, components) densities, but for a constant."""
    return np.exp(-0.5 * z[:, None] ** 2 / (1 + variances)) / np.sqrt(1 + variances)


def _scores_of_all_features(view: MarkerView, comparison: Comparison, moments: Moments) -> np.ndarray:
    """Return the sizes of every testable feature's z-scores, for an even sample of the dataset's drugs."""
    space = view.space
    features = space.features[comparison.design]
    drugs = np.flatnonzero(view.searchable)
    drugs = drugs[np.linspace(0, len(drugs) - 1, min(len(drugs), _SAMPLE)).round().astype(np.intp)]
    parts = []
    with isolated():
        for part in in_parts(drugs, space):
            y = space.responses[comparison.response][part]
            residuals = Residuals.of_drugs(y, features, part, comparison.n_factors)
            z = _normal_scores(Slopes.crossed(moments, residuals.values, residuals.projection))
            parts.append(z[np.isfinite(z) & space.testable])
    return np.concatenate(parts)


def _normal_scores(slopes: Slopes) -> np.ndarray:
    """Return the sizes of the z-scores that have about the p-values of these slopes' t (Wallace 1959)."""
    freedom = np.maximum(slopes.freedom - 1, 1)
    return np.sqrt((freedom - 0.5) * np.log1p(slopes.t**2 / freedom))
