import pytest

from pcs_drug.data import aliases
from pcs_drug.data.ids import simplify
from pcs_drug.data.labels import feature_label, genes_in


@pytest.mark.parametrize("table", [aliases.GENES, aliases.DRUGS], ids=["genes", "drugs"])
def test_no_name_means_two_things(table):
    names = [simplify(name) for name in table.replace(";", " ").split()]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("name", "label", "genes"),
    [
        ("gain:cnaPANCAN301 (CDK12,ERBB2,MED24)", "CDK12/ERBB2/MED24 gain", ("CDK12", "ERBB2", "MED24")),
        ("E-Cadherin", "E-Cadherin", ("CDH1",)),
        ("Cyclin_D1", "Cyclin D1", ("CCND1",)),
        ("S6_pS235_S236", "phospho-S6 (S235/S236)", ("RPS6",)),
        ("Bim(CST2933)", "Bim(CST2933)", ("BCL2L11",)),
        ("Bcl-2", "Bcl-2", ("BCL2",)),
        ("NKX2-1", "NKX2-1", ("NKX2-1",)),
        ("KRAS (3845)_mut", "KRAS mutation", ("KRAS",)),
        ("ENSG00000146648|EGFR", "EGFR", ("EGFR",)),
        ("_", "_", ()),
    ],
)
def test_a_feature_has_a_label_and_genes(name, label, genes):
    assert (feature_label(name), genes_in(name)) == (label, genes)
