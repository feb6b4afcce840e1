"""Do the models and the findings hold in a second dataset, on lines that were not trained on?"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pcs_drug import metrics
from pcs_drug.analysis.association import WithinTissues
from pcs_drug.analysis.findings import direction, training_association
from pcs_drug.analysis.prediction import under_our_names
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import match_names
from pcs_drug.data.provenance import some
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import NEW, Grid
from pcs_drug.grid.planning import UNPERTURBED, plan

HOLDS_BELOW = 0.05
_MIN_LINES = 10


class Replication(NamedTuple):
    """The result of `Study.replicate`.

    Attributes
    ----------
    accuracy
        For each drug, view, preprocessing and model: how well its predictions order the other dataset's lines.
        Positive correlations agree on who is sensitive, whichever way each measure runs.
    findings
        For each finding: its correlation within the other dataset's tissues, turned to run like our measure, a
        one-sided p-value, and ``holds``, which is missing where the drug or the feature is.
    drugs
        The other dataset's name for each drug that it has.
    left_out
        Its lines that were left out, because they or their patients were trained on.
    """

    accuracy: pd.DataFrame
    findings: pd.DataFrame
    drugs: dict[str, str]
    left_out: list[str]


class SecondDataset:
    """Another dataset's unseen lines, under our names for features and drugs, with its response running like ours."""

    def __init__(self, grid: Grid, other: Dataset) -> None:
        self.grid = grid
        self.drugs = match_names(list(grid.drugs), list(other.drugs))
        if not self.drugs:
            raise InputError(f"The datasets have no drug in common: {some(grid.drugs)} against {some(other.drugs)}.")
        self.left_out = grid.data.relatives_in(other, grid.data.lines[grid.development])
        lines = other.lines.difference(self.left_out)
        if len(lines) < _MIN_LINES:
            raise InputError(f"Only {len(lines)} of the other dataset's {len(other.lines)} lines were not trained on.")
        self.response = _sign(grid.data, other) * other.response.loc[lines, list(self.drugs.values())]
        self.response.columns = pd.Index(list(self.drugs))
        self.tissue = other.samples.get("tissue", pd.Series("", other.lines))[lines]
        tables = {
            ours: under_our_names(
                grid, ours, other.omics[theirs].drop(self.left_out, errors="ignore"), other.symbols(theirs)
            )
            for ours, theirs in _pair_tables(grid.data, other).items()
        }
        self.tables = {name: frame for name, frame in tables.items() if not frame.empty}
        self.views = [view for view in grid.axes.view.choices if set(grid.view(view).tables) <= set(self.tables)]
        if not self.views:
            raise InputError(f"The other dataset's tables {list(other.omics)} share features with none of the views.")

    def replicate(self, findings: pd.DataFrame) -> Replication:
        return Replication(self._accuracy(), self.check(findings), self.drugs, self.left_out)

    def check(self, findings: pd.DataFrame) -> pd.DataFrame:
        """Test each row's ``drug``, ``view`` and ``feature``."""
        table = findings[["drug", "view", "feature"]].reset_index(drop=True)
        rows = [self._check(*finding) for finding in table.itertuples(index=False)]
        checked = table.join(pd.DataFrame(rows, columns=["direction", "n_lines", "correlation", "p_value"]))
        return checked.assign(
            holds=(checked["p_value"] < HOLDS_BELOW).astype("boolean").mask(checked["p_value"].isna())
        )

    def _check(self, drug: str, view: str, feature: str) -> tuple[str, int, float, float]:
        grid = self.grid
        columns = np.flatnonzero(grid.features(view) == feature)
        if not len(columns):
            raise InputError(f"View {view!r} has no feature {feature!r}.")
        effect = training_association(grid, drug, view, columns).effect[0]
        said = direction(effect, grid.data.measure.higher_is_sensitive)
        table, name = [(t, f) for t in grid.view(view).tables for f in grid.arrays.tables[t].features.tolist()][
            columns[0]
        ]
        if drug not in self.drugs or name not in self.tables.get(table, ()):
            return said, 0, np.nan, np.nan
        pairs = pd.concat([self.tables[table][name], self.response[drug]], axis=1, ignore_index=True).dropna()
        if len(pairs) < _MIN_LINES:
            return said, len(pairs), np.nan, np.nan
        tissue = pd.factorize(self.tissue[pairs.index])[0]
        found = WithinTissues(pairs[[0]].to_numpy(), tissue).associate(pairs[1].to_numpy())
        return said, len(pairs), found.correlation[0], ndtr(-np.sign(effect) * found.z[0])

    def _accuracy(self) -> pd.DataFrame:
        """Refit on the shared features. The datasets' units differ, so only the order of predictions is scored."""
        frames = {name: self._on_our_scale(name, frame) for name, frame in self.tables.items()}
        grid = self.grid.narrowed(list(self.drugs), view=self.views).for_new_lines(frames, UNPERTURBED)
        rows = []
        for task, drug, result in grid.run(plan(grid, "new lines")):
            context = task.context
            new = grid.roles["development"][context.target] == NEW
            observed = self.response[drug][grid.arrays.lines[context.target[new]]].dropna()
            predicted = pd.Series(result.prediction[new], grid.arrays.lines[context.target[new]])[observed.index]
            y, p = observed.to_numpy(), predicted.to_numpy()
            within = WithinTissues(p[:, None], pd.factorize(self.tissue[observed.index])[0]).associate(y).correlation[0]
            labels = drug, context.labels.view, context.labels.preprocessing, task.model.label
            rows.append(
                (*labels, len(y), metrics.pearson(y, p), metrics.spearman(y, p), metrics.pc_index(y, p), within)
            )
        scores = ["n_lines", "pearson", "spearman", "pc_index", "pearson_within_tissues"]
        return pd.DataFrame(rows, columns=["drug", "view", "preprocessing", "model", *scores])

    def _on_our_scale(self, name: str, frame: pd.DataFrame) -> pd.DataFrame:
        """Give each value the same quantile among our development lines, since platforms measure in different units."""
        ours = self.grid.data.omics[name][frame.columns]
        ordered = np.sort(ours[ours.index.isin(self.grid.data.lines[self.grid.development])].to_numpy(), axis=0)
        quantiles = ((frame.rank() - 0.5) / frame.count()).fillna(0).to_numpy()
        positions = (quantiles * np.isfinite(ordered).sum(axis=0)).astype(int)
        return pd.DataFrame(np.take_along_axis(ordered, positions, axis=0), *frame.axes).mask(frame.isna())


def _pair_tables(ours: Dataset, theirs: Dataset) -> dict[str, str]:
    if len(ours.omics) == len(theirs.omics) == 1:
        return dict(zip(ours.omics, theirs.omics, strict=True))
    pairs = match_names(list(ours.omics), list(theirs.omics))
    if not pairs:
        raise InputError(
            f"Give tables of the same kind the same name: {list(ours.omics)} against {list(theirs.omics)}."
        )
    return pairs


def _sign(ours: Dataset, theirs: Dataset) -> int:
    directions = ours.measure.higher_is_sensitive, theirs.measure.higher_is_sensitive
    if None in directions and ours.measure != theirs.measure:
        raise InputError(
            f"Cannot tell whether the responses run the same way: ours is {ours.measure}, the other's {theirs.measure}. "
            "State both, as in Dataset(..., measure='ActArea') and Dataset(..., measure='ln IC50')."
        )
    return 1 if directions[0] == directions[1] else -1
