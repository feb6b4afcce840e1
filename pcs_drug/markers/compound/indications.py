"""In which tissues does a drug work, and why there?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from pcs_drug.data.design import unit_means
from pcs_drug.data.general import FEWEST_DRUGS
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.engine.worker import isolated
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.comparisons import Comparisons, direction, gappy_residuals
from pcs_drug.markers.compound.answers import LEVEL, as_table
from pcs_drug.markers.compound.best_markers import Marker, best_markers
from pcs_drug.markers.compound.likeness import holds_general
from pcs_drug.markers.compound.screen import Screen, sensitive_sign
from pcs_drug.markers.compound.tissue_effects import TissueEffects, tissue_effects
from pcs_drug.markers.questions import remembered

METHOD = (
    "An effect is how far a tissue's mean response lies from the typical tissue's, shrunk towards zero where lines are "
    "few. Its 95% interval and its q-value rest on the tissue's own lines. A tissue is sensitive in general, or "
    "through a marker, if the other drugs or that marker account for at least half of its effect."
)
#: A tissue with fewer lines gets an effect and an interval, but is not tested.
FEWEST_LINES = 3
_ACCOUNTS_FOR = 0.5
_COLUMNS = {
    "drug": str,
    "tissue": str,
    "n_lines": int,
    "direction": str,
    "effect": float,
    "lower": float,
    "upper": float,
    "q_value": float,
    "unshrunk": float,
    "general_effect": float,
    "scope": str,
    "marker": str,
    "marker_effect": float,
}


def indications(grid: Grid) -> pd.DataFrame:
    """Return a row for each drug and tissue. `Study.indications` describes the table."""
    return remembered(grid, "indications", lambda: _indications(grid)).copy()


def _indications(grid: Grid) -> pd.DataFrame:
    if "tissue" not in grid.data.samples:
        return as_table([], _COLUMNS, "No tissues are known. Give the samples a 'tissue' column.")
    screen = Screen.of(grid)
    tissues = _Tissues(screen)
    with isolated():  # not a digit may depend on the number of threads
        tried = {drug: tissues.effects(drug) for drug in screen.selected.tolist()}
    found = {drug: effects for drug, effects in tried.items() if effects is not None}
    if not found:
        reason = "No two tissues can be compared: there is one alone, or too few lines, or each has its own batch."
        return as_table([], _COLUMNS, reason)
    parts = [
        tissues.describe(drug, effects, q_value)
        for (drug, effects), q_value in zip(found.items(), _q_values(list(found.values())), strict=True)
    ]
    return as_table(parts, _COLUMNS, "")


def _q_values(drugs: list[TissueEffects]) -> list[np.ndarray]:
    """Apply Benjamini and Hochberg's rule to the whole study and to each drug, and keep the larger q-value."""
    p_values = np.concatenate([each.p_value for each in drugs]).clip(max=1)
    drug = np.arange(len(drugs)).repeat([len(each.p_value) for each in drugs])
    tested = np.concatenate([each.n_lines >= FEWEST_LINES for each in drugs])
    q_values = np.ones(len(p_values))
    if tested.any():
        by_drug = pd.Series(p_values[tested]).groupby(drug[tested]).transform(false_discovery_control)
        q_values[tested] = np.maximum(false_discovery_control(p_values[tested]), by_drug)
    return np.split(q_values, np.flatnonzero(np.diff(drug)) + 1)


class _Tissues:
    """A screen's tissues, and what the other drugs do in each."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        labels = screen.grid.data.samples["tissue"].to_numpy(object)
        first_lines = screen.lines[screen.member.indices[screen.member.indptr[:-1]]]
        codes, names = pd.factorize(labels[first_lines])
        self.names = np.asarray(names)
        self.known = labels[first_lines] != UNKNOWN
        self.design = replace(screen.across, tissue=codes)
        self.general = self._general()

    def rows(self, drug: int) -> np.ndarray:
        return np.flatnonzero(self.known & np.isfinite(self.screen.drugs.values[:, drug]))

    def effects(self, drug: int) -> TissueEffects | None:
        rows, drugs = self.rows(drug), self.screen.drugs
        if len(rows) < 2 * FEWEST_LINES:
            return None
        return tissue_effects(self.design, rows, drugs.values[rows, drug], drugs.measure.classes is not None)

    def describe(self, drug: int, effects: TissueEffects, q_value: np.ndarray) -> pd.DataFrame:
        """Return a drug's rows, from the most sensitive tissue down, in the units of its response."""
        measure = self.screen.drugs.measure
        sign = sensitive_sign(measure)
        effect, unshrunk = sign * effects.shrunk, sign * effects.unshrunk
        stands_out = q_value <= LEVEL
        general = self.general[effects.tissues]
        general = sign * effects.spread * (general - effects.weights @ np.nan_to_num(general))
        is_general = general * unshrunk >= _ACCOUNTS_FOR * unshrunk**2
        marker, marker_effect = self._accounting_marker(drug, effects, stands_out)
        columns = {
            "tissue": self.names[effects.tissues],
            "n_lines": effects.n_lines,
            "direction": np.where(effect > 0, direction(1, measure), direction(-1, measure)),
            "effect": effect,
            "lower": np.minimum(unshrunk - effects.margin, effect),
            "upper": np.maximum(unshrunk + effects.margin, effect),
            "q_value": q_value,
            "unshrunk": unshrunk,
            "general_effect": general,
            "scope": np.select([~stands_out | np.isnan(general), is_general], ["", "general"], "specific"),
            "marker": marker,
            "marker_effect": sign * marker_effect,
        }
        order = np.argsort(-effects.shrunk, kind="stable")
        return pd.DataFrame({"drug": self.screen.drugs.names[drug]} | {k: v[order] for k, v in columns.items()})

    def _general(self) -> np.ndarray:
        """Return each tissue's effect on the median drug, in SDs of that drug within tissues. NaN if unknown."""
        screen = self.screen
        units = np.flatnonzero(self.known)
        reference = screen.reference
        panels = [screen.drugs.values]
        if reference and reference.has_direction and screen.drugs.has_direction and not reference.are_knockouts:
            panels.append(reference.values)
        values = np.hstack(panels)[units]
        values = values[:, np.isfinite(values).sum(axis=0) >= 2 * FEWEST_LINES]
        if not holds_general(values.shape[1] - 1):
            return np.full(len(self.names), np.nan)
        spread = pd.DataFrame(gappy_residuals(screen.within, values, units)).std()
        scores = pd.DataFrame(gappy_residuals(self.design, values, units)) / spread.where(spread > 0)
        effects = scores.groupby(self.design.tissue[units]).mean().dropna(axis=1, how="all")
        effects = (effects - effects.median()).dropna(thresh=FEWEST_DRUGS)
        return effects.median(axis=1).reindex(range(len(self.names))).to_numpy()

    def _accounting_marker(
        self, drug: int, effects: TissueEffects, stands_out: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the first marker that accounts for each tissue that stands out, and the effect that it predicts."""
        names = np.full(len(stands_out), "", dtype=object)
        predicted = np.full(len(stands_out), np.nan)
        markers = best_markers(self.screen.grid).get(drug, []) if stands_out.any() else []
        for marker in reversed(markers):
            through = effects.contrasts @ self._predicted(marker)[self.rows(drug)]
            accounts = stands_out & (through * effects.unshrunk >= _ACCOUNTS_FOR * effects.unshrunk**2)
            names[accounts] = marker.feature
            predicted[accounts] = through[accounts]
        return names, predicted

    def _predicted(self, marker: Marker) -> np.ndarray:
        """Return each unit's response as the marker predicts it, by the slope within tissues that is to be expected."""
        screen = self.screen
        x = unit_means(screen.member, marker.levels.values[screen.lines, marker.column][:, None])
        comparisons = Comparisons.of(screen.grid)
        response = marker.without_luck(comparisons.responses[0][marker.lines, marker.drug])
        response *= sensitive_sign(screen.drugs.measure)
        slope = comparisons.designs[0].slopes(marker.lines, marker.values[:, None], response[:, None]).slope
        level = pd.Series(x[:, 0])
        level = level.fillna(level.groupby(self.design.tissue).transform("mean")).fillna(level.mean())
        return np.nan_to_num(slope) * level.to_numpy()
