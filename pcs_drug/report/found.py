"""A study's findings as the report reads them: numbered from the strongest, with links and words."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.measure import Measure
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.evidence import Reason
from pcs_drug.plot.events import event_words
from pcs_drug.plot.finding_figures import KEYS, strongest_first, with_series
from pcs_drug.report.document import Span
from pcs_drug.report.wording import listed

_CELLS_AT_ONCE, _DRUGS_AT_ONCE = 1_000_000, 96


class Found:
    """A ``finding`` below is one of `rows`, whose ``Index`` is its place in `table`."""

    def __init__(self, discovery: Discovery) -> None:
        self._discovery, self._grid = discovery, discovery.grid
        self.unsorted, self.searched = discovery.findings(), bool(discovery.searches)
        table = strongest_first(self.unsorted)
        signals = discovery.signals.loc[table.index]
        self._stand_ins, self._marked = signals["stand_in_columns"].tolist(), signals["marked"].tolist()
        self._measures = [discovery.comparisons.measure(n) for n in signals["comparison"]]
        self.table = table.reset_index(drop=True)
        self.rows: list[Any] = list(self.table.itertuples())
        self.full_lists = (table[table["scope"] != "general"].groupby(["drug", "view"]).size() >= discovery.top).sum()
        self.tested = "test_p_value" in table and len(table) > 0
        self.survival, self.unused_columns = discovery.survival(), discovery.unused_columns()
        self.rule, self.decisions = discovery.rule, discovery.decisions
        self.holding, self.effect_meaning = discovery.holding, discovery.effect_meaning
        self.levels = {view: prepared.levels for view, prepared in discovery.views.items()}
        self.reasons = [discovery.reasons[reason] for reason in Reason]
        self.directions = [discovery.comparisons.direction(sign, 0) for sign in (-1, 1)]

    @cached_property
    def choices(self) -> pd.DataFrame:
        """`survival`, with each finding's ``row`` and each choice's ``series``."""
        return with_series(self.survival).merge(self.table[KEYS].reset_index(names="row"))

    def title(self, finding: Any) -> str:
        return f"{finding.feature} and {'general sensitivity' if finding.scope == 'general' else finding.drug}"

    def link(self, finding: Any) -> Span:
        return Span(finding.feature, target=f"finding-{finding.Index + 1}")

    def feature_link(self, view: str, feature: str, text: str = "") -> Span:
        """Return a link to what the page knows of any feature."""
        return self._link(view, self._columns[view].get_loc(feature), text)

    def stand_ins(self, finding: Any) -> list[Span]:
        return [self._link(finding.view, column) for column in self._stand_ins[finding.Index]]

    def drugs_of(self, finding: Any) -> list[str]:
        """Return the drugs that a finding marks, its strongest first."""
        marked = self._marked[finding.Index] if finding.scope == "general" else ()
        return list(dict.fromkeys([finding.drug, *(self._grid.arrays.drugs[drug] for drug in marked)]))

    def level_words(self, finding: Any) -> tuple[str, str]:
        return ("low", "high") if pd.isna(finding.carriers) else event_words(finding.view, finding.feature)

    def direction(self, finding: Any) -> str:
        return f"{self.level_words(finding)[1]}: {finding.direction}"

    def breaks(self, finding: Any) -> list[str]:
        return finding.breaks_under.split("; ") if finding.breaks_under else []

    def held_fixed(self, finding: Any) -> str:
        """Name the sample columns that are held fixed in a finding's effect."""
        columns = self._grid.adjustments[finding.adjustment].columns
        return listed(name for name in columns if self._varies[name])

    def measure(self, finding: Any) -> Measure:
        """Return what a finding's effect is on."""
        return self._measures[finding.Index]

    def points(self, finding: Any) -> pd.DataFrame:
        return self._discovery.points(finding.drug, finding.view, finding.feature)

    def marks(self, view: str) -> Iterator[dict[str, np.ndarray]]:
        """Yield (drugs, features) arrays for a few drugs at a time. ``finding`` is a number from 1, or 0."""
        drugs, own = self._grid.drugs, self.table[self.table["view"] == view]
        by_rank = np.zeros((len(drugs), 1 + np.max(own["rank"].to_numpy(), initial=0)), dtype=int)
        by_rank[pd.Index(drugs).get_indexer(own["drug"]), own["rank"]] = own.index + 1
        general, shared = np.zeros(len(self._columns[view]), dtype=int), own[own["scope"] == "general"]
        general[self._columns[view].get_indexer(shared["feature"])] = shared.index + 1
        turns, step = (
            np.array([self._discovery.comparisons.signs[each.response] for each in self._discovery.comparisons.labels]),
            min(1 + _CELLS_AT_ONCE // len(general), _DRUGS_AT_ONCE),
        )
        for start in range(0, len(drugs), step):
            marks = self._discovery.evidence(view, drugs[start : start + step])
            numbers = np.take_along_axis(by_rank[start : start + step], marks.finding, axis=1)
            yield {
                "correlation": marks.correlation * turns[marks.comparison],
                "finding": np.where(marks.reason == Reason.GENERAL_ELSEWHERE, general, numbers),
                **{name: getattr(marks, name) for name in ("rank", "q_value", "reason")},
            }

    def _link(self, view: str, column: int, text: str = "") -> Span:
        anchor = f"feature-{list(self.levels).index(view) + 1}-{column + 1}"
        return Span(text or self._columns[view][column], target=anchor)

    @cached_property
    def _columns(self) -> dict[str, pd.Index]:
        return {view: pd.Index(levels.features.tolist()) for view, levels in self.levels.items()}

    @cached_property
    def _varies(self) -> dict[str, bool]:
        return (self._grid.data.samples[self._grid.development].nunique() > 1).to_dict()
