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

from pcs_drug.data.design import Pairs
from pcs_drug.data.perturbations import Perturbation
from pcs_drug.data.regression import Slopes
from pcs_drug.data.seeds import seed_from
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import DEVELOPMENT, Grid
from pcs_drug.grid.omissions import Influential, read_omission
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.trial_data import TOO_FEW, Sample, TrialData
from pcs_drug.markers.view import MarkerView

#: A finding holds if it keeps this share of its effect, and exceeds its standard error.
KEPT = 0.5
SHARED = "Drugs that share this marker make these patterns, so they were not held against it."
_CONSTANT = "The feature or the response no longer varies among the lines that are compared."
_FEWEST_DEGREES = 3
#: Trials are stacked side by side up to so many values, which fit a core's cache.
_VALUES_AT_ONCE = 100_000

#: The fields of a `Trial` that a choice, or a combination of choices, sets.
Change = Mapping[str, Any]


class Trial(NamedTuple):
    """How a feature is set against a drug. Designs and responses are positions among the study's `Comparisons`."""

    design: int
    n_factors: int
    response: int
    preprocessing: str | None
    perturbation: str | None = None  #: the label of one that changes values: noise, or a user's function
    resample: Perturbation | None = None
    outside_split: np.ndarray | None = None  #: a mask over all lines
    omitted: np.ndarray | Influential | None = None


def choices_of(grid: Grid) -> dict[str, dict[str, Change]]:
    """Return, by axis and label, what each choice changes in a trial."""
    return remembered(grid, "choices", lambda: _choices_of(grid))


def _choices_of(grid: Grid) -> dict[str, dict[str, Change]]:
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
        "perturbation": {label: _perturbing(label, choice) for label, choice in axes.perturbation.choices.items()},
        "omission": {
            label: {"omitted": read_omission(label, choice, grid.data.samples)} for label, choice in omissions.items()
        },
    }


def _perturbing(label: str, choice: Any) -> Change:
    if not isinstance(choice, Perturbation):
        return {"perturbation": label}
    return {"resample": choice, "perturbation": label if choice.feature_noise or choice.response_noise else None}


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
        self._pairs = view.pairs(self.comparison, findings)
        self._slopes = self._pairs.slopes()

    def most_factors(self, design: int) -> int:
        """Return the statement's number of patterns, if they have been learnt under this design, and otherwise 0."""
        return self.stated.n_factors if self.stated.n_factors in self.view.comparisons.panels[design].factors else 0

    def measure(self, sample: Sample, trials: Mapping[int, Trial], outcomes: Outcomes) -> None:
        """Fill in the outcomes of trials, by row, that differ only in their lines."""
        first = next(iter(trials.values()))
        comparisons = self.view.comparisons
        design = comparisons.designs[first.design]
        lines = self.view.lines[sample.rows]
        comparison = self.comparison._replace(design=first.design, n_factors=first.n_factors)
        also = self.view.held_fixed(comparison, self.findings, self.view.lines)[sample.rows]
        y = sample.y * comparisons.signs[first.response] * comparisons.signs[self.stated.response]
        pairs = design.pairs(lines, sample.x, y, also)
        whole = pairs.slopes()
        if sample.same_units and first.response == self.stated.response:
            stated_slope = self._slopes.slope
        else:  # the slope that the stated correlation would have in these units
            stated_slope = self._slopes.correlation * np.sqrt(whole.yy / np.where(whole.xx > 0, whole.xx, np.nan))

        by_resample = defaultdict(list)
        for row, trial in trials.items():
            if trial.resample is None and trial.outside_split is None and trial.omitted is None:
                self._record([row], whole, stated_slope, sample, outcomes)
            else:
                by_resample[trial.resample].append(row)
        if by_resample:
            y = y - _accounted_for(pairs, whole, also.shape[2])
        at_once = max(_VALUES_AT_ONCE // max(y.size, 1), 1)
        for resample, alike in by_resample.items():
            drawn = self._drawn(resample, sample.rows)
            for start in range(0, len(alike), at_once):
                rows = alike[start : start + at_once]
                kept = [np.where(self._left_out(trials[row], sample.rows[drawn]), np.nan, y[drawn]) for row in rows]
                slopes = design.slopes(lines[drawn], np.tile(sample.x[drawn], len(rows)), np.hstack(kept))
                self._record(rows, slopes, stated_slope, sample, outcomes)

    def _record(
        self, rows: list[int], stacked: Slopes, stated_slope: np.ndarray, sample: Sample, outcomes: Outcomes
    ) -> None:
        """Judge the slopes of some trials, which lie side by side."""
        slopes = Slopes(*(field.reshape(len(rows), -1) for field in stacked))
        share = slopes.slope / np.where(stated_slope == 0, np.nan, stated_slope)
        holds = (share >= KEPT) & (np.abs(slopes.t) > 1)
        too_few = slopes.freedom < _FEWEST_DEGREES
        cells = np.ix_(rows, self.positions)
        outcomes.share[cells] = np.where(too_few, np.nan, share)
        outcomes.holds[cells] = np.where(sample.dropped, 0, np.where(too_few, np.nan, holds))
        reason = outcomes.reason[cells]
        reason[np.isnan(slopes.correlation)] = _CONSTANT
        reason[too_few] = TOO_FEW
        outcomes.reason[cells] = np.where(sample.reason != "", sample.reason, reason)

    def _drawn(self, resample: Perturbation | None, rows: np.ndarray) -> np.ndarray:
        """Return each position among ``rows`` as often as a resample draws its line."""
        if resample is None:
            return np.arange(len(rows))
        grid = self.view.comparisons.grid
        copies = resample(grid.arrays.groups[self.view.lines], seed_from(grid.seed, DEVELOPMENT))
        return np.arange(len(rows)).repeat(copies[rows])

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


def _accounted_for(pairs: Pairs, slopes: Slopes, n_terms: int) -> np.ndarray:
    """Return the (lines, pairs) part of the responses that the last terms held fixed account for, beside the feature.

    What is left are partial residuals (Larsen and McCleary 1972), whose simple slope is the slope with those terms
    held fixed. So patterns and earlier leads are fitted once, and not again for each subset of the lines.
    """
    basis = pairs.projection.basis
    terms = basis[:, basis.shape[1] - n_terms :]
    rest = pairs.y - np.nan_to_num(slopes.slope)[:, None] * pairs.x
    return pairs.member.T @ (rest[:, None] @ terms.transpose(0, 2, 1) @ terms)[:, 0].T
