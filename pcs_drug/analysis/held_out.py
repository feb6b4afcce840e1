"""Predictions for held-out lines, beside their responses and baselines. Only here do the two meet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from pcs_drug.engine.seal import LineRecord
from pcs_drug.engine.task import ContextLabels, Result, Task
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan
from pcs_drug.metrics.outcomes import Outcome

LABELS = ["drug", "view", "split", "preprocessing"]


@dataclass(frozen=True, eq=False)
class Block:
    """The predictions of one context: of all its models, for all its drugs."""

    labels: ContextLabels
    outcome: Outcome
    drugs: np.ndarray  #: positions among the dataset's, like ``train`` and ``lines``
    models: list[str]
    train: np.ndarray
    lines: np.ndarray
    response: np.ndarray  #: of all lines and drugs, on the scale learnt from the training lines
    predicted: np.ndarray  #: (drugs, models, lines)
    fitted: np.ndarray  #: (drugs, models): whether there is a fit, or only NaN

    @classmethod
    def empty(cls, grid: Grid) -> "Block":
        """A block without fits, which gives an empty table its columns."""
        none = np.empty(0, dtype=int)
        response = grid.response()
        nothing = np.empty((0, 0, 0)), np.empty((0, 0), dtype=bool)
        return cls(ContextLabels("", "", "", "", ""), response.outcome, none, [], none, none, response.sealed, *nothing)

    @property
    def observed(self) -> np.ndarray:
        """(drugs, lines), with NaN where there is no response."""
        return self.response[np.ix_(self.lines, self.drugs)].T

    def on(self, lines: np.ndarray) -> "Block":
        """Keep those of its lines that are marked in a mask over the dataset's."""
        kept = lines[self.lines]
        return replace(self, lines=self.lines[kept], predicted=self.predicted[..., kept])

    def of(self, drugs: np.ndarray) -> "Block":
        """Keep those of its drugs that are at these positions among the dataset's."""
        kept = np.isin(self.drugs, drugs)
        return replace(self, drugs=self.drugs[kept], predicted=self.predicted[kept], fitted=self.fitted[kept])


def validation(grid: Grid) -> list[Block]:
    """Run the unperturbed fits, and return their predictions for the validation lines."""
    return list(blocks(grid, grid.run(plan(grid, "validation"))))


def open_test_set(grid: Grid) -> list[Block]:
    """Return the same fits' predictions for the test lines. The store records that they were read."""
    lines = LineRecord(grid.store, grid.data).to_score(grid.test)
    found = [block.on(lines) for block in blocks(grid, grid.run(plan(grid, "test")))]
    if found:
        drugs = [grid.arrays.drugs[drug] for drug in np.unique(np.concatenate([block.drugs for block in found]))]
        models = dict.fromkeys(model for block in found for model in block.models)
        grid.store.record_opening(grid.data.lines[lines], drugs, models, grid.inputs())
    return found


def blocks(grid: Grid, results: Iterable[tuple[Task, str, Result]]) -> Iterator[Block]:
    """Gather results, context by context."""
    position = {drug: n for n, drug in enumerate(grid.arrays.drugs)}
    for context, group in groupby(results, key=lambda each: each[0].context):
        names, labels, predictions = zip(*((d, task.model.label, r.prediction) for task, d, r in group), strict=True)
        drugs, row = np.unique([position[name] for name in names], return_inverse=True)
        models = list(filter(set(labels).__contains__, grid.axes.model.choices))
        cells = row, pd.Index(models).get_indexer(labels)
        predicted = np.full((len(drugs), len(models), len(context.target)), np.nan)
        fitted = np.zeros(predicted.shape[:2], dtype=bool)
        predicted[cells], fitted[cells] = predictions, True
        response = grid.response(context.labels.response).values(
            context.split_train, open_test=context.purpose == "test"
        )
        lines = context.train, context.target
        yield Block(context.labels, context.outcome, drugs, models, *lines, response, predicted, fitted)


def fit_labels(grid: Grid, found: Sequence[Block]) -> pd.DataFrame:
    """Label the fits of the blocks, in the order of their ``fitted`` cells. `tidy` finishes such a table."""
    names = np.array(grid.arrays.drugs, dtype=object)
    parts = []
    for block in found:
        row, column = block.fitted.nonzero()
        models = np.array(block.models, dtype=object)[column]
        parts.append(pd.DataFrame({"drug": names[block.drugs[row]], **block.labels._asdict(), "model": models}))
    columns = [*LABELS, "response", "model"]
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)


def tidy(grid: Grid, table: pd.DataFrame) -> pd.DataFrame:
    """Put rows in the order in which the grid was declared, and drop the response's label unless it varies."""
    declared = {"drug": grid.drugs} | {axis.name: list(axis.choices) for axis in grid.axes}
    places = [pd.Index(declared[name]).get_indexer(table[name]) for name in table.columns if name in declared]
    table = table.iloc[np.lexsort(places[::-1])].reset_index(drop=True)
    return table if grid.axes.response.varies else table.drop(columns="response")


def predictions_table(grid: Grid, found: Sequence[Block]) -> pd.DataFrame:
    """Return a row for each fit and held-out line that has a response."""
    fits, lines, observed, predicted = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)], [np.empty(0)]
    first = 0
    for block in found:
        y = block.observed[block.fitted.nonzero()[0]]
        seen = ~np.isnan(y)
        fit, line = seen.nonzero()
        fits.append(first + fit)
        lines.append(block.lines[line])
        observed.append(y[seen])
        predicted.append(block.predicted[block.fitted][seen])
        first += len(y)
    table = fit_labels(grid, found).iloc[np.concatenate(fits)]
    values = {"observed": np.concatenate(observed), "prediction": np.concatenate(predicted)}
    return tidy(grid, table.assign(cell_line=grid.data.lines[np.concatenate(lines)], **values))
