import csv
import json
import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import pcs_drug as pcs
from pcs_drug.report import page_data
from pcs_drug.wording import number, p_value

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)
FINDINGS = "#findings .table"


class Page:
    def __init__(self, browser, path, downloads):
        self.browser, self.run, self.downloads = browser, browser.execute_script, downloads
        browser.get("about:blank")
        browser.get_log("performance")
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
        browser.get(path.as_uri())
        self.find(f"[data-ready] {FINDINGS}.live")

    def wait(self, condition):
        return WebDriverWait(self.browser, 20, 0.02).until(lambda _: condition())

    def find(self, selector):
        return self.wait(lambda: self.run("return document.querySelector(arguments[0])", selector))

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def rows(self, table):
        """The rows on the screen, each by its columns' titles."""
        self.find(table).location_once_scrolled_into_view  # noqa: B018
        script = "return [...arguments[0].tBodies[0].rows].map((row) => [...row.cells].map((cell) => cell.textContent))"
        element = self.find(f"{table}.live table")
        titles = self.run("return [...arguments[0].tHead.rows[0].cells].map((cell) => cell.textContent)", element)
        return [dict(zip(titles, row, strict=False)) for row in self.run(script, element)]

    def answer(self, action):
        self.run("answer.replaceChildren(); history.replaceState(null, '', '#top')")
        action()
        return self.wait(lambda: self.find("#answer").text)

    def search(self, text):
        self.run("search.value = arguments[0]", text)
        return self.answer(lambda: self.find("#search").send_keys(Keys.ENTER))

    def finding(self, feature):
        link = "[...document.querySelectorAll('#findings td a')].find((a) => a.textContent === arguments[0]).click()"
        text = self.answer(lambda: self.run(link, feature))
        self.find("#answer svg")
        return text

    def download(self, button):
        self.run("arguments[0].click()", self.find(button))
        file = self.wait(lambda: next((f for f in self.downloads.iterdir() if f.suffix in (".csv", ".svg")), None))
        content = file.read_text(encoding="utf-8-sig")
        file.unlink()
        return content

    def emulate(self, command, **options):
        self.browser.execute_cdp_cmd(f"Emulation.{command}", options)


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options=options, service=Service(executable_path=driver)) as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    (tmp_path / "downloads").mkdir()
    yield lambda path: Page(browser, path, tmp_path / "downloads")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert [entry["message"][-300:] for entry in browser.get_log("browser")] == []


@pytest.fixture
def page(visit, explored):
    return visit(explored[2])


def test_it_opens_offline_with_every_finding_strongest_first(page, explored):
    events = [json.loads(entry["message"])["message"] for entry in page.browser.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert [url for url in urls if not url.startswith("data:")] == [page.browser.current_url]
    assert min(page.run("return [...document.images].map((image) => image.naturalWidth)")) > 0
    assert page.find(f"{FINDINGS} tbody tr").rect["y"] < page.run("return innerHeight")

    findings, rows = explored[0].sort_values(["q_value", "p_value"]), page.rows(FINDINGS)
    assert [row["q"] for row in rows] == list(map(p_value, findings["q_value"]))
    shown = {(row["Drug"], row["Feature"].partition(" or ")[0]): row for row in rows}
    for finding in findings.itertuples():
        row = shown[finding.drug, finding.feature]
        figures = [float(each) for each in re.findall(r"-?[\d.]+", row["Effect (95% interval)"].replace("−", "-"))]
        assert figures == pytest.approx([finding.effect, finding.lower, finding.upper], abs=0.051)
        assert (row["Scope"], row["Direction"].split(": ")[1]) == (finding.scope, finding.direction)
        assert row["Test set"].startswith("holds") == finding.test_holds
    assert shown["Lapatinib", "BRAF_mut"]["Direction"] == "mutant: sensitive"
    assert "without lung" in shown["17-AAG", "G1"]["Breaks under"]
    batch, failed = page.texts("#findings .caution")
    assert "batch" in batch
    assert "fits failed" in failed


def test_a_lookup_tells_findings_stand_ins_measured_genes_and_typos_apart(page, explored):
    assert "A finding, for 1 drug (high: sensitive): Lapatinib" in page.search("erbb2")
    assert page.texts("#answer h3")[:2] == ["ERBB2 (2064) in rna", "ERBB2_gain in events"]
    assert "A stand-in for a finding, for 1 drug (high: sensitive): Lapatinib (for ERBB2 (2064))" in page.search("GRB7")
    assert "(mutant: sensitive): Lapatinib" in page.search("BRAF")

    text = page.search("AR")
    assert page.texts("#answer h3") == ["AR in rna"]
    assert "Measured, but not a finding for any drug." in text
    assert text.endswith("Other names that contain it: ARAF (rna)")
    evidence = explored[1].evidence(features="AR")
    expected = {row.drug: (p_value(row.q_value), row.verdict) for row in evidence.itertuples()}
    assert {row["Drug"]: (row["q"], row["Verdict"]) for row in page.rows("#answer .table")} == expected

    assert "Did you mean: ERBB2 (2064) (rna)" in page.search("EBRB2")
    text = page.search("SLFN11")
    assert "No drug or measured feature is named “SLFN11”" in text
    assert "Did you mean" not in text


def test_a_lookup_finds_drugs_however_they_are_written(page, names):
    for typed, drug in [("17AAG", "17-AAG"), ("tykerb", "Lapatinib"), ("薬", "薬"), (names["drug"], names["drug"])]:
        page.search(typed)
        assert page.texts("#answer h3")[0] == drug
    assert "its response is constant" in page.search("flat")
    assert "the pathway of 2 drugs" in page.search("rtk")
    assert {row["Drug"] for row in page.rows("#answer .table")} == {"Lapatinib", "17-AAG"}

    page.find("#search").send_keys(Keys.ESCAPE)
    assert not page.find("#panel").is_displayed()
    assert page.answer(lambda: page.find("#search").send_keys("lapat")).count("Target: EGFR, ERBB2.") == 1
    assert page.rows("#answer .made")[0]["Verdict"].startswith("A finding")
    page.browser.back()
    page.wait(lambda: not page.find("#panel").is_displayed())


def test_every_finding_has_its_picture_and_a_tissue_keeps_its_colour(page, explored):
    findings, study, _ = explored
    keys = set()
    for feature in findings["feature"]:
        page.finding(feature)
        assert feature in page.texts("#answer svg text") or page.texts("#answer svg .box")
        keys.add(tuple(page.run("return [...answer.querySelector('.key').children].map((e) => e.outerHTML)")))
    assert len(keys) == 1
    assert {"lung", "皮膚", "</svg><b>bone"} <= set(page.texts("#answer .key text"))

    page.finding("G1")
    survival = study.survival().query("feature == 'G1' and axis == 'omission'")
    assert {f"omission: {survival['holds'].sum()} of {len(survival)} hold", "without lung"} <= set(
        page.texts("#answer .survival text")
    )


def test_a_mutation_has_boxes_and_counts_and_the_score_of_its_own_table(page, explored):
    findings = explored[0]
    finding, text = findings.set_index("feature").loc["BRAF_mut"], page.finding("BRAF_mut")
    counts = {f"{n:.0f} lines" for n in (finding["carriers"], finding["n_lines"] - finding["carriers"])}
    assert {"mutant", "wild type", *counts} <= set(page.texts("#answer svg text"))
    assert len(page.texts("#answer svg .box")) == 4
    assert not re.search(r"\bhigh\b", text, re.IGNORECASE)

    best = pd.read_csv(explored[2].parent / "screening.csv").query("drug == 'Lapatinib' and response == 'as measured'")
    best = best.groupby("view")["r2"].max()
    assert best["rna"] > best["events"] + 0.5
    assert "From events" in text
    assert f"R² {number(best['events'])} against" in text
    assert "From rna" not in text

    saved = ElementTree.fromstring(page.download("#answer .save"))
    assert {"mutant", "</svg><b>bone"} <= set(saved.itertext())
    assert {"皮膚", "</svg><b>bone"} <= set(ElementTree.fromstring(page.download("#exploration .save")).itertext())


def test_tables_sort_filter_and_download(page, explored):
    findings = explored[0]
    page.find(f"{FINDINGS} th.n").click()
    effects = [float(row["Effect (95% interval)"].split()[0].replace("−", "-")) for row in page.rows(FINDINGS)]
    assert effects == sorted(effects)
    whole = list(csv.DictReader(page.download(f"{FINDINGS} .download").splitlines()))
    np.testing.assert_allclose([float(row["effect"]) for row in whole], np.sort(findings["effect"]), rtol=1e-5)
    assert min(float(row["q_value"]) for row in whole) == pytest.approx(findings["q_value"].min(), rel=1e-5, abs=0)
    assert "'=1+1" in [row["feature"] for row in whole]

    Select(page.find(f"{FINDINGS} select[aria-label='View']")).select_by_visible_text("events")
    assert {row["View"] for row in page.rows(FINDINGS)} == {"events"}
    page.find(f"{FINDINGS} input").send_keys("braf")
    (row,) = csv.DictReader(page.download(f"{FINDINGS} .download").splitlines())
    assert row["feature"] == "BRAF_mut"

    page.search("=1+1")
    shown = page.rows("#answer .table")
    saved = list(csv.DictReader(page.download("#answer .download").splitlines()))
    assert [float(row["r"]) for row in saved] == [float(row["r"].replace("−", "-")) for row in shown]

    page.emulate("setEmulatedMedia", media="print")
    page.run("dispatchEvent(new Event('beforeprint'))")
    visible = "return [...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility()).length"
    assert page.run(visible, f"{FINDINGS} tbody tr") == page.run(visible, "main .entry svg") == len(findings)
    assert page.run(visible, "nav, #panel, .tools") == 0


def test_names_stay_text_and_every_link_and_fold_opens(page, names):
    page.finding(names["gene"])
    assert len(page.texts("script")) == 2
    assert not page.texts("td b, h3 b, h4 b, svg b")
    assert page.browser.title == page.texts(".narrative")[0] == names["note"]
    targets = page.run("return [...document.links].map((a) => a.hash.slice(1))")
    ids = set(page.run("return [...document.querySelectorAll('[id]')].map((e) => e.id)"))
    assert all(target.startswith("feature-") for target in set(targets) - ids)

    page.find("#close").click()
    page.find("#contents a[href='#calls']").click()
    assert abs(page.run("return calls.getBoundingClientRect().top")) < 50
    page.find("#calls .live")
    page.run("document.querySelectorAll('.more').forEach((button) => button.click())")
    assert not re.search(r"\d more\b", page.find("main").text)


def test_a_phone_loses_no_column_and_keeps_the_search(page):
    page.emulate("setDeviceMetricsOverride", width=360, height=700, deviceScaleFactor=1, mobile=True)
    titles = page.run("return [...arguments[0].cells].map((cell) => cell.dataset.title)", page.find("tbody tr"))
    assert titles == page.texts(f"{FINDINGS} th")
    page.finding("BRAF_mut")
    cut = "return [...document.querySelectorAll('html, .table, #panel')].filter((e) => e.scrollWidth > e.clientWidth)"
    assert page.run(cut) == []
    assert page.find("#answer svg").rect["width"] < 360
    page.run("scrollTo(0, 3000)")
    assert page.run("return document.elementFromPoint(100, 25).id") == "search"


def test_responders_are_counted_and_scored_by_auroc(visit, panel, tmp_path):
    y = panel.response["Lapatinib"]
    data = pcs.Dataset(panel.omics, (y > 1).map({True: "responder", False: "non-responder"}), panel.samples)
    study = pcs.discover(data, perturbations=pcs.bootstrap(2), splits=pcs.kfold(2, test=0), progress=False)
    page = visit(study.report(tmp_path / "report.html", alpha=0.3))
    auroc = study.scores().query("view == 'rna'").groupby("model")[["auroc", "tissue_baseline_auroc"]].mean()
    assert re.search(rf"AUROC ({'|'.join(map(number, auroc['auroc']))}) against 0.[45]", page.finding("ERBB2 (2064)"))
    assert {"responder", "non-responder", f"{(y > 1).sum()} lines"} <= set(page.texts("#answer svg text"))
    page.finding("BRAF_mut")
    mutant = panel.omics["events"]["BRAF_mut"] == 1
    assert f"{(y[mutant] > 1).sum()} of {mutant.sum()}" in page.texts("#answer svg text")


def test_a_large_screen_is_paged_and_its_general_marker_is_listed_once(visit, tmp_path, monkeypatch):
    rng, lines = np.random.default_rng(0), [f"line {n}" for n in range(80)]
    rna = pd.DataFrame(rng.normal(size=(80, 120)), lines).add_prefix("G")
    own = 2 * rna.to_numpy()[:, 1 + np.arange(286) % 100] * (np.arange(286) % 2)
    response = pd.DataFrame(own + 2 * rna[["G0"]].to_numpy() + rng.normal(size=(80, 286)), lines).add_prefix("Drug ")
    data = pcs.Dataset({"rna": rna}, response, pd.DataFrame({"tissue": "lung"}, lines), measure="AUC")
    models = {"ridge": pcs.models.PanelRidge()}
    study = pcs.Study(data, models=models, adjustments=[pcs.Adjustment(general=1)], progress=False)
    monkeypatch.setattr(page_data, "MOST_PAIRS", 286 * 100)
    page, findings = visit(study.report(tmp_path / "report.html")), study.findings()
    assert len(page.rows(FINDINGS)) == 25 < len(findings)
    assert len(page.download(f"{FINDINGS} .download").splitlines()) == 1 + len(findings)
    Select(page.find(f"{FINDINGS} select[aria-label='Scope']")).select_by_visible_text("general")
    assert [row["Feature"] for row in page.rows(FINDINGS)].count("G0") == 1
    assert "and 278 more" in page.finding("G0")
    assert "markers of general sensitivity: G0" in page.search("drug 285")
    assert "A finding of general sensitivity (high: resistant), for 286 drugs" in page.search("G0")
    assert "not among the 100 strongest features" in page.search("G119")
