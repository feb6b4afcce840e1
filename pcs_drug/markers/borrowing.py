"""What a reference's markers are in a view, and what each finding has borrowed from other drugs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.labels import genes_in
from pcs_drug.data.pairing import Counterpart, pair_tables
from pcs_drug.decisions import Decision
from pcs_drug.engine.worker import isolated
from pcs_drug.grid.grid import MIN_TRAINING_LINES, Grid
from pcs_drug.markers.leads import ViewSearch
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.reference import Reference
from pcs_drug.markers.reference_markers import Markers, markers_of
from pcs_drug.markers.search.prior import SourceDrugs
from pcs_drug.markers.search.rounds import profiles
from pcs_drug.markers.shared_noise import independent_z
from pcs_drug.markers.view import MarkerView
from pcs_drug.wording import count, some

#: With fewer shared lines, a correlation of 0.5 cannot be told from chance among a few hundred drugs.
_FEW_LINES = 40
#: It is worth a warning if the reference measures a smaller share of a table's features.
_FEW_FEATURES = 0.1
#: A marker's gene is lent to the other tables at this share in each direction.
_BY_GENE = 0.25
#: A marker counts in full from a score so much above the least that is kept.
_FULLY_SURE = 5
_SOURCES_NAMED = 5
#: A source is named if it offers this share of what the most generous one does.
_WORTH_NAMING = 0.05


def counterparts(reference: Reference) -> dict[str, Counterpart]:
    """Return the reference's table that stands for each of the study's."""
    return remembered(reference.grid, "counterparts", lambda: pair_tables(reference.grid.data, reference.data))


def reference_sources(view: MarkerView) -> list[SourceDrugs]:
    """Return the reference's drugs with their markers as columns of a view. Gene sets borrow none."""
    comparisons = view.comparisons
    grid = view.comparisons.grid
    reference = comparisons.reference
    if reference is None or view.levels.sets is not None or reference.is_open.sum() < MIN_TRAINING_LINES:
        return []
    matched = counterparts(reference)
    tables = [grid.arrays.tables[name] for name in grid.view(view.levels.view).tables]
    parts = []
    start = 0
    for table in tables:
        if table.origin in matched:
            parts.append(_as_our_features(reference, matched[table.origin], table.features, start))
        start += len(table.features)
    if not parts or reference.is_copy.all():
        return []
    others = _tables_in_use(grid) - {table.origin for table in tables}
    n_direct = sum(each.column.shape[1] for each in parts)
    parts += [_by_gene(reference, each.table, view.levels) for name, each in matched.items() if name in others]
    kept = np.flatnonzero(~reference.is_copy)
    columns, signs, scores, floors = (np.hstack(each)[kept] for each in zip(*parts, strict=True))
    signs *= comparisons.reference_sign or 1
    drugs = len(grid.arrays.drugs) + kept
    n_lines = reference.data.response[reference.is_open].count().to_numpy()[kept]
    with isolated():
        z = independent_z(view.space, drugs, n_lines, columns, signs * np.sqrt(2 * scores.clip(min=0)))
        sureness = np.clip((z * z / 2 - floors) / _FULLY_SURE, 0, 1)
        sureness[:, n_direct:] *= _BY_GENE
        sources = SourceDrugs(drugs, profiles(view.space, drugs), columns, signs, sureness)
    return [sources] if comparisons.reference_sign else [sources, sources.reversed()]


def _as_our_features(reference: Reference, counterpart: Counterpart, features: np.ndarray, start: int) -> Markers:
    """Return a counterpart's markers as columns of a view, in which our table's ``features`` begin at ``start``."""
    markers = markers_of(reference, counterpart.table)
    column_of = {counterpart.features.get(feature): start + n for n, feature in enumerate(features.tolist())}
    theirs = reference.data.omics[counterpart.table].columns.tolist()
    columns = np.array([column_of.get(feature, -1) for feature in theirs])[markers.column]
    return markers._replace(column=columns.clip(min=0), sign=markers.sign * (columns >= 0))


def _by_gene(reference: Reference, table: str, levels: Levels) -> Markers:
    """Return the features of a view that measure the same gene as a marker in another table, in both directions."""
    markers = markers_of(reference, table)
    symbols = reference.data.symbols(table)
    column_of = np.full(len(symbols), -1)
    for theirs in np.unique(markers.column):
        genes = [gene for symbol in symbols[theirs] for gene in genes_in(symbol)]
        if len(genes) == 1:
            column_of[theirs] = levels.columns_of_gene.get(genes[0].upper(), [-1])[0]
    columns = column_of[markers.column]
    signs = markers.sign * (columns >= 0)
    twice = Markers(*(np.tile(each, 2) for each in markers._replace(column=columns.clip(min=0))))
    return twice._replace(sign=np.hstack([signs, -signs]))


def _tables_in_use(grid: Grid) -> set[str]:
    return {grid.arrays.tables[name].origin for view in grid.axes.view.choices for name in grid.view(view).tables}


def borrowed(found: ViewSearch, leads: pd.DataFrame) -> pd.DataFrame:
    """Return each lead's ``prior_weight``, and the drugs that it has ``borrowed_from``, the most generous first."""
    prior = found.searched.prior
    comparisons = found.view.comparisons
    reference = () if comparisons.reference is None else comparisons.reference.data.drugs
    names = np.array([*comparisons.grid.arrays.drugs, *reference], dtype=object)[prior.sources]
    drugs, at = np.unique(leads["drug"], return_inverse=True)
    with isolated():
        residuals = profiles(found.searched.space, drugs)[at]
        contributions = prior.contributions(residuals, drugs[at], leads["column"].to_numpy(), leads["sign"].to_numpy())
    base = prior.base[leads["column"]]
    contributions[np.exp(leads["log_weight"].to_numpy()) <= base * (1 + 1e-4)] = 0
    named = []
    for offers in contributions:
        order = np.argsort(-offers, kind="stable")[:_SOURCES_NAMED]
        named.append(", ".join(dict.fromkeys(names[order[offers[order] > _WORTH_NAMING * offers.max(initial=0)]])))
    return pd.DataFrame({"prior_weight": np.exp(leads["log_weight"]), "borrowed_from": named}, leads.index)


def reference_decisions(reference: Reference) -> Iterator[Decision]:
    """Say what the reference shares with the study and what it lends, with a warning where that is little."""
    grid, data = reference.grid, reference.data
    n_shared = int((grid.development & np.isfinite(reference.responses).any(axis=1)).sum())
    fact = (
        f"The reference has {count(len(data.drugs), 'drug')} on {count(len(data.lines), 'cell line')}, and shares "
        f"{n_shared:,} of the study's {grid.development.sum():,} lines."
    )
    if n_shared < _FEW_LINES:
        fact += " That is too few to show any but close likenesses, so it mainly lends the markers that recur in it."
        caution(f"{fact} If they should share more, give both the same sample table.")
    why = "A marker of similar drugs is likelier than any other feature. The drug's own evidence still decides."
    yield Decision("modelling", "reference", fact, ("Give no reference",), why, "user")
    if reference.sign is None:
        choice = "The direction of a measure is not known, so drugs are alike if they go with or against each other."
        yield Decision("modelling", "reference", choice, ("State both measures",))
    if reference.is_copy.any():
        copies = tuple(np.array(data.drugs)[reference.is_copy].tolist())
        choice = f"The reference repeats the study's own measurements for {some(copies)}. Those lend no markers."
        why = "A drug that lent its own chance markers to itself would count their evidence twice."
        yield Decision("modelling", "reference", choice, why=why, items=copies)
    if not reference.is_open.all():
        sealed = tuple(data.lines[~reference.is_open])
        choice = f"Left out {count(len(sealed), 'cell line')} of the reference, since they are sealed in the study."
        yield Decision("modelling", "reference", choice, items=sealed)
    used = _tables_in_use(grid)
    for table, frame in grid.data.omics.items():
        if table in used:
            yield _table_decision(table, frame.shape[1], counterparts(reference).get(table), reference)


def _table_decision(table: str, n_features: int, counterpart: Counterpart | None, reference: Reference) -> Decision:
    if counterpart is None:
        choice = (
            f"None of the reference's tables ({some(reference.data.omics)}) stands for {table!r}, so it lends no "
            "markers there. Tables of one kind need the same name, and shared features."
        )
    else:
        choice = (
            f"The reference's table {counterpart.table!r} has {len(counterpart.features):,} of the {n_features:,} "
            f"features of {table!r}, and lends markers among those."
        )
    if counterpart is None or len(counterpart.features) < _FEW_FEATURES * n_features:
        caution(choice)
    return Decision("modelling", "reference", choice)
