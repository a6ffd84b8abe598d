"""Shapes and data flows that each need a plan of their own, executed on the simulator."""

import math
import re

import numpy as np
import pytest
from support import tensors
from support.arrays import NUMPY_TYPES, all_stored, assert_same_bits, check, from_codes, run
from support.command import MODES, compiled, emitted, stc
from support.launches import Launches

CHIPS = ["gfx942", "sm_90"]
each_chip = pytest.mark.parametrize("target", CHIPS)


def normal(*shape, kind="f32"):
    return np.random.default_rng(0).normal(size=shape).astype(NUMPY_TYPES[kind])


def grids(source, target, **sizes):
    """The workgroups and their threads, for each launch that runs at these sizes."""
    launches = compiled(source, target)[1]["launches"]
    return [
        (math.prod(eval(n, {}, sizes) for n in launch["grid"]), math.prod(launch["block"]))
        for launch in launches
        if eval(launch.get("when", "True"), {}, sizes)
    ]


@pytest.mark.parametrize(("target", "numerics"), list(zip(CHIPS, MODES, strict=True)))
@pytest.mark.parametrize("width", ["N", "10000019"])
def test_a_row_of_ten_million(width, target, numerics):
    source = f"""kernel k(x: i8[M, {width}]) -> (s: f32[M], i: i32[M]) {{
      return sum(f32(x), axis=1), argmax(x, axis=1)
    }}"""
    x = np.random.default_rng(0).integers(-1, 2, (1, 10_000_019), np.int8)
    x[0, [9_999_990, -1]] = 2
    results = run(source, {"x": x}, on=f"sim:{target}", numerics=numerics)
    assert (results["s"][0], results["i"][0]) == (x.sum(), 9_999_990)
    assert max(groups for groups, _ in grids(source, target, M=1, N=x.size)) > 1000


@each_chip
def test_only_a_long_row_of_run_time_length_takes_a_workspace(target):
    source = "kernel k(x: bf16[M, N]) -> (y: bf16[M, N]) { return softmax(x) }"
    launches = Launches.of(source, target)
    for width in (1 << 18) - 1, 1 << 18:
        assert launches.workgroups(M=2, N=width) == [2]
        assert launches.workspace_bytes(M=2, N=width) == 0
    for width in (1 << 18) + 1, (1 << 18) + 8:
        assert launches.workgroups(M=2, N=width)[0] == 66
        x = normal(2, width, kind="bf16")
        check(source, {"x": x}, on=f"sim:{target}", numerics="strict")


@each_chip
def test_a_row_has_the_same_bits_in_a_small_batch_and_a_large_one(target):
    source = """kernel k(x: bf16[M, 128], w: bf16[128]) -> (y: bf16[M, 128], z: bf16[M, 128]) {
      return softmax(x), silu(x + w)
    }"""
    x, w = normal(16384 + 3, 128, kind="bf16"), normal(128, kind="bf16")
    [(few, _)], [(many, _)] = grids(source, target, M=8192), grids(source, target, M=16384)
    assert many < few
    large = run(source, {"x": x, "w": w}, on=f"sim:{target}")
    for rows in slice(0, 100), slice(-100, None):
        for name, small in run(source, {"x": x[rows], "w": w}, on=f"sim:{target}").items():
            assert_same_bits(large[name][rows], small)


@each_chip
@pytest.mark.parametrize(
    ("step", "shape"),
    [("x - mean(x) * 0.5", "40, 1024"), ("f32(mxfp8_e4m3(x, axis={axis})) * 1.25", "32, 32")],
)
def test_a_chain_of_launches_does_not_repeat_all_that_came_before(step, shape, target):
    def chain(length):
        body = "".join(f"x = {step.format(axis=i % 2)}\n" for i in range(length))
        return f"kernel k(x: f32[{shape}]) -> (y: f32[{shape}]) {{\n{body}return x }}"

    short, long = (len(emitted(chain(length), target, kind="llvm")) for length in (24, 72))
    assert long < 4 * short
    check(chain(24), {"x": normal(*eval(shape))}, on=f"sim:{target}", numerics="strict")


@each_chip
@pytest.mark.parametrize("width", [1, 2, 7, 16])
def test_short_rows_share_a_wave(width, target):
    source = f"kernel k(x: bf16[M, {width}]) -> (y: bf16[M, {width}]) {{ return softmax(x) }}"
    check(source, {"x": normal(1001, width, kind="bf16")}, on=f"sim:{target}", numerics="strict")
    [(groups, threads)] = grids(source, target, M=1 << 20)
    assert groups * threads <= (1 << 20) * 8


@each_chip
@pytest.mark.parametrize(
    ("result", "axis"), [("f32", "None"), ("f32[256]", "0")], ids=["whole", "columns"]
)
def test_a_tall_reduction_fills_the_gpu_without_atomics(result, axis, target):
    source = f"kernel k(x: f32[M, 256]) -> (y: {result}) {{ return sum(x, axis={axis}) }}"
    for numerics in MODES:
        check(source, {"x": normal(1237, 256)}, on=f"sim:{target}", numerics=numerics)
    assert max(groups for groups, _ in grids(source, target, M=1 << 18)) >= 304
    assert not re.search(r"atomic_\w*f(32|16)|\b(atom|red)\.\S*f(32|16)", emitted(source, target))


@each_chip
@pytest.mark.parametrize("kind", ["f32", "bf16", "u8", "f4e2m1fn"])
def test_a_transpose_goes_through_shared_memory(kind, target):
    source = f"kernel k(x: {kind}[M, N]) -> (y: {kind}[N, M]) {{ return transpose(x) }}"
    for shape in (192, 256), (132, 67):
        x = np.abs(normal(*shape) * 3).astype(NUMPY_TYPES[kind])
        assert_same_bits(run(source, {"x": x}, on=f"sim:{target}")["y"], x.T)
    assert re.search(r"ds_(write|store)|st\.shared", emitted(source, target))


@each_chip
def test_a_run_time_width_gets_vector_accesses_when_it_allows_them(target):
    source = "kernel k(x: bf16[M, N], w: bf16[N]) -> (y: bf16[M, N]) { return softmax(x) * w }"
    for width in (1, 8, 1001, 1024, 40000):
        inputs = {"x": normal(3, width, kind="bf16"), "w": normal(width, kind="bf16")}
        check(source, inputs, on=f"sim:{target}")
    assert re.search(r"store_dwordx4|st\.global\S*\.(v4\.b32|v2\.b64)", emitted(source, target))


def assign(x, place, value):
    x[place] = value
    return x


HAZARDS = {
    "x = transpose(x)": lambda x, i: x.T,
    "x = x + transpose(x)": lambda x, i: x + x.T,
    "x = x[::-1]": lambda x, i: x[::-1],
    "x = x[:, ::-1]": lambda x, i: x[:, ::-1],
    "x[1:] = x[:-1]": lambda x, i: assign(x, np.s_[1:], x[:-1]),
    "x[:, :-1] = x[:, 1:]": lambda x, i: assign(x, np.s_[:, :-1], x[:, 1:]),
    "x[:, ::2] = x[:, 1::2] * 2": lambda x, i: assign(x, np.s_[:, ::2], x[:, 1::2] * 2),
    "x = x[i]": lambda x, i: x[i],
    "x = x[:, i]": lambda x, i: x[:, i],
    "x[i] = x": lambda x, i: assign(x, i, x.copy()),
    "x[i[:9]] += x[:9]": lambda x, i: assign(x, i[:9], x[i[:9]] + x[:9]),
    "x = x - x[0]": lambda x, i: x - x[0],
    "x = x - max(x, axis=0)": lambda x, i: x - x.max(0),
    "x = x - max(x)": lambda x, i: x - x.max(),
    "x = cumsum(x, axis=0)": lambda x, i: x.cumsum(0),
    "for n in 0..3 { x = transpose(x)[::-1] }": lambda x, i: np.rot90(x, 3),
}


@each_chip
@pytest.mark.parametrize("statement", HAZARDS)
def test_an_inout_tensor_that_is_read_elsewhere(statement, target):
    source = "kernel k(inout x: i32[N, N], i: i32[N]) -> (old: i32[N, N]) {\n"
    source += f"old = x\n{statement}\nreturn old }}"
    rng = np.random.default_rng(0)
    x, i = rng.integers(-999, 999, (136, 136), np.int32), rng.permutation(136).astype(np.int32)
    results = run(source, {"x": x, "i": i}, on=f"sim:{target}")
    assert np.array_equal(results["x"], HAZARDS[statement](x.copy(), i))
    assert np.array_equal(results["old"], x)


@each_chip
def test_a_scatter_in_place_costs_only_the_rows_that_it_names(target):
    source = "kernel k(inout c: f16[P, 128], i: i32[M], v: f16[M, 128]) { c = scatter(c, i, v) }"
    assert grids(source, target, P=1 << 20, M=3) == grids(source, target, P=3, M=3)


@pytest.mark.parametrize("on", [f"sim:{target}" for target in CHIPS])
@pytest.mark.parametrize(
    ("result", "expression", "message"),
    [
        ("f32[N]", "x + y", "N and K"),
        ("f32[N // 8, 8]", "reshape(x, [-1, 8])", "multiple of 8"),
        ("mxfp4[N]", "mxfp4(x)", "multiple of 32"),
        ("f32", "x[20]", "must be inside"),
    ],
)
def test_a_broken_constraint_is_refused_with_a_message(result, expression, message, on, tmp_path):
    source = f"kernel k(x: f32[N], y: f32[K]) -> (z: {result}) {{ return {expression} }}"
    tensors.save(tmp_path / "in", all_stored({"x": normal(12), "y": normal(13)}))
    target = on.partition(":")[2]
    flags = ["--device=sim", f"--target={target}", "--input=in", "-o", "out"]
    assert message in stc("run", "-", *flags, source=source, cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "out").exists()
    requires = compiled(source, target)[1]["requires"]
    broken = [r["message"] for r in requires if not eval(r["expr"], {}, {"N": 12, "K": 13})]
    assert message in broken[0]


@each_chip
def test_a_loop_stays_a_loop(target):
    def source(count):
        return f"""kernel k(x: bf16[8]) -> (y: bf16[8]) {{
          y = x
          for i in 1..{count} {{ y = y + x }}
          return y
        }}"""

    x = np.array([1, -1, 0.5, 2, 3, 0, 7, -0.25], NUMPY_TYPES["bf16"])
    expected = (x.astype(np.float32) * 100_000).astype(x.dtype)
    assert_same_bits(run(source(100_000), {"x": x}, on=f"sim:{target}")["y"], expected)
    long, short = (emitted(source(count), target).count("\n") for count in (100_000, 10))
    assert long < 2 * short


@each_chip
def test_a_constant_stays_narrow(target, tmp_path):
    rng = np.random.default_rng(0)
    elements = from_codes("f4e2m1fn", rng.integers(0, 16, (1024, 1024)))
    scales = from_codes("f8e8m0fnu", rng.integers(120, 130, (1024, 32)))
    path = tmp_path / "w.safetensors"
    tensors.save(path, all_stored({"elements": elements, "scales": scales}))
    source = f"""kernel k(x: f32[1024]) -> (y: f32[1024, 1024]) {{
      return f32(from_blocks(load("{path}", "elements"), load("{path}", "scales"))) * x
    }}"""
    code, _ = compiled(source, target)
    if target.startswith("gfx"):
        assert 557_056 < len(code) < 557_056 + 16_384
    else:
        assert sum(map(int, re.findall(rb"\.global .*\.b8 \S+\[(\d+)\]", code))) == 557_056
    x = normal(1024)
    expected = elements.astype(np.float32) * scales.astype(np.float32).repeat(32, 1) * x
    assert_same_bits(run(source, {"x": x}, on=f"sim:{target}")["y"], expected)


@pytest.mark.parametrize("numerics", MODES)
@pytest.mark.parametrize(
    ("target", "kind", "native", "wide"),
    [
        ("sm_90", "bf16", r"add\.rn\.bf16x2", None),
        ("sm_80", "bf16", r"fma\.rn\.bf16x2", None),
        ("gfx1250", "bf16", r"v_pk_add_bf16", None),
        ("sm_75", "f16", r"add\.rn\.f16x2", None),
        ("gfx942", "f16", r"v_pk_add_f16", None),
        ("sm_75", "bf16", None, r"add\.rn\.f32"),
        ("gfx942", "bf16", None, r"add_f32"),
    ],
)
def test_an_add_is_native_where_the_chip_has_one(target, kind, native, wide, numerics):
    source = (
        f"kernel k(a: {kind}[M, 64], b: {kind}[M, 64]) -> (y: {kind}[M, 64]) {{ return a + b }}"
    )
    text = emitted(source, target, f"--numerics={numerics}")
    assert re.search(native or wide, text)
    assert not re.search(r"cvt\S*f(16|32)|add\S*f32" if native else r"(add|fma)\S*f16", text)
    a, b = from_codes(kind, np.random.default_rng(0).integers(0, 1 << 16, (2, 256, 64)))
    with np.errstate(all="ignore"):
        expected = (a.astype(np.float32) + b.astype(np.float32)).astype(a.dtype)
    got = run(source, {"a": a, "b": b}, on=f"sim:{target}", numerics=numerics)["y"]
    assert_same_bits(got, expected)


@pytest.mark.parametrize("numerics", MODES)
@pytest.mark.parametrize("width", [24, 1000, 20000])
def test_a_row_gives_the_same_bits_among_any_number_of_rows(width, numerics):
    source = f"kernel k(x: f32[M, {width}]) -> (y: f32[M]) {{ return sum(x, axis=1) }}"
    x = np.random.default_rng(0).normal(size=(400_000 // width, width)).astype(np.float32)
    for target in ("gfx942", "sm_90"):
        options = {"on": f"sim:{target}", "numerics": numerics}
        among_all = run(source, {"x": x}, **options)["y"]
        assert_same_bits(run(source, {"x": x[-1:]}, **options)["y"], among_all[-1:])
        assert_same_bits(run(source, {"x": x[:7]}, "-D", "M=7", **options)["y"], among_all[:7])
        if numerics == "strict":
            assert_same_bits(among_all, run(source, {"x": x}, numerics=numerics)["y"])


@pytest.mark.parametrize("target", ["gfx1201", "sm_90"])
def test_a_part_of_at_most_one_column_may_be_empty(target):
    source = """kernel k(x: f32[8, max(K - 1, 0)], v: f32[8, K]) -> (y: f32[8, K], s: f32[8]) {
      y = v
      y[:, 1:] = x
      return y, sum(v, axis=1)
    }"""
    for k in (0, 1, 16):
        check(source, {"x": normal(8, max(k - 1, 0)), "v": normal(8, k)}, on=f"sim:{target}")


def test_no_variant_is_for_a_stride_that_the_kernel_refuses():
    source = (
        "kernel k(inout strided x: f6e3m2fn[8, M], w: i64[M, 8]) -> (y: i64[M, 8]) { return w }"
    )
    assert "x_stride0 % 2" not in emitted(source, "sm_90", kind="tile")
    assert "passed" in stc("check", "-", "--target=sm_90", source=source).stdout
