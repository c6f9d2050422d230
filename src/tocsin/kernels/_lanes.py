"""SIMD vectors of sixteen lanes, for use inside a kernel.

Left to itself the compiler keeps running sums in memory and uses half of the widest registers.
These vectors stay in registers, and LLVM splits them to fit any processor. They support
`+ - < >= == &` and the functions below.

Numba's cache watches only a kernel's own file: after editing this one, delete `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.int32: ir.IntType(32),
    types.boolean: ir.IntType(1),
}


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


def _vector(dtype: Any) -> ir.VectorType:
    return ir.VectorType(_ELEMENTS[dtype], LANES)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _vector(lanes.dtype))


_MASK = _Lanes(types.boolean)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type = signature.args[0]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    position = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), _vector(array_type.dtype).as_pointer())


def _llvm(builder: Any, name: str, operands: Any) -> Any:
    kind = ir.FunctionType(operands[0].type, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, operands)


@intrinsic
def load(_typing: Any, array: Any, position: Any) -> Any:
    """The sixteen items of a contiguous array that start at a flat position."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(address, align=4, typ=_vector(array.dtype))

    return _Lanes(array.dtype)(array, position), emit


@intrinsic
def store(_typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, position, lanes), emit


@intrinsic
def splat(_typing: Any, value: Any) -> Any:
    """One float32 or int32 in every lane."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(_vector(value), ir.Undefined)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.Constant(_vector(types.int32), None))

    return _Lanes(value)(value), emit


@intrinsic
def select(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen(mask, chosen, otherwise), lambda _c, builder, _s, parts: builder.select(*parts)


@intrinsic
def any_lane(_typing: Any, mask: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), emit


@intrinsic
def multiply_add(_typing: Any, a: Any, b: Any, total: Any) -> Any:
    """`a * b + total`, fused where the processor can."""
    return total(a, b, total), lambda _c, builder, _s, parts: _llvm(builder, "fmuladd", parts)


def _binary(emit: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    def typed(_typing: Any, a: Any, b: Any) -> Any:
        return (result or a)(a, b), lambda _c, builder, _s, pair: emit(builder, *pair)

    return intrinsic(typed)


def _compare(symbol: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return (builder.fcmp_ordered if _real(a) else builder.icmp_signed)(symbol, a, b)

    return emit


def _real(value: Any) -> bool:
    return isinstance(value.type.element, ir.FloatType)


def _define(symbol: Callable[..., Any], operation: Any) -> None:
    @overload(symbol)
    def for_lanes(a, b):  # type: ignore[no-untyped-def]  # Numba matches it with the lambda.
        return (lambda a, b: operation(a, b)) if isinstance(a, _Lanes) and a == b else None


minimum = _binary(lambda code, a, b: code.select(_compare("<")(code, a, b), a, b))
maximum = _binary(lambda code, a, b: code.select(_compare(">")(code, a, b), a, b))
add_magnitude = _binary(lambda code, total, step: code.fadd(total, _llvm(code, "fabs", [step])))

_define(operator.add, _binary(lambda code, a, b: (code.fadd if _real(a) else code.add)(a, b)))
_define(operator.sub, _binary(lambda code, a, b: (code.fsub if _real(a) else code.sub)(a, b)))
_define(operator.and_, _binary(lambda code, a, b: code.and_(a, b)))
_define(operator.lt, _binary(_compare("<"), _MASK))
_define(operator.ge, _binary(_compare(">="), _MASK))
_define(operator.eq, _binary(_compare("=="), _MASK))
