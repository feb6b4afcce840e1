"""Every feature's evidence for some drugs, and the reason why it is or is not a finding."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pcs_drug.engine.worker import isolated
from pcs_drug.markers.effects import Effects, feature_effects
from pcs_drug.markers.leads import ViewSearch
from pcs_drug.markers.search.error_rate import Rates, p_values, with_interval
from pcs_drug.markers.search.stepwise import TYPICAL, Search


class Reason(IntEnum):
    LEAD = 0
    GENERAL_LEAD = 1
    STAND_IN = 2
    EXPLAINED = 3
    BEYOND_TOP = 4
    GENERAL_ELSEWHERE = 5
    GENERAL = 6
    ONE_GENE = 7
    TOO_WEAK = 8
    NO_SIGN = 9
    UNTESTABLE = 10
    REMOVED = 11
    ONE_SCREEN = 12


REASONS = {
    Reason.LEAD: "A finding: it goes with the response, beyond chance and beyond the drug's stronger findings.",
    Reason.GENERAL_LEAD: "A finding of general sensitivity: it marks most drugs, and is reported once, under this one.",
    Reason.STAND_IN: "Part of a finding: it stands in for {lead}, from which the data cannot tell it.",
    Reason.EXPLAINED: "It goes with the response, but adds too little to the drug's findings to be one of its own.",
    Reason.BEYOND_TOP: "It goes with the response, but the drug already has as many findings as were asked for.",
    Reason.GENERAL_ELSEWHERE: "A finding of general sensitivity: it marks most drugs, and is reported under another.",
    Reason.GENERAL: "It goes with the response to most drugs, and says nothing particular of this one.",
    Reason.ONE_GENE: "It goes with the response, but through one of its genes, or through the drug's other findings.",
    Reason.TOO_WEAK: "Not a finding: it leans this way, but chance gives as much among so many features and drugs.",
    Reason.NO_SIGN: "Not a finding: it shows no sign of going with the response. A small effect is not ruled out.",
    Reason.UNTESTABLE: "Not tested: it varies in too few of the lines that are compared for this drug.",
    Reason.REMOVED: "Not tested: the first preprocessing choice, which the search reads, removes it.",
    Reason.ONE_SCREEN: "Not a finding: one screen shows it, and the others do not bear it out.",
}
_NOMINAL = 0.05
#: Given the findings, a smaller z is taken for none.
_FAINT = 1.5


class FeatureEvidence(NamedTuple):
    """(drugs, features) arrays for one view."""

    features: np.ndarray
    effect: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    correlation: np.ndarray
    n_lines: np.ndarray
    carriers: np.ndarray
    p_value: np.ndarray
    q_value: np.ndarray
    rank: np.ndarray
    finding: np.ndarray  #: the rank of the drug's finding that the feature leads or stands in for, or 0
    reason: np.ndarray
    comparison: np.ndarray  #: the position of the one in which the effect is stated

    @classmethod
    def untested(cls, features: np.ndarray, n_drugs: int) -> "FeatureEvidence":
        shape = n_drugs, len(features)
        rank = _places(np.zeros(shape), np.zeros(shape), features) + 1
        reason = np.full(shape, Reason.UNTESTABLE, np.int8)
        none = np.zeros(shape, dtype=np.intp)
        return cls._make([features, *np.full((8, *shape), np.nan), rank, none, reason, none.copy()])


def feature_evidence(
    found: ViewSearch,
    drugs: np.ndarray,
    findings: pd.DataFrame,
    elsewhere: np.ndarray,
    rates: Rates,
    alpha: float,
    top: int,
) -> FeatureEvidence:
    """Judge every feature for ``drugs``, given the view's ``findings`` and their ``stand_in_columns``.

    ``elsewhere`` marks, as (drugs, features), those whose gene leads one of the drug's findings in another view.
    """
    searched = found.searched
    levels = found.view.levels
    space, null = searched.space, searched.null
    leads = findings[findings["drug"].isin(drugs)]
    rows, columns = pd.Index(drugs).get_indexer(leads["drug"]), leads["column"].to_numpy()
    with isolated():
        search = Search(space, drugs, searched.prior)
        surprisal, found_in, may_lead = search.marginal()
        plain = search.first[space.comparisons[0].plain]
        p = p_values(surprisal, search.plain_surprisal, len(space.comparisons))
        plain_z = search.plain_z(found_in)
        log_weights = search.weights.of_all(plain_z)
        score = surprisal + log_weights
        effects = feature_effects(found.view, drugs, found_in, np.sign(plain_z))
    for name, values in zip(Effects._fields, effects, strict=True):
        values[rows, columns] = leads[name]

    q = rates.q_values(levels.name, with_interval(null.expected(score), effects.interval_p))
    p = np.maximum(p, effects.interval_p)
    q = np.max([q, p, 2 * ndtr(-np.abs(plain_z))], axis=0)
    removed = np.broadcast_to(levels.removed, q.shape) if space.kept is None else ~space.kept[drugs]
    tested = space.testable & ~np.isnan(effects.effect) & ~removed
    general = np.zeros(q.shape, dtype=bool)
    for lead in findings[findings["scope"] == "general"].itertuples():  # it is a finding for every drug that it lists
        at = np.flatnonzero(np.isin(drugs, lead.marked)), lead.column
        general[at] = True
        q[at] = np.minimum(q[at], np.maximum(lead.q_value, p[at]))
    one_screen = np.zeros(q.shape, dtype=bool) if space.one_screen is None else space.one_screen[drugs] & ~general
    q[one_screen] = 1
    passes = tested & (q <= alpha)
    with isolated():
        further = _given_the_leads(search, leads, rows, passes) + log_weights
    full = np.bincount(rows[leads["scope"] == "specific"], minlength=len(drugs))[:, None] >= top
    adds = rates.q_values(levels.name, null.expected(further)) <= alpha
    typical = space.trends.typical * np.sign(plain.z) >= TYPICAL
    cases = {
        Reason.REMOVED: removed,
        Reason.UNTESTABLE: ~tested,
        Reason.GENERAL_ELSEWHERE: general & passes,
        Reason.NO_SIGN: ~passes & (effects.interval_p >= _NOMINAL),
        Reason.ONE_SCREEN: one_screen,
        Reason.TOO_WEAK: ~passes,
        Reason.GENERAL: typical & ~may_lead,
        Reason.BEYOND_TOP: full & adds,
    }
    reason = np.select(list(cases.values()), list(cases), Reason.EXPLAINED if levels.sets is None else Reason.ONE_GENE)
    finding = np.zeros(q.shape, dtype=np.intp)
    for row, lead in zip(rows, leads.itertuples(), strict=True):
        finding[row, lead.stand_in_columns] = lead.rank
        reason[row, lead.stand_in_columns] = Reason.STAND_IN
    finding[rows, columns], p[rows, columns], q[rows, columns] = leads["rank"], leads["p_value"], leads["q_value"]
    reason[rows, columns] = np.where(leads["scope"] == "general", Reason.GENERAL_LEAD, Reason.LEAD)

    # Findings first, and then the genes that are findings elsewhere. Next comes what is particular to the drug: by
    # turns the strongest, and that which adds most to the findings.
    tier = np.select([~tested, ~passes, elsewhere, general | may_lead, ~typical], [6, 5, 1, 2, 3], 4)
    alone = _places(-score, tier, levels.features)
    order = np.where(tier == 2, np.minimum(2 * alone, 2 * _places(-further, tier, levels.features) + 1), alone)
    tier[rows, columns], order[rows, columns] = 0, leads["rank"]
    sizes = effects.effect, effects.lower, effects.upper, effects.correlation, effects.n_lines, effects.carriers
    numbers = [np.where(tested, values, np.nan) for values in (p, q)]
    rank = _places(order, tier, levels.features) + 1
    return FeatureEvidence._make(
        [levels.features, *sizes, *numbers, rank, finding, reason.astype(np.int8), effects.comparison]
    )


def _given_the_leads(search: Search, leads: pd.DataFrame, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the ``wanted`` features' surprisal once the drug's findings are held fixed, and zero for the rest."""
    columns, signs = np.zeros((2, leads["rank"].max() if len(leads) else 0, len(search.rows)), dtype=np.intp)
    columns[leads["rank"] - 1, rows], signs[leads["rank"] - 1, rows] = leads["column"], leads["sign"]
    search.take(columns.T, signs.T)
    return np.max([scores.surprisal_where(wanted & (np.abs(scores.z) > _FAINT)) for scores in search.scores()], axis=0)


def _places(values: np.ndarray, tier: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Return each entry's place in its row, from zero. A tie goes by name, so the order of columns plays no part."""
    by_name = np.argsort(names, kind="stable")
    order = by_name[np.argsort((tier * 1e7 + values.astype(float).round(4))[:, by_name], axis=1, kind="stable")]
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.arange(order.shape[1]), axis=1)
    return places
