import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Lasso

import pcs_drug as pcs
from pcs_drug.analysis.findings import Signature
from pcs_drug.analysis.null import NullCheck, shuffle_count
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
    with pytest.warns(UserWarning, match="shuffled the responses freely") as caught:
        table = study_of(responses(1, 0), samples=None).signature()
    assert caught[0].filename == __file__
    assert "freely" in table.attrs["null"]
    assert "f0" in table["feature"].tolist()


@pytest.mark.parametrize("n_boot", [5, 9, 20, 30, 100])
def test_the_check_costs_at_most_five_times_the_fits_and_is_stored(n_boot):
    study, before = study_of(responses(1, 2), n_boot), Strongest.fits
    first = study.signature()
    fits = Strongest.fits - before
    assert first["p_value"].min() == (0.025 if n_boot == 100 else 0.05)
    assert n_boot < fits <= 5 * n_boot
    pd.testing.assert_frame_equal(study.signature(), first)
    assert Strongest.fits - before == fits


def test_stopping_early_changes_no_finding():
    grid = study_of(responses(12, 0.3)).grid
    stopped, whole = Signature.of(grid, 10, 0.1), Signature.of(grid, 10, 0.999, 19)
    assert min(len(check.maxima) for check in stopped.checks.values()) < 19
    expected = whole.table().query("p_value <= 0.1").drop(columns="rank").reset_index(drop=True)
    assert len(expected)
    pd.testing.assert_frame_equal(stopped.table().drop(columns="rank"), expected)


def test_failed_null_runs_count_against_a_finding():
    class Fussy(Strongest):
        def fit(self, X, y):
            if np.corrcoef(X[:, 1], y)[0, 1] < 0.7:
                raise ValueError("nothing to fit")
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="tasks failed"):
        assert study_of(responses(1, 5), model=Fussy()).signature().empty


def test_other_drugs_do_not_change_a_result():
    study = study_of(responses(4, 0.6))
    alone = study_of(responses(4, 0.6)[["d2"]]).signature()
    assert len(alone)
    pd.testing.assert_frame_equal(alone, study.signature().query("drug == 'd2'").reset_index(drop=True))


def test_p_values_count_the_real_run_and_ties():
    check = NullCheck(frozenset(), np.array([5.0, 3.0, 0.0]), [1.0, 3.0, 4.0])
    assert check.p_values.tolist() == [0.25, 0.75, 1]


@given(st.floats(0.001, 0.99))
def test_there_are_enough_shuffles_to_reach_alpha(alpha):
    assert 1 / (1 + shuffle_count(alpha, None, 100)) <= alpha + 1e-9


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
