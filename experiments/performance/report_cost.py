"""What the report of a whole screen costs: to write, to open and to search.

    python -m experiments.performance.report_cost DATA/gdsc --out FOLDER

The study is `discover` on GDSC2, with expression and events. Its findings and fits come first, so the report's
time is its own and that of the briefs' questions. The page is opened in Chromium, whose chromedriver must be installed.
"""

import argparse
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.ui import WebDriverWait

import pcs_drug as pcs
from experiments.common.markdown_tables import show

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)


def write(folder: Path, out: Path) -> Path:
    omics = {name: pcs.read_omics(folder / f"{name}.csv.gz") for name in ("expression", "events")}
    response, samples = (
        pcs.read_response(folder / "gdsc2_ln_ic50.csv.gz"),
        pcs.read_samples(folder / "covariates.csv.gz"),
    )
    data, drug_info = pcs.Dataset(omics, response, samples, measure="ln IC50"), folder / "screened_compounds_8.2.csv.gz"
    study = pcs.discover(data, drug_info=pcs.read_drugs(drug_info), store=out / "study.pcs", n_jobs=1)
    findings, _, _ = study.findings(), study.screening(), study.signature(alpha=None)
    start = time.process_time()
    page = study.report(out / "report.html", tables=out)
    row = {"findings": len(findings), "CPU seconds": time.process_time() - start, "MB": page.stat().st_size / 1e6}
    show("Writing the page and its tables", pd.DataFrame([row]), 1)
    return page


def browse(page: Path) -> None:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options=options, service=Service(executable_path=shutil.which("chromedriver"))) as browser:
        run, rows = browser.execute_script, []

        def timed(step: str, action: Callable[[], object], shown: str) -> None:
            start = time.perf_counter()
            action()
            WebDriverWait(browser, 60, 0.01).until(lambda _: run("return document.querySelector(arguments[0])", shown))
            rows.append({"step": step, "seconds": time.perf_counter() - start})

        for step in ("open, in a new browser", "open again", "and again"):
            browser.get("data:text/html,<p>Another page.")
            timed(step, lambda: browser.get(page.resolve().as_uri()), "[data-ready] #findings .live")
        for anchor, shown in {"search=ERBB2": ".live", "search=trametinib": ".live", "finding-1": "svg"}.items():
            run("answer.replaceChildren()")
            timed(anchor, lambda anchor=anchor: run("location.hash = arguments[0]", anchor), f"#answer {shown}")
    show("In the browser", pd.DataFrame(rows), 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="GDSC's tables")
    parser.add_argument("--out", type=Path, required=True, help="for the store, the page and its tables")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    browse(write(arguments.folder, arguments.out))
