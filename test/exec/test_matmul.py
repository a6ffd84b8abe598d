"""`@` on the simulator. Operands are small whole numbers, so every sum has one right value."""

import re
from dataclasses import astuple

import numpy as np
import pytest
from bench.machine_code import CUDA_TOOLS
from support.arrays import NUMPY_TYPES, check, run
from support.command import MODES, ROOT, compiled, emitted, stc, targets, tool
from support.formats import BLOCKS

SCALES = {"f8e8m0fnu": [0.5, 1, 2], "f8e4m3fn": [-1.5, 0.5, 1, 3]}
EXAMPLES = ["gemm_bf16", "gemm_fp8", "gemm_mxfp4", "decode_mxfp4", "gated_mlp"]
EXAMPLES += ["gemm_block_fp8", "gemm_int4"]
EXAMPLE_SIZES = {
    "gated_mlp": ["-DD=72", "-DHIDDEN=40"],
    "gemm_block_fp8": ["-DN=128", "-DK=256"],
    "gemm_int4": ["-DN=44", "-DK=256"],
}
# One chip for each way of feeding the matrix cores.
FAMILIES = ["gfx942", "gfx1100", "sm_80", "sm_90a"]


def inputs_for(source, sizes, lowest=-3):
    """Random tensors for the kernel's parameters, and their values by name."""
    random = np.random.default_rng(0)
    inputs, values = {}, {}
    for name, kind, dimensions in re.findall(r"(\w+): (\w+)\[(.*?)\]", source.split("->")[0]):
        shape = [int(sizes.get(size, size)) for size in dimensions.split(", ")]
        values[name] = random.integers(lowest, 4, shape).astype(np.float64)
        if kind == "u8":
            values[name] %= 256
        if kind not in BLOCKS:
            inputs[name] = values[name].astype(NUMPY_TYPES[kind])
            continue
        element, scale, length = astuple(BLOCKS[kind])
        scales = random.choice(SCALES[scale], [*shape[:-1], shape[-1] // length])
        inputs[f"{name}.elements"] = values[name].astype(NUMPY_TYPES[element])
        inputs[f"{name}.scales"] = scales.astype(NUMPY_TYPES[scale])
        values[name] *= scales.repeat(length, axis=-1)
    return inputs, values


def assert_gives(source, expected, target, *choices, numerics="promote", fixed=True, **sizes):
    """`expected` takes the parameters' values. Sizes that are not `fixed` come at run time."""
    # gfx1100 adds exactly only where no term is negative.
    inputs, values = inputs_for(source, sizes, 0 if target == "gfx1100" else -3)
    flags = [f"-D{name}={size}" for name, size in sizes.items() if fixed]
    results = run(source, inputs, *flags, *choices, on=f"sim:{target}", numerics=numerics)
    wanted = expected(**values)
    wanted = wanted if isinstance(wanted, dict) else {"c": wanted}
    assert results.keys() == wanted.keys()
    for name, got in results.items():
        rounded = wanted[name].astype(got.dtype).astype(np.float64)
        np.testing.assert_array_equal(got.astype(np.float64), rounded, name, strict=True)


def linear(left, right):
    result = "i32" if left in ("i8", "u8") else "f32"
    signature = f"(a: {left}[M, K], b: {right}[N, K]) -> (c: {result}[M, N])"
    return f"kernel k{signature} {{ return a @ transpose(b) }}"


def times_transposed(a, b):
    return a @ b.T


def schedule(source, target, *choices, **sizes):
    flags = [f"-D{name}={size}" for name, size in sizes.items()]
    return emitted(source, target, *flags, *choices, kind="schedule")


# Every row of the table of instructions, and every way of decoding an operand for one. After a `|`
# comes the instruction of a streamed product, if that is another, and then that of a narrow tile.
PAIRS = """
gfx90a   bf16        bf16        16x16x16bf16.1k
gfx90a   f16         f16         16x16x4f32
gfx90a   i8          i8          16x16x16i8
gfx90a   f32         bf16        16x16x4f32
gfx90a   f8e5m2      f16         16x16x4f32
gfx90a   f8e4m3fn    f16         16x16x4f32
gfx90a   f8e4m3fn    f8e5m2      16x16x16bf16.1k
gfx942   f8e4m3fnuz  f8e5m2fnuz  32x32x16.bf8.fp8|16x16x32.bf8.fp8
gfx942   f8e4m3fn    f8e4m3fnuz  32x32x8bf16.1k|16x16x16bf16.1k
gfx942   i8          i8          16x16x32.i8
gfx942   bf16        nvfp4       32x32x8bf16.1k|16x16x16bf16.1k
gfx942   f16         f16         32x32x8f16|16x16x16f16
gfx942   u8          i8          32x32x8bf16.1k|16x16x16bf16.1k
gfx942   f16         mxfp4       16x16x4f32
gfx950   bf16        mxfp6_e2m3  32x32x16.bf16|16x16x32.bf16
gfx950   f16         f16         32x32x16.f16|16x16x32.f16
gfx950   u8          u8          32x32x16.bf16|16x16x32.bf16
gfx950   i8          i8          16x16x64.i8
gfx950   f8e4m3fn    f8e5m2      mfma.scale
gfx950   mxfp6_e3m2  mxfp6_e2m3  mfma.scale
gfx950   mxfp8_e4m3  mxfp6_e3m2  mfma.scale
gfx950   f6e2m3fn    f4e2m1fn    mfma.scale
gfx950   mxfp4       mxfp4       mfma.scale
gfx950   mxfp8_e4m3  mxfp4       mfma.scale
gfx950   f4e2m1fn    mxfp8_e5m2  mfma.scale
gfx950   f8e4m3fnuz  f8e4m3fn    32x32x16.bf16|16x16x32.bf16
gfx1100  bf16        f8e4m3fn    16x16x16.bf16
gfx1100  f16         f16         16x16x16.f16
gfx1100  i8          i8          16x16x16.iu8
gfx1100  u8          i8          16x16x16.iu8
gfx1100  f32         f32         fma
gfx1201  f8e5m2      f8e4m3fn    16x16x16.fp8.bf8
gfx1201  mxfp4       bf16        16x16x16.bf16
gfx1201  f16         f16         16x16x16.f16
gfx1201  i8          i8          16x16x16.iu8
gfx1250  f8e5m2      f8e4m3fn    16x16x64.fp8.bf8
gfx1250  bf16        mxfp4       16x16x32.bf16
gfx1250  mxfp4       mxfp4       wmma.scale
gfx1250  mxfp8_e4m3  mxfp4       wmma.scale
gfx1250  mxfp6_e2m3  f8e5m2      wmma.scale
gfx1250  f16         f16         16x16x32.f16
gfx1250  i8          i8          16x16x64.iu8
sm_75    f16         nvfp4       m16n8k8
gfx1250  i8          u8          16x16x64.iu8
sm_75    u8          u8          m8n8k16.row.col.u8
sm_75    i8          i8          m8n8k16
sm_75    bf16        bf16        fma
sm_80    bf16        mxfp4       m16n8k16.row.col.bf16
sm_80    f16         f16         m16n8k16.row.col.f32.f32
sm_80    i8          i8          m16n8k32.row.col.s8
sm_80    u8          i8          m16n8k32.row.col.u8.s8
sm_80    f16         bf16        fma
sm_89    f8e4m3fn    f8e5m2      m16n8k32.row.col.f32.e4m3.e5m2
sm_89    f8e4m3fnuz  f8e4m3fnuz  m16n8k16.row.col.bf16
sm_90    f8e5m2      f8e4m3fn    m16n8k16.row.col.f32.f32
sm_90a   f8e5m2      f8e4m3fn    n64k32.f32.e5m2.e4m3|m16n8k16.row.col.f32.f32|n16k32.f32.e5m2.e4m3
sm_90a   bf16        mxfp8_e4m3  m64n64k16.f32.bf16.bf16|m16n8k16.row.col.bf16
sm_90a   f16         f16         m64n64k16.f32.f16.f16|m16n8k16.row.col.f32.f32
sm_90a   i8          i8          m64n64k32.s32.s8.s8|m16n8k32.row.col.s8
sm_90a   i8          u8          m64n64k32.s32.s8.u8|m16n8k32.row.col.s8.u8
sm_100a  f8e5m2      f8e4m3fn    kind::f8f6f4|m16n8k16.row.col.f32.f32|kind::f8f6f4
sm_100a  i8          u8          kind::i8|m16n8k32.row.col.s8.u8|kind::i8
sm_100a  mxfp8_e5m2  mxfp8_e4m3  kind::mxf8f6f4|m16n8k16.row.col.bf16|kind::mxf8f6f4
sm_100a  mxfp8_e4m3  mxfp4       kind::f16|m16n8k16.row.col.bf16|kind::f16
sm_120a  mxfp4       mxfp4       mxf4.scale.2x
sm_120a  nvfp4       nvfp4       mxf4nvf4.scale.4x
sm_120a  mxfp8_e4m3  mxfp4       mxf8f6f4.scale.1x.f32.e4m3.e2m1
sm_120a  mxfp6_e3m2  f8e5m2      mxf8f6f4.scale.1x.f32.e3m2.e5m2
sm_120a  nvfp4       mxfp4       m16n8k16.row.col.bf16
"""
FREE = "--choose=order=free"
# The rows, K, the choices, and what the schedule then says.
WAYS = {
    "staged": (67, 288, [], "stages="),
    "streamed": (11, 288, [FREE], "streamed"),
    "narrow": (19, 1024, [FREE, "--choose=tile_rows=16", "--choose=tile_columns=16"], "stages="),
}


@pytest.mark.parametrize(
    ("target", "left", "right", "instruction"), [x.split() for x in PAIRS.strip().splitlines()]
)
@pytest.mark.parametrize("way", WAYS)
def test_operand_types(target, left, right, instruction, way):
    rows, k, choices, pattern = WAYS[way]
    source, sizes = linear(left, right), {"M": rows, "N": 40, "K": k}
    plan = schedule(source, target, *choices, **sizes)
    instruction = instruction.split("|")[: list(WAYS).index(way) + 1][-1]
    assert re.search(rf"{re.escape(instruction)}\S* tile=.* {pattern}", plan)
    assert plan.count("launch") == 1
    assert_gives(source, times_transposed, target, *choices, **sizes)


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("sizes", [(259, 264, 72), (1, 8, 1048), (17, 35, 67), (20, 8, 0)], ids=str)
def test_sizes_at_run_time(target, sizes):
    """These take the largest tile, the variant for few rows, and the one for odd sizes."""
    sizes = dict(zip("MNK", sizes, strict=True))
    assert_gives(linear("bf16", "bf16"), times_transposed, target, fixed=False, **sizes)


@pytest.mark.parametrize(
    ("target", "kind", "tile"),
    [
        ("gfx942", "f8e4m3fnuz", "256x256"),
        ("gfx950", "f8e4m3fn", "256x256"),
        ("gfx950", "mxfp4", "256x256"),
        ("gfx1201", "i8", "128x128"),
        ("sm_75", "f32", "128x128"),
        ("sm_89", "f8e4m3fn", "128x128"),
        ("sm_90a", "f8e4m3fn", "128x256"),
        ("sm_90a", "mxfp4", "128x128"),
        ("sm_120a", "mxfp4", "128x128"),
    ],
)
def test_largest_tiles(target, kind, tile):
    source = linear(kind, kind).replace("K]", "288]")
    assert f"tile={tile}" in schedule(source, target).split("kernel")[1]
    assert_gives(source, times_transposed, target, fixed=False, M=131, N=272)


@pytest.mark.parametrize(
    ("left", "right", "k"),
    [("bf16", "bf16", 192), ("bf16", "bf16", 2048), ("f8e4m3fn", "mxfp4", 512), ("f32", "f32", 96)],
)
@pytest.mark.parametrize("rows", [3, 131])
def test_gfx950_loads_straight_into_shared_memory(left, right, k, rows):
    """Lines of 64 to 1,024 bytes, which the swizzle each treats in another way."""
    source = linear(left, right).replace("K]", f"{k}]").replace("N", "72")
    assert_gives(source, times_transposed, "gfx950", fixed=False, M=rows)
    code = emitted(source, "gfx950", f"-DM={rows}")
    steps = " ".join(re.findall(r"load_lds|vmcnt\(0\)|s_barrier|ds_read|ds_write", code))
    # One stage is read while the other is on its way, and only a barrier waits for that.
    assert "load_lds ds_read" in steps and "vmcnt(0) ds_read" not in steps


def test_gfx950_needs_whole_steps_for_that():
    assert "load_lds" not in emitted(linear("bf16", "bf16"), "gfx950", "-DK=200")


@pytest.mark.parametrize("target", ["gfx942", "sm_90a"])
@pytest.mark.parametrize("rows", [0, 16, 17, 65])
def test_one_variant_runs_at_any_number_of_rows(target, rows):
    """If two ran, the result would be added twice."""
    source = "kernel k(a: f16[M, 16], b: f16[16, 136], inout c: f32[M, 136]) { c = c + a @ b }"
    assert_gives(source, lambda a, b, c: c + a @ b, target, fixed=False, M=rows)


@pytest.mark.parametrize("target", ["gfx950", "sm_90a"])
def test_many_tiles_go_in_bands(target):
    assert_gives(linear("bf16", "bf16"), times_transposed, target, M=65, N=1020, K=16)


@pytest.mark.parametrize("target", ["gfx942", "sm_75", "sm_80"])
@pytest.mark.parametrize("rows", [1, 13])
def test_wide_decoded_weights_stream(target, rows):
    source = linear("f16", "f4e2m1fn")
    assert "x32x" in schedule(source, target, FREE, M=rows, N=8190, K=32)
    assert_gives(source, times_transposed, target, FREE, M=rows, N=8190, K=32)


def kernel(parameters, results, *body):
    return f"kernel k({parameters}) -> ({results}) {{\n" + "\n".join(body) + "\n}"


def bf16(x):
    return x.astype(NUMPY_TYPES["bf16"]).astype(np.float64)


def three_steps(a, b):
    for _ in range(3):
        a = np.clip(a @ b, -2, 2)
    return a


def quantized(a, b):
    return np.clip(a @ b.T, -6, 6)


def gathered(a, b, rows):
    return np.where(rows[:, None] >= 0, a[rows.astype(int)], 0) @ b.T


AB, C = "a: bf16[M, K], b: bf16[N, K]", "c: f32[M, N]"
PRODUCT = "a @ transpose(b)"
# The source, what it gives, and its launches.
PROGRAMS = {
    "plain": (kernel("a: f16[M, K], b: f16[K, N]", C, "return a @ b"), lambda a, b: a @ b, 1),
    "aligned columns": (
        kernel("a: f16[M, K], b: f16[K, K]", "c: f32[M, K]", "return a @ b"),
        lambda a, b: a @ b,
        1,
    ),
    "left transposed": (
        kernel("a: i8[K, M], b: i8[K, N]", "c: i32[M, N]", "return transpose(a) @ b"),
        lambda a, b: a.T @ b,
        1,
    ),
    "odd depth": (
        kernel("a: f8e5m2[M, 37], b: f4e2m1fn[N, 37]", C, f"return {PRODUCT}"),
        times_transposed,
        1,
    ),
    "batches": (
        kernel("a: bf16[2, 1, M, K], b: bf16[3, K, N]", "c: f32[2, 3, M, N]", "return a @ b"),
        lambda a, b: a @ b,
        1,
    ),
    "shared weights": (
        kernel("a: bf16[3, M, K], b: bf16[N, K]", "c: bf16[3, M, N]", f"return bf16({PRODUCT})"),
        times_transposed,
        1,
    ),
    "strided slices": (
        kernel("strided a: bf16[M, K], b: bf16[N, K]", C, "return a[:, 1:] @ transpose(b[:, :-1])"),
        lambda a, b: a[:, 1:] @ b[:, :-1].T,
        1,
    ),
    "computed operands": (
        kernel(
            "a: f32[M, K], b: i4[N, K], s: bf16[N, 1]",
            C,
            "return bf16(a + 1) @ transpose(bf16(b) * s)",
        ),
        lambda a, b, s: (a + 1) @ (b * s).T,
        1,
    ),
    "gathered rows": (
        kernel(
            "a: bf16[4, K], b: bf16[N, K], rows: i32[M]", C, "return gather(a, rows) @ transpose(b)"
        ),
        gathered,
        1,
    ),
    "epilogue": (
        kernel(
            f"{AB}, s: f32[M, 1], bias: bf16[N]",
            "c: bf16[M, N], sign: bool[M, N]",
            f"y = ({PRODUCT}) * s + bias",
            "return bf16(relu(y)), y < 0",
        ),
        lambda a, b, s, bias: {"c": np.maximum(y := a @ b.T * s + bias, 0), "sign": y < 0},
        1,
    ),
    "packed result": (
        kernel(
            "a: bf16[M, K], b: f4e2m1fn[N, K]",
            "c: f6e2m3fn[M, N]",
            f"return f6e2m3fn(clamp({PRODUCT}, -6, 6))",
        ),
        quantized,
        1,
    ),
    "transposed result": (
        kernel(AB, "c: f32[N, M]", f"return transpose({PRODUCT})"),
        lambda a, b: b @ a.T,
        1,
    ),
    "in place": (
        f"kernel k({AB}, inout {C}) {{ c = c + {PRODUCT} }}",
        lambda a, b, c: c + a @ b.T,
        1,
    ),
    "overwrites its operand": (
        "kernel k(inout c: bf16[M, K], b: bf16[K, K]) { c = bf16(c @ b) }",
        lambda c, b: c @ b,
        2,
    ),
    "gate": (
        kernel(f"{AB}, g: bf16[N, K]", C, f"return relu(a @ transpose(g)) * ({PRODUCT})"),
        lambda a, b, g: np.maximum(a @ g.T, 0) * (a @ b.T),
        1,
    ),
    "halves of one product": (
        kernel(AB, "c: f32[M, N // 2]", f"y = {PRODUCT}", "return y[:, ::2] * y[:, 1::2]"),
        lambda a, b: (a @ b[::2].T) * (a @ b[1::2].T),
        2,
    ),
    "reduced result": (
        kernel(AB, C, f"y = {PRODUCT}", "return y - max(y, axis=1, keepdims=true)"),
        lambda a, b: a @ b.T - (a @ b.T).max(axis=1, keepdims=True),
        {"many": 1, "few rows": 2},
    ),
    "reduced operand": (
        kernel(AB, C, "return (a - min(a, axis=1, keepdims=true)) @ transpose(b)"),
        lambda a, b: (a - a.min(axis=1, keepdims=True)) @ b.T,
        2,
    ),
    "chain": (
        kernel(AB, "c: f32[M, K]", f"return bf16({PRODUCT}) @ b"),
        lambda a, b: bf16(a @ b.T) @ b,
        2,
    ),
    "loop": (
        kernel(
            "a: bf16[M, K], b: bf16[K, K], steps: i32[3]",
            "c: bf16[M, K]",
            "for i in 0..sum(steps * 0 + 1) { a = bf16(clamp(a @ b, -2, 2)) }",
            "return a",
        ),
        lambda a, b, steps: three_steps(a, b),
        None,
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize(
    ("target", "rows", "numerics"),
    [
        ("gfx942", 70, "promote"),
        ("gfx1100", 33, "strict"),
        ("sm_80", 33, "promote"),
        ("sm_90a", 70, "strict"),
        ("gfx950", 5, "strict"),
        ("sm_89", 5, "promote"),
        ("gfx1201", 7, "promote"),
    ],
)
def test_programs(name, target, rows, numerics):
    source, expected, launches = PROGRAMS[name]
    sizes = {"M": rows, "N": 76, "K": 80}
    sizes = {size: value for size, value in sizes.items() if re.search(rf"\b{size}\b", source)}
    choices = [FREE] if rows == 5 else []
    assert_gives(source, expected, target, *choices, numerics=numerics, **sizes)
    if isinstance(launches, dict):
        launches = launches["few rows" if rows <= 16 else "many"]
    if launches and "strided" not in source:
        assert schedule(source, target, *choices, **sizes).count("launch") == launches


@pytest.mark.parametrize(
    ("target", "left"),
    [("gfx942", "bf16"), ("gfx942", "f16"), ("sm_80", "f16"), ("sm_90a", "bf16"), ("gfx950", "i8")],
)
@pytest.mark.parametrize(
    "elements",
    [
        "q",
        "bitcast(q, i4)",
        "i8(q) - 8",
        "i8(q) - 127",
        "i8(q) - i8(z)",
        "i8(q) - i8(wide)",
        "u8(q) - u8(z)",
    ],
)
def test_nibbles_and_their_zero_points(target, left, elements):
    """The last two wrap for some zero points."""
    scaled = "from_blocks(a, s)" if left == "i8" else "a"
    source = kernel(
        f"a: {left}[9, 256], s: f32[9, 2], q: u4[40, 256], z: u4[40, 1], wide: u8[40, 1], "
        "t: f16[40, 4]",
        "c: f32[9, 40]",
        f"return {scaled} @ transpose(from_blocks({elements}, t))",
    )
    stc("check", "-", "--device=sim", f"--target={target}", source=source)


SMALL = "a: bf16[M, 48], b: bf16[40, 48]"
# These go through `stc check`, with its special values and its empty and odd sizes.
CHECKED = {
    "vector": kernel("v: f16[48], b: f16[48, N]", "c: f32[N]", "return v @ b"),
    "square": kernel("a: bf16[M, K]", "c: f32[M, M]", "return a @ transpose(a)"),
    "scattered": kernel(
        f"{SMALL}, d: f32[64, 40], i: i32[M]", "c: f32[64, 40]", f"return scatter(d, i, {PRODUCT})"
    ),
    "concatenated": kernel(SMALL, "c: f32[M, 88]", f"return concat([{PRODUCT}, f32(a)], axis=1)"),
    "bytes across rows": kernel(
        "a: bf16[M, 48], b: bf16[37, 48]", "c: i4[M, 37]", f"return i4({PRODUCT})"
    ),
    "quantized on both sides": kernel(
        "a: bf16[M, 64], b: bf16[32, 64]",
        "c: mxfp4[M, 32]",
        "return mxfp4(mxfp8_e4m3(a) @ transpose(mxfp4(b)))",
    ),
    "two depths": kernel(
        f"{SMALL}, e: f16[M, 32], f: f16[32, 40]", "c: f32[M, 40]", f"return {PRODUCT} + e @ f"
    ),
    "attention": kernel(
        "q: bf16[B, S, 2, 16], k: bf16[B, S, 2, 16]",
        "c: f32[B, 2, S, 16]",
        "x = transpose(q, [0, 2, 1, 3]); y = transpose(k, [0, 2, 1, 3])",
        "return bf16(softmax(x @ transpose(y))) @ y",
    ),
}


@pytest.mark.parametrize("target", ["gfx950", "sm_90a"])
@pytest.mark.parametrize("name", CHECKED)
def test_passes_check(name, target):
    stc("check", "-", "--device=sim", f"--target={target}", "--elements=2000", source=CHECKED[name])


# One side is copied and the other passes through registers, around a branch or a loop in the step.
BRANCHING = {
    "leaves": kernel(
        "a: bf16[130, 512], b: bf16[512, 1024]",
        "c: f32[130, 8]",
        "return max(reshape(a @ b, [130, 8, 128]), axis=2)",
    ),
    "fma": kernel("a: f32[5, 96], b: f32[96, 32]", "c: f32[5, 32]", "return softmax(a @ b)"),
    "idle waves": kernel(
        "a: f32[1, 256], b: f32[2048, 256]", "c: f32[1, 2048]", f"return {PRODUCT}"
    ),
}


@pytest.mark.parametrize("name", BRANCHING)
def test_a_branch_in_a_step_takes_no_barrier_and_hides_no_copy(name):
    source = BRANCHING[name]
    loop = emitted(source, "sm_80", kind="tile").split("ahead=")[1].rsplit("yield", 1)[0]
    assert loop.count("barrier") == 1
    inputs, _ = inputs_for(source, {})
    check(source, inputs, on="sim:sm_80")


@pytest.mark.parametrize("target", targets())
@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_pass_check(name, target):
    """Each with few rows and with many, and in both modes."""
    sizes = EXAMPLE_SIZES.get(name, ["-DN=44", "-DK=160"])
    for rows, numerics in zip((19, 3), MODES, strict=True):
        flags = [f"-DM={rows}", f"--numerics={numerics}", "--device=sim", f"--target={target}"]
        stc("check", ROOT / "examples" / f"{name}.st", *flags, *sizes)


@pytest.mark.parametrize("target", targets())
def test_machine_code(target, tmp_path):
    """The simulator stops before instruction selection, so each instruction is compiled here."""
    pairs = [line.split()[1:3] for line in PAIRS.splitlines() if line.startswith(target + " ")]
    kernels = [
        linear(left, right)
        .replace("kernel k", f"kernel k{rows}_{left}_{right}")
        .replace("[M", f"[{rows}")
        for left, right in pairs or [("bf16", "bf16"), ("fp8", "fp8")]
        for rows in (11, 67)
    ]
    code, _ = compiled("\n".join(kernels), target, "-DN=64", "-DK=512")
    (path := tmp_path / "code").write_bytes(code)
    if target.startswith("gfx"):
        command, faults = ["llvm-objdump-22", "-d", path], r"<unknown>|\.long|scratch_"
    else:
        command = [CUDA_TOOLS / "ptxas", "-v", f"-arch={target}", path, "-o", tmp_path / "cubin"]
        faults = r"serialized|injected|[1-9]\d* bytes spill"
    assert not re.search(faults, tool(*command))
