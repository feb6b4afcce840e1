"""The layouts of well-known sources, as rows of data, and the dispatcher that picks a table's reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pcs_drug.data.ids import NCI_PANELS
from pcs_drug.io.long_columns import Keys, find_keys
from pcs_drug.io.reading import Reading
from pcs_drug.io.table import FileTable


class Layout(NamedTuple):
    """A shape of table: how to tell it, and how to read it as cell lines by drugs or features."""

    fits: Callable[[FileTable, Keys, Reading], object]
    read: Callable[[FileTable, Keys, Reading], pd.DataFrame]


def dispatch(layouts: Sequence[Layout], table: FileTable, reading: Reading) -> pd.DataFrame:
    """Read a table as the first of the layouts that fits it."""
    keys = find_keys(table, reading, screen_of(table).lines if reading.noun == "drug" else ())
    layout = next(layout for layout in layouts if layout.fits(table, keys, reading))
    return layout.read(table, keys, reading)


@dataclass(frozen=True)
class KnownScreen:
    """A source's table of responses.

    Attributes
    ----------
    signature
        Columns that it always has.
    measure
        The column to read by default.
    lines
        Its columns of cell lines, best first.
    high, low
        Measures whose names do not tell the direction, and in which this source's sensitive lines are high, or low.
    """

    name: str
    signature: tuple[str, ...]
    measure: str = ""
    lines: tuple[str, ...] = ()
    high: tuple[str, ...] = ()
    low: tuple[str, ...] = ()


_GDSC_LOW = ("AUC_PUBLISHED", "Z_SCORE")
_PHARMACOGX_HIGH = ("auc_recomputed", "auc_published")
SCREENS = (
    KnownScreen("CCLE drug table", ("CCLE Cell Line Name", "Compound", "ActArea"), "ActArea"),
    KnownScreen("GDSC table", ("DRUG_ID", "LN_IC50"), "LN_IC50", ("COSMIC_ID", "SANGER_MODEL_ID"), low=_GDSC_LOW),
    KnownScreen("PharmacoGx table", ("aac_recomputed",), "aac_recomputed"),  # beside it, an AUC may be 1 - AAC
    KnownScreen("PharmacoGx table", ("drugid", "auc_recomputed"), "auc_recomputed", high=_PHARMACOGX_HIGH),
    KnownScreen("PharmacoGx table", ("treatmentid", "auc_recomputed"), "auc_recomputed", high=_PHARMACOGX_HIGH),
    KnownScreen("GDSC table", ("DRUG_ID", "IC50_PUBLISHED", "AUC_PUBLISHED"), "AUC_PUBLISHED", low=_GDSC_LOW),
    KnownScreen("GDSC table", ("DRUG_ID", "COSMIC_ID"), low=_GDSC_LOW),
    KnownScreen("PRISM table", ("broad_id", "depmap_id", "auc"), "auc"),
    KnownScreen("PRISM table", ("varied_iname", "auc"), "auc"),
    KnownScreen("CTRP table", ("area_under_curve",), "area_under_curve"),
    KnownScreen("table of GR values", ("GRvalue",), "GRvalue"),
    KnownScreen("NCI-60 table", ("NSC", "AVERAGE_GIPRCNT"), "AVERAGE_GIPRCNT", ("CELL_NAME",)),
    KnownScreen("NCI-60 table", ("NSC", "NLOGGI50"), "NLOGGI50"),
    KnownScreen("NCI-60 table", ("NSC", "LOG_HI_CONCENTRATION", "AVERAGE"), "AVERAGE", low=("AVERAGE",)),
    KnownScreen("CellMiner table", ("NSC #", "FDA status"), high=("response", "z score")),
    KnownScreen("long table", ()),
)


def screen_of(table: FileTable) -> KnownScreen:
    """Return the source whose columns a table has. The last stands for any other."""
    return next(screen for screen in SCREENS if table.has_all(screen.signature))


@dataclass(frozen=True)
class KnownMatrix:
    """A program's matrix, which has a row for each protein, gene or drug, and columns of several kinds.

    Attributes
    ----------
    signature
        Columns that it always has.
    keys
        The columns that name a row, best first. The next one stands in where a cell is empty.
    values
        Patterns for the names of the columns of values, best first. Each has a group for the cell line.
    rejects
        Columns in which a mark means a decoy or a contaminant.
    intensities
        Whether 0 means that the protein was not quantified.
    """

    name: str
    signature: tuple[str, ...]
    keys: tuple[str, ...]
    values: tuple[str, ...]
    rejects: tuple[str, ...] = ()
    intensities: bool = False
    noun: str = "feature"


_NCI_LINE = rf"((?:{'|'.join(NCI_PANELS)})[:.].+)"
_RUN = r"(?:.*[\\/])?(.+?)"
_RAW_FILE = r"(?:\.(?:raw|mzML|d|wiff|dia|htrms))+"
MATRICES = (
    KnownMatrix(
        "MaxQuant table",
        (),
        ("Gene names", "Gene name", "Gene", "Genes", "Majority protein IDs", "Protein IDs"),
        ("LFQ intensity (.+)", "Reporter intensity corrected (.+)", "iBAQ (?!peptides)(.+)", "Intensity (.+)"),
        ("Reverse", "Decoy", "Potential contaminant", "Contaminant", "Only identified by site"),
        intensities=True,
    ),
    KnownMatrix(
        "FragPipe table",
        (),
        ("Gene", "Gene Names", "Protein ID", "Protein"),
        (
            "(.+) MaxLFQ Intensity",
            "(.+) MaxLFQ Total Intensity",
            "(?!Total|Unique|Razor|Combined|Reference)(.+?)(?<!Unique)(?<!Total)(?: Razor)? Intensity",
        ),
        intensities=True,
    ),
    KnownMatrix(
        "DIA-NN table",
        ("Protein.Group",),
        ("Genes", "Protein.Group", "Protein.Ids"),
        (_RUN + _RAW_FILE, _RUN),
        intensities=True,
    ),
    KnownMatrix("DIA-NN table", (), ("Genes",), (_RUN + _RAW_FILE,), intensities=True),
    KnownMatrix(
        "Spectronaut table",
        (),
        ("PG.Genes", "PG.ProteinGroups", "PG.ProteinAccessions"),
        (rf"(?:\[\d+] )?(.+?)(?:{_RAW_FILE})?\.PG\.Quantity",),
        intensities=True,
    ),
    KnownMatrix("CellMiner table", (), ("Gene name", "Probe id", "Identifier"), (_NCI_LINE,)),
    KnownMatrix("CellMiner table", ("Probe id", "Entrez gene id", "Start"), ("Gene name", "Probe id"), ("(.+)",)),
    KnownMatrix("CellMiner table", ("NSC #",), ("Drug name", "NSC #"), (_NCI_LINE,), noun="drug"),
)

#: Columns that only a table of copy-number segments has: DNAcopy's, GDC's, DepMap's, GATK's, ASCAT's and CNVkit's.
SEGMENTS = (
    ("seg.mean",), ("loc.start", "loc.end"), ("Segment_Mean",), ("Num_Probes", "Start"), ("SEGMENT_COPY_NUMBER",),
    ("MEAN_LOG2_COPY_RATIO",), ("nMajor", "nMinor"), ("Major_Copy_Number", "Start"), ("start", "end", "log2", "probes"),
)  # fmt: skip
