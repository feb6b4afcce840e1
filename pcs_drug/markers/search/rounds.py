"""The whole search of one view, as rounds of jobs: the sure leads, the shuffles, and then all leads."""

from collections.abc import Callable, Iterable, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

from pcs_drug.data.general import FEWEST_DRUGS
from pcs_drug.data.seeds import seed_from
from pcs_drug.markers.search.error_rate import MOST_SHUFFLES, SHUFFLES_A_DRUG, Null, are_sure, sure_floor
from pcs_drug.markers.search.prior import Prior, SourceDrugs
from pcs_drug.markers.search.scoring import Residuals, Scorer
from pcs_drug.markers.search.space import Comparison, SearchSpace, Trends
from pcs_drug.markers.search.stepwise import (
    DRUGS_FOR_GENERAL,
    TYPICAL,
    Leads,
    Search,
    find_leads,
    for_likeness,
    shuffle_maxima,
)

#: Calls a function on a space with each tuple of further arguments, wherever it likes, and yields the results in order.
Run = Callable[[str, Callable[..., dict[str, np.ndarray]], SearchSpace, Sequence[tuple[Any, ...]]], Iterable[Any]]

#: So many drugs stand for a larger screen in the shuffles, and in the trends.
_SAMPLE = 320
_CELLS_A_JOB, _DRUGS_A_JOB = 1_500_000, 96
_SURE_STEPS = 10
#: The prior weight of a feature that can be tested only with what it borrows.
_SLIGHT = 1e-3
#: The share of a panel's drugs that it takes to shape its patterns.
_FEW_DRUGS = 0.02


class Searched(NamedTuple):
    """What the search of one view found."""

    space: SearchSpace
    drugs: np.ndarray
    leads: Leads
    general: Leads | None  #: one row: the leads of general sensitivity itself
    null: Null
    prior: Prior


@threadpool_limits.wrap(limits=1)  # not a digit may depend on the number of threads
def search(
    space: SearchSpace,
    drugs: np.ndarray,
    steps: int,
    shuffles: int | None,
    seed: int,
    run: Run,
    reference: Sequence[SourceDrugs] = (),
) -> Searched:
    """Search ``drugs``, which are rows of the space's responses. ``shuffles`` is a number for each drug."""
    space = with_trends(_with_rare_events(space, reference))
    parts = in_parts(np.arange(len(drugs)), space)
    plain = plain_prior(space)

    n_tests = int(space.testable.sum()) * len(space.comparisons)
    jobs: list[Any] = [(drugs[part], plain, _SURE_STEPS, sure_floor(n_tests)) for part in parts]
    first = _joined(run("sure markers", find_leads, space, jobs))
    sure = are_sure(first.score, n_tests)
    sureness = sure & first.may_be_borrowed(space.trends)
    sources = SourceDrugs(drugs, profiles(space, drugs), first.column, first.sign, sureness)
    prior = Prior.of(plain.base, sources, reference)

    sample = _evenly(len(drugs))
    held = np.where(sure, first.column, -1)
    n_shuffles = shuffles or min(SHUFFLES_A_DRUG, ceil(MOST_SHUFFLES / len(sample)))
    jobs = [
        (drugs[part], prior, held[part, : sure[part].sum(axis=1).max()], n_shuffles, seed_from(seed, number))
        for number, part in enumerate(in_parts(sample, space))
    ]
    null = Null.of(np.concatenate([each["maxima"] for each in run("shuffles", shuffle_maxima, space, jobs)]))

    leads = _joined(run("markers", find_leads, space, [(drugs[part], prior, steps, null.floor) for part in parts]))
    general = None
    if len(space.responses[0]) >= DRUGS_FOR_GENERAL and (np.abs(space.trends.typical) >= TYPICAL).any():
        job = np.arange(1), plain, steps, null.floor
        general = _joined(run("general markers", find_leads, _of_general(space), [job]))
    return Searched(space, drugs, leads, general, null, prior)


@threadpool_limits.wrap(limits=1)
def family_wise(
    space: SearchSpace, columns: dict[int, list[int]], shuffles: int, seeds: list[int], run: Run
) -> list[np.ndarray]:
    """Return, for some columns of each drug, the chance that any feature is as strong when that drug is shuffled."""
    space = _with_normal_scores(space)._replace(weights=np.ones_like(space.weights))
    prior = plain_prior(space)
    no_leads = np.empty((1, 0), dtype=np.intp)
    jobs = [(np.array([drug]), prior, no_leads, shuffles, seed) for drug, seed in zip(columns, seeds, strict=True)]
    nulls = run("shuffles", shuffle_maxima, space, jobs)
    return [
        Null.of(null["maxima"]).of_any(Search(space, np.array([drug]), prior).marginal()[0][0, chosen])
        for (drug, chosen), null in zip(columns.items(), nulls, strict=True)
    ]


def in_parts(rows: np.ndarray, space: SearchSpace) -> list[np.ndarray]:
    """Cut rows into parts whose (drugs, features) arrays are of a bounded size."""
    most = min(max(_CELLS_A_JOB // len(space.testable), 1), _DRUGS_A_JOB)
    return np.array_split(rows, ceil(len(rows) / most))


def with_trends(space: SearchSpace) -> SearchSpace:
    """Add how each feature goes with the panel's drugs at large."""
    return space._replace(trends=_trends(space))


def plain_prior(space: SearchSpace) -> Prior:
    """Return the prior that borrows nothing."""
    return Prior.plain(space.weights * space.testable)


def profiles(space: SearchSpace, drugs: np.ndarray) -> np.ndarray:
    """Return the (drugs, lines) residuals by which some of the study's drugs, or of a reference's, are judged alike."""
    design, response, n_factors, _ = for_likeness(space)
    features = space.features[design]
    y = space.responses[response] if drugs.max() < len(space.responses[0]) else features.panel.residuals.T
    parts = np.array_split(drugs, ceil(len(drugs) / _DRUGS_A_JOB))
    return np.vstack([Residuals.of_drugs(y[part], features, part, n_factors).values for part in parts])


def general_comparisons(space: SearchSpace) -> tuple[Comparison, ...]:
    """Return the comparisons in which general sensitivity is searched: those that do not hold it fixed."""
    return tuple(dict.fromkeys(each.plain for each in space.comparisons))


def _joined(parts: Iterable[dict[str, np.ndarray]]) -> Leads:
    listed = list(parts)
    return Leads(*(np.vstack([part[name] for part in listed]) for name in Leads._fields))


def _with_rare_events(space: SearchSpace, reference: Sequence[SourceDrugs]) -> SearchSpace:
    """Also test a reference's markers in which only a line or two differ. Asked about in advance, those can tell."""
    is_borrowed = np.zeros(len(space.testable), dtype=bool)
    for sources in reference:
        is_borrowed[sources.columns[sources.signs != 0]] = True
    added = is_borrowed & (space.features[0].lengths > 0) & ~space.testable
    return space._replace(testable=space.testable | added, weights=np.where(added, np.float32(_SLIGHT), space.weights))


def _with_normal_scores(space: SearchSpace) -> SearchSpace:
    """Also search the ranks of each response, so that a few extreme lines cannot hide what all the others show."""
    ranks = [pd.DataFrame(each).rank(axis=1).to_numpy() for each in space.responses]
    scores = [ndtri((rank - 0.5) / np.isfinite(rank).sum(axis=1, keepdims=True).clip(min=1)) for rank in ranks]
    further = [
        each._replace(response=each.response + len(ranks), plain_response=each.plain_response + len(ranks))
        for each in space.comparisons
    ]
    return space._replace(responses=(*space.responses, *scores), comparisons=(*space.comparisons, *further))


def _evenly(n: int) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, _SAMPLE)).round().astype(np.intp)


def _trends(space: SearchSpace) -> Trends:
    """Compare every feature with an even sample of the panel's drugs."""
    plain = space.comparisons[0].plain
    features = space.features[plain.design]
    panel = features.panel.residuals.T
    parts = []
    for part in in_parts(_evenly(len(panel)), space) if len(panel) >= FEWEST_DRUGS else ():
        (scores,) = Scorer(space, {plain: Residuals.of_drugs(panel[part], features, part, 0)}).scores()
        parts.append(scores.z[scores.z.any(axis=1)])
    n_drugs = sum(map(len, parts))
    if not n_drugs:
        return Trends.none(len(space.testable))
    z = np.sort(np.ascontiguousarray(np.vstack(parts).T))
    third = (n_drugs - 1) // 3
    few = int(_FEW_DRUGS * n_drugs)
    typical = (z[:, third].clip(min=0) + z[:, -1 - third].clip(max=0)) * (n_drugs >= DRUGS_FOR_GENERAL)
    return Trends(typical, z[:, few].copy(), z[:, -1 - few].copy())


def _of_general(space: SearchSpace) -> SearchSpace:
    """Return the space whose one response is each line's mean standardised response."""
    means = []
    for response in map(np.ma.masked_invalid, space.responses):
        standardised = (response - response.mean(axis=1)[:, None]) / response.std(axis=1)[:, None]
        means.append(np.ma.filled(standardised.mean(axis=0), np.nan)[None])
    kept = None if space.kept is None else np.atleast_2d(space.kept.any(axis=0))
    one_screen = space.one_screen
    if one_screen is not None:  # for a third of the drugs that several screens have
        one_screen = 3 * one_screen.sum(axis=0, keepdims=True) > np.count_nonzero(one_screen.sum(axis=1))
    general = space._replace(responses=tuple(means), comparisons=general_comparisons(space), is_general=True)
    return general._replace(kept=kept, one_screen=one_screen)
