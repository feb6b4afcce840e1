"""Random tables, written in each layout by pandas, read back exactly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pandas.testing import assert_frame_equal

from pcs_drug import InputError, read_gmt, read_omics, read_response, read_samples
from pcs_drug.io.spellings import drug_key

odd_names = st.text("qZ09 _-.,;|\"'#()β", max_size=6).map(lambda middle: f"q{middle}z")
names = odd_names | st.sampled_from(["NA", "nan", "00123", "150", "150.0"])
numbers = st.floats(-1e30, 1e30) | st.just(np.nan)


@st.composite
def tables(draw):
    lines = draw(st.lists(names, min_size=2, max_size=5, unique_by=str.casefold))
    keys = draw(st.lists(odd_names, min_size=1, max_size=5, unique_by=drug_key))
    values = draw(arrays(float, (len(lines), len(keys)), elements=numbers))
    values[0, -1] = 0.5
    return pd.DataFrame(values, lines, keys)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips") / "table"


def annotated(frame, **columns):
    return pd.concat([pd.DataFrame(columns, frame.index), frame], axis=1)


def gct(frame, path, version, sizes, **columns):
    body = annotated(frame.T, **columns).to_csv(sep="\t", index_label="Name")
    path.write_text(f"#{version}\n{frame.shape[1]}\t{len(frame)}{sizes}\n{body}", encoding="utf-8", newline="")


def drug_ids(long):
    return pd.factorize(long.iloc[:, 1])[0]


MATRICES = {
    "csv": lambda frame, path: frame.to_csv(path),
    "european": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", lineterminator="\r\n"),
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", compression="gzip", na_rep="#N/A"),
    "genes as rows": lambda frame, path: frame.T.to_csv(path, index_label="gene"),
    "R": lambda frame, path: frame.to_csv(path, sep="\t", index_label=False, na_rep="NA", quoting=2),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "depmap": lambda frame, path: (
        annotated(frame, SequencingID="CDS-1", ModelID=frame.index, IsDefaultEntryForModel="Yes")
        .reset_index(drop=True)
        .to_csv(path)
    ),
    "gct 1.2": lambda frame, path: gct(frame, path, "1.2", "", Description="na"),
    "gct 1.3": lambda frame, path: gct(frame, path, "1.3", "\t2\t0", plate=1, well="A1"),
    "gdsc": lambda frame, path: annotated(frame.T.add_prefix("DATA."), GENE_title="a, b").to_csv(
        path, sep="\t", index_label="GENE_SYMBOLS"
    ),
}
LONG = {
    "ccle": (["CCLE Cell Line Name", "Compound", "ActArea"], {"IC50 (uM)": 8}),
    "gdsc": (
        ["COSMIC_ID", "DRUG_NAME", "LN_IC50"],
        {"DRUG_ID": drug_ids, "DATASET": "GDSC2", "AUC": lambda long: long["LN_IC50"] * 0},
    ),
    "prism": (["depmap_id", "name", "auc"], {"broad_id": drug_ids, "screen_id": "HTS002"}),
    "any": (["cell_line", "drug", "value"], {}),
}


@pytest.mark.parametrize("layout", MATRICES)
@given(frame=tables())
def test_matrices(path, layout, frame):
    MATRICES[layout](frame, path)
    assert_frame_equal(read_omics(path), frame, check_exact=True)


@settings(max_examples=15)
@given(frame=tables())
def test_excel(path, frame):
    frame.to_excel(path.with_suffix(".xlsx"))
    assert_frame_equal(read_omics(path.with_suffix(".xlsx")), frame, rtol=1e-14, atol=0)


@pytest.mark.parametrize("layout", LONG)
@settings(max_examples=20)
@given(frame=tables(), seed=st.integers(0, 9), separator=st.sampled_from(",\t;"))
def test_long_tables_in_any_order(path, layout, frame, seed, separator):
    columns, others = LONG[layout]
    if layout in ("gdsc", "prism"):
        frame = frame.add_prefix("9", axis=0)
    rows = [(line, drug, frame.at[line, drug]) for line in frame.index for drug in frame.columns]
    long = pd.DataFrame(rows, columns=columns).assign(**others).sample(frac=1, random_state=seed)
    long.sample(frac=1, axis=1, random_state=seed).to_csv(path, sep=separator, index=False)
    assert_frame_equal(read_response(path), frame.sort_index().sort_index(axis=1), check_exact=True)


@given(groups=st.dictionaries(names, odd_names, min_size=1), separator=st.sampled_from(",\t;"))
def test_sample_tables(path, groups, separator):
    pd.Series(groups, name="PatientID").to_csv(path, sep=separator, index_label="ModelID")
    assert read_samples(path)["group"].to_dict() == groups


@given(sets=st.dictionaries(names, st.lists(names, min_size=1, unique=True).map(tuple), min_size=1))
def test_gene_sets(path, sets):
    path.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()), encoding="utf-8")
    assert read_gmt(path) == sets


scraps = [
    *'\n\n,,,\t; "1A',
    "2.5",
    "NA",
    "inf",
    "#1.2\n",
    "# ",
    "drug",
    "line",
    "auc",
    "gene",
    "dose",
    ">1 uM",
    "CR",
    "SD",
]


@pytest.mark.parametrize("read", [read_omics, read_response, read_samples, read_gmt])
@settings(max_examples=150)
@given(text=st.lists(st.sampled_from(scraps), max_size=30).map("".join))
def test_any_text_is_read_or_refused_by_name(path, read, text):
    path.write_text(text)
    try:
        assert len(read(path))
    except InputError as error:
        assert path.name in str(error)
