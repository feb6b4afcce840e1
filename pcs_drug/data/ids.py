"""Match the names of cell lines and drugs between tables, without ever merging two names of one table."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from datetime import date
from difflib import SequenceMatcher
from functools import cached_property, lru_cache, partial
from typing import TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd

T = TypeVar("T")
Aliases = Mapping[str, Sequence[str]]

_R_PREFIX = re.compile(r"^x(?=[\d._])|^data\.(?=\d)|^cosmic(?:_?id)?[-_.: ]?(?=\d)")
# What an assay adds to a line's id: PRISM's pool before or after it, and the batch of CCLE's proteomics.
_ASSAY = re.compile(r"^pr\d00_(?=ach)|(?<=ach-\d{6})::.*|_tenpx\d+$", re.IGNORECASE)
_ID_IN_BRACKETS = re.compile(r" \((\d+|BRD[-:][^()]+)\)$")
_NUMBER = re.compile(r"(\d+)\.0+|(\d+\.\d+)")
_PUNCTUATION = re.compile(r"[^\w+#]|_")  # "+" tells (+)-JQ1 from (-)-JQ1, and "#" numbers a repeated name

CCLE_TISSUES = frozenset({
    "ADRENAL_CORTEX", "AUTONOMIC_GANGLIA", "BILIARY_TRACT", "BONE", "BRAIN", "BREAST", "CENTRAL_NERVOUS_SYSTEM",
    "CERVIX", "COLON", "EMBRYONAL", "ENDOMETRIUM", "ENGINEERED", "EYE", "FIBROBLAST", "GASTRIC",
    "HAEMATOPOIETIC_AND_LYMPHOID_TISSUE", "KIDNEY", "LARGE_INTESTINE", "LIVER", "LUNG", "MATCHED_NORMAL_TISSUE",
    "OESOPHAGUS", "OVARY", "PANCREAS", "PLACENTA", "PLEURA", "PROSTATE", "SALIVARY_GLAND", "SKIN", "SMALL_INTESTINE",
    "SOFT_TISSUE", "STOMACH", "TESTIS", "THYROID", "UPPER_AERODIGESTIVE_TRACT", "URINARY_TRACT", "UVEA", "VULVA",
})  # fmt: skip
_TISSUE_SPELLINGS = {
    "ESOPHAGUS": "OESOPHAGUS", "HEMATOPOIETIC_AND_LYMPHOID_TISSUE": "HAEMATOPOIETIC_AND_LYMPHOID_TISSUE",
    "CNS": "CENTRAL_NERVOUS_SYSTEM", "BRAIN": "CENTRAL_NERVOUS_SYSTEM", "COLON": "LARGE_INTESTINE",
    "GASTRIC": "STOMACH", "UVEA": "EYE",
}  # fmt: skip
#: What CellMiner writes before the names of the NCI-60, as in BR:MCF7.
NCI_PANELS = {
    "BR": "BREAST", "CNS": "CENTRAL_NERVOUS_SYSTEM", "CO": "LARGE_INTESTINE", "LC": "LUNG", "ME": "SKIN", "OV": "OVARY",
    "LE": "HAEMATOPOIETIC_AND_LYMPHOID_TISSUE", "PR": "PROSTATE", "RE": "KIDNEY",
}  # fmt: skip
# What says where a line came from, and not which it is.
_SOURCE = re.compile(
    rf"^(({'|'.join(NCI_PANELS)}|RRID)[:.] ?)?(NIH[-:. ]?|NCI[-_. ]?(?=H[-_ ]?\d))?|[/. (]+ATCC\)?$| cells?$",
    re.IGNORECASE,
)
_EVERYDAY_NAMES = {"7860": "786o", "hl60tb": "hl60", "u251": "u251mg", "u87": "u87mg", "lncap": "lncapclonefgc"}


def as_text(label: object) -> str:
    """Return a label as an id: trimmed text, empty if it is missing.

    >>> [as_text(label) for label in (" NA", 905933.0, "150.0", None)]
    ['NA', '905933', '150.0', '']
    """
    if isinstance(label, str):
        return (label if label.isascii() else normalize("NFC", label).replace("\N{NO-BREAK SPACE}", " ")).strip()
    if pd.isna(label):
        return ""
    if isinstance(label, float | np.floating) and label.is_integer():
        return str(int(label))
    if isinstance(label, date):
        return label.isoformat().removesuffix("T00:00:00")
    return str(label)


def without_assay(name: str) -> str:
    """Return a cell line's id without the pool or batch in which it was measured.

    >>> without_assay("PR500_ACH-000001"), without_assay("MDAMB468_BREAST_TenPx01")
    ('ACH-000001', 'MDAMB468_BREAST')
    """
    return _ASSAY.sub("", name)


def without_id(name: str) -> str:
    """Return the name of a drug or a knocked-out gene without the id in brackets after it."""
    return _ID_IN_BRACKETS.sub("", name)


@lru_cache(2**16)
def simplify(name: str) -> str:
    """Return what is left of a name without its case, its punctuation and the prefix that R adds.

    >>> simplify("X5637_URINARY_TRACT"), simplify("Nutlin.3"), simplify("150.0")
    ('5637urinarytract', 'nutlin3', '150')
    """
    bare = _R_PREFIX.sub("", without_assay(normalize("NFKC", name).strip().casefold()))
    number = _NUMBER.fullmatch(bare)
    if number:
        return number[1] or number[2]
    return _PUNCTUATION.sub("", bare) or name


def split_ccle_name(name: str) -> tuple[str, str]:
    """Return the line and the tissue of a CCLE name, the tissue in its usual spelling. Other names have none.

    >>> split_ccle_name("TE1_ESOPHAGUS"), split_ccle_name("line_001")
    (('TE1', 'OESOPHAGUS'), ('line_001', ''))
    """
    line, _, suffix = name.partition("_")
    tissue = _TISSUE_SPELLINGS.get(suffix.upper(), suffix.upper())
    return (line, tissue) if tissue in CCLE_TISSUES else (name, "")


@lru_cache(2**16)
def line_key(name: str) -> tuple[str, str]:
    """Return what the usual names of one cell line share, and the tissue if the name is CCLE's.

    >>> [line_key(name) for name in ("LC:A549/ATCC", "NCI-H1975", "TE1_ESOPHAGUS")]
    [('a549', ''), ('h1975', ''), ('te1', 'OESOPHAGUS')]
    """
    line, tissue = split_ccle_name(name)
    key = simplify(_SOURCE.sub("", line))
    return _EVERYDAY_NAMES.get(key, key), tissue


def _line_keys(name: str) -> list[tuple[str, str]]:
    """Return the keys that a name answers to. A CCLE name answers to the bare name too, unless others may have it.

    Unrelated lines share short names, such as TT, PC-3, MS-1 and ML-1, and the name KMH2.
    """
    key, tissue = line_key(name)
    return (
        [(key, tissue), (key, "")]
        if len(key) > 3 and key != "kmh2" and tissue != "MATCHED_NORMAL_TISSUE"
        else [(key, tissue)]
    )


def unambiguous(pairs: Iterable[tuple[Hashable, T]]) -> dict[Hashable, T]:
    """Return the keys that come with one value only."""
    values = defaultdict(set)
    for key, value in pairs:
        values[key].add(value)
    return {key: found.pop() for key, found in values.items() if len(found) == 1}


def clashing_keys(names: Iterable[str]) -> set[str]:
    """Return the simplified keys that several of one table's names share."""
    return {key for key, count in Counter(map(simplify, set(names))).items() if count > 1}


def extend_matches(matches: dict[str, str], ours: Mapping[str, Hashable], theirs: Mapping[str, Hashable]) -> list[str]:
    """Add to ``matches`` the unmatched names whose key is unique on both sides, and return ours among them."""
    their_name = unambiguous((key, name) for name, key in theirs.items())
    taken = set(matches.values())
    found = {
        name: their_name[key]
        for key, name in unambiguous((key, name) for name, key in ours.items()).items()
        if name not in matches and key in their_name and their_name[key] not in taken
    }
    matches.update(found)
    return list(found)


def keyed(names: Iterable[str], key_of: Callable[[str], Hashable]) -> dict[str, Hashable]:
    """Return each name's key, for the names that have one."""
    keys = {name: key_of(name) for name in names}
    return {name: key for name, key in keys.items() if key}


def match_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Match drugs or cell lines exactly, then by a simplified key that is unique on both sides.

    >>> match_names(["Nutlin.3", "KMH2", "KM-H2"], ["Nutlin-3", "kmh2"])
    {'Nutlin.3': 'Nutlin-3'}
    >>> match_names(["BRAF"], ["BRAF (673)", "KRAS (3845)"])
    {'BRAF': 'BRAF (673)'}
    """
    ours, theirs = list(ours), list(theirs)
    matches: dict[str, str] = {}
    for key_of in (str, simplify):
        extend_matches(matches, keyed(ours, key_of), keyed(theirs, key_of))
    bare = (keyed(names, lambda name: simplify(without_id(name))) for names in (ours, theirs))
    for name in extend_matches(matches, *bare):
        if name != without_id(name) and matches[name] != without_id(matches[name]):  # two ids are two things
            del matches[name]
    return {name: matches[name] for name in ours if name in matches}


class Directory:
    """Cell lines with all the names that each goes by.

    >>> directory = Directory({"ACH-000896": ["5637_URINARY_TRACT", "687452"]})
    >>> directory.find(["X5637_URINARY_TRACT", "687452", "HELA"])
    {'X5637_URINARY_TRACT': 'ACH-000896', '687452': 'ACH-000896'}
    """

    def __init__(self, aliases: Aliases) -> None:
        self.aliases = aliases
        pairs = [(name, entry) for entry, names in aliases.items() for name in (entry, *names)]
        self._exact = unambiguous(pairs) | {entry: entry for entry in aliases}
        keys = [(simplify(name), entry) for name, entry in pairs]
        self._simplified = unambiguous(keys)
        self.clashes = {key for key, _ in keys if key not in self._simplified}
        self._pairs = pairs

    @cached_property
    def _usual(self) -> dict[Hashable, str]:
        return unambiguous((key, entry) for name, entry in self._pairs for key in _line_keys(name))

    def find(
        self, ids: Collection[str], aliases: Aliases | None = None, clashes: Collection[str] = ()
    ) -> dict[str, str]:
        """Return the entry of each id that has one.

        An id that is not listed is tried by its simplified key, unless that is among ``clashes``. Then it is tried by
        its ``aliases``, and last by its `line_key`; these must lead to an entry that no other id has.
        """
        clashes = clashing_keys(ids).union(clashes)
        found = {}
        for name in ids:
            if name in self._exact:
                found[name] = self._exact[name]
            elif simplify(name) in self._simplified and simplify(name) not in clashes:
                found[name] = self._simplified[simplify(name)]
        taken = set(found.values())
        indirect = unambiguous(
            (name, self._exact[alias])
            for name in ids
            for alias in (aliases or {}).get(name, ())
            if name not in found and alias in self._exact
        )
        found |= {str(name): entry for name, entry in indirect.items() if entry not in taken}
        taken.update(found.values())
        left = [name for name in ids if name not in found and clashes.isdisjoint([simplify(name), line_key(name)[0]])]
        usual = unambiguous((self._usual.get(line_key(name)), name) for name in left)
        return found | {name: str(entry) for entry, name in usual.items() if entry is not None and entry not in taken}


def match_lines(
    ours: Collection[str],
    theirs: Collection[str],
    directories: Sequence[Directory] = (),
    *,
    aliases: Aliases | None = None,
    clashes: Collection[str] = (),
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Match cell lines exactly, then through directories, then by a simplified key, then by `line_key`.

    ``aliases`` are other names of our lines, and ``clashes`` are keys that some other table shows to stand for several
    lines. Returns the matches, and our ids by the way in which they were matched.
    """
    clashes = set(clashes).union(clashing_keys(ours), clashing_keys(theirs), *(each.clashes for each in directories))

    def safe_key(name: str) -> str:
        return "" if simplify(name) in clashes else simplify(name)

    matches: dict[str, str] = {}
    by_method = {"exact": extend_matches(matches, keyed(ours, str), keyed(theirs, str)), "alias": [], "simplified": []}
    for directory in directories:
        entries = directory.find(ours, aliases, clashes), directory.find(theirs, None, clashes)
        for name in extend_matches(matches, *entries):
            by_method["simplified" if simplify(name) == simplify(matches[name]) else "alias"].append(name)
    by_method["simplified"] += extend_matches(matches, keyed(ours, safe_key), keyed(theirs, safe_key))
    for names in (theirs, ours) if len(matches) < min(len(ours), len(theirs)) else ():
        directory = Directory(dict.fromkeys(names, ()))
        entries = directory.find(ours, None, clashes), directory.find(theirs, None, clashes)
        by_method["alias"] += extend_matches(matches, *entries)
    return {name: matches[name] for name in ours if name in matches}, by_method


def near_misses(names: Iterable[str], candidates: Iterable[str]) -> dict[str, list[str]]:
    """Return up to three candidates for each name that has any: those a slip of typing or a tissue away.

    >>> near_misses(["A459", "TT", "HeLa"], ["A549", "TT_THYROID", "MCF7"])
    {'A459': ['A549'], 'TT': ['TT_THYROID']}
    """

    def variants(name: str) -> set[str]:
        """Two keys that differ by one letter added, changed or moved have one of these in common."""
        key = line_key(name)[0]
        shortened = (key[:at] + key[at + 1 :] for at in range(len(key)) if len(key) > 3)
        return {key, simplify(re.split(r"_| [(\[]", name)[0]), *shortened}

    def distance(name: str, candidate: str) -> tuple[float, str]:
        return -SequenceMatcher(None, line_key(name)[0], line_key(candidate)[0]).ratio(), candidate

    having = defaultdict(set)
    for candidate in candidates:
        for variant in variants(candidate):
            having[variant].add(candidate)
    found = {}
    for name in names:
        # A variant that many have, as numbered ids do, points at none of them.
        close = set().union(*(having[variant] for variant in variants(name) if len(having[variant]) <= 3))
        if close:
            found[name] = sorted(close, key=partial(distance, name))[:3]
    return found
