"""What `promote` keeps exact, in generated code on the simulator. See docs/numerics.md.

The simulator gives each of a chip's approximations an error, so one that is used shows.
"""

import re

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_bits, assert_same_results, every_value, run
from support.command import emitted, stc

BF16 = NUMPY_TYPES["bf16"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_chip = pytest.mark.parametrize("on", ["sim:gfx942", "sim:sm_90"])


@each_chip
@pytest.mark.parametrize("kind", ["bf16", "f16", "f8e5m2"])
def test_no_multiply_fuses_where_that_would_show(kind, on):
    """Over all of a type's values, so products overflow and underflow too."""
    x = np.resize(every_value(kind), (1024, 64))
    y = np.random.default_rng(0).permuted(x)
    source = f"""kernel k(x: {kind}[M, 64], y: {kind}[M, 64])
        -> (p: f32[M, 64], q: f32[M, 64], r: f32[M, 64], s: f32[M, 64], t: f32[M, 32]) {{
      pairs = reshape(x * y * 0.1, [M, 32, 2])
      return (f32(x * 0.1 - y * 0.1), f32(x * y + x), f32(y - x * 4), f32(x * x - y * y * 3),
              f32(sum(pairs, axis=-1)))
    }}"""
    assert_same_results(run(source, {"x": x, "y": y}, on=on), run(source, {"x": x, "y": y}))


@pytest.mark.parametrize(
    ("kind", "result", "fuses"),
    [
        ("f16", "x * y + x", True),
        ("f16", "x - y * 0.375", True),
        ("f16", "broadcast(sum(x * y), [64])", True),
        ("bf16", "broadcast(sum(x * x), [64])", True),
        ("f16", "x * 0.1 + y", False),
        ("f16", "x * y * x + y", False),
        ("bf16", "x * y + x", False),
        ("bf16", "broadcast(sum(x * y), [64])", False),
    ],
)
def test_an_exact_product_still_fuses(kind, result, fuses):
    source = f"kernel k(x: {kind}[64], y: {kind}[64]) -> (z: f32[64]) {{ return f32({result}) }}"
    assert ("fma.rn" in emitted(source, "sm_90")) == fuses


DECISIONS = {
    "floor": ("bf16", "floor(a / b)"),
    "ceil, after arithmetic": ("bf16", "ceil(a / b * 2 + 1)"),
    "round, of a tie": ("i8", "i8(clamp(round(a / b * 0.5), -128, 127))"),
    "a comparison": ("bool", "a / b >= 3"),
    "an integer": ("i32", "i32(transpose(transpose(a / b)))"),
    "a code": ("f8e5m2", "f8e5m2(a / b * 1.125)"),
    "a block": ("f32", "f32(mxfp4(a / b))"),
    "an index": ("i32", "broadcast(argmax(a / b, axis=-1, keepdims=true), [M, 64])"),
    "a root": ("i32", "i32(sqrt(a * a))"),
    "a loop": ("i32", "i32(carried(a / b))"),
}


@each_chip
@pytest.mark.parametrize("divisors", [1, 64], ids=["shared", "own"])
def test_a_quotient_that_decides_is_correctly_rounded(divisors, on):
    rng = np.random.default_rng(0)
    b = rng.integers(3, 32, (128, divisors)) * rng.choice([-1, 1, 1], (128, divisors))
    inputs = {"a": (b * rng.integers(1, 9, (128, 64))).astype(BF16), "b": b.astype(BF16)}
    source = "fn carried(x) {\n for i in 0..20 { x = x + 1 }\n return x\n}\n"
    # Apart, since a quotient that one result needs exact would be so for the others too.
    for name, (kind, result) in DECISIONS.items():
        kernel = f"""{source}kernel k(a: bf16[M, 64], b: bf16[M, {divisors}])
            -> (y: {kind}[M, 64]) {{ return {result} }}"""
        results = ({name: run(kernel, inputs, on=device)["y"]} for device in (on, "ref"))
        assert_same_results(*results)


@each_chip
def test_small_floats_divide_exactly(on):
    a, b = np.meshgrid(every_value("f8e4m3fn"), every_value("f8e4m3fn"))
    source = """kernel k(a: f8e4m3fn[256, 256], b: f8e4m3fn[256, 256]) -> (y: f8e4m3fn[256, 256]) {
      return a / b * 1.0625
    }"""
    inputs = {"a": a, "b": b}
    assert_same_results(run(source, inputs, on=on), run(source, inputs))


@each_chip
@pytest.mark.parametrize("width", ["41", "N"])
def test_what_is_done_once_for_a_row_is_correctly_rounded(width, on):
    source = f"""kernel k(x: bf16[M, {width}], s: bf16[M])
        -> (row: f32[M], column: f32[{width}], root: f32[M], scaled: f32[M, {width}]) {{
      return (f32(mean(x, axis=-1)), f32(mean(x, axis=0)), f32(sqrt(max(x * x, axis=-1))),
              f32(x * (1 / s)[:, None]))
    }}"""
    s = np.arange(1, 204).astype(BF16)
    x = np.broadcast_to(s[:, None], (203, 41)).copy()
    results = run(source, {"x": x, "s": s}, on=on)
    assert_same_results(results, run(source, {"x": x, "s": s}))
    assert_same_bits(results["row"], s.astype(np.float32))


@each_chip
def test_a_mean_that_a_loop_adds_up_is_exact(on):
    source = """kernel k(x: bf16[41, 200]) -> (y: f32[200]) {
      total = full([200], bf16(0))
      for row in 0..41 { total += x[row] }
      return f32(total / 41)
    }"""
    x = np.tile(np.arange(200).astype(BF16), (41, 1))
    assert_same_bits(run(source, {"x": x}, on=on)["y"], x[0].astype(np.float32))


@pytest.mark.parametrize(
    "result",
    ["bf16(a / b)", "bf16(softmax(a))", "fp8(gelu(a))", "fp8(gelu_tanh(a))", "i8(reciprocal(b))"],
)
def test_other_quotients_stay_approximate(result):
    kind = result.partition("(")[0]
    source = f"kernel k(a: bf16[M, 64], b: bf16[M, 64]) -> (y: {kind}[M, 64]) {{ return {result} }}"
    assert not re.search(r"(div|rcp)\.rn", emitted(source, "sm_90"))


def test_stored_ir_loses_a_licence_that_it_should_not_have():
    stored = """stir 1 {numerics=promote}
    kernel k(x: f32[8]) -> (y: f32[8]) {
      %x = input x : f32[8]
      %q = div %x, %x {storage=bf16} : f32[8]
      %y = floor %q {storage=bf16} : f32[8]
      output y, %y
    }"""
    promoted = stc("opt", "-", "--passes=promote-storage-types", source=stored).stdout
    assert re.search(r"div %\d+, %\d+ :", promoted)


@each_chip
@pytest.mark.parametrize(
    ("length", "shape"),
    [
        (128256, "2, 128256"),
        (32000, "2, 32000"),
        (20000, "2, N"),
        (9000, "9000, 2"),
        (5000, "2, 5000"),
    ],
)
def test_a_cumsum_of_probabilities_moves_only_at_its_terms(length, shape, on):
    rng = np.random.default_rng(0)
    p = (rng.random((2, length)) ** 8 * (rng.random((2, length)) < 0.3)).astype(np.float32)
    axis = int(shape.startswith("2,"))
    source = f"kernel k(p: f32[{shape}]) -> (y: f32[{shape}]) {{ return cumsum(p, axis={axis}) }}"
    inputs = {"p": p if axis else p.T.copy()}
    sums = run(source, inputs, on=on)["y"]
    assert_same_bits(sums, run(source, inputs)["y"])
    steps = np.diff(sums if axis else sums.T, prepend=0)
    assert (steps >= 0).all()
    assert not steps[p == 0].any()


@each_chip
@pytest.mark.parametrize("kind", ["i8", "u8", "i32", "u32", "i64"])
def test_ceil_div_never_wraps(kind, on):
    limits = np.iinfo(NUMPY_TYPES[kind])
    edges = {limits.min + 1, -7, -2, -1, 0, 1, 2, 6, 7, limits.max - 1, limits.max}
    pairs = [(n, d) for n in edges for d in edges if min(n, d) >= limits.min]
    n, d = np.array(pairs, NUMPY_TYPES[kind]).T.copy()
    source = f"kernel k(n: {kind}[N], d: {kind}[N]) -> (y: {kind}[N]) {{ return ceil_div(n, d) }}"
    expected = [-(-n // d) if d else 0 for n, d in pairs]
    assert run(source, {"n": n, "d": d}, on=on)["y"].tolist() == expected


def test_ceil_div_of_numbers_and_sizes():
    source = """kernel k(x: f32[N]) -> (y: i32[4]) {
      parts = [ceil_div(7, -2), ceil_div(-7, 2), ceil_div(N, -2), ceil_div(N, 2)]
      return concat([full([1], parts[0]), full([1], parts[1]), full([1], i32(parts[2])),
                     full([1], i32(parts[3]))])
    }"""
    assert run(source, {"x": np.zeros(7, np.float32)})["y"].tolist() == [-3, -3, -3, 4]
