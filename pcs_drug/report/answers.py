"""The answers that a brief draws on, each for all of a study's drugs."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.errors import InputError
from pcs_drug.markers.compound.cutoffs import cutoffs
from pcs_drug.markers.compound.indications import indications
from pcs_drug.markers.compound.lines_to_test import lines_to_test
from pcs_drug.markers.compound.similar import similar_drugs
from pcs_drug.markers.screens import by_screen
from pcs_drug.markers.short_list import ShortList
from pcs_drug.markers.subgroups.answer import subgroups
from pcs_drug.markers.targets import targets
from pcs_drug.report.found import STATEMENT, Found


class Answer:
    """One question's ``table``. If it could not be answered, that is empty, and ``reason`` says why."""

    def __init__(self, ask: Callable[[], pd.DataFrame]) -> None:
        try:
            self.table = ask()
            self.reason: str = self.table.attrs.get("reason", "")
        except InputError as error:
            self.table = pd.DataFrame({"drug": []})
            self.reason = str(error)

    def rows(self, drug: str) -> list[Any]:
        """Return a drug's rows as named tuples, whose ``Index`` is their label in the table."""
        return self._rows[drug]

    def frame(self, rows: list[Any]) -> pd.DataFrame:
        """Return some `rows` as a table."""
        return self.table.take([row.Index for row in rows])

    @cached_property
    def _rows(self) -> dict[str, list[Any]]:
        rows = defaultdict(list)
        for row in self.table.reset_index(drop=True).itertuples():
            rows[row.drug].append(row)
        return rows


class Answers:
    """Asks every question.

    The rows of ``markers`` also have the fields of a finding, for the feature that bears the marker's name, and the
    ``finding`` that leads each, as its place in `Found.rows`.
    """

    def __init__(self, found: Found) -> None:
        discovery = found.discovery
        grid = found.discovery.grid
        self.short_list = ShortList.of(discovery).table()
        self.markers = Answer(lambda: _stated(found, self.short_list))
        self.similar_drugs = Answer(lambda: similar_drugs(grid))
        self.indications = Answer(lambda: indications(grid))
        self.cutoffs = Answer(lambda: cutoffs(grid))
        self.prevalence = Answer(lambda: cutoffs(grid, by_tissue=True))
        self.lines_to_test = Answer(lambda: lines_to_test(grid))
        self.subgroups = Answer(lambda: subgroups(discovery))
        self.targets = Answer(lambda: targets(discovery))
        self.by_screen = Answer(lambda: by_screen(discovery))

    def of_markers(self, answer: Answer, drug: str) -> list[Any]:
        """Return those of a drug's rows that are about one of its markers.

        Cut-offs and lines follow the markers at the default error rate, of which a stricter report lists fewer.
        """
        listed = {(marker.view, marker.feature) for marker in self.markers.rows(drug)}
        return [row for row in answer.rows(drug) if (row.view, row.feature) in listed]


def _stated(found: Found, markers: pd.DataFrame) -> pd.DataFrame:
    """Add what a finding has. A marker's effect is expected to shrink as its lead's does."""
    if markers.empty:
        return markers
    leads = ShortList.of(found.discovery).leads.reset_index(drop=True)
    places = found.places[leads["signal"]].to_numpy()
    findings = found.table.iloc[places].reset_index(drop=True)
    is_for_another_drug = findings["drug"] != markers["drug"]  # a general finding is listed under one drug
    share = (findings["expected_effect"] / findings["effect"]).mask(is_for_another_drug)
    return markers.join(leads[[*STATEMENT, "adjustment", "response"]]).assign(
        column=leads["named_column"],
        finding=places,
        expected_effect=markers["effect"] * share,
        carriers=[_carriers(found, lead) for lead in leads.itertuples()],
    )


def _carriers(found: Found, lead: Any) -> float:
    """Count the compared lines that have the feature which names a marker. NaN unless that is an event."""
    view = found.discovery.views[lead.view]
    if not view.levels.is_event[lead.named_column]:
        return np.nan
    comparisons = view.comparisons
    response = comparisons.responses[comparisons[lead.comparison].response][view.lines, lead.drug]
    return float(np.sum(np.isfinite(response) & (view.levels.values[view.lines, lead.named_column] == 1)))
