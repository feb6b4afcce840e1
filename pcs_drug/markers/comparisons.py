"""A grid's adjustments and responses, as the comparisons in which features are set against drugs."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.design import Design
from pcs_drug.data.drugs import needs_log
from pcs_drug.data.general import FEWEST_DRUGS, GeneralSensitivity
from pcs_drug.data.measure import Measure
from pcs_drug.engine.schema import AS_MEASURED
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import MIN_TRAINING_LINES, Grid
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.reference import Reference
from pcs_drug.markers.search.space import Comparison, Panel

#: Leaving out a larger share of the lines for want of a value is worth a warning as well as a record.
_MANY_LINES = 0.1


class Comparisons:
    """What all views and questions share: the lines that give evidence, what is held fixed, and the responses.

    It is a sequence of `Comparison`, the simplest first.

    Attributes
    ----------
    designs
        Each distinct set of sample columns. A comparison's ``design`` is a position here.
    known, lines
        The mask of the lines that have a value in every such column, and the positions of those outside the test set.
    responses, measures, signs
        Each response as (all lines, all drugs) without the test lines, what it holds, and -1 if it runs against the
        first.
    labels
        Each comparison's labels of adjustment and response.
    """

    @classmethod
    def of(cls, grid: Grid) -> "Comparisons":
        return remembered(grid, "comparisons", lambda: cls(grid))

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.reference = Reference.of(grid)
        columns = list(dict.fromkeys(each.columns for each in grid.adjustments.values()))
        first, *others = (Design.of(names, grid.data.samples, grid.development) for names in columns)
        self.designs = [first, *(replace(each, units=first.units) for each in others)]
        self.known = np.all([each.known for each in self.designs], axis=0)
        self.lines = np.flatnonzero(grid.development & self.known)
        self._check(columns)
        grid.record_lines()

        choices = grid.axes.response.choices
        self.responses = [grid.response(label).values(np.flatnonzero(grid.development)) for label in choices]
        self.measures = [grid.response(label).measure for label in choices]
        names = [AS_MEASURED if each is None else each if isinstance(each, str) else None for each in choices.values()]
        if "relative" in names and AS_MEASURED not in names:
            names.append(AS_MEASURED)
            self.responses.append(grid.arrays.response)
            self.measures.append(grid.data.measure)
        self.signs = [self._sign(*each) for each in zip(self.responses, self.measures, strict=True)]

        self.labels: dict[Comparison, tuple[str, str]] = {}
        for response, (response_label, choice) in enumerate(choices.items()):
            if response and isinstance(choice, Dataset | pd.DataFrame | pd.Series):
                continue  # a second table tests the findings. If it made them too, the luckiest screen would win.
            plain = names.index(AS_MEASURED) if names[response] == "relative" else response
            for label, adjustment in grid.adjustments.items():
                comparison = Comparison(columns.index(adjustment.columns), response, adjustment.general, plain)
                self.labels.setdefault(comparison, (label, response_label))
        self._all = tuple(self.labels)

    @property
    def reference_sign(self) -> int | None:
        """1 if the reference runs like the first response, -1 if against it, and None if that is not known."""
        if self.reference is None or self.reference.sign is None:
            return None
        return self.reference.sign * self._sign(self.grid.arrays.response, self.grid.data.measure)

    def __getitem__(self, position: int) -> Comparison:
        return self._all[position]

    def __len__(self) -> int:
        return len(self._all)

    @cached_property
    def panels(self) -> list[Panel]:
        """Under each design, the responses and the patterns that drugs share, with a row for every line."""
        responses = self._with_reference(self.grid.arrays.response[self.lines], self.lines)
        panels = []
        for position, design in enumerate(self.designs):
            residuals = np.full((len(self.known), responses.shape[1]), np.nan)
            residuals[self.lines] = gappy_residuals(design, responses, self.lines)
            numbers = {each.n_factors for each in self._all if each.design == position and each.n_factors}
            with isolated():  # not a digit may depend on the number of threads
                factors = {n: GeneralSensitivity.learn(residuals[self.lines], n) for n in sorted(numbers)}
                panels.append(Panel.of(residuals, factors))
        return panels

    def patterns(
        self, comparison: Comparison, drugs: np.ndarray, lines: np.ndarray, responses: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the (lines, drugs, factors) shared patterns that a comparison holds fixed.

        For lines that the search did not see, give their (lines, the study's drugs) ``responses`` as measured.
        """
        if not comparison.n_factors:
            return np.empty((len(lines), len(drugs), 0))
        panel = self.panels[comparison.design]
        if responses is None:
            return panel.patterns(drugs, comparison.n_factors, lines)
        residuals = gappy_residuals(self.designs[comparison.design], self._with_reference(responses, lines), lines)
        return Panel.of(residuals, panel.factors).patterns(drugs, comparison.n_factors)

    def direction(self, effect: float, comparison: int) -> str:
        """Say what a high level goes with, given its effect in the comparison at this position."""
        return direction(effect, self.measure(comparison))

    def measure(self, comparison: int) -> Measure:
        """Return what the response holds in the comparison at this position."""
        return self.measures[self[comparison].response]

    def units(self, comparison: int) -> str:
        """Say what an effect is a change in, in the comparison at this position."""
        measure = self.measure(comparison)
        return measure.name if measure.classes is None else f"probability of {measure.classes[1]}"

    def _with_reference(self, measured: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """Put the reference's drugs after the study's (lines, drugs) responses, all running like the first response.

        The reference speaks only for lines whose own responses may be read, so a sealed line stays sealed.
        """
        grid = self.grid
        measured = np.log(measured) if needs_log(grid.data.measure, grid.data.response) else measured
        parts = [measured * self._sign(grid.arrays.response, grid.data.measure)]
        if self.reference is not None:
            theirs = self.reference.on_our_lines(self.reference.data.even_response)[lines]
            theirs[np.isnan(measured).all(axis=1) & grid.test[lines]] = np.nan
            parts.append(theirs * (self.reference_sign or 1))
        return np.hstack(parts)

    def _check(self, columns: list[tuple[str, ...]]) -> None:
        grid = self.grid
        n_drugs = len(grid.data.drugs) + (0 if self.reference is None else len(self.reference.data.drugs))
        for label, adjustment in grid.adjustments.items():
            if adjustment.general and n_drugs < max(FEWEST_DRUGS, 2 * adjustment.general + 1):
                raise InputError(
                    f"Adjustment {label!r} holds fixed what the other drugs share, and the dataset's "
                    f"{n_drugs} drugs are too few for that. Give it a reference, or the whole screen and then "
                    "select(drugs=...)."
                )
        n_lines = grid.development.sum()
        n_known = len(self.lines)
        needed = " and ".join(dict.fromkeys(name for names in columns for name in names))
        fact = f"Only {n_known} of the {n_lines} cell lines outside the test set have a known {needed}"
        if n_known < min(MIN_TRAINING_LINES, n_lines):
            raise InputError(
                f"{fact}, too few to find markers in. Complete the sample table, or leave that column out."
            )
        if n_known < (1 - _MANY_LINES) * n_lines:
            caution(f"{fact}, and only those are searched for markers. Complete the sample table to use them all.")
        if "tissue" not in grid.data.samples:
            caution(
                "No tissues are known, so lines are compared and shuffled freely, and a finding may only mark a "
                "sensitive tissue. Give the samples a 'tissue' column to rule that out."
            )

    def _sign(self, response: np.ndarray, measure: Measure) -> int:
        """Return -1 if a response runs against the first: by their measures, or else by most drugs' covariance."""
        directions = self.measures[0].higher_is_sensitive, measure.higher_is_sensitive
        if None not in directions:
            return 1 if directions[0] == directions[1] else -1
        a, b = (each - np.ma.masked_invalid(each).mean(axis=0).filled(0) for each in (self.responses[0], response))
        return -1 if np.sign(np.nansum(a * b, axis=0)).sum() < 0 else 1


def gappy_residuals(design: Design, values: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Return `Design.residuals` with NaN, not zero, where a value is missing."""
    return np.where(np.isnan(values), np.nan, design.residuals(values, lines))


def direction(effect: float, measure: Measure) -> str:
    """Say what a high level of a feature goes with."""
    if not abs(effect) > 0:
        return "none within tissues"
    if measure.higher_is_sensitive is None:
        return "higher response" if effect > 0 else "lower response"
    return "sensitive" if (effect > 0) == measure.higher_is_sensitive else "resistant"
