"""Ways to disturb the training data: resampling, noise, and shuffles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from pcs_drug.data.seeds import generator

#: So many successive resamples with replacement are balanced: together they draw every group equally often.
BALANCED = 100

#: An outcome's way to blur one drug's responses, by a share of their SD.
AddNoise = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Perturbation:
    """Redraws the training lines, group by group, and adds noise. The default changes nothing.

    Attributes
    ----------
    fraction, replace
        The share of the groups to draw, and whether one may be drawn again.
    feature_noise, response_noise
        The SD of the Gaussian noise, as a share of each preprocessed feature's or each drug's SD.
    copies_together
        Whether the copies of a line share an inner fold. Otherwise a model is tuned on lines that it has seen.
    number
        Which of a series of resamples this is, from zero.
    """

    fraction: float = 1.0
    replace: bool = False
    feature_noise: float = 0.0
    response_noise: float = 0.0
    copies_together: bool = True
    number: int = field(default=0, repr=False)

    def __call__(self, groups: np.ndarray, seed: int) -> np.ndarray:
        """Return how many copies of each line are drawn. All resamples of a series take the same seed."""
        if self.fraction == 1 and not self.replace:
            return np.ones(len(groups), dtype=np.intp)
        present = np.bincount(groups) > 0
        n_groups = int(present.sum())
        if self.replace:
            drawn = _deal(n_groups, seed, self.number // BALANCED)[self.number % BALANCED]
        else:
            drawn = generator(seed, self.number).permutation(n_groups)
        size = max(round(self.fraction * n_groups), 1)
        return np.bincount(drawn[:size], minlength=n_groups)[np.cumsum(present)[groups] - 1]

    def noisy_features(self, X: np.ndarray, seed: int) -> np.ndarray:
        """Return (lines, features) levels with its noise, or ``X`` itself if it has none."""
        return with_noise(X, self.feature_noise, generator(seed, "features")) if self.feature_noise else X

    def noisy_responses(self, y: np.ndarray, drugs: Sequence[str], add_noise: AddNoise, seed: int) -> np.ndarray:
        """Return (lines, drugs) responses with its noise. A drug's draws depend on its name, and not on the others."""
        if not self.response_noise:
            return y
        noisy = [add_noise(y[:, n], self.response_noise, generator(seed, drug)) for n, drug in enumerate(drugs)]
        return np.column_stack(noisy)


@lru_cache(maxsize=16)
def _deal(n_groups: int, seed: int, block: int) -> np.ndarray:
    """The balanced bootstrap of Davison, Hinkley and Schechtman: shuffle copies of all groups, and deal them out.

    No line weighs more than another by chance, which takes much of the Monte Carlo noise out of a stability score.
    """
    return generator(seed, block).permutation(np.repeat(np.arange(n_groups), BALANCED)).reshape(BALANCED, n_groups)


def with_noise(values: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Add Gaussian noise whose SD is ``share`` of each column's."""
    spread = np.ma.masked_invalid(values).std(axis=0)
    return values + share * np.ma.filled(spread, 0.0) * rng.standard_normal(values.shape)


def shuffle_within(tissue: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a permutation that swaps rows only within a tissue, and swaps whole groups with groups of their size.

    Lines of one patient resemble each other in features and in response, and a fair shuffle must keep that.
    """
    _, unit, sizes = np.unique(tissue * (groups.max(initial=0) + 1) + groups, return_inverse=True, return_counts=True)
    order = np.empty(len(unit), dtype=np.intp)
    order[np.lexsort((unit, sizes[unit], tissue))] = np.lexsort(
        (rng.permutation(len(sizes))[unit], sizes[unit], tissue)
    )
    return order
