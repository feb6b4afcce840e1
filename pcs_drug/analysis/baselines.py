"""What a model must beat: the training mean, the tissue's mean, and whatever else is held fixed."""

import numpy as np
import pandas as pd

from pcs_drug.analysis.held_out import Block
from pcs_drug.data.design import Design
from pcs_drug.grid.grid import Grid

_PLAIN = {(): "mean", ("tissue",): "tissue"}


class Baselines:
    """Predicts held-out lines without omics data. Adjustments that hold the same columns fixed share a baseline.

    A table gets columns for each baseline, which begin with its name. `by_adjustment` then turns those of the
    adjustments into one set of ``adjusted`` columns.
    """

    def __init__(self, grid: Grid) -> None:
        self._tissue = grid.arrays.tissue
        self._varies = grid.axes.adjustment.varies
        self._samples = grid.data.samples
        self._adjustments = {}
        self._designs: dict[tuple[str, bytes], Design] = {}
        names = dict(_PLAIN)
        for adjustment in grid.adjustments.values():
            if adjustment.columns not in names:
                names[adjustment.columns] = name = f"adjusted {len(names)}"
                self._adjustments[name] = adjustment
        self._of_choice = {label: names[adjustment.columns] for label, adjustment in grid.adjustments.items()}
        self.names = list(names.values())

    def of(self, block: Block) -> dict[str, np.ndarray]:
        """Return each baseline's (drugs, lines) predictions."""
        trained = block.response[np.ix_(block.train, block.drugs)]
        outcome = block.outcome
        found = {
            name: outcome.baseline(trained, strata[block.train], strata[block.lines])
            for name, strata in (("mean", np.zeros_like(self._tissue)), ("tissue", self._tissue))
        }
        for name in self._adjustments:
            design = self._design(name, block.train)
            each = [design.baseline(block.response[:, drug], block.train, block.lines) for drug in block.drugs]
            found[name] = outcome.bounded(np.reshape(each, found["mean"].shape))
        return found

    def _design(self, name: str, train: np.ndarray) -> Design:
        key = name, train.tobytes()
        if key not in self._designs:
            self._designs[key] = self._adjustments[name].on(self._samples, np.isin(range(len(self._samples)), train))
        return self._designs[key]

    def by_adjustment(self, table: pd.DataFrame) -> pd.DataFrame:
        """Repeat each row for each adjustment, if they vary. With the tissue alone held fixed, nothing is added."""
        if not (self._varies or self._adjustments):
            return table
        common = table[[column for column in table if not column.startswith("adjusted ")]]
        parts = []
        endings = [column.removeprefix("tissue") for column in table if column.startswith("tissue_")]
        for label, name in self._of_choice.items():
            # The gain over the mean has no prefix.
            sources = {end: name + end if name + end in table else end.lstrip("_") for end in endings}
            parts.append(common.assign(**{f"adjusted{end}": table[column] for end, column in sources.items()}))
            if self._varies:
                parts[-1].insert(table.columns.get_loc("model") + 1, "adjustment", label)
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
