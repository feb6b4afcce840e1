"""Turn the recipes of a grid into tasks, each with the hash that identifies it."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from pcs_drug.data.perturbations import Perturbation
from pcs_drug.engine.estimators import Model
from pcs_drug.engine.fingerprint import Identity, digest, identify
from pcs_drug.engine.libraries import library_versions
from pcs_drug.engine.task import Context, ContextLabels, Purpose, Shuffle, Task
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.product import Axis, recipes

UNPERTURBED = {"none": Perturbation()}
#: A joint model whose drugs do not affect each other gets so many at a time, which bounds a task's memory and time.
_DRUGS_A_TASK = 1024


class _Needs(NamedTuple):
    perturbed: bool
    predicts: tuple[str, ...]  #: the roles of the lines to predict


_PURPOSES: dict[Purpose, _Needs] = {
    "validation": _Needs(False, ("validation",)),
    "shuffled table": _Needs(False, ("validation",)),
    "test": _Needs(False, ("test",)),
    "stability": _Needs(True, ("validation",)),
    "refit": _Needs(True, ()),
}


def plan(grid: Grid, purpose: Purpose, shuffle: Shuffle | None = None) -> list[Task]:
    """Return the tasks of one purpose, those that share training data side by side."""
    grid = grid.resampled() if purpose == "stability" else grid
    axes = grid.axes
    perturbations = axes.perturbation if _PURPOSES[purpose].perturbed else Axis.of("perturbation", UNPERTURBED)
    planner = _Planner(grid, purpose, perturbations, shuffle)
    shared = [axes.view, axes.split, axes.preprocessing, perturbations, axes.response]
    models: dict[ContextLabels, list[str]] = {}
    # The product varies its first axis fastest, and neighbours should differ in the response before all else.
    for model, *labels in recipes([axes.model, *reversed(shared)]):
        models.setdefault(ContextLabels(*reversed(labels)), []).append(model)
    return [task for labels, each in models.items() for task in planner.tasks(labels, tuple(each))]


class _SharedInputs(NamedTuple):
    """What the contexts of a view, split and preprocessing share."""

    fields: dict[str, Any]
    identity: Identity


class _Fit(NamedTuple):
    """A model for some drugs, in any context."""

    model: Model
    drugs: tuple[int, ...]
    digest: bytes
    resumable: bool


class _Planner:
    """Computes each part of a task's identity once."""

    def __init__(self, grid: Grid, purpose: Purpose, perturbations: Axis, shuffle: Shuffle | None) -> None:
        self._grid = grid
        self._purpose = purpose
        self._perturbations = perturbations.choices
        self._shuffle = shuffle
        self._model = cache(partial(grid.model, perturbed=_PURPOSES[purpose].perturbed))
        self._model_identity = cache(lambda model: identify(model.declared))
        self._perturbation_identity = cache(lambda label: identify(label, self._perturbations[label]))
        self._shared_inputs = cache(self._make_shared_inputs)
        self._needs_response = cache(self._any_step_needs_response)
        self._fits = cache(self._list_fits)
        self._drug_digests = cache(self._hash_drugs)

    def tasks(self, labels: ContextLabels, models: tuple[str, ...]) -> list[Task]:
        one_by_one = self._needs_response(labels.view, labels.preprocessing)
        fits = self._fits(labels.view, labels.split, labels.response, models, one_by_one)
        if not fits:
            return []
        shared = self._shared_inputs(labels.view, labels.split, labels.preprocessing)
        perturbation = self._perturbations[labels.perturbation]
        action = self._perturbation_identity(labels.perturbation)
        # A user's function is shown the responses of all drugs.
        shown = [] if type(perturbation) is Perturbation else self._drug_digests(labels.response, labels.split)
        features_digest = digest(b"".join([shared.identity.digest, action.digest, *shown]))
        outcome = self._grid.response(labels.response).outcome
        context = Context(
            self._purpose,
            labels,
            perturbation=perturbation,
            outcome=outcome,
            features_digest=features_digest,
            digest=digest(features_digest + repr((labels.response, outcome)).encode()),
            **shared.fields,
        )
        resumable = shared.identity.resumable and action.resumable
        tasks = []
        for fit in fits:
            study = b"" if resumable and fit.resumable else self._grid.store.study_id
            # The keys of a context sort together, so that the store's index is read and written a few pages at a time.
            tasks.append(Task(context.digest + fit.digest + study, context, fit.model, fit.drugs))
        return tasks

    def _any_step_needs_response(self, view: str, preprocessing: str) -> bool:
        return any(step.needs_response for steps in self._grid.steps(view, preprocessing).values() for step in steps)

    def _make_shared_inputs(self, view: str, split: str, preprocessing: str) -> _SharedInputs:
        grid = self._grid
        tables = grid.view(view).tables
        steps = grid.steps(view, preprocessing)
        train = grid.lines(view, "train", split=split)
        roles = _PURPOSES[self._purpose].predicts
        target = grid.lines(view, *roles, split=split) if roles else train[:0]
        identity = identify(
            (self._purpose, view, split, preprocessing, grid.seed),
            (grid.arrays.digest, [grid.arrays.tables[name].digest for name in tables], train, target),
            {table: [step.declared for step in steps[table]] for table in tables},
            self._shuffle,
            library_versions(),
        )
        fields = {"tables": tables, "steps": steps, "shuffle": self._shuffle, "seed": grid.seed}
        return _SharedInputs(fields | {"train": train, "split_train": grid.training(split), "target": target}, identity)

    def _hash_drugs(self, response: str, split: str) -> list[bytes]:
        """A response counts by the values that it gives the training lines, however it came by them."""
        trained = self._grid.responses(response, split)[self._grid.training(split)]
        trained = np.where(np.isnan(trained), np.inf, trained + 0.0).T  # zero and NaN can each be written in two ways
        return [digest(name.encode() + y.tobytes()) for name, y in zip(self._grid.arrays.drugs, trained, strict=True)]

    def _list_fits(self, view: str, split: str, response: str, labels: tuple[str, ...], one_by_one: bool) -> list[_Fit]:
        """A joint model gets its drugs whether selected or not, so that narrowing a study never changes a result."""
        grid = self._grid
        names = grid.arrays.drugs
        selected = set(grid.drugs)
        trainable = np.flatnonzero(grid.trainable(view, split, response)).tolist()
        digests = self._drug_digests(response, split)
        fits = []
        for model in map(self._model, labels):
            if model.classifier and not grid.response(response).outcome.binary:
                continue
            identity = self._model_identity(model)
            for drugs in _together(model, trainable, names, one_by_one):
                if any(names[n] in selected and grid.includes(names[n], view, model.label, response) for n in drugs):
                    content = b"".join([identity.digest, *(digests[n] for n in drugs)])
                    fits.append(_Fit(model, drugs, digest(content), identity.resumable))
        return sorted(fits, key=lambda fit: min(fit.drugs))  # a drug's models share what a supervised step has fitted


def _together(model: Model, drugs: list[int], names: Sequence[str], one_by_one: bool) -> list[tuple[int, ...]]:
    """Divide the drugs among a model's tasks, ``one_by_one`` if a step needs that and the model allows it."""
    ordered = sorted(drugs, key=names.__getitem__)
    if model.joint and not model.separable:
        size = max(len(drugs), 1)
    else:
        size = _DRUGS_A_TASK if model.joint and not one_by_one else 1
    return [tuple(ordered[start : start + size]) for start in range(0, len(drugs), size)]
