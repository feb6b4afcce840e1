import numpy as np
import pytest

from pcs_drug.models import LassoCV
from pcs_drug.solvers.candidates import candidate_errors

NONE = np.array([], dtype=int)


def simulate(seed, n=60, p=150):
    """Columns in segments, like copy number: whole numbers, and neighbours that are equal or nearly so."""
    rng = np.random.default_rng(seed)
    X = np.repeat(rng.poisson(2, size=(n, p // 3)), 3, axis=1).astype(float)
    X[:, 2::3] += rng.random((n, p // 3)) < 0.2
    y = X[:, :18:3].sum(axis=1) + 3 * rng.normal(size=n)
    held_out = np.arange(n) % 5 == np.arange(5)[:, None]
    sets = [rng.choice(p, rng.integers(1, 12), replace=False) for _ in range(30)]
    return X, y, held_out, sets


def test_errors_are_those_of_a_lasso_with_penalty_factors():
    X, y, held_out, sets = simulate(0)
    X += np.random.default_rng(0).normal(size=X.shape) / 3
    weight, free = np.arange(60) % 4, np.array([0, 40])
    errors, exact = candidate_errors(X, y, weight, ~held_out, held_out, free, sets[:6], screen=False)
    assert exact.all()
    for columns, error in zip(sets, errors, strict=False):
        factor = ~np.isin(np.arange(150), [*free, *columns])
        model = LassoCV(penalty_factor=factor, cv=list(zip(~held_out, held_out, strict=True))).fit(X, y, weight)
        assert error == pytest.approx(np.average(model.mse_path_, axis=1, weights=held_out @ weight).min(), rel=1e-5)


@pytest.mark.parametrize(("n_free", "scale"), [(0, 1e-25), (6, 1e25)])
def test_screening_nearly_always_finds_the_winner(n_free, scale):
    """It can miss one whose error dips only at the far end of the path, as happens with this few rows."""
    missed = 0
    for seed in range(15):
        X, y, held_out, sets = simulate(seed)
        arguments = X, y * scale, np.ones(60), ~held_out, held_out, np.arange(n_free), sets
        screened, solved = candidate_errors(*arguments), candidate_errors(*arguments, screen=False)
        assert screened.exact[np.nanargmin(screened.errors)] and not screened.exact.all()
        np.testing.assert_array_equal(screened.errors[screened.exact], solved.errors[screened.exact])
        assert np.nanmedian(np.abs(screened.errors / solved.errors - 1)) < 0.02
        missed += np.nanargmin(screened.errors) != np.nanargmin(solved.errors)
    assert missed <= 1


def test_sets_that_add_nothing_or_too_much_are_skipped():
    X, y, held_out, _ = simulate(0)
    sets = [NONE, np.array([3, 9]), np.arange(100), np.arange(20, 62), np.array([3, 30]), np.array([9, 31, 31])]
    errors, exact = candidate_errors(X, y, np.ones(60), ~held_out, held_out, np.array([3, 9]), sets)
    assert np.isnan(errors[:4]).all() and exact.tolist() == [False] * 4 + [True] * 2
    assert errors[4] == errors[5], "columns 30 and 31 are identical"
    assert candidate_errors(X, y, np.ones(60), ~held_out, held_out, NONE, []).errors.shape == (0,)


def test_weightless_rows_have_no_influence():
    X, y, held_out, sets = simulate(0)
    weight = np.arange(60) % 4
    before = candidate_errors(X, y, weight, ~held_out, held_out, NONE, sets)
    X[weight == 0], y[weight == 0] = 1e30, np.nan
    np.testing.assert_array_equal(candidate_errors(X, y, weight, ~held_out, held_out, NONE, sets), before)


def test_constant_columns_and_a_constant_response():
    X, y, held_out, sets = simulate(0)
    X[:, 100] = 2
    sets.append(np.array([100]))
    assert np.isfinite(candidate_errors(X, y, np.ones(60), ~held_out, held_out, NONE, sets).errors).all()
    assert not candidate_errors(X, np.full(60, 0.1), np.ones(60), ~held_out, held_out, NONE, sets).errors.any()
