import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import pcs_drug as pcs
from pcs_drug.markers import survival as survival_module
from tests.markers.screens import Screen


def only_finding(study, alpha=0.01):
    (finding,) = study.findings(alpha=alpha).itertuples()
    return finding, study.survival(alpha=alpha).set_index(["axis", "choice"])


def with_marker(**size):
    screen = Screen(**size)
    screen.y["d0"] += screen.rna["g0"]
    return screen


def slope(screen, x, y, rows=slice(None), also=()):
    design = np.column_stack([x, *also, pd.get_dummies(screen.samples["tissue"])]).astype(float)
    return np.linalg.lstsq(design[rows], np.asarray(y)[rows])[0][0]


def test_a_sound_marker_holds_under_every_choice_of_a_grid_that_varies():
    screen = with_marker(n_drugs=5)
    finding, survival = only_finding(screen.study())
    assert (finding.holds_in, finding.breaks_under, finding.untested) == (1, "", "")
    assert survival.groupby("axis").size().to_dict() == {
        **{"adjustment": 2, "response": 2, "preprocessing": 2},
        **{"split": 5, "perturbation": 4, "omission": 5},
    }
    x, y = screen.rna["g0"], screen.y["d0"]
    share = slope(screen, x, y, screen.samples["tissue"] != "t1") / slope(screen, x, y)
    assert survival.loc[("omission", "without t1"), "effect"] == pytest.approx(finding.effect * share)


def test_a_later_finding_keeps_the_earlier_one_fixed_under_every_choice():
    screen = Screen(300)
    screen.samples["site"] = screen.rng.choice(["a", "b"], 300)
    screen.rna["g1"] += 0.4 * screen.rna["g0"]
    screen.y["d0"] += 4 * screen.rna["g0"] + 0.7 * screen.rna["g1"]
    study = screen.study(adjustments={"site": "site"})
    finding = study.findings().set_index("feature").loc["g1"]
    survival = study.survival().query("feature == 'g1'").set_index("choice")["effect"]
    assert finding["also_fixed"] == "g0"
    x, y, given = screen.rna["g1"], screen.y["d0"], [screen.rna["g0"]]
    stated = slope(screen, x, y, also=given)
    cells = pd.get_dummies(screen.samples["site"] + screen.samples["tissue"]).T.to_numpy()
    assert survival["site"] / finding["effect"] == pytest.approx(slope(screen, x, y, also=[*given, *cells]) / stated)
    without = slope(screen, x, y, screen.samples["tissue"] != "t1", given)
    assert survival["without t1"] / finding["effect"] == pytest.approx(without / stated, abs=0.05)
    assert survival[["tissue", "as measured", "levels"]].to_numpy() == pytest.approx(finding["effect"])


def test_a_marker_of_one_tissue_breaks_without_it():
    screen = Screen(300)
    screen.y["d0"] += 2 * (screen.rna["g0"] - screen.rna["g0"][1::3].mean()) * (screen.samples["tissue"] == "t1")
    finding, _ = only_finding(screen.study())
    assert finding.breaks_under == "without t1"
    assert 0.9 < finding.holds_in < 1


def test_a_marker_of_three_lines_breaks_without_them():
    screen = Screen()
    screen.events["m0"] = (np.arange(150) < 5).astype(float)
    screen.y["d0"] += 9.0 * (np.arange(150) < 3)
    finding, survival = only_finding(screen.study("events"), alpha=0.1)
    assert "without its 3 most influential lines" in finding.breaks_under and finding.grade != "strong"
    assert survival.loc[("omission", "without its most influential line"), "holds"]


def test_a_users_choices_join_the_grid_and_each_shows_what_it_does():
    study = with_marker().study(
        preprocessing={"without g0": lambda X: X.drop(columns="g0")},
        perturbations={"half": lambda X, y: (X[::2], y[::2]), "scrambled": lambda X, y: (X, y.sample(frac=1))},
        omissions={"suspect lines": ["L000", "L001"]},
    )
    finding, survival = only_finding(study)
    assert finding.breaks_under == "preprocessing: without g0; perturbation: scrambled"
    assert survival.loc[("preprocessing", "without g0"), "reason"] == "This choice drops the feature."
    assert survival.loc[[("perturbation", "half"), ("omission", "suspect lines")], "holds"].all()
    assert {"levels", "ranks", "bootstrap 20", "without t0"} < set(survival.index.get_level_values("choice"))


def crash(*arguments):
    raise RuntimeError("out of reagent")


@pytest.mark.filterwarnings("ignore:.*tasks failed")
@pytest.mark.parametrize(
    ("options", "name", "reason"),
    [
        ({"preprocessing": {"mine": crash}}, "preprocessing: mine", "out of reagent"),
        ({"perturbations": {"mine": crash}}, "perturbation: mine", "out of reagent"),
        ({"preprocessing": {"mine": PCA(3)}}, "preprocessing: mine", "makes new features"),
        ({"perturbations": {"mine": lambda X, y: (X[:0], y[:0])}}, "perturbation: mine", "Too few cell lines"),
        ({"omissions": {"mine": [f"L{n:03}" for n in range(148)]}}, "mine", "Too few cell lines"),
    ],
)
def test_a_choice_that_cannot_be_tested_says_why_and_counts_neither_way(options, name, reason):
    finding, survival = only_finding(with_marker().study(**options))
    (row,) = survival[survival["holds"].isna()].itertuples()
    assert row.Index[1] == "mine" and reason in row.reason and np.isnan(row.effect)
    assert (finding.untested, finding.breaks_under, finding.holds_in) == (name, "", 1)


def test_a_derived_feature_is_tested_under_its_name():
    screen = Screen()
    screen.y["d0"] += screen.rna["g0"] - screen.rna["g1"]

    def contrast(X):
        return pd.DataFrame({"contrast": X["g0"] - X["g1"], "other": X["g2"]})

    study = screen.study(
        preprocessing={"levels": contrast, "ranked": [contrast, pcs.Ranks()], "turned": lambda X: -contrast(X)},
        perturbations={"half": lambda X, y: (X[::2], y[::2])},
    )
    finding, survival = only_finding(study)
    assert (finding.feature, finding.untested, finding.breaks_under) == ("contrast", "preprocessing: ranks", "")
    assert survival.loc[("preprocessing", "turned"), "effect"] == pytest.approx(finding.effect)
    assert "cannot rank a derived feature" in finding.models or "ranks no features" in finding.models


def test_a_supervised_step_breaks_the_findings_that_it_drops_for_their_drug():
    screen = Screen(n_drugs=2)
    screen.y["d0"] += 3 * screen.rna["g0"] + screen.rna["g1"]
    screen.y["d1"] += 3 * screen.rna["g1"]
    found = screen.study(preprocessing={"best": pcs.TopCorrelation(1)}).findings(alpha=0.01)
    broken = found.set_index(["drug", "feature"])["breaks_under"].str.contains("best")
    assert broken.to_dict() == {("d0", "g0"): False, ("d0", "g1"): True, ("d1", "g1"): False}


def test_a_gene_set_is_tested_under_each_preprocessing_and_function():
    screen = Screen(200)
    screen.y["d0"] += 0.4 * screen.rna.iloc[:, :8].sum(axis=1)
    sets = {name: [f"g{n}" for n in range(start, start + 8)] for name, start in {"A": 0, "B": 10, "C": 20}.items()}
    study = screen.study(
        gene_sets=sets,
        preprocessing={"fewer": lambda X: X.iloc[:, 8:], "components": PCA(3)},
        perturbations={"half": lambda X, y: (X[::2], y[::2])},
    )
    finding = study.findings().set_index("feature").loc["A"]
    assert (finding["breaks_under"], finding["untested"]) == ("preprocessing: fewer", "preprocessing: components")


def test_only_the_findings_are_ranked_and_their_ranks_are_those_of_the_whole_table(monkeypatch):
    screen = with_marker()
    widths, learn = [], pcs.Ranks.learn
    monkeypatch.setattr(pcs.Ranks, "learn", lambda step, X, *rest: widths.append(X.shape[1]) or learn(step, X, *rest))
    study = screen.study(preprocessing={"levels": pcs.Scale()})
    survival = study.survival(alpha=0.01).set_index(["axis", "choice"])["effect"]
    assert widths == [1]
    tissues = screen.samples["tissue"]
    table = pd.DataFrame({"levels": screen.rna["g0"], "ranks": pcs.Ranks().fit_transform(screen.rna)[:, 0]})
    r = (table - table.groupby(tissues).transform("mean")).corrwith(screen.y["d0"])
    assert survival["preprocessing", "ranks"] / survival["preprocessing", "levels"] == pytest.approx(
        r["ranks"] / r["levels"]
    )


def test_crossing_gives_every_combination_and_shows_what_no_single_choice_does():
    screen = Screen(200)
    screen.events["m0"] = (np.arange(200) < 12).astype(float)
    screen.y["d0"] += 4 * screen.events["m0"]
    lines = screen.samples.index
    splits = {
        name: pd.Series("train", lines).mask(lines.isin(held), "validation")
        for name, held in {"a": lines[np.r_[:6, 100:130]], "b": lines[130:160]}.items()
    }
    omitted = {"second six": list(lines[6:12]), "others": list(lines[50:60])}
    options = {"models": pcs.models.Stepwise(), "perturbations": pcs.subsample(2, 0.9), "progress": False}
    study = pcs.Study(screen.data("events"), splits=splits, omissions=omitted, **options)
    assert study.survival(alpha=0.01)["holds"].all()
    crossed = study.survival(alpha=0.01, crossed=True)
    assert list(crossed) == [
        "drug",
        "view",
        "feature",
        "split",
        "perturbation",
        "omission",
        "effect",
        "holds",
        "reason",
    ]
    assert len(crossed) == len(crossed.drop_duplicates(["split", "perturbation", "omission"])) == 8
    assert (crossed["holds"] == ((crossed["split"] != "a") | (crossed["omission"] != "second six"))).all()


def test_one_choice_at_a_time_is_a_slice_of_the_crossed_table():
    study = with_marker(n_drugs=5).study()
    single = study.survival(alpha=0.01).query("axis == 'omission'")
    crossed = study.survival(alpha=0.01, crossed=["adjustment", "response", "preprocessing", "omission"])
    stated = crossed.query("adjustment == 'tissue' and response == 'as measured' and preprocessing == 'levels'")
    assert len(crossed) == 8 * len(single)
    assert stated.set_index("omission")["effect"].to_dict() == pytest.approx(
        single.set_index("choice")["effect"].to_dict()
    )


def test_too_large_a_product_and_unknown_axes_are_refused_with_a_way_out(monkeypatch):
    study = with_marker().study()
    monkeypatch.setattr(survival_module, "MOST_CROSSED", 100)
    with pytest.raises(pcs.InputError, match=r"limit is 100\. Name the axes to cross"):
        study.survival(crossed=True)
    with pytest.raises(pcs.InputError, match="some of the axes"):
        study.survival(crossed="model")


def test_a_study_without_findings_gives_empty_tables():
    study = Screen().study()
    assert study.survival(alpha=0.001, crossed=True).empty and study.model_support(alpha=0.001).empty
    assert list(study.survival(alpha=0.001))[3:] == ["axis", "choice", "effect", "holds", "kind", "reason"]


def test_an_adjustment_changes_no_fit(fitted):
    screen = Screen(n_drugs=5)
    screen.samples["batch"] = np.arange(150) % 2
    screen.study().scores()
    plain = len(fitted)
    table = screen.study(adjustments={"batch": "batch"}).scores()
    assert len(fitted) == 2 * plain
    assert set(table["adjustment"]) == {"tissue", "with general sensitivity", "batch"}


def test_an_omission_that_names_no_line_is_refused():
    with pytest.raises(pcs.InputError, match="must name cell lines"):
        Screen().study(omissions={"x": ["HeLa"]})
