"""Is the ERBB2 amplicon one finding, also in a small study, and do two seeds give the same findings?

python -m experiments.findings.small_studies --gdsc DIR
"""

import pandas as pd

import pcs_drug as pcs
from experiments.common.gdsc_screen import Screen, parser_for
from experiments.common.markdown_tables import show
from experiments.common.selection import FINDING

#: ERBB2 and its neighbours on 17q12, and GDSC's name for the gain.
AMPLICON = [
    "ERBB2",
    "GRB7",
    "PGAP3",
    "STARD3",
    "MIEN1",
    "C17orf37",
    "TCAP",
    "PNMT",
    "gain.cnaPANCAN301..CDK12.ERBB2.MED24.",
]


def amplicon(study: pcs.Study, drug: str) -> pd.DataFrame:
    """Return the evidence for each feature of the amplicon, with the finding to which it belongs."""
    table = study.evidence(drug)
    return table.loc[table["feature"].isin(AMPLICON), ["view", "feature", "finding", "direction", "q_value", "verdict"]]


def agreement(first: pcs.Study, second: pcs.Study) -> dict[str, int]:
    a, b = (study.findings().set_index(FINDING) for study in (first, second))
    both = a.index.intersection(b.index)
    survives = [table.loc[both, "breaks_under"] == "" for table in (a, b)]
    same = int((survives[0] == survives[1]).sum())
    return {"first seed": len(a), "second seed": len(b), "in both": len(both), "of them, survive or break alike": same}


def main() -> None:
    args = parser_for(__doc__).parse_args()
    whole = Screen.read(args.gdsc)
    breast = whole.only(lines=whole.tissue == "BREAST")
    cases = {
        "Breast lines, Afatinib alone": (breast.only(drugs=["Afatinib"]), "Afatinib"),
        "Breast lines, all drugs": (breast, "Afatinib"),
        "All lines, Lapatinib alone": (whole.only(drugs=["Lapatinib"]), "Lapatinib"),
        "All lines, all drugs": (whole, "Lapatinib"),
    }
    seeds = {}
    for title, (screen, drug) in cases.items():
        first, second = (screen.discover(seed=args.seed + n) for n in range(2))
        show(f"{title}: {drug}, {screen.response[drug].count()} lines", amplicon(first, drug).reset_index(drop=True))
        seeds[title] = agreement(first, second)
    show("The findings of two seeds", pd.DataFrame.from_dict(seeds, orient="index"))


if __name__ == "__main__":
    main()
