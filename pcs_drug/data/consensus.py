"""One response from several screens of the same drugs.

Within tissues, each screen's standardised response is taken as ``z = l f + noise``: a drug's true effect ``f`` on the
line, seen with the screen's loading ``l``. The best estimate of ``f`` from the screens that have the line is
``sum(w z) / (1 + sum(w l))``, with ``w = l / (1 - l²)`` (Thomson's factor score; Bartholomew, Knott and Moustaki 2011).
So a screen counts by how well it agrees with the others, and a line by how often it was measured.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcs_drug.data.design import Design

#: Two screens' correlation for a drug is drawn towards this one, as by so many further lines.
_USUAL_AGREEMENT = 0.5
_PRIOR_LINES = 30
#: No screen is trusted entirely, and none is ignored.
_LOADINGS = (0.25, 0.8)
_ROUNDS = 20


class Consensus(NamedTuple):
    """Several screens in units that compare, and their weighted mean."""

    scores: np.ndarray  #: (screens, lines, drugs): in SDs within tissues, with NaN where a screen has no value
    loadings: np.ndarray  #: (screens, drugs)
    tissue_part: np.ndarray  #: (lines, drugs): the mean of each line's tissue, in the same units
    training: np.ndarray  #: marks the lines that all this was learnt from

    @classmethod
    def of(cls, responses: np.ndarray, designs: Sequence[Design], tissues: Design, training: np.ndarray) -> "Consensus":
        """Standardise each screen, and weigh it.

        Parameters
        ----------
        responses
            (screens, lines, drugs), all running the same way.
        designs
            For each screen, the tissue and that screen's own batches.
        tissues
            The tissue alone.
        training
            Marks the lines to learn from. Any other line's consensus depends on those and on itself alone.
        """
        train = np.flatnonzero(training)
        every = np.arange(len(training))
        scores = np.full(responses.shape, np.nan)
        means = np.full(responses.shape, np.nan)
        for screen, drug in zip(*np.nonzero(np.isfinite(responses[:, train]).sum(axis=1) > 1), strict=True):
            y = responses[screen, :, drug]
            expected = designs[screen].baseline(y, train, every)
            spread = np.nanstd((y - expected)[train]) or np.nanstd(y[train]) or 1.0
            scores[screen, :, drug] = (y - expected) / spread
            tissue_mean = expected if designs[screen] is tissues else tissues.baseline(y, train, every)
            means[screen, :, drug] = (tissue_mean - np.nanmean(y[train])) / spread
        loadings = _loadings(scores[:, train])
        counts = np.isfinite(scores) * training[:, None] * _weights(loadings)[:, None]
        return cls(scores, loadings, _tissue_part(means, counts, tissues.tissue), training)

    @property
    def values(self) -> np.ndarray:
        """The (lines, drugs) consensus."""
        return self.tissue_part + self.within_tissues()

    @property
    def shares(self) -> np.ndarray:
        """The (screens, drugs) part that each screen has in the consensus of a line that all have measured."""
        weights = _weights(self.loadings) * np.isfinite(self.scores).any(axis=1)
        return weights / np.maximum(weights.sum(axis=0), 1e-12)

    def within_tissues(self, without: int | None = None) -> np.ndarray:
        """Return the (lines, drugs) consensus of all screens or all but one, less the tissues' means, with SD 1."""
        kept = np.arange(len(self.scores)) != without
        scores = self.scores[kept]
        loadings = self.loadings[kept, None]
        weights = _weights(loadings) * np.isfinite(scores)
        factor = (weights * np.nan_to_num(scores)).sum(axis=0) / (1 + (weights * loadings).sum(axis=0))
        measured = weights.any(axis=0)
        squares = np.square(factor[self.training]).sum(axis=0) / np.maximum(measured[self.training].sum(axis=0), 1)
        return np.where(measured, factor / np.sqrt(np.where(squares > 0, squares, 1)), np.nan)


def agreement(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (screens, screens, drugs) correlations of (screens, lines, drugs) scores, and the lines in each."""
    seen = np.isfinite(scores).astype(float)
    values = np.nan_to_num(scores)
    squares = np.einsum("sld,tld->std", values * values, seen)
    products = np.einsum("sld,tld->std", values, values)
    scale = np.sqrt(squares * squares.transpose(1, 0, 2))
    return products / np.where(scale > 0, scale, np.inf), np.einsum("sld,tld->std", seen, seen)


def _weights(loadings: np.ndarray) -> np.ndarray:
    return loadings / (1 - loadings**2)


def _loadings(scores: np.ndarray) -> np.ndarray:
    """Fit ``r = l l'`` to each drug's correlations between screens, by least squares. Two screens come out equal."""
    correlations, n_lines = agreement(scores)
    has = np.isfinite(scores).any(axis=1)
    pairs = (n_lines + _PRIOR_LINES) * (has[:, None] & has) * ~np.eye(len(scores), dtype=bool)[..., None]
    correlations = (n_lines * correlations + _PRIOR_LINES * _USUAL_AGREEMENT) / (n_lines + _PRIOR_LINES)
    loadings = np.full(has.shape, np.sqrt(_USUAL_AGREEMENT))
    for _ in range(_ROUNDS):
        fitted = (pairs * correlations * loadings).sum(axis=1) / np.maximum((pairs * loadings**2).sum(axis=1), 1e-12)
        loadings = np.sqrt(loadings * fitted.clip(*_LOADINGS))
    return loadings


def _tissue_part(means: np.ndarray, counts: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Average the screens' tissue means. One that lacks the sensitive tissues has another zero, which is fitted."""
    _, first, tissue_of = np.unique(tissue, return_index=True, return_inverse=True)
    weights = np.stack([counts[:, tissue_of == each].sum(axis=1) for each in range(len(first))], axis=1)
    means = np.nan_to_num(means[:, first])
    zeros = np.zeros_like(means[:, :1])
    for _ in range(_ROUNDS):
        part = (weights * (means - zeros)).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-12)
        zeros = (weights * (means - part)).sum(axis=1, keepdims=True) / np.maximum(weights.sum(axis=1)[:, None], 1e-12)
    return part[tissue_of]
