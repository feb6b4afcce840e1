"""What is searched: one view's features, the drugs' responses, and the comparisons between the two."""

from typing import NamedTuple

import numpy as np

from pcs_drug.data.design import Design
from pcs_drug.data.general import FactorScores, GeneralSensitivity
from pcs_drug.data.regression import Projection
from pcs_drug.markers.search.tails import feature_shapes

#: A feature in which fewer lines differ from all the rest cannot stand out from chance.
FEWEST_CARRIERS = 3
#: This share of the events' prior weight is spread evenly, and the rest by their numbers of carriers.
_EVEN_SHARE = 0.2
#: More carriers than this add no weight, since they add little power.
_ENOUGH_CARRIERS = 30
_FEATURES_AT_ONCE = 256


class Comparison(NamedTuple):
    """One combination of an adjustment and a response, as positions among a study's designs and responses."""

    design: int
    response: int
    n_factors: int
    #: The response in which a marker must be visible with no help from other drugs.
    plain_response: int

    @property
    def plain(self) -> "Comparison":
        """The same comparison, with nothing held fixed that comes from other drugs."""
        return Comparison(self.design, self.plain_response, 0, self.plain_response)


class Panel(NamedTuple):
    """The responses from which shared patterns are learnt: the study's drugs, and then a reference's."""

    residuals: np.ndarray  #: (lines, drugs) under one design, with NaN where one is missing
    factors: dict[int, GeneralSensitivity]  #: by their number
    scores: dict[int, FactorScores]

    @classmethod
    def of(cls, residuals: np.ndarray, factors: dict[int, GeneralSensitivity]) -> "Panel":
        return cls(residuals, factors, {n_factors: each.scores(residuals) for n_factors, each in factors.items()})

    def patterns(self, drugs: np.ndarray, n_factors: int, lines: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the (lines, drugs, factors) patterns of response that each drug's fellows share."""
        if not n_factors:
            return np.empty((len(self.residuals[lines, :0]), len(drugs), 0))
        return self.scores[n_factors].without(drugs, lines)


class Features(NamedTuple):
    """A view's features with one design held fixed. Its lines are units: a patient's count as one."""

    x: np.ndarray  #: (features, lines), each of length 1 or 0
    squares: np.ndarray  #: x²
    lengths: np.ndarray  #: what each was divided by
    shapes: np.ndarray  #: from `feature_shapes`
    skew: np.ndarray  #: the sum of each feature's absolute cubes, which is 1 if one line is all that varies
    strata: np.ndarray
    covariates: np.ndarray
    panel: Panel

    @classmethod
    def of(cls, levels: np.ndarray, design: Design, panel: Panel) -> "Features":
        """Hold ``design`` fixed in (lines, features) levels, which have NaN where one is missing."""
        lines = np.arange(len(levels))
        x = np.empty(levels.shape[::-1], dtype=np.float32)
        lengths, skew = np.empty(len(x)), np.empty(len(x), dtype=np.float32)
        shapes = []
        for start in range(0, len(x), _FEATURES_AT_ONCE):
            part = slice(start, start + _FEATURES_AT_ONCE)
            residuals = design.residuals(levels[:, part], lines)
            lengths[part] = np.linalg.norm(residuals, axis=0)
            x[part] = (residuals / np.where(lengths[part] > 0, lengths[part], 1)).T
            skew[part] = np.einsum("ij,ij,ij->i", np.abs(x[part]), x[part], x[part])
            shapes.append(feature_shapes(x[part]))
        return cls(x, x * x, lengths, np.vstack(shapes), skew, design.strata, design.basis(lines), panel)

    def projection(self, present: np.ndarray, drugs: np.ndarray, n_factors: int) -> Projection:
        """Return what is held fixed for some of the panel's drugs, given their (drugs, lines) ``present`` responses."""
        projection = Projection.of(present.astype(np.float32), self.strata, self.covariates)
        return projection.holding(self.panel.patterns(drugs, n_factors).transpose(1, 2, 0))


class Trends(NamedTuple):
    """How each feature goes with the panel's drugs at large, in z-scores with no pattern held fixed."""

    typical: np.ndarray  #: what two drugs in three reach in one direction; zero if they do not agree
    lowest: np.ndarray  #: what the most negative fiftieth reach
    highest: np.ndarray

    @classmethod
    def none(cls, n_features: int) -> "Trends":
        return cls(*np.zeros((3, n_features), dtype=np.float32))


class SearchSpace(NamedTuple):
    """All that a worker needs to search any drug."""

    features: tuple[Features, ...]  #: under each design
    responses: tuple[np.ndarray, ...]  #: each (drugs, lines), with NaN, and all running the same way
    comparisons: tuple[Comparison, ...]  #: the simplest first
    testable: np.ndarray
    weights: np.ndarray  #: each feature's prior weight before any response is seen. They average 1.
    trends: Trends
    #: (drugs, features): those that a step which looked at the drug's response has kept. None if there is no such step.
    kept: np.ndarray | None = None
    #: (drugs, features): those that only one screen of a pool bears out, and that may not lead. None for one screen.
    one_screen: np.ndarray | None = None
    #: Drugs are judged alike with at most so many patterns held fixed. More would take away what a class shares.
    patterns_for_likeness: int = 1
    #: Whether the response is general sensitivity itself, of which only a typical feature can be a marker.
    is_general: bool = False


def can_be_tested(levels: np.ndarray) -> np.ndarray:
    """Mark the columns in which enough lines differ from the lowest value, and enough from the highest."""
    above = (levels > np.fmin.reduce(levels, axis=0)).sum(axis=0)
    below = (levels < np.fmax.reduce(levels, axis=0)).sum(axis=0)
    return np.minimum(above, below) >= FEWEST_CARRIERS


def carrier_weights(levels: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Weigh the marked columns by the number of lines on their rarer side, and the others by 1.

    A common event can show a smaller effect, and is likelier to be a driver. The weights average 1 and never see a
    response, so they cost no error (Genovese, Roeder and Wasserman 2006).
    """
    weights = np.ones(levels.shape[1], dtype=np.float32)
    if events.any():
        carriers = np.minimum((levels[:, events] == 1).sum(axis=0), (levels[:, events] == 0).sum(axis=0))
        carriers = carriers.clip(max=_ENOUGH_CARRIERS)
        weights[events] = _EVEN_SHARE + (1 - _EVEN_SHARE) * carriers / carriers.mean()
    return weights
