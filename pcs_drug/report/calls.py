"""Every judgment call of a study, with what is known of its effect."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.analysis.intersection import intersection
from pcs_drug.analysis.screening import MARGIN, NEAR, TOLERANCE
from pcs_drug.data.splitting import Split
from pcs_drug.decisions import Author, Decision, Stage
from pcs_drug.grid.grid import ScreenRule
from pcs_drug.grid.product import Axis
from pcs_drug.markers.signature import Signature
from pcs_drug.report.gathering import Evidence
from pcs_drug.wording import count, listed, number, percent

TOP, ALPHA = 10, 0.1
#: For each axis: its stage, and what a study with one choice could add.
_AXES: dict[str, tuple[Stage, str]] = {
    "view": ("modelling", "Other omics tables, or several joined"),
    "split": ("modelling", "Repeated splits, k folds, or leaving a tissue out"),
    "preprocessing": ("cleaning", "Other filters, cut-offs or transformations"),
    "perturbation": ("modelling", "More resamples, subsamples, or added noise"),
    "model": ("modelling", "Other families of models"),
    "response": ("cleaning", "Ranks, the response less general sensitivity, or another measure"),
    "omission": ("modelling", "Leaving out each tissue, or the most influential lines"),
    "adjustment": ("modelling", "Holding a batch, the growth rate or general sensitivity fixed"),
}


class Call(NamedTuple):
    """``perturbed`` says whether the grid ran the alternatives, and ``effect`` what was measured, if anything."""

    decision: Decision
    perturbed: bool = False
    effect: str = ""


def study_calls(evidence: Evidence) -> list[Call]:
    """Return the calls made after the data were read."""
    grid = evidence.grid
    signature = evidence.fits.signature
    effects = {row.axis: row for row in evidence.fits.sensitivity.itertuples()}
    axes = {axis.name: axis for axis in (*grid.axes, grid.axes.response, grid.axes.adjustment, grid.omissions) if axis}
    return [
        *(_axis(evidence, axis, effects.get(name)) for name, axis in axes.items()),
        *(_kind(evidence, row) for name, row in effects.items() if name not in axes),
        *map(Call, [*grid.decisions, *_implied(evidence), *evidence.found.discovery.decisions]),
        *_limits(evidence),
        *([_screen(evidence, grid.screen)] if grid.screen else []),
        *([_top(evidence, signature), _null_check(evidence, signature)] if signature and signature.tallies else []),
    ]


def decision_table(evidence: Evidence) -> pd.DataFrame:
    """Return the data's record and the study's calls as one table."""
    calls = [*map(Call, [*evidence.grid.data.decisions, *evidence.fits.steps]), *study_calls(evidence)]
    table = pd.DataFrame(
        [asdict(call.decision) | {"perturbed": call.perturbed, "effect": call.effect} for call in calls]
    )
    return table.assign(**{name: table[name].map("; ".join) for name in ("alternatives", "items")})


def _axis(evidence: Evidence, axis: Axis, measured: Any) -> Call:
    stage, others = _AXES[axis.name]
    labels = tuple(axis.choices)
    if len(labels) == 1 and axis.name != "omission":
        return Call(Decision(stage, axis.name, f"One choice: {labels[0]}.", (others,), axis.why, axis.by))
    every = f"{count(len(labels), 'choice')} tried"
    effects = [_on_findings(evidence, "axis", axis.name)]
    effects += [_on_scores(evidence, measured), _on_features(measured)] if measured else []
    effects += ["Each view has findings of its own."] * (axis.name == "view")
    effect = " ".join(filter(None, effects)) or "Nothing to compare."
    return Call(Decision(stage, axis.name, every, labels, axis.why, axis.by, labels), True, effect)


def _kind(evidence: Evidence, measured: Any) -> Call:
    """One kind of perturbation, whose fits are compared with the unperturbed ones."""
    grid = evidence.grid
    kind = measured.axis.removeprefix("perturbation: ")
    labels = tuple(label for label in grid.axes.perturbation.choices if grid.kinds[label] == kind)
    effects = [_on_findings(evidence, "series", kind)]
    if not np.isnan(measured.r2_change):
        effects.append(f"Scores: R² changes by {number(measured.r2_change, 3)}.")
    if not np.isnan(measured.signature_overlap):
        effects.append(f"Top features: {percent(measured.signature_overlap)} overlap with the unperturbed fits'.")
    axis = grid.axes.perturbation.narrowed(labels)
    decision = Decision(
        "modelling", measured.axis, f"{count(len(labels), 'perturbation')} of this kind.", labels, axis.why, axis.by
    )
    return Call(decision, True, " ".join(filter(None, effects)) or "Nothing to compare.")


def _on_findings(evidence: Evidence, column: str, name: str) -> str:
    rows = evidence.found.choices[evidence.found.choices[column] == name]
    broken = rows.groupby("row")["breaks"].any()
    return f"Findings: {broken.sum():,} of {len(broken):,} break." if len(broken) else ""


def _on_scores(evidence: Evidence, measured: Any) -> str:
    if np.isnan(measured.r2_range) or (measured.axis == "view" and not evidence.fits.views_compare):
        return ""
    text = f"Scores: mean R² spans {number(measured.r2_range, 3)}"
    if measured.axis == "response":
        return f"{text}, though each is a different thing to predict."
    share = f"{text}, which is {percent(measured.variance_share)} of the variance within drugs"
    return (
        share
        + f"; {measured.best_choice} wins {percent(measured.win_rate)} of the comparisons" * (measured.axis != "split")
        + "."
    )


def _on_features(measured: Any) -> str:
    if np.isnan(measured.signature_overlap):
        return ""
    two = "parts" if measured.axis == "perturbation" else "choices"
    return f"Top features: two {two} overlap by {percent(measured.signature_overlap)}."


def _implied(evidence: Evidence) -> Iterator[Decision]:
    """Yield what the engine and the splits do without being asked."""
    grid = evidence.grid
    gaps = [table for table in evidence.tables if np.isnan(grid.arrays.tables[table].values).any()]
    if gaps:
        choice = f"Values of {listed(gaps)} that preprocessing leaves missing get the feature's training mean."
        why = "Most models need complete rows, and a training mean takes nothing from held-out lines."
        yield Decision("cleaning", "missing values", choice, ("Another imputer", "Dropping incomplete features"), why)
    joined = [view for view in evidence.views if len(grid.view(view).tables) > 1]
    if joined:
        choice = f"In {listed(joined)}, features are scaled to unit variance on the training lines."
        why = "Otherwise the table with the largest units would dominate."
        yield Decision("cleaning", "joined views", choice, ("Each table's own units",), why)
    unused = ~grid.development & ~grid.test
    if unused.any():
        lines = tuple(grid.data.lines[unused])
        split = next(iter(grid.axes.split.choices.values()))
        choice = f"No split uses {count(len(lines), 'cell line')}"
        why = ""
        by = grid.axes.split.by
        if isinstance(split, Split) and split.min_tissue > 1 and "split" not in grid.data.samples:
            why = f"A tissue of fewer than {split.min_tissue} lines is too small to divide."
        yield Decision("cleaning", "lines left out", choice, ("Keeping them",), why, by, lines)


def _limits(evidence: Evidence) -> Iterator[Call]:
    alpha = evidence.alpha
    top = evidence.top
    findings = evidence.found.table
    choice = "No limit." if alpha is None else f"A finding has a q-value of at most {alpha:g}."
    why = "The level suits a search for leads, which are then tested." * (alpha == ALPHA)
    stricter = [f"{(findings['q_value'] <= q).sum():,} at {q}" for q in (0.1, 0.05, 0.01) if q < (alpha or 1)]
    effect = f"Findings: {len(findings):,}" + f", against {listed(stricter)}" * bool(stricter) + "."
    decision = Decision("interpretation", "error rate", choice, ("Another level",), why, _author(alpha == ALPHA))
    yield Call(decision, effect=effect)
    choice, why = f"A drug has at most {count(top, 'finding')} in a view.", "A list short enough to follow up."
    decision = Decision("interpretation", "list length", choice, ("More",), why * (top == TOP), _author(top == TOP))
    yield Call(decision, effect=f"Lists that are full: {evidence.found.full_lists:,}.")


def _screen(evidence: Evidence, screen: ScreenRule) -> Call:
    margin, tolerance = screen
    rule = (
        f"Some model must beat the mean baseline by more than {margin:g} SE (standard errors). Then each model passes "
        f"that beats it at all, and is behind the best by at most {tolerance:.0%} of that model's gain, or {NEAR} SE."
    )
    passing = [
        f"{evidence.fits.passing_at(other, tolerance):,} at {other} SE" for other in (0, 1, 2) if other != margin
    ]
    why = "Only a model that predicts may say which features matter."
    by = _author(screen == (MARGIN, TOLERANCE))
    decision = Decision(
        "modelling",
        "screen",
        f"{rule} Only those are refitted for stability.",
        ("A wider or narrower margin",),
        why,
        by,
    )
    return Call(
        decision,
        effect=f"Drugs that keep a model: {evidence.fits.passing_at(margin, tolerance):,}, against {listed(passing)}.",
    )


def _top(evidence: Evidence, signature: Signature) -> Call:
    top = signature.top
    features = {view: evidence.grid.features(view) for view in evidence.views}
    sizes = [
        f"{sum(len(intersection(runs, features[view], other)) for (_, view), runs in signature.tallies.items()):,} "
        f"with the top {other}"
        for other in (top // 2, top * 2)
        if other
    ]
    chosen = evidence.grid.axes.signature_models or ()
    named = [label for label in chosen if label in evidence.grid.axes.model.choices]
    models = f"of {listed(named)}" if named else "model that ranks features"
    choice = f"In the signature, a candidate is among the {top} most stable features of each {models}."
    if evidence.grid.screen is not None:
        choice += " Only those that passed the screen count" + "; if none did, others stand in" * bool(named) + "."
    why = "staDRIP's cut-off: a list short enough to follow up." if top == TOP else ""
    decision = Decision("interpretation", "signature size", choice, ("Another cut-off",), why, _author(top == TOP))
    return Call(
        decision, effect=f"Candidates: {sum(map(len, signature.candidates.values())):,}, against {listed(sizes)}."
    )


def _null_check(evidence: Evidence, signature: Signature) -> Call:
    alpha = signature.alpha
    if alpha is None:
        choice = "None: every candidate is reported."
        return Call(Decision("interpretation", "null check", choice, ("A check by shuffled responses",), by="user"))
    shuffled = "within tissue" if evidence.has_tissues else "freely"
    choice = f"A candidate is in the signature if p ≤ {alpha:g} against responses shuffled {shuffled}."
    why = "Stable features appear on shuffled responses too." + (
        " The level suits a search for leads, which are then tested." if alpha == ALPHA else ""
    )
    others = ("A stricter level", "No check, as in staDRIP")
    decision = Decision("interpretation", "null check", choice, others, why, _author(alpha == ALPHA))
    passed = signature.candidate_table()["passed"]
    return Call(decision, effect=f"Signature: {passed.sum():,} features, against {len(passed):,} with no check.")


def _author(is_default: bool) -> Author:
    return "default" if is_default else "user"
