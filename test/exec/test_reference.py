"""The reference interpreter's roundings and edges. test_language.py has what programs mean."""

import numpy as np
import pytest
from support.arrays import KINDS, NUMPY_TYPES, assert_same_bits, run

BF16, E5M2 = NUMPY_TYPES["bf16"], NUMPY_TYPES["f8e5m2"]
RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((3, 4, 5)).astype(np.float32)
INF, NAN = np.inf, np.nan


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


def expect(body, expected, numerics="promote", **inputs):
    def declared(array):
        return KINDS[array.dtype] + (str(list(array.shape)) if array.shape else "")

    parameters = ", ".join(f"{name}: {declared(array)}" for name, array in inputs.items())
    source = f"kernel k({parameters}) -> (y: {declared(expected)}) {{\n{body}\n}}"
    assert_same_bits(run(source, inputs, numerics=numerics)["y"], np.asarray(expected))


def tree_sum(values):
    values = np.append(values, [-0.0] * (2 ** (len(values) - 1).bit_length() - len(values)))
    values = values.astype(np.float32)
    while len(values) > 1:
        values = values[0::2] + values[1::2]
    return values[0]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("min(x, axis=[0, 2])", X.min((0, 2))),
        ("argmin(x, axis=0)", i32(X.argmin(0))),
        ("round(x * 4) + floor(x) - ceil(x)", np.round(X * 4) + np.floor(X) - np.ceil(X)),
        ("x @ transpose(x[0])", f32(X.astype(float) @ X[0].T.astype(float))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_agrees_with_numpy(expression, expected):
    expect(f"return {expression}", expected, x=X)


def test_sums_are_balanced_trees():
    x = RANDOM.standard_normal(45).astype(np.float32)
    expect("return cumsum(x, axis=0)", f32([tree_sum(x[: i + 1]) for i in range(45)]), x=x)
    expect("return sum(x, axis=[0, 2])", f32([tree_sum(X[:, j].ravel()) for j in range(4)]), x=X)


def test_empty_reductions_give_the_identity():
    body = "return concat([sum(x, axis=1), max(x, axis=1), min(x, axis=1)], axis=0)"
    expect(body, f32([0, -INF, INF]), x=np.zeros((1, 0), np.float32))


def test_nan_and_signed_zeros():
    a, b = f32([0.0, -0.0, NAN, 1]), f32([-0.0, 0.0, 1, NAN])
    expect("return minimum(a, b)", f32([-0.0, -0.0, NAN, NAN]), a=a, b=b)
    expect("return maximum(a, b)", f32([0.0, 0.0, NAN, NAN]), a=a, b=b)
    x = f32([[-0.0, 0.0, -0.0], [INF, NAN, NAN]])
    expect("return max(x, axis=1)", f32([0.0, NAN]), x=x)
    expect("return argmax(x, axis=1)", i32([0, 1]), x=x)
    expect("return argmin(x, axis=1)", i32([0, 1]), x=x)
    expect("v, i = topk(x, 3); return i", i32([[0, 1, 2], [1, 2, 0]]), x=x)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_integer_edges(dtype):
    low, bits = np.iinfo(dtype).min, np.iinfo(dtype).bits

    def expect_integers(body, a, b, expected):
        expect(body, np.array(expected, dtype), a=np.array(a, dtype), b=np.array(b, dtype))

    expect_integers("return a // b", [-7, 7, 5, low], [2, -2, 0, -1], [-4, -4, 0, low])
    expect_integers("return a % b", [-7, 7, 5, low], [2, -2, 0, -1], [1, -1, 0, 0])
    expect_integers("return a << b", [1, 1, 1], [bits - 1, bits, -1], [low, 0, 0])
    expect_integers("return a >> b", [-8, -8, 8, -8], [1, bits, -1, -1], [-4, -1, 0, -1])


def test_an_index_out_of_range_reads_zero_and_writes_nothing():
    x, i = f32([1, 2, 3]), i32([-1, 2, 3])
    expect("return gather(x, i)", f32([0, 3, 0]), x=x, i=i)
    expect("return scatter(x, i, x * 10)", f32([1, 2, 20]), x=x, i=i)


def test_excess_precision_survives_movement_and_loops():
    body = "s = a; for i in 0..4 { s = (s + b)[::-1] }; return s"
    a, b = np.array([256, 512], BF16), np.array([0.5, 0.5], BF16)
    expect(body, np.array([258, 512], BF16), a=a, b=b)
    expect(body, a, numerics="strict", a=a, b=b)


def test_only_computed_infinities_saturate():
    x = np.array([INF], E5M2)
    expect("return concat([x * x, x], axis=0)", np.array([57344, INF], E5M2), x=x)


def test_blocks_move_with_their_scales():
    x = f32(
        RANDOM.choice([-6, -1, 0.5, 4], (3, 64)) * 2.0 ** np.arange(6).repeat(32).reshape(3, 64)
    )
    body = "return f32(pad(gather(transpose(mxfp4(x)), [2, 0, 5], axis=1)[32:], [64, 3]))"
    expect(body, np.pad(x.T[32:, [2, 0]], [(0, 32), (0, 1)]), x=x)
