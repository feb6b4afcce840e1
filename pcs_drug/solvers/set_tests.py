"""The evidence that a set of columns explains a response: a permutation test of all sets, and a ridge fit of one."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

#: The observed order and its shuffles.
ORDERS = 300
#: The ridge penalties tried, as ratios of noise to signal: from a set that explains 91% of the variance to 1%.
RIDGE_PENALTIES = np.logspace(-1, 2, 13)
#: Where a set's effects agree, their mean has about this many times the prior variance of each one's departure from it.
AGREEMENT = 10


def averaging(labels: np.ndarray, weight: np.ndarray) -> csr_array:
    """Return the (labels, rows) matrix that takes weighted means. The labels are 0, 1, ... without a gap."""
    return csr_array((weight / np.bincount(labels, weight)[labels], (labels, np.arange(len(labels)))))


def _centred(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    # Subtracting a member first makes a column that is constant in each stratum exactly zero.
    shifted = values - values[np.unique(strata, return_index=True)[1][strata]]
    return shifted - (averaging(strata, np.ones(len(strata))) @ shifted)[strata]


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


class SetScan:
    """Tests all sets at once against shuffles of a response within strata, with the family-wise error controlled.

    A set has two statistics, from its columns' covariances with the response: their sum of squares, which sees effects
    of either sign, and their squared sum, which is sharper when the effects agree. The columns are
    first multiplied by (I + K)^(-1/2), with K their linear kernel. That damps the few directions that most genes
    share, which would otherwise make any large set stand in for the true one.
    """

    def __init__(self, X: np.ndarray, strata: np.ndarray, membership: csr_array, rng: np.random.Generator) -> None:
        centred = _centred(X, strata)
        Z = (centred * _inverse(centred.std(axis=0))).astype(np.float32)
        eigenvalues, vectors = np.linalg.eigh(Z @ Z.T / Z.shape[1])
        used = np.unique(membership.indices)
        damped = Z[:, used].T @ ((vectors / np.sqrt(1 + eigenvalues)) @ vectors.T)
        self._columns = damped * _inverse(np.linalg.norm(damped, axis=1, keepdims=True))
        self._membership = membership[:, used]
        self._strata = strata
        self._orders = np.empty((len(X), ORDERS), dtype=np.intp)
        self._orders[np.argsort(strata, kind="stable")] = np.argsort(strata + rng.random((ORDERS, len(X)))).T
        self._orders[:, 0] = np.arange(len(X))

    def test(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each set's z-score, and the share of orders in which the best of all sets reaches it."""
        centred = _centred(y, self._strata)
        scores = self._columns @ (centred / (centred.std() or 1.0)).astype(np.float32)[self._orders]
        z = np.maximum(_z_scores(self._membership @ scores**2), _z_scores((self._membership @ scores) ** 2))
        return z[:, 0], (z.max(axis=0) >= z[:, :1] - 1e-4).mean(axis=1)  # a tie must survive rounding


def _z_scores(squares: np.ndarray) -> np.ndarray:
    """Put sets of all sizes on one scale. The cube root of a sum of squares is close to normal."""
    roots = np.cbrt(squares)
    return (roots - roots.mean(axis=1, keepdims=True)) * _inverse(roots.std(axis=1, keepdims=True))


class SetRidge(NamedTuple):
    """A ridge fit on the columns of one set."""

    evidence: float  #: the log marginal likelihood, less that of no effect
    coef: np.ndarray  #: in the columns' own units
    score: np.ndarray  #: each row's centred prediction by the fit that left its unit out


def fit_set(X: np.ndarray, y: np.ndarray, units: np.ndarray, unit_means: csr_array) -> SetRidge:
    """Fit the means of the units (rows that are not independent), under the prior of greatest marginal likelihood.

    The standardised coefficients shrink either towards zero, or towards their own mean.
    """
    X = X - X[0]
    means = unit_means @ X
    target = unit_means @ y
    scale = _inverse(means.std(axis=0))
    Z = (X - means.mean(axis=0)) * scale
    target = target - target.mean()
    fits = []
    for stretch in (0.0, np.sqrt(AGREEMENT * X.shape[1])):
        evidence, coef, score = _ridge(Z + stretch * Z.mean(axis=1, keepdims=True), target, units, unit_means)
        fits.append(SetRidge(evidence, (coef + stretch * coef.mean()) * scale, score))
    return max(fits, key=lambda fit: fit.evidence)


def _ridge(Z: np.ndarray, target: np.ndarray, units: np.ndarray, unit_means: csr_array) -> SetRidge:
    U, singular, Vt = np.linalg.svd(unit_means @ Z, full_matrices=False)
    along = U.T @ target
    gains = singular / (singular**2 + (singular @ singular / len(target) or 1.0) * RIDGE_PENALTIES[:, None])
    unexplained = 1 - (gains * singular) @ along**2 / (target @ target or 1.0)
    evidence = (np.log1p(-gains * singular).sum(axis=1) - len(target) * np.log(unexplained)) / 2
    gain = gains[evidence.argmax()]
    left_out = (target - U @ (gain * singular * along)) / (1 - U**2 @ (gain * singular))
    score = ((Z @ Vt.T) * (along - U * left_out[:, None])[units]) @ gain
    return SetRidge(float(evidence.max()), Vt.T @ (gain * along), score)
