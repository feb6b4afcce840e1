import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcs_drug.analysis.association import WithinTissues, associate_one, levels
from pcs_drug.data.perturbations import shuffle_within


def sample(seed, n=40):
    rng = np.random.default_rng(seed)
    tissue = rng.integers(4, size=n)
    x = rng.normal(size=n) + tissue
    return x, 0.5 * x + rng.normal(size=n) * (1 + tissue), tissue


@given(st.integers(0, 1000), st.integers(0, 15))
def test_agrees_with_least_squares_on_the_complete_lines(seed, n_missing):
    x, y, tissue = sample(seed)
    x[:n_missing], y[-3:] = np.nan, np.nan
    correlation, effect, _ = associate_one(x, y, tissue)

    x, y, tissue = (values[n_missing:-3] for values in (x, y, tissue))
    dummies = pd.get_dummies(tissue).to_numpy(float)
    rx, ry = (v - dummies @ np.linalg.lstsq(dummies, v, rcond=None)[0] for v in (x, y))
    slope = np.linalg.lstsq(np.column_stack([x, dummies]), y, rcond=None)[0][0]
    assert correlation == pytest.approx(np.corrcoef(rx, ry)[0, 1])
    assert effect == pytest.approx(slope * rx.std(ddof=dummies.shape[1]))


def test_z_is_standard_under_shuffles_within_tissues():
    x, y, tissue = sample(0)
    features, rng = WithinTissues(np.column_stack([x, np.exp(x)]), tissue), np.random.default_rng(1)
    z = np.array([features.associate(y[shuffle_within(tissue, np.arange(40), rng)]).z for _ in range(2000)])
    np.testing.assert_allclose([z.mean(axis=0), z.std(axis=0)], [[0, 0], [1, 1]], atol=0.06)


def test_what_does_not_vary_within_tissues_has_no_association():
    x, y, tissue = sample(0)
    for feature in (np.full(40, 0.1), tissue * 0.1, np.full(40, np.nan)):
        assert associate_one(feature, y, tissue) == (0, 0, 0)
    assert associate_one(x, tissue * 0.1, tissue) == (0, 0, 0)
    assert associate_one(x, y, np.arange(40)) == (0, 0, 0)


def test_raw_and_logged_counts_have_the_same_levels():
    counts = np.array([[0, 900], [40, np.nan]])
    np.testing.assert_array_equal(levels(counts), levels(np.log1p(counts)))


def test_adjusting_shows_a_masked_marker():
    rng, tissue = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 20))
    X[:, :2] += 2 * rng.normal(size=(200, 1))
    X[:, -1] = tissue
    y, features = X[:, 0] - X[:, 1] + rng.normal(size=200), WithinTissues(X, tissue)
    alone, adjusted = features.associate(y).z, WithinTissues(features.adjusted(), tissue).associate(y).z
    assert (adjusted[:2] / alone[:2] > 1.5).all()
    assert np.abs(adjusted[2:]).max() < 3
    assert adjusted[-1] == 0
