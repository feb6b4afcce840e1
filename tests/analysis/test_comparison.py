from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon
from sklearn.dummy import DummyRegressor
from sklearn.metrics import r2_score

import pcs_drug as pcs
from pcs_drug import metrics
from pcs_drug.analysis.comparison import holm
from pcs_drug.errors import InputError

MODELS = {"lasso": pcs.models.LassoCV(), "ridge": pcs.models.RidgeCV(), "mean": DummyRegressor()}


@pytest.fixture(scope="module")
def data():
    return pcs.datasets.simulate(n_lines=160, n_drugs=9, n_genes=30, n_proteins=20)


@pytest.fixture(scope="module")
def study(data):
    return pcs.Study(data, views="protein", models=MODELS)


def test_holm_agrees_with_a_worked_example():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])


def test_estimates_agree_with_the_scores(study):
    table, scores = study.compare().set_index("model"), study.scores()
    r2 = scores.pivot(index="drug", columns="model", values="r2")[list(MODELS)]
    best = r2.mean().idxmax()
    np.testing.assert_allclose(table["r2"], r2.mean())
    np.testing.assert_allclose(table["behind_best"], r2.mean().max() - r2.mean())
    np.testing.assert_allclose(table["tissue_gain"], r2.mean() - scores["tissue_baseline_r2"].mean())
    assert table["wins"].tolist() == r2.round(9).eq(r2.round(9).max(axis=1), axis=0).sum().tolist()

    pairs = list(combinations(MODELS, 2))
    differences = [(r2[a] - r2[b]).round(9) for a, b in pairs]
    adjusted = holm(np.array([wilcoxon(d[d != 0]).pvalue for d in differences]))
    expected = {(set(pair) - {best}).pop(): p for pair, p in zip(pairs, adjusted, strict=True) if best in pair}
    assert table["p_value"].dropna().to_dict() == pytest.approx(expected)


def test_uncertainty_agrees_with_a_plain_bootstrap(study):
    row = study.compare().set_index("model").loc["ridge"]
    wide = study.predictions().query("model == 'ridge'").pivot(index="cell_line", columns="drug")
    y, p = wide["observed"].to_numpy(), wide["prediction"].to_numpy()
    assert row["wpc_index"] == pytest.approx(metrics.wpc_index(y, p))

    draws = np.random.default_rng(0).integers(len(y), size=(3000, len(y)))
    r2 = [np.mean(1 - np.nanmean((y[d] - p[d]) ** 2, axis=0) / np.nanvar(y[d], axis=0)) for d in draws]
    wpc = [metrics.wpc_index(y[d], p[d]) for d in draws[:300]]
    for name, values in (("r2", r2), ("wpc", wpc)):
        expected = np.quantile(values, [0.025, 0.975])
        assert row[[f"{name}_low", f"{name}_high"]].tolist() == pytest.approx(expected, abs=0.7 * np.std(values))


def test_repeated_splits_do_not_count_a_line_twice(data):
    roles = pcs.Study(data).roles().iloc[:, 0].replace("unused", "train")
    once, twice = (
        pcs.Study(data, views="protein", models={"ridge": MODELS["ridge"]}, splits=splits).compare()
        for splits in ({"a": roles}, {"a": roles, "b": roles})
    )
    pd.testing.assert_frame_equal(once, twice)


def test_models_that_differ_by_rounding_are_tied(data):
    class Rounded(DummyRegressor):
        def predict(self, X):
            return super().predict(X) * (1 + 1e-14)

    table = pcs.Study(data, views="protein", models={"a": DummyRegressor(), "b": Rounded()}).compare()
    assert table["wins"].tolist() == [9, 9]
    assert table["p_value"].dropna().tolist() == [1]


def test_one_drug_and_one_model(study):
    narrow = study.select(drugs="MarkerDrug1", models="ridge")
    (row,) = narrow.compare().to_dict("records")
    predictions = narrow.predictions()
    assert row["r2"] == pytest.approx(r2_score(predictions["observed"], predictions["prediction"]))
    assert (row["n_drugs"], row["behind_best"], row["wins"]) == (1, 0, 1)
    assert np.isnan(row["p_value"])


def test_nothing_to_compare(study):
    table = study.select(models="mean").screen().compare()
    assert table.empty
    assert table.columns.tolist() == study.compare().columns.tolist()


def test_small_held_out_tissues_keep_their_intervals(data):
    splits = pcs.leave_tissue_out(data, min_tissue=3, test=0)
    table = pcs.Study(data, views="protein", models={"ridge": MODELS["ridge"]}, splits=splits).compare()
    assert np.isfinite(table[["r2_low", "r2_high", "wpc_low", "wpc_high", "tissue_gain_se"]]).all(axis=None)


def test_views_are_compared_on_the_lines_that_they_share(data):
    omics = {"rna": data.omics["rna"].iloc[:120], "protein": data.omics["protein"].iloc[40:]}
    study = pcs.Study(pcs.Dataset(omics, data.response, data.samples), models={"ridge": MODELS["ridge"]})
    shared = study.predictions().loc[lambda table: table["cell_line"].isin(data.lines[40:120])]
    r2 = shared.groupby(["view", "drug"])[["observed", "prediction"]].apply(lambda part: r2_score(*part.T.to_numpy()))
    assert study.compare(across_views=True).set_index("view")["r2"].to_dict() == pytest.approx(
        r2.groupby("view").mean().to_dict()
    )

    omics["rna"] = omics["rna"].iloc[:40]
    apart = pcs.Study(pcs.Dataset(omics, data.response, data.samples), models={"ridge": MODELS["ridge"]})
    with pytest.raises(InputError, match="no held-out line in common"):
        apart.compare(across_views=True)


def test_an_interval_holds_its_estimate_with_many_drugs_and_small_folds():
    rng = np.random.default_rng(0)
    lines = [f"L{n}" for n in range(100)]
    noise = pcs.Dataset(
        {"x": pd.DataFrame(rng.normal(size=(100, 2)), lines)}, pd.DataFrame(rng.normal(size=(100, 40)), lines)
    )
    table = pcs.Study(noise, models={"ridge": pcs.models.PanelRidge()}, splits=pcs.kfold(5, test=0)).compare()
    assert table.eval("r2_low < r2 < r2_high and wpc_low < wpc_index < wpc_high").all()
