"""What a run consists of, whether its items are model fits or other jobs."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pcs_drug.engine.fingerprint import Identity


@dataclass(frozen=True, eq=False)
class Work:
    """How to perform the items of a run."""

    #: A module-level ``function(shared, memo, item)``. ``memo`` is a dict that it may fill for the next items.
    perform: Callable[[tuple[Any, ...], dict[str, Any], Any], Any]
    #: The large data. Workers get each part once, and keep it for as long as that very object lives here.
    shared: tuple[Any, ...]
    #: Items of a kind take about equally long.
    kind: Callable[[Any], Hashable] = lambda item: None
    #: Neighbours that have the same group gain from being performed by one worker.
    group: Callable[[Any], Hashable] = id
    #: The parts of an item that a user chose, by the words that name them in a message.
    choices: Callable[[Any], Mapping[str, Any]] = lambda item: {}
    #: The code that the items hold or need, beyond our fitting code.
    code: Identity = field(default_factory=Identity)
    #: The study that it is for. A user's code runs only on workers that have served no other.
    study: bytes = b""


class Done(NamedTuple):
    """What an item gave, or the reason why it gave nothing."""

    value: Any
    seconds: float
    error: str | None = None


Keep = Callable[[Any, Done], None]
