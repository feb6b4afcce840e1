"""A drug's conclusion in plain words, and what is not known of it. Each sentence is said only where it is true."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pcs_drug.data.provenance import count
from pcs_drug.plot.events import event_words
from pcs_drug.report.found import responding
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.text import Span, Text, folded, strong
from pcs_drug.wording import p_value


def conclusion(evidence: Evidence, drug: str) -> list[str | Span]:
    found = evidence.found
    markers = [row for row in found.of_drug[drug] if not found.is_general(row)]
    if not markers:
        return [strong(f"No marker of the response to {drug} stands out from chance.")]
    best = markers[0]
    claim = strong(f"Lines with {found.subject(best)} {found.predicate(best, drug)}")
    return [claim, f" (q = {p_value(best.q_value)}).", held_on_test_set(markers) if found.tested else ""]


def held_on_test_set(findings: Sequence[Any]) -> str:
    """Say how many findings held on a test set that has been opened."""
    tested = [row for row in findings if not np.isnan(row.test_p_value)]
    if not tested:
        return ""
    held = sum(bool(row.test_holds) for row in tested)
    return f" On the test set, {held:,} of the {count(len(tested), 'finding')} that could be tested held."


def unknowns(evidence: Evidence, drug: str) -> Iterator[Text]:
    found = evidence.found
    miss = evidence.every_feature.near_misses.get(drug)
    if miss:
        level = event_words(miss.view, miss.feature)[1] if miss.is_event else "high"
        predicate = responding(miss.direction, found.discovery.comparisons.measure(miss.comparison), drug)
        link = found.feature_link(miss.view, miss.feature)
        yield [
            strong("Near miss:"),
            " ",
            link,
            f" ({miss.view}). Lines where it is {level} {predicate}, "
            f"but chance could give as much (q = {p_value(miss.q_value)}).",
        ]
    general = [found.link(row) for row in found.of_drug[drug] if found.is_general(row)]
    if general:
        yield ["It also follows these markers of general sensitivity: ", *folded(general, 4), "."]
    yield "These are associations in cell lines. None has been shown to be a cause, or to hold in patients."
