"""How the operands of attention reach NVIDIA's instructions, none of which may change a bit."""

import re

import numpy as np
import pytest
from gpu.rows import Row
from support.arrays import NUMPY_TYPES, assert_same_bits, check, run
from support.command import emitted

from ptx.products import ASYNC, plans

WIDE = {"sm_90a": "wgmma.", "sm_100a": "tcgen05."}


def normal(shape, keys="qkv", kind="bf16"):
    rng = np.random.default_rng(0)
    return {key: rng.normal(size=shape).astype(NUMPY_TYPES[kind]) for key in keys}


def ops(source, target, *flags):
    """Of the first launch."""
    launch = emitted(source, target, *flags, kind="tile").split("\nlaunch ")[1]
    return re.findall(r"^ +(?:.* = )?(\w+) ", launch, re.M)


def attention(shape, view, kind="bf16"):
    return f"""kernel k(q: {kind}[B, 2, S, D], k: {kind}[{shape}], v: {kind}[{shape}])
        -> (o: f32[B, 2, S, D]) {{
      o, lse = attend(q @ transpose({view.format("k")}) * 0.2, {view.format("v")})
      return o
    }}"""


@pytest.mark.parametrize("target", ASYNC)
@pytest.mark.parametrize("on", ["ptx", "sim"])
def test_a_chain_has_the_same_bits_by_any_instruction(target, on):
    source, inputs = Row("attention/soft_cap").path.read_text(), normal((1, 150, 128))
    results = []
    for name, choices in [
        ("mma.", "tile_rows=16"),
        (WIDE[target], "tile_rows=64 stages=1"),
        (WIDE[target], "tile_rows=128"),
        (WIDE[target], "tile_rows=128 loads=threads"),
        (WIDE[target], "tile_rows=64 stages=3 pipeline=uniform"),
    ]:
        flags = [f"--choose={choice}" for choice in choices.split()]
        assert all(plan.startswith(name) for plan in plans(source, target, *flags))
        results.append(run(source, inputs, *flags, on=f"{on}:{target}")["o"])
        assert_same_bits(results[-1], results[0])


@pytest.mark.parametrize("target", ASYNC)
@pytest.mark.parametrize(
    ("shape", "view", "width", "transfers"),
    [
        ("B, 2, S, D", "{}", 128, True),
        ("B, S, 2, D", "transpose({}, [0, 2, 1, 3])", 64, True),
        ("B, 2, S, 192", "{}[:, :, :, 64:128]", 64, True),
        # These rows do not start at a multiple of 128 bytes.
        ("B, 2, S, 96", "{}[:, :, :, 32:]", 64, False),
        ("B, 2, S, D", "{}", 80, False),
    ],
)
def test_layouts_of_keys(shape, view, width, transfers, target):
    """The keys end within a tile, and what follows them in memory is another sequence's NaN."""
    source, flag = attention(shape, view), f"-DD={width}"
    assert ("transfer" in ops(source, target, flag)) == transfers
    sizes = {"B": 2, "S": 70, "D": width}
    inputs = normal((2, 2, 70, width), "q") | normal(eval(shape, sizes), "kv")
    inputs["k"][1] = inputs["v"][1] = np.nan
    check(source, inputs, flag, on=f"ptx:{target}")


def test_sums_stay_in_tensor_memory_through_rescales_and_leaves():
    source = attention("B, 2, S, D", "{}", "f16")
    own = ops(source, "sm_100a", "-DD=64")
    # Before the loop, and in the branch that rescales.
    assert own.count("deposit") == 2
    inputs = normal((1, 2, 330, 64), kind="f16")
    # Each tile of keys then has larger scores than the last.
    inputs["k"] *= np.linspace(1, 30, 330, dtype=np.float16)[:, None]
    for on in ("ptx", "sim"):
        check(source, inputs, "-DD=64", on=f"{on}:sm_100a")


@pytest.mark.parametrize("rows", [4, 32, 24])
def test_few_rows_may_be_more_than_a_tile_has(rows):
    source = f"""kernel k(q: bf16[{rows}, 64], k: bf16[S, 64], v: bf16[S, 512])
        -> (o: f32[{rows}, 512]) {{
      o, lse = attend(q @ transpose(k) * 0.1, v)
      return o
    }}"""
    inputs = normal((rows, 64), "q") | normal((70, 64), "k") | normal((70, 512), "v")
    check(source, inputs, "--choose=tile_rows=16", on="ptx:sm_80")


@pytest.mark.parametrize("target", ["sm_80", *ASYNC])
@pytest.mark.parametrize("width", [128, 256])
def test_sums_that_wait_in_shared_memory_come_back(width, target):
    """A hidden infinity sends a workgroup through the loops that park them, over two leaves."""
    source = """kernel k(q: bf16[40, D], k: bf16[S, D], v: bf16[S, D]) -> (o: f32[40, D]) {
      o, lse = attend(where(iota(S) <= iota(40)[:, None] + 290, q @ transpose(k) * 0.1, -inf), v)
      return o
    }"""
    flag = f"-DD={width}"
    is_parked = re.search(r"shared #\d+ : f32", emitted(source, target, flag, kind="tile"))
    assert is_parked or (width, target) == (256, "sm_80")
    inputs = normal((40, width), "q") | normal((330, width), "kv")
    clean = run(source, inputs, flag, on=f"ptx:{target}")["o"].copy()
    inputs["v"][320, 5] = np.inf
    o = run(source, inputs, flag, on=f"ptx:{target}")["o"]
    clean[30:, 5] = np.inf
    assert_same_bits(o, clean)


def test_a_loop_whose_only_product_stays_in_tensor_memory_awaits_it():
    """The keys are one tile, so their scores leave the loop."""
    source = """kernel k(q: bf16[70, 64], k: bf16[40, 64], v: bf16[40, 64], n: i32)
        -> (o: f32[70, 64]) {
      o, lse = attend(where(iota(40) >= n, q @ transpose(k), -inf), v)
      return o
    }"""
    inputs = normal((70, 64), "q") | normal((40, 64), "kv") | {"n": np.int32(3)}
    check(source, inputs, "--choose=stages=3", on="ptx:sm_100a")
