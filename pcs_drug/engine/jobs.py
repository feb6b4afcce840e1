"""Run computations that are not model fits, through the same workers and the same store."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcs_drug.engine.dispatch import dispatch
from pcs_drug.engine.fingerprint import fingerprint, identify
from pcs_drug.engine.libraries import library_versions
from pcs_drug.engine.store import Store
from pcs_drug.engine.work import Done, Work
from pcs_drug.engine.writer import Writer
from pcs_drug.errors import FitError

_TABLE = "arrays"

Named = dict[str, np.ndarray]


def run_jobs(
    function: Callable[..., Mapping[str, Any]],
    shared: Any,
    jobs: Mapping[bytes, tuple[Any, ...]],
    store: Store,
    *,
    n_jobs: int | None,
    progress: bool,
    title: str = "jobs",
) -> Mapping[bytes, Named]:
    """Call ``function(shared, *arguments)`` for each job that the store lacks, with one BLAS thread.

    Parameters
    ----------
    function
        A module-level function of this package. It leaves ``shared`` as it is, and returns arrays or numbers by name.
    shared
        Large arrays, in dicts, tuples or dataclasses. Each worker gets them once.
    jobs
        Each job's arguments, by a key that must cover all that the job reads from ``shared``. The arguments, the
        function's code and the libraries' versions count by themselves.

    Returns
    -------
    Mapping
        Each job's arrays, in the order of ``jobs``. They are read from the store whenever they are asked for.

    Examples
    --------
    >>> from pcs_drug.engine.store import Store
    >>> run_jobs(dict, {"x": [1, 2]}, {b"all": ()}, Store(None), n_jobs=1, progress=False)[b"all"]
    {'x': array([1, 2])}
    """
    code = fingerprint(function, library_versions())
    stored_as = {key: fingerprint(code, key, arguments) for key, arguments in jobs.items()}
    finished = store.finished(list(stored_as.values()), table=_TABLE)
    pending = [(stored_as[key], arguments) for key, arguments in jobs.items() if stored_as[key] not in finished]
    if pending:
        writer = Writer(store)

        def keep(job: tuple[bytes, Any], outcome: Done) -> None:
            if outcome.error is not None:
                raise FitError(f"A part of the {title} failed, and the finished ones are stored. {outcome.error}")
            writer.add_rows(_TABLE, [(job[0], outcome.value)])

        work = Work(_perform, (_Shared(function, shared),), code=identify(function, pending), study=store.study_id)
        writer.during(lambda: dispatch(work, pending, keep, n_jobs=n_jobs, title=title, progress=progress))
    return _Stored(store, stored_as)


@dataclass(frozen=True, eq=False)
class _Shared:
    function: Callable[..., Mapping[str, Any]]
    data: Any


def _perform(parts: tuple[Any, ...], memo: dict[str, Any], job: tuple[bytes, tuple[Any, ...]]) -> bytes:
    (shared,) = parts
    arrays: dict[str, Any] = {name: np.asarray(each) for name, each in shared.function(shared.data, *job[1]).items()}
    objects = [name for name, array in arrays.items() if array.dtype.hasobject]
    if objects:
        raise TypeError(f"A store holds no pickles, so no arrays of objects such as {objects}.")
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


@dataclass(frozen=True, eq=False)
class _Stored(Mapping[bytes, Named]):
    store: Store
    stored_as: dict[bytes, bytes]

    def __getitem__(self, key: bytes) -> Named:
        for _, content in self.store.rows(_TABLE, key=self.stored_as[key]):
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                return dict(arrays)
        raise self.store.damaged("a stored result has gone")

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.stored_as)

    def __len__(self) -> int:
        return len(self.stored_as)
