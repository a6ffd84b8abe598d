"""Places where LLVM, a chip or a poor choice of indices could make generated code wrong."""

import re

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_bits, run
from support.command import amd_targets, compiled, emitted, stc


@pytest.mark.parametrize("target", amd_targets())
@pytest.mark.parametrize("kind", ["f16", "bf16"])
def test_a_rounded_product_keeps_a_negative_zero(kind, target):
    source = f"kernel k(a: f32[N], b: f32[N]) -> (y: {kind}[N]) {{ return {kind}(a * b) }}"
    inputs = {"a": np.full(11, -1, np.float32), "b": np.zeros(11, np.float32)}
    expected = np.full(11, -0.0, NUMPY_TYPES[kind])
    assert_same_bits(run(source, inputs, on=f"sim:{target}")["y"], expected)
    assert not re.search("v_fma_mix(lo|hi)", emitted(source, target))


@pytest.mark.parametrize("target", amd_targets())
def test_a_value_that_every_lane_shares_can_be_rounded(target):
    source = """kernel k(a: f32, b: f32) -> (y: f16, z: bf16) {
      return f16(a / b), bf16(a / b)
    }"""
    assert compiled(source, target)[0].startswith(b"\x7fELF")
    results = run(source, {"a": np.float32(1), "b": np.float32(3)}, on=f"sim:{target}")
    assert (results["y"], results["z"]) == (np.float16(1 / 3), NUMPY_TYPES["bf16"].type(1 / 3))


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
@pytest.mark.parametrize(
    ("kind", "width", "length"), [("bf16", "5001", 5001), ("i32", "N", 2051), ("u32", "N", 5)]
)
def test_topk_of_a_row_in_several_parts(kind, width, length, target):
    source = f"""kernel k(x: {kind}[M, {width}]) -> (v: {kind}[M, 5], i: i32[M, 5]) {{
      return topk(x, 5)
    }}"""
    dtype = NUMPY_TYPES[kind]
    x = np.random.default_rng(0).integers(0, 250, (3, length)).astype(dtype)
    lowest, highest = (
        (-np.inf, np.inf) if kind == "bf16" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    x[1], x[2, -1] = lowest, highest
    order = np.argsort(-x.astype(np.float64), axis=1, kind="stable")[:, :5]
    results = run(source, {"x": x}, on=f"sim:{target}")
    assert_same_bits(results["i"], order.astype(np.int32))
    assert_same_bits(results["v"], np.take_along_axis(x, order, 1))


@pytest.mark.parametrize(
    "source",
    [
        # An assignment that is empty, and starts past the end where M is 0.
        """kernel k(x: f32[max(M - 1, 0), 0], i: i32, v: f32[3, M, 1]) -> (y: f32[3, M, 1]) {
          v[i, 1:, 2:0:-2] = x
          return v
        }""",
        # Assignments that hide all of the old value, which only some forms of an index show.
        """kernel k(inout x: f32[N, 129], y: f32[N, 1, 129]) {
          x[i32(mean(x, axis=1, keepdims=true)), ::-1] = y
        }""",
        """kernel k(i: u8, x: u8[M, 1, 1], v: u8[4, M, 1, 1]) -> (y: u8[4, M, 1, 1]) {
          v[i, ::-1, 0:2, 0:2:3] = x
          return v
        }""",
        # A slice that may be empty, and is too short to tell one block's scale from another's.
        """kernel k(x: mxfp4[32 * N]) -> (y: f32) { return sum(pad(f32(x)[:1], [8])) }""",
        # The same for a row that is reduced, and one that is stored.
        """kernel k(x: f32[min(N, 4)], n: u8[N]) -> (y: f32[min(N, 4)], z: f32) {
          sums = cumsum(x, axis=0)
          return sums - min(sums), min(sums)
        }""",
    ],
    ids=["empty", "hidden_reduction", "hidden_input", "short_slice", "short_row"],
)
def test_only_what_exists_is_read(source):
    stc("check", "-", "--device=sim", "--target=sm_90", "--elements=2000", source=source)


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
def test_a_row_of_run_time_length_gets_as_many_threads_as_it_needs(target):
    source = "kernel k(x: i32[M, N]) -> (y: i32[M, N]) { return x - sum(x, axis=1, keepdims=true) }"
    launches = compiled(source, target)[1]["launches"]
    for width, most_threads in (7, 8), (512, 8), (513, 64), (2048, 64), (2049, 256):
        x = np.arange(3 * width, dtype=np.int32).reshape(3, width)
        expected = x - x.sum(1, np.int32, keepdims=True)
        assert_same_bits(run(source, {"x": x}, on=f"sim:{target}")["y"], expected)
        sizes = {"M": 1024, "N": width}
        [launch] = [launch for launch in launches if eval(launch["when"], {}, sizes)]
        assert 0 < eval(launch["grid"][0], {}, sizes) * launch["block"][0] <= 1024 * most_threads


def test_more_arguments_than_a_driver_takes_are_refused():
    names = [f"x{i}" for i in range(520)]
    signature = ", ".join(f"{name}: f32" for name in names)
    body = "\n".join(f"x0 = x0 + {name}" for name in names)
    source = f"kernel k({signature}) -> (y: f32) {{ {body}\n return x0 }}"
    refusal = stc("-", "--target=sm_90", "-o", "-", source=source, status=1).stderr
    assert "needs 521 buffers, scalars and sizes" in refusal


@pytest.mark.parametrize(
    "statements",
    [
        "kv[page, 0, slot] = a; kv[page, 1, slot] = a * 2",
        "kv[1, :, slot, :8] = b[None, :, :8]; kv[1, :, slot, 8:] = b[None, :, 8:]",
        "kv[page, :, slot] = a[:, None]",
        "kv[layer, 1, slot] = a",
        "kv[page, 0, slot, ::2] = a[:, :8]",
    ],
)
def test_an_assignment_through_indices_touches_only_what_it_names(statements):
    source = f"""kernel k(inout kv: f32[P, 2, 4, 16], page: i32[3], slot: i32[3], layer: i32,
                          a: f32[3, 16], b: f32[3, 16]) {{ {statements} }}"""
    kv, rows = np.zeros((5, 2, 4, 16), np.float32), np.arange(48, dtype=np.float32).reshape(3, 16)
    indices = {"page": np.int32([4, 0, 2]), "slot": np.int32([3, 1, 0]), "layer": np.int32(3)}
    inputs = {"kv": kv, "a": rows, "b": -rows, **indices}
    got = run(source, inputs, on="sim:sm_90")["kv"]
    assert_same_bits(got, run(source, inputs)["kv"])
    assert got.any()
    [launch] = compiled(source, "sm_90")[1]["launches"]
    assert eval(launch["grid"][0], {}, {"P": 1 << 20}) <= 2


@pytest.mark.parametrize(
    ("target", "kind", "instruction"),
    [("sm_80", "bf16", "NaN.bf16x2"), ("sm_80", "f16", "NaN.f16x2"), ("gfx1201", "f16", "v_pk_m")],
)
@pytest.mark.parametrize("function", ["minimum", "maximum"])
def test_an_extreme_is_native_where_that_keeps_a_nan(function, target, kind, instruction):
    source = f"""kernel k(a: {kind}[8, 1], b: {kind}[8]) -> (y: {kind}[8, 8]) {{
      return {function}(a, b)
    }}"""
    assert instruction in emitted(source, target)
    b = np.array([np.nan, -np.inf, -1, -0.0, 0, 1e-7, 2, np.inf], NUMPY_TYPES[kind])
    inputs = {"a": b[:, None], "b": b}
    assert_same_bits(run(source, inputs, on=f"sim:{target}")["y"], run(source, inputs)["y"])


def test_reductions_of_the_results_of_a_topk():
    source = """kernel k(x: f6e3m2fn[2, 8]) -> (y: f32[2]) {
      values, indices = topk(x, 4)
      best, rows = topk(f32(argmax(indices, axis=1)), 2)
      return best
    }"""
    stc("check", "-", "--device=sim", "--target=gfx90a", "--numerics=strict", source=source)


def test_an_approximate_power_that_underflows_is_not_negative():
    source = "kernel k(a: f16[2, 1], b: f16[64]) -> (y: f32[2, 64]) { return f32(exp2(a + b)) }"
    inputs = {"a": np.float16([[-150], [-149]]), "b": np.linspace(0, 1, 64).astype(np.float16)}
    assert not np.signbit(run(source, inputs, on="sim:sm_90")["y"]).any()
