import tracemalloc

import numpy as np
import pytest
from sklearn import kernel_ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from pcs_drug.errors import InputError
from pcs_drug.models import PanelRidge, Stepwise
from pcs_drug.models.regressor import Matrix

BOTH = pytest.mark.parametrize("model", [PanelRidge, Stepwise])
ALPHAS = np.logspace(-3, 2, 11)


def screen(n=120, p=80, drugs=6, seed=0):
    """Each drug follows two features and the tissue, and misses from none to two thirds of the lines."""
    rng = np.random.default_rng(seed)
    tissue = rng.integers(4, size=n)
    X = rng.normal(size=(n, p)) + rng.normal(size=(4, p))[tissue]
    Y = X[:, :drugs] - X[:, drugs : 2 * drugs] + rng.normal(size=(n, drugs)) + 2 * rng.normal(size=(4, drugs))[tissue]
    Y[rng.random(Y.shape) < np.linspace(0, 2 / 3, drugs)] = np.nan
    return X * rng.uniform(0.1, 10, p) + 5, Y, tissue


def excused(estimator):
    reason = "repeated rows are more carriers, unless groups say that they are copies: tested below"
    return {"check_sample_weight_equivalence_on_dense_data": reason} if isinstance(estimator, Stepwise) else {}


@parametrize_with_checks([PanelRidge(), Stepwise()], expected_failed_checks=excused)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@BOTH
def test_a_drug_learns_nothing_from_other_drugs_or_weightless_rows(model, monkeypatch):
    X, Y, _ = screen()
    weight = np.random.default_rng(0).poisson(1.0, len(X))
    monkeypatch.setattr("pcs_drug.models.many_drugs.CHUNK", 4)
    together = model().fit(X, Y, weight).predict(X)
    copies = np.repeat(np.arange(len(X)), weight)
    alone = np.column_stack([model().fit(X[copies], y[copies], groups=copies).predict(X) for y in Y.T])
    np.testing.assert_allclose(together, alone, atol=1e-4)


@BOTH
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_units_do_not_matter(model, scale):
    X, Y, _ = screen()
    scaled = model().fit(X * scale, Y / scale).predict(X * scale)
    np.testing.assert_allclose(scaled * scale, model().fit(X, Y).predict(X), atol=1e-4)


@BOTH
def test_two_classes_get_probabilities(model):
    X, Y, _ = screen(400, 20)
    X -= X.mean(axis=0)
    y = (X[:, 0] / X[:, 0].std() + Y[:, 0] / 3 > 1).astype(float)
    probability = model().fit(X[:200], y[:200]).predict(X[200:])
    assert probability.min() >= 0 and probability.max() <= 1
    assert roc_auc_score(y[200:], probability) > 0.8
    assert probability.mean() == pytest.approx(y[200:].mean(), abs=0.1)


@BOTH
def test_constant_and_empty_drugs_and_constant_features(model):
    X, Y, _ = screen(drugs=3)
    Y[:, 0], Y[:, 1], Y[:, 2] = 0.1, np.nan, np.nan
    Y[3, 2] = 0.5
    for features in (X, np.ones_like(X)):
        np.testing.assert_allclose(model().fit(features, Y).predict(X), np.tile([0.1, 0.3, 0.5], (len(X), 1)))
    with pytest.raises(InputError, match="Every response is missing"):
        model().fit(X, Y[:, 1])


@BOTH
def test_memory_does_not_grow_with_drugs_times_features(model):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(20, 3000)), rng.normal(size=(20, 4000))
    tracemalloc.start()
    model().fit(X, Y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 4000 * 4 / 2


def test_panel_ridge_fits_each_drug_to_exactly_its_own_lines():
    X, Y, _ = screen()
    weight = np.random.default_rng(0).integers(1, 4, len(X))
    ours = PanelRidge().fit(X, Y, weight)
    K = rbf_kernel(X / np.repeat(X, weight, axis=0).std(axis=0, ddof=1), gamma=1 / (3 * X.shape[1]))
    for y, alpha, prediction in zip(Y.T, ours.alpha_, ours.predict(X).T, strict=True):
        known = ~np.isnan(y)
        mean = np.average(y[known], weights=weight[known])
        theirs = kernel_ridge.KernelRidge(alpha, kernel="precomputed")
        theirs.fit(K[known][:, known], y[known] - mean, weight[known])
        np.testing.assert_allclose(prediction, theirs.predict(K[:, known]) + mean, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_panel_ridge_leaves_out_groups_as_refitting_does(seed):
    X, Y, _ = screen(40, 12, seed=seed)
    groups, y = np.random.default_rng(seed).integers(20, size=40), Y[:, 0] - Y[:, 0].mean()
    K = rbf_kernel(X / X.std(axis=0, ddof=1), gamma=1 / 36)

    def error(alpha, out):
        dual = np.linalg.solve(K[~out][:, ~out] + alpha * np.eye((~out).sum()), y[~out])
        return np.sum((y[out] - K[out][:, ~out] @ dual) ** 2)

    errors = [sum(error(alpha, groups == group) for group in set(groups)) for alpha in ALPHAS]
    assert PanelRidge(ALPHAS).fit(X, Y, groups=groups).alpha_[0] == ALPHAS[np.argmin(errors)]


def plain_stepwise(X, y, tissue, most):
    """Forward selection by least squares, which refits everything for every candidate."""
    dummies, chosen = np.eye(4)[tissue], []

    def error(columns):
        design = np.column_stack([dummies, X[:, columns]])
        return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)

    while len(chosen) < most:
        best = min(range(X.shape[1]), key=lambda column: error([*chosen, column]))
        if (len(y) - 5 - len(chosen)) * np.log(error(chosen) / error([*chosen, best])) <= 2 * np.log(X.shape[1]):
            break
        chosen.append(best)
    coef = np.zeros(X.shape[1])
    coef[chosen] = np.linalg.lstsq(np.column_stack([dummies, X[:, chosen]]), y)[0][4:]
    return coef


@pytest.mark.parametrize("seed", range(3))
def test_without_doubt_stepwise_is_least_squares_on_each_drugs_own_lines(seed, monkeypatch):
    monkeypatch.setattr("pcs_drug.solvers.forward.DOUBT", 1e-9)
    X, Y, tissue = screen(seed=seed)
    ours = Stepwise(4).fit(X, Y, tissue=tissue).coef_.toarray()
    known = ~np.isnan(Y.T)
    theirs = [plain_stepwise(X[rows], y[rows], tissue[rows], 4) for y, rows in zip(Y.T, known, strict=True)]
    assert np.count_nonzero(theirs) >= 10
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)


def test_a_marker_hidden_behind_a_large_amplicon_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 400))
    X[:, 1:100] = X[:, :1] + 0.3 * X[:, 1:100]
    assert Stepwise().fit(X, 3 * X[:, 0] + X[:, 200] + rng.normal(size=300)).coef_.indices.tolist() == [0, 200]


def test_a_lineage_marker_is_not_chosen_but_the_tissue_is_predicted():
    X, _, tissue = screen(400)
    X[:, 0], y = tissue == 0, 3.0 * (tissue == 0) + np.random.default_rng(1).normal(size=400)
    assert 0 in Stepwise().fit(X, y).coef_.indices
    model = Stepwise(penalty=3).fit(X[:300], y[:300], tissue=tissue[:300])
    assert model.coef_.nnz == 0
    assert r2_score(y[300:], model.predict(X[300:])) > 0.9 * r2_score(y[300:], 3.0 * (tissue[300:] == 0))


@pytest.mark.parametrize(("n", "p"), [(40, 200), (100, 5000)])
def test_features_that_say_nothing_of_the_tissue_cost_little(n, p):
    rng = np.random.default_rng(0)
    X, tissue = rng.normal(size=(n + 300, p)), rng.integers(8, size=n + 300)
    Y = 2 * rng.normal(size=(8, 30))[tissue] + rng.normal(size=(n + 300, 30))
    prediction = Stepwise().fit(X[:n], Y[:n], tissue=tissue[:n]).predict(X[n:])
    assert np.mean((Y[n:] - prediction) ** 2) < 1.05 * np.mean((Y[n:] - Y[:n].mean(axis=0)) ** 2)


def test_two_carriers_do_not_beat_78_however_often_they_are_drawn():
    X, y = np.zeros((600, 2)), np.tile([-1.0, 1.0], 300)
    X[:2, 0], X[100:178, 1] = 1, 1
    y[:2], y[100:178] = 4.5, y[100:178] + 0.6
    assert np.abs(np.corrcoef(X.T, y)[2, :2]).argmax() == 0
    assert Stepwise(1).fit(X, y).coef_.indices.tolist() == [1]
    assert Stepwise(1).fit(X, y, np.r_[2, np.ones(599)]).coef_.indices.tolist() == [1]


def test_twins_share_a_coefficient_in_any_order_of_the_columns():
    X, Y, tissue = screen()
    alone = Stepwise().fit(X, Y, tissue=tissue).coef_.toarray()
    X, order = np.column_stack([X, 1 - 2 * X[:, 0]]), np.random.default_rng(0).permutation(81)
    coef = Stepwise().fit(X[:, order], Y, tissue=tissue).coef_.toarray()[:, np.argsort(order)]
    np.testing.assert_allclose(coef[0, [0, 80]], [alone[0, 0] / 2, -alone[0, 0] / 4], rtol=1e-5)
    np.testing.assert_allclose(coef[:, 1:80], alone[:, 1:], rtol=1e-5)


def test_lines_alone_in_their_tissue_show_no_effect():
    X, Y, _ = screen(30)
    assert Stepwise().fit(X, Y, tissue=np.arange(30)).coef_.nnz == 0


@pytest.mark.parametrize("parameters", [{"max_features": 0}, {"penalty": -1}, {"penalty": "2"}])
def test_bad_parameters_are_named(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        Stepwise(**parameters).fit(*screen()[:2])


@pytest.mark.parametrize("p", [3, 40, 600])
def test_conjugate_gradients_reach_the_exact_fit_and_choose_as_well(p, monkeypatch):
    X, Y, _ = screen(700, max(p, 12))
    X, rng = X[:, :p], np.random.default_rng(1)
    weight, groups = rng.integers(1, 3, 500), rng.integers(400, size=500)
    exact = PanelRidge().fit(X[:500], Y[:500], weight, groups=groups).predict(X[500:])
    exact_at_one = PanelRidge([1]).fit(X[:500], Y[:500], weight).predict(X[500:])
    for module in ("solvers.gappy_ridge", "models.many_drugs"):
        monkeypatch.setattr(f"pcs_drug.{module}.MOST_EXACT_ROWS", 350)
    monkeypatch.setattr("pcs_drug.solvers.gappy_ridge.LANDMARKS", 100)
    at_one = PanelRidge([1]).fit(X[:500], Y[:500], weight).predict(X[500:])
    assert 0 < np.abs(at_one - exact_at_one).max() < 0.02 * np.nanstd(Y)
    chosen = PanelRidge().fit(X[:500], Y[:500], weight, groups=groups).predict(X[500:])
    assert np.nanmean((Y[500:] - chosen) ** 2) < 1.05 * np.nanmean((Y[500:] - exact) ** 2)


@BOTH
def test_single_precision_changes_no_prediction_visibly(model, monkeypatch):
    X, Y, tissue = screen(p=2000)
    options = {"tissue": tissue[:90]} if model is Stepwise else {}
    double = model().fit(X[:90] + 1e6, Y[:90], **options).predict(X[90:] + 1e6)
    monkeypatch.setattr("pcs_drug.models.many_drugs._MOST_DOUBLES", 0)
    single = model().fit(X[:90] + 1e6, Y[:90], **options).predict(X[90:] + 1e6)
    assert 0 < np.abs(single - double).max() < 0.01


@BOTH
def test_fits_on_one_matrix_share_only_what_no_response_or_label_changes(model):
    X, Y, tissue = screen()
    matrix, rows = Matrix(X), np.arange(len(X))
    for y, weight, labels in [(Y, None, tissue), (Y**2, None, tissue), (Y, rows % 3, tissue), (Y, None, rows % 7)]:
        options = {"tissue": labels} if model is Stepwise else {"groups": labels}
        shared, alone = (model().fit(each, y, weight, **options).predict(X) for each in (matrix, X))
        np.testing.assert_array_equal(shared, alone)


def test_stepwise_chooses_the_same_when_it_need_not_predict():
    X, Y, tissue = screen()
    full, quick = (Stepwise().fit(X, Y, tissue=tissue, predicts=each).coef_.toarray() for each in (True, False))
    assert full.any() and np.array_equal(full, quick)
