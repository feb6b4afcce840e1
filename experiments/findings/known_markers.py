"""Count the known drug-marker pairs that each method recovers in GDSC.

    python -m experiments.findings.known_markers --gdsc DIR [--sample N] [--panels] [--curve]

To recover a pair, the drug's first ten in that table must hold one of its features, in the right direction, with q
at most 0.1. The list, known_markers.csv in DIR, is model-labelled. ipss and staDRIP's signature are slow, so they run
on N of the drugs that have a known pair, evenly spaced by name, and every method is scored on those too.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common import rivals
from experiments.common.completeness import require_complete
from experiments.common.gdsc_screen import SCREENS, TABLES, Screen, parser_for
from experiments.common.markdown_tables import show

ALPHA = 0.1
PANEL = 24
CURVE, DRAWS = (150, 300, 500), 3
#: Drugs of one target, as GDSC2 names them.
CLASSES = {
    "MEK or ERK": ["PD0325901", "Refametinib", "Selumetinib", "Trametinib", "SCH772984", "Ulixertinib", "VX-11e"],
    "EGFR or ERBB2": ["AZD3759", "Afatinib", "Erlotinib", "Gefitinib", "Lapatinib", "Osimertinib", "Sapitinib"],
    "topoisomerase": ["Camptothecin", "Epirubicin", "Irinotecan", "Mitoxantrone", "SN-38", "Teniposide", "Topotecan"],
}
Method = Callable[[Screen, list[str]], pd.DataFrame]


def ours(screen: Screen, drugs: list[str], seed: int) -> pd.DataFrame:
    return screen.discover(seed=seed).evidence(drugs)


def scan(screen: Screen, drugs: list[str]) -> pd.DataFrame:
    parts = [rivals.scan(screen.table(t), screen.response[drugs], screen.tissue).assign(view=t) for t in TABLES]
    return _with_direction(pd.concat(parts))


def ipss(screen: Screen, drugs: list[str], seed: int) -> pd.DataFrame:
    parts = [
        rivals.ipss(screen.table(table), screen.response[drug], screen.tissue, seed).assign(view=table)
        for drug in drugs
        for table in TABLES
    ]
    return _with_direction(pd.concat(parts))


def signature(screen: Screen, drugs: list[str], seed: int, n_boot: int) -> pd.DataFrame:
    """Its p-value already allows for all features of the table. It has no direction, so it is given the scan's."""
    study = pcs.stadrip(screen.only(drugs=drugs).dataset(), n_boot=n_boot, seed=seed, n_jobs=1, progress=False)
    table = study.signature().rename(columns={"p_value": "q_value"})
    require_complete(study)
    return table.merge(scan(screen, drugs)[["drug", "view", "feature", "direction"]])


def _with_direction(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(direction=np.where(table["correlation"] < 0, "sensitive", "resistant"))


def recovered(screen: Screen, method: Method, known: pd.DataFrame) -> pd.DataFrame:
    """Return the known pairs among the screen's drugs, and whether the method recovers each."""
    known = known[known["drug"].isin(screen.response.columns)]
    table = method(screen, sorted(set(known["drug"])))
    table = table[(table["rank"] <= rivals.TOP) & (table["q_value"] <= ALPHA)]
    named = set(table[["drug", "view", "feature", "direction"]].itertuples(index=False, name=None))
    hits = [
        any((pair.drug, pair.table, feature, pair.direction) in named for feature in pair.features.split())
        for pair in known.itertuples()
    ]
    return known.assign(recovered=hits)


def counts(results: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Count each method's pairs by table, under the number that there are."""
    rows = {"known pairs": next(iter(results.values())).assign(recovered=True)} | results
    table = pd.DataFrame({name: each.groupby("table")["recovered"].sum() for name, each in rows.items()})
    table = table.reindex(TABLES, fill_value=0).T
    return table.assign(both=table.sum(axis=1))


def evenly(drugs: list[str], n: int) -> list[str]:
    """Take the middle drug of each of ``n`` equal parts of the list."""
    return [drugs[int((k + 0.5) * len(drugs) / n)] for k in range(n)]


def panels(screen: Screen, listed: list[str], rng: np.random.Generator) -> Iterator[tuple[str, list[str]]]:
    """Yield small panels of the screen's drugs, each with its kind."""
    for start in range(3):
        yield f"{PANEL} drugs with known pairs", listed[start::3][:PANEL]
    for kind, share in {"a third share a target": 1 / 3, "most share a target": 0.8}.items():
        for members in CLASSES.values():
            others = rng.permutation(screen.response.columns.difference(members))
            yield kind, [*members, *others[: round(len(members) / share) - len(members)].tolist()]
    for drug in evenly(listed, PANEL):
        yield "one drug", [drug]


def curve(screen: Screen, methods: dict[str, Method], known: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Count the pairs that each method recovers with all drugs on fewer lines, for each draw of them."""
    rows = {}
    for n_lines, draw in product(CURVE, range(DRAWS)):
        lines = screen.response.sample(n_lines, random_state=np.random.default_rng([seed, n_lines, draw])).index
        table = counts({label: recovered(screen.only(lines), method, known) for label, method in methods.items()})
        rows[n_lines, draw] = table.loc[list(methods), list(TABLES)].stack()
    table = pd.DataFrame(rows).T.groupby(level=0).agg(lambda each: ", ".join(map(str, each))).T
    return table.set_axis([": ".join(labels) for labels in table.index])


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--screens", nargs="*", choices=SCREENS, default=list(SCREENS))
    parser.add_argument("--sample", type=int, default=6, metavar="N", help="0 leaves out ipss and staDRIP")
    parser.add_argument("--n-boot", type=int, default=20, help="staDRIP's bootstraps")
    parser.add_argument("--panels", action="store_true", help="also give the methods only a few of GDSC2's drugs")
    parser.add_argument("--curve", action="store_true", help="also give them only some of GDSC2's lines")
    args = parser.parse_args()

    known, gdsc2 = pd.read_csv(args.gdsc / "known_markers.csv"), Screen.read(args.gdsc)
    listed = sorted(set(known["drug"]))
    sample = evenly(listed, args.sample)
    quick: dict[str, Method] = {"discover": partial(ours, seed=args.seed), "scan": scan}
    slow: dict[str, Method] = {
        "staDRIP's signature": partial(signature, seed=args.seed, n_boot=args.n_boot),
        "ipss": partial(ipss, seed=args.seed),
    }
    for name in args.screens:
        screen = Screen.read(args.gdsc, name, gdsc2.omics)
        results = {label: recovered(screen, method, known) for label, method in quick.items()}
        show(f"{name}: {screen.response.shape[1]} drugs", counts(results))
        if name == "gdsc2_ln_ic50" and sample:
            results = {label: table[table["drug"].isin(sample)] for label, table in results.items()}
            for label, method in slow.items():
                start = time.process_time()
                results[label] = recovered(screen.only(drugs=sample), method, known)
                print(f"\n{label}: {(time.process_time() - start) / len(sample):.0f} CPU seconds a drug", flush=True)
            show(f"{name}, scored on {', '.join(sample)}", counts(results))

    if args.curve:
        show("GDSC2 on fewer lines", curve(gdsc2, quick, known, args.seed))

    by_kind: dict[str, dict[str, list[pd.DataFrame]]] = {}
    for kind, drugs in panels(gdsc2, listed, np.random.default_rng(args.seed)) if args.panels else ():
        for label, method in quick.items():
            by_kind.setdefault(kind, {}).setdefault(label, []).append(recovered(gdsc2.only(drugs=drugs), method, known))
    for kind, parts in by_kind.items():
        show(f"{len(parts['scan'])} panels: {kind}", counts({label: pd.concat(each) for label, each in parts.items()}))


if __name__ == "__main__":
    main()
