import re
import shutil
import struct
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pcs_drug as pcs
from pcs_drug.data.labels import feature_label
from pcs_drug.report import every_feature
from pcs_drug.wording import number, p_value
from tests.report import browsers
from tests.report.browsers import Page, wait

FINDINGS = "#findings > .table"
CLIPPED = "e.checkVisibility() && e.scrollWidth > e.clientWidth + 1"
#: What JupyterLab's HTML viewer does with a file, and the sandbox that it gives one which the user trusts.
AS_JUPYTERLAB = """
const page = new DOMParser().parseFromString(arguments[0], "text/html");
const base = page.querySelector("base") ?? page.head.insertBefore(page.createElement("base"), page.head.firstChild);
Object.assign(base, { href: `${location.origin}/files/report.html`, target: "_self" });
const frame = Object.assign(document.createElement("iframe"), { width: 1200, height: 700, sandbox: arguments[1] });
frame.src = URL.createObjectURL(new Blob([page.documentElement.innerHTML], { type: "text/html" }));
document.body.replaceChildren(frame);
"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with getattr(browsers, request.param)(downloads) as browser:
        browser.downloads = downloads
        yield browser


@pytest.fixture
def visit(browser):
    yield lambda path: Page(browser, path, browser.downloads)
    assert [error for error in browser.errors() if "base-uri" not in error] == []


@pytest.fixture
def page(visit, explored):
    return visit(explored[2])


def open_finding(page, label):
    page.click(f"{FINDINGS} td a", label)
    return page.answer()


def test_it_opens_offline_with_every_finding_strongest_first(page, explored):
    assert page.run("return performance.getEntriesByType('resource').map((entry) => entry.name)") == []
    findings, rows = explored[0].sort_values(["q_value", "p_value"]), page.rows(FINDINGS)
    assert [row["q"] for row in rows] == list(map(p_value, findings["q_value"]))
    shown = {(row["Drug"], row["Feature"].partition(" or ")[0]): row for row in rows}
    for finding in findings.itertuples():
        row = shown[finding.drug, feature_label(finding.feature)]
        figures = [float(each) for each in re.findall(r"-?[\d.]+", row["Effect (95% interval)"].replace("−", "-"))]
        assert figures[:3] == pytest.approx([finding.effect, finding.lower, finding.upper], abs=0.051)
        assert row["Direction"].split(": ")[1] == finding.direction
        assert row["Test set"].startswith("holds") == finding.test_holds
    assert shown["Lapatinib", "BRAF mutation"]["Direction"] == "mutant: sensitive"
    assert "without lung" in shown["17-AAG", "G1"]["Breaks under"]


def test_a_lookup_tells_findings_stand_ins_measured_genes_and_typos_apart(page, explored):
    for name in ("erbb2", "her2"):
        assert "A finding, for 1 drug (high: sensitive): Lapatinib" in page.search(name)
        assert page.texts("#answer h2")[:2] == ["ERBB2 ERBB2 (2064) in rna", "ERBB2 gain ERBB2_gain in events"]
    assert "A stand-in for a finding, for 1 drug (high: sensitive): Lapatinib (for ERBB2)" in page.search("GRB7")
    assert "(mutant: sensitive): Lapatinib" in page.search("BRAF")

    text = page.search("AR")
    assert "Measured, but not a finding." in text
    assert "Other names that contain it: ARAF (rna)" in text
    expected = {
        row.drug: (p_value(row.q_value), row.verdict) for row in explored[1].evidence(features="AR").itertuples()
    }
    assert {row["Drug"]: (row["q"], row["Verdict"]) for row in page.rows("#answer .table")} == expected

    assert "Did you mean: ERBB2 (rna)" in page.search("EBRB2")
    assert "Did you mean" not in page.search("SLFN11")
    assert "expected to be false" in page.search("FDR")


def test_drugs_targets_and_cell_lines_are_found_however_they_are_written(page, explored, names):
    for typed, drug in [("tanespimycin", "17-AAG"), ("tykerb", "Lapatinib"), ("薬", "薬"), (names["drug"],) * 2]:
        page.search(typed)
        assert page.texts("#answer h2")[0] == drug
    assert "its response is constant" in page.search("flat")
    assert "the pathway of 2 drugs" in page.search("rtk")
    assert {row["drug"] for row in page.exported("#answer")} == {"Lapatinib", "17-AAG"}
    assert page.rows("#answer .table")[0].keys() == page.rows(FINDINGS)[0].keys()

    study = explored[1]
    sealed = study.roles().iloc[:, 0] == "test"
    assert "It is in the test set" in page.search(sealed.idxmax())
    best = study.data.response.loc[~sealed, "Lapatinib"].idxmax()
    page.search(best.upper())
    row = next(row for row in page.exported("#answer") if row["drug"] == "Lapatinib")
    assert (row["cell_line"], row["rank"]) == (best, "1")
    assert float(row["response"]) == pytest.approx(study.data.response.loc[best, "Lapatinib"], abs=1e-4)


def test_a_findings_figures_and_cell_lines_travel_alone(page, explored):
    findings, study, _ = explored
    finding = findings.set_index("feature").loc["BRAF_mut"]
    assert not re.search(r"\bhigh\b", open_finding(page, "BRAF mutation"), re.IGNORECASE)
    name, content = page.download("#answer .svg")
    texts = list(ElementTree.fromstring(content).itertext())
    assert name.startswith("BRAF-mutation-events-and-Lapatinib")
    assert {"BRAF mutation (events) and Lapatinib", "mutant", f"{finding['carriers']:.0f} lines", "</svg><b>bone"} < {
        *texts
    }
    assert f"q = {p_value(finding['q_value'])}" in " ".join(texts)
    png = page.download("#answer .png")[1]
    assert (png[:4], struct.unpack(">I", png[16:20])[0] > 1500) == (b"\x89PNG", True)

    open_finding(page, "ERBB2")
    page.click("#answer summary", "Its cell lines")
    lines = pd.DataFrame(page.exported("#answer details")).set_index("cell_line")
    open_lines = study.data.lines[study.roles().iloc[:, 0] != "test"]
    assert (set(lines.index), set(lines["drug"])) == (set(open_lines), {"Lapatinib"})
    levels = study.data.omics["rna"].loc[lines.index, "ERBB2 (2064)"]
    np.testing.assert_allclose(lines["level"].astype(float), levels, atol=1e-4)


def test_the_page_and_matplotlib_put_each_line_in_the_same_place(page, explored):
    open_finding(page, "ERBB2")
    paths = " ".join(page.each("#answer figure:first-child .CellLines path", "e.getAttribute('d')"))
    shapes = [np.array(re.findall(r"(-?[\d.]+) (-?[\d.]+)", mark), float) for mark in paths.split("z")[:-1]]
    ours = np.array([(shape.min(axis=0) + shape.max(axis=0)) / 2 for shape in shapes]) * [1, -1]
    ax = pcs.plot.marker(explored[1], "Lapatinib", "ERBB2 (2064)", ax=Figure().subplots())
    theirs = np.vstack([line.get_xydata() for line in ax.lines])
    ours, theirs = (np.sort((xy - xy.min(axis=0)) / np.ptp(xy, axis=0), axis=0) for xy in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_tables_sort_filter_and_export_real_numbers(page, explored):
    findings = explored[0]
    page.click(f"{FINDINGS} th button", "Effect")
    whole = page.exported(FINDINGS)
    np.testing.assert_allclose([float(row["effect"]) for row in whole], np.sort(findings["effect"]), rtol=1e-5)
    assert min(float(row["q_value"]) for row in whole) == pytest.approx(findings["q_value"].min(), rel=1e-5, abs=0)
    assert "'=1+1" in [row["feature"] for row in whole]

    page.enter(f"{FINDINGS} select[aria-label='Target']", "EGFR")
    assert {row["Drug"] for row in page.rows(FINDINGS)} == {"Lapatinib"}
    page.enter(f"{FINDINGS} input", "her2")
    assert any(row["Feature"].startswith("ERBB2") for row in page.rows(FINDINGS))
    page.enter(f"{FINDINGS} input", "braf")
    assert [row["feature"] for row in page.exported(FINDINGS)] == ["BRAF_mut"]

    page.each("main details", "e.open = true")
    wait(lambda: not page.texts("main .table:not(.live)"))
    names = page.each("main .table", "e.model.name")
    assert len(set(names)) == len(names) > 20
    assert all(page.each(".brief .table", "e.model.fields.includes('drug')"))


def test_names_stay_text_and_every_link_and_fold_opens(page, names):
    open_finding(page, names["gene"])
    assert len(page.texts("script")) == 2
    assert not page.texts("td b, h2 b, h3 b, svg b")
    assert page.texts("title")[0] == page.texts(".narrative")[0] == names["note"]
    for anchor in set(page.each("main a", "e.getAttribute('href')")):
        page.run("[...document.links].find((a) => a.getAttribute('href') === arguments[0]).click()", anchor)
        assert page.answer() or page.texts(anchor)
    page.each("main details", "e.open = true")
    page.each(".more", "e.click()")
    assert not re.search(r"\d more\b", page.each("main", "e.innerText")[0])


def test_back_and_escape_keep_the_readers_place(page):
    page.click("#contents a", "Findings")
    page.run("scrollBy(0, 70)")
    place = page.run("return scrollY")
    page.click(f"{FINDINGS} td a", "ERBB2")
    page.run("answer.scrollTop = 150")
    page.click("#answer a", "GRB7")
    page.run("history.back()")
    wait(lambda: page.run("return answer.scrollTop") == 150)
    page.press("Escape")
    assert page.run("return [panel.hidden, scrollY]") == [True, place]
    page.click("#contents a", "Record")
    page.run("history.back()")
    wait(lambda: page.run("return scrollY") == pytest.approx(place, abs=1))


@pytest.mark.parametrize("width", [1366, 360])
def test_nothing_is_clipped_on_a_laptop_or_a_phone(page, width):
    page.browser.resize(width, 700)
    page.each("main details", "e.open = true")
    open_finding(page, "BRAF mutation")
    wait(lambda: not page.texts("main .table:not(.live)"))
    wait(lambda: not any(page.each("figure svg", "e.width.baseVal.value > e.parentNode.clientWidth")))
    assert [
        each for each in page.each("html, .scroll, #answer", f"{CLIPPED} && e.innerText.slice(0, 99)") if each
    ] == []
    page.run("scrollTo(0, 3000)")
    assert page.run("return document.elementFromPoint(100, 35).id") == "search"


@pytest.mark.parametrize("trusted", [True, False])
def test_it_works_in_jupyterlabs_viewer(page, explored, trusted):
    with browsers.empty_site() as address:
        page.browser.open(address)
    sandbox = "allow-same-origin allow-scripts allow-popups" if trusted else "allow-same-origin"
    page.run(AS_JUPYTERLAB, explored[2].read_text(encoding="utf-8"), sandbox)

    def run(script):
        return page.run(f"const {{ document, history, scrollY, KeyboardEvent }} = frames[0]; return {script}")

    wait(lambda: run(f"!!document.querySelector('{'[data-ready]' if trusted else '#glossary'}')"))
    run("document.querySelector('#contents a[href=\"#record\"]').click()")
    wait(lambda: run("scrollY > 1000 && !!document.getElementById('record')"))
    if trusted:
        run("document.getElementById('search').value = 'her2'")
        run("document.getElementById('search').dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'}))")
        assert "A finding, for 1 drug" in run("document.getElementById('answer').innerText")
        run("document.querySelector('#answer .download').click()")
        assert wait(lambda: run("document.querySelector('dialog textarea')?.value")).startswith("drug,view,feature")
        run("history.back()")
        wait(lambda: run("document.getElementById('panel').hidden"))
    page.browser.errors()  # the sandbox says what it has blocked


def test_a_brief_prints_on_two_pages(visit, briefed):
    page = visit(briefed[1])
    page.run("document.querySelectorAll('main > section:not(.brief)').forEach((section) => section.remove())")
    pdfinfo = shutil.which("pdfinfo") or pytest.skip("poppler is not installed")
    about = subprocess.run([pdfinfo, "-"], input=page.browser.pdf(), capture_output=True, check=True).stdout
    assert re.search(rb"Pages: +[12]\n", about)


@pytest.fixture(scope="module")
def responders(panel, tmp_path_factory):
    y = panel.response["Lapatinib"]
    data = pcs.Dataset(panel.omics, (y > 1).map({True: "responder", False: "non-responder"}), panel.samples)
    study = pcs.discover(data, perturbations=pcs.bootstrap(2), splits=pcs.kfold(2, test=0), progress=False)
    return study, study.report(tmp_path_factory.mktemp("responders") / "report.html", alpha=0.3)


def test_responders_are_counted_and_scored_by_auroc(visit, responders, panel):
    study, path = responders
    page, responds = visit(path), panel.response["Lapatinib"] > 1
    auroc = study.scores().query("view == 'rna'").groupby("model")["auroc"].mean()
    assert re.search(rf"AUROC ({'|'.join(map(number, auroc))}) against 0.[45]", open_finding(page, "ERBB2"))
    assert {"responder", "non-responder", f"{responds.sum()} lines"} <= set(page.texts("#answer svg text"))
    open_finding(page, "BRAF mutation")
    mutant = panel.omics["events"]["BRAF_mut"] == 1
    assert f"{responds[mutant].sum()} of {mutant.sum()}" in page.texts("#answer svg text")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    rng, lines = np.random.default_rng(0), [f"line {n}" for n in range(80)]
    rna = pd.DataFrame(rng.normal(size=(80, 120)), lines).add_prefix("G")
    particular = 2 * rna.to_numpy()[:, 1:91] * (np.arange(90) % 2)
    response = pd.DataFrame(particular + 2 * rna[["G0"]].to_numpy() + rng.normal(size=(80, 90)), lines)
    data = pcs.Dataset(
        {"rna": rna}, response.add_prefix("Drug "), pd.DataFrame({"tissue": "lung"}, lines), measure="AUC"
    )
    options = {"models": {"ridge": pcs.models.PanelRidge()}, "perturbations": pcs.bootstrap(2), "progress": False}
    study = pcs.Study(data, adjustments=[pcs.Adjustment(), pcs.Adjustment(general=1)], **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(every_feature, "MOST_PAIRS", 90 * 100)
        return study.findings(), study.report(tmp_path_factory.mktemp("large") / "report.html")


def test_a_large_screen_opens_with_its_strongest_markers_and_leads_to_each_brief(visit, large):
    findings, path = large
    page = visit(path)
    assert page.texts("main h2")[0] == "Strongest markers"
    drug = page.rows("#strongest .table")[0]["Drug"]
    page.click("#strongest td a", drug)
    assert re.search(rf"Lines with high G\d+ are more resistant to {drug}", page.answer())
    assert not any(page.each("#answer .scroll", CLIPPED))
    assert len(page.rows(FINDINGS)) == 20 < len(findings) == len(page.exported(FINDINGS))
    page.enter(f"{FINDINGS} select[aria-label='Scope']", "general")
    assert [row["Feature"] for row in page.rows(FINDINGS)].count("G0") == 1
    assert "general sensitivity" in page.search("drug 88")
    assert "A finding of general sensitivity (high: resistant), for 90 drugs" in page.search("G0")
    assert "not among the 100 strongest features" in page.search("G119")
