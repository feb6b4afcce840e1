"""What each axis holds when a study does not say."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from vflow import Vset

from pcs_drug.data.adjustment import GENERAL, Adjustment
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.drugs import needs_log
from pcs_drug.data.gene_sets import GeneSets
from pcs_drug.data.general import FEWEST_DRUGS
from pcs_drug.decisions import Author
from pcs_drug.engine.schema import AS_MEASURED
from pcs_drug.grid.axes import bootstrap, label_of, splits, views, vset
from pcs_drug.grid.product import Axes, Axis
from pcs_drug.grid.responses import LOG
from pcs_drug.preprocessing import Log, TopVariance

WHY_LOG = "As concentrations, the few most resistant lines would decide, and the sensitive ones would all look alike."
#: The numbers of shared patterns to try.
_FACTORS = (1, 3, 10)
_LINES_A_FACTOR = 10


def read_axes(data: Dataset, **declared: Any) -> Axes:
    """Read the declared axes, and fill in those that are None."""
    declared = declared | {"response": labelled(declared.get("response"))}
    for name, default in _DEFAULTS.items():
        if declared.get(name) is None:
            declared[name] = credited(default(data), "default")
    return Axes(**{name: Axis.of(name, axis) for name, axis in declared.items()})


def read_collections(gene_sets: Any) -> Mapping[str, GeneSets]:
    """Return collections of gene sets by name, given those or one collection."""
    if gene_sets is None:
        return {}
    is_several = isinstance(gene_sets, Mapping) and all(isinstance(each, Mapping) for each in gene_sets.values())
    return gene_sets if is_several else {"pathways": gene_sets}


def labelled(responses: Any) -> Any:
    """Label the choices of response whose text would say nothing: None, and tables."""
    if responses is None or isinstance(responses, Vset | Mapping):
        return responses
    listed = responses if isinstance(responses, list | tuple) else [responses]
    if any(isinstance(choice, Vset) for choice in listed):
        return responses
    labels = [
        AS_MEASURED
        if choice is None
        else f"table {n}"
        if isinstance(choice, Dataset | pd.DataFrame | pd.Series)
        else label_of(choice)
        for n, choice in enumerate(listed, 1)
    ]
    return dict(zip(labels, listed, strict=True)) if len(set(labels)) == len(labels) else responses


def credited(declared: Vset, by: Author) -> Vset:
    """Say who made the call that a new Vset stands for."""
    declared.by = by
    return declared


def with_shared_patterns(always: Adjustment, room: int) -> dict[str, Adjustment]:
    """Return an adjustment by its label, and then with each number of shared patterns that there is ``room`` for."""
    return {always.words: always} | {
        f"with {GENERAL}" if n_factors == 1 else f"with {n_factors} shared patterns": replace(always, general=n_factors)
        for n_factors in _FACTORS
        if always.general < n_factors <= room
    }


def room_for_patterns(n_drugs: int, n_lines: int) -> int:
    """Return how many shared patterns a screen can show. Each needs five drugs and ten lines for itself."""
    return min(n_drugs // FEWEST_DRUGS, n_lines // _LINES_A_FACTOR)


def _split(data: Dataset) -> Vset:
    column = data.samples.get("split")
    if column is not None and (column == "validation").any():
        return vset("split", {"given": column}, "The samples come with a split.")
    if "tissue" in data.samples:
        return splits(why="Lines of a tissue resemble each other, so each tissue is divided in the same proportions.")
    return splits(why="No tissues are known, so the lines are divided at random.")


def _view(data: Dataset) -> Vset:
    return views(data, why="Each table is modelled alone, so that a finding names one kind of measurement.")


def _preprocessing(data: Dataset) -> Vset:
    why = "Raw counts are skewed, and a feature that barely varies cannot tell lines apart."
    return vset("preprocessing", {"log, top 5000": [Log("counts"), TopVariance(5000, mixed=True)]}, why)


def _model(data: Dataset) -> Vset:
    from pcs_drug.models import ElasticNetCV, KernelRidge, LassoESCV, RandomForest  # they load numba

    models = {
        "lasso_escv": LassoESCV(),
        "elastic_net": ElasticNetCV(),
        "kernel_ridge": KernelRidge(),
        "random_forest": RandomForest(n_estimators=100, max_features="sqrt"),
    }
    return vset("model", models, "Whether a response is sparse, smooth or switch-like is not known beforehand.")


def plain_response(data: Dataset) -> dict[str, str | None]:
    """Return the default choice of response under its label: as measured, or the log of widely spread IC50s."""
    return {LOG: LOG} if needs_log(data.measure, data.response) else {AS_MEASURED: None}


def _response(data: Dataset) -> Vset:
    choice = plain_response(data)
    return vset("response", choice, WHY_LOG if LOG in choice else "The response is used as it was given.")


def _adjustment(data: Dataset) -> Vset:
    if data.batches:
        words = Adjustment(tuple(name for name in ("tissue", *data.batches) if name in data.samples)).words
        return vset("adjustment", {words: None}, "A feature that only marks a tissue or a batch is no biomarker.")
    if "tissue" in data.samples:
        return vset("adjustment", {"tissue": None}, "A feature that only marks a sensitive tissue is no biomarker.")
    return vset("adjustment", {"none": None}, "No tissues are known.")


_DEFAULTS = {
    "view": _view,
    "split": _split,
    "preprocessing": _preprocessing,
    "perturbation": lambda data: bootstrap(100),
    "model": _model,
    "response": _response,
    "adjustment": _adjustment,
}
