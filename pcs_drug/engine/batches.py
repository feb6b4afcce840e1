"""Cut a queue of items into batches for workers, and keep track of those that are under way."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count
from math import ceil, inf
from typing import Any

from pcs_drug.engine.work import Done, Keep, Work

#: Long enough to hide the cost of sending a batch, short enough that an interruption loses little.
_BATCH_SECONDS = 0.5
#: A batch may take this long if all its items are of one group.
_GROUP_SECONDS = 1.3
_BATCH_ITEMS = 2000
#: An item of a kind that has not been timed travels alone, until so many have been that they tell what to expect.
_MANY_KINDS = 32


class Batches:
    """Batches of even duration, judged by the items that have come back. Each outcome goes to ``keep``."""

    def __init__(self, work: Work, items: Iterable[Any], keep: Keep) -> None:
        self.work = work
        self.queue = deque(items)
        self.keep = keep
        self.n_workers = 1
        self._under_way: dict[int, list[Any]] = {}
        self._numbers = count()
        self._seconds: dict[Hashable, float] = {}
        self._typical_seconds = 0.0

    def __iter__(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield a number and the items of each batch, until the queue is empty."""
        group = self.work.group
        while self.queue:
            # Batches shrink towards the end, so that the workers finish together.
            most = min(_BATCH_ITEMS, ceil(len(self.queue) / (2 * self.n_workers)))
            batch = [self.queue.popleft()]
            seconds = self._expected(batch[0])
            while len(batch) < most:
                seconds += self._expected(self.queue[0])
                if seconds >= (_GROUP_SECONDS if group(self.queue[0]) == group(batch[0]) else _BATCH_SECONDS):
                    break
                batch.append(self.queue.popleft())
            # Each worker that gets an item of a group must prepare for it, so a batch leaves a last part behind.
            while self.queue and group(batch[0]) != group(batch[-1]) == group(self.queue[0]):
                self.queue.appendleft(batch.pop())
            number = next(self._numbers)
            self._under_way[number] = batch
            yield number, batch

    def returned(self, number: int, outcomes: Sequence[Done]) -> None:
        """Take the outcomes of a batch's first items, and queue the others again."""
        batch = self._under_way.pop(number)
        self.queue.extendleft(reversed(batch[len(outcomes) :]))
        for item, outcome in zip(batch, outcomes, strict=False):
            kind = self.work.kind(item)
            self._seconds[kind] = 0.8 * self._seconds.get(kind, outcome.seconds) + 0.2 * outcome.seconds
            self._typical_seconds = 0.8 * self._typical_seconds + 0.2 * outcome.seconds
            self.keep(item, outcome)

    def recall(self) -> deque[Any]:
        """Give up the batches that are under way, and return their items in the order in which they were sent."""
        lost = deque(item for batch in self._under_way.values() for item in batch)
        self._under_way.clear()
        return lost

    def _expected(self, item: Any) -> float:
        unknown = self._typical_seconds if len(self._seconds) >= _MANY_KINDS else inf
        return self._seconds.get(self.work.kind(item), unknown)
