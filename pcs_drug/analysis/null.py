"""The null check: does a stable feature say more than the tissue does?

The stability analysis is repeated on responses shuffled within tissue. A feature's p-value is the share of runs,
the real one included, whose largest statistic over all features reaches the feature's own. That bounds the chance of
any finding for a drug and view whose response depends on nothing but the tissue.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, floor
from numbers import Integral, Real

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from pcs_drug.analysis.association import WithinTissues, training_levels
from pcs_drug.analysis.caution import caution
from pcs_drug.analysis.signature import consensus
from pcs_drug.analysis.stability import Pooled, Run, Tallies, Tally, pool, tally
from pcs_drug.engine.execution import progress_bar
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan

#: The default null runs together fit at most this many times the tasks of the stability analysis.
_BUDGET = 3.25
#: More null runs make a verdict depend less on the seed, as long as each is left a few perturbations.
_FEW_SHUFFLES, _MANY_SHUFFLES, _PERTURBATIONS_FOR_MANY = 19, 39, 60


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


def shuffle_count(alpha: float, shuffles: int | None, n_perturbations: int) -> int:
    """Return the number of null runs, which must be enough for a p-value to reach ``alpha``."""
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise InputError(f"alpha must be between 0 and 1, or None for no check; got {alpha!r}.")
    if not isinstance(shuffles, Integral | None):
        raise InputError(f"shuffles must be a whole number, not {shuffles!r}.")
    needed = ceil(1 / alpha - 1e-9) - 1
    if shuffles is not None and shuffles < needed:
        raise InputError(f"No p-value from {shuffles} shuffles can reach alpha={alpha}; use at least {needed}.")
    return shuffles or max(_affordable(n_perturbations), needed)


def null_perturbations(grid: Grid, shuffles: int) -> list[str]:
    """Return the perturbations of a null run: an even sample, which more perturbations only add to."""
    labels = sorted(grid.axes.perturbation.choices, key=lambda label: (len(label), label))
    step = ceil(min(shuffles, _affordable(len(labels))) / _BUDGET)
    return labels[step - 1 :: step] or labels[:1]


def null_checks(
    grid: Grid, tallies: Tallies, candidates: Mapping[tuple[str, str], list[int]], alpha: float, shuffles: int
) -> dict[tuple[str, str], NullCheck]:
    """Check the candidates of each drug and view. One whose candidates can no longer pass stops early."""
    if tallies and "tissue" not in grid.data.samples:
        caution(
            "No tissues are known, so the null check shuffled the responses freely, and a finding may only mark a "
            "sensitive tissue. Give the samples a 'tissue' column to rule that out."
        )
    # With fewer perturbations, the statistics of a null run are noisier. That raises the bar, so it errs safely.
    grid = grid.narrowed(perturbation=null_perturbations(grid, shuffles))
    judges = {view: _Judge(grid, view) for view in grid.axes.view.choices}
    runs = {key: frozenset(tallies[key]) for key, columns in candidates.items() if columns}
    checks = {}
    for (drug, view), working in _tallies(grid, runs, None).items():  # a model may fail on just these perturbations
        statistic = judges[view].statistic(drug, pool({run: tallies[drug, view][run] for run in working}))
        checks[drug, view] = NullCheck(frozenset(working), statistic[candidates[drug, view]])
    allowed = floor(alpha * (shuffles + 1) + 1e-9) - 1
    quiet = replace(grid, progress=False)
    for number in progress_bar(range(1, shuffles + 1), "null check", "shuffles", grid.progress):
        runs = {key: check.runs for key, check in checks.items() if check.exceeded.min() <= allowed}
        if not runs:
            break
        nulls = _tallies(quiet, runs, number)
        for drug, view in runs:
            check, totals = checks[drug, view], nulls.get((drug, view), {})
            if frozenset(totals) != check.runs:
                check.maxima.append(np.inf)  # a null run that failed counts against the findings
                continue
            check.maxima.append(float(judges[view].statistic(drug, _generously(totals), number).max()))
            check.top_scores.append({label: float(model.score.max()) for label, model in pool(totals).items()})
    return checks


def _affordable(n_perturbations: int) -> int:
    return _MANY_SHUFFLES if n_perturbations >= _PERTURBATIONS_FOR_MANY else _FEW_SHUFFLES


def _tallies(grid: Grid, runs: Mapping[tuple[str, str], frozenset[Run]], shuffle: int | None) -> Tallies:
    grid = grid.keeping({(*key, run.model) for key, wanted in runs.items() for run in wanted})
    return tally(grid, plan(grid, "stability" if shuffle is None else "null", shuffle))


def _generously(totals: Mapping[Run, Tally]) -> dict[str, Pooled]:
    """Pool a null run. Its few fits cannot tell a rare selection from none, so no frequency counts as less than rare.

    Otherwise a model that seldom selects anything would set the bar at zero.
    """
    models = pool(totals)
    for label, model in models.items():
        fits = sum(total.fits for run, total in totals.items() if run.model == label and total.selects)
        if fits:
            models[label] = model._replace(score=np.maximum(model.score, 1 / (fits + 1)))
    return models


@dataclass(frozen=True)
class _Judge:
    """Computes the statistic of a view's features, alike for the real run and for each shuffle."""

    grid: Grid
    view: str

    @cached_property
    def _lines(self) -> np.ndarray:
        return self.grid.lines(self.view, "train")

    @cached_property
    def _features(self) -> tuple[WithinTissues, WithinTissues]:
        """The features as they are, and adjusted for each other."""
        tissue = self.grid.arrays.tissue[self._lines]
        alone = WithinTissues(training_levels(self.grid, self.view), tissue)
        return alone, WithinTissues(alone.adjusted(), tissue)

    def statistic(self, drug: str, models: Mapping[str, Pooled], shuffle: int | None = None) -> np.ndarray:
        """Return each feature's association within tissues, times the square root of its stability.

        Stability alone is as high for a marker of the tissue in a null run as in the real one, and such markers would
        set the bar for all others. Within tissues they have no association. A true marker also lowers a tuned model's
        penalty, which makes every other feature more stable than in a null run; the root keeps that from counting much.
        """
        grid, column = self.grid, self.grid.arrays.drugs.index(drug)
        y = grid.arrays.response[:, column]
        if shuffle is not None:
            y = grid.shuffle(self.view, shuffle).response(grid.arrays, column)
        # Only the response is ranked: ranks of the features would hide a small subset with very high levels.
        ranks = rankdata(y[self._lines], nan_policy="omit")
        scores = ndtri((ranks - 0.5) / np.isfinite(ranks).sum())
        alone, adjusted = (features.associate(scores).z for features in self._features)
        # A model sees a marker that a correlated feature masks. That counts only in the direction that is reported.
        return np.maximum(np.abs(alone), np.sign(alone) * adjusted) * np.sqrt(consensus(models))
