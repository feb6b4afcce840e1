"""From the search of one view to its leads, and to the features that stand in for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr

from pcs_drug.data.regression import Slopes
from pcs_drug.engine.worker import isolated
from pcs_drug.markers.effects import lead_effects
from pcs_drug.markers.search.error_rate import Rates, p_values, stepwise_expected, with_interval
from pcs_drug.markers.search.rounds import Searched, general_comparisons, in_parts
from pcs_drug.markers.search.scoring import Residuals, residuals_by_comparison
from pcs_drug.markers.search.space import Comparison
from pcs_drug.markers.search.stand_ins import StandIns, stand_ins
from pcs_drug.markers.search.stepwise import VISIBLE, Leads
from pcs_drug.markers.view import MarkerView

#: A false general finding is wrong about many drugs at once, so chance counts so many times against it.
_COST_OF_GENERAL = 5


@dataclass(frozen=True, eq=False)
class ViewSearch:
    """One view with what its search found. Drugs are positions among the dataset's."""

    view: MarkerView
    searched: Searched

    @property
    def n_searched(self) -> int:
        """The number of responses that were searched, general sensitivity among them."""
        return len(self.searched.drugs) + (self.searched.general is not None)

    @cached_property
    def leads(self) -> pd.DataFrame:
        """A row for each lead, with its `Effects` and the number as strong that chance is ``expected`` to give a drug.

        ``found_in`` is the comparison in which the search found it, and ``comparison`` that in which it is stated. A
        general lead stands under the drug on which its effect is clearest.
        """
        searched = self.searched
        table = _rows(searched.leads)
        table = table.assign(drug=searched.drugs[table.pop("row")], scope="specific")
        if searched.general is not None and searched.general.sign.any():
            table = pd.concat([table, self._general_leads(searched.general, table)], ignore_index=True)
        response = table["drug"].where(table["scope"] == "specific", -1)
        effects = lead_effects(self.view, table)
        expected = pd.Series(searched.null.expected(table["score"].to_numpy()), table.index)
        expected = stepwise_expected(expected, response, effects["correlation"] ** 2)
        expected[table["scope"] == "general"] *= _COST_OF_GENERAL
        if self.view.levels.sets is not None:
            rest = np.array([self._without_strongest_gene(lead) for lead in table.itertuples()])
            expected = np.maximum(expected, searched.null.expected(rest))
        table = table.rename(columns={"comparison": "found_in"}).join(effects)
        expected = with_interval(expected.to_numpy(), table["interval_p"].to_numpy())
        return table.assign(expected=expected, step=response.groupby(response).cumcount()).dropna(subset="effect")

    def judged(self, leads: pd.DataFrame, rates: Rates, family: str) -> pd.DataFrame:
        """Add each lead's ``p_value`` and ``q_value``. Neither claims more than the lead's interval.

        Nor is a q-value less than the lead's p-value by itself, so nothing is sure by an adjustment alone.
        """
        p = np.maximum(p_values(leads["surprisal"].to_numpy(), None, len(self.view.comparisons)), leads["interval_p"])
        q = rates.q_values(family, leads["expected"].to_numpy())
        return leads.assign(p_value=p, q_value=np.max([q, p, 2 * ndtr(-leads["plain_z"].abs())], axis=0))

    def z_of_all_drugs(self, leads: pd.DataFrame) -> np.ndarray:
        """Return (searched drugs, leads) z-scores with no pattern held fixed, positive in the lead's direction."""
        space = self.searched.space
        z = np.zeros((len(self.searched.drugs), len(leads)))
        plain = [space.comparisons[position].plain for position in leads["comparison"]]
        for comparison in set(plain):
            wanted = np.array([each == comparison for each in plain])
            features = space.features[comparison.design]
            y = space.responses[comparison.response][self.searched.drugs]
            residuals = Residuals.of_drugs(y, features, self.searched.drugs, 0)
            slopes = Slopes.crossed(features.x[leads["column"][wanted]], residuals.values, residuals.projection)
            z[:, wanted] = slopes.correlation * np.sqrt(slopes.freedom.clip(min=0))
        return np.nan_to_num(z) * leads["sign"].to_numpy()

    def stand_ins(self, leads: pd.DataFrame) -> dict[int, StandIns]:
        """Return, by lead, the features that the data cannot tell from it, the closest first."""
        space = self.searched.space
        names = self.view.levels.features
        found = {}
        for drugs, part, rows in self._by_part(leads):
            comparisons = [space.comparisons[n] for n in part["found_in"]]
            columns = part["column"].to_numpy()
            with isolated():
                residuals = residuals_by_comparison(space, drugs)
                together = [features.x[columns] @ features.x.T for features in space.features]
                for at, (label, comparison, row) in enumerate(zip(part.index, comparisons, rows, strict=True)):
                    fellows = np.flatnonzero(rows == row)
                    left = residuals[comparison]
                    x = space.features[comparison.design].x
                    r = together[comparison.design][fellows]
                    place = int(np.searchsorted(fellows, at))
                    near = stand_ins(x, left.values[row], left.projection.present[row], columns[fellows], r, place)
                    near = near if space.kept is None else near.only(space.kept[drugs[row], near.columns])
                    found[label] = near.closest_first(names)
        return found

    def _by_part(self, leads: pd.DataFrame) -> Iterator[tuple[np.ndarray, pd.DataFrame, np.ndarray]]:
        """Yield some drugs, their leads, and each lead's position among those drugs."""
        drugs = np.unique(leads["drug"])
        for some in in_parts(drugs, self.searched.space) if len(drugs) else ():
            part = leads[leads["drug"].isin(some)]
            yield some, part, np.searchsorted(some, part["drug"])

    def _general_leads(self, leads: Leads, specific: pd.DataFrame) -> pd.DataFrame:
        searched = self.searched
        space = self.searched.space
        general = _rows(leads).drop(columns="row")
        plain = general_comparisons(space)
        general["comparison"] = [_position_like(space.comparisons, plain[n]) for n in general["comparison"]]
        z = self.z_of_all_drugs(general)
        for n, column in enumerate(general["column"]):  # where it is a specific marker, it has its own row
            z[np.isin(searched.drugs, specific["drug"][specific["column"] == column]), n] = 0
        if space.kept is not None:
            z *= space.kept[np.ix_(searched.drugs, general["column"])]
        general = general.assign(drug=searched.drugs[z.argmax(axis=0)], scope="general", given=[()] * len(general))
        return general[z.max(axis=0) >= VISIBLE]

    def _without_strongest_gene(self, lead: Any) -> float:
        """Return a gene set's score with that gene held fixed, or every set with one marker would be a finding."""
        levels = self.view.levels
        comparisons = self.view.comparisons
        lines = self.view.lines
        assert levels.sets is not None and levels.source is not None
        comparison = comparisons[lead.comparison]
        design, sign = comparisons.designs[comparison.design], comparisons.signs[comparison.response] * lead.sign
        y = comparisons.responses[comparison.response][lines, lead.drug, None] * sign
        patterns = comparisons.patterns(comparison, np.array([lead.drug]), lines)
        genes = levels.source.values[np.ix_(lines, levels.sets.columns[lead.column])]
        alone = design.slopes(lines, genes, y.repeat(genes.shape[1], 1), patterns.repeat(genes.shape[1], 1))
        strongest = design.residuals(genes[:, [np.nan_to_num(np.abs(alone.correlation)).argmax()]], lines)
        also = np.concatenate([patterns, strongest[:, None]], axis=2)
        rest = design.slopes(lines, levels.values[lines, lead.column, None], y, also)
        r = np.nan_to_num(rest.correlation[0]).clip(0, 0.9999)
        surprisal = -log_ndtr(-np.sqrt(-max(rest.freedom[0], 0) * np.log1p(-r * r))) - np.log(2)
        return float(surprisal + lead.score - lead.surprisal)


def _rows(leads: Leads) -> pd.DataFrame:
    rows, steps = np.nonzero(leads.sign)
    given = [tuple(leads.column[row, :step].tolist()) for row, step in zip(rows, steps, strict=True)]
    table = pd.DataFrame({"row": rows} | {name: values[rows, steps] for name, values in leads._asdict().items()})
    return table.assign(given=pd.Series(given, dtype=object))


def _position_like(comparisons: tuple[Comparison, ...], plain: Comparison) -> int:
    return comparisons.index(plain) if plain in comparisons else [each.plain for each in comparisons].index(plain)
