"""How often does the first neighbour share a compound's mechanism, and how often does a made-up compound get a match?

The drugs of one screen play new compounds, on some of its lines, with GDSC2 as the reference. A reference drug of the
same name is passed over, and a compound counts if another reference drug has its mechanism.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from experiments.compound.screens import Screens, parser_for, study_of, tissue_of
from pcs_drug.data.drugs import describe_drugs
from pcs_drug.data.ids import simplify

N_MADE_UP = 100


def entries(text: object) -> set[str]:
    return set(text.split(", ")) if isinstance(text, str) and text else set()


def neighbours(screens: Screens, name: str, info: pd.DataFrame, n_lines: int, rngs: list) -> Iterator[dict]:
    ours, whole = screens.response(name), screens.response("GDSC2")
    mechanisms = describe_drugs([*ours, *whole.columns.difference(ours.columns)], info)["pathway"].map(entries)
    same = pd.DataFrame([[simplify(a) == simplify(b) for b in whole] for a in ours], ours.columns, whole.columns)
    shares = pd.DataFrame([[bool(mechanisms[a] & mechanisms[b]) for b in whole] for a in ours], *same.axes) & ~same
    ours = ours.loc[ours.index.intersection(whole.index), shares.any(axis=1)]
    annotated = whole.loc[:, mechanisms[whole.columns].map(bool)]
    for label, theirs in {"all": whole, "annotated": annotated}.items():
        reference = screens.dataset(theirs, "GDSC2")
        for rng in rngs:
            lines = rng.choice(ours.index, n_lines, replace=False)
            data = screens.dataset(ours.loc[lines], name)
            table = study_of(data, reference=reference).similar_drugs()
            table = table[~same.stack()[list(zip(table["drug"], table["similar"], strict=True))].to_numpy()]
            first = table.groupby("drug").first()
            hits = pd.Series({drug: shares.at[drug, similar] for drug, similar in first["similar"].items()})
            plain = pd.concat([ours.loc[lines], theirs.loc[lines]], axis=1, keys=["ours", "theirs"]).corr(
                min_periods=20
            )
            plain = plain.loc["ours", "theirs"].mask(same).dropna(how="all").idxmax(axis=1)
            yield {
                "compounds": name,
                "reference drugs": label,
                "counted": ours.shape[1],
                "plain": sum(shares.at[drug, similar] for drug, similar in plain.items()),
                "ours": hits.sum(),
                "called alike": first["alike"].sum(),
                "right if alike": hits[first["alike"]].mean(),
                "right if not": hits[~first["alike"]].mean(),
            }


def made_up(screens: Screens, name: str, n_lines: int, rngs: list) -> Iterator[dict]:
    """Yield the share of made-up compounds that get a match in a reference, by what they share with it."""
    theirs, real = screens.response(name), screens.response("PRISM" if name == "GDSC2" else "GDSC2 AUC")
    reference = screens.dataset(theirs, name)
    general = ((theirs - theirs.mean()) / theirs.std()).mean(axis=1)
    for rng in rngs:
        lines = rng.choice(theirs.index.intersection(real.index), n_lines, replace=False)
        drugs = real.loc[lines].dropna(axis=1, thresh=n_lines // 2)
        drugs = drugs.sample(N_MADE_UP, axis=1, replace=True, random_state=rng).set_axis(range(N_MADE_UP), axis=1)
        drugs = ((drugs - drugs.mean()) / drugs.std()).add_prefix("compound ")
        free = drugs.transform(lambda drug, rng=rng: rng.permutation(drug))
        kinds = {
            "nothing": free,
            "the tissues": drugs.groupby(tissue_of(drugs.index)).transform(lambda drug, rng=rng: rng.permutation(drug)),
            "general sensitivity": free.add(general[lines] / general.std(), axis=0),
        }
        row = {"reference": name, "lines": n_lines}
        for kind, response in kinds.items():
            table = study_of(screens.dataset(response, name), reference=reference).similar_drugs()
            row[kind] = table.groupby("drug")["alike"].any().mean()
        yield row


def knockouts(screens: Screens, info: pd.DataFrame) -> dict:
    """Count the drugs of GDSC2 that have a target among the knockouts, and those whose first neighbour is one."""
    genes, drugs = screens.response("CRISPR"), screens.response("GDSC2")
    targets = describe_drugs(list(drugs), info)["target"].map(lambda text: entries(text) & set(genes))
    drugs = drugs.loc[:, targets.map(bool)]
    study = study_of(screens.dataset(drugs, "GDSC2"), reference=screens.dataset(genes, "CRISPR"))
    first = study.similar_drugs(1).set_index("drug")
    hits = pd.Series({drug: gene in targets[drug] for drug, gene in first["similar"].items()})
    plain = {drug: genes.corrwith(drugs[drug]).idxmax() for drug in drugs}
    return {
        "drugs": drugs.shape[1],
        "plain": sum(gene in targets[drug] for drug, gene in plain.items()),
        "ours": hits.sum(),
        "called alike": first["alike"].sum(),
        "right if alike": hits[first["alike"]].mean(),
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--lines", type=int, default=150)
    parser.add_argument("--draws", type=int, default=8)
    arguments = parser.parse_args()
    screens = Screens(arguments.data, with_omics=False)
    info = pcs.read_drugs(arguments.data / "depmap" / "drug_mechanisms.csv.gz")
    rngs = np.random.default_rng(arguments.seed).spawn(arguments.draws)
    rows = [row for name in ("GDSC1", "PRISM") for row in neighbours(screens, name, info, arguments.lines, rngs)]
    table = pd.DataFrame(rows).groupby(["compounds", "reference drugs"]).mean()
    show("First neighbours that share the mechanism", table.assign(ratio=table["ours"] / table["plain"]), 2)
    rows = [row for name in ("GDSC2", "PRISM") for n in (60, 300) for row in made_up(screens, name, n, rngs[:4])]
    show("Made-up compounds with a match", pd.DataFrame(rows).groupby(["reference", "lines"]).mean())
    show("First knockouts that are a target", pd.DataFrame([knockouts(screens, info)]), 2)


if __name__ == "__main__":
    main()
