"""Maps between a sample's own distribution and the normal."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

_BEND_VARIANCE = 0.25  # of the prior, centred on 1, for how much of a bend to apply


def _normal_quantiles(n: int) -> np.ndarray:
    return ndtri((np.arange(n) + 0.5) / n)


class ScoreCurves(NamedTuple):
    """A piecewise linear function for each column, which is flat beyond its first and last knots."""

    knots: np.ndarray
    values: np.ndarray

    @classmethod
    def to_normal(cls, X: np.ndarray) -> Self:
        """Map each column to the normal scores of its ranks in ``X``."""
        knots = np.sort(X.T, axis=1)
        return cls(knots, ndtri((rankdata(knots, axis=1) - 0.5) / len(X)))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(*column) for column in zip(X.T, self.knots, self.values, strict=True)])


def skew_corrections(predicted: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> ScoreCurves:
    """Return what to add to predictions of standardised responses, given each line's prediction when left out.

    Most lines resist most drugs, so responses have a floor and a long tail. A Gaussian model predicts below the one
    and falls short of the other.
    """
    knots = np.linspace(predicted.min(axis=0), predicted.max(axis=0), 50, axis=1)
    values = [
        _correction(at, guess[seen], y[seen], weight[seen])
        for at, guess, y, seen in zip(knots, predicted.T, Y.T, ~np.isnan(Y.T), strict=True)
    ]
    return ScoreCurves(knots, np.array(values))


def _correction(knots: np.ndarray, predicted: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Read a prediction as the mean of a normal score, and find the response that it implies on average."""
    residual = y - predicted
    scores = knots[:, None] + residual.std() * _normal_quantiles(40)
    implied = np.interp(scores, _normal_quantiles(len(y)), np.sort(y)).mean(axis=1)
    at_lines = np.interp(predicted, knots, implied)
    if at_lines.std() < 1e-6:
        return np.zeros(len(knots))
    # Only the shape is wanted: the mean and the spread of the predictions stay as they are.
    bend = (implied - at_lines.mean()) * predicted.std() / at_lines.std() + predicted.mean() - knots
    # Skewed features can explain a skewed response with no bend, and then the residuals speak against it.
    change = np.interp(predicted, knots, bend)
    prior = np.mean(residual**2) / _BEND_VARIANCE + 1e-12
    return bend * np.clip((weight @ (change * residual) + prior) / (weight @ change**2 + prior), 0, 1)
