import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pcs_drug import InputError, read_gmt, read_omics, read_response, read_samples
from pcs_drug.io import limits


@pytest.mark.parametrize("read", [read_omics, read_response, read_samples, read_gmt])
def test_a_file_past_the_limit(tmp_path, read):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.csv is too large.*4,294,967,296 bytes"):
        read(tmp_path / "huge.csv")


def test_a_small_gzip_that_expands_past_the_limit_costs_no_memory(write):
    path = write(gzip.compress(b"0," * 2**22) * 1024)  # 8 GiB
    tracemalloc.start()
    with pytest.raises(InputError, match="expands past the size limit"):
        read_omics(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * 2**20


def test_a_small_workbook_that_expands_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**20)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2**22)
    with pytest.raises(InputError, match="expands past"):
        read_omics(tmp_path / "a.xlsx")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="cells in a sheet"):
        read_omics(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_VALUES", "values"), ("MAX_LINE_LENGTH", "characters")],
)
def test_each_limit_on_text(write, monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=f"limit of 2 {unit}"):
        read_omics(write("id,a,b\nA,1,2\nB,3,4\n"))


def test_parquet_is_judged_by_its_metadata(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 1000)
    pd.DataFrame(np.zeros((1000, 2)), columns=["a", "b"]).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="1,000 values"):
        read_omics(tmp_path / "a.parquet")


def test_a_long_table_that_would_be_a_huge_matrix(write):
    rows = "".join(f"L{at},D{at},1\n" for at in range(23_000))
    with pytest.raises(InputError, match="pairs of cell line and drug"):
        read_response(write("cell_line,drug,AUC\n" + rows))
