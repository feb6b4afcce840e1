import numpy as np
import pandas as pd
import pytest

from pcs_drug import Dataset, InputError, read_omics, read_response
from pcs_drug.data.measure import Measure

CCLE = (
    "CCLE Cell Line Name,Primary Cell Line Name,Compound,Doses (uM),IC50 (uM),ActArea\n"
    'A_LUNG,A,Nutlin-3,".25,8",8,0.5\nB_SKIN,B,Nutlin-3,".25,8",0.1,9.5\nC_BONE,C,Nutlin-3,".25,8",2,-0.25\n'
)
GDSC = (
    "DATASET,COSMIC_ID,CELL_LINE_NAME,SANGER_MODEL_ID,DRUG_ID,DRUG_NAME,LN_IC50,AUC\n"
    "GDSC2,901,KM-H2,SIDM90001,1,Cisplatin,-1.5,0.5\nGDSC2,902,KMH-2,SIDM90002,1,Cisplatin,2.5,0.9\n"
    "GDSC2,901,KM-H2,SIDM90001,2,Docetaxel,1,0.6\nGDSC2,901,KM-H2,SIDM90001,3,Docetaxel,2,0.7\n"
)
PRISM = (
    "broad_id,depmap_id,ccle_name,screen_id,auc,ic50,name\n"
    "BRD-1,ACH-900001,A_LUNG,MTS010,0.5,1,erlotinib\nBRD-1,ACH-900001,A_LUNG,HTS002,0.7,Inf,erlotinib\n"
    "BRD-1,ACH-900002,B_SKIN,HTS002,1.25,NA,erlotinib\nBRD-1,NA,NA,HTS002,0.1,1,erlotinib\n"
    "BRD-1,ACH-900002,B_SKIN,MTS010,0.25,0.1,erlotinib\n"
)


def dataset(response):
    return Dataset({"x": pd.DataFrame({"x": 1.0}, response.index)}, response)


def test_ccle_gives_actarea_unclipped(write):
    response = read_response(write(CCLE))
    assert response.to_dict() == {"Nutlin-3": {"A_LUNG": 0.5, "B_SKIN": 9.5, "C_BONE": -0.25}}
    assert dataset(response).measure == Measure("ActArea", True)


def test_another_measure_brings_its_direction(write):
    response = read_response(write(CCLE), measure="ic50 (um)")
    assert response["Nutlin-3"].tolist() == [8, 0.1, 2]
    assert dataset(response).measure == Measure("IC50 (uM)", False)
    with pytest.raises(InputError, match=r"no column 'AUC'.*'ActArea'"):
        read_response(write(CCLE), measure="AUC")


@pytest.mark.parametrize("excel", [False, True])
def test_gdsc_keeps_two_ids_of_one_name_apart(write, tmp_path, excel):
    path = write(GDSC)
    if excel:
        pd.read_csv(path).to_excel(path := tmp_path / "gdsc.xlsx", index=False)
    response = read_response(path)
    assert response.loc["901"].to_dict() == {"Cisplatin": -1.5, "Docetaxel (2)": 1, "Docetaxel (3)": 2}
    assert dataset(response).measure == Measure("LN_IC50", False)


@pytest.mark.parametrize("ids", ["DATA.902\tDATA.901", "SIDM90002\tSIDM90001", "KMH-2\tKM-H2"])
def test_gdsc_matches_by_any_of_its_ids_without_a_sample_table(write, ids):
    rna = read_omics(write(f"GENE_SYMBOLS\tGENE_title\t{ids}\nMET\tmet\t20\t10\n", "rna.txt"))
    assert Dataset({"rna": rna}, read_response(write(GDSC))).omics["rna"]["MET"].to_dict() == {"901": 10, "902": 20}


def test_spellings_under_one_drug_id_are_one_drug(write, noted):
    response = read_response(write(GDSC.replace("Cisplatin,2.5", "cisplatin.,2.5")))
    assert response["Cisplatin"].tolist() == [-1.5, 2.5]
    assert noted(response, "Merged").items == ("cisplatin. = Cisplatin",)


def test_names_that_look_the_same_are_the_same(write):
    response = read_response(write("line,drug,AUC\nA,caf\u00e9 1,1\nB,cafe\u0301\u00a01,2\n"))
    assert response.columns.tolist() == ["café 1"]


def test_prism_prefers_the_newer_screen(write, noted):
    response = read_response(write(PRISM))
    assert response.to_dict() == {"erlotinib": {"ACH-900001": 0.5, "ACH-900002": 0.25}}
    assert "2 rows of 'HTS002'" in noted(response, "newer screen").choice
    assert noted(response, "without a cell line").choice.startswith("Dropped 1 row")
    assert dataset(response).samples["tissue"].tolist() == ["LUNG", "SKIN"]
    assert dataset(response).measure == Measure("auc", False)


def test_an_infinity_is_refused_by_position(write):
    with pytest.raises(InputError, match="'ACH-900001' and 'erlotinib' is infinite"):
        read_response(write(PRISM.replace("MTS010,0.5", "MTS010,Inf")))


def test_repeats_in_a_long_table(write, noted):
    copies = "cell_line,drug,AUC\nNA,d,1\nNA,d,1\nB,d,2\nB,d,\n"
    response = read_response(write(copies))
    assert response["d"].to_dict() == {"B": 2, "NA": 1}
    assert noted(response, "Dropped 1 row").items == ("NA / d",)
    path = write(copies + "NA,d,2\nNA,d,6\n")
    with pytest.raises(InputError, match="'NA / d' have conflicting values"):
        read_response(path)
    rules = {rule: read_response(path, repeats=rule).at["NA", "d"] for rule in ("mean", "median", "first")}
    assert rules == {"mean": 3, "median": 2, "first": 1}


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("cell_line,drug,AUC,IC50", {"measure": "AUC"}, "among 'AUC', 'IC50'"),
        ("culture,drug,AUC,plate", {"id_column": "culture"}, "id_column="),
        ("cell_line,molecule,AUC,plate", {"drug_column": "molecule"}, "drug_column="),
    ],
)
def test_unclear_columns_are_asked_for(write, header, options, message):
    path = write(f"{header}\nA,d,1,7\nA,e,2,7\n")
    with pytest.raises(InputError, match=message):
        read_response(path)
    assert read_response(path, **options).loc["A"].to_dict() == {"d": 1, "e": 2}


@pytest.mark.parametrize("content", ["line,d,e\nA,1,3\nB,2,5\n", "drug,A,B\nd,1,2\ne,3,5\n", ",A,B\nd,1,2\ne,3,5\n"])
def test_a_wide_response_either_way_round(write, content):
    data = Dataset({"x": pd.DataFrame({"x": [1, 2]}, ["A", "B"])}, read_response(write(content)))
    assert data.response.to_dict() == {"d": {"A": 1, "B": 2}, "e": {"A": 3, "B": 5}}
    assert data.measure == Measure("response", None)


def test_a_wide_response_can_state_its_measure(write):
    path = write("line,d\nA,1\nB,2\n")
    assert dataset(read_response(path, measure="AUC")).measure == Measure("AUC", False)
    assert dataset(read_response(path, measure="AUC", higher_is_sensitive=True)).measure == Measure("AUC", True)


@pytest.mark.parametrize(
    ("change", "measure"),
    [
        (lambda ic50: ic50["Nutlin-3"].iloc[:2], Measure("IC50 (uM)", False)),
        (np.log, Measure("transformed IC50 (uM)", False)),
        (lambda ic50: -np.log10(ic50), Measure("transformed IC50 (uM)", True)),
        (lambda ic50: (ic50 - 3) ** 2, Measure("transformed IC50 (uM)", None)),
    ],
)
def test_the_direction_follows_a_transformation(write, change, measure):
    assert dataset(change(read_response(write(CCLE), measure="IC50 (uM)"))).measure == measure
