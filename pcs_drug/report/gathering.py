"""Every result that a report states, each computed once and only when it is first read."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from pcs_drug.analysis import held_out, inventory, progress, stability
from pcs_drug.analysis.comparison import comparison
from pcs_drug.analysis.scores import headline, score_table
from pcs_drug.analysis.screening import screening, verdicts
from pcs_drug.analysis.sensitivity import sensitivity
from pcs_drug.data.drugs import describe_drugs
from pcs_drug.data.labels import line_labels
from pcs_drug.engine.archive import StoredResults
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan
from pcs_drug.grid.step_record import step_decisions
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.pathways import pathways
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.signature import Signature
from pcs_drug.plot.chart import Chart
from pcs_drug.plot.data_overview import response_by_tissue
from pcs_drug.plot.marker_figure import response_of
from pcs_drug.plot.style import Tissues, metric_name
from pcs_drug.report.answers import Answers
from pcs_drug.report.every_feature import EveryFeatureEvidence
from pcs_drug.report.finding_pictures import Pictures
from pcs_drug.report.found import Found
from pcs_drug.report.text import Span
from pcs_drug.report.verdicts import best_models, prediction_table
from pcs_drug.wording import portable

#: A report of no more drugs opens with their briefs.
FEW_DRUGS = 5
_DRUG_INFO = ["target", "pathway", "synonyms"]
#: The intervals of the WPC-index take about five seconds for so many held-out responses.
_MOST_RANKED = 250_000
#: They visit every pair of lines, so in a fold of more lines than this, a response counts for more than one.
_SMALL_FOLD = 200


class Evidence:
    """The findings of a study, and what is known of its drugs and lines.

    Briefs are written ``about`` some of its drugs, by default all.
    """

    def __init__(self, grid: Grid, top: int, alpha: float | None, about: Sequence[str] = ()) -> None:
        self.about = tuple(about) or grid.drugs
        self.grid = grid
        self.top = top
        self.alpha = alpha
        self.found = Found(Discovery.of(grid, top, alpha))
        self.views = list(grid.axes.view.choices)
        self.tissues = Tissues(grid)
        self.is_few = len(grid.drugs) <= FEW_DRUGS
        described = describe_drugs(grid.drugs, pd.DataFrame() if grid.drug_info is None else grid.drug_info)
        self.drug_info = described.reindex(columns=_DRUG_INFO).astype(object).fillna("").astype(str)
        self._annotations = self.drug_info[["target", "pathway"]].to_dict("index")
        self._anchors = {drug: f"drug-{place}" for place, drug in enumerate(grid.drugs, 1)}

    @cached_property
    def fits(self) -> "Fits":
        return Fits(self.grid, self.found.discovery)

    @cached_property
    def answers(self) -> Answers:
        return Answers(self.found)

    @cached_property
    def every_feature(self) -> EveryFeatureEvidence:
        question = "every feature", self.found.discovery, self.about
        return remembered(self.grid, question, lambda: EveryFeatureEvidence(self.found, self.about))

    @cached_property
    def pictures(self) -> Pictures:
        """Those of the findings and the markers of the drugs that it is about."""
        markers = [row for drug in self.about for row in self.answers.markers.rows(drug)]
        findings = [row for drug in self.about for row in self.found.of_drug[drug]]
        return Pictures(self.found, self.tissues, [*findings, *markers])

    @cached_property
    def tables(self) -> list[str]:
        """The omics tables that a view uses whole."""
        used = {table for view in self.views for table in self.grid.view(view).tables}
        return [table for table in self.grid.data.omics if table in used]

    @cached_property
    def has_tissues(self) -> bool:
        return len(set(self.tissues.names)) > 1

    @cached_property
    def line_labels(self) -> dict[str, str]:
        return line_labels(self.grid.data.samples)

    @cached_property
    def line_names(self) -> dict[str, list[str]]:
        """Each line's other names, among them its own without a tissue or a source."""
        known, _ = self.grid.data.names_and_relatives()
        return {line: sorted({bare_line(line), *known.get(line, ())} - {line}) for line in self.grid.data.lines}

    @cached_property
    def drug_groups(self) -> dict[str, dict[str, list[str]]]:
        """The drugs of each pathway and of each target, if those are known. A drug may have several of each."""
        groups: dict[str, dict[str, list[str]]] = {}
        for kind in ("pathway", "target"):
            for drug, names in self.drug_info[kind].items():
                for name in dict.fromkeys(filter(None, map(str.strip, re.split(r",(?!\d)", names)))):
                    groups.setdefault(kind, {}).setdefault(name, []).append(str(drug))
        return groups

    def annotations(self, drug: str) -> dict[str, str]:
        """Return a drug's ``target`` and ``pathway``, as far as they are known."""
        return {str(kind): text for kind, text in self._annotations[drug].items() if text}

    def response(self, drug: str) -> np.ndarray:
        """Return a drug's response as measured, for each line outside the test set."""
        arrays = self.grid.arrays
        return arrays.response[self.grid.development, arrays.drugs.index(drug)]

    def by_tissue(self, drug: str) -> Chart:
        """Return the chart of a drug's first response, by tissue."""
        comparisons = self.found.discovery.comparisons
        return response_by_tissue(drug, response_of(comparisons, drug).values, comparisons.measures[0], self.tissues)

    def n_lines(self, drug: str) -> int:
        return int(np.isfinite(self.response(drug)).sum())

    def link(self, drug: str) -> Span:
        """Return a link to the drug's brief, or just its name if it is not one of the study's."""
        return Span(drug, target=self._anchors.get(drug, ""))


def bare_line(name: str) -> str:
    """Return a cell line's name without its source or its tissue.

    >>> bare_line("A375_SKIN"), bare_line("GDSC:NCI-H322M")
    ('A375', 'NCI-H322M')
    """
    return re.sub(r"^\w+:|_[A-Z_]{4,}$", "", name)


class Fits:
    """What the models gave. It runs whatever the store lacks, except on the test set.

    Predictions are judged for all models, and stability for those that the study has kept.
    """

    def __init__(self, grid: Grid, discovery: Discovery) -> None:
        self._grid = grid
        whole = grid.unscreened()
        self.signature = Signature.of(grid, discovery.top, discovery.alpha) if grid.axes.has_signature else None
        self.tallies = (self.signature or Signature.of(grid, discovery.top, None)).tallies
        self.pathways = pathways(discovery)

        self._blocks = held_out.validation(whole)
        self.scores = score_table(whole, self._blocks)
        self.screening = verdicts(grid, self._blocks)
        sizes = [(len(block.drugs), len(block.lines)) for block in self._blocks]
        self.has_wpc = sum(drugs * n * max(1, n / _SMALL_FOLD) for drugs, n in sizes) <= _MOST_RANKED
        self.comparison = comparison(whole, self._blocks, across_views=False, wpc=self.has_wpc)
        self.sensitivity = sensitivity(grid, self.scores, self.tallies, discovery.top)
        self.prediction = prediction_table(grid, self.screening, self.scores)
        self.best = best_models(self.prediction)
        self.prediction_only = stability.prediction_only(whole, plan(whole, "validation"))
        self.first_response = next(iter(grid.axes.response.choices))
        self.metric = headline(grid)
        self.metric_name = metric_name(self.metric)

        failures = progress.failures(grid)
        self.failures = failures.assign(error=failures["error"].map(portable))
        self.skipped = progress.skipped(grid)
        self.openings = StoredResults(grid.store).openings()
        self.steps = step_decisions(grid)
        self.test_scores = self._beside_validation(inventory.opened_scores(whole))

    @cached_property
    def distinct(self) -> pd.DataFrame:
        """`scores` with one row for each fit, since an adjustment changes none, and always with a ``response``."""
        table = self.scores.assign(response=self.scores.get("response", self.first_response))
        return table.drop_duplicates([*held_out.LABELS, "response", "model"])

    @cached_property
    def validation_lines(self) -> dict[str, frozenset[int]]:
        return {view: frozenset(self._grid.lines(view, "validation")) for view in self._grid.axes.view.choices}

    @property
    def views_compare(self) -> bool:
        """Whether all views are scored on the same lines."""
        return len(set(self.validation_lines.values())) == 1

    def passing_at(self, margin: float, tolerance: float) -> int:
        """Count the drugs that would keep a model in a screen with this rule."""
        return screening(self._grid, self._blocks, margin, tolerance).query("passed")["drug"].nunique()

    def _beside_validation(self, scores: pd.DataFrame) -> pd.DataFrame:
        labels = [name for name in (*held_out.LABELS, "response", "model", "adjustment") if name in self.scores]
        validated = self.scores.set_index(labels).filter(["r2", "auroc"]).add_prefix("validation_")
        return scores.merge(validated.reset_index(), "left")
