"""The usual names of the columns about a cell line or a gene, best first. Case and punctuation do not matter."""

from collections.abc import Iterable, Sequence

from pcs_drug.data.ids import simplify

ID_COLUMNS = (
    "ModelID", "CCLE_ID", "DepMap_ID", "CCLE Cell Line Name", "CCLEName", "COSMIC_ID", "COSMIC identifier",
    "SangerModelID", "cell_line", "cell_line_id", "cell_id", "sample_id", "CellLineName", "ccl_name",
    "Primary Cell Line Name", "StrippedCellLineName", "cell_line_display_name", "model_name", "sample_name",
    "Tumor_Sample_Barcode", "sample", "line", "cell", "model", "cell_lines", "cell_name", "line_id", "line_name",
    "organoid", "Broad_ID", "ARXSPAN_ID", "RRID", "cellosaurus_id", "COSMIC", "master_ccl_id", "ProfileID",
    "SequencingID", "ModelConditionID", "Sample_title", "IND", "CVCL", "CVCL_ID", "Cellosaurus", "Sanger_ID", "CCLE",
)  # fmt: skip
VAGUE_ID_COLUMNS = ("id", "name", "alias")
SYMBOL_COLUMNS = (
    "Target_Genes", "gene_symbol", "gene_symbols", "symbol", "hgnc_symbol", "Hugo_Symbol", "Approved symbol",
    "pr_gene_symbol", "gene_name", "gene_names", "external_gene_name", "gene", "genes", "Gene.refGene",
    "Gene.refGeneWithVer", "Gene.knownGene", "Gene.ensGene", "ANN[*].GENE", "PG.Genes",
)  # fmt: skip
ROLES = {
    "tissue": (
        "tissue", "OncotreeLineage", "lineage", "Site_Primary", "primary_site", "primary_tissue", "TISSUE_FACTOR",
        "GDSC Tissue descriptor 1", "lineage_1", "ccle_primary_site", "tissue_name", "tissue_id", "tissue_of_origin",
        "cancer_type", "tumor_type", "tumour_type", "tissue_type", "tumor_tissue_site", "tissue:ch1", "organ",
        "primary_disease", "panel_name", "TCGA_DESC", "panel",
    ),
    "group": ("group", "PatientID", "patient"),
    "split": ("split",),
}  # fmt: skip


def find_columns(header: Sequence[str], names: Iterable[str]) -> list[int]:
    """Return the positions of the named columns, in the order of ``names``, whatever their case and punctuation."""
    position = {simplify(label): at for at, label in reversed(list(enumerate(header)))}
    return [position[key] for key in dict.fromkeys(map(simplify, names)) if key in position]
