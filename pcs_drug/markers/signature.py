"""staDRIP's signature: the intersection of the models' most stable features, checked against shuffles."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcs_drug.analysis.intersection import intersection, signature_grid
from pcs_drug.analysis.stability import Tallies, stability
from pcs_drug.data.seeds import seed_from
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.questions import check_options, remembered_from_fits
from pcs_drug.markers.search.rounds import family_wise
from pcs_drug.markers.view import MarkerView

SHUFFLES = 499


@dataclass(frozen=True, eq=False)
class Signature:
    """The intersection of every drug and view, with its null check unless ``alpha`` is None."""

    grid: Grid
    top: int
    alpha: float | None
    tallies: Tallies
    candidates: dict[tuple[str, str], list[int]]
    #: For each candidate, the chance that any feature of the view is as strong when the drug's lines are shuffled.
    p_values: dict[tuple[str, str], np.ndarray]

    @classmethod
    def of(cls, grid: Grid, top: int, alpha: float | None, shuffles: int | None = None) -> "Signature":
        check_options(top, alpha, shuffles)

        def derive() -> "Signature":
            narrowed = signature_grid(grid)
            tallies = remembered_from_fits(grid, "tallies", lambda: stability(narrowed))
            candidates = {key: intersection(runs, narrowed.features(key[1]), top) for key, runs in tallies.items()}
            p_values = {} if alpha is None or not tallies else _p_values(narrowed, candidates, shuffles or SHUFFLES)
            return cls(narrowed, top, alpha, tallies, candidates, p_values)

        return remembered_from_fits(grid, ("signature", top, alpha, shuffles), derive)

    def candidate_table(self) -> pd.DataFrame:
        """Return every feature of the plain intersection, and whether it passed."""
        rows = []
        for key, columns in self.candidates.items():
            p_values = self.p_values.get(key, np.full(len(columns), np.nan))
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


def _p_values(
    grid: Grid, candidates: dict[tuple[str, str], list[int]], shuffles: int
) -> dict[tuple[str, str], np.ndarray]:
    """The largest statistic of a shuffle bounds any choice of candidates, so no model need be fitted again."""
    comparisons = Comparisons.of(grid)
    position = grid.arrays.drugs.index
    p_values: dict[tuple[str, str], np.ndarray] = {}
    for label in grid.axes.view.choices:
        view = MarkerView(comparisons, Levels(grid, label, label, None))
        in_view = {drug: columns for (drug, each), columns in candidates.items() if each == label and columns}
        drugs = [drug for drug in in_view if view.searchable[position(drug)]]
        if drugs:
            seeds = [seed_from(grid.seed, drug) for drug in drugs]
            columns = {position(drug): in_view[drug] for drug in drugs}
            found = family_wise(view.space, columns, shuffles, seeds, view.run)
            p_values |= {(drug, label): values for drug, values in zip(drugs, found, strict=True)}
    return p_values
