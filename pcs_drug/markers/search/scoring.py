"""How strongly each feature goes with each of some drugs, in every comparison, given the markers found so far."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr

from pcs_drug.data.regression import Projection
from pcs_drug.markers.search.prior import Weights
from pcs_drug.markers.search.space import Comparison, Features, SearchSpace
from pcs_drug.markers.search.tails import response_shapes, tail_rate
from pcs_drug.solvers.largest import largest

#: A stratum's variance is drawn towards that of all, as by this many further lines.
_PRIOR_LINES = 5
#: Of a drug's features, so many are put on the exact scale in search of the best, and so many borrowed ones.
_SHORTLIST, _BORROWED_SHORTLIST = 24, 12
FEWEST_DEGREES = 3


class Residuals(NamedTuple):
    """What one comparison leaves of some drugs' responses."""

    values: np.ndarray  #: (drugs, lines), scaled to variance 1
    projection: Projection

    @classmethod
    def of(cls, y: np.ndarray, projection: Projection) -> "Residuals":
        left = projection.residuals(y)
        squares = (left * left).sum(axis=1)
        usable = (squares > 1e-6 * (y * y * projection.present).sum(axis=1)) & (projection.freedom >= FEWEST_DEGREES)
        return cls(left * (usable * np.sqrt(projection.within / np.maximum(squares, 1e-30)))[:, None], projection)

    @classmethod
    def of_drugs(cls, y: np.ndarray, features: Features, drugs: np.ndarray, n_factors: int) -> "Residuals":
        """Hold a design and some shared patterns fixed in the (drugs, lines) responses of the panel's ``drugs``."""
        present = ~np.isnan(y)
        centred = np.nan_to_num(y - np.nansum(y, axis=1, keepdims=True) / np.maximum(present.sum(axis=1), 1)[:, None])
        centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)  # any unit must fit single precision
        return cls.of(centred.astype(np.float32), features.projection(present, drugs, n_factors))

    def rows(self, kept: np.ndarray) -> "Residuals":
        return Residuals(self.values[kept], self.projection.rows(kept))

    def holding(self, terms: np.ndarray) -> "Residuals":
        return Residuals.of(self.values, self.projection.holding(terms))

    def variances(self) -> np.ndarray:
        """Return the variance of each line's stratum, or zero if the line has no response."""
        present, strata, sizes, _ = self.projection
        squares = self.values**2 @ strata.T
        freedom = np.maximum(sizes - 1, 0)
        return (squares + _PRIOR_LINES) / (freedom + _PRIOR_LINES) @ strata * present


def residuals_by_comparison(space: SearchSpace, drugs: np.ndarray) -> dict[Comparison, Residuals]:
    """Return the residuals of every comparison, the plain ones that they rest on first."""
    needed = dict.fromkeys([*(each.plain for each in space.comparisons), *space.comparisons])
    return {
        each: Residuals.of_drugs(
            space.responses[each.response][drugs], space.features[each.design], drugs, each.n_factors
        )
        for each in needed
    }


class Best(NamedTuple):
    """Each row's best feature in one comparison."""

    column: np.ndarray
    sign: np.ndarray
    surprisal: np.ndarray  #: minus the log of its two-sided p-value
    score: np.ndarray  #: that, plus the log of its prior weight


class Scores(NamedTuple):
    """The z-scores of one comparison, with what it takes to judge them."""

    comparison: Comparison
    z: np.ndarray  #: (rows, features)
    features: Features
    drugs: np.ndarray  #: each row's place in the arrays below
    share: np.ndarray  #: (drugs, features): the part of a feature's variance that lies in the lines with a response
    shapes: np.ndarray  #: from `response_shapes`
    heaviness: np.ndarray  #: how much heavier than a Gaussian's the response's tails are
    freedom: np.ndarray

    def surprisal(self, columns: np.ndarray | None = None) -> np.ndarray:
        """Return minus the log of the two-sided p-value of all features, or of each row's ``columns``."""
        if columns is None:
            z = self.z
            share = self.share[self.drugs]
            shapes = self.features.shapes
        else:
            z = np.take_along_axis(self.z, columns, 1)
            share = self.share[self.drugs[:, None], columns]
            shapes = self.features.shapes[columns]
        # Among few lines a correlation cannot be as large as a Gaussian can. This is the likelihood ratio's scale.
        freedom = self.freedom[self.drugs, None]
        explained = 2 * tail_rate(z, shapes, self.shapes[self.drugs], share) / freedom
        normal_score = np.sqrt(-(freedom - 0.5) * np.log1p(-explained.clip(max=0.999)))
        return np.maximum(-log_ndtr(-normal_score) - np.log(2), 0)

    def surprisal_where(self, wanted: np.ndarray) -> np.ndarray:
        """Return the surprisal where a sparse (rows, features) mask is true, and zero elsewhere."""
        columns = np.argsort(~wanted, axis=1, kind="stable")[:, : wanted.sum(axis=1).max(initial=0)]
        surprisal = np.zeros(wanted.shape, dtype=np.float32)
        np.put_along_axis(surprisal, columns, self.surprisal(columns), 1)
        return surprisal * wanted

    def best(self, weights: Weights) -> Best:
        """Return the feature of each row whose p-value is the least for its prior weight."""
        rough = self._rough()
        borrowed_scores = np.take_along_axis(rough, weights.columns, 1) + weights.log_borrowed
        borrowed_scores[np.take_along_axis(self.z, weights.columns, 1) * weights.signs <= 0] = -np.inf
        borrowed = largest(borrowed_scores, _BORROWED_SHORTLIST)
        if weights.log_base.any():
            rough += weights.log_base
        plain = largest(rough, _SHORTLIST)
        columns = np.hstack([plain, np.take_along_axis(weights.columns, borrowed, 1)])
        same_direction = np.where(np.isfinite(borrowed_scores), weights.log_borrowed, -np.inf)
        log_borrowed = np.take_along_axis(same_direction, borrowed, 1)
        log_weights = np.hstack([weights.log_rest[:, None] + weights.log_base[plain], log_borrowed])
        surprisal = self.surprisal(columns)
        signs = np.sign(np.take_along_axis(self.z, columns, 1))
        score = np.where(signs != 0, surprisal + log_weights, 0)
        at = np.arange(len(score)), score.argmax(axis=1)
        return Best(columns[at], signs[at], surprisal[at], score[at])

    def _rough(self) -> np.ndarray:
        """Return a rough surprisal, after Bernstein's inequality: z² / (2 + heaviness × skew × |z|)."""
        rough = np.abs(self.z)
        rough *= self.features.skew
        rough *= self.heaviness[self.drugs, None]
        rough += 2
        np.divide(self.z, rough, out=rough)
        rough *= self.z
        return rough


class Scorer:
    """Scores some drugs' residuals as they are, or with their lines shuffled.

    A feature's z is sum(x r) / sqrt(sum(x² v)), with r the residuals and v the variance of each line's stratum. A line
    is shuffled only with lines of its stratum that have the same responses, so the denominator never changes.
    """

    def __init__(
        self, space: SearchSpace, residuals: dict[Comparison, Residuals], shares: dict[Any, np.ndarray] | None = None
    ) -> None:
        """``shares`` are those of an earlier scorer of the same rows, if there is one."""
        self.space = space
        self.residuals = residuals
        variances = {comparison: each.variances() for comparison, each in residuals.items()}
        self._tails = {comparison: _tails(each, variances[comparison]) for comparison, each in residuals.items()}
        # Patterns change the strata's variances all alike, so a response's first comparison stands for its others.
        first = {(each.design, each.response): each for each in reversed(residuals)}
        self.shares = shares or self._sums({key: residuals[each].projection.present for key, each in first.items()})
        sums = self._sums({key: variances[each] for key, each in first.items()})
        self._scales = {key: space.testable * (s > 1e-6) / np.sqrt(np.maximum(s, 1e-6)) for key, s in sums.items()}

    def scores(self) -> Iterator[Scores]:
        """Yield each comparison's scores."""
        for comparison, z in self._products({key: each.values for key, each in self.residuals.items()}):
            # The features have lost degrees of freedom to the covariates too, which a shuffle gives back.
            freedom = self.residuals[comparison.plain].projection.freedom.clip(min=FEWEST_DEGREES).astype(np.float32)
            z *= self._scales[comparison.design, comparison.response]
            z *= np.sqrt(freedom / self._within(comparison))[:, None]
            yield self._scores(comparison, z, np.arange(len(z)), freedom)

    def shuffled_scores(self, drugs: np.ndarray, values: dict[Comparison, np.ndarray]) -> Iterator[Scores]:
        """Yield the scores of shuffled (rows, lines) residuals, each row of which belongs to one of ``drugs``."""
        for comparison, z in self._products(values):
            scales = self._scales[comparison.design, comparison.response]
            z *= scales if len(scales) == 1 else scales[drugs]
            yield self._scores(comparison, z, drugs, self._within(comparison))

    def _within(self, comparison: Comparison) -> np.ndarray:
        return self.residuals[comparison].projection.within.clip(min=FEWEST_DEGREES)

    def _scores(self, comparison: Comparison, z: np.ndarray, drugs: np.ndarray, freedom: np.ndarray) -> Scores:
        share = self.shares[comparison.design, comparison.response]
        return Scores(
            comparison, z, self.space.features[comparison.design], drugs, share, *self._tails[comparison], freedom
        )

    def _sums(self, weights: dict[tuple[int, int], np.ndarray]) -> dict[tuple[int, int], np.ndarray]:
        """Return the (rows, features) sums of x² under (rows, lines) weights, by design and response."""
        sums: dict[tuple[int, int], np.ndarray] = {}
        for design, features in enumerate(self.space.features):
            keys = [key for key in weights if key[0] == design]
            if keys:
                products = np.vstack([weights[key] for key in keys]) @ features.squares.T
                sums |= dict(zip(keys, np.split(products, len(keys)), strict=True))
        return sums

    def _products(self, values: dict[Comparison, np.ndarray]) -> Iterator[tuple[Comparison, np.ndarray]]:
        """Multiply all by the features in one pass over them: reading the features is what takes the time."""
        for design, features in enumerate(self.space.features):
            comparisons = [each for each in values if each.design == design]
            if comparisons:
                products = np.vstack([values[each] for each in comparisons]) @ features.x.T
                yield from zip(comparisons, np.split(products, len(comparisons)), strict=True)


def _tails(residuals: Residuals, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the responses' shapes, and by how much their third absolute moment exceeds a Gaussian's."""
    present = residuals.projection.present
    n_lines = np.maximum(present.sum(axis=1, keepdims=True), 1)
    scores = residuals.values / np.sqrt(variances + 1e-12)
    scores /= np.sqrt((scores * scores).sum(axis=1, keepdims=True) / n_lines + 1e-12)
    cubes = (np.abs(scores) * scores * scores).sum(axis=1) / n_lines[:, 0]
    return response_shapes(scores, present), np.maximum(cubes - 2 * np.sqrt(2 / np.pi), 0).astype(np.float32)
