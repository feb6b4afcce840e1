"""Steps that drop features and leave the values, and the order, of the rest alone."""

from abc import abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Self

import numpy as np
from scipy.stats import rankdata

from pcs_drug.errors import InputError, whole_number
from pcs_drug.preprocessing.columns import filled, means, moments, ranges
from pcs_drug.preprocessing.step import NothingKept, Step
from pcs_drug.solvers import form_builders
from pcs_drug.solvers.forms import Form

#: This many of the kept features tell what is usual in a table.
_SAMPLE = 200


class _Filter(Step):
    def apply(self, X: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(X if self.kept_ is None else X.take(self.kept_, axis=1))

    def saved_form(self) -> Form:
        return form_builders.columns(self.kept_)

    def _keep(self, passed: np.ndarray, if_none: str) -> Self:
        self.kept_ = None if passed.all() else np.flatnonzero(passed)
        if not passed.any():
            raise NothingKept(f"{type(self).__name__} keeps none of the {len(passed)} features. {if_none}")
        return self


class DropIncomplete(_Filter):
    """Drop the features that have a missing training value, as the SGSR paper does.

    Other rows may still have gaps in the kept features, so follow it with `Impute`.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.DropIncomplete().fit_transform([[1.0, np.nan], [2.0, 3.0]]).ravel()
    array([1., 2.])
    """

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        return self._keep(~np.isnan(X).any(axis=0), "Each has a missing value: use Impute instead.")


class MinVariance(_Filter):
    """Drop the features that are constant, or whose sample variance (divisor n - 1) is below ``threshold``.

    Parameters
    ----------
    threshold : float
        The least variance to keep. The SGSR paper uses 0.02.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.MinVariance(0.02).fit([[1.0, 0.0], [1.1, 5.0]]).kept_
    array([1])
    """

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        if not (isinstance(self.threshold, Real) and self.threshold >= 0):
            raise InputError(f"MinVariance's threshold must be a number of at least 0, not {self.threshold!r}.")
        variance = moments(X, ddof=1)[1]
        advice = f"The largest variance is {variance.max():.3g}, and the threshold is {self.threshold}."
        return self._keep((variance >= self.threshold) & (variance > 0), advice)


class _Top(_Filter):
    """Keeps the ``k`` features of greatest merit."""

    def __init__(self, k: int) -> None:
        self.k = k

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        whole_number(f"{type(self).__name__}'s k", self.k)
        self.kept_ = None if self.k >= X.shape[1] else self._choose(X, y, names)
        return self

    @abstractmethod
    def _choose(self, X: np.ndarray, y: np.ndarray | None, names: np.ndarray | None) -> np.ndarray:
        """The ascending indices of the columns to keep, of more than ``k``."""


class TopVariance(_Top):
    """Keep the ``k`` features of highest sample variance, or all if there are no more than ``k``.

    Parameters
    ----------
    k : int
    mixed : bool
        Variances in different units cannot be compared. So also keep the features that are of another kind than most
        of the table: events of two values, signed scores, fractions, and those on a far smaller scale. Each kind gets
        at most ``k / 5`` more places, by variance.

    Attributes
    ----------
    spared_ : ndarray
        The indices of the features that were kept only for their kind.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.TopVariance(2).fit([[0.0, 0.0, 0.0], [2.0, 1.0, 3.0]]).kept_
    array([0, 2])
    >>> X = np.c_[np.random.default_rng(0).normal(8, [1, 2, 3, 4], (20, 4)), np.arange(20) % 2]
    >>> pcs.TopVariance(2, mixed=True).fit(X).kept_
    array([2, 3, 4])
    """

    def __init__(self, k: int, mixed: bool = False) -> None:
        self.k = k
        self.mixed = mixed

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        self.spared_ = np.empty(0, dtype=np.intp)
        return super().learn(X, y, names)

    def _choose(self, X: np.ndarray, y: np.ndarray | None, names: np.ndarray | None) -> np.ndarray:
        mean, variance = moments(X, ddof=1)
        kept = _largest(variance, self.k, names)
        if not self.mixed:
            return kept
        sample = _by_name(kept, names)[:: max(1, self.k // _SAMPLE)]
        for suspects, is_kind in _kinds(X, mean, variance, np.median(variance[kept])):
            if 2 * is_kind(X.take(sample[suspects[sample]], axis=1)).sum() < len(sample):
                dropped = np.setdiff1d(np.flatnonzero(suspects & (variance > 0)), kept)
                odd = dropped[is_kind(X.take(dropped, axis=1))]
                if len(odd):
                    places = min(len(odd), max(1, self.k // 5))
                    best = _largest(variance[odd], places, None if names is None else names[odd])
                    self.spared_ = np.union1d(self.spared_, odd[best])
        return np.union1d(kept, self.spared_)


class _TopForResponse(_Top):
    """Ranks the features for each drug, on the rows that have its response, with gaps at the feature's mean there."""

    supervised = True

    def _choose(self, X: np.ndarray, y: np.ndarray | None, names: np.ndarray | None) -> np.ndarray:
        return _largest(self._merit(X, y, names), self.k, names)

    def _merit(self, X: np.ndarray, y: np.ndarray | None, names: np.ndarray | None) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} ranks features by the response, so it needs y.")
        merits = []
        for response in y.reshape(len(X), -1).T:
            seen = ~np.isnan(response)
            if seen.any() and np.ptp(response[seen]) > 0:
                rows = X if seen.all() else X[seen]
                merits.append(self._drug_merit(filled(rows, means(rows)), response[seen], names))
        if len(merits) < 2:
            return merits[0] if merits else np.zeros(X.shape[1])
        # Every drug's first feature comes before any drug's second; the mean rank only settles ties.
        ranks = rankdata(np.negative(merits), method="min", axis=1)
        return -(ranks.min(axis=0) + ranks.mean(axis=0) / (X.shape[1] + 1))

    @abstractmethod
    def _drug_merit(self, X: np.ndarray, y: np.ndarray, names: np.ndarray | None) -> np.ndarray:
        """Each column's merit for one response that varies. Nothing is missing."""


class TopCorrelation(_TopForResponse):
    """Keep the ``k`` features of highest absolute Pearson correlation with the response.

    With several drugs, a feature counts by its best rank for any of them.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.TopCorrelation(1).fit([[1, 3], [3, 2], [2, 1]], [1, 2, 3]).kept_
    array([1])
    """

    def _drug_merit(self, X: np.ndarray, y: np.ndarray, names: np.ndarray | None) -> np.ndarray:
        variance = moments(X)[1]
        covariance = np.einsum("i,ij->j", y - y.mean(), X)
        return np.abs(covariance) / np.sqrt(np.where(variance > 0, variance, np.inf))


class TopLasso(_TopForResponse):
    """Keep the first ``k`` features to enter the lasso path.

    A lasso holds no more features than rows, so the rest follow by their correlation with its last residual. With
    several drugs, a feature counts by its best rank for any of them.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.random.default_rng(0).normal(size=(40, 9))
    >>> pcs.TopLasso(2).fit(X, X[:, 2] - X[:, 7]).kept_
    array([2, 7])
    """

    def _drug_merit(self, X: np.ndarray, y: np.ndarray, names: np.ndarray | None) -> np.ndarray:
        from pcs_drug.solvers.path import entry_order  # imports numba, which no other step needs

        # Of two identical columns the solver favours the first, so it gets them in the order of their names.
        columns = _by_name(np.arange(X.shape[1]), names)
        order = columns[entry_order(X.take(columns, axis=1), y)]
        merit = np.zeros(X.shape[1])
        merit[order] = np.arange(len(order), 0, -1)
        return merit


def _kinds(
    X: np.ndarray, mean: np.ndarray, variance: np.ndarray, typical_variance: float
) -> list[tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]:
    """For events, signed scores, fractions and small scales: the columns that may be such, and a slower, exact test."""
    lowest, highest = ranges(X)
    return [
        (variance > (mean - lowest) * (highest - mean), _is_event),  # two values have the most variance for their range
        (lowest < 0, lambda part: np.ones(part.shape[1], dtype=bool)),
        ((lowest >= 0) & (highest <= 1), _is_graded),
        (400 * variance < typical_variance, _is_graded),
    ]


def _is_event(X: np.ndarray) -> np.ndarray:
    n, n_lowest, n_highest = _ties(X)
    return (n_lowest + n_highest == n) & (np.minimum(n_lowest, n_highest) >= 3)


def _is_graded(X: np.ndarray) -> np.ndarray:
    """A gene that is barely expressed is not: it is mostly zero."""
    n, n_lowest, n_highest = _ties(X)
    return 2 * np.maximum(n_lowest, n_highest) <= n


def _ties(X: np.ndarray) -> list[np.ndarray]:
    """Count each column's values, and those at its lowest and at its highest."""
    return [np.count_nonzero(each, axis=0) for each in (~np.isnan(X), *(end == X for end in ranges(X)))]


def _by_name(columns: np.ndarray, names: np.ndarray | None) -> np.ndarray:
    return columns if names is None else columns[np.argsort(names[columns], kind="stable")]


def _largest(merit: np.ndarray, k: int, names: np.ndarray | None) -> np.ndarray:
    """The ascending indices of the ``k`` largest values."""
    cut = np.partition(merit, -k)[-k]
    chosen = merit > cut
    chosen[_by_name(np.flatnonzero(merit == cut), names)[: k - chosen.sum()]] = True
    return np.flatnonzero(chosen)
