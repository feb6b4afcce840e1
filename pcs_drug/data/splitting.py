"""Divide cell lines into training, validation and test sets. Groups stay whole and tissues stay balanced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.holdout import choose_test_groups
from pcs_drug.data.ids import match_names
from pcs_drug.data.randomisation import Groups, fill_sides
from pcs_drug.data.samples import PARTS, UNUSED
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

ROLES = PARTS


@dataclass(frozen=True, kw_only=True)
class Split:
    """Sets the test lines aside; a subclass picks the validation lines from the rest.

    The test set depends only on the samples, the study's seed, ``test`` and ``min_tissue``, so splits of different
    kinds share it. A ``split`` column in the samples fixes it instead. ``classes`` is a binary response, as lines by
    drugs: it moves a line only where a side would be short of a class.
    """

    test: float = 0.25
    min_tissue: int = 1

    def __call__(self, samples: pd.DataFrame, seed: int, classes: np.ndarray | None = None) -> np.ndarray:
        """Return each line's role."""
        roles = self.set_aside(samples, seed, classes)
        rest = np.flatnonzero(roles == "train")
        if len(rest):
            validates = self.validation_lines(samples.iloc[rest], seed, None if classes is None else classes[rest])
            roles[rest[validates]] = "validation"
        return roles

    def set_aside(self, samples: pd.DataFrame, seed: int, classes: np.ndarray | None = None) -> np.ndarray:
        """Return roles in which every line that is neither test nor unused trains."""
        if "split" in samples:
            given = _known_roles(samples["split"])
            return np.where(given == "validation", "train", given)
        used = np.flatnonzero(~in_small_tissue(samples, self.min_tissue))
        groups = Groups.of(samples.iloc[used], seed, "test")
        test = choose_test_groups(groups, self.test, None if classes is None else classes[used])
        roles = np.full(len(samples), UNUSED, dtype=object)
        roles[used] = np.where(test[groups.of_line], "test", "train")
        return roles

    def validation_lines(self, samples: pd.DataFrame, seed: int, classes: np.ndarray | None) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class RandomSplit(Split):
    """A random share of each tissue validates."""

    validation: float = 0.25
    repeat: int = 1

    def validation_lines(self, samples: pd.DataFrame, seed: int, classes: np.ndarray | None) -> np.ndarray:
        share = self.validation / (1 - self.test)
        return _divide(samples, np.array([1 - share, share]), classes, seed, "validation", self.repeat) == 1


@dataclass(frozen=True, kw_only=True)
class Fold(Split):
    """One of ``n_folds`` disjoint parts validates."""

    fold: int
    n_folds: int
    repeat: int = 1

    def validation_lines(self, samples: pd.DataFrame, seed: int, classes: np.ndarray | None) -> np.ndarray:
        shares = np.full(self.n_folds, 1 / self.n_folds)
        return _divide(samples, shares, classes, seed, "folds", self.repeat) == self.fold - 1


@dataclass(frozen=True, kw_only=True)
class TissueOut(Split):
    """One tissue validates, with any other line of the same patients."""

    tissue: str

    def validation_lines(self, samples: pd.DataFrame, seed: int, classes: np.ndarray | None) -> np.ndarray:
        return samples["group"].isin(samples["group"][samples["tissue"] == self.tissue]).to_numpy()


def assign_roles(
    choices: Mapping[str, Any], samples: pd.DataFrame, seed: int, classes: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Return every line's role under each split, after checking that nothing can leak."""
    roles = {label: _roles(label, choice, samples, seed, classes) for label, choice in choices.items()}
    tests = {f"split {label!r}": assigned == "test" for label, assigned in roles.items()}
    if "split" in samples:
        tests["the samples' split column"] = _known_roles(samples["split"]) == "test"
    first, test = next(iter(tests.items()))
    for other, other_test in tests.items():
        differing = list(samples.index[test != other_test][:5])
        if differing:
            raise InputError(f"A study has one test set, but {first} and {other} disagree on lines {differing}.")
    return roles


def with_test_set(
    choices: Mapping[str, Any], samples: pd.DataFrame, seed: int, classes: np.ndarray | None, test: np.ndarray
) -> dict[str, np.ndarray]:
    """Return every line's role under each split, when the marked lines are the test set whatever the splits say."""
    roles = {}
    for label, choice in choices.items():
        declared = _roles(label, choice, samples, seed, classes)
        forced = np.where(test, "test", np.where(declared == "test", "train", declared))
        divided = choice if isinstance(choice, Split) else pd.Series(forced, samples.index)
        roles[label] = _roles(label, divided, samples.assign(split=forced), seed, classes)
    return roles


def _roles(label: str, choice: Any, samples: pd.DataFrame, seed: int, classes: np.ndarray | None) -> np.ndarray:
    if isinstance(choice, Split):
        roles = choice(samples, seed, classes)
    else:
        roles = read_roles(label, choice(samples.copy()) if callable(choice) else choice, samples.index)
    for role in ROLES[:2]:
        if role not in roles:
            cause = _too_few_groups(samples["group"], roles) if isinstance(choice, Split) else ""
            raise InputError(f"Split {label!r} has no {role} lines among the dataset's {len(samples)}.{cause}")
    used = roles != UNUSED
    sides = pd.Series(roles[used]).groupby(samples["group"].to_numpy()[used]).nunique()
    divided = list(sides.index[sides > 1][:5])
    if divided:
        raise InputError(f"Split {label!r} puts lines of one group on different sides: groups {divided}.")
    return roles


def _too_few_groups(groups: pd.Series, roles: np.ndarray) -> str:
    sizes = groups[roles != UNUSED].value_counts()
    if sizes.empty or sizes.max() == 1:
        return ""
    return (
        f" They are in only {count(len(sizes), 'group')} ({some(sizes.index)}), and a group is never divided, since it "
        "stands for one patient. If the sample table's group column means something else, such as an arm or a batch, "
        "rename it; it can then be held fixed as an adjustment."
    )


def read_roles(label: str, given: Any, lines: pd.Index) -> np.ndarray:
    """Read a user's split: a role for each line, or the lines of each role."""
    if isinstance(given, list | tuple) and len(given) in (2, 3):
        parts = [part.index if isinstance(part, pd.DataFrame) else part for part in given]
        given = pd.concat([pd.Series(role, index=list(part)) for role, part in zip(ROLES, parts, strict=False)])
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(
            f"Split {label!r} must map cell lines to {ROLES}, or list the lines of each, not be {type(given).__name__}."
        )
    given = pd.Series(given).dropna().rename(index=str)
    unknown = sorted(set(map(str, given)) - {*ROLES, UNUSED})
    if unknown:
        raise InputError(f"Split {label!r} has the roles {unknown[:5]}; use {ROLES}.")
    if given.index.has_duplicates:
        raise InputError(f"Split {label!r} names {list(given.index[given.index.duplicated()][:5])} more than once.")
    theirs = match_names(list(lines), list(given.index))
    return _known_roles(given.reindex([theirs.get(line) for line in lines]))


def _known_roles(column: pd.Series) -> np.ndarray:
    return np.where(column.isin(ROLES), column.to_numpy(dtype=object), UNUSED)


def in_small_tissue(samples: pd.DataFrame, min_tissue: int) -> np.ndarray:
    """Where small tissues hold most of the lines, they are the data, and none is left out."""
    if "tissue" not in samples:
        return np.zeros(len(samples), dtype=bool)
    small = (samples.groupby("tissue")["tissue"].transform("size") < min_tissue).to_numpy()
    return small & (small.mean() <= 0.5)


def _divide(samples: pd.DataFrame, shares: np.ndarray, classes: np.ndarray | None, *labels: str | int) -> np.ndarray:
    """Return each line's side. A side is a stretch of each tissue's order, so one line's coming moves few others."""
    groups = Groups.of(samples, *labels)
    places = groups.places(*labels)
    ends = np.cumsum(shares)
    kinds = np.column_stack([np.ones(len(places), dtype=bool), groups.with_each_class(classes)])
    needs = np.maximum(1, np.outer(shares, kinds.sum(axis=0)) // 2).astype(int)
    distances = np.abs(places - (ends - shares / 2)[:, None])
    return fill_sides(np.searchsorted(ends[:-1], places, side="right"), distances, kinds, needs)[groups.of_line]
