import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge

from pcs_drug.solvers.set_tests import RIDGE_PENALTIES, SetScan, averaging, fit_set


def test_the_ridge_its_evidence_and_its_left_out_scores_are_those_of_the_plain_formulas():
    rng = np.random.default_rng(0)
    units, weight = np.arange(50) % 40, rng.integers(1, 4, 50).astype(float)
    X = rng.normal(size=(50, 6)) * np.arange(1, 7) + 5
    y = X @ ([1, -1] * 3 / np.arange(1, 7)) + rng.normal(size=50)
    means = averaging(units, weight)
    fit = fit_set(X, y, units, means)

    rows = (X - (means @ X).mean(axis=0)) / (means @ X).std(axis=0)
    Z, target = means @ rows, means @ y - (means @ y).mean()

    def likelihood(penalty):
        shape = np.eye(40) + Z @ Z.T / penalty
        return multivariate_normal(cov=shape * (target @ np.linalg.solve(shape, target)) / 40).logpdf(target)

    penalty = max(6 * RIDGE_PENALTIES, key=likelihood)
    ridge = Ridge(penalty, fit_intercept=False)
    assert fit.evidence == pytest.approx(likelihood(penalty) - likelihood(np.inf))
    np.testing.assert_allclose(fit.coef * (means @ X).std(axis=0), ridge.fit(Z, target).coef_)
    left_out = [ridge.fit(np.delete(Z, u, 0), np.delete(target, u)).coef_ @ rows[i] for i, u in enumerate(units)]
    np.testing.assert_allclose(fit.score, left_out)


def test_effects_that_agree_are_pooled():
    rng = np.random.default_rng(0)
    X, units = rng.normal(size=(100, 30)), np.arange(100)
    fit = fit_set(X, X.sum(axis=1) + rng.normal(scale=6, size=100), units, averaging(units, np.ones(100)))
    np.testing.assert_allclose(fit.coef, 1, atol=0.5)


def test_the_scan_holds_its_level_when_strata_drive_features_and_response():
    rng = np.random.default_rng(0)
    strata = np.arange(60) % 4
    X = rng.normal(size=(60, 80)) + rng.normal(size=(4, 80))[strata]
    membership = csr_array((rng.random((30, 80)) < np.linspace(0.05, 0.5, 30)[:, None]).astype(np.float32))

    def rate(labels):
        responses = (2 * strata + rng.exponential(1 + strata) for _ in range(200))
        return np.mean([SetScan(X, labels, membership, rng).test(y)[1].min() <= 0.1 for y in responses])

    assert 0.05 < rate(strata) < 0.15
    assert rate(strata * 0) > 0.3
