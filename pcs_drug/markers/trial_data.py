"""The levels and responses behind some findings, as a preprocessing, noise or a user's function leaves them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from pcs_drug.data.perturbations import Perturbation
from pcs_drug.data.seeds import seed_from
from pcs_drug.engine.estimators import Template
from pcs_drug.engine.training import apply_function
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import DEVELOPMENT
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.view import MarkerView
from pcs_drug.preprocessing import Ranks, Scale, Step

T = TypeVar("T")

DROPPED = "This choice drops the feature."
TOO_FEW = "Too few cell lines are left to test it."
_NEW_FEATURES = "This choice makes new features, so it cannot test this one."
_NOT_MADE = "This choice does not make the feature, so it cannot test it."


class Sample(NamedTuple):
    """Some findings' data in one trial."""

    rows: np.ndarray  #: positions among the view's lines, which may repeat
    x: np.ndarray  #: (rows, findings) levels; all NaN for a finding that has a ``reason``
    y: np.ndarray
    dropped: np.ndarray  #: (findings,) whether a choice drops the feature
    reason: np.ndarray  #: (findings,) why there are no levels, or empty
    same_units: bool  #: whether the levels and the responses are in the units that the choice of response gives them


class _Features(NamedTuple):
    """The findings' features under one preprocessing."""

    levels: Levels  #: before its ``last_step``
    columns: np.ndarray  #: their positions there
    signs: np.ndarray  #: -1 for a derived feature that comes out the other way round, as a principal component may
    last_step: Step | None  #: fitted on these columns alone
    reason: np.ndarray

    def finish(self, x: np.ndarray) -> np.ndarray:
        """Return the (lines, findings) levels, given those lines' values in its ``columns``."""
        x = x * self.signs if self.last_step is None else self.last_step.apply(x * self.signs)
        return np.where(self.reason == "", x, np.nan)


class TrialData:
    """Gives the `Sample` of any trial of a view's findings. A user's code is run once for all of them."""

    def __init__(self, view: MarkerView, findings: pd.DataFrame) -> None:
        self._view = view
        self._grid = view.comparisons.grid
        self._drugs = findings["drug"].to_numpy()
        self._columns = findings["column"].to_numpy()
        self._features = cache(self._preprocess)
        self._function_output = lru_cache(maxsize=1)(self._run_function)
        self._function_sample = lru_cache(maxsize=1)(self._after_function)

    def sample(self, findings: np.ndarray, perturbation: str | None, response: int, preprocessing: str) -> Sample:
        """Return the data of the findings at these positions.

        Raises
        ------
        InputError
            If a user's step or function fails. The message names the choice and the cause.
        """
        grid, view = self._grid, self._view
        features, levels = _unless_failed(self._features(preprocessing))
        choice = Perturbation() if perturbation is None else grid.axes.perturbation.choices[perturbation]
        if not isinstance(choice, Perturbation):
            rows, x, y, dropped, reason, _ = _unless_failed(
                self._function_sample(perturbation, response, preprocessing)
            )
            return Sample(rows, x[:, findings], y[:, findings], dropped[findings], reason[findings], False)

        seed = seed_from(grid.seed, DEVELOPMENT, perturbation or "")
        drugs = self._drugs[findings]
        x = choice.noisy_features(levels[:, findings], seed)
        y = view.comparisons.responses[response][np.ix_(view.lines, drugs)]
        outcome = grid.response(list(grid.axes.response.choices)[response]).outcome
        y = choice.noisy_responses(y, [grid.arrays.drugs[drug] for drug in drugs], outcome.with_noise, seed)
        reason = features.reason[findings]
        return Sample(np.arange(len(y)), x, y, reason == DROPPED, reason, preprocessing == view.levels.preprocessing)

    def _preprocess(self, label: str) -> tuple[_Features, np.ndarray] | InputError:
        """Find each feature under a choice, with its (the view's lines, findings) levels there."""
        stated, lines = self._view.levels, self._view.lines
        levels, last_step = _before_last_step(stated, label)
        try:
            values = levels.values
        except InputError as problem:
            return problem
        columns = self._columns.copy()
        is_derived = (columns >= len(self._grid.features(stated.view))) & (stated.sets is None)
        if is_derived.any():
            places = {name: place for place, name in enumerate(levels.features.tolist())}
            columns[is_derived] = [places.get(name, -1) for name in stated.features[columns[is_derived]].tolist()]

        x = values[np.ix_(levels.lines, columns)]
        reason = np.full(len(columns), "", dtype=object)
        if levels.kept is not None:
            reason[~levels.kept[self._drugs, columns]] = DROPPED
        absent = np.isnan(x).all(axis=0)
        reason[absent] = np.where(_is_replaced(levels, columns[absent]), _NEW_FEATURES, DROPPED)
        reason[columns < 0] = _NOT_MADE

        as_stated = stated.values[np.ix_(levels.lines, self._columns)]
        agreement = np.nansum((as_stated - np.nanmean(as_stated, axis=0)) * x, axis=0)
        signs = np.where(is_derived & (agreement < 0), -1, 1)
        features = _Features(levels, columns, signs, last_step and last_step.learn(x * signs), reason)
        return features, features.finish(values[np.ix_(lines, columns)])

    def _run_function(self, label: str, response: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | InputError:
        grid = self._grid
        levels = self._view.levels
        function = grid.axes.perturbation.choices[label]
        tables = grid.view(levels.view).tables
        raw = np.hstack(list(grid.arrays.by_table(tables, levels.lines).values()))
        responses = self._view.comparisons.responses[response]
        seed = seed_from(grid.seed, DEVELOPMENT, label)
        try:
            return apply_function(function, grid.arrays, tables, levels.lines, raw, responses, seed)
        except Exception as error:
            return _failure(f"Perturbation {label!r}", error)

    def _after_function(self, label: str, response: int, preprocessing: str) -> Sample | InputError:
        """A user's function gets the raw table, as it does for the models. The fitted steps then take its output."""
        output = self._function_output(label, response)
        if isinstance(output, InputError):
            return output
        lines, raw, responses = output
        rows = pd.Index(self._view.lines).get_indexer(lines)
        known = rows >= 0
        if not known.any():
            return InputError(TOO_FEW)
        features, _ = _unless_failed(self._features(preprocessing))
        arrays = self._grid.arrays
        names = self._grid.view(features.levels.view).tables
        ends = np.cumsum([len(arrays.tables[name].features) for name in names])
        tables = dict(zip(names, np.split(raw, ends[:-1], axis=1), strict=True))
        try:
            x = features.finish(features.levels.of_new_lines(tables, arrays.lines[lines])[:, features.columns])
        except InputError as problem:
            return _failure(f"Perturbation {label!r}", problem)
        # A step that learnt from the response gives no levels for the lines that it learnt from.
        x[np.isnan(features.levels.values[np.ix_(lines, features.columns)])] = np.nan
        reason = np.where(np.isnan(x).all(axis=0) & (features.reason == ""), DROPPED, features.reason)
        return Sample(rows[known], x[known], responses[np.ix_(known, self._drugs)], reason == DROPPED, reason, False)


def _before_last_step(stated: Levels, label: str) -> tuple[Levels, Step | None]:
    """Return the view under a choice but for a last step that treats each column by itself, and that step unfitted.

    So five findings can be ranked without ranking the other 18,000 genes.
    """
    grid = stated.grid
    steps = grid.steps(stated.view, label)
    lasts = [each[-1] if each else None for each in steps.values()]
    columnwise = all(last and last.built_in and isinstance(last.estimator, Ranks | Scale) for last in lasts)
    if label == stated.preprocessing or stated.sets is not None or not columnwise:
        return stated.under(label), None
    if len({repr(each[-1].estimator) for each in steps.values()}) > 1:
        return stated.under(label), None
    last = clone(next(iter(steps.values()))[-1].estimator)
    first = grid.steps(stated.view, str(stated.preprocessing))
    if all(_are_same(each[:-1], first[table]) for table, each in steps.items()):
        return stated, last
    return replace(stated, preprocessing=label, skipped_steps=1), last


def _are_same(steps: Sequence[Template], others: Sequence[Template]) -> bool:
    """Only our own steps are known by their parameters."""
    built_in = all(step.built_in for step in (*steps, *others))
    return built_in and [repr(step.estimator) for step in steps] == [repr(step.estimator) for step in others]


def _is_replaced(levels: Levels, columns: np.ndarray) -> np.ndarray:
    """Mark the absent features whose whole table has given way to new features. The others were only dropped."""
    if levels.source is not None and levels.sets is not None:
        return _is_replaced(levels.source, np.array([levels.sets.columns[each][0] for each in columns], dtype=np.intp))
    grid = levels.grid
    ends = np.cumsum([len(grid.arrays.tables[name].features) for name in grid.view(levels.view).tables])
    *tables, derived = np.split(levels.removed, ends)
    is_gone = np.array([*(removed.all() for removed in tables), False])
    return is_gone[np.searchsorted(ends, columns, side="right")] & (len(derived) > 0)


def _failure(choice: str, error: Exception) -> InputError:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return InputError(f"{choice} failed. {cause}")


def _unless_failed(result: T | InputError) -> T:
    """Failures are returned and not raised, so that a cache keeps them, and the code that failed is not run again."""
    if isinstance(result, InputError):
        raise result
    return result
