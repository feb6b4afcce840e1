"""DepMap's loader, on small imitations of its files."""

import hashlib
import shutil
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pcs_drug as pcs
from pcs_drug.cli import main
from pcs_drug.cli.inputs import takes_inputs
from pcs_drug.datasets import depmap_files, download, load_depmap

MODEL, RNA, HOTSPOT, DAMAGING, PRISM, CRISPR = download.FILES["depmap"]
IDS = [f"ACH-9{n:05}" for n in range(80)]
NAMES = ["NCI-H9001", "NIH:OVX-3", "NCI-H9002", "H9002", *(f"LN-{n}X" for n in range(4, 80))]
GENES = [f"GENE{n} ({100 + n})" for n in range(30)]
PROFILED = 78
rng = np.random.default_rng(0)
EXPRESSION = pd.DataFrame(rng.gamma(4, size=(PROFILED, 30)), IDS[:PROFILED], GENES)
GENOTYPES = pd.DataFrame(rng.choice([0.0, 1.0, 2.0], (PROFILED, 30), p=[0.8, 0.1, 0.1]), IDS[:PROFILED], GENES)
COMPOUND = (EXPRESSION[GENES[3]] + rng.normal(0, 0.5, PROFILED)).set_axis(NAMES[:PROFILED]).rename("Ours")[:60]


def curves(name, screen, lines, level, batch="001", passed="TRUE"):
    columns = {
        "broad_id": f"BRD-{name}-{batch}",
        "depmap_id": lines,
        "ccle_name": [f"C{line[-2:]}_LUNG" for line in lines],
        "screen_id": screen,
        "auc": level + np.arange(len(lines)) * 7 % 31 / 1000,
        "ic50": "NA",
        "name": name,
        "moa": "EGFR inhibitor" if name == "redone" else "NA",
        "target": "EGFR, ERBB2" if name == "redone" else "NA",
        "passed_str_profiling": passed,
    }
    return pd.DataFrame(columns)


def imitations():
    models = {
        "ModelID": IDS,
        "PatientID": [f"PT-{n}" for n in range(80)],
        "CellLineName": NAMES,
        "OncotreeLineage": ["Lung", "Skin"] * 40,
        "RRID": [f"CVCL_Z{n:03}" for n in range(80)],
        "CCLEName": [f"C{n:02}_LUNG" for n in range(80)],
        "COSMICID": range(700000, 700080),
    }
    screens = [
        curves("redone", "HTS002", IDS[20:], 0.2),
        curves("redone", "MTS010", IDS[20:70], 0.7),
        curves("barely redone", "HTS002", IDS[20:], 0.2),
        curves("barely redone", "MTS010", IDS[:12], 0.7),
        curves("two batches", "HTS002", IDS[20:], 0.2),
        curves("two batches", "HTS002", IDS[10:40], 0.7, batch="002"),
        curves("redone", "MTS010", IDS[:3], 5, passed="FALSE"),
    ]
    effects = EXPRESSION.iloc[:, :3] * [-0.3, -0.001, -0.2]
    texts = {
        MODEL: pd.DataFrame(models).to_csv(index=False),
        RNA: EXPRESSION.to_csv(),
        HOTSPOT: GENOTYPES.iloc[:, :5].to_csv(),
        DAMAGING: GENOTYPES.to_csv(),
        PRISM: pd.concat(screens).to_csv(index=False),
        CRISPR: effects.to_csv(),
    }
    return {file: text.encode() for file, text in texts.items()}


@pytest.fixture
def published(server, monkeypatch):
    for file, body in imitations().items():
        server.files[f"/depmap/{file}"] = body
        remote = download.Remote(f"{server.url}/origin", f"md5:{hashlib.md5(body).hexdigest()}")
        monkeypatch.setitem(download.FILES["depmap"], file, remote)
    return server


@pytest.fixture
def folder(published, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("downloads").mkdir()
    for file, body in imitations().items():
        Path("downloads", file).write_bytes(body)
    COMPOUND.to_csv("ours.csv")
    return Path("downloads")


def inputs_of(*arguments):
    found = []

    @click.command()
    @takes_inputs
    def command(inputs):
        found.append(inputs)

    command.main(arguments, standalone_mode=False)
    return found[0]


def test_the_tables_come_whole_and_credited(published):
    public = load_depmap()
    data = public.dataset(COMPOUND, measure="AUC")
    assert data.omics["rna"].loc["LN-7X"].tolist() == pytest.approx(EXPRESSION.loc[IDS[7]].tolist())
    assert data.omics["damaging"].loc["LN-7X"].tolist() == (GENOTYPES.loc[IDS[7]] > 0).tolist()
    assert data.samples.loc["LN-7X", "tissue"] == "Skin"
    assert sum("CC BY 4.0. Cite it" in each.choice for each in data.decisions) == 4
    assert any("Corsello" in each.choice for each in public.reference.decisions)
    assert len(data.shared_lines(public.reference)) == 40
    assert f"/depmap/{CRISPR}" not in published.requests


def test_a_drug_keeps_one_screen_and_its_mechanism(published):
    public = load_depmap()
    auc = public.reference.response
    assert auc.count().to_dict() == {"barely redone": 58, "redone": 50, "two batches": 58}
    assert auc.max().round(1).tolist() == auc.min().round(1).tolist() == [0.2, 0.7, 0.2]
    assert public.reference.measure.higher_is_sensitive is False
    assert public.drug_info.loc["redone", ["target", "pathway"]].tolist() == ["EGFR, ERBB2", "EGFR inhibitor"]
    assert public.drug_info.loc["two batches"].isna().all()


def test_knockouts_or_nothing_as_the_reference(published):
    public = load_depmap(reference="crispr")
    assert public.reference.drugs == (GENES[0], GENES[2])
    assert public.reference.measure.higher_is_sensitive is False
    assert public.drug_info["target"].tolist() == ["GENE0", "GENE2"]
    assert load_depmap(reference=None).reference is None
    with pytest.raises(pcs.InputError, match="'prism', 'crispr' or None"):
        load_depmap(reference="gdsc")


def test_lines_match_by_any_usual_name_and_the_rest_are_listed(published):
    names = {"H9001": 0, "ovx3": 1, "H9002": 3, "C04_LUNG": 4, "700005": 5, "CVCL_Z006": 6, IDS[7]: 7, "ln8x": 8}
    response = pd.Series(np.arange(10.0), [*names, "LN-9XX", "LN-79X"])
    with pytest.warns(UserWarning) as caught:
        data = load_depmap().dataset(response)
    found = data.omics["rna"].loc[list(names), GENES[0]]
    assert found.tolist() == pytest.approx(EXPRESSION.iloc[list(names.values()), 0].tolist())
    assert f"'LN-9XX' (nearest: LN-9X, {IDS[9]})" in str(caught[0].message)
    assert "no omics: 'LN-79X'" in str(caught[1].message)


def test_the_real_sample_table_knows_the_usual_names(folder, real_data):
    shutil.copy(real_data / "ccle/Model_24Q2.csv", folder / MODEL)
    ids = {"H1975": "ACH-000587", "OVCAR-3": "ACH-000001", "MCF-7": "ACH-000019", "hela": "ACH-001086"}
    rna = pd.DataFrame({"GENE": range(4)}, ids.values())
    with pytest.warns(UserWarning, match="checksum differs"):
        data = pcs.Dataset({"rna": rna}, pd.Series(range(4), list(ids)), load_depmap(folder).samples)
    assert data.omics["rna"]["GENE"].tolist() == data.response.iloc[:, 0].tolist()
    assert len(data.lines) == 4


def test_the_users_sample_columns_join_depmaps(published):
    samples = pd.DataFrame({"day": ["a", "a", "b"] * 20}, [f"C{n:02}_LUNG" for n in range(60)])
    data = load_depmap().dataset(COMPOUND, samples)
    assert data.samples.loc[["LN-4X", "LN-5X"], ["tissue", "day"]].values.tolist() == [["Lung", "a"], ["Skin", "b"]]


def test_a_second_run_downloads_and_parses_nothing(published, monkeypatch):
    first = load_depmap().reference
    published.requests.clear()
    monkeypatch.setattr(depmap_files, "read_omics", None)
    monkeypatch.setattr(depmap_files, "_one_screen_a_drug", None)
    second = load_depmap().reference
    assert (second.fingerprints, second.decisions) == (first.fingerprints, first.decisions)
    assert not published.requests


def test_a_changed_file_or_a_damaged_cache_is_read_again(folder, published):
    load_depmap(folder).omics  # noqa: B018
    (EXPRESSION + 1).to_csv(folder / RNA)
    for kept in Path("depmap/parsed").glob("*Damaging*"):
        kept.write_bytes(kept.read_bytes()[:-100])
    with pytest.warns(UserWarning, match="checksum differs"):
        omics = load_depmap(folder).omics
    assert np.allclose(omics["rna"], EXPRESSION + 1)
    assert np.array_equal(omics["damaging"], GENOTYPES > 0)
    assert not published.requests
    assert len(list(folder.iterdir())) == 6


def test_a_folder_that_lacks_files(folder):
    (folder / DAMAGING).unlink()
    (folder / PRISM).unlink()
    public = load_depmap(folder)
    with pytest.warns(UserWarning, match=f"has no {DAMAGING}"):
        assert list(public.omics) == ["rna", "hotspot"]
    with pytest.raises(pcs.InputError, match="--reference none"):
        public.reference  # noqa: B018
    (folder / PRISM).write_text("<html>Are you human?</html>")
    with pytest.raises(pcs.InputError, match="not PRISM's table"):
        public.reference  # noqa: B018
    with pytest.raises(pcs.InputError, match="There is no folder"):
        load_depmap("nowhere")


def test_without_the_server_the_error_says_what_to_do(folder, published):
    published.shutdown()
    published.server_close()
    result = CliRunner().invoke(main, ["run", "--data", "depmap", "--response", "ours.csv", "--out", "out"])
    assert result.exit_code == 1
    assert "offline" in result.output and "--data-folder" in result.output


def test_fetch_gives_every_file_and_the_terms(published):
    result = CliRunner().invoke(main, ["fetch", "depmap"])
    assert [Path(line).name for line in result.stdout.splitlines()] == list(download.FILES["depmap"])
    assert "CC BY 4.0" in result.stderr


def test_one_command_goes_from_a_response_to_a_credited_report(folder):
    arguments = ["--response", "ours.csv", "--measure", "AUC", "--data", "depmap", "--data-folder", "downloads"]
    result = CliRunner().invoke(main, ["run", *arguments, "--bootstraps", "3", "--jobs", "1", "--out", "out"])
    assert result.exit_code == 0, result.output
    assert pd.read_csv("out/signature.csv")["feature"][0] == GENES[3]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "figshare.plus.27993248" in page and "figshare.9393293" in page


def test_the_command_lines_reference(folder):
    public = ["--response", "ours.csv", "--data", "depmap"]
    EXPRESSION.iloc[:, :2].set_axis(["A", "B"], axis=1).to_csv("in_house.csv")
    Path("drugs.csv").write_text("drug,target\nOurs,KRAS\nREDONE,ERBB3\n")
    drugs = inputs_of(*public, "--drug-info", "drugs.csv").drugs()
    assert drugs["target"].dropna().to_dict() == {"Ours": "KRAS", "REDONE": "ERBB3"}
    assert drugs.loc["REDONE", "pathway"] == "EGFR inhibitor"
    assert len(inputs_of(*public).reference().drugs) == 3
    assert inputs_of(*public, "--reference", "none").reference() is None
    replaced = inputs_of(*public, "--reference", "in_house.csv", "--read", "reference.measure=ActArea")
    assert replaced.reference().drugs == ("A", "B")
    assert replaced.reference().measure.higher_is_sensitive
    assert replaced.drugs() is None


def test_a_reference_with_the_users_omics_has_all_their_lines_from_one_reading(folder):
    EXPRESSION.set_axis([f"C{n:02}_LUNG" for n in range(PROFILED)]).to_csv("rna.csv")
    COMPOUND.set_axis([f"C{n:02}_LUNG" for n in range(60)]).to_csv("dose=1.csv")
    split = ["train"] * 50 + ["test"] * 10 + [""] * 18
    pd.DataFrame({"Split": split}, [f"C{n:02}_LUNG" for n in range(PROFILED)]).to_csv("samples.csv")
    inputs = inputs_of(
        "--omics", "rna.csv", "--response", "dose=1.csv", "--samples", "samples.csv", "--reference", "prism"
    )
    assert len(inputs.dataset().lines) == 60
    Path("rna.csv").unlink()
    assert inputs.reference().lines.tolist() == IDS[20:PROFILED]


def test_screens_are_pooled_from_several_files_or_from_one(folder):
    first, second = COMPOUND[:40], -COMPOUND[20:]
    first.to_csv("first.csv")
    second.to_csv("second.csv")
    public = ["--data", "depmap", "--measure", "AUC"]
    files = ["--response", "A=first.csv", "--response", "B=second.csv", "--read", "B.measure=ActArea"]
    pooled = inputs_of(*public, *files).dataset().response["Ours"]
    assert pooled.count() == 60
    assert pooled.corr(COMPOUND) > 0.9

    rows = pd.concat({"A": first, "B": 2 * COMPOUND[20:]}, names=["lab", "cell_line"]).reset_index(name="AUC")
    rows.assign(drug="Ours").to_csv("both.csv", index=False)
    both = ["--response", "both.csv", "--pool-screens", "--read", "response.screen_column=lab"]
    assert inputs_of(*public, *both).dataset().response["Ours"].tolist() == pytest.approx(pooled.tolist())
