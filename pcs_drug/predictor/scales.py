"""Is a new table on the scale of the training one? Judged, and put right, from summaries of each feature.

Biology moves features too: one tissue lies far from the average line, and one line further still. So a batch is first
asked how many independent lines it amounts to, and the fewer those are, the further it may lie from the average.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pcs_drug.wording import count, some

#: With fewer lines, a feature's ranks in a cohort say too little about where each line stands.
FEWEST_TO_ALIGN = 10
_LEVELS = np.linspace(0, 1, 41)
_RAW_LEVEL = 30  # no logged measurement reaches it
_CLIP = 4  # SDs: a few tissue markers must not speak for the whole line
#: What it means if a line's level, breadth or distance is too low, or too high.
_TRAITS = (
    ("lower than", "higher than"),
    ("spread less widely than", "spread more widely than"),
    ("closer to each feature's mean than", "further from each feature's mean than"),
)
#: A trait may be off by this many SDs of the training lines in any batch, and by so many more in a single line.
_ANY_BATCH, _ONE_LINE = 1.0, 4.5
#: Downwards and upwards. A new tissue can be much further from the training means than their own lines, not closer.
_LEEWAY = np.array([[1.0, 1.0, 0.75], [1.0, 1.0, 1.3]])
#: Smaller changes are let through: SDs of a feature for the level, and log ratios for the others.
_HARMLESS = np.array([0.25, 0.15, 0.15])
_MANY = 0.05  # of the features: more than the markers of a tissue
_MIXED = 10  # independent lines, from which a batch should resemble the training lines feature by feature


@dataclass(frozen=True, eq=False)
class Profile:
    """What is kept of a training table, which is no line's measurements.

    Attributes
    ----------
    quantiles
        (41, features), from the least value to the greatest.
    mean, sd
        Of each feature, after `_tamed`.
    raw
        Whether the table holds counts or the like, which are compared as logs.
    n_lines
        The number of training lines.
    traits
        The mean, SD, least and greatest value (rows) of the training lines' level, breadth and distance (columns).
    """

    quantiles: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    raw: bool
    n_lines: int
    traits: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        """Summarise the training lines. Every feature and every line must have a value."""
        raw = bool(np.mean(X > _RAW_LEVEL) > 0.01)
        tamed = np.arcsinh(X) if raw else X
        draft = cls(_quantiles(X, _LEVELS), np.nanmean(tamed, axis=0), np.nanstd(tamed, axis=0), raw, len(X), X[:0])
        # A new line has not helped to set the means and SDs, so it lies further from them than a training line.
        traits = draft._traits(draft._scores(X) * np.sqrt((len(X) + 1) / max(len(X) - 3, 1)))
        return replace(draft, traits=np.array([each(traits, axis=0) for each in (np.mean, np.std, np.min, np.max)]))

    def mismatch(self, new: pd.DataFrame) -> str | None:
        """Say how a table differs from the training one by more than biology would, if it does.

        ``new`` has the training table's columns, with NaN for what it lacks, and each of its lines has a value.
        """
        X = new.to_numpy()
        if self.events.mean() > 0.9:  # the burden of events differs a hundredfold between lines, so traits say little
            return next(self._event_problems(X, new), None)
        return next(self._impossible_values(X, new), None) or next(self._shifts(X, new), None)

    def aligned(self, new: pd.DataFrame) -> pd.DataFrame:
        """Give each value the training value of the same quantile. Ranks would erase 0/1 events, so they stay."""
        X = new.to_numpy()
        position = ((new.rank() - 0.5) / new.count()).fillna(0).to_numpy() * (len(_LEVELS) - 1)
        below = position.astype(int)
        low, high = (np.take_along_axis(self.quantiles, row, axis=0) for row in (below, below + 1))
        moved = np.where(self.events, X != 0, low + (position - below) * (high - low))
        return pd.DataFrame(np.where(np.isnan(X), np.nan, moved), *new.axes)

    def can_align(self, new: pd.DataFrame) -> bool:
        """Whether the 0/1 features, which `aligned` leaves alone, hold only that."""
        return not self._not_events(new.to_numpy()).any()

    def bounded(self, X: np.ndarray) -> np.ndarray:
        """Stop each value half a range beyond its feature's range, so that one outlier cannot run a model away."""
        low, high = self.quantiles[[0, -1]]
        floor = 0 if low.min() >= 0 else -np.inf
        return X.clip(np.maximum(low - (high - low) / 2, floor), high + (high - low) / 2)

    def draws(self, n: int) -> np.ndarray:
        """Return ``n`` made-up lines, in which each feature runs through its distribution in an order of its own."""
        values = self.quantiles[np.rint((np.arange(n) + 0.5) / n * (len(_LEVELS) - 1)).astype(int)]
        # NumPy promises the same stream in every version only for RandomState.
        return np.take_along_axis(values, np.random.RandomState(0).rand(*values.shape).argsort(axis=0), axis=0)

    @cached_property
    def events(self) -> np.ndarray:
        """Mark the 0/1 features. In a table of other things, one that is nearly constant is a silent gene instead."""
        two_valued = ((self.quantiles == 0) | (self.quantiles == 1)).all(axis=0)
        return two_valued & ((two_valued.mean() > 0.9) | (self.quantiles[2] != self.quantiles[-3]))

    def _not_events(self, X: np.ndarray) -> np.ndarray:
        """A few values between 0 and 1 are gaps that were filled."""
        between = (X > 0) & (X < 1) & self.events
        odd = ((X < 0) | (X > 1)) & self.events
        return (odd | between if between.sum() > ((X == 1) & self.events).sum() else odd).any(axis=0)

    def _event_problems(self, X: np.ndarray, new: pd.DataFrame) -> Iterator[str]:
        odd = self._not_events(X)
        if odd.any():
            yield f"{self._features(odd, new)} hold only 0 and 1 in training, and other values here"
        rare = self.events & (self.mean < 0.2)
        seen = (X[:, rare] == 1).sum(axis=1)
        expected = np.isfinite(X[:, rare]) @ self.mean[rare]
        if np.mean(seen > np.maximum(0.7 * rare.sum(), 8)) > 0.5:
            yield "the events that are rare in training are the rule here, as if 0 and 1 were swapped"
        if len(X) >= 3 * _MIXED and expected.sum() > 100 and seen.sum() < expected.sum() / 20:
            yield f"it has {count(seen.sum(), 'rare event')}, where about {expected.sum():,.0f} are expected"

    def _impossible_values(self, X: np.ndarray, new: pd.DataFrame) -> Iterator[str]:
        if not self.raw and not (self.quantiles % 1).any() and np.mean(X[np.isfinite(X)] % 1 > 0) > 0.25:
            yield "it holds fractions, where the training table holds whole numbers such as copy-number calls"
        # A new tissue may switch a gene on, but not beyond what any gene reaches.
        low = self._tamed(self.quantiles[0]).min()
        high = self._tamed(self.quantiles[-1]).max()
        beyond = np.abs(self._tamed(X) - (low + high) / 2) / ((high - low) / 2 or 1.0)
        far = beyond > 2
        far[(far.mean(axis=1) <= 0.02)[:, None] & (beyond < 10)] = False  # an amplicon
        if far.any():
            line, column = np.unravel_index(np.where(far, beyond, 0).argmax(), far.shape)
            yield (
                f"it leaves the training table's range by far in {count(far.any(axis=0).sum(), 'feature')}. That runs "
                f"from {self.quantiles[0].min():.3g} to {self.quantiles[-1].max():.3g}, and {new.columns[column]!r} is "
                f"{X[line, column]:.3g} in {new.index[line]!r}"
            )

    def _shifts(self, X: np.ndarray, new: pd.DataFrame) -> Iterator[str]:
        scores = self._scores(X)
        traits = self._traits(scores)
        present = np.isfinite(X).any(axis=0)
        clipped = scores[:, present].clip(-_CLIP, _CLIP)
        shift = np.zeros(len(present))
        shift[present] = np.nanmean(clipped, axis=0)
        n_independent = min(len(X), 1 + np.nanvar(clipped, axis=0).mean() / self._pattern(shift, present))
        noisier = np.sqrt(X.size / np.isfinite(X).sum()) * (1 + 10 / self.n_lines)

        for how in self._off(traits.mean(axis=0, keepdims=True), n_independent, noisier)[1][:1]:
            yield f"its values are {how} in training. {self._example(np.abs(shift).argmax(), new)}"
        # Among many lines, the most unusual one is more unusual.
        lines, hows = self._off(traits, 1, noisier * (1 + 0.04 * np.log(len(X))))
        if hows:
            yield f"the values of {some(new.index[np.unique(lines)])} are {hows[0]} those of any training line"
        steady = self._moved_steady_features(shift, present, len(X))
        if steady.any():
            yield (
                "the features that vary least in training have moved most, as on another platform. "
                f"{self._example((np.abs(shift) * steady).argmax(), new)}"
            )
        odd = self._odd_features(X, scores, shift, n_independent)
        if odd.any():
            yield f"{self._features(odd, new)} differ, unlike the rest. {self._example(odd.argmax(), new)}"

    def _off(self, traits: np.ndarray, n_independent: float, noisier: float) -> tuple[np.ndarray, list[str]]:
        """Return the row of each trait that is out of bounds, and words for it."""
        mean, sd, least, greatest = self.traits
        allowed = _LEEWAY * noisier * sd * (_ANY_BATCH + _ONE_LINE / np.sqrt(n_independent))
        allowed = np.maximum(allowed, 1.2 * np.array([mean - least, greatest - mean]) / np.sqrt(n_independent))
        upwards, rows, which = np.nonzero(
            np.array([mean - traits, traits - mean]) > np.maximum(allowed, _HARMLESS)[:, None]
        )
        return rows, [_TRAITS[trait][up] for trait, up in zip(which, upwards, strict=True)]

    def _moved_steady_features(self, shift: np.ndarray, present: np.ndarray, n_lines: int) -> np.ndarray:
        """A tissue moves the features that vary, and a platform moves housekeeping genes as far."""
        detected = present & (self.quantiles[1] > self.quantiles[0])
        steady = detected & (self.sd < 0.4 * np.quantile(self.sd, 0.9)) & (self.mean > np.median(self.mean))
        if min(steady.sum(), (detected & ~steady).sum()) < 2 * _MIXED:
            return np.zeros_like(steady)
        moved, others = (np.median(np.abs(shift[part])) for part in (steady, detected & ~steady))
        return steady & (moved > max(0.7 + 1.5 / n_lines + 12 / self.n_lines, 1.5 * others))

    def _odd_features(self, X: np.ndarray, scores: np.ndarray, shift: np.ndarray, n_independent: float) -> np.ndarray:
        """Mark the features that have moved where most have not."""
        present = np.isfinite(X).any(axis=0)
        typical = np.quantile(np.abs(shift[present]), 0.6)
        low, high = self._scores(self.quantiles[[0, -1]])
        outside = np.nan_to_num(_quantiles(np.maximum(low - scores, scores - high), np.array([0.5]))[0])
        odd = self._not_events(X) | (np.abs(shift) > max(7 * typical, 0.75)) | (outside > 2)
        if n_independent >= _MIXED:
            spread = np.ptp(_quantiles(X, _LEVELS[[0, -1]]), axis=0)
            usual = self.quantiles[30] - self.quantiles[10]
            odd |= (spread < usual / 10) & (np.isfinite(X).sum(axis=0) >= _MIXED)
        if odd.sum() > max(_MANY * present.sum(), 2):
            return odd
        # A few features may mark a new tissue, unless the batch is a mixture or no feature ever goes there.
        unheard_of = np.mean((self.quantiles[0].min() > X) | (self.quantiles[-1].max() < X), axis=0) > 0.5
        return outside > np.where((n_independent >= 2.5 * _MIXED) | (unheard_of & (len(X) >= _MIXED)), 3, 60)

    def _pattern(self, shift: np.ndarray, present: np.ndarray) -> float:
        """Return the mean square of the features' shifts that no change of units explains."""
        units = (np.array([np.ones_like(shift), self.mean]) / self._unit).T[present]
        rest = shift[present] - units @ np.linalg.lstsq(units, shift[present])[0]
        return np.mean(rest**2) if len(rest) > 2 * _MIXED else max(np.mean(shift[present] ** 2), 1e-12)

    @cached_property
    def _unit(self) -> np.ndarray:
        """A gene that is silent in training can be high in a new tissue, so its own SD is no yardstick."""
        varying = self.sd[self.sd > 0]
        return np.hypot(self.sd, np.median(varying) / 2 if len(varying) else 1.0)

    def _tamed(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh(X) if self.raw else X

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return (self._tamed(X) - self.mean) / self._unit

    def _traits(self, scores: np.ndarray) -> np.ndarray:
        """Return each line's level, the breadth of its values, and its distance from the features' means.

        A tissue changes which features are high, while a change of units changes the first two.
        """
        clipped = scores.clip(-_CLIP, _CLIP)
        expected = np.where(np.isnan(scores), np.nan, self.mean)
        breadth = np.nanvar(self.mean + clipped * self._unit, axis=1)
        usual = np.nanvar(expected, axis=1) + np.isfinite(scores) @ self.sd**2 / np.isfinite(scores).sum(axis=1)
        ratio = np.sqrt(breadth / np.where(usual > 0, usual, 1))
        distance = np.nanmean(np.abs(clipped), axis=1)
        middle = _quantiles(scores.T, np.array([0.5])).T
        level = np.nanmean(scores.clip(middle - _CLIP, middle + _CLIP), axis=1)
        return np.column_stack([level, np.log(ratio + 0.05), np.log(distance + 0.05)])

    def _features(self, marked: np.ndarray, new: pd.DataFrame) -> str:
        return f"{marked.sum():,} of {count(len(marked), 'feature')} ({some(new.columns[marked], 3)})"

    def _example(self, column: np.intp, new: pd.DataFrame) -> str:
        here = new.iloc[:, column].quantile([0.1, 0.9]).tolist()
        there = self.quantiles[[4, -5], column]
        return "{!r} is mostly {:.3g} to {:.3g} here, and {:.3g} to {:.3g} there".format(
            new.columns[column], *here, *there
        )


def _quantiles(X: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Observed values, so that 0/1 stays 0/1. NumPy's own loops over the columns when values are missing."""
    last = np.maximum(np.isfinite(X).sum(axis=0) - 1, 0)
    return np.take_along_axis(np.sort(X, axis=0), np.rint(levels[:, None] * last).astype(int), axis=0)
