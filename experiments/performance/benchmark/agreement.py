"""How far a peer's answers are from ours. Every check is a distance with a limit."""

from typing import NamedTuple

import numpy as np
from processes import Arrays


class Check(NamedTuple):
    name: str
    value: float
    limit: float

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.limit)  # NaN fails


def penalty_choice(excess: np.ndarray, limit: float) -> Check:
    """Compare penalties by their errors: on a flat curve, glmnet's tolerance alone moves its choice several steps."""
    return Check("CV error at our penalty against that at its own, mean %", 100 * abs(excess.mean()), limit)


def paths(ours: Arrays, theirs: Arrays, slack: float) -> list[Check]:
    """Look up both programs' penalties on the peer's CV curve, which covers the whole path."""

    def errors_at(chosen: np.ndarray) -> np.ndarray:
        curves = zip(chosen, theirs["penalties"], theirs["errors"], strict=True)
        return np.array([np.interp(-at, -x[~np.isnan(x)], errors[~np.isnan(x)]) for at, x, errors in curves])

    at_ours = errors_at(ours["chosen"])
    excess, gap = at_ours / errors_at(theirs["chosen"]) - 1, abs(ours["error"] / at_ours - 1)
    return [
        penalty_choice(excess, 0.5 * slack),
        Check("CV errors at our penalty differ, mean %", 100 * gap.mean(), slack),
    ]


def beyond_seed_noise(name: str, ours: np.ndarray, theirs: np.ndarray, reseeded: np.ndarray) -> Check:
    ratio = np.linalg.norm(ours - theirs) / np.linalg.norm(ours - reseeded)
    return Check(f"{name}: distance over that between two of our seeds", ratio, 1.5)


def forests(ours: Arrays, theirs: Arrays, reseeded: Arrays) -> list[Check]:
    return [
        beyond_seed_noise("fitted values", ours["fitted"], theirs["fitted"], reseeded["fitted"]),
        beyond_seed_noise("importances", ours["importance"], theirs["importance"], reseeded["importance"]),
        Check("numbers of nodes differ, %", 100 * abs(theirs["nodes"].sum() / ours["nodes"].sum() - 1), 10),
    ]


def selections(name: str, ours: np.ndarray, theirs: np.ndarray, column_class: np.ndarray, slack: float) -> Check:
    """Compare (drugs, columns) selection frequencies. Identical columns count as one, as any of them will do."""
    merged = np.zeros((2, column_class.max() + 1, len(ours)))
    for total, frequencies in zip(merged, (ours, theirs), strict=True):
        np.maximum.at(total, column_class, frequencies.T)
    either = merged.max(axis=0).sum()
    distance = 0.0 if either == 0 else abs(merged[0] - merged[1]).sum() / either
    return Check(f"{name}: share of the selections that differ", distance, 0.2 * slack)


def sgsr_round(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """Compare the errors of the candidates that R ran. The first is our winner."""
    return [
        Check("errors of our winner differ, %", 100 * abs(ours[0] / theirs[0] - 1), 1),
        Check("its error for our winner over its least, %", 100 * (theirs[0] / theirs.min() - 1), 1),
    ]
