"""The stability study written directly in vflow, on scikit-learn's models.

scikit-learn has no ESCV. Its cross-validated lasso solves the same paths and stands in for it.
"""

from functools import partial

import numpy as np
from vflow import Vset, dict_to_df, init_args
from with_sklearn import fit_forest, fit_net


def study(inputs):
    def resample(bootstrap, X):
        rows = np.flatnonzero(inputs["counts"][bootstrap])
        folds = inputs["folds"][:, :, bootstrap, rows]
        return {"X": X[rows], "Y": inputs["Y"][rows], "counts": inputs["counts"][bootstrap, rows], "folds": folds}

    def one_drug(drug, data):
        return data | {"y": data["Y"][:, drug], "folds": data["folds"][:, drug]}

    def selected(model, l1_ratio, data):
        return fit_net(data["X"], data["y"], data["folds"][model], l1_ratio, data["counts"]).coef_ != 0

    def importance(data):
        copies = np.repeat(np.arange(len(data["y"])), data["counts"])
        return fit_forest(data["X"][copies], data["y"][copies], inputs).feature_importances_

    drugs = Vset("drug", {drug: partial(one_drug, drug) for drug in range(inputs["Y"].shape[1])})
    bootstraps = Vset("bootstrap", {b: partial(resample, b) for b in range(inputs["bootstraps"])})
    models = Vset("model", {0: partial(selected, 0, 1.0), 1: partial(selected, 1, 0.5), 2: importance})
    table = dict_to_df(models(drugs(bootstraps(*init_args([inputs["X"]])))))
    scores = [np.mean(fits["out"].tolist(), axis=0) for _, fits in table.groupby(["model", "drug"])]
    return lambda: {"scores": np.reshape(scores, (len(models), len(drugs), -1))}
