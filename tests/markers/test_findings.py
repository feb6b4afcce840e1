import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import pcs_drug as pcs
from pcs_drug.markers.discovery import Discovery
from tests.markers.screens import Screen

SIZE = {"n_lines": 200, "n_drugs": 1, "n_genes": 30, "n_proteins": 16}


@pytest.fixture(scope="module")
def data():
    return pcs.datasets.simulate(**SIZE)


def study_of(data, omics=None, measure="ActArea", **options):
    data = pcs.Dataset(omics or data.omics, data.response, data.samples, measure=measure)
    return pcs.Study(data, **{"models": pcs.models.LassoCV(), "perturbations": pcs.bootstrap(10)} | options)


def test_planted_markers_are_found_with_their_directions(data):
    found, markers = study_of(data).findings(), pcs.datasets.planted_markers(**SIZE)
    assert set(found[markers.columns].itertuples(index=False)) == set(markers.itertuples(index=False))
    assert found["rank"].tolist() == [1, 2, 1, 2]
    assert (found["stability"] == 1).all() and (found["gain"] > 0.15).all()
    assert (found["p_value"] <= found["q_value"]).all() and (found["q_value"] < 1e-6).all()


@pytest.mark.parametrize(
    ("measure", "said"), [("ActArea", "sensitive"), ("IC50", "resistant"), ("score", "higher response")]
)
def test_direction_follows_the_measure(data, measure, said):
    found = study_of(data, measure=measure, views="protein").findings(2, None)
    assert found.loc[found["effect"] > 0, "direction"].tolist() == [said]


def test_raw_and_logged_counts_and_any_order_of_columns_give_the_same_findings(data):
    tables = data.omics["rna"], np.log1p(data.omics["rna"]).iloc[:, ::-1]
    raw, logged = (study_of(data, {"rna": table}).findings() for table in tables)
    assert len(raw)
    pd.testing.assert_frame_equal(raw, logged, rtol=1e-3)


def test_no_findings_is_an_empty_table_of_the_same_shape(data):
    study = Screen().study()
    assert study.findings().empty and study.survival().empty and study.pathways().empty
    assert study.findings().dtypes.to_dict() == study_of(data, views="protein").findings().dtypes.to_dict()


def test_a_feature_stands_in_for_the_lead_that_it_is_most_like():
    screen = Screen(n_lines=600)
    first, second, between = (screen.noise() for _ in range(3))
    screen.rna["first"], screen.rna["second"] = first, second
    screen.rna["between"] = 0.58 * first + 0.68 * second + 0.45 * between
    screen.y["d0"] += 2 * first + 0.6 * second
    found = screen.signals().set_index("feature")["stand_ins"]
    assert found["first"] == "" and found["second"].startswith("between")


def test_an_equally_good_explanation_stands_in_among_few_lines_and_is_a_finding_among_many():
    def found(n_lines):
        screen = Screen(n_lines, n_genes=300)
        screen.samples["tissue"] = "one"
        first, other, noise = np.linalg.qr(screen.noise(3))[0].T * n_lines**0.5
        screen.rna["first"], screen.rna["second"] = first, 0.45 * first + 0.89 * other
        screen.y["d0"] = screen.rna["first"] + 0.9 * screen.rna["second"] + 1.7 * noise
        return screen.signals().set_index("feature")["stand_ins"]

    (few,) = found(50)[lambda each: each.index.isin(["first", "second"])]
    assert "first" in few or "second" in few
    assert found(300)[["first", "second"]].tolist() == ["", ""]


def test_an_amplicon_is_one_finding_and_is_linked_to_its_event():
    screen = Screen()
    screen.events["ERBB2_amp"] = amplified = screen.events.pop("m0")
    for gene in ("ERBB2", "GRB7", "PGAP3"):
        screen.rna[gene] = 4 * amplified + 0.7 * screen.noise()
    screen.rna[["flat", "empty"]] = 1.0, np.nan
    screen.y["d0"] += 3 * amplified
    gene, event = screen.study("rna", "events").findings().itertuples()
    assert {gene.feature, *(name.split()[0] for name in gene.stand_ins.split(", "))} == {"ERBB2", "GRB7", "PGAP3"}
    assert (gene.same_gene, event.same_gene) == ("ERBB2_amp (events)", f"{gene.feature} (rna)")
    design = np.column_stack([amplified, pd.get_dummies(screen.samples["tissue"])])
    assert event.effect == pytest.approx(np.linalg.lstsq(design.astype(float), screen.y["d0"])[0][0], rel=1e-5)
    assert event.lower < 3 < event.upper
    assert (event.carriers, event.n_lines, np.isnan(gene.carriers)) == (amplified.sum(), 150, True)


def test_a_common_mutation_beats_one_that_two_extreme_lines_carry():
    screen = Screen(300)
    screen.events["rare"] = np.isin(np.arange(300), [0, 1, 50]).astype(float)
    screen.y["d0"] += 1.2 * screen.events["m0"] + 7 * (np.arange(300) < 2)
    assert screen.signals("events")["feature"].iloc[0] == "m0"


def test_a_marker_of_general_sensitivity_is_reported_once_and_hides_no_specific_one():
    screen = Screen(n_drugs=16)
    screen.y = 0.5 * screen.y + (screen.rna["g0"] + screen.noise()).to_numpy()[:, None]
    screen.y["d3"] += 0.45 * screen.rna["g1"]
    found = screen.signals()
    assert found.query("feature == 'g0'")[["scope", "drugs"]].values.tolist() == [
        ["general", ", ".join(sorted(screen.y))]
    ]
    assert found.query("feature == 'g1'")[["drug", "scope"]].values.tolist() == [["d3", "specific"]]


def test_a_feature_that_moves_only_the_other_drugs_is_not_this_drugs_marker():
    screen = Screen(300, n_drugs=12)
    screen.y = 0.5 * screen.y + screen.noise(1)
    screen.y.iloc[:, :6] += screen.rna[["g0"]].to_numpy()
    assert set(screen.signals().query("feature == 'g0'")["drug"]) == set(screen.y.columns[:6])


def each_alone(screen, *tables, **options):
    """Count the drugs with a finding when each is a study of its own."""
    plain = {"models": pcs.models.Stepwise(), "splits": pcs.kfold(2, test=0), "perturbations": pcs.bootstrap(1)}
    grid = pcs.Study(screen.data(*tables), **plain, **options).grid
    return sum(len(Discovery.of(grid.narrowed([drug]), 10, 0.1, 99).signals) > 0 for drug in grid.drugs)


def test_rare_events_and_heavy_tails_give_findings_at_no_more_than_the_stated_rate():
    screen = Screen(n_drugs=60)
    screen.events[:] = 1.0 * (screen.rng.random(screen.events.shape) < 0.03)
    screen.y = np.exp(screen.y)
    assert each_alone(screen, "events") <= binom.ppf(0.95, 60, 0.1)


def test_lines_of_one_patient_count_as_one():
    screen = Screen(n_drugs=30)
    first = np.arange(150) % 30
    screen.samples["group"] = first
    for table in (screen.rna, screen.y):
        table[:] = table.to_numpy()[first] + 0.1 * screen.noise(table.shape[1])
    assert each_alone(screen) <= binom.ppf(0.95, 30, 0.1)


@pytest.mark.parametrize("column", ["month", "growth"])
def test_a_confounder_gives_findings_and_is_named_until_it_is_held_fixed(column):
    screen = Screen(90)
    screen.samples = screen.samples.assign(month=screen.rng.choice(["x", "y"], 90), growth=screen.noise())
    shift = (screen.samples["month"] == "x") * 2.0 if column == "month" else screen.samples["growth"]
    screen.rna.iloc[:, :10] += shift.to_numpy()[:, None]
    screen.y["d0"] += 1.5 * shift + screen.rna["g20"]
    naive = Discovery.of(screen.study().grid, 10, 0.1)
    assert set(naive.signals["feature"]) > {"g20"}
    assert naive.unused_columns().query("halved > 0")["column"].tolist() == [column]
    assert screen.signals(adjust=column)["feature"].tolist() == ["g20"]


def test_lines_that_are_each_alone_in_their_tissue_still_show_a_marker():
    screen = Screen(60)
    screen.samples["tissue"] = screen.samples.index
    screen.y["d0"] += 2 * screen.rna["g0"]
    assert screen.signals()["feature"].iloc[0] == "g0"


def test_too_few_known_tissues_is_an_error_that_says_what_is_needed():
    screen = Screen()
    screen.samples = screen.samples[:5]
    with pytest.raises(pcs.InputError, match=r"Only 5 of the .* known tissue"):
        pcs.discover(pcs.Dataset({"rna": screen.rna}, screen.y, screen.samples)).findings()


def test_a_responder_outcome_has_findings():
    screen = Screen()
    screen.y = (screen.y + 1.5 * screen.rna[["g0"]].to_numpy() > 1.5).replace(
        {True: "responder", False: "non-responder"}
    )
    (found,) = pcs.discover(screen.data(measure=None), perturbations=pcs.bootstrap(2)).findings(alpha=0.01).itertuples()
    assert (found.feature, found.direction) == ("g0", "sensitive")
    assert 0 < found.lower < found.effect < 0.5


def test_a_second_table_that_runs_the_other_way_agrees_and_makes_no_finding():
    screen = Screen()
    screen.y["d0"] += screen.rna["g0"]
    auc = pcs.Dataset({"rna": screen.rna}, -screen.y - screen.rna[["g1"]].to_numpy(), measure="AUC")
    found = screen.study(responses={"AUC": auc}).findings().set_index("feature")
    assert found["direction"].to_dict() == {"g0": "sensitive"}
    assert "response" not in found.loc["g0", "breaks_under"]


def test_a_marker_that_only_ranks_show_has_its_effect_in_ranks():
    screen = Screen()
    screen.y["d0"] += screen.rna["g0"]
    screen.y.loc[screen.rna["g0"].nsmallest(40).index[-2:], "d0"] = 500
    found = screen.study().findings().set_index("feature").loc["g0"]
    assert (found["units"], found["direction"]) == ("ActArea quantile", "sensitive")
    assert 0 < found["lower"] < found["upper"] < 1
    assert "response: as measured" in found["breaks_under"]


def test_a_pathway_is_a_finding_but_a_set_with_one_marker_is_not():
    screen = Screen(200)
    sets = {"many": [f"g{n}" for n in range(10)], "one": ["g20", "g21", "g22"], "none": ["g30", "g31", "g32"]}
    screen.y["d0"] += 0.25 * screen.rna[sets["many"]].sum(axis=1) + 1.5 * screen.rna["g20"]
    study = screen.study(gene_sets=sets)
    assert study.findings(alpha=0.01).query("view == 'pathways in rna'")["feature"].tolist() == ["many"]
    assert study.pathways().set_index("gene_set")["is_finding"]["many"]
    (one,) = study.evidence(features="one").itertuples()
    assert one.p_value < 1e-6 and "one of its genes" in one.verdict


def test_test_lines_give_no_evidence_until_they_are_opened():
    screen = Screen()
    screen.y["d0"] += screen.rna["g0"]
    study = screen.study(test=0.3)
    sealed, before = study.roles().iloc[:, 0] == "test", study.findings()
    assert "test_holds" not in before and before["n_lines"].tolist() == [(~sealed).sum()]
    study.test()
    assert study.findings()["test_holds"].tolist() == [True]

    screen.y[sealed] = -screen.y[sealed]
    screen.rna[sealed] *= 3
    other = screen.study(test=0.3)
    pd.testing.assert_frame_equal(other.findings(), before)
    other.test()
    assert other.findings()["test_holds"].tolist() == [False]


def test_the_search_is_stored_and_is_the_same_with_workers(tmp_path, monkeypatch):
    screen = Screen(n_drugs=6)
    screen.y["d0"] += screen.rna["g0"]
    first = screen.signals(store=tmp_path / "a.pcs")
    pd.testing.assert_frame_equal(screen.signals(n_jobs=2), first, check_exact=True)
    monkeypatch.setattr("pcs_drug.engine.jobs.dispatch", None)
    pd.testing.assert_frame_equal(screen.signals(store=tmp_path / "a.pcs"), first, check_exact=True)


def test_too_few_lines_to_search_are_not_taken_for_a_lack_of_markers(tmp_path):
    study = Screen(n_lines=6).study()
    with pytest.warns(UserWarning, match="Nothing could be searched"):
        assert study.findings().empty
    text = study.report(tmp_path / "report.md").read_text()
    assert "Nothing could be searched" in text and "no feature stands out" not in text
