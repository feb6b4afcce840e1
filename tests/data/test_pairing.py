import pcs_drug as pcs
from pcs_drug.data.pairing import pair_tables


def test_a_table_under_another_name_pairs_only_if_it_can_stand_for_one_alone(small):
    def paired(ours, theirs):
        first, second = (
            pcs.Dataset(dict.fromkeys(names, small.omics["rna"]), small.response) for names in (ours, theirs)
        )
        return {name: each.table for name, each in pair_tables(first, second).items()}

    assert paired(["rna"], ["expression"]) == {"rna": "expression"}
    assert paired(["rna", "copies"], ["expression"]) == paired(["rna"], ["expression", "copies"]) == {}
    assert paired(["rna", "copies"], ["expression", "Copies"]) == {"rna": "expression", "copies": "Copies"}
