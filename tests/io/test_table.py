"""One matrix, saved in the many ways that people and programs save it."""

import gzip
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pcs_drug import InputError, read_omics, read_samples

CLEAN = "cell_line,EGFR,MET\nA_LUNG,1.5,-2\nB_SKIN,,0.25\nC_BONE,3,4.5\n"
EXPECTED = pd.DataFrame({"EGFR": [1.5, np.nan, 3], "MET": [-2, 0.25, 4.5]}, ["A_LUNG", "B_SKIN", "C_BONE"])
R_TABLE = '"EGFR" "MET"\n"A_LUNG" 1.5 -2\n"B_SKIN" NA 0.25\n"C_BONE" 3 4.5\n'
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"').replace("4.5", '"4,5"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.strip(),
    "upper-case header": CLEAN.replace("cell_line", "CELL LINE"),
    "title": "Screen of 2024\n\n" + CLEAN,
    "title with a comma": "Screen, second run\n" + CLEAN,
    "title with quotes": '"Best" run\n' + CLEAN,
    "padded titles": "Screen,,\nMay,2024,\n,,\n" + CLEAN,
    "two header rows": "Lines,Genes,Genes\n" + CLEAN,
    "totals": CLEAN + "Total,4.5,2.75\n",
    "comment": "# made by a, b, c\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("MET,", "MET"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty inner column": "cell_line,EGFR,,MET\nA_LUNG,1.5,,-2\nB_SKIN,,,0.25\nC_BONE,3,,4.5\n",
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "minus sign": CLEAN.replace("-2", "−2"),
    "row counter": ",cell_line,EGFR,MET\n0,A_LUNG,1.5,-2\n1,B_SKIN,,0.25\n2,C_BONE,3,4.5\n",
    "ids last": "EGFR,MET,cell_line\n1.5,-2,A_LUNG\n,0.25,B_SKIN\n3,4.5,C_BONE\n",
    "R write.table": R_TABLE,
    "R write.table with tabs": R_TABLE.replace(" ", "\t"),
    "R write.table below a title": "Screen\n" + R_TABLE.replace(" ", "\t"),
    "R write.csv2": '"";' + R_TABLE.replace(" ", ";").replace(".", ","),
    "transposed": "gene,A_LUNG,B_SKIN,C_BONE\nEGFR,1.5,,3\nMET,-2,0.25,4.5\n",
    "transposed under the old corner": "cell_line,A_LUNG,B_SKIN,C_BONE\nEGFR,1.5,,3\nMET,-2,0.25,4.5\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "everything": "\ufeffScreen, May;;\r\n\r\n" + EUROPEAN.replace("\n", "\r\n;;\r\n"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_reads_like_the_clean_file(write, content):
    assert_frame_equal(read_omics(write(content)), EXPECTED)


def test_titles_and_decimal_commas_are_recorded(write, noted):
    frame = read_omics(write("Screen\n" + EUROPEAN))
    assert noted(frame, "title").items == ("Screen",)
    assert noted(frame, "decimal").topic == "table.csv"


FAULTS = {
    "": "is empty",
    "cell_line,EGFR\n": "no rows below its header",
    CLEAN.split("\n", 1)[1]: "expected a header",
    CLEAN[:-5]: r"line 4 \('C_BONE'\) has 2 fields, but the header on line 1 has 3",
    CLEAN + "D_EYE,1,2,3\n": "line 5 .* has 4 fields",
    "cell_line,a,b\nA,1,2,3,4\nB,1,2,3,4\n": "line 2 .* has 5 fields",
    CLEAN.replace("B_SKIN", '"B_SKIN'): "line 3: a quotation mark is not closed",
    CLEAN.replace("0.25", "low"): r"table.csv, line 3 \('B_SKIN'\), column 'MET': 'low' is not a number",
    CLEAN.replace("1.5", "low"): "column 'EGFR': 'low' is not a number",
    CLEAN.replace("0.25", "1_0"): "'1_0' is not a number",
    "id,a,b\nA,1,3-5\nB,2,1.5 cups\n": "'3-5' is not a number",
    CLEAN.replace("0.25", "-Inf"): "'B_SKIN' and 'MET' is infinite",
    CLEAN.replace("B_SKIN", ""): "number 2 has no id",
    EUROPEAN.replace("4,5", "1.23,5"): "'1.23,5' is not a number",
    "id\ta\nA\t1,234\nB\t12\n": "decimals or thousands",
    "<html>\n<p>Not-found</p>\n</html>\n": "no column of numbers",
    "1.5,2.5\n": "no rows below",
    "EGFR,MET\n1.5,2\n2.5,3\n3.5,4\n": "holds measurements, not ids",
}


@pytest.mark.parametrize(("content", "message"), FAULTS.items(), ids=FAULTS.values())
def test_a_fault_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read_omics(write(content))


def test_an_open_decimal_mark_can_be_stated(write):
    assert read_omics(write("id\ta\nA\t1,234\nB\t12\n"), decimal=",")["a"].tolist() == [1.234, 12]


@pytest.mark.parametrize("word", ["", "NA", "nan", "NaN", "#N/A", "#VALUE!", "#DIV/0!", "n/a", "    NA", "NULL "])
def test_missing_words_are_missing_and_counted(write, noted, word):
    frame = read_omics(write(CLEAN.replace("B_SKIN,", f"B_SKIN,{word}")))
    assert_frame_equal(frame, EXPECTED)
    assert noted(frame, "missing").choice.startswith("Read 1 value of 6 ")


def test_ids_are_text(write):
    ids = ["NA", "nan", "00123", "123", "150.0", "150", "1e3", "None"]
    rows = "".join(f"{name},{at}.5\n" for at, name in enumerate(ids))
    assert read_omics(write("cell_line,x\n" + rows))["x"].to_dict() == {name: at + 0.5 for at, name in enumerate(ids)}
    assert read_omics(write(f"gene,{','.join(ids)}\nx{',1.5' * len(ids)}\n")).index.tolist() == ids


def test_a_fault_far_down_a_long_file_is_placed(write):
    rows = [f"L{at}," + ",".join(["0.123456"] * 50) for at in range(5000)]
    rows[4321] = rows[4321][:-8] + "oops"
    header = "id," + ",".join(f"g{at}" for at in range(50))
    with pytest.raises(InputError, match=r"line 4323 \('L4321'\), column 'g49': 'oops'"):
        read_omics(write("\n".join([header, *rows])))


def test_a_numeric_column_that_starts_with_text_is_not_an_annotation(write):
    rows = [f"L{at},1,{'low' if at < 120 else 2}" for at in range(400)]
    with pytest.raises(InputError, match="'low' is not a number"):
        read_omics(write("\n".join(["id,a,b", *rows])))


def test_a_quoted_cell_may_span_lines(write):
    samples = read_samples(write('cell_line,note,tissue\nA,"two\n\nlines, ""so""",lung\nB,5" dish,skin\n'))
    assert samples["note"].tolist() == ['two\n\nlines, "so"', '5" dish']


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_stated(write, encoding):
    path = write(CLEAN.replace("MET", "Akt-µ").encode(encoding))
    with pytest.raises(InputError, match="encoding="):
        read_omics(path)
    assert read_omics(path, encoding=encoding).columns[1] == "Akt-µ"


@pytest.mark.parametrize(
    "options",
    [{"encoding": "x"}, {"lines": "x"}, {"repeats": "x"}, {"decimal": "x"}, {"sheet": "x"}, {"id_column": "x"}],
)
def test_a_bad_option_is_named(write, options):
    with pytest.raises(InputError, match="'x'"):
        read_omics(write(CLEAN), **options)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_omics(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not a regular file"):
        read_omics(tmp_path)


def test_a_truncated_gzip(write):
    with pytest.raises(InputError, match=r"rna\.gz is a truncated or damaged gzip"):
        read_omics(write(gzip.compress(CLEAN.encode())[:-12], "rna.gz"))


def test_a_workbook_with_notes_a_title_dates_and_error_cells(tmp_path, noted):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    book.create_sheet("empty")
    sheet = book.create_sheet("values")
    for row in (["Screen"], [], ["cell_line", "EGFR", datetime(2024, 3, 1)], [905933, 1.5, "#N/A"], ["00123", 2, "3"]):
        sheet.append([None, *row])
    book.save(tmp_path / "rna.xlsx")
    with pytest.warns(UserWarning, match="2024-03-01"):
        frame = read_omics(tmp_path / "rna.xlsx")
    assert_frame_equal(frame, pd.DataFrame({"EGFR": [1.5, 2], "2024-03-01": [np.nan, 3]}, ["905933", "00123"]))
    assert noted(frame, "sheet 'values'").items == ("Sheet", "empty")
    with pytest.raises(InputError, match="Its sheets are 'Sheet', 'empty', 'values'"):
        read_omics(tmp_path / "rna.xlsx", sheet="other")
    with pytest.raises(InputError, match="is empty"):
        read_omics(tmp_path / "rna.xlsx", sheet="empty")


@pytest.mark.parametrize("saved", [EXPECTED, EXPECTED.T, EXPECTED.reset_index(names="line"), EXPECTED.reset_index()])
def test_parquet(tmp_path, saved):
    saved.to_parquet(tmp_path / "rna.parquet")
    assert_frame_equal(read_omics(tmp_path / "rna.parquet"), EXPECTED)


@pytest.mark.parametrize(("save", "kind"), [(EXPECTED.to_parquet, "Parquet"), (EXPECTED.to_excel, "Excel")])
def test_a_cut_binary_file(tmp_path, save, kind):
    path = tmp_path / "rna.xlsx"
    save(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=kind):
        read_omics(path)


def test_a_frame_that_was_read_can_be_saved_with_its_record(write, tmp_path):
    read_omics(write(CLEAN)).to_parquet(tmp_path / "again.parquet")
    assert_frame_equal(read_omics(tmp_path / "again.parquet"), EXPECTED)


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(tmp_path / "rna.xlsx") as book:
        EXPECTED.to_excel(book, sheet_name="final")
        EXPECTED.assign(ALK=1.5).to_excel(book, sheet_name="draft")
        book.sheets["draft"].sheet_state = "hidden"
    assert_frame_equal(read_omics(tmp_path / "rna.xlsx"), EXPECTED)
    assert "ALK" in read_omics(tmp_path / "rna.xlsx", sheet="draft")


def test_joined_files_and_remarks_far_down_a_long_table(write):
    rows = [f"L{at},g{gene},1.5" for at in range(2000) for gene in range(3)]
    rows[3000:3000] = ["line,gene,tpm", "# the second batch,,"]
    assert read_omics(write("\n".join(["line,gene,tpm", *rows]))).eq(1.5).sum().sum() == 6000
