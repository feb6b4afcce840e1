"""Vectors of ``WIDTH`` numbers that numba kernels keep in SIMD registers.

LLVM's loop vectoriser gives up on loops as short as a small tree node's, so the split search spells its vectors out.
These are LLVM's generic vectors, which it lowers to whatever instructions the machine has. They support ``+ - * /``,
comparisons, ``&`` and ``|`` between two vectors of one type, lane by lane. Integers are signed.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16


class Lanes(types.Type):
    """The numba type of a vector."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(WIDTH))])
    return builder.bitcast(first, context.get_value_type(Lanes(array_type.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Read a row of a C-ordered array that is taken to have ``WIDTH`` columns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write the row that ``load`` reads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def spread(_: Any, scalar: Any) -> Any:
    """Put one number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return Lanes(scalar)(scalar), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As ``numpy.where``."""
    return chosen(mask, chosen, chosen), lambda context, builder, signature, args: builder.select(*args)


@intrinsic
def to_float32(_: Any, integers: Any) -> Any:
    """Convert integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(signature.return_type))

    return Lanes(types.float32)(integers), emit


@intrinsic
def halves(_: Any, pairs: Any) -> Any:
    """Split 64-bit integers into their high and their low 32 bits."""
    half = Lanes(types.int32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        high = builder.lshr(args[0], args[0].type([32] * WIDTH))
        parts = [builder.trunc(part, context.get_value_type(half)) for part in (high, args[0])]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(half, 2)(Lanes(types.int64)), emit


def _define(function: Callable, on_integers: str, on_floats: str, *comparison: str) -> None:
    """Make an operator emit the instruction that these methods of llvmlite's builder do."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        method = on_floats if isinstance(left.dtype, types.Float) else on_integers
        result = Lanes(types.boolean) if comparison else left
        return result(left, left), lambda context, builder, _, args: getattr(builder, method)(*comparison, *args)

    @overload(function)
    def _(left, right):  # type: ignore[no-untyped-def]  # numba wants the very signature of the lambda
        return (lambda left, right: apply(left, right)) if isinstance(left, Lanes) and left == right else None


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_", "and_")
_define(operator.or_, "or_", "or_")
_define(operator.gt, "icmp_signed", "fcmp_ordered", ">")
_define(operator.eq, "icmp_signed", "fcmp_ordered", "==")
