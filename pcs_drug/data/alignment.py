"""Line up the omics tables with the response, and record what matched."""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence

import pandas as pd

from pcs_drug.data.ids import Directory, clashing_keys, match_lines, near_misses
from pcs_drug.data.provenance import Provenance
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

Recorded = tuple[pd.DataFrame, Provenance]

_PROFILE = re.compile(r"(PR|CDS|MC)-[\w-]+")  # DepMap's ids for one assay of a model
_METHODS = {"alias": "through their other names", "simplified": "by ignoring case, punctuation and R's X prefix"}


def orient(
    response: Recorded, omics: Mapping[str, Recorded], samples: Directory
) -> tuple[Recorded, dict[str, Recorded]]:
    """Transpose the tables whose files left their orientation open, where the ids settle it."""

    def overlap(ours: pd.Index, theirs: pd.Index) -> int:
        return len(match_lines(ours.tolist(), theirs.tolist(), [samples, Directory(response[1].aliases)])[0])

    def overlaps(ours: pd.Index) -> Iterator[int]:
        for frame, record in omics.values():
            for axis in frame.axes[: 1 + record.orientation_assumed]:
                yield overlap(ours, axis)

    # Matching thousands of genes' names is slow, so an axis is tried only if it could win.
    frame, record = response
    is_open = record.orientation_assumed and all(n < len(frame.columns) for n in overlaps(frame.index))
    if is_open and max(overlaps(frame.columns)) > max(overlaps(frame.index)):
        response = _transposed(frame, record)
    lines = response[0].index
    oriented = dict(omics)
    for name, (frame, record) in omics.items():
        as_rows = overlap(lines, frame.index) if record.orientation_assumed else len(lines)
        if as_rows < min(len(lines), len(frame.columns)) and overlap(lines, frame.columns) > as_rows:
            oriented[name] = _transposed(frame, record)
    return response, oriented


def _transposed(frame: pd.DataFrame, record: Provenance) -> Recorded:
    record.note("Transposed the table: its columns, not its rows, name the other tables' lines.", stage="collection")
    record.landmarks = [(line, drug, value) for drug, line, value in record.landmarks]
    return frame.T, record


def align(response: Recorded, omics: Mapping[str, Recorded], samples: Directory) -> dict[str, dict[str, str]]:
    """Return, for each omics table, its id for each of the response's cell lines that it has."""
    lines = sorted(response[0].index)
    aliases = response[1].aliases
    directories = [samples, Directory(aliases)]
    clashes = set().union(*(clashing_keys(frame.index) for frame, _ in omics.values()))
    matched = {}
    for name, (frame, record) in omics.items():
        ids = _one_profile_a_line(frame.index.tolist(), lines, samples, record)
        matches, by_method = match_lines(
            lines, ids, [*directories, Directory(record.aliases)], aliases=aliases, clashes=clashes
        )
        if not matches:
            raise InputError(_nothing_in_common(name, frame, response[0], directories))
        record.note(
            f"Matched {len(matches):,} of its {count(len(frame), 'cell line')} to the response, "
            f"{len(by_method['exact']):,} by the exact id.",
            stage="collection",
        )
        for method, how in _METHODS.items():
            pairs = [f"{matches[line]} = {line}" for line in sorted(by_method[method])]
            if pairs:
                record.note(f"Matched {count(len(pairs), 'cell line')} {how}.", pairs, stage="collection")
        unmatched = sorted(set(ids) - set(matches.values()))
        if unmatched:
            why = "A line without a response can neither train nor test a model."
            record.note(
                f"Left out {count(len(unmatched), 'cell line')} with no match in the response.", unmatched, why=why
            )
        matched[name] = matches
    hints = _likely_meant(set(lines).difference(*matched.values()), omics, matched, samples)
    if hints:
        why = "A name is never corrected by guess. If one is the same line, write it as the other table does."
        choice = f"Found near misses for {count(len(hints), 'unmatched cell line')}, and did not use them."
        response[1].note(choice, hints, why=why)
    return matched


def _likely_meant(
    unmatched: Collection[str],
    omics: Mapping[str, Recorded],
    matched: Mapping[str, Mapping[str, str]],
    samples: Directory,
) -> list[str]:
    """Return a question for each unmatched line whose name is close to one of an omics table's spare lines."""
    unknown = set(unmatched).difference(samples.find(unmatched))  # a listed line is spelled right, and only lacks omics
    if not unknown:
        return []
    spare = set().union(*(set(frame.index) - set(matched[name].values()) for name, (frame, _) in omics.items()))
    line_of = {alias: line for line, entry in samples.find(spare).items() for alias in samples.aliases[entry]}
    line_of |= {line: line for line in spare}
    hints = []
    for name, close in near_misses(sorted(unknown), line_of).items():
        one_a_line = {line_of[candidate]: candidate for candidate in reversed(close)}
        hints.append(f"{name}: {' or '.join(reversed(one_a_line.values()))}?")
    return hints


def _one_profile_a_line(ids: list[str], lines: Sequence[str], samples: Directory, record: Provenance) -> list[str]:
    """Where the sample table says that several profiles are of one line, return the ids with only the first."""
    entries = samples.find([name for name in ids if _PROFILE.fullmatch(name)])
    ours = set(lines)
    first: dict[str, str] = {}
    for name in sorted(entries):
        first.setdefault(entries[name], name)
    used = {entry for line, entry in samples.find(lines).items() if line not in entries}
    further = {name for name, entry in entries.items() if entry in used and name != first[entry] and name not in ours}
    if further:
        pairs = sorted(f"{name} = {first[entries[name]]}" for name in further)
        choice = f"Left out {count(len(further), 'further profile')} of a cell line that has several"
        why = "To choose another, flag the default profiles Yes in a column is_default_entry of the sample table."
        record.note(f"{choice}.", pairs, why=why)
        warnings.warn(f"{record.topic}: {choice}: {some(pairs)}. {why}", stacklevel=2)
    return [name for name in ids if name not in further]


def tissues_in_tables(
    response: Recorded, omics: Mapping[str, Recorded], matches: Mapping[str, Mapping[str, str]]
) -> dict[str, str]:
    """Return the tissues that a response or omics file gives beside its values, under the response's ids.

    They come from the one file that covers the most lines, since two files would not use the same words.
    """
    lines = set().union(*matches.values())
    given = [{line: tissue for line, tissue in response[1].tissues.items() if line in lines}] + [
        {line: record.tissues[row] for line, row in matches[name].items() if row in record.tissues}
        for name, (_, record) in omics.items()
    ]
    best = max(given, key=len)
    return best if 2 * len(best) >= len(lines) else {}


def _nothing_in_common(name: str, table: pd.DataFrame, response: pd.DataFrame, directories: Sequence[Directory]) -> str:
    def meet(ours: pd.Index, theirs: pd.Index) -> bool:
        return bool(match_lines(ours.tolist(), theirs.tolist(), directories)[0])

    turn = "transposed: cell lines must be rows. Use .T, or read the file with the other value of lines=."
    if meet(response.index, table.columns):
        hint = f"{name!r} looks {turn}"
    elif meet(response.columns, table.index):
        hint = f"The response looks {turn}"
    elif meet(response.columns, table.columns):
        hint = f"Both look {turn}"
    else:
        hint = "If they use different kinds of id, give a sample table that lists both, such as DepMap's Model.csv."
    return (
        f"{name!r} and the response have no cell line in common. {name!r} has {some(table.index)}; "
        f"the response has {some(response.index)}. {hint}"
    )
