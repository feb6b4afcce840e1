import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mean_squared_error, r2_score

from pcs_drug.errors import InputError
from pcs_drug.metrics import mse, pc_index, pearson, r2, spearman, wrmse

pytestmark = pytest.mark.filterwarnings("error")

REFERENCES = {
    mse: mean_squared_error,
    r2: r2_score,
    pearson: lambda y, p: stats.pearsonr(y, p).statistic,
    spearman: lambda y, p: stats.spearmanr(y, p).statistic,
    wrmse: lambda y, p: np.sqrt(np.mean((y - p) ** 2) / np.mean([np.var(y, ddof=1), np.var(p, ddof=1)])),
}
SCORES = [*REFERENCES, pc_index]


@pytest.mark.parametrize("score", REFERENCES)
@given(
    seed=st.integers(0, 999), n=st.integers(3, 60), decimals=st.sampled_from([0, 9]), offset=st.sampled_from([0, 1e6])
)
def test_matches_the_reference_with_ties_and_gaps(score, seed, n, decimals, offset):
    rng = np.random.default_rng(seed)
    y, p = rng.normal(size=(2, n)).round(decimals) + offset
    y[2:][rng.random(n - 2) < 0.2] = np.nan
    y[0], p[0] = y[1] + 1, p[1] + 1
    seen = ~np.isnan(y)
    value = score(y, p)
    assert type(value) is float
    assert value == pytest.approx(REFERENCES[score](y[seen], p[seen]), abs=1e-8)


@pytest.mark.parametrize("score", SCORES)
def test_a_stack_scores_like_its_rows_and_is_not_written_to(score):
    rng = np.random.default_rng(0)
    y, p = rng.normal(size=70), rng.normal(size=(2, 45, 70)).round(1)
    y[3], p[0, 1], p[1, 2, 5] = np.nan, 0.1, np.nan
    y.flags.writeable = p.flags.writeable = False
    np.testing.assert_allclose(score(y, p), [[score(y, row) for row in block] for block in p])
    assert score(y, p[0, :0]).shape == (0,)


@pytest.mark.parametrize("score", REFERENCES)
def test_stacked_responses_each_have_their_own_gaps(score):
    rng = np.random.default_rng(0)
    y, p = rng.normal(size=(2, 5, 30))
    y[rng.random(y.shape) < 0.3] = y[4] = np.nan
    np.testing.assert_allclose(score(y, p), list(map(score, y, p)))
    np.testing.assert_allclose(score(y, p[0]), [score(row, p[0]) for row in y])


@pytest.mark.parametrize("score", SCORES)
def test_only_an_observed_line_needs_a_prediction(score):
    assert score([1, 2, 4, np.nan], [1, 3, 2, np.nan]) == score([1, 2, 4], [1, 3, 2])
    assert np.isnan(score([1, 2, 4], [1, 3, np.nan]))
    assert np.isnan(score([1, 2, 4], [1, 3, np.inf]))
    assert np.isnan(score([], []))
    assert np.isnan(score([np.nan, np.nan], [1, 2]))


@pytest.mark.parametrize("score", [r2, pearson, spearman, wrmse, pc_index])
def test_undefined_for_one_value_or_constants(score):
    assert np.isnan(score([1.0], [2.0]))
    assert np.isnan(score([0.1] * 3, [0.7] * 3))  # the mean of these is not exactly 0.1


def test_constant_predictions():
    y, p = [1, 2, 6], [0.1] * 3
    assert np.isnan([pearson(y, p), spearman(y, p)]).all()
    assert pc_index(y, p) == 0.5
    assert r2(y, [3, 3, 3]) == 0


@pytest.mark.parametrize("score", SCORES)
def test_bad_input_is_named(score):
    for predicted in ([1, 2], [[1], [2], [3]], 2.0):
        with pytest.raises(InputError, match="same cell lines"):
            score([1, 2, 3], predicted)
    with pytest.raises(InputError, match="infinite"):
        score([1, np.inf], [1, 2])
