import gzip

import pytest

from pcs_drug import InputError, read_gmt, read_samples


@pytest.mark.parametrize(
    "content",
    [
        "ModelID,PatientID,OncotreeLineage\nA,p,Lung\nB,q,\n",
        "CCLE_ID\tName\tSite_Primary\tpatient\nA\ta\tLung\tp\nB\tb\tNA\tq\n",
        "GROUP;TISSUE;Cell Line\np;Lung;A\nq;;B\n",
        "culture,tissue,group\nA,Lung,p\nB,,q\nA,Lung,p\n",
        ",cell_line,tissue,group\n0,A,Lung,p\n1,B,,q\n",
        '"tissue" "group"\n"A" "Lung" "p"\n"B" NA "q"\n',
        "Our lines\n\nculture,tissue,group\nA,Lung,p\nB,,q\n",
    ],
)
def test_ids_tissue_and_group_are_found(write, content):
    samples = read_samples(write(content))
    assert samples["group"].to_dict() == {"A": "p", "B": "q"}
    assert samples["tissue"].dropna().to_dict() == {"A": "Lung"}


def test_unusual_columns_can_be_named(write):
    path = write("donor,organ,tissue,culture\n007,lung,x,NA\n")
    samples = read_samples(path, id_column="culture", tissue_column="organ", group_column="donor")
    assert samples.loc["NA", ["tissue", "group"]].tolist() == ["lung", "007"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("line,tissue\nA,lung\nA,skin\n", "'A' differ in tissue"),
        ("line,split\nA,holdout\n", "holds 'holdout'. Use 'train'"),
        ("tissue,group\nlung,a\n", "id_column="),
        ("line,tissue,tissue\nA,lung,skin\n", "several columns named 'tissue'"),
    ],
)
def test_faults_of_a_sample_table(write, content, message):
    with pytest.raises(InputError, match=message):
        read_samples(write(content))


def test_gmt(write):
    text = '\ufeff# v1\r\n"Wnt", canonical\t\tCTNNB1\tAPC\tAPC\t\t\r\n\r\nb b\tabout, b\tNA\tTP53,1.0\r\nnone\tx\r\n'
    expected = {'"Wnt", canonical': ("CTNNB1", "APC"), "b b": ("NA", "TP53"), "none": ()}
    assert read_gmt(write(text, "sets.txt")) == expected
    assert read_gmt(write(gzip.compress(text.encode()), "sets")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,x,EGFR\n", "line 1: .* has no tab"),
        ("a\t\tEGFR\n\t\tMET\n", "line 2: .* has no name"),
        ("a\t\tEGFR\na\t\tMET\n", "line 2: 'a' is repeated with other genes"),
        ("\n", "no gene set"),
    ],
)
def test_faults_of_a_gmt(write, content, message):
    with pytest.raises(InputError, match=message):
        read_gmt(write(content))
