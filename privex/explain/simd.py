"""A numba type that holds a vector of 16 floats and computes on all of them at once (SIMD).

LLVM maps it to whatever vector units the processor has. It lets a loop keep its running values
in registers, which automatic vectorisation does not manage for nested loops. These functions
work only inside compiled code, and `load` and `store` check no bounds.

numba's cache does not notice a change here: delete ``__pycache__`` after editing this file.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_FLOATS, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = _Vector()


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _compiled(typing: Callable[..., Any]) -> Any:
    return intrinsic(typing)


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [arguments[1]])


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))


@_compiled
def load(typing: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous float array whose last axis is `WIDTH` long, its others flattened."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, arguments), align=8)

    return _VECTOR(array, types.intp), build


@_compiled
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _VECTOR), build


@_compiled
def splat(typing: Any, value: Any) -> Any:
    """A vector of copies of one number."""
    return _VECTOR(types.float64), lambda _, builder, __, arguments: _spread(builder, arguments[0])


@_compiled
def at_most(typing: Any, value: Any, limit: Any) -> Any:
    """Each element, or ``limit`` if that is smaller."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, limits = arguments[0], _spread(builder, arguments[1])
        return builder.select(builder.fcmp_ordered("<", values, limits), values, limits)

    return _VECTOR(_VECTOR, limit if limit == _VECTOR else types.float64), build


@_compiled
def magnitude(typing: Any, value: Any) -> Any:
    """Each element's absolute value."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGERS)
        return builder.bitcast(builder.and_(bits, _INTEGERS([2**63 - 1] * WIDTH)), _FLOATS)

    return _VECTOR(_VECTOR), build


@_compiled
def total(typing: Any, value: Any) -> Any:
    """The sum of the elements."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = [builder.extract_element(arguments[0], cgutils.int32_t(i)) for i in range(WIDTH)]
        while half := len(parts) // 2:
            parts = list(map(builder.fadd, parts[:half], parts[half:]))
        return parts[0]

    return types.float64(_VECTOR), build


@_compiled
def _low_bits_as_exponent(typing: Any, value: Any) -> Any:
    """The floats whose exponent fields are the lowest 11 bits of these elements."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.shl(builder.bitcast(arguments[0], _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(bits, _FLOATS)

    return _VECTOR(_VECTOR), build


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @_compiled
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = (_spread(builder, argument) for argument in arguments)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        sides = (side if side == _VECTOR else types.float64 for side in (left, right))
        return _VECTOR(*sides), build

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # numba wants this signature and the lambda's to be identical, annotations included.
        return (lambda left, right: apply(left, right)) if _VECTOR in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@njit
def exp_minus(x: Any) -> Any:
    """exp(-x) of each element, for x ≥ -700, as 2ⁿ exp(r) with |r| ≤ ln(2)/2."""
    x = at_most(x, 700.0)
    # Adding 2⁵² rounds to a whole number, which then stands in the lowest bits.
    biased = (2.0**52 + 1023) - x * 1.4426950408889634
    n = biased - (2.0**52 + 1023)
    r = (n * -0.6931471803691238 - x) - n * 1.9082149292705877e-10  # ln(2), in two parts
    series = splat(1 / 479001600)
    for factorial in (39916800, 3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1, 1):
        series = series * r + 1 / factorial
    return series * _low_bits_as_exponent(biased)


@njit
def aligned(rows: int) -> np.ndarray:
    """Rows of zeros that start on a cache line, where `load` and `store` are fastest."""
    memory = np.zeros((rows + 1) * WIDTH)
    skip = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[skip : skip + rows * WIDTH].reshape(rows, WIDTH)
