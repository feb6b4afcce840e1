"""The markers of a reference screen's drugs. They are found once, and kept in the user's cache for later studies."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.adjustment import read_adjustments
from pcs_drug.datasets.download import cache_folder
from pcs_drug.engine.fingerprint import fingerprint
from pcs_drug.engine.libraries import library_versions
from pcs_drug.engine.store import Store
from pcs_drug.errors import StoreError
from pcs_drug.grid.axes import kfold
from pcs_drug.grid.defaults import plain_response, read_axes, room_for_patterns, with_shared_patterns
from pcs_drug.grid.grid import Grid, PcIndex
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.reference import Reference
from pcs_drug.markers.search.rounds import in_parts, plain_prior, with_trends
from pcs_drug.markers.search.stepwise import Leads, find_leads
from pcs_drug.markers.view import MarkerView
from pcs_drug.models import PanelRidge

_STEPS = 10
#: A lead is kept from the score at which chance gives a drug about so many.
_BY_CHANCE = 0.3


class Markers(NamedTuple):
    """(the reference's drugs, steps) arrays for one of its tables."""

    column: np.ndarray
    sign: np.ndarray  #: on the reference's own measure; zero is padding
    score: np.ndarray
    floor: np.ndarray  #: the least score that was kept


def markers_of(reference: Reference, table: str) -> Markers:
    """Return the distinct markers of each of a reference's drugs in one of its tables, from all its open lines."""
    data = reference.data
    contents = [data.fingerprints[name] for name in (table, "response", "samples")]
    key = fingerprint(_prepare, library_versions(), contents, data.batches, reference.is_open).hex()
    file = cache_folder("references") / f"{key}.npz"
    with suppress(Exception), file.open("rb") as content:  # a file that is absent or damaged is made anew
        return Markers(**np.load(content))
    try:
        return _prepare_in_cache(reference, table, file)
    except (OSError, StoreError) as error:
        caution(f"The reference cannot be kept for later studies. Set PCS_DRUG_CACHE to another folder. {error}")
        return _prepare(reference, table, Store(None))


def _prepare_in_cache(reference: Reference, table: str, file: Path) -> Markers:
    """The finished parts wait in a store beside the file, so that an interrupted run resumes."""
    file.parent.mkdir(parents=True, exist_ok=True)
    parts = file.with_suffix(".pcs")
    markers = _prepare(reference, table, Store(parts))
    with NamedTemporaryFile(dir=file.parent, suffix=".tmp", delete=False) as unfinished:
        np.savez(unfinished, **markers._asdict())
    os.replace(unfinished.name, file)
    parts.unlink(missing_ok=True)
    return markers


def _prepare(reference: Reference, table: str, store: Store) -> Markers:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # they would seem to be about the study
        view = _view(reference, table, store)
    drugs = np.flatnonzero(view.searchable)
    shape = len(reference.data.drugs), _STEPS
    markers = Markers(np.zeros(shape, np.intp), np.zeros(shape, np.intp), np.zeros(shape), np.zeros(shape))
    if len(drugs):
        space = with_trends(view.space)
        parts = in_parts(drugs, view.space)
        floor = float(np.log(space.testable.sum() / _BY_CHANCE))
        jobs = [(part, plain_prior(space), _STEPS, floor) for part in parts]
        for part, found in zip(parts, view.run("the reference's markers", find_leads, space, jobs), strict=True):
            leads = Leads(**found)
            markers.column[part] = leads.column
            markers.sign[part] = leads.sign * leads.may_be_borrowed(space.trends)
            markers.score[part] = leads.score
            markers.floor[part] = floor
    return markers


def _view(reference: Reference, table: str, store: Store) -> MarkerView:
    """Declare the reference as `discover` would a study, with the study's sealed lines as its test set."""
    study = reference.grid
    data = reference.data.with_split(pd.Series(np.where(reference.is_open, "train", "test"), reference.data.lines))
    always = read_adjustments({"always": ()}, data.samples, data.batches)["always"]
    axes = read_axes(
        data,
        view=table,
        split=kfold(2, test=0),
        model=PanelRidge(),  # it is never fitted
        response=plain_response(data) | ({} if data.binary else {"ranks": "ranks"}),
        adjustment=with_shared_patterns(always, room_for_patterns(len(data.drugs), int(reference.is_open.sum()))),
    )
    grid = Grid.build(
        data, axes, 0, store=store, n_jobs=study.n_jobs, progress=study.progress, pc_index=PcIndex(), pathways={}
    )
    return MarkerView(Comparisons(grid), Levels(grid, table, table, None))
