"""Each function adds one op that makes, moves or indexes data, or raises Unfit."""

from support.formats import BITS

from fuzz.builder import FLOATS, INTEGERS, Builder, is_plain, require
from fuzz.program import ONE, Dim, Shape, Value, listed, weight


def free_axes(x: Value) -> int:
    """How many leading axes can be moved: blocks keep the last one."""
    return x.rank - (not is_plain(x))


def with_axis(b: Builder) -> tuple[Value, int]:
    x = b.pick(free_axes)
    return x, b.rng.randrange(free_axes(x))


def replaced(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def reshape(b: Builder) -> None:
    x, axis = with_axis(b)
    shape = list(x.shape)
    if axis + 1 < x.rank and b.chance(0.6):
        shape[axis : axis + 2] = [shape[axis] * shape[axis + 1]]
    if len(shape) == x.rank or b.chance(0.5):
        divisor = b.one_of(*(n for n in range(1, 129) if shape[axis].factor % n == 0))
        shape[axis : axis + 1] = b.rng.sample([shape[axis] // divisor, Dim(divisor)], 2)
    b.emit(x.kind, shape, f"reshape({x}, {listed(shape)})")


def transpose(b: Builder) -> None:
    x = b.pick(lambda value: value.rank > 1)
    order = b.rng.sample(range(x.rank), x.rank)
    require(order != sorted(order))
    moved = f"transpose({x}, {order})"
    if is_plain(x) or order[-1] == x.rank - 1:
        b.emit(x.kind, [x.shape[axis] for axis in order], moved)
    else:
        b.emit("bf16", [x.shape[axis] for axis in order], f"bf16({moved})")


def broadcast(b: Builder) -> None:
    x = b.pick()
    axis = b.rng.randint(0, free_axes(x))
    shape = [*x.shape[:axis], b.dim(), *x.shape[axis:]]
    b.emit(x.kind, shape, f"broadcast({x}[{':, ' * axis}None], {listed(shape)})")


def window(b: Builder, dim: Dim) -> tuple[str, Dim]:
    """A slice of an axis, and its length."""
    if dim.factor % 2 == 0 and b.chance(0.4):
        return b.one_of(f":{dim // 2}", f"{dim // 2}:", "::2", "1::2"), dim // 2
    if b.chance(0.15):
        return "::-1", dim
    if dim.terms:
        text, length = b.one_of(
            ("1:", f"max({dim} - 1, 0)"),
            (":-2", f"max({dim} - 2, 0)"),
            (":4", f"min({dim}, 4)"),
            ("-3:", f"min({dim}, 3)"),
            ("::3", f"ceil_div({dim}, 3)"),
            ("::-2", f"ceil_div({dim}, 2)"),
        )
        return text, Dim.of(length)
    start, stop = sorted(b.rng.randint(0, dim.factor) for _ in range(2))
    start, stop, step = (
        b.one_of(start, start // 8 * 8, 0),
        stop + 1,
        b.one_of(1, 1, 1, 2, 3, -1, -2),
    )
    if step < 0:
        start, stop = stop, start
    return f"{start}:{stop}:{step}", Dim(len(range(dim.factor)[start:stop:step]))


def positions(b: Builder, length: Dim, shape: Shape) -> Value:
    """Indices: given, computed from data, or computed from positions."""
    if len(shape) == 1 and b.chance(0.3):
        form = b.one_of("{} // 2", "{} * 3 - 2", "{} ^ 1", f"{length} - 1 - {{}}", "{} % 4")
        return b.emit("i32", shape, form.format(f"iota({shape[0]})"))
    if b.chance(0.6):
        return b.parameter(b.one_of("i32", "i32", "i64", "u8", "i8", "i16", "u16", "u32"), shape)
    return b.emit("i32", shape, f"{b.exactly('i32', shape)} % i32({length} + 1)")


def index_shape(b: Builder) -> Shape:
    if b.chance(0.3):
        return b.pick(lambda value: value.rank <= 2).shape
    return tuple(b.dim() for _ in range(b.one_of(0, 1, 1, 1, 2)))


def part(b: Builder, x: Value) -> tuple[str, Shape]:
    """A subscript, and the shape of what it selects."""
    texts: list[str] = []
    shape: list[Dim] = []
    gathers = False
    for dim in x.shape[: free_axes(x)]:
        draw = b.rng.random()
        if draw < 0.35:
            text, dims = ":", [dim]
        elif draw < 0.45 and dim.fixed:
            text, dims = str(b.rng.randrange(-dim.factor, dim.factor)), []
        elif draw < 0.55 and not gathers:
            index = positions(b, dim, index_shape(b))
            text, dims, gathers = index.name, list(index.shape), True
        elif draw < 0.8 and b.indices:
            i, width = b.rng.choice(b.indices), b.one_of(1, 2, 8, 32)
            text, dims = b.one_of((i, []), (f"{i} * {width}:({i} + 1) * {width}", [Dim(width)]))
        else:
            text, length = window(b, dim)
            dims = [length]
        texts.append(text)
        shape += dims
    return f"[{', '.join(texts)}]", (*shape, *x.shape[free_axes(x) :])


def read_part(b: Builder) -> None:
    x = b.pick(free_axes)
    subscript, shape = part(b, x)
    b.emit(x.kind, shape, f"{x}{subscript}")


def replace_part(b: Builder, x: Value) -> None:
    subscript, shape = part(b, x)
    require(weight(shape) <= b.elements)
    if is_plain(x) and x.kind[1:] != "4" and x.kind != "bool" and b.chance(0.4):
        b.assign(x, f"{x}{subscript} * {b.broadcastable(x.kind, shape)}", subscript)
    else:
        make = b.broadcastable if is_plain(x) and b.chance(0.3) else b.exactly
        b.assign(x, make(x.kind, shape), subscript)


def write_part(b: Builder) -> None:
    x = b.pick(free_axes)
    replace_part(b, b.emit(x.kind, x.shape, x.name))


def concat(b: Builder) -> None:
    x, axis = with_axis(b)
    parts = [x]
    for _ in range(b.one_of(1, 1, 2)):
        parts.append(b.exactly(x.kind, replaced(x.shape, axis, b.one_of(x.shape[axis], b.dim()))))
    length = sum((part.shape[axis] for part in parts[1:]), x.shape[axis])
    b.rng.shuffle(parts)
    b.emit(x.kind, replaced(x.shape, axis, length), f"concat({listed(parts)}, axis={axis})")


def pad(b: Builder) -> None:
    x = b.pick(free_axes)
    shape = list(x.shape)
    for axis in b.rng.sample(range(free_axes(x)), b.rng.randint(1, min(free_axes(x), 2))):
        dim, n = shape[axis], b.one_of(1, 3, 4, 8, 32)
        count = Dim.of(f"ceil_div({dim}, {n})") if dim.terms else Dim(-(-dim.factor // n))
        shape[axis] = b.one_of(dim + Dim(n), count * Dim(n))
    value = f", value={b.number(x.kind)}" if is_plain(x) and b.chance(0.5) else ""
    b.emit(x.kind, shape, f"pad({x}, {listed(shape)}{value})")


def gather(b: Builder) -> None:
    gather_from(b, *with_axis(b))


def gather_from(b: Builder, x: Value, axis: int) -> None:
    index = positions(b, x.shape[axis], index_shape(b))
    fill = ", fill=1" if is_plain(x) and x.kind != "bool" and b.chance(0.2) else ""
    shape = replaced(x.shape, axis, *index.shape)
    b.emit(x.kind, shape, f"gather({x}, {index}, axis={axis}{fill})")


def scatter_add(b: Builder) -> None:
    x = b.among(FLOATS + INTEGERS, min_rank=1)
    axis = b.rng.randrange(x.rank)
    index = positions(b, x.shape[axis], index_shape(b))
    values = b.exactly(x.kind, replaced(x.shape, axis, *index.shape))
    b.emit(x.kind, x.shape, f"scatter_add({x}, {index}, {values}, axis={axis})")


def scatter(b: Builder) -> None:
    x, axis = with_axis(b)
    index = positions(b, x.shape[axis], index_shape(b))
    values = b.exactly(x.kind, replaced(x.shape, axis, *index.shape))
    b.emit(x.kind, x.shape, f"scatter({x}, {index}, {values}, axis={axis})")


def take_along_axis(b: Builder) -> None:
    x, axis = with_axis(b)
    require(is_plain(x))
    shape = replaced(x.shape, axis, b.one_of(ONE, x.shape[axis], b.dim()))
    index = positions(b, x.shape[axis], shape)
    b.emit(x.kind, shape, f"take_along_axis({x}, {index}, axis={axis})")


def make(b: Builder) -> None:
    x, kind = b.pick(lambda value: value.rank), b.kind(list(BITS))
    length = x.shape[-1]
    draw = b.rng.random()
    if draw < 0.3:
        b.emit("i32", [length], f"iota({length})")
    elif draw < 0.5:
        b.emit(kind, x.shape, f"full({listed(x.shape)}, {kind}({b.number('f32')}))")
    elif draw < 0.6:
        b.emit(kind, [], f"{kind}({length})")
    else:
        require(length.fixed and length.factor <= 33)
        numbers = [b.number("f32") for _ in range(length.factor)]
        b.emit(kind, [length], f"{kind}({listed(numbers)})")


WEIGHTS = {
    reshape: 6,
    transpose: 7,
    broadcast: 2,
    read_part: 7,
    write_part: 3,
    concat: 3,
    pad: 3,
    gather: 2,
    scatter: 2,
    scatter_add: 1,
    take_along_axis: 2,
    make: 3,
}
