"""Do grades and expected effects come true on cell lines that the study has not seen?

    python -m experiments.grades.halves --data DIR [--screens GDSC2 GDSC1 PRISM CCLE] [--lines 560] [--halves 4]
    python -m experiments.grades.halves --data DIR --alone 60

DIR has the folders gdsc, depmap and ccle. A screen's lines, or so many of them, are halved at random within tissues.
Each half in turn makes findings, and the other tests the specific ones. A finding replicates if it goes the same way
there, within tissues and with each line's mean response to the other drugs held fixed, at a one-sided p below 0.05.
With --alone, each of so many drugs is a study of its own, which sees no other drug.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtr

import pcs_drug as pcs
from experiments.common.gdsc_screen import Screen, read_table
from experiments.common.markdown_tables import show
from experiments.common.rivals import distinct, scan, within
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.grade import GRADES
from pcs_drug.markers.opened import on_test_lines
from pcs_drug.markers.view import MarkerView

_FEWEST_LINES = 30
_SMALLEST_TISSUE = 4
_DIVISIONS = 4
#: Other ways to pick the best findings, each by the column in which more is better.
_RIVALS = {
    "q-value": "evidence",
    "disjoint halves": "halves",
    "groups of tissues": "tissue_groups",
    "stability": "stability",
    "holds_in": "holds_in",
    "t_alone": "t_alone",
}


def read_screen(folder: Path, name: str) -> Screen:
    if name.startswith("GDSC"):
        screen = Screen.read(folder / "gdsc", f"{name.lower()}_ln_ic50")
        return screen._replace(response=screen.response.rename(columns=str.strip))
    omics = {"mutations": read_table(folder / "depmap", "hotspot_mutations")}
    if name == "PRISM":
        response = read_table(folder / "depmap", "prism_auc")
        omics["expression"] = read_table(folder / "gdsc", "expression")
    else:
        response = pcs.read_response(folder / "ccle" / "CCLE_NP24.2009_Drug_data_2015.02.24.csv", measure="ActArea")
        omics["expression"] = read_table(folder / "ccle", "rnaseq_697")
        omics["protein"] = pd.read_csv(folder / "ccle" / "CCLE_RPPA_20181003.csv", index_col=0)
    tissue = response.index.to_series(name="tissue").str.extract(r"^[^_]+_(.+)", expand=False).dropna()
    tissue = tissue[tissue.map(tissue.value_counts()) >= _SMALLEST_TISSUE]
    return Screen(omics, response.loc[tissue.index], tissue, "AUC" if name == "PRISM" else "ActArea")


def findings_of(screen: Screen, unseen: pd.Index, seed: int) -> pd.DataFrame:
    """Return the specific findings without some lines, each with its effect there as it is stated."""
    samples = screen.tissue.to_frame().assign(split=np.where(screen.tissue.index.isin(unseen), "test", "train"))
    omics = {name: screen.table(name) for name in screen.omics}
    study = pcs.discover(
        pcs.Dataset(omics, screen.response, samples, measure=screen.measure), seed=seed, progress=False
    )
    discovery = Discovery.of(study.grid)
    table = discovery.findings().assign(evidence=lambda found: -found["q_value"])
    opened = dict.fromkeys(study.drugs, study.grid.test)
    for view, signals in discovery.by_view():
        table.loc[signals.index, "as_stated"] = on_test_lines(view, signals, opened)["test_effect"]
        for column, t in least_t(view, signals, np.random.default_rng(seed)).items():
            table.loc[signals.index, column] = t
    return table[table["scope"] == "specific"]


def least_t(view: MarkerView, signals: pd.DataFrame, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return each finding's t in the worse of two halves of its lines, and of its tissues, over a few divisions."""
    tissue = view.comparisons.grid.arrays.tissue[view.lines]
    found: dict[str, list[np.ndarray]] = {"halves": [], "tissue_groups": []}
    for _ in range(_DIVISIONS):
        order = rng.permutation(np.unique(tissue))
        sizes = np.cumsum(np.bincount(tissue)[order])
        first = np.isin(tissue, order[: np.abs(sizes - len(tissue) / 2).argmin() + 1])
        for name, side in {"halves": rng.random(len(tissue)) < 0.5, "tissue_groups": first}.items():
            t = [view.slopes(signals, view.lines[part]).t * np.sign(signals["effect"]) for part in (side, ~side)]
            found[name].append(np.nan_to_num(t).min(axis=0))
    return {name: np.mean(each, axis=0) for name, each in found.items()}


def scan_like(found: pd.DataFrame, screen: Screen) -> Iterator[pd.DataFrame]:
    """Yield, for each table, as many of a plain scan's strongest distinct signals as there are findings.

    The first of them are called strong, as many as of the findings.
    """
    for view, grades in found.groupby("view")["grade"]:
        X = screen.table(view)
        ranked = scan(X, screen.response, screen.tissue).sort_values("p_value")
        best = distinct(ranked, X, screen.tissue).head(len(grades))
        grade = np.where(np.arange(len(best)) < (grades == "strong").sum(), "strong", "other")
        yield best.assign(view=view, grade=grade, effect=best["correlation"], method="scan")


def on_new_lines(table: pd.DataFrame, new: Screen) -> pd.DataFrame:
    """Add whether each finding ``replicates``, and its effect ``within_tissues``, by plain least squares."""
    Z = within(new.response, new.tissue)
    Z /= Z.std()
    levels = {view: new.table(view) for view in new.omics}
    rows = {}
    for finding in table.itertuples():
        y = new.response[finding.drug]
        y = y.rank(pct=True) if finding.response == "ranks" else y
        pair = pd.concat([levels[finding.view][finding.feature], new.response[finding.drug], y], axis=1).dropna()
        if len(pair) < _FEWEST_LINES:
            continue
        tissues = pd.get_dummies(new.tissue[pair.index], dtype=float).to_numpy()
        general = Z.loc[pair.index].drop(columns=finding.drug).mean(axis=1).fillna(0)
        plain, strict = (_residuals(pair.to_numpy(float), held) for held in (tissues, np.c_[tissues, general]))
        freedom = len(pair) - tissues.shape[1]
        squares = plain[:, 0] @ plain[:, 0]
        if squares < 1e-9:
            continue
        unit = np.sqrt(squares / freedom) if np.isnan(finding.carriers) else 1
        rows[finding.Index] = {
            "replicates": float(_p_value(strict, np.sign(finding.effect), freedom - 2) < 0.05),
            "replicates_plainly": float(_p_value(plain, np.sign(finding.effect), freedom - 1) < 0.05),
            "within_tissues": plain[:, 0] @ plain[:, 2] / squares * unit,
        }
    return table.join(pd.DataFrame.from_dict(rows, orient="index"), how="inner")


def _residuals(values: np.ndarray, held: np.ndarray) -> np.ndarray:
    return values - held @ np.linalg.lstsq(held, values)[0]


def _p_value(residuals: np.ndarray, sign: float, freedom: int) -> float:
    r = sign * np.corrcoef(residuals[:, 0], residuals[:, 1])[0, 1]
    return stdtr(freedom, -r * np.sqrt(freedom / (1 - r * r)))


def halves(screen: Screen, n_lines: int, n_halves: int, n_alone: int, seed: int) -> Iterator[pd.DataFrame]:
    """Yield each half's findings, tested on the other."""
    for half in range(n_halves):
        drawn = screen.tissue.sample(min(n_lines, len(screen.tissue)), random_state=seed + half // 2)
        lines = drawn.sort_values(kind="stable").index
        unseen = lines[1 - half % 2 :: 2]
        counts = screen.response.loc[lines].count()
        drugs = counts[counts >= counts.max() / 2].sample(frac=1, random_state=seed + half).index
        studies = [[drug] for drug in drugs[:n_alone]] or [slice(None)]
        found = pd.concat(findings_of(screen.only(lines, each), unseen, seed) for each in studies)
        scanned = [] if n_alone else scan_like(found, screen.only(lines.difference(unseen)))
        table = pd.concat([found.assign(method="discover"), *scanned], ignore_index=True)
        yield on_new_lines(table, screen.only(unseen)).assign(half=half)


def by_grade(table: pd.DataFrame) -> dict[str, object]:
    strong = table[table["grade"] == "strong"]
    rates = table.groupby("grade")["replicates"].mean().reindex(GRADES)
    each_half = strong.groupby("half")["replicates"].mean()
    return {
        "findings": len(table),
        "replicate": table["replicates"].mean(),
        "are strong": len(strong) / len(table),
        **rates,
        "strong, by half": f"{each_half.min():.2f} to {each_half.max():.2f}",
        "strong, plain test": strong["replicates_plainly"].mean(),
    }


def by_rival(table: pd.DataFrame) -> dict[str, float]:
    """Return the share that replicates in each rival's list, which in every half is as long as that of the strong."""
    length = (table["grade"] == "strong").groupby(table["half"]).transform("sum")
    found = {"grade": table.loc[table["grade"] == "strong", "replicates"].mean()}
    ordered = table.sort_values("q_value")  # which settles ties
    for name, column in _RIVALS.items():
        place = ordered.groupby("half")[column].rank(method="first", ascending=False)
        found[name] = table.loc[place[table.index] <= length, "replicates"].mean()
    return found


def by_method(table: pd.DataFrame) -> dict[str, float]:
    """Return the share that replicates among all findings and among the strong, and in as many of the scan's."""
    found = {}
    for name, rows in {"all": table, "strong": table[table["grade"] == "strong"]}.items():
        for test, column in {"": "replicates", ", plain test": "replicates_plainly"}.items():
            for method, share in rows.groupby("method")[column].mean().items():
                found[f"{method}, {name}{test}"] = share
    return found


def ratios(table: pd.DataFrame) -> dict[str, object]:
    """Return the median ratios of the new lines' effects to those that were stated, and to those expected."""
    stated = table["as_stated"] / table["expected_effect"]
    each_half = stated.groupby(table["half"]).median()
    return {
        "to effect": (table["as_stated"] / table["effect"]).median(),
        "as stated": stated.median(),
        "by half": f"{each_half.min():.2f} to {each_half.max():.2f}",
        "within tissues": (table["within_tissues"] / table["expected_effect"]).median(),
        "events": stated[table["carriers"].notna()].median(),
        "strong": stated[table["grade"] == "strong"].median(),
        "tentative": stated[table["grade"] == "tentative"].median(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--screens", nargs="+", default=["GDSC2"], choices=["GDSC2", "GDSC1", "PRISM", "CCLE"])
    parser.add_argument("--lines", type=int, default=10_000, help="the lines to halve; by default all")
    parser.add_argument("--halves", type=int, default=4, help="each halving gives two")
    parser.add_argument("--alone", type=int, default=0, help="so many drugs of each half, each by itself")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="a CSV file for all the findings")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # of lines that a table lacks, say
    tables = {
        name: pd.concat(
            halves(read_screen(args.data, name), args.lines, args.halves, args.alone, args.seed), ignore_index=True
        )
        for name in args.screens
    }
    if args.save:
        pd.concat(tables, names=["screen"]).to_csv(args.save)
    summaries = {
        "The share that replicates, by grade": by_grade,
        "The share that replicates, in lists of equal length": by_rival,
        "New lines' effects, as a share of the expected effect": ratios,
    }
    ours = {name: table[table["method"] == "discover"] for name, table in tables.items()}
    for title, summary in summaries.items():
        show(title, pd.DataFrame.from_dict({name: summary(each) for name, each in ours.items()}, orient="index"), 2)
    beside = {name: by_method(each) for name, each in tables.items()}
    show("The share that replicates, beside a scan", pd.DataFrame.from_dict(beside, orient="index"), 2)


if __name__ == "__main__":
    main()
