"""Measure the findings that holding other drugs fixed could make by itself, and those of a gene that changes spread.

    python -m experiments.findings.adjustments --gdsc DIR [--studies N]

In a class-structured panel, 60 drugs share general sensitivity, and each of six real genes drives its own eight.
"""

import numpy as np
import pandas as pd

from experiments.common.gdsc_screen import Screen, parser_for
from experiments.common.markdown_tables import show
from experiments.common.rivals import within
from pcs_drug.markers.discovery import Discovery

LINES, GENES, DRUGS, CLASSES, CLASS_SIZE = 400, 1000, 60, 6, 8
UNRELATED, SURE = 0.2, 1e-3


def drawn(screen: Screen, rng: np.random.Generator) -> tuple[Screen, pd.DataFrame]:
    """Return some lines and genes of the screen, and the genes' levels standardised within tissues."""
    genes = screen.table("expression").sample(LINES, random_state=rng).sample(GENES, axis=1, random_state=rng)
    part = screen.only(genes.index)._replace(omics={"expression": genes})
    levels = within(genes, part.tissue)
    return part, levels / levels.std()


def findings(part: Screen, responses: np.ndarray) -> pd.DataFrame:
    """Return the specific findings, with drugs as positions."""
    response = pd.DataFrame(responses, part.response.index).add_prefix("drug")
    return Discovery.of(part._replace(response=response).discover().grid).signals.query("scope == 'specific'")


def class_panel(screen: Screen, size: float, rng: np.random.Generator) -> dict[str, float]:
    part, levels = drawn(screen, rng)
    drivers = levels.iloc[:, :CLASSES]
    effects = np.kron(np.eye(CLASSES), np.ones(CLASS_SIZE))
    effects = np.pad(effects, ((0, 0), (0, DRUGS - effects.shape[1])))
    responses = (
        rng.normal(size=(LINES, 1)) + 0.7 * rng.normal(size=(LINES, DRUGS)) + size * drivers.to_numpy() @ effects
    )
    found = findings(part, responses)
    r = np.abs(levels[found["feature"]].to_numpy().T @ drivers.to_numpy() / LINES)
    with_its_own = (r * effects[:, found["drug"]].T).max(axis=1, initial=0)
    false = with_its_own < UNRELATED
    leaked = false & (r.max(axis=1, initial=0) >= 0.7)
    return {
        "false": false.sum() / max(len(found), 1),
        "found": (with_its_own >= 0.7).sum() / effects.sum(),
        "another class's gene": leaked.sum(),
        f"of those, q below {SURE}": (leaked & (found["q_value"] < SURE)).sum(),
    }


def spread_only(screen: Screen, n_drugs: int, rng: np.random.Generator) -> bool:
    part, levels = drawn(screen, rng)
    return len(findings(part, rng.normal(size=(LINES, n_drugs)) * np.exp(0.7 * levels.iloc[:, [0]].to_numpy()))) > 0


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--studies", type=int, default=20)
    args = parser.parse_args()
    screen, rng = Screen.read(args.gdsc), np.random.default_rng(args.seed)
    panels = {
        size: pd.DataFrame([class_panel(screen, size, rng) for _ in range(args.studies)]).mean() for size in (0.3, 1.0)
    }
    show(
        "Class-structured panels, by the genes' effect in SDs of general sensitivity", pd.DataFrame(panels).T, digits=2
    )
    shares = {n: np.mean([spread_only(screen, n, rng) for _ in range(3 * args.studies)]) for n in (1, 12)}
    show("Studies with a finding when one gene changes only the spread, by drugs", pd.Series(shares).to_frame("share"))


if __name__ == "__main__":
    main()
