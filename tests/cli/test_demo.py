"""The demo, and the one-compound job on its example files."""

import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import pcs_drug as pcs
from pcs_drug.cli import main

OMICS = ["--omics", "expression.csv", "--omics", "mutations.csv"]
REFERENCE = ["--reference", "reference.csv", "--drug-info", "drugs.csv"]


def invoke(*arguments):
    return CliRunner().invoke(main, [*arguments, "--jobs", "1"], catch_exceptions=False)


def words(result):
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "my demo"
    return folder, invoke("demo", "--out", str(folder))


@pytest.fixture
def run(demo, tmp_path, monkeypatch):
    """Run on the example omics, with these tables as the responses."""
    monkeypatch.chdir(demo[0] / "inputs")

    def run(responses, *arguments):
        for name, table in responses.items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
            arguments += ("--response", f"{name}={tmp_path / name}.csv")
        return words(invoke("run", *OMICS, *arguments, "--bootstraps", "2", "--out", str(tmp_path / "out")))

    return run


def test_the_demo_answers_every_question_and_is_right(demo):
    folder, result = demo
    printed, job = words(result), pcs.datasets.simulate_compound()
    assert printed.endswith("Found 2 of the 2 planted markers.")
    markers = pd.read_csv(folder / "markers.csv")
    assert markers["feature"].tolist() == job.markers["feature"].tolist()
    assert f"1. high {markers['feature'][0]} (expression): sensitive; {markers['grade'][0]}" in printed
    assert f"above {pd.read_csv(folder / 'cutoffs.csv')['cutoff'][0]:.3g}" in printed
    assert "Alpha signalling" in printed and "tissue E" in printed
    for expected, lines in pd.read_csv(folder / "lines_to_test.csv").groupby("expected"):
        assert f"- {expected}: {', '.join(lines['cell_line'])}" in printed
    assert "simulated" in (folder / "report.html").read_text(encoding="utf-8")


def test_the_command_that_the_demo_prints_gives_its_result(demo, fitted):
    folder, result = demo
    before = (folder / "markers.csv").read_bytes()
    command = result.stdout.split("\n\n")[1].replace("\\\n", "")
    assert words(invoke(*shlex.split(command)[1:])) in words(result)
    assert words(invoke("demo", "--out", str(folder))) == words(result)
    assert (folder / "markers.csv").read_bytes() == before
    assert not fitted


@pytest.mark.parametrize("name", ["inputs/samples.csv", "markers.csv"])
def test_the_demo_replaces_no_file_of_the_users(tmp_path, name):
    mine = tmp_path / name
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    result = invoke("demo", "--out", str(tmp_path))
    assert (result.exit_code, Path(name).name in result.stderr) == (1, True)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


def test_every_unmatched_line_is_listed(run):
    response = pd.read_csv("our_compound.csv")
    strangers = [f"Stranger-{letter}" for letter in "ABCDEFGHIJKL"]
    response.loc[: len(strangers) - 1, "cell_line"] = strangers
    printed = run({"ours": response}, "--samples", "samples.csv")
    assert all(name in printed for name in strangers)
    assert "no match in the response" not in printed


def test_an_unknown_measure_calls_no_line_sensitive_and_says_what_to_add(run):
    response = pd.read_csv("our_compound.csv").pivot(index="cell_line", columns="drug", values="ln_IC50").reset_index()
    printed = run({"ours": response}, "--samples", "samples.csv", *REFERENCE)
    assert "--measure AUC" in printed
    assert "more sensitive" not in printed and "sensitive:" not in printed


def test_screens_are_pooled_beside_a_reference(run, tmp_path):
    response = pd.read_csv("our_compound.csv")
    second = response[80:].assign(pIC50=lambda table: 6 - table["ln_IC50"] / 2.3).drop(columns="ln_IC50")
    printed = run({"first": response[:120], "second": second}, "--samples", "samples.csv", *REFERENCE)
    assert "Dataset: 200 cell lines, 1 drug" in printed and "Alpha signalling" in printed
    assert set(pd.read_csv(tmp_path / "out/by_screen.csv")["screen"]) >= {"first", "second"}


def test_a_compound_that_no_file_names_is_called_after_the_first_file(run, tmp_path):
    response = pd.read_csv("our_compound.csv").drop(columns="drug")
    second = response.assign(pIC50=lambda table: 6 - table["ln_IC50"] / 2.3).drop(columns="ln_IC50")
    printed = run({"CPD-1": response, "repeat": second}, "--samples", "samples.csv")
    assert "200 cell lines, 1 drug" in printed and "more sensitive to CPD-1" in printed
    assert set(pd.read_csv(tmp_path / "out/markers.csv")["drug"]) == {"CPD-1"}
