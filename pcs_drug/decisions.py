"""Judgment calls as records, from which the report is rendered."""

from dataclasses import dataclass
from typing import Literal

Stage = Literal["collection", "cleaning", "modelling", "interpretation"]
Author = Literal["user", "default", "paper"]


@dataclass(frozen=True)
class Decision:
    """One judgment call, or one thing that a reader or a filter repaired or dropped.

    Attributes
    ----------
    stage
        The part of the PCS documentation that it belongs to.
    topic
        What was decided on: an axis, a table or a file.
    choice
        What was done, in a plain sentence.
    alternatives
        What else could have been done.
    why
        The reason; empty if none was given.
    by
        Who made the call.
    items
        The cell lines, features or drugs that it affected.
    """

    stage: Stage
    topic: str
    choice: str
    alternatives: tuple[str, ...] = ()
    why: str = ""
    by: Author = "default"
    items: tuple[str, ...] = ()
