"""The part on modelling: the grid, its judgment calls and the prediction check."""

from collections.abc import Iterator
from math import comb

import pandas as pd

from pcs_drug.analysis.comparison import RESAMPLES
from pcs_drug.markers.survival import tests_findings
from pcs_drug.plot.predictability import scores_chart, specification_chart
from pcs_drug.report import verdicts
from pcs_drug.report.calls import Call, study_calls
from pcs_drug.report.data_parts import named, reason
from pcs_drug.report.document import Block, Figure, Fold, Paragraph, Section
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.settings import describe
from pcs_drug.report.stable_features import pathways, signature, stability
from pcs_drug.report.tables import Column, Table, counts, estimates, exported, numbers, prose, text_table, words
from pcs_drug.report.text import Span, Text, aside, flag, folded, strong
from pcs_drug.wording import capitalised, count, listed, number, p_value, with_error

#: For each axis, the option of a Study that declares it.
_OPTIONS = {
    "view": "views",
    "response": "responses",
    "adjustment": "adjustments",
    "preprocessing": "preprocessing",
    "split": "splits",
    "perturbation": "perturbations",
    "omission": "omissions",
    "model": "models",
}


def modelling(evidence: Evidence) -> Iterator[Block]:
    yield Section("grid", "The grid", list(_grid(evidence)))
    yield Section("calls", "Judgment calls", list(_calls(evidence)))
    yield Section("prediction", "Prediction check", list(_prediction(evidence)))
    if len(evidence.fits.comparison):
        yield Section("comparison", "Model comparison", list(_comparison(evidence)))
    yield Section("stability", "Stability analysis", list(stability(evidence)))
    if evidence.fits.signature:
        yield Section("signature", "staDRIP's signature", list(signature(evidence, evidence.fits.signature)))
    if evidence.grid.gene_set_models():
        yield Section("pathways", "Gene sets in the models", list(pathways(evidence)))


def _grid(evidence: Evidence) -> Iterator[Block]:
    grid = evidence.grid
    perturbed = sum(total.fits for runs in evidence.fits.tallies.values() for total in runs.values())
    yield Paragraph(
        "The grid holds the choices that the study varies. The prediction check "
        f"rests on {count(len(evidence.fits.distinct), 'unperturbed fit')}, and the stability analysis on "
        f"{count(perturbed, 'fit')} to perturbed training lines."
    )
    yield _axes(evidence)
    ranking = {run.model for runs in evidence.fits.tallies.values() for run in runs}
    rows = []
    for label in grid.axes.model.choices:
        scored, resampled = (
            ", then ".join(describe(part.estimator) for part in (*model.steps, model.final))
            for model in (grid.model(label, perturbed=False), grid.model(label))
        )
        use = "Ranks features" if label in ranking else "Scored only"
        settings = scored if scored == resampled else f"{scored}; on perturbed lines, {resampled}"
        rows.append([label, "Prediction only" if label in evidence.fits.prediction_only else use, settings])
    caption = "The models, with the settings that differ from their defaults."
    caption += " A prediction-only model says nothing about single features." * bool(evidence.fits.prediction_only)
    yield Fold("The models", [text_table("models", caption, ["Model", "Use", "Settings"], rows)])


def _axes(evidence: Evidence) -> Table:
    grid = evidence.grid
    declared = {
        each.name: each for each in (*grid.axes, grid.axes.response, grid.axes.adjustment, grid.omissions) if each
    }
    axes = [declared[name] for name in _OPTIONS if name in declared]
    adjustments, responses = zip(*evidence.found.discovery.comparisons.labels.values(), strict=True)
    made = {
        "view": list(evidence.found.levels),
        "response": list(dict.fromkeys(responses)),
        "adjustment": list(dict.fromkeys(adjustments)),
        "preprocessing": list(grid.axes.preprocessing.choices)[:1],
    }
    testing = [axis.name for axis in axes if axis.name == "model" or (axis.name != "view" and tests_findings(axis))]
    columns = [
        words("Axis", [axis.name for axis in axes]),
        prose("Made the findings", [folded(made.get(axis.name, ()), 3) or "–" for axis in axes]),
        prose("Tested them", [folded(axis.choices, 3) if axis.name in testing else "–" for axis in axes]),
        prose("To overrule it", [Span(f"{_OPTIONS[axis.name]}=", "code") for axis in axes]),
    ]
    caption = (
        "The error rate pays for every choice that made the findings. A model tests one by how often it chooses it. "
        "The options are those of Study and discover."
    )
    return Table("axes", caption, columns)


def _calls(evidence: Evidence) -> Iterator[Block]:
    every = study_calls(evidence)
    calls = [call for call in every if call.decision.alternatives]
    yield Paragraph(
        [
            f"The grid perturbs {sum(call.perturbed for call in calls)} of these {len(calls)} calls. Where a call was "
            "made once but an alternative needs no new fit, its effect is counted; otherwise it is not known. Nor is "
            "that of the calls made in ",
            Span("cleaning", target="cleaning"),
            ".",
        ]
    )
    caption = (
        "The overlap of the models' top features is the number that two choices share, as a share of those in either, "
        "averaged over drugs and views."
    )
    table = text_table(
        "calls", caption, ["Call", "Choice and alternatives", "Reason", "Effect of it"], map(_call_row, calls)
    )
    yield Fold("Each call, who made it, and its effect", [table])
    rules = [call.decision for call in every if not call.decision.alternatives]
    if rules:
        rows: list[list[Text]] = [[capitalised(rule.topic), [rule.choice, *named(rule)], rule.why] for rule in rules]
        table = text_table("rules", "", ["Topic", "Rule", "Reason"], rows)
        yield Fold("The rules by which those choices were carried out", [table])
    fits = evidence.fits
    scores = fits.distinct[fits.distinct["response"] == fits.first_response].dropna(subset=fits.metric)
    parts = [("", scores)] if fits.views_compare else [(f" of {view}", part) for view, part in scores.groupby("view")]
    caption = f"Validation {fits.metric_name} under each combination of choices, which the squares below a point show."
    for view, part in parts:
        if len(part) > part["drug"].nunique():
            yield Fold(f"Specification curve{view}", [Figure(specification_chart(part, fits.metric), caption)])


def _call_row(call: Call) -> list[Text]:
    decision = call.decision
    instead = aside(f"Alternatives: {'; '.join(text.rstrip('.') for text in decision.alternatives)}.")
    return [
        [strong(capitalised(decision.topic)), " ", aside(f"({decision.by})")],
        [decision.choice, *named(decision), " ", "" if call.perturbed else instead],
        reason(decision),
        call.effect if call.perturbed else [flag("Not perturbed."), f" {call.effect}"],
    ]


def _prediction(evidence: Evidence) -> Iterator[Block]:
    if evidence.fits.scores.empty:
        yield Paragraph("No model could be fitted, so there is nothing to check.")
        return
    name, metric = evidence.fits.metric_name, evidence.fits.metric
    best = evidence.fits.best.sort_values("over", ascending=False, kind="stable")
    brier = " For two classes, R² is the Brier skill score, and an AUROC of 0.5 is chance." * (metric == "auroc")
    yield Paragraph(
        "Each model is fitted on training lines and scored on validation lines, which it has not seen. An R² of 1 is "
        f"perfect, and one of 0 is no better than those lines' own mean.{brier} {verdicts.RULE} Taking the best of "
        "several models makes its score a little optimistic."
        + " A model that is not given the tissue can be worse than the tissue mean, even where a marker is real."
        * evidence.has_tissues
    )
    if evidence.grid.screen:
        yield Paragraph("The screen that chose the models to refit has a rule of its own, and compares with the mean.")
    if not evidence.fits.views_compare:
        sizes = listed(f"{len(lines):,} for {view}" for view, lines in evidence.fits.validation_lines.items())
        yield Paragraph(
            f"The views are scored on different lines ({sizes}), so each is judged against its own baseline."
        )
    columns = [
        words("Drug", best["drug"], map(evidence.link, best["drug"])),
        words("View", best["view"], menu=True).only_if(len(evidence.views) > 1),
        counts("Lines", best["n_lines"], field="n_lines"),
        words("Best model", best["model"], field="model"),
        words("Baseline", best["baseline"]),
        *verdicts.columns(list(best.itertuples())),
    ]
    caption = "A line counts once, with its errors averaged."
    if evidence.grid.axes.response.varies:
        caption += f" The response is “{evidence.fits.first_response}”."
    yield Fold("Each drug's best model, by its gain", [Table("best models", caption, columns)])
    scored = evidence.fits.prediction.merge(best[["drug", "view", "response"]]).dropna(subset=metric)
    caption = f"Each model's {name} on the validation lines. An upright bar is the baseline."
    figures = [Figure(scores_chart(scored, metric, view), caption) for view in scored["view"].unique()]
    if figures:
        yield Fold("Every model's score", figures)


def _comparison(evidence: Evidence) -> Iterator[Block]:
    table = evidence.fits.comparison.assign(
        response=evidence.fits.comparison.get("response", evidence.fits.first_response)
    )
    table = table.drop_duplicates(["view", "response", "model"])  # an adjustment changes no fit
    better = (
        (evidence.fits.prediction["verdict"] == verdicts.BETTER)
        .groupby([evidence.fits.prediction[name] for name in ("view", "response", "model")])
        .sum()
    )
    for view, models in table[table["response"] == table["response"].iloc[0]].groupby("view", sort=False):
        yield Paragraph(_ranking(str(view), models))
    rows = list(table.itertuples())
    behind = ["best" if pd.isna(row.p_value) else with_error(row.behind_best, row.behind_best_se, 3) for row in rows]
    wins = [better[row.view, row.response, row.model] for row in rows]
    metrics = {"AUROC": ("auroc", "auroc_low", "auroc_high")} if "auroc" in table else {}
    metrics["R²"] = "r2", "r2_low", "r2_high"
    if evidence.fits.has_wpc:
        metrics["WPC-index"] = "wpc_index", "wpc_low", "wpc_high"
    shares = [f"{n} of {row.n_drugs}" for n, row in zip(wins, rows, strict=True)]
    columns = [
        *(words(name.title(), table[name]).only_if(table[name].nunique() > 1) for name in ("view", "response")),
        words("Model", table["model"]),
        *(estimates(title, rows, *fields, digits=3) for title, fields in metrics.items()),
        Column("Behind best", {"behind_best": table["behind_best"].tolist()}, behind, numeric=True),
        numbers("p", table["p_value"], p_value, field="p_value"),
        Column("Better than the baseline", {"n_better": wins}, shares, numeric=True),
        exported(rows),
    ]
    wpc = "scores the ranking of lines, and 0.5 is chance" if evidence.fits.has_wpc else "is left to study.compare()"
    caption = (
        "Models within each view and response. These are means of each fit's own score, so they differ a little from "
        "those above, which pool the lines. The 95% intervals and standard errors "
        f"(±) come from {RESAMPLES} resamples of the validation lines. The WPC-index {wpc}. p is from a signed-rank "
        "test against the best across drugs, with Holm's correction."
    )
    yield Fold("The models side by side", [Table("model comparison", caption, columns)])


def _ranking(view: str, table: pd.DataFrame) -> str:
    best = table[table["p_value"].isna()].iloc[0]
    others = table.dropna(subset="p_value")
    if others.empty:
        return f"On {view}, only {best['model']} was scored: its mean R² is {number(best['r2'], 3)}."
    worse = others.loc[(others["p_value"] <= 0.05) & (others["behind_best"] > 0), "model"]
    verdict = f"it beats {listed(worse)}" if len(worse) else "no other model is shown to be worse"
    behind = others.loc[others["behind_best"] > 2 * others["behind_best_se"], "model"]
    lead = f"It is more than two standard errors ahead of {listed(behind)}"
    close = "Its lead over each other model is within two standard errors"
    text = f"On {view}, {best['model']} does best, with a mean R² of {number(best['r2'], 3)} over its fits. "
    text += f"{lead if len(behind) else close}. "
    # The least p-value of a signed-rank test, corrected for all pairs of models.
    if comb(len(table), 2) * 2.0 ** (1 - best["n_drugs"]) > 0.05:
        return f"{text}There are too few drugs for a rank test across them to show any difference."
    return f"{text}By a rank test across the {best['n_drugs']:,} drugs at p ≤ 0.05, {verdict}."
