"""Where an index repeats, the last write wins. The simulator reports a race."""

import re

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_bits, run
from support.command import MODES, compiled, emitted, targets

each_chip = pytest.mark.parametrize("on", ["sim:gfx942", "sim:sm_90"])


def scattered(dest, indices, values):
    result = dest.copy()
    for index, row in zip(indices.reshape(-1), values.reshape(-1, dest.shape[1]), strict=True):
        if 0 <= index < len(dest):
            result[index] = row
    return result


def inputs_of(count, width, kind="i32"):
    rng = np.random.default_rng(count)
    return {
        "d": rng.normal(size=(37, width)).astype(np.float32),
        "i": rng.integers(-3, 40, count).astype(NUMPY_TYPES[kind]),
        "v": rng.normal(size=(count, width)).astype(np.float32),
    }


def copying(count, width=2, kind="i32"):
    return f"""kernel k(d: f32[P, {width}], i: {kind}[{count}], v: f32[{count}, {width}])
        -> (y: f32[P, {width}]) {{ return scatter(d, i, v) }}"""


def in_place(count, width=256):
    return f"""kernel k(inout d: f32[P, {width}], i: i32[{count}], v: f32[{count}, {width}]) {{
      d[i] = v
    }}"""


@each_chip
@pytest.mark.parametrize("numerics", MODES)
@pytest.mark.parametrize(
    ("shape", "count", "width", "kind"),
    [
        *((50, 50, 1, "u8"), (1024, 1024, 256, "i64"), (1025, 1025, 3, "u32")),
        *(("N", 3000, 8, "i32"), ("N", 1, 1, "i8"), ("N", 0, 8, "i64")),
    ],
)
def test_the_last_write_wins(shape, count, width, kind, numerics, on):
    inputs = inputs_of(count, width, kind)
    result = run(copying(shape, width, kind), inputs, on=on, numerics=numerics)["y"]
    assert_same_bits(result, scattered(*inputs.values()))


@each_chip
@pytest.mark.parametrize(
    ("shape", "numerics"), [(300, "promote"), (300, "strict"), ("N", "strict")]
)
def test_the_last_write_wins_in_place(shape, numerics, on):
    inputs = inputs_of(300, 256)
    result = run(in_place(shape), inputs, on=on, numerics=numerics)["d"]
    assert_same_bits(result, scattered(*inputs.values()))


@each_chip
def test_the_last_write_wins_in_a_loop_and_in_packed_elements(on):
    source = """kernel k(d: f32[37, 3], i: i32[2, N], v: f32[2, N, 3], n: i32)
        -> (y: f4e2m1fn[37, 3]) {
      y = f4e2m1fn(d)
      for step in 0..n { y[(i + step) % 37] = f4e2m1fn(v) }
      return y
    }"""
    d, i, v = inputs_of(200, 3).values()
    inputs = {"d": d, "i": i.reshape(2, -1), "v": v.reshape(2, -1, 3), "n": np.int32(3)}
    assert_same_bits(run(source, inputs, on=on)["y"], run(source, inputs)["y"])


@each_chip
@pytest.mark.parametrize("copy", ["d", "d[iota(P)]"])
def test_a_copy_of_an_inout_gets_the_last_write(copy, on):
    source = f"""kernel k(inout d: f32[P, 8], i: i32[N], v: f32[N, 8]) -> (y: f32[P, 8]) {{
      return scatter({copy}, i, v)
    }}"""
    inputs = inputs_of(300, 8)
    assert_same_bits(run(source, inputs, on=on)["y"], scattered(*inputs.values()))
    assert "atomicrmw" in emitted(source, on[4:], kind="llvm")


@pytest.mark.parametrize("count", [16, "N"])
def test_an_update_in_place_stays_one_launch(count):
    kernel = compiled(in_place(count), "gfx942")[1]
    assert len(kernel["launches"]) == 1
    assert "workspace" not in {buffer["role"] for buffer in kernel["buffers"]}


@pytest.mark.parametrize("indices", ["iota(N)", "start + iota(N)", "start:start + N"])
def test_distinct_indices_need_no_search(indices):
    source = f"kernel k(inout d: f32[P, 8], start: i32, v: f32[N, 8]) {{ d[{indices}] = v }}"
    assert len(compiled(source, "gfx942", "--numerics=strict")[1]["launches"]) == 1


@pytest.mark.parametrize("target", targets())
def test_the_table_of_last_positions_compiles(target):
    for count in (2000, "N"):
        assert len(compiled(copying(count), target)[1]["launches"]) == 3
        assert re.search(r"atomic_(s?max|cmpswap)|atom\S*\.max", emitted(copying(count), target))
