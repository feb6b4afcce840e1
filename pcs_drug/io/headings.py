"""The names by which a table's columns are known. They match whatever their case and punctuation."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pcs_drug.data.column_names import ID_COLUMNS, ROLES, SYMBOL_COLUMNS, VAGUE_ID_COLUMNS
from pcs_drug.data.feature_names import gene_id_of
from pcs_drug.data.ids import simplify, without_assay
from pcs_drug.data.measure import meaning_of
from pcs_drug.data.samples import tissue_in_name
from pcs_drug.io.cells import split_unit

DRUG_COLUMNS = (
    "drug_name", "drug", "compound", "compound_name", "cpd_name", "treatment", "treatment_name", "agent", "inhibitor",
    "pert_iname", "pert_name", "perturbagen", "small_molecule", "small_molecule_name", "drugs", "molecule_name",
    "inhibitor_name", "cmpd", "varied_iname",
)  # fmt: skip
DRUG_ID_COLUMNS = (
    "drug_id", "broad_id", "compound_id", "treatment_id", "master_cpd_id", "broad_cpd_id", "cpd_id", "pert_id",
    "improve_drug_id", "pubchem_id", "pubchem_cid", "pubchem", "cid", "chembl_id", "drugbank_id", "nsc", "NSC #",
    "varied_id",
)  # fmt: skip
FEATURE_COLUMNS = (
    "Antibody_Name", "antibody", "Gene stable ID version", "Gene stable ID", "ensembl_gene_id", "ensembl_id", "gene_id",
    "Entrez_Gene_Id", "entrez_id", "entrez", "EGID", "locus_id", "TSS_id", "cluster_id", "probe", "probe_id", "ID_REF",
    "feature", "feature_id", "feature_name", "protein", "protein_id", "uniprot_id", "uniprot", "miRNA", "metabolite",
    "analyte", "transcript_id", "genetic_feature",
)  # fmt: skip
MELTED_COLUMNS = ("variable", "name", "key")  # what melt and pivot_longer call the former column names
# Columns of accession numbers, in which NA cannot be a name.
ACCESSION_COLUMNS = ("ModelID", "DepMap_ID", "COSMIC_ID", "SangerModelID")
VALUE_COLUMNS = ("response", "value", "sensitivity", "dose_response_value")
METRIC_COLUMNS = (
    "metric", "dose_response_metric", "measure", "measurement", "parameter", "readout", "endpoint", "response_type",
    "measure_name", "metric_name", "value_type", "data_type", "standard_type", "statistic", "stat",
)  # fmt: skip
UNIT_COLUMNS = ("unit", "units", "value_unit", "standard_units")
DOSE_UNIT_COLUMNS = ("dose_unit", "dose_units", "conc_unit", "concentration_unit", "pert_dose_unit", *UNIT_COLUMNS)
DEFAULT_FLAGS = ("IsDefaultEntryForModel", "is_default_entry", "is_default")
IDENTITY_FLAGS = ("passed_str_profiling", "passed_str")
SCREEN_COLUMNS = ("dataset", "screen_id", "screen", "study", "dataset_version", "screen_name", "dataset_name", "pset")
# These may name a screen or a pool.
SERIES_COLUMNS = (*SCREEN_COLUMNS, "source", "data_source", "row_name", "culture", "pool")
# These describe a row, even where they hold numbers.
ANNOTATION_COLUMNS = (
    "IsDefaultEntryForMC", "Description", "GENE_title", "transcript_ids", "CpG_sites_hg19", "chr", "chrom",
    "chromosome", "strand", "cytoband", "group_id", "note", "notes", "comment", "comments", "remarks", *DEFAULT_FLAGS,
    *IDENTITY_FLAGS, "Protein.Ids", "Protein.Names", "First.Protein.Description", "N.Sequences", "Protein.Group",
    "N.Proteotypic.Sequences", "FDA status", "Mechanism of action", "SMILES", "Total experiments", "Total probes",
    "Total after quality control",
)  # fmt: skip
# These describe a gene. Of a cell line, they would be measurements.
LOCUS_COLUMNS = (
    "avg_coverage", "fpos", "tpos", "start", "end", "length", "gene_length", "start_position", "end_position",
    "pos", "position",
)  # fmt: skip
SUMMARIES = ("total", "grand total", "sum", "mean", "average", "median")
TOP_DOSE_COLUMNS = re.compile(r"(max|top|highest)(imum)?(conc|concentration|dose)(micromolar|tested)?")
#: Rows that are decoys, contaminants, or the reads that HTSeq and STAR could not give to a gene.
NOT_A_FEATURE = re.compile(
    r"(REV|CON)__|(rev|contam|Cont)_|cRAP-|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)$"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)$"
)
_ANNOTATION = re.compile(r"lineage\d|tenpx\d+peptides")
_LABELS = frozenset(
    simplify(name)
    for names in (ID_COLUMNS, VAGUE_ID_COLUMNS, SYMBOL_COLUMNS, FEATURE_COLUMNS, DRUG_COLUMNS, ANNOTATION_COLUMNS)
    for name in (*names, *DRUG_ID_COLUMNS, *ROLES["tissue"], *ROLES["group"])
)
# These say how well a value is known, or how its curve was fitted.
_STATISTIC = re.compile(
    r"(sd|stdev|stddev|std|se|sem|n)\d?|(st|std|standard)(deviation|err|error)(ofthemean)?|err|error(bar)?|cv|var"
    r"|variance|iqr|(n|no|num|number)?(of)?(reps|replicates|repeats|experiments|obs|points|doses)|numdata|r2|rsq(uared)?"
    r"|rmse|mse|p|pval(ue)?|(95)?ci(95)?(lo|low|lower|hi|high|upper)?|(lower|upper)(95)?(ci|limit|bound)?|hs"
    r"|hill(slope|coefficient)?|slope|top|bottom|fittype|conf(low|high)"
)
_PLUS_MINUS = re.compile(r"±|\+/?-|\(n ?= ?\d+\)")
# These describe a cell line or a drug, not what one does to the other.
_PROPERTY = re.compile(
    r"doublingtime|growthrate|age|no|seedingdensity|mw|mol(ecular)?weight|pubchemsid"
    r"|(min|max|top|highest|lowest)(imum)?(conc|concentration|dose)(micromolar|tested)?"
)
BREAK = re.compile(r" - |[\s_.:(),±]+(?:(?:of|for) )?|(?<=\w)-(?=(?:[IEG][CI]50|AUC|SD|SEM)\b)")
# Rows that differ in one of these are repeats of one measurement.
_REPLICATE = re.compile(
    r"(bio|biological|tech|technical)?(rep|replicate|repeat|run|exp|experiment|plate|well|barcode|batch|date|passage"
    r"|operator|mouse|animal|curve|nlmecurve|nlmeresult)(id|no|number|name)?\d*|notes?|comments?|remarks|id|row|index"
)
# Rows that differ in one of these measure different things.
_CONDITION = re.compile(
    r"((incubation|exposure|treatment)?time|timepoint|duration|hours?|days?)(h|hr|hours|days|unit)?|study|dataset|source|screen|assay|condition|medium"
    r"|platform|treatment"
)
_DOSE = re.compile(
    r"(cpd|drug|pert|final)?(log10|log2|log|ln|l)?(dose|conc|concentration)(log10|log2)?([mun]?m(ol)?)?"
    r"|log(10)?(drug|inhibitor|agonist|compound)([mun]?m)?"
)
_FOOTNOTED = re.compile(r"(?P<name>.+) [a-h]", re.IGNORECASE)

LINE_ID = re.compile(r"ACH[-.]\d{6}(_FAILED_STR)?|SIDM\d{5}|CVCL_\w{4}|DATA\.\d+|GSM\d+", re.IGNORECASE)
# Genes that most panels have, and that name no cell line.
_COMMON_GENES = frozenset({"A1BG", "ACTB", "BRAF", "EGFR", "ERBB2", "GAPDH", "KRAS", "MYC", "PTEN", "TP53", "TSPAN6"})


def are_lines(ids: Sequence[str]) -> bool:
    """Tell whether most of these names have the form of a cell line's id."""
    first = [without_assay(name) for name in ids[:1000]]
    return 2 * sum(bool(LINE_ID.fullmatch(name) or tissue_in_name(name)) for name in first) > len(first)


def are_genes(ids: Sequence[str]) -> bool:
    """Tell whether most of these names have the form of a gene's id, or any is a well-known gene."""
    first = ids[:1000]
    with_ids = sum(bool(gene_id_of(name)) or name.lower().startswith("hsa-") for name in first)
    return 2 * with_ids > len(first) or not _COMMON_GENES.isdisjoint(map(str.upper, ids))


@lru_cache(2**12)
def _key(name: str) -> str:
    return simplify(split_unit(name)[0] or name)


def is_label(name: str) -> bool:
    """Tell whether a column of this name holds ids or annotations, even if they are numbers."""
    key = simplify(name)
    return key in _LABELS or bool(_ANNOTATION.fullmatch(key))


def without_footnotes(header: Sequence[str]) -> list[str]:
    """Return a header without the letters that refer to footnotes, as CellMiner's do.

    >>> without_footnotes(["Gene name d", "Start f", "A549"]), without_footnotes(["Drug a", "Drug b"])
    (['Gene name', 'Start', 'A549'], ['Drug a', 'Drug b'])
    """
    matches = filter(None, map(_FOOTNOTED.fullmatch, header))
    bare = {match[0]: match["name"] for match in matches}
    known = [name for name in bare.values() if is_label(name) or name.lower() in LOCUS_COLUMNS]
    return [bare.get(name, name) for name in header] if len(set(known)) == len(known) > 1 else list(header)


def is_measure(name: str) -> bool:
    """Tell whether a name is that of a well-known measure of response."""
    return bool(meaning_of(name) or meaning_of(split_unit(name)[0]))


def is_logged(name: str) -> bool:
    """Tell whether a measure is on a log scale, where a change of unit is not a factor."""
    return bool(re.search(r"(?<![a-z])(n?log|ln|lconc|p(?=[ieg][ci]50))", name.lower()))


def is_statistic(name: str) -> bool:
    """Tell whether this is the name of how well a value is known, as SD and n are."""
    bare = _PLUS_MINUS.sub("", name).strip()
    extreme = bare in ("min", "max", "Min", "Max")  # MAX is a gene
    return bool(extreme or _STATISTIC.fullmatch(_key(bare))) if bare else bool(name)


def spread_of(name: str) -> list[str]:
    """Return what a name may be the spread of, if it starts or ends with a statistic.

    >>> spread_of("Erlotinib SD"), spread_of("SE_IC50"), spread_of("SD-208")
    (['Erlotinib'], ['IC50'], [])
    """
    halves = [(name[: gap.start()], name[gap.end() :]) for gap in BREAK.finditer(name)]
    return [rest for pair in halves for rest, part in (pair, pair[::-1]) if rest and is_statistic(part)]


def is_property(name: str) -> bool:
    """Tell whether a column of this name describes a cell line or a drug, as a doubling time does."""
    return bool(_PROPERTY.fullmatch(_key(name)))


def is_replicate(name: str) -> bool:
    """Tell whether a column of this name tells repeats of one measurement apart."""
    return bool(_REPLICATE.fullmatch(_key(name)))


def is_condition(name: str) -> bool:
    """Tell whether a column of this name tells different experiments apart."""
    return bool(_CONDITION.fullmatch(_key(name))) or is_dose(name)


def is_dose(name: str) -> bool:
    """Tell whether a column of this name holds doses."""
    return bool(_DOSE.fullmatch(_key(name)))
