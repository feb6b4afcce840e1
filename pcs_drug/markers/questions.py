"""What the questions about markers share: their options, and deriving each answer once."""

from collections.abc import Callable, Hashable
from math import ceil
from numbers import Integral, Real
from typing import TypeVar

from pcs_drug.engine.fingerprint import fingerprint
from pcs_drug.errors import InputError, whole_number
from pcs_drug.grid.grid import Grid

T = TypeVar("T")


def check_options(top: int, alpha: float | None, shuffles: int | None) -> None:
    whole_number("top", top)
    if not (alpha is None or (isinstance(alpha, Real) and 0 < alpha < 1)):
        raise InputError(f"alpha must be between 0 and 1, or None for no check; got {alpha!r}.")
    if not isinstance(shuffles, Integral | None):
        raise InputError(f"shuffles must be a whole number, not {shuffles!r}.")
    needed = 1 if alpha is None else ceil(1 / alpha - 1e-9) - 1
    if shuffles is not None and shuffles < needed:
        raise InputError(f"No p-value from {shuffles} shuffles can reach alpha={alpha}; use at least {needed}.")


def remembered(grid: Grid, question: Hashable, derive: Callable[[], T]) -> T:
    """Return ``derive()``, which is called once for a study."""
    if question not in grid.memo:
        grid.memo[question] = derive()
    return grid.memo[question]


def remembered_from_fits(grid: Grid, question: Hashable, derive: Callable[[], T]) -> T:
    """The same for an answer that reads fits. It is derived anew once a fit has failed, or has been mended."""
    return remembered(grid, (question, fingerprint(grid.store.failed())), derive)
