"""Every result that a report states, computed once."""

from functools import cached_property

import pandas as pd

from pcs_drug.analysis import held_out, inventory, progress, stability
from pcs_drug.analysis.comparison import comparison
from pcs_drug.analysis.scores import headline, score_table
from pcs_drug.analysis.screening import screening, verdicts
from pcs_drug.analysis.sensitivity import sensitivity
from pcs_drug.data.drugs import describe_drugs
from pcs_drug.engine.archive import StoredResults
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan
from pcs_drug.grid.step_record import step_decisions
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.pathways import pathways
from pcs_drug.markers.signature import Signature
from pcs_drug.plot.style import Tissues, metric_name
from pcs_drug.report.document import Span
from pcs_drug.report.found import Found
from pcs_drug.report.verdicts import best_models, prediction_table
from pcs_drug.report.wording import portable

_DRUG_INFO = ["target", "pathway", "synonyms"]
#: The intervals of the WPC-index take about five seconds for so many held-out responses.
_MOST_RANKED = 250_000


class Evidence:
    """Runs whatever the store lacks, except on the test set.

    Predictions are judged for all models, and stability for those that the study has kept.
    """

    def __init__(self, grid: Grid, top: int, alpha: float | None, drugs: pd.DataFrame | None = None) -> None:
        self.grid, self.top, self.alpha, whole = grid, top, alpha, grid.unscreened()
        discovery = Discovery.of(grid, top, alpha)
        self.found = Found(discovery)
        self.signature = Signature.of(grid, top, alpha) if grid.conventions.signature else None
        self.tallies = (self.signature or Signature.of(grid, top, None)).tallies
        self.pathways = pathways(discovery)

        self._blocks = held_out.validation(whole)
        self.scores, self.screening = score_table(whole, self._blocks), verdicts(grid, self._blocks)
        self.has_wpc = sum(len(block.drugs) * len(block.lines) for block in self._blocks) <= _MOST_RANKED
        self.comparison = comparison(whole, self._blocks, across_views=False, wpc=self.has_wpc)
        self.sensitivity = sensitivity(grid, self.scores, self.tallies, top)
        self.prediction = prediction_table(grid, self.screening, self.scores)
        self.best = best_models(self.prediction)
        self.prediction_only = stability.prediction_only(whole, plan(whole, "validation"))

        failures = progress.failures(grid)
        self.failures, self.skipped = failures.assign(error=failures["error"].map(portable)), progress.skipped(grid)
        self.openings, self.steps = StoredResults(grid.store).openings(), step_decisions(grid)
        self.test_scores = self._tested(inventory.opened_scores(whole))

        self.views, self.tissues = list(grid.axes.view.choices), Tissues(grid.data.samples)
        self.first_response = next(iter(grid.axes.response.choices))
        described = describe_drugs(grid.drugs, pd.DataFrame() if drugs is None else drugs)
        self.drug_info = described.reindex(columns=_DRUG_INFO).astype(object).fillna("").astype(str)
        self._anchors = {drug: f"drug-{place}" for place, drug in enumerate(grid.drugs, 1)}

    def _tested(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Put each fit's validation scores beside its test scores."""
        labels = [name for name in (*held_out.LABELS, "response", "model", "adjustment") if name in self.scores]
        validated = self.scores.set_index(labels).filter(["r2", "auroc"]).add_prefix("validation_")
        return scores.merge(validated.reset_index(), "left")

    @cached_property
    def fits(self) -> pd.DataFrame:
        """`scores` with one row for each fit, since an adjustment changes none, and always with a ``response``."""
        table = self.scores.assign(response=self.scores.get("response", self.first_response))
        return table.drop_duplicates([*held_out.LABELS, "response", "model"])

    @cached_property
    def metric(self) -> tuple[str, str]:
        """The name and the column of the score to quote."""
        column = headline(self.grid)
        return metric_name(column), column

    @cached_property
    def tables(self) -> list[str]:
        """The omics tables that a view uses whole."""
        used = {table for view in self.views for table in self.grid.view(view).tables}
        return [table for table in self.grid.data.omics if table in used]

    @cached_property
    def has_tissues(self) -> bool:
        return len(set(self.grid.arrays.tissue[self.grid.development])) > 1

    @cached_property
    def lines_by_drug(self) -> pd.Series:
        return self.grid.data.response[self.grid.development].count()

    @cached_property
    def validation_lines(self) -> dict[str, frozenset[int]]:
        return {view: frozenset(self.grid.lines(view, "validation")) for view in self.views}

    @property
    def views_compare(self) -> bool:
        """Whether all views are scored on the same lines."""
        return len(set(self.validation_lines.values())) == 1

    @cached_property
    def drug_groups(self) -> dict[str, dict[str, list[str]]]:
        """The drugs of each pathway and of each target, if those are known. A drug may have several targets."""
        info = self.drug_info
        names = {"pathway": info["pathway"], "target": info["target"].str.split(",").explode()}
        known = {kind: each.str.strip()[lambda name: name != ""] for kind, each in names.items()}
        return {
            kind: {str(name): list(own.index.unique()) for name, own in each.groupby(each)}
            for kind, each in known.items()
            if len(each)
        }

    def passing_at(self, margin: float, tolerance: float) -> int:
        """Count the drugs that would keep a model in a screen with this rule."""
        return screening(self.grid, self._blocks, margin, tolerance).query("passed")["drug"].nunique()

    def link(self, drug: str) -> Span:
        """Return a link to the drug's section."""
        return Span(drug, target=self._anchors[drug])
