import tracemalloc
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf

from pcs_drug.errors import InputError
from pcs_drug.metrics import dream_pair_score, pc_index, pc_weight, r2, stadrip_pair_score, wpc_index

pytestmark = pytest.mark.filterwarnings("error")

BY_ERF = {
    dream_pair_score: lambda d, s: (1 + erf(d / (2 * s))) / 2,
    stadrip_pair_score: lambda d, s: (1 + np.sqrt(2) * erf(d / (2 * np.sqrt(2) * s))) / 2,
}


def screen(n=40, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.exponential(size=(n, 3))
    p = (y + rng.normal(size=y.shape)).round(1)
    y[2:][rng.random((n - 2, 3)) < 0.15] = np.nan
    return y, p


def resamples(n, size=30):
    return np.random.default_rng(1).multinomial(n, np.full(n, 1 / n), size)


@pytest.mark.parametrize("pair_score", BY_ERF)
@given(seed=st.integers(0, 999), n=st.integers(2, 90))
def test_matches_a_loop_over_pairs(pair_score, seed, n):
    y, p = (table[:, 0] for table in screen(n, seed))
    pairs = combinations(np.flatnonzero(~np.isnan(y)), 2)
    gaps = np.array([0 if p[i] == p[j] else y[i] - y[j] if p[i] > p[j] else y[j] - y[i] for i, j in pairs])
    expected = BY_ERF[pair_score](gaps, np.nanstd(y, ddof=1)).mean()
    assert pc_index(y, p, pair_score=pair_score) == pytest.approx(expected)
    assert pc_index(3 * y - 7, np.exp(p), pair_score=pair_score) == pytest.approx(expected)


@pytest.mark.parametrize("pair_score", BY_ERF)
def test_null_sd_is_that_of_all_rankings(pair_score):
    y = np.array([0.0, 0.1, 0.1, 1.0, 2.5, 7.0])
    null = pc_index(y, list(permutations(range(6))), pair_score=pair_score)
    for given_ranking, ranking in [(None, y), (-y, -y)]:
        expected = (pc_index(y, ranking, pair_score=pair_score) - 0.5) / null.std()
        assert pc_weight(y, given_ranking, pair_score=pair_score) == pytest.approx(expected)


def test_null_sd_matches_simulation():
    y = screen(100)[0][:, 0]
    null = pc_index(y, np.random.default_rng(2).random((5000, 100)))
    assert pc_weight(y) == pytest.approx((pc_index(y, y) - 0.5) / null.std(), rel=0.03)


@given(seed=st.integers(0, 999), n=st.sampled_from([2, 3, 6, 20, 70]))
def test_counts_score_like_the_resampled_rows(seed, n):
    y, p = screen(n, seed)
    y, stack, counts = y[:, 0], p.T, resamples(n, 15)
    expected = np.transpose([pc_index(y.repeat(row), stack.repeat(row, axis=1)) for row in counts])
    np.testing.assert_allclose(pc_index(y, stack, counts=counts), expected, atol=1e-5)


def test_counts_of_a_constant_response_are_undefined():
    assert np.isnan(pc_index([1, 1, 1], [1, 2, 3], counts=resamples(3))).all()


def test_memory_is_far_below_the_pair_matrix():
    y, *p = np.random.default_rng(0).normal(size=(3, 5000))
    tracemalloc.start()
    index = pc_index(y, p)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert index == pytest.approx(0.5, abs=0.02)
    assert peak < 20e6  # the matrix would take 200 MB


def test_wpc_is_the_weighted_mean_over_drugs_that_vary():
    y, p = screen()
    expected = np.average(list(map(pc_index, y.T, p.T)), weights=list(map(pc_weight, y.T)))
    y, p = np.c_[y, np.ones(40), np.full(40, np.nan)], np.c_[p, p[:, :2]]
    assert wpc_index(y, p) == pytest.approx(expected)
    assert wpc_index(y, [p, -p]) == pytest.approx([expected, 1 - expected])
    assert np.isnan(wpc_index(y[:, 3:], p[:, 3:]))


@pytest.mark.parametrize("weigh_by_model", [False, True])
def test_wpc_does_not_forgive_a_drug_without_predictions(weigh_by_model):
    y, p = screen()
    p[:, 1] = np.nan
    assert np.isnan(wpc_index(y, p, weigh_by_model=weigh_by_model))


def test_wpc_of_resamples_keeps_the_weights_and_skips_drugs_that_were_not_drawn():
    y, p = screen()
    y[2:, 2] = np.nan
    counts = resamples(40)
    each = np.ma.masked_invalid([pc_index(*drug, counts=counts) for drug in zip(y.T, p.T, strict=True)])
    assert each.mask.any()
    expected = np.ma.average(each, axis=0, weights=list(map(pc_weight, y.T))).filled()
    np.testing.assert_allclose(wpc_index(y, [p, -p], counts=counts), [expected, 1 - expected])


def test_wpc_matches_frames_by_label():
    y, p = (pd.DataFrame(table, columns=list("abc")) for table in screen())
    assert wpc_index(y, p.iloc[::-1, ::-1]) == wpc_index(y.to_numpy(), p.to_numpy())
    with pytest.raises(InputError, match=r"no predictions for \['b'\]"):
        wpc_index(y, p.drop(columns="b"))


def test_bad_shapes_are_named():
    y, p = screen()
    with pytest.raises(InputError, match="use wpc_index"):
        pc_index(y, p)
    with pytest.raises(InputError, match="matrices"):
        wpc_index(y[:, 0], p[:, 0])
    with pytest.raises(InputError, match="counts"):
        pc_index(y[:, 0], p[:, 0], counts=resamples(39))


def test_table_4_of_stadrip(real_data):
    folder = real_data / "stadrip"
    p = pd.read_csv(folder / "published/rnaseq_kernel_test_predictions.csv", index_col=0)
    y = pd.read_csv(folder / "drug_resp_test.csv", index_col=0).loc[p.index, p.columns]
    published = pd.read_csv(folder / "published/rnaseq_kernel_test_scores.csv", index_col=0).loc[p.columns]
    np.testing.assert_allclose(r2(y.T, p.T), published["r2"], atol=1e-6)
    for column, pair_score in [("pc_index", dream_pair_score), ("pc_index_as_published", stadrip_pair_score)]:
        ours = [pc_index(y[drug], p[drug], pair_score=pair_score) for drug in p]
        np.testing.assert_allclose(ours, published[column], atol=1e-6)
    assert round(r2(y.T, p.T).mean(), 3) == 0.204
    assert round(wpc_index(y, p), 3) == 0.588
    assert round(wpc_index(y, p, pair_score=stadrip_pair_score, weigh_by_model=True), 3) == 0.620


@pytest.mark.parametrize("pair_score", [dream_pair_score, stadrip_pair_score])
@pytest.mark.parametrize("tail", [0.1, 3])
def test_many_lines_are_scored_as_by_their_pairs(pair_score, tail):
    rng = np.random.default_rng(0)
    y = rng.lognormal(0, tail, 400)
    predicted = np.array([np.log(y) + rng.normal(size=400), rng.integers(3, size=400), np.ones(400)])
    gaps = (y[:, None] - y) / y.std(ddof=1)
    expected = [0.5 + np.sum((pair_score(gaps) - 0.5) * np.sign(p[:, None] - p)) / (400 * 399) for p in predicted]
    np.testing.assert_allclose(pc_index(y, predicted, pair_score=pair_score), expected, atol=1e-9)
