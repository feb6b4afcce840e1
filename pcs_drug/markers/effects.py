"""How large an association is. Its effect, its interval and its q-value all come from one comparison."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.regression import Moments, Projection, Slopes
from pcs_drug.markers.search.space import Comparison
from pcs_drug.markers.view import MarkerView

MEANING = (
    "An effect is the change in response for one SD of the feature or, for a mutation or another event, the difference "
    "between the lines with it and those without. It holds fixed what the finding's evidence does. Its 95% interval "
    "makes no allowance for the search, so the effects of weak findings are overstated."
)
#: A finding is stated in the simplest comparison whose t reaches this share of the one that the search found.
_NEARLY_AS_CLEAR = 0.8
#: So large a t always will do, since plain units say more than a still smaller q-value.
_CLEAR = 5.0
#: So that the arrays of all comparisons stay small, and near the processor.
_FEATURES_AT_ONCE = 1500


class Effects(NamedTuple):
    """Arrays of one shape. NaN where a feature does not vary among the lines that are compared."""

    comparison: np.ndarray  #: the position of the one in which it is stated
    effect: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    correlation: np.ndarray
    interval_p: np.ndarray  #: the two-sided p-value that the interval implies; 1 if it points the other way
    unit: np.ndarray  #: the change in the feature that the effect is for
    n_lines: np.ndarray
    carriers: np.ndarray  #: NaN unless the feature is an event


def lead_effects(view: MarkerView, leads: pd.DataFrame) -> pd.DataFrame:
    """Return the `Effects` of leads, each given the earlier ones, under the leads' index."""
    found_in, signs = leads["comparison"].to_numpy(), leads["sign"].to_numpy()
    runs = np.array([view.comparisons.signs[each.response] for each in view.comparisons.labels])
    tables = np.full((len(runs), len(Slopes._fields), len(leads)), np.nan)
    found = view.slopes(leads)
    tables[found_in, :, np.arange(len(leads))] = np.transpose(found)
    is_open = np.ones(len(leads), dtype=bool)
    for position, table in enumerate(tables):  # a simpler comparison is measured only until one will do
        is_open &= found_in > position
        table[:, is_open] = view.slopes(leads[is_open].assign(comparison=position))
        is_open &= ~_will_do(Slopes(*table).t * signs * runs[position], found.t * signs * runs[found_in])
    slopes = [Slopes(*table) for table in tables]
    levels = view.levels.values[np.ix_(view.lines, leads["column"])]
    responded = [np.isfinite(each[np.ix_(view.lines, leads["drug"])]) for each in view.comparisons.responses]
    counts = [((each & np.isfinite(levels)).sum(axis=0), (each & (levels == 1)).sum(axis=0)) for each in responded]
    is_event = view.levels.is_event[leads["column"]]
    effects = _stated(view, slopes, np.array(counts), is_event, found_in, signs)
    return pd.DataFrame(effects._asdict(), leads.index)


def feature_effects(view: MarkerView, drugs: np.ndarray, found_in: np.ndarray, signs: np.ndarray) -> Effects:
    """Return the (drugs, features) effects of features by themselves, given where and which way their evidence lies."""
    responses = [_Responses.of(view, each, drugs) for each in view.space.comparisons[: found_in.max(initial=0) + 1]]
    parts = []
    for start in range(0, found_in.shape[1], _FEATURES_AT_ONCE):
        span = slice(start, start + _FEATURES_AT_ONCE)
        parts.append(_effects_in(span, view, drugs, responses, found_in[:, span], signs[:, span]))
    return Effects(*map(np.hstack, zip(*parts, strict=True)))


class _Responses(NamedTuple):
    """Some drugs' responses in one comparison."""

    y: np.ndarray  #: (drugs, lines), centred, and divided by ``scale`` to fit single precision
    scale: np.ndarray
    projection: Projection

    @classmethod
    def of(cls, view: MarkerView, comparison: Comparison, drugs: np.ndarray) -> "_Responses":
        y = view.space.responses[comparison.response][drugs] * view.comparisons.signs[comparison.response]
        y -= np.nansum(y, axis=1, keepdims=True) / np.isfinite(y).sum(axis=1, keepdims=True).clip(min=1)
        scale = np.nan_to_num(np.abs(y)).max(axis=1, keepdims=True).clip(min=1e-300)
        projection = view.space.features[comparison.design].projection(np.isfinite(y), drugs, comparison.n_factors)
        return cls(np.nan_to_num(y / scale), scale, projection)


def _effects_in(
    span: slice,
    view: MarkerView,
    drugs: np.ndarray,
    responses: list[_Responses],
    found_in: np.ndarray,
    signs: np.ndarray,
) -> Effects:
    """Return `feature_effects` for a span of the features, given the ``responses`` in the first comparisons."""
    space = view.space
    is_event = view.levels.is_event[span]
    levels = view.levels.values[view.lines, span]
    responded = [
        np.isfinite(each[np.ix_(view.lines, drugs)]).T.astype(np.float32) for each in view.comparisons.responses
    ]
    measured, carried = np.isfinite(levels).astype(np.float32), (levels == 1).astype(np.float32)
    counts = np.array([(each @ measured, each @ carried) for each in responded])
    moments = [Moments(features.x[span]) for features in space.features]
    slopes = []
    for (design, response, _, _), (y, _, projection) in zip(space.comparisons, responses, strict=False):
        crossed = Slopes.crossed(moments[design], y, projection)
        columns_only = projection._replace(basis=projection.basis[:, : space.features[design].covariates.shape[1]])
        # A missing level adds nothing to a sum. Nor may its line count.
        share = counts[response, 0] / np.maximum(responded[response].sum(axis=1, keepdims=True), 1)
        freedom = np.maximum(columns_only.freedom[:, None] * share, 1).astype(np.float32)
        spread = np.sqrt(moments[design].left(columns_only) / freedom)
        slopes.append(crossed._replace(yy=crossed.yy * share, freedom=np.round(crossed.freedom * share), spread=spread))
    effects = _stated(view, slopes, counts, is_event, found_in, signs)
    lengths = np.array([space.features[each.design].lengths[span] for each in space.comparisons])
    lengths = lengths[effects.comparison, np.arange(lengths.shape[1])]
    scale = np.hstack([each.scale for each in responses])[np.arange(len(drugs))[:, None], effects.comparison]
    scale /= np.where(is_event & (lengths > 0), lengths, 1)
    sizes = {name: getattr(effects, name) * scale for name in ("effect", "lower", "upper")}
    return effects._replace(unit=np.where(is_event, 1, effects.unit * lengths), **sizes)


def _will_do(t: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Mark the t-statistics that are nearly as clear as those of the comparison that the search found."""
    return (t > 0) & ~(t < np.minimum(_NEARLY_AS_CLEAR * best, _CLEAR))


def _stated(
    view: MarkerView,
    slopes: list[Slopes],
    counts: np.ndarray,
    is_event: np.ndarray,
    found_in: np.ndarray,
    signs: np.ndarray,
) -> Effects:
    """Choose among each comparison's slopes. ``counts`` has each response's numbers of lines and of carriers."""
    comparisons = view.comparisons
    responses = np.array([each.response for each in comparisons.labels])
    runs = np.array(comparisons.signs)[responses]
    t = [np.nan_to_num(each.t) * signs * int(run) for each, run in zip(slopes, runs, strict=False)]
    best = np.select([found_in == position for position in range(len(t))], t)
    stated = found_in.copy()
    chosen = Slopes(*(np.empty(best.shape, field.dtype) for field in slopes[0]))
    for position in reversed(range(len(t))):
        is_here = (found_in == position) | ((found_in > position) & _will_do(t[position], best))
        stated[is_here] = position
        for target, values in zip(chosen, slopes[position], strict=True):
            np.copyto(target, values, where=is_here)
    unit = np.where(is_event, 1, chosen.spread)
    effect, margin = chosen.slope * unit, chosen.margin * unit
    interval_p = np.fmin(2 * chosen.p_value(signs * runs[stated]), 1)
    n_lines, carriers = np.take_along_axis(counts, responses[stated][None, None], 0)[0]
    carriers = np.where(is_event, carriers, np.nan)
    return Effects(
        stated, effect, effect - margin, effect + margin, chosen.correlation, interval_p, unit, n_lines, carriers
    )
