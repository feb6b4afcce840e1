"""Count the known drug-marker pairs that each screen recovers alone, and that their pool recovers.

    python -m experiments.screens.pooling --gdsc DIR --prism FILE --ccle FILE [--lines 300 0] [--draws 3]

Every screen is given GDSC's expression and events, on the same draw of GDSC2's lines; 0 stands for all of them. Each
study has all its drugs, and searches those that have a known pair. Pairs are scored as in findings/known_markers.py.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.gdsc_screen import Screen, parser_for, read_table
from experiments.common.markdown_tables import show
from experiments.findings.known_markers import recovered
from pcs_drug.data.synonyms import match_drugs


def read_screens(gdsc: Path, prism: Path, ccle: Path) -> dict[str, Screen]:
    gdsc2 = Screen.read(gdsc)
    others = {
        "GDSC1": (read_table(gdsc, "gdsc1_ln_ic50"), "ln IC50"),
        "PRISM": (pd.read_csv(prism, index_col=0), "AUC"),
        "CCLE": (pcs.read_response(ccle, measure="ActArea"), "ActArea"),
    }
    return {"GDSC2": gdsc2} | {
        name: gdsc2._replace(response=response.reindex(gdsc2.response.index), measure=measure)
        for name, (response, measure) in others.items()
    }


def pairs_found(data: pcs.Dataset, gdsc2: Screen, known: pd.DataFrame, seed: int) -> pd.Series:
    """Mark the known pairs, which are under GDSC2's names, that a study of the dataset recovers."""
    names = match_drugs(sorted(set(known["drug"])), data.drugs)
    study = pcs.discover(data, seed=seed, n_jobs=1, progress=False).select(drugs=list(names.values()))
    evidence = study.evidence(list(names.values()))
    evidence = evidence[evidence["rank"] <= 10].replace({"drug": {theirs: ours for ours, theirs in names.items()}})
    return recovered(gdsc2, lambda screen, drugs: evidence, known)["recovered"]


def draws(lines: pd.Index, sizes: list[int], n_draws: int, seed: int) -> Iterator[tuple[str, pd.Index]]:
    for size in sizes:
        for draw in range(n_draws if size else 1):
            chosen = np.random.default_rng([seed, draw]).permutation(len(lines))[: size or None]
            yield f"{size} lines, draw {draw + 1}" if size else f"all {len(lines)} lines", lines[np.sort(chosen)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--prism", type=Path, required=True, help="a matrix of AUCs, by CCLE name")
    parser.add_argument("--ccle", type=Path, required=True, help="CCLE's drug data, with ActArea")
    parser.add_argument("--lines", type=int, nargs="+", default=[300, 0])
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()

    screens = read_screens(args.gdsc, args.prism, args.ccle)
    gdsc2, *others = screens.values()
    known = pd.read_csv(args.gdsc / "known_markers.csv")
    shared = {drug for each in others for drug in match_drugs(list(gdsc2.response), list(each.response))}
    is_shared = known["drug"].isin(shared)
    rows = {("known pairs", "all drugs"): {"pool": len(known)}, ("known pairs", "shared"): {"pool": is_shared.sum()}}
    for label, lines in draws(gdsc2.response.index, args.lines, args.draws, args.seed):
        datasets = {name: screen.only(lines).dataset() for name, screen in screens.items()}
        datasets["pool"] = pcs.pool(datasets)
        found = pd.DataFrame({name: pairs_found(data, gdsc2, known, args.seed) for name, data in datasets.items()})
        rows[label, "all drugs"] = found.sum().to_dict()
        rows[label, "shared"] = found[is_shared].sum().to_dict()
        print(label, rows[label, "all drugs"], rows[label, "shared"], flush=True)
    show("Known pairs recovered", pd.DataFrame(rows).T[[*screens, "pool"]], digits=0)


if __name__ == "__main__":
    main()
