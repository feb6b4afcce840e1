"""Do the findings hold in a second dataset? Each is tested as it is stated, on new lines and on the same ones."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.design import Design
from pcs_drug.data.general import FEWEST_DRUGS, GeneralSensitivity
from pcs_drug.data.ids import match_names
from pcs_drug.data.regression import Slopes
from pcs_drug.errors import InputError
from pcs_drug.grid.responses import LOG, read_response
from pcs_drug.markers.comparisons import gappy_residuals
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.opened import HOLDS_BELOW
from pcs_drug.markers.search.space import Comparison
from pcs_drug.markers.second_dataset import FEWEST_LINES, SecondDataset
from pcs_drug.markers.transfer import accuracy
from pcs_drug.markers.view import MarkerView
from pcs_drug.wording import some

NEW_LINES = "new lines"
SAME_LINES = "the same lines, measured again"
_FINDING = ["drug", "view", "feature"]
_RESULT = {"n_lines": int, "correlation": float, "p_value": float, "note": str}
_LINES_A_FACTOR = 10


class Replication(NamedTuple):
    """The result of `Study.replicate`.

    Attributes
    ----------
    accuracy
        For each drug, view, preprocessing and model: how well its predictions order the other dataset's new lines,
        overall and within tissues, with ``auroc`` if its response has two classes.
        Positive correlations agree on who is sensitive, whichever way each measure runs.
    findings
        Each finding on new lines, which confirm the marker: its ``direction``, its ``correlation`` there with the same
        things held fixed and turned to run like our measure, a one-sided ``p_value``, and ``holds``, which is missing
        where it could not be tested. ``note`` says what could not be done as in the study.
    drugs
        The other dataset's name for each drug that it has.
    left_out
        Its lines that are not new, because they or their patients were trained on.
    same_lines
        As ``findings``, for the same lines, measured again. They confirm only the measurement.
    """

    accuracy: pd.DataFrame
    findings: pd.DataFrame
    drugs: dict[str, str]
    left_out: list[str]
    same_lines: pd.DataFrame

    def __repr__(self) -> str:
        parts = []
        for title, table in {NEW_LINES: self.findings, SAME_LINES: self.same_lines}.items():
            tested = table.dropna(subset="holds").drop(columns="lines")
            parts.append(f"On {title}: {tested['holds'].sum():,} of {len(tested):,} tested findings hold.")
            if len(tested):
                parts.append(tested.to_string(index=False, float_format="{:.2g}".format, max_rows=20))
        return "\n".join(parts)


def replicate(second: SecondDataset, findings: pd.DataFrame) -> Replication:
    """Test the study's models, and each row's ``drug``, ``view`` and ``feature``, in a second dataset."""
    new, same = check(second, findings)
    return Replication(accuracy(second), new, second.drugs, second.left_out, same)


def check(second: SecondDataset, findings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the findings as tested on the other dataset's new lines, and on the same lines."""
    discovery = Discovery.of(second.grid)
    statements = _statements(discovery, findings)
    tables = []
    warned: dict[str, None] = {}
    for kind, lines in {NEW_LINES: second.new, SAME_LINES: second.same}.items():
        trial = _Trial(second, lines)
        parts = [trial.test(discovery.views[name], part) for name, part in statements.groupby("view", sort=False)]
        results = pd.concat(parts or [pd.DataFrame(columns=list(_RESULT))]).astype(_RESULT)
        table = discovery.named(statements)[[*_FINDING, "direction"]].join(results)
        holds = (table["p_value"] < HOLDS_BELOW).astype("boolean").mask(table["p_value"].isna())
        table.insert(len(table.columns) - 1, "holds", holds)
        tables.append(table.assign(lines=kind))
        warned |= trial.departures
    for departure in warned:
        caution(departure)
    return tables[0], tables[1]


def _statements(discovery: Discovery, findings: pd.DataFrame) -> pd.DataFrame:
    """Return each row as a `MarkerView` takes it, with the ``sign`` of its effect and its ``direction``.

    A row that is no finding stands in the comparison that it names, or else in the first.
    """
    grid, comparisons = discovery.grid, discovery.comparisons
    if not (isinstance(findings, pd.DataFrame) and set(_FINDING) <= set(findings)):
        raise InputError(f"findings must be a table with the columns {_FINDING}, as findings() returns.")
    if "within" in findings:
        raise InputError(
            "A subgroup's marker would be tested here on all lines, which is another statement. Give replicate a "
            "Dataset of just that subgroup's lines, and drop the column 'within'."
        )
    for column, known in (("drug", grid.drugs), ("view", list(discovery.views))):
        unknown = set(findings[column]) - set(known)
        if unknown:
            raise InputError(f"The findings name {column} {some(unknown)}, but the study has {some(known)}.")
    positions = {labels: position for position, labels in enumerate(comparisons.labels.values())}
    named = findings.reindex(columns=["adjustment", "response"]).itertuples(index=False, name=None)
    keys = list(findings[_FINDING].itertuples(index=False, name=None))
    stated = {key: (positions.get(labels, 0), ()) for key, labels in zip(keys, named, strict=True)}
    if len(findings) and ("q_value" in findings or not grid.axes.has_signature):
        for signal in discovery.named(discovery.signals).itertuples():
            stated[signal.drug, signal.view, signal.feature] = signal.comparison, signal.given
    table = pd.DataFrame([(*key, *stated[key]) for key in keys], columns=[*_FINDING, "comparison", "given"])
    table = table.assign(drug=pd.Index(grid.arrays.drugs).get_indexer(table["drug"]), column=0, sign=0.0)
    for name, part in table.groupby("view"):
        view = discovery.views[name]
        columns = pd.Index(view.levels.features).get_indexer(part["feature"])
        if (columns < 0).any():
            raise InputError(f"View {name!r} has no feature {some(part['feature'][columns < 0])}.")
        table.loc[part.index, "column"] = columns
        table.loc[part.index, "sign"] = np.sign(np.nan_to_num(view.slopes(part.assign(column=columns)).slope))
    return table.assign(direction=list(map(comparisons.direction, table["sign"], table["comparison"])))


class _Trial:
    """Some lines of the other dataset, on which the study's comparisons are made again.

    Each method also returns, in a sentence, what it could not do as the study did. `departures` collects those.
    """

    def __init__(self, second: SecondDataset, lines: np.ndarray) -> None:
        self.second = second
        self.lines = lines
        self.departures: dict[str, None] = {}
        self._design = cache(self._design_with)
        self._response = cache(self._response_like)
        self._panel = cache(self._panel_under)

    def test(self, view: MarkerView, statements: pd.DataFrame) -> pd.DataFrame:
        """Return the `_RESULT` columns for some statements of one view."""
        second = self.second
        table = pd.DataFrame({"n_lines": 0, "correlation": np.nan, "p_value": np.nan, "note": ""}, statements.index)
        if len(self.lines) < FEWEST_LINES:
            few = f"only {len(self.lines)}" if len(self.lines) else "no"
            return table.assign(note=f"The other dataset has {few} such lines.")
        names = [second.drugs.get(drug) for drug in second.grid.arrays.drugs]
        their_drugs = pd.Index(second.data.drugs).get_indexer(pd.Index(names))
        has_drug = their_drugs[statements["drug"]] >= 0
        table.loc[~has_drug, "note"] = "The other dataset lacks the drug."
        levels, preprocessing_note = self._levels(view)
        for comparison, part in view.by_comparison(statements[has_drug]):
            slopes, n_lines, notes = self._slopes(view, comparison, part, levels, their_drugs[part["drug"]])
            self.departures |= dict.fromkeys(filter(None, [preprocessing_note, *notes]))
            # A feature that does not vary there has been tested, and does not hold.
            tested = (n_lines >= FEWEST_LINES) & (part["sign"] != 0)
            p_values = np.nan_to_num(slopes.p_value(part["sign"].to_numpy()), nan=0.5)
            table.loc[part.index, "n_lines"] = n_lines
            table.loc[part.index, "correlation"] = np.where(tested, np.nan_to_num(slopes.correlation), np.nan)
            table.loc[part.index, "p_value"] = np.where(tested, p_values, np.nan)
            shared_note = " ".join(filter(None, [preprocessing_note, *notes]))
            table.loc[part.index, "note"] = [
                f"{_lacking(view, levels, each, n)} {shared_note}".strip()
                for each, n in zip(part.itertuples(), n_lines, strict=True)
            ]
        return table

    def _slopes(
        self, view: MarkerView, comparison: Comparison, part: pd.DataFrame, levels: np.ndarray, drugs: np.ndarray
    ) -> tuple[Slopes, np.ndarray, list[str]]:
        """Measure statements that share a comparison. ``drugs`` are their positions in the other dataset."""
        adjustment, response = view.comparisons.labels[comparison]
        columns = self.second.grid.adjustments[adjustment].columns
        design, design_note = self._design(columns)
        responses, response_note = self._response(response)
        patterns, patterns_note = self._panel(columns, comparison.n_factors)
        known = design.known[self.lines]
        lines = self.lines[known]
        x = levels[np.ix_(known, part["column"])]
        y = responses[np.ix_(lines, drugs)]
        if not len(lines):
            return Slopes(*np.full((len(Slopes._fields), len(part)), np.nan)), np.zeros(len(part), dtype=int), []
        leads = np.zeros((len(lines), len(part), max(map(len, part["given"]))))
        for at, given in enumerate(part["given"]):
            leads[:, at, : len(given)] = design.residuals(levels[np.ix_(known, np.array(given, dtype=int))], lines)
        slopes = design.slopes(lines, x, y, np.concatenate([patterns[:, drugs], leads], axis=2))
        return slopes, np.isfinite(x + y).sum(axis=0), [design_note, response_note, patterns_note]

    def _levels(self, view: MarkerView) -> tuple[np.ndarray, str]:
        """Return the (lines, features) levels that the study's fitted steps make, or else the plain ones."""
        levels = view.levels
        rows = self.second.rows(levels.view, self.lines)
        ids = self.second.ids(self.lines)
        raw = np.hstack(list(rows.values()))
        note = ""
        try:
            values = levels.of_new_lines(rows, ids)
            if np.isnan(values).all() and not np.isnan(raw).all():
                raise InputError(f"Preprocessing {levels.preprocessing!r} gives the other dataset's lines no value.")
        except InputError as problem:
            note = f"{problem} The features are tested without it."
            without = levels.under(None).of_new_lines(rows, ids)
            values = np.full((len(ids), len(levels.features)), np.nan)
            values[:, : without.shape[1]] = without
        if levels.sets is None:  # a step may have filled in what the other dataset never measured
            values[:, : raw.shape[1]][:, np.isnan(raw).all(axis=0)] = np.nan
        values[np.any([np.isnan(part).all(axis=1) & ~np.isnan(part).all() for part in rows.values()], axis=0)] = np.nan
        return values, note

    def _design_with(self, columns: tuple[str, ...]) -> tuple[Design, str]:
        """Hold fixed those of the study's sample columns that the other dataset has, and its own batches."""
        samples = self.second.samples
        if "tissue" not in self.second.grid.data.samples:  # the study would have held it fixed if it could
            columns = ("tissue", *columns)
        theirs = match_names(columns, samples.columns)
        training = np.isin(np.arange(len(samples)), self.lines)
        held: tuple[str, ...] = ()
        design = Design.of(held, samples, training)
        for name in dict.fromkeys([*theirs.values(), *self.second.data.batches]):
            try:
                design = Design.of((*held, name), samples, training)
            except InputError:  # it has too few values, or names every line apart
                continue
            held = (*held, name)
        lacking = [name for name in columns if theirs.get(name) not in held]
        if not lacking:
            return design, ""
        what = "tissues" if lacking == ["tissue"] else f"usable column {some(lacking)}"
        return design, f"The other dataset has no {what}, so that is not held fixed, and a finding may hold through it."

    def _response_like(self, label: str) -> tuple[np.ndarray, str]:
        """Return the other dataset's (lines, drugs) responses on the scale of one of ours, and running like it."""
        second = self.second
        grid, other = second.grid, second.data
        choice = grid.axes.response.choices[label]
        measured = other.response.to_numpy()
        same_measure = other.measure == grid.data.measure
        note = ""
        is_named = isinstance(choice, str)
        if (is_named and choice != LOG) or (same_measure and (is_named or callable(choice))):
            try:
                sealed = np.where(np.isin(np.arange(len(measured)), self.lines)[:, None], measured, np.nan)
                return second.sign * read_response(label, choice, other, sealed, self.lines).values(self.lines), ""
            except InputError:
                note = f"The response {label!r} cannot be made from the other dataset's, which is used as measured."
        elif callable(choice):
            note = f"The response {label!r} is made for another measure, so the other dataset's is used as it is."
        if not same_measure:
            measured = other.even_response.to_numpy()
        directions = grid.response(label).measure.higher_is_sensitive, grid.data.measure.higher_is_sensitive
        if directions[0] is None and directions[1] is not None:
            return measured * np.nan, f"The response {label!r} has no direction, so the other dataset cannot test it."
        return measured * second.sign * (-1 if set(directions) == {True, False} else 1), note

    def _panel_under(self, columns: tuple[str, ...], n_factors: int) -> tuple[np.ndarray, str]:
        """Return the (known lines, drugs, factors) patterns that the other dataset's own drugs share."""
        other = self.second.data
        design = self._design(columns)[0]
        lines = self.lines[design.known[self.lines]]
        room = min(len(other.drugs) // FEWEST_DRUGS, len(lines) // _LINES_A_FACTOR)
        note = ""
        if n_factors > room:
            note = (
                f"The other dataset has too few drugs or lines to hold {n_factors} shared patterns fixed, such as "
                f"general sensitivity, and holds {room}."
            )
        if not min(n_factors, room):
            return np.empty((len(lines), len(other.drugs), 0)), note
        residuals = gappy_residuals(design, other.even_response.to_numpy()[lines], lines)
        return GeneralSensitivity.learn(residuals, min(n_factors, room)).of_others(residuals), note


def _lacking(view: MarkerView, levels: np.ndarray, statement: Any, n_lines: int) -> str:
    """Say what keeps one statement from being tested, or from being tested with the earlier findings held fixed."""
    if not statement.sign:
        return "It has no direction in the study."
    if np.isnan(levels[:, statement.column]).all():
        return "The other dataset lacks the feature."
    if n_lines < FEWEST_LINES:
        return "Too few lines have both the drug and the feature."
    absent = [view.levels.features[lead] for lead in statement.given if np.isnan(levels[:, lead]).all()]
    return f"The other dataset lacks {some(absent)}, which the finding holds fixed." if absent else ""
