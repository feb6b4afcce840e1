"""A user's script, with a step and a model of their own. It prints its results, for `run` to compare."""

import sys

from lab import Shrunken

import pcs_drug as pcs


def without_first_feature(X):
    return X.iloc[:, 1:]


if __name__ == "__main__":
    data = pcs.datasets.simulate(n_lines=120, n_drugs=2, n_genes=40, n_proteins=20)
    options = {"views": "protein", "store": sys.argv[1], "n_jobs": int(sys.argv[2]), "progress": False}
    options |= {"preprocessing": {"mine": without_first_feature}, "perturbations": pcs.bootstrap(3)}
    with_our_models = pcs.Study(data, **options)
    discovery = pcs.discover(data, test=0.25, models={"mine": Shrunken()}, **options)
    for table in (with_our_models.scores(), discovery.scores(), discovery.stability(), discovery.findings()):
        assert len(table)
        print(table.to_csv())
    assert pcs.read_store(sys.argv[1]).failures().empty
