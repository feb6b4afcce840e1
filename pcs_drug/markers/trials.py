"""Measure findings again, under any combination of the grid's choices.

A finding's statement is a `Trial`, and a choice is the fields of a trial that it sets. So choices combine freely, and
a new axis is one more entry in `choices_of`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.regression import Slopes
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.omissions import Influential, read_omission
from pcs_drug.markers.trial_data import Sample, TrialData
from pcs_drug.markers.view import MarkerView

#: A finding holds if it keeps this share of its effect, and exceeds its standard error.
KEPT = 0.5
SHARED = "Drugs that share this marker make these patterns, so they were not held against it."
_TOO_FEW = "Too few cell lines are left to test it."
_CONSTANT = "The feature or the response no longer varies among the lines that are compared."
_FEWEST_DEGREES = 3
#: Trials are stacked side by side up to so many values, which fit a core's cache.
_VALUES_AT_ONCE = 200_000

#: The fields of a `Trial` that a choice, or a combination of choices, sets.
Change = Mapping[str, Any]


class Trial(NamedTuple):
    """How a feature is set against a drug. Designs and responses are positions among the study's `Comparisons`."""

    design: int
    n_factors: int
    response: int
    preprocessing: str | None
    perturbation: str | None = None
    outside_split: np.ndarray | None = None  #: a mask over all lines
    omitted: np.ndarray | Influential | None = None


def choices_of(grid: Grid) -> dict[str, dict[str, Change]]:
    """Return, by axis and label, what each choice changes in a trial."""
    axes = grid.axes
    designs = list(dict.fromkeys(each.columns for each in grid.adjustments.values()))
    omissions = grid.omissions.choices if grid.omissions else {}
    return {
        "adjustment": {
            label: {"design": designs.index(adjustment.columns), "n_factors": adjustment.general}
            for label, adjustment in grid.adjustments.items()
        },
        "response": {label: {"response": position} for position, label in enumerate(axes.response.choices)},
        "preprocessing": {label: {"preprocessing": label} for label in axes.preprocessing.choices},
        "split": {label: {"outside_split": grid.roles[label] != "train"} for label in axes.split.choices},
        "perturbation": {label: {"perturbation": label} for label in axes.perturbation.choices},
        "omission": {
            label: {"omitted": read_omission(label, choice, grid.data.samples)} for label, choice in omissions.items()
        },
    }


class Outcomes(NamedTuple):
    """(trials, findings) arrays."""

    share: np.ndarray  #: of the stated effect; NaN if none could be measured
    holds: np.ndarray  #: 1, 0, or NaN if it could not be tested
    reason: np.ndarray  #: a sentence where the numbers do not speak for themselves, and otherwise empty


def run_trials(view: MarkerView, findings: pd.DataFrame, changes: Sequence[Change]) -> Outcomes:
    """Measure each of a view's findings under each change to its statement.

    ``findings`` are statements, as `MarkerView` takes them, with ``of_class``: whether a class of drugs shares the
    marker. Such a class is one of the patterns that drugs share, so no further patterns are held against its marker.
    """
    findings = findings.reset_index(drop=True)
    shape = len(changes), len(findings)
    outcomes = Outcomes(np.full(shape, np.nan), np.full(shape, np.nan), np.full(shape, "", dtype=object))
    data = TrialData(view, findings)
    by_sample: dict[tuple[Any, ...], dict[tuple[_Batch, int, int], dict[int, Trial]]] = {}
    with isolated():
        for batch in _batches(view, findings):
            for row, change in enumerate(changes):
                trial = batch.stated._replace(**change)
                if batch.of_class and trial.n_factors > batch.stated.n_factors:
                    trial = trial._replace(n_factors=batch.most_factors(trial.design))
                    outcomes.reason[row, batch.positions] = SHARED
                alike = by_sample.setdefault(
                    (trial.perturbation, trial.response, trial.preprocessing), defaultdict(dict)
                )
                alike[batch, trial.design, trial.n_factors][row] = trial
        for key in sorted(by_sample, key=repr):  # so that a user's perturbation is applied once to each response
            for (batch, _, _), trials in by_sample[key].items():
                try:
                    sample = data.sample(batch.positions, *key)
                except InputError as problem:
                    outcomes.reason[np.ix_(list(trials), batch.positions)] = str(problem)
                else:
                    batch.measure(sample, trials, outcomes)
    return outcomes


def _batches(view: MarkerView, findings: pd.DataFrame) -> Iterator["_Batch"]:
    for _, alike in findings.groupby("of_class"):
        for _, part in view.by_comparison(alike):
            yield _Batch(view, part)


class _Batch:
    """A few findings that are stated in one comparison."""

    def __init__(self, view: MarkerView, findings: pd.DataFrame) -> None:
        self.view = view
        self.findings = findings
        self.positions = findings.index.to_numpy()
        self.of_class = bool(findings["of_class"].iloc[0])
        self.comparison = view.comparisons[findings["comparison"].iloc[0]]
        design, response, n_factors, _ = self.comparison
        self.stated = Trial(design, n_factors, response, view.levels.preprocessing)
        self._held_fixed: dict[tuple[int, int], np.ndarray] = {}
        self._pairs = view.pairs(self.comparison, findings)
        self._slopes = self._pairs.slopes()

    def most_factors(self, design: int) -> int:
        """Return the statement's number of patterns, if they have been learnt under this design, and otherwise 0."""
        return self.stated.n_factors if self.stated.n_factors in self.view.comparisons.panels[design].factors else 0

    def measure(self, sample: Sample, trials: Mapping[int, Trial], outcomes: Outcomes) -> None:
        """Fill in the outcomes of trials, by row, that differ only in the lines that they leave out."""
        first = next(iter(trials.values()))
        comparisons = self.view.comparisons
        design = comparisons.designs[first.design]
        lines = self.view.lines[sample.rows]
        also = self._also(first)[sample.rows]
        y = sample.y * comparisons.signs[first.response] * comparisons.signs[self.stated.response]
        same_units = sample.same_units and first.response == self.stated.response
        at_once = max(_VALUES_AT_ONCE // max(y.size, 1), 1)
        every_row = list(trials)
        for start in range(0, len(every_row), at_once):
            rows = every_row[start : start + at_once]
            kept = np.hstack([np.where(self._left_out(trials[row], sample.rows), np.nan, y) for row in rows])
            stacked = design.slopes(lines, np.tile(sample.x, len(rows)), kept, np.tile(also, (1, len(rows), 1)))
            slopes = Slopes(*(field.reshape(len(rows), -1) for field in stacked))
            share = slopes.slope / self._slopes.slope if same_units else slopes.correlation / self._slopes.correlation
            holds = (share >= KEPT) & (np.abs(slopes.t) > 1)
            too_few = slopes.freedom < _FEWEST_DEGREES
            cells = np.ix_(rows, self.positions)
            outcomes.share[cells] = np.where(too_few, np.nan, share)
            outcomes.holds[cells] = np.where(sample.dropped, 0, np.where(too_few, np.nan, holds))
            reason = outcomes.reason[cells]
            reason[np.isnan(slopes.correlation)] = _CONSTANT
            reason[too_few] = _TOO_FEW
            outcomes.reason[cells] = np.where(sample.reason != "", sample.reason, reason)

    def _also(self, trial: Trial) -> np.ndarray:
        """Return the trial's patterns and the statements' earlier leads, on the view's lines."""
        key = trial.design, trial.n_factors
        if key not in self._held_fixed:
            comparison = self.comparison._replace(design=trial.design, n_factors=trial.n_factors)
            self._held_fixed[key] = self.view.held_fixed(comparison, self.findings, self.view.lines)
        return self._held_fixed[key]

    def _left_out(self, trial: Trial, rows: np.ndarray) -> np.ndarray:
        """Return a (rows, 1) or (rows, findings) mask."""
        lines = self.view.lines[rows]
        left_out = np.zeros((len(rows), 1), dtype=bool)
        if trial.outside_split is not None:
            left_out = left_out | trial.outside_split[lines, None]
        if isinstance(trial.omitted, Influential):
            return left_out | (self._influence[rows] < trial.omitted.n_lines)
        return left_out if trial.omitted is None else left_out | trial.omitted[lines, None]

    @cached_property
    def _influence(self) -> np.ndarray:
        """(the view's lines, findings) places, from 0 for the line or the patient that speaks most for a finding."""
        x, y, projection, _, member = self._pairs
        support = projection.residuals(x) * projection.residuals(y) * np.sign(self._slopes.xy)[:, None]
        places = np.argsort(np.argsort(-support, axis=1), axis=1)
        return member.T @ places.T
