"""Vectors of ``WIDTH`` numbers that numba kernels keep in SIMD registers.

LLVM's loop vectoriser gives up on loops as short as a small tree node's, and runs out of registers in a matrix product,
so those kernels spell their vectors out. These are LLVM's generic vectors, which it lowers to whatever instructions the
machine has. They support ``+ - * /``, ``>> &``, ``>`` and ``==`` between two vectors of one type, element by element.
Integers are signed, but shift in zeros.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
CACHE_LINE = 64  # bytes


def aligned(rows: int, columns: int, dtype: type) -> np.ndarray:
    """Return an empty matrix, widened to whole vectors, none of which straddles a cache line."""
    columns += -columns % WIDTH
    memory: np.ndarray = np.empty(rows * columns + WIDTH, dtype)
    return memory[-memory.ctypes.data % CACHE_LINE // memory.itemsize :][: rows * columns].reshape(rows, columns)


class Vector(types.Type):
    """The numba type of a vector."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


def _data(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    first = builder.gep(_data(context, builder, array_type, array), [builder.mul(row, row.type(WIDTH))])
    return builder.bitcast(first, context.get_value_type(Vector(array_type.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Read a row of a C-ordered array that is taken to have ``WIDTH`` columns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write the row that ``load`` reads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """Read ``array.flat[start + offsets]``. The offsets are unsigned."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(_data(context, builder, array, args[0]), [args[1]])
        places = _data(context, builder, offsets, args[2])
        vector = context.get_value_type(signature.return_type)(ir.Undefined)
        for element in map(ir.IntType(32), range(WIDTH)):
            offset = builder.zext(builder.load(builder.gep(places, [element])), args[1].type)
            vector = builder.insert_element(vector, builder.load(builder.gep(first, [offset])), element)
        return vector

    return Vector(array.dtype)(array, types.intp, offsets), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring ``array.flat[index]`` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(_data(context, builder, array, args[0]), [args[1]])
        item = builder.bitcast(item, ir.IntType(8).as_pointer())
        operands = [item, *map(ir.IntType(32), (0, 2, 1))]  # to be read, into the second level, as data
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), operands)

    return types.void(array, types.intp), emit


@intrinsic
def spread(_: Any, scalar: Any) -> Any:
    """Put one number in every element."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return Vector(scalar)(scalar), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Add up the elements of a vector of floats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while sums.type.count > 1:
            half = sums.type.count // 2
            picks = [ir.VectorType(ir.IntType(32), half)(list(range(first, first + half))) for first in (0, half)]
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, pick) for pick in picks))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As ``numpy.where``."""
    return chosen(mask, chosen, chosen), lambda context, builder, signature, args: builder.select(*args)


@intrinsic
def like(_: Any, floats: Any, numbers: Any) -> Any:
    """Convert integers to the type of some floats. Numbers of that type stay as they are."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[1] if numbers == floats else builder.sitofp(args[1], args[0].type)

    return floats(floats, numbers), emit


@intrinsic
def halves(_: Any, pairs: Any) -> Any:
    """Split 64-bit integers into their high and their low 32 bits."""
    half = Vector(types.int32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        both = builder.bitcast(args[0], ir.VectorType(ir.IntType(32), 2 * WIDTH))
        picks = [context.get_value_type(half)(list(range(first, 2 * WIDTH, 2))) for first in (1, 0)]
        parts = [builder.shuffle_vector(both, both, pick) for pick in picks]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(half, 2)(Vector(types.int64)), emit


def _define(function: Callable, on_integers: str, on_floats: str, *comparison: str) -> None:
    """Make an operator emit the instruction that these methods of llvmlite's builder do."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        method = on_floats if isinstance(left.dtype, types.Float) else on_integers
        result = Vector(types.boolean) if comparison else left
        return result(left, left), lambda context, builder, _, args: getattr(builder, method)(*comparison, *args)

    @overload(function)
    def _(left, right):  # type: ignore[no-untyped-def]  # numba wants the very signature of the lambda
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) and left == right else None


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.rshift, "lshr", "")
_define(operator.and_, "and_", "")
_define(operator.gt, "icmp_signed", "fcmp_ordered", ">")
_define(operator.eq, "icmp_signed", "fcmp_ordered", "==")
