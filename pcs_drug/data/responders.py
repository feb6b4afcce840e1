"""A response that is a class, such as responder or non-responder, as 0 and 1."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from pcs_drug.data.ids import as_text, simplify
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.wording import some

MAX_CLASSES = 20

_ANSWERS = dict.fromkeys(("true", "t", "yes", "y", "1"), 1) | dict.fromkeys(("false", "f", "no", "n", "0"), 0)
_RESPONDS = ("responder", "responders", "response", "responsive", "responded", "responding", "sensitive", "sens", "s")
_DOES_NOT = (
    *(f"{no}{word}" for no in ("non", "no", "not", "un", "in") for word in _RESPONDS[:-2]),
    "resistant", "resistance", "refractory", "nr",
)  # fmt: skip
_WORDS = dict.fromkeys(_RESPONDS, 1) | dict.fromkeys(_DOES_NOT, 0)
# Where to divide these grades is the user's call, unless there is only one of each side.
_GRADES = {"cr": 1, "pr": 1, "pcr": 1, "completeresponse": 1, "partialresponse": 1}
_GRADES |= {"mcr": 1, "mpr": 1, "mpd": 0, "pd": 0, "rd": 0, "progressivedisease": 0}
_IN_BETWEEN = ("sd", "msd", "stabledisease", "intermediate", "r")  # R is a responder beside NR, and resistant beside S
_LATER = re.compile(r"\s*(-+>|→).*")  # PR-->PD: a partial response, and progression later


def _key(word: str) -> str:
    """Return a class without its case and punctuation, but with its sign and its arrows."""
    return "-" * word.startswith("-") + ">".join(simplify(part) for part in word.split(">"))


def names_a_response(word: str) -> bool:
    """Tell whether a word is a usual class of response. Yes and no could answer any question, so they are not."""
    key = _key(_LATER.sub("", word))
    return key in _WORDS or key in _GRADES or key in _IN_BETWEEN


def encode_classes(words: Iterable[str], responds: Collection[str], record: Provenance, advice: str) -> dict[str, int]:
    """Return 1 for each word that means a response and 0 for the others, and put their names in the record.

    ``responds`` lists the former. Without it the words must speak for themselves; ``advice`` ends the error if they
    do not, with ``{}`` for a likely list.
    """
    times = Counter(words)
    spelling = {_key(word): word for word, _ in reversed(times.most_common())}
    codes = _as_listed(spelling, responds, record) if responds else _as_worded(spelling)
    if codes is None:
        grades = sorted({_LATER.sub("", word) for word in spelling.values()})
        likely = [word for word in grades if (_WORDS | _GRADES).get(_key(word))] or grades[:1]
        raise InputError(
            f"{record.topic}: the response has the classes {some(sorted(spelling.values()), MAX_CLASSES)}. "
            f"Say which of them respond{advice.format(','.join(likely), likely)}"
        )
    if not set(codes) <= set(_ANSWERS) or responds:
        no, yes = (sorted({spelling[key] for key in codes if codes[key] == code}) for code in (0, 1))
        record.note(
            f"Read {some(yes, MAX_CLASSES)} as a response (1), and {some(no, MAX_CLASSES)} as none (0).",
            stage="collection",
            by="user" if responds else "default",
        )
        names = (_name(no, yes) or "non-responder", _name(yes, no) or "responder")
        record.measure = replace(record.measure, higher_is_sensitive=True, classes=names)
    return {word: codes[_key(word)] for word in times}


def _name(words: list[str], others: list[str]) -> str:
    short = {word: _LATER.sub("", word) for word in words}
    taken = {_LATER.sub("", word) for word in others}
    return "/".join(sorted({word if first in taken else first for word, first in short.items()}))


def _as_worded(spelling: dict[str, str]) -> dict[str, int] | None:
    known = _ANSWERS | _WORDS | (_GRADES if len(spelling) == 2 else {})
    if len(spelling) == 2 and "r" in spelling:
        (other,) = set(spelling) - {"r"}
        if other in known:
            known["r"] = 1 - known[other]
    if not set(spelling) <= set(known):
        return None
    codes = {key: known[key] for key in spelling}
    return codes if len(codes) == 1 or len(set(codes.values())) == 2 else None


def _as_listed(spelling: dict[str, str], responds: Collection[str], record: Provenance) -> dict[str, int]:
    whole = any(map(_LATER.search, responds))  # a list that names a course of disease is taken to the letter
    grade = {key: key if whole else _key(_LATER.sub("", word)) for key, word in spelling.items()}
    listed = set(map(_key, responds))
    absent = [word for word in responds if _key(word) not in grade.values()]
    if len(absent) == len(responds) or not all(map(names_a_response, absent)):  # a screen may well have no CR
        raise InputError(
            f"{record.topic} has no class {some(absent)}. Choose responds= from "
            f"{some(sorted(spelling.values()), MAX_CLASSES)}."
        )
    return {key: int(grade[key] in listed) for key in spelling}


def read_classes(frame: pd.DataFrame, record: Provenance) -> pd.DataFrame:
    """Return a response of words or booleans as 0 and 1, and any other as it is.

    >>> record = Provenance("response")
    >>> read_classes(pd.DataFrame({"drug": ["Resistant", "Sensitive", None]}), record)["drug"].tolist()
    [0.0, 1.0, nan]
    >>> record.measure.classes
    ('Resistant', 'Sensitive')
    """
    if not isinstance(frame, pd.DataFrame) or all(dtype.kind in "fiub" for dtype in frame.dtypes):
        return frame
    cells = [as_text(cell) for cell in frame.to_numpy(dtype=object).ravel()]
    words = {cell for cell in set(cells) if not is_missing(cell)}
    numbers = {word for word in words if re.match(r"[-+−<>.]*\d", word)}
    if not numbers <= {"0", "1"} or words == numbers or len(words) > MAX_CLASSES:
        return frame
    advice = ", as in response.isin({1}).where(response.notna()), or read the file with responds='{0}'."
    codes = encode_classes((cell for cell in cells if cell in words), (), record, advice)
    record.landmarks = []
    values = np.array([codes.get(cell, np.nan) for cell in cells], dtype=float).reshape(frame.shape)
    return pd.DataFrame(values, frame.index, frame.columns)


def is_binary(values: np.ndarray) -> bool:
    """Tell whether all that was measured is 0 or 1."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def binary_columns(values: np.ndarray) -> np.ndarray:
    """Mark the columns of (lines, columns) values that hold only 0, 1 and NaN. The first rows rule out most others."""
    binary = np.ones(values.shape[1], dtype=bool)
    for rows in (values[:8], values):
        part = rows[:, binary]
        binary[binary] = ((part == 0) | (part == 1) | np.isnan(part)).all(axis=0)
    return binary
