"""Do real pathways help SGSR once a line's general sensitivity is taken out of the response?

    python -m experiments.papers.sgsr_relative --omics expression.csv --response screen.csv
        --gene-sets kegg.gmt ... --out DIR

For a random sample of the screen's drugs, 5-fold cross-validation compares SGSR with its own start, and with SGSR on
shuffled sets of the same sizes and overlaps. The GMT files form one collection. General sensitivity is learnt from the
whole screen. Fits are kept in DIR, so a second run resumes.
"""

import argparse
from pathlib import Path

import pandas as pd
from scipy.stats import wilcoxon

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.models import SGSR
from pcs_drug.protocols.sgsr_nulls import shuffled_database


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--omics", "--response", "--out"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--gene-sets", type=Path, nargs="+", required=True, metavar="GMT")
    parser.add_argument("--drugs", type=int, default=24, help="how many (default: 24)")
    parser.add_argument("--scale", nargs="+", choices=["as measured", "relative"], default=["as measured", "relative"])
    options = parser.parse_args()

    data = pcs.Dataset({"omics": pcs.read_omics(options.omics)}, pcs.read_response(options.response))
    sets = {name: genes for path in options.gene_sets for name, genes in pcs.read_gmt(path).items()}
    measured = {gene for genes in data.symbols("omics") for gene in genes}
    # One seed gives the three models the same inner folds, so they differ only where a set enters.
    models = {
        "start": SGSR(sets, max_rounds=0, random_state=0),
        "real sets": SGSR(sets, random_state=0),
        "shuffled sets": SGSR(shuffled_database(sets, measured, seed=0, draw=1), random_state=0),
    }
    drugs = pd.Series(data.drugs).sample(frac=1, random_state=0).head(options.drugs).tolist()
    options.out.mkdir(parents=True, exist_ok=True)
    for scale in options.scale:
        study = pcs.Study(
            data, responses={scale: scale}, models=models, splits=pcs.kfold(5, test=0), store=options.out / "fits.pcs"
        ).select(drugs=drugs)
        r2 = study.scores().pivot_table("r2", "drug", "model")
        fits = study.summaries().assign(gene_set=lambda table: table["summary"].str.get("sets"))
        gains = r2.sub(r2["start"], axis=0)
        summary = {
            "mean R²": r2.mean(),
            "fits with a set": fits["gene_set"].map(bool).groupby(fits["model"]).sum(),
            "drugs that gain": (gains > 1e-9).sum(),
            "drugs that lose": (gains < -1e-9).sum(),
        }
        show(f"{scale}: {len(drugs)} drugs, {len(sets)} sets", pd.DataFrame(summary), digits=4)
        for rival in ("start", "shuffled sets"):
            difference = (r2["real sets"] - r2[rival]).loc[lambda values: values.abs() > 1e-9]
            p_value = wilcoxon(difference, alternative="greater").pvalue if len(difference) else 1.0
            print(f"\nReal sets beat {rival}: one-sided signed-rank p = {p_value:.2g}")
        chosen = fits[fits["model"] == "real sets"].explode("gene_set").value_counts(["drug", "gene_set"])
        chosen = chosen.reset_index(name="folds").join(gains["real sets"].rename("gain in R²"), on="drug")
        show("The sets chosen in most folds", chosen.head(8))


if __name__ == "__main__":
    main()
