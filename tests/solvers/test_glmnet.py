"""The linear models and SGSR's round against R's glmnet, at the same folds."""

import shutil
import subprocess

import numpy as np
import pytest

from pcs_drug.models import ElasticNetCV
from pcs_drug.solvers.candidates import candidate_errors

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with glmnet")

READ = """
if (!requireNamespace("glmnet", quietly = TRUE)) quit(status = 77)
for (name in sub(".txt", "", dir(), fixed = TRUE)) assign(name, drop(as.matrix(read.table(paste0(name, ".txt")))))
show <- function(...) cat(format(c(...), digits = 15), "\n")
"""


def run_r(folder, script, **arrays):
    """Run a script on some arrays, and return each line that it shows as an array."""
    for name, array in arrays.items():
        np.savetxt(folder / f"{name}.txt", array)
    result = subprocess.run(["Rscript", "-e", READ + script], cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode == 77:
        pytest.skip("needs R with glmnet")
    assert result.returncode == 0, result.stderr
    return [np.array(line.split(), dtype=float) for line in result.stdout.splitlines()]


def correlated(n, p):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) / 2) * rng.uniform(0.1, 9, p)
    return X, 5 + (X / X.std(axis=0))[:, :8].sum(axis=1) + 2 * rng.normal(size=n), rng.permutation(n) % 5


@pytest.mark.parametrize(("p", "l1_ratio", "weighted"), [(150, 1.0, False), (150, 0.5, True), (20, 1.0, True)])
def test_penalties_errors_and_coefficients(tmp_path, p, l1_ratio, weighted):
    X, y, fold = correlated(70, p)
    weight = np.arange(70) % 3 + 1.0 if weighted else np.ones(70)
    factor = np.append([0, 0, 3, 0.5], np.ones(p - 4)) if weighted else np.ones(p)
    script = f"""
    fit <- function(f, ...) f(X, y, weights = weight, penalty.factor = factor, alpha = {l1_ratio},
                              thresh = 1e-16, maxit = 1e7, ...)
    cv <- fit(glmnet::cv.glmnet, foldid = fold + 1, lambda = fit(glmnet::glmnet)$lambda)
    show(cv$lambda); show(cv$cvm); show(cv$lambda.min); show(as.vector(coef(cv, s = "lambda.min")))
    """
    alphas, errors, alpha, coef = run_r(tmp_path, script, X=X, y=y, fold=fold, weight=weight, factor=factor)
    cv = [(fold != k, fold == k) for k in range(5)]
    model = ElasticNetCV(l1_ratio=l1_ratio, cv=cv, penalty_factor=factor, early_stopping=False).fit(X, y, weight)
    ours = np.average(model.mse_path_, axis=1, weights=np.bincount(fold, weight))
    np.testing.assert_allclose(model.alphas_[: len(alphas)], alphas, rtol=1e-5)
    np.testing.assert_allclose(ours[: len(errors)], errors, rtol=5e-4)
    assert model.alpha_ == pytest.approx(alpha[0], rel=1e-5)
    np.testing.assert_allclose(np.append(model.intercept_, model.coef_), coef, atol=1e-4)


def test_a_round_of_sgsr(tmp_path):
    X, y, fold = correlated(80, 160)
    X[:, 20], X[:, 21], X[:, 31] = X[:, 0], X[:, 22] + X[:, 23], X[:, 30]
    free = np.array([7, 30])
    sets = [np.arange(start, start + size) for start in (0, 2, 18, 28, 60) for size in (3, 7)]
    factors = np.array([~np.isin(np.arange(160), [*free, *columns]) for columns in sets])
    script = """
    show(apply(factors, 1, function(v) min(glmnet::cv.glmnet(X, y, penalty.factor = v, foldid = fold + 1)$cvm)))
    """
    (expected,) = run_r(tmp_path, script, X=X, y=y, fold=fold, factors=factors)
    held_out = fold == np.arange(5)[:, None]
    for screen in (True, False):
        errors, exact = candidate_errors(X, y, np.ones(80), ~held_out, held_out, free, sets, screen=screen)
        assert errors.argmin() == expected.argmin()
        assert exact.all() != screen
        np.testing.assert_allclose(errors[exact], expected[exact], rtol=0.005)
