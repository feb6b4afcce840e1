"""One view's levels beside the study's comparisons: what the search reads, and what a finding is a statement about."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.design import Pairs, unit_means
from pcs_drug.data.pooling import Pool
from pcs_drug.data.regression import Slopes
from pcs_drug.engine.fingerprint import fingerprint
from pcs_drug.engine.jobs import run_jobs
from pcs_drug.engine.worker import isolated
from pcs_drug.grid.grid import MIN_TRAINING_LINES
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.search.one_screen import rests_on_one_screen
from pcs_drug.markers.search.space import (
    Comparison,
    Features,
    Panel,
    SearchSpace,
    Trends,
    can_be_tested,
    carrier_weights,
)

_FINDINGS_AT_ONCE = 128


class MarkerView:
    """A view, ready to be searched.

    Below, ``findings`` is a table of statements: ``drug`` and ``column`` as positions, the position of the
    ``comparison``, and the columns of the earlier leads that are ``given``.

    Parameters
    ----------
    comparisons, levels
        The study's comparisons, and the view's features.
    within
        A mask over all lines, to look at a subgroup. By default, all outside the test set.
    """

    def __init__(self, comparisons: Comparisons, levels: Levels, within: np.ndarray | None = None) -> None:
        self.comparisons = comparisons
        self.levels = levels
        usable = comparisons.known if within is None else comparisons.known & within
        self.lines = levels.lines[usable[levels.lines]]

    @cached_property
    def space(self) -> SearchSpace:
        comparisons = self.comparisons
        levels = self.levels.values[self.lines]
        testable = can_be_tested(levels)
        features = []
        for design, panel in zip(comparisons.designs, comparisons.panels, strict=True):
            by_unit, member = design.by_unit(self.lines)
            with isolated():  # not a digit may depend on the number of threads
                of_units = Panel.of(unit_means(member, panel.residuals[self.lines]), panel.factors)
                features.append(Features.of(unit_means(member, levels), by_unit, of_units))
        responses = [
            np.ascontiguousarray(sign * unit_means(member, response[self.lines]).T)
            for sign, response in zip(comparisons.signs, comparisons.responses, strict=True)
        ]
        testable &= np.any([each.lengths > 0 for each in features], axis=0)
        weights = carrier_weights(levels, self.levels.is_event & testable)
        trends = Trends.none(len(testable))
        space = SearchSpace(
            tuple(features), tuple(responses), tuple(comparisons.labels), testable, weights, trends, self.levels.kept
        )
        if comparisons.reference is not None and comparisons.reference.sign is None:
            # A pattern held fixed can set a drug against its own class, which would read as the other direction.
            space = space._replace(patterns_for_likeness=0)
        return space._replace(one_screen=self._one_screen(features[0]))

    def _one_screen(self, features: Features) -> np.ndarray | None:
        data = self.comparisons.grid.data
        if not isinstance(data, Pool):
            return None
        member = self.comparisons.designs[0].by_unit(self.lines)[1]
        screens = [
            (
                unit_means(member, scores[self.lines]).T,
                unit_means(member, data.consensus.within_tissues(at)[self.lines]).T,
            )
            for at, scores in enumerate(data.consensus.scores)
        ]
        with isolated():
            return rests_on_one_screen(features, screens)

    @cached_property
    def searchable(self) -> np.ndarray:
        """Mark the dataset's drugs that have enough lines here."""
        counts = [np.isfinite(response[self.lines]).sum(axis=0) for response in self.comparisons.responses]
        enough = np.max(counts, axis=0) >= MIN_TRAINING_LINES
        return enough & (enough.any() and self.space.testable.any())

    def run(self, title: str, function: Callable[..., Any], space: SearchSpace, jobs: Sequence[Any]) -> Iterable[Any]:
        """Run a round of the search through the study's workers and store."""
        grid = self.comparisons.grid
        key = fingerprint(self._digest, space.responses, space.comparisons, space.trends, space.is_general)
        keyed = {fingerprint(key, job): job for job in jobs}
        options: dict[str, Any] = {"n_jobs": grid.n_jobs, "progress": grid.progress}
        return run_jobs(function, space, keyed, grid.store, title=f"{self.levels.name}: {title}", **options).values()

    def by_comparison(self, findings: pd.DataFrame) -> Iterator[tuple[Comparison, pd.DataFrame]]:
        """Yield the findings in parts of a bounded size, each of which has one comparison."""
        for position, alike in findings.groupby("comparison"):
            alike = alike.iloc[np.argsort(alike["given"].map(len).to_numpy(), kind="stable")]
            for start in range(0, len(alike), _FINDINGS_AT_ONCE):
                yield self.comparisons[position], alike.iloc[start : start + _FINDINGS_AT_ONCE]

    def held_fixed(
        self, comparison: Comparison, findings: pd.DataFrame, lines: np.ndarray, responses: np.ndarray | None = None
    ) -> np.ndarray:
        """Return what the findings hold fixed besides the design, as (lines, findings, terms): patterns and leads.

        ``responses`` is as in `Comparisons.patterns`.
        """
        drugs, at = np.unique(findings["drug"], return_inverse=True)
        patterns = self.comparisons.patterns(comparison, drugs, lines, responses)[:, at]
        given = np.full((len(findings), max(map(len, findings["given"]))), -1)
        for row, columns in zip(given, findings["given"], strict=True):
            row[: len(columns)] = columns
        columns, at = np.unique(given, return_inverse=True)
        levels = self.levels.values[np.ix_(lines, columns)]
        leads = self.comparisons.designs[comparison.design].residuals(levels, lines) * (columns >= 0)
        return np.concatenate([patterns, leads[:, at.reshape(given.shape)]], axis=2)

    def pairs(self, comparison: Comparison, findings: pd.DataFrame, lines: np.ndarray | None = None) -> Pairs:
        """Set each finding's feature against its drug in one comparison, on some of the view's lines."""
        lines = self.lines if lines is None else lines
        x = self.levels.values[np.ix_(lines, findings["column"])]
        y = self.comparisons.responses[comparison.response][np.ix_(lines, findings["drug"])]
        also = self.held_fixed(comparison, findings, lines)
        return self.comparisons.designs[comparison.design].pairs(lines, x, y, also)

    def slopes(self, findings: pd.DataFrame, lines: np.ndarray | None = None) -> Slopes:
        """Measure each finding as it is stated, on some of the view's lines."""
        table = np.full((len(Slopes._fields), len(findings)), np.nan)
        with isolated():
            for comparison, part in self.by_comparison(findings.reset_index(drop=True)):
                table[:, part.index] = self.pairs(comparison, part, lines).slopes()
        return Slopes(*table)

    @cached_property
    def _digest(self) -> bytes:
        return fingerprint(self.space)
