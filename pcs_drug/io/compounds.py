"""Read a table of drugs with their targets and pathways."""

import re
from collections.abc import Iterable

import pandas as pd

from pcs_drug.data.samples import label_of
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.io.formats import TableLike, open_table
from pcs_drug.io.headings import DRUG_COLUMNS, DRUG_ID_COLUMNS
from pcs_drug.wording import count, some

_NAME_COLUMNS = (*DRUG_COLUMNS, "name", "product_name", *DRUG_ID_COLUMNS)
_COLUMNS = {
    "target": (
        "target", "targets", "putative_target", "gene_symbol_of_protein_target", "GeneSymbolOfTargets", "target_genes",
        "target_gene", "gene_target", "gene_targets", "drug_target", "drug_targets", "repurposing_target",
        "primary_target", "nominal_target", "molecular_target",
    ),
    "pathway": (
        "pathway", "target_pathway", "pathway_name", "pathways", "moa", "mechanism_of_action", "mechanism",
        "mode_of_action", "target_or_activity_of_compound", "TargetOrMechanism", "Targeted process/pathway",
        "drug_class", "class",
    ),
    "synonyms": ("synonyms", "synonym", "aliases", "alias", "other_names", "alternative_names", "brand_name"),
}  # fmt: skip
# A response may name a drug by one of these. Plain numbers are left out, as each screen has its own.
_ACCESSION_COLUMNS = ("broad_id", "broad_cpd_id", "pert_id", "chembl_id", "drugbank_id")
_BETWEEN_ENTRIES = re.compile(r"[;|]|,(?!\d)")  # not the comma of 1,3-dipropyl


def read_drugs(
    path: TableLike,
    *,
    drug_column: str | None = None,
    target_column: str | None = None,
    pathway_column: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    r"""Read what is known of each drug: its targets, its mechanism and its other names.

    It takes GDSC's table of compounds, the Drug Repurposing Hub's, PRISM's table of responses, or your own.

    Parameters
    ----------
    path
        A text, Excel or Parquet file, or a DataFrame laid out like one.
    drug_column, target_column, pathway_column
        These columns, if their names are unusual.
    header, sheet, encoding
        As in `read_omics`.

    Returns
    -------
    DataFrame
        ``target``, ``pathway`` (or mechanism) and ``synonyms`` by drug name, as text with ``", "`` between entries, or
        NaN. A drug that has several rows gets the entries of them all.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pcs_drug as pcs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "compounds.csv")
    ...     _ = path.write_text("DRUG_NAME,TARGET,TARGET_PATHWAY\nLapatinib,EGFR;ERBB2,EGFR signaling\n")
    ...     pcs.read_drugs(path)[["target", "pathway"]]
                    target         pathway
    Lapatinib  EGFR, ERBB2  EGFR signaling
    """
    table = open_table(path, encoding, sheet, header)
    drugs = table.require(drug_column) if drug_column else table.find(*_NAME_COLUMNS)
    if drugs is None and not table.header[0] and not table.is_row_counter(0):
        drugs = 0
    stated = {"target": target_column, "pathway": pathway_column, "synonyms": None}
    found = {
        role: [table.require(name)] if name else table.find_all(_COLUMNS[role])[:1] for role, name in stated.items()
    }
    if drugs is None or not any(found.values()):
        option = "drugs with drug_column=" if drugs is None else "targets with target_column= (or pathway_column=)"
        raise InputError(f"{table.record.topic}: name the column of {option}: {some(table.header, 25)}.")
    found["synonyms"] += [at for at in table.find_all(_ACCESSION_COLUMNS) if at != drugs]
    columns, _ = table.read(sorted({drugs}.union(*found.values())))
    rows = pd.DataFrame(columns).drop_duplicates().astype(object)  # PRISM repeats a drug for each cell line
    spellings: dict[str, str] = {}
    cells: dict[str, dict[str, list[str]]] = {}
    for row in rows.to_dict("records"):
        if label_of(row[drugs]):
            name = spellings.setdefault(row[drugs].casefold(), row[drugs])
            for role, positions in found.items():
                cells.setdefault(role, {}).setdefault(name, []).extend(row[at] for at in positions)
    entries = {role: {name: _entries(each) for name, each in cells.get(role, {}).items()} for role in found}
    frame = pd.DataFrame(entries, dtype=object)
    table.record.note(f"Read the targets and pathways of {count(len(frame), 'drug')}.", stage="collection")
    return table.record.attach(frame.where(frame != ""))


def _entries(cells: Iterable[str]) -> str:
    """Join what some cells list, once each."""
    entries = (entry.strip() for cell in cells for entry in _BETWEEN_ENTRIES.split(cell))
    return ", ".join(dict.fromkeys(entry for entry in entries if not is_missing(entry)))
