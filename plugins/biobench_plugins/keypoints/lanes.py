"""Explicit SIMD for numba, which cannot by itself keep a tile of sums in registers.

A `Lanes` value is a short vector of 32-bit numbers. LLVM maps it to the registers that the CPU
has, so the same code serves AVX-512, AVX2 and NEON. Nothing here checks bounds.

uint16 arrays hold bfloat16 numbers, of which a lane takes two.
"""

import operator
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
NATIVE_BFLOAT16 = "+avx512bf16" in _FEATURES
WIDTH = 32 if "+avx512f" in _FEATURES else 16  # two registers on x86

type Vector = Any  # a `Lanes` value in compiled code

_INT, _FLOAT = ir.IntType(32), ir.FloatType()


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _vector(lanes))


def _lanes_of(array: Any) -> Lanes:
    return Lanes(types.uint32 if array.dtype == types.uint16 else array.dtype, WIDTH)


def _vector(lanes: Lanes) -> Any:
    return ir.VectorType(_FLOAT if lanes.dtype == types.float32 else _INT, lanes.count)


def _address(context: Any, builder: Any, kind: Any, values: Any, pointee: Any) -> Any:
    """Of the element that the first two arguments, an array and an offset, name."""
    data = context.make_array(kind)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), pointee.as_pointer())


def _pick(builder: Any, first: Any, second: Any, indices: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(indices))(list(indices)))


def _splat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, _INT(0))
    return _pick(builder, single, single, [0] * count)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _less(builder: Any, first: Any, second: Any) -> Any:
    compare = builder.fcmp_ordered if first.type.element == _FLOAT else builder.icmp_signed
    return compare("<", first, second)


def _multiply_add(builder: Any, total: Any, first: Any, second: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{total.type.count}f32", total.type, first, second, total)


def _add_bfloat16_products(builder: Any, total: Any, first: Any, second: Any) -> Any:
    count = total.type.count
    if not NATIVE_BFLOAT16:
        sixteen = _splat(builder, _INT(16), count)
        for high in (True, False):
            halves = [builder.lshr(pairs, sixteen) if high else pairs for pairs in (first, second)]
            floats = [builder.bitcast(builder.shl(half, sixteen), total.type) for half in halves]
            total = _multiply_add(builder, total, *floats)
        return total
    parts = []
    for start in range(0, count, 16):
        pieces = [_pick(builder, v, v, range(start, start + 16)) for v in (total, first, second)]
        parts.append(_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", pieces[0].type, *pieces))
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [_pick(builder, parts[i], parts[i + 1], both) for i in range(0, len(parts), 2)]
    return parts[0]


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The lanes of a contiguous array that start at a flat offset."""
    lanes = _lanes_of(array)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, _vector(lanes)), align=4)

    return lanes(array, types.intp), emit


@intrinsic
def spread(_: Any, array: Any, offset: Any) -> Any:
    """One element of a contiguous array in every lane."""
    lanes = _lanes_of(array)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values, _vector(lanes).element)
        return _splat(builder, builder.load(address), lanes.count)

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write `WIDTH` numbers, rounded to bfloat16 if that is what the array holds."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = values[2]
        if array.dtype == types.uint16:
            bits = builder.bitcast(vector, ir.VectorType(_INT, WIDTH))
            rounded = builder.add(bits, _splat(builder, _INT(0x8000), WIDTH))
            halves = builder.bitcast(rounded, ir.VectorType(ir.IntType(16), 2 * WIDTH))
            vector = _pick(builder, halves, halves, range(1, 2 * WIDTH, 2))
        builder.store(vector, _address(context, builder, array, values, vector.type), align=2)

    return types.none(array, types.intp, lanes), emit


@intrinsic
def full(_: Any, value: Any) -> Any:
    """A float32 in every lane."""
    lanes = Lanes(types.float32, WIDTH)
    return lanes(types.float32), lambda _, builder, __, values: _splat(builder, values[0], WIDTH)


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            if first.dtype == types.float32:
                return getattr(builder, f"f{instruction}")(*values, flags=["contract"])
            return getattr(builder, instruction)(*values)

        return first(first, first), emit

    @overload(symbol)
    def _(first, second):  # type: ignore[no-untyped-def]  # numba compares it with the lambda
        if isinstance(first, Lanes) and first == second:
            return lambda first, second: apply(first, second)
        return None


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")


@intrinsic
def accumulate(_: Any, total: Any, first: Any, second: Any) -> Any:
    """`total` plus, by the type of the other two: their product (float32), the products of the
    two bfloat16 numbers in each lane (uint32), or the number of bits that differ (int32)."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        if first.dtype == types.float32:
            return _multiply_add(builder, *values)
        if first.dtype == types.uint32:
            return _add_bfloat16_products(builder, *values)
        different = builder.xor(*values[1:])
        bits = _call(builder, f"llvm.ctpop.v{total.count}i32", different.type, different)
        return builder.add(values[0], bits)

    return total(total, first, second), emit


@intrinsic
def where_less(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(_less(builder, *values[:2]), *values[2:])

    return then(first, second, then, otherwise), emit


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """The least value, and the first lane that holds it."""
    result = types.Tuple([lanes.dtype, types.int64])

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) >= 1:
            low, high = (_pick(builder, vector, vector, range(i, i + half)) for i in (0, half))
            vector = builder.select(_less(builder, low, high), low, high)
        value = builder.extract_element(vector, _INT(0))
        above = _bits(builder, _less(builder, _splat(builder, value, WIDTH), values[0]))
        lane = builder.zext(builder.cttz(builder.not_(above), cgutils.false_bit), ir.IntType(64))
        return context.make_tuple(builder, result, [value, lane])

    return result(lanes), emit


@intrinsic
def less_bits(_: Any, first: Any, second: Any) -> Any:
    """A whole number with a bit set for each lane in which `first` is less than `second`."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.zext(_bits(builder, _less(builder, *values)), ir.IntType(64))

    return types.int64(first, second), emit


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda _, builder, __, values: builder.select(
        _less(builder, *values), values[1], values[0]
    )


def _bits(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.IntType(WIDTH))
