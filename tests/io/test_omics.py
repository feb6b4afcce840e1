import numpy as np
import pandas as pd
import pytest

from pcs_drug import Dataset, InputError, read_omics

GCT = "#1.2\t\t\n2\t2\t\t\nName\tDescription\tA\tB\t\nENSG00000146648.11\tEGFR\t1\t2\t\nENSG00000000001.1\tna\t3\t4\t\n"
DEPMAP = (
    ",SequencingID,ModelConditionID,ModelID,IsDefaultEntryForMC,IsDefaultEntryForModel,TSPAN6 (7105)\n"
    "0,CDS-a,MC-1,ACH-900001,Yes,No,9\n1,CDS-b,MC-2,ACH-900001,Yes,Yes,1.5\n2,CDS-c,MC-3,ACH-900002,Yes,Yes,2.5\n"
)


def symbols(frame):
    response = pd.Series(np.arange(len(frame)), frame.index)
    return dict(zip(frame.columns, Dataset({"x": frame}, response).symbols("x"), strict=True))


def test_older_depmap(write):
    frame = read_omics(write(",TSPAN6 (7105),TNMD (64102)\nACH-900001,1,2\nACH-900002,3,4\n"))
    assert frame.loc["ACH-900002"].tolist() == [3, 4]
    assert symbols(frame) == {"TSPAN6 (7105)": ("TSPAN6",), "TNMD (64102)": ("TNMD",)}


@pytest.mark.parametrize("content", [DEPMAP, DEPMAP.replace("Yes", "TRUE").replace("ModelID", "model_id")])
def test_newer_depmap_keeps_the_default_row_of_each_model(write, noted, content):
    frame = read_omics(write(content))
    assert frame.to_dict() == {"TSPAN6 (7105)": {"ACH-900001": 1.5, "ACH-900002": 2.5}}
    assert noted(frame, "not flagged").items == ("ACH-900001",)


@pytest.mark.parametrize(("flag", "message"), [("Maybe", "holds 'Maybe'"), ("No", "no row has Yes")])
def test_depmap_flags_must_make_sense(write, flag, message):
    with pytest.raises(InputError, match=message):
        read_omics(write(DEPMAP.replace("Yes", flag)))


def test_gct_1_2_with_trailing_tabs(write):
    frame = read_omics(write(GCT))
    assert frame.loc["B"].tolist() == [2, 4]
    assert list(symbols(frame).values()) == [("EGFR",), ("ENSG00000000001",)]


def test_gct_1_3_with_row_and_column_annotations(write):
    text = "#1.3\n2\t2\t2\t1\nid\tpr_gene_symbol\tplate\tA\tB\ndose\t-666\t-666\t10\t20\n"
    frame = read_omics(write(text + "p1\tMET\t7\t1\t2\np2\t-666\t8\t3\t4\n"))
    assert frame.to_dict() == {"p1": {"A": 1, "B": 2}, "p2": {"A": 3, "B": 4}}
    assert symbols(frame) == {"p1": ("MET",), "p2": ("p2",)}


@pytest.mark.parametrize(
    ("sizes", "message"),
    [("5\t2", "declares 5 rows .* has 2 rows"), ("2\t3", "3 columns, but has 2 columns"), ("2\tx", "two sizes")],
)
def test_a_gct_of_another_size_than_it_declares(write, sizes, message):
    with pytest.raises(InputError, match=message):
        read_omics(write(GCT.replace("2\t2\t", f"{sizes}\t")))


def test_cmap_samples(real_data):
    assert read_omics(real_data / "layouts/test_v1point2_n5x10.gct").shape == (5, 10)
    assert read_omics(real_data / "layouts/mini_gctoo_for_testing.gct").iloc[:, 0].tolist() == [1, 2, 3, 4, 5, 6]


def test_gdsc_expression_with_empty_symbols(write, noted):
    text = 'GENE_SYMBOLS\tGENE_title\tDATA.906826\tDATA.687983\nMET\t5\' end, "met"\t1\t2\n\t\t3\t4\n\t\t5\t6\n'
    frame = read_omics(write(text))
    assert frame.loc["687983"].tolist() == [2, 4, 6]
    assert symbols(frame) == {"MET": ("MET",), "unnamed #1": (), "unnamed #2": ()}
    assert noted(frame, "Numbered").items == ("unnamed #1", "unnamed #2")


@pytest.mark.parametrize(
    ("header", "annotations"),
    [
        ("CpG_sites_hg19\tavg_coverage", "1:100;1:120\t31.5"),
        ("gene\tchr\tfpos\ttpos\tstrand\tavg_coverage", "SKI\t1\t100\t1100\t+\t31.5"),
    ],
)
def test_ccle_methylation_annotations_are_not_cell_lines(write, noted, header, annotations):
    frame = read_omics(write(f"locus_id\t{header}\tA_LUNG\tB_SKIN\nSKI_1_100_1100\t{annotations}\t0.25\t     NA\n"))
    assert frame.index.tolist() == ["A_LUNG", "B_SKIN"]
    np.testing.assert_array_equal(frame["SKI_1_100_1100"], [0.25, np.nan])
    assert "avg_coverage" in noted(frame, "annotations").items


def test_repeated_symbols_keep_unique_keys(write, noted):
    frame = read_omics(write("gene,A,B\nTP53,1,2\nPITX2|5308,0,1\nTP53,3,4\nTP53,1,2\n"))
    assert symbols(frame) == {"TP53 #1": ("TP53",), "PITX2|5308": ("PITX2",), "TP53 #2": ("TP53",)}
    assert frame.loc["A"].tolist() == [1, 0, 3]
    assert noted(frame, "Dropped 1 feature").items == ("TP53",)


def test_dates_among_genes_are_kept_and_named_once(write, noted):
    with pytest.warns(UserWarning, match="'1-Mar', '12-Sep'") as caught:
        frame = read_omics(write("cell_line,1-Mar,SEPT9,12-Sep\nA,1,2,3\nB,2,3,4\n"))
        assert list(symbols(frame)) == ["1-Mar", "SEPT9", "12-Sep"]
    assert len(caught) == 1
    assert noted(frame, "date").items == ("1-Mar", "12-Sep")


def test_repeated_lines(write, noted):
    copies = "cell_line,x,y\nA,1,\nB,2,2\nA,1.0,NA\n"
    assert noted(read_omics(write(copies)), "Dropped 1 row").items == ("A",)
    path = write(copies + "A,4,5\n")
    with pytest.raises(InputError, match=r"'A' have conflicting values.*repeats='mean'"):
        read_omics(path)
    frame = read_omics(path, repeats="mean")
    assert frame.loc["A"].tolist() == [2.5, 5]
    assert noted(frame, "the mean").by == "user"


def test_an_antibody_table(write, noted):
    table = write("Antibody_Name,Target_Genes,Company\nAkt_pS473,AKT1 AKT2 AKT3,a\nHER2,ERBB2,b\n", "antibodies.csv")
    frame = read_omics(write("line,Akt_pS473,her2,Bax\nA,1,2,3\nB,2,3,4\n"), symbols=table)
    assert symbols(frame) == {"Akt_pS473": ("AKT1", "AKT2", "AKT3"), "her2": ("ERBB2",), "Bax": ("Bax",)}
    assert noted(frame, "no symbol").items == ("Bax",)
    assert symbols(frame[["her2"]] * 2) == {"her2": ("ERBB2",)}


def test_an_ensembl_table_of_another_version(write):
    table = write("Gene name\tGene stable ID version\nEGFR\tENSG00000146648.21\n\tENSG00000000001.1\n", "mart.txt")
    frame = read_omics(write("gene_id,A,B\nENSG00000146648.11,1,2\n"), symbols=table)
    assert symbols(frame) == {"ENSG00000146648.11": ("EGFR",)}
    with pytest.raises(InputError, match=r"It lists 'ENSG00000146648'; the features are 'x'"):
        read_omics(write("line,x\nA,1\n"), symbols=table)


def test_other_ids_in_the_table_help_to_match(write):
    frame = read_omics(write("ModelID,CCLEName,x\nACH-900001,A_LUNG,1\nACH-900002,B_SKIN,2\n"))
    assert Dataset({"x": frame}, pd.Series({"B_SKIN": 0, "A_LUNG": 1})).omics["x"]["x"].tolist() == [1, 2]


def test_orientation_that_the_file_leaves_open(write):
    path = write(",s1,s2,s3\nf1,1,2,3\nf2,4,5,6\n")
    assert read_omics(path).shape == (2, 3)
    assert read_omics(path, lines="columns").shape == (3, 2)
    response = pd.Series({"s1": 1, "s2": 2, "s3": 4})
    data = Dataset({"x": read_omics(path)}, response)
    assert data.omics["x"]["f2"].tolist() == [4, 5, 6]
    assert "Transposed" in repr(data)
    with pytest.raises(InputError, match="looks transposed"):
        Dataset({"x": read_omics(path, lines="rows")}, response)


def test_lines_named_by_numbers(write):
    assert read_omics(write(",x,y\n905933,1,2\n687452,3,4\n")).index.tolist() == ["905933", "687452"]
    frame = read_omics(write(",tumour,x\n905933,lung,2\n687452,lung,4\n"))
    assert frame["x"].to_dict() == {"905933": 2, "687452": 4}
