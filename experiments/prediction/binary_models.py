"""Compare the default models with scikit-learn's classifiers on two-class responses, and weigh TP53 against tissue.

    python -m experiments.prediction.binary_models --data DIR

GDSC2's most sensitive fifth of lines, for six drugs, is predicted from events. PDXE's models that did not progress, for
the six treatments given most often, are predicted from expression. Both are cross-validated in four folds.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pcs_drug as pcs
from experiments.common.markdown_tables import show

DRUGS = ["Nutlin-3a (-)", "Trametinib", "Dabrafenib", "Alpelisib", "Lapatinib", "Cisplatin"]
_LOGISTIC = GridSearchCV(LogisticRegression(), {"C": np.logspace(-4, 0, 5)}, cv=3, scoring="neg_log_loss")
MODELS = {
    "elastic_net": pcs.models.ElasticNetCV(),
    "kernel_ridge": pcs.models.KernelRidge(),
    "random_forest": pcs.models.RandomForest(100, max_features="sqrt"),
    "scikit-learn's logistic ridge": make_pipeline(StandardScaler(), _LOGISTIC),
    "scikit-learn's forest": RandomForestClassifier(100),
}


def compared(data: pcs.Dataset) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        store = Path(folder, "study.pcs")
        axes = {"splits": pcs.kfold(4, test=0), "preprocessing": pcs.TopVariance(2000), "models": MODELS}
        scores = pcs.Study(data, store=store, **axes).scores().groupby("model", sort=False)
        seconds = pcs.read_store(store).tasks().groupby("model")["seconds"].median()
    return scores[["auroc", "brier", "mean_baseline_brier"]].mean().join(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    names = "events", "gdsc2_ln_ic50", "covariates"
    events, ic50, samples = (pd.read_csv(folder / "gdsc" / f"{name}.csv.gz", index_col=0) for name in names)
    sensitive = (ic50 < ic50.quantile(0.2)).astype(float).mask(ic50.isna())[DRUGS]
    show("GDSC2", compared(pcs.Dataset({"events": events}, sensitive, samples)))

    trials = pd.read_csv(folder / "pdxe" / "response_long.csv.gz")
    held = trials.assign(held=~trials["mRECIST"].str.startswith("PD")).pivot_table("held", "model", "treatment")
    rna = pd.read_csv(folder / "pdxe" / "expression_log2_fpkm.csv.gz", index_col=0)
    tissues = trials.groupby("model")[["tissue"]].first()
    show("PDXE", compared(pcs.Dataset({"rna": rna}, held[held.count().nlargest(6).index], tissues)))

    views = {"tissue": "tissue", "tissue and TP53": ("tissue", "TP53")}
    nutlin = pcs.Dataset({"events": events}, ic50[DRUGS[0]], samples)
    study = pcs.Study(nutlin, views=views, models={"ridge": pcs.models.RidgeCV()}, splits=pcs.kfold(5, test=0))
    show("Nutlin", study.compare(across_views=True).set_index("view")[["r2", "r2_low", "r2_high"]])


if __name__ == "__main__":
    main()
