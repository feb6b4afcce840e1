"""The axis of lines to leave out. It changes the evidence for a finding, and no fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from vflow import Vset

from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import match_names
from pcs_drug.errors import InputError
from pcs_drug.grid.axes import vset
from pcs_drug.wording import some


@dataclass(frozen=True)
class Influential:
    """For each finding, the lines that speak most for it."""

    n_lines: int


def omissions(data: Dataset, *, influential: tuple[int, ...] = (1, 3), min_tissue: int = 3, why: str = "") -> Vset:
    """Leave out each tissue in turn, and then the lines that speak most for a finding, to see whether it stands.

    Parameters
    ----------
    data
        The dataset.
    influential
        How many of a finding's most influential lines to leave out. Each number is a choice.
    min_tissue
        A tissue with fewer lines is never left out by itself.
    why
        The reason, which the report prints.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.omissions(pcs.datasets.simulate()))
    8
    """
    choices: dict[str, Any] = {}
    if data.tissue_known.any():
        tissues = data.samples["tissue"][data.tissue_known]
        members = tissues.groupby(tissues).groups if tissues.nunique() > 1 else {}
        choices |= {f"without {name}": list(lines) for name, lines in members.items() if len(lines) >= min_tissue}
    for n in influential:
        choices["without its most influential line" if n == 1 else f"without its {n} most influential lines"] = (
            Influential(n)
        )
    return vset("omission", choices, why or "A finding should not hang on one tissue, or on a few cell lines.")


def read_omission(label: str, choice: Any, samples: pd.DataFrame) -> Influential | np.ndarray:
    """Return a choice as a mask over the lines. It lists cell lines, or is a function of the samples that does."""
    if isinstance(choice, Influential):
        return choice
    lines = choice(samples.copy()) if callable(choice) else choice
    if isinstance(lines, pd.Series) and pd.api.types.is_bool_dtype(lines):
        lines = lines.index[lines]
    names = [str(name) for name in np.ravel(list(lines) if isinstance(lines, set) else lines)]
    found = match_names(names, samples.index.tolist())
    if names and not found:
        raise InputError(f"Omission {label!r} must name cell lines such as {some(samples.index)}, not {some(names)}.")
    return samples.index.isin(list(found.values()))
