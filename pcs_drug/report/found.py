"""A study's findings as the report reads them: numbered from the strongest, with links and words."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.labels import COPY_CHANGES, feature_labels, plain_label
from pcs_drug.data.measure import Measure
from pcs_drug.markers.discovery import Discovery
from pcs_drug.plot.events import event_words
from pcs_drug.plot.finding_figures import KEYS, Choices, strongest_first, with_series
from pcs_drug.report.text import Span
from pcs_drug.wording import listed

#: The fields of `Discovery.signals` that say which feature is meant, and in which comparison.
STATEMENT = ["column", "comparison", "given"]


class Found:
    """The findings of a `Discovery`.

    Attributes
    ----------
    unsorted, table
        ``findings()``, as it is and from the strongest.
    rows
        The rows of ``table``, as named tuples whose ``Index`` is their place. They also have the `STATEMENT`. The
        methods take one as ``finding``; a ``row`` may also be that of a marker, a subgroup or a near miss.
    places
        Each finding's place, by its label in `Discovery.signals`.
    of_drug
        Each drug's findings, and then the general ones that are listed under another drug but mark it too.
    """

    def __init__(self, discovery: Discovery) -> None:
        self.discovery = discovery
        self._grid = discovery.grid
        self.unsorted = discovery.findings()
        table = strongest_first(self.unsorted)
        self.places = pd.Series(range(len(table)), table.index)
        self.table = table.reset_index(drop=True)
        self.rows: list[Any] = list(
            table.join(discovery.signals[[*STATEMENT, "stand_in_columns", "marked"]])
            .reset_index(drop=True)
            .itertuples()
        )
        self.tested = "test_p_value" in table and len(table) > 0
        self.levels = {name: view.levels for name, view in discovery.views.items()}
        self.by_key = {(row.drug, row.view, row.feature): row for row in self.rows}
        self.of_drug: dict[str, list[Any]] = defaultdict(list)
        for finding in sorted(self.rows, key=self.is_general):
            for drug in self.drugs_of(finding):
                self.of_drug[drug].append(finding)

    @cached_property
    def survival(self) -> pd.DataFrame:
        return self.discovery.survival()

    @cached_property
    def explained(self) -> dict[str, list[Any]]:
        """By sample column, the findings that lose over half of their effect when it too is held fixed."""
        findings = defaultdict(list)
        for finding in self.rows:
            for column in self.names_in(finding.explained_by):
                findings[column].append(finding)
        return dict(sorted(findings.items(), key=lambda item: -len(item[1])))

    @cached_property
    def choices(self) -> pd.DataFrame:
        """`survival`, with each finding's ``row`` and each choice's ``series``."""
        return with_series(self.survival).merge(self.table[KEYS].reset_index(names="row"))

    @cached_property
    def full_lists(self) -> int:
        """The number of lists, of one drug in one view, that have as many findings as were asked for."""
        sizes = self.table[self.table["scope"] != "general"].groupby(["drug", "view"]).size()
        return int((sizes >= self.discovery.top).sum())

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """The readable name of each feature, by view. A gene set keeps the name by which its database knows it."""
        return {
            view: feature_labels(levels.features.tolist()) if levels.sets is None else levels.features.tolist()
            for view, levels in self.levels.items()
        }

    def choices_of(self, finding: Any) -> Choices:
        columns, places = self._choice_columns
        return Choices._make(column[places.get(finding.Index, [])] for column in columns)

    def is_general(self, row: Any) -> bool:
        return bool(row.scope == "general")

    def label(self, row: Any) -> str:
        return self.labels[row.view][self._columns[row.view][row.feature]]

    def title(self, finding: Any) -> str:
        return f"{self.label(finding)} and {'general sensitivity' if self.is_general(finding) else finding.drug}"

    def link(self, finding: Any, text: str = "") -> Span:
        return Span(text or self.label(finding), target=f"finding-{finding.Index + 1}")

    def feature_link(self, view: str, feature: str, text: str = "") -> Span:
        """Return a link to what the page knows of any feature."""
        return self._link(view, self._columns[view][feature], text)

    def names_in(self, cell: str) -> list[str]:
        """Return the drugs, features or sample columns that a table's cell lists. A name may itself hold a comma."""
        pieces = cell.split(", ") if cell else []
        names = []
        while pieces:
            longer = self._with_commas.get(pieces[0], ())
            name = next((each for each in longer if pieces[: len(each)] == each), pieces[:1])
            names.append(", ".join(name))
            del pieces[: len(name)]
        return names

    @cached_property
    def _with_commas(self) -> dict[str, list[list[str]]]:
        """The pieces of each name that holds a comma, by its first piece, from the longest."""
        grid = self._grid
        names = [*grid.data.drugs, *(() if grid.reference is None else grid.reference.drugs), *grid.data.samples]
        names += [name for levels in self.levels.values() for name in levels.features.tolist()]
        by_start = defaultdict(list)
        for pieces in sorted((name.split(", ") for name in map(str, names) if ", " in name), key=len, reverse=True):
            by_start[pieces[0]].append(pieces)
        return by_start

    def stand_ins(self, finding: Any, most: int) -> list[Span]:
        return [self._link(finding.view, column) for column in finding.stand_in_columns[:most]]

    def drugs_of(self, finding: Any) -> list[str]:
        """Return the drugs that a finding marks, its strongest first."""
        marked = finding.marked if self.is_general(finding) else ()
        return list(dict.fromkeys([finding.drug, *(self._grid.arrays.drugs[drug] for drug in marked)]))

    def level(self, row: Any) -> str:
        """Return "high", or for an event what the lines that have it are called."""
        is_event = self.levels[row.view].is_event[self._columns[row.view][row.feature]]
        return event_words(row.view, row.feature)[1] if is_event else "high"

    def direction(self, row: Any) -> str:
        return f"{self.level(row)}: {row.direction}"

    def subject(self, row: Any, with_view: bool = True) -> str:
        """Say what the marked lines have, such as "high ERBB2 (rna)" or "BRAF mutation"."""
        label, level = self.label(row), self.level(row)
        view = f" ({row.view})" if with_view and len(self.levels) > 1 else ""
        if level == "high":
            return f"high {label}{view}"
        if label.endswith((" mutation", " fusion", *COPY_CHANGES)):
            return label
        if level in ("present", "fusion"):
            return f"{label}{view}"
        return f"{level} {label}"

    def predicate(self, row: Any, drug: str) -> str:
        """Say how the marked lines respond, such as "are more sensitive to Lapatinib"."""
        return responding(row.direction, self.discovery.comparisons.measure(row.comparison), drug)

    def breaks(self, finding: Any) -> list[str]:
        return finding.breaks_under.split("; ") if finding.breaks_under else []

    def untested(self, finding: Any) -> list[str]:
        return finding.untested.split("; ") if finding.untested else []

    def held_fixed(self, row: Any) -> str:
        """Name all that is held fixed in the effect of a finding or a marker."""
        adjustment = self._grid.adjustments[row.adjustment]
        names = [plain_label(name) for name in adjustment.columns if self._varies.get(name, True)]
        if adjustment.general:
            names.append("general sensitivity" if adjustment.general == 1 else f"{adjustment.general} shared patterns")
        return listed([*names, *(self.labels[row.view][column] for column in row.given)])

    def _link(self, view: str, column: int, text: str = "") -> Span:
        anchor = f"feature-{list(self.levels).index(view) + 1}-{column + 1}"
        return Span(text or self.labels[view][column], target=anchor)

    @cached_property
    def _choice_columns(self) -> tuple[Choices, dict[Any, np.ndarray]]:
        return Choices.of(self.choices), self.choices.groupby("row").indices

    @cached_property
    def _columns(self) -> dict[str, dict[str, int]]:
        names = {view: levels.features.tolist() for view, levels in self.levels.items()}
        return {view: {name: column for column, name in enumerate(features)} for view, features in names.items()}

    @cached_property
    def _varies(self) -> dict[str, bool]:
        return (self._grid.data.samples[self._grid.development].nunique() > 1).to_dict()


def responding(direction: str, measure: Measure, drug: str) -> str:
    """Put a ``direction`` into the words that follow "these lines". One that is not known is never guessed.

    >>> responding("sensitive", Measure(), "X"), responding("lower response", Measure("score"), "X")
    ('are more sensitive to X', 'have a lower score for X')
    """
    if direction in ("sensitive", "resistant"):
        return f"are more {direction} to {drug}"
    higher = direction == "higher response"
    if measure.classes:
        return f"are {'more' if higher else 'less'} often “{measure.classes[1]}” with {drug}"
    size = "higher" if higher else "lower"
    if measure.name == Measure().name:
        return f"have {size} values in the response to {drug}"
    return f"have a {size} {measure.name} for {drug}"
