"""The files that a report writes, known before anything is fitted."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from pcs_drug.errors import InputError
from pcs_drug.io import outputs

HTML, MARKDOWN = (".html", ".htm"), (".md", ".markdown")
#: The tables of the briefs' questions.
ANSWERS = "similar_drugs", "indications", "cutoffs", "prevalence", "lines_to_test", "subgroups", "targets", "by_screen"
#: A study writes those of these tables that it has. ``pathways`` needs a model with gene sets.
TABLES = (
    *("signature", "survival", "scores", "screening", "comparison", "stability", "candidates", "sensitivity"),
    *("decisions", "roles", "failures", "skipped", "openings", "test_scores", "pathways", "markers"),
    *ANSWERS,
)
Place = str | PathLike[str]


def targets(path: Place, tables: Place | None = None, *, pathways: bool = True) -> list[Path]:
    """List the files that a report may write or remove. A study without gene sets has no ``pathways``."""
    page = Path(path).expanduser()
    if page.suffix.lower() not in HTML + MARKDOWN or page.is_dir():
        raise InputError(f"A report is a file whose name ends in .html or .md, unlike {page}.")
    names = [name for name in TABLES if tables is not None and (pathways or name != "pathways")]
    figures = sorted(figure_folder(page).glob("figure-*")) if page.suffix.lower() in MARKDOWN else []
    return [page, *figures, *(Path(tables or "", f"{name}.csv").expanduser() for name in names)]


def check_targets(
    path: Place, tables: Place | None = None, inputs: Iterable[Place] = (), *, pathways: bool = True
) -> None:
    """Raise `InputError` if a report would replace one of the ``inputs``, or a file that is not ours."""
    for each in inputs:
        outputs.protect(each)
    outputs.check_targets(targets(path, tables, pathways=pathways))


def figure_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}_figures")
