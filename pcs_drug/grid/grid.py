"""A dataset with its axes and its store: what every analysis asks for tasks and results."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.data.gene_sets import MatchedSets, match_sets
from pcs_drug.data.splitting import UNUSED, assign_roles
from pcs_drug.decisions import Decision
from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.estimators import Model, as_model, as_steps
from pcs_drug.engine.execution import execute
from pcs_drug.engine.store import Store
from pcs_drug.engine.task import Result, Shuffle, Task
from pcs_drug.errors import InputError
from pcs_drug.grid.axes import View
from pcs_drug.grid.product import Axes, Axis
from pcs_drug.metrics import dream_pair_score
from pcs_drug.models import SGSR

#: A drug is skipped where a split and a view leave it fewer training lines.
MIN_TRAINING_LINES = 8
NEW = "new"


@dataclass(frozen=True)
class Conventions:
    """How a protocol reads its results.

    Attributes
    ----------
    signature_models
        The models whose most stable features are intersected. By default, all that rank features.
    pair_score, weigh_by_model
        The definition of the PC-index and of its weights; see `pcs_drug.metrics.wpc_index`.
    decisions
        Further judgment calls, for the report.
    """

    signature_models: tuple[str, ...] | None = None
    pair_score: Callable[..., np.ndarray] = dream_pair_score
    weigh_by_model: bool = False
    decisions: tuple[Decision, ...] = ()


class Screen(NamedTuple):
    """The rule of a prediction check."""

    margin: float
    tolerance: float


@dataclass(frozen=True, eq=False)
class Grid:
    """Immutable: narrowing gives a new grid on the same store."""

    data: Dataset
    axes: Axes
    arrays: Arrays
    roles: Mapping[str, np.ndarray]  #: by split, each line's role
    drugs: tuple[str, ...]
    seed: int
    store: Store
    n_jobs: int | None
    progress: bool
    conventions: Conventions
    screen: Screen | None = None
    only: frozenset[tuple[str, str, str]] | None = None  #: the (drug, view, model) triples in play; None for all
    unsuited: Mapping[tuple[str, str], str] = field(default_factory=dict)  #: by (view, model), why it is not fitted

    @classmethod
    def build(cls, data: Dataset, axes: Axes, seed: int, **settings: Any) -> "Grid":
        """Divide the lines, and check every choice before anything runs."""
        roles = assign_roles(axes.split.choices, data.samples, seed)
        arrays = Arrays.of(data, test=next(iter(roles.values())) == "test")
        grid = cls(data, axes, arrays, roles, data.drugs, seed, **settings)
        for label in axes.model.choices:
            grid.model(label, perturbed=False)
        for label, choice in axes.perturbation.choices.items():
            if not callable(choice):
                raise InputError(
                    f"Perturbation {label!r} must come from bootstrap, subsample or noise, or be a function."
                )
        for view in axes.view.choices:
            if not grid.measured(view).any():
                raise InputError(f"No cell line has all the tables that view {view!r} needs.")
            for preprocessing in axes.preprocessing.choices:
                grid.steps(view, preprocessing)
        return replace(grid, unsuited=grid._without_gene_sets())

    def _without_gene_sets(self) -> dict[tuple[str, str], str]:
        """Gene sets may well miss a view, such as microRNAs. If they miss every view, the ids are wrong."""
        unsuited: dict[tuple[str, str], str] = {}
        for model in self.gene_set_models():
            for view in self.axes.view.choices:
                try:
                    self.gene_sets(view, model)
                except InputError as problem:
                    unsuited[view, model] = f"Model {model!r} cannot use view {view!r}. {problem}"
            if all((view, model) in unsuited for view in self.axes.view.choices):
                raise InputError(unsuited[view, model])
        return unsuited

    def gene_set_models(self) -> list[str]:
        return [label for label in self.axes.model.choices if isinstance(self.model(label).final.estimator, SGSR)]

    def gene_sets(self, view: str, model: str) -> MatchedSets:
        """Return a model's gene sets as positions among a view's features."""
        estimator = self.model(model).final.estimator
        symbols = [genes.split("\t") for table in self.view(view).tables for genes in self.arrays.tables[table].symbols]
        return match_sets(estimator.gene_sets, symbols, estimator.min_size)

    @property
    def development(self) -> np.ndarray:
        """Mark the lines that train or validate in any split."""
        return np.any([(roles == "train") | (roles == "validation") for roles in self.roles.values()], axis=0)

    def view(self, label: str) -> View:
        """Read a choice of the view axis: a View, a table's name, several names, or a function that returns those."""
        choice = self.axes.view.choices[label]
        if not isinstance(choice, View):
            named = choice() if callable(choice) else choice
            choice = View(tuple(named) if isinstance(named, list | tuple) else (named,))
        known = list(self.data.omics)
        if not choice.tables or not all(isinstance(t, str) and t in known for t in choice.tables + choice.requires):
            raise InputError(f"View {label!r} must name omics tables among {known}.")
        return choice

    def steps(self, view: str, preprocessing: str) -> dict[str, tuple[Any, ...]]:
        """Return the steps for each table of a view. A choice holds them for all tables, or in a dict by table."""
        choice = self.axes.preprocessing.choices[preprocessing]
        if isinstance(choice, Mapping) and (unknown := sorted(set(choice) - set(self.data.omics))):
            raise InputError(
                f"Preprocessing {preprocessing!r} names {unknown}; the tables are {list(self.data.omics)}."
            )
        return {
            table: as_steps(choice.get(table) if isinstance(choice, Mapping) else choice)
            for table in self.view(view).tables
        }

    def model(self, label: str, perturbed: bool = True) -> Model:
        return as_model(label, self.axes.model.choices[label], perturbed)

    def features(self, view: str) -> np.ndarray:
        return self.arrays.features(self.view(view).tables)

    def measured(self, view: str) -> np.ndarray:
        """Mark the lines that a view uses."""
        chosen = self.view(view)
        has_required = self.arrays.measured([t for t in chosen.requires if t in self.arrays.tables] or chosen.tables)
        has_required[len(self.data.lines) :] = True
        return self.arrays.measured(chosen.tables) & has_required

    def lines(self, view: str, *roles: str, split: str | None = None) -> np.ndarray:
        """Return a view's lines that have one of these roles in ``split`` or, without one, in any split."""
        assigned = [self.roles[label] for label in (self.axes.split.choices if split is None else [split])]
        return np.flatnonzero(
            np.any([each == role for each in assigned for role in roles], axis=0) & self.measured(view)
        )

    def trainable(self, view: str, split: str) -> np.ndarray:
        """Mark the dataset's drugs that have enough training lines."""
        responses = self.arrays.response[self.lines(view, "train", split=split)]
        return np.isfinite(responses).sum(axis=0) >= MIN_TRAINING_LINES

    def shuffle(self, view: str, number: int, table: str | None = None) -> Shuffle:
        """Return a shuffle of a table or, without one, of the responses. It is the same in every split."""
        return Shuffle(number, self.seed, table, self.lines(view, "train") if table is None else None)

    def includes(self, drug: str, view: str, model: str) -> bool:
        return (view, model) not in self.unsuited and (self.only is None or (drug, view, model) in self.only)

    def narrowed(self, drugs: Collection[str] | None = None, **labels: Collection[str]) -> "Grid":
        """Keep some drugs, and some choices of the named axes."""
        if drugs is not None and (not drugs or not set(drugs) <= set(self.drugs)):
            unknown = {drug: self.data.skipped_drugs.get(drug, "unknown") for drug in drugs if drug not in self.drugs}
            raise InputError(f"Cannot select the drugs {unknown}. The study's drugs include {list(self.drugs[:20])}.")
        axes = self.axes._replace(**{name: getattr(self.axes, name).narrowed(kept) for name, kept in labels.items()})
        return replace(self, axes=axes, drugs=tuple(d for d in self.drugs if drugs is None or d in drugs))

    def keeping(self, triples: Collection[tuple[str, str, str]]) -> "Grid":
        """Keep some (drug, view, model) triples."""
        return replace(self, only=frozenset(triple for triple in triples if self.includes(*triple)))

    def unscreened(self) -> "Grid":
        return replace(self, screen=None, only=None)

    def for_new_lines(self, frames: Mapping[str, pd.DataFrame], perturbations: Any) -> "Grid":
        """Return a grid that trains on every training and validation line, to predict the lines of ``frames``."""
        arrays = self.arrays.with_new_lines(frames)
        developed = self.development
        roles = np.concatenate([np.where(developed, "train", UNUSED), [NEW] * (len(arrays.lines) - len(developed))])
        axes = self.axes._replace(
            split=Axis.of("split", ["development"]), perturbation=Axis.of("perturbation", perturbations)
        )
        return replace(self, axes=axes, arrays=arrays, roles={"development": roles})

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, str, Result]]:
        """Fit the tasks that the store lacks, then yield each one's result for each drug in play."""
        execute(tasks, self.arrays, self.store, n_jobs=self.n_jobs, progress=self.progress)
        names, selected = self.arrays.drugs, set(self.drugs)
        return (
            (task, names[drug], result)
            for task, drug, result in self.store.results(tasks, names)
            if names[drug] in selected and self.includes(names[drug], task.context.labels.view, task.model.label)
        )
