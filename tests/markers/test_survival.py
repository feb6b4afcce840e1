import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from tests.markers.screens import Screen


def only_finding(study, alpha=0.01):
    (finding,) = study.findings(alpha=alpha).itertuples()
    return finding, study.survival(alpha=alpha).set_index(["axis", "choice"])


def test_a_sound_marker_holds_under_every_choice_of_a_grid_that_varies():
    screen = Screen(n_drugs=5)
    screen.y["d0"] += screen.rna["g0"]
    finding, survival = only_finding(screen.study())
    assert (finding.holds_in, finding.breaks_under) == (1, "")
    assert survival.groupby("axis").size().to_dict() == {
        **{"adjustment": 2, "response": 2, "preprocessing": 2},
        **{"split": 5, "perturbation": 4, "omission": 5},
    }
    kept = screen.samples["tissue"] != "t1"
    design = np.column_stack([screen.rna["g0"], pd.get_dummies(screen.samples["tissue"])]).astype(float)
    whole, part = (np.linalg.lstsq(design[rows], screen.y["d0"][rows])[0][0] for rows in (slice(None), kept))
    assert survival.loc[("omission", "without t1"), "effect"] == pytest.approx(finding.effect * part / whole)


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
    assert "without its 3 most influential lines" in finding.breaks_under
    assert survival.loc[("omission", "without its most influential line"), "holds"]


def test_a_users_choices_join_the_grid_and_each_shows_what_it_does():
    screen = Screen()
    screen.y["d0"] += screen.rna["g0"]
    study = screen.study(
        preprocessing={"without g0": lambda X: X.drop(columns="g0")},
        perturbations={"half": lambda X, y: (X[::2], y[::2]), "scrambled": lambda X, y: (X, y.sample(frac=1))},
        omissions={"suspect lines": ["L000", "L001"]},
    )
    finding, survival = only_finding(study)
    assert finding.breaks_under == "preprocessing: without g0; perturbation: scrambled"
    assert survival.loc[[("perturbation", "half"), ("omission", "suspect lines")], "holds"].all()
    assert {"levels", "ranks", "bootstrap 20", "without t0"} < set(survival.index.get_level_values("choice"))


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
