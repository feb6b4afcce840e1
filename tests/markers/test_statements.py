"""What a finding says is one statement, about the features as the first preprocessing choice leaves them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.preprocessing import StandardScaler

import pcs_drug as pcs
from pcs_drug.markers.discovery import Discovery
from tests.markers.screens import Screen


class Pls(PLSRegression):
    def fit_transform(self, X, y):
        return self.fit(X, y).transform(X)


def least_squares(y, *columns):
    design = np.column_stack(columns).astype(float)
    complete = np.isfinite(design).all(axis=1)
    return np.linalg.lstsq(design[complete], y[complete])[0][0]


def test_the_search_reads_what_the_first_choice_leaves():
    screen = Screen()
    screen.rna[["g1", "g2"]] *= 10
    screen.y["d0"] += screen.rna["g0"] + 0.1 * screen.rna["g1"]
    study = screen.study(preprocessing={"levels": pcs.TopVariance(2)})
    assert study.findings()["feature"].tolist() == ["g1"]
    (removed,) = study.evidence(features="g0").itertuples()
    assert "removes it" in removed.verdict and np.isnan(removed.q_value)


def test_a_users_batch_correction_takes_the_artefact_away():
    screen = Screen()
    site = pd.Series(screen.rng.integers(2, size=150), screen.y.index)
    screen.rna["g0"] += 4 * site
    screen.y["d0"] += 3 * site
    assert screen.signals()["feature"].tolist() == ["g0"]
    assert screen.signals(preprocessing={"levels": lambda X: X - X.groupby(site).transform("mean")}).empty


def test_new_features_are_findings_under_their_own_names():
    screen = Screen()
    programme = screen.noise()
    screen.rna.iloc[:, :20] += 3 * programme[:, None]
    screen.y["d0"] += programme
    assert screen.study(preprocessing={"levels": PCA(3)}).findings()["feature"].tolist() == ["pca0"]
    ratio = {"levels": lambda X: X.assign(difference=X["g30"] - X["g31"])}
    screen.y["d0"] += 2 * (screen.rna["g30"] - screen.rna["g31"])
    assert screen.signals(preprocessing=ratio)["feature"].iloc[0] == "difference"


def test_an_event_that_a_step_scales_keeps_its_effect_per_carrier():
    screen = Screen()
    screen.y["d0"] += 2 * screen.events["m0"]
    plain, scaled = (screen.signals("events", preprocessing={"levels": step}) for step in (None, StandardScaler()))
    assert scaled[["effect", "carriers"]].values == pytest.approx(plain[["effect", "carriers"]].values)


@pytest.mark.parametrize("step", [pcs.TopCorrelation(3), SelectKBest(f_regression, k=3), Pls(2)])
def test_a_step_that_looks_at_the_response_is_paid_for(step):
    screen = Screen(n_drugs=21, n_genes=100)
    screen.y["d0"] += 3 * screen.rna[["g0", "g1", "g2"]].sum(axis=1)
    grid = pcs.Study(screen.data(), preprocessing=step, models=pcs.models.Stepwise()).grid
    marked, *nulls = (Discovery.of(grid.narrowed([drug]), 10, 0.1, 99) for drug in grid.drugs)
    assert len(marked.signals) and "response" in marked.decisions[-1].choice
    assert sum(len(each.signals) > 0 for each in nulls) <= binom.ppf(0.95, 20, 0.1)


def test_each_drug_is_searched_among_the_features_kept_for_it():
    screen = Screen(300, n_drugs=2)
    screen.y["d0"] += 2 * screen.rna["g0"] + screen.rna["g1"]
    screen.y["d1"] += 2 * screen.rna["g1"] + screen.rna["g0"]
    found = screen.signals(preprocessing={"levels": pcs.TopCorrelation(1)})
    assert found[["drug", "feature"]].values.tolist() == [["d0", "g0"], ["d1", "g1"]]


def test_a_first_choice_that_fails_is_an_error_that_names_it():
    with pytest.raises(pcs.InputError, match=r"'levels' failed on view 'rna'.*KeyError"):
        Screen().signals(preprocessing={"levels": lambda X: X[["absent"]]})


def test_a_few_carriers_at_the_top_dose_do_not_reverse_a_finding():
    screen = Screen(400)
    screen.events["m0"] = carrier = (np.arange(400) < 120) * 1.0
    screen.y["d0"] = np.exp(0.3 * screen.noise() - np.log(2) * carrier)
    screen.y.iloc[:6, 0] = 100
    study = pcs.discover(screen.data("events", measure="IC50"), perturbations=pcs.bootstrap(2))
    for table in (study.findings(), study.evidence()):
        found = table.set_index("feature").loc["m0"]
        assert (found["direction"], found["units"]) == ("sensitive", "IC50 quantile")
        assert found["upper"] < 0 and found["q_value"] < 1e-6


def test_gaps_in_a_feature_do_not_bias_its_effect_when_a_covariate_is_held_fixed():
    screen = Screen(48)
    screen.samples["growth"] = growth = screen.noise()
    screen.rna["g0"] = 2 * growth + screen.noise()
    screen.y["d0"] = 0.2 * screen.y["d0"] + screen.rna["g0"] + growth
    screen.rna.loc[screen.rng.random(48) < 0.4, "g0"] = np.nan
    study = screen.study(adjust="growth")
    found = screen.signals(adjust="growth").iloc[0]
    slope = least_squares(screen.y["d0"], screen.rna["g0"], growth, pd.get_dummies(screen.samples["tissue"]))
    assert found["effect"] / found["unit"] == pytest.approx(slope, rel=1e-4) == pytest.approx(1, abs=0.1)
    by_itself = study.evidence(features="g0", alpha=1e-30).iloc[0]
    assert by_itself["effect"] == pytest.approx(found["effect"], rel=0.15)


def test_no_q_value_claims_more_than_its_interval():
    screen = Screen(200, n_drugs=12)
    screen.y = 0.3 * screen.y + screen.noise(1)
    screen.y["d0"] += 0.35 * screen.rna["g0"]
    study = screen.study()
    found = study.findings().query("drug == 'd0'").iloc[0]
    assert (found["feature"], found["adjustment"]) == ("g0", "with general sensitivity")
    assert found["lower"] < 0.35 < found["upper"] < 0.45
    for table in (study.findings(), study.evidence().dropna(subset="q_value")):
        z = table["effect"].abs() / (table["upper"] - table["lower"]) * 2 * 1.97
        assert (table["q_value"] >= 0.8 * 2 * norm.sf(z)).all()


def test_a_gene_that_changes_only_the_variance_is_no_marker():
    def has_findings(seed):
        screen = Screen(200, n_drugs=6, seed=seed)
        level = screen.rna["g0"] - screen.rna["g0"].groupby(screen.samples["tissue"]).transform("mean")
        screen.y = pd.DataFrame(screen.noise(6), screen.y.index).mul(np.exp(level), axis=0).add_prefix("d")
        return len(Discovery.of(screen.study().grid, 10, 0.1, 50).signals) > 0

    assert sum(map(has_findings, range(20))) <= binom.ppf(0.95, 20, 0.1)


def test_the_markers_of_a_class_do_not_leak_into_other_drugs():
    screen = Screen(300, n_drugs=60)
    general = screen.noise()
    screen.y = 0.5 * screen.y + np.asarray(general)[:, None]
    for gene in range(6):
        screen.y.iloc[:, 8 * gene : 8 * gene + 8] -= screen.rna[[f"g{gene}"]].to_numpy()
    found = screen.signals()
    true = found["feature"] == "g" + (found["drug"].str[1:].astype(int) // 8).astype(str)
    assert true.sum() == 48
    assert (found["q_value"][~true] > 1e-4).all()
