"""Each drug's annotated targets, and how they fare as hypotheses that were stated before any search."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.drugs import describe_drugs
from pcs_drug.data.labels import official_symbol
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.levels import levels_of
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.search.error_rate import Rates
from pcs_drug.markers.search.space import can_be_tested
from pcs_drug.markers.view import MarkerView

METHOD = (
    "Each feature that measures an annotated target is compared with the drug's response within tissues. The targets "
    "were named in advance, so a q-value allows only for that drug's few tests."
)
_RATE = 0.1
#: What tells the members of a family apart, as in AKT1 or PDGFRA.
_MEMBERS = (*"123456789ABCD", "10", "11")
_COLUMNS: dict[str, Any] = dict.fromkeys(["drug", "target", "gene", "view", "feature", "direction"], object)
_COLUMNS |= dict.fromkeys(["effect", "lower", "upper", "n_lines", "carriers", "p_value", "q_value"], float)


class Target(NamedTuple):
    written: str  #: as the annotation has it
    genes: tuple[str, ...]  #: those of its genes that the study measures, in capitals


def annotated_targets(grid: Grid) -> Mapping[str, list[Target]]:
    """Return the targets of those of the study's drugs for which ``drug_info`` gives any."""

    def read() -> dict[str, list[Target]]:
        if grid.drug_info is None or "target" not in grid.drug_info:
            return {}
        measured = set().union(*(levels.columns_of_gene for levels in levels_of(grid).values()))
        written = describe_drugs(grid.drugs, grid.drug_info)["target"].dropna()
        entries = {drug: filter(None, map(str.strip, re.split(r"[;|,]", str(text)))) for drug, text in written.items()}
        return {drug: [Target(each, genes_of(each, measured)) for each in entries[drug]] for drug in entries}

    return remembered(grid, "annotated targets", read)


def genes_of(target: str, measured: Collection[str]) -> tuple[str, ...]:
    """Return the ``measured`` genes that one entry of an annotation names. A family stands for its members.

    >>> measured = {"MAP2K1", "DHFR", "AKT1", "AKT2", "BCR", "ABL1", "BET1"}
    >>> [genes_of(each, measured) for each in ("MEK1", "Dihydrofolate reductase (DHFR)", "AKT", "BCR-ABL", "BET")]
    [('MAP2K1',), ('DHFR',), ('AKT1', 'AKT2'), ('BCR', 'ABL1'), ()]
    """
    genes: list[str] = []
    for name in filter(None, map(str.strip, re.split(r"[()/]", target.upper()))):
        family = [name + ending for ending in _MEMBERS if name + ending in measured and not name[-1].isdigit()]
        family = family or [name + ending for ending in "AB" if name + ending in measured]
        partners = [official_symbol(part) for part in name.split("-")]
        if name in measured:
            genes.append(name)
        elif len(family) > 1:
            genes += family
        elif official_symbol(name) in measured:
            genes.append(official_symbol(name))
        elif len(partners) == 2 and partners[1] in measured:
            genes += [gene for gene in partners if gene in measured]
    return tuple(dict.fromkeys(genes))


def targets(discovery: Discovery) -> pd.DataFrame:
    """Return a row for each feature that measures a drug's target, and one for each target that nothing measures."""
    grid = discovery.grid
    annotated = annotated_targets(grid)
    if not annotated:
        raise InputError(
            "No target is known for any of the study's drugs. Give them as drug_info=read_drugs('compounds.csv'), "
            "from a table with the columns drug and target."
        )
    parts = [_tested(view, annotated) for view in discovery.views.values()]
    rows = [row for part in parts for row in part]
    measured = {(row["drug"], row["gene"]) for row in rows}
    for drug, of_drug in annotated.items():
        absent = [each for each in of_drug if not any((drug, gene) in measured for gene in each.genes)]
        rows += [{"drug": drug, "target": each.written} for each in absent]
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    table["q_value"] = table.dropna(subset="p_value").groupby("drug")["p_value"].transform(_q_values)
    is_filtered = any(view.levels.removed.any() for view in discovery.views.values())
    table["verdict"] = np.select(
        [table["feature"].isna(), table["p_value"].isna(), table["q_value"] <= _RATE],
        [
            f"Not tested: no feature {'that the preprocessing keeps ' if is_filtered else ''}measures it.",
            "Not tested: it varies in too few of the lines that are compared.",
            "It goes with the response.",
        ],
        "No clear sign of going with the response. The interval shows what is not ruled out.",
    )
    table["place"] = pd.Index(grid.drugs).get_indexer(table["drug"])
    return table.sort_values(["place", "p_value"], kind="stable", ignore_index=True).drop(columns="place")


def _tested(view: MarkerView, annotated: Mapping[str, list[Target]]) -> Iterator[dict[str, object]]:
    comparisons, levels = view.comparisons, view.levels
    positions = {drug: position for position, drug in enumerate(comparisons.grid.arrays.drugs)}
    rows = [
        (positions[drug], target.written, gene, column, 0, ())
        for drug, of_drug in annotated.items()
        for target in of_drug
        for gene in target.genes
        for column in levels.columns_of_gene.get(gene, ())
    ]
    if not rows:
        return
    tests = pd.DataFrame(rows, columns=["drug", "target", "gene", "column", "comparison", "given"])
    tests = tests.drop_duplicates(["drug", "gene", "column"])
    responded = np.isfinite(comparisons.responses[0][np.ix_(view.lines, tests["drug"])])
    x = np.where(responded, levels.values[np.ix_(view.lines, tests["column"])], np.nan)
    is_event = levels.is_event[tests["column"]]
    slopes = view.slopes(tests)
    unit = np.where(can_be_tested(x), np.where(is_event, 1, slopes.spread), np.nan)
    effect = slopes.slope * unit
    table = tests.assign(
        drug=np.array(comparisons.grid.arrays.drugs, dtype=object)[tests["drug"]],
        view=levels.name,
        feature=levels.features[tests["column"]].tolist(),
        direction=[None if np.isnan(each) else comparisons.direction(each, 0) for each in effect],
        effect=effect,
        lower=effect - slopes.margin * unit,
        upper=effect + slopes.margin * unit,
        n_lines=np.isfinite(x).sum(axis=0),
        carriers=np.where(is_event, (x == 1).sum(axis=0), np.nan),
        p_value=2 * slopes.p_value(np.sign(effect)),
    )
    yield from table.to_dict("records")


def _q_values(p_values: pd.Series) -> np.ndarray:
    values = p_values.to_numpy()
    return np.minimum(Rates({"targets": values}, {"targets": len(values)}).q_values("targets", values), 1)
