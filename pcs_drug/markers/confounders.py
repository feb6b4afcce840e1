"""Sample columns that were not held fixed, but go with both a drug's response and its finding."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from pcs_drug.data.design import Design
from pcs_drug.data.provenance import count
from pcs_drug.errors import InputError
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.view import MarkerView

_LEVEL = 0.05
#: So many of each view's strongest findings are looked at.
_MOST_FINDINGS = 2000


def unused_columns(comparisons: Comparisons, findings: Iterable[tuple[MarkerView, pd.DataFrame]]) -> pd.DataFrame:
    """Return each such column, with the findings that it goes with and those whose effect it more than halves."""
    findings = [(view, own.nsmallest(_MOST_FINDINGS, "q_value")) for view, own in findings if len(own)]
    level, rows = _LEVEL / max(sum(len(own) for _, own in findings), 1), []
    for column, without, held in _candidates(comparisons) if findings else ():
        tangled, halved = np.sum([_counts(view, own, without, held, level) for view, own in findings], axis=0)
        if tangled:
            sentence = (
                f"The column {column!r} goes with both the response and the feature of {count(tangled, 'finding')}, "
                f"and holding it fixed takes away over half the effect of {halved:,}."
            )
            rows.append((column, tangled, halved, sentence))
    table = pd.DataFrame(rows, columns=["column", "findings", "halved", "sentence"])
    return table.sort_values(["halved", "findings"], ascending=False, kind="stable", ignore_index=True)


def _candidates(comparisons: Comparisons) -> Iterator[tuple[str, Design, Design]]:
    samples, choices = comparisons.grid.data.samples, [each.columns for each in comparisons.grid.adjustments.values()]
    always = tuple(name for name in choices[0] if all(name in columns for columns in choices))
    fixing = partial(Design.of, samples=samples, training=comparisons.grid.development)
    without = replace(fixing(always), units=comparisons.designs[0].units)
    for column in samples.columns.difference([*always, "group", "split"], sort=False):
        try:
            yield column, without, replace(fixing((*always, column)), units=without.units)
        except InputError:  # an id, or a column that is nearly empty
            continue


def _counts(view: MarkerView, own: pd.DataFrame, without: Design, held: Design, level: float) -> tuple[int, int]:
    if not len(lines := view.lines[held.known[view.lines]]):
        return 0, 0
    x = view.levels.values[np.ix_(lines, own["column"])]
    y = np.column_stack(
        [
            view.comparisons.responses[view.comparisons[each.comparison].response][lines, each.drug]
            for each in own.itertuples()
        ]
    )
    before, after = (each.slopes(lines, x, y) for each in (without, held))
    taken, left = np.maximum(before.freedom - after.freedom, 1), np.maximum(after.freedom, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = [(a - b) / taken / (b / left) for a, b in ((before.xx, after.xx), (before.yy, after.yy))]
        tangled = np.all([fdtrc(taken, left, ratio) < level for ratio in ratios], axis=0)
        return int(tangled.sum()), int((tangled & ~(after.slope / before.slope >= 0.5)).sum())
