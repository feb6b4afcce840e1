"""Tell a drug's distinct reasons from their shadows, by judging each finding with the stronger ones held fixed.

A feature measures its cause with error, so holding it fixed takes away only a part of what it casts on its correlates.
With a reliability of one half, it takes half (Spearman 1904). So a finding is distinct only if it would still be one
with twice as much taken away.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.design import unit_means
from pcs_drug.engine.worker import isolated
from pcs_drug.markers.contributions import contributions
from pcs_drug.markers.discovery import Discovery

#: The least share of a feature's variance that is taken to be its cause's.
_RELIABILITY = 0.5
#: A finding that is not distinct is a shadow if a stronger one takes away this share of it.
_SHADOWED = 0.25
#: It takes more for copy number, which is in the DNA, and for a gene that is a finding in two views, if it adds.
_SHADOWED_IF_ANCHORED = 0.5
#: A level accounts for an event only if it takes away this share.
_ACCOUNTS_FOR_AN_EVENT = 0.75
#: A finding that keeps this share of its t keeps its q-value. Unrelated terms move a t by about as much.
_UNCHANGED = 0.95
#: Views that share fewer lines cannot be set against each other.
_FEWEST_SHARED = 10
_USUAL_RATE = 0.1


class Partial(NamedTuple):
    """A finding with some others held fixed."""

    t: float
    error: float  #: the standard error of its sum of products with the response
    cast: float  #: what they take away of that sum


class Products(NamedTuple):
    """One finding's sums of products, in its own comparison and on its own lines."""

    gram: np.ndarray  #: of its level, the response, and then each of the drug's findings
    freedom: float
    sign: float  #: of its effect on that response

    @property
    def whole(self) -> float:
        """Its sum of products with the response, which is positive in its own direction."""
        return self.sign * self.gram[0, 1]

    def given(self, others: list[int]) -> Partial:
        """Hold fixed the findings at these places among the drug's."""
        held = np.array(others, dtype=np.intp) + 2
        left = self.gram[:2, :2]
        if len(held):
            cross = self.gram[held, :2]
            left = left - cross.T @ np.linalg.lstsq(self.gram[np.ix_(held, held)], cross, rcond=1e-9)[0]
        after = self.sign * left[0, 1]
        if left[0, 0] <= 1e-6 * self.gram[0, 0]:
            return Partial(0, np.inf, self.whole)
        unexplained = max(left[0, 0] * left[1, 1] - after**2, 1e-12 * left[0, 0] * self.gram[1, 1], 1e-300)
        error = np.sqrt(unexplained / max(self.freedom - len(held) - 1, 1))
        return Partial(after / error, error, max(self.whole - after, 0))

    def taken(self, other: int) -> float:
        """Return the share of its covariance with the response that one other finding takes away."""
        return min(self.given([other]).cast / self.whole, 1) if self.whole > 0 else 0.0


class Standing(IntEnum):
    """What a finding adds to the drug's stronger ones."""

    DISTINCT = 0  #: it would be a finding even if they cast twice as much on it
    ADDS = 1  #: it is still a finding with them held fixed
    TOO_LITTLE = 2  #: it is not, though none of them accounts for it
    JOINS = 3  #: it is the shadow of one, or is about the same gene


class Judgment(NamedTuple):
    """Where one finding belongs. Findings go by their labels."""

    finding: int
    standing: Standing
    lead: int  #: of its reason, which is the finding itself unless it joins another
    taken: float  #: the share of its covariance with the response that this lead takes away
    q_given_others: float = np.nan  #: of a lead, with the drug's other distinct reasons held fixed
    #: Its t in that case or, if it is less, the one by which it is distinct. Infinite if it has lost nothing.
    own_t: float = np.nan
    own_expected: float = np.nan  #: the number of leads with that much evidence that chance gives a drug


def judge(discovery: Discovery, findings: pd.DataFrame) -> pd.DataFrame:
    """Sort each drug's findings into reasons, and return a `Judgment` for each under the same index.

    ``findings`` are rows like those of `Discovery.signals`, from any views, with the ``gene_key`` of each one's gene
    or None, and whether that gene is ``corroborated`` by a finding in another view.
    """
    rows: list[Judgment] = []
    with isolated():  # not a digit may depend on the number of threads
        products = dict(_products(discovery, findings)) if len(findings) else {}
        for _, of_drug in findings.groupby("drug"):
            rows += _Drug(discovery, of_drug, [products[label] for label in of_drug.index]).judged()
    table = pd.DataFrame(rows, columns=Judgment._fields).astype(Judgment.__annotations__ | {"standing": int})
    return table.set_index("finding").loc[findings.index]


class _Drug:
    """One drug's findings, which are known here by their places."""

    def __init__(self, discovery: Discovery, findings: pd.DataFrame, products: list[Products]) -> None:
        self._discovery = discovery
        self._products = products
        self._rows = list(findings.itertuples())
        self._lead: dict[int, int] = {}
        self._standing: dict[int, Standing] = {}
        self._distinct_by: dict[int, float] = {}

    def judged(self) -> Iterator[Judgment]:
        for place in self._order():
            self._standing[place], self._lead[place] = self._stand(place)
        for place, lead in self._lead.items():
            row, products = self._rows[place], self._products[place]
            if lead != place:
                yield Judgment(row.Index, Standing.JOINS, self._rows[lead].Index, products.taken(lead))
                continue
            others = self._held_against(place, Standing.DISTINCT)
            t = products.given(others).t if others else np.inf
            own_t = min(t, self._distinct_by.get(place, np.inf))
            expected = self._expected(place, own_t)
            own_t = own_t if expected > row.expected else np.inf
            yield Judgment(row.Index, self._standing[place], row.Index, 0.0, self._q_value(place, t), own_t, expected)

    def _stand(self, place: int) -> tuple[Standing, int]:
        """Return a finding's standing among those that have been judged, and its lead."""
        row, products = self._rows[place], self._products[place]
        leads = [each for each, lead in self._lead.items() if each == lead]
        for lead in leads:
            if row.corroborated and row.gene_key == self._rows[lead].gene_key:
                return Standing.JOINS, lead
        held = self._held_against(place, Standing.ADDS)
        for lead in leads:
            if self._is_event(place) and lead not in held and products.taken(lead) >= _ACCOUNTS_FOR_AN_EVENT:
                return Standing.JOINS, lead
        if not held:
            return Standing.DISTINCT, place
        alpha = self._discovery.alpha or _USUAL_RATE
        nearest = max(held, key=products.taken)
        partial = products.given(held)
        hidden = products.given([nearest]).cast * (1 / _RELIABILITY - 1)
        t_beyond = partial.t - hidden / partial.error
        if self._q_value(place, t_beyond) <= alpha:
            self._distinct_by[place] = np.inf if row.corroborated else t_beyond
            return Standing.DISTINCT, place
        adds = self._q_value(place, partial.t) <= alpha
        is_anchored = adds and (row.corroborated or self._discovery.genes.holds_copy_number[row.view])
        if products.taken(nearest) >= (_SHADOWED_IF_ANCHORED if is_anchored else _SHADOWED):
            return Standing.JOINS, nearest
        return Standing.ADDS if adds else Standing.TOO_LITTLE, place

    def _held_against(self, place: int, least: Standing) -> list[int]:
        """Return the other leads of at least this standing that are held fixed to judge a finding.

        An event is in the DNA, and levels may be the way in which it acts, so only events are held against it. Nor
        does a marker of general sensitivity take anything from one that is particular to the drug.
        """
        is_general = self._rows[place].scope == "general"
        return [
            other
            for other, standing in self._standing.items()
            if other != place and standing <= least
            if self._is_event(other) or not self._is_event(place)
            if is_general or self._rows[other].scope != "general"
        ]

    def _order(self) -> list[int]:
        """Return the places by correlation, in which a cause beats its shadows on however few lines.

        Few lines must not win by chance, so it is less its standard error. Each view keeps the order of its search.
        """
        ceilings: dict[tuple[str, str], float] = {}
        keys = []
        for row in self._rows:
            size = abs(row.correlation) - (1 - row.correlation**2) / np.sqrt(row.n_lines)
            ceilings[row.view, row.scope] = min(size, ceilings.get((row.view, row.scope), 1))
            keys.append((row.scope == "general", -round(ceilings[row.view, row.scope], 6)))
        return sorted(range(len(keys)), key=keys.__getitem__)

    def _is_event(self, place: int) -> bool:
        return not np.isnan(self._rows[place].carriers)

    def _expected(self, place: int, t: float) -> float:
        """Return a finding's `Null.expected` if it had this t. Its surprisal goes with t², as a Gaussian's does."""
        row = self._rows[place]
        stated = abs(row.correlation) * np.sqrt(self._products[place].freedom / max(1 - row.correlation**2, 1e-12))
        if t >= _UNCHANGED * stated:
            return row.expected
        lost = row.surprisal * (1 - (max(t, 0) / stated) ** 2)
        return max(float(self._discovery.searches[row.view].searched.null.expected(row.score - lost)), row.expected)

    def _q_value(self, place: int, t: float) -> float:
        row = self._rows[place]
        expected = self._expected(place, t)
        if expected == row.expected:
            return row.q_value
        return max(float(self._discovery.rates.q_values(row.view, np.array(expected))), row.q_value)


def _products(discovery: Discovery, findings: pd.DataFrame) -> Iterator[tuple[int, Products]]:
    comparisons = discovery.comparisons
    terms = np.zeros((len(comparisons.known), len(findings)))
    terms[comparisons.lines] = contributions(discovery.views, findings)
    of_drug = findings.groupby("drug").indices
    for name, in_view in findings.assign(given=[()] * len(findings)).groupby("view"):
        view = discovery.views[name]
        shared = {other: np.isin(view.lines, each.lines).sum() for other, each in discovery.views.items()}
        can_be_held = (findings["view"].map(shared) >= min(_FEWEST_SHARED, len(view.lines))).to_numpy()
        by_unit = unit_means(comparisons.designs[0].by_unit(view.lines)[1], terms[view.lines] * can_be_held).T
        for comparison, part in view.by_comparison(in_view):
            pairs = view.pairs(comparison, part)
            for row, signal in enumerate(part.itertuples()):
                projection = pairs.projection.rows(np.array([row]))
                values = np.vstack([pairs.x[row], pairs.y[row], by_unit[of_drug[signal.drug]]])
                left = projection.residuals(values[None])[0]
                sign = signal.sign * comparisons.signs[comparison.response]
                yield signal.Index, Products(left @ left.T, float(projection.freedom[0]), sign)
