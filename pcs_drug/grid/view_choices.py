"""Read the choices of the view axis, and say which preprocessing each part of a view gets."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pcs_drug.data.dataset import Dataset
from pcs_drug.decisions import Decision
from pcs_drug.engine.arrays import SAMPLES, Arrays, OmicsArray
from pcs_drug.engine.estimators import Template, as_steps
from pcs_drug.engine.fingerprint import Versioned
from pcs_drug.engine.view_parts import LabelsSeen, view_part
from pcs_drug.errors import InputError
from pcs_drug.grid.axes import View
from pcs_drug.preprocessing import Impute, Log, Ranks, Scale
from pcs_drug.wording import count


def read_view(label: str, choice: Any) -> View:
    """Read a View, a name, several names, or a function that returns those."""
    if not isinstance(choice, View):
        named = choice() if callable(choice) else choice
        choice = View(tuple(named) if isinstance(named, list | tuple) else (named,))
    if not choice.tables or not all(isinstance(name, str) for name in choice.tables + choice.requires):
        raise InputError(f"View {label!r} must name omics tables, features or sample columns.")
    return choice


def with_parts(arrays: Arrays, data: Dataset, choices: Mapping[str, Any]) -> Arrays:
    """Add the sample columns and the single features that these views name, each as a table of its own."""
    tables = dict(arrays.tables)
    for label, choice in choices.items():
        view = read_view(label, choice)
        tables |= {name: view_part(data, name) for name in view.tables + view.requires if name not in tables}
        taken = [(tables[name].origin, tables[name].column) for name in dict.fromkeys(view.tables)]
        if len(set(taken)) < len(view.tables) or any(column and (table, None) in taken for table, column in taken):
            raise InputError(f"View {label!r} holds a feature twice: {list(view.tables)}. Name each part once.")
    return replace(arrays, tables=tables)


def steps_by_table(
    label: str, choice: Any, view: Iterable[str], arrays: Arrays, omics: Collection[str]
) -> dict[str, tuple[Template, ...]]:
    """Return the steps for each part of a view. A choice holds them for all omics tables, or in a dict by name."""
    if isinstance(choice, Versioned) and isinstance(choice.code, Mapping):
        choice = {name: Versioned(steps, choice.version) for name, steps in choice.code.items()}
    by_name = choice if isinstance(choice, Mapping) else dict.fromkeys(omics, choice)
    unknown = sorted(set(by_name) - set(omics) - set(arrays.tables))
    if unknown:
        raise InputError(f"Preprocessing {label!r} names {unknown}; the tables are {list(omics)}.")
    return {
        name: as_steps(by_name[name]) if name in by_name else _inherited(arrays.tables[name], by_name) for name in view
    }


def _inherited(part: OmicsArray, by_name: Mapping[str, Any]) -> tuple[Template, ...]:
    if part.origin == SAMPLES:
        return () if part.features.tolist() == [part.column] else as_steps(LabelsSeen())
    # A feature that was asked for by name is put on its table's scale, and no filter may drop it.
    return tuple(
        step for step in as_steps(by_name.get(part.origin)) if isinstance(step.estimator, Impute | Log | Ranks | Scale)
    )


def gaps(arrays: Arrays, tables: Iterable[str]) -> Iterator[Decision]:
    """Record what becomes of the lines that lack a value in a sample column that a model uses."""
    for part in map(arrays.tables.__getitem__, tables):
        if part.origin == SAMPLES and np.isnan(part.values).any():
            lines = arrays.lines[np.isnan(part.values).any(axis=1)]
            yield Decision(
                "cleaning",
                f"{part.column} in a view",
                f"Took the training lines' average for {count(len(lines), 'cell line')} without a value.",
                ("Leave those lines out",),
                "Models with and without the column are then scored on the same lines.",
                items=tuple(lines.tolist()),
            )
