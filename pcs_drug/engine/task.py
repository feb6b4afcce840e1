"""A task is one point of the grid: one model, fitted for a tuple of drugs in one context."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from pcs_drug.data.perturbations import shuffle_within
from pcs_drug.data.seeds import generator

if TYPE_CHECKING:  # so that reading a store does not load scikit-learn and numba
    from pcs_drug.engine.arrays import Arrays
    from pcs_drug.engine.estimators import Model, Template
    from pcs_drug.engine.importance import Kind
    from pcs_drug.metrics.outcomes import Outcome

Purpose = Literal["validation", "stability", "shuffled table", "test", "refit"]


class ContextLabels(NamedTuple):
    """The choices that make a context."""

    view: str
    split: str
    preprocessing: str
    perturbation: str
    response: str


@dataclass(frozen=True, eq=False)
class Shuffle:
    """One shuffle of a table's rows within tissues. The tissue itself is shuffled freely."""

    number: int
    seed: int
    table: str

    def reorder(self, arrays: Arrays, lines: np.ndarray) -> np.ndarray:
        rng = generator(self.seed, "shuffle", self.number)
        strata = arrays.tissue[lines] * (self.table not in ("tissue", "samples:tissue"))
        return lines[shuffle_within(strata, arrays.groups[lines], rng)]


@dataclass(frozen=True, eq=False, slots=True)
class Context:
    """The training data that tasks share: lines, tables, preprocessing, perturbation and response."""

    purpose: Purpose
    labels: ContextLabels
    tables: tuple[str, ...]
    train: np.ndarray
    split_train: np.ndarray  #: the split's training lines in any view, which set the scale of the response
    target: np.ndarray  #: the lines to predict
    steps: Mapping[str, tuple[Template, ...]]  #: the preprocessing of each table
    perturbation: Callable[..., Any]
    outcome: Outcome
    shuffle: Shuffle | None
    seed: int
    features_digest: bytes  #: of all but the response
    digest: bytes


class Task(NamedTuple):
    key: bytes
    context: Context
    model: Model
    drugs: tuple[int, ...]


class Result(NamedTuple):
    """What one fit says of one drug."""

    prediction: np.ndarray  #: for the context's target lines; NaN for any that the fit was trained on
    kind: Kind | None  #: None if the fit says nothing about single features
    features: np.ndarray  #: positions among the view's features, of those with a non-zero weight
    weights: np.ndarray  #: coefficients per SD of the feature, or importances
    dense: bool  #: whether it gave a coefficient to every feature that it could have used
    summary: str  #: the model's own account of the fit, as JSON
