import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso

import pcs_drug as pcs
from pcs_drug.report import writing
from pcs_drug.wording import p_value, percent, significant
from tests.report.pages import read

QUICK = {"perturbations": pcs.bootstrap(3), "splits": pcs.kfold(2, test=0), "progress": False}


def said(study, drug=None, **options):
    return " ".join(str(study.brief(drug, **options)).split())


def one_drug(panel, drug="Lapatinib", response=None, samples=True, measure="ActArea", **options):
    response = panel.response[[drug]] if response is None else response
    data = pcs.Dataset(panel.omics, response, panel.samples[["tissue"]] if samples else None, measure=measure)
    return pcs.discover(data, **QUICK | options)


def test_a_compounds_brief_quotes_the_studys_own_answers(briefed):
    study, page = briefed
    text = read(page)
    brief = text[text.index("Measured as") : text.index("The tables behind this brief")]
    best, cutoff, lines = study.markers().iloc[0], study.cutoffs().iloc[0], study.lines_to_test()
    assert f"are more {best['direction']} to NewCompound. The evidence is {best['grade']}" in brief
    assert f"(q = {p_value(best['q_value'])})" in brief
    assert f"NewCompound resembles {study.similar_drugs()['similar'][0]}, " in brief
    assert "which points to Alpha signalling" in brief
    sensitive = study.indications().query("q_value <= 0.1 and direction == 'sensitive'")["tissue"]
    assert re.search(f"Lines from [^.]*{sensitive.iloc[0].replace('_', ' ')}", brief)
    assert f"keeps {percent(cutoff['prevalence'])} of the lines, of which {cutoff['rate_positive']:.0%} should" in brief
    assert all(name in brief for name in lines["name"])
    assert "No feature could test NOTHING" in brief
    assert "Best near miss" in brief
    finding = study.findings().set_index("feature").loc[best["feature"]]
    assert significant(finding["expected_effect"]) in brief
    assert f"borrowed from {finding['borrowed_from'].split(', ')[0]}" in brief
    assert "specific" not in text
    for name in ("markers", "similar_drugs", "indications", "cutoffs", "lines_to_test", "targets"):
        table, written = getattr(study, name)(), pd.read_csv(page.parent / f"{name}.csv")
        assert list(written) == list(table)
        np.testing.assert_allclose(written[list(table.select_dtypes("number"))], table.select_dtypes("number"))


def test_a_marker_that_is_named_after_a_stand_in_shows_that_features_effect(panel):
    rna = panel.omics["rna"].assign(TARGET=-panel.omics["rna"]["ERBB2 (2064)"] - 0.05 * panel.omics["rna"]["G5"])
    data = pcs.Dataset({"rna": rna}, panel.response[["Lapatinib"]], panel.samples[["tissue"]], measure="ActArea")
    lead = pcs.discover(data, **QUICK).findings().iloc[0]
    other = ({"TARGET": "ERBB2", "ERBB2 (2064)": "TARGET"})[lead["feature"]]
    study = pcs.discover(data, drug_info=pd.DataFrame({"target": [other]}, ["Lapatinib"]), **QUICK)
    direction = "sensitive" if other == "ERBB2" else "resistant"
    assert f"Lines with high {other} are more {direction}" in said(study)
    effect = re.search(rf"high: {direction} \w+ (\S+)", said(study))[1]
    assert float(effect.replace("−", "-")) == pytest.approx(-lead["effect"], rel=0.05)


def test_an_unknown_direction_is_never_guessed(panel):
    text = said(one_drug(panel, measure="score"))
    assert "Lines with high ERBB2 (rna) have a higher score for Lapatinib" in text
    assert not re.search("more (sensitive|resistant)|: (sensitive|resistant)|should respond", text, re.IGNORECASE)


def test_two_classes_get_a_marker_and_a_cut_off(panel):
    classes = (panel.response["Lapatinib"] > 1).map({True: "responder", False: "non-responder"})
    text = said(one_drug(panel, response=classes, measure=None))
    assert "Lines with high ERBB2 (rna) are more sensitive to Lapatinib" in text
    assert "Selecting ERBB2 above" in text


@pytest.mark.filterwarnings("ignore:No tissues are known")
def test_without_tissues_or_a_reference_it_says_what_it_cannot_know(panel):
    text = said(one_drug(panel, samples=False))
    assert "No tissues are known, so it may only mark a lineage" in text
    assert "Indications: No tissues are known" in text
    assert "What it resembles: There is no other drug to compare with" in text
    assert "typical tissue" not in text


def test_a_drug_without_a_marker_has_its_near_miss(panel):
    faint = panel.response["薬"] + 0.08 * panel.omics["rna"]["G3"]
    study = one_drug(panel, response=faint.to_frame("薬"))
    nearest = study.evidence().query("verdict.str.contains('leans this way')").nsmallest(1, "q_value").iloc[0]
    text = said(study)
    assert "No marker of the response to 薬 was found, at a false discovery rate of 10%" in text
    assert re.search(rf"Best near miss: .*{re.escape(nearest['feature'])}.*q = {p_value(nearest['q_value'])}", text)
    assert not re.search("Cut-off|Lines to test|evidence is", text)


def test_a_marker_that_the_test_set_does_not_confirm_is_no_conclusion(panel):
    roles = pd.Series(np.resize(["train", "validation", "test"], len(panel.lines)), panel.lines)
    response = panel.response["薬"] + panel.omics["rna"]["G3"] * np.where(roles == "test", -1, 1)
    data = pcs.Dataset(
        panel.omics, response.rename("X"), panel.samples[["tissue"]].assign(split=roles), measure="ActArea"
    )
    study = pcs.Study(data, views="rna", models=Lasso(0.1), perturbations=pcs.bootstrap(3), progress=False)
    assert "Selecting G3" in said(study)
    study.test()
    assert "are more sensitive to X, but the sealed test lines did not confirm it" in said(study)
    assert "Selecting G3" not in said(study)


def test_a_stricter_report_has_no_cut_off_for_a_marker_that_it_lacks(panel):
    study = one_drug(panel)
    assert "Selecting" in said(study)
    assert "Selecting" not in said(study, alpha=1e-300)


@pytest.mark.filterwarnings("ignore:.*tasks failed")
def test_an_opened_test_set_is_counted_in_the_conclusion_and_the_opening(explored):
    findings, study, page = explored
    held = findings.query("drug == 'Lapatinib'")["test_holds"]
    assert f"On the test set, {held.sum()} of the {held.count()} findings" in said(study, "Lapatinib")
    assert "No marker has been checked" not in said(study, "Lapatinib")
    assert f"On the test set, {findings['test_holds'].sum()} of the {len(findings)} findings" in read(page)


@pytest.mark.filterwarnings("ignore")
def test_a_choice_that_crashes_is_never_said_to_be_survived(panel, tmp_path):
    study = one_drug(panel, preprocessing={"crashes": lambda X: 1 / 0}, models={"lasso": Lasso(0.1)})
    text = read(study.report(tmp_path / "report.html"))
    assert "Survives" not in text
    assert "These choices could not be tested, so a marker may not survive them: preprocessing: crashes" in text
    assert "could not be tested under these choices of preprocessing: crashes" in text
    assert study.findings()["models"][0] in text


def test_it_says_which_choices_made_the_findings_and_which_only_tested_them(panel, tmp_path):
    study = one_drug(panel, responses={"repeat": panel.response[["Lapatinib"]] + 1})
    text = read(study.report(tmp_path / "report.html"))
    assert "with the response 'as measured' or 'ranks'. Each" in text
    assert "response as measured, ranks as measured, ranks, repeat responses=" in text
    assert "preprocessing levels levels, ranks preprocessing=" in text


def test_a_column_that_explains_a_finding_names_it(panel, tmp_path):
    samples = panel.samples.rename(columns={"batch": "MONTH_SEEDED"})
    study = pcs.discover(pcs.Dataset(panel.omics, panel.response[["17-AAG"]], samples, measure="ActArea"), **QUICK)
    assert "G0 for 17-AAG adjust='MONTH_SEEDED'" in read(study.report(tmp_path / "report.html"))


def test_pooled_screens_get_a_forest_plot(panel, tmp_path):
    noise = np.random.default_rng(1).normal(size=(len(panel.lines), 1))
    responses = {"first": panel.response[["Lapatinib"]], "second": panel.response[["Lapatinib"]] + noise}
    screens = {name: pcs.Dataset(panel.omics, y, panel.samples, measure="ActArea") for name, y in responses.items()}
    study = pcs.discover(pcs.pool(screens), **QUICK)
    assert 'alt="Lapatinib, screen by screen.' in study.brief()._repr_html_()
    assert "Disagreement" in read(study.report(tmp_path / "report.html", tables=tmp_path))
    assert len(pd.read_csv(tmp_path / "by_screen.csv")) == len(study.by_screen()) > 0


def test_a_notebook_shows_the_brief_once_the_findings_exist(panel, fitted, names):
    study = one_drug(panel, names["drug"])
    assert "Lines with" not in study._repr_html_()
    assert not fitted
    study.findings()
    fitted.clear()
    shown = study._repr_html_()
    assert ("Lines with high" in shown, shown.count("<img") > 2, "<script" in shown) == (True, True, False)
    assert not fitted
    with pytest.raises(pcs.InputError, match="Say which drug"):
        pcs.discover(pcs.datasets.simulate()).brief()


def test_no_cell_is_too_long_for_excel_and_long_tables_keep_their_small_numbers():
    table = pd.DataFrame({"q": [1.234567e-30, 1234.56789, 0, np.nan] * 6000, "text": "short"})
    table.loc[0, "text"] = "x" * 100_000
    written = writing._for_spreadsheets(table)
    assert 30_000 < written["text"].str.len().max() < 32_767
    np.testing.assert_allclose(written["q"], table["q"], rtol=1e-3)


def test_the_page_is_written_without_matplotlib():
    script = "import sys, pcs_drug.report.writing, pcs_drug.report.display; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def two_markers(names=("EGFR", "BRAF_mut")):
    """Return the tables, the response and the samples of 300 lines, in which a level and a mutation act."""
    rng = np.random.default_rng(0)
    samples = pd.DataFrame({"tissue": np.resize(list("abcd"), 300)}, [f"L{n}" for n in range(300)])
    rna = pd.DataFrame(rng.normal(size=(300, 4)), samples.index, [names[0], "G1", "G2", "G3"])
    mutations = pd.DataFrame(rng.random((300, 3)) < 0.25, samples.index, [names[1], "G1_mut", "G2_mut"]).astype(float)
    response = -rna[names[0]] - 1.5 * mutations[names[1]] + rng.normal(0, 0.7, 300)
    return {"rna": rna, "mutations": mutations}, response.to_frame("Compound"), samples


def test_a_name_with_a_comma_stays_one_name():
    omics, response, samples = two_markers(names=("EGFR, total", "BRAF_mut"))
    others = omics["rna"] + np.random.default_rng(1).normal(0, 0.5, (300, 4))
    others.columns = ["Benzamide, N-methyl", "B", "C", "D"]
    reference = pcs.Dataset(omics, -others, samples, measure="AUC")
    text = said(pcs.discover(pcs.Dataset(omics, response, samples, measure="AUC"), reference=reference, **QUICK))
    assert re.search("(borrowed from|shared with) Benzamide, N-methyl", text)
    assert "supported by" not in text


def test_an_experiment_is_never_certain_and_says_when_it_tests_another_marker():
    omics, response, samples = two_markers()
    data = pcs.Dataset(omics, response[:180], samples, measure="AUC")
    others = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 6)), samples.index, list("ABCDEF"))
    text = said(pcs.discover(data, reference=pcs.Dataset(omics, others, samples), **QUICK))
    assert "a chance of over 99% to confirm EGFR" in text
    assert "not chosen to test" not in text
    without_rna = pcs.Dataset({"mutations": omics["mutations"]}, others, samples)
    with pytest.warns(UserWarning, match="stands for 'rna'"):
        text = said(pcs.discover(data, reference=without_rna, **QUICK))
    assert "to confirm BRAF mutation, if it is a true marker. They were not chosen to test high EGFR" in text


def test_the_cut_off_is_that_of_the_marker_which_leads_the_conclusion():
    omics, response, samples = two_markers()

    def without_egfr(X):
        return X.assign(EGFR=np.resize([0.0, 0, 0, 0, 1, 1, 1, 1], len(X))) if "EGFR" in X else X

    response["Compound"] += 0.1 * omics["rna"]["EGFR"]
    data = pcs.Dataset(omics, response, samples, measure="AUC")
    study = pcs.discover(data, preprocessing={"other assay": without_egfr}, **QUICK)
    assert study.markers()[["marker", "grade"]].to_numpy().tolist()[:2] == [["EGFR", "tentative"], ["BRAF", "strong"]]
    assert "Lines with BRAF mutation are more sensitive" in said(study)
    assert "Selecting lines with BRAF mutation" in said(study)


def test_a_target_that_a_step_removes_is_not_called_unmeasured():
    data = pcs.Dataset(*two_markers(), measure="AUC")
    targets = pd.DataFrame({"target": ["EGFR"]}, ["Compound"])
    study = pcs.discover(data, drug_info=targets, preprocessing={"levels": lambda X: X.iloc[:, 1:]}, **QUICK)
    assert study.targets()["verdict"].tolist() == ["Not tested: no feature that the preprocessing keeps measures it."]


@pytest.mark.filterwarnings("error")
def test_a_step_that_selects_by_the_response_gets_one_drug_at_a_time():
    omics, response, samples = two_markers()
    response["Other"] = omics["rna"]["G1"][:200] + 0.3 * response["Compound"]
    data = pcs.Dataset(omics, response, samples, measure="AUC")
    study = pcs.discover(data, preprocessing={"levels": SelectKBest(f_regression, k=2)}, **QUICK)
    study.scores()
    assert study.failures().empty
    assert set(study.model_support().query("model == 'stepwise'")["note"]) == {""}
