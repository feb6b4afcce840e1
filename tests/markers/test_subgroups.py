import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.errors import InputError
from tests.markers.screens import Screen

CONTRACT = ["drug", "view", "feature", "within", "direction", "effect", "lower", "upper", "effect_elsewhere"]
CONTRACT += ["n_lines", "q_value"]


def in_one_tissue(seed=0):
    """g0 acts in the smallest of four tissues, and g1 in all."""
    screen = Screen(400, seed=seed)
    screen.samples["tissue"] = np.where(np.arange(400) < 40, "lung", screen.samples["tissue"])
    screen.y["d0"] = screen.noise() + screen.rna["g1"] - 2 * screen.rna["g0"] * (screen.samples["tissue"] == "lung")
    return screen


def pairs(table):
    return set(zip(table["feature"], table["within"], strict=True))


def test_a_marker_of_one_tissue_is_found_there_once_and_one_of_all_is_not_repeated():
    screen = in_one_tissue()
    table = screen.study("rna", "events").subgroups()
    (row,) = table.itertuples()
    assert table.columns[:11].tolist() == CONTRACT
    assert (row.feature, row.within, row.direction, row.n_lines) == ("g0", "lung", "resistant", 40)
    x, y = screen.rna["g0"], screen.y["d0"]
    assert row.effect == pytest.approx(np.polyfit(x[:40], y[:40], 1)[0] * x[:40].std())
    others = np.column_stack([x[40:], pd.get_dummies(screen.samples["tissue"][40:])]).astype(float)
    assert row.effect_elsewhere == pytest.approx(np.linalg.lstsq(others, y[40:])[0][0] * x[:40].std())


def test_opposite_effects_that_cancel_on_all_lines_are_found_in_each_genotype():
    screen = Screen(300)
    screen.events["TP53_mut"] = mutant = (screen.noise() > 0) * 1.0
    screen.y["d0"] += (screen.rna["g0"] - screen.rna["g0"].groupby(screen.samples["tissue"]).transform("mean")) * (
        2 * mutant - 1
    )
    table = screen.study("rna", "events").subgroups()
    assert dict(zip(table["within"], table["direction"], strict=True)) == {
        "TP53 mutant": "sensitive",
        "TP53 wild type": "resistant",
    }


def test_a_mutation_that_a_driver_excludes_and_hides_is_listed_among_its_wild_type():
    screen = Screen(600)
    draw = screen.rng.random(600)
    screen.events = screen.events.iloc[:, :4].assign(BRAF_mut=(draw < 0.25) * 1.0, NRAS_mut=(draw > 0.85) * 1.0)
    screen.y["d0"] += 2 * (screen.events["BRAF_mut"] + screen.events["NRAS_mut"]) + screen.events["m0"]
    table = screen.study("events").subgroups()
    assert pairs(table) == {("NRAS_mut", "BRAF wild type"), ("BRAF_mut", "NRAS wild type")}
    assert table["effect_elsewhere"].isna().all() and table["reason"].str.contains("clearer without").all()


def test_few_studies_get_a_row_when_no_marker_is_particular_to_a_subgroup():
    n_with_rows = 0
    for seed in range(10):
        screen = Screen(120, seed=seed)
        screen.y["d0"] = screen.rng.standard_t(4, 120) + screen.rna["g0"] * (seed % 2)
        n_with_rows += len(screen.study("rna", "events").subgroups()) > 0
    assert n_with_rows <= 2


def test_sealed_lines_give_nothing():
    screen = in_one_tissue()
    screen.samples["split"] = np.where(np.arange(400) % 5 == 0, "test", "train")
    before = screen.study("rna", "events").subgroups()
    sealed = screen.samples["split"] == "test"
    screen.y.loc[sealed, "d0"] = 100.0 * screen.rna["g5"][sealed]
    screen.events.loc[sealed, "m7"] = 1.0
    assert before["n_lines"].tolist() == [32]
    pd.testing.assert_frame_equal(screen.study("rna", "events").subgroups(), before)


def test_two_classes():
    screen = Screen(450)
    screen.y["d0"] = (
        screen.noise() + 3 * (screen.rna["g0"] - screen.rna["g0"][::3].mean()) * (np.arange(450) % 3 == 0)
    ) > 0
    table = pcs.discover(pcs.Dataset({"rna": screen.rna}, screen.y * 1.0, screen.samples), progress=False).subgroups()
    assert pairs(table) == {("g0", "t0")} and table["units"][0].startswith("probability")


def test_without_tissues_it_has_the_genotypes_and_without_either_it_says_so():
    screen = Screen(300)
    screen.samples = screen.samples[[]]
    screen.events["KRAS_mut"] = (screen.noise() > 0.5) * 1.0
    screen.y["d0"] += 2 * screen.rna["g0"] * screen.events["KRAS_mut"]
    with pytest.warns(UserWarning, match="No tissues"):
        assert ("g0", "KRAS mutant") in pairs(screen.study("rna", "events").subgroups())
    with pytest.warns(UserWarning, match="No tissues"), pytest.raises(InputError, match="no subgroup"):
        screen.study("rna").subgroups()


def test_workers_give_the_same_table_and_a_second_study_resumes(tmp_path, monkeypatch):
    screen, store = in_one_tissue(), tmp_path / "store.sqlite"
    alone = screen.study("rna", "events").subgroups()
    pd.testing.assert_frame_equal(
        screen.study("rna", "events", n_jobs=2, store=store).subgroups(), alone, check_exact=True
    )
    monkeypatch.setattr("pcs_drug.engine.jobs.dispatch", None)
    pd.testing.assert_frame_equal(screen.study("rna", "events", store=store).subgroups(), alone, check_exact=True)


def test_the_plot_names_the_marker_and_its_subgroup():
    ax = pcs.plot.subgroups(in_one_tissue().study())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["g0 in lung"]
