"""A study's responses and those of other drugs, by unit, turned so that a high value is sensitive."""

import re
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcs_drug.data.design import unit_means
from pcs_drug.data.ids import simplify
from pcs_drug.data.measure import Measure
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.reference import Reference

_KNOCKOUTS = re.compile("geneeffect|chronos|ceres|demeter|crispr|dependency")


class Drugs(NamedTuple):
    """Some drugs' responses."""

    names: np.ndarray
    values: np.ndarray  #: (units, drugs), with NaN where one is missing. High is sensitive, if the measure tells
    measure: Measure

    @property
    def has_direction(self) -> bool:
        return self.measure.higher_is_sensitive is not None

    @property
    def are_knockouts(self) -> bool:
        """Whether the measure is a gene's effect, so that each name is a gene."""
        return bool(_KNOCKOUTS.search(simplify(self.measure.name)))


class Screen:
    """The first response, on the lines that give evidence. A patient's lines are one unit.

    Attributes
    ----------
    lines, member
        The positions of those lines, and the (units, lines) matrix of who belongs to which.
    within, across
        The study's first design by unit, and the same with the tissue left free.
    drugs
        All of the dataset's drugs.
    selected
        The positions among them of those that the study asks about.
    """

    @classmethod
    def of(cls, grid: Grid) -> "Screen":
        return remembered(grid, "screen", lambda: cls(grid))

    def __init__(self, grid: Grid) -> None:
        comparisons = Comparisons.of(grid)
        self.grid = grid
        self.lines = comparisons.lines
        self.within, self.member = comparisons.designs[0].by_unit(self.lines)
        self.across = replace(self.within, strata=np.zeros_like(self.within.strata), covariates=self.within.terms)
        self.drugs = self._by_unit(grid.arrays.drugs, comparisons.responses[0], comparisons.measures[0])
        self.selected = np.flatnonzero(np.isin(self.drugs.names, grid.drugs))

    @cached_property
    def reference(self) -> Drugs | None:
        reference = Reference.of(self.grid)
        if reference is None:
            return None
        return self._by_unit(reference.data.drugs, reference.responses, reference.data.measure)

    def _by_unit(self, names: tuple[str, ...], responses: np.ndarray, measure: Measure) -> Drugs:
        values = unit_means(self.member, responses[self.lines])
        return Drugs(np.array(names, dtype=object), sensitive_sign(measure) * values, measure)


def sensitive_sign(measure: Measure) -> int:
    """Return -1 if a low value is sensitive, and otherwise 1."""
    return -1 if measure.higher_is_sensitive is False else 1


def standardised(residuals: np.ndarray) -> np.ndarray:
    """Divide each column of (units, drugs) residuals by its SD. Gaps stay NaN."""
    counts = np.isfinite(residuals).sum(axis=0)
    spread = np.sqrt(np.nansum(residuals**2, axis=0) / np.maximum(counts, 1))
    return residuals / np.where(spread > 0, spread, np.nan)
