"""One weighted elastic-net fit, moved from penalty to penalty by an active-set method.

With the non-zero coefficients and their signs given, the optimum solves a linear system. So the fit keeps a Cholesky
factor of its active columns, steps towards that solution, drops a column whose coefficient reaches zero on the way, and
admits those that violate the optimality conditions. The columns and the response are standardised throughout.

Looking for violators is the main cost. A column's score, the l1 penalty at which it would enter, seldom rises faster
than the penalty falls (the strong rule of Tibshirani et al. 2012), so each look tells when the next one is due.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pcs_drug.solvers import cholesky
from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.path_matrix import PathColumns
from pcs_drug.solvers.products import combine_rows, dot, dot_rows
from pcs_drug.solvers.simd import aligned

#: A column enters when its gradient exceeds its penalty by these margins, which single precision can resolve.
RELATIVE_MARGIN, ABSOLUTE_MARGIN = 2e-6, 1e-8
#: Scores this close are a tie, which the design's order of columns breaks rather than a rounding error.
TIE = 1 + 1e-5
#: Columns more correlated than this do not enter a lasso together, as the second would most likely leave at once.
RIVALRY = 0.9
#: The ridge term moves with the penalty. The factor is kept, as a preconditioner, until it is off by this ratio.
STALE_RIDGE = 1.25
#: That iteration stops when no slope exceeds this share of the l1 penalty, unless the fit is to be precise.
ROUGH_SLOPE = 2e-4
#: A coarse product is taken again in full if it comes this near to violating, in steps times the residual's length:
#: seven SDs of its rounding error. A precise fit allows for the most that the error can be.
BLUR = 2.0
#: A guard against cycling at the level of rounding errors, far above what any fit needs.
MAX_ROUNDS = 1000

MEMBER = np.dtype(
    [
        ("column", np.intp),
        ("coef", np.float64),
        ("slope", np.float64),  # minus the objective's derivative, penalty included
        ("lasso", np.float64),  # the penalty factor, with the sign of the coefficient; 0 for a free column
        ("ridge", np.float64),  # the factor of its ridge term
        ("sd", np.float64),
    ]
)
STATE = np.dtype([("count", np.intp), ("l1", np.float64), ("l2", np.float64), ("factored_l2", np.float64)])


class ActiveSet(NamedTuple):
    """The state of one fit. The first ``state["count"]`` members are active."""

    precise: bool  #: False lets a fit that is only scored read penalised columns in single precision, and stop sooner
    weight: np.ndarray  #: of each row; sums to one
    target: np.ndarray
    fitted: np.ndarray  #: on all rows, so held-out ones too
    residual: np.ndarray  #: times the weight, in single precision and padded like ``PathColumns.unit``
    penalty: np.ndarray  #: the factor of each column
    gain: np.ndarray  #: turns ``PathColumns.unit @ residual`` into scores
    due: np.ndarray  #: the l1 penalty below which each column needs another look
    active: np.ndarray  #: a flag for each column
    state: np.ndarray
    members: np.ndarray
    slots: np.ndarray  #: each member's place in ``values`` and ``gram``, which do not move when another leaves
    values: np.ndarray
    gram: np.ndarray
    factor: np.ndarray
    work: np.ndarray  #: two scratch vectors, as long as the rows and as the capacity


class Scratch(NamedTuple):
    """Working space with an entry for each column, which fits can share."""

    watched: np.ndarray  #: (2, columns): those that may be due on a stretch of the path, and at one penalty of it
    chosen: np.ndarray
    scores: np.ndarray


def storage(capacity: int, n_rows: int) -> tuple[np.ndarray, ...]:
    """Return the fields of an ``ActiveSet`` from ``members`` on, for that many active columns."""
    gram, factor = np.empty((2, capacity, capacity))
    values = aligned(capacity, n_rows, np.float64)
    work = aligned(2, max(capacity, n_rows), np.float64)
    values[:, n_rows:] = work[0, n_rows:] = 0
    return np.empty(capacity, MEMBER), np.arange(capacity), values, gram, factor, work


def enlarged(fit: ActiveSet) -> ActiveSet:
    """Return the same fit with room for twice as many active columns."""
    old = len(fit.members)
    members, slots, values, gram, factor, work = storage(2 * old + 1, len(fit.weight))
    members[:old] = fit.members
    slots[:old] = fit.slots
    values[:old] = fit.values
    gram[:old, :old] = fit.gram
    factor[:old, :old] = fit.factor
    return fit._replace(members=members, slots=slots, values=values, gram=gram, factor=factor, work=work)


@kernel(inner=True, reorder=True)
def _threshold(l1: float) -> float:
    """Return the score above which a column violates the optimality conditions."""
    return l1 * (1 + RELATIVE_MARGIN) + ABSOLUTE_MARGIN


@kernel(inner=True, reorder=True)
def _drift(fit: ActiveSet) -> float:
    """Return how many times as fast as the penalty falls a score may rise. It rises faster as the columns run out."""
    return 0.8 + 15 * fit.state[0].count / (len(fit.due) + 1)


@kernel(reorder=True)
def start(fit: ActiveSet, columns: PathColumns, free: np.ndarray) -> None:
    """Fit the free columns alone. There must be room for them."""
    for column in free:
        _admit(fit, columns, column)
    _descend(fit)
    _update_fitted(fit)


@kernel(reorder=True)
def reschedule(fit: ActiveSet, products: np.ndarray) -> int:
    """Take in every column's product with the residual, and return the number of violators."""
    l1 = np.float32(fit.state[0].l1)
    violators = 0
    limit = np.float32(_threshold(fit.state[0].l1))
    drift = np.float32(_drift(fit))
    for column in range(len(products)):
        score = abs(products[column]) * fit.gain[column]
        fit.due[column] = (score + drift * l1) / (np.float32(1) + drift)
        violators += (score > limit) & (not fit.active[column])
    return violators


@kernel(reorder=True)
def follow(
    fit: ActiveSet, columns: PathColumns, penalties: np.ndarray, l1_ratio: float, scratch: Scratch, fitted: np.ndarray
) -> int:
    """Solve at each of some falling penalties, and write the fitted values.

    Returns how many penalties were solved: fewer than all if the fit ran out of room.
    """
    stretch, watched = scratch.watched[0], scratch.watched[1]
    stretch = stretch[: _watch(fit, range(len(fit.due)), penalties[-1] * l1_ratio, stretch)]
    for step in range(len(penalties)):
        l1 = penalties[step] * l1_ratio
        since = (max(fit.state[0].l1, l1) + l1) / 2
        _set_penalty(fit, l1, penalties[step] - l1)
        count = _watch(fit, stretch, l1, watched)
        for _ in range(MAX_ROUNDS):
            _descend(fit)
            _update_fitted(fit)
            if fit.state[0].count == len(fit.members):
                return step
            violators = _find_violators(fit, columns, watched[:count], since, scratch)
            if not _admit_worst(fit, columns, scratch.chosen[:violators], scratch.scores):
                break
        for i in range(len(fit.fitted)):
            fitted[step, i] = fit.fitted[i]
    return len(penalties)


@kernel(inner=True, reorder=True)
def _watch(fit: ActiveSet, columns: Iterable[int], l1: float, room: np.ndarray) -> int:
    """List and count those of the columns that are due by that penalty, or are active and so may leave and be due."""
    count, lowest = np.uintp(0), np.float32(l1 / TIE)  # unsigned numbers spare the scan a test for negative indices
    for column in columns:
        room[count] = column
        count += np.uintp((fit.due[np.uintp(column)] >= lowest) | fit.active[np.uintp(column)])
    return int(count)


@kernel(inner=True, reorder=True)
def _set_penalty(fit: ActiveSet, l1: float, l2: float) -> None:
    state = fit.state[0]
    for member in fit.members[: state.count]:
        member.slope += (state.l1 - l1) * member.lasso + (state.l2 - l2) * member.ridge * member.coef
    state.l1 = l1
    state.l2 = l2
    if l2 * STALE_RIDGE < state.factored_l2 or l2 > state.factored_l2 * STALE_RIDGE:
        state.factored_l2 = l2 / STALE_RIDGE**0.9
        products = fit.work[1]
        for new in range(state.count):
            known = fit.gram[fit.slots[new]]
            for old in range(new):
                products[old] = known[fit.slots[old]]
            cholesky.append(fit.factor, new, products, 1 + state.factored_l2 * fit.members[new].ridge)


@kernel(inner=True, reorder=True)
def _descend(fit: ActiveSet) -> None:
    """Minimise over the active columns without changing a sign; a column that reaches zero leaves."""
    state = fit.state[0]
    members = fit.members
    step = fit.work[1]
    stale = state.factored_l2 - state.l2
    tolerance = ABSOLUTE_MARGIN / 100 + (0 if fit.precise else ROUGH_SLOPE * state.l1)
    for _ in range(state.count + MAX_ROUNDS):  # a round drops a column, or shrinks the slopes at least fourfold
        size = state.count
        for i in range(size):
            step[i] = members[i].slope
        cholesky.solve_lower(fit.factor, size, step)
        cholesky.solve_upper(fit.factor, size, step)
        length, leaving = 1.0, int(np.intp(-1))  # numba would compile _drop again for a literal
        for i in range(size):
            if members[i].lasso * (members[i].coef + length * step[i]) < 0:
                length = -members[i].coef / step[i]
                leaving = i
        steepest = 0.0
        for i in range(size):
            member = members[i]
            member.coef += length * step[i]
            member.slope += length * (stale * member.ridge * step[i] - member.slope)
            steepest = max(steepest, abs(member.slope))
        if leaving >= 0:
            _drop(fit, leaving)
        elif not steepest > tolerance:
            return


@kernel(inner=True, reorder=True)
def _drop(fit: ActiveSet, position: int) -> None:
    state = fit.state[0]
    slot = fit.slots[position]
    column = fit.members[position].column
    fit.active[column] = False
    fit.due[column] = np.inf
    cholesky.delete(fit.factor, state.count, position)
    state.count -= 1
    for i in range(position, state.count):
        fit.members[i] = fit.members[i + 1]
        fit.slots[i] = fit.slots[i + 1]
    fit.slots[state.count] = slot


@kernel(inner=True, reorder=True)
def _update_fitted(fit: ActiveSet) -> None:
    size = fit.state[0].count
    coef = fit.work[1]
    for i in range(size):
        coef[i] = fit.members[i].coef
    combine_rows(fit.values, fit.slots[:size], coef, fit.fitted)
    for i in range(len(fit.fitted)):
        fit.residual[i] = fit.weight[i] * (fit.target[i] - fit.fitted[i])


@kernel(inner=True, reorder=True)
def _find_violators(fit: ActiveSet, columns: PathColumns, watched: np.ndarray, since: float, scratch: Scratch) -> int:
    """Look at the watched columns that are due. Put the violators first in the scratch space, and count them.

    Others may yet enter at this penalty, so a look counts as made at ``since``, halfway from the one before.
    """
    l1 = fit.state[0].l1
    chosen = scratch.chosen
    scores = scratch.scores
    due = np.uintp(0)
    for column in watched:
        chosen[due] = column
        due += np.uintp((fit.due[column] >= l1) & (not fit.active[column]))
    dot_rows(columns.coarse, chosen[:due], fit.residual, scores)
    blur = (np.sqrt(len(fit.weight)) / 2 if fit.precise else BLUR) * np.sqrt(dot(fit.residual, fit.residual))
    limit = _threshold(l1)
    drift = _drift(fit)
    slowing = 1 / (1 + _drift(fit))
    violators = 0
    for i in range(due):
        column = chosen[i]
        scale = columns.step[column] * fit.gain[column]
        score = abs(scores[i]) * scale
        if score + blur * scale > limit:
            score = abs(dot(columns.unit[column], fit.residual)) * fit.gain[column]
        fit.due[column] = (score + drift * since) * slowing
        chosen[violators] = column
        scores[violators] = score
        violators += score > limit
    return violators


@kernel(inner=True, reorder=True)
def _admit_worst(fit: ActiveSet, columns: PathColumns, violators: np.ndarray, scores: np.ndarray) -> bool:
    """Admit a batch of violators, the worst first, and say whether any entered."""
    state = fit.state[0]
    before = state.count
    for _ in range(len(violators)):
        if state.count == min(len(fit.members), before + 8 + before // 2):
            break
        worst = 0
        for i in range(len(violators)):
            if scores[i] > scores[worst] * TIE:
                worst = i
        scores[worst] = -1
        if state.l2 > 0 or not _has_rival(columns.unit, violators[worst], fit.members[before : state.count]):
            _admit(fit, columns, violators[worst])
    return state.count > before


@kernel(inner=True, reorder=True)
def _has_rival(unit: np.ndarray, column: int, entrants: np.ndarray) -> bool:
    closest = 0.0
    for member in entrants:
        closest = max(closest, abs(dot(unit[column], unit[member.column])))
    return closest > RIVALRY


@kernel(inner=True, reorder=True)
def _admit(fit: ActiveSet, columns: PathColumns, column: int) -> None:
    """Make a column active, at zero, if it is free or if double precision confirms that it is a violator."""
    state = fit.state[0]
    size = state.count
    penalty = fit.penalty[column]
    member = fit.members[size]
    slot = fit.slots[size]
    values = fit.values[slot, : len(fit.weight)]
    weighted = fit.work[0, : fit.values.shape[1]]
    products = fit.work[1]
    if fit.precise or penalty == 0:
        source = np.uintp(columns.source[column])
        for i in range(len(values)):
            values[i] = columns.X[np.uintp(columns.rows[i]), source]
    else:
        unit = columns.unit[column]
        length = columns.length[column]
        for i in range(len(values)):
            values[i] = unit[i] * length
    member.sd = _standardise(values, fit.weight)
    gradient = 0.0
    for i in range(len(values)):
        weighted[i] = fit.weight[i] * values[i]
        gradient += weighted[i] * (fit.target[i] - fit.fitted[i])
    if penalty > 0 and abs(gradient) <= penalty * _threshold(state.l1):
        return
    member.column = column
    member.coef = 0.0
    member.lasso = penalty if gradient > 0 else -penalty
    member.ridge = penalty / columns.copies[column]
    member.slope = gradient - state.l1 * member.lasso
    dot_rows(fit.values, fit.slots[:size], weighted, products)
    for i in range(size):
        fit.gram[slot, fit.slots[i]] = products[i]
    cholesky.append(fit.factor, size, products, 1 + state.factored_l2 * member.ridge)
    fit.active[column] = True
    state.count += 1


@kernel(inner=True, reorder=True)
def _standardise(out: np.ndarray, weight: np.ndarray) -> float:
    """Give a column weighted mean zero and variance one, in place, and return its SD."""
    mean = dot(out, weight)
    variance = 0.0
    for i in range(len(out)):
        out[i] -= mean
        variance += weight[i] * out[i] * out[i]
    sd = np.sqrt(variance)
    scale = 1 / sd
    for i in range(len(out)):
        out[i] *= scale
    return sd
