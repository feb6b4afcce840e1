"""The steps from a grid to its findings. Each is taken when an answer first needs it.

1. `Discovery.views`: each view as the first preprocessing choice leaves it, beside the study's comparisons.
2. `Discovery.searches`: each view's leads, and what shuffles make of them.
3. `Discovery.rates`: one false discovery rate for all leads.
4. `Discovery.signals`: the leads that pass, each as one statement.
5. `Discovery.survival`: each statement under the grid's other choices.
6. `Discovery.model_support`: how often each model chooses each signal.
7. `Discovery.findings`: all that, graded, with what an opened test set says.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.seeds import seed_from
from pcs_drug.decisions import Decision
from pcs_drug.grid.grid import MIN_TRAINING_LINES, Grid
from pcs_drug.markers import confounders, grade, model_support
from pcs_drug.markers.borrowing import borrowed, reference_decisions, reference_sources
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.effects import MEANING
from pcs_drug.markers.evidence import REASONS, FeatureEvidence, feature_evidence
from pcs_drug.markers.expected_effects import expected_effects
from pcs_drug.markers.genes import FindingGenes
from pcs_drug.markers.leads import ViewSearch
from pcs_drug.markers.levels import levels_of
from pcs_drug.markers.opened import on_test_lines, opened_lines
from pcs_drug.markers.questions import check_options, remembered, remembered_from_fits
from pcs_drug.markers.search.error_rate import Rates, describe
from pcs_drug.markers.search.rounds import search
from pcs_drug.markers.shared import shared_markers
from pcs_drug.markers.signals import INTERNAL, signals_of
from pcs_drug.markers.survival import HOLDING, Survival, axes_in_words, verdicts
from pcs_drug.markers.view import MarkerView

UNSEARCHED = f"Nothing could be searched: that takes a drug with {MIN_TRAINING_LINES} lines, in which a feature varies."
#: The search always goes this deep, so that a smaller ``top`` reads the same stored results.
_STEPS = 10
_COLUMNS = {
    "drug": str,
    "view": str,
    "feature": str,
    "rank": int,
    "direction": str,
    "grade": str,
    "effect": float,
    "lower": float,
    "upper": float,
    "expected_effect": float,
    "q_value": float,
    "scope": str,
    "breaks_under": str,
    "untested": str,
    "explained_by": str,
    "holds_in": float,
    "stability": float,
    "models": str,
    "grade_reason": str,
    "shared_with": str,
    "t_alone": float,
    "gain": float,
    "correlation": float,
    "p_value": float,
    "n_lines": int,
    "carriers": float,
    "stand_ins": str,
    "same_gene": str,
    "drugs": str,
    "borrowed_from": str,
    "prior_weight": float,
    "adjustment": str,
    "response": str,
    "also_fixed": str,
    "units": str,
}
_KEY = ["drug", "view", "feature"]


class Discovery:
    """The search of every view, and the answers that are read from it.

    Attributes
    ----------
    comparisons
        What is held fixed, and the responses.
    views
        By name, the study's views and then those of gene sets.
    """

    reasons = REASONS
    holding = HOLDING
    effect_meaning = MEANING

    @classmethod
    def of(cls, grid: Grid, top: int = 10, alpha: float | None = 0.1, shuffles: int | None = None) -> "Discovery":
        check_options(top, alpha, shuffles)
        return remembered(grid, ("discovery", top, alpha, shuffles), lambda: cls(grid, top, alpha, shuffles))

    @staticmethod
    def at_hand(grid: Grid) -> "Discovery | None":
        """Return the study's latest `Discovery` that has already given its `findings`, if there is one."""
        return grid.memo.get("latest findings")

    def __init__(self, grid: Grid, top: int, alpha: float | None, shuffles: int | None) -> None:
        self.grid = grid
        self.top = top
        self.alpha = alpha
        self._shuffles = shuffles
        levels = levels_of(grid)  # first, so that gene sets which fit no view are refused before the store is written
        self.comparisons = Comparisons.of(grid)
        self.views = {name: MarkerView(self.comparisons, each) for name, each in levels.items()}
        reference = self.comparisons.reference
        self._of_reference = () if reference is None else tuple(reference_decisions(reference))

    @cached_property
    def searches(self) -> dict[str, ViewSearch]:
        """The search of each view that has a drug and a feature to test."""
        grid = self.grid
        found = {}
        names = np.array(grid.arrays.drugs)
        by_name = np.argsort(names)[np.isin(np.sort(names), grid.drugs)]
        for name, view in self.views.items():
            drugs = by_name[view.searchable[by_name]]
            if len(drugs):
                options = max(self.top, _STEPS), self._shuffles, seed_from(grid.seed, name), view.run
                found[name] = ViewSearch(view, search(view.space, drugs, *options, reference_sources(view)))
        if not found:
            caution(UNSEARCHED)
        return found

    @cached_property
    def rates(self) -> Rates:
        expected = {name: self._leads(name)["expected"].to_numpy() for name in self.searches}
        return Rates(expected, {name: each.n_searched for name, each in self.searches.items()})

    @cached_property
    def signals(self) -> pd.DataFrame:
        """The findings as the search leaves them, with drugs and features as positions. No model is fitted for it."""
        parts = []
        for name, found in self.searches.items():
            leads = found.judged(self._leads(name), self.rates, name)
            leads = leads[leads["q_value"] <= (self.alpha or 1)]
            if len(leads):
                parts.append(signals_of(found, leads).join(borrowed(found, leads)))
        if not parts:
            return pd.DataFrame(columns=[*_COLUMNS, *INTERNAL]).astype(INTERNAL | {"drug": int, "rank": int})
        return pd.concat(parts, ignore_index=True).sort_values("drug", kind="stable", ignore_index=True)

    @cached_property
    def genes(self) -> FindingGenes:
        """The genes that each signal may be about."""
        return FindingGenes(self.views, self.signals)

    @cached_property
    def expected_effects(self) -> pd.Series:
        """What new lines should show of each of the `signals`, in the units of its effect. No model is fitted."""
        parts = [expected_effects(view, signals) for view, signals in self._with_classes()]
        return pd.concat(parts).sort_index() if parts else pd.Series(dtype=float)

    def survival(self, crossed: bool | Sequence[str] = False) -> pd.DataFrame:
        """Return each finding under each choice of each axis, or under each combination of all or the named axes."""
        if isinstance(crossed, bool | np.bool_) and not crossed:
            return self._with_names(self._survival.table()[["axis", "choice", "effect", "holds", "kind", "reason"]])
        axes = [crossed] if isinstance(crossed, str) else list(crossed) if isinstance(crossed, Iterable) else None
        return self._with_names(Survival.crossed(self.grid, self._with_classes(), axes).table())

    def model_support(self) -> pd.DataFrame:
        """Return what each model says of each finding."""
        return self._with_names(self._model_support())

    def findings(self) -> pd.DataFrame:
        """Return a row for each signal. Once the test set has been opened, each is tested there too."""
        table = remembered_from_fits(self.grid, ("findings", self), self._findings).copy()
        opened = opened_lines(self.grid)
        if opened:
            tested = [on_test_lines(view, signals, opened) for view, signals in self.by_view()]
            none = pd.DataFrame(columns=["test_effect", "test_p_value", "test_holds"])
            table = table.join(pd.concat(tested or [none]))
        table.attrs["null"] = self.rule
        if self._shuffles is None:
            self.grid.memo["latest findings"] = self
        return table

    def evidence(self, view: str, drugs: Sequence[str]) -> FeatureEvidence:
        """Return the evidence for every feature of a view, for a few drugs at a time."""
        positions = pd.Index(self.grid.arrays.drugs).get_indexer(drugs)
        found = FeatureEvidence.untested(self.views[view].levels.features, len(drugs))
        rows = np.isin(positions, self.searches[view].searched.drugs if view in self.searches else [])
        if rows.any():
            signals = self.signals[self.signals["view"] == view]
            elsewhere = self.genes.leading_elsewhere(view, positions[rows])
            judged = feature_evidence(
                self.searches[view], positions[rows], signals, elsewhere, self.rates, self.alpha or 1, self.top
            )
            for target, values in zip(found[1:], judged[1:], strict=True):
                target[rows] = values
        return found

    def unused_columns(self) -> pd.DataFrame:
        """Return the sample columns that were not held fixed, but go with both the response and some findings."""
        return confounders.unused_columns(self._confounders)

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put the drugs' names in place of their positions."""
        return table.assign(drug=np.array(self.grid.arrays.drugs, dtype=object)[table["drug"]])

    def by_view(self) -> Iterator[tuple[MarkerView, pd.DataFrame]]:
        """Yield each view that has `signals`, with those."""
        return ((self.views[name], signals) for name, signals in self.signals.groupby("view", sort=False))

    @property
    def rule(self) -> str:
        """The error rule, in sentences."""
        first = min(self.grid.adjustments.values(), key=lambda each: (each.general, len(each.columns)))
        return describe(self.alpha, first.words, len(self.comparisons))

    @property
    def axes_in_words(self) -> str:
        """Which axes made the findings, and which tested them."""
        return axes_in_words(self.grid)

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """The rules for the sample columns, for a step that looks at the response, and for a reference."""
        of_designs = [each for design in self.comparisons.designs for each in design.decisions]
        of_steps = [each for view in self.views.values() for each in view.levels.decisions]
        return tuple(dict.fromkeys([*of_designs, *of_steps, *self._of_reference]))

    def _leads(self, view: str) -> pd.DataFrame:
        leads = self.searches[view].leads
        return leads[leads["step"] < self.top]

    def _with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put each row's drug, view and feature before a table that has the index of the `signals`."""
        names = self.named(self.signals).loc[table.index, _KEY]
        return pd.concat([names.reset_index(drop=True), table.reset_index(drop=True)], axis=1)

    def _of_each_view(self, function: Callable[[MarkerView, pd.DataFrame], Any]) -> Any:
        return pd.concat([function(view, signals) for view, signals in self._with_classes()])

    def _with_classes(self) -> Iterator[tuple[MarkerView, pd.DataFrame]]:
        """Yield each view's signals, with the drugs that share each."""
        return ((view, signals.join(self._shared)) for view, signals in self.by_view())

    @cached_property
    def _shared(self) -> pd.DataFrame:
        return pd.concat([shared_markers(view, signals) for view, signals in self.by_view()])

    @cached_property
    def _survival(self) -> Survival:
        return Survival.one_at_a_time(self.grid, self._with_classes())

    @cached_property
    def _confounders(self) -> pd.DataFrame:
        if self.signals.empty:
            return pd.DataFrame(columns=["column", "explains"])
        return self._of_each_view(confounders.confounders)

    def _model_support(self) -> pd.DataFrame:
        derive = partial(model_support.model_support, self.grid, self.views, self.signals)
        return remembered_from_fits(self.grid, ("model support", self), derive)

    def _findings(self) -> pd.DataFrame:
        table = self.named(self.signals)
        if len(table):
            summaries = [verdicts(self._survival), model_support.summary(self._model_support())]
            table = table.join([self._shared, self._of_each_view(grade.clearness), *summaries]).assign(
                explained_by=confounders.explained_by(self._confounders, table.index),
                expected_effect=self.expected_effects,
                gain=self._of_each_view(model_support.gains),
                same_gene=self.genes.same_gene(),
            )
            table = table.join(grade.grades(table))
        return table[list(_COLUMNS)].astype(_COLUMNS)
