"""Measure how often predict's check refuses an honest table, and how often it lets a changed one through.

    python -m experiments.prediction.scale_check --data DIR [--seed N]

DIR holds the ccle, gdsc and pdxe folders. Each table's lines are divided: some train, and the rest are new.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.predictor.scales import Profile

FILES = {
    "expression, 791 variable genes": "ccle/rnaseq_791.csv.gz",
    "expression, 697 cancer genes": "ccle/rnaseq_697.csv.gz",
    "expression, PDX": "pdxe/expression_log2_fpkm.csv.gz",
    "expression, array": "gdsc/expression.csv.gz",
    "microRNA counts": "ccle/mirna.csv.gz",
    "proteins": "ccle/CCLE_RPPA_20181003.csv",
    "methylation": "ccle/methylation_808.csv.gz",
    "copy number, log": "ccle/copy_number_697.csv.gz",
    "copy number, absolute": "gdsc/copy_number.tsv.gz",
    "events": "gdsc/events.csv.gz",
}
SIZES, REPEATS, MOST_FEATURES = (1, 5, 30), 10, 1000
Change = Callable[[pd.DataFrame], pd.DataFrame]


def some_of(change: Change, share: float) -> Change:
    every = round(1 / share)
    return lambda new: new.mask(np.tile(np.arange(new.shape[1]) % every == 0, (len(new), 1)), change(new))


def changes(name: str, table: pd.DataFrame, rng: np.random.Generator) -> dict[str, Change]:
    """Return the mistakes that can happen to a table of this kind."""
    found: dict[str, Change] = {"standardised": lambda new: (new - table.mean()) / table.std().replace(0, 1)}
    if name == "events":
        return found | {"events coded otherwise": lambda new: 1 - new, "times 100": lambda new: 100 * new}
    found |= {"times 100": lambda new: 100 * new, "a tenth of the features times 100": some_of(lambda x: 100 * x, 0.1)}
    found["divided by 100"] = lambda new: new / 100
    if name in ("microRNA counts", "copy number, absolute", "expression, TPM"):
        found["logged"] = lambda new: np.log2(new + 1)
    elif name == "methylation":
        found["logged"] = lambda new: np.log2((new + 0.01) / (1.01 - new))
    else:
        offset = int(table.min(axis=None) >= 0)  # log(x + 1), or else a log ratio
        found["not logged"] = lambda new: 2**new - offset
        found["a tenth of the features not logged"] = some_of(found["not logged"], 0.1)
        found["ln for log2"] = lambda new: new * np.log(2)
        found["log10 for log2"] = lambda new: new * np.log10(2)
    reads_per_tpm = 20 * rng.lognormal(0, 0.7, table.shape[1])  # the depth, and each gene's length
    if name == "expression, TPM":
        found["counts for TPM"] = lambda new: (new * reads_per_tpm).round()
    elif name.startswith("expression") and "array" not in name:
        found["counts for TPM"] = lambda new: np.log2(((2**new - 1) * reads_per_tpm).round() + 1)
    return found


def trials(
    name: str, table: pd.DataFrame, tissue: pd.Series, n_train: int, rng: np.random.Generator
) -> Iterator[tuple[bool, str, str, bool]]:
    """Yield whether a batch was changed, its kind, its size, and whether it was refused."""
    table = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])[:MOST_FEATURES]]
    train, new = table[:n_train].dropna(axis=1, how="all"), table[n_train:]
    profile, new = Profile.of(train.to_numpy()), new[train.columns]
    for line in new.index[:100]:
        yield False, "one line", "", bool(profile.mismatch(new.loc[[line]]))
    for size in (2, 5, 10, 30) * REPEATS:
        yield False, "2 to 30 lines", "", bool(profile.mismatch(new.sample(size, random_state=rng)))
    yield False, "all other lines", "", bool(profile.mismatch(new))
    for label, lines in new.groupby(tissue):
        if len(lines) >= 8:
            yield False, "one tissue", "", bool(profile.mismatch(lines))
            others = train[tissue[train.index] != label].dropna(axis=1, how="all")
            yield False, "an untrained tissue", "", bool(Profile.of(others.to_numpy()).mismatch(lines[others.columns]))
    for kind, change in changes(name, train, rng).items():
        changed = change(new)
        for size in SIZES * REPEATS:
            yield True, kind, size, bool(profile.mismatch(changed.sample(size, random_state=rng)))


def platforms(tables: dict[str, pd.DataFrame], rng: np.random.Generator) -> Iterator[tuple[str, str, int, bool]]:
    """Train on one real table, and offer another's measurements of the same genes."""
    for first, second in (("array", "PDX"), ("array", "697 cancer genes"), ("697 cancer genes", "PDX")):
        pair = [tables[f"expression, {name}"] for name in (first, second)]
        genes = pair[0].columns.intersection(pair[1].columns)[:MOST_FEATURES]
        for train, new, label in ((*pair, f"{second} for {first}"), (*pair[::-1], f"{first} for {second}")):
            profile, new = Profile.of(train[genes].to_numpy()), new[genes]
            for size in SIZES * REPEATS:
                yield "platforms", label, size, bool(profile.mismatch(new.sample(size, random_state=rng)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1, help="the limits were set on the divisions of seed 0")
    parser.add_argument("--by-table", action="store_true", help="also list the misses of each table")
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    tables = {name: pcs.read_omics(args.data / file) for name, file in FILES.items()}
    tables["expression, TPM"] = 2 ** tables["expression, 697 cancer genes"] - 1
    models = pd.read_csv(args.data / "pdxe/response_long.csv.gz").groupby("model")["tissue"].first()
    rows = []
    for name, table in tables.items():
        tissue = models.reindex(table.index) if "PDX" in name else table.index.to_series().str.split("_", n=1).str[1]
        for n_train in (40, len(table) // 2):
            rows += [(name, *row) for row in trials(name, table, tissue, n_train, rng)]
    rows += [(name, True, *row) for name, *row in platforms(tables, rng)]
    found = pd.DataFrame(rows, columns=["table", "changed", "kind", "lines", "refused"])
    honest, changed = found[~found["changed"]], found[found["changed"]]

    refused = honest.groupby(["table", "kind"], sort=False)["refused"].agg(lambda each: f"{each.sum()}/{len(each)}")
    show(f"Honest batches refused: {honest['refused'].sum()} of {len(honest)}", refused.unstack(sort=False))
    caught = changed.pivot_table("refused", "kind", "lines", sort=False).add_suffix(" lines")
    show("Share of the changed batches refused", caught, digits=2)
    if args.by_table:
        caught = changed.pivot_table("refused", ["kind", "table"], "lines").add_suffix(" lines")
        show("Where some got through", caught[caught.min(axis=1) < 0.9], digits=2)


if __name__ == "__main__":
    main()
