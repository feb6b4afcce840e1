"""The PCS document: evidence is gathered once, written up as one structure, and rendered as HTML or Markdown."""

from pcs_drug.report.writing import write_report

__all__ = ["write_report"]
