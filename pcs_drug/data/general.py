"""General sensitivity: what a line's responses to the other drugs say of its response to any drug."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

#: With fewer drugs, what they share is as likely one target as general sensitivity.
FEWEST_DRUGS = 5
_REFINEMENTS = 3
#: A response counts as at most this many SDs, so that a few extreme responders do not make a factor.
_LIMIT = 3.0


class GeneralSensitivity(NamedTuple):
    """The leading factors of a screen's responses (probabilistic principal components, with missing values).

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> growth = rng.normal(size=(200, 1))
    >>> Y = growth + 0.5 * rng.normal(size=(200, 12))
    >>> bool(GeneralSensitivity.learn(Y).relative(Y).std() < 0.6)
    True
    """

    mean: np.ndarray  #: of each drug
    sd: np.ndarray
    loadings: np.ndarray  #: (drugs, factors), in SDs of the drug for one SD of the factor
    noise: float  #: the variance that the factors leave of an average standardised drug
    slope: np.ndarray  #: each drug's change for one unit of the first factor of the other drugs

    @classmethod
    def learn(cls, Y: np.ndarray, n_factors: int = 1) -> "GeneralSensitivity":
        """Learn from (lines, drugs) responses, with NaN where one is missing."""
        seen = ~np.isnan(Y)
        counts = np.maximum(seen.sum(axis=0), 1)
        mean = np.nansum(Y, axis=0) / counts
        sd = np.sqrt(np.nansum((Y - mean) ** 2, axis=0) / counts)
        model = cls(mean, np.where(sd > 0, sd, 1.0), np.empty(0), 1.0, np.empty(0))
        filled = Z = model._standardised(Y)
        for _ in range(_REFINEMENTS if not seen.all() else 1):
            loadings = _leading(filled, n_factors)
            model = model._replace(loadings=loadings, noise=max(1 - (loadings**2).sum() / Y.shape[1], 0.05))
            filled = np.where(seen, Z, model._posterior(Z, seen)[0] @ loadings.T)
        first = model._replace(loadings=model.loadings[:, :1]).of_others(Y)[..., 0] * seen
        slope = np.nansum(first * (Y - mean), axis=0) / np.maximum((first**2).sum(axis=0), 1e-12)
        return model._replace(slope=slope)

    def scores(self, Y: np.ndarray) -> "FactorScores":
        """Return the factors of any lines' (lines, drugs) responses. A line's come from its own row alone."""
        Z = self._standardised(Y)
        seen = ~np.isnan(Y)
        return FactorScores(self.loadings, Z, seen, *self._posterior(Z, seen))

    def of_others(self, Y: np.ndarray) -> np.ndarray:
        """Return (lines, drugs, factors): each line's factors as told by every drug but the one in question."""
        return self.scores(Y).without(np.arange(Y.shape[1]))

    def relative(self, Y: np.ndarray) -> np.ndarray:
        """Return the responses, in their own units, less what the first factor of the other drugs accounts for."""
        return Y - self.slope * self._replace(loadings=self.loadings[:, :1]).of_others(Y)[..., 0]

    def _standardised(self, Y: np.ndarray) -> np.ndarray:
        return np.nan_to_num((Y - self.mean) / self.sd).clip(-_LIMIT, _LIMIT)

    def _posterior(self, Z: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each line's factors, and the inverse of the matrix of its regression on the loadings."""
        k = self.loadings.shape[1]
        products = (self.loadings[:, :, None] * self.loadings[:, None, :]).reshape(-1, k * k)
        inverse = np.linalg.inv((seen @ products).reshape(-1, k, k) + self.noise * np.eye(k))
        return np.einsum("ijk,ik->ij", inverse, Z @ self.loadings), inverse


class FactorScores(NamedTuple):
    """Some lines' factors, with what it takes to leave a drug out of them."""

    loadings: np.ndarray  #: (drugs, factors)
    standardised: np.ndarray  #: (lines, drugs)
    seen: np.ndarray
    factors: np.ndarray  #: (lines, factors)
    covariance: np.ndarray  #: (lines, factors, factors), up to the noise

    def without(self, drugs: np.ndarray, lines: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return (lines, drugs, factors), each without its drug, by Sherman and Morrison's formula."""
        loadings = self.loadings[drugs]
        factors = self.factors[lines].T.copy()
        seen = self.seen.T[drugs][:, lines]
        pull = np.tensordot(loadings, self.covariance[lines].T, 1)  # (drugs, factors, lines): long rows are quicker
        error = self.standardised.T[drugs][:, lines] - loadings @ factors
        leverage = (loadings[:, None] @ pull)[:, 0]
        pull *= (seen * error / (1 - seen * leverage))[:, None]
        return (factors - pull).transpose(2, 0, 1)


def _leading(Z: np.ndarray, k: int) -> np.ndarray:
    """Return the first principal loadings, from the smaller of the two Gram matrices. Each sums to more than zero."""
    wide = Z.shape[1] > len(Z)
    gram = (Z @ Z.T if wide else Z.T @ Z) / len(Z)
    values, vectors = eigh(gram, subset_by_index=(max(len(gram) - k, 0), len(gram) - 1))
    loadings = (Z.T @ vectors / np.sqrt(len(Z)) if wide else vectors * np.sqrt(values.clip(0)))[:, ::-1]
    return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)
