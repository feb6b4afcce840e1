"""The evidence on every feature for every drug: packed for the page's search, and read for each drug's near miss."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.markers.evidence import FeatureEvidence, Reason
from pcs_drug.report.found import Found
from pcs_drug.report.packing import packed
from pcs_drug.wording import p_value

#: Of more pairs of a drug and a feature, the page holds each drug's strongest. A pair takes one or two bytes.
MOST_PAIRS = 3_000_000
_FEWEST_KEPT = 100
_CELLS_AT_ONCE = 1_000_000
_DRUGS_AT_ONCE = 96
_NO_CORRELATION = -128
_TYPES = {"step": "i4", "correlation": "i1", "q": "u2", "reason": "u1", "finding": "i4"}


class NearMiss(NamedTuple):
    """The feature that came closest to being a finding, without being one."""

    q_value: float
    p_value: float
    view: str
    feature: str
    direction: str
    comparison: int


class EveryFeatureEvidence:
    """Judges every feature for these ``drugs``, a few drugs at a time.

    Attributes
    ----------
    near_misses
        By drug, for those that have one.
    kept
        By view, how many of each drug's features the page holds.
    q_values
        The distinct q-values, to two significant digits or as they are printed, each with its place.
    """

    def __init__(self, found: Found, drugs: tuple[str, ...]) -> None:
        self._found = found
        self.near_misses: dict[str, NearMiss] = {}
        self.kept: dict[str, int] = {}
        self.q_values: dict[tuple[str, float | None], int] = {}
        self._parts: dict[tuple[str, str], list[np.ndarray]] = defaultdict(list)
        pairs = len(drugs) * sum(len(levels.features) for levels in found.levels.values())
        for view, levels in found.levels.items():
            width = len(levels.features)
            self.kept[view] = min(width, max(_FEWEST_KEPT, width * MOST_PAIRS // max(pairs, 1)))
            step = min(1 + _CELLS_AT_ONCE // max(width, 1), _DRUGS_AT_ONCE)
            for start in range(0, len(drugs), step):
                some = drugs[start : start + step]
                evidence = found.discovery.evidence(view, some)
                self._note_near_misses(view, some, evidence)
                self._keep(view, some, evidence)

    def packed(self, view: str) -> dict[str, str]:
        """Return a view's (drugs, kept features) arrays. A feature is given by its ``step`` from the one before."""
        return {name: packed(np.concatenate(self._parts[view, name]), dtype) for name, dtype in _TYPES.items()}

    def _note_near_misses(self, view: str, drugs: tuple[str, ...], evidence: FeatureEvidence) -> None:
        comparisons = self._found.discovery.comparisons
        for row, drug in enumerate(drugs):
            columns = np.flatnonzero(evidence.reason[row] == Reason.TOO_WEAK)
            if not len(columns):
                continue
            at = row, columns[np.argmin(evidence.rank[row, columns])]
            miss = NearMiss(
                q_value=evidence.q_value[at],
                p_value=evidence.p_value[at],
                view=view,
                feature=str(evidence.features[at[1]]),
                direction=comparisons.direction(evidence.effect[at], evidence.comparison[at]),
                comparison=evidence.comparison[at],
            )
            self.near_misses[drug] = min(miss, self.near_misses.get(drug, miss))

    def _keep(self, view: str, drugs: tuple[str, ...], evidence: FeatureEvidence) -> None:
        comparisons = self._found.discovery.comparisons
        signs = np.array([comparisons.signs[each.response] for each in comparisons.labels])
        kept = evidence.rank <= self.kept[view]
        columns = np.nonzero(kept)[1].reshape(len(drugs), -1)
        correlation = evidence.correlation[kept] * signs[evidence.comparison[kept]]
        arrays = {
            "step": np.diff(columns, prepend=0).ravel(),
            "correlation": np.nan_to_num(np.rint(100 * correlation), nan=_NO_CORRELATION),
            "q": self._places_of(evidence.q_value[kept]),
            "reason": evidence.reason[kept],
            "finding": self._numbers(view, drugs, evidence)[kept],
        }
        for name, values in arrays.items():
            self._parts[view, name].append(values.astype(_TYPES[name]))

    def _places_of(self, q_values: np.ndarray) -> np.ndarray:
        codes, distinct = pd.factorize(q_values, use_na_sentinel=False)
        rounded = ((p_value(q), None if np.isnan(q) else float(f"{q:.2g}")) for q in distinct)
        return np.array([self.q_values.setdefault(each, len(self.q_values)) for each in rounded], int)[codes]

    def _numbers(self, view: str, drugs: tuple[str, ...], evidence: FeatureEvidence) -> Any:
        """Return the number, from 1, of the finding that each feature leads or stands in for, or 0."""
        findings = self._found.table[self._found.table["view"] == view]
        general = findings[findings["scope"] == "general"]
        by_feature = pd.Series(general.index + 1, general["feature"]).groupby(level=0).first()
        findings = findings[findings["drug"].isin(drugs)]
        by_rank = np.zeros((len(drugs), 1 + evidence.finding.max(initial=0)), dtype=int)
        by_rank[pd.Index(drugs).get_indexer(findings["drug"]), findings["rank"]] = findings.index + 1
        numbers = np.take_along_axis(by_rank, evidence.finding, axis=1)
        elsewhere = by_feature.reindex(evidence.features, fill_value=0).to_numpy()
        return np.where(evidence.reason == Reason.GENERAL_ELSEWHERE, elsewhere, numbers)
