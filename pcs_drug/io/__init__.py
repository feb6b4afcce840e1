"""Read omics tables, drug responses, sample tables and gene sets; write result tables."""

from pcs_drug.io.compounds import read_drugs
from pcs_drug.io.export import write_table
from pcs_drug.io.gmt import read_gmt
from pcs_drug.io.omics import read_omics
from pcs_drug.io.response import read_response, read_screens
from pcs_drug.io.sample_sheets import read_samples

__all__ = ["read_drugs", "read_gmt", "read_omics", "read_response", "read_samples", "read_screens", "write_table"]
