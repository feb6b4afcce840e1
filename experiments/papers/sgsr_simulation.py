"""Try our SGSR where the truth is known: planted pathways on real features, and shuffled real responses.

    python -m experiments.papers.sgsr_simulation --omics expression.csv --response drug_data.csv
        --gene-sets kegg.gmt ...

Runs take the databases in turn. A planted run fits four fifths of the lines. R² is measured on the others.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.data.gene_sets import match_sets
from pcs_drug.models import SGSR, LassoCV

#: The shares of the variance that a pathway and a single gene explain, and whether the pathway's effects agree.
SCENARIOS = {
    "pathway, one sign": (0.35, 0.0, True),
    "pathway, mixed signs": (0.35, 0.0, False),
    "mixed pathway and a marker": (0.25, 0.25, False),
    "a marker alone": (0.0, 0.25, False),
}
SIZES = range(10, 81)


def planted(X: pd.DataFrame, tissue: np.ndarray, sets: dict, scenario: str, rng: np.random.Generator) -> dict:
    pathway_share, marker_share, agree = SCENARIOS[scenario]
    matched = match_sets(sets, [(gene,) for gene in X.columns], SIZES[0], SIZES[-1])
    members = dict(zip(matched.names, matched.columns, strict=True))
    name = rng.choice(matched.names)
    genes = members[name]
    Z = ((X - X.mean()) / X.std()).to_numpy()
    pathway = Z[:, genes] @ (np.ones(len(genes)) if agree else rng.choice([-1, 1], len(genes)))
    marker = Z[:, rng.choice(members[rng.choice(matched.names)])]
    parts = np.column_stack([pathway / pathway.std(), marker, rng.normal(size=len(X))])
    y = parts @ np.sqrt([pathway_share, marker_share, 1 - pathway_share - marker_share])

    train = rng.permutation(len(X)) % 5 > 0
    models = {"lasso": LassoCV(), "no sets": SGSR(sets, max_rounds=0), "SGSR": SGSR(sets)}
    r2 = {label: m.fit(X, y, train, tissue=tissue).score(X[~train], y[~train]) for label, m in models.items()}
    chosen = models["SGSR"].selected_sets_
    overlaps = [np.isin(genes, np.flatnonzero(X.columns.isin(sets[other]))).mean() for other in chosen]
    found = {"the set": name in chosen, "half its genes": max(overlaps, default=0) >= 0.5}
    outcome = {"scenario": scenario, "any set": bool(chosen), **(found if pathway_share else {})}
    return outcome | {f"R² {label}": value for label, value in r2.items()} | {"beats lasso": r2["SGSR"] > r2["lasso"]}


def shuffled(X: pd.DataFrame, tissue: np.ndarray, sets: dict, response: pd.Series, rng: np.random.Generator) -> dict:
    """Say whether any set is chosen when the response means nothing, or no more than the tissue."""
    seen = response.notna().to_numpy()
    X, tissue, y = X[seen], tissue[seen], response[seen]
    within = y.groupby(tissue).transform(rng.permutation)
    copies = rng.multinomial(len(y), np.full(len(y), 1 / len(y)))
    fits = {
        "freely": SGSR(sets, random_state=rng).fit(X, rng.permutation(y)),
        "within tissue": SGSR(sets, random_state=rng).fit(X, within, tissue=tissue),
        "within tissue, on a bootstrap": SGSR(sets, random_state=rng).fit(X, within, copies, tissue=tissue),
    }
    return {label: bool(model.selected_sets_) for label, model in fits.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--omics", type=Path, required=True, help="with gene symbols as features")
    parser.add_argument("--response", type=Path, required=True)
    parser.add_argument("--gene-sets", type=Path, nargs="+", required=True, metavar="GMT")
    parser.add_argument("--runs", type=int, default=50, help="for each scenario (default: 50)")
    parser.add_argument("--shuffles", type=int, default=100, help="of each kind (default: 100)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    data = pcs.Dataset({"omics": pcs.read_omics(arguments.omics)}, pcs.read_response(arguments.response))
    X = data.omics["omics"].dropna(axis=1)
    X, tissue = X.loc[:, X.var() >= 0.02], pd.factorize(data.samples["tissue"], use_na_sentinel=False)[0]
    databases, rng = list(map(pcs.read_gmt, arguments.gene_sets)), np.random.default_rng(arguments.seed)
    runs = [
        planted(X, tissue, databases[run % len(databases)], scenario, rng)
        for scenario in SCENARIOS
        for run in range(arguments.runs)
    ]
    means = pd.DataFrame(runs).set_index("scenario").astype(float).groupby("scenario", sort=False).mean()
    show(f"Planted effects, {arguments.runs} runs each", means)
    runs = [
        shuffled(X, tissue, databases[run % len(databases)], data.response[rng.choice(data.drugs)], rng)
        for run in range(arguments.shuffles)
    ]
    counts = pd.DataFrame(runs).sum().rename_axis("shuffled").reset_index(name="runs with a set")
    show(f"Shuffled responses, {arguments.shuffles} runs each", counts)


if __name__ == "__main__":
    main()
