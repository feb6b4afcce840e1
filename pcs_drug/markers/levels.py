"""The values that the search for markers reads: a view's features, or the scores of gene sets among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from pcs_drug.data.gene_sets import GeneSets, MatchedSets, match_sets
from pcs_drug.data.labels import COPY_CHANGES, feature_label, genes_in
from pcs_drug.data.responders import binary_columns
from pcs_drug.decisions import Decision
from pcs_drug.engine.estimators import as_steps
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.preprocessed import Preprocessed, preprocess
from pcs_drug.markers.questions import remembered
from pcs_drug.preprocessing import Log, Scale

_SMALLEST_SET = 3


@dataclass(frozen=True, eq=False)
class Levels:
    """A view as a preprocessing choice leaves it: its features in their own order, and then any that the steps made."""

    grid: Grid
    name: str
    view: str  #: the study's view that it reads
    preprocessing: str | None  #: the label of the choice; None only logs raw counts
    sets: MatchedSets | None = None  #: if given, each set's score is the mean of its standardised features
    source: "Levels | None" = None  #: those features
    collection: str = ""  #: the name of the sets
    skipped_steps: int = 0  #: so many of the choice's last steps are left out

    @cached_property
    def features(self) -> np.ndarray:
        return self._preprocessed.names if self.sets is None else np.array(list(map(str, self.sets.names)))

    @cached_property
    def symbols(self) -> list[tuple[str, ...]]:
        """Each feature's genes. A feature that a step made has none."""
        if self.sets is not None and self.source is not None:
            genes = self.source.symbols
            return [tuple(dict.fromkeys(gene for j in columns for gene in genes[j])) for columns in self.sets.columns]
        tables = (self.grid.arrays.tables[name] for name in self.grid.view(self.view).tables)
        symbols = [tuple(filter(None, text.split("\t"))) for table in tables for text in table.symbols.tolist()]
        return symbols + [()] * (len(self.features) - len(symbols))

    @cached_property
    def lines(self) -> np.ndarray:
        """The lines outside the test set that it has."""
        return np.flatnonzero(self.grid.development & self.grid.measured(self.view))

    @cached_property
    def values(self) -> np.ndarray:
        """(all lines, features), NaN for a line that it lacks. The test lines take no part in how they are made."""
        if self.source is not None:
            return self.of_features(self.source.values, self.lines)
        values = self._preprocessed.values
        # An event that a step has only stretched, as by scaling or a log, is still a thing that a line has or lacks.
        measured = self.grid.measured(self.view)
        tables = self.grid.arrays.by_table(self.grid.view(self.view).tables, np.flatnonzero(measured))
        raw = np.hstack(list(tables.values()))
        for column in np.flatnonzero(binary_columns(raw)):
            _restore_event(values[:, column], raw[:, column], measured)
        return values

    @cached_property
    def is_event(self) -> np.ndarray:
        """Mark the features that a line either has or lacks, such as mutations."""
        return binary_columns(self.values[self.lines]) & ~self.removed

    @cached_property
    def is_mutation(self) -> np.ndarray:
        """Mark the events whose names do not say that they are gains or losses."""
        marks = self.is_event.copy()
        marks[marks] = [not feature_label(name).endswith(COPY_CHANGES) for name in self.features[marks].tolist()]
        return marks

    @cached_property
    def is_logged(self) -> np.ndarray:
        return (
            np.zeros(len(self.features), bool) if self.sets is not None else self._preprocessed.logged & ~self.is_event
        )

    @cached_property
    def removed(self) -> np.ndarray:
        """Mark the features that the preprocessing removes for every drug."""
        return np.zeros(len(self.features), dtype=bool) if self.sets is not None else self._preprocessed.removed

    @property
    def kept(self) -> np.ndarray | None:
        """Mark each drug's features, as (all drugs, features), if a step chose them by its response."""
        return None if self.sets is not None else self._preprocessed.kept

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """How a step that looks at the response was dealt with."""
        return () if self.sets is not None else self._preprocessed.decisions

    def under(self, preprocessing: str | None) -> "Levels":
        """Return the same view as another choice leaves it. The view's own features keep their positions."""
        if preprocessing == self.preprocessing:
            return self
        return replace(self, preprocessing=preprocessing, source=self.source and self.source.under(preprocessing))

    def genes(self, column: int) -> tuple[str, ...]:
        """Return the symbols of the genes that a single feature measures: BRAF for ``BRAF_mut``, ERBB2 for ``HER2``."""
        symbols = () if self.sets is not None else self.symbols[column]
        return tuple(dict.fromkeys(gene for symbol in symbols for gene in genes_in(symbol)))

    @cached_property
    def columns_of_gene(self) -> dict[str, list[int]]:
        """The features that measure each gene, by its symbol in capitals. Those that are `removed` do not count."""
        columns: dict[str, list[int]] = {}
        for column in np.flatnonzero(~self.removed).tolist():
            for gene in self.genes(column):
                columns.setdefault(gene.upper(), []).append(column)
        return columns

    def of_features(self, X: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return its levels from those of the view's features, standardised on ``rows`` if they make up sets."""
        if self.sets is None:
            return X
        members: csr_array = self.sets.membership(X.shape[1])
        Z = Scale().learn(X[rows]).apply(X)
        present = ~np.isnan(Z) @ members.T
        return np.nan_to_num(Z) @ members.T / np.where(present > 0, present, np.nan)

    def of_new_lines(self, tables: Mapping[str, np.ndarray], lines: np.ndarray) -> np.ndarray:
        """Return its (lines, features) levels for other lines, from their rows of the view's tables and their ids.

        Raises
        ------
        InputError
            If a step fails on them, or has made each drug its own features.
        """
        if self.source is not None:
            ours = self.source.values[self.lines]
            both = np.vstack([ours, self.source.of_new_lines(tables, lines)])
            return self.of_features(both, slice(len(ours)))[len(ours) :]
        problem = f"Preprocessing {self.preprocessing!r} cannot be applied to new lines in view {self.view!r}."
        if self._preprocessed.fitted is None:
            raise InputError(f"{problem} It makes each drug its own features: use select(drugs=...) with one drug.")
        steps, columns = self._preprocessed.fitted
        values = np.full((len(lines), len(self.features)), np.nan)
        try:
            values[:, columns] = steps.apply(tables, lines)
        except Exception as error:
            raise InputError(f"{problem} {type(error).__name__}: {error}") from error
        return values

    @cached_property
    def _preprocessed(self) -> Preprocessed:
        grid, label = self.grid, self.preprocessing
        if label is None:
            return preprocess(
                grid, self.view, dict.fromkeys(grid.view(self.view).tables, as_steps(Log("counts"))), "log"
            )
        steps = {table: each[: len(each) - self.skipped_steps] for table, each in grid.steps(self.view, label).items()}
        return preprocess(grid, self.view, steps, label)


def _restore_event(levels: np.ndarray, raw: np.ndarray, measured: np.ndarray) -> None:
    """Put 0 and 1 back in place, if the steps gave the carriers one level and the others one lower level."""
    processed = levels[measured]
    without, carriers = (processed[(raw == value) & np.isfinite(processed)] for value in (0, 1))
    if len(without) and len(carriers) and without.min() == without.max() < carriers.min() == carriers.max():
        levels[measured] = (processed - without[0]) / (carriers[0] - without[0])


def set_view(collection: str, view: str) -> str:
    """Name the view of a collection of gene sets among another view's features."""
    return f"{collection} in {view}"


def levels_of(grid: Grid) -> dict[str, Levels]:
    """Return each view as the first preprocessing leaves it, and then each collection of gene sets in each view."""
    return remembered(grid, "levels", lambda: _levels_of(grid))


def _levels_of(grid: Grid) -> dict[str, Levels]:
    first = next(iter(grid.axes.preprocessing.choices))
    found = {view: Levels(grid, view, view, first) for view in grid.axes.view.choices}
    collections: dict[str, GeneSets] = {
        label: grid.model(label).final.estimator.gene_sets for label in grid.gene_set_models()
    }
    for name, gene_sets in (collections | dict(grid.pathways)).items():
        problems = []
        for view in grid.axes.view.choices:
            try:
                sets = match_sets(gene_sets, found[view].symbols, _SMALLEST_SET)
            except InputError as problem:  # microRNAs, say
                problems.append(problem)
            else:
                label = set_view(name, view)
                found[label] = replace(found[view], name=label, sets=sets, source=found[view], collection=name)
        if len(problems) == len(grid.axes.view.choices) and name not in collections:
            raise InputError(f"The gene sets {name!r} fit no view. {problems[0]}")
    return found
