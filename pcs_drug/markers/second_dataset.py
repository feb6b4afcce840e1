"""A second dataset, lined up with a study: its drugs and features under our names, and which of its lines are new."""

from functools import cached_property

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.depth import RAW_LEVEL, RAW_SHARE
from pcs_drug.data.duplicates import Profiles
from pcs_drug.data.measure import Measure
from pcs_drug.data.pairing import pair_tables
from pcs_drug.data.responders import binary_columns
from pcs_drug.data.synonyms import match_drugs
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.predictor.fitting import TrainingTables, source_of
from pcs_drug.wording import some

#: With fewer lines nothing is tested.
FEWEST_LINES = 10


class SecondDataset:
    """Another dataset beside a study's.

    Attributes
    ----------
    data
        The other dataset.
    drugs
        Its name for each of the study's drugs that it has.
    sign
        1 if its response runs like the study's, and -1 if against it.
    tables, sample_columns
        By source of the study's views, what it has of that source, under our names for the features.
    views
        The study's views that it can serve.
    new, same
        The positions of its lines that the study knows nothing of, and of those that the study has learnt from.
    left_out
        Its lines that are not new: the same ones, their patients' other lines, and copies of them.
    """

    def __init__(self, grid: Grid, other: Dataset) -> None:
        if not isinstance(other, Dataset):
            raise InputError(f"replicate takes a pcs_drug.Dataset, not {type(other).__name__}.")
        self.grid = grid
        self.data = other
        self.drugs = match_drugs(grid.drugs, other.drugs, grid.drug_info)
        if not self.drugs:
            raise InputError(f"The datasets have no drug in common: {some(grid.drugs)} against {some(other.drugs)}.")
        self.sign = _sign(grid.data, other)
        self._counterparts = pair_tables(grid.data, other)
        self.training = TrainingTables(grid)
        sources = self.training.intake.sources
        tables = {
            ours: sources[ours].matched(other.omics[theirs], other.symbols(theirs)).dropna(axis=1, how="all")
            for ours, (theirs, _) in self._counterparts.items()
            if ours in sources
        }
        self.tables = {name: frame.dropna(how="all") for name, frame in tables.items() if not frame.empty}
        self.sample_columns = {
            name: source.encoded(other.samples) for name, source in sources.items() if source.column in other.samples
        }
        shared = {*self.tables, *self.sample_columns}
        self.views = [view for view, needs in self.training.intake.views.items() if shared.issuperset(needs)]
        if not self.views:
            raise InputError(
                f"The other dataset's tables {list(other.omics)} share features with none of the views. Give tables "
                f"of the same kind the same name: the study's are {list(grid.data.omics)}."
            )

        training_lines = grid.data.lines[grid.development]
        self._our_ids = {theirs: ours for ours, theirs in grid.data.shared_lines(other).items()}
        copies = self._copies_of(training_lines)
        self._our_ids |= copies
        related = other.lines.isin([*grid.data.relatives_in(other, training_lines), *copies])
        groups = other.samples["group"]
        self.left_out = other.lines[groups.isin(groups[related])].tolist()
        self.new = np.flatnonzero(~other.lines.isin(self.left_out))
        self.same = np.flatnonzero(other.lines.map(self._our_ids).isin(training_lines))
        if max(len(self.new), len(self.same)) < FEWEST_LINES:
            raise InputError(
                f"The other dataset has {len(self.new)} lines that were not trained on and {len(self.same)} that were. "
                f"It takes {FEWEST_LINES} of either kind to test a finding."
            )

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Its sample table, with a column for each of its features that the study holds fixed."""
        features = {}
        for name, (table, feature) in self.grid.held_features.items():
            counterpart = self._counterparts.get(table)
            if counterpart and feature in counterpart.features and name not in self.data.samples:
                features[name] = counterpart.table, counterpart.features[feature]
        return self.data.with_features_as_columns(features).samples

    def ids(self, lines: np.ndarray) -> np.ndarray:
        """Name its lines at these positions as the study does, if it has them, so that a user's step knows them."""
        return np.array([self._our_ids.get(line, line) for line in self.data.lines[lines]])

    def rows(self, view: str, lines: np.ndarray) -> dict[str, np.ndarray]:
        """Return, by table of a view, its rows for some lines in the study's units, with NaN for what it lacks."""
        rows = {}
        for name in self.grid.view(view).tables:
            part = self.grid.arrays.tables[name]
            source = source_of(part)
            frame = self._in_our_units(source) if source in self.tables else self.sample_columns.get(source)
            frame = pd.DataFrame() if frame is None else frame
            rows[name] = frame.reindex(self.data.lines[lines], columns=part.features).to_numpy(float)
        return rows

    def _in_our_units(self, name: str) -> pd.DataFrame:
        """Give each feature from another platform the study's mean and SD, which changes no correlation."""
        source = self.training.intake.sources[name]
        profile = source.profile
        frame = self.tables[name].reindex(columns=list(source.features))
        if profile.mismatch(frame) is None:
            return frame
        X = frame.to_numpy()
        is_event = profile.events & binary_columns(X)
        levels = np.arcsinh(frame) if np.mean(X > RAW_LEVEL) > RAW_SHARE else frame
        spread = levels.std(ddof=0)
        moved = (profile.mean + (levels - levels.mean()) * profile.sd / spread.where(spread > 0, 1)).to_numpy()
        return pd.DataFrame(np.where(is_event, X, np.sinh(moved).clip(min=0) if profile.raw else moved), *frame.axes)

    def _copies_of(self, training_lines: pd.Index) -> dict[str, str]:
        """Return our id for each of its lines that has another name, but the profile of one that was learnt from."""
        copies: dict[str, str] = {}
        for name, table in self.tables.items() if self.grid.data.groups_duplicates else ():
            ours = self.grid.data.omics[name]
            ours = ours.loc[ours.index.isin(training_lines), table.columns]
            theirs = table[~table.index.isin(list(self._our_ids))]
            both = pd.concat([ours, theirs], ignore_index=True)
            for first, second in Profiles(both, both.index).alike if len(theirs) else ():
                if first < len(ours) <= second:
                    copies[theirs.index[second - len(ours)]] = ours.index[first]
        return copies


def _sign(ours: Dataset, theirs: Dataset) -> int:
    directions = ours.measure.higher_is_sensitive, theirs.measure.higher_is_sensitive
    if None in directions and ours.measure != theirs.measure:
        raise InputError(
            f"Cannot tell whether the responses run the same way: {ours.measure} against {theirs.measure}. "
            "State both, as in Dataset(..., measure='ActArea') and Dataset(..., measure='ln IC50')."
        )
    if None in directions and ours.measure == Measure():
        caution("Neither dataset states its measure, so both responses are taken to run the same way.")
    return 1 if directions[0] == directions[1] else -1
