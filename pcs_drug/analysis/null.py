"""The null check: does a stable feature say more than the tissue does?

The stability analysis is repeated on responses shuffled within tissue. A feature's p-value is the share of runs,
the real one included, whose largest statistic over all features reaches the feature's own. That bounds the chance of
any finding for a drug and view whose response depends on nothing but the tissue.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import ceil, floor

import numpy as np

from pcs_drug.analysis.association import WithinTissues
from pcs_drug.analysis.signature import consensus
from pcs_drug.analysis.stability import Run, Tallies, Tally, pool, tally
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan

_SHUFFLES = 19
#: All null runs together fit at most this many times the tasks of the stability analysis.
_BUDGET = 3.9


@dataclass
class NullCheck:
    """The check of one drug and view."""

    runs: frozenset[Run]
    statistic: np.ndarray  #: of each candidate feature
    maxima: list[float] = field(default_factory=list)  #: the largest statistic of each null run
    top_scores: list[dict[str, float]] = field(default_factory=list)  #: each model's best stability in each null run

    @property
    def exceeded(self) -> np.ndarray:
        return (np.array(self.maxima) >= self.statistic[:, None] * (1 - 1e-9)).sum(axis=1)

    @property
    def p_values(self) -> np.ndarray:
        return (1 + self.exceeded) / (1 + len(self.maxima))


def shuffle_count(alpha: float, shuffles: int | None) -> int:
    """Return the number of null runs, which must be enough for a p-value to reach ``alpha``."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, or None for no check; got {alpha}.")
    needed = ceil(1 / alpha - 1e-9) - 1
    if shuffles is not None and shuffles < needed:
        raise InputError(f"No p-value from {shuffles} shuffles can reach alpha={alpha}; use at least {needed}.")
    return shuffles or max(_SHUFFLES, needed)


def null_perturbations(grid: Grid, shuffles: int) -> list[str]:
    """Return the perturbations of a null run: an even sample, which more perturbations only add to."""
    labels = sorted(grid.axes.perturbation.choices, key=lambda label: (len(label), label))
    step = ceil(min(shuffles, _SHUFFLES) / _BUDGET)
    return labels[step - 1 :: step] or labels[:1]


def null_checks(
    grid: Grid, tallies: Tallies, candidates: Mapping[tuple[str, str], list[int]], alpha: float, shuffles: int
) -> dict[tuple[str, str], NullCheck]:
    """Check the candidates of each drug and view. One whose candidates can no longer pass stops early."""
    # The real run is judged on the same perturbations as the null runs, which makes it exchangeable with them.
    grid = grid.narrowed(perturbation=null_perturbations(grid, shuffles))
    runs = {key: frozenset(tallies[key]) for key, columns in candidates.items() if columns}
    checks = {}
    for key, totals in _tallies(grid, runs, None).items():
        (statistic,) = _statistics(grid, key, {None: totals})
        checks[key] = NullCheck(frozenset(totals), statistic[candidates[key]])
    allowed = floor(alpha * (shuffles + 1) + 1e-9) - 1
    for numbers in _waves(shuffles, allowed + 1):
        runs = {key: check.runs for key, check in checks.items() if check.exceeded.min() <= allowed}
        if not runs:
            break
        nulls = {number: _tallies(grid, runs, number) for number in numbers}
        for key in runs:
            _add_null_runs(grid, key, checks[key], {number: nulls[number].get(key, {}) for number in numbers})
    return checks


def _waves(shuffles: int, size: int) -> Iterator[range]:
    for start in range(1, shuffles + 1, size):
        yield range(start, min(start + size, shuffles + 1))


def _tallies(grid: Grid, runs: Mapping[tuple[str, str], frozenset[Run]], shuffle: int | None) -> Tallies:
    grid = grid.keeping({(*key, run.model) for key, wanted in runs.items() for run in wanted})
    return tally(grid, plan(grid, "stability" if shuffle is None else "null", shuffle))


def _add_null_runs(
    grid: Grid, key: tuple[str, str], check: NullCheck, nulls: Mapping[int | None, dict[Run, Tally]]
) -> None:
    complete = {number: totals for number, totals in nulls.items() if frozenset(totals) == check.runs}
    # A null run that failed counts against the finding.
    check.maxima += [np.inf] * (len(nulls) - len(complete))
    check.maxima += [float(statistic.max()) for statistic in _statistics(grid, key, complete)]
    check.top_scores += [{m: float(p.score.max()) for m, p in pool(totals).items()} for totals in complete.values()]


def _statistics(grid: Grid, key: tuple[str, str], runs: Mapping[int | None, dict[Run, Tally]]) -> Iterator[np.ndarray]:
    """Yield, for the real run (None) or each shuffle, every feature's stability times its association within tissues.

    Stability alone is as high for a marker of the tissue in a null run as in the real one, and such markers would set
    the bar for all others. Within tissues they have no association, so the product lowers the bar and not the signal.
    """
    (drug, view), arrays = key, grid.arrays
    column = arrays.drugs.index(drug)
    lines = grid.lines(view, "train")
    lines = lines[~np.isnan(arrays.response[lines, column])]
    features = WithinTissues(arrays.values(grid.view(view).tables, lines), arrays.tissue[lines])
    for number, totals in runs.items():
        y = arrays.response[:, column] if number is None else grid.shuffle(view, number).response(arrays, column)
        yield consensus(pool(totals)) * np.abs(features.associate(y[lines]).z)
