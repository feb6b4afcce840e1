"""Each finding under each choice: is its effect still there when one judgment call goes another way?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.perturbations import Perturbation, with_noise
from pcs_drug.data.regression import Slopes
from pcs_drug.data.seeds import generator, seed_from
from pcs_drug.engine.task import Context
from pcs_drug.engine.training import TrainingSet
from pcs_drug.engine.worker import isolated
from pcs_drug.grid.grid import DEVELOPMENT, Grid
from pcs_drug.grid.omissions import Influential, read_omission
from pcs_drug.grid.planning import plan
from pcs_drug.markers.view import MarkerView

_KEPT = 0.5
#: A finding breaks under a series of resamples if it holds in a smaller share of them.
MOST_RESAMPLES = 0.8
_FINDINGS_AT_ONCE = 2000
HOLDING = (
    "A finding holds under a choice if its effect keeps its direction and at least half its size, and exceeds its "
    f"standard error. It breaks under a series of resamples if it holds in fewer than {MOST_RESAMPLES:.0%} of them."
)


class _Trial(NamedTuple):
    axis: str
    kind: str  #: the choice or, for one of many resamples, their series
    choice: str
    slopes: Slopes
    rescaled: bool = False  #: whether the feature or the response is in other units than the finding's


def survival(view: MarkerView, findings: pd.DataFrame) -> pd.DataFrame:
    """Return ``axis``, ``kind``, ``choice``, ``effect`` and ``holds``, under the index of each of a view's findings."""
    parts = []
    places = np.array([each[:2] for each in view.space.comparisons])[findings["comparison"]]
    for (frame, response), alike in findings.groupby(list(places.T)):
        for start in range(0, len(alike), _FINDINGS_AT_ONCE):
            part = alike.iloc[start : start + _FINDINGS_AT_ONCE]
            with isolated():
                parts.append(_Trials(view, part, frame, response).table())
    return pd.concat(parts)


def verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Return each finding's ``holds_in`` and ``breaks_under``. Every axis that varies has an equal say in the first."""
    by_kind = table.groupby([table.index, "axis", "kind"], sort=False, observed=True)["holds"].agg(["mean", "size"])
    broken = by_kind[by_kind["mean"] < MOST_RESAMPLES].reset_index(["axis", "kind"])
    axis, kind = broken["axis"].astype(str), broken["kind"].astype(str)
    texts = kind.where(axis == "omission", axis + ": " + kind).groupby(level=0).agg("; ".join)
    by_axis = by_kind.groupby(level=[0, 1], observed=True).agg({"mean": "mean", "size": "sum"})
    varied = by_axis[by_axis["size"] > 1] if (by_axis["size"] > 1).any() else by_axis
    found = varied.groupby(level=0)["mean"].mean().to_frame("holds_in")
    return found.assign(breaks_under=texts.reindex(found.index, fill_value=""))


class _Trials:
    """Findings of one view that share their sample columns and their response."""

    def __init__(self, view: MarkerView, findings: pd.DataFrame, frame: int, response: int) -> None:
        self.view, self.findings, self.frame, self.response = view, findings, frame, response
        self.setting, self.grid, self.lines = view.comparisons, view.comparisons.grid, view.lines
        self.drugs, self.columns = findings["drug"].to_numpy(), findings["column"].to_numpy()
        self.x, self.y = view.levels.values[:, self.columns], self.setting.responses[response][:, self.drugs]
        self.paired = self.setting.designs[frame].pairs(self.lines, self.x[self.lines], self.y[self.lines])[:3]
        self.own = Slopes.paired(*self.paired)

    def table(self) -> pd.DataFrame:
        axes = self._adjustments(), self._responses(), self._preprocessing(), self._splits(), self._perturbations()
        trials = [trial for axis in (*axes, self._omissions()) for trial in axis]
        shares = [
            t.slopes.correlation / self.own.correlation if t.rescaled else t.slopes.slope / self.own.slope
            for t in trials
        ]
        clear = [np.abs(trial.slopes.slope) > trial.slopes.error for trial in trials]
        labels = {name: np.tile([getattr(t, name) for t in trials], len(self.drugs)) for name in _Trial._fields[:3]}
        effect = np.transpose(shares) * self.findings[["effect"]].to_numpy()
        holds = np.transpose(np.greater_equal(shares, _KEPT) & clear)
        columns = labels | {"effect": effect.ravel(), "holds": holds.ravel()}
        return pd.DataFrame(columns, self.findings.index.repeat(len(trials)))

    def _on(self, lines: np.ndarray) -> Slopes:
        return self.setting.designs[self.frame].slopes(lines, self.x[lines], self.y[lines])

    def _adjustments(self) -> Iterator[_Trial]:
        ways = {labels[0]: way for way, labels in self.setting.labels.items()}
        for label, way in ways.items():
            also = self.setting.patterns(way, self.drugs, self.lines)
            slopes = self.setting.designs[way.design].slopes(self.lines, self.x[self.lines], self.y[self.lines], also)
            yield _Trial("adjustment", label, label, slopes)

    def _responses(self) -> Iterator[_Trial]:
        setting = self.setting
        for n, label in enumerate(self.grid.axes.response.choices):
            y = setting.responses[n][np.ix_(self.lines, self.drugs)] * setting.signs[n] * setting.signs[self.response]
            yield _Trial(
                "response", label, label, setting.designs[self.frame].slopes(self.lines, self.x[self.lines], y), True
            )

    def _splits(self) -> Iterator[_Trial]:
        for label in self.grid.axes.split.choices if self.grid.axes.split.varies else ():
            yield _Trial("split", label, label, self._on(np.intersect1d(self.lines, self.grid.training(label))))

    def _omissions(self) -> Iterator[_Trial]:
        samples, (x, y, _) = self.grid.data.samples, self.paired
        support = self.paired[2].residuals(x) * self.paired[2].residuals(y) * np.sign(self.own.xy)[:, None]
        member = self.setting.designs[self.frame].by_unit(self.lines)[1]
        for label, choice in self.grid.omissions.choices.items() if self.grid.omissions else ():
            if isinstance(omitted := read_omission(label, choice, samples), Influential):
                dropped = np.zeros(support.shape)
                np.put_along_axis(dropped, np.argsort(-support, axis=1)[:, : omitted.n_lines], 1, axis=1)
                kept = np.where(member.T @ dropped.T > 0, np.nan, self.y[self.lines])
                yield _Trial(
                    "omission",
                    label,
                    label,
                    self.setting.designs[self.frame].slopes(self.lines, self.x[self.lines], kept),
                )
            elif not omitted[self.lines].all():
                yield _Trial("omission", label, label, self._on(self.lines[~omitted[self.lines]]))

    def _perturbations(self) -> Iterator[_Trial]:
        grid, functions = self.grid, []
        for label, choice in grid.axes.perturbation.choices.items():
            if not isinstance(choice, Perturbation):
                functions.append(label)
                continue
            lines = self.lines.repeat(choice(grid.arrays.groups[self.lines], seed_from(grid.seed, DEVELOPMENT)))
            rng = generator(grid.seed, label)
            noisy = ((self.x, choice.feature_noise), (self.y, choice.response_noise))
            x, y = (with_noise(values[lines], share, rng) if share else values[lines] for values, share in noisy)
            yield _Trial("perturbation", grid.kinds[label], label, self.setting.designs[self.frame].slopes(lines, x, y))
        if functions:
            narrow = grid.narrowed(perturbation=functions, preprocessing=[next(iter(grid.axes.preprocessing.choices))])
            for label, slopes in self._through_the_engine(narrow, "perturbation"):
                yield _Trial("perturbation", grid.kinds[label], label, slopes, True)

    def _preprocessing(self) -> Iterator[_Trial]:
        for label, slopes in self._through_the_engine(self.grid, "preprocessing"):
            yield _Trial("preprocessing", label, label, slopes, True)

    def _through_the_engine(self, grid: Grid, axis: str) -> Iterator[tuple[str, Slopes]]:
        """Yield the slopes on the training data that each choice of an axis makes, as the models would get them."""
        response = list(grid.axes.response.choices)[self.response]
        names = [grid.arrays.drugs[drug] for drug in np.unique(self.drugs)]
        grid = grid.unscreened().narrowed(names, view=[self.view.levels.view], response=[response])
        tasks = plan(grid.on_lines(grid.development), "refit" if axis == "perturbation" else "validation")
        arrays = grid.arrays_for(tasks)
        for context in dict.fromkeys(task.context for task in tasks):
            if axis == "perturbation":
                context = replace(context, steps=dict.fromkeys(context.tables, ()))
            try:
                slopes = self._slopes_in(TrainingSet(arrays, context), context, log=axis == "perturbation")
            except Exception:  # its fits fail too, and failures() says why
                continue
            yield getattr(context.labels, axis), slopes

    def _slopes_in(self, training: TrainingSet, context: Context, log: bool) -> Slopes:
        levels, width = self.view.levels, len((self.view.levels.source or self.view.levels).features)
        x, y = np.full((2, len(training.lines), len(self.drugs)), np.nan)
        last, X = None, np.empty(0)
        for drug in np.unique(self.drugs).tolist():
            rows = training.rows((drug,), joint=False)
            if (features := training.features(rows, (drug,), scale=False, fill=False)) is not last:
                last, X = features, np.full((len(training.lines), width), np.nan)
                X[:, features.source[features.source >= 0]] = features.X[:, features.source >= 0]
                X = levels.of_features(X)
            own = self.drugs == drug
            x[:, own], y[:, own] = (
                X[:, self.columns[own]],
                np.where(rows.weight > 0, np.asarray(rows.y), np.nan)[:, None],
            )
        known = self.setting.known[training.lines]
        return self.setting.designs[self.frame].slopes(training.lines[known], x[known], y[known])
