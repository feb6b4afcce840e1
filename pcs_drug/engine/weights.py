"""A fit's feature weights as the store keeps them: the non-zero ones, by position among the view's features."""

from collections.abc import Iterator
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pcs_drug.engine.feature_matrix import FeatureMatrix, Rows
from pcs_drug.engine.importance import Kind, model_weights, never_selects
from pcs_drug.errors import InputError

#: For a sparse model, a look at so many unused columns nearly always finds one that it could have used.
_GLANCE = 4


class Weights(NamedTuple):
    """These fields of a `Result`."""

    kind: Kind | None
    features: np.ndarray = np.empty(0, dtype=np.int32)
    weights: np.ndarray = np.empty(0, dtype=np.float32)
    dense: bool = False


def feature_weights(
    estimator: Any, given: Any, features: FeatureMatrix, rows: Rows, informed: np.ndarray
) -> list[Weights]:
    """Return each drug's weights: those ``given`` by a user's importance function, or else the estimator's own."""
    shape = len(informed), len(features.names)
    found: tuple[Kind, Any] | None = (
        model_weights(estimator, features.names) if given is None else ("importance", np.asarray(given, dtype=float))
    )
    fits = found is not None and prod(found[1].shape) == prod(shape)
    if given is not None and not fits:
        raise InputError(f"The importance function gave {np.size(given)} values for {shape[1]} features.")
    if found is None or not fits or features.source.max() < 0:
        return [Weights(None if is_informed else "uninformed") for is_informed in informed]
    kind, values = found
    kept = []
    sparse = not isinstance(values, np.ndarray)
    if not np.isfinite(values.data if sparse else values).all():
        raise InputError("The model's feature weights hold missing or infinite values.")
    values = values.reshape(shape)
    spread = _spread(features, values) if kind == "coefficient" else None
    for drug, (columns, weights) in enumerate(_non_zero(values)):
        weights = np.maximum(weights, 0) if spread is None else weights * spread[columns]
        dense = kind == "coefficient" and not sparse
        dense = dense and (_uses_all(features, rows, drug, columns) or never_selects(estimator))
        source = features.source[columns]
        used = (weights != 0) & (source >= 0)
        of_drug = Weights(kind, source[used].astype(np.int32), weights[used].astype(np.float32), dense)
        kept.append(of_drug if informed[drug] else Weights("uninformed"))
    return kept


def _spread(features: FeatureMatrix, values: Any) -> np.ndarray:
    """Return each column's SD. Those that sparse weights do not use are not worth measuring."""
    if isinstance(values, np.ndarray):
        return features.spread
    used = np.unique(csr_array(values).indices)
    spread = np.zeros(values.shape[1])
    spread[used] = features.spread_of(used)
    return spread


def _non_zero(values: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the columns and the values of each row's weights that are not zero."""
    if isinstance(values, np.ndarray):
        for row in values:
            columns = row.nonzero()[0]
            yield columns, row[columns]
    else:
        values = csr_array(values)
        for start, end in pairwise(values.indptr):
            yield values.indices[start:end], values.data[start:end]


def _uses_all(features: FeatureMatrix, rows: Rows, drug: int, used: np.ndarray) -> bool:
    """A column that is constant among the lines with a response, as a rare mutation often is, cannot be used."""
    if len(used) == len(features.names):
        return True
    unused = features.spread > 0
    unused[used] = False
    present = (rows.weight > 0) & ~np.isnan(np.asarray(rows.y).reshape(len(rows.weight), -1)[:, drug])
    columns = unused.nonzero()[0]
    lines = present.nonzero()[0][:, None]
    parts = (features.X[lines, part] for part in (columns[:_GLANCE], columns))
    return all((part == part[:1]).all() for part in parts)
