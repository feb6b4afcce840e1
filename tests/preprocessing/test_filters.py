import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import lars_path
from sklearn.preprocessing import scale

from pcs_drug.errors import InputError
from pcs_drug.preprocessing import DropIncomplete, MinVariance, TopCorrelation, TopLasso, TopVariance


def frame(seed=0, n=40, p=25):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, p)) * rng.uniform(0.5, 2, p), columns=[f"g{j:03}" for j in range(p)])


def kept(step, X, y=None):
    return set(step.fit(X, y).get_feature_names_out())


@given(seed=st.integers(0, 999), k=st.integers(1, 30), gaps=st.sampled_from([0, 0.1]))
def test_filters_match_pandas(seed, k, gaps):
    X, y = frame(seed) + 1e4, frame(seed + 1)["g000"]
    X = X.mask(np.random.default_rng(seed).random(X.shape) < gaps * (np.arange(25) % 2))
    y[:3] = np.nan
    assert kept(TopVariance(k), X) == set(X.var().nlargest(k).index)
    assert kept(MinVariance(1.0), X) == set(X.columns[X.var() >= 1])
    assert kept(DropIncomplete(), X) == set(X.dropna(axis=1))
    assert kept(TopCorrelation(k), X, y) == set(X[3:].fillna(X[3:].mean()).corrwith(y).abs().nlargest(k).index)


@pytest.mark.parametrize("step", [TopVariance, TopCorrelation, TopLasso])
@given(seed=st.integers(0, 999), k=st.integers(1, 20))
def test_ties_do_not_depend_on_column_order(step, seed, k):
    X = frame(seed, p=7)
    y = X.sum(axis=1)
    X = pd.concat([X.add_suffix(copy) for copy in "abc"], axis=1).assign(flat=0.1, empty=np.nan)
    chosen = kept(step(k), X, y)
    assert len(chosen) == k
    assert chosen == kept(step(k), X.sample(frac=1, axis=1, random_state=seed), y)


def test_min_variance_keeps_the_threshold_itself_and_no_constant():
    X = np.array([[0, 0.1, np.nan], [1, 0.1, np.nan], [2, 0.1, 5]])
    assert MinVariance(0).fit(X).kept_.tolist() == MinVariance(1).fit(X).kept_.tolist() == [0]


@pytest.mark.parametrize("step", [MinVariance(9), DropIncomplete()], ids=repr)
def test_keeping_nothing_is_reported(step):
    X = np.array([[1.0], [2.0], [np.nan]])
    with pytest.raises(InputError, match="keeps none"):
        step.learn(X)
    with pytest.warns(UserWarning, match="keeps none"):
        assert step.fit_transform(X).shape == (3, 0)


def test_lasso_filter_follows_the_exact_path():
    X = frame(n=100)
    y = scale(X)[:, [3, 20, 11, 7]] @ [8, -4, 2, 1]
    order = lars_path(scale(X), y, method="lasso")[1]
    for k in range(1, 5):
        assert kept(TopLasso(k), X, y) == set(X.columns[order[:k]])


def test_lasso_filter_passes_over_a_stand_in_that_correlation_keeps():
    X = frame(n=200).apply(scale)
    X["g001"] = X["g000"] + 0.4 * X["g001"]
    y = 2 * X["g000"] + X["g002"]
    assert kept(TopCorrelation(2), X, y) == {"g000", "g001"}
    assert kept(TopLasso(2), X, y) == {"g000", "g002"}


def test_lasso_filter_keeps_more_features_than_rows():
    X = frame(n=15, p=200)
    chosen = kept(TopLasso(60), X, X["g150"])
    assert len(chosen) == 60
    assert "g150" in chosen


@pytest.mark.parametrize("step", [TopCorrelation, TopLasso])
def test_every_drug_gets_its_best_feature(step):
    X = frame(n=100).apply(scale)
    y = np.c_[100 * (X["g004"] + 0.6 * X["g005"]), X["g009"] + frame(1, n=100)["g000"], np.ones(100), np.ones(100)]
    y[:20, 0] = y[80:, 1] = y[:, 3] = np.nan
    assert kept(step(2), X, y) == {"g004", "g009"}
    assert kept(step(2), X.iloc[:, ::-1], y[:, 2:]) == {"g000", "g001"}  # nothing to rank by but the names


@pytest.mark.parametrize("step", [TopCorrelation, TopLasso])
def test_supervised_filters_need_the_response(step):
    with pytest.raises(InputError, match="needs y"):
        step(2).learn(frame().to_numpy())
