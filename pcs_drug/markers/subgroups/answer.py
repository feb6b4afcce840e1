"""The steps from a study's findings to the markers of its subgroups.

1. `subgroups_of`: the tissues and genotypes.
2. `search_subgroups`: new leads within each, against shuffles of them all.
3. `stronger_somewhere`, `excluding_a_driver`: the findings of all lines that may really belong to one.
4. `contrasted`: each lead there and elsewhere. One that acts alike everywhere is dropped.
5. `Rates`: one false discovery rate for the rest, each in its best subgroup.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pcs_drug.errors import InputError
from pcs_drug.markers.contributions import filled, residual_leads
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.search.error_rate import Rates, with_interval
from pcs_drug.markers.search.stepwise import SAME_SIGNAL, VISIBLE
from pcs_drug.markers.shadows import Standing
from pcs_drug.markers.short_list import ShortList
from pcs_drug.markers.subgroups.contrasts import contrasted, difference_p, excluding_a_driver, stronger_somewhere
from pcs_drug.markers.subgroups.groups import FEWEST_LINES, Subgroup, subgroups_of
from pcs_drug.markers.subgroups.searching import search_subgroups, used_comparisons

METHOD = (
    f"The search is repeated within each tissue of at least {FEWEST_LINES} lines, and within the carriers and the wild "
    "type of the commonest drivers. A marker is listed if it acts more there than elsewhere, or shows only there. The "
    "list has its own false discovery rate, which allows for all these subgroups."
)
#: The z of a one-sided p-value of 0.05.
_SHOWS = 1.645
_COLUMNS = {
    **dict.fromkeys(["drug", "view", "feature", "within", "direction"], str),
    **dict.fromkeys(["effect", "lower", "upper", "effect_elsewhere"], float),
    "n_lines": int,
    **dict.fromkeys(["q_value", "lower_elsewhere", "upper_elsewhere", "p_difference", "carriers"], float),
    **dict.fromkeys(["kind", "reason", "adjustment", "also_fixed", "units"], str),
}


def subgroups(discovery: Discovery) -> pd.DataFrame:
    """Return `Study.subgroups`."""
    return Subgroups.of(discovery).table()


class Subgroups:
    """The markers of a study's subgroups.

    Attributes
    ----------
    groups
        The subgroups that were searched.
    signals
        A statement for each marker, as in `Discovery.signals`, with the position of its ``subgroup``.
    """

    @classmethod
    def of(cls, discovery: Discovery) -> "Subgroups":
        return remembered(discovery.grid, ("subgroups", discovery), lambda: cls(discovery))

    def __init__(self, discovery: Discovery) -> None:
        self.discovery = discovery
        self.groups: list[Subgroup] = subgroups_of(discovery.comparisons, discovery.views)
        if not self.groups:
            raise InputError(
                f"There is no subgroup to search. That takes a tissue, or a genotype, with {FEWEST_LINES} lines and "
                "some others to set it against. Tissues come from the samples' 'tissue' column, and genotypes from a "
                "table of mutations."
            )
        #: By view, the number of drugs that were searched. One whose findings were tested too counts twice.
        self._searched: dict[str, int] = {}
        parts = [part for name in discovery.searches for part in self._leads_in(name) if len(part)]
        self.signals = self._passing(pd.concat(parts, ignore_index=True)) if parts else pd.DataFrame()

    def table(self) -> pd.DataFrame:
        """Put the `signals` into words."""
        if self.signals.empty:
            return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
        signals = self.discovery.named(self.signals)
        comparisons = self.discovery.comparisons
        rows = list(signals.itertuples())
        names = {name: view.levels.features for name, view in self.discovery.views.items()}
        table = signals.assign(
            feature=[str(names[row.view][row.column]) for row in rows],
            within=[self.groups[row.subgroup].name for row in rows],
            kind=[self.groups[row.subgroup].kind for row in rows],
            direction=[comparisons.direction(row.effect, row.comparison) for row in rows],
            p_difference=difference_p(signals),
            adjustment=[comparisons.labels[comparisons[row.comparison]][0] for row in rows],
            also_fixed=[", ".join(names[row.view][list(row.given)]) for row in rows],
            units=[comparisons.units(row.comparison) for row in rows],
        )
        return table[list(_COLUMNS)].astype(_COLUMNS)

    def _leads_in(self, name: str) -> Iterator[pd.DataFrame]:
        """Yield a view's leads that belong to a subgroup, with the number that chance is ``expected`` to give."""
        found, signals = self.discovery.searches[name], self.discovery.signals
        view = found.view
        groups = self.groups
        self._searched[name] = len(found.searched.drugs)
        new = search_subgroups(found, groups, self._held_in(name))
        new = contrasted(view, groups, new[new["expected"] <= self._hopeless])
        if len(new):
            differs = new["z_difference"] >= _SHOWS
            is_faint = ~(new["z_elsewhere"] >= _SHOWS) & ~(new["effect_elsewhere"] / new["effect"] >= 0.5)
            yield new[differs | is_faint].assign(view=name, is_hidden=False)

        findings = signals[(signals["view"] == name) & (signals["scope"] == "specific")]
        if findings.empty:
            return
        comparison = used_comparisons(view.comparisons)[-1]
        self._searched[name] += findings["drug"].nunique()
        stronger = contrasted(view, groups, stronger_somewhere(view, groups, findings, comparison))
        if len(stronger):
            expected = np.nan_to_num(difference_p(stronger), nan=1) * stronger["n_tests"]
            yield stronger.assign(expected=expected, view=name, is_hidden=False)
        apart = contrasted(view, groups, excluding_a_driver(view, groups, findings, comparison))
        if len(apart):
            hidden = apart[(apart["z_hidden"] >= VISIBLE) & ~(apart["z_elsewhere"] >= _SHOWS)]
            yield hidden.assign(expected=hidden["expected"] * len(groups), view=name, is_hidden=True)

    @property
    def _hopeless(self) -> float:
        """A lead with a higher ``expected`` could pass only if the drugs had more than one each, in every view."""
        return self.discovery.alpha or 1

    def _held_in(self, name: str) -> dict[int, np.ndarray]:
        """Return, by drug, the levels of its findings in a view. Unless that has events, add its other reasons too."""
        discovery = self.discovery
        judged = ShortList.of(discovery).judged
        is_reason = (judged["standing"] <= Standing.ADDS) & (not discovery.views[name].levels.is_event.any())
        findings = judged[(judged["scope"] == "specific") & ((judged["view"] == name) | is_reason)]
        levels = np.zeros((len(discovery.comparisons.known), len(findings)))
        levels[discovery.comparisons.lines] = residual_leads(discovery.views, findings)
        return {drug: filled(levels[:, rows]) for drug, rows in findings.groupby("drug").indices.items()}

    def _passing(self, leads: pd.DataFrame) -> pd.DataFrame:
        leads["expected"] = with_interval(leads["expected"].to_numpy(float), leads["interval_p"].to_numpy())
        leads = leads[leads["expected"] <= self._hopeless].sort_values("expected", kind="stable")
        leads = leads.drop_duplicates(["drug", "view", "column", "subgroup"])
        leads = leads[~self._are_repeats(leads)]
        expected = {name: leads.loc[leads["view"] == name, "expected"].to_numpy() for name in self._searched}
        rates = Rates(expected, self._searched)
        leads = leads.assign(q_value=np.nan)
        for name, values in expected.items():
            leads.loc[leads["view"] == name, "q_value"] = np.minimum(rates.q_values(name, values), 1)
        leads["q_value"] = np.maximum(leads["q_value"], leads["interval_p"])
        leads["reason"] = np.select(
            [leads["is_hidden"], leads["z_difference"] >= _SHOWS],
            ["It seldom occurs beside this driver, and is clearer without it.", "It acts more here than elsewhere."],
            "It shows only here, though an effect elsewhere is not ruled out.",
        )
        passed = leads[leads["q_value"] <= (self.discovery.alpha or 1)]
        return passed.sort_values(["drug", "q_value"], kind="stable", ignore_index=True)

    def _are_repeats(self, leads: pd.DataFrame) -> np.ndarray:
        """Mark the leads whose signal the drug already has, more clearly, in a subgroup with some of the same lines."""
        lines = self.discovery.comparisons.lines
        inside = np.array([each.inside[lines] for each in self.groups])
        levels = np.nan_to_num(residual_leads(self.discovery.views, leads))
        subgroup, is_hidden = leads["subgroup"].to_numpy(), leads["is_hidden"].to_numpy(bool)
        repeats = np.zeros(len(leads), dtype=bool)
        for rows in leads.groupby(["drug", "view"]).indices.values():
            rows = rows[~is_hidden[rows]]  # each of those is a statement about its own driver
            for place, row in enumerate(rows):
                for earlier in rows[:place][~repeats[rows[:place]]]:
                    a, b = levels[np.ix_(inside[subgroup[row]] & inside[subgroup[earlier]], [row, earlier])].T
                    repeats[row] |= (a @ b) ** 2 > SAME_SIGNAL**2 * (a @ a) * (b @ b)
        return repeats
