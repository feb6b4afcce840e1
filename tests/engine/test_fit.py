"""Any scikit-learn regressor, transformer or Pipeline takes part, and its features are traced to their names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR
from sklearn.utils import resample
from vflow import build_vset

import pcs_drug as pcs
from pcs_drug.grid.refitting import refit


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 6)), [f"L{i:02}" for i in range(80)], list("abcdef"))
    y = (3 * X["e"] + rng.normal(scale=0.3, size=80)).rename("drug").mask(rng.random(80) < 0.1)
    return pcs.Dataset({"x": X.mask(rng.random(X.shape) < 0.02), "z": 1000 * X[["a", "b"]]}, y)


def study(data, **axes):
    return pcs.Study(data, **{"views": "x", "preprocessing": [None], "perturbations": pcs.bootstrap(3)} | axes)


def test_a_fit_equals_the_same_fit_by_hand(data):
    made = study(data, models=make_pipeline(SimpleImputer(), StandardScaler(), Ridge(3)))
    roles, X, y = made.roles().iloc[:, 0], data.omics["x"], data.response["drug"]
    by_hand = make_pipeline(SimpleImputer(), StandardScaler(), Ridge(3)).fit(X[roles == "train"], y[roles == "train"])
    predictions = made.predictions()
    assert predictions["prediction"].to_numpy() == pytest.approx(by_hand.predict(X[roles == "validation"]))
    assert predictions["observed"].tolist() == y[roles == "validation"].tolist()


def test_weights_give_the_fit_that_copies_would(data):
    given = study(data).roles().iloc[:, 0]
    choices = {"ours": pcs.models.RidgeCV(alphas=[1e-9]), "theirs": Ridge(1e-9)}
    table = (
        study(data, models=choices, splits={"s": given}).stability().pivot(index="feature", columns="model")["score"]
    )
    assert table["ours"].to_numpy() == pytest.approx(table["theirs"].to_numpy(), abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        Lasso(0.5),
        Ridge(),
        GradientBoostingRegressor(n_estimators=5),
        make_pipeline(SelectKBest(f_regression, k=2), Lasso(0.5)),
        make_pipeline(ColumnTransformer([("picked", StandardScaler(), ["f", "e"])]), Ridge()),
        make_pipeline(pcs.TopCorrelation(3), pcs.models.LassoCV()),
        GridSearchCV(make_pipeline(SelectKBest(f_regression, k=2), Ridge()), {"ridge__alpha": [1, 2]}, cv=2),
        TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
        pcs.with_importance(SVR(), lambda fitted, X, y: np.corrcoef(X.T, y)[-1, :-1] ** 2),
    ],
    ids=range(9),
)
def test_the_true_feature_comes_first_under_its_own_name(data, model):
    made = study(data, models={"m": model})
    assert made.signature(top=1, alpha=None)["feature"].tolist() == ["e"]
    assert made.stability()["feature"].tolist() == list("abcdef")


def test_a_dropped_feature_counts_as_not_selected(data):
    scores = study(data, models=Ridge(), preprocessing={"one": pcs.TopCorrelation(1)}).stability()
    assert scores["score"].tolist() == [0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    "model", [KNeighborsRegressor(), make_pipeline(PCA(2), Ridge()), HistGradientBoostingRegressor(max_iter=2)]
)
def test_a_model_without_importances_is_prediction_only(data, model, fitted):
    made = study(data, models={"m": model})
    assert made.stability().empty
    assert made.signature().empty
    assert len(fitted) == 1
    assert len(made.scores()) == 1
    assert made.status()["prediction_only"].all()


def test_joined_tables_are_scaled_and_named(data):
    made = study(data, views={"both": ("x", "z")}, models=KNeighborsRegressor(3))
    assert made.scores()["r2"].item() > 0.2  # unscaled, the noise in z would decide who is a neighbour
    features = study(data, views={"both": ("x", "z")}, models=Lasso(0.5)).stability().set_index("feature")["score"]
    assert list(features.index[-3:]) == ["x:f", "z:a", "z:b"]
    assert features.idxmax() == "x:e"


class Vandal(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        X[:], y[:] = 0, 0
        return self

    def predict(self, X):
        X[:] = 0
        return np.random.random(len(X))  # noqa: NPY002


def test_a_model_can_harm_neither_its_neighbours_nor_the_global_generator(data):
    np.random.seed(5)  # noqa: NPY002
    first, second = (study(data, models={"vandal": Vandal(), "ridge": Ridge()}).scores() for _ in range(2))
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002
    assert first.equals(second)
    assert first["r2"][1] == study(data, models={"ridge": Ridge()}).scores()["r2"].item()


class Flaky(Ridge):
    def __init__(self, broken_while=None):
        super().__init__()
        self.broken_while = broken_while

    def fit(self, X, y):
        if self.broken_while.exists():
            raise RuntimeError("the licence server is down")
        return super().fit(X, y)


def test_a_failed_task_is_recorded_counted_and_retried(data, tmp_path, fitted):
    (tmp_path / "down").touch()
    made = study(data, models={"flaky": Flaky(tmp_path / "down"), "ridge": Ridge()})
    with pytest.warns(UserWarning, match="1 of 2 tasks failed.*licence server"):
        assert made.scores()["model"].tolist() == ["ridge"]
    assert made.failures()[["drug", "view", "model"]].to_numpy().tolist() == [["drug", "x", "flaky"]]
    assert made.status()["failed"].tolist() == [1, 0, 0, 0]

    (tmp_path / "down").unlink()
    assert made.scores()["model"].tolist() == ["flaky", "ridge"]
    assert len(fitted) == 3
    assert made.failures().empty


@pytest.mark.parametrize(
    "perturbations",
    [
        pcs.subsample(3),
        pcs.noise(3, features=0.5),
        pcs.noise(3, features=0, response=0.5),
        [pcs.bootstrap(2), pcs.noise(1)],
        build_vset("resample", resample, reps=3),
    ],
    ids=["subsample", "features", "response", "merged", "function"],
)
def test_each_perturbation_gives_another_fit_of_the_same_signal(data, perturbations, tmp_path):
    made = study(data, models=Ridge(), perturbations=perturbations, store=tmp_path / "s")
    assert made.stability().set_index("feature")["score"].idxmax() == "e"
    assert pcs.read_store(tmp_path / "s").importances().query("feature == 'e'")["weight"].nunique() == 3


def test_a_perturbation_that_loses_track_of_the_lines_fails_clearly(data):
    with pytest.warns(UserWarning, match="keep their cell-line index"):
        study(data, models=Ridge(), perturbations={"bare": lambda X, y: (X.to_numpy(), y)}).stability()


def test_a_cheaper_model_serves_the_perturbed_fits_only(data):
    made = study(data, models={"m": pcs.when_perturbed(Ridge(), Lasso(100))})
    assert made.scores()["r2"].item() > 0.8
    assert not made.stability()["score"].any()


@pytest.mark.parametrize(
    "model",
    [pcs.models.RidgeCV(), Ridge(), SVR(kernel="linear"), GridSearchCV(LinearSVR(epsilon=0.5), {"C": [0.1]}, cv=2)],
    ids=["ours", "theirs", "support vectors", "in a search"],
)
def test_ridge_on_rare_mutations_is_not_taken_for_sparse(model):
    rng, lines = np.random.default_rng(0), [f"L{i:03}" for i in range(120)]
    mutations = pd.DataFrame(rng.random((120, 200)) < 0.02, lines).astype(float).add_prefix("m")
    response = pd.DataFrame(rng.normal(size=(120, 2)), lines, ["gappy", "whole"])
    response.iloc[::10, 0] = np.nan
    scores = study(pcs.Dataset({"x": mutations}, response), models=model).stability()
    np.testing.assert_allclose(scores.groupby("drug")["score"].sum(), 1)


@pytest.mark.parametrize(
    "model",
    [
        pcs.models.RandomForest(5, random_state=np.random.default_rng(0)),
        pcs.models.RandomForest(5, random_state=np.random.RandomState(0)),
        pcs.models.LassoCV(cv=KFold(3, shuffle=True, random_state=np.random.RandomState(0))),
    ],
    ids=["generator", "state", "splitter"],
)
def test_a_generator_gives_a_drug_the_same_fit_with_or_without_others(small, model):
    whole, alone = (pcs.Study(small, models=model, views="protein") for _ in range(2))
    last = small.drugs[-1]
    expected = whole.predictions().query("drug == @last")["prediction"].tolist()
    assert alone.select(drugs=last).predictions()["prediction"].tolist() == expected


def test_a_refitted_pipeline_is_the_one_that_was_scored_and_fills_gaps_that_training_lacked(data):
    model = make_pipeline(SelectKBest(f_regression, k=3), Ridge())
    made = study(data, views={"both": ("x", "z")}, preprocessing={"top": pcs.TopVariance(5)}, models=model)
    roles, arrays = made.roles().iloc[:, 0].to_numpy(), made.grid.arrays
    ((*_, pipeline, error),) = refit(made.grid, lines=roles == "train")
    tables = arrays.by_table(("x", "z"), np.flatnonzero(roles == "validation"))
    assert error is None
    assert pipeline.predict(tables)[:, 0].tolist() == made.predictions()["prediction"].tolist()
    assert np.isfinite(pipeline.predict(tables | {"z": tables["z"] * np.nan})).all()


def test_resamples_are_drawn_from_ranks_that_the_training_lines_alone_have_set(small):
    options = {"models": {"lasso": pcs.models.LassoCV()}, "perturbations": pcs.bootstrap(3), "splits": pcs.splits(2)}
    ranked = pcs.Study(small, views="protein", preprocessing={"steps": pcs.Ranks()}, **options)
    found = ranked.stability()
    for split, roles in ranked.roles().items():
        table = small.omics["protein"]
        ranks = pcs.Ranks().fit(table.loc[roles.index[roles == "train"]]).transform(table)
        data = pcs.Dataset(
            {"protein": pd.DataFrame(np.asarray(ranks), table.index, table.columns)}, small.response, small.samples
        )
        expected = pcs.Study(data, preprocessing={"steps": None}, **options).select(splits=split).stability()
        assert found.query("split == @split")["score"].tolist() == expected["score"].tolist()
