"""The sections on stability: of single features, staDRIP's signature, and gene sets."""

from collections.abc import Iterator

from pcs_drug.analysis.fits import summary_table
from pcs_drug.analysis.stability import perturbations_by_kind
from pcs_drug.markers.signature import Signature
from pcs_drug.plot.sgsr_path_figure import path_chart
from pcs_drug.report.document import Block, Figure, Fold, Paragraph
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import Table, counts, exported, numbers, texts, words
from pcs_drug.wording import listed, p_value, percent


def stability(evidence: Evidence) -> Iterator[Block]:
    yield from _refits(evidence)
    found = evidence.found
    if found.rows:
        columns = [
            texts("Drug", found.rows, "drug", lambda row: evidence.link(row.drug)),
            texts("Feature", found.rows, "feature", found.link),
            texts("View", found.rows, "view").only_if(len(found.levels) > 1),
            texts("Chosen by", found.rows, "models"),
        ]
        caption = "The share of each model's refits that use the feature or a stand-in, or why there is none."
        yield Fold("What each model says of each finding", [Table("models on findings", caption, columns)])


def _refits(evidence: Evidence) -> Iterator[Block]:
    grid = evidence.grid
    if not evidence.fits.tallies:
        screened = " passed the screen and" * bool(grid.screen)
        yield Paragraph(f"No model that ranks features{screened} was fitted to perturbed lines.")
        return
    kinds = listed(f"{len(labels):,} of the kind “{kind}”" for kind, labels in perturbations_by_kind(grid).items())
    yield Paragraph(
        f"The models were refitted on perturbed lines: {kinds}. A feature's stability is how often a sparse linear "
        "model selects it, or its mean share of the importance in any other model. Each finding says how often the "
        "models choose its signal. That enters its grade, and removes no finding."
    )


def signature(evidence: Evidence, found: Signature) -> Iterator[Block]:
    candidates = found.candidate_table()
    if candidates.empty:
        why = (
            f"no feature is among the {found.top} most stable of each model"
            if found.tallies
            else "no model was refitted"
        )
        yield Paragraph(f"There is no signature, and no null check was run: {why}.")
        return
    check = "No null check was run, so no error rate holds: such features also appear on shuffled responses."
    if found.alpha is not None:
        check = (
            f"Of these, {candidates['passed'].sum():,} pass a null check at p ≤ {found.alpha:g}. That error rate "
            f"holds for each search of one drug in one view, and this study made {len(found.tallies):,}."
        )
    yield Paragraph(
        f"staDRIP keeps the features that are among the {found.top} most stable of each model: here "
        f"{len(candidates):,}. {check} This is the paper's rule, and another list than the findings."
    )
    rows = list(candidates.itertuples())
    links = [evidence.found.feature_link(row.view, row.feature) for row in rows]
    models = [listed(sorted({run.model for run in found.tallies[row.drug, row.view]})) for row in rows]
    checks = ["passed" if row.passed else "failed" for row in rows]
    leads = ["yes" if (row.drug, row.view, row.feature) in evidence.found.by_key else "no" for row in rows]
    columns = [
        words("Drug", candidates["drug"], map(evidence.link, candidates["drug"])),
        words("View", candidates["view"], menu=True).only_if(len(evidence.views) > 1),
        words("Feature", candidates["feature"], links),
        words("Models", models),
        numbers("p", candidates["p_value"], p_value, field="p_value").only_if(found.alpha),
        words("Null check", checks, menu=True).only_if(found.alpha),
        words("Leads a finding", leads),
        exported(rows),
    ]
    caption = "The candidates of the signature. One from a single model has no second model to confirm it."
    yield Table("signature candidates", caption, columns)


def pathways(evidence: Evidence) -> Iterator[Block]:
    if evidence.fits.pathways["score"].isna().all():
        kept = "" if evidence.grid.screen is None else " that passed the screen"
        yield Paragraph(f"No perturbed fit of a pathway model{kept} chose a gene set.")
        return
    yield Paragraph(
        "SGSR takes in whole gene sets where they help it to predict. A set that is chosen on most perturbations is "
        "stable. That alone makes it no finding: it must also stand out from chance, like any feature."
    )
    yield _pathway_table(evidence)
    fits = summary_table(evidence.grid.narrowed(model=evidence.grid.gene_set_models()))
    if any(summary.get("sets") for summary in fits["summary"]):
        caption = "The sets that each unperturbed fit accepted, in order. These errors chose them, and are optimistic."
        yield Fold("SGSR's path", [Figure(path_chart(fits), caption)])


def _pathway_table(evidence: Evidence) -> Table:
    ranked = evidence.fits.pathways.dropna(subset="score").sort_values("score", ascending=False, kind="stable")
    shown = ranked.groupby(["drug", "view", "model"]).head(5)
    settings = [name for name in ("split", "preprocessing", "response", "perturbation") if name in shown]
    columns = [
        words("Drug", shown["drug"], map(evidence.link, shown["drug"])),
        *(words(name.title(), shown[name]).only_if(shown[name].nunique() > 1) for name in ("view", "model", *settings)),
        words("Gene set", shown["gene_set"]),
        numbers("Chosen", shown["score"], percent, field="score"),
        counts("Genes", shown["n_genes"], field="n_genes"),
        words("Finding", ["yes" if found else "no" for found in shown["is_finding"]]),
        words("Most stable genes", shown["top_genes"]),
    ]
    caption = "The sets that were chosen most often, up to five for a drug and model. pathways.csv has them all."
    return Table("gene sets", caption, columns)
