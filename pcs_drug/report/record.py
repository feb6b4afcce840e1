"""The record: failed and skipped tasks, openings of the test set, and what is needed to repeat the study."""

import platform
from collections import Counter
from collections.abc import Iterator, Sized
from importlib.metadata import version

from pcs_drug import __version__
from pcs_drug.report.document import Block, Fold, Paragraph, Section
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.settings import describe
from pcs_drug.report.tables import Table, counts, numbers, prose, text_table, words
from pcs_drug.report.text import Span, Text, folded
from pcs_drug.wording import count

_LIBRARIES = ("vflow", "numpy", "scipy", "pandas", "scikit-learn", "numba")
_LONGEST_ERROR = 400


def record(evidence: Evidence) -> Iterator[Block]:
    yield Section("failures", "Failed and skipped tasks", [*_failures(evidence), *_skipped(evidence)])
    yield Section("test", "Test set", list(_test_set(evidence)))
    yield Section("repeat", "Repeating the study", list(_repeating(evidence)))


def _failures(evidence: Evidence) -> Iterator[Block]:
    if evidence.fits.failures.empty:
        yield Paragraph("No task failed.")
        return
    causes = evidence.fits.failures.groupby(["model", "view", "purpose", "error"], sort=False)["drug"]
    table = causes.agg(["size", "unique"]).reset_index()
    columns = [
        *(words(name.title(), table[name]) for name in ("model", "view", "purpose")),
        counts("Fits", table["size"]),
        prose("Drugs", [folded(drugs, 4) for drugs in table["unique"]]),
        words("Error", table["error"].str[:_LONGEST_ERROR]),
    ]
    yield Table("failed fits", "Failed fits, by cause. They are tried again when the study is next run.", columns)


def _skipped(evidence: Evidence) -> Iterator[Block]:
    left_out = [drug for drug in evidence.grid.data.drugs if drug not in evidence.grid.drugs]
    if left_out:
        yield Paragraph(
            [f"The study was narrowed, and leaves out {count(len(left_out), 'drug')}: ", *folded(left_out), "."]
        )
    if evidence.fits.skipped.empty:
        yield Paragraph("Nothing was skipped for lack of data.")
    else:
        rows = evidence.fits.skipped.fillna("all").to_numpy().tolist()
        yield text_table("skipped", "What could not be modelled.", ["Drug", "View", "Split", "Reason"], rows)


def _test_set(evidence: Evidence) -> Iterator[Block]:
    size = evidence.grid.test.sum()
    openings = evidence.fits.openings
    held = f"The test set has {count(size, 'cell line')}." if size else "This study has no test set."
    if openings.empty:
        memory = "The store is in memory, so it knows only of openings in this run. " * (not evidence.grid.store.path)
        closed = f" No opening is recorded. {memory}Writing a report does not open it."
        yield Paragraph(held + closed * bool(size))
        return
    yield Paragraph(
        f"{held} The store records {count(len(openings), 'opening')}. A choice made after an opening may have been "
        "guided by it. Writing a report is not an opening."
    )
    if evidence.grid.openings().empty:
        yield Paragraph("The test set was opened for other data or choices, so nothing of it is shown here.", "caution")
    columns = [
        words("Time", openings["time"]),
        counts("Lines", openings["lines"].map(len)),
        *(prose(name.title(), map(folded, openings[name])) for name in ("drugs", "models")),
    ]
    yield Table("openings", "Each opening of a test set, by any study on this store.", columns)
    test = set(evidence.grid.data.lines[evidence.grid.test])
    latest = set(openings["lines"].iloc[-1])
    if latest < test:
        spent = count(len(test - latest), "test line")
        yield Paragraph(f"The last opening left out {spent}, since the store had learnt from them or from a relative.")
    if len(evidence.fits.test_scores):
        yield Fold("The test scores", [_test_scores(evidence)])


def _test_scores(evidence: Evidence) -> Table:
    name, metric = evidence.fits.metric_name, evidence.fits.metric
    scores = evidence.fits.test_scores
    labels = [label for label in ("drug", "view", "response", "model") if label in scores]
    baselines = list(scores.filter(like=f"baseline_{metric}"))
    means = scores.groupby(labels, sort=False)[[f"validation_{metric}", metric, *baselines]].mean()
    means = means.reset_index()
    columns = [
        words("Drug", means["drug"], map(evidence.link, means["drug"])),
        *(words(label.title(), means[label], menu=True) for label in labels[1:]),
        numbers(f"Validation {name}", means[f"validation_{metric}"]),
        numbers(f"Test {name}", means[metric]),
        numbers(f"Baseline test {name}", means[baselines].max(axis=1)),
    ]
    caption = "Those that the openings showed, for the fits of this study, averaged over splits and preprocessing."
    return Table("test scores", caption, columns)


def _repeating(evidence: Evidence) -> Iterator[Block]:
    grid = evidence.grid
    yield Paragraph(
        "Each task's seed derives from the study's seed and the task's labels. With the same data, settings and "
        "versions, the results do not depend on the order of the tasks or the number of workers."
    )
    perturbations = Counter(map(describe, grid.axes.perturbation.choices.values()))
    steps = {
        f"Steps for {table}, {label}": ", then ".join(describe(step.estimator) for step in templates)
        for label in grid.axes.preprocessing.choices
        for view in evidence.views
        for table, templates in grid.steps(view, label).items()
        if templates
    }
    rows: list[tuple[str, Text]] = [
        ("Seed", str(grid.seed)),
        ("Findings", f"top={evidence.top}, alpha={evidence.alpha}"),
        ("Splits", folded(map(_split, grid.axes.split.choices.values()), 2)),
        ("Perturbations", folded((f"{n:,} of {kind}" for kind, n in perturbations.items()), 3)),
        *steps.items(),
        ("Store", grid.store.path.name if grid.store.path else "in memory"),
        ("Software", f"pcs_drug {__version__} on Python {platform.python_version()}"),
        ("Libraries", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)),
        *((f"Hash of {name}", Span(digest, "code")) for name, digest in grid.data.fingerprints.items()),
    ]
    caption = "A hash is the SHA-256 of a table's ids and values after matching."
    yield Fold("Seeds, versions and data", [text_table("record", caption, ["Item", "Value"], rows)])


def _split(choice: object) -> str:
    return f"given roles for {count(len(choice), 'cell line')}" if isinstance(choice, Sized) else describe(choice)
