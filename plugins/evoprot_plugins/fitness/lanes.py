# mypy: ignore-errors
"""A numba type for several float32 values that are computed on at once, one in each lane.

Leader clustering goes from sample to sample, and so does a search for neighbours, so no compiler
vectorises them. But several panels or queries can go in step. LLVM maps the type to whatever
vector registers the processor has.
"""

import operator

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from evoprot import kernel
from evoprot.utils import FloatArray

# The lanes fill one register of AVX-512 or AVX2, or two of ARM's. With more, the eight sums that
# the kernels keep at a time would not fit in the registers.
# numba keeps its cache apart for each set of features, so cached code has the same width.
*_, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
WIDTH = 16 if "+avx512f" in _FEATURES else 8
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class Lanes(types.Type):
    pass


lanes = Lanes(f"evoprot_float32x{WIDTH}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager, numba_type):
        super().__init__(manager, numba_type, _FLOATS)


def _define(symbol, instruction):
    @type_callable(symbol)
    def _(context):
        return lambda left, right: lanes if left == right == lanes else None

    @lower_builtin(symbol, Lanes, Lanes)
    def _(context, builder, signature, args):
        return getattr(builder, instruction)(*args, flags=("contract",))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _choice(comparison):
    @intrinsic
    def choose(_, left, right, then, otherwise):
        def emit(context, builder, signature, args):
            return builder.select(builder.fcmp_ordered(comparison, *args[:2]), *args[2:])

        return lanes(lanes, lanes, lanes, lanes), emit

    return choose


# In each lane: `then` if the comparison of the first two holds, else `otherwise`.
if_less, if_at_most, if_equal = _choice("<"), _choice("<="), _choice("==")


@intrinsic
def squared(_, values):
    """Return the squares. Unlike a product, they are rounded before they enter a sum."""

    def emit(context, builder, signature, args):
        return builder.fmul(args[0], args[0])

    return lanes(lanes), emit


@intrinsic
def splat(_, value):
    """Return a vector with the same number in every lane."""

    def emit(context, builder, signature, args):
        number = context.cast(builder, args[0], value, types.float32)
        first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INDICES([0] * WIDTH))

    return lanes(value), emit


@intrinsic
def least(_, left, right):
    """Return the smaller of the two in each lane, or `right` where either is NaN."""

    def emit(context, builder, signature, args):
        return builder.select(builder.fcmp_ordered("<", *args), *args)

    return lanes(lanes, lanes), emit


def _test(comparison):
    @intrinsic
    def holds(_, left, right):
        def emit(context, builder, signature, args):
            bits = builder.bitcast(builder.fcmp_ordered(comparison, *args), ir.IntType(WIDTH))
            return cgutils.is_not_null(builder, bits)

        return types.boolean(lanes, lanes), emit

    return holds


# Whether the comparison of the two holds in some lane.
any_equal, any_at_most = _test("=="), _test("<=")


@intrinsic
def bits_of(_, values):
    """Return an integer with bit `i` set if some lane holds `i`. Lanes hold whole numbers."""

    def emit(context, builder, signature, args):
        words = ir.VectorType(ir.IntType(64), WIDTH)
        places = builder.zext(builder.fptosi(args[0], _INDICES), words)
        fits = builder.icmp_unsigned("<", places, words([64] * WIDTH))
        bits = builder.select(fits, builder.shl(words([1] * WIDTH), places), words([0] * WIDTH))
        kind = ir.FunctionType(words.element, [words])
        name = f"llvm.vector.reduce.or.v{WIDTH}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [bits])

    return types.int64(lanes), emit


@intrinsic
def lowest_bit(_, bits):
    """Return the position of the lowest bit that is set."""

    def emit(context, builder, signature, args):
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@kernel()
def table(n_rows: int) -> FloatArray:
    """Return rows of lanes, unset. They start at a cache line, so that no row straddles two."""
    memory = np.empty(n_rows * WIDTH + 16, np.float32)
    start = -np.intp(memory.ctypes.data) % 64 // 4
    return memory[start : start + n_rows * WIDTH].reshape((n_rows, WIDTH))


def _start(context, builder, signature, args, position=0):
    array = context.make_array(signature.args[position])(context, builder, args[position])
    return array.data


def _row(builder, start, row):
    return builder.gep(builder.bitcast(start, _FLOATS.as_pointer()), [row])


@intrinsic
def load(_, array, row):
    """Load a row of a float32 array that is WIDTH wide."""

    def emit(context, builder, signature, args):
        start = _start(context, builder, signature, args)
        return builder.load(_row(builder, start, args[1]), align=4)

    return lanes(array, types.intp), emit


@intrinsic
def store(_, array, row, value):
    """Write a row of a float32 array that is WIDTH wide."""

    def emit(context, builder, signature, args):
        start = _start(context, builder, signature, args)
        builder.store(args[2], _row(builder, start, args[1]), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def load_difference(_, doubles, at, base):
    """`doubles[at:][:WIDTH] - doubles[base:][:WIDTH]`, rounded to float32 only afterwards."""

    def emit(context, builder, signature, args):
        start = _start(context, builder, signature, args)
        places = (builder.bitcast(builder.gep(start, [i]), _DOUBLES.as_pointer()) for i in args[1:])
        return builder.fptrunc(builder.fsub(*(builder.load(p, align=8) for p in places)), _FLOATS)

    return lanes(doubles, types.intp, types.intp), emit


@intrinsic
def transpose(_, square, target, first, step):
    """Write column `i` of a WIDTH x WIDTH array to row `first + i * step` of `target`."""

    def emit(context, builder, signature, args):
        source, out = (_start(context, builder, signature, args, position) for position in (0, 1))
        number, half = args[2].type, WIDTH // 2
        rows = [builder.load(_row(builder, source, number(i)), align=4) for i in range(WIDTH)]
        zips = [
            _INDICES([start + i // 2 + i % 2 * WIDTH for i in range(WIDTH)]) for start in (0, half)
        ]
        for _ in range(half.bit_length()):  # log2(WIDTH) perfect shuffles make a transposition
            rows = [
                builder.shuffle_vector(rows[i], rows[i + half], z)
                for i in range(half)
                for z in zips
            ]
        for i, row in enumerate(rows):
            place = builder.add(args[2], builder.mul(args[3], number(i)))
            builder.store(row, _row(builder, out, place), align=4)

    return types.void(square, target, types.intp, types.intp), emit
