"""Mean-field inference for Bayesian multi-task multiple kernel learning (Costello et al. 2014).

For each drug, with kernels K_m::

    a_i ~ N(0, 1 / lam_i)    g_m ~ N(K_m a, I / ups)    b ~ N(0, 1 / gam)    y ~ N(G'e + b, I / eps)

Drugs share only e_m ~ N(0, 1 / om_m). Each precision has a Gamma(1, 1) prior. A line of weight w has one a_i, and
w copies of its g and y.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.lapack import dtrtri
from scipy.special import gammaln


class Posterior(NamedTuple):
    """The means of a (lines, drugs), b and e, and the variational bound at the start of each sweep."""

    dual: np.ndarray
    bias: np.ndarray
    kernel_weights: np.ndarray
    bounds: np.ndarray


def _precision(count: float, squares: np.ndarray) -> tuple[np.ndarray, float]:
    """Update precisions that each govern ``count`` normal terms, given those terms' expected sum of squares.

    Returns their means, and what they and their terms then add to the bound.
    """
    shape = 1 + count / 2
    rate = 1 + squares / 2
    return shape / rate, float(np.sum(gammaln(shape) - shape * np.log(rate) - count / 2 * np.log(2 * np.pi)))


def _entropy(size: int, log_determinant: float) -> float:
    return (size * np.log(2 * np.pi * np.e) + log_determinant) / 2


class _Drug:
    """The factors of the posterior that belong to one drug. They start at their priors, and G as shares of y."""

    def __init__(self, kernels: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
        self.rows = np.flatnonzero(~np.isnan(y))
        self.y = y[self.rows]
        self.weight = weight[self.rows]
        self.count = self.weight.sum()
        self.kernels = kernels
        measured = kernels[:, self.rows][:, :, self.rows]
        self.gram = np.sum(measured * self.weight @ measured, axis=0)
        n_kernels, n = measured.shape[:2]
        self.a = np.zeros(n)
        self.a_variance = np.ones(n)
        self.a_log_determinant = 0.0
        self.Ka = np.zeros((n_kernels, n))
        self.Ka_variance = np.trace(self.gram)
        self.G = np.tile(self.y / n_kernels, (n_kernels, 1))
        self.G_covariance = np.eye(n_kernels)

    def regression_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the expected Gram matrix of (1, G), and its product with y."""
        design = np.vstack([np.ones_like(self.y), self.G])
        gram = design * self.weight @ design.T
        gram[1:, 1:] += self.count * self.G_covariance
        return gram, design @ (self.weight * self.y)

    def update_precisions(self, be: np.ndarray, be_moment: np.ndarray) -> float:
        """Update lam, ups and eps given the moments of this drug's (b, e), and return its share of the bound."""
        gram, product = self.regression_moments()
        y_squares = self.weight @ self.y**2 - 2 * product @ be + np.sum(gram * be_moment)
        G_squares = np.sum((self.G - self.Ka) ** 2 @ self.weight) + self.count * np.trace(self.G_covariance)
        self.lam, a_term = _precision(1, self.a**2 + self.a_variance)
        self.ups, G_term = _precision(self.count * len(self.G), G_squares + self.Ka_variance)
        self.eps, y_term = _precision(self.count, y_squares)
        G_entropy = self.count * _entropy(len(self.G), np.linalg.slogdet(self.G_covariance)[1])
        return a_term + G_term + y_term + G_entropy + _entropy(len(self.a), self.a_log_determinant)

    def update_a(self) -> None:
        factor = cholesky(self.ups * self.gram + np.diag(self.lam), lower=True, check_finite=False)
        inverse, _ = dtrtri(factor, lower=True)
        pull = self._apply_kernels(self.G * self.weight).sum(axis=0)
        self.a = self.ups * (inverse @ pull) @ inverse
        self.a_variance = np.einsum("ij,ij->j", inverse, inverse)
        self.a_log_determinant = -2 * np.log(factor.diagonal()).sum()
        self.Ka = self._apply_kernels(self.a)
        self.Ka_variance = (len(self.a) - self.lam @ self.a_variance) / self.ups  # the trace of gram times covariance

    def update_G(self, be: np.ndarray, be_moment: np.ndarray) -> None:
        self.G_covariance = np.linalg.inv(self.ups * np.eye(len(self.G)) + self.eps * be_moment[1:, 1:])
        self.G = self.G_covariance @ (self.ups * self.Ka + self.eps * (np.outer(be[1:], self.y) - be_moment[1:, :1]))

    def _apply_kernels(self, vectors: np.ndarray) -> np.ndarray:
        # Padding with zeros spares each drug its own copy of the kernels.
        padded = np.zeros(self.kernels.shape[:2])
        padded[:, self.rows] = vectors
        return (self.kernels @ padded[..., None])[:, self.rows, 0]


def fit_bmtmkl(kernels: np.ndarray, Y: np.ndarray, weight: np.ndarray, n_sweeps: int) -> Posterior:
    """Fit (kernels, lines, lines) to (lines, drugs) responses, which hold NaN where missing."""
    drugs = [_Drug(kernels, y, weight) for y in Y.T]
    size = len(drugs) + len(kernels)
    # One Gaussian holds every b and then e; a drug sees its own b and all of e.
    places = [np.r_[t, len(drugs) : size] for t in range(len(drugs))]
    mean = np.r_[np.zeros(len(drugs)), np.ones(len(kernels))]
    covariance = np.eye(size)
    bounds = []
    for _ in range(n_sweeps):
        moment = np.outer(mean, mean) + covariance
        prior, bound = _precision(1, moment.diagonal())
        bound += _entropy(size, np.linalg.slogdet(covariance)[1])
        precision = np.diag(prior)
        pull = np.zeros(size)
        for drug, place in zip(drugs, places, strict=True):
            block = np.ix_(place, place)
            bound += drug.update_precisions(mean[place], moment[block])
            drug.update_a()
            drug.update_G(mean[place], moment[block])
            gram, product = drug.regression_moments()
            precision[block] += drug.eps * gram
            pull[place] += drug.eps * product
        covariance = cho_solve((cholesky(precision), False), np.eye(size))
        mean = covariance @ pull
        bounds.append(bound)
    dual = np.zeros(Y.shape)
    for t, drug in enumerate(drugs):
        dual[drug.rows, t] = drug.a
    return Posterior(dual, mean[: len(drugs)], mean[len(drugs) :], np.array(bounds))
