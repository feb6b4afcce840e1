"""The manual's code runs, and its links lead somewhere. The notebooks run when the site is built."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import pcs_drug as pcs
from pcs_drug.cli import main

ROOT = Path(__file__).parent.parent
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md")), *GUIDES]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks_of(page, *languages):
    return re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def commands_in(block):
    lines = re.findall(r"(?:^|\$ |&& )pcs-drug (.*)", block.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def run(command):
    result = CliRunner().invoke(main, command + ([] if command[0] == "check" else ["--jobs", "1"]))
    assert result.exit_code == 0, result.output
    return result.output


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if blocks_of(page, "python")])
def test_a_pages_code_runs(page, tmp_path, monkeypatch, small):
    monkeypatch.chdir(tmp_path)
    if page.name == "README.md":
        small.omics["rna"].to_csv("expression.csv")
        small.response.to_csv("response.csv")
        small.samples.to_csv("samples.csv")
    namespace = {"__name__": "__main__"}
    for number, (language, block) in enumerate(blocks_of(page, "python", "sh"), 1):
        if language == "python":
            exec(compile(block, f"{page.name}, block {number}", "exec"), namespace)
        elif page in GUIDES:
            for command in commands_in(block):
                run(command)
    pyplot.close("all")


@each([*PAGES, *sorted((ROOT / "notebooks").glob("*.ipynb"))])
def test_no_example_can_write_over_a_readers_file(page):
    code = text_of(page) if page.suffix == ".ipynb" else "".join(block for _, block in blocks_of(page, "python"))
    writes = re.findall(r"\.(?:to_csv|to_excel|to_parquet|savefig|write_\w+)\(\\?[\"'].*", code)
    assert all(re.search(r'mode=\\?"x', call) for call in writes)


@each([page for page in PAGES if blocks_of(page, "sh", "console")])
def test_a_pages_commands_have_such_options(page):
    for _, block in blocks_of(page, "sh", "console"):
        for name, *words in commands_in(block):
            known = {option for parameter in main.commands[name].params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known


def test_the_readme_shows_a_real_finding(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(real_data / "ccle", "cache/ccle", ignore=shutil.ignore_patterns("*.gz"))
    monkeypatch.setenv("PCS_DRUG_CACHE", "cache")
    monkeypatch.setenv("PCS_DRUG_MIRROR", tmp_path.as_uri())  # so that nothing is ever downloaded
    _, block = blocks_of(ROOT / "README.md", "console")[0]
    printed = run(commands_in(block)[0])
    shown, found = (re.search(r"^Lapatinib .*", text, re.MULTILINE)[0].split() for text in (block, printed))
    assert shown[:5] == found[:5]  # up to the effect; so small a q-value varies with the shuffles


@each([*PAGES, *sorted((ROOT / "notebooks").glob("*.ipynb"))])
def test_a_pages_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE)
            assert heading in [re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_reference_lists_everything_public():
    parts = [pcs.models, pcs.plot, pcs.protocols, pcs.datasets, pcs.metrics]
    public = {(part.__name__, name) for part in [pcs, *parts] for name in part.__all__}
    public -= {tuple(part.__name__.split(".")) for part in parts}
    listed = {
        (re.search(r"currentmodule:: (.*)", block)[1], name)
        for _, block in blocks_of(ROOT / "docs/api.md", r"\{eval-rst\}")
        for name in re.findall(r"^   (\w+)$", block, re.MULTILINE)
    }
    assert listed == public


def test_the_citation_is_of_this_version():
    assert f"\nversion: {pcs.__version__}\n" in text_of(ROOT / "CITATION.cff")
