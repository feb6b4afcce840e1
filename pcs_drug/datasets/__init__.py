"""Public and simulated data."""

from pcs_drug.datasets.depmap import DepMap, load_depmap
from pcs_drug.datasets.download import fetch
from pcs_drug.datasets.real import load_ccle, load_stadrip
from pcs_drug.datasets.simulate import planted_markers, simulate, simulated_gene_sets
from pcs_drug.datasets.simulated_compound import SimulatedCompound, simulate_compound

__all__ = [
    "DepMap",
    "SimulatedCompound",
    "fetch",
    "load_ccle",
    "load_depmap",
    "load_stadrip",
    "planted_markers",
    "simulate",
    "simulate_compound",
    "simulated_gene_sets",
]
