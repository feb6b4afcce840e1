"""Feature keys: the genes that they stand for, and their counterparts in another table."""

import re
from collections.abc import Hashable, Sequence

from pcs_drug.data.ids import extend_matches, keyed, simplify

Symbols = tuple[str, ...]

_ENSEMBL = r"ENS[A-Z]*[GT]\d{11}"
_ID = rf"(?P<id>\d+|{_ENSEMBL})(?:\.\d+)?"
_KEY_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<id>{_ENSEMBL})(?:\.\d+)?(?:[|_](?!PAR_Y)(?P<symbol>\S+))?",  # ENSG00000146648.11, ENSG00000146648|EGFR
        rf"(?P<symbol>\S+) ?\({_ID}\)",  # DepMap: TSPAN6 (7105)
        rf"(?P<symbol>\S+)\.\.{_ID}\.",  # the same after R's make.names
        rf"(?P<symbol>[^|]+)\|{_ID}",  # TCGA: PITX2|5308
        r"(?P<symbol>\S+)_(?:chr)?(?:\d{1,2}|[XYM])_\d+_\d+",  # CCLE methylation: SKI_1_2159133_2160133
    )
]
_REPEAT_NUMBER = re.compile(r" #\d+$")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"\d\d?[-/. ]+({_MONTH})([-/. ]\d+)?|({_MONTH})[-/ ]\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{{4}}",
    re.IGNORECASE,
)


def unnumbered(key: str) -> str:
    """Return a key without the number that tells it from others of the same name."""
    return _REPEAT_NUMBER.sub("", key)


def _parse(key: str) -> dict[str, str | None]:
    name = unnumbered(key)
    for form in _KEY_FORMS:
        parts = form.fullmatch(name)
        if parts:
            return parts.groupdict()
    return {"symbol": name}


def gene_id_of(key: str) -> str | None:
    """Return the Entrez or Ensembl id in a key, without its version.

    >>> gene_id_of("TSPAN6 (7105)"), gene_id_of("ENSG00000146648.11"), gene_id_of("EGFR")
    ('7105', 'ENSG00000146648', None)
    """
    return _parse(key).get("id")


def symbols_of(key: str) -> Symbols:
    """Return the gene symbols that a key spells out. A key that is only an id stands for that id.

    >>> [symbols_of(key) for key in ("TSPAN6 (7105)", "PITX2|5308", "TP53 #2", "HBA1 /// HBA2", "ENSG00000146648.11")]
    [('TSPAN6',), ('PITX2',), ('TP53',), ('HBA1', 'HBA2'), ('ENSG00000146648',)]
    """
    parts = _parse(key)
    symbol = parts["symbol"] if parts["symbol"] != "?" else None
    return tuple(name.strip() for name in (symbol or parts.get("id") or "").split("///") if name.strip())


def looks_like_date(key: str) -> bool:
    """Tell whether a key is what a spreadsheet makes of a gene such as MARCH1 or SEPT12."""
    return bool(_DATE.fullmatch(unnumbered(key)))


def match_features(
    ours: Sequence[str],
    theirs: Sequence[str],
    our_symbols: Sequence[Symbols] | None = None,
    their_symbols: Sequence[Symbols] | None = None,
) -> dict[str, str]:
    """Match features by key, then by gene id, spelling or symbols, where that is unique on both sides.

    Parameters
    ----------
    ours, theirs
        Feature keys.
    our_symbols, their_symbols
        The symbols of each key, as from `Dataset.symbols`. By default they are read from the keys.

    Examples
    --------
    >>> match_features(["EGFR", "PITX2|5308", "TP53"], ["EGFR (1956)", "RIEG (5308)", "TP53 #1", "TP53 #2"])
    {'EGFR': 'EGFR (1956)', 'PITX2|5308': 'RIEG (5308)'}
    """
    matches: dict[str, str] = {}
    for key_of in (str, gene_id_of, _spelling):
        extend_matches(matches, keyed(ours, key_of), keyed(theirs, key_of))
    for key in extend_matches(matches, _by_symbols(ours, our_symbols), _by_symbols(theirs, their_symbols)):
        if _measure_different_things(key, matches[key]):
            del matches[key]
    return {key: matches[key] for key in ours if key in matches}


def _spelling(key: str) -> str:
    """Like `simplify`, but a break between digits counts: KRTAP1-11 is not KRTAP11-1."""
    return "-".join(map(simplify, re.split(r"(?<=\d)[\W_]+(?=\d)", key)))


def _by_symbols(keys: Sequence[str], symbols: Sequence[Symbols] | None) -> dict[str, Hashable]:
    pairs = zip(keys, map(symbols_of, keys) if symbols is None else symbols, strict=True)
    return {key: frozenset(names) for key, names in pairs if names}


def _measure_different_things(ours: str, theirs: str) -> bool:
    """One gene does not make one feature: two gene ids, two promoters or two phosphosites differ."""
    first, second = gene_id_of(ours), gene_id_of(theirs)
    if first and second:
        return first.isdigit() == second.isdigit() and first != second
    site = re.compile(r"_p[STY]\d+|_\d+_\d+$")
    return site.findall(ours) != site.findall(theirs)
