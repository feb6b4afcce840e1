"""What the commands print: the data that were read, the findings, and the text of each drug's brief."""

import re
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

import pcs_drug as pcs

if TYPE_CHECKING:
    from pcs_drug.report.gathering import Evidence

_WIDTH = 100
_UNBROKEN_SPACE = "\xa0"
_LINES_SHOWN = 100  # of those that did not match, which the user may want to rename
_FINDINGS_SHOWN = 30
#: Fewer are shown where briefs follow.
_FINDINGS_BEFORE_BRIEFS = 10
#: Decisions that only say that all went as usual. `check` and the report have them, and `run` leaves them out.
_ROUTINE = re.compile(
    r"^(Read (an? |.* from a long table)|Matched |Took each line's |The measure is )|no match in the response"
)


def heading(text: str) -> None:
    """Start a part of the output."""
    click.secho(f"\n{_printable(text)}", bold=True)


def say(text: str, marker: str = "  - ") -> None:
    """Print wrapped text after a ``marker``."""
    indent = " " * len(marker)
    lines = textwrap.wrap(
        _printable(text),
        _WIDTH,
        initial_indent=marker,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    click.echo("\n".join(lines).replace(_UNBROKEN_SPACE, " "))


def _printable(text: str) -> str:
    """Blank any control characters that came from a user's file."""
    return "".join(each if each.isprintable() or each == _UNBROKEN_SPACE else " " for each in text)


def show_decisions(decisions: Iterable["pcs.Decision"], topics: bool = False) -> None:
    """Print each decision with its first few items, or with all the cell lines that found no match."""
    from pcs_drug.wording import some

    for each in decisions:
        topic = f"{each.topic}: " if topics else ""
        unmatched = "no match in any omics table" in each.choice or "near misses" in each.choice
        items = f" [{some(each.items, _LINES_SHOWN if unmatched else 5)}]" if each.items else ""
        say(f"{topic}{each.choice}{items}")


def show_tables(title: str, data: "pcs.Dataset") -> None:
    """Print a dataset's size and measure, and a row for each of its tables."""
    from pcs_drug.wording import count

    heading(f"{title}: {count(len(data.lines), 'cell line')}, {count(len(data.drugs), 'drug')}, {data.measure}")
    click.echo(textwrap.indent(data.summary().to_string(index=False, float_format="{:.1%}".format), "    "))


def show_direction(data: "pcs.Dataset", table: str) -> None:
    """Say how to state which end of a measure is sensitive, if that is unknown. ``table`` is its name in --read."""
    if data.measure.higher_is_sensitive is None:
        measure = "--measure AUC" if table == "response" else f"--read {table}.measure=AUC"
        say(
            f"Which end is sensitive is unknown. Name the measure, as in {measure}, or state the direction, as in "
            f"--read {table}.higher_is_sensitive=true."
        )


def show_data(data: "pcs.Dataset") -> None:
    """Print what a study reads, and whatever was left out of it or repaired."""
    from pcs_drug.datasets.depmap import CREDIT

    show_tables("Dataset", data)
    notable = [each for each in data.decisions if each.topic != CREDIT and not _ROUTINE.search(each.choice)]
    show_decisions(notable, topics=True)
    if any(each.topic == CREDIT for each in data.decisions):
        say("Cite the public data with what you publish. The report has their credit and terms.")
    show_direction(data, "response")


def show_reference(data: "pcs.Dataset", reference: "pcs.Dataset") -> None:
    """Print a reference's size and measure, and how many cell lines it shares with the study's data."""
    from pcs_drug.wording import count

    drugs = count(len(reference.drugs), "drug")
    heading(f"Reference: {count(len(reference.lines), 'cell line')}, {drugs}, {reference.measure}")
    say(f"It has {len(data.shared_lines(reference)):,} of the response's {count(len(data.lines), 'cell line')}.")
    show_direction(reference, "reference")


def show_findings(study: "pcs.Study", top: int, alpha: float) -> None:
    """Print the strongest findings, which need no model to be fitted."""
    from pcs_drug.markers.discovery import Discovery
    from pcs_drug.report.gathering import FEW_DRUGS

    discovery = Discovery.of(study.grid, top, alpha)
    findings = discovery.named(discovery.signals).sort_values(["q_value", "p_value"], kind="stable")
    if findings.empty:
        if discovery.searches:
            heading(f"No feature is a finding at a false discovery rate of {alpha * 100:g}%.")
        return
    heading(f"Findings, at a false discovery rate of {alpha * 100:g}%")
    most = _FINDINGS_SHOWN if len(study.drugs) > FEW_DRUGS else _FINDINGS_BEFORE_BRIEFS
    columns = ["drug", "view", "feature", "direction", "effect", "q_value"]
    if len(study.data.drugs) > 1 or (findings["scope"] == "general").any():  # a lone drug has no others to differ from
        columns.append("scope")
    click.echo(findings[columns].head(most).to_string(index=False, float_format="{:.2g}".format))
    if len(findings) > most:
        click.echo(f"These are the strongest of {len(findings):,} findings. signature.csv will have them all.")


def show_briefs(study: "pcs.Study", top: int, alpha: float) -> None:
    """Print each drug's conclusion, markers and next experiment in the report's words, if there are few drugs."""
    from pcs_drug.report.conclusion import conclusion, unknowns
    from pcs_drug.report.gathering import FEW_DRUGS, Evidence
    from pcs_drug.report.text import as_plain

    if len(study.drugs) > FEW_DRUGS:
        return
    evidence = Evidence(study.grid, top, alpha)
    for drug in study.drugs:
        heading(drug)
        say(as_plain(conclusion(evidence, drug)), "")
        _show_markers(evidence, drug)
        _show_experiment(evidence, drug)
        click.echo("\nWhat is not known")
        for text in unknowns(evidence, drug):
            say(as_plain(text))


def _show_markers(evidence: "Evidence", drug: str) -> None:
    from pcs_drug.report.brief import MARKERS_LISTED

    markers = evidence.answers.markers.rows(drug)
    if markers:
        click.echo("\nMarkers: the findings, merged into distinct reasons")
    for rank, marker in enumerate(markers[:MARKERS_LISTED], 1):
        say(f"{evidence.found.subject(marker)}: {marker.direction}; {marker.grade}", f"  {rank}. ")
    if len(markers) > MARKERS_LISTED:
        say(f"markers.csv has {len(markers) - MARKERS_LISTED} more.", "  ")


def _show_experiment(evidence: "Evidence", drug: str) -> None:
    lines = evidence.answers.of_markers(evidence.answers.lines_to_test, drug)
    if lines:
        click.echo("\nLines to test, paired in this order")
    for expected in dict.fromkeys(line.expected for line in lines):
        say(f"{expected}: {', '.join(line.name for line in lines if line.expected == expected)}")
