"""Turn the recipes of a grid into tasks, each with the hash that identifies it."""

from functools import cache, partial
from hashlib import blake2b
from typing import Any

import numpy as np

from pcs_drug.data.perturbations import Perturbation
from pcs_drug.engine.estimators import Model
from pcs_drug.engine.fingerprint import fingerprint, library_versions
from pcs_drug.engine.task import Context, Labels, Purpose, Shuffle, Task
from pcs_drug.grid.grid import NEW, Grid
from pcs_drug.grid.product import Axis, recipes

UNPERTURBED = {"none": Perturbation()}
#: For each purpose: whether the perturbations apply, and the roles of the lines to predict.
_PURPOSES: dict[Purpose, tuple[bool, tuple[str, ...]]] = {
    "validation": (False, ("validation",)),
    "shuffled table": (False, ("validation",)),
    "test": (False, ("test",)),
    "stability": (True, ("validation",)),
    "null": (True, ()),
    "new lines": (True, ("train", NEW)),
}


def plan(grid: Grid, purpose: Purpose, shuffle: int | None = None, shuffled_table: str | None = None) -> list[Task]:
    """Return the tasks of one purpose, those that share training data side by side.

    Hashes are taken now, not when the study was declared, so that code edited since then counts as new.
    """
    axes = grid.axes if _PURPOSES[purpose][0] else grid.axes._replace(perturbation=Axis.of("perturbation", UNPERTURBED))
    planner = _Planner(grid, purpose, axes.perturbation, shuffle, shuffled_table)
    models_by_context: dict[tuple[str, ...], list[str]] = {}
    for recipe in recipes(axes):
        models_by_context.setdefault(recipe[:-1], []).append(recipe[-1])
    return [
        task for labels, models in models_by_context.items() for task in planner.tasks(Labels(*labels), tuple(models))
    ]


class _Planner:
    """Computes each part of a task's identity once."""

    def __init__(
        self, grid: Grid, purpose: Purpose, perturbations: Axis, shuffle: int | None, table: str | None
    ) -> None:
        self._grid, self._purpose, self._perturbations = grid, purpose, perturbations.choices
        self._shuffled = shuffle, table
        self._perturbation_digests: dict[int, bytes] = {}
        self._model = cache(partial(grid.model, perturbed=_PURPOSES[purpose][0]))
        self._fingerprint, self._model_digest = partial(fingerprint, known={}), cache(self._hash_model)
        self._setting, self._fits = cache(self._make_setting), cache(self._list_fits)

    def tasks(self, labels: Labels, models: tuple[str, ...]) -> list[Task]:
        fits = self._fits(labels.view, labels.split, models)
        if not fits:
            return []
        tables, train, target, steps, shuffle, digest = self._setting(*labels[:3])
        perturbation = self._perturbations[labels.perturbation]
        digest = _hash(digest + self._perturbation_digest(perturbation) + labels.perturbation.encode())
        seed = self._grid.seed
        context = Context(self._purpose, labels, tables, train, target, steps, perturbation, shuffle, seed, digest)
        # The keys of a context sort together, so that the store's index is read and written a few pages at a time.
        return [Task(digest + identity, context, model, drugs) for model, drugs, identity in fits]

    def _make_setting(self, view: str, split: str, preprocessing: str) -> tuple[Any, ...]:
        grid, (number, table) = self._grid, self._shuffled
        tables, steps = grid.view(view).tables, grid.steps(view, preprocessing)
        train = grid.lines(view, "train", split=split)
        roles = _PURPOSES[self._purpose][1]
        target = grid.lines(view, *roles, split=split) if roles else train[:0]
        shuffle: Shuffle | None = None if number is None else grid.shuffle(view, number, table)
        data = grid.arrays.digest, [grid.arrays.tables[name].digest for name in tables], train, target
        labels = self._purpose, view, split, preprocessing, grid.seed
        digest = self._fingerprint(labels, data, steps, shuffle, library_versions())
        return tables, train, target, steps, shuffle, digest

    def _hash_model(self, label: str) -> bytes:
        model = self._model(label)
        return self._fingerprint(label, model.importance, *(step.estimator for step in (*model.steps, model.final)))

    def _perturbation_digest(self, perturbation: Any) -> bytes:
        if type(perturbation) is Perturbation:
            return repr(vars(perturbation)).encode()
        if id(perturbation) not in self._perturbation_digests:
            # A user's function is shown the responses of all drugs.
            digest = self._fingerprint(perturbation, self._grid.arrays.drug_digests)
            self._perturbation_digests[id(perturbation)] = digest
        return self._perturbation_digests[id(perturbation)]

    def _list_fits(self, view: str, split: str, labels: tuple[str, ...]) -> list[tuple[Model, tuple[int, ...], bytes]]:
        """A joint model gets every drug, selected or not, so that narrowing a study never changes a result."""
        grid, names, digests = self._grid, self._grid.arrays.drugs, self._grid.arrays.drug_digests
        trainable = np.flatnonzero(grid.trainable(view, split)).tolist()
        selected = set(grid.drugs)
        fits: dict[tuple[str, tuple[int, ...]], None] = {}
        for drug in trainable:
            alone = (drug,)
            for label in labels:
                if names[drug] in selected and grid.includes(names[drug], view, label):
                    fits[
                        label, tuple(sorted(trainable, key=names.__getitem__)) if self._model(label).joint else alone
                    ] = None
        return [
            (self._model(label), drugs, _hash(self._model_digest(label) + b"".join(digests[drug] for drug in drugs)))
            for label, drugs in fits
        ]


def _hash(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()
