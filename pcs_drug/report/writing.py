"""Write a report, its figures and its tables."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from pcs_drug.analysis.inventory import used_features
from pcs_drug.analysis.progress import roles
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.io.outputs import write_files
from pcs_drug.report.calls import decision_table
from pcs_drug.report.document import Document, Figure, printed
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.lookup import lookup
from pcs_drug.report.outline import check_narrative, compose
from pcs_drug.report.packing import LONGEST_CELL, Assets
from pcs_drug.report.rendering import as_markdown, as_page
from pcs_drug.report.targets import ANSWERS, HTML, Place, check_targets, figure_folder, targets

#: Markdown's figures take a third of a second each to draw, so no more of those in briefs and findings are drawn.
MOST_DRAWN = 48
#: A table of more rows is written with few digits.
_MANY_ROWS = 5_000
_DIGITS = 4


def write_report(
    grid: Grid,
    path: Place,
    *,
    title: str,
    narrative: Mapping[str, str],
    top: int,
    alpha: float | None,
    tables: Place | None,
    drugs: pd.DataFrame | None = None,
    inputs: Iterable[Place] = (),
) -> Path:
    """Write the report of a grid; see `pcs_drug.Study.report`. The arguments are checked before anything is fitted."""
    check_narrative(narrative)
    if drugs is not None and not (isinstance(drugs, pd.DataFrame) and {"target", "pathway", "synonyms"} & set(drugs)):
        raise InputError(
            "drugs must be a table of the drugs' target and pathway, as from read_drugs. To report on fewer drugs, "
            "use study.select(drugs=...) first."
        )
    check_targets(path, tables, inputs, pathways=bool(grid.gene_set_models() or grid.pathways))
    page = Path(path).expanduser()
    evidence = Evidence(_annotated(grid, drugs), top, alpha)
    document = compose(evidence, str(title), narrative)
    files: dict[Path, bytes | pd.DataFrame] = {}
    if tables is not None:
        files |= {
            Path(tables, f"{name}.csv").expanduser(): _for_spreadsheets(table)
            for name, table in _tables(evidence).items()
        }
    if page.suffix.lower() in HTML:
        assets = Assets()
        files[page] = as_page(document, assets, lookup(evidence, assets)).encode(errors="replace")
    else:
        files |= _markdown(document, page)
    write_files(files, outdated=targets(path, tables))
    return page


def _annotated(grid: Grid, drugs: pd.DataFrame | None) -> Grid:
    """Add to the study's ``drug_info``, from which markers take their names and similar drugs their targets."""
    if drugs is None or drugs is grid.drug_info:
        return grid
    return replace(grid, drug_info=drugs if grid.drug_info is None else pd.concat([drugs, grid.drug_info]))


def _markdown(document: Document, page: Path) -> dict[Path, bytes]:
    from pcs_drug.report.pictures import image_file  # it loads matplotlib, which the page does without

    in_sections, in_entries = (
        [block for block in printed(part) if isinstance(block, Figure)]
        for part in (document.sections, document.entries)
    )
    files = {}
    links = {}
    for number, figure in enumerate(dict.fromkeys([*in_sections, *in_entries[:MOST_DRAWN]]), 1):
        suffix, image = image_file(figure.chart)
        file = figure_folder(page) / f"figure-{number}{suffix}"
        files[file] = image
        links[figure] = quote(f"{file.parent.name}/{file.name}")
    return files | {page: as_markdown(document, links).encode(errors="replace")}


def _without_repeats(scores: pd.DataFrame) -> pd.DataFrame:
    """An adjustment changes no fit, and often no baseline. A long table has such rows once, under the first."""
    if len(scores) <= _MANY_ROWS:
        return scores
    return scores.drop_duplicates([name for name in scores if name != "adjustment"], ignore_index=True)


def _for_spreadsheets(table: pd.DataFrame) -> pd.DataFrame:
    """Round the numbers of a very long table, and cut any text that Excel could not hold."""
    table = table.copy()
    for name, values in table.items():
        if values.dtype == float and len(table) > _MANY_ROWS:
            scale = 10.0 ** (_DIGITS - np.ceil(np.log10(values.abs().clip(1e-300, 1))))
            table[name] = np.rint(values * scale) / scale
        elif values.dtype.kind == "O" and any(len(str(text)) > LONGEST_CELL for text in values.unique()):
            table[name] = values.where(values.str.len() <= LONGEST_CELL, values.str[:LONGEST_CELL] + "…")
    return table


def _tables(evidence: Evidence) -> dict[str, pd.DataFrame]:
    findings = evidence.found.unsorted
    passed = evidence.fits.screening.query("passed").set_index(["drug", "view"]).index
    views = findings["view"].map({name: levels.view for name, levels in evidence.found.levels.items()})
    always = {
        "signature": findings.assign(predicted=pd.MultiIndex.from_arrays([findings["drug"], views]).isin(passed)),
        "markers": evidence.answers.short_list,
        "survival": evidence.found.survival,
        "scores": _without_repeats(evidence.fits.scores),
        "screening": evidence.fits.screening,
        "comparison": evidence.fits.comparison,
        "stability": used_features(evidence.grid, evidence.fits.tallies),
        "sensitivity": evidence.fits.sensitivity,
        "decisions": decision_table(evidence),
        "roles": roles(evidence.grid),
    }
    if evidence.fits.signature:
        always["candidates"] = evidence.fits.signature.candidate_table()
    if_any = {name: getattr(evidence.fits, name) for name in ("pathways", "failures", "skipped", "test_scores")}
    if_any |= {name: getattr(evidence.answers, name).table for name in ANSWERS}
    if_any["openings"] = evidence.fits.openings.map(lambda cell: cell if isinstance(cell, str) else "; ".join(cell))
    return always | {name: table for name, table in if_any.items() if len(table)}
