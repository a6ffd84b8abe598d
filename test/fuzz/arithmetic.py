"""Each function adds one computing op to a program, or raises Unfit."""

import math
from collections.abc import Sequence

from support.formats import BITS, BLOCKS, is_float

from fuzz.builder import FLOATS, INTEGERS, Builder, is_plain, require
from fuzz.program import ONE, Dim, Line, Value, listed, weight

NUMBERS = FLOATS + INTEGERS
MATH = [
    "sqrt",
    "reciprocal",
    "rsqrt",
    "exp",
    "exp2",
    "log",
    "log2",
    "sin",
    "cos",
    "tanh",
    "erf",
    "sigmoid",
    "silu",
    "gelu",
    "gelu_tanh",
]


def binary(b: Builder) -> None:
    draw = b.rng.random()
    x = b.among(INTEGERS if draw < 0.25 else NUMBERS if draw < 0.35 else FLOATS)
    forms = ["{} + {}", "{} - {}", "{} * {}"] * 2 + ["minimum({}, {})", "maximum({}, {})"]
    if is_float(x.kind):
        forms += ["{} / {}"] * 2
    else:
        forms += [f"{{}} {op} {{}}" for op in ["//", "%", "&", "|", "^", "<<", ">>"]] * 2
    operands = b.rng.sample([x.name, b.operand(x)], 2)
    b.emit(x.kind, x.shape, b.rng.choice(forms).format(*operands))


def mixed(b: Builder) -> None:
    x = b.among(FLOATS)
    b.emit("f32", x.shape, f"{x} {b.one_of(*'+-*')} {b.broadcastable('f32', x.shape)}")


def unary(b: Builder) -> None:
    x = b.among(NUMBERS)
    names = ["-", "abs", "relu"] + (["floor", "ceil", "round"] if is_float(x.kind) else ["~"])
    b.emit(x.kind, x.shape, f"{b.rng.choice(names)}({x})")


def math_function(b: Builder) -> None:
    x = b.among(FLOATS)
    call = f"pow({x}, {b.operand(x)})" if b.chance(0.07) else f"{b.rng.choice(MATH)}({x})"
    b.emit(x.kind, x.shape, call)


def ternary(b: Builder) -> None:
    x = b.among(FLOATS)
    b.emit(x.kind, x.shape, f"{b.one_of('fma', 'clamp')}({x}, {b.operand(x)}, {b.operand(x)})")


def compare(b: Builder) -> None:
    x = b.among(NUMBERS)
    relation = f"{x} {b.one_of('<', '<=', '>', '>=', '==', '!=')} {b.operand(x)}"
    b.emit("bool", x.shape, f"isnan({x})" if is_float(x.kind) and b.chance(0.15) else relation)


def logic(b: Builder) -> None:
    x = b.pick(lambda value: value.kind == "bool")
    b.emit("bool", x.shape, f"{b.one_of('', '~')}{x} {b.one_of(*'&|^')} {b.operand(x)}")


def where(b: Builder) -> None:
    x = b.among(NUMBERS)
    condition = b.broadcastable("bool", x.shape) if b.chance(0.5) else f"{x} > {b.operand(x)}"
    first, second = b.rng.sample([x.name, b.operand(x)], 2)
    b.emit(x.kind, x.shape, f"where({condition}, {first}, {second})")


def cast(b: Builder) -> None:
    x, kind, option = b.pick(), b.kind(), ""
    if kind == "f8e8m0fnu":
        option = b.one_of("", ", round=up", ", round=down")
    elif kind.startswith("f8") and b.chance(0.3):
        option = ", saturate=false"
    b.emit(kind, x.shape, f"{kind}({x}{option})")


def bitcast(b: Builder) -> None:
    x = b.pick(lambda value: is_plain(value) and value.kind != "bool" and value.rank)
    kind = b.kind([kind for kind in BITS if kind != "bool"])
    bits = x.shape[-1] * Dim(BITS[x.kind])
    require(bits.factor % BITS[kind] == 0)
    # The bits of a computed NaN are unspecified.
    hides_nan = is_float(x.kind) and x not in b.parameters
    operand = f"where(isnan({x}), 1, {x})" if hides_nan else x.name
    b.emit(kind, [*x.shape[:-1], bits // BITS[kind]], f"bitcast({operand}, {kind})")


def scale_rule(b: Builder, kind: str) -> str:
    rule = b.one_of("floor", "even", "rceil", "ceil")
    return f", scale={rule}" if kind != "nvfp4" and b.chance(0.6) else ""


def quantize(b: Builder) -> None:
    x, kind = b.pick(lambda value: value.rank), b.one_of(*BLOCKS)
    block = BLOCKS[kind]
    axis = x.rank - 1 if b.chance(0.8) else b.rng.randrange(x.rank)
    shape = list(x.shape)
    if shape[axis].factor % block.size:
        require(is_plain(x))
        count = math.ceil(shape[axis].factor / block.size)
        shape[axis] = Dim(block.size * count, shape[axis].terms)
        x = b.emit(x.kind, shape, f"pad({x}, {listed(shape)}, value={b.number(x.kind)})")
    if axis == x.rank - 1:
        b.emit(kind, shape, f"{kind}({x}{scale_rule(b, kind)})")
        return
    blocks, wide = f"{kind}({x}{scale_rule(b, kind)}, axis={axis})", b.kind(FLOATS)
    b.emit(
        *b.one_of((wide, shape, f"{wide}({blocks})"), (block.element, shape, f"elements({blocks})"))
    )
    shape[axis] //= block.size
    b.emit(block.scale, shape, f"scales({blocks})")


def block_parts(b: Builder) -> None:
    x = b.pick(lambda value: not is_plain(value))
    block = BLOCKS[x.kind]
    b.emit(block.element, x.shape, f"elements({x})")
    b.emit(block.scale, [*x.shape[:-1], x.shape[-1] // block.size], f"scales({x})")


def from_blocks(b: Builder) -> None:
    kind = b.one_of(*BLOCKS)
    block = BLOCKS[kind]
    x = b.pick(lambda v: v.rank and v.shape[-1].factor and v.shape[-1].factor % block.size == 0)
    scales = b.exactly(block.scale, (*x.shape[:-1], x.shape[-1] // block.size))
    b.emit(kind, x.shape, f"from_blocks({b.cast(x, block.element)}, {scales})")


def requantize(b: Builder) -> None:
    x = b.pick(lambda value: not is_plain(value))
    wide = b.cast(x, b.one_of("f32", "bf16", "f16"))
    b.emit(x.kind, x.shape, f"{x.kind}({wide})")


def sum_kind(kind: str) -> str:
    return kind if is_float(kind) or BITS[kind] >= 32 else "i32"


def require_few_rows(x: Value, axes: Sequence[int], most: int = 25) -> None:
    """A row of a run-time length may take a whole workgroup, which is slow to simulate."""
    row = tuple(x.shape[axis] for axis in axes)
    require(not any(dim.terms for dim in row) or weight(x.shape) <= most * weight(row))


def reduce(b: Builder) -> None:
    x = b.among([*NUMBERS, "bool"], min_rank=1)
    names = ["sum", "sum", "sum", "max", "max", "min"] + ["mean"] * is_float(x.kind)
    name = b.rng.choice(names)
    axes = [x.rank - 1]
    if b.chance(0.5):
        axes = sorted(b.rng.sample(range(x.rank), b.one_of(1, b.rng.randint(1, x.rank))))
    require_few_rows(x, axes)
    keep = b.chance(0.6)
    shape = [ONE if i in axes else dim for i, dim in enumerate(x.shape) if keep or i not in axes]
    call = f"{name}({x}, axis={axes}{', keepdims=true' * keep})"
    reduced = b.emit(sum_kind(x.kind) if name == "sum" else x.kind, shape, call)
    if keep and x.kind != "bool" and b.chance(0.6):
        b.emit(reduced.kind, x.shape, f"{x} {b.one_of(*'-*')} {reduced}")


def arg_reduce(b: Builder) -> None:
    x = b.among(NUMBERS, min_rank=1)
    name, axis, keep = b.one_of("argmax", "argmin"), b.rng.randrange(x.rank), b.chance(0.5)
    require(all(dim.factor for dim in x.shape))
    if b.chance(0.15):
        b.emit("i32", [], f"{name}({x})")
        return
    require_few_rows(x, [axis])
    shape = [*x.shape[:axis], *[ONE] * keep, *x.shape[axis + 1 :]]
    b.emit("i32", shape, f"{name}({x}, axis={axis}{', keepdims=true' * keep})")


def cumsum(b: Builder) -> None:
    x = b.among([*NUMBERS, "bool"], min_rank=1)
    axis = b.rng.randrange(x.rank)
    require_few_rows(x, [axis], 3)
    b.emit(sum_kind(x.kind), x.shape, f"cumsum({x}, axis={axis})")


def topk(b: Builder) -> None:
    x = b.among(NUMBERS, min_rank=1)
    k = min(b.one_of(1, 2, 3, 4, 8, 20, 70), x.shape[-1].factor * (3 if x.shape[-1].terms else 1))
    # A length like min(M, 3) might never reach k.
    require(k and all(term.isalpha() for term in x.shape[-1].terms))
    require(k * weight(x.shape) <= 100_000)
    require_few_rows(x, [-1], 8)
    shape = (*x.shape[:-1], Dim(k))
    results = b.declare("v", x.kind, shape), b.declare("v", "i32", shape)
    b.lines.append(Line(results, f"{results[0]}, {results[1]} = topk({x}, {k})"))
    b.values += b.rng.sample(results, 2)


def sort(b: Builder) -> None:
    x = b.among(NUMBERS, min_rank=1)
    require(weight(x.shape) <= 5_000)
    results = b.declare("v", x.kind, x.shape), b.declare("v", "i32", x.shape)
    call = f"sort({x}, descending={b.one_of('true', 'false')})"
    b.lines.append(Line(results, f"{results[0]}, {results[1]} = {call}"))
    b.values += b.rng.sample(results, 2)


def searchsorted(b: Builder) -> None:
    """Of a table that is not sorted, the result is still that of one bisection."""
    x = b.among(NUMBERS)
    table = b.exactly(x.kind, (b.dim(),))
    b.emit("i32", x.shape, f"searchsorted({table}, {x}, right={b.one_of('true', 'false')})")


def softmax(b: Builder) -> None:
    x = b.among(FLOATS, min_rank=1)
    axis = b.one_of(-1, b.rng.randrange(x.rank))
    require_few_rows(x, [axis])
    b.emit(x.kind, x.shape, f"softmax({x}, axis={axis})")


WEIGHTS = {
    binary: 14,
    mixed: 2,
    unary: 4,
    math_function: 4,
    ternary: 2,
    compare: 2,
    logic: 2,
    where: 3,
    cast: 9,
    bitcast: 3,
    quantize: 4,
    block_parts: 5,
    from_blocks: 2,
    requantize: 2,
    reduce: 10,
    arg_reduce: 2,
    cumsum: 2,
    topk: 2,
    sort: 1,
    searchsorted: 1,
    softmax: 1,
}
