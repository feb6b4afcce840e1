"""From stability to findings: the signature, its null check, and what a biologist needs to know of each feature."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcs_drug.analysis.association import WithinTissues, training_associations, training_levels
from pcs_drug.analysis.null import NullCheck, null_checks, shuffle_count
from pcs_drug.analysis.signature import consensus, intersection, signature_grid
from pcs_drug.analysis.stability import Tallies, pool, stability
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid

STAND_IN_CORRELATION = 0.7
_STAND_INS_SHOWN = 5
_DETAILS = {
    "direction": str,
    "effect": float,
    "correlation": float,
    "stability": float,
    "holds_in": float,
    "stand_ins": str,
}


@dataclass(frozen=True, eq=False)
class Signature:
    """The intersection of every drug and view, with its null check unless ``alpha`` is None."""

    grid: Grid
    top: int
    alpha: float | None
    tallies: Tallies
    candidates: dict[tuple[str, str], list[int]]
    checks: dict[tuple[str, str], NullCheck]

    @classmethod
    def of(cls, grid: Grid, top: int, alpha: float | None, shuffles: int | None = None) -> "Signature":
        if not (isinstance(top, int | np.integer) and top >= 1):
            raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
        shuffles = 0 if alpha is None else shuffle_count(alpha, shuffles, len(grid.axes.perturbation.choices))
        grid = signature_grid(grid)
        tallies = stability(grid)
        candidates = {key: intersection(runs, grid.features(key[1]), top) for key, runs in tallies.items()}
        checks = {} if alpha is None else null_checks(grid, tallies, candidates, alpha, shuffles)
        return cls(grid, top, alpha, tallies, candidates, checks)

    def candidate_table(self) -> pd.DataFrame:
        """Return every feature of the plain intersection, and whether it passed."""
        rows = []
        for key, columns in self.candidates.items():
            check = self.checks.get(key)
            p_values = check.p_values if check else np.full(len(columns), np.nan)
            names = self.grid.features(key[1])[columns].tolist()
            rows += [(*key, name, rank, p) for rank, (name, p) in enumerate(zip(names, p_values, strict=True), 1)]
        table = pd.DataFrame(rows, columns=["drug", "view", "feature", "rank", "p_value"])
        table = table.astype({"rank": int, "p_value": float})
        return table.assign(passed=True if self.alpha is None else table["p_value"] <= self.alpha + 1e-12)

    def table(self) -> pd.DataFrame:
        """Return the features that passed, ranked anew."""
        table = self.candidate_table()
        table = table[table.pop("passed")].reset_index(drop=True)
        table["rank"] = table.groupby(["drug", "view"]).cumcount() + 1
        how = "within tissue" if "tissue" in self.grid.data.samples else "freely, since no tissues are known"
        table.attrs["null"] = "None: not checked." if self.alpha is None else f"Responses shuffled {how}."
        return table

    def findings(self) -> pd.DataFrame:
        """Return `table` with each feature's direction, effect, stability, reach across the grid and stand-ins."""
        table = self.table()
        groups = table.groupby(["drug", "view"], sort=False)["feature"]
        rows = [row for (drug, view), features in groups for row in self._details(drug, view, features)]
        return table.assign(**pd.DataFrame(rows, columns=list(_DETAILS)).astype(_DETAILS))

    def _details(self, drug: str, view: str, features: pd.Series) -> list[tuple[object, ...]]:
        grid, runs, names = self.grid, self.tallies[drug, view], self.grid.features(view)
        columns = pd.Index(names).get_indexer(features)
        X = training_levels(grid, view)
        correlations, effects, _ = zip(*training_associations(grid, drug, view, X[:, columns]), strict=True)
        settings = [
            intersection({run: total for run, total in runs.items() if run[:2] == setting}, names, self.top)
            for setting in {run[:2] for run in runs}
        ]
        return list(
            zip(
                [direction(effect, grid.data.measure.higher_is_sensitive) for effect in effects],
                effects,
                correlations,
                consensus(pool(runs))[columns],
                [np.mean([j in signature for signature in settings]) for j in columns],
                _stand_ins(X, names, columns),
                strict=True,
            )
        )


def direction(effect: float, higher_is_sensitive: bool | None) -> str:
    """Say what a high level of a feature goes with."""
    if effect == 0:
        return "none within tissues"
    if higher_is_sensitive is None:
        return "higher response" if effect > 0 else "lower response"
    return "sensitive" if (effect > 0) == higher_is_sensitive else "resistant"


def _stand_ins(X: np.ndarray, names: np.ndarray, columns: np.ndarray) -> list[str]:
    """A model that must pick one of several correlated features picks much by chance, so name the others."""
    features = WithinTissues(X, np.zeros(len(X)))
    texts = []
    for column in columns:
        r = features.associate(X[:, column]).correlation
        close = [j for j in np.flatnonzero(np.abs(r) >= STAND_IN_CORRELATION) if j != column]
        close.sort(key=lambda j: (-round(abs(r[j]), 9), names[j]))
        more = [f"and {len(close) - _STAND_INS_SHOWN} more"] if len(close) > _STAND_INS_SHOWN else []
        texts.append(", ".join([*(f"{names[j]} ({r[j]:.2f})" for j in close[:_STAND_INS_SHOWN]), *more]))
    return texts
