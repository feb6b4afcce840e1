"""The kinds of outcome. Each owns its loss, its metrics and its baselines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pcs_drug.metrics.accuracy import mse, pearson, r2, spearman, wrmse
from pcs_drug.metrics.classes import auroc, average_precision, brier
from pcs_drug.metrics.concordance import PairScore, pc_index
from pcs_drug.metrics.shapes import Score, centred, ratio

Metric = Callable[[np.ndarray, np.ndarray], Score]
#: With fewer lines of a class, no fold of an inner cross-validation could both learn and check it.
_FEWEST_OF_A_CLASS = 2


@dataclass(frozen=True)
class Outcome:
    """A numeric response, judged by squared error. Other kinds override what differs."""

    binary: ClassVar[bool] = False
    headline: ClassVar[str] = "r2"  #: the metric to quote
    #: The metrics by which the baselines are scored too.
    beside_baselines: ClassVar[dict[str, Metric]] = {"r2": r2}

    def allows(self, values: np.ndarray) -> bool:
        """Whether these can be its responses."""
        return True

    def bounded(self, predicted: np.ndarray) -> np.ndarray:
        """Bring predictions into the range that it allows."""
        return predicted

    def loss(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Each line's loss. The prediction check's ``r2``, and the comparison's, is one less its share of `spread`."""
        return (predicted - observed) ** 2

    def spread(self, observed: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return the (drugs, resamples) total loss of the best constant, given each resample's copies of each line."""
        seen = ~np.isnan(observed)
        deviation = centred(observed, seen)
        return deviation**2 @ counts.T - ratio((deviation @ counts.T) ** 2, seen @ counts.T)

    def scores(self, observed: np.ndarray, predicted: np.ndarray, pair_score: PairScore) -> dict[str, np.ndarray]:
        """Score (drugs, models, lines) predictions against (drugs, lines) responses."""
        y = observed[:, None]
        scores = {metric.__name__: metric(y, predicted) for metric in (r2, mse, pearson, spearman)}
        order = [pc_index(*drug, pair_score=pair_score) for drug in zip(observed, predicted, strict=True)]
        return scores | {"pc_index": np.reshape(order, predicted.shape[:2]), "wrmse": wrmse(y, predicted)}

    def baseline(self, trained: np.ndarray, strata: np.ndarray, target_strata: np.ndarray) -> np.ndarray:
        """Predict (drugs, lines) by the mean of each line's stratum in the (lines, drugs) training responses.

        A stratum that has no training line gets the overall mean.
        """
        present = ~np.isnan(trained)
        values = np.nan_to_num(trained)
        labels, position = np.unique(target_strata, return_inverse=True)
        means = np.tile(values.sum(axis=0) / np.maximum(present.sum(axis=0), 1), (len(labels), 1))
        for mean, label in zip(means, labels, strict=True):
            size = present[strata == label].sum(axis=0)
            np.divide(values[strata == label].sum(axis=0), size, out=mean, where=size > 0)
        return means[position].T

    def informative(self, responses: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """Mark the drugs of which a model can learn something from the (rows, drugs) responses of these lines."""
        return np.fmax.reduce(responses) > np.fmin.reduce(responses)

    def with_noise(self, y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        """Add Gaussian noise whose SD is ``share`` of the responses'."""
        return y + share * np.ma.filled(np.ma.masked_invalid(y).std(), 0.0) * rng.standard_normal(len(y))


@dataclass(frozen=True)
class Binary(Outcome):
    """Two classes, held as 0 and 1. Predictions are probabilities, so the loss is Brier's and ``r2`` is Brier skill."""

    binary = True
    headline = "auroc"
    beside_baselines: ClassVar[dict[str, Metric]] = {
        metric.__name__: metric for metric in (auroc, average_precision, brier, r2)
    }

    def allows(self, values: np.ndarray) -> bool:
        return bool(((values == 0) | (values == 1) | np.isnan(values)).all())

    def bounded(self, predicted: np.ndarray) -> np.ndarray:
        return predicted.clip(0, 1)

    def scores(self, observed: np.ndarray, predicted: np.ndarray, pair_score: PairScore) -> dict[str, np.ndarray]:
        return {name: metric(observed[:, None], predicted) for name, metric in self.beside_baselines.items()}

    def informative(self, responses: np.ndarray, lines: np.ndarray) -> np.ndarray:
        distinct = responses[np.unique(lines, return_index=True)[1]]
        return np.minimum((distinct == 0).sum(axis=0), (distinct == 1).sum(axis=0)) >= _FEWEST_OF_A_CLASS

    def with_noise(self, y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        """Redraw some labels at the classes' rates: so many that the rest correlate as a noisy number would."""
        present = ~np.isnan(y)
        redrawn = present & (rng.random(len(y)) > 1 / np.sqrt(1 + share**2))
        return np.where(redrawn, rng.random(len(y)) * present.sum() < np.nansum(y), y)


def outcome_of(values: np.ndarray) -> Outcome:
    """Return the kind of outcome that these responses are."""
    return Binary() if Binary().allows(values) else Outcome()
