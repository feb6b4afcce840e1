import subprocess
import sys

import pytest
from click.testing import CliRunner

from pcs_drug.cli.check import check
from pcs_drug.errors import InputError

FILES = ["--omics", "calls.maf", "--response", "ic50.csv", "--samples", "samples.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = range(30)
    calls = (f"l-{at}\t{('BRAF', 'KRAS')[at % 2]}\t{'Missense' if at else 'Silent'}\n" for at in [*lines, 99])
    texts = {
        "calls.maf": "Tumor_Sample_Barcode\tHugo_Symbol\tVariant_Classification\n" + "".join(calls),
        "ic50.csv": "Cell line,Afatinib IC50 (uM),SD\n" + "".join(f"L{at},{at or '>40'},1\n" for at in lines),
        "samples.csv": "line,tissue,batch,growth,lab\n"
        + "".join(f"L{i},t{i % 2},b{i % 3},{i}.5,ours\n" for i in lines),
        "drugs.csv": "drug,target\nAFATINIB,EGFR\n",
        "sets.gmt": "a\t\tBRAF\tMET\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)


def test_it_shows_what_was_read_matched_and_left_out(tmp_path):
    before = set(tmp_path.iterdir())
    more = ["--drug-info", "drugs.csv", "--gene-sets", "sets.gmt", "--also-response", "again=ic50.csv"]
    result = CliRunner().invoke(check, [*FILES, *more, "--out", "out", "--seed", "3"], catch_exceptions=False)
    shown = " ".join(result.stdout.split())
    for expected in [
        "Counted 30 of 31 variants",
        "as capped",
        "counts and the like. ['SD']",
        "Matched: 30 cell lines, 1 drug, IC50 (low is sensitive)",
        "by ignoring case",
        "Left out 1 cell line with no match in the response. ['l-99']",
        "describes 1 of 1.",
        "Matched with again",
        "calls has 1 of the 2 genes",
        "batch: 3 values",
        "growth: numbers from 0.5 to 29.5",
        "never differ: 'lab'",
    ]:
        assert expected in shown
    assert set(tmp_path.iterdir()) == before


def test_it_goes_on_to_the_other_files_and_names_every_problem():
    result = CliRunner().invoke(check, [*FILES, "--read", "calls.variants=x", "--read", "response.header=99"])
    assert isinstance(result.exception, InputError)
    assert "--read calls.variants=" in str(result.exception)
    assert "--read response.header=" in str(result.exception)
    assert "samples: samples.csv" in result.stdout


def test_it_loads_nothing_that_fits():
    script = (
        f"import sys; from pcs_drug.cli.check import check; check({FILES}, standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "pcs_drug.io.mutations" in loaded
    assert {"vflow", "sklearn", "numba", "matplotlib", "anndata"}.isdisjoint(loaded)


def test_it_shows_the_reference_and_every_line_that_did_not_match(tmp_path):
    strays = "".join(f"stray{at},1.5,1\n" for at in range(8))
    (tmp_path / "reference.csv").write_text((tmp_path / "ic50.csv").read_text().replace("L29,29,1\n", ""))
    (tmp_path / "ic50.csv").write_text((tmp_path / "ic50.csv").read_text() + strays)
    shown = " ".join(CliRunner().invoke(check, [*FILES, "--reference", "reference.csv"]).stdout.split())
    assert "It has 29 of the response's 30 cell lines" in shown
    assert "'stray7'" in shown
