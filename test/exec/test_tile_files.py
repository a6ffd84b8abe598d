"""Tile programs as text, the dumps below the four passes, and the choices."""

import random
import re

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_results, run
from support.command import ROOT, emitted, stc

EXAMPLES = sorted((ROOT / "examples").glob("*.st"))
TARGETS = ["gfx942", "sm_90a", "gfx950", "sm_120a", "gfx1100"]
BACKEND_PASSES = [
    "cut-leaves",
    "fold-batches",
    *(f"lower-{what}" for what in ("scatters", "reductions", "movement")),
    "tile-normalized-products",
    "lower-arithmetic",
    "unroll-loops",
]
BACKEND_PASSES += ["plan", "reside", "specialize", "pipeline", "place", "synchronize"]
# It has a product in a loop, a reduction across waves, a scatter, a constant and two variants.
MIXED = """
kernel k(x: bf16[M, 64], w: bf16[2, 64, 64], i: i32[M], s: f32, z: i32[M, N])
    -> (y: f32[M, 64], t: i32[M]) {
  y = f32(x) * s + f32(iota(64) % 3)
  for j in 0..2 { y = bf16(y) @ w[j] }
  return y, scatter(i, i, sum(z, axis=1))
}"""


def mixed_inputs():
    rng = np.random.default_rng(0)
    small = {"x": (70, 64), "w": (2, 64, 64)}
    inputs = {n: rng.integers(-1, 2, s).astype(NUMPY_TYPES["bf16"]) for n, s in small.items()}
    inputs["i"] = rng.integers(0, 70, 70, np.int32)
    return inputs | {"s": np.float32(2), "z": rng.integers(-9, 9, (70, 2100), np.int32)}


@pytest.mark.parametrize(
    ("number", "path"), list(enumerate(EXAMPLES)), ids=[p.stem for p in EXAMPLES]
)
def test_an_example_compiles_to_the_same_code_from_its_tile_file(number, path):
    source, target = path.read_text(), TARGETS[number % len(TARGETS)]
    tiles = emitted(source, target, kind="tile")
    assert emitted(tiles, target, kind="tile") == tiles
    assert emitted(tiles, target, kind="llvm") == emitted(source, target, kind="llvm")


@pytest.mark.parametrize("target", ["gfx942", "sm_90a"])
def test_every_dump_runs(target):
    flags = f"--target={target}", "--emit=tile", "-o", "/dev/null", "-print-after-all"
    parts = re.split(r"// \*\*\* IR Dump After (\S+) \*\*\*", stc("-", *flags, source=MIXED).stderr)
    dumps = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert list(dumps)[4:] == BACKEND_PASSES
    inputs = mixed_inputs()
    expected = run(MIXED, inputs)
    for name in BACKEND_PASSES:
        assert_same_results(run(dumps[name], inputs, on=f"sim:{target}"), expected)
        assert_same_results(run(dumps[name], inputs), expected)


def test_a_damaged_tile_file_is_an_error_and_no_crash():
    source = (ROOT / "test" / "golden" / "tile" / "chain.st").read_text()
    head, tiles = emitted(source, "sm_80", kind="tile").split("\ntiles ")
    words = re.split(r"(\w+)", tiles)
    rng, refused = random.Random(0), 0
    for _ in range(150):
        changed = list(words)
        changed[rng.randrange(1, len(words), 2)] = rng.choice(words[1::2])
        text = f"{head}\ntiles {''.join(changed)}"
        done = stc("-", "--emit=llvm", "-o", "/dev/null", source=text, status=None)
        assert done.returncode in (0, 1), done.stderr + text
        refused += done.returncode
    assert refused > 75


@pytest.mark.parametrize("target", ["gfx942", "gfx1201", "sm_80", "sm_90a"])
@pytest.mark.parametrize(
    "choices",
    [
        "tile_rows=128 tile_columns=256 stages=1",
        "tile_rows=256 stages=2",
        "tile_columns=128 stages=4",
    ],
)
def test_a_choice_changes_the_code_and_no_bit(choices, target):
    source = """kernel k(a: bf16[70, 320], b: bf16[320, 320]) -> (y: f32[70, 5], z: f32[70, 320]) {
      z = full([70, 320], f32(0))
      for j in 0..5 { z += a[:, j * 64:(j + 1) * 64] @ b[j * 64:(j + 1) * 64] }
      return sum(reshape(a @ transpose(b), [70, 5, 64]), axis=2), z
    }"""
    rng = np.random.default_rng(0)
    shapes = {"a": (70, 320), "b": (320, 320)}
    inputs = {n: rng.normal(size=s).astype(NUMPY_TYPES["bf16"]) for n, s in shapes.items()}
    flags = [f"--choose={choice}" for choice in choices.split()]
    assert emitted(source, target, *flags, kind="tile") != emitted(source, target, kind="tile")
    on = f"sim:{target}"
    assert_same_results(run(source, inputs, *flags, on=on), run(source, inputs, on=on))
