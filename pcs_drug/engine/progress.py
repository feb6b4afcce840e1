"""How far a run has got, and how long the rest will take."""

import sys
from collections import Counter
from collections.abc import Hashable
from typing import Any

from tqdm import tqdm


class Progress(tqdm):
    """A progress bar, which appears after a second and writes seldom to a log.

    A worker's first item of a kind may import and compile for many seconds, so it does not count towards the time left.
    """

    def __init__(self, total: int, title: str, shown: bool) -> None:
        self.n_workers = 1
        self._kinds: Counter[Hashable] = Counter()
        self._n_left = total
        self._n_timed = 0
        self._seconds = 0.0
        interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
        super().__init__(
            total=total,
            desc=title,
            disable=not shown,
            delay=1,
            mininterval=0.3 if interactive else 15,
            miniters=1,
            bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{left}{postfix}]",
        )

    def finished(self, kind: Hashable, seconds: float) -> None:
        self._kinds[kind] += 1
        self._n_left -= 1
        if self._kinds[kind] > self.n_workers:
            self._n_timed += 1
            self._seconds += seconds
        self.update()

    @property
    def work_left(self) -> float | None:
        """The seconds that one worker would need, once that can be told."""
        return self._n_left * self._seconds / max(self._n_timed, 1) if self._n_timed or not self._n_left else None

    @property
    def format_dict(self) -> dict[str, Any]:
        left = "?" if self.work_left is None else self.format_interval(self.work_left / self.n_workers)
        return {**super().format_dict, "left": left}
