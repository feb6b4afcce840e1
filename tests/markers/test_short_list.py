import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import pcs_drug as pcs
from pcs_drug.errors import InputError
from tests.markers.screens import Screen

CONTRACT = ["drug", "rank", "marker", "direction", "grade", "q_value", "features", "views"]


def targeting(target):
    return pd.DataFrame({"target": [target]}, ["d0"])


def with_shadows(n_lines=600, seed=0):
    """A cause, and six genes that follow it too loosely to stand in for each other."""
    screen = Screen(n_lines, seed=seed)
    cause = screen.noise()
    for gene in range(6):
        screen.rna[f"g{gene}"] = 0.45 * cause + 0.89 * screen.noise()
    return screen, cause


@pytest.mark.parametrize("case", ["another table", "other lines", "noise", "lowest missing", "one tissue"])
def test_the_shadows_of_one_cause_are_no_further_markers(case):
    screen, cause = with_shadows()
    screen.protein = pd.DataFrame(screen.noise(5), screen.rna.index).add_prefix("p")
    acts = (screen.samples["tissue"] == "t0") * 2 if case == "one tissue" else 1
    screen.y["d0"] += 2 * cause * acts
    if case in ("another table", "other lines"):
        screen.protein["CAUSE"] = cause
        screen.protein = screen.protein[: 300 if case == "other lines" else None]
    else:
        screen.rna["CAUSE"] = cause + screen.noise() * (case == "noise")
        screen.rna.loc[(cause < -0.52) & (case == "lowest missing"), "CAUSE"] = np.nan
    study = screen.study("rna", "protein")
    markers = study.markers()
    assert markers["marker"][markers["grade"] != "tentative"].tolist() == ["CAUSE"]
    if case in ("another table", "other lines", "noise"):
        assert len(study.findings()) > 3 and set(study.findings()["feature"]) >= set(markers["features"][0].split(", "))
        assert markers["evidence"][0].count("a shadow") >= 3


@pytest.mark.parametrize("protein_lines", [slice(None), slice(200, None)])
def test_independent_markers_stay_apart_on_the_same_lines_or_on_others(protein_lines):
    screen = Screen(400)
    screen.protein = pd.DataFrame(screen.noise(5), screen.rna.index).add_prefix("p")
    screen.y["d0"] += screen.rna["g0"] - screen.protein["p0"] + 2 * screen.events["m0"]
    screen.protein, screen.rna = screen.protein[protein_lines], screen.rna[: protein_lines.start]
    markers = screen.study("rna", "protein", "events").markers().query("grade != 'tentative'")
    assert markers.columns[:8].tolist() == CONTRACT and markers["rank"].tolist() == [1, 2, 3]
    found = dict(zip(markers["marker"], markers["direction"], strict=True))
    assert found == {"g0": "sensitive", "p0": "resistant", "m0": "sensitive"}


def test_a_gene_set_supports_the_gene_that_it_follows():
    screen, cause = with_shadows()
    screen.rna["CAUSE"] = cause
    screen.y["d0"] += cause
    study = screen.study(gene_sets={"followers": [f"g{n}" for n in range(6)], "others": ["g10", "g11", "g12"]})
    assert "followers" in set(study.findings()["feature"])
    (marker,) = study.markers().itertuples()
    assert (marker.marker, marker.features, marker.views) == ("CAUSE", "CAUSE, followers", "rna, pathways in rna")


def amplicon():
    """GRB7 follows the amplification best, and the response with it."""
    screen = Screen(300)
    amplified = screen.events.pop("m0")
    screen.events["gain.cnaPANCAN301..CDK12.ERBB2.MED24."] = amplified
    screen.rna["GRB7"] = 4 * amplified + 0.4 * screen.noise()
    screen.rna["ERBB2"] = 4 * amplified + 0.7 * screen.noise()
    screen.protein = pd.DataFrame({"HER2_pY1248": 3 * amplified + screen.noise(), "p0": screen.noise()})
    screen.y["d0"] += screen.rna["GRB7"] / 2
    return screen


def test_the_gene_that_other_tables_confirm_names_an_amplicon():
    study = amplicon().study("rna", "events", "protein")
    assert "GRB7" in set(study.findings()["feature"])
    (marker,) = study.markers().itertuples()
    assert (marker.marker, marker.direction, marker.region) == ("ERBB2", "sensitive", "CDK12/ERBB2/MED24 gain")
    assert set(marker.views.split(", ")) == {"rna", "events", "protein"}
    assert "ERBB2 also goes with the response in" in marker.named_because


def test_a_target_changes_a_name_and_no_q_value():
    screen = amplicon()
    (plain,) = screen.study().markers().itertuples()
    study = screen.study(drug_info=targeting("HER2"))
    (named,) = study.markers().itertuples()
    assert (plain.marker, named.marker, named.features) == ("GRB7", "ERBB2", "ERBB2, GRB7")
    assert (named.q_value, named.grade) == (plain.q_value, plain.grade) and "annotated target" in named.named_because
    assert named.effect == pytest.approx(study.evidence("d0", "ERBB2")["effect"].item(), rel=1e-3)


def test_a_target_that_the_data_can_tell_from_the_lead_names_nothing():
    screen = Screen(600)
    screen.rna["EGFR"] = screen.rna["g0"] + 1.3 * screen.noise()
    screen.y["d0"] += 2 * screen.rna["g0"]
    assert screen.study(drug_info=targeting("EGFR")).markers()["marker"].tolist() == ["g0"]


def test_copy_number_is_a_region_whose_long_list_is_cut_and_ties_no_other_gene():
    screen = Screen(300)
    segments = screen.noise(3)
    levels = segments.repeat(60, axis=1) + 0.1 * screen.noise(180)
    screen.dna = pd.DataFrame(levels, screen.rna.index).add_prefix("N")
    screen.rna["N7"] = screen.noise()  # it lies in the region, but has nothing to do with its copy number
    screen.y["d0"] += segments[:, 0] + screen.rna["N7"]
    study = screen.study("rna", "dna")
    findings = study.findings().set_index("view")
    assert findings.loc["dna", "stand_ins"].endswith(", and 39 more") and not findings["same_gene"].any()
    assert set(study.stand_ins()["stand_in"]) == {f"N{n}" for n in range(60)} - {findings.loc["dna", "feature"]}
    region = study.markers().set_index("view").loc["dna"]
    assert (region["marker"], region["region"]) == (f"{region['gene']} region", "60 genes from N0 to N59")
    assert set(screen.study("dna", drug_info=targeting("N30")).markers()["marker"]) >= {"N30"}


def test_weaker_reasons_only_fill_the_list_and_a_mutation_is_always_on_it():
    screen = Screen(500)
    screen.y["d0"] += screen.rna[["g0", "g1"]].sum(axis=1) + 0.11 * screen.rna["g2"] + 0.9 * screen.events["m0"]
    study = screen.study("rna", "events")
    assert set(study.markers(None)["marker"]) >= {"g0", "g1", "g2", "m0"}
    assert set(study.markers(1)["marker"]) == {"g0", "g1", "m0"}
    with pytest.raises(InputError, match="n must be"):
        study.markers(0)


def test_a_marker_of_every_drug_is_on_each_list_after_the_drugs_own():
    screen = Screen(300, n_drugs=10)
    screen.y = screen.y.add(screen.rna["g0"], axis=0)
    screen.y["d3"] += 0.6 * screen.rna["g1"]
    study = screen.study()
    markers = study.markers()
    assert (study.findings()["feature"] == "g0").sum() == 1
    assert markers.query("marker == 'g0'")["scope"].tolist() == ["general"] * 10
    assert markers.query("drug == 'd3'")["marker"].tolist() == ["g1", "g0"]


def test_without_findings_the_tables_are_empty_and_keep_their_columns():
    study = Screen().study()
    assert study.markers().empty and study.markers().columns[:8].tolist() == CONTRACT and study.stand_ins().empty
    assert pcs.plot.markers(study).texts[0].get_text() == "No marker was found for d0"


def test_the_plot_puts_each_marker_above_its_support():
    ax = pcs.plot.markers(amplicon().study("rna", "events", "protein"))
    labels = ax.get_yticklabels()
    assert [label.get_fontweight() == "bold" for label in labels] == [True, False, False]
    assert {label.get_text() for label in labels} >= {"ERBB2 (rna)", "phospho-HER2 (Y1248) (protein)"}


def test_each_target_is_tested_in_every_table_at_its_own_small_price():
    screen = Screen()
    screen.rna = screen.rna.rename(columns={"g0": "MAP2K1", "g1": "MAP2K2"})
    screen.events = screen.events.rename(columns={"m0": "MAP2K1_mut"}).assign(MAP2K2_mut=[1.0] + [0.0] * 149)
    screen.y["d0"] += 0.25 * screen.rna["MAP2K1"]
    table = screen.study("rna", "events", drug_info=targeting("MEK1, MEK2, Proteasome")).targets()
    tested = table.dropna(subset="p_value")
    assert tested["feature"].iloc[0] == "MAP2K1" and tested["verdict"].iloc[0] == "It goes with the response."
    assert sorted(tested["feature"]) == ["MAP2K1", "MAP2K1_mut", "MAP2K2"]
    np.testing.assert_allclose(tested["q_value"], false_discovery_control(tested["p_value"]))
    design = np.column_stack([screen.events["MAP2K1_mut"], pd.get_dummies(screen.samples["tissue"])]).astype(float)
    effect = tested.set_index("feature").loc["MAP2K1_mut", "effect"]
    assert effect == pytest.approx(np.linalg.lstsq(design, screen.y["d0"])[0][0])
    assert table["verdict"][3:].str.startswith("Not tested").all() and table["target"][3:].tolist() == [
        "MEK2",
        "Proteasome",
    ]


def test_targets_need_an_annotation():
    with pytest.raises(InputError, match="drug_info"):
        Screen().study().targets()
