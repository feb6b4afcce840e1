"""The published algorithm against a plain loop over cv.glmnet, at the same folds."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

import pcs_drug as pcs

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with glmnet")

LOOP = """
suppressMessages(library(glmnet))
data <- read.csv("data.csv", check.names = FALSE)
X <- as.matrix(data[, -(1:2)])
sets <- with(read.csv("sets.csv"), split(gene, name))
fit <- function(free) cv.glmnet(X, data$y, foldid = data$fold, penalty.factor = 1 - (colnames(X) %in% free))
free <- character()
path <- data.frame(set = "start", error = min(fit(free)$cvm))
for (round in 1:3) {
  errors <- sapply(sets, function(genes) {
    freed <- intersect(union(free, genes), colnames(X))
    if (length(freed) == length(free) || length(freed) > 0.7 * nrow(X)) Inf else min(fit(freed)$cvm)
  })
  if (min(errors) >= min(path$error)) break
  free <- intersect(union(free, sets[[which.min(errors)]]), colnames(X))
  path <- rbind(path, data.frame(set = names(which.min(errors)), error = min(errors)))
}
write.csv(path, "path.csv")
write.csv(data.frame(fitted = predict(fit(free), X, s = "lambda.min")[, 1]), "fitted.csv")
"""


def check_against_r(X, y, sets, folder):
    fold = np.arange(len(y)) % 5 + 1
    pd.DataFrame({"y": np.asarray(y), "fold": fold}, X.index).join(X).to_csv(folder / "data.csv", index=False)
    pd.Series(sets, name="gene").explode().rename_axis("name").to_csv(folder / "sets.csv")
    (folder / "loop.R").write_text(LOOP)
    subprocess.run(["Rscript", "loop.R"], cwd=folder, check=True)
    path, fitted = pd.read_csv(folder / "path.csv"), pd.read_csv(folder / "fitted.csv")["fitted"]

    model = pcs.models.SGSR.as_published(sets, max_rounds=3, cv=PredefinedSplit(fold)).fit(X, y)
    assert len(path) > 2 and model.selected_sets_ == path["set"][1:].tolist()
    np.testing.assert_allclose(model.errors_, path["error"], rtol=0.01)
    assert np.std(model.predict(X) - fitted) < 0.05 * np.std(y)


def test_overlapping_oversized_and_absent_sets_with_identical_columns(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, 150)) + rng.normal(size=(100, 1)) / 2).add_prefix("G")
    X = X.assign(G11=X["G10"], G149=X["G12"])
    sets = {f"set{k}": list(X)[5 * k : 5 * k + 8] for k in range(10)} | {"huge": list(X)[:120], "absent": ["Q"]}
    y = X[sets["set2"] + sets["set7"]] @ rng.choice([-1, 1], 16) + 2 * X["G100"] + rng.normal(scale=3, size=100)
    check_against_r(X, y, sets, tmp_path)


def test_real_copy_number(real_data, tmp_path):
    response = pcs.read_response(real_data / "ccle/CCLE_NP24.2009_Drug_data_2015.02.24.csv")["Lapatinib"].dropna()
    X = pcs.read_omics(real_data / "ccle/copy_number_697.csv.gz")
    lines = X.index.intersection(response.index)
    sets = dict(list(pcs.read_gmt(real_data / "gene_sets/biocarta.gmt").items())[::30])
    check_against_r(X.loc[lines], response[lines], sets, tmp_path)
