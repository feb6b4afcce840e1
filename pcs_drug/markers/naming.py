"""Give a marker the name that a biologist would, and say why. A name never changes a statistic."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from pcs_drug.data.labels import COPY_CHANGES, feature_label
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.genes import Candidate
from pcs_drug.wording import count

#: In a region of more genes, many follow their copy number, so another table does not single one out.
_FOCAL = 50
_RIVALS_NAMED, _GENES_NAMED = 3, 10


class Name(NamedTuple):
    """What a finding is called."""

    marker: str
    gene: str  #: its likeliest gene, if it has one
    column: int  #: the feature of the finding's view that bears the name
    sign: int  #: that feature's direction on the first response
    named_because: str


def name_of(discovery: Discovery, signal: Any, targets: Collection[str], in_use: Collection[str] = ()) -> Name:
    """Name one of `Discovery.signals`.

    Among the genes that the data cannot tell apart, one that other tables confirm comes first. One of the drug's
    ``targets`` counts for as much as a table, and wins a tie. Genes ``in_use`` have named other markers of the drug.
    Both are in capitals.
    """
    genes = discovery.genes
    levels = discovery.views[signal.view].levels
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
    if chosen is None:
        is_region = label.endswith(COPY_CHANGES)
        marker = label if is_region or label.endswith(" fusion") else signal.feature
        why = "Its name gives several genes, and nothing tells them apart." if is_region and len(candidates) > 1 else ""
        return Name(marker, "", signal.column, signal.sign, why)

    is_target = chosen.gene.upper() in targets
    marker = chosen.gene
    if chosen.is_lead and label.endswith(" fusion"):
        return Name(label, chosen.gene, chosen.column, chosen.sign, "")
    n_genes = len(genes.region(signal))
    if n_genes > 1 and not (is_target or (chosen.confirmed_in and n_genes <= _FOCAL)):
        marker = f"{chosen.gene} region"
    return Name(marker, chosen.gene, chosen.column, chosen.sign, _why(chosen, candidates, is_target))


def region_of(discovery: Discovery, signal: Any, first: int) -> str:
    """Describe what is gained or lost with a signal's lead. It is empty unless that is a change in copy number.

    The tables give no positions, so a region is known by its genes, with that of column ``first`` leading. A table in
    the genome's order gives the region's two ends.
    """
    names = discovery.views[signal.view].levels.features
    columns = discovery.genes.region(signal)
    if len(columns) == 1:
        label = feature_label(signal.feature)
        return label if label.endswith(COPY_CHANGES) else ""
    genes = count(len(columns), "gene")
    if np.ptp(columns) < 2 * len(columns):
        return f"{genes} from {feature_label(names[columns.min()])} to {feature_label(names[columns.max()])}"
    columns = columns[np.argsort(columns != first, kind="stable")]
    closest = ", ".join(feature_label(name) for name in names[columns[:_GENES_NAMED]].tolist())
    return f"{genes}: {closest}{' and others' * (len(columns) > _GENES_NAMED)}"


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
