import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Lasso

import pcs_drug as pcs
from pcs_drug.analysis.intersection import most_stable
from pcs_drug.analysis.stability import Pooled
from pcs_drug.errors import InputError

LINES = [f"L{n:03}" for n in range(90)]
TISSUE = np.arange(90) % 3
SAMPLES = pd.DataFrame({"tissue": [f"t{t}" for t in TISSUE]}, LINES)


class Strongest(RegressorMixin, BaseEstimator):
    """Selects the three features that covary most with the response, and counts its fits."""

    fits = 0

    def fit(self, X, y):
        Strongest.fits += 1
        covariance = (y - y.mean()) @ X
        self.coef_ = covariance * (np.abs(covariance) >= np.sort(np.abs(covariance))[-3])
        return self

    def predict(self, X):
        return X @ self.coef_


def features():
    """``f0`` marks a tissue."""
    X = np.random.default_rng(0).normal(size=(90, 12))
    X[:, 0] += 3 * (TISSUE == 0)
    return pd.DataFrame(X, LINES, [f"f{n}" for n in range(12)])


def responses(n_drugs, slope):
    """Every drug depends on the tissue, and by ``slope`` on ``f1``."""
    signal = 2 * (TISSUE == 0) + slope * features()["f1"].to_numpy()
    return pd.DataFrame(signal[:, None] + np.random.default_rng(1).normal(size=(90, n_drugs)), LINES).add_prefix("d")


def study_of(response, n_boot=5, samples=SAMPLES, model=None, **options):
    return pcs.Study(
        pcs.Dataset({"x": features()}, response, samples),
        splits=pcs.splits(test=0),
        models={"m": Strongest() if model is None else model},
        perturbations=pcs.bootstrap(n_boot),
        progress=False,
        **options,
    )


def test_tissue_alone_gives_findings_at_no_more_than_the_stated_rate():
    study = study_of(responses(200, 0))
    assert (study.signature(alpha=None)["feature"] == "f0").sum() > 190
    assert 5 <= study.signature()["drug"].nunique() <= binom.ppf(0.95, 200, 0.1)


def test_a_model_that_seldom_selects_does_not_set_the_bar_at_zero():
    noise = responses(60, 0).sub(2 * (TISSUE == 0), axis=0)
    study = study_of(noise, n_boot=11, model=Lasso(0.55))
    assert study.signature(alpha=None)["drug"].nunique() > 15
    assert study.signature()["drug"].nunique() <= binom.ppf(0.95, 60, 0.1)


def test_a_true_marker_is_named_and_the_tissue_marker_is_not():
    found = study_of(responses(20, 1), n_boot=10).signature()["feature"]
    assert (found == "f1").sum() == 20
    assert (found == "f0").sum() <= 2


def test_without_tissues_the_user_is_told():
    with pytest.warns(UserWarning, match="shuffled freely") as caught:
        table = study_of(responses(1, 0), samples=None).signature()
    assert caught[0].filename == __file__
    assert "freely" in table.attrs["null"]
    assert "f0" in table["feature"].tolist()


def test_tissues_known_for_half_the_lines_do_not_let_the_tissue_marker_in():
    with pytest.warns(UserWarning, match="Only 45 of the 90"):
        found = study_of(responses(30, 0), samples=SAMPLES[:45]).signature()
    assert (found["feature"] == "f0").sum() <= 2


def test_the_check_fits_no_model(fitted):
    study = study_of(responses(1, 2), model=pcs.models.LassoCV())
    study.signature(alpha=None)
    fitted.clear()
    assert study.signature()["p_value"].min() < 1e-6
    assert not fitted


def test_the_intersection_agrees_with_the_stability_table(small):
    models = {n: pcs.models.RandomForest(n) for n in (5, 6)}
    study = pcs.Study(small, views="protein", models=models, perturbations=pcs.bootstrap(10))
    study = study.select(drugs="MarkerDrug1")
    ranks = study.stability().pivot(index="feature", columns="model", values="score").rank(ascending=False)
    found = study.signature(6, None)["feature"]
    assert set(found) == set(ranks.index[(ranks <= 6).all(axis=1)])
    assert ranks.loc[found].sum(axis=1).is_monotonic_increasing


def test_ties_go_by_weight_then_name_and_zero_never_ranks():
    model = Pooled(np.array([1, 1, 1, 0.0]), np.array([0.2, 0.2, 0.6, 0]))
    assert most_stable(model, np.array(["b", "a", "c", "d"]), 4) == [2, 1, 0]


def test_other_drugs_do_not_change_a_result():
    study = study_of(responses(4, 0.6))
    alone = study_of(responses(4, 0.6)[["d2"]]).signature()
    assert len(alone)
    pd.testing.assert_frame_equal(alone, study.signature().query("drug == 'd2'").reset_index(drop=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alpha": 0}, "between 0 and 1"),
        ({"alpha": "0.1"}, "between 0 and 1"),
        ({"shuffles": 5}, "at least 9"),
        ({"shuffles": 19.5}, "whole number"),
        ({"top": 0}, "whole number"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        study_of(responses(1, 0)).signature(**arguments)


def test_known_markers_survive_on_the_papers_split(real_data):
    known = {
        "Erlotinib": "EGFR_pY",
        "Lapatinib": "HER2_pY",
        "PD-0325901": "MEK1_pS",
        "PLX4720": "MEK1_pS",
        "Nutlin-3": "Bax|Bcl-2",
    }
    table = pcs.stadrip(pcs.datasets.load_stadrip(real_data / "stadrip")).select(drugs=list(known)).signature()
    for drug, marker in known.items():
        assert table.loc[table["drug"] == drug, "feature"].str.match(marker).any(), drug
