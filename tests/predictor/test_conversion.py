"""Each form must compute what the estimator that it stands for does."""

import numpy as np
import pytest
from sklearn import ensemble, linear_model, svm
from sklearn._loss.loss import HalfPoissonLoss
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import pcs_drug as pcs
from pcs_drug import preprocessing
from pcs_drug.engine.pipeline import FittedPipeline
from pcs_drug.grid.refitting import refit
from pcs_drug.metrics.outcomes import Outcome
from pcs_drug.predictor.conversion import model_form, step_forms
from pcs_drug.predictor.foreign import Estimator
from pcs_drug.solvers.forms import Known

DATA = pcs.datasets.simulate(n_lines=90, n_drugs=3, n_genes=30, n_proteins=12)
RNA = DATA.omics["rna"].assign(score=DATA.omics["protein"].iloc[:, 0].reindex(DATA.omics["rna"].index))
RNA = RNA.mask(np.random.default_rng(0).random(RNA.shape) < 0.03)
SETTINGS = {
    "SGSR": {"gene_sets": {"first": list(RNA.columns[:10]), "second": list(RNA.columns[10:20])}},
    "XVAE": {"epochs": 2, "n_estimators": 5},
    "BMTMKL": {"max_iter": 5},
    "RandomForest": {"n_estimators": 20, "min_samples_split": (4, 20)},
}
THEIRS = [
    linear_model.ElasticNet(0.1),
    linear_model.LogisticRegression(C=0.1),
    ensemble.RandomForestRegressor(5),
    ensemble.ExtraTreesClassifier(5),
    ensemble.GradientBoostingRegressor(n_estimators=5),
    ensemble.GradientBoostingClassifier(n_estimators=5),
    ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3),
    ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3),
    ensemble.BaggingRegressor(n_estimators=3, max_features=0.5),
    ensemble.VotingRegressor([("a", pcs.models.KernelRidge()), ("b", linear_model.Ridge())], weights=[1, 3]),
    GridSearchCV(make_pipeline(StandardScaler(), pcs.models.KernelRidge()), {"kernelridge__alphas": [1, 2]}, cv=2),
]


def forms_of(model, *steps):
    """Check a model's form on a bootstrap with gaps in features and responses, and return the form's parts."""
    response = DATA.response.gt(DATA.response.median()).mask(DATA.response.isna()).astype(float)
    data = pcs.Dataset({"rna": RNA}, response if is_classifier(model) else DATA.response)
    grid = pcs.Study(
        data, models={"model": model}, preprocessing=[[pcs.Log("counts"), pcs.TopVariance(25), *steps]]
    ).grid
    fit = next(refit(grid, pcs.bootstrap(1)))
    assert fit.error is None
    X = grid.arrays.tables["rna"].rows(np.arange(len(data.lines)))
    steps = fit.pipeline.preprocessor
    prepared = step_forms((*steps.by_table["rna"], *steps.joined))(X, Known(None))
    form = model_form(fit.pipeline, fit.drawn, fit.weight)
    np.testing.assert_allclose(form(prepared, Known(lambda: prepared)), fit.pipeline.predict({"rna": X}), atol=2e-5)
    return list(form.walk())


@pytest.mark.parametrize("name", pcs.models.__all__)
def test_every_model_of_ours_becomes_arrays(name):
    if name == "XVAE":
        pytest.importorskip("torch")
    assert not any(
        isinstance(form, Estimator) for form in forms_of(getattr(pcs.models, name)(**SETTINGS.get(name, {})))
    )


@pytest.mark.parametrize("name", sorted(set(preprocessing.__all__) - {"Step"}))
def test_every_step_of_ours_becomes_arrays(name):
    step = getattr(preprocessing, name)(*[5] * name.startswith("Top"), *[0.3] * (name == "MinVariance"))
    before = [pcs.Impute()] * (name == "DropIncomplete") + [np.abs] * (name == "Log")
    assert not any(isinstance(form, Estimator) for form in forms_of(pcs.models.RidgeCV(), *before, step))


@pytest.mark.parametrize("model", THEIRS, ids=lambda model: type(model).__name__)
def test_the_usual_models_of_scikit_learn_become_arrays(model):
    assert not any(isinstance(form, Estimator) for form in forms_of(model))


class Shifted(linear_model.Ridge):
    def predict(self, X):
        return super().predict(X) + 1


@pytest.mark.parametrize("model", [Shifted(), svm.SVC(), make_pipeline(PCA(3), linear_model.Ridge())], ids=str)
def test_others_are_kept_as_they_are(model):
    assert sum(isinstance(form, Estimator) for form in forms_of(model)) == 1


def awkward_features(rng, n):
    """Values that single precision cannot tell apart, and new ones that lie exactly between training values."""
    halves = rng.integers(0, 5, (n, 3)) * 0.2
    halves[n // 2 :] += 0.1
    return np.column_stack([1e7 + rng.normal(size=n), halves, rng.gamma(2, size=n).round(1)])


@pytest.mark.parametrize("step", [None, pcs.Ranks(), preprocessing.Scale(), StandardScaler()], ids=str)
@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=3),
        ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.3, max_iter=5, max_bins=8),
        ensemble.RandomForestRegressor(5),
        ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"),
        linear_model.LinearRegression(),
        pcs.models.RandomForest(10),
        pcs.models.RidgeCV(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_form_takes_the_same_branch_at_a_threshold_and_for_a_gap(model, step):
    rng = np.random.default_rng(0)
    X = awkward_features(rng, 300)
    y = (X - X.mean(axis=0)) @ [1, 3, -3, 3, 1] + rng.normal(size=300)
    if get_tags(model).input_tags.allow_nan:
        X[rng.random(X.shape) < 0.1 * (y > 0)[:, None]] = np.nan
    fitted = clone(make_pipeline(step, model)).fit(X[:150], y[:150])
    form = model_form(FittedPipeline(None, (), fitted, ("drug",), Outcome()), np.arange(150), np.ones(150, int))
    assert not any(isinstance(each, Estimator) for each in form.walk())
    np.testing.assert_allclose(form(X, Known(None))[:, 0], fitted.predict(X), atol=1e-5)


@pytest.mark.parametrize("options", [{"categorical_features": [0]}, {"loss": "poisson"}, {"loss": HalfPoissonLoss()}])
def test_boosting_that_no_form_describes_is_kept_as_it_is(options):
    X = np.random.default_rng(0).integers(5, size=(100, 2)).astype(float)
    model = ensemble.HistGradientBoostingRegressor(max_iter=3, **options).fit(X, 1 + X[:, 0] % 2)
    form = model_form(FittedPipeline(None, (), model, ("drug",), Outcome()), np.arange(100), np.ones(100, int))
    np.testing.assert_array_equal(form(X, Known(None))[:, 0], model.predict(X))


def test_a_kernel_keeps_the_digits_of_features_far_from_zero():
    proteins = DATA.omics["protein"]
    near, far = (
        pcs.Study(pcs.Dataset({"protein": table}, DATA.response), models=pcs.models.KernelRidge(), preprocessing=[None])
        .predictor(n_boot=10)
        .predict({"protein": table}, check_scale=False)["prediction"]
        for table in (proteins, proteins + 1e7)
    )
    assert near.nunique() > 50
    np.testing.assert_allclose(far, near, atol=1e-4)
