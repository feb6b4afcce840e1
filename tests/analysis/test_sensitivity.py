import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

import pcs_drug as pcs


@pytest.fixture(scope="module")
def study():
    return pcs.Study(
        pcs.datasets.simulate(n_lines=120, n_drugs=3, n_genes=20, n_proteins=20),
        views="protein",
        splits=pcs.splits(2),
        preprocessing={"all": None, "three": pcs.TopVariance(3)},
        models={"lasso": pcs.models.LassoCV(), "net": pcs.models.ElasticNetCV()},
        perturbations=pcs.bootstrap(4),
    )


def test_effects_on_scores_agree_with_sums_of_squares(study):
    table, scores = study.sensitivity().set_index("axis"), study.scores()
    centred = scores["r2"] - scores.groupby("drug")["r2"].transform("mean")
    for axis in ("split", "preprocessing", "model"):
        means = centred.groupby(scores[axis]).transform("mean")
        assert table.loc[axis, "variance_share"] == pytest.approx((means**2).sum() / (centred**2).sum())
        assert table.loc[axis, "r2_range"] == pytest.approx(means.max() - means.min())
    r2 = scores.pivot(index=["drug", "split", "model"], columns="preprocessing", values="r2")
    assert table.loc["preprocessing", "best_choice"] == "all"
    assert table.loc["preprocessing", "win_rate"] == pytest.approx((r2["all"] >= r2["three"]).mean())
    assert table["variance_share"].idxmax() == "preprocessing"


@pytest.mark.parametrize(
    ("axis", "argument", "choices"),
    [
        ("split", "splits", ["split 1", "split 2"]),
        ("preprocessing", "preprocessing", ["all", "three"]),
        ("model", "models", ["lasso", "net"]),
        ("perturbation", "perturbations", [["bootstrap 1", "bootstrap 3"], ["bootstrap 2", "bootstrap 4"]]),
    ],
)
def test_overlap_is_that_of_the_narrowed_studies(study, axis, argument, choices):
    first, second = (
        study.select(**{argument: choice}).signature(5, None).groupby("drug")["feature"].apply(set)
        for choice in choices
    )
    pairs = [(first.get(drug, set()), second.get(drug, set())) for drug in study.drugs]
    expected = np.mean([len(a & b) / len(a | b) for a, b in pairs if a | b])
    assert study.sensitivity(5).set_index("axis").loc[axis, "signature_overlap"] == pytest.approx(expected)


def test_an_axis_with_one_choice_has_no_effect(study):
    single = {"splits": "split 1", "preprocessing": "all", "models": "lasso", "perturbations": "bootstrap 1"}
    table = study.select(drugs="MarkerDrug1", **single).sensitivity()
    assert table["choices"].tolist() == [1] * 5
    assert table.drop(columns=["axis", "choices"]).isna().all(axis=None)


def test_scores_are_judged_even_where_no_model_passed(study):
    models = {"mean": DummyRegressor(), "median": DummyRegressor(strategy="median")}
    table = pcs.Study(study.data, views="protein", models=models).screen(margin=9).sensitivity().set_index("axis")
    assert table.loc["model", "variance_share"] > 0
    assert table["signature_overlap"].isna().all()
