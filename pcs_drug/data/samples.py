"""The sample table: each cell line's other names, tissue, patient, part of a given split, and all else it says."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pcs_drug.data.column_names import ID_COLUMNS, ROLES, VAGUE_ID_COLUMNS, find_columns
from pcs_drug.data.covariates import distinct_names, typed_column
from pcs_drug.data.drugs import MIN_LINES
from pcs_drug.data.ids import CCLE_TISSUES, NCI_PANELS, Aliases, Directory, as_text, simplify, split_ccle_name
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.tables import MISSING_WORDS
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

UNKNOWN = "unknown"
# Labels that name no tissue. The lines under one of them need have nothing in common.
_NO_TISSUE = frozenset({
    UNKNOWN, "unk", "notknown", "other", "others", "unclassified", "unabletoclassify", "unspecified", "notspecified",
    "notavailable", "notreported", "unassigned", "undetermined", "missing", "nd", "?", "-", "--", ".",
})  # fmt: skip
#: Above this share of lines with relatives, a screen is one of patients, whose names decide the test set.
ALL_GROUPED = 0.85
PARTS = ("train", "validation", "test")
UNUSED = "unused"
_PART_OF = {part: part for part in PARTS} | {
    "training": "train", "valid": "validation", "val": "validation", "testing": "test",
}  # fmt: skip
_CCLE_SUFFIX = re.compile(rf"(?<=.)_({'|'.join(sorted(CCLE_TISSUES))})$".replace("_", "[-_. ]"), re.IGNORECASE)


def tissue_in_name(name: str) -> str | None:
    """Return the tissue of a CCLE name, or of one from CellMiner.

    >>> tissue_in_name("X5637_URINARY_TRACT"), tissue_in_name("BR:MCF7"), tissue_in_name("line_001")
    ('URINARY_TRACT', 'BREAST', None)
    """
    panel, colon, _ = name.partition(":")
    return split_ccle_name(name)[1] or (NCI_PANELS.get(panel) if colon else None)


def without_tissue(name: str) -> str:
    """Return a name without the tissue that CCLE appends to it, whatever its punctuation.

    >>> without_tissue("NCI-H23_LUNG"), without_tissue("x5637.urinary.tract"), without_tissue("line_001")
    ('NCI-H23', 'x5637', 'line_001')
    """
    return _CCLE_SUFFIX.sub("", name)


def tissue_known(samples: pd.DataFrame) -> np.ndarray:
    """Mark the lines whose tissue is known: none, if there is no tissue column."""
    return (samples["tissue"] != UNKNOWN).to_numpy() if "tissue" in samples else np.zeros(len(samples), dtype=bool)


def label_of(cell: object) -> str | None:
    """Return an annotation as text, or None if the cell says that there is none."""
    text = as_text(cell)
    return None if text.upper() in MISSING_WORDS else text


def clean_samples(frame: pd.DataFrame, record: Provenance) -> pd.DataFrame:
    """Return a copy with one row for each text id, and with `tissue`, `group` and `split` under those names."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"samples is a {type(frame).__name__}, not a DataFrame. Read a file with read_samples.")
    header = [as_text(label) for label in frame.columns]
    named = find_columns(header, ID_COLUMNS + VAGUE_ID_COLUMNS)
    ids = frame.iloc[:, named[0]] if named and isinstance(frame.index, pd.RangeIndex) else frame.index
    table = pd.DataFrame(frame.to_numpy(dtype=object, copy=True), [as_text(name) for name in ids], header)
    nameless = (table.index == "").sum()
    if nameless:
        record.note(f"Dropped {count(nameless, 'row')} without an id.")
        table = table[table.index != ""]
    if not len(table):
        raise InputError(f"{record.topic} lists no cell line. Give each row an id, or leave the sample table out.")
    for role, names in ROLES.items():
        found = find_columns(header, names)
        if found:
            if header.count(header[found[0]]) > 1:
                raise InputError(f"{record.topic} has several columns named {header[found[0]]!r}. Keep one.")
            table[role] = _one_spelling([label_of(cell) for cell in table.iloc[:, found[0]]], role, record)
            if header[found[0]] != role:
                record.note(f"Took each line's {role} from the column {header[found[0]]!r}.", stage="collection")
    return _drop_repeats(table, record)


def _one_spelling(labels: Sequence[str | None], role: str, record: Provenance) -> list[str | None]:
    given = sorted({label for label in labels if label})
    if role == "split":
        unknown = [label for label in given if label.lower() not in (*_PART_OF, UNUSED)]
        if unknown:
            raise InputError(f"{record.topic}: the split column holds {some(unknown)}. Use {some(PARTS)}.")
        return [label and _PART_OF.get(label.lower()) for label in labels]
    if role == "group":
        return list(labels)
    plainest_last = sorted(given, key=lambda label: (label.isascii(), not label.endswith(".")))
    spelling = {simplify(label): label for label in plainest_last}
    variants = [label for label in given if spelling[simplify(label)] != label]
    if variants:
        record.note(f"Merged {count(len(variants), 'tissue name')} with another spelling of the same.", variants)
    return [label and spelling[simplify(label)] for label in labels]


def _drop_repeats(table: pd.DataFrame, record: Provenance) -> pd.DataFrame:
    repeated = table.index.duplicated()
    if not repeated.any():
        return table
    for role in table.columns.intersection(list(ROLES)):
        values = table[role].groupby(level=0).nunique(dropna=False)
        conflicts = values.index[values > 1].tolist()
        if conflicts:
            raise InputError(f"{record.topic}: repeated rows for {some(conflicts)} differ in {role}. Keep one of each.")
    record.note(f"Dropped {count(repeated.sum(), 'row')} that repeated a cell line.", table.index[repeated])
    return table[~repeated]


class SampleTable:
    """A whole sample table, with the lines that a study does not use: they still tell who is related to whom."""

    def __init__(self, frame: pd.DataFrame | None, record: Provenance) -> None:
        self.table = pd.DataFrame() if frame is None else clean_samples(frame, record)
        names = self.table.iloc[:, find_columns(self.table.columns.tolist(), ID_COLUMNS + VAGUE_ID_COLUMNS)]
        kinds = {} if frame is None else frame.dtypes
        categories = {as_text(name) for name, kind in kinds.items() if isinstance(kind, pd.CategoricalDtype)}
        self._labels = categories.union(names.columns)  # columns whose numbers only name things
        rows = zip(names.index, names.to_numpy(), strict=True)
        self.directory = Directory(
            {entry: [*filter(None, map(label_of, row)), *record.aliases.get(entry, ())] for entry, row in rows}
        )

    def names(self, lines: Sequence[str], aliases: Aliases) -> dict[str, list[str]]:
        """Return all the names of each line: its id, its ``aliases``, and those in the table."""
        names = {line: [line, *aliases.get(line, ())] for line in lines}
        for line, entry in self.directory.find(lines, aliases).items():
            names[line] += [entry, *self.directory.aliases[entry]]
        return names

    def names_and_relatives(
        self, lines: Sequence[str], aliases: Aliases
    ) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """Return the names that only each line goes by, and the names of all other lines of its patient."""
        entries = self.directory.find(lines, aliases)
        unused = sorted(set(self.table.index) - set(entries.values()) - set(lines))
        names = self.names(lines, aliases) | {entry: [entry, *self.directory.aliases[entry]] for entry in unused}
        owners = Counter(name for listed in names.values() for name in set(listed))
        names = {
            line: sorted({line, *(name for name in listed if owners[name] == 1)}) for line, listed in names.items()
        }
        patients = self.patients(unused, {}) | self.patients(lines, aliases)
        family: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for line, patient in patients.items():
            family[patient].update(names[line])
        relatives = {
            line: sorted(family[patients[line]] - set(names[line])) if line in patients else [] for line in lines
        }
        return {line: names[line] for line in lines}, relatives

    def patients(self, lines: Sequence[str], aliases: Aliases) -> dict[str, tuple[str, str]]:
        """Return, for the lines that are listed, a value that only lines of one patient share."""
        groups = self.table["group"].dropna().to_dict() if "group" in self.table else {}
        entries = self.directory.find(lines, aliases)
        return {line: ("group", groups[at]) if at in groups else ("line", at) for line, at in entries.items()}

    def describe(
        self, lines: Sequence[str], aliases: Aliases, tissues: Mapping[str, str], record: Provenance
    ) -> pd.DataFrame:
        """Return the lines' `group`, their `tissue` and `split` if known, and the table's other columns.

        ``tissues`` are those that other files give. Lines that a split omits are left out.
        """
        entries = self.directory.find(lines, aliases)
        if len(self.table) and not entries:
            raise InputError(
                f"The sample table lists none of the cell lines. Its ids are {some(self.table.index)}; the "
                f"response's are {some(lines)}. Make their ids its index, or name them in read_samples(id_column=)."
            )
        absent = [line for line in lines if line not in entries]
        if len(self.table) and absent:
            record.note(f"The sample table does not list {count(len(absent), 'cell line')}.", absent)
        given = self.table.reindex([entries.get(line) for line in lines]).set_axis(lines)
        replicated = "group" in self.table and (
            self.table["group"].dropna().duplicated(keep=False).sum() > ALL_GROUPED * len(self.table)
        )
        samples = pd.DataFrame(
            {"group": _groups(lines, self.patients(lines, aliases), replicated, record)}, index=lines
        )
        stated = given["tissue"].dropna().to_dict() if "tissue" in given else {}
        tissues = {line: tissues[line] for line in lines if line in tissues}
        if tissues and not stated:
            record.note("Took the tissues from the response or omics file.", stage="collection")
            stated = dict(zip(tissues, _one_spelling(list(tissues.values()), "tissue", record), strict=True))
        known = _tissues(stated, self.names(lines, aliases), record)
        if known:
            samples.insert(0, "tissue", known)
        elif len(self.table):
            choice = "Found no column of tissues, so tissue cannot be held fixed. Name one with tissue_column=."
            record.note(choice, self.table.columns, stage="collection")
        if "split" in given and given["split"].notna().any():
            samples = with_split(samples, given["split"], record)
        others = given.loc[samples.index, ~given.columns.isin(list(ROLES))]
        others.columns = distinct_names(others.columns.tolist())
        typed = {name: typed_column(cells, record, as_labels=name in self._labels) for name, cells in others.items()}
        return pd.concat([samples, pd.DataFrame(typed, samples.index)], axis=1)


def _groups(
    lines: Sequence[str], patients: dict[str, tuple[str, str]], replicated: bool, record: Provenance
) -> list[str]:
    """A line alone is a group under its own id; if ``replicated``, it keeps its patient's name, and so its side."""
    members: dict[tuple[str, str], list[str]] = {}
    for line in lines:
        members.setdefault(patients.get(line, ("unlisted", line)), []).append(line)
    ids = set(lines)
    group: dict[str, str] = {}
    for (kind, label), together in members.items():
        # A label such as "7" may also be the id of an unrelated line, which is a group of its own.
        usable = kind == "group" and (replicated or len(together) > 1) and label not in ids
        group |= dict.fromkeys(together, label if usable else together[0])
    shared = [together for together in members.values() if len(together) > 1]
    if shared:
        related = [line for together in shared for line in together]
        record.note(
            f"Kept {len(related):,} cell lines together in {count(len(shared), 'group')}, in every split and fold.",
            related,
            why="Lines from one patient are alike, so one would give away another's response.",
        )
    return [group[line] for line in lines]


def _tissues(stated: dict[str, str], names: Aliases, record: Provenance) -> list[str]:
    stated = {line: tissue for line, tissue in stated.items() if simplify(tissue) not in _NO_TISSUE}
    unstated = (line for line in names if line not in stated)
    read = {line: tissue for line in unstated for tissue in map(tissue_in_name, reversed(names[line])) if tissue}
    if stated:  # a name fills a gap only with a tissue that the table uses, so that vocabularies do not mix
        spelling = {simplify(tissue): tissue for tissue in stated.values()}
        read = {line: spelling[simplify(tissue)] for line, tissue in read.items() if simplify(tissue) in spelling}
    elif 2 * len(read) < len(names) and len(read) < MIN_LINES:  # a few ids may look like CCLE names by chance
        return []
    if read:
        choice = f"Read the tissue of {count(len(read), 'cell line')} from the CCLE name."
        record.note(choice, read if stated else (), stage="collection")
    known = stated | read
    unknown = [line for line in names if line not in known]
    if unknown:
        why = "Such lines may come from many tissues, so they are never compared as if they were one."
        record.note(f"Gave the tissue {UNKNOWN!r} to {count(len(unknown), 'cell line')}.", unknown, why=why)
    return [known.get(line, UNKNOWN) for line in names]


def with_split(samples: pd.DataFrame, split: pd.Series, record: Provenance) -> pd.DataFrame:
    """Return the samples that ``split`` places, with their parts. A group goes whole to its earliest part."""
    omitted = split.index[split.isna()].tolist()
    if omitted:
        record.note(f"Left out {count(len(omitted), 'cell line')} that the given split does not place.", omitted)
    samples = samples.drop(index=omitted)
    rank = split.dropna().map(PARTS.index)
    earliest = rank.groupby(samples["group"]).transform("min")
    moved = rank.index[rank != earliest].tolist()
    if moved:
        record.note(
            f"Moved {count(len(moved), 'cell line')} of the given split to the earliest part that holds its group.",
            moved,
            why="A group on two sides of a split would leak from training into validation or test.",
        )
    return samples.assign(split=[PARTS[at] for at in earliest])
