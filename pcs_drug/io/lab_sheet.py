"""What the columns and rows of a wide response hold: a drug, a measure of it, a replicate, or only its spread."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.column_names import ID_COLUMNS
from pcs_drug.data.ids import simplify
from pcs_drug.data.measure import UNCLEAR_SIGN, Measure
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.responders import MAX_CLASSES, encode_classes, names_a_response
from pcs_drug.data.tables import is_missing
from pcs_drug.errors import InputError
from pcs_drug.io import headings
from pcs_drug.io.cells import SCALES, read_cell, split_unit
from pcs_drug.io.header import width
from pcs_drug.io.headings import BREAK, is_measure
from pcs_drug.io.long_columns import REPLICATE_NUMBER
from pcs_drug.io.reading import Reading
from pcs_drug.io.table import FileTable
from pcs_drug.wording import count, some

_CENTRE = re.compile(r"(^|[\s_.(]+)(mean|avg|average|median)\)?$|^(mean|avg|average)[ _.]+", re.IGNORECASE)
_WITH_SPREAD = re.compile(r"(?<=[\w)]) ?(±|\+/?-) ?(SD|SEM?|s\.d\.)", re.IGNORECASE)  # its cells hold both
_NUMBERED = re.compile(r"(?P<stem>.+?)[ _.]+(?P<mark>[Rr#]|n=?)?(?P<number>\d)")
# These are numbered, and are not replicates.
_SERIES = re.compile(r"analog(ue)?|derivative|extract|fraction|clone|mouse|cpd|[a-z]{1,2}")
_NUMBER_AND_DASH = re.compile(r"(?<=\w[ _])(\d+) ?[-–] ?(?=[^\W\d])")
# Before a measure, these make it another, whose direction is unknown.
_MODIFIER = re.compile(r"[ _.](delta|Δ|diff|differential|inhibition|activity|killing|inv)$", re.IGNORECASE)
_NUMBERED_SPREAD = re.compile(r"(sd|stdev|std|se|sem|n)[._ ]?(\d+)", re.IGNORECASE)
_ALSO_A_LINE = re.compile(r"[A-Za-z]+\d+|[A-Z]|SEM|CI|HS")
_PRISM_TREATMENT = re.compile(r"BRD-\S+::[\d.]+::\w+")


@dataclass(frozen=True)
class Side:
    """A matrix's columns or rows, by position: those to leave out, the names and units of the rest, and classes."""

    aside: Collection[int] = ()
    names: Mapping[int, str] = field(default_factory=dict)
    units: Mapping[int, str] = field(default_factory=dict)
    classes: Sequence[int] = ()
    measure: str = ""


class _Name(NamedTuple):
    written: str
    drug: str
    measure: str
    unit: str
    replicate: bool


def describe_columns(table: FileTable, reading: Reading) -> Side:
    """Return what to make of each column."""
    header = table.header
    responds = reading.responds
    named = table.find_all(ID_COLUMNS)
    free = [
        at
        for at, name in enumerate(header)
        if (at or named) and name != reading.id_column and (not headings.is_label(name) or table.is_measured(at))
    ]
    names = _parsed({at: header[at] for at in sorted(set(free) - set(map(table.require, reading.ignore)))})
    for at, name in names.items():  # another row of the header may give the measure and the unit
        above = next((row[at] for row in table.details if is_measure(row[at])), "")
        names[at] = name._replace(measure=name.measure or above, unit=table.unit(at))
    across = not header[0] or table.find_all(headings.DRUG_COLUMNS + headings.DRUG_ID_COLUMNS)
    aside = _spreads(names, bool(across) and not named) | _circumstances(names)
    if any(map(table.is_measured, set(names) - aside)):  # beside IC50s, yes and no or mut and wt describe the line
        aside |= {at for at in names if table.has_values(at) and _may_be_words(table, at, [])}
    summaries = {at for at in names if simplify(split_unit(header[at])[0]) in headings.SUMMARIES}
    if any(table.has_values(at) and names[at].drug for at in set(names) - aside - summaries):
        aside |= summaries
    aside = aside if len(aside) < len(names) else set()
    classes = class_columns(table, [at for at in names if at not in aside], responds)
    valued = [at for at in names if at in classes or (not responds and (table.has_values(at) or names[at].measure))]
    unwanted = {at for at in names if responds and at not in classes and table.has_values(at)}
    return _side(table, reading, names, aside | unwanted, valued, classes, "column")


def describe_rows(table: FileTable, reading: Reading, ids: Sequence[str], may_be_lines: bool) -> Side:
    """Return what to make of each row. Rows that may be cell lines keep their names."""
    names = _parsed(dict(enumerate(ids)))
    may_be_lines = may_be_lines and 2 * sum(bool(name.measure) for name in names.values()) < len(set(ids)) / 2
    aside = _spreads(names, may_be_lines) | (set() if may_be_lines else _circumstances(names))
    if may_be_lines:
        names = {at: _Name(name, name, "", "", False) for at, name in enumerate(ids)}
    return _side(table, reading, names, aside if len(aside) < len(names) else set(), list(names), [], "row")


def _side(
    table: FileTable,
    reading: Reading,
    names: dict[int, _Name],
    aside: set[int],
    valued: list[int],
    classes: list[int],
    what: str,
) -> Side:
    """Choose among the ``valued`` columns or rows those of one measure, and record all that is left out."""
    kept = {at: names[at] for at in valued if at not in aside}
    averaged = {(name.drug, name.measure) for name in kept.values() if _is_mean(name)}
    aside = aside | {at for at, name in kept.items() if name.replicate and (name.drug, name.measure) in averaged}
    kept = {at: name for at, name in kept.items() if at not in aside}
    chosen = _of_one_measure(table, kept, classes, reading.measure, what)
    others = set(kept) - set(chosen)
    if aside:
        choice = f"Set aside {count(len(aside), what)} of spreads, counts and the like."
        table.record.note(choice, [names[at].written for at in sorted(aside)])
    if others:
        choice = f"Left out {count(len(others), what)} of another measure."
        table.record.note(choice, [names[at].written for at in sorted(others)], by="user")
    read = [names[at] for at in chosen]
    titled, unit = measure_in_title(table) if what == "column" else ("", "")
    measure = read[0].measure if read and all(name.measure for name in read) else titled
    if len(read) == 1 and read[0].measure and not read[0].drug:
        measure = read[0].written
    if read and all(_PRISM_TREATMENT.match(name.written) for name in read):
        measure = "logfold_change"
    return Side(
        aside | others,
        {
            at: name.drug or REPLICATE_NUMBER.sub("", name.written) or "drug"
            for at, name in names.items()
            if name.written
        },
        {
            at: name.unit or unit
            for at, name in names.items()
            if not headings.is_logged(name.measure or reading.measure or titled)
        },
        [at for at in classes if at in chosen],
        measure,
    )


def _parsed(written: Mapping[int, str]) -> dict[int, _Name]:
    """Split names such as "Erlotinib IC50 (nM) rep2"."""
    stems = _numbered_replicates(written.values())
    # Beside "Compound 2-AUC", the dash of "Compound 1-AUC" is no minus.
    dashes = (dash for text in written.values() for dash in _NUMBER_AND_DASH.finditer(text))
    numbered = any(dash[1] not in ("1", "100") and is_measure(dash.string[dash.end() :]) for dash in dashes)
    names = {}
    for at, text in written.items():
        whole = stems.get(REPLICATE_NUMBER.sub("", text)) or REPLICATE_NUMBER.sub("", text)
        name, unit = split_unit(whole)
        bare = REPLICATE_NUMBER.sub("", name)
        replicate = (whole, bare) != (text, name)
        bare = _CENTRE.sub("", _WITH_SPREAD.sub("", bare))
        drug, measure = drug_and_measure(_NUMBER_AND_DASH.sub(r"\1 ", bare) if numbered else bare)
        names[at] = _Name(text, drug if measure else bare, measure, unit, replicate)
    return names


def _numbered_replicates(names: Collection[str]) -> dict[str, str]:
    """Return the drug of names such as "Erlotinib R2", or "Erlotinib_2" if every drug is numbered alike from 1."""
    found = {parts[0]: parts for parts in map(_NUMBERED.fullmatch, names) if parts}
    runs = defaultdict(set)
    for parts in found.values():
        if not headings.is_label(parts["stem"]) and not _SERIES.fullmatch(parts["stem"].lower()):
            runs[parts["stem"], parts["mark"]].add(int(parts["number"]))
    whole = {key for key, run in runs.items() if len(run) > 1 and run == set(range(1, len(run) + 1))}
    alike = len(whole) == len(runs) > 1 and len({len(run) for run in runs.values()}) == 1
    keys = {name: (parts["stem"], parts["mark"]) for name, parts in found.items()}
    return {name: key[0] for name, key in keys.items() if key in whole and (key[1] or alike)}


def drug_and_measure(name: str) -> tuple[str, str]:
    """Split a column's name. Where a dash may or may not be a minus, the measure gets a name without a direction.

    >>> [drug_and_measure(name) for name in ("Erlotinib (-log10 IC50)", "IC50 of Taxol", "Taxol-log IC50")]
    [('Erlotinib', '-log10 IC50'), ('Taxol', 'IC50'), ('Taxol', 'log IC50 or its negative')]
    """
    if is_measure(name):
        return "", name
    dash = UNCLEAR_SIGN.search(name)
    if dash and is_measure(name[dash.end() :]):
        return name[: dash.start()], f"{name[dash.end() :]} or its negative"
    gaps = list(BREAK.finditer(name))
    for gap in gaps:  # from the left, so that "log IC50" is found before "IC50"
        drug = name[: gap.start()]
        measure = _balanced(name[gap.end() :])
        if is_measure(measure):
            if _MODIFIER.search(drug) or (measure[0] == "1" and headings.is_label(drug)):  # or "Compound 1-AUC"
                return name, ""
            return split_unit(drug)[0], measure
    for gap in reversed(gaps):
        if is_measure(name[: gap.start()]):
            return _balanced(name[gap.end() :]), _balanced(name[: gap.start()])
    return name, ""


def _balanced(part: str) -> str:
    """Mend the brackets of a part of a name."""
    n_open = part.count("(") - part.count(")")
    return part.removesuffix(")") if n_open < 0 else part + ")" * n_open


def _is_mean(name: _Name) -> bool:
    return not name.replicate and bool(_CENTRE.search(split_unit(name.written)[0]))


def measure_in_title(table: FileTable) -> tuple[str, str]:
    """Return the measure and the unit of a title such as "IC50 values (nM)"."""
    titles = [split_unit(cell) for row in table.titles if width(row) < 3 for cell in row[:2] if cell]
    measure = next((name for name, _ in titles if is_measure(name)), "")
    return measure, next((unit for _, unit in titles if unit in SCALES), "")


def _spreads(names: Mapping[int, _Name], may_be_lines: bool) -> set[int]:
    """Return the positions of names such as "SD", and of those such as "Erlotinib SD" if the drug is there too."""
    stems = {at: headings.spread_of(name.written) for at, name in names.items() if not name.replicate}
    drugs = [name for at, name in names.items() if not stems.get(at)]
    owners = {
        simplify(part) for name in drugs for part in (split_unit(name.written)[0], name.drug, name.measure) if part
    }
    spreads = {
        at for at in stems for stem in stems[at] if owners & {*map(simplify, drug_and_measure(split_unit(stem)[0]))}
    }
    times = Counter(name.written for name in names.values())
    numbered = {name: _NUMBERED_SPREAD.fullmatch(name) for name in times}
    # SD12 is a spread among a dozen others, and SD70 alone is a drug.
    series = Counter(parts[1].lower() for parts in map(_NUMBERED_SPREAD.fullmatch, times) if parts)
    bare = {
        name
        for name, parts in numbered.items()
        if (int(parts[2]) <= series[parts[1].lower()] + 1 if parts else headings.is_statistic(name))
    }
    if may_be_lines and not any(name.measure for name in names.values()):  # a spread would follow each of them
        usual = max((times[name] for name in times if name not in bare), default=0)
        bare = {name for name in bare if times[name] > usual or not _ALSO_A_LINE.fullmatch(name)}
    return spreads | {at for at, name in names.items() if name.written in bare}


def _circumstances(names: Mapping[int, _Name]) -> set[int]:
    """Return the positions of names such as "Passage" or "Time (h)". With a number, as in "Mouse 1", it is an id."""
    tests = (headings.is_property, headings.is_condition, headings.is_replicate)
    plain = {at: name.written for at, name in names.items() if not name.written[-1:].isdigit()}
    return {at for at, name in plain.items() if any(test(name) for test in tests)}


def class_columns(table: FileTable, columns: list[int], responds: Sequence[str]) -> list[int]:
    """Return those of the columns that hold classes of response."""
    worded = [at for at in columns if _may_be_words(table, at, responds)]
    words = {at: {simplify(cell): cell for cell in table.preview(at) if not is_missing(cell)} for at in worded}
    few = [at for at in worded if 0 < len(words[at]) <= MAX_CLASSES]
    listed = set(map(simplify, responds))
    found = [
        at
        for at in few
        if listed & set(words[at]) or 2 * sum(map(names_a_response, words[at].values())) > len(words[at])
    ]
    if found:  # neither a slip of typing nor an empty start must turn a drug into an annotation
        known = {key for at in found for key in words[at]}
        late = [at for at in worded if table.header[at] and not words[at] and table.n_rows > len(table.head) + 1]
        return sorted([*late, *(at for at in few if at in found or not known.isdisjoint(words[at]))])
    repeat = all(2 * len(words[at]) <= max(4, len(table.head)) for at in few)
    if few and repeat and not any(map(table.has_values, set(columns) - set(worded))):
        return few
    if responds:
        raise InputError(
            f"{table.record.topic}: none of the columns {some(table.header[at] for at in columns)} holds classes such "
            f"as {some(responds)}. Leave out responds=."
        )
    return []


def class_values(columns: Sequence[pd.Categorical], responds: Collection[str], record: Provenance) -> np.ndarray:
    """Return columns of classes as 0 and 1."""
    words = [word for cells in columns for word in cells.tolist() if not is_missing(word)]
    codes = encode_classes(words, responds, record, ", as in responds='{0}'.")
    return np.column_stack([cells.categories.map(codes).to_numpy(dtype=float)[cells.codes] for cells in columns])


def _may_be_words(table: FileTable, column: int, responds: Sequence[str]) -> bool:
    cells = (read_cell(cell) for cell in table.preview(column))
    return any(word[0].isdigit() for word in responds) or not any(cell.number and not cell.truth for cell in cells)


def _of_one_measure(
    table: FileTable, names: dict[int, _Name], classes: list[int], wanted: str | None, what: str
) -> list[int]:
    measures = {at: "classes" if at in classes else name.measure for at, name in names.items()}
    if classes and len(classes) < len(names):
        measures = {at: measure or "numbers" for at, measure in measures.items()}
    kinds = {_measure_key(measure): measure for measure in measures.values() if measure}
    if len(kinds) < 2:
        return list(names)
    key = _measure_key(split_unit(wanted or "")[0])
    chosen = [at for at in names if wanted and (_measure_key(measures[at]) == key or names[at].written == wanted)]
    chosen = chosen or [at for at in names if wanted and measures[at] == "numbers"]  # then it names what they are
    if not chosen:
        raise InputError(
            f"{table.record.topic}: its {what}s hold different measures, {some(kinds.values(), 25)}. Choose one, as in "
            f"measure={next(iter(kinds.values()))!r}."
        )
    return chosen


def _measure_key(name: str) -> tuple[str, bool | None]:
    """Return what the spellings of a measure share. A minus is not a matter of spelling."""
    return simplify(name), Measure.named(name).higher_is_sensitive
