"""Data to try the package on."""

from pcs_drug.datasets.simulate import planted_markers, simulate, simulated_gene_sets

__all__ = ["planted_markers", "simulate", "simulated_gene_sets"]
