import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t

from pcs_drug.data.regression import Moments, Projection, Slopes


@given(st.integers(0, 1000), st.integers(0, 15))
def test_slopes_and_intervals_agree_with_least_squares_on_the_complete_lines(seed, n_missing):
    rng = np.random.default_rng(seed)
    tissue, covariates = rng.integers(4, size=40), rng.normal(size=(40, 2))
    x = rng.normal(size=40) + tissue + covariates[:, 0]
    y, seen = 0.5 * x + covariates[:, 1] + rng.normal(size=40), np.arange(40) >= n_missing
    projection = Projection.of(
        seen[None].astype(float), tissue, np.column_stack([covariates, covariates[:, 0], tissue])
    )
    slopes = Slopes.paired(x[None], y[None], projection)

    design = np.column_stack([x[seen], covariates[seen], pd.get_dummies(tissue[seen]).to_numpy(float)])
    coefficients, (squares,), rank, _ = np.linalg.lstsq(design, y[seen])
    freedom = seen.sum() - rank
    error = np.sqrt(squares / freedom * np.linalg.inv(design.T @ design)[0, 0])
    left = x[seen] - design[:, 1:] @ np.linalg.lstsq(design[:, 1:], x[seen])[0]
    weights, errors = left / (left @ left), y[seen] - design @ coefficients
    sandwich = np.sum((weights * errors) ** 2 / (1 - left * weights)) * seen.sum() / (freedom + 1)
    error = max(error, np.sqrt(sandwich))
    assert slopes.slope[0] == pytest.approx(coefficients[0])
    assert slopes.margin[0] == pytest.approx(error * t.ppf(0.975, freedom))
    assert Moments(x[None]).left(projection)[0, 0] == pytest.approx(slopes.xx[0])


def test_what_does_not_vary_within_strata_has_no_slope():
    tissue, y = np.arange(30) % 3, np.random.default_rng(0).normal(size=(2, 30))
    projection = Projection.of(np.ones((2, 30)), tissue, np.empty((30, 0)))
    assert np.isnan(Slopes.paired(np.array([np.full(30, 0.1), tissue * 0.1]), y, projection).slope).all()
