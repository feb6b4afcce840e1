"""Mutations as 0 and 1, from a list such as a MAF or from the words in a matrix."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from pcs_drug.data.ids import simplify
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.io import headings
from pcs_drug.io.cells import EFFECT, Cell, describes_variant, is_value
from pcs_drug.io.header import is_number
from pcs_drug.io.long import LongTable
from pcs_drug.io.long_columns import Keys, free_columns
from pcs_drug.io.reading import Reading
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import is_yes, levels, marked
from pcs_drug.wording import count, some

_EFFECT_COLUMNS = (
    "Variant_Classification", "VariantInfo", "Consequence", "One_Consequence", "MolecularConsequence", "effect",
    "Mutation Description", "ExonicFunc.refGene", "ExonicFunc.refGeneWithVer", "ExonicFunc.knownGene",
    "ExonicFunc.ensGene", "variant_effect", "mutation_type", "variant_class", "classification",
    "Variant_annotation", "variant_type", "Func.refGene", "Func.refGeneWithVer", "Func.knownGene", "Func.ensGene",
    "ANN[*].EFFECT", "VepImpact", "IMPACT",
)  # fmt: skip
_CHANGE_COLUMNS = (
    "ProteinChange", "HGVSp_Short", "HGVSp", "protein_mutation", "aa_mutation", "Mutation AA", "AAChange",
    "Amino_Acid_Change", "mutation", "variant", "alteration", "cdna_mutation", "DNAChange", "cDNA_Change", "HGVSc",
)  # fmt: skip
# These may hold numbers, and still only a variant has them.
_CALL_COLUMNS = ("Alt", "Tumor_Seq_Allele2", "Reference_Allele", "AF", "VAF", "allele_frequency")
_PLACE_COLUMNS = ("Pos", "position")  # a methylated site has one too
# Effects that leave the protein as it is, in the words of MAF, Sequence Ontology, COSMIC and ANNOVAR.
_SILENT = re.compile(
    r"(substitutioncoding)?silent|synonymous.*|(stop|start)retained.*|intron.*|(3|5|three|five)(prime)?(utr|flank).*"
    r"|utr[35]?|igr|intergenic.*|(up|down)stream.*|(linc)?rna|ncrna.*|noncoding.*|nc(transcript|variant).*|maturemirna.*"
    r"|spliceregion.*|splicepolypyrimidine.*|splicedonor(region|5thbase).*|nmdtranscript.*|regulatory.*|tfb.*"
    r"|coding(sequence|transcript)variant|incompleteterminalcodon.*|intragenic.*|targetedregion|low|modifier"
)
_TRUNCATING = re.compile(
    r"(?!non(frameshift|damaging)).*(frameshift|nonsense|stopgain|startlos|esssplice|damaging).*|startcodon.*|splicing"
    r"|splice(site|acceptor.*|donor(variant)?)|translationstartsite|transcriptablation|exonloss.*|featuretruncation"
)
_BETWEEN_TERMS = re.compile(r"[&,;|+]")
# Calls that the file itself disowns, by the column that says so.
_FLAGGED: dict[str, Callable[[str], bool]] = {
    "Mutation_Status": lambda cell: simplify(cell) in ("germline", "wildtype"),
    "Validation_Status": lambda cell: simplify(cell) in ("invalid", "wildtype"),
    "FILTER": lambda cell: simplify(cell) != "pass" and not is_missing(cell),
}
_SAME_RESIDUE = re.compile(r"(p\.)?\(?([A-Z*]|[A-Z][a-z]{2})\d+(\2|=|%3D)\)?|p\.\(?=\)?")
_TRUNCATED = re.compile(r"fs|\d(\*|Ter|X)\)?$|splice")
_NO_GENE = {"", "Unknown", "NONE", "-", "."}
_WILD_TYPE = ("wt", "wildtype", "none", "nomutation", "notmutated", "negative", "neutral", "diploid", "normal")


def _describing(table: FileTable, names: tuple[str, ...], looks: Callable[[str], object]) -> list[int]:
    """Return the columns that have one of these names and hold descriptions, or else whose cells mostly look so."""

    def holds_values(at: int) -> bool:
        return table.has_values(at) and all(is_value(cell) or is_missing(cell) for cell in table.preview(at))

    named = [at for at in table.find_all(names) if not holds_values(at)]
    first = enumerate(zip(table.header[:200], table.head[0], strict=False))
    unknown = (at for at, (name, cell) in first if not is_number(cell) and not headings.is_label(name))
    return named or [at for at in unknown if _mostly(table, at, looks)][:1]


def _mostly(table: FileTable, column: int, looks: Callable[[str], object]) -> bool:
    return 2 * sum(bool(looks(cell)) for cell in table.preview(column)) > len(table.head)


def _effects_and_changes(table: FileTable) -> tuple[list[int], list[int]]:
    changes = _describing(table, _CHANGE_COLUMNS, lambda cell: cell.startswith("p."))[:1]
    return _describing(table, _EFFECT_COLUMNS, EFFECT.search)[:2], changes


def is_mutation_list(table: FileTable, keys: Keys, reading: Reading) -> bool:
    """Tell whether the rows are variants. If not, ``variants=`` makes no sense."""
    found = _lists_variants(table, keys, reading)
    if not found and list(reading.variants) != ["nonsilent"]:
        raise InputError(f"{table.record.topic} is not a list of mutations. Leave out variants=.")
    return found


def _lists_variants(table: FileTable, keys: Keys, reading: Reading) -> bool:
    """Tell whether the rows describe a variant, or only name a line and a gene."""
    if reading.measure or reading.lines:
        return False
    effects, changes = _effects_and_changes(table)
    calls, places = table.find_all(_CALL_COLUMNS), table.find_all(_PLACE_COLUMNS)
    if keys.lines and keys.items:
        free = free_columns(table, keys, reading)
        cells = (cell for at in effects + changes for cell in table.preview(at))
        if calls or any(map(describes_variant, cells)):
            return True
        return not any(map(table.is_measured, free)) if effects or changes or places else not free
    if keys.lines + keys.items and sum(map(bool, (effects, changes, calls + places))) > 1:
        option = "genes with feature_column=" if keys.lines else "cell lines with id_column="
        raise InputError(
            f"{table.record.topic} looks like a list of mutations. Name its column of {option}: "
            f"{some(table.header, 25)}. If it is a matrix, state which way round it is with lines=."
        )
    return False


def read_mutations(table: FileTable, keys: Keys, reading: Reading) -> pd.DataFrame:
    """Return 1 where a line has a variant that counts in a gene, and 0 where it has none."""
    variants = list(reading.variants)
    effect, change = _effects_and_changes(table)
    flag = table.find_all(variants)[:1] if len(variants) == 1 else []
    overruled = set(map(table.require, [*reading.ignore, *reading.where]))
    checks = {at: test for name, test in _FLAGGED.items() for at in table.find_all([name]) if at not in overruled}
    long = LongTable(table, Keys(keys.lines, keys.items[:1]), reading, [*effect, *change, *flag, *checks])
    effects, changes = ([long.labels[at] for at in columns] for columns in (effect, change))
    counts = np.ones(len(long.line), dtype=bool)
    for cells in effects + changes:
        counts &= ~marked(cells, lambda cell: simplify(cell) in _WILD_TYPE)
    for at, test in checks.items():
        counts &= ~_flagged(long, at, test)
    n_variants = int(counts.sum())
    if flag:
        counts &= marked(long.labels[flag[0]], is_yes)
    elif variants != ["all"]:
        counts &= _counted(variants, effects, changes, long)
    long.record.note(
        f"Counted {counts.sum():,} of {count(n_variants, 'variant')} as mutations, by the rule "
        f"variants={','.join(variants)!r}{', so silent ones do not count' if variants == ['nonsilent'] else ''}.",
        [name for cells in effects for name in levels(cells[~counts]) if name],
        why="A variant that leaves the protein as it is would hide the effect of those that change it.",
        by="default" if variants == ["nonsilent"] else "user",
    )
    lines = pd.Index(long.all_lines).get_indexer(long.line.categories)[long.line.codes]
    listed = pd.Series(long.item.categories).str.split(";").explode()  # ANNOVAR lists the genes that overlap
    listed = listed[~listed.isin(_NO_GENE)]
    columns, genes = pd.factorize(listed, sort=True)
    calls = pd.DataFrame({"row": lines[counts], "item": long.item.codes[counts]})
    calls = calls.merge(pd.DataFrame({"item": listed.index, "column": columns}))
    values = np.zeros((len(long.all_lines), len(genes)))
    values[calls["row"], calls["column"]] = 1
    frame = pd.DataFrame(values, long.all_lines, genes.tolist(), copy=False)
    long.note("0 or 1 for each gene", "mutation list", frame)
    long.record.note("A cell line that the list does not name is unknown, not wild type.", stage="collection")
    return frame


def _flagged(long: LongTable, column: int, test: Callable[[str], bool]) -> np.ndarray:
    """Mark, and record, the calls that a column says are not real somatic variants."""
    name, cells = long.table.header[column], long.labels[column]
    flagged = marked(cells, test)
    if flagged.all():
        raise InputError(
            f"{long.record.topic}: every variant is flagged in the column {name!r}, as {some(levels(cells))}. To count "
            f"them all the same, use ignore={name!r}."
        )
    if flagged.any():
        long.record.note(
            f"Did not count {count(flagged.sum(), 'variant')} flagged in {name}.",
            levels(cells[flagged]),
            why=f"They are germline, or failed a check. To count them, read the file with ignore={name!r}.",
        )
    return flagged


def as_call(word: str) -> Cell | None:
    """Return what a letter, a tick or a variant means in a matrix of mutations."""
    silent = _is_silent(word) and re.search(r"(?i)silent|synon|utr|intron|flank|splice", word)
    if word in ("F", "N") or silent or _SAME_RESIDUE.fullmatch(word):
        return Cell(word, "0", truth=True)
    return Cell(word, "1", truth=True) if word in ("T", "Y", "x", "X", "+", "✓") or describes_variant(word) else None


def _is_silent(cell: str) -> bool:
    return bool(cell) and all(map(_SILENT.fullmatch, _terms(cell)))


def _terms(cell: str) -> list[str]:
    return [simplify(term) for term in _BETWEEN_TERMS.split(cell) if term.strip()]


def _counted(
    variants: list[str], effects: list[pd.Categorical], changes: list[pd.Categorical], long: LongTable
) -> np.ndarray:
    nothing = np.zeros(len(long.line), dtype=bool)
    if variants == ["nonsilent"]:
        silent = [marked(cells, _is_silent) for cells in effects]
        same = [marked(cells, _SAME_RESIDUE.fullmatch) for cells in changes]
        # A change at a splice site may keep its residue and still break the protein.
        return ~np.any([nothing, *silent, *same], axis=0) | _truncating(effects, [], nothing)
    if variants == ["truncating"] and (effects or changes):
        return _truncating(effects, changes, nothing)
    present = sorted(
        {term for cells in effects for cell in levels(cells) for term in _BETWEEN_TERMS.split(cell)} - {""}
    )
    wanted = set(map(simplify, variants))
    if not wanted or not wanted <= set(map(simplify, present)):
        raise InputError(
            f"{long.record.topic} has no variants that are {some(variants)}. Set variants= to 'nonsilent', 'all', the "
            f"name of a column of TRUE and FALSE, or some of its effects: {some(present, 25)}."
        )
    return np.any([marked(cells, lambda cell: wanted.intersection(_terms(cell))) for cells in effects], axis=0)


def _truncating(effects: list[pd.Categorical], changes: list[pd.Categorical], nothing: np.ndarray) -> np.ndarray:
    by_effect = [marked(cells, lambda cell: any(map(_TRUNCATING.fullmatch, _terms(cell)))) for cells in effects]
    return np.any([nothing, *by_effect, *(marked(cells, _TRUNCATED.search) for cells in changes)], axis=0)
