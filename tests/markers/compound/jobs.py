"""A compound beside a reference screen, whose parts a test can change before it makes the study."""

import numpy as np
import pandas as pd

import pcs_drug as pcs


class Job:
    """Four tissues, and three classes of five drugs beside 15 loners. The compound is noise so far; high is sensitive.

    It was tried on the first ``n_tried`` lines.
    """

    def __init__(self, n_tried=160, n_lines=400, seed=0):
        self.rng = np.random.default_rng(seed)
        self.lines = pd.Index([f"L{n:03}" for n in range(n_lines)])
        self.tried = self.lines[:n_tried]
        self.samples = pd.DataFrame({"tissue": [f"t{n % 4}" for n in range(n_lines)]}, self.lines)
        self.omics = {"rna": pd.DataFrame({f"g{n}": self.noise() for n in range(12)})}
        self.general = self.noise()
        self.classes = {name: self.noise() for name in "abc"}
        drugs = {f"{name}{n}": activity for name, activity in self.classes.items() for n in range(5)}
        drugs |= {f"x{n}": 0 for n in range(15)}
        self.screen = pd.DataFrame({name: part + self.general + self.noise() for name, part in drugs.items()})
        self.y = self.noise()

    def noise(self):
        return pd.Series(self.rng.normal(size=len(self.lines)), self.lines)

    def is_in(self, tissue):
        return 1.0 * (self.samples["tissue"] == tissue)

    def reference(self, measure="ActArea"):
        return pcs.Dataset(self.omics, self.screen, self.samples, measure=measure)

    def study(self, measure="ActArea", **options):
        data = pcs.Dataset(self.omics, self.y.loc[self.tried], self.samples, measure=measure)
        if "reference" not in options:
            options["reference"] = self.reference()
        return pcs.discover(data, progress=False, **options)
