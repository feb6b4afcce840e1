"""The short list: each drug's findings from all views, merged into a few distinct reasons under their usual names."""

from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from pcs_drug.data.labels import feature_label
from pcs_drug.errors import InputError
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.grade import GRADES, by_evidence, lower_of
from pcs_drug.markers.naming import Name, name_of, region_of
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.search.error_rate import Rates
from pcs_drug.markers.shadows import Standing, judge
from pcs_drug.markers.targets import annotated_targets

METHOD = (
    "A drug's findings from all tables are judged in turn, each with the stronger ones held fixed. One that is about "
    "the same gene as a stronger one, or is only its shadow, joins it as supporting evidence."
)
LENGTH = 5
#: A distinct reason whose finding has this q-value is listed however long the list is.
_SURE = 0.001
#: A drug's list may take so many of the general findings that stand under other drugs.
_GENERAL_A_DRUG = 3
_COLUMNS = {
    **{"drug": str, "rank": int},
    **dict.fromkeys(["marker", "direction", "grade"], str),
    "q_value": float,
    **dict.fromkeys(["features", "views", "view", "feature"], str),
    **dict.fromkeys(["effect", "lower", "upper"], float),
    **dict.fromkeys(["units", "evidence", "scope", "gene", "region", "named_because"], str),
}
_SUPPORT = ["drug", "rank", "marker", "grade", "role", "view", "feature", "finding", "direction", "q_value"]
_SUPPORT += ["effect", "lower", "upper", "units", "is_event", "region"]


class ShortList:
    """The markers of a `Discovery`. Only `table` and `support` need the grades, and so the fits."""

    @classmethod
    def of(cls, discovery: Discovery, n: int | None = LENGTH) -> "ShortList":
        if not (n is None or (isinstance(n, Integral) and n >= 1)):
            raise InputError(f"n must be a whole number of at least 1, or None for all; got {n!r}.")
        return remembered(discovery.grid, ("short list", discovery, n), lambda: cls(discovery, n))

    def __init__(self, discovery: Discovery, n: int | None) -> None:
        self.discovery = discovery
        self._n = n

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The rows of `Discovery.signals`, and a general one again for other drugs that it marks, as `judge` has them.

        ``signal`` is the label in ``signals``.
        """
        return remembered(self.discovery.grid, ("reasons", self.discovery), lambda: _judged(self.discovery))

    @cached_property
    def leads(self) -> pd.DataFrame:
        """The rows of `judged` that lead a listed marker, by drug and ``rank``, with the fields of their `Name`.

        The ``column`` and ``sign`` of the feature that bears the name are ``named_column`` and ``named_sign``.
        """
        grid = self.discovery.grid
        judged = self.judged
        leads = judged[judged["standing"] != Standing.JOINS]
        enough = np.where(leads["corroborated"], Standing.ADDS, Standing.DISTINCT)
        is_doubtful = (leads["standing"] > enough) | (leads["q_given_others"] > self._alpha)
        leads = leads.assign(is_doubtful=is_doubtful, is_general=leads["scope"] == "general")
        leads = leads.sort_values(["drug", "is_general", "is_doubtful", "q_given_others", "q_value"], kind="stable")
        if self._n is not None:
            leads = leads[_listed(leads, self._n, self._alpha)]
        targets = annotated_targets(grid)
        names = []
        signals = {signal.Index: signal for signal in self.discovery.signals.itertuples()}
        for drug, of_drug in leads.groupby("drug"):
            genes = {gene for target in targets.get(grid.arrays.drugs[drug], ()) for gene in target.genes}
            in_use = set(of_drug["gene_key"].dropna())
            for lead in of_drug.itertuples():
                names.append(name_of(self.discovery, signals[lead.signal], genes, in_use - {lead.gene_key}))
                in_use.add(names[-1].gene.upper())
        named = pd.DataFrame(names, leads.index, Name._fields)
        named = named.rename(columns={"column": "named_column", "sign": "named_sign"})
        return leads.join(named).assign(rank=leads.groupby("drug").cumcount() + 1)

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row for each finding of each listed marker, the lead first.

        ``role`` is ``lead``, ``same gene`` or ``shadow``. The other columns are those of `judged`, but for the
        marker's ``rank`` and name.
        """
        leads = self.leads
        members = self.judged[self.judged["lead"].isin(leads.index)]
        of_lead = leads.loc[members["lead"]].set_axis(members.index)
        same_gene = members["gene_key"].notna() & (members["gene_key"] == of_lead["gene_key"])
        order = np.select([members["lead"] == members.index, same_gene], [0, 1], 2)
        roles = np.array(["lead", "same gene", "shadow"], dtype=object)[order]
        members = members.assign(rank=of_lead["rank"], marker=of_lead["marker"], order=order, role=roles)
        return members.sort_values(["drug", "rank", "order", "q_value"], kind="stable").drop(columns="order")

    def table(self) -> pd.DataFrame:
        """Return `Study.markers`."""
        support: dict[tuple[str, int], list[Any]] = {}
        for row in self.support().itertuples():
            support.setdefault((row.drug, row.rank), []).append(row)
        rows = [_row(lead, each) for lead, each in zip(self.leads.itertuples(), support.values(), strict=True)]
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    def support(self) -> pd.DataFrame:
        """Return the `members` for reading, with each marker's ``grade``.

        Each is shown as the ``feature`` that bears its name, with that feature's ``direction`` and ``effect``, beside
        the ``finding`` that it stands in for. A lead's ``q_value`` is its marker's.
        """
        members = self._named_members
        comparisons = self.discovery.comparisons
        of_findings = self.discovery.findings()["grade"][members["signal"]].set_axis(members.index)
        of_genes = of_findings.map(GRADES.index)[members["role"] != "shadow"].groupby(members["lead"]).min()
        grades = pd.Series(_grades(self.leads, of_genes[self.leads.index].to_numpy(int)), self.leads.index)
        table = self.discovery.named(members).assign(
            direction=list(map(comparisons.direction, members["effect"], members["comparison"])),
            grade=members["lead"].map(grades),
            q_value=members["q_given_others"].fillna(members["q_value"]),
        )
        return table[_SUPPORT].reset_index(drop=True)

    @property
    def _alpha(self) -> float:
        return self.discovery.alpha or 0.1

    @cached_property
    def _named_members(self) -> pd.DataFrame:
        """The `members`, each as its feature for the marker's gene, or else for its own likeliest.

        A stand-in is measured in its lead's place, so that no name stands beside another feature's effect.
        """
        members = self.members
        genes = self.discovery.genes
        leads = self.leads.loc[members["lead"]]
        columns, regions = [], []
        for member, lead in zip(members.itertuples(), leads.itertuples(), strict=True):
            namesakes = (each for each in genes.candidates[member.signal] if each.gene.upper() == lead.gene.upper())
            named = next(namesakes, genes.likeliest(member.signal)) or member
            columns.append(lead.named_column if member.role == "lead" else named.column)
            regions.append(region_of(self.discovery, member, columns[-1]))
        named = members.assign(finding=members["feature"], column=np.array(columns, dtype=int), region=regions)
        for name, rows in named[named["column"] != members["column"]].groupby("view"):
            view = self.discovery.views[name]
            slopes = view.slopes(rows)
            is_event = view.levels.is_event[rows["column"]]
            effect, margin = (each * np.where(is_event, 1, slopes.spread) for each in (slopes.slope, slopes.margin))
            named.loc[rows.index, ["effect", "lower", "upper"]] = np.c_[effect, effect - margin, effect + margin]
            named.loc[rows.index, "feature"] = view.levels.features[rows["column"]].tolist()
        levels = [self.discovery.views[name].levels for name in named["view"]]
        return named.assign(is_event=[each.is_event[j] for each, j in zip(levels, named["column"], strict=True)])


def _row(lead: Any, support: list[Any]) -> dict[str, Any]:
    first = support[0]
    regions = (each.region for each in support if each.region and each.role != "shadow")
    return {
        **{name: getattr(first, name) for name in _COLUMNS if name in _SUPPORT},
        **{name: getattr(lead, name) for name in ("scope", "gene", "named_because")},
        "features": ", ".join(dict.fromkeys(name for each in support for name in (each.feature, each.finding))),
        "views": ", ".join(dict.fromkeys(each.view for each in support)),
        "evidence": "; ".join(map(_in_words, support)),
        "region": next(regions, ""),
    }


def _in_words(member: Any) -> str:
    what = feature_label(member.feature) if member.is_event else f"high {feature_label(member.feature)}"
    return f"{what} ({member.view}{', a shadow' * (member.role == 'shadow')}): {member.direction}"


def _grades(leads: pd.DataFrame, best: np.ndarray) -> np.ndarray:
    """Lower the ``best`` grade of each gene's findings, as a place in `GRADES`, to what the other reasons leave of it.

    A reason that adds to them, but is not distinct, is at most moderate.
    """
    most = np.where(leads["is_doubtful"], len(GRADES) - 1, np.maximum(best, leads["standing"] == Standing.ADDS))
    return lower_of(np.array(GRADES)[most], by_evidence(leads["q_among_reasons"], leads["own_t"]))


def _listed(leads: pd.DataFrame, n: int, alpha: float) -> pd.Series:
    """Mark the leads that are always listed, and then the best of the others while a drug has fewer than ``n``."""
    is_sure = ~leads["is_doubtful"] & ((leads["q_value"] <= _SURE) | leads["is_driver"])
    always = ~leads["is_general"] & (is_sure | leads["is_mutation"] | leads["corroborated"])
    passes = (leads["standing"] != Standing.TOO_LITTLE) & (leads["q_given_others"] <= alpha)
    may_fill = ~always & (passes | ~leads["drug"].duplicated())
    room = n - always.groupby(leads["drug"]).transform("sum")
    return always | (may_fill & (may_fill.groupby(leads["drug"]).cumsum() <= room))


def _judged(discovery: Discovery) -> pd.DataFrame:
    signals = discovery.signals.assign(signal=discovery.signals.index, gene_key=discovery.genes.keys)
    leads = [(discovery.views[row.view].levels, row.column) for row in signals.itertuples()]
    signals["is_mutation"] = np.array([levels.is_mutation[column] for levels, column in leads], dtype=bool)
    names_one_gene = np.array([len(levels.genes(column)) == 1 for levels, column in leads], dtype=bool)
    signals["is_driver"] = names_one_gene & signals["carriers"].notna()  # such as a gain of MET
    findings = pd.concat([signals, *_general_for_each_drug(discovery, signals)], ignore_index=True)
    views = findings.groupby(["drug", "gene_key"])["view"].transform("nunique")
    findings["corroborated"] = views > 1
    judged = findings.join(judge(discovery, findings))
    return judged.assign(q_among_reasons=_q_among_reasons(discovery, judged))


def _q_among_reasons(discovery: Discovery, judged: pd.DataFrame) -> pd.Series:
    """Return the q-values if only reasons count as discoveries. Else one marker's shadows lower the bar for chance."""
    is_counted = (judged["standing"] != Standing.JOINS) & (judged.index == judged["signal"])
    expected = judged["own_expected"]
    counted = {name: expected[is_counted & (judged["view"] == name)].to_numpy() for name in discovery.searches}
    rates = Rates(counted, {name: found.n_searched for name, found in discovery.searches.items()})
    q_values = judged["q_given_others"].copy()
    for name, of_view in expected.dropna().groupby(judged["view"]):
        q_values[of_view.index] = np.maximum(q_values[of_view.index], rates.q_values(name, of_view.to_numpy()))
    return q_values


def _general_for_each_drug(discovery: Discovery, signals: pd.DataFrame) -> list[pd.DataFrame]:
    """Repeat the general findings for the other drugs whose own evidence would make them findings.

    In a panel whose drugs share a target, that target's marker is general, and it belongs on every drug's list.
    """
    parts = []
    for name, general in signals[signals["scope"] == "general"].groupby("view"):
        rows = general.assign(drug=general["marked"]).explode("drug").dropna(subset="drug").astype({"drug": int})
        known = pd.MultiIndex.from_frame(signals.loc[signals["view"] == name, ["drug", "column"]])
        rows = rows[~pd.MultiIndex.from_frame(rows[["drug", "column"]]).isin(known)]
        slopes = discovery.views[name].slopes(rows)
        t = np.nan_to_num(slopes.t * np.sign(rows["effect"].to_numpy()))
        surprisal = -log_ndtr(-np.abs(slopes.correlation) * np.sqrt(slopes.freedom) * (t > 0)) - np.log(2)
        surprisal = np.nan_to_num(np.minimum(surprisal, -log_ndtr(-t) - np.log(2)))
        expected = discovery.searches[name].searched.null.expected(surprisal)
        effect, margin = (each * rows["unit"].to_numpy() for each in (slopes.slope, slopes.margin))
        rows = rows.assign(effect=effect, lower=effect - margin, upper=effect + margin, correlation=slopes.correlation)
        q_value = np.maximum(discovery.rates.q_values(name, expected), rows["q_value"])
        parts.append(rows.assign(surprisal=surprisal, score=surprisal, expected=expected, q_value=q_value))
    if not parts:
        return []
    rows = pd.concat(parts).sort_values("surprisal", ascending=False, kind="stable")
    return [rows[rows["q_value"] <= (discovery.alpha or 0.1)].groupby("drug").head(_GENERAL_A_DRUG)]
