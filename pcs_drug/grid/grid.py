"""A dataset with its axes and its store: what every analysis asks for tasks and results."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.adjustment import Adjustment, held_features, read_adjustments
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.gene_sets import GeneSets, MatchedSets, match_sets
from pcs_drug.data.ids import match_names
from pcs_drug.data.splitting import UNUSED
from pcs_drug.decisions import Decision
from pcs_drug.engine.archive import StoredResults
from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.estimators import Model, Template, as_model
from pcs_drug.engine.execution import execute
from pcs_drug.engine.fingerprint import fingerprint
from pcs_drug.engine.seal import LineRecord
from pcs_drug.engine.store import Store
from pcs_drug.engine.task import Result, Task
from pcs_drug.errors import InputError
from pcs_drug.grid.axes import View
from pcs_drug.grid.pc_index import PcIndex
from pcs_drug.grid.product import Axes, Axis
from pcs_drug.grid.responses import Response, read_response
from pcs_drug.grid.roles import divide_lines
from pcs_drug.grid.series import kinds_of
from pcs_drug.grid.view_choices import gaps, read_view, steps_by_table, with_parts

#: A drug is skipped where a split and a view leave it fewer training lines.
MIN_TRAINING_LINES = 8
#: The label of the split that trains on all training and validation lines.
DEVELOPMENT = "development"


class ScreenRule(NamedTuple):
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
    pc_index: PcIndex
    pathways: Mapping[str, GeneSets]  #: collections of gene sets by name, each of which is searched as pathway scores
    definitions: Mapping[str, Response]  #: the choices of response, as read
    adjustments: Mapping[str, Adjustment]
    held_features: Mapping[str, tuple[str, str]]  #: the table and feature of each sample column made for an adjustment
    kinds: Mapping[str, str]  #: each perturbation's kind
    sealing: tuple[Decision, ...]  #: the record of it, if the store's seal has overruled the splits
    inputs: Callable[[], bytes] = bytes  #: gives a hash of the data and the choices that the study was declared with
    screen: ScreenRule | None = None
    only: frozenset[tuple[str, str, str]] | None = None  #: the (drug, view, model) triples in play; None for all
    but: frozenset[tuple[str, str, str, str]] = frozenset()  #: those of them that are out for one response, with it
    unsuited: Mapping[tuple[str, str], str] = field(default_factory=dict)  #: by (view, model), why it is not fitted
    reference: Dataset | None = None  #: other drugs, which lend their patterns and markers and get no fits
    drug_info: pd.DataFrame | None = None  #: the targets, pathways and synonyms of any drugs
    omissions: Axis | None = None  #: lines to leave out, which changes the evidence and no fit
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)  #: answers; a narrower grid starts anew

    @classmethod
    def build(cls, data: Dataset, axes: Axes, seed: int, **settings: Any) -> "Grid":
        """Divide the lines, and check every choice before anything runs."""
        roles, settings["sealing"] = divide_lines(data, axes.split.choices, seed, settings["store"])
        first = next(iter(roles.values()))
        data = data.blind_to(first == "test")
        arrays = with_parts(Arrays.of(data, test=first == "test"), data, axes.view.choices)
        settings["definitions"] = {
            label: read_response(label, choice, data, arrays.response, np.flatnonzero(first == "train"))
            for label, choice in axes.response.choices.items()
        }
        settings["held_features"] = held_features(axes.adjustment.choices, data)
        data = data.with_features_as_columns(settings["held_features"])
        settings["adjustments"] = read_adjustments(axes.adjustment.choices, data.samples, data.batches)
        grid = cls(data, axes, arrays, roles, data.drugs, seed, kinds=kinds_of(axes.perturbation.choices), **settings)
        grid._check()
        return replace(grid, unsuited=grid._without_gene_sets(), inputs=cache(grid._hash_inputs))

    def _check(self) -> None:
        binary = any(response.outcome.binary for response in self.definitions.values())
        for label in self.axes.model.choices:
            if not binary and any(self.model(label, perturbed).classifier for perturbed in (False, True)):
                raise InputError(
                    f"Model {label!r} is a classifier, but the response is numeric. Use a regressor, or define two "
                    "classes, as in responses={'responder': lambda y: y < y.median()}."
                )
        for label, choice in self.axes.perturbation.choices.items():
            if not callable(choice):
                raise InputError(
                    f"Perturbation {label!r} must come from bootstrap, subsample or noise, or be a function."
                )
        for view in self.axes.view.choices:
            if not self.measured(view).any():
                raise InputError(f"No cell line has all the tables that view {view!r} needs.")
            for preprocessing in self.axes.preprocessing.choices:
                self.steps(view, preprocessing)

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
        return [label for label in self.axes.model.choices if self.model(label).chooses_gene_sets]

    def gene_sets(self, view: str, model: str) -> MatchedSets:
        """Return a model's gene sets as positions among a view's features."""
        estimator = self.model(model).final.estimator
        symbols = [genes.split("\t") for table in self.view(view).tables for genes in self.arrays.tables[table].symbols]
        return match_sets(estimator.gene_sets, symbols, estimator.min_size)

    @property
    def development(self) -> np.ndarray:
        """Mark the lines that train or validate in any split."""
        return self._development.copy()

    @cached_property
    def _development(self) -> np.ndarray:
        return np.any([(roles == "train") | (roles == "validation") for roles in self.roles.values()], axis=0)

    @property
    def test(self) -> np.ndarray:
        """Mark the test lines, which all splits share."""
        return next(iter(self.roles.values())) == "test"

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """The rules that its choices follow, for the record."""
        tables = dict.fromkeys(table for view in self.axes.view.choices for table in self.view(view).tables)
        defined = (each for label in self.axes.response.choices for each in self.response(label).decisions)
        declared = (each for axis in vars(self.axes).values() for each in axis.decisions)
        return *self.sealing, *defined, *gaps(self.arrays, tables), *declared, *self.pc_index.decisions

    def view(self, label: str) -> View:
        return read_view(label, self.axes.view.choices[label])

    def steps(self, view: str, preprocessing: str) -> dict[str, tuple[Template, ...]]:
        """Return the steps for each table of a view."""
        choice = self.axes.preprocessing.choices[preprocessing]
        return steps_by_table(preprocessing, choice, self.view(view).tables, self.arrays, self.data.omics)

    def response(self, label: str | None = None) -> Response:
        """Return a choice of response; by default, the first."""
        return self.definitions[next(iter(self.axes.response.choices)) if label is None else label]

    def responses(self, label: str, split: str) -> np.ndarray:
        """Return (lines, drugs) responses outside the test set, on the scale learnt from a split's training lines."""
        return self.response(label).values(self.training(split))

    def training(self, split: str) -> np.ndarray:
        """Return a split's training lines, whichever tables they have."""
        return np.flatnonzero(self.roles[split] == "train")

    def model(self, label: str, perturbed: bool = True) -> Model:
        return as_model(label, self.axes.model.choices[label], perturbed)

    def features(self, view: str) -> np.ndarray:
        return self.arrays.features(self.view(view).tables)

    def measured(self, view: str) -> np.ndarray:
        """Mark the lines that a view uses."""
        chosen = self.view(view)
        return self.arrays.measured(chosen.tables + chosen.requires)

    def lines(self, view: str, *roles: str, split: str | None = None) -> np.ndarray:
        """Return a view's lines that have one of these roles in ``split`` or, without one, in any split."""
        assigned = [self.roles[label] for label in (self.axes.split.choices if split is None else [split])]
        return np.flatnonzero(
            np.any([each == role for each in assigned for role in roles], axis=0) & self.measured(view)
        )

    def trainable(self, view: str, split: str, response: str) -> np.ndarray:
        """Mark the dataset's drugs that have enough training lines."""
        responses = self.responses(response, split)[self.lines(view, "train", split=split)]
        return np.isfinite(responses).sum(axis=0) >= MIN_TRAINING_LINES

    def includes(self, drug: str, view: str, model: str, response: str | None = None) -> bool:
        kept = self.only is None or ((drug, view, model) in self.only and (drug, view, model, response) not in self.but)
        return kept and (view, model) not in self.unsuited

    def narrowed(self, drugs: Collection[str] | None = None, **labels: Collection[str]) -> "Grid":
        """Keep some drugs, and some choices of the named axes."""
        kept = set(self.drugs if drugs is None else drugs)
        inexact = kept - set(self.data.drugs) - set(self.data.skipped_drugs)
        if inexact:
            found = match_names(map(str, inexact), self.data.drugs)
            kept = {found.get(drug, drug) for drug in kept}
        if not kept or not kept <= set(self.drugs):
            unknown = {
                drug: self.data.skipped_drugs.get(drug, "unknown") for drug in sorted(kept - set(self.drugs), key=str)
            }
            raise InputError(f"Cannot select the drugs {unknown}. The study's drugs include {list(self.drugs[:20])}.")
        axes = replace(self.axes, **{name: getattr(self.axes, name).narrowed(each) for name, each in labels.items()})
        adjustments = {label: self.adjustments[label] for label in axes.adjustment.choices}
        return replace(self, axes=axes, drugs=tuple(d for d in self.drugs if d in kept), adjustments=adjustments)

    def keeping(self, triples: Collection[tuple[str, str, str]]) -> "Grid":
        """Keep some (drug, view, model) triples."""
        return replace(self, only=frozenset(triple for triple in triples if self.includes(*triple)))

    def unscreened(self) -> "Grid":
        return replace(self, screen=None, only=None, but=frozenset())

    def on_lines(self, lines: np.ndarray) -> "Grid":
        """Return a grid whose one split trains on the marked lines, and validates on none."""
        roles = np.where(self.test, "test", np.where(lines, "train", UNUSED))
        return replace(self, axes=replace(self.axes, split=Axis.of("split", [DEVELOPMENT])), roles={DEVELOPMENT: roles})

    def resampled(self) -> "Grid":
        """Return the part that the perturbations apply to."""
        grid = self if self.axes.scope.each_split else self.on_lines(self.development)
        named = set(self.axes.scope.responses or ()) & set(self.axes.response.choices)
        return grid.narrowed(response=named) if named else grid

    def arrays_for(self, tasks: Sequence[Task]) -> Arrays:
        """Return the arrays with the responses that these tasks are fitted to."""
        lines = {(task.context.labels.response, task.context.labels.split): task.context.split_train for task in tasks}
        return replace(self.arrays, responses={key: self.response(key[0]).values(lines[key]) for key in lines})

    def record_lines(self) -> None:
        """Tell the store which lines are about to be learnt from, and seal the test set. Call it before any use."""
        LineRecord(self.store, self.data).add(self.development, self.test)

    def openings(self) -> pd.DataFrame:
        """Return the openings of the test set that were for these very data and choices.

        Only what these cover may be shown of the test lines. Anything else would be a further look, unrecorded.
        """
        stored = StoredResults(self.store)
        every = stored.openings()
        return every if every.empty else stored.openings(self.inputs())

    def _hash_inputs(self) -> bytes:
        """Cover all that decides what is found. Models, resamples and omissions only judge it."""
        responses = {
            label: (self.response(label).whole, choice if callable(choice) or isinstance(choice, str) else None)
            for label, choice in self.axes.response.choices.items()
        }
        choices = [dict(axis.choices) for axis in (self.axes.view, self.axes.preprocessing)]
        tables = [sorted(data.fingerprints.items()) for data in (self.data, self.reference) if data is not None]
        lines = self.test, self.development
        return fingerprint(tables, lines, self.seed, choices, responses, self.adjustments, self.pathways)

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, str, Result]]:
        """Fit the tasks that the store lacks, then yield each one's result for each drug in play."""
        if tasks:
            self.record_lines()
            execute(tasks, self.arrays_for(tasks), self.store, n_jobs=self.n_jobs, progress=self.progress)
        return self.stored(tasks)

    def stored(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, str, Result]]:
        """Yield what the store holds of these tasks, for each drug in play. Nothing is fitted."""
        names = self.arrays.drugs
        selected = set(self.drugs)
        for task, drug, result in self.store.results(tasks, names):
            labels = task.context.labels
            if names[drug] in selected and self.includes(names[drug], labels.view, task.model.label, labels.response):
                yield task, names[drug], result
