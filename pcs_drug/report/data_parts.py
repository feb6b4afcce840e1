"""The parts on the question and the data: collection and cleaning."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pcs_drug.data.labels import plain_label
from pcs_drug.data.splitting import ROLES, UNUSED
from pcs_drug.decisions import Decision
from pcs_drug.report.document import Block, Fold, Paragraph
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import Table, counts, numbers, text_table, words
from pcs_drug.report.text import Span, Text, flag, folded
from pcs_drug.wording import count, listed, percent


def question(evidence: Evidence) -> Iterator[Block]:
    grid = evidence.grid
    responses = grid.axes.response
    drugs = grid.drugs[0] if len(grid.drugs) == 1 else f"each of {len(grid.drugs):,} drugs"
    views = "views are" if len(evidence.views) > 1 else "view is"
    yield Paragraph(
        f"Which features predict how cell lines respond to {drugs}, and would the answer survive other reasonable "
        f"choices? The outcome is {grid.data.measure}. A model sees one view of the lines, which is an omics table or "
        f"several joined. This study's {views} {listed(evidence.views)}."
        + f" The outcome is defined in several ways: {listed(responses.choices)}."
        * responses.varies
    )
    yield Paragraph(
        "The analysis follows the framework of predictability, computability and stability (PCS; Yu and Kumbier "
        "2020). A finding must stand out from chance. The study then asks whether models predict lines that they have "
        "not seen, and under which other reasonable choices each finding still holds."
    )


def collection(evidence: Evidence) -> Iterator[Block]:
    data = evidence.grid.data
    samples = data.samples
    tissues = f" of {count(samples['tissue'].nunique(), 'tissue')}" if "tissue" in samples else ", of unknown tissue,"
    related = samples["group"].duplicated(keep=False).sum()
    yield Paragraph(
        f"The dataset has {count(len(data.lines), 'cell line')}{tissues} with a response and at least one omics table."
        + f" {related:,} of them share a group, such as a patient, and stay together in every split." * bool(related)
    )
    sources = [[each.topic, _record(each)] for each in data.decisions if each.stage == "collection"]
    reference = evidence.grid.reference
    if reference is not None:
        size = f"{count(len(reference.drugs), 'drug')} on {count(len(reference.lines), 'cell line')}"
        yield Paragraph(f"The reference screen has {size}, measured as {reference.measure}.")
        read = [each for each in reference.decisions if each.stage == "collection" and each not in data.decisions]
        sources += [[f"Reference: {each.topic}", _record(each)] for each in read]
    if sources:
        yield text_table("sources", "The sources, as they were read.", ["Source", "Record"], sources)
    yield Fold("Cell lines by tissue and role", [_roles(evidence)])


def cleaning(evidence: Evidence) -> Iterator[Block]:
    repairs = [decision for decision in evidence.grid.data.decisions if decision.stage != "collection"]
    if repairs:
        yield text_table(
            "cleaning",
            "What was matched, repaired, dropped or noticed when the tables were read and lined up. None of these "
            "calls was perturbed, so their effects were not measured.",
            ["Source", "Record", "Reason, and how to overrule it", "By"],
            [[each.topic, _record(each), each.why or "–", each.by] for each in repairs],
        )
    else:
        yield Paragraph("Nothing had to be repaired or dropped when the tables were lined up.")
    yield Fold("Sizes and missing values", [_missing_values(evidence)])
    steps = evidence.fits.steps
    if steps:
        caption = f"Every fit learns its own steps, on its training lines. {steps[0].why}"
        table = text_table("steps", caption, ["Table", "Record"], [[each.topic, _record(each)] for each in steps])
        yield Fold("What each preprocessing step did", [table])
    else:
        yield Paragraph("The models take the tables with no preprocessing.")


def reason(decision: Decision) -> Text:
    return decision.why or flag("No reason given")


def _record(decision: Decision) -> Text:
    return [decision.choice, *named(decision)]


def named(decision: Decision) -> list[str | Span]:
    """List the lines, features or drugs that a decision affected."""
    return [" (", *folded(decision.items, 4), ")"] if decision.items else []


def _roles(evidence: Evidence) -> Table:
    grid = evidence.grid
    split, *others = grid.axes.split.choices
    tissue = grid.data.samples.get("tissue", pd.Series("All", grid.data.lines))
    table = pd.crosstab(tissue.to_numpy(), grid.roles[split]).reindex(columns=[*ROLES, UNUSED], fill_value=0)
    table = table.loc[table.sum(axis=1).sort_values(ascending=False, kind="stable").index, table.any()]
    caption = f"In the split “{split}”."
    if others:
        caption += (
            f" The study has {count(len(others), 'other split')}{', with the same test set' * ('test' in table)}."
        )
    if len(table) > 1:
        table = pd.concat([table.sum().to_frame("All").T, table])
    columns = [counts(role.replace("train", "training").capitalize(), table[role]) for role in table]
    return Table("roles by tissue", caption, [words("Tissue", table.index, map(plain_label, table.index)), *columns])


def _missing_values(evidence: Evidence) -> Table:
    grid = evidence.grid
    lines = grid.data.lines[grid.development]
    frames = {**grid.data.omics, "response": grid.data.response[list(grid.drugs)]}
    gaps = [np.isnan(frame.to_numpy())[frame.index.isin(lines)] for frame in frames.values()]
    shares = [each.mean(axis=0) if each.size else np.array([np.nan]) for each in gaps]
    columns = [
        words("Table", frames),
        counts("Lines", map(len, frames.values())),
        counts("Columns", [frame.shape[1] for frame in frames.values()]),
        counts("Development lines", map(len, gaps)),
        counts("Columns with gaps", [(each > 0).sum() for each in shares]),
        numbers("Missing", [each.mean() for each in shares], percent),
        numbers("In the worst column", [each.max() for each in shares], percent),
    ]
    caption = (
        "The tables after matching. Missing values are counted on the development lines: those that train or "
        "validate. A line without a response for a drug is left out for that drug alone."
    )
    return Table("missing values", caption, columns)
