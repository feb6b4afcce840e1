import csv

import pandas as pd
import pytest

from pcs_drug import InputError
from pcs_drug.io import write_table


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_formulas_stay_text_in_cells_headers_and_the_index(tmp_path, text, dtype):
    frame = pd.DataFrame({text: pd.array([text], dtype=dtype), "r2": -0.5}, pd.Index([text], name="=id"))
    write_table(frame, tmp_path / "out.csv")
    assert rows(tmp_path / "out.csv") == [["'=id", f"'{text}", "r2"], [f"'{text}", f"'{text}", "-0.5"]]
    assert frame.iloc[0, 0] == text


def test_other_text_is_unchanged(tmp_path):
    frame = pd.DataFrame({"drug": ["Nutlin-3", 'a,"b"\r=c', "TGF-β", None], "n": [1, -2, 3, 4]})
    write_table(frame.iloc[::-1], tmp_path / "out.csv")
    assert rows(tmp_path / "out.csv")[1:] == [["", "4"], ["TGF-β", "3"], ['a,"b"\r=c', "-2"], ["Nutlin-3", "1"]]


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    for path in (tmp_path / "taken", tmp_path / "absent" / "out.csv"):
        with pytest.raises(InputError, match="Cannot write"):
            write_table(pd.DataFrame({"a": [1]}), path)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
