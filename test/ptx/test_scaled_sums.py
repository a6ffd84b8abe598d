"""Products whose sums are scaled block by block, where the instruction reads shared memory."""

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_bits, run
from support.command import ROOT, emitted

from ptx.products import ASYNC, exact, plans, whole

SOURCE = """kernel k(a: {}[M, {}], q: u4[{n}, {k}], z: u4[{n}, {k} // 128], s: f32[{n}, {k} // 128])
    -> (c: f32[M, {n}]) {{
  centered = i8(q) - i8(z)[:, iota({k}) // 128]
  return a[:, {}:{}] @ transpose(from_blocks(centered, s))
}}"""


def weights(n, k):
    random = np.random.default_rng(0)
    q, z = random.integers(0, 16, (n, k)), random.integers(0, 16, (n, k // 128))
    s = random.choice([-0.5, 1, 3], z.shape).astype(np.float32)
    inputs = {"q": q.astype(NUMPY_TYPES["u4"]), "z": z.astype(NUMPY_TYPES["u4"]), "s": s}
    return inputs, (q - z.repeat(128, 1)) * s.repeat(128, 1)


@pytest.mark.parametrize("on", ["sim", "ptx"])
@pytest.mark.parametrize("target", ASYNC)
@pytest.mark.parametrize(
    ("kind", "pitch", "first", "load"),
    [("bf16", 640, 0, "by TMA"), ("f16", 768, 64, "by TMA"), ("bf16", 768, 8, "copied")],
)
def test_a_step_is_a_whole_block(kind, pitch, first, load, target, on):
    source = SOURCE.format(kind, pitch, first, first + 640, n=96, k=640)
    assert any(
        "x128 waves" in plan and f": {kind} {load}" in plan for plan in plans(source, target)
    )
    a, (inputs, b) = whole(kind, 70, pitch), weights(96, 640)
    got = run(source, inputs | {"a": a}, on=f"{on}:{target}")["c"]
    assert_same_bits(got, exact(a[:, first : first + 640], b))


@pytest.mark.parametrize("target", ASYNC)
def test_a_row_has_the_same_bits_among_any_number(target):
    source, (inputs, _) = SOURCE.format("bf16", 1024, 0, 1024, n=520, k=1024), weights(520, 1024)
    a = np.random.default_rng(1).normal(size=(300, 1024)).astype(NUMPY_TYPES["bf16"])
    many, *others = (
        run(source, inputs | {"a": a[:rows]}, on=f"sim:{target}")["c"] for rows in (300, 40, 1)
    )
    for few in others:
        assert_same_bits(few, many[: len(few)])


def test_no_barrier_holds_warpgroups_that_scale_their_own_rows():
    source = (ROOT / "examples/gemm_block_fp8.st").read_text()
    program = emitted(source, "sm_90a", "-DM=4096", kind="tile")
    assert "barrier" not in program.split("producer do")[1]
