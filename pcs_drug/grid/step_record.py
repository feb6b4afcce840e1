"""What each preprocessing step really does to each table, found by fitting it."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pcs_drug.decisions import Decision
from pcs_drug.engine.estimators import Template
from pcs_drug.engine.feature_matrix import FeatureMatrix, Rows
from pcs_drug.engine.worker import isolated
from pcs_drug.grid.grid import Grid
from pcs_drug.preprocessing import Log, TopVariance
from pcs_drug.wording import count

_WHY = "As fitted on the first split's training lines, and for the first drug if a step reads the response."


def step_decisions(grid: Grid) -> list[Decision]:
    """Return a decision for each step of each choice of preprocessing, on each omics table that a view uses."""
    split = next(iter(grid.axes.split.choices))
    response = next(iter(grid.axes.response.choices))
    responses = grid.responses(response, split)[:, grid.arrays.drugs.index(grid.drugs[0])]
    decisions = []
    for label in grid.axes.preprocessing.choices:
        steps = {table: each for view in grid.axes.view.choices for table, each in grid.steps(view, label).items()}
        for table in filter(grid.data.omics.__contains__, steps):
            lines = np.flatnonzero((grid.roles[split] == "train") & grid.arrays.measured([table]))
            with isolated(), warnings.catch_warnings(action="ignore"):
                accounts = list(_accounts(grid, table, lines, responses[lines], steps[table]))
            topic = table if len(grid.axes.preprocessing.choices) == 1 else f"{table} under {label}"
            by = grid.axes.preprocessing.reasons[label].by
            decisions += [Decision("cleaning", topic, text, (), _WHY, by, tuple(items)) for text, items in accounts]
    return decisions


def _accounts(
    grid: Grid, table: str, lines: np.ndarray, y: np.ndarray, steps: Sequence[Template]
) -> Iterator[tuple[str, list[str]]]:
    names = grid.arrays.tables[table].features
    X = grid.arrays.tables[table].rows(lines)
    supervised = any(step.supervised for step in steps)
    weight = (~np.isnan(y) | (not supervised)).astype(np.intp)
    rows = Rows(weight, np.nan_to_num(y), grid.arrays.groups[lines], grid.arrays.tissue[lines], grid.seed)
    features = FeatureMatrix.raw(table, X, weight, names, grid.arrays.lines[lines])
    for step in steps:
        name = repr(step.estimator) if step.built_in else type(step.estimator).__name__
        before = features
        try:
            np.random.seed(grid.seed)  # noqa: NPY002  (a user's step may draw from the global generator)
            features = before.after([step], rows)
        except Exception as error:  # its tasks fail too, and the study goes on
            yield f"{name} failed: {error}", []
            return
        effects, items = _effects(before, features, features.preprocessor.joined[-1])
        yield f"{name} {'; '.join(effects) or 'changed nothing'}.", items.tolist()


def _effects(before: FeatureMatrix, after: FeatureMatrix, step: Any) -> tuple[list[str], np.ndarray]:
    """Return what differs, and the features that were treated unlike the others."""
    position = {name: at for at, name in enumerate(before.names.tolist())}
    old = np.array([name in position for name in after.names.tolist()], dtype=bool)
    was = before.X.take([position[name] for name in after.names[old].tolist()], axis=1)
    now = after.X.compress(old, axis=1)
    changed = ((was != now) & ~np.isnan(was)).any(axis=0)
    erased = after.names[old][_varies(was) & ~_varies(now)]
    effects = []
    apart = after.names[:0]
    if old.sum() < len(before.names):
        effects.append(f"kept {old.sum():,} of {count(len(before.names), 'feature')}")
    if not old.all():
        effects.append(f"made {count((~old).sum(), 'new feature')}")
    filled = (np.isnan(was) & ~np.isnan(now)).sum()
    if filled:
        effects.append(f"filled {count(filled, 'missing value')}")
    if isinstance(step, Log) and step.logged_:
        apart = before.names[step.spared_]
        effects.append(f"logged {count(len(before.names) - len(apart), 'feature')}")
        effects += [f"left {count(len(apart), 'signed feature')} unchanged"] * bool(len(apart))
        negative = ((was < 0) & (now == 0)).sum()
        if negative:
            effects.append(f"took {count(negative, 'negative value')} as zero")
    elif isinstance(step, Log):
        effects.append("did not log the table, which is not on a raw scale")
    elif changed.any():
        effects.append(f"changed the values of {count(changed.sum(), 'feature')}")
    if isinstance(step, TopVariance) and len(step.spared_):
        apart = before.names[step.spared_]
        effects.append(f"spared {len(apart):,} for being in other units than the rest")
    if len(erased):
        effects.append(f"made {count(len(erased), 'feature')} constant")
    return effects, np.concatenate([apart, erased])


def _varies(X: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0)
