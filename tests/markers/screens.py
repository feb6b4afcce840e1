"""Small made-up screens whose markers are known."""

import numpy as np
import pandas as pd

import pcs_drug as pcs
from pcs_drug.markers.discovery import Discovery


class Screen:
    """Three tissues, genes ``g0``..., events ``m0``..., and drugs that so far depend on the tissue alone."""

    def __init__(self, n_lines=150, n_drugs=1, n_genes=40, seed=0):
        self.rng, lines = np.random.default_rng(seed), [f"L{n:03}" for n in range(n_lines)]
        tissue = np.arange(n_lines) % 3
        self.samples = pd.DataFrame({"tissue": [f"t{t}" for t in tissue]}, lines)
        self.rna = pd.DataFrame(self.noise(n_genes) + tissue[:, None] * self.rng.normal(size=n_genes), lines)
        self.rna = self.rna.add_prefix("g")
        self.events = pd.DataFrame(self.rng.random((n_lines, 20)) < 0.15, lines).add_prefix("m").astype(float)
        self.y = pd.DataFrame(self.noise(n_drugs) + tissue[:, None], lines).add_prefix("d")

    def noise(self, *shape):
        return self.rng.normal(size=(len(self.samples), *shape))

    def data(self, *tables, measure="ActArea"):
        omics = {name: getattr(self, name) for name in tables or ["rna"]}
        return pcs.Dataset(omics, self.y, self.samples, measure=measure)

    def study(self, *tables, **options):
        return pcs.discover(self.data(*tables), **{"perturbations": pcs.bootstrap(4), "progress": False} | options)

    def signals(self, *tables, **options):
        """The findings, without the fits and the survival that describe them."""
        discovery = Discovery.of(self.study(*tables, **options).grid, 10, 0.1)
        return discovery.named(discovery.signals).drop(columns="alike")
