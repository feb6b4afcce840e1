import numpy as np
import pytest
from scipy.stats import norm

from pcs_drug.markers.search.tails import feature_shapes, response_shapes, tail_rate


def calibrated(z, x, y):
    x, y = (x - x.mean()) / np.linalg.norm(x - x.mean()), (y - y.mean()) / y.std()
    shapes = feature_shapes(x[None]), response_shapes(y[None], np.ones((1, len(y))))
    return np.sqrt(2 * tail_rate(np.array([[z]]), *shapes, np.ones((1, 1))))[0, 0], x, y


@pytest.mark.parametrize("z", [-6.0, 2.0, 4.0])
def test_a_gaussian_pair_keeps_its_score(z):
    x = norm.ppf((np.arange(500) + 0.5) / 500)
    assert calibrated(z, x, x)[0] == pytest.approx(abs(z), rel=0.02)


@pytest.mark.parametrize("carriers", [3, 10, 40])
def test_a_rare_feature_and_a_skewed_response_get_the_chance_that_draws_give(carriers):
    rng = np.random.default_rng(0)
    score, x, y = calibrated(4.0, (np.arange(400) < carriers).astype(float), rng.lognormal(0, 0.8, 400))
    sums = rng.choice(y, (200_000, carriers)).sum(axis=1) * (x[0] - x[-1])
    chance = (sums >= 4).mean()
    assert chance > 20 * norm.sf(4)
    assert score == pytest.approx(norm.isf(chance), abs=0.35)
