"""Tell the story of ten well-known drugs of GDSC2, and time it on the whole screen and on one compound.

    python -m experiments.markers.well_known --gdsc DIR --proteins CCLE_RPPA.csv [--parts ten whole compound]

A known pair (known_markers.csv in DIR, model-labelled) counts as a finding if one of its features leads one, or stands
in for the lead. It is kept if that finding is part of a listed marker.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.gdsc_screen import Screen, parser_for, read_table
from experiments.common.markdown_tables import show
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.short_list import ShortList

DRUGS = ["Afatinib", "Erlotinib", "Lapatinib", "Trametinib", "Dabrafenib"]
DRUGS += ["Palbociclib", "Venetoclax", "Nutlin-3a (-)", "Alpelisib", "Olaparib"]
PARTS = ("ten", "whole", "compound")


def known_pairs(study: pcs.Study, known: pd.DataFrame) -> dict[str, int]:
    discovery = Discovery.of(study.grid)
    signals, short_list = discovery.named(discovery.signals), ShortList.of(discovery)
    listed = set(discovery.named(short_list.members)[["drug", "signal"]].itertuples(index=False, name=None))
    found, kept = set(), set()
    for signal in signals.itertuples():
        names = {signal.feature, *discovery.views[signal.view].levels.features[signal.stand_in_columns]}
        for pair in known[(known["drug"] == signal.drug) & (known["table"] == signal.view)].itertuples():
            if names & set(pair.features.split()):
                found.add(pair.Index)
                kept |= {pair.Index} if (signal.drug, signal.Index) in listed else set()
    if found - kept:
        show("Known pairs that are findings, but on no short list", known.loc[sorted(found - kept)])
    sizes = {"findings": len(signals), "markers": len(short_list.leads)}
    return sizes | {"known pairs among the findings": len(found), "kept": len(kept)}


def textbook_subgroups(study: pcs.Study) -> pd.DataFrame:
    table = study.subgroups()
    is_egfr = (table["feature"] == "EGFR_mut") & table["within"].str.contains("lung", case=False)
    is_ras = table["feature"].isin(["KRAS_mut", "NRAS_mut"]) & (table["within"] == "BRAF wild type")
    return table.loc[is_egfr | is_ras, ["drug", "feature", "within", "effect", "effect_elsewhere", "q_value"]]


def costs(study: pcs.Study) -> dict[str, float]:
    """Return the CPU seconds of each step, in the order in which they are needed. The grades' fits are not counted."""
    discovery = Discovery.of(study.grid)
    steps: dict[str, Callable[[], object]] = {
        "the search": lambda: discovery.signals,
        "markers()": lambda: ShortList.of(discovery).members,
        "subgroups()": study.subgroups,
    }
    seconds = {}
    for name, step in steps.items():
        start = time.process_time()
        step()
        seconds[name] = time.process_time() - start
    return seconds


def one_compound(screen: Screen, rng: np.random.Generator) -> Screen:
    """300 lines and 18,000 genes, which are the screen's own and noisy copies of them."""
    expression = screen.table("expression").sample(300, random_state=rng)
    copies = expression.to_numpy()[:, np.arange(18_000 - expression.shape[1]) % expression.shape[1]]
    further = pd.DataFrame(copies + rng.normal(size=copies.shape) * copies.std(axis=0), expression.index)
    omics = {"expression": expression.join(further.add_prefix("copy")), "events": screen.omics["events"]}
    return screen._replace(omics=omics).only(expression.index, ["Trametinib"])


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--proteins", type=Path, required=True, help="CCLE's table of proteins")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    args = parser.parse_args()

    screen, known = Screen.read(args.gdsc), pd.read_csv(args.gdsc / "known_markers.csv")
    finer = read_table(args.gdsc, "covariates")["TISSUE_FACTOR"].rename("tissue")
    response = read_table(args.gdsc, "gdsc2_ln_ic50")
    finer = finer[finer.index.isin(response.index)]
    screens = {"CCLE's tissues": screen, "GDSC's": screen._replace(response=response.loc[finer.index], tissue=finer)}
    if "ten" in args.parts:
        copy_number = pd.read_csv(args.gdsc / "copy_number.tsv.gz", sep="\t", index_col=0).T
        omics = screen.omics | {"copy number": copy_number, "protein": pd.read_csv(args.proteins, index_col=0)}
        drug_info = pcs.read_drugs(args.gdsc / "screened_compounds_8.2.csv.gz")
        study = screen._replace(omics=omics).only(drugs=DRUGS).discover(seed=args.seed, drug_info=drug_info)
        show("Ten drugs, four tables", pd.DataFrame([known_pairs(study, known)]))
        show("Their markers", study.markers().groupby("drug")["marker"].agg(", ".join).to_frame())
        for name, each in screens.items():
            show(f"Ten drugs, {name}", textbook_subgroups(each.only(drugs=DRUGS).discover(seed=args.seed)))
    for name, each in screens.items() if "whole" in args.parts else ():
        study = each.discover(seed=args.seed)
        show(f"All drugs, {name}", pd.DataFrame([costs(study) | known_pairs(study, known)]), 1)
        show(f"{len(study.subgroups())} rows of subgroups(), among them", textbook_subgroups(study))
    if "compound" in args.parts:
        studies = (one_compound(screen, np.random.default_rng([args.seed, n])).discover() for n in range(3))
        show("One compound, CPU seconds", pd.DataFrame(map(costs, studies)), 2)


if __name__ == "__main__":
    main()
