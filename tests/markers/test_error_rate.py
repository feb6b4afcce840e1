import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from pcs_drug.markers.search.error_rate import Null, Rates
from pcs_drug.markers.search.prior import Prior, SourceDrugs


@given(st.integers(0, 1000))
def test_q_values_are_benjamini_and_hochbergs(seed):
    p = np.random.default_rng(seed).random(30) ** 4
    np.testing.assert_allclose(Rates({"rna": p}, {"rna": 30}).q_values("rna", p), false_discovery_control(p))


def test_a_table_full_of_markers_does_not_open_the_door_for_another():
    lone = np.array([0.04])
    rates = Rates({"rich": np.full(100, 1e-9), "empty": lone}, {"rich": 20, "empty": 20})
    assert rates.q_values("empty", lone) > 0.1


@pytest.mark.parametrize("scale", [1.0, 1.5])
def test_the_fitted_tail_reaches_beyond_the_shuffles(scale):
    chance = Null.of(np.random.default_rng(0).gumbel(8, scale, 3000))
    for beyond in (0.5, 3, 10):
        true = -np.expm1(-np.exp(-beyond))
        assert 0.6 * true < chance.of_any(np.array(8 + scale * beyond)) < 3 * true


def test_borrowed_weights_average_one_and_favour_the_markers_of_like_drugs():
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(2, 100))[[0, 0, 0, 1, 1]] + 0.5 * rng.normal(size=(5, 100))
    columns, signs = np.array([[7], [7], [0], [9], [9]]), np.array([[1], [1], [0], [-1], [-1]])
    drugs, base = np.arange(5), np.ones(50)
    sources = SourceDrugs(drugs, residuals, columns, signs, np.ones((5, 1)))
    borrowed = Prior.of(base, sources).weights(residuals, drugs)
    weights = np.exp([borrowed.of_all(np.full((5, 50), sign)) for sign in (-1, 1)])
    np.testing.assert_allclose(weights.mean(axis=(0, 2)), 1, rtol=1e-5)
    assert weights[1, 2, 7] > weights[0, 2, 9] > weights[0, 2, 8] >= 0.299
    assert not any(Prior.of(base, sources._replace(columns=drugs[:, None])).shares)
