"""One name for each drug, gene or cell line, where rows spell it in several ways or give it an id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from unicodedata import normalize

from pcs_drug.data.ids import simplify
from pcs_drug.data.provenance import Provenance
from pcs_drug.wording import count

_FEW = 2
_GAP = re.compile(r"(?<=[^\W\d_])[-_ ](?=[^\W_])|(?<=\d)[-_ ](?=[^\W\d_])")


def typed_key(name: str) -> str:
    """Return a name without the slips of typing: its case, a closing full stop, and full-width letters."""
    return normalize("NFKC", name).casefold().rstrip(".")


def drug_key(name: str) -> str:
    """Return what all spellings of a drug share. Signs and the breaks between digits tell compounds apart.

    >>> [drug_key(name) for name in ("AZD 6244", "azd-6244", "(-)-JQ1")]
    ['azd6244', 'azd6244', '(-)-jq1']
    """
    return _GAP.sub("", typed_key(name))


def spelling_keys(names: Iterable[str], noun: str, lines_of: Callable[[str], set[int]]) -> dict[str, str]:
    """Return one key for all the spellings of a drug or a feature.

    Two spellings that were measured in the same lines are two things, as GDSC's Torin 2 and Torin-2 are, or a mouse's
    Egfr and a human's EGFR. For a drug, case never counts.
    """
    loose, strict = (drug_key, typed_key) if noun == "drug" else (typed_key, str)
    alike = defaultdict(list)
    for name in set(names):
        alike[loose(name)].append(name)
    keys = {}
    for key, spellings in alike.items():
        lines = [lines_of(name) for name in spellings] if len(spellings) > 1 else []
        apart = any(
            len(one & other) > max(_FEW, min(len(one), len(other)) / 2) for one, other in combinations(lines, 2)
        )
        keys.update({name: strict(name) if apart else key for name in spellings})
    return keys


def usual_spellings(
    times: Mapping[str, int], key: Callable[[str], str], noun: str, record: Provenance
) -> dict[str, str]:
    """Return for each name the commonest of those with its key; of equals, one that is not all in one case."""
    usual: dict[str, str] = {}
    for name in sorted(
        times, key=lambda name: (-times[name], not name.isascii(), name.islower(), name.isupper(), name)
    ):
        usual.setdefault(key(name), name)
    names = {name: usual[key(name)] for name in times}
    respelled = sorted(f"{name} = {spelling}" for name, spelling in names.items() if name != spelling)
    if respelled:
        record.note(f"Merged {count(len(respelled), 'spelling')} of a {noun}'s name with another.", respelled)
    return names


def named_with_ids(times: Mapping[tuple[str, ...], int], noun: str, record: Provenance) -> dict[tuple[str, ...], str]:
    """Return one name for each pair of a name and an id: the name, with the id if that name has several."""
    usual: dict[tuple[str, str], str] = {}
    for name, number in sorted(times, key=lambda pair: (-times[pair], pair)):
        usual.setdefault((simplify(name), number), name)
    names = {(name, number): usual[simplify(name), number] if number else name for name, number in times}
    respelled = sorted(f"{name} = {spelling}" for (name, _), spelling in names.items() if name != spelling)
    if respelled:
        record.note(f"Merged {count(len(respelled), 'spelling')} of a {noun}'s name under one id.", respelled)
    n_ids = Counter(name for name, number in {(name, pair[1]) for pair, name in names.items()} if number)
    shared = {pair: f"{name} ({pair[1]})" for pair, name in names.items() if all(pair) and n_ids[name] > 1}
    apart = sorted(set(shared.values()))
    if apart:
        record.note(f"Kept {count(len(apart), noun)} apart that share a name, by adding each one's id.", apart)
    return {pair: shared.get(pair) or name or pair[1] for pair, name in names.items()}
