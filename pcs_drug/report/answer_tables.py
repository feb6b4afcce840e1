"""Rows of the `Answers` as tables. Each exports every column of its question."""

from collections.abc import Sequence
from typing import Any

from pcs_drug.data.labels import feature_label, plain_label
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import Column, Table, counts, estimates, exported, figures, texts
from pcs_drug.report.text import Text, aside
from pcs_drug.wording import number, p_value, percent, significant

Rows = Sequence[Any]


def similar_drugs(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    columns = [
        texts("Similar drug", rows, "similar", lambda row: evidence.link(row.similar)),
        *(
            texts(each.title(), rows, each).only_if(any(getattr(row, each) for row in rows))
            for each in ("target", "pathway")
        ),
        figures("Correlation", rows, "correlation", number),
        _lines(rows),
        _q_value(rows),
    ]
    return _table(name, caption, rows, columns)


def indications(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    columns = [
        texts("Tissue", rows, "tissue", lambda row: plain_label(row.tissue)),
        _lines(rows),
        texts("Leans", rows, "direction", menu=True),
        estimates("Against the typical tissue", rows),
        _q_value(rows),
        texts("Why", rows, "scope", lambda row: _why(row) or "–"),
    ]
    return _table(name, caption, rows, columns)


def _why(indication: Any) -> str:
    """Say what accounts for a tissue that stands out, if anything does."""
    if indication.scope == "general":
        return "as for most drugs"
    return f"through {feature_label(indication.marker)}" if indication.marker else ""


def cutoffs(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    shares = {
        "Prevalence": "prevalence",
        "Positives that respond": "rate_positive",
        "Others that respond": "rate_negative",
    }
    columns = [
        _feature(evidence, rows),
        texts("Positive", rows, "side"),
        figures("Cut-off", rows, "cutoff", lambda cutoff: f"{cutoff:.4g}".replace("-", "−")),
        *(
            estimates(title, rows, share, f"{share}_lower", f"{share}_upper", digits=2)
            for title, share in shares.items()
        ),
    ]
    return _table(name, caption, rows, columns)


def prevalence(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    columns = [
        _feature(evidence, rows),
        texts("Tissue", rows, "tissue", lambda row: plain_label(row.tissue)),
        _lines(rows),
        figures("Prevalence", rows, "prevalence", percent),
    ]
    return _table(name, caption, rows, columns)


def lines_to_test(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    columns = [
        figures("Pair", rows, "pair", str),
        texts("Cell line", rows, "name"),
        texts("Tissue", rows, "tissue", lambda row: plain_label(row.tissue)),
        figures("Level", rows, "level", lambda level: f"{float(f'{level:.3g}'):g}".replace("-", "−")),
        texts("Should be", rows, "expected"),
    ]
    return _table(name, caption, rows, columns)


def subgroups(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    def within(row: Any) -> Text:
        return [plain_label(row.within) if row.kind == "tissue" else row.within, " ", aside(f"{row.n_lines:,} lines")]

    columns = [
        _feature(evidence, rows, with_direction=True),
        texts("Within", rows, "within", within),
        estimates("Effect", rows),
        figures("Elsewhere", rows, "effect_elsewhere", significant),
        _q_value(rows),
    ]
    usual = evidence.found.discovery.comparisons.units(0)
    others = [f" {feature_label(row.feature)}'s effect is on {row.units}." for row in rows if row.units != usual]
    return _table(name, caption + "".join(dict.fromkeys(others)), rows, columns)


def targets(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    columns = [texts("Target", rows, "target"), _feature(evidence, rows), estimates("Effect", rows), _q_value(rows)]
    return _table(name, caption, rows, columns)


def by_screen(evidence: Evidence, rows: Rows, name: str, caption: str = "") -> Table:
    columns = [
        _feature(evidence, rows),
        texts("Screen", rows, "screen", menu=True),
        estimates("Effect, in SDs", rows),
        _lines(rows),
        figures("Disagreement", rows, "disagreement", percent),
    ]
    return _table(name, caption, rows, columns)


def _table(name: str, caption: str, rows: Rows, columns: list[Column]) -> Table:
    return Table(name, caption.strip(), [exported(rows), *columns])


def _lines(rows: Rows) -> Column:
    return counts("Lines", [row.n_lines for row in rows], field="n_lines")


def _q_value(rows: Rows) -> Column:
    return figures("q", rows, "q_value", p_value)


def _feature(evidence: Evidence, rows: Rows, with_direction: bool = False) -> Column:
    found = evidence.found

    def cell(row: Any) -> Text:
        if not isinstance(row.feature, str):
            return "not measured"
        remarks = [row.view] if len(found.levels) > 1 else []
        if with_direction:
            remarks.append(found.direction(row))
        return [found.feature_link(row.view, row.feature), " ", aside("; ".join(remarks))]

    return texts("Feature", rows, "feature", cell)
