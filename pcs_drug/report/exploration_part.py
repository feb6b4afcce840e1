"""The part on exploration."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pcs_drug.analysis.exploration import MOST_FEATURES, Measured, Structure
from pcs_drug.plot import data_overview as charts
from pcs_drug.report.document import Block, Columns, Figure, Fold, Paragraph
from pcs_drug.report.gathering import Evidence
from pcs_drug.wording import count, number


def exploration(evidence: Evidence) -> Iterator[Block]:
    grid = evidence.grid
    lines = count(int(grid.development.sum()), "cell line")
    sealed = " No test line is shown." if grid.test.any() else ""
    yield Paragraph(f"This part uses the {lines} that train or validate.{sealed}")
    comparisons = evidence.found.discovery.comparisons
    table = pd.DataFrame(comparisons.responses[0][grid.development], columns=list(grid.arrays.drugs))
    responses = [charts.responses(table[list(grid.drugs)], comparisons.measures[0])]
    if evidence.is_few and evidence.has_tissues:
        responses += [evidence.by_tissue(drug) for drug in grid.drugs if evidence.n_lines(drug)]
    yield Fold("The responses", [Figure(chart) for chart in responses])
    for table in evidence.tables:
        levels = Measured.of(grid, table)
        if not np.isnan(levels.values).all():
            yield Fold(f"The table {table}", list(_table_figures(evidence, table, levels)))


def _table_figures(evidence: Evidence, table: str, levels: Measured) -> Iterator[Block]:
    values = charts.distribution(table, levels)
    structure = Structure.of(evidence.grid, levels)
    if structure is None:
        yield Figure(values, "It is too small for principal components.")
        return
    is_wide = levels.values.shape[1] > MOST_FEATURES
    caption = f"Of {f'the {MOST_FEATURES:,} most variable' if is_wide else 'all'} features, centred but not scaled."
    yield Columns([Figure(values), Figure(charts.components(table, structure, evidence.tissues), caption)])
    if len(set(structure.tissue)) > 1:
        counts, agreement = structure.clusters()
        caption = (
            f"{counts.to_numpy().sum():,} lines by tissue, in {count(counts.shape[1], 'cluster')}, by Ward's method on "
            f"{count(len(structure.explained), 'component')}. Clusters and tissues agree with an adjusted Rand index "
            f"of {number(agreement)}, where 0 is chance and 1 is identity."
        )
        yield Figure(charts.clusters(table, counts), caption)
