"""Cell lines that a drug could still be tried on, with their features on the study's scale."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pcs_drug.data.column_names import find_columns
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import as_text
from pcs_drug.data.pairing import Counterpart, pair_tables
from pcs_drug.data.samples import UNKNOWN, without_tissue
from pcs_drug.engine.arrays import SAMPLES
from pcs_drug.engine.view_parts import sample_features
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.compound.best_markers import as_given, source_of
from pcs_drug.markers.levels import Levels
from pcs_drug.predictor.scales import Profile

#: A table's scale shows in about this many of its features.
_FEATURES_TO_JUDGE = 300


def as_dataset(omics: Mapping[str, pd.DataFrame], samples: pd.DataFrame | None) -> Dataset:
    """Read a user's tables of untested lines as a screen's are read. A made-up response stands for the missing one."""
    if not (isinstance(omics, Mapping) and omics and all(isinstance(each, pd.DataFrame) for each in omics.values())):
        raise InputError("omics must be a dict of tables by name, like the dataset's, with cell lines as rows.")
    lines = list(dict.fromkeys(as_text(line) for table in omics.values() for line in table.index))
    if len(lines) < 2:
        raise InputError("The tables must have at least two cell lines to choose from, as rows.")
    if isinstance(samples, pd.DataFrame):
        samples = samples.drop(columns="split", errors="ignore")
    return Dataset(omics, pd.Series(np.arange(len(lines)) + 2.0, lines), samples)


class Candidates:
    """Another dataset's lines, or the study's own.

    Attributes
    ----------
    lines, names, tissue, group
        Each line's id, the name to order it by, its tissue, and a number that the lines of one patient share.
    """

    def __init__(self, grid: Grid, other: Dataset) -> None:
        self.grid = grid
        self.other = other
        ours, theirs = grid.data.samples, other.samples
        self.lines = other.lines.to_numpy(object)
        self.names = np.array([without_tissue(name) for name in _usual_names(theirs)], dtype=object)
        self.group = pd.factorize(theirs["group"])[0]
        if "tissue" in ours and "tissue" not in theirs:
            raise InputError(
                "The lines to choose from have no tissues, so they cannot be paired within one. Give their sample "
                "table too: as samples=, or to the reference's Dataset."
            )
        self.tissue = theirs["tissue"].to_numpy(object) if "tissue" in theirs else np.full(len(theirs), UNKNOWN, object)
        self._usable = (self.tissue != UNKNOWN) | ("tissue" not in theirs)

        shared = grid.data.shared_lines(other)
        self._ours = grid.data.lines.get_indexer(list(shared))
        self._theirs = other.lines.get_indexer(list(shared.values()))
        is_related = other.lines.isin(grid.data.relatives_in(other, grid.data.lines))
        is_related[self._theirs] = False  # these are judged drug by drug
        self._usable &= ~is_related
        self._is_sealed = np.isin(np.arange(len(theirs)), self._theirs[grid.test[self._ours]])
        self._usable &= ~self._is_sealed
        self._counterparts = pair_tables(grid.data, other)
        self._tables: dict[str, _Table] = {}
        self._through_steps: dict[str, np.ndarray] = {}

    def untested(self, drug: int) -> np.ndarray:
        """Mark the lines that are not sealed, and on whose patients the drug was not tried."""
        grid = self.grid
        spent = grid.test | np.isfinite(grid.arrays.response[:, drug]) | np.isfinite(grid.response().sealed[:, drug])
        spent = np.isin(grid.arrays.groups, grid.arrays.groups[spent])
        return self._usable & ~np.isin(self.group, self.group[self._theirs[spent[self._ours]]])

    def levels(self, levels: Levels, column: int) -> np.ndarray:
        """Return each line's level of one feature, as the study's preprocessing would leave it. NaN if unknown."""
        given, source = as_given(levels, column), source_of(levels, column)
        if given is None or source is None:
            return self._preprocessed(levels)[:, column]
        known = levels.lines[np.isfinite(given[levels.lines])]
        known = known[np.argsort(given[known])]
        theirs = self._values(source[0], np.array([source[1]]))[:, 0]
        return np.interp(theirs, given[known], levels.values[known, column])

    def shown(self, levels: Levels, column: int) -> np.ndarray:
        """Return each line's level as its own table has it, or as `levels` does if no table has the feature."""
        source = source_of(levels, column)
        if source is None:
            return self.levels(levels, column)
        return self._values(source[0], np.array([source[1]]), rescaled=False)[:, 0]

    def _preprocessed(self, levels: Levels) -> np.ndarray:
        if levels.name not in self._through_steps:
            parts = {name: self.grid.arrays.tables[name] for name in self.grid.view(levels.view).tables}
            tables = {name: self._values(name, np.arange(len(part.features))) for name, part in parts.items()}
            has = np.all([np.isfinite(table).any(axis=1) for table in tables.values()], axis=0) & self._usable
            values = np.full((len(self.lines), len(levels.features)), np.nan)
            if has.any():
                values[has] = levels.of_new_lines({name: table[has] for name, table in tables.items()}, self.lines[has])
            if levels.sets is None:  # a feature that they lack must not pass for an average one
                absent = np.flatnonzero(np.isnan(np.hstack(list(tables.values()))).all(axis=0))
                values[:, absent] = np.nan
            self._through_steps[levels.name] = values
        return self._through_steps[levels.name]

    def _values(self, name: str, columns: np.ndarray, rescaled: bool = True) -> np.ndarray:
        """Return (lines, columns) of one part of a view. If ``rescaled``, they are in the study's units."""
        part = self.grid.arrays.tables[name]
        if part.origin == SAMPLES:
            samples = self.other.samples.reindex(columns=[part.column])
            return sample_features(samples, str(part.column), part.features)[:, columns]
        if part.origin not in self._counterparts:
            return np.full((len(self.lines), len(columns)), np.nan)
        if part.origin not in self._tables:
            counterpart = self._counterparts[part.origin]
            self._tables[part.origin] = _Table(self.grid, part.origin, self.other, counterpart, self._is_sealed)
        return self._tables[part.origin].values(part.features[columns], rescaled)


def _usual_names(samples: pd.DataFrame) -> pd.Series:
    """Return the names in a sample table such as DepMap's, whose ids mean nothing to a supplier, or else the ids."""
    ids = samples.index.to_series()
    found = find_columns(samples.columns.tolist(), ("CellLineName", "model_name"))
    return samples.iloc[:, found[0]].fillna(ids).astype(str) if found else ids


class _Table:
    """One of the study's omics tables beside its counterpart among the candidates', less their sealed lines."""

    def __init__(self, grid: Grid, name: str, other: Dataset, counterpart: Counterpart, is_sealed: np.ndarray) -> None:
        ours, theirs = grid.data.omics[name], other.omics[counterpart.table]
        self._ours, self._theirs = ours.to_numpy(), theirs.to_numpy()
        self._our_rows = np.flatnonzero(ours.index.isin(grid.data.lines[grid.development]))
        self._their_rows = np.where(is_sealed, -1, theirs.index.get_indexer(other.lines))
        self._their_rows[other.lines.isin(grid.data.relatives_in(other, grid.data.lines[grid.test]))] = -1  # sealed
        self._features = ours.columns
        self._their_columns = theirs.columns.get_indexer(ours.columns.map(counterpart.features))
        shared = np.flatnonzero(self._their_columns >= 0)
        some = shared[:: len(shared) // _FEATURES_TO_JUDGE + 1]
        profile, table = self._profile(some, self.values(self._features[some], rescaled=False))
        self._is_on_another_scale = bool(profile and profile.mismatch(table))

    def values(self, features: np.ndarray, rescaled: bool) -> np.ndarray:
        """Return (the other's lines, features). To rescale, each value becomes ours of the same quantile."""
        columns = np.array([self._features.get_loc(feature) for feature in features])
        rows, theirs = self._their_rows, self._their_columns[columns]
        values = np.where((rows[:, None] >= 0) & (theirs >= 0), self._theirs[np.ix_(rows, theirs)], np.nan)
        if not (rescaled and self._is_on_another_scale):
            return values
        profile, table = self._profile(columns, values)
        aligned = table if profile is None else profile.aligned(table)
        return aligned.reindex(range(len(rows)), columns=range(len(columns))).to_numpy(float)

    def _profile(self, columns: np.ndarray, values: np.ndarray) -> tuple[Profile | None, pd.DataFrame]:
        """Summarise some of our columns, and return the candidates' ``values`` for those of them that have any."""
        ours = pd.DataFrame(self._ours[np.ix_(self._our_rows, columns)]).dropna(axis=1, how="all").dropna(how="all")
        theirs = pd.DataFrame(values)[ours.columns].dropna(how="all")
        return Profile.of(ours.to_numpy()) if theirs.size else None, theirs
