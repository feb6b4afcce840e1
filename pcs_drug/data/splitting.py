"""Divide cell lines into training, validation and test sets. Groups stay whole and tissues stay balanced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.folds import deal_folds
from pcs_drug.data.ids import match_names
from pcs_drug.data.seeds import generator
from pcs_drug.errors import InputError

ROLES = ("train", "validation", "test")
UNUSED = "unused"


@dataclass(frozen=True, kw_only=True)
class Split:
    """Sets the test lines aside; a subclass picks the validation lines from the rest.

    The test set depends only on the samples, the study's seed, ``test`` and ``min_tissue``, so splits of different
    kinds share it. A ``split`` column in the samples fixes it instead.
    """

    test: float = 0.25
    min_tissue: int = 8

    def __call__(self, samples: pd.DataFrame, seed: int) -> np.ndarray:
        """Return each line's role."""
        roles = self.set_aside(samples, seed)
        rest = np.flatnonzero(roles == "train")
        roles[rest[self.validation_lines(samples.iloc[rest], seed)]] = "validation"
        return roles

    def set_aside(self, samples: pd.DataFrame, seed: int) -> np.ndarray:
        """Return roles in which every line that is neither test nor unused trains."""
        if "split" in samples:
            given = _known_roles(samples["split"])
            return np.where(given == "validation", "train", given)
        used = np.flatnonzero(~_in_small_tissue(samples, self.min_tissue))
        roles = np.full(len(samples), UNUSED, dtype=object)
        roles[used] = np.where(_draw(samples.iloc[used], self.test, generator(seed, "test")), "test", "train")
        return roles

    def validation_lines(self, samples: pd.DataFrame, seed: int) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class RandomSplit(Split):
    """A random share of each tissue validates."""

    validation: float = 0.25
    repeat: int = 1

    def validation_lines(self, samples: pd.DataFrame, seed: int) -> np.ndarray:
        return _draw(samples, self.validation / (1 - self.test), generator(seed, "validation", self.repeat))


@dataclass(frozen=True, kw_only=True)
class Fold(Split):
    """One of ``n_folds`` disjoint parts validates."""

    fold: int
    n_folds: int
    repeat: int = 1

    def validation_lines(self, samples: pd.DataFrame, seed: int) -> np.ndarray:
        rng = generator(seed, "folds", self.repeat)
        return deal_folds(samples["group"], samples.get("tissue"), self.n_folds, rng) == self.fold - 1


@dataclass(frozen=True, kw_only=True)
class TissueOut(Split):
    """One tissue validates, with any other line of the same patients."""

    tissue: str

    def validation_lines(self, samples: pd.DataFrame, seed: int) -> np.ndarray:
        return samples["group"].isin(samples["group"][samples["tissue"] == self.tissue]).to_numpy()


def assign_roles(choices: Mapping[str, Any], samples: pd.DataFrame, seed: int) -> dict[str, np.ndarray]:
    """Return every line's role under each split, after checking that nothing can leak."""
    roles = {label: _roles(label, choice, samples, seed) for label, choice in choices.items()}
    tests = {f"split {label!r}": assigned == "test" for label, assigned in roles.items()}
    if "split" in samples:
        tests["the samples' split column"] = _known_roles(samples["split"]) == "test"
    first, test = next(iter(tests.items()))
    for other, other_test in tests.items():
        if differing := list(samples.index[test != other_test][:5]):
            raise InputError(f"A study has one test set, but {first} and {other} disagree on lines {differing}.")
    return roles


def _roles(label: str, choice: Any, samples: pd.DataFrame, seed: int) -> np.ndarray:
    if isinstance(choice, Split):
        roles = choice(samples, seed)
    else:
        roles = _own_roles(label, choice(samples.copy()) if callable(choice) else choice, samples.index)
    for role in ROLES[:2]:
        if role not in roles:
            raise InputError(f"Split {label!r} has no {role} lines among the dataset's {len(samples)}.")
    used = roles != UNUSED
    sides = pd.Series(roles[used]).groupby(samples["group"].to_numpy()[used]).nunique()
    if divided := list(sides.index[sides > 1][:5]):
        raise InputError(f"Split {label!r} puts lines of one group on different sides: groups {divided}.")
    return roles


def _own_roles(label: str, given: Any, lines: pd.Index) -> np.ndarray:
    """Read a user's split: a role for each line, or the lines of each role."""
    if isinstance(given, list | tuple) and len(given) in (2, 3):
        parts = [part.index if isinstance(part, pd.DataFrame) else part for part in given]
        given = pd.concat([pd.Series(role, index=list(part)) for role, part in zip(ROLES, parts, strict=False)])
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(
            f"Split {label!r} must map cell lines to {ROLES}, or list the lines of each, not be {type(given).__name__}."
        )
    given = pd.Series(given).dropna().rename(index=str)
    if unknown := sorted(set(map(str, given)) - set(ROLES)):
        raise InputError(f"Split {label!r} has the roles {unknown[:5]}; use {ROLES}.")
    if given.index.has_duplicates:
        raise InputError(f"Split {label!r} names {list(given.index[given.index.duplicated()][:5])} more than once.")
    theirs = match_names(list(lines), list(given.index))
    return _known_roles(given.reindex([theirs.get(line) for line in lines]))


def _known_roles(column: pd.Series) -> np.ndarray:
    return np.where(column.isin(ROLES), column.to_numpy(dtype=object), UNUSED)


def _in_small_tissue(samples: pd.DataFrame, min_tissue: int) -> np.ndarray:
    """Where small tissues hold most of the lines, they are the data, and none is left out."""
    if "tissue" not in samples:
        return np.zeros(len(samples), dtype=bool)
    small = (samples.groupby("tissue")["tissue"].transform("size") < min_tissue).to_numpy()
    return small & (small.mean() <= 0.5)


def _draw(samples: pd.DataFrame, share: float, rng: np.random.Generator) -> np.ndarray:
    """Take groups at even steps through a shuffle that is sorted by tissue, so each tissue gives its share."""
    place = deal_folds(samples["group"], samples.get("tissue"), len(samples), rng)
    start = rng.random()
    return np.floor((place + 1) * share + start) > np.floor(place * share + start)
