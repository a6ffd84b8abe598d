"""What each chip's matrix instructions do to small terms and subnormals, and the choices there."""

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, check, run
from support.command import emitted, stc, targets
from test_matmul import linear


@pytest.mark.parametrize("target", ["sm_89", "sm_90a"])
@pytest.mark.parametrize("rows", [2, 32])
def test_fp8_sums_keep_small_terms(target, rows):
    """In a sum of 13 bits, 2^16 would swallow every 1 after it, not just those of its own 128."""
    a = np.ones((rows, 2048), NUMPY_TYPES["f8e4m3fn"])
    a[:, :128] = 0
    a[:, 0] = 256
    source, sizes = linear("fp8", "fp8"), [f"-DM={rows}", f"-DN={rows * 8}", "-DK=2048"]
    c = run(source, {"a": a, "b": a.repeat(8, axis=0)}, *sizes, on=f"sim:{target}")["c"]
    assert (c == 2**16 + 2048 - 128).all()


@pytest.mark.parametrize("target", ["gfx942", "gfx1201", "sm_90a"])
def test_f32_keeps_all_its_bits(target):
    a = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32)
    inputs, sizes = {"a": a, "b": np.eye(32, dtype=np.float32)}, ["-DM=32", "-DN=32", "-DK=32"]
    assert np.array_equal(run(linear("f32", "f32"), inputs, *sizes, on=f"sim:{target}")["c"], a)


FLUSH = "--choose=subnormals=flush"


def sums_of(kind, a, b, target, *flags, rows=16):
    """Each row of the left side is `a`, and each column of the right is `b`."""
    inputs = {"a": np.tile(a, (rows, 1)), "b": np.tile(b, (32, 1))}
    inputs = {name: x.astype(NUMPY_TYPES[kind]) for name, x in inputs.items()}
    flags = [f"-DM={rows}", "-DN=32", f"-DK={len(a)}", *flags]
    check(linear(kind, kind), inputs, *flags, on=f"sim:{target}")
    return set(run(linear(kind, kind), inputs, *flags, on=f"sim:{target}")["c"].flat)


@pytest.mark.parametrize("target", targets())
@pytest.mark.parametrize("rows", [16, 17])
def test_subnormal_f16_operands_are_kept(target, rows):
    assert sums_of("f16", [2**-20] * 32, [1024] * 32, target, rows=rows) == {2**-5}


@pytest.mark.parametrize(("target", "result"), [("gfx90a", 0), ("gfx942", 2**-5)])
def test_only_gfx90a_flushes_when_it_may(target, result):
    assert sums_of("f16", [2**-20] * 32, [1024] * 32, target, FLUSH) == {result}


@pytest.mark.parametrize("left", ["f16", "f8e4m3fn"])
@pytest.mark.parametrize("rows", [11, 67])
def test_flushing_takes_the_f16_instruction(left, rows):
    source, flags = linear(left, "f16"), [FLUSH, f"-DM={rows}", "-DN=40", "-DK=96"]
    assert "16x16x16f16" in emitted(source, "gfx90a", *flags, kind="asm")
    stc("check", "-", "--device=sim", "--target=gfx90a", *flags, source=source)


def test_explain_lists_the_choices():
    flags, source = ["-", "--target=gfx90a", "--explain", "-o", "/dev/null"], linear("f16", "f16")
    flags += ["-DM=16", "-DN=16", "-DK=16"]
    assert "subnormals     keep (or flush)\n" in stc(*flags, source=source).stdout
    assert "subnormals     flush (or keep)\n" in stc(*flags, FLUSH, source=source).stdout


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("subnormals", "--choose needs NAME=VALUE or @FILE, not 'subnormals'"),
        ("subnormal=flush", "unknown --choose 'subnormal'; did you mean 'subnormals'?"),
        ("subnormals=zero", "unknown --choose subnormals 'zero'\nchoices: keep flush"),
    ],
)
def test_a_wrong_choice_is_named(choice, message):
    assert message in stc("-", "--target=gfx90a", "--choose", choice, source="", status=2).stderr


@pytest.mark.parametrize(("target", "result"), [("gfx90a", 0), ("gfx1100", 0), ("gfx1201", 2**-25)])
def test_two_chips_flush_subnormal_bf16_operands(target, result):
    assert sums_of("bf16", [2**-130] * 32, [2.0**100] * 32, target) == {result}


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        # -1 is inverted, not negated, so it counts one unit of 2^-24 more. Then -0 counts one.
        ([1, 1], [1, -1], -(2**-24)),
        ([1, -0.0], [1, 1], 1 - 2**-24),
        # The unit follows the operands' exponents, and a subnormal has that of 2^-14.
        ([2**-24, -(2**-24)], [1, 1], -(2**-38)),
        ([1, 3 * 2**-14], [1, 2**-11], 1),
    ],
)
def test_gfx1100_errs_on_small_sums_and_check_allows_it(a, b, result):
    """The terms come last, so that no step of zeros follows them."""
    assert sums_of("f16", [0] * 30 + a, [0] * 30 + b, "gfx1100") == {result}


def test_check_allows_gfx1100_to_err_near_the_largest_float():
    source = "kernel k(a: bf16[16, 32], b: bf16[32, 16]) -> (y: f32[16, 16]) { return a @ b }"
    a, b = (np.zeros(shape, NUMPY_TYPES["bf16"]) for shape in ((16, 32), (32, 16)))
    a[:, -3:], b[-3:] = [2.0**126, 2.0**127, -(2.0**126)], 1
    check(source, {"a": a, "b": b}, on="sim:gfx1100")


@pytest.mark.parametrize("flags", [[], [FLUSH]])
def test_gfx90a_keeps_a_small_f8e5m2(flags):
    source = "kernel k(a: f16[32, 32], b: f8e5m2[32, 32]) -> (y: f32[32, 32]) { return a @ b }"
    a, b = np.full((32, 32), 1024, np.float16), np.full((32, 32), 2**-15, NUMPY_TYPES["f8e5m2"])
    assert (run(source, {"a": a, "b": b}, *flags, on="sim:gfx90a")["y"] == 1).all()
