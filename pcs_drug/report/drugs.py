"""An index of the drugs, and a section for each."""

from collections.abc import Iterator

import pandas as pd

from pcs_drug.report.document import Block, Paragraph, Section, Table, Text, flag, strong
from pcs_drug.report.evidence import Evidence
from pcs_drug.report.interpretation import findings_table
from pcs_drug.report.portraits import MOST_PORTRAITS, portraits
from pcs_drug.report.summary import feature_name, finding_sentence
from pcs_drug.report.wording import listed, number, p_value, percent, with_error

_READING_THE_FIGURES = (
    "A drug that is predicted, or has a finding, has a figure of one view. Its bars show each model's most stable "
    "features, with findings in bold. Each dot is the best that any feature did in one null run, and the band is "
    "their range. Null runs use fewer perturbations, so the p-value rests on the last panel alone, in which the real "
    "run uses the same ones. Around a "
    "prediction, a bar spans the middle 90% of the perturbed fits: it shows their spread, and is no prediction "
    "interval. A finding is plotted on the development lines, with a slope for each large tissue."
)


class DrugSections:
    """Splits each table by drug once, however many drugs there are."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        candidates = evidence.signature.candidate_table()
        self._screening, self._findings, self._rejected, self._pathways = (
            dict(list(table.groupby("drug")))
            for table in (evidence.screening, evidence.findings, candidates[~candidates["passed"]], evidence.pathways)
        )
        self._portraits = portraits(evidence)

    def blocks(self) -> Iterator[Block]:
        drugs = sorted(self._evidence.grid.drugs, key=str.casefold)
        headers = ["Drug", "Prediction", "Best model", "R²>", "Findings"]
        yield Table("Index of the drugs.", headers, [self._index_row(drug) for drug in drugs], searchable=True)
        yield Paragraph(
            "In each drug's table of models, a gain is the R² beyond a baseline's, with its standard error. The "
            "columns of its findings are those of the table of all findings."
        )
        if self._portraits:
            most = f" Only the {MOST_PORTRAITS} best predicted are drawn, those with findings first."
            yield Paragraph(_READING_THE_FIGURES + most * (len(self._portraits) == MOST_PORTRAITS))
        for drug in drugs:
            yield Section(self._evidence.link(drug).target, drug, list(self._section(drug)), listed=False)

    def _index_row(self, drug: str) -> list[Text]:
        evidence = self._evidence
        found = self._findings[drug].itertuples() if drug in self._findings else ()
        names = ", ".join(feature_name(evidence, row) for row in found) or "no finding"
        if drug not in self._screening:
            return [evidence.link(drug), "could not be fitted", "–", "–", names]
        best = evidence.best.loc[drug]
        model = f"{best['model']} ({best['view']})" if len(evidence.views) > 1 else best["model"]
        return [evidence.link(drug), self._status(best), model, number(best["r2"]), names]

    def _status(self, best: pd.Series) -> str:
        if not best["passed"]:
            return "cannot be scored" if best["verdict"] == "cannot be scored" else "nothing predicts it"
        if not self._evidence.has_tissues:
            return "beats the mean"
        return "beats the tissue mean" if best["beats_tissue"] else "no better than the tissue mean"

    def _section(self, drug: str) -> Iterator[Block]:
        if drug not in self._screening:
            yield Paragraph("No model could be fitted for this drug. The record of failed and skipped tasks says why.")
            return
        yield Paragraph(self._prediction(self._evidence.best.loc[drug]))
        yield Paragraph(self._signature(drug))
        if drug in self._findings:
            yield findings_table(self._evidence, self._findings[drug])
        if drug in self._rejected:
            rejected = self._rejected[drug].sort_values("p_value", kind="stable")
            names = listed((feature_name(self._evidence, row) for row in rejected.itertuples()), 5)
            least = p_value(rejected["p_value"].min())
            yield Paragraph(f"Candidates that fail the null check, with p of {least} or more: {names}.")
        if drug in self._pathways:
            shares = self._pathways[drug].groupby("gene_set")["score"].max().nlargest(3)
            sets = listed(f"{name} ({percent(share)})" for name, share in shares.items())
            yield Paragraph(f"The gene sets chosen most often, each in its best setting: {sets}.")
        if drug in self._portraits:
            yield self._portraits[drug]
        yield self._models(self._screening[drug])

    def _prediction(self, best: pd.Series) -> Text:
        if best["verdict"] == "cannot be scored":
            return [strong("This drug cannot be scored:"), " its validation responses are too few, or all the same."]
        text = f"The best model is {best['model']} on {best['view']}, with a validation R² of {number(best['r2'])}."
        if not best["passed"]:
            return [strong("Nothing predicts this drug:"), f" no model clearly beats the mean response. {text}"]
        if not self._evidence.has_tissues:
            return text
        gain = f"its gain in R² is {with_error(best['tissue_gain'], best['tissue_gain_se'])}."
        if best["beats_tissue"]:
            return f"{text} It beats the tissue mean: {gain}"
        return [f"{text} ", flag("It is no better than the tissue mean,"), f" within a standard error: {gain}"]

    def _signature(self, drug: str) -> Text:
        if drug in self._findings:
            return finding_sentence(self._evidence, self._findings[drug])
        if drug in self._rejected:
            why = "no candidate passes the null check"
        elif drug in self._evidence.searched:
            why = f"no feature is among the {self._evidence.signature.top} most stable of every model"
        elif self._evidence.grid.screen is not None:
            why = "none was searched for, since no model that ranks features passed the prediction check"
        else:
            why = "none was searched for, since no model that ranks features could be fitted"
        return [strong("No finding:"), f" {why}."]

    def _models(self, screening: pd.DataFrame) -> Table:
        evidence = self._evidence
        tissue = ["Gain over tissue mean>"] if evidence.has_tissues else []
        rows: list[list[Text]] = [
            [
                row.view,
                row.model + " (prediction only)" * (row.model in evidence.prediction_only),
                number(row.r2, 3),
                with_error(row.gain, row.gain_se, 3),
                *(with_error(row.tissue_gain, row.tissue_gain_se, 3) for _ in tissue),
                strong(row.verdict) if row.passed else row.verdict,
            ]
            for row in screening.itertuples()
        ]
        return Table("", ["View", "Model", "R²>", "Gain over mean>", *tissue, "Prediction check"], rows)
