"""Find each drug's distinct signals: the best feature in any comparison, then the best given that one, and so on."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.design import shuffled
from pcs_drug.data.seeds import generator
from pcs_drug.markers.search.prior import Prior
from pcs_drug.markers.search.scoring import Residuals, Scorer, Scores, residuals_by_comparison
from pcs_drug.markers.search.space import Comparison, SearchSpace, Trends

#: A marker must reach this z by itself. Otherwise a feature that moves only the other drugs, or only another marker,
#: would seem to move this drug once they are held fixed.
VISIBLE = 2.33
#: A marker that similar drugs have in the same direction, which makes it 20 times as likely, needs only p = 0.05.
_VISIBLE_IF_BORROWED, _LOG_WEIGHT_IF_BORROWED = 1.96, np.log(20)
#: A feature that some drugs follow with the first z has shaped the shared patterns. Holding those fixed makes it seem
#: to act the other way on every other drug, so in that direction it must reach the second by itself: p = 0.001.
_SHAPES_PATTERNS, _VISIBLE_AGAINST_PATTERNS = 4.0, 3.09
#: A feature that correlates so strongly with a lead, in the lead's direction, is part of the same signal.
SAME_SIGNAL = 0.5
#: A feature is typical if two drugs in three reach this z.
TYPICAL = 1.25
#: In a smaller study, a marker of most drugs is still reported for each.
DRUGS_FOR_GENERAL = 8
#: For a typical feature, a drug must stand out by these multiples.
_STANDS_OUT_WITH_PATTERNS, _STANDS_OUT_PLAINLY = 1.25, 3.0
_SHUFFLES_AT_ONCE = 50
_CELLS_AT_ONCE = 400_000


class Leads(NamedTuple):
    """(drugs, steps) arrays. A sign of zero is padding."""

    column: np.ndarray
    sign: np.ndarray
    comparison: np.ndarray  #: the position of the one in which its evidence is strongest
    surprisal: np.ndarray  #: minus the log of its p-value there
    score: np.ndarray  #: that, plus the log of its prior weight; but it never rises from one step to the next.
    log_weight: np.ndarray  #: of its prior
    plain_z: np.ndarray  #: its z by itself, with no pattern and no other lead held fixed

    def may_be_borrowed(self, trends: Trends) -> np.ndarray:
        """Mark the leads that holding shared patterns fixed cannot have made, however the lines fell."""
        opposite = np.where(self.sign > 0, -trends.lowest[self.column], trends.highest[self.column])
        return (opposite < _SHAPES_PATTERNS) | (np.abs(self.plain_z) >= _SHAPES_PATTERNS)


class Search:
    """The state of a search for some drugs. Each lead that is taken is held fixed from then on."""

    def __init__(self, space: SearchSpace, drugs: np.ndarray, prior: Prior) -> None:
        self.space = space
        self.rows = np.arange(len(drugs))
        self.scorer = Scorer(space, residuals_by_comparison(space, drugs))
        self.first = {scores.comparison: scores for scores in self.scorer.scores()}
        self._shares = self.scorer.shares
        self.weights = prior.weights(self.scorer.residuals[for_likeness(space)].values, drugs)
        borne_out = True if space.one_screen is None else ~space.one_screen[drugs]
        kinds = {each: (each.plain, each != each.plain) for each in space.comparisons}
        gates = {kind: self._gate(*kind, borne_out) for kind in set(kinds.values())}
        self.gates = {each: gates[kind] for each, kind in kinds.items()}
        self._plain = {each.design: each.plain for each in reversed(space.comparisons)}
        #: By design, the share of each feature's variance that the leads leave.
        self._left = {design: np.ones_like(self.first[plain].z) for design, plain in self._plain.items()}
        self._kept = np.ones((len(drugs), len(space.testable)), bool) if space.kept is None else space.kept[drugs]
        self._open = self._kept.copy()
        self._has_leads = False

    def scores(self) -> Iterator[Scores]:
        """Yield each comparison's scores given the leads, with zeros for the features that may not lead."""
        scales = {key: self._open * (left > 0.5) / np.sqrt(left.clip(min=0.5)) for key, left in self._left.items()}
        for scores in self.scorer.scores() if self._has_leads else self.first.values():
            if scores.comparison in self.gates:
                allowed = scores.z * self.gates[scores.comparison] > 0
                yield scores._replace(z=scores.z * allowed * scales[scores.comparison.design])

    @cached_property
    def plain_surprisal(self) -> np.ndarray:
        """Every feature's surprisal in the first comparison, with no pattern and no lead held fixed."""
        return self.first[self.space.comparisons[0].plain].surprisal()

    def marginal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return every feature's surprisal before any lead is taken, its comparison, and whether it may lead.

        One that may lead in no comparison is judged in the first, with no pattern held fixed.
        """
        best = self.plain_surprisal
        found_in, may_lead = np.zeros(best.shape, dtype=np.intp), np.zeros(best.shape, dtype=bool)
        for position, comparison in enumerate(self.space.comparisons):
            scores = self.first[comparison]
            allowed = (scores.z * self.gates[comparison] > 0) & self._kept
            surprisal = scores.surprisal_where(allowed)
            found_in[surprisal > best] = position
            best = np.maximum(surprisal, best)
            may_lead |= allowed
        return best, found_in, may_lead

    def plain_z(self, found_in: np.ndarray) -> np.ndarray:
        """Return every feature's z by itself, in the plain form of the comparison at its position."""
        z = np.zeros(found_in.shape, dtype=np.float32)
        for position, comparison in enumerate(self.space.comparisons):
            np.copyto(z, self.first[comparison.plain].z, where=found_in == position)
        return z

    def keep(self, rows: np.ndarray) -> None:
        """Go on with only these of the present rows. A lead must be taken next."""
        self.rows, self._open = self.rows[rows], self._open[rows]
        self.gates = {key: gate[rows] for key, gate in self.gates.items()}
        self._left = {key: left[rows] for key, left in self._left.items()}
        self.scorer.residuals = {key: each.rows(rows) for key, each in self.scorer.residuals.items()}

    def take(self, columns: np.ndarray, signs: np.ndarray) -> None:
        """Hold (rows, leads) columns fixed. One of sign zero is no lead."""
        n_leads = columns.shape[1]
        if not n_leads:
            return
        leads = _levels(self.space, columns, signs)
        residuals = _holding(self.scorer.residuals, leads)
        for design, plain in self._plain.items():
            x = self.space.features[design].x
            first = self.first[plain]
            share = first.share[self.rows].clip(min=1e-6)
            directions = np.sign(first.z[self.rows])
            added = residuals[plain].projection.basis[:, ::-1]  # the new terms first, and their padding last
            for lead in range(n_leads):
                is_real = added[:, lead].any(axis=1) | (signs[:, lead] != 0)
                rows = slice(None) if is_real.all() else is_real
                taken, together = np.split(np.vstack([added[rows, lead], leads[design][rows, lead]]) @ x.T, 2)
                self._left[design][rows] -= taken**2 / share[rows]
                self._open[rows] &= together * directions[rows] < SAME_SIGNAL
        self.scorer = Scorer(self.space, residuals, {key: share[self.rows] for key, share in self._shares.items()})
        self._has_leads = True

    def _gate(self, comparison: Comparison, with_patterns: bool, borne_out: np.ndarray | bool) -> np.ndarray:
        """Return the direction in which each feature may lead, or zero, given its z in a plain comparison."""
        plain = self.first[comparison]
        trends = self.space.trends
        signs, size = np.sign(plain.z), np.abs(plain.z)
        # Few lines cannot show so large a z, and the bar follows them down.
        freedom = plain.freedom[:, None]
        allowed = plain.z * plain.z >= -freedom * np.expm1(-(VISIBLE**2) / freedom)
        if with_patterns:
            opposed = (signs > 0) & (trends.lowest <= -_SHAPES_PATTERNS)
            opposed |= (signs < 0) & (trends.highest >= _SHAPES_PATTERNS)
            allowed &= ~opposed | (size >= _VISIBLE_AGAINST_PATTERNS)
        weights = self.weights
        borrowed_z = np.take_along_axis(plain.z, weights.columns, 1) * weights.signs
        is_likely = weights.log_borrowed >= _LOG_WEIGHT_IF_BORROWED
        rows, places = np.nonzero(is_likely & (borrowed_z >= _VISIBLE_IF_BORROWED))
        allowed[rows, weights.columns[rows, places]] = True
        typical = trends.typical * signs
        if self.space.is_general:
            allowed &= typical >= TYPICAL
        elif len(self.space.responses[0]) >= DRUGS_FOR_GENERAL:
            multiple = _STANDS_OUT_WITH_PATTERNS if with_patterns else _STANDS_OUT_PLAINLY
            allowed &= (typical < TYPICAL) | (size > typical * multiple)
        return signs * (allowed & borne_out)


def for_likeness(space: SearchSpace) -> Comparison:
    """Return the comparison by whose residuals drugs are judged alike."""
    few = [each for each in space.comparisons if each.n_factors <= space.patterns_for_likeness]
    return max(few, key=lambda each: each.n_factors, default=space.comparisons[0])


def find_leads(space: SearchSpace, drugs: np.ndarray, prior: Prior, steps: int, floor: float) -> dict[str, np.ndarray]:
    """Return the fields of each drug's `Leads`, in order, until one scores less than ``floor``."""
    search = Search(space, drugs, prior)
    leads = Leads(*np.zeros((3, len(drugs), steps), dtype=np.intp), *np.zeros((4, len(drugs), steps)))
    for step in range(steps):
        candidates = []
        row_weights = search.weights.rows(search.rows)
        for scores in search.scores():
            best = scores.best(row_weights)
            position = np.full(len(search.rows), space.comparisons.index(scores.comparison))
            plain_z = search.first[scores.comparison.plain].z[search.rows, best.column]
            sizes = best.surprisal, best.score, best.score - best.surprisal, plain_z
            candidates.append(Leads(best.column, best.sign, position, *sizes))
        table = np.array(candidates, dtype=float)  # (comparisons, fields, rows)
        winner = np.argmax([each.score for each in candidates], axis=0)
        chosen = Leads(*table[winner, :, np.arange(len(winner))].T)
        passed = (chosen.score >= floor) & (chosen.sign != 0)
        for field, values in zip(leads, chosen, strict=True):
            field[search.rows[passed], step] = values[passed]
        if not passed.any() or step == steps - 1:
            break
        search.keep(passed)
        search.take(leads.column[search.rows, step, None], leads.sign[search.rows, step, None])
    return leads._replace(score=np.minimum.accumulate(leads.score, axis=1))._asdict()


def shuffle_maxima(
    space: SearchSpace, drugs: np.ndarray, prior: Prior, held: np.ndarray, n_shuffles: int, seed: int
) -> dict[str, np.ndarray]:
    """Return the best score that each drug reaches, in any comparison, in each shuffle of its lines.

    ``held`` has each drug's sure leads, padded with -1. They are held fixed first, as they are when the next lead is
    sought. No feature is barred here, which errs on the safe side, and pays for any step that chose among them.
    """
    left = residuals_by_comparison(space, drugs)
    scorer = Scorer(space, _holding(left, _levels(space, held, held >= 0)) if held.size else left)
    residuals = {each: scorer.residuals[each] for each in space.comparisons}
    usable = np.any([each.values.any(axis=1) for each in residuals.values()], axis=0)
    strata = _shuffling_strata(space, drugs)
    every = np.tile(np.flatnonzero(usable), n_shuffles)
    at_once = max(_SHUFFLES_AT_ONCE, _CELLS_AT_ONCE // max(space.features[0].x.shape))
    maxima = [np.empty(0)]
    for start in range(0, len(every), at_once):
        rows = every[start : start + at_once]
        keys = generator(seed, start).random((len(rows), strata[0].shape[1]))
        orders = [shuffled(each[rows], keys) for each in strata]
        values = {key: each.values[rows[:, None], orders[key.design]] for key, each in residuals.items()}
        weights = prior.weights(values[for_likeness(space)], drugs[rows])
        best = [scores.best(weights).score for scores in scorer.shuffled_scores(rows, values)]
        maxima.append(np.max(best, axis=0))
    return {"maxima": np.concatenate(maxima)}


def _levels(space: SearchSpace, columns: np.ndarray, signs: np.ndarray) -> list[np.ndarray]:
    """Return each design's (rows, leads, lines) levels, in the leads' directions."""
    return [features.x[columns] * signs[..., None].astype(np.float32) for features in space.features]


def _holding(residuals: dict[Comparison, Residuals], levels: list[np.ndarray]) -> dict[Comparison, Residuals]:
    return {key: each.holding(levels[key.design]) for key, each in residuals.items()}


def _shuffling_strata(space: SearchSpace, drugs: np.ndarray) -> list[np.ndarray]:
    """Return each design's (drugs, lines) strata, divided further by which of the responses a line has."""
    gaps = np.zeros((len(drugs), len(space.features[0].strata)), dtype=np.intp)
    for response in {each.response for each in space.comparisons}:
        gaps = pd.factorize((2 * gaps + np.isnan(space.responses[response][drugs])).ravel())[0].reshape(gaps.shape)
    return [features.strata * (gaps.max() + 1) + gaps for features in space.features]
