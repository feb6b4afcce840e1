"""Give a marker the name that a biologist would, and say why. A name never changes a statistic."""

from collections.abc import Collection
from typing import Any, NamedTuple

from pcs_drug.data.labels import feature_label
from pcs_drug.data.provenance import count
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.genes import Candidate

_RIVALS_NAMED = 3


class Name(NamedTuple):
    """What a finding is called."""

    marker: str
    gene: str  #: its likeliest gene, if it has one
    column: int  #: the feature of the finding's view that bears the name
    sign: int  #: that feature's direction on the first response
    region: str  #: for copy number, what is gained or lost together
    named_because: str


def name_of(discovery: Discovery, signal: Any, targets: Collection[str], in_use: Collection[str] = ()) -> Name:
    """Name one of `Discovery.signals`.

    Among the genes that the data cannot tell apart, one that other tables confirm comes first. One of the drug's
    ``targets`` counts for as much as a table, and wins a tie. Genes ``in_use`` have named other markers of the drug.
    Both are in capitals.
    """
    genes, levels = discovery.genes, discovery.views[signal.view].levels
    candidates = genes.candidates[signal.Index]
    free = [each for each in candidates if each.is_lead or each.gene.upper() not in in_use]
    chosen = genes.likeliest(signal.Index)
    if chosen not in free:
        chosen = next((each for each in free if each.is_lead), None)
    for each in free:
        if each.gene.upper() in targets:
            if chosen is None or len(each.confirmed_in) + 1 >= len(chosen.confirmed_in):
                chosen = each
            break

    label = signal.feature if levels.sets is not None else feature_label(signal.feature)
    columns = genes.region(signal)
    if columns is not None and len(columns) > 1:
        region = f"{count(len(columns), 'gene')} that are gained and lost together"
    else:
        region = label if label.endswith((" gain", " loss")) else ""
    if chosen is None:
        marker = label if region or label.endswith(" fusion") else signal.feature
        why = "Its name gives several genes, and nothing tells them apart." if region and len(candidates) > 1 else ""
        return Name(marker, "", signal.column, signal.sign, region, why)

    is_target = chosen.gene.upper() in targets
    marker = chosen.gene
    if chosen.is_lead and label.endswith(" fusion"):
        return Name(label, chosen.gene, chosen.column, chosen.sign, "", "")
    if columns is not None and len(columns) > 1 and not (is_target or chosen.confirmed_in):
        marker = f"{chosen.gene} region"
    return Name(marker, chosen.gene, chosen.column, chosen.sign, region, _why(chosen, candidates, is_target))


def _why(chosen: Candidate, candidates: list[Candidate], is_target: bool) -> str:
    rivals = [each.gene for each in sorted(candidates, key=lambda each: not each.is_lead) if each is not chosen]
    if not rivals:
        return ""
    more = len(rivals) - _RIVALS_NAMED
    others = ", ".join(rivals[:_RIVALS_NAMED]) + (f" and {more} more" if more > 0 else "")
    reasons = ["is the drug's annotated target"] * is_target
    if chosen.confirmed_in:
        reasons.append(f"also goes with the response in {', '.join(chosen.confirmed_in)}")
    reason = ", and ".join(reasons) or "has the strongest evidence, but no other table confirms it"
    return f"The data cannot tell it from {others}. {chosen.gene} {reason}."
