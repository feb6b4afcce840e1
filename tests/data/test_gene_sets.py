import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcs_drug.data.gene_sets import match_sets, shuffle_sets
from pcs_drug.errors import InputError

GENES = list("ABCDEFGH")
databases = st.dictionaries(st.text(max_size=3), st.lists(st.sampled_from([*GENES, "Z"])), max_size=5)


@given(databases, st.lists(st.lists(st.sampled_from(GENES), max_size=2), max_size=10))
def test_a_set_holds_exactly_the_columns_that_share_a_gene_with_it(sets, symbols):
    sets, symbols = sets | {"always": ["A"]}, [["A"], *symbols]
    matched = match_sets(sets, symbols)
    expected = {name: [bool({*genes} & {*sets[name]}) for genes in symbols] for name in sorted(sets)}
    expected = {name: row for name, row in expected.items() if any(row)}
    assert matched.names == tuple(expected)
    np.testing.assert_array_equal(matched.membership(len(symbols)).toarray(), list(expected.values()))


def test_sizes_count_what_the_data_holds():
    sets = {"long": ["A", "b", *"UVWXYZ"], "short": ["A", "Z", "Y"], "all": GENES}
    assert match_sets(sets, [(gene,) for gene in GENES], min_size=2, max_size=3).names == ("long",)


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ({"entrez": ["1956", "7157"]}, "'1956', '7157'.*'A', 'B'"),
        ({"small": ["A"]}, "match 1 to 1 features.*min_size=2"),
        ({"text": "AB"}, "'text' must be a list"),
        ({}, "empty"),
        ("kegg.gmt", "read_gmt"),
    ],
)
def test_unusable_sets_are_refused_with_the_cause(sets, message):
    with pytest.raises(InputError, match=message):
        match_sets(sets, [(gene,) for gene in GENES], min_size=2)


@given(databases)
def test_shuffling_keeps_sizes_and_overlaps(sets):
    shuffled = shuffle_sets(sets, GENES, np.random.default_rng(0))
    for first in sets:
        for second in sets:
            assert len({*shuffled[first]} & {*shuffled[second]}) == len({*sets[first]} & {*sets[second]} & {*GENES})
