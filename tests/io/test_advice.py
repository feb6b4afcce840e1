"""Following the advice of each error gives the right table."""

import ast
import gzip
import io
import re
import sys
import traceback
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from numpy import inf
from pandas.testing import assert_frame_equal

import pcs_drug.io
from pcs_drug import InputError, read_gmt, read_omics, read_response, read_samples, read_screens
from pcs_drug.io import limits, read_drugs
from tests.io.kinds import AREAS, CLASSES, DOSES, LEVELS, LONG, MAXQUANT, MUTATED, ONE_DRUG, TWO_DRUGS, by_line, curve

WIDE = "line,EGFR,MET\nA,1.5,2.5\nB,3.5,4.5\n"
GENES, DRUGS = LONG.format("EGFR", "MET"), LONG.format("Afatinib", "Taxol")
GCT = "#1.2\n2\t2\nName\tDescription\tA\tB\nEGFR\tx\t1.5\t3.5\nMET\tx\t2.5\t4.5\n"
CALLS = "{},{},effect,protein_change\nA,BRAF,missense,V600E\nB,KRAS,missense,G12D\n"
FLAGGED = "ModelID,is_default_entry,EGFR,MET\nA,Yes,1.5,2.5\nB,Yes,3.5,4.5\n"
METRICS = "line,drug,metric,value\nA,Afatinib,auc,1.5\nA,Afatinib,ic50,9\nB,Afatinib,auc,3.5\n"
TIMES = "line,drug,{},AUC\nA,Afatinib,a,1.5\nA,Afatinib,b,9\nB,Afatinib,a,3.5\n"
SAMPLES = "line,tissue\nA,lung\nB,skin\n"
TISSUES = {"A": {"tissue": "lung"}, "B": {"tissue": "skin"}}
TARGETS = {"Afatinib": {"target": "EGFR"}}
SETS = {"a": ("EGFR",)}
FRAME = pd.DataFrame.from_dict(LEVELS, "index")


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(**members):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return saved(save)


def annotated(**parts):
    return pytest.importorskip("anndata").AnnData(obs=FRAME[[]], var=FRAME.T[[]], **parts)


def h5ad(path):
    annotated(X=FRAME.to_numpy()).write_h5ad(path)


XLSX, PARQUET = saved(FRAME.to_excel), saved(FRAME.to_parquet)


class Case:
    """A file that is refused with ``message``.

    The way out is the options that the message spells out under the names in ``take``; or the options in ``give``,
    which it must name; or, where it asks for another file, ``mended``.
    """

    def __init__(self, read, content, message, table, *, options=(), take=(), give=(), mended=None, patch=None):
        self.read, self.content, self.message, self.table, self.mended = read, content, message, table, mended
        self.options, self.take, self.give, self.patch = dict(options), take, dict(give), patch


def omics(content, message, table=LEVELS, **way):
    return Case(read_omics, content, message, table, **way)


def response(content, message, table=ONE_DRUG, **way):
    return Case(read_response, content, message, table, **way)


def limit(name, value):
    return lambda monkeypatch: monkeypatch.setattr(limits, name, value)


CASES = [
    # The file itself
    omics(None, "no such file. Check the path", mended=WIDE),
    omics(WIDE, "Permission denied", mended=WIDE, patch=lambda patch: patch.setattr(Path, "is_file", denied)),
    omics("", "is empty", mended=WIDE),
    omics(FRAME[:0], "is empty", mended=FRAME),
    omics(WIDE + "C,1,2\n" * 9, "Keep only the cell lines", mended=WIDE, patch=limit("MAX_ROWS", 5)),
    omics(gzip.compress((WIDE + "\n" * 9999).encode()), "decompress it", mended=WIDE, patch=limit("FREE_EXPANSION", 9)),
    omics(gzip.compress(WIDE.encode())[:-9], "Download it again", mended=gzip.compress(WIDE.encode())),
    omics(XLSX[:-100], "Download it again", mended=XLSX),
    omics(zipped(**{"xl/x": ""}), "save it again", mended=XLSX),
    omics(PARQUET[:-20], "Download it again", mended=PARQUET),
    omics(b"\x89HDF\r\n", "Download it again", mended=h5ad),
    omics(h5ad, "pip install", mended=h5ad, patch=lambda patch: patch.setitem(sys.modules, "anndata", None)),
    omics(lambda _: annotated(layers={"raw": FRAME.to_numpy()}), "layers with sheet=: 'raw'", give={"sheet": "raw"}),
    omics(zipped(a=WIDE, b="x"), "holds 'a', 'b'", give={"sheet": "a"}),
    omics(zipped(**{"a.xlsx": XLSX}), "Unpack it", mended=XLSX),
    omics(XLSX, "Its sheets are 'Sheet1'", options={"sheet": "x"}, give={"sheet": "Sheet1"}),
    omics(WIDE, "Leave out sheet=", options={"sheet": "x"}, give={"sheet": None}),
    omics(f"Café\n{WIDE}".encode("cp1252"), "not utf-8 text", take=["encoding"]),
    omics(WIDE.encode("utf-16-le"), "zero bytes", give={"encoding": "utf-16-le"}),
    omics(WIDE, "not a known text encoding", options={"encoding": "x"}, give={"encoding": "utf-8"}),
    # Options
    omics(WIDE, "one of 'rows', 'columns'", options={"lines": "x"}, give={"lines": "rows"}),
    omics(WIDE, "one of 'error', 'mean'", options={"repeats": "x"}, give={"repeats": "mean"}),
    omics(WIDE, "'.' or ','", options={"decimal": "x"}, give={"decimal": "."}),
    omics(WIDE, "Choose unit= from", options={"unit": "x"}, give={"unit": "nM"}),
    omics(WIDE, "Its columns are 'line'", options={"id_column": "x"}, give={"id_column": "line"}),
    omics(WIDE, "Leave out variants=", options={"variants": "all"}, give={"variants": "nonsilent"}),
    omics(WIDE, "leave out feature_column= and measure=", options={"measure": "tpm"}, give={"measure": None}),
    omics(WIDE, "first line with text is 1", options={"header": 0}, give={"header": 1}),
    response(TIMES.format("time"), "COLUMN=VALUE", options={"where": "a"}, give={"where": "time=a"}),
    response(TIMES.format("time"), "where= from 'a', 'b'", options={"where": "time=c"}, give={"where": "time=a"}),
    # The header and the rows
    omics("line,EGFR\n", "no rows below", mended=WIDE),
    omics(WIDE.partition("\n")[2], "Add a row that names", mended=WIDE),
    omics("x,0.5,1.5\nA,1,2\n", "expected a header", by_line(["0.5", "1.5"], A=[1, 2]), take=["header"]),
    omics("Run,1,by,me\n" + WIDE.replace("line", "x"), "give its number with header=", give={"header": 2}),
    omics("line,EGFR,MET\nLot 2,old,old\nA,1.5,2.5\nB,3.5,4.5\n", "part of the header", take=["header"]),
    omics(WIDE[:-5], "cut file", mended=WIDE),
    omics(WIDE.replace("B", '"B'), "Close or remove it", mended=WIDE),
    omics("EGFR,MET\n1.5,2.5\n3.5,4.5\n", "Add a column that names the rows", mended=WIDE),
    omics("a,b\nx,y\n", "needs a column of ids, then numbers", mended=WIDE),
    omics(WIDE.replace("B,", ","), "Name it or remove it", mended=WIDE),
    omics(GCT.replace("2\t2", "2"), "Correct its first two lines", mended=GCT),
    omics(GCT.replace("2\t2", "3\t2"), "correct its second line", mended=GCT),
    omics(GCT.replace("2\t2", "2\t3"), "correct its second line", mended=GCT),
    omics(FLAGGED.replace("A,Yes", "A,Maybe"), "Write Yes or No", mended=FLAGGED),
    omics(FLAGGED.replace("Yes", "No"), "Flag one for each model", mended=FLAGGED),
    # Values
    omics(WIDE + "C,failed,failed\n", "'failed' is not", LEVELS | by_line(FRAME, C=[None, None]), take=["missing"]),
    omics("line,EGFR,MET,serum\nA,1.5,2.5,5 % FBS\nB,3.5,4.5,none\n", "'5 % FBS' is not", take=["ignore"]),
    response(
        "line,Afatinib\nA,1\nB,failed\nC,lost\nD,pending\n",
        "'failed' is not",
        by_line(["Afatinib"], A=[1], B=[None], C=[None], D=[None]),
        give={"missing": "failed,lost,pending"},
    ),
    response(
        "drug,time,A,B\nAfatinib,48h,1.5,3.5\nAfatinib,72h,9,9\n",
        "'48h', '72h'",
        options={"repeats": "mean"},
        take=["where"],
    ),
    omics(WIDE.replace("4.5", "yes"), "'yes' is not a number. Correct it", mended=WIDE),
    response(
        "line,Afatinib,Taxol\nA,inactive,2.5\nB,inactive,4.5\n",
        "write a bound",
        by_line(["Afatinib", "Taxol"], A=[10, 2.5], B=[10, 4.5]),
        mended="line,Afatinib,Taxol\nA,>10,2.5\nB,>10,4.5\n",
    ),
    omics(FRAME.replace(4.5, inf), "give it a finite value", mended=FRAME),
    omics(WIDE.replace(",", "\t").replace(".5", ",500"), "decimals or thousands", take=["decimal"]),
    omics("line;a\nA;1.500\nB;12\n", "thousands, decimal=','", by_line("a", A=[1500], B=[12]), give={"decimal": ","}),
    response(
        "line,Afatinib\nA,1.5\nB,3500 nM\nC,2000 nM\nD,1\n",
        "others with no unit",
        by_line(["Afatinib"], A=[1.5], B=[3.5], C=[2], D=[1]),
        take=["unit"],
    ),
    response("line,Afatinib\nA,1.5 uM\nB,2 ug/ml\n", "Write it in one", mended="line,Afatinib\nA,1.5 uM\nB,3.5 uM\n"),
    response("line,Afatinib\nA,0.015\nB,3.5%\n", "Write it in one", mended="line,Afatinib\nA,1.5%\nB,3.5%\n"),
    response(
        "line,drug,logIC50,unit\nA,Afatinib,1.5,uM\nB,Afatinib,6.5,nM\n",
        "Write them in one",
        mended="line,drug,logIC50,unit\nA,Afatinib,1.5,uM\nB,Afatinib,3.5,uM\n",
    ),
    omics("gene,A,B,C\nBRAF,52,-,-\n", "most cells are '-'", by_line(["BRAF"], A=[52], B=[0], C=[0]), take=["absent"]),
    omics(
        "gene,A,B,C\nBRAF,52,-,-\n",
        "If it means not measured",
        by_line(["BRAF"], A=[52], B=[None], C=[None]),
        give={"absent": "missing"},
    ),
    omics(
        MAXQUANT, "Choose measure= from 'LFQ intensity', 'Intensity'", options={"measure": "x"}, give={"measure": "LFQ"}
    ),
    omics(
        "sample,gene,effect,FILTER\nA,BRAF,missense,low\nB,KRAS,missense,low\n",
        "every variant",
        MUTATED,
        take=["ignore"],
    ),
    *(
        omics(text, "copy-number segments", mended=WIDE)
        for text in (
            "ID\tchrom\tloc.start\tloc.end\tnum.mark\tseg.mean\nA\t7\t1\t90\t8\t-0.6\nA\t7\t91\t99\t4\t0.2\n",
            "Sample,Chromosome,Start,End,Num_Probes,Segment_Mean\nA,7,1,90,8,-0.6\nB,7,1,99,4,0.2\n",
            "ModelID,chr,start,end,copies\nA,7,1,90,3\nB,7,1,99,4\n",
            'chromosome,start,end,gene,log2,probes\n7,1,90,"EGFR,MET",0.5,8\n8,1,90,MYC,0.5,8\n',
        )
    ),
    response("line,Afatinib\nA,1.5\nB,Inf\n", "is infinite", by_line(["Afatinib"], A=[1.5], B=[4.5]), take=["measure"]),
    *(
        response(f"line,drug,dose,{name}\n" + curve(*values), fault, AREAS, mended="line,drug,dose,viability\n" + DOSES)
        for name, values, fault in (
            ("viability", (0, -1, -4), "are negative"),
            ("viability", (0, -0.5, -1), "are negative"),
            ("value", (0, -2, -6), "are negative"),
            ("value", (0, -1, -2), "are negative"),
            ("viability", (100, -20, -90), "beyond the loss of every cell"),
            ("viability", (2, 40, 90), "the other way"),
            ("inhibition", (100, 50, 5), "the other way"),
            ("log2fc", (1, 0.5, 0.1), "more cells than the control"),
            ("log2fc", (100, 50, 10), "under that name"),
        )
    ),
    # Screens
    response(
        "line,drug,study,AUC\nA,Afatinib,a,1.5\nB,Afatinib,a,3.5\nC,Afatinib,b,9\n", "Choose one screen", take=["where"]
    ),
    response("line,drug,study,AUC\nA,Afatinib,a,1.5\nB,Afatinib,b,3.5\n", "parts of one screen", take=["ignore"]),
    response("line,screen,Afatinib\nA,a,1.5\nB,a,3.5\nC,b,9\n", "Choose one screen", take=["where"]),
    Case(
        lambda path, **options: read_screens(path, **options)["a"],
        TIMES.format("lab"),
        "screen_column=",
        ONE_DRUG,
        give={"screen_column": "lab"},
    ),
    # Repeats, and rows that only look like them
    omics("line,EGFR,MET\nA,1,2\nA,2,3\nB,3.5,4.5\n", "conflicting values", take=["repeats"]),
    response("line,drug,AUC\nA,Afatinib,1\nA,Afatinib,2\nB,Afatinib,3.5\n", "conflicting values", take=["repeats"]),
    response("line,Afatinib rep1,Afatinib rep2\nA,1,2\nB,3,4\n", "repeated columns", take=["repeats"]),
    omics(
        "line,thing,level\n" + LONG.format("p", "q"),
        "long table",
        by_line("pq", A=[1.5, 2.5], B=[3.5, 4.5]),
        options={"repeats": "mean"},
        take=["id_column", "feature_column"],
    ),
    omics(
        "Target,culture,Ct\nEGFR,A,1.5\nMET,A,2.5\nEGFR,B,3.5\nMET,B,4.5\n",
        "long table",
        take=["id_column", "feature_column"],
    ),
    response(
        "line,drug,IC50,apoptosis\nA,Afatinib,1.5,40\nB,Afatinib,3.5,15\n", "among 'IC50', 'apop", take=["measure"]
    ),
    response("drug,A,B\nAfatinib AUC,1.5,3.5\nAfatinib IC50,8,9\n", "rows hold different measures", take=["measure"]),
    response(
        "drug,metric,A,B\nAfatinib,AUC,1.5,3.5\nAfatinib,IC50,8,9\n",
        "different measures",
        options={"repeats": "mean"},
        take=["measure"],
    ),
    response(
        "line,Time (h),Afatinib\nA,48,1.5\nA,72,9\nB,48,3.5\n",
        "'Time (h)'",
        options={"repeats": "mean"},
        take=["where"],
    ),
    response(
        "line,Afatinib\nA,1.5\nB,3.5\nline,Taxol\nA,2.5\nB,4.5\n",
        "side by side",
        TWO_DRUGS,
        mended="line,Afatinib,Taxol\nA,1.5,2.5\nB,3.5,4.5\n",
    ),
    omics(
        "gene,culture,level\nEGFR,A,1.5\nMET,A,2.5\nEGFR,B,3.5\nMET,B,4.5\n",
        "long table",
        take=["id_column", "feature_column"],
    ),
    response(
        "line,thing,AUC\n" + DRUGS,
        "long table",
        TWO_DRUGS,
        options={"repeats": "mean"},
        take=["id_column", "drug_column"],
    ),
    response(
        "line,code,score\n" + LONG.format(7, 8),
        "long table",
        by_line("78", A=[1.5, 2.5], B=[3.5, 4.5]),
        take=["id_column", "drug_column"],
    ),
    omics(
        "line,condition,EGFR,MET\nA,DMSO,1.5,2.5\nA,drug,9,9\nB,DMSO,3.5,4.5\n",
        "differ in",
        options={"repeats": "mean"},
        take=["where"],
    ),
    response(TIMES.format("time"), "differ in the column 'time'", options={"repeats": "mean"}, take=["where"]),
    response(
        TIMES.format("who"),
        "differ in the column 'who'",
        by_line(["Afatinib"], A=[5.25], B=[3.5]),
        options={"repeats": "mean"},
        take=["ignore"],
    ),
    response(METRICS, "different measures", options={"repeats": "mean"}, take=["measure"]),
    response(METRICS, "different measures", options={"measure": "value"}, take=["where"]),
    response(METRICS, "measure= from 'auc', 'ic50'", options={"measure": "x"}, give={"measure": "auc"}),
    response("line,Afatinib AUC,Afatinib IC50\nA,1.5,9\nB,3.5,9\n", "different measures", take=["measure"]),
    response(
        "line,weight,Afatinib\nA,20.5,responder\nB,21.5,non-responder\n",
        "different measures",
        by_line(["Afatinib"], A=[1], B=[0]),
        give={"measure": "classes"},
    ),
    # Long tables
    omics("line,gene,EGFR,MET\nA,KRAS,1.5,2.5\nB,BRAF,3.5,4.5\n", "If the table is a matrix", take=["lines"]),
    response(
        "line,Afatinib,Taxol\nA,sensitive,Resistnat\nB,resistant,sensitive\n", "'Resistnat'", CLASSES, take=["responds"]
    ),
    omics("line,gene,tpm,reads\n" + GENES.replace("\n", ",7\n"), "among 'tpm', 'reads'", give={"measure": "tpm"}),
    response("culture,drug,AUC\n" + DRUGS, "cell lines with id_column=", TWO_DRUGS, give={"id_column": "culture"}),
    response(
        "line,drug,AUC,AUC\nA,d,1,2\n",
        "Keep one",
        TWO_DRUGS,
        options={"measure": "AUC"},
        mended="line,drug,AUC\n" + DRUGS,
    ),
    response("line,drug,AUC\nA,,1.5\n", "Fill them in", TWO_DRUGS, mended="line,drug,AUC\n" + DRUGS),
    response(
        "line,drug,AUC,score\nA,Afatinib,,1.5\nB,Afatinib,,3.5\n",
        "no row has a value",
        options={"measure": "AUC"},
        give={"measure": "score"},
    ),
    omics(CALLS.format("line", "locus"), "genes with feature_column=", MUTATED, give={"feature_column": "locus"}),
    omics(CALLS.format("culture", "gene"), "cell lines with id_column=", MUTATED, give={"id_column": "culture"}),
    omics(
        CALLS.format("line", "gene"),
        "effects: 'missense'",
        MUTATED,
        options={"variants": "x"},
        give={"variants": "missense"},
    ),
    # Doses and classes
    response("line,drug,c,viability\n" + DOSES, "holds doses", AREAS, take=["dose_column"]),
    response(
        "line,drug,dose,viability,study\n" + DOSES.replace("\n", ",a\n") + "A,Afatinib,2,9,b\nA,Afatinib,3,9,b\n",
        "'study'",
        AREAS,
        take=["where"],
    ),
    response(
        "line,drug,dose,viability\n" + DOSES.replace("\n", "00\n"),
        "Divide each by",
        AREAS,
        mended="line,drug,dose,viability\n" + DOSES,
    ),
    response("line,Afatinib,Taxol\nA,CR,SD\nB,PD,PR\n", "which of them respond", CLASSES, take=["responds"]),
    response("line,Afatinib,Taxol\nA,good,poor\nB,poor,good\n", "which of them respond", CLASSES, take=["responds"]),
    response(
        "line,Afatinib,Taxol\nA,CR,SD\nB,PD,PR\n",
        "Choose responds= from",
        CLASSES,
        options={"responds": "CR,RP"},
        give={"responds": "CR,PR"},
    ),
    response("line,Afatinib\nA,1.5\nB,3.5\n", "Leave out responds=", options={"responds": "CR"}, give={"responds": ()}),
    response(
        "line,drug,response\nA,d,sensitive\nA,d,resistant\nB,d,resistant\n",
        "different classes",
        by_line("d", A=[1], B=[0]),
        options={"repeats": "mean"},
        take=["repeats"],
    ),
    # The other tables
    omics(
        WIDE,
        "leave out symbols=",
        options={"symbols": pd.DataFrame({"probe": ["p"], "symbol": ["x"]})},
        give={"symbols": None},
    ),
    omics(
        WIDE,
        "one named 'symbol'",
        options={"symbols": pd.DataFrame({"probe": ["EGFR"], "x": ["E"]})},
        give={"symbols": pd.DataFrame({"probe": ["EGFR"], "symbol": ["E"]})},
    ),
    Case(read_samples, "tissue,group\nlung,A\nskin,B\n", "id_column=", TISSUES, give={"id_column": "group"}),
    Case(read_samples, SAMPLES + "A,skin\n", "Keep one of each", TISSUES, mended=SAMPLES),
    Case(read_samples, "line,tissue,tissue\nA,lung,x\n", "Keep one", TISSUES, mended=SAMPLES),
    Case(read_samples, "line,tissue\n,lung\n", "Give each row an id", TISSUES, mended=SAMPLES),
    Case(read_samples, "line,split\nA,held\n", "Use 'train'", {"A": {"split": "test"}}, mended="line,split\nA,test\n"),
    Case(read_drugs, "molecule,target\nAfatinib,EGFR\n", "drug_column=", TARGETS, give={"drug_column": "molecule"}),
    Case(read_drugs, "drug,hits\nAfatinib,EGFR\n", "target_column=", TARGETS, give={"target_column": "hits"}),
    Case(read_gmt, XLSX, "not a text file", SETS, mended="a\t\tEGFR\n"),
    Case(read_gmt, "a,,EGFR\n", "separated by tabs", SETS, mended="a\t\tEGFR\n"),
    Case(read_gmt, "a\tEGFR\n", "a name, a description", SETS, mended="a\t\tEGFR\n"),
    Case(read_gmt, "a\t\tEGFR\na\t\tMET\n", "Rename one", SETS | {"b": ("MET",)}, mended="a\t\tEGFR\nb\t\tMET\n"),
]


def denied(path):
    raise PermissionError(13, "Permission denied")


def placed(content, path):
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
    made = content(path) if callable(content) else content
    return path if made is None else made


def refusal(case, path):
    source = placed(case.content, path)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match=re.escape(case.message)) as caught:
        if case.patch:
            case.patch(patch)
        case.read(source, **case.options)
    return caught.value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.message)
def test_the_advice_gives_the_right_table(tmp_path, case):
    path = tmp_path / "table"
    message = str(refusal(case, path))
    taken = {name: ast.literal_eval(re.search(rf"\b{name}=('[^']*'|\d+)", message)[1]) for name in case.take}
    assert all(name in message or name in case.options for name in case.give)
    content = case.content if case.mended is None else case.mended
    found = case.read(placed(content, path), **case.options | taken | case.give)
    if case.read is read_gmt:
        assert found == case.table
    elif case.read in (read_samples, read_drugs):
        assert found[list(next(iter(case.table.values())))].to_dict("index") == case.table
    else:
        assert_frame_equal(found, pd.DataFrame.from_dict(case.table, "index", dtype=float), check_like=True)


def test_every_error_of_the_readers_has_a_case(tmp_path):
    pytest.importorskip("anndata")
    frames = (
        traceback.extract_tb(refusal(case, tmp_path / str(at)).__traceback__)[-1] for at, case in enumerate(CASES)
    )
    reached = {(Path(frame.filename).name, frame.lineno) for frame in frames}
    readers = [
        path for path in Path(pcs_drug.io.__file__).parent.glob("*.py") if path.stem not in ("export", "outputs")
    ]
    raised = {
        (path.name, node.lineno)
        for path in readers
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Raise) and "InputError(" in ast.unparse(node)
    }
    assert raised - reached == set()
