"""Each finding under the grid's other choices: is its effect still there when a judgment call goes another way?"""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np
import pandas as pd

from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.omissions import Influential
from pcs_drug.grid.product import Axis, recipes
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.trial_data import DROPPED
from pcs_drug.markers.trials import Outcomes, choices_of, run_trials
from pcs_drug.markers.view import MarkerView

#: A finding breaks under a series of resamples if it holds in a smaller share of them.
MOST_RESAMPLES = 0.8
#: The most rows of a crossed table: findings times combinations.
MOST_CROSSED = 1_000_000
HOLDING = (
    "A finding holds under a choice if its effect keeps its direction and at least half its size, and exceeds its "
    f"standard error. It breaks under a series of resamples if it holds in fewer than {MOST_RESAMPLES:.0%} of them. "
    "A choice that could not be tested counts neither way."
)

#: Each view that has findings, with those as `run_trials` takes them. Their index is unique across the views.
ByView = Iterable[tuple[MarkerView, pd.DataFrame]]


def axes_of(grid: Grid) -> list[Axis]:
    """Return the axes that can change a comparison. A lone split cannot: every line outside the test set counts."""
    declared = vars(grid.axes) | {"omission": grid.omissions}
    axes = [declared[name] for name in choices_of(grid)]
    return [axis for axis in axes if axis is not None and (axis.varies or axis.name != "split")]


def tests_findings(axis: Axis) -> bool:
    """Tell whether an axis holds any choice but the one under which the findings were made."""
    return axis.varies or axis.name in ("perturbation", "omission")


def axes_in_words(grid: Grid) -> str:
    """Say which axes made the findings, and which tested them."""
    first = next(iter(grid.axes.preprocessing.choices))
    testing = [axis.name for axis in axes_of(grid) if tests_findings(axis)]
    responses = dict.fromkeys(repr(response) for _, response in Comparisons.of(grid).labels.values())
    return (
        f"The search read each view as the preprocessing {first!r} leaves it, under every choice of adjustment, with "
        f"the response {' or '.join(responses)}. Each finding was then measured again under each choice of these axes: "
        f"{', '.join(testing)}. The models made no finding and removed none: how often they choose it enters its "
        "grade."
    )


class Survival:
    """Findings under some points of the axes' product. On the axes that a point does not name, they stay as stated.

    Attributes
    ----------
    points
        A row for each point, with its labels.
    findings
        The index of the findings.
    effect, holds, reason
        (points, findings) arrays. ``holds`` is 1, 0, or NaN where the point could not be tested.
    """

    def __init__(self, grid: Grid, by_view: ByView, points: pd.DataFrame, labels: Sequence[dict[str, str]]) -> None:
        choices = choices_of(grid)
        changes = [
            {field: value for axis, label in point.items() for field, value in choices[axis][label].items()}
            for point in labels
        ]
        index = [np.empty(0, dtype=np.intp)]
        none = np.empty((len(points), 0))
        parts = [Outcomes(none, none, none.astype(object))]
        for view, findings in by_view:
            outcomes = run_trials(view, findings, changes)
            parts.append(outcomes._replace(share=outcomes.share * findings["effect"].to_numpy()))
            index.append(findings.index.to_numpy())
        order = np.argsort(np.concatenate(index))
        self.points = points
        self.findings = pd.Index(np.concatenate(index)[order])
        self.effect, self.holds, self.reason = (np.hstack(field)[:, order] for field in zip(*parts, strict=True))

    @classmethod
    def one_at_a_time(cls, grid: Grid, by_view: ByView) -> "Survival":
        """Change one choice. A point has its ``axis`` and ``choice``, and the ``kind`` that groups resamples."""
        rows = []
        for axis in axes_of(grid):
            for (label,) in recipes([axis]):
                kind = grid.kinds[label] if axis.name == "perturbation" else label
                by_user = axis.reasons[label].by == "user"
                few_lines = isinstance(axis.choices[label], Influential)
                rows.append((axis.name, label, kind, by_user, few_lines, tests_findings(axis)))
        points = pd.DataFrame(rows, columns=["axis", "choice", "kind", "by_user", "few_lines", "is_test"])
        return cls(grid, by_view, points, [{axis: label} for axis, label, *_ in rows])

    @classmethod
    def crossed(cls, grid: Grid, by_view: ByView, names: Sequence[str] | None = None) -> "Survival":
        """Combine the choices of the named axes, by default all.

        Raises
        ------
        InputError
            If an axis is unknown, or the table would have more than `MOST_CROSSED` rows.
        """
        axes = axes_of(grid)
        known = [axis.name for axis in axes]
        if names is not None:
            if not names or not set(names) <= set(known):
                raise InputError(f"crossed must be True, False or some of the axes {known}, not {list(names)}.")
            axes = [axis for axis in axes if axis.name in names]
        by_view = list(by_view)
        n_findings = sum(len(findings) for _, findings in by_view)
        n_points = prod(len(axis.choices) for axis in axes)
        if n_points * max(n_findings, 1) > MOST_CROSSED:
            sizes = " x ".join(f"{len(axis.choices)} ({axis.name})" for axis in axes if axis.varies)
            raise InputError(
                f"Crossing {sizes} choices for {n_findings:,} findings makes {n_points * n_findings:,} rows, and the "
                f"limit is {MOST_CROSSED:,}. Name the axes to cross, as in crossed=['preprocessing', 'response'], or "
                "narrow the study first, as in select(drugs=...)."
            )
        points = pd.DataFrame(recipes(axes) if n_findings else [], columns=[axis.name for axis in axes])
        shown = [axis.name for axis in axes if axis.varies or names is not None]
        return cls(grid, by_view, points[shown], points.to_dict("records"))

    def table(self) -> pd.DataFrame:
        """Return a row for each finding and point, under the finding's index."""
        table = self.points.iloc[np.tile(np.arange(len(self.points)), len(self.findings))]
        holds = self.holds.T.ravel()
        return table.set_axis(self.findings.repeat(len(self.points))).assign(
            effect=self.effect.T.ravel(),
            holds=pd.arrays.BooleanArray(holds == 1, np.isnan(holds)),
            reason=self.reason.T.ravel(),
        )


def verdicts(survival: Survival) -> pd.DataFrame:
    """Sum up `Survival.one_at_a_time` for each finding.

    Returns
    -------
    DataFrame
        ``breaks_under`` and ``untested`` name choices. In ``holds_in``, every axis that tests the findings has an equal
        say. ``undone_by`` names the user's own choices under which the effect was measured, and was gone. A finding
        ``is_fragile`` if any choice of the user's breaks it, or if it hangs on its most influential lines.
    """
    points = survival.points

    def by_kind(values: np.ndarray) -> pd.DataFrame:
        return (
            pd.DataFrame(values, columns=survival.findings).groupby([points["axis"], points["kind"]], sort=False).mean()
        )

    held = by_kind(survival.holds)
    broken = held < MOST_RESAMPLES
    kinds = points.groupby(["axis", "kind"], sort=False)[["by_user", "few_lines", "is_test"]].any()
    names = np.array([kind if axis == "omission" else f"{axis}: {kind}" for axis, kind in kinds.index], dtype=object)
    is_measured = by_kind(survival.reason == DROPPED) == 0
    marks = {
        "breaks_under": broken,
        "untested": by_kind(np.isnan(survival.holds)) > 0,
        "undone_by": broken & is_measured & kinds[["by_user"]].to_numpy(),
    }
    table = pd.DataFrame(
        {column: ["; ".join(names[marked]) for marked in each.to_numpy().T] for column, each in marks.items()},
        survival.findings,
    )
    return table.assign(
        holds_in=held[kinds["is_test"]].groupby(level="axis").mean().mean(),
        is_fragile=broken[kinds["by_user"] | kinds["few_lines"]].any(),
    )
