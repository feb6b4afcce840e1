"""What a user can tell a reader about a table of measurements."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pcs_drug.data.ids import as_text
from pcs_drug.data.tables import Repeats
from pcs_drug.errors import InputError
from pcs_drug.wording import some

Orientation = Literal["rows", "columns"]
Absent = Literal["zero", "missing"]
Words = str | Iterable[str]
Where = str | Mapping[str, object]


@dataclass(frozen=True)
class Reading:
    """The options of `read_omics` or `read_response`. ``noun`` is what the table has for each cell line."""

    noun: Literal["feature", "drug"]
    lines: Orientation | None
    id_column: str | None
    item_column: str | None
    measure: str | None
    where: Mapping[str, list[str]]
    ignore: list[str]
    unit: str | None
    repeats: Repeats
    responds: Sequence[str] = ()
    higher_is_sensitive: bool | None = None
    dose_column: str | None = None
    variants: Sequence[str] = ()
    absent: Absent | None = None

    def __post_init__(self) -> None:
        for option, choices in (("lines", Orientation), ("repeats", Repeats), ("absent", Absent)):
            given = getattr(self, option)
            if given is not None and given not in get_args(choices):
                raise InputError(f"{option} must be one of {some(get_args(choices))}, not {given!r}.")


def listed(words: object) -> list[str]:
    """Return an option as a list. The command line gives it as one text, with commas.

    >>> listed("CR, PR"), listed(["a,b"]), listed(-1)
    (['CR', 'PR'], ['a,b'], ['-1'])
    """
    if isinstance(words, str):
        words = words.split(",")
    return list(filter(None, map(as_text, words if isinstance(words, Iterable) else [words])))


def conditions(where: Where | None) -> dict[str, list[str]]:
    """Return the values that each column may have.

    >>> conditions("study=CCLE,time=48,72") == conditions({"study": "CCLE", "time": [48, 72]})
    True
    """
    if not isinstance(where, str):
        pairs = (where or {}).items()
        return {column: [values] if isinstance(values, str) else listed(values) for column, values in pairs}
    parts = [part.partition("=") for part in re.split(r",(?=[^,=]+=)", where)]
    if not all(column and values for column, _, values in parts):
        raise InputError(f"where={where!r} is not of the form COLUMN=VALUE, as in where='study=CCLE'.")
    return {column.strip(): listed(values) for column, _, values in parts}
