"""Each kind of file gives the right table, from the readers and from the command line."""

import bz2
import lzma
import zipfile
from itertools import product

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from pcs_drug import Dataset, Measure, read_omics, read_response, read_samples, read_screens
from pcs_drug.cli import main
from pcs_drug.cli.inputs import Inputs
from pcs_drug.data.ids import match_names
from pcs_drug.data.provenance import Provenance
from pcs_drug.io import delimited, read_drugs
from tests.io.kinds import LEVELS, OMICS, RESPONSES

KINDS = [pytest.param(read_omics, kind, id=name) for name, kind in OMICS.items()]
KINDS += [pytest.param(read_response, kind, id=name) for name, kind in RESPONSES.items()]
PLAIN = "cell_line,EGFR,MET\nA,1.5,2.5\nB,3.5,4.5\n"


def assert_table(frame, table):
    assert_frame_equal(frame, pd.DataFrame.from_dict(table, "index", dtype=float), check_like=True)


def varied(lines, name):
    return pd.DataFrame({name: np.arange(len(lines)) + 0.5}, list(lines))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Return the Dataset that ``pcs-drug run`` would study."""
    read, datasets = Inputs.dataset, []

    def stop(*arguments, **options):
        datasets.append(read(*arguments, **options))
        raise click.exceptions.Exit

    def run(*arguments):
        result = CliRunner().invoke(main, ["run", "--out", str(tmp_path / "out"), *map(str, arguments)])
        assert result.exit_code == 0, result.output
        return datasets.pop()

    monkeypatch.setattr(Inputs, "dataset", stop)
    return run


@pytest.mark.parametrize(("read", "kind"), KINDS)
def test_from_the_readers(write, read, kind):
    frame = read(write(kind.text), **kind.options)
    assert_table(frame, kind.table)
    record = Provenance.of(frame, "")
    assert record.measure.higher_is_sensitive is kind.higher_is_sensitive
    assert any(kind.noted in decision.choice for decision in record.decisions)


@pytest.mark.parametrize(("read", "kind"), KINDS)
def test_from_the_command_line(write, run, read, kind):
    name = "x" if read is read_omics else "response"
    path, other = write(kind.text), write(varied(kind.table, "d").to_csv(), "other.csv")
    options = [f"--read={name}.{option}={value}" for option, value in kind.options.items()]
    omics, response = (path, other) if read is read_omics else (other, path)
    data = run("--omics", f"x={omics}", "--response", response, *options)
    expected = pd.DataFrame.from_dict(kind.table, "index", dtype=float).dropna(how="all")
    if read is read_omics:
        assert_frame_equal(data.omics["x"], expected, check_like=True)
    else:
        if expected.columns.tolist() in (["IC50 (nM)"], ["IC50 (uM)"]):  # it names no drug, so the file does
            expected.columns = ["table"]
        assert_frame_equal(data.response, expected.loc[:, expected.nunique() > 1], check_like=True)
        assert data.measure.higher_is_sensitive is kind.higher_is_sensitive


@pytest.mark.parametrize(("read", "kind"), KINDS)
def test_a_large_file_is_split_by_arrow_to_the_same_effect(write, monkeypatch, read, kind):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 8)
    assert_table(read(write(kind.text), **kind.options), kind.table)


@pytest.mark.parametrize("name", ["long", "DepMap's mutations", "mutations as TRUE and FALSE", "default profiles"])
def test_a_dataframe_or_parquet_reads_like_its_text(write, tmp_path, name):
    frame = pd.read_csv(write(OMICS[name].text))
    frame.to_parquet(tmp_path / "table.parquet")
    for table in (frame, tmp_path / "table.parquet"):
        assert_table(read_omics(table), OMICS[name].table)


def test_a_line_that_a_mutation_list_lacks_is_unknown(write):
    data = Dataset({"x": read_omics(write(OMICS["MAF"].text)), "y": varied("ABCD", "y")}, varied("ABCD", "d"))
    assert data.omics["x"].index.tolist() == ["A", "B", "C"]


def test_whole_columns_decide_what_is_an_annotation(write):
    rows = [
        f"L{at},{697 if at == 0 else f'N{at}'},{at}.5,{'BCR::ABL1' * (at == 150)},{'2.5' * (at > 150)}"
        for at in range(200)
    ]
    frame = read_omics(write("\n".join(["id,called,EGFR,fusion,MET", *rows])))
    assert frame.count().to_dict() == {"EGFR": 200, "MET": 49}


def test_a_drug_of_classes_may_start_empty(write):
    rows = [f"L{at},{('sensitive', 'resistant')[at % 2]},{'sensitive' * (at > 150)}" for at in range(200)]
    assert read_response(write("\n".join(["line,a,b", *rows]))).count().to_dict() == {"a": 200, "b": 49}


def test_spellings_that_were_both_measured_in_the_same_lines_are_two_things():
    wide = pd.DataFrame({"Torin 2": [1.0, 2, 3], "Torin-2": [2.0, 3, 5]}, pd.Index(list("ABC"), name="line"))
    long = wide.reset_index().melt("line", var_name="drug")
    for table in (wide, long):
        assert read_response(table).to_dict() == wide.to_dict()
    species = long.rename(columns={"drug": "gene"}).replace({"Torin 2": "EGFR", "Torin-2": "Egfr"})
    assert read_omics(species).loc["C"].to_dict() == {"EGFR": 3, "Egfr": 5}


def test_a_few_short_curves_do_not_narrow_the_range_for_all(write, noted):
    rows = [
        f"L{at},d,{dose},{100 - 25 * step}" for at in range(12) for step, dose in enumerate((0.01, 0.1, 1, 10, 100))
    ]
    frame = read_response(write("\n".join(["line,drug,dose,viability", *rows, "short,d,0.01,100", "short,d,0.1,50"])))
    np.testing.assert_allclose(frame["d"], [0.5] * 12 + [np.nan])
    assert noted(frame, "Left out 1 curve").items == ("short / d",)


def test_areas_agree_with_ccles_own(real_data):
    ours = read_response(real_data / "gdsc/viability_gdsc_ccle_long.csv.gz", where="study=CCLE")
    theirs = read_response(real_data / "ccle/CCLE_NP24.2009_Drug_data_2015.02.24.csv")
    agreement = [ours[drug].corr(theirs[same]) for drug, same in match_names(ours, theirs).items()]
    assert len(agreement) >= 13
    assert np.median(agreement) > 0.9


@pytest.mark.parametrize(
    "name",
    [
        *["LFC", "logfold_change", "area_under_curve", "Log2AUC", "IC50_PUBLISHED", "ic50_recomputed"],
        *["Chronos", "CERES", "gene effect", "CRISPRGeneEffect", "log2.ic50", "IC50 (µM)", "% viability"],
    ],
)
def test_low_is_sensitive(name):
    assert Measure.named(name).higher_is_sensitive is False


@pytest.mark.parametrize(
    ("name", "high"), [("pIC50", True), ("% inhibition", True), ("1-AUC", True), ("-log IC50", True)]
)
def test_a_reversed_measure_is_not_taken_for_the_plain_one(name, high):
    assert Measure.named(name).higher_is_sensitive is high


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([0, 1, None], ("non-responder", "responder")),
        ([False, True, None], ("non-responder", "responder")),
        (["Resistant", "Sensitive", None], ("Resistant", "Sensitive")),
        (pd.Categorical(["no response", "response", None]), ("no response", "response")),
    ],
)
def test_two_classes_in_a_series(values, classes):
    data = Dataset({"x": varied("ABC", "x")}, pd.Series(values, list("ABC"), name="d"))
    assert data.response["d"].to_dict() == {"A": 0, "B": 1}
    assert (data.binary, data.measure) == (True, Measure("response", True, classes))


def test_booleans_with_gaps_as_mutations():
    data = Dataset({"x": pd.DataFrame({"BRAF": [True, False, None], "y": 1}, list("ABC"))}, varied("ABC", "d"))
    np.testing.assert_array_equal(data.omics["x"]["BRAF"], [1, 0, np.nan])


def test_a_column_of_who_is_resistant_keeps_its_sense(write):
    response = read_response(write("line,drug,resistant\nA,d,TRUE\nB,d,FALSE\n"))
    data = Dataset({"x": varied("AB", "x")}, response)
    assert data.response["d"].tolist() == [1, 0]
    assert data.measure == Measure("resistant", False, ("responder", "non-responder"))


def test_pdxe_becomes_a_binary_dataset_with_tissues(real_data, write, run):
    response = real_data / "pdxe/response_long.csv.gz"
    omics = write(varied(pd.read_csv(response)["model"].unique(), "x").to_csv())
    for samples in ([], ["--samples", response]):
        data = run("--omics", omics, "--response", response, "--read", "response.responds=CR,PR", *samples)
        assert data.measure.classes == ("PD/SD", "CR/PR")
        assert sorted(data.samples) == ["group", "tissue"]  # and not the responses, which would leak
        assert data.samples["tissue"].nunique() == 5


@pytest.mark.parametrize(
    ("omics", "lines"),
    [
        ("id,x\nCOSMIC_900001,1\nCOSMIC_900002,2\n", ["900001", "900002"]),
        ("gene,A_LUNG_TenPx01,B_SKIN_TenPx09\nx,1,2\n", ["A_LUNG", "B_SKIN"]),
        ("id,x\nACH-800001,1\nACH-800002,2\n", ["PR500_ACH-800001", "PR500_ACH-800002"]),
        ('!Sample_title\t"A"\t"B"\nID_REF\tGSM1\tGSM2\nx\t1\t2\n', ["A", "B"]),
        ("model_id,SIDM80001,SIDM80002\nmodel_name,A,B\nx,1,2\n", ["A", "B"]),
    ],
)
def test_other_ids_match(write, omics, lines):
    assert Dataset({"x": read_omics(write(omics))}, varied(lines, "d")).omics["x"]["x"].tolist() == [1, 2]


def test_a_gene_names_its_crispr_column():
    assert match_names(["BRAF", "Taxol (1)"], ["BRAF (673)", "Taxol (2)"]) == {"BRAF": "BRAF (673)"}


def test_profiles_match_through_their_map(write, run):
    omics, response = write(",x\nPR-a,1\nPR-b,2\nPR-c,3\n", "x.csv"), write(",d\nACH-800001,1\nACH-800002,2\n", "d.csv")
    profiles = "ProfileID,ModelID,is_default_entry\nPR-a,ACH-800001,{}\nPR-b,ACH-800002,True\nPR-c,ACH-800001,True\n"
    data = run("--omics", omics, "--response", response, "--samples", write(profiles.format(False)))
    assert data.omics["x"]["x"].tolist() == [3, 2]
    with pytest.warns(UserWarning, match="'PR-c = PR-a'.*is_default_entry"):
        data = Dataset({"x": read_omics(omics)}, read_response(response), read_samples(write(profiles.format(True))))
    assert data.omics["x"]["x"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "samples",
    [
        "COSMIC_ID,TISSUE_FACTOR\nA,lung\nB,skin\n",
        'Sample Name,"GDSC\nTissue descriptor 1","GDSC\nTissue\ndescriptor 2"\nA,lung,x\nB,skin,y\n',
        "depmap_id,lineage_1,lineage_2\nA,lung,x\nB,skin,y\n",
        "#Patient\tSample\tSite\n#STRING\tSTRING\tSTRING\n#1\t1\t1\nPATIENT_ID\tSAMPLE_ID\tPRIMARY_SITE\n"
        "p\tA\tlung\nq\tB\tskin\n",
        "culture,model,tissue\nA,organoid,lung\nB,organoid,skin\nC,organoid,skin\n",
        "line,tissue\nA,lung.\nB,skin\nC,lung\n",
        "line,tissue,doubling\n,,h\nA,lung,20\nB,skin,30\n",
    ],
)
def test_tissues_of_a_sample_table(write, run, samples):
    omics, response = write(PLAIN, "x.csv"), write(varied("AB", "d").to_csv(), "d.csv")
    data = run("--omics", omics, "--response", response, "--samples", write(samples))
    assert data.samples["tissue"].to_dict() == {"A": "lung", "B": "skin"}


def test_tissues_beside_the_values_are_used(write):
    omics = read_omics(write("depmap_id,lineage_1,x\nA,lung,1\nB,skin,2\n"))
    assert Dataset({"x": omics}, varied("AB", "d")).samples["tissue"].tolist() == ["lung", "skin"]


def test_a_sample_table_without_tissues_says_so(write):
    data = Dataset({"x": varied("AB", "x")}, varied("AB", "d"), read_samples(write("line,origin\nA,lung\nB,skin\n")))
    assert "tissue_column=" in repr(data)


def test_a_sample_table_keeps_every_column_and_its_numbers(write):
    text = "ModelID;COSMIC_ID;plate;growth;cells;doubling;medium\nA;901;007;1,5;12.000;20 h;R\n"
    text += "B;902;008;n.d.;9.500;>90 h;D\n"
    expected = {"COSMIC_ID": ["901", "902"], "plate": ["007", "008"], "growth": [1.5, np.nan], "cells": [12e3, 9.5e3]}
    expected |= {"doubling": [20.0, 90.0], "medium": ["R", "D"]}
    assert_frame_equal(read_samples(write(text)), pd.DataFrame(expected, ["A", "B"]))


def test_a_stated_tissue_column_wins_over_the_files_own(write):
    samples = read_samples(write("line,Tissue,organ\nA,tumour,lung\n"), tissue_column="organ")
    assert samples.loc["A"].to_dict() == {"Tissue in the file": "tumour", "organ": "lung", "tissue": "lung"}


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in {"data/rna.csv": PLAIN, "README.txt": "About", "__MACOSX/._rna.csv": "x"}.items():
            archive.writestr(name, text)


@pytest.mark.parametrize(
    "save", [zipped, *(lambda path, way=way: path.write_bytes(way.compress(PLAIN.encode())) for way in (bz2, lzma))]
)
def test_containers(write, run, tmp_path, save):
    save(tmp_path / "rna")
    assert_table(run("--omics", tmp_path / "rna", "--response", write(varied("AB", "d").to_csv())).omics["rna"], LEVELS)


def test_anndata(write, run, tmp_path):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    obs = pd.DataFrame({"tissue": pd.Categorical(["lung", "skin"]), "age": [40, 50]}, ["A", "B"])
    values = sparse.csr_matrix([[1.5, 2.5], [3.5, 4.5]])
    data = anndata.AnnData(
        values, obs, pd.DataFrame({"symbol": ["E", "M"]}, ["EGFR", "MET"]), layers={"raw": 2 * values}
    )
    data.write_h5ad(path := tmp_path / "rna.h5ad")
    response = varied("AB", "d")
    studied = [
        Dataset({"rna": data}, response, data.obs),
        Dataset({"rna": read_omics(data)}, response, read_samples(data)),
        run("--omics", path, "--response", write(response.to_csv()), "--samples", path),
    ]
    for each in studied:
        assert_table(each.omics["rna"], LEVELS)
        assert each.samples[["tissue", "age"]].to_numpy().tolist() == [["lung", 40], ["skin", 50]]
    assert studied[2].symbols("rna") == (("E",), ("M",))
    assert read_omics(path, sheet="raw").loc["A"].tolist() == [3, 5]


def test_a_table_of_drugs(write):
    text = 'DRUG_ID,DRUG_NAME,SYNONYMS,TARGET,TARGET_PATHWAY\n1,Afatinib,"a, b",EGFR,ErbB\n'
    text += '2,Afatinib,,"ERBB2, EGFR",ErbB\n3,X,,,Other\n'
    expected = {"target": ["EGFR, ERBB2", np.nan], "pathway": ["ErbB", "Other"], "synonyms": ["a, b", np.nan]}
    assert_frame_equal(read_drugs(write(text)), pd.DataFrame(expected, ["Afatinib", "X"], dtype=object))


def test_a_series_matrix_describes_its_samples(write):
    path = write(
        '!Sample_title\t"a"\t"b"\n!Sample_characteristics_ch1\t"cell line: A"\t"cell line: B"\n'
        '!Sample_characteristics_ch1\t"tissue: lung"\t"tissue: skin"\n!series_matrix_table_begin\n'
        '"ID_REF"\t"GSM1"\t"GSM2"\n"EGFR"\t1.5\t3.5\n"MET"\t2.5\t4.5\n!series_matrix_table_end\n'
    )
    assert read_samples(path)["tissue"].to_dict() == {"GSM1": "lung", "GSM2": "skin"}
    data = Dataset({"x": read_omics(path)}, varied("AB", "d"))
    assert data.samples["tissue"].to_dict() == {"A": "lung", "B": "skin"}


def test_a_tissue_in_merged_cells_holds_for_the_lines_below(write):
    samples = read_samples(write("Tissue,Cell line\nlung,A\n,B\nskin,C\n,D\n"))
    assert samples["tissue"].tolist() == ["lung", "lung", "skin", "skin"]


def test_an_anndata_brings_its_tissues_even_from_disk(tmp_path):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    obs = pd.DataFrame({"tissue": ["lung", "skin"], "cell_line": ["A", "B"]}, ["run1", "run2"])
    data = anndata.AnnData(sparse.csr_matrix([[1.5, 2.5], [3.5, 4.5]]), obs, pd.DataFrame(index=["EGFR", "MET"]))
    data.write_h5ad(tmp_path / "rna.h5ad")
    backed = anndata.read_h5ad(tmp_path / "rna.h5ad", backed="r")
    for table in (data, backed, read_omics(backed)):
        studied = Dataset({"rna": table}, varied("AB", "d"))
        assert_table(studied.omics["rna"], LEVELS)
        assert studied.samples["tissue"].tolist() == ["lung", "skin"]
    backed.file.close()


@pytest.mark.parametrize(
    ("draw", "quantified"),
    [
        (lambda random: random.lognormal(16, 1, 200).round(), False),
        (lambda random: random.normal(25, 2, 200), False),
        (lambda random: random.lognormal(5, 3, 200).round(), True),
        (lambda random: np.log2(1 + random.lognormal(2, 2, 200)), True),
        (lambda random: random.integers(15, 45, 200).astype(float), True),
    ],
    ids=["intensities", "their logs", "counts", "log TPM", "allele frequencies"],
)
def test_zero_is_missing_only_among_intensities(draw, quantified):
    values = draw(np.random.default_rng(0)).reshape(20, 10)
    values[::3, ::2] = 0
    frame = pd.DataFrame(values).add_prefix("g").add_prefix("line", axis=0)
    assert_frame_equal(read_omics(frame), frame if quantified else frame.replace(0, np.nan))


def test_each_screen_of_a_file_can_be_read(write):
    rows = [f"{screen},{line},d,{time},{at}" for at, (screen, line, time) in enumerate(product("ab", "AB", (48, 72)))]
    screens = read_screens(write("\n".join(["study,line,drug,time,AUC", *rows])), where="time=72")
    assert {name: table["d"].tolist() for name, table in screens.items()} == {"a": [1, 3], "b": [5, 7]}
    assert Dataset({"x": varied("AB", "x")}, screens["b"]).measure == Measure("AUC", False)


MODELS = (
    "ModelID,CellLineName,StrippedCellLineName,RRID,CCLEName,SangerModelID,COSMICID,OncotreeLineage\n"
    "ACH-800001,MCF7,MCF7,CVCL_9001,MCF7_BREAST,SIDM80001,900001,Breast\n"
    "ACH-800002,NCI-H1975,NCIH1975,CVCL_9002,NCIH1975_LUNG,SIDM80002,900002,Lung\n"
    "ACH-800003,A549,A549,CVCL_9003,A549_LUNG,,,Lung\nACH-800004,A459X,A459X,,,,,Lung\n"
)


@pytest.mark.parametrize(
    "names",
    [
        "MCF-7,H1975",
        "MCF7_BREAST,NCIH1975_LUNG",
        "ACH-800001,ach-800002",
        "RRID:CVCL_9001,CVCL_9002",
        "900001,900002",
        "SIDM80001,NCI H1975",
        "BR:MCF7,LC:NCI-H1975/ATCC",
    ],
)
def test_one_compound_under_any_usual_names(write, names):
    first, second = names.split(",")
    response = read_response(write(f"line,value\n{first},0.5\n{second},0.7\nA459,0.2\nOurs,0.1\n", "compound.csv"))
    data = Dataset({"x": varied([f"ACH-80000{at}" for at in (1, 2, 3)], "x")}, response, read_samples(write(MODELS)))
    assert data.omics["x"]["x"].to_dict() == {first: 0.5, second: 1.5}
    assert data.samples["tissue"].to_dict() == {first: "Breast", second: "Lung"}
    assert [each.items for each in data.decisions if "near misses" in each.choice] == [("A459: A549?",)]


def test_a_panel_is_a_tissue(write):
    response = read_response(write("NSC,PANEL,CELL,NLOGGI50\n7,Lung,A,5.5\n7,Renal,B,6.5\n"))
    assert Dataset({"x": varied("AB", "x")}, response).samples["tissue"].tolist() == ["Lung", "Renal"]
