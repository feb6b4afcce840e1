"""The search of one view within each subgroup, for what the drug's findings on all lines leave unexplained."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.design import unit_means
from pcs_drug.data.regression import Projection
from pcs_drug.data.seeds import seed_from
from pcs_drug.engine.worker import isolated
from pcs_drug.grid.grid import MIN_TRAINING_LINES
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.leads import ViewSearch
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.search.error_rate import MOST_SHUFFLES, SHUFFLES_A_DRUG, Null, stepwise_expected
from pcs_drug.markers.search.prior import Prior, unit_length
from pcs_drug.markers.search.rounds import in_parts
from pcs_drug.markers.search.space import Features, Panel, SearchSpace, can_be_tested
from pcs_drug.markers.search.stepwise import Leads, find_leads, shuffle_maxima
from pcs_drug.markers.search.tails import feature_shapes
from pcs_drug.markers.subgroups.groups import FEWEST_LINES, Subgroup

_STEPS = 2
#: A lead is kept if it beats this share of the subgroup's shuffles. A weaker one could not pay for the search.
_WORTH_KEEPING = 0.9
#: In more than this share of the lines, the search of all lines finds a level as well, at a far lower price. An event
#: is still sought there, since a driver that excludes it can hide it.
_NEARLY_ALL = 0.8
_FEATURES_AT_ONCE = 2048


def used_comparisons(comparisons: Comparisons) -> list[int]:
    """Return the positions of the simplest comparison, and of the same with general sensitivity if the study has it."""
    first = comparisons[0]
    like_it = [n for n in range(len(comparisons)) if comparisons[n]._replace(n_factors=first.n_factors) == first]
    return sorted(like_it, key=lambda position: comparisons[position].n_factors)[:2]


def search_subgroups(found: ViewSearch, subgroups: list[Subgroup], held: dict[int, np.ndarray]) -> pd.DataFrame:
    """Return each drug's leads in each subgroup.

    Parameters
    ----------
    found
        The view, with its search of all lines.
    held
        By drug, the (all lines, findings) levels whose effect on all lines is taken from the response first.

    Returns
    -------
    DataFrame
        ``drug``, ``subgroup``, ``column``, ``sign``, ``comparison``, the columns that are ``given``, and the number of
        leads as strong that chance is ``expected`` to give a drug in all subgroups together.
    """
    view, searched = found.view, found.searched
    positions = used_comparisons(view.comparisons)
    space = _unexplained(found, positions, held)
    _, member = view.comparisons.designs[0].by_unit(view.lines)
    events = np.flatnonzero(view.levels.is_event)
    carriers = unit_means(member, view.levels.values[np.ix_(view.lines, events)])

    plans: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
    for number, subgroup in enumerate(subgroups):
        units = np.flatnonzero(unit_means(member, subgroup.inside[view.lines, None].astype(float))[:, 0] == 1)
        testable = space.testable & (len(units) <= _NEARLY_ALL * member.shape[0])
        n_responses = np.isfinite(space.responses[0][np.ix_(searched.drugs, units)]).sum(axis=1)
        drugs = searched.drugs[n_responses >= max(MIN_TRAINING_LINES, FEWEST_LINES * 2 // 3)]
        if len(drugs):
            testable[events] = space.testable[events] & can_be_tested(carriers[units])
            plans |= {number: (units, drugs, _weights(testable, view.levels))} if testable.any() else {}
    rows = min(SHUFFLES_A_DRUG * len(searched.drugs), MOST_SHUFFLES) / max(len(plans), 1)
    seed = seed_from(view.comparisons.grid.seed, view.levels.name)
    jobs = [(*plan, searched.prior, ceil(rows), seed_from(seed, subgroups[n].name)) for n, plan in plans.items()]
    results = list(view.run("subgroups", search_subgroup, space, jobs))

    # The shuffles of all subgroups make one null, in which each counts by its weight.
    offsets = [np.log(subgroups[number].weight) for number in plans]
    maxima = [result["maxima"] + offset for result, offset in zip(results, offsets, strict=True)]
    null = Null.of(np.concatenate([[], *maxima]))
    leads: list[tuple[Any, ...]] = []
    for (number, (_, drugs, _)), result, offset in zip(plans.items(), results, offsets, strict=True):
        for row, step in zip(*np.nonzero(result["sign"]), strict=True):
            column, sign, comparison, _, score, *_ = (result[name][row, step] for name in Leads._fields)
            given = tuple(result["column"][row, :step].tolist())
            leads.append((drugs[row], number, column, sign, positions[comparison], given, score + offset))
    table = pd.DataFrame(leads, columns=["drug", "subgroup", "column", "sign", "comparison", "given", "score"])
    expected = pd.Series(len(plans) * null.expected(table.pop("score").to_numpy(float)))
    return table.assign(expected=stepwise_expected(expected, table["drug"] * len(subgroups) + table["subgroup"]))


def search_subgroup(
    space: SearchSpace, units: np.ndarray, drugs: np.ndarray, weights: np.ndarray, prior: Prior, rows: int, seed: int
) -> dict[str, np.ndarray]:
    """Return the fields of the drugs' `Leads` among some of a space's lines, and the ``maxima`` of so many shuffles."""
    features = _within(space.features[0], units, weights > 0)
    testable = features.lengths > 0
    responses = tuple(each[:, units] for each in space.responses)
    space = space._replace(features=(features,), responses=responses, testable=testable)
    prior = prior._replace(base=weights * testable, profiles=unit_length(prior.profiles[:, units]))

    sample = drugs[np.linspace(0, len(drugs) - 1, min(len(drugs), rows)).round().astype(np.intp)]
    no_leads = np.empty((len(sample), 0), dtype=np.intp)
    maxima = shuffle_maxima(space, sample, prior, no_leads, ceil(rows / len(sample)), seed)["maxima"]
    floor = float(np.quantile(maxima, _WORTH_KEEPING)) if len(maxima) else np.inf
    parts = [find_leads(space, part, prior, _STEPS, floor) for part in in_parts(drugs, space)]
    return {name: np.vstack([part[name] for part in parts]) for name in Leads._fields} | {"maxima": maxima}


def _weights(testable: np.ndarray, levels: Levels) -> np.ndarray:
    """Return prior weights that average 1 over the testable features.

    Among few lines, the gains and losses of passenger regions outnumber the mutations, so these get at least half of
    the events' weight. Their numbers of carriers do not count here: a subgroup's own driver is often rare.
    """
    weights = testable.astype(np.float32)
    mutations = testable & levels.is_mutation
    n_events = (testable & levels.is_event).sum()
    n_mutations = mutations.sum()
    if 0 < n_mutations < n_events / 2:
        weights[testable & levels.is_event] = n_events / 2 / (n_events - n_mutations)
        weights[mutations] = n_events / 2 / n_mutations
    return weights


def _unexplained(found: ViewSearch, positions: list[int], held: dict[int, np.ndarray]) -> SearchSpace:
    """Return the view's space with the used comparisons alone, and with responses less what ``held`` accounts for."""
    view = found.view
    space = found.searched.space
    comparisons = tuple(space.comparisons[position] for position in positions)
    _, member = view.comparisons.designs[0].by_unit(view.lines)
    responses = list(space.responses)
    with isolated():  # not a digit may depend on the number of threads
        for response in {comparisons[0].response, comparisons[0].plain_response}:
            y = responses[response] = responses[response].copy()
            for drug, levels in held.items():
                present = np.isfinite(y[[drug]])
                projection = Projection.of(
                    present.astype(float), space.features[0].strata, space.features[0].covariates
                )
                projection = projection.holding(unit_means(member, levels[view.lines]).T[None])
                y[drug] = np.where(present, projection.residuals(np.nan_to_num(y[[drug]])), np.nan)[0]
    return space._replace(features=space.features[:1], responses=tuple(responses), comparisons=comparisons)


def _within(features: Features, units: np.ndarray, testable: np.ndarray) -> Features:
    """Hold the same design fixed again among some lines. It costs a fraction of starting from the levels."""
    strata = features.strata[units]
    projection = Projection.of(np.ones((1, len(units)), np.float32), strata, features.covariates[units])
    x = np.zeros((len(testable), len(units)), dtype=np.float32)
    lengths = np.zeros(len(x))
    shapes = np.zeros_like(features.shapes)
    for columns in np.array_split(np.flatnonzero(testable), ceil(testable.sum() / _FEATURES_AT_ONCE)):
        left = projection.residuals(features.x[np.ix_(columns, units)][None])[0]
        length = np.sqrt(np.einsum("ij,ij->i", left, left))
        lengths[columns] = length * (length > 1e-4)  # the rest is rounding
        x[columns] = left = left * ((length > 1e-4) / length.clip(min=1e-4))[:, None]
        shapes[columns] = feature_shapes(left)
    squares = x * x
    skew = np.einsum("ij,ij->i", np.abs(x), squares)
    panel = Panel.of(features.panel.residuals[units], features.panel.factors)
    return Features(x, squares, lengths, shapes, skew, strata, projection.basis[0].T, panel)
