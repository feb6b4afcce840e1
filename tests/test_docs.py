"""The manual's code runs, and its links lead somewhere. The notebooks run when the site is built."""

import ast
import builtins
import doctest
import inspect
import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import pcs_drug as pcs
from pcs_drug.cli import main

ROOT = Path(__file__).parent.parent
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md")), *GUIDES]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PARTS = [pcs, pcs.models, pcs.plot, pcs.protocols, pcs.datasets, pcs.metrics]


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


def assert_shows(shown, printed):
    """Spacing aside, the page shows the output. "..." is a gap, and a tiny q-value varies with the shuffles."""
    shown, printed = (re.sub(r"[\d.]+e-\d+", "tiny", " ".join(text.split())) for text in (shown, printed))
    for part in map(str.strip, shown.split("...")):
        assert part in printed
        printed = printed[printed.index(part) + len(part) :]


def sessions_of(page):
    """Return each command of a page's console blocks, with the output that it shows."""
    text = "".join(block for _, block in blocks_of(page, "console")).replace("\\\n", " ")
    return [(shlex.split(command), shown) for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)]


@each([page for page in PAGES if blocks_of(page, "python")])
def test_a_pages_code_runs_and_prints_what_a_guide_shows(page, tmp_path, monkeypatch, capsys, small):
    monkeypatch.chdir(tmp_path)
    if page.name == "README.md":
        small.omics["rna"].to_csv("expression.csv")
        small.response.to_csv("response.csv")
        small.samples.to_csv("samples.csv")
    namespace = {"__name__": "__main__"}
    for number, (language, block) in enumerate(blocks_of(page, "python", "sh", "text"), 1):
        if language == "python":
            capsys.readouterr()
            exec(compile(block, f"{page.name}, block {number}", "exec"), namespace)
        elif page in GUIDES and language == "text":
            assert_shows(block, capsys.readouterr().out)
        elif page in GUIDES:
            for command in commands_in(block):
                run(command)
    pyplot.close("all")


@pytest.mark.parametrize("page", ["README.md", "docs/guides/first-findings.md"])
def test_the_demos_files_and_output_are_as_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = ["demo", "--out", "demo"]
    printed = run(demo)
    sessions = [(command, shown) for command, shown in sessions_of(ROOT / page) if "demo" in " ".join(command)]
    assert sessions
    for (program, *words), shown in sessions:
        if program == "head":
            assert_shows(shown, "\n".join(text_of(Path(words[-1])).splitlines()[:3]))
        else:
            assert_shows(shown, printed if words == demo else run(words))


@each([*PAGES, *NOTEBOOKS])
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


def test_the_real_finding_is_as_shown(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(real_data / "ccle", "cache/ccle", ignore=shutil.ignore_patterns("*.gz"))
    monkeypatch.setenv("PCS_DRUG_CACHE", "cache")
    monkeypatch.setenv("PCS_DRUG_MIRROR", tmp_path.as_uri())  # so that nothing is ever downloaded
    page = ROOT / "docs/guides/read-a-finding.md"
    [(command, shown)] = sessions_of(page)
    assert_shows(shown, run(command[1:]))
    finding = pd.read_csv("results/signature.csv", keep_default_na=False).iloc[0]
    cells = dict(re.findall(r"\? \| `(\w+)` \| (.*?) \|", text_of(page)))
    assert finding["q_value"] < float(cells.pop("q_value").removeprefix("below "))
    for column, cell in cells.items():
        if isinstance(finding[column], float):
            assert finding[column] == pytest.approx(float(cell), rel=0.05)
        else:
            assert cell == (re.sub(r" \(.*?\)", "", finding[column]) or "nothing")


@each([*PAGES, *NOTEBOOKS])
def test_a_pages_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE)
            assert heading in [re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_reference_lists_everything_public():
    public = {(part.__name__, name) for part in PARTS for name in part.__all__}
    public -= {tuple(part.__name__.split(".")) for part in PARTS}
    listed = {
        (re.search(r"currentmodule:: (.*)", block)[1], name)
        for _, block in blocks_of(ROOT / "docs/api.md", r"\{eval-rst\}")
        for name in re.findall(r"^   (\w+)$", block, re.MULTILINE)
    }
    assert listed == public


def test_the_reference_lists_every_question():
    questions = {name for name in vars(pcs.Study) if not name.startswith("_")}
    assert set(re.findall(r"~Study\.(\w+)", text_of(ROOT / "docs/api.md"))) == questions


def test_the_help_on_findings_names_every_column(small):
    columns = pcs.discover(small, views="protein", perturbations=pcs.bootstrap(2)).findings().columns
    assert set(columns) <= set(re.findall(r"``(\w+)``", pcs.Study.findings.__doc__))


def test_a_docstrings_example_imports_all_that_it_uses():
    public = [getattr(part, name) for part in PARTS for name in part.__all__]
    classes = [each for each in public if inspect.isclass(each)]
    methods = [member for each in classes for name, member in vars(each).items() if not name.startswith("_")]
    for each in public + methods:
        examples = doctest.DocTestParser().get_examples(each.__doc__ or "")
        nodes = list(ast.walk(ast.parse("".join(example.source for example in examples))))
        used = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        known = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        known |= {getattr(node, field, None) for node in nodes for field in ("name", "asname", "arg")}
        assert used <= known | set(dir(builtins)), each


@each(NOTEBOOKS)
def test_a_notebooks_figures_have_alt_texts(page):
    for cell in json.loads(text_of(page))["cells"]:
        if cell["cell_type"] == "code" and re.search(r"pcs\.plot\.|plt\.", "".join(cell["source"])):
            assert cell["metadata"]["mystnb"]["image"]["alt"]


def test_the_citation_is_of_this_version():
    assert f"\nversion: {pcs.__version__}\n" in text_of(ROOT / "CITATION.cff")
