"""Readable labels for raw names, and the other names under which a gene or a drug is known.

A label is for reading only: every table keeps the raw name.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import pandas as pd

from pcs_drug.data import aliases
from pcs_drug.data.feature_names import gene_id_of, symbols_of
from pcs_drug.data.ids import simplify, without_id

#: Most names are a bare symbol, or one with its id as DepMap has it.
_PLAIN = re.compile(r"([A-Za-z0-9]+)(?: \(\d+\))?")
#: GDSC's regions, as they are published or as R rewrote them: ``gain:cnaPANCAN124 (EGFR)``.
_REGION = re.compile(r"(?P<change>gain|loss)[.:_](?P<region>cna[A-Za-z]+\d+)[ .(_]*(?P<genes>.*?)[.)_]*")
_EVENT = re.compile(r"(?P<gene>.+)[_:. ](?P<event>mut|amp|del|homdel|gain|loss|fusion)", re.IGNORECASE)
_EVENTS = {"mut": "mutation", "amp": "amplification", "del": "deletion", "homdel": "deletion"}
#: The endings of the labels of changes in copy number.
COPY_CHANGES = (" gain", " loss", " amplification", " deletion")
_FUSIONS = ("BCR-ABL", "EWSR1-FLI1", "EWSR1-X")  #: GDSC lists these among its mutations
_ANTIBODY_STATUS = re.compile(r"\s*_Caution$")
_PHOSPHOSITE = re.compile(r"[_ ]p([STY]\d+(?:_[STY]\d+)*)$")
_CLONE = re.compile(r"\s*\(.*\)$")
_SYMBOL = re.compile(r"(?!(MUT|AMP|DEL|GAIN|LOSS|CNV|CN|FUSION|EXPR?|RNA|GENE)$)[A-Z][A-Z0-9-]+")
_COLUMNS = {"day4day1ratio": "growth from day 1 to day 4", "msifactor": "MSI", "mediafactor": "medium"}
_LONGEST_ACRONYM = 5
_SHORT_WORDS = re.compile(
    "AND|OF|LUNG|SKIN|BONE|LIVER|OVARY|BLOOD|BRAIN|COLON|LARGE|SMALL|SOFT|UPPER|TRACT|GLAND|RATE|TIME"
)


def feature_label(name: str) -> str:
    """Return a feature's name as a biologist would write it.

    Examples
    --------
    >>> feature_label("gain.cnaPANCAN301..CDK12.ERBB2.MED24."), feature_label("loss.cnaPANCAN9")
    ('CDK12/ERBB2/MED24 gain', 'region cnaPANCAN9 loss')
    >>> [feature_label(name) for name in ("HER2_pY1248_Caution", "BRAF_mut", "BCR.ABL_mut", "TSPAN6 (7105)")]
    ['phospho-HER2 (Y1248)', 'BRAF mutation', 'BCR-ABL fusion', 'TSPAN6']
    """
    plain = _PLAIN.fullmatch(name)
    if plain:
        return plain[1]
    region = _REGION.fullmatch(name)
    if region:
        genes = "/".join(_region_genes(region)) or f"region {region['region']}"
        return f"{genes} {region['change']}"
    event = _EVENT.fullmatch(name)
    if event:
        gene = feature_label(event["gene"].replace(".", "-"))
        kind = "fusion" if gene in _FUSIONS else event["event"].lower()
        return f"{gene} {_EVENTS.get(kind, kind)}"
    if gene_id_of(name):
        return "/".join(symbols_of(name))
    protein = _ANTIBODY_STATUS.sub("", name)
    site = _PHOSPHOSITE.search(protein)
    if site:
        return f"phospho-{protein[: site.start()].replace('_', ' ')} ({site[1].replace('_', '/')})"
    return " ".join(protein.replace("_", " ").split()) or name


def feature_labels(names: Sequence[str]) -> list[str]:
    """Label the features of one table. Those that would get the same label keep their names.

    >>> feature_labels(["TP53 (7157)", "TP53|7157", "KRAS_mut"])
    ['TP53 (7157)', 'TP53|7157', 'KRAS mutation']
    """
    labels = [feature_label(name) for name in names]
    uses = Counter(labels)
    return [label if uses[label] == 1 else name for name, label in zip(names, labels, strict=True)]


def plain_label(name: str) -> str:
    """Return the name of a tissue or a sample column in ordinary words. Acronyms keep their capitals.

    >>> [plain_label(name) for name in ("LARGE_INTESTINE", "lung_NSCLC", "DAY4DAY1RATIO")]
    ['large intestine', 'lung NSCLC', 'growth from day 1 to day 4']
    """
    if simplify(name) in _COLUMNS:
        return _COLUMNS[simplify(name)]
    words = name.replace("_", " ").split()
    return " ".join(word.lower() if _is_shouted(word) else word for word in words) or name


def line_labels(samples: pd.DataFrame) -> dict[str, str]:
    """Return the name by which to show each cell line: its id, unless the sample table has DepMap's name for it.

    >>> line_labels(pd.DataFrame({"CellLineName": ["A-375", None]}, ["ACH-000219", "ACH-000002"]))
    {'ACH-000219': 'A-375', 'ACH-000002': 'ACH-000002'}
    """
    names = samples.get("CellLineName", pd.Series(None, samples.index))
    return {line: name if isinstance(name, str) and name else line for line, name in names.items()}


def official_symbol(name: str) -> str:
    """Return the gene symbol for a well-known other name of a gene or its protein, or else the name as it is.

    >>> official_symbol("her2"), official_symbol("PI3Kalpha"), official_symbol("KRAS")
    ('ERBB2', 'PIK3CA', 'KRAS')
    """
    return _groups(aliases.GENES).get(simplify(name), (name,))[0]


def drug_names(name: str) -> tuple[str, ...]:
    """Return all known names of a drug, its generic name first.

    >>> drug_names("AZD6244")
    ('selumetinib', 'AZD6244', 'ARRY-142886')
    """
    return _groups(aliases.DRUGS).get(simplify(without_id(name)), (name,))


def genes_in(name: str) -> tuple[str, ...]:
    """Return the symbols of the genes that a feature's name speaks of.

    >>> genes_in("gain.cnaPANCAN301..CDK12.ERBB2.MED24."), genes_in("HER2_pY1248_Caution"), genes_in("BCR.ABL_mut")
    (('CDK12', 'ERBB2', 'MED24'), ('ERBB2',), ('BCR', 'ABL1'))
    >>> genes_in("B-Raf_pS445"), genes_in("HLA.A_mut"), genes_in("loss.cnaPANCAN9")
    (('BRAF',), ('HLA-A',), ())
    """
    plain = _PLAIN.fullmatch(name)
    if plain:
        return (official_symbol(plain[1]),)
    region = _REGION.fullmatch(name)
    if region:
        return tuple(map(official_symbol, _region_genes(region)))
    event = _EVENT.fullmatch(name)
    if event:
        gene = event["gene"].replace(".", "-")
        partners = gene.split("-") if gene in _FUSIONS or event["event"].lower() == "fusion" else [gene]
        return tuple(symbol for partner in partners if len(partner) > 1 for symbol in genes_in(partner))
    return tuple(dict.fromkeys(gene for symbol in symbols_of(name) for gene in _genes_of_protein(symbol)))


def _genes_of_protein(name: str) -> list[str]:
    protein = _CLONE.sub("", _PHOSPHOSITE.sub("", _ANTIBODY_STATUS.sub("", name)))
    if simplify(protein) in _groups(aliases.GENES):
        return [official_symbol(protein)]
    parts = re.split(r"[_.:;,|/ ()]+", protein)
    if len(parts) > 1:
        return [official_symbol(part) for part in parts if _SYMBOL.fullmatch(part)]
    if protein.isupper() or re.search(r"orf\d|miR|let-", protein):
        return [protein]
    return [protein.replace("-", "").upper()]  # a protein's spelling, as in Bcl-2


def _region_genes(region: re.Match[str]) -> list[str]:
    return [gene for gene in re.split(r"[.,_ ]+", region["genes"]) if gene]


def _is_shouted(word: str) -> bool:
    return word.isalpha() and word.isupper() and (len(word) > _LONGEST_ACRONYM or bool(_SHORT_WORDS.fullmatch(word)))


@cache
def _groups(table: str) -> dict[str, tuple[str, ...]]:
    """Return each entry of a table of `aliases`, under each of its names."""
    entries = [tuple(entry.split()) for entry in table.split(";")]
    return {simplify(name): names for names in entries for name in names}
