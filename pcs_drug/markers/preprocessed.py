"""A view's features as a preprocessing choice leaves them, with no help from the response that they will be tested on.

A step is fitted without any response if it can be. If it looks at the response only to choose features, the search is
held to each drug's choice, and the shuffles pay for all the features that it chose from. Any other step that looks at
the response learns from half of the lines, and only the other half give evidence.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import FunctionTransformer

from pcs_drug.data.folds import deal_folds
from pcs_drug.data.seeds import generator, seed_from
from pcs_drug.decisions import Decision
from pcs_drug.engine.estimators import Template
from pcs_drug.engine.feature_matrix import FeatureMatrix, Rows, join
from pcs_drug.engine.pipeline import Preprocessor
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import MIN_TRAINING_LINES, Grid

#: The most values that a step may make for all drugs together, if it makes each its own features.
_MOST_VALUES = 200_000_000

Steps = Mapping[str, Sequence[Template]]


class Preprocessed(NamedTuple):
    """A view's features in their own order, and then any that the steps made."""

    values: np.ndarray  #: (all lines, features), with NaN for a line that the view lacks or a feature that was removed
    names: np.ndarray
    removed: np.ndarray
    logged: np.ndarray
    kept: np.ndarray | None = None  #: (all drugs, features), if the steps chose them by each drug's response
    decisions: tuple[Decision, ...] = ()
    #: The fitted steps, and the place of each column that they give. None if each drug has its own.
    fitted: tuple[Preprocessor, np.ndarray] | None = None


class _Output(NamedTuple):
    """The columns that some steps give."""

    values: np.ndarray  #: (all lines, columns)
    names: np.ndarray
    source: np.ndarray  #: each one's position among the view's features, or -1
    logged: np.ndarray  #: by feature of the view
    skipped: bool = False  #: whether a step was left out because it needs a response
    steps: Preprocessor | None = None


def preprocess(grid: Grid, view: str, steps: Steps, label: str) -> Preprocessed:
    """Fit each table's ``steps`` on the lines outside the test set, and apply them to all of the view's lines.

    Raises
    ------
    InputError
        If a step fails. The message names the choice by its ``label``.
    """
    try:
        with isolated():
            return _preprocess(grid, view, steps, label)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"Preprocessing {label!r} failed on view {view!r}. {cause}") from error


def _preprocess(grid: Grid, view: str, steps: Steps, label: str) -> Preprocessed:
    lines = np.flatnonzero(grid.development & grid.measured(view))
    if not any(_may_see_response(step) for each in steps.values() for step in each):
        return _laid_out(grid, view, _fit(grid, view, steps, lines))
    blind = _fit(grid, view, steps, lines, blind=True)
    response = grid.response().values(np.flatnonzero(grid.development))
    enough = np.isfinite(response[lines]).sum(axis=0) >= MIN_TRAINING_LINES
    drugs = np.flatnonzero(enough & np.isin(grid.arrays.drugs, grid.drugs)).tolist()
    whole = _laid_out(grid, view, blind)
    kept = np.zeros((len(grid.arrays.drugs), len(whole.names)), dtype=bool)
    for drug in drugs:
        output = _fit(grid, view, steps, lines, response[:, drug])
        columns = _positions(output, whole.names)
        if (columns < 0).any() or not _same_up_to_scale(output.values[lines], whole.values[np.ix_(lines, columns)]):
            return _on_half(grid, view, steps, label, lines, {drug: response[:, drug] for drug in drugs})
        kept[drug, columns] = True
        if not blind.skipped and len(columns) == len(blind.names):  # the response made no difference
            return whole
    choice = "It looks at the response, so each drug is searched among the features that it keeps for that drug."
    why = "The shuffles search all the features that it chose from, so that the error rate allows for the choice."
    return whole._replace(kept=kept, decisions=(Decision("modelling", f"preprocessing {label}", choice, why=why),))


def _may_see_response(step: Template) -> bool:
    return step.supervised and type(step.estimator) is not FunctionTransformer


def _fit(
    grid: Grid, view: str, steps: Steps, lines: np.ndarray, y: np.ndarray | None = None, blind: bool = False
) -> _Output:
    """Fit on ``lines``. If ``blind``, a step that cannot do without a response is skipped."""
    arrays = grid.arrays
    ones = np.ones(len(lines), dtype=np.intp)
    weight = ones if y is None else ones * np.isfinite(y[lines])
    seed = seed_from(grid.seed, view)
    rows = Rows(
        weight, None if y is None else np.nan_to_num(y[lines]), arrays.groups[lines], arrays.tissue[lines], seed
    )
    parts = {}
    logged = []
    skipped = False
    for name in grid.view(view).tables:
        table = arrays.tables[name]
        part = FeatureMatrix.raw(name, table.rows(lines), ones, table.features, arrays.lines[lines])
        logged.append(np.zeros(len(table.features), dtype=bool))
        for step in steps[name]:
            np.random.seed(seed)  # noqa: NPY002  (a user's step may draw from the global generator)
            after = _blindly(part, step, rows) if blind and _may_see_response(step) else part.after([step], rows)
            if after is None:
                skipped = True
                continue
            fitted = after.preprocessor.joined[-1]
            if getattr(fitted, "logged_", False):
                sources = np.delete(part.source, fitted.spared_)
                logged[-1][sources[sources >= 0]] = True
            part = after
        parts[name] = part
    features = join(parts, [arrays.tables[name].origin for name in parts])
    if not features.X.shape[1]:
        raise InputError("It left no feature.")
    values = np.full((len(arrays.lines), len(features.names)), np.nan)
    values[lines] = features.X
    others = np.setdiff1d(np.flatnonzero(grid.measured(view) & (grid.development | grid.test)), lines)
    if len(others):
        values[others] = features.preprocessor.apply(arrays.by_table(list(parts), others), arrays.lines[others])
    return _Output(values, features.names, features.source, np.concatenate(logged), skipped, features.preprocessor)


def _blindly(features: FeatureMatrix, step: Template, rows: Rows) -> FeatureMatrix | None:
    if step.built_in:
        return None
    try:
        return features.after([step], rows)
    except Exception:  # if the response is not what it lacks, it fails again with one
        return None


def _laid_out(grid: Grid, view: str, output: _Output) -> Preprocessed:
    """Put each column in its source's place, and the new ones after all those."""
    features = grid.features(view)
    is_new = (output.source < 0) | pd.Series(output.source).duplicated().to_numpy()
    names = np.concatenate([features, output.names[is_new]])
    columns = np.where(is_new, len(features) + np.cumsum(is_new) - 1, output.source)
    values = output.values
    if not np.array_equal(columns, np.arange(len(names))):
        values = np.full((len(values), len(names)), np.nan)
        values[:, columns] = output.values
    logged = np.concatenate([output.logged, np.zeros(is_new.sum(), dtype=bool)])
    fitted = None if output.steps is None else (output.steps, columns)
    return Preprocessed(values, names, ~np.isin(np.arange(len(names)), columns), logged, fitted=fitted)


def _positions(output: _Output, names: np.ndarray) -> np.ndarray:
    place = {name: position for position, name in enumerate(names.tolist())}
    by_name = [place.get(name, -1) for name in output.names.tolist()]
    return np.where(output.source >= 0, output.source, by_name)


def _same_up_to_scale(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether each column is the other's, shifted and stretched, wherever the second has a value."""
    both = [np.ma.masked_array(each, np.isnan(first + second)) for each in (first, second)]
    a, b = (np.ma.filled((each - each.mean(axis=0)) / each.std(axis=0), 0) for each in both)
    return bool((np.isfinite(second).any(axis=0) >= np.isfinite(first).any(axis=0)).all()) and np.allclose(
        a, b, atol=1e-6
    )


def _on_half(
    grid: Grid, view: str, steps: Steps, label: str, lines: np.ndarray, responses: Mapping[int, np.ndarray]
) -> Preprocessed:
    """Make each drug's features from half of the lines, and give them for the others."""
    arrays = grid.arrays
    training = lines[deal_folds(arrays.groups[lines], arrays.tissue[lines], 2, generator(grid.seed, "halves")) == 0]
    outputs = []
    for drug, y in responses.items():
        output = _fit(grid, view, steps, training, y)
        if output.values.size * len(responses) > _MOST_VALUES:
            raise InputError(
                f"It makes {len(output.names):,} features from each drug's response, which is too many for "
                f"{len(responses):,} drugs at once. Use select(drugs=...), or declare another choice first."
            )
        output.values[training] = np.nan
        if len(responses) > 1:
            names = np.char.add(output.names, f" ({arrays.drugs[drug]})")
            output = output._replace(names=names, source=np.full(len(names), -1))
        outputs.append(output)
    values = np.hstack([each.values for each in outputs])
    names = np.hstack([each.names for each in outputs])
    source = np.hstack([each.source for each in outputs])
    steps_of_all = outputs[0].steps if len(outputs) == 1 else None
    whole = _laid_out(grid, view, _Output(values, names, source, outputs[0].logged, steps=steps_of_all))
    kept = np.zeros((len(arrays.drugs), len(whole.names)), dtype=bool)
    for drug, output in zip(responses, outputs, strict=True):
        kept[drug, _positions(output, whole.names)] = True
    choice = f"It makes features from the response, so it learnt from {len(training):,} lines. The others test them."
    why = "On the lines that it learnt from, its features would go with any response."
    return whole._replace(kept=kept, decisions=(Decision("modelling", f"preprocessing {label}", choice, why=why),))
