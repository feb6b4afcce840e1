"""Measure what a reference screen gives one compound: known markers, the error rate, and the cost to a new marker.

    python -m experiments.findings.reference --data DIR [--only known others shuffled planted pairs] [--studies N]

GDSC2 is the reference. Each drug of another screen that has a known marker plays the compound, alone, on 200 random
lines. The compounds are dealt into thirds, and a third's own drugs are taken out of its reference.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import pcs_drug as pcs
from experiments.common import rivals
from experiments.common.gdsc_screen import Screen
from experiments.common.markdown_tables import show
from experiments.findings.known_markers import counts, recovered, scan
from pcs_drug.data.ids import simplify
from pcs_drug.markers.discovery import Discovery

LINES, DRAWS, FOUND, UNRELATED = 200, 2, 0.7, 0.2
#: A planted marker's share of the variance within tissues, at which about half are found.
WORTH = 0.1
#: So many compounds share one shuffle of the reference.
_A_SHUFFLE = 40
#: The names that GDSC gives to some of CCLE's drugs.
CCLE_NAMES = {
    "17-AAG": "Tanespimycin",
    "AZD6244": "Selumetinib",
    "Nutlin-3": "Nutlin-3a (-)",
    "PF2341066": "Crizotinib",
}
CCLE_NAMES |= {"PD-0332991": "Palbociclib"}


def other_laboratories(folder: Path, gdsc2: Screen) -> dict[str, Screen]:
    """Return PRISM's and CCLE's screens on GDSC's lines and omics, with low as sensitive and GDSC's names for drugs."""
    prism = pd.read_csv(folder / "depmap" / "prism_auc.csv.gz", index_col=0)
    ccle = -pcs.read_response(folder / "ccle" / "CCLE_NP24.2009_Drug_data_2015.02.24.csv", measure="ActArea")
    names = {simplify(drug): drug for drug in gdsc2.response} | {simplify(k): v for k, v in CCLE_NAMES.items()}
    screens = {}
    for name, table in {"PRISM": prism, "CCLE": ccle}.items():
        lines = table.index.intersection(gdsc2.tissue.index)
        drugs = [names.get(simplify(drug), drug) for drug in table]
        screens[name] = Screen(
            gdsc2.omics, pd.DataFrame(table.loc[lines].values, lines, drugs), gdsc2.tissue[lines], "AUC"
        )
    return screens


def compound(screen: Screen, drug: str, rng: np.random.Generator) -> Screen:
    """Return one drug on some random lines of those that it was tried on."""
    tried = screen.response[drug].dropna()
    lines = tried.sample(min(LINES, len(tried)), random_state=rng).index
    omics = {name: table.loc[table.index.intersection(lines)] for name, table in screen.omics.items()}
    return screen.only(lines, [drug])._replace(omics=omics)


def thirds(gdsc2: Screen, drugs: list[str]) -> Iterator[tuple[list[str], pcs.Dataset]]:
    """Yield each third of the compounds, with a reference that lacks them."""
    for start in range(3):
        yield drugs[start::3], gdsc2.only(drugs=gdsc2.response.columns.difference(drugs[start::3])).dataset()


def known_pairs(screen: Screen, gdsc2: Screen, known: pd.DataFrame, seed: int) -> pd.DataFrame:
    results: dict[str, list[pd.DataFrame]] = {"with the reference": [], "alone": [], "scan": []}
    for drugs, reference in thirds(gdsc2, sorted(set(known["drug"]) & set(screen.response))):
        for draw, drug in ((draw, drug) for draw in range(DRAWS) for drug in drugs):
            one = compound(screen, drug, np.random.default_rng([seed, draw, *drug.encode()]))
            tables = one.discover(reference=reference).evidence(), one.discover().evidence(), scan(one, [drug])
            for parts, table in zip(results.values(), tables, strict=True):
                parts.append(recovered(one, lambda *_, table=table: table, known))
    return counts({name: pd.concat(parts) for name, parts in results.items()})


def findings(screen: Screen, reference: pcs.Dataset | None, seed: int = 0) -> pd.DataFrame:
    """Return the findings, without the columns that need model fits."""
    discovery = Discovery.of(screen.discover(reference=reference, seed=seed).grid)
    return discovery.named(discovery.signals)


def shuffled(screen: Screen, rng: np.random.Generator) -> Screen:
    """Return a random drug of the screen as a compound, with its responses shuffled within tissues."""
    one = compound(screen, rng.choice(screen.response.columns[screen.response.count() >= LINES]), rng)
    return one._replace(response=one.response.groupby(one.tissue).transform(lambda each: rng.permutation(each)))


def with_marker(one: Screen, gene: str, sign: float) -> Screen:
    level = rivals.within(one.table("expression")[[gene]], one.tissue)[gene].reindex(one.response.index).fillna(0)
    slope = rivals.within(one.response, one.tissue).std().iloc[0] * np.sqrt(WORTH / (1 - WORTH))
    return one._replace(response=one.response.add(sign * slope * level / level.std(), axis=0))


def null_rate(screen: Screen, reference: pcs.Dataset, n_studies: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([seed, 1])
    with_finding = sum(len(findings(shuffled(screen, rng), reference, number)) > 0 for number in range(n_studies))
    return _share(with_finding, n_studies)


def joint_null_rate(screen: Screen, gdsc2: Screen, n_studies: int, seed: int) -> pd.DataFrame:
    """Shuffle both screens' lines alike, so that no marker is true but a compound shares its twin's real noise."""
    rng = np.random.default_rng([seed, 4])
    lines = screen.response.index.intersection(gdsc2.response.index)
    drugs = screen.response.columns[screen.response.count() >= 3 * LINES].intersection(gdsc2.response.columns)
    found = []
    while len(found) < n_studies:
        order = lines.to_series().groupby(gdsc2.tissue).transform(lambda each: rng.permutation(each))
        ours, theirs = (
            each.only(lines)._replace(response=each.response.loc[order].set_axis(lines)) for each in (screen, gdsc2)
        )
        reference = theirs.dataset()
        found += [
            len(findings(compound(ours, drug, rng), reference)) > 0 for drug in rng.permutation(drugs)[:_A_SHUFFLE]
        ]
    return _share(sum(found), len(found))


def _share(with_finding: int, n_studies: int) -> pd.DataFrame:
    test = binomtest(with_finding, n_studies)
    return pd.DataFrame(
        [[n_studies, test.statistic, *test.proportion_ci()]], columns=["studies", "share", "from", "to"]
    )


def planted(screen: Screen, gdsc2: Screen, n_studies: int, seed: int) -> pd.DataFrame:
    """Plant one gene in each shuffled compound: one that no reference drug has, and then one that some drug has."""
    reference, rng = gdsc2.dataset(), np.random.default_rng([seed, 2])
    lent = findings(gdsc2, None).query("view == 'expression'")
    novel, rows = gdsc2.omics["expression"].columns.difference(lent["feature"]), []
    sure = lent[lent["q_value"] < 1e-4]
    for number in range(n_studies):
        null, old = shuffled(screen, rng), sure.sample(random_state=rng).iloc[0]
        kinds = {"new": (rng.choice(novel), rng.choice([-1, 1])), "of a reference drug": (old["feature"], old["sign"])}
        for kind, (gene, sign) in kinds.items() if number % 2 else list(kinds.items())[:1]:
            one = with_marker(null, gene, sign)
            levels = pd.concat([rivals.within(one.table(name), one.tissue) for name in one.omics], axis=1)
            for method, given in {"with the reference": reference, "alone": None}.items():
                r = levels[findings(one, given, number)["feature"]].corrwith(levels[gene]).abs()
                rows.append((kind, method, (r < UNRELATED).sum() / max(len(r), 1), (r >= FOUND).any()))
    table = pd.DataFrame(rows, columns=["marker", "method", "false", "found"]).groupby(["marker", "method"])
    return table.mean().assign(studies=table.size()).reset_index("method")


def real_pairs(screen: Screen, gdsc2: Screen, n_studies: int, seed: int) -> pd.DataFrame:
    """Check real compounds' findings on their other lines. Half of all false ones would go the wrong way there."""
    rng, rows = np.random.default_rng([seed, 3]), []
    drugs = rng.permutation(screen.response.columns[screen.response.count() >= 3 * LINES])[:n_studies].tolist()
    reference = gdsc2.only(drugs=gdsc2.response.columns.difference(drugs)).dataset()
    for drug in drugs:
        one = compound(screen, drug, rng)
        rest = screen.only(screen.response.index.difference(one.response.index), [drug])
        for method, given in {"with the reference": reference, "alone": None}.items():
            for found in findings(one, given).itertuples():
                levels = rest.omics[found.view][[found.feature]].reindex(rest.response.index).dropna()
                r, freedom = rivals.correlations(levels, rest.response, rest.tissue)
                z = (r * np.sqrt(freedom)).item() * np.sign(found.effect)
                rows.append((method, bool(found.borrowed_from), z < 0, z > 1.645))
    table = pd.DataFrame(rows, columns=["method", "borrowed", "wrong way", "replicates"]).groupby(
        ["method", "borrowed"]
    )
    return table.mean().assign(findings=table.size()).reset_index("borrowed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real data")
    parser.add_argument("--only", nargs="+", default=["known", "others", "shuffled", "planted", "pairs"])
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)

    gdsc2, known = Screen.read(args.data / "gdsc"), pd.read_csv(args.data / "gdsc" / "known_markers.csv")
    gdsc1 = Screen.read(args.data / "gdsc", "gdsc1_ln_ic50", gdsc2.omics)
    screens = {"GDSC1": gdsc1} if "known" in args.only else {}
    screens |= other_laboratories(args.data, gdsc2) if "others" in args.only else {}
    for name, screen in screens.items():
        show(f"Known pairs of {name}'s compounds, over {DRAWS} draws", known_pairs(screen, gdsc2, known, args.seed))
    if "shuffled" in args.only:
        show("Shuffled compounds with a finding", null_rate(gdsc1, gdsc2.dataset(), args.studies, args.seed))
        show("The same, with the reference shuffled alike", joint_null_rate(gdsc1, gdsc2, args.studies, args.seed))
    if "planted" in args.only:
        show("Planted markers", planted(gdsc1, gdsc2, args.studies, args.seed))
    if "pairs" in args.only:
        show("Real compounds' findings on their other lines", real_pairs(gdsc1, gdsc2, args.studies, args.seed))


if __name__ == "__main__":
    main()
