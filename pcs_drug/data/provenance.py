"""What a reader learned about a table, carried with the DataFrame to the Dataset."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pcs_drug.data.measure import Measure
from pcs_drug.decisions import Author, Decision, Stage

_KEY = "pcs_drug"


@dataclass
class Provenance:
    """The record of one table.

    Attributes
    ----------
    topic
        The file or table that messages and decisions name.
    decisions
        What was read, dropped, repaired or noticed.
    symbols
        Gene symbols of the features whose keys do not spell them.
    aliases
        Other names that the file gives its cell lines.
    tissues
        The tissue that the file gives each cell line.
    measure
        What a response holds.
    landmarks
        Drug, line and value of a few responses as they were read, which show whether they were transformed since.
    orientation_assumed
        Nothing in the file said whether its rows are cell lines.
    """

    topic: str
    decisions: list[Decision] = field(default_factory=list)
    symbols: dict[str, Sequence[str]] = field(default_factory=dict)
    aliases: dict[str, Sequence[str]] = field(default_factory=dict)
    tissues: dict[str, str] = field(default_factory=dict)
    measure: Measure = field(default_factory=Measure)
    landmarks: list[tuple[str, str, float]] = field(default_factory=list)
    orientation_assumed: bool = False

    def note(
        self,
        choice: str,
        items: Iterable[str] = (),
        *,
        why: str = "",
        stage: Stage = "cleaning",
        by: Author = "default",
    ) -> None:
        """Add a decision about this table."""
        self.decisions.append(Decision(stage, self.topic, choice, why=why, by=by, items=tuple(items)))

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Store the record in the frame's ``attrs``, and return the frame."""
        # One string: pandas deep-copies attrs in each operation, and writes them to Parquet as JSON.
        frame.attrs[_KEY] = json.dumps(self, default=vars)
        return frame

    @classmethod
    def of(cls, frame: pd.DataFrame | pd.Series, topic: str) -> "Provenance":
        """Return a copy of the frame's record, empty if it has none, to be continued under ``topic``."""
        if _KEY not in getattr(frame, "attrs", {}):
            return cls(topic)
        fields = json.loads(frame.attrs[_KEY])
        decisions = [
            Decision(**each | {"alternatives": tuple(each["alternatives"]), "items": tuple(each["items"])})
            for each in fields["decisions"]
        ]
        return cls(**fields | {"topic": topic, "decisions": decisions, "measure": Measure(**fields["measure"])})
