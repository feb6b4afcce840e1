import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcs_drug.data.feature_names import looks_like_date, match_features, symbols_of
from pcs_drug.data.ids import match_lines, match_names


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("X5637_URINARY_TRACT", "5637_URINARY_TRACT"),
        ("Nutlin.3", "Nutlin-3"),
        ("MLN-4924", "MLN4924"),
        ("X17.AAG", "17-AAG"),
        ("ACH.000001", "ach-000001"),
        ("905933.0", "905933"),
    ],
)
def test_spellings_of_one_name(ours, theirs):
    assert match_names([ours], [theirs, "other"]) == {ours: theirs}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("TT_THYROID", "TT_OESOPHAGUS"),
        ("00123", "123"),
        ("150.0", "1500"),
        ("1.5", "15"),
        ("(+)-JQ1", "(-)-JQ1"),
        ("XAV939", "AV939"),
        ("A1 #1", "A11"),
        ("-", "?"),
    ],
)
def test_different_names(ours, theirs):
    assert match_names([ours], [theirs]) == {}


def test_a_key_that_two_names_of_one_table_share_matches_neither():
    assert match_names(["KMH2", "KM-H2"], ["KM.H2", "KMH2"]) == {"KMH2": "KMH2"}


names = st.lists(st.text("aA1X-._", min_size=1, max_size=3), unique=True)


@given(names, names)
def test_matching_is_one_to_one_symmetric_and_keeps_exact_matches(ours, theirs):
    matches = match_names(ours, theirs)
    assert {theirs: ours for ours, theirs in matches.items()} == match_names(theirs[::-1], ours[::-1])
    assert len(set(matches.values())) == len(matches)
    assert all(matches[name] == name for name in set(ours) & set(theirs))


@pytest.mark.parametrize(
    ("key", "symbols"),
    [
        ("NKX2-1 (7080)", ("NKX2-1",)),
        ("EGFR (ENSG00000146648)", ("EGFR",)),
        ("ENSG00000146648.11|EGFR", ("EGFR",)),
        ("TSPAN6..7105.", ("TSPAN6",)),
        ("?|100130426", ("100130426",)),
        ("SKI_1_100_1100", ("SKI",)),
        ("PITX2|5308 #2", ("PITX2",)),
        ("AC000061.1", ("AC000061.1",)),
        ("Tubulin (Lys40)", ("Tubulin (Lys40)",)),
    ],
)
def test_symbols_of(key, symbols):
    assert symbols_of(key) == symbols


def test_dates():
    assert all(map(looks_like_date, ["1-Mar", "12-Sep", "Sep-02", "1-Mar #2", "2024-03-01", "3/1/2024"]))
    assert not any(map(looks_like_date, ["MARCH1", "SEPT9", "DEC1", "SEP15", "OCT-4", "14-3-3", "7105"]))


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("ENSG00000146648.11", "ENSG00000146648.21", True),
        ("EGFR (1956)", "EGFR (ENSG00000146648)", True),
        ("X4E.BP1_pS65", "4E-BP1_pS65", True),
        ("KRTAP1-11", "KRTAP11-1", False),
        ("TEC (7006)", "TEC (100124696)", False),
        ("SKI_1_100_1100", "SKI_1_5000_6000", False),
    ],
)
def test_match_features(ours, theirs, same):
    assert match_features([ours], [theirs]) == ({ours: theirs} if same else {})


def test_given_symbols_match_genes_but_not_phosphosites():
    symbols = [("ERBB2",), ("EGFR",)]
    assert match_features(["HER2", "EGFR_pY1068"], ["ERBB2", "EGFR_pY1173"], symbols, symbols) == {"HER2": "ERBB2"}


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("TE11_ESOPHAGUS", "TE11_OESOPHAGUS", True),
        ("TT_ESOPHAGUS", "TT_OESOPHAGUS", True),
        ("BR:MCF7", "MCF7", True),
        ("LC:A549/ATCC", "A549_LUNG", True),
        ("RE:786-0", "786-O", True),
        ("MCF-7", "MCF7_BREAST", True),
        ("OVCAR-3", "NIHOVCAR3_OVARY", True),
        ("TT", "TT_THYROID", False),
        ("KMH2", "KMH2_THYROID", False),
        ("HCC38", "HCC38_MATCHED_NORMAL_TISSUE", False),
        ("ABC12_LUNG", "ABC12_SKIN", False),
    ],
)
def test_usual_names_of_a_cell_line(ours, theirs, same):
    assert match_lines([ours], [theirs, "other"])[0] == ({ours: theirs} if same else {})
    assert match_lines([theirs], [ours])[0] == ({theirs: ours} if same else {})


def test_a_usual_name_that_two_lines_answer_to_matches_neither():
    assert match_lines(["ABC12"], ["ABC12_LUNG", "ABC12_SKIN"])[0] == {}
    assert match_lines(["H1975", "NCI-H1975"], ["NCIH1975", "other"])[0] == {"NCI-H1975": "NCIH1975"}
