import contextlib
import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pcs_drug import Dataset, InputError
from pcs_drug.data.dataset import clean_table

MODELS = pd.DataFrame(
    [
        ["ACH-900001", "PT-1", "KM-H2", "KMH2_BONE", "901.0", "SIDM90001", "Bone"],
        ["ACH-900002", "PT-2", "KMH-2", "KMH2_THYROID", "902.0", "SIDM90002", "Thyroid"],
        ["ACH-900003", "PT-1", "5637", "5637_SKIN", "903.0", "SIDM90003", None],
        ["ACH-900004", "PT-4", "D", "D_BONE", None, "SIDM90004", None],
    ],
    columns=["ModelID", "PatientID", "CellLineName", "CCLEName", "COSMICID", "SangerModelID", "OncotreeLineage"],
)


def table(lines, column="x"):
    return pd.DataFrame({column: np.arange(len(lines), dtype=float)}, list(lines))


def dataset(lines, samples=None):
    return Dataset({"x": table(lines)}, table(lines, "d"), samples)


def noted(data, words):
    [decision] = [each for each in data.decisions if words in each.choice]
    return decision


def test_each_table_keeps_the_lines_that_it_has_and_the_rest_is_listed():
    data = Dataset({"a": table("CBAZ"), "b": table("DB")}, table("EDCBA", "d")["d"])
    assert data.lines.tolist() == list("ABCD")
    assert data.omics["a"]["x"].to_dict() == {"A": 2, "B": 1, "C": 0}
    assert data.omics["b"].index.tolist() == ["B", "D"]
    assert data.response["d"].tolist() == [4, 3, 2, 1]
    assert noted(data, "no match in the response").items == ("Z",)
    assert noted(data, "no match in any omics").items == ("E",)
    assert data.summary().to_numpy().tolist() == [["a", 3, 1, 0], ["b", 2, 1, 0], ["response", 4, 1, 0]]
    assert data.samples.to_dict() == {"group": {line: line for line in "ABCD"}}


def test_ids_of_every_kind_meet_through_the_sample_table():
    omics = {
        "depmap": table(["ACH-900003", "ACH-900002", "ACH-900001"]),
        "cosmic": table([903, 902, 901]),
        "mixed": table(["X5637_SKIN", "KMH-2", "SIDM90001"]),
    }
    data = Dataset(omics, table(["KMH2_BONE", "KMH2_THYROID", "5637_SKIN"], "d"), MODELS)
    for frame in data.omics.values():
        assert frame["x"].to_dict() == {"5637_SKIN": 0, "KMH2_THYROID": 1, "KMH2_BONE": 2}
    assert noted(data, "ignoring case").items == ("X5637_SKIN = 5637_SKIN",)


def test_look_alikes_stay_apart_if_any_table_shows_that_they_differ():
    response = table(["KMH2", "A", "B"], "d")
    both = Dataset({"both": table(["KM-H2", "KMH2", "A"]), "one": table(["KM-H2", "B"])}, response)
    assert both.omics["both"].at["KMH2", "x"] == 1
    assert both.omics["one"].index.tolist() == ["B"]
    assert noted(both, "names apart").items == ("KM-H2", "KMH2")
    listed = Dataset({"one": table(["KM-H2", "D", "5637"])}, table(["KMH-2", "D", "5637"], "d"), MODELS)
    assert listed.lines.tolist() == ["5637", "D"]


def test_two_ids_of_one_line_in_one_table_are_not_merged():
    data = Dataset({"x": table(["901", "SIDM90001", "D", "5637"])}, table(["KM-H2", "D", "5637"], "d"), MODELS)
    assert noted(data, "no match in the response").items == ("901", "SIDM90001")
    assert dataset(["901", "SIDM90001"], MODELS).samples["group"].nunique() == 1


def test_patients_and_tissues():
    data = dataset(["KM-H2", "KMH-2", "5637", "D"], MODELS)
    assert data.samples["group"].to_dict() == {"5637": "PT-1", "D": "D", "KM-H2": "PT-1", "KMH-2": "KMH-2"}
    assert data.samples["tissue"].tolist() == ["unknown", "Bone", "Bone", "Thyroid"]


def test_a_group_label_that_is_another_lines_id():
    groups = dataset("123", pd.DataFrame({"group": [3, 3, None]}, list("123"))).samples["group"]
    assert groups["1"] == groups["2"] != groups["3"]


def test_tissue_comes_from_ccle_names_only():
    assert dataset(["TT_THYROID", "TT_OESOPHAGUS", "z"]).samples["tissue"].tolist() == [
        "OESOPHAGUS",
        "THYROID",
        "unknown",
    ]
    assert "tissue" not in dataset(["line_001", "line_002", "LINE_A"]).samples


def test_a_given_split_never_divides_a_group():
    split = ["Train", "test", "valid", "test", None]
    data = dataset("ABCDE", pd.DataFrame({"split": split, "group": list("ppqrs")}, list("ABCDE")))
    assert data.samples["split"].to_dict() == {"A": "train", "B": "train", "C": "validation", "D": "test"}
    assert noted(data, "Moved").items == ("B",)
    assert noted(data, "does not place").items == ("E",)
    assert data.omics["x"].index.equals(data.lines)


def test_unusable_drugs_are_skipped_with_a_reason():
    response = table([f"L{at:02}" for at in range(30)], "fine").assign(flat=8.0, few=np.nan, none=np.nan)
    response.iloc[:4, 2] = [1, 2, 3, 4]
    response.iloc[0, 0] = np.nan
    data = Dataset({"x": table(response.index)}, response)
    assert data.drugs == ("fine",)
    assert "L00" not in data.lines
    assert data.skipped_drugs == {
        "flat": "its response is constant",
        "few": "measured in only 4 cell lines",
        "none": "measured in only 0 cell lines",
    }


def test_ic50_at_the_cap_is_reported_and_unchanged():
    ic50 = pd.Series([8.0] * 6 + [0.001, 0.1, 1, 2], list("ABCDEFGHIJ"), name="d")
    data = Dataset({"x": table(ic50.index)}, ic50, measure="IC50")
    assert noted(data, "60% of the values").items == ("d (60% at 8)",)
    assert "--no-log-response" in noted(data, "takes its log").why
    assert data.response["d"].tolist() == ic50.tolist()


def test_date_objects_among_features():
    with pytest.warns(UserWarning, match="2024-09-12"):
        assert clean_table("x", table("AB", date(2024, 9, 12))).columns.tolist() == ["2024-09-12"]


@pytest.mark.parametrize(
    ("omics", "response", "samples", "message"),
    [
        ({"x": table("AB")}, table("CD", "d"), None, "'x' has 'A', 'B'; the response has 'C', 'D'.*sample table"),
        ({"x": table("AB").T}, table("AB", "d"), None, "'x' looks transposed"),
        ({"x": table("AB")}, table("AB", "d").T, None, "The response looks transposed"),
        ({"x": table("AB").replace(1, np.inf)}, table("AB"), None, "'B' and 'x' is infinite"),
        ({"x": table("AB").assign(y=[1, "high"])}, table("AB"), None, "'high' at row 'B', column 'y'"),
        ({"x": table("ABA")}, table("AB"), None, "'A' have conflicting"),
        ({"x": table(["A", None])}, table("AB"), None, "has no id"),
        ({"x": table("AB") * np.nan}, table("AB"), None, "all its values are missing"),
        ({"x": table("")}, table("AB"), None, "no measurements"),
        ({"x": table("AB")}, table("AB") * 0, None, "No drug can be modelled.*constant"),
        ({"x": table("AB")}, table("AB"), MODELS, "lists none of the cell lines"),
        ({"x": table("AB")}, table("AB"), "Model.csv", "read_samples"),
        ({"x": "rna.csv"}, table("AB"), None, "read_omics"),
        ({"response": table("AB")}, table("AB"), None, "cannot name"),
        (table("AB"), table("AB"), None, "must be a dict"),
    ],
)
def test_refusals(omics, response, samples, message):
    with pytest.raises(InputError, match=message):
        Dataset(omics, response, samples)


@pytest.mark.parametrize("copy", [lambda data: data, lambda data: pickle.loads(pickle.dumps(data))])
def test_nothing_changes_a_dataset(copy):
    omics, response, samples = table("AB"), table("AB", "d"), pd.DataFrame({"tissue": "lung"}, ["A", "B"])
    data = copy(Dataset({"x": omics}, response, samples))
    assert_frame_equal(omics, table("AB"))
    assert not omics.attrs and samples.columns.tolist() == ["tissue"]
    for frame in (omics, response, samples, data.omics["x"], data.response, data.samples):
        with contextlib.suppress(ValueError):
            frame.iloc[0, 0] = frame.iloc[1, 0] * 2
        frame["new"] = 1
        frame.index.name = "changed"
    with pytest.raises(ValueError, match="read-only"):
        data.omics["x"].to_numpy()[0, 0] = 9
    with pytest.raises(TypeError):
        data.omics["y"] = omics
    with pytest.raises(AttributeError):
        data.response = response
    assert data.lines.name is None
    assert data.fingerprints == dataset("AB", pd.DataFrame({"tissue": "lung"}, ["A", "B"])).fingerprints


def test_fingerprints_follow_content_and_not_row_order():
    omics, response, samples = table("ABC"), table("ABC", "d"), pd.DataFrame({"group": list("ppq")}, list("ABC"))
    before = Dataset({"x": omics}, response, samples).fingerprints

    def changed(omics=omics, response=response, samples=samples):
        after = Dataset({"x": omics}, response, samples).fingerprints
        return [name for name in before if before[name] != after[name]]

    assert changed(omics[::-1], response[::-1], samples[::-1]) == []
    assert changed(omics=omics + 1e-9) == changed(omics=omics.add_suffix("2")) == ["x"]
    assert changed(response=-response) == ["response"]
    assert changed(samples=samples.assign(group=list("pqq"))) == ["samples"]


def test_the_display_keeps_text_as_text():
    data = Dataset({"<b>": table(["A", "B", "<script>"])}, table("AB"), measure="<i>")
    assert "<script>" in repr(data)
    html = data._repr_html_()
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script>", "<b>", "<i>"))


@pytest.mark.parametrize(("our_table", "their_table"), [(MODELS, None), (None, MODELS), (MODELS, MODELS)])
def test_shared_lines_and_relatives_through_either_sample_table(our_table, their_table):
    ours = dataset(["KMH2_BONE", "KMH2_THYROID", "D_BONE"], our_table)
    theirs = dataset(["902", "903", "d-bone", "other"], their_table)
    assert ours.shared_lines(theirs) == {"D_BONE": "d-bone", "KMH2_THYROID": "902"}
    assert ours.relatives_in(theirs, ["KMH2_BONE"]) == ["903"]
    assert ours.relatives_in(theirs, ["KMH2_THYROID", "D_BONE"]) == ["902", "d-bone"]


def test_group_labels_of_different_tables_are_unrelated():
    ours = dataset("AB", pd.DataFrame({"group": [1, 1]}, list("AB")))
    theirs = dataset("BCDE", pd.DataFrame({"group": [2, 2, 1, 1]}, list("BCDE")))
    assert ours.relatives_in(theirs, ["A"]) == ["B", "C"]


def test_reading_data_loads_no_modelling_library():
    code = "import sys, pcs_drug.io, pcs_drug.data.dataset; print({'sklearn', 'vflow', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
