"""The jobs in pcs_drug, through its public API. Outside the study, fits share nothing."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

import pcs_drug as pcs
from pcs_drug.models import SGSR, ElasticNetCV, LassoCV, LassoESCV, RandomForest

STUDY_MODELS = ["lasso_escv", "elastic_net", "random_forest"]


def linear(inputs):
    cv = PredefinedSplit(inputs["fold"])

    def model():
        if inputs["l1_ratio"] < 1:
            return ElasticNetCV(l1_ratio=float(inputs["l1_ratio"]), cv=cv)
        return LassoESCV(cv=cv) if inputs["escv"] else LassoCV(cv=cv)

    fits = [model().fit(inputs["X"], y) for y in inputs["Y"].T]
    return lambda: {
        "chosen": [fit.alpha_ for fit in fits],
        "error": [fit.mse_path_[abs(fit.alphas_ - fit.alpha_).argmin()].mean() for fit in fits],
    }


def new_forest(inputs, seed=None):
    options = {"max_features": int(inputs["draws"]), "min_samples_split": int(inputs["min_split"])}
    return RandomForest(int(inputs["trees"]), random_state=seed, **options)


def forest(inputs, seed=0):
    fits = [new_forest(inputs, seed).fit(inputs["X"], y) for y in inputs["Y"].T]
    return lambda: {
        "fitted": [fit.predict(inputs["X"]) for fit in fits],
        "importance": [fit.feature_importances_ for fit in fits],
        "nodes": [len(fit.nodes_) for fit in fits],
    }


def new_study(X, Y, forest, bootstraps, store=None):
    """Train on all rows. A Study also predicts validation lines, so a few rows serve again under other names."""
    rows = np.r_[: len(X), :20]
    lines = [f"line {number:04}" for number in range(len(rows))]
    data = pcs.Dataset(
        {"omics": pd.DataFrame(X[rows], lines).add_prefix("x")},
        pd.DataFrame(Y[rows], lines).add_prefix("drug "),
        pd.DataFrame({"split": np.where(np.arange(len(rows)) < len(X), "train", "validation")}, lines),
    )
    return pcs.Study(
        data,
        preprocessing=pcs.vset("preprocessing", {"none": None}),
        models=dict(zip(STUDY_MODELS, [LassoESCV(), ElasticNetCV(), forest], strict=True)),
        perturbations=pcs.bootstrap(int(bootstraps)),
        store=store,
        progress=False,
    )


def study(inputs):
    X, Y = inputs["X"], inputs["Y"]
    store = Path(tempfile.mkdtemp(dir="."), "study.pcs")
    table = new_study(X, Y, new_forest(inputs), inputs["bootstraps"], store).stability()

    def collect():
        scores = np.full((len(STUDY_MODELS), Y.shape[1], X.shape[1]), np.nan)
        drug, feature = table["drug"].str.removeprefix("drug "), table["feature"].str.removeprefix("x")
        scores[table["model"].map(STUDY_MODELS.index), drug.astype(int), feature.astype(int)] = table["score"]
        return {"scores": scores}

    return collect


def sgsr(inputs):
    """The time includes the lasso that the round starts from, and the refit with its winner."""
    sets = {f"{number:04}": np.flatnonzero(members).tolist() for number, members in enumerate(inputs["sets"])}
    fit = SGSR.as_published(sets, max_rounds=1, cv=PredefinedSplit(inputs["fold"])).fit(inputs["X"], inputs["Y"][:, 0])
    return lambda: {"errors": fit.candidate_errors_.iloc[0][list(sets)]}
