"""Which gene a finding is about: those that the data cannot tell apart, and what the other tables say of each."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pcs_drug.data.kinds import COPY_NUMBER
from pcs_drug.engine.worker import isolated
from pcs_drug.markers.contributions import residual_leads, residual_levels, residual_responses
from pcs_drug.markers.search.stepwise import SAME_SIGNAL
from pcs_drug.markers.view import MarkerView

#: A stand-in may give a finding its name if it has this share of the lead's z.
_NEARLY_AS_STRONG = 0.8
#: Genes whose copy numbers correlate so strongly are gained and lost together: they are one region.
_ONE_REGION = 0.9
#: Another table confirms a gene at this one-sided p-value, divided among a finding's candidates in that table.
_CONFIRMS = 0.01
#: The confirming feature must also follow the lead, with this z.
_FOLLOWS_THE_LEAD = 2.33
_PAIRS_AT_ONCE = 2000
_FEATURES_SAMPLED = 40


class Candidate(NamedTuple):
    """A gene that a finding may be about."""

    gene: str
    column: int  #: the feature of the finding's view that measures it
    sign: int  #: that feature's direction on the first response
    is_lead: bool
    evidence: float  #: the sum of its z² in the finding's view and in those that confirm it
    confirmed_in: tuple[str, ...] = ()


class FindingGenes:
    """The candidates of a study's signals. The data alone decide here, and no annotation of the drugs.

    Parameters
    ----------
    views, signals
        Those of a `Discovery`. A finding is known by its label in the index of ``signals``.
    """

    def __init__(self, views: Mapping[str, MarkerView], signals: pd.DataFrame) -> None:
        self._views = views
        self._signals = signals
        self.holds_copy_number = {name: _holds_copy_number(views[name]) for name in signals["view"].unique()}

    @cached_property
    def candidates(self) -> dict[int, list[Candidate]]:
        """By finding, the likeliest first: that which the most tables confirm, and then that with the most evidence."""
        found = {signal.Index: self._in_its_view(signal) for signal in self._signals.itertuples()}
        with isolated():  # no name may depend on the number of threads
            for name, view in self._views.items():
                for finding, place, z in self._confirmed_by(view, found):
                    each = found[finding][place]
                    found[finding][place] = each._replace(
                        evidence=each.evidence + z * z, confirmed_in=(*each.confirmed_in, name)
                    )
        return {finding: sorted(each, key=_likeliest_first) for finding, each in found.items()}

    def likeliest(self, finding: int) -> Candidate | None:
        """Return a finding's gene. None if its lead names none, or several that no other table tells apart."""
        candidates = self.candidates[finding]
        of_the_lead = [each for each in candidates if each.is_lead]
        if candidates and candidates[0].confirmed_in:
            return candidates[0]
        return of_the_lead[0] if len(of_the_lead) == 1 else None

    def region(self, signal: Any) -> np.ndarray:
        """Return the column of a signal's lead and, in copy number, those that are gained and lost with it."""
        if not self.holds_copy_number[signal.view]:
            return np.array([signal.column])
        return np.append(signal.column, signal.alike.columns[signal.alike.correlations >= _ONE_REGION])

    @cached_property
    def keys(self) -> pd.Series:
        """Each finding's `likeliest` gene in capitals, or None."""
        genes = map(self.likeliest, self._signals.index)
        return pd.Series([gene and gene.gene.upper() for gene in genes], self._signals.index, dtype=object)

    def same_gene(self) -> pd.Series:
        """List, for each finding, the drug's findings on the same gene in other views."""
        links = dict.fromkeys(self._signals.index, "")
        named = self._signals[["drug", "view", "feature"]].assign(gene=self.keys).dropna()
        shared = named[named.duplicated(["drug", "gene"], keep=False)]
        for _, findings in shared.groupby(["drug", "gene"]):
            rows = list(findings.itertuples())
            for row in rows:
                links[row.Index] = ", ".join(f"{each.feature} ({each.view})" for each in rows if each.view != row.view)
        return pd.Series(links, dtype=object)

    def leading_elsewhere(self, view: str, drugs: np.ndarray) -> np.ndarray:
        """Mark a view's (drugs, features) whose gene is that of one of the drug's leads in another view."""
        levels = self._views[view].levels
        signals = self._signals
        marked = np.zeros((len(drugs), len(levels.features)), dtype=bool)
        for signal in signals[(signals["view"] != view) & signals["drug"].isin(drugs)].itertuples():
            for gene in self._views[signal.view].levels.genes(signal.column):
                marked[np.argmax(drugs == signal.drug), levels.columns_of_gene.get(gene.upper(), [])] = True
        return marked

    def _in_its_view(self, signal: Any) -> list[Candidate]:
        levels = self._views[signal.view].levels
        alike = signal.alike
        close = (alike.strengths >= _NEARLY_AS_STRONG) & (np.abs(alike.correlations) >= SAME_SIGNAL)
        if self.holds_copy_number[signal.view]:
            close &= alike.correlations >= _ONE_REGION
        z = signal.correlation * np.sqrt(signal.n_lines)
        features = [(signal.column, 1.0, 1.0), *zip(*(each.tolist() for each in alike.only(close)), strict=True)]
        found: dict[str, Candidate] = {}
        for column, r, strength in features:
            sign = signal.sign if r > 0 else -signal.sign
            for gene in levels.genes(column):
                candidate = Candidate(gene, column, sign, column == signal.column, (z * min(strength, 1)) ** 2)
                found.setdefault(gene.upper(), candidate)
        return list(found.values())

    def _confirmed_by(self, view: MarkerView, found: dict[int, list[Candidate]]) -> Iterator[tuple[int, int, float]]:
        """Yield the finding, the place and the z of each candidate that a feature of this view confirms.

        It does if it goes with the response, and with the finding's lead, in ways that agree.
        """
        others = self._signals[[_is_another_table(view, self._views[name]) for name in self._signals["view"]]]
        rows = [
            (finding, place, column)
            for finding in others.index
            for place, candidate in enumerate(found[finding] if len(found[finding]) > 1 else ())
            for column in view.levels.columns_of_gene.get(candidate.gene.upper(), ())
        ]
        if not rows:
            return
        tests = pd.DataFrame(rows, columns=["finding", "place", "column"])
        columns, at = np.unique(tests["column"], return_inverse=True)
        x = residual_levels(view, columns).T
        rows_of = self._signals.index.get_indexer(tests["finding"])
        signals = self._signals.iloc[rows_of]
        with_response = _z(x, at, residual_responses(view.comparisons).T, signals["drug"].to_numpy())
        with_lead = _z(x, at, self._leads, rows_of) * signals["sign"].to_numpy() * np.sign(with_response)
        bar = -ndtri(_CONFIRMS / tests.groupby("finding")["place"].transform("size"))
        tests["z"] = np.abs(with_response)
        passed = tests[(tests["z"] >= bar) & (with_lead >= _FOLLOWS_THE_LEAD)]
        for (finding, place), z in passed.groupby(["finding", "place"])["z"].max().items():
            yield finding, place, z

    @cached_property
    def _leads(self) -> np.ndarray:
        return residual_leads(self._views, self._signals).T


def _z(x: np.ndarray, x_rows: np.ndarray, y: np.ndarray, y_rows: np.ndarray) -> np.ndarray:
    """Return r √n for pairs of rows of (rows, lines) residuals, on the lines that have both."""
    z = np.empty(len(x_rows))
    for start in range(0, len(z), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        a, b = x[x_rows[part]], y[y_rows[part]]
        absent = np.isnan(a + b)
        a[absent] = b[absent] = 0
        ab, aa, bb = (np.einsum("ij,ij->i", *pair) for pair in ((a, b), (a, a), (b, b)))
        z[part] = ab * np.sqrt((~absent).sum(axis=1) / np.maximum(aa * bb, 1e-300))
    return z


def _likeliest_first(candidate: Candidate) -> tuple[int, float]:
    return -len(candidate.confirmed_in), -round(candidate.evidence, 4)


def _is_another_table(view: MarkerView, other: MarkerView) -> bool:
    grid = view.comparisons.grid
    return set(grid.view(view.levels.view).tables).isdisjoint(grid.view(other.levels.view).tables)


def _holds_copy_number(view: MarkerView) -> bool:
    """Tell whether a view's name says so, or most of its features have a near twin, as neighbouring genes do."""
    levels, space = view.levels, view.space
    if levels.sets is not None or levels.is_event[space.testable].all():
        return False
    if COPY_NUMBER.search(levels.name):
        return True
    testable = np.flatnonzero(space.testable)
    x = space.features[0].x
    sample = testable[:: max(len(testable) // _FEATURES_SAMPLED, 1)]
    twins = (x[sample] @ x.T >= _ONE_REGION).sum(axis=1) - 1
    return bool(np.median(twins) >= 2)
