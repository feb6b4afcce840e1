import pytest

import pcs_drug as pcs
from pcs_drug.data.drugs import describe_drugs


@pytest.mark.parametrize("above", ["", "sep=,\n", "Our compounds,,\n"])
def test_a_narrow_table_of_text_is_found_below_a_title(tmp_path, above):
    (tmp_path / "drugs.csv").write_text(f"{above}DRUG_NAME,TARGET,PATHWAY\nAfatinib,EGFR,RTK\n5-FU,TYMS,Other\n")
    assert pcs.read_drugs(tmp_path / "drugs.csv")["target"].to_dict() == {"Afatinib": "EGFR", "5-FU": "TYMS"}


@pytest.mark.parametrize(
    "text",
    [
        "!Source\tA hub\t\t\n!Date\t1/1/2020\t\t\npert_iname\tclinical_phase\tmoa\ttarget\n"
        "afatinib\tLaunched\tEGFR inhibitor\tEGFR|ERBB2\nx\tPreclinical\t\t\n",
        "broad_id,depmap_id,auc,name,moa,target\n"
        + 'BRD-1,ACH-800001,0.5,afatinib,EGFR inhibitor,"EGFR, ERBB2"\n' * 2
        + "BRD-2,ACH-800001,0.5,x,NA,NA\n",
        "CompoundID,CompoundName,GeneSymbolOfTargets,TargetOrMechanism\nD1,AFATINIB,EGFR;ERBB2,EGFR inhibitor\n",
        "Compound,Target,Mechanism\nAfatinib,EGFR,EGFR inhibitor\nafatinib,ERBB2,-\n",
        ",target,moa\nAfatinib dimaleate,EGFR; ERBB2,EGFR inhibitor\n",
    ],
)
def test_targets_and_mechanisms(write, text):
    found = describe_drugs(["Afatinib"], pcs.read_drugs(write(text)))
    assert found.loc["Afatinib", ["target", "pathway"]].tolist() == ["EGFR, ERBB2", "EGFR inhibitor"]


def test_a_drug_is_found_by_its_broad_id(write):
    table = pcs.read_drugs(write("broad_id,name,target\nBRD-K1,afatinib,EGFR\nBRD-K2,taxol,TUBB\n"))
    assert describe_drugs(["BRD-K2::2.5::HTS", "BRD-K1"], table)["target"].tolist() == ["TUBB", "EGFR"]


def test_a_table_of_synonyms_alone(write):
    assert pcs.read_drugs(write("drug,synonyms\nTaxol,Paclitaxel\n"))["synonyms"].tolist() == ["Paclitaxel"]
