"""What a drug response measures, and which end of it means sensitive."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple
from unicodedata import normalize

from pcs_drug.data.ids import simplify

#: A ``concentration`` such as an IC50, and an ``area``, sum up a curve. The next three are read at one dose.
Quantity = Literal["concentration", "area", "viability", "inhibition", "net growth", "other"]

# The names of each quantity, simplified, and whether a high value is sensitive. None: sources disagree.
_NAMES: tuple[tuple[str, Quantity, bool | None], ...] = (
    ("(ic|ec|gi|lc|gr)50", "concentration", False),
    ("auc(published|recomputed)", "area", None),  # the area over the curve in PharmacoGx, and under it in GDSC
    ("auc|areaunder(the)?curve|amax|grmax|grinf", "area", False),
    ("actarea|activityarea|aac|(gr)?aoc|area(over|above)(the)?(viability)?curve|dss", "area", True),
    ("(cell)?viability|percent(of)?control|ptc", "viability", False),
    ("(max|maximum|maximal)?inhibition", "inhibition", True),
    ("gr|giprcnt|netgrowth|percentgrowth|growthpercent", "net growth", False),
    ("growthinhibition", "net growth", True),
    ("chronos|ceres|demeter2?|(crispr|chronos|ceres)?geneeffect|best(avg|average)?response", "other", False),
    ("resistant|resistance|nonresponder", "other", False),
    ("timetodouble|responder|responds|sensitive|(crispr)?genedependency", "other", True),
    ("((ic|gi)50|auc)?zscore|emax|einf|tgi", "other", None),
)
_LOG_BASES = {"ln": math.e, "log2": 2.0, "log10": 10.0, "log": 10.0}
# Words around a measure's name that say how it was obtained, or in what unit.
_BEFORE = (
    "(?:fit|fitted|mean|median|avg|average|relative|rel|norm|normali[sz]ed|absolute|abs|percent|pct|published|apparent"
    "|is){0,2}"
)
_AFTER = "(?:published|recomputed|fitted|mean|median|avg|average|values?|scores?|cb)?"
_UNIT = "(?:(?:[munpμ]|(?<=[0g]))(?:m|mol|moll)|[munμ]gml|percent(?:ofcontrol)?|pct)?"
_MINUS = "(?P<minus>neg|negative|minus|oneminus|1minus|inverse|n(?=log|ln)|p(?=..50))?"
_LOG = "|".join(_LOG_BASES)
_FORM = f"{_BEFORE}{_MINUS}(?P<log>{_LOG})?{_BEFORE}(?:%s){_AFTER}(?P<unit_log>{_LOG})?{_UNIT}"
_FORMS = [(re.compile(_FORM % names), quantity, high) for names, quantity, high in _NAMES]
_FOLD_CHANGE = re.compile(r"l2?fc|log2?(fc|foldchange)")
_DASH = re.compile("[\u2010-\u2014\u2212]")
# The signs of -log(x), 1 - x, 100 - x and 1/x, each of which reverses the order of the lines.
_REVERSAL = re.compile(r"(?<![a-z\d])(?:-\s*(?=l[no2f])|1(?:00|\.0)?\s*%?\s*[-/])")
#: A dash before a log that may join two words, or be a minus. R turns either into dots.
UNCLEAR_SIGN = re.compile(r"(?i)(?:(?<=[^\W_])(?:[-–—−]|\s+[-–—−]\s+|\.\.)|^x\.)(?=log|ln)")


class Meaning(NamedTuple):
    """What the name of a measure says.

    Attributes
    ----------
    quantity
        What was measured.
    higher_is_sensitive
        None if sources use the name both ways.
    log_base
        None if the values are not logs.
    negated
        Whether the order of the quantity was reversed, as in ``-log10(IC50)`` or ``1-AUC``.
    """

    quantity: Quantity
    higher_is_sensitive: bool | None
    log_base: float | None
    negated: bool


@lru_cache(2**12)
def meaning_of(name: str) -> Meaning | None:
    """Return what the name of a well-known measure says, or None for any other name.

    >>> meaning_of("pIC50")
    Meaning(quantity='concentration', higher_is_sensitive=True, log_base=10.0, negated=True)
    >>> [meaning_of(name).higher_is_sensitive for name in ("AUC", "1-AUC", "z score")]
    [False, True, None]
    """
    text = _DASH.sub("-", normalize("NFKC", name).casefold().strip())
    if UNCLEAR_SIGN.search(text):
        return None
    text, n_reversals = _REVERSAL.subn(" ", text)
    if text.lstrip("([ ").startswith("-"):
        return None
    key = _FOLD_CHANGE.sub("log2viability", simplify(text.replace("%", " percent ")))
    for form, quantity, high in _FORMS:
        parts = form.fullmatch(key)
        if parts:
            negated = (n_reversals + bool(parts["minus"])) % 2 == 1
            log = "log10" if parts["minus"] == "p" else parts["log"] or parts["unit_log"]
            return Meaning(quantity, None if high is None else high != negated, _LOG_BASES.get(log), negated)
    return None


@dataclass(frozen=True)
class Measure:
    """A measure of drug response.

    Attributes
    ----------
    name
        What to call it in a report.
    higher_is_sensitive
        True if a high value means that the drug works, False if a low one does, None if that is unknown.
    classes
        The names of 0 and 1 in a response of two classes. None for a numeric response.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.Measure.named("LN_IC50")
    Measure(name='LN_IC50', higher_is_sensitive=False, classes=None)
    """

    name: str = "response"
    higher_is_sensitive: bool | None = None
    classes: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        if self.classes is not None:  # JSON gives back a list
            object.__setattr__(self, "classes", tuple(self.classes))

    @classmethod
    def named(cls, name: str) -> "Measure":
        """Return the measure of this name, with its direction if that is common knowledge."""
        meaning = meaning_of(name)
        return cls(name, meaning.higher_is_sensitive if meaning else None)

    def __str__(self) -> str:
        if self.classes:
            return f"{self.name} (1 is {self.classes[1]}, 0 is {self.classes[0]})"
        direction = {True: "high is sensitive", False: "low is sensitive", None: "direction not stated"}
        return f"{self.name} ({direction[self.higher_is_sensitive]})"
