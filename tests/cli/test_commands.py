import re

import pandas as pd
import pytest
from click.testing import CliRunner

import pcs_drug as pcs
from pcs_drug.cli import main
from tests.engine.screens import restore

QUICK = ["--out", "out", "--jobs", "1"]
FILES = ["--omics", "protein=protein.csv", "--response", "response.csv"]


@pytest.fixture
def files(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in {**small.omics, "response": small.response, "samples": small.samples}.items():
        frame.to_csv(f"{name}.csv")
    return tmp_path


def invoke(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_papers_protocol_gives_the_librarys_result_and_resumes(files, small, fitted):
    (files / "sets.gmt").write_text("a\t\tGENE001\tGENE002\tGENE003\n")
    arguments = ["run", *FILES, "--omics", "rna.csv", "--samples", "samples.csv", "--gene-sets", "sets.gmt", *QUICK]
    arguments += ["--protocol", "stadrip", "--bootstraps", "5", "--measure", "ActArea", "--drug", small.drugs[0]]
    assert invoke(*arguments).exit_code == 0
    assert not (files / "out/test_scores.csv").exists()
    fitted.clear()
    assert invoke(*arguments, "--open-test-set").exit_code == 0
    assert {task[0] for task in fitted} == {"test"}
    assert len(pcs.read_store("out/study.pcs").openings()) == 1

    expected = pcs.stadrip(small, n_boot=5).select(drugs=small.drugs[0]).scores()
    written = pd.read_csv("out/scores.csv")
    assert written.merge(expected, on=["view", "model"]).eval("abs(r2_x - r2_y) < 1e-9").sum() == 10
    assert written.query("model == 'sgsr sets'")["view"].tolist() == ["rna"]
    assert set(pd.read_csv("out/signature.csv")["direction"]) <= {"sensitive", "resistant"}


def test_run_discovers_on_every_line_and_resumes(files, small, fitted):
    samples = small.samples.assign(batch=[f"b{n % 2}" for n in range(len(small.lines))])
    samples.to_csv("samples.csv")
    arguments = ["run", *FILES, "--samples", "samples.csv", "--adjust", "batch", "--bootstraps", "3", *QUICK]
    printed = invoke(*arguments).stdout
    data = pcs.Dataset({"protein": small.omics["protein"]}, small.response, samples)
    expected = pcs.discover(data, adjust="batch", perturbations=pcs.bootstrap(3)).findings()
    written = pd.read_csv("out/signature.csv").merge(expected, on=["drug", "feature"])
    assert len(written) == len(expected) > 0
    assert written["q_value_x"].tolist() == pytest.approx(written["q_value_y"].tolist(), rel=1e-3)
    assert all(feature in printed for feature in expected["feature"])
    assert "test" not in pd.read_csv("out/roles.csv").to_numpy()
    fitted.clear()
    assert invoke(*arguments).exit_code == 0
    assert not fitted
    refused = invoke(*arguments, "--open-test-set")
    assert (refused.exit_code, "not untouched" in refused.stderr) == (1, True)


def test_a_test_set_is_opened_in_a_fresh_folder_and_can_be_kept(files):
    arguments = ["run", *FILES, "--samples", "samples.csv", "--bootstraps", "2", "--jobs", "1"]
    assert invoke(*arguments, "--out", "out", "--open-test-set").exit_code == 0
    assert pd.read_csv("out/signature.csv")["test_holds"].any()
    assert len(pd.read_csv("out/test_scores.csv"))
    assert invoke(*arguments, "--out", "later", "--seed", "5", "--keep-split", "out/roles.csv").exit_code == 0
    before, after = (pd.read_csv(f"{out}/roles.csv", index_col=0).iloc[:, 0] == "test" for out in ("out", "later"))
    assert before.any() and before.equals(after)


@pytest.mark.parametrize("protocol", ["discover", "stadrip"])
def test_a_folders_test_set_stays_sealed_until_it_is_given_up(files, protocol):
    def sealed(*more):
        arguments = "run", *FILES, "--samples", "samples.csv", "--bootstraps", "2", "--protocol", protocol, *QUICK
        result = invoke(*arguments, *more)
        assert result.exit_code == 0 and "untouched" not in result.output
        roles = pd.read_csv("out/roles.csv", index_col=0).iloc[:, 0]
        return set(roles.index[roles == "test"])

    first = sealed("--test-set", "0.4")
    assert first and sealed() == first == sealed("--seed", "3", "--open-test-set")
    assert not sealed("--test-set", "0")


def test_no_command_spends_a_folders_test_set(files, small):
    def run(*more):
        result = invoke("run", *FILES, "--bootstraps", "2", *QUICK, *more)
        assert result.exit_code == 0 and "untouched" not in result.output
        return result.stdout

    def untouched():
        return set(response.index) - set(pcs.read_store("out/study.pcs").learnt_from())

    response = small.response.rename("={}".format)
    small.omics["protein"].rename("={}".format).to_csv("protein.csv")
    response.to_csv("response.csv")
    run("--test-set", "0.1")
    sealed = untouched()
    assert "Keeping the test set" in invoke("predict", *FILES, "--save", "m.pcsm", "--bootstraps", "10", *QUICK).stdout
    assert invoke("run", *FILES, *QUICK, "--test-set", "0", "--drug", "Aspirin").exit_code == 1
    (files / "out/roles.csv").unlink()
    response.iloc[::2].to_csv("response.csv")
    run()
    response.to_csv("response.csv")
    assert "Keeping the test set" in run("--open-test-set")
    assert untouched() == sealed == set(pcs.read_store("out/study.pcs").openings()["lines"].item())


def test_a_folder_of_the_first_release_is_left_alone_and_its_roles_are_pointed_out(files):
    (files / "out").mkdir()
    before = restore("sealed_format_1.sql", "out").read_bytes()
    (files / "out/roles.csv").write_text("index,split 1\nSIM001,test\n")
    result = invoke("run", *FILES, *QUICK)
    assert (result.exit_code, "add --keep-split" in result.stderr) == (1, True)
    assert (files / "out/study.pcs").read_bytes() == before


def test_run_never_writes_over_an_input(files):
    (files / "response.csv").rename("scores.csv")
    before = (files / "scores.csv").read_bytes()
    result = invoke("run", "--omics", "protein.csv", "--response", "scores.csv", "--out", ".")
    assert (result.exit_code, "scores.csv" in result.stderr) == (1, True)
    assert (files / "scores.csv").read_bytes() == before


def test_predict_writes_intervals_for_new_lines(files, small):
    small.response.iloc[15:].to_csv("response.csv")
    small.omics["protein"].iloc[:15, ::-1].to_csv("new.csv")
    assert invoke("predict", *FILES, "--new", "new.csv", "--bootstraps", "10", *QUICK).exit_code == 0
    table = pd.read_csv("out/predictions.csv")
    assert list(table) == ["cell_line", "drug", "prediction", "lower", "upper"]
    assert len(table) == 15 * len(small.drugs)
    observed = pd.Series([small.response.loc[pair] for pair in zip(table["cell_line"], table["drug"], strict=True)])
    assert table["prediction"].corr(observed) > 0.6
    assert observed.between(table["lower"], table["upper"]).mean() > 0.7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--omics", "protein=absent.csv", "--response", "response.csv"], "absent.csv"),
        (["--omics", "protein=text.csv", "--response", "response.csv"], "high"),
        (["--omics", "protein=strangers.csv", "--response", "response.csv"], "in common"),
        (["--omics", "protein=protein.csv"], "--response"),
        ([*FILES, "--omics", "protein=rna.csv"], "Two files"),
        ([*FILES, "--data", "ccle"], "either"),
        ([*FILES, "--drug", "Aspirin"], "Aspirin"),
        ([*FILES, "--read", "protein.colour=red"], "no option"),
        ([*FILES, "--read", "rna.lines=rows"], "the tables are"),
        ([*FILES, "--read", "lines"], "TABLE.OPTION=VALUE"),
        ([*FILES, "--encoding", "klingon"], "klingon"),
        ([*FILES, "--gene-sets", "mouse.gmt"], "Trp53"),
        (["--response", "response.csv"], "--data depmap"),
        ([*FILES, "--reference", "absent.csv"], "absent.csv: No such file"),
        ([*FILES, "--reference", "PRISM", "--data-folder", "."], "has no secondary-screen"),
        ([*FILES, "--alpha", "2"], "alpha"),
        ([*FILES, "--adjust", "batch"], "batch"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(files, small, arguments, message):
    small.omics["protein"].astype(str).replace({str(small.omics["protein"].iloc[3, 3]): "high"}).to_csv("text.csv")
    small.omics["protein"].rename(index="other {}".format).to_csv("strangers.csv")
    (files / "mouse.gmt").write_text("p53\t\tTrp53\tMdm2\n")
    result = invoke("run", *arguments, *QUICK)
    assert result.exit_code != 0
    assert result.stderr.count("Error:") == 1
    assert message in result.stderr
    assert not (files / "out").exists()


def test_an_unusable_output_folder_is_one_message(files):
    result = invoke("run", *FILES, "--out", "protein.csv/results")
    assert result.exit_code == 1
    assert re.match(r"Error: .*protein\.csv", result.stderr)


def test_the_original_ccle_files_become_a_report(real_data, files):
    ccle = real_data / "ccle"
    result = invoke(
        *["run", "--omics", f"protein={ccle / 'CCLE_RPPA_20181003.csv'}", "--drug", "Lapatinib", "--bootstraps", "20"],
        *["--response", str(ccle / "CCLE_NP24.2009_Drug_data_2015.02.24.csv"), *QUICK],
        *["--samples", str(ccle / "Cell_lines_annotations_20181226.txt")],
    )
    assert result.exit_code == 0
    assert re.search(r"Lapatinib +protein +HER2\S* +sensitive", result.stdout)
    assert "HER2" in (files / "out/report.html").read_text(encoding="utf-8")


def test_fetch_and_data_use_the_cache(real_data, files, monkeypatch):
    monkeypatch.setenv("PCS_DRUG_MIRROR", "file-that-no-downloader-serves://nowhere")
    monkeypatch.setenv("PCS_DRUG_CACHE", str(real_data))
    assert len(invoke("fetch", "stadrip").stdout.splitlines()) == 6
    assert invoke("run", "--data", "stadrip", "--drug", "Erlotinib", "--bootstraps", "5", *QUICK).exit_code == 0
    assert (pd.read_csv("out/roles.csv").iloc[:, 1] == "test").sum() == 94
    result = invoke("fetch", "stadrip", "--cache", "empty")
    assert (result.exit_code, "Could not fetch" in result.stderr) == (1, True)
