"""The error rule: what shuffles make of a lead's score, and the false discovery rate of the whole study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

#: Shuffles of a view: so many for each drug, up to so many in all.
SHUFFLES_A_DRUG, MOST_SHUFFLES = 1000, 2000
#: A lead is sure at this false discovery rate, by Bonferroni's bound, which needs no shuffles.
_SURE = 0.05
#: The rate within one view may be this many times that of the whole study.
_ONE_VIEW = 2.0
#: Above this share of the shuffles' maxima, a fitted tail takes over from counting.
_TAIL = 0.1
#: The search stops at a score that chance would beat this often, for one drug.
_HOPELESS = 3.0
#: Shuffles do not show the features that faintly follow a marker which was missed, so their count is raised by this.
#: It is the least round figure that kept the rate with planted markers under 10% (docs/validation.md).
_ALLOWANCE = 4 / 3
#: A lead that explains a smaller share of the variance leaves the response much as it was.
_SLIGHT = 0.05
#: A feature that changes only how much a response varies escapes the shuffles, but not its own interval. A drug is
#: taken to have so many of them.
_VARIANCE_FEATURES = 2


def describe(alpha: float | None, held_fixed: str, n_comparisons: int) -> str:
    """Say in plain sentences what the rule does and promises."""
    ways = f" in each of {n_comparisons} ways" if n_comparisons > 1 else ""
    promise = (
        "No limit was set, so no error rate holds for the list; each q-value still says what it would be."
        if alpha is None
        else f"Of all the findings together, at most {alpha:.0%} are expected to be false."
    )
    return (
        f"Each feature is compared with each drug's response{ways}, with {held_fixed} held fixed. The best one leads a "
        "finding, and the next is sought with it held fixed too. A common mutation, or a sure marker of similar drugs, "
        "needs less evidence, and the other features more. The same search on shuffled cell lines tells how many "
        "findings chance would give. A q-value is the share of false findings expected among those at least as "
        f"strong. {promise}"
    )


class Null(NamedTuple):
    """The best scores that one drug reaches in a view when its lines are shuffled (Westfall and Young 1993)."""

    maxima: np.ndarray  #: ascending
    start: float  #: of the tail
    scale: float  #: of the tail, which is exponential

    @classmethod
    def of(cls, maxima: np.ndarray) -> "Null":
        maxima = np.sort(maxima) if len(maxima) else np.array([np.inf])
        start = maxima[int((1 - _TAIL) * (len(maxima) - 1))]
        excess = maxima[maxima > start] - start
        # A score is minus the log of a p-value, so the scale would be 1 if all were as modelled. It is never less.
        return cls(maxima, start, max(float(excess.mean()), 1.0) if len(excess) else 1.0)

    @property
    def floor(self) -> float:
        """The score under which no lead can be a finding."""
        return float(self.maxima[int(np.exp(-_HOPELESS) * len(self.maxima))])

    def of_any(self, score: np.ndarray) -> np.ndarray:
        """Return the chance that any feature of a drug without markers scores as much."""
        reach = np.minimum(score, self.start) * (1 - 1e-5)
        counted = (len(self.maxima) - np.searchsorted(self.maxima, reach) + 1) / (len(self.maxima) + 1)
        return counted * np.exp(-np.maximum(score - self.start, 0) / self.scale)

    def expected(self, score: np.ndarray) -> np.ndarray:
        """Return how many distinct signals as strong chance gives one drug: -log(1 - p), as in a Poisson process."""
        return -_ALLOWANCE * np.log1p(-np.minimum(self.of_any(score), 1 - 1e-12))


def stepwise_expected(expected: pd.Series, response: pd.Series, explained: pd.Series | float = 1.0) -> pd.Series:
    """Raise the `Null.expected` of each response's successive leads, so that none helps an earlier one over the bar.

    Holding fixed a lead that has ``explained`` much of the variance leaves what is almost a new response, and so gives
    chance another try. A slight one does not, and may be helped.

    >>> expected, response = pd.Series([0.15, 0.16, 0.001, 0.16]), pd.Series(["a", "a", "b", "b"])
    >>> stepwise_expected(expected, response).tolist(), stepwise_expected(expected, response, 0.02).tolist()
    ([0.15, 0.3, 0.001, 0.16], [0.15, 0.16, 0.001, 0.16])
    """
    step = expected.groupby(response).cumcount() + 1
    per_step = expected / step * (explained > _SLIGHT)
    return np.maximum(expected, per_step.groupby(response).cummax() * step)


def with_interval(expected: np.ndarray, interval_p: np.ndarray) -> np.ndarray:
    """Raise `Null.expected` where a feature's own interval, of two-sided p-value ``interval_p``, is less sure."""
    return np.maximum(expected, _VARIANCE_FEATURES * interval_p)


class Rates:
    """Benjamini and Hochberg's (1995) rule over all leads of a study, and more loosely within each view.

    With m responses searched, the k-th strongest lead has the rate m × expected / k. The second rule keeps a table full
    of markers from lowering the bar for a table that has none.

    Parameters
    ----------
    expected
        By view, `Null.expected` of each lead.
    searched
        By view, the number of responses that were searched.
    """

    def __init__(self, expected: Mapping[str, np.ndarray], searched: Mapping[str, int]) -> None:
        self._whole = np.sort(np.concatenate([[], *expected.values()])), sum(searched.values())
        self._by_view = {view: (np.sort(values), searched[view]) for view, values in expected.items()}

    def q_values(self, view: str, expected: np.ndarray) -> np.ndarray:
        """Return the least rate at which each would be reported. It need not be one of the leads."""
        in_view = _step_up(*self._by_view[view], expected)
        return np.maximum(_step_up(*self._whole, expected), np.where(in_view < 1, in_view / _ONE_VIEW, 1))


def sure_floor(n_tests: int) -> float:
    """Return a score under which a lead is not worth seeking as a sure one, among a drug's ``n_tests``."""
    return float(np.log(max(n_tests, 1) / _SURE) - 1)


def are_sure(score: np.ndarray, n_tests: int) -> np.ndarray:
    """Mark the (drugs, steps) leads that are beyond doubt."""
    expected = n_tests * np.exp(-score)
    return (score > 0) & (_step_up(np.sort(expected[score > 0]), len(score), expected) <= _SURE)


def p_values(best: np.ndarray, plain: np.ndarray | None, n_comparisons: int) -> np.ndarray:
    """Return one feature's p-value from its surprisal in the best comparison and the plain one, which counts half."""
    least = np.maximum(np.exp(-np.asarray(best, dtype=float)), 1e-300)
    if n_comparisons == 1 or plain is None:
        return np.minimum(n_comparisons * least, 1)
    least = np.minimum(np.maximum(np.exp(-plain.astype(float)), 1e-300), (n_comparisons - 1) * least)
    return least * (2 - least)


def _step_up(leads: np.ndarray, n_searched: int, expected: np.ndarray) -> np.ndarray:
    rates = np.append(n_searched * leads / np.arange(1, len(leads) + 1), 1.0)
    reported = np.searchsorted(leads, expected, side="right")
    later = np.minimum.accumulate(rates[::-1])[::-1][reported]
    return np.minimum(n_searched * expected / np.maximum(reported, 1), later)
