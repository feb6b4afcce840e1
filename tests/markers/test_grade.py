import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Lasso

import pcs_drug as pcs
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.expected_effects import shrinkage
from tests.markers.screens import Screen


def row(study, feature="g0", drug="d0", **options):
    return study.findings(**options).set_index(["drug", "feature"]).loc[drug, feature]


def with_marker(size=1.0, **options):
    screen = Screen(**options)
    screen.y["d0"] += size * screen.rna["g0"]
    return screen


@pytest.mark.parametrize("size", [{}, {"n_drugs": 8}, {"n_lines": 45, "size": 1.5}])
def test_a_clear_marker_is_strong_and_hardly_shrunk(size):
    finding = row(with_marker(**size).study())
    assert (finding["grade"], finding["grade_reason"], finding["shared_with"]) == ("strong", "", "")
    assert 0.95 < finding["expected_effect"] / finding["effect"] <= 1


def test_a_plain_study_grades_too_and_leads_of_chance_are_tentative():
    options = {"models": pcs.models.LassoCV(), "perturbations": pcs.bootstrap(3), "progress": False}
    found = pcs.Study(with_marker().data(), **options).findings(alpha=None).set_index("feature")
    chance = found.drop("g0")
    assert found.loc["g0", "grade"] == "strong"
    assert len(chance) and set(chance["grade"]) == {"tentative"}
    assert (chance["expected_effect"] / chance["effect"]).between(0, 0.4).all()


@pytest.mark.parametrize(
    ("options", "grade"),
    [
        ({"preprocessing": {"mine": lambda X: X.drop(columns="g0")}}, "moderate"),
        ({"preprocessing": {"mine": lambda X: X.assign(g0=X["g1"])}}, "tentative"),
        ({"perturbations": {"mine": lambda X, y: (X, y.sample(frac=1))}}, "tentative"),
    ],
)
def test_a_finding_that_a_users_choice_breaks_is_never_strong(options, grade):
    finding = row(with_marker(3).study(**options))
    assert finding["grade"] == grade and "mine" in finding["grade_reason"]


def test_an_overwhelming_marker_of_one_tissue_is_strong_unless_the_user_asked_about_tissues():
    screen = Screen(300)
    screen.events["m0"] *= screen.samples["tissue"] == "t1"
    screen.y["d0"] += 4 * screen.events["m0"]
    finding = row(screen.study("events"), "m0")
    assert (finding["grade"], finding["breaks_under"]) == ("strong", "without t1")
    assert row(screen.study("events", omissions=pcs.omissions(screen.data())), "m0")["grade"] == "tentative"


def test_a_sample_column_that_explains_a_finding_is_named_on_its_row():
    screen = with_marker()
    screen.samples = screen.samples.assign(site=screen.rng.choice(["x", "y"], 150), age=screen.noise())
    screen.rna["g1"] += 4 * (screen.samples["site"] == "x")
    screen.y["d0"] += 3 * (screen.samples["site"] == "x")
    found = screen.study().findings(alpha=0.01).set_index("feature")
    assert found["explained_by"].to_dict() == {"g1": "site", "g0": ""}
    assert found["grade"].to_dict() == {"g1": "tentative", "g0": "strong"}


def test_a_sample_column_that_is_a_feature_does_not_explain_itself():
    screen = Screen()
    screen.samples["age"] = screen.noise()
    screen.y["d0"] += screen.samples["age"]
    finding = row(screen.study(views={"both": ("rna", "age")}), "samples:age")
    assert (finding["explained_by"], finding["grade"]) == ("", "strong")


def class_screen():
    """Sixty drugs share general sensitivity, which g1 moves. Eight of them also follow g0."""
    screen = Screen(200, n_drugs=60)
    screen.y += (screen.noise() + 0.6 * screen.rna["g1"]).to_numpy()[:, None]
    screen.y.iloc[:, :8] += 1.2 * screen.rna[["g0"]].to_numpy()
    return screen


@pytest.mark.parametrize("drugs", [None, "d0"])
def test_a_marker_that_a_class_shares_is_supported_and_not_broken(drugs):
    study = class_screen().study().select(drugs=drugs)
    finding = row(study)
    assert set(finding["shared_with"].split(", ")) == {f"d{n}" for n in range(1, 8)}
    assert (finding["grade"], finding["breaks_under"], finding["holds_in"]) == ("strong", "", 1)
    patterns = study.survival().query("drug == 'd0' and feature == 'g0' and choice == 'with 10 shared patterns'")
    assert patterns["holds"].all() and patterns["reason"].str.contains("share this marker").all()


def test_a_references_drugs_share_a_marker_whichever_way_their_measure_runs():
    screen = class_screen()
    reference = pcs.Dataset({"rna": screen.rna}, -screen.y.iloc[:, 1:], screen.samples, measure="AUC")
    screen.y = screen.y[["d0"]]
    finding = row(screen.study(reference=reference))
    assert set(finding["shared_with"].split(", ")) == {f"d{n}" for n in range(1, 8)}
    assert (finding["grade"], finding["breaks_under"]) == ("strong", "")


def test_general_sensitivity_that_shows_in_a_few_drugs_is_no_class_marker():
    screen = Screen(300, n_drugs=7)
    general = screen.noise() + 0.3 * screen.rna["g0"]
    screen.y += np.outer(general, [4, 4, 0.5, 0.5, 0.5, 0.5, 0.5])
    finding = row(screen.study())
    assert "general sensitivity" in finding["breaks_under"] and finding["grade"] == "tentative"


class Broken(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("no")

    def predict(self, X):
        return np.zeros(len(X))


@pytest.mark.filterwarnings("ignore:.*tasks failed")
def test_each_declared_model_says_how_often_it_chooses_a_finding_or_why_not():
    sets = {"A": ["g0", "g1", "g2"], "B": ["g3", "g4", "g5"]}
    models = {"empty": Lasso(100), "broken": Broken(), "sgsr": pcs.models.SGSR(sets)}
    study = with_marker(n_lines=90, n_genes=10).study(models=models, perturbations=pcs.bootstrap(2))
    support = study.model_support().query("feature == 'g0'").set_index("model")
    assert support["chosen"].dropna().to_dict() == {"stepwise": 1, "empty": 0, "sgsr": 1}
    assert support["note"][support["chosen"].isna()].to_dict() == {"ridge": "ranks no features", "broken": "failed"}
    finding = row(study)
    assert finding["models"] == "stepwise: 100%; ridge: ranks no features; empty: 0%; broken: failed; sgsr: 100%"
    assert finding["stability"] == pytest.approx(2 / 3)


def test_a_finding_that_no_model_chooses_is_not_strong():
    screen = with_marker(0.17, n_drugs=5, n_lines=180)
    chosen, ignored = (row(screen.study(models={"stepwise": model})) for model in (pcs.models.Stepwise(), Lasso(100)))
    assert 4.75 < chosen["t_alone"] < 6
    assert (chosen["grade"], ignored["grade"]) == ("strong", "moderate")
    assert "models" in ignored["grade_reason"]


@pytest.mark.parametrize("share", [0.01, 1.0])
def test_shrinkage_makes_the_winners_of_a_search_come_true(share):
    rng = np.random.default_rng(0)
    true = rng.normal(size=50_000) * np.where(rng.random(50_000) < share, 1 if share == 1 else 2, 0)
    z = true + rng.normal(size=len(true))
    won = np.abs(z) > 3.5
    assert np.mean(true[won] / z[won]) < 0.7
    assert np.mean(true[won] / z[won]) == pytest.approx(shrinkage(np.abs(z[won]), z).mean(), rel=0.1)


def test_expected_effects_need_no_fit(fitted):
    discovery = Discovery.of(with_marker().study().grid)
    pd.testing.assert_index_equal(discovery.expected_effects.index, discovery.signals.index, exact=False)
    assert not fitted
