"""The opening: what was found, in plain sentences, and how far to trust it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pcs_drug.data.provenance import count
from pcs_drug.report.document import Block, Bullets, Paragraph, Span, Text, flag, strong
from pcs_drug.report.evidence import Evidence
from pcs_drug.report.wording import listed, number

_DRUGS_NAMED, _FEATURES_NAMED = 24, 4
_GOES_WITH = {
    "sensitive": "sensitivity",
    "resistant": "resistance",
    "higher response": "a higher response",
    "lower response": "a lower response",
    "none within tissues": "no difference within tissues",
}


def summary(evidence: Evidence) -> Iterator[Block]:
    yield Paragraph(f"{_predictability(evidence)} {_stability(evidence)}", "lead")
    found = dict(list(evidence.findings.groupby("drug")))
    drugs = [drug for drug in evidence.best.index if drug in found]
    items: list[Text] = [
        [evidence.link(drug), ": ", *finding_sentence(evidence, found[drug]), " ", *_accuracy(evidence, drug)]
        for drug in drugs[:_DRUGS_NAMED]
    ]
    if len(drugs) > _DRUGS_NAMED:
        more = count(len(drugs) - _DRUGS_NAMED, "drug")
        items.append([f"For the other {more} with findings, see the ", Span("index", target="drugs"), "."])
    yield Bullets([*items, *_without_findings(evidence, set(found))])
    if evidence.signature.alpha is not None and len(evidence.findings):
        yield Paragraph([strong("Chance findings."), " ", _chance(evidence, evidence.signature.alpha)])
    yield from (Paragraph(text, "caution") for text in _cautions(evidence))


def finding_sentence(evidence: Evidence, findings: pd.DataFrame) -> list[str | Span]:
    """Say what a high level of each of one drug's findings goes with."""
    features: dict[str, list[str]] = {}
    for row in findings.itertuples():
        features.setdefault(row.direction, []).append(feature_name(evidence, row))
    clauses = [
        f"{listed(names, _FEATURES_NAMED)} {'goes' if len(names) == 1 else 'go'} with {_GOES_WITH[direction]}"
        for direction, names in features.items()
    ]
    sentence: list[str | Span] = [f"High {'; high '.join(clauses)}."]
    if views := findings.loc[~findings["predicted"], "view"].unique().tolist():
        sentence += [" ", flag(f"No model predicts this drug from {listed(views)}, so what was found there is weak.")]
    return sentence


def feature_name(evidence: Evidence, finding: Any) -> str:
    return f"{finding.feature} ({finding.view})" if len(evidence.views) > 1 else finding.feature


def _accuracy(evidence: Evidence, drug: str) -> list[str | Span]:
    best = evidence.best.loc[drug]
    if best["passed"] and evidence.has_tissues and not best["beats_tissue"]:
        return [f"Best R² {number(best['r2'])}, ", flag("no better than the tissue mean"), "."]
    return [f"Best R² {number(best['r2'])}."]


def _predictability(evidence: Evidence) -> str:
    best, drugs = evidence.best, len(evidence.grid.drugs)
    if best.empty:
        return "No model could be fitted, so nothing is known of any drug."
    passed = best[best["passed"]]
    if passed.empty:
        which = "the drug" if drugs == 1 else f"any of the {drugs:,} drugs"
        return f"Nothing predicts {which}: no model passes the prediction check on the validation lines."
    low, high = number(passed["r2"].min()), number(passed["r2"].max())
    text = (
        f"For {len(passed):,} of {count(drugs, 'drug')}, a model predicts validation lines better than the mean "
        f"response does (best R² {low if low == high else f'{low} to {high}'})"
    )
    if evidence.has_tissues:
        beating = passed["beats_tissue"].sum() or "none"
        text += f"; for {beating} of these, it also beats the mean of the line's tissue by more than a standard error"
    return f"{text}."


def _stability(evidence: Evidence) -> str:
    findings = evidence.findings
    if not evidence.signature.tallies:
        return "There is no finding, since no model that ranks features reached the stability analysis."
    checked = evidence.signature.alpha is not None
    if findings.empty:
        return f"There is no finding: no feature is stable in every model{' and passes the null check' * checked}."
    what = "features that are stable when the training lines are perturbed" + ", and pass a null check" * checked
    return f"There {'is' if len(findings) == 1 else 'are'} {count(len(findings), 'finding')}, for " + (
        f"{count(findings['drug'].nunique(), 'drug')}: {what}."
    )


def _without_findings(evidence: Evidence, found: set[str]) -> Iterator[Text]:
    best = evidence.best[~evidence.best.index.isin(found)]
    tissue_only = best["passed"] & ~best["beats_tissue"] & evidence.has_tissues
    searched = best.index.isin(evidence.searched)
    unscored = best["verdict"] == "cannot be scored"
    groups = {
        "Predicted, but no finding": best.index[best["passed"] & ~tissue_only & searched],
        "Predicted, but only by models that rank no features, so no finding": best.index[
            best["passed"] & ~tissue_only & ~searched
        ],
        "Predicted no better than the tissue mean, and no finding": best.index[tissue_only],
        "Nothing predicts": best.index[~best["passed"] & ~unscored],
        "Too few validation responses to score": best.index[unscored],
        "Could not be fitted": [drug for drug in evidence.grid.drugs if drug not in evidence.best.index],
    }
    for label, drugs in groups.items():
        if len(drugs):
            links = [part for drug in drugs[:_DRUGS_NAMED] for part in (", ", evidence.link(drug))][1:]
            more = f" and {len(drugs) - _DRUGS_NAMED:,} more" if len(drugs) > _DRUGS_NAMED else ""
            yield [strong(f"{label}:"), " ", *links, f"{more}."]


def _chance(evidence: Evidence, alpha: float) -> str:
    searched, found = len(evidence.signature.tallies), len(evidence.findings.drop_duplicates(["drug", "view"]))
    return (
        f"The error rate of {alpha:g} holds for each drug and view, not for the whole study. This study searched "
        f"{count(searched, 'such pair')} for features. If none had a real marker, up to {alpha * searched:.3g} would "
        f"be expected to show a finding by chance; {found:,} did. Findings are associations in cell lines, to be "
        "tested, not causes."
    )


def _cautions(evidence: Evidence) -> Iterator[Text]:
    if evidence.signature.alpha is None:
        yield "The null check was switched off. Such signatures also appear on shuffled responses: no error rate holds."
    if not evidence.has_tissues:
        shuffled = "the null check shuffled the responses freely, and " * (evidence.signature.alpha is not None)
        yield f"No tissues are known, or only one, so {shuffled}a finding may mark a lineage and not the response."
    pairs = zip(evidence.findings["drug"], evidence.findings["view"], strict=True)
    if alone := dict.fromkeys(drug for drug, view in pairs if len(evidence.ranking_models(drug, view)) == 1):
        yield f"For {listed(alone)}, there are findings that rest on one model, which no second model confirms."
    if failed := len(evidence.failures):
        link = Span("failed tasks", target="failures")
        yield [f"{count(failed, 'fit')} failed, and the results lack them: see the ", link, "."]
