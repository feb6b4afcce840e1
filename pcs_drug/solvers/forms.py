"""The few calculations of which every fitted model is made, on plain arrays.

A predictor's file names these classes and their fields, and nothing else of the package, so the models can change
freely. What stands here is therefore fixed: give a new calculation a new class, or a new field a default.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pcs_drug.errors import InputError
from pcs_drug.solvers import normal_scores
from pcs_drug.solvers.kernels import gaussian_kernel

#: So many values stay in a core's cache between the passes over them.
_BLOCK = 2**15


class Known(NamedTuple):
    """What a calculation may ask about, besides the values that it is given."""

    training: Callable[[], np.ndarray]  #: gives the training lines as they look at this point; only kernels ask
    ids: np.ndarray | None = None  #: of the lines that are given, by which a user's step may look up their batch
    training_ids: np.ndarray | None = None

    def after(self, form: "Form") -> "Known":
        """Return the same for the next point of the calculation."""
        of_training = self._replace(ids=self.training_ids)
        return self._replace(training=cache(lambda: form(self.training(), of_training)))


class Form(ABC):
    """A map from a matrix to a matrix, both with a row for each line. No row depends on another."""

    @abstractmethod
    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray: ...

    def walk(self) -> Iterator["Form"]:
        """Yield this form, and all that it is made of."""
        yield self
        for form in getattr(self, "forms", ()):
            yield from form.walk()


@dataclass(frozen=True, eq=False)
class Chain(Form):
    """One form after another."""

    forms: tuple[Form, ...]

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        for form in self.forms:
            X = form(X, known)
            known = known.after(form)
        return X


@dataclass(frozen=True, eq=False)
class Beside(Form):
    """The results of several forms, side by side."""

    forms: tuple[Form, ...]

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        parts = [form(X, known) for form in self.forms]
        return parts[0] if len(parts) == 1 else np.hstack([X[:, :0], *parts])


@dataclass(frozen=True, eq=False)
class Sum(Form):
    forms: tuple[Form, ...]

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return np.sum([form(X, known) for form in self.forms], axis=0)


@dataclass(frozen=True, eq=False)
class Columns(Form):
    columns: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return X if np.array_equal(self.columns, np.arange(X.shape[1])) else X.take(self.columns, axis=1)


@dataclass(frozen=True, eq=False)
class Fill(Form):
    """Each column's gaps get its value."""

    values: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        gaps = np.isnan(X)
        return np.where(gaps, self.values, X) if gaps.any() else X


@dataclass(frozen=True, eq=False)
class Log(Form):
    """log(x + 1) of all but the spared columns. A negative x counts as zero."""

    spared: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        logged = np.log1p(np.maximum(X, 0))
        logged[:, self.spared] = X[:, self.spared]
        return logged


@dataclass(frozen=True, eq=False)
class Scale(Form):
    """``(x - centre) * factor``."""

    centre: np.ndarray | float
    factor: np.ndarray | float

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return (X - self.centre) * self.factor


@dataclass(frozen=True, eq=False)
class Standardise(Form):
    """``(x - mean) / sd``. `Scale` differs in the last digit, which decides a value that lies on a tree's threshold."""

    mean: np.ndarray | float
    sd: np.ndarray | float

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return (X - self.mean) / self.sd


@dataclass(frozen=True, eq=False)
class Clip(Form):
    low: np.ndarray | float
    high: np.ndarray | float

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return X.clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class Curves(Form):
    """A piecewise linear function for each column."""

    knots: np.ndarray
    values: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return normal_scores.ScoreCurves(self.knots, self.values)(X)


@dataclass(frozen=True, eq=False)
class Ramps(Form):
    """How far each value has climbed its column's distinct ``knots``, which are rows: from 0 at the first to 1."""

    knots: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return ramps(X, self.knots.astype(float))


def ramps(X: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Map each column of ``X`` to [0, 1], linearly between its (knots, columns) distinct ascending knots."""
    widths = np.diff(knots, axis=0)
    rises = widths > np.finfo(float).tiny
    n_rises = np.maximum(rises.sum(axis=0), 1)
    starts = (rises.cumsum(axis=0) - rises) / n_rises
    slopes = np.divide(1 / n_rises, widths, out=np.zeros_like(widths), where=rises)
    result = np.empty(X.shape)
    height = max(1, _BLOCK // max(1, X.shape[1]))
    for first in range(0, len(X), height):
        values = np.minimum(np.maximum(X[first : first + height], knots[0]), knots[-1])
        # Each value's segment, and then its place in the (segments, columns) arrays.
        passed = (values >= knots[1:-1, None]).view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(knots)))
        place = passed * np.intp(X.shape[1]) + np.arange(X.shape[1])
        values -= knots.take(place, mode="wrap")  # that mode is the quickest
        values *= slopes.take(place, mode="wrap")
        np.add(values, starts.take(place, mode="wrap"), out=result[first : first + height])
    return result


@dataclass(frozen=True, eq=False)
class NormalScores(Form):
    """The normal score of each value's rank among some rows of the training lines."""

    rows: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return normal_scores.ScoreCurves.to_normal(known.training()[self.rows])(X)


@dataclass(frozen=True, eq=False)
class Logistic(Form):
    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return expit(X)


@dataclass(frozen=True, eq=False)
class Elu(Form):
    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        return np.maximum(X, 0) + np.expm1(np.minimum(X, 0))


@dataclass(frozen=True, eq=False)
class Linear(Form):
    """``X[:, columns] @ coef + intercept``."""

    columns: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        used = X if len(self.columns) == X.shape[1] else X.take(self.columns, axis=1)
        return used @ self.coef.astype(float, order="C") + self.intercept


@dataclass(frozen=True, eq=False)
class Kernel(Form):
    """``exp(-|(x - r) * factor|^2) @ dual``, where r runs over some rows of the training lines."""

    rows: np.ndarray
    factor: np.ndarray
    dual: np.ndarray

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        train = known.training()[self.rows]
        factor = self.factor.astype(float)
        new = X - train[0]  # a large offset would cost the distances their digits
        train -= train[0].copy()
        train *= factor
        new *= factor
        return gaussian_kernel(new, train, 1) @ self.dual.astype(float, order="C")


@dataclass(frozen=True, eq=False)
class Trees(Form):
    """The sum of the leaves that a line reaches.

    Nodes are listed level by level: first the roots, then the two children of each split in turn. A split sends a line
    to its second child if the feature, in the precision of ``value``, exceeds that. A leaf has the feature -1.
    """

    feature: np.ndarray
    value: np.ndarray
    gaps_right: np.ndarray  #: the splits that send a missing value to the second child

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        splits = self.feature >= 0
        n_trees = len(splits) - 2 * int(splits.sum())
        first_child = n_trees + 2 * (splits.cumsum() - 1)
        if (first_child <= np.arange(len(splits)))[splits].any():
            raise InputError("The predictor is damaged: a tree leads back to itself.")
        node = np.tile(np.arange(n_trees), len(X))
        line = np.arange(len(X)).repeat(n_trees)
        moving = np.flatnonzero(splits[node])
        while len(moving):
            at = node[moving]
            x = X[line[moving], self.feature[at]].astype(self.value.dtype)
            right = x > self.value[at]
            if len(self.gaps_right):
                right |= np.isnan(x) & self.gaps_right[at]
            node[moving] = at = first_child[at] + right
            moving = moving[splits[at]]
        return self.value[node].reshape(len(X), n_trees).sum(axis=1, keepdims=True, dtype=float)
