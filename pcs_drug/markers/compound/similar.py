"""Which drugs does a compound act like, and what mechanism do they suggest?"""

from collections import defaultdict

import numpy as np
import pandas as pd

from pcs_drug.data.drugs import describe_drugs
from pcs_drug.data.ids import without_id
from pcs_drug.data.seeds import generator
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import whole_number
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.compound.answers import LEVEL, as_table
from pcs_drug.markers.compound.likeness import WithinTissues, across_tissues, holds_general
from pcs_drug.markers.compound.screen import Drugs, Screen
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.search.error_rate import MOST_SHUFFLES, SHUFFLES_A_DRUG
from pcs_drug.wording import count

METHOD = (
    "Each correlation holds the tissue and the line's general sensitivity fixed. Its q-value comes from the best match "
    "in shuffles of the lines, so that a drug which is like none gets a match at q = 0.1 at most one time in ten. The "
    "rank also counts working in the same tissues, and weighs the sensitive lines most."
)
NOTHING = "nothing alike"
#: Two drugs are compared if they share this many lines.
FEWEST_LINES = 15
_FEWEST_SHUFFLES = 200
#: The tissues and the sensitive lines may add this much to a z-score within tissues.
_MOST_GAIN = 2.0
#: The weight in the rank of the z-score within tissues, beside the one across them.
_WITHIN_WEIGHT = 1 / 3
#: If the other drugs' mean accounts for more of their variance than this, it may be their common target.
_ONE_CLASS = 0.65
#: So many of the nearest drugs vote on the mechanism.
_VOTERS = 10
#: So many are always kept, so that a smaller ``top`` reads the same table.
_DEPTH = 10
_COLUMNS = {
    "drug": str,
    "similar": str,
    "rank": int,
    "correlation": float,
    "n_lines": int,
    "q_value": float,
    "alike": bool,
    "plain_correlation": float,
    "target": str,
    "pathway": str,
    "mechanism": str,
}


def similar_drugs(grid: Grid, top: int = 10) -> pd.DataFrame:
    """Return each drug's ``top`` nearest others. `Study.similar_drugs` describes the table."""
    whole_number("top", top)
    depth = max(top, _DEPTH)
    table = remembered(grid, ("similar drugs", depth), lambda: _nearest(Screen.of(grid), depth))
    return table[table["rank"] <= top].reset_index(drop=True)


def _nearest(screen: Screen, depth: int) -> pd.DataFrame:
    others, notes = _others(screen)
    if others is None:
        return as_table([], _COLUMNS, " ".join(notes))
    is_own = others is screen.drugs
    has_direction = screen.drugs.has_direction and others.has_direction
    two_sided = not (is_own or has_direction)
    if two_sided:
        notes.append("A measure's direction is not stated, so a negative correlation counts as much as a positive one.")
    if not holds_general(len(others.names) - is_own):
        notes.append("The other drugs are too few to hold general sensitivity fixed, which may be all that two share.")
    n_shuffles = int(np.clip(MOST_SHUFFLES // len(screen.drugs.names), _FEWEST_SHUFFLES, SHUFFLES_A_DRUG))
    shared = _shared_lines(screen, others)
    annotations = _annotations(others, screen.grid.drug_info)
    parts = []
    with isolated():  # not a digit may depend on the number of threads
        within = WithinTissues(screen.within, others.values)
        if holds_general(len(others.names) - is_own) and within.shared_variance > _ONE_CLASS:
            notes.append(
                "The other drugs all go closely together. If they are of one class, its mechanism passes for general "
                "sensitivity, so see plain_correlation too."
            )
        across = across_tissues(screen.across, screen.drugs.values[:, screen.selected], others.values, has_direction)
        for row, drug in enumerate(screen.selected.tolist()):
            usable = np.flatnonzero(shared[row] >= FEWEST_LINES)
            if not len(usable):
                continue
            name = screen.drugs.names[drug]
            rng = generator(screen.grid.seed, "similar drugs", name)
            tested = within.test(screen.drugs.values[:, drug], drug if is_own else None, two_sided, n_shuffles, rng)
            sign = np.sign(tested.correlation) if two_sided else 1
            likeness = np.minimum(sign * across[row], tested.z + _MOST_GAIN) + _WITHIN_WEIGHT * tested.z
            ranked = usable[np.argsort(-likeness[usable], kind="stable")]
            nearest = ranked[:depth]
            columns = {
                "drug": name,
                "similar": others.names[nearest],
                "rank": np.arange(1, len(nearest) + 1),
                "correlation": tested.correlation[nearest],
                "plain_correlation": tested.plain_correlation[nearest],
                "n_lines": shared[row, nearest],
                "q_value": tested.q_value[nearest],
                "alike": tested.q_value[nearest] <= LEVEL,
                "mechanism": _mechanism(ranked[tested.q_value[ranked] <= LEVEL], annotations),
            }
            columns |= {kind: entries[nearest] for kind, entries in annotations.items()}
            parts.append(pd.DataFrame(columns))
    table = as_table(parts, _COLUMNS, "")
    among = "the study's other drugs" if is_own else "the reference's drugs"
    table.attrs = {"among": among, "notes": " ".join(notes)}
    return table


def _others(screen: Screen) -> tuple[Drugs | None, list[str]]:
    """Return the reference, or else the study's own drugs, and what is to be said of the choice."""
    notes: list[str] = []
    if screen.reference is not None:
        most = int(_shared_lines(screen, screen.reference).max())
        if most >= FEWEST_LINES:
            return screen.reference, notes
        notes.append(f"The reference's drugs share at most {count(most, 'cell line')}; it takes {FEWEST_LINES}.")
    if _shared_lines(screen, screen.drugs).max() >= FEWEST_LINES:
        return screen.drugs, notes
    if len(screen.drugs.names) > 1:
        notes.append(f"No two of the study's drugs share {FEWEST_LINES} cell lines.")
    return None, notes or [
        "There is no other drug to compare with. Give a screen of known drugs as reference= (--reference)."
    ]


def _shared_lines(screen: Screen, others: Drugs) -> np.ndarray:
    """Count the units that each selected drug shares with each other. A drug shares none with itself."""
    ours = np.isfinite(screen.drugs.values[:, screen.selected]).astype(np.float32)
    shared = (ours.T @ np.isfinite(others.values)).astype(int)
    if others is screen.drugs:
        shared[np.arange(len(shared)), screen.selected] = 0
    return shared


def _annotations(others: Drugs, drug_info: pd.DataFrame | None) -> dict[str, np.ndarray]:
    """Return the ``target`` and ``pathway`` of each drug, or empty text. A knockout's target is its gene."""
    known = pd.DataFrame(index=others.names) if drug_info is None else describe_drugs(list(others.names), drug_info)
    known = known.reindex(columns=["target", "pathway"]).astype(object).fillna("")
    if others.are_knockouts:
        known["target"] = [without_id(name) for name in others.names]
    return {kind: entries.to_numpy(object) for kind, entries in known.items()}


def _mechanism(alike: np.ndarray, annotations: dict[str, np.ndarray]) -> str:
    """Return what the ``alike`` drugs, nearest first, vote for: a pathway, or else a target. The k-th has 1/k vote."""
    if not len(alike):
        return NOTHING
    for kind in ("pathway", "target"):
        votes: dict[str, float] = defaultdict(float)
        for place, entries in enumerate(annotations[kind][alike[:_VOTERS]], 1):
            for entry in filter(None, str(entries).split(", ")):
                votes[entry] += 1 / place
        if votes:
            most = max(votes.values())
            return ", ".join(entry for entry, weight in votes.items() if weight == most)
    return ""
