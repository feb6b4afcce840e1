"""What one cell says, as people type it: a number, perhaps with a unit, a bound or a spread."""

import re
from typing import NamedTuple
from unicodedata import normalize

from pcs_drug.data.tables import is_missing

# Each unit's kind, and its power of ten in the usual unit of that kind. Nobody means metres by "um" or "nm" here.
_MOLAR = {"M": 6, "mM": 3, "µM": 0, "nM": -3, "pM": -6}
_MASS = {"mg/mL": 3, "µg/mL": 0, "ng/mL": -3, "pg/mL": -6}
SCALES = {unit: (usual, power) for usual, units in (("µM", _MOLAR), ("µg/mL", _MASS)) for unit, power in units.items()}
_OTHER_UNITS = (
    "%", "h", "days", "Gy", "mg/kg", "mg", "kg", "fold", "AU", "RLU", "TPM", "FPKM", "RPKM", "CPM", "counts",
)  # fmt: skip
_UNITS = {unit.lower().replace("µ", "u"): unit for unit in (*SCALES, *_OTHER_UNITS)}
_UNITS |= {"mg/l": "µg/mL", "ug/l": "ng/mL", "hr": "h", "hours": "h", "percent": "%", "a.u.": "AU"}
_PREFIXES = {"μ": "u", "micro": "u", "nano": "n", "milli": "m", "pico": "p"}

_TRUTH = dict.fromkeys(("true", "yes", "mut", "mutant", "mutated"), "1")
_TRUTH |= dict.fromkeys(("false", "no", "wt", "wildtype", "wild type", "wild-type"), "0")
PROTEIN_CHANGE = re.compile(r"p\.\S+|[A-Z]\d+([A-Z*]|[A-Z]?fs\S*|(_[A-Z]\d+)?(del|ins|dup)\w*)")
EFFECT = re.compile(r"missense|nonsense|frame_?shift|in_?frame|silent|synonymous|splice|stop_?gain", re.IGNORECASE)
NOT_REACHED = re.compile(r"inactive|no (effect|activity|inhibition)|not (reached|active)|n\.?r\.?|> ?(max|top).*", re.I)
_FOOTNOTE = re.compile(r"(?<=\S) *[*†‡§¶ᵃᵇᶜᵈᵉ]+$|(?:(?<=\.\d)|(?<=\.\d\d))[a-d]$")
_DIGITS = r"(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
PLAIN_NUMBER = rf"[-+]?{_DIGITS}"
_GROUPED = r"[-+]?[1-9]\d{0,2}(?P<group>[,. '\u2019])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?"
_UNIT = r"[^\W\d][a-zA-Zμ/.]*|%"
_QUANTITY = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥])?[~≈]? *(?P<number>{PLAIN_NUMBER}|{_GROUPED}) *(?P<unit>{_UNIT})?"
    rf"(?: *(?:±|\+/?-) *{_DIGITS}| +[(\[][-–=.,;:%±\d nCIto]+[)\]])? *(?P<last>{_UNIT})?"
)
_RAISED = frozenset("⁰¹²³⁴⁵⁶⁷⁸⁹")  # a footnote or a power, and never one more digit
_NAMED_UNIT = re.compile(
    r"(?s)(?P<name>.*?)(?:\s*[(\[](?:in )?(?P<inside>[^()\[\]]+)[)\]]|(?:,| in)?[ _](?P<after>[^ _]+))"
)


class Cell(NamedTuple):
    """A cell that is not a plain number."""

    text: str
    number: str | None  #: its digits; empty if it says that there is no value, and None if it is other text
    unit: str = ""
    bound: bool = False
    truth: bool = False
    decimal: str = ""  #: the decimal mark that its grouped thousands give away


def read_cell(text: str) -> Cell:
    """Return what a cell says.

    >>> [read_cell(text)[1:4] for text in ("410 nM", ">10", "4.1 ± 0.2", "n.d.", "low")]
    [('410', 'nM', False), ('10', '', True), ('4.1', '', False), ('', '', False), (None, '', False)]
    """
    plain = normalize("NFKC", _FOOTNOTE.sub("", text.strip())).strip().replace("−", "-")
    if is_missing(plain):
        return Cell(text, "")
    if plain.lower() in _TRUTH:
        return Cell(text, _TRUTH[plain.lower()], truth=True)
    if plain.lower().lstrip("+-") in ("inf", "infinity"):
        return Cell(text, plain)
    parts = _QUANTITY.fullmatch(re.sub("^–", "-", plain)) if _RAISED.isdisjoint(text) else None
    units = {unit_of(word) for word in (parts["unit"], parts["last"]) if word} if parts else set()
    if not parts or "" in units or len(units) > 1:
        return Cell(text, None)
    number = parts["number"]
    group = parts["group"] or ""
    if group:  # an exponent keeps what is left from being taken for thousands again
        number = number.replace(group, "").replace(",", ".") + "e0"
    return Cell(text, number, max(units, default=""), bool(parts["bound"]), False, {",": ".", ".": ","}.get(group, ""))


def is_value(text: str) -> bool:
    """Tell whether a cell gives a number."""
    return bool(read_cell(text).number)


def describes_variant(text: str) -> bool:
    """Tell whether a cell names a change in a protein or its effect, or several."""
    return bool(EFFECT.search(text) or PROTEIN_CHANGE.fullmatch(re.split(r"[;,/ ]", text)[0]))


def unit_of(text: str) -> str:
    """Return the usual spelling of a unit, or nothing if the text is not one.

    >>> [unit_of(text) for text in ("uM", "(nmol/L)", "EGFR")]
    ['µM', 'nM', '']
    """
    key = normalize("NFKC", text).strip(" ()[]").lower()
    for prefix, letter in _PREFIXES.items():
        key = key.replace(prefix, letter)
    return _UNITS.get(re.sub(r"mol(ar|/l)?$", "m", key), "")


def split_unit(name: str) -> tuple[str, str]:
    """Return a column's name without its unit, and the unit.

    >>> split_unit("IC50 (nM)"), split_unit("dose_uM"), split_unit("Erlotinib (10 uM)")
    (('IC50', 'nM'), ('dose', 'µM'), ('Erlotinib (10 uM)', ''))
    """
    if unit_of(name):
        return "", unit_of(name)
    parts = _NAMED_UNIT.fullmatch(name)
    unit = unit_of(parts["inside"] or parts["after"]) if parts else ""
    if not parts or not unit:
        return name, ""
    if parts["after"] and (unit == "M" or unit not in SCALES or re.search(r"[ _][\d.]+$", parts["name"])):
        return name, ""  # "Compound M" and "U-87 MG" have no unit, and "Erlotinib 10 uM" has a dose
    return parts["name"], unit
