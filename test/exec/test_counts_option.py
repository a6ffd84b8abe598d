"""`stc run --counts`, against what the programs must execute."""

import json

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, run
from support.command import stc, targets


def counts_of(source, inputs, target, folder):
    run(source, inputs, "--counts", str(folder / "counts.json"), on=f"sim:{target}")
    return json.loads((folder / "counts.json").read_text())


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
def test_a_row_is_read_once_and_shared_memory_is_not_counted(target, tmp_path):
    source = "kernel k(x: f32[M, 8192]) -> (y: bf16[M, 8192]) { return bf16(softmax(x)) }"
    assert counts_of(source, {"x": np.ones((3, 8192), np.float32)}, target, tmp_path) == {
        "launches": 1,
        "bytes_read": 3 * 8192 * 4,
        "bytes_written": 3 * 8192 * 2,
        "multiply_adds": 0,
    }


def test_only_the_launches_that_run_count(tmp_path):
    source = "kernel k(x: f32[N]) -> (y: f32[N]) { return x / max(x) }"
    launches = [
        counts_of(source, {"x": np.ones(n, np.float32)}, "gfx942", tmp_path)["launches"]
        for n in (0, 65536)
    ]
    assert launches[0] < launches[1] == 3


@pytest.mark.parametrize("target", targets())
def test_whole_tiles_take_the_products_own_multiply_adds(target, tmp_path):
    source = """kernel k(a: i8[128, 256], b: i8[64, 256]) -> (y: i32[128, 64]) {
      return a @ transpose(b)
    }"""
    a = np.ones((128, 256), NUMPY_TYPES["i8"])
    counts = counts_of(source, {"a": a, "b": a[:64]}, target, tmp_path)
    assert (counts["multiply_adds"], counts["bytes_written"]) == (128 * 64 * 256, 128 * 64 * 4)
    assert counts["bytes_read"] >= (128 + 64) * 256


def test_only_the_simulator_counts_and_no_input_is_overwritten(tmp_path):
    (tmp_path / "k.st").write_text("kernel k(x: f32) -> (y: f32) { return x }")
    command = "run", "k.st", "--input", "x=1", "--counts"
    assert "needs --device=sim" in stc(*command, "c.json", cwd=tmp_path, status=2).stderr
    simulated = "--device=sim", "--target=gfx942"
    assert "is the input" in stc(*command, "k.st", *simulated, cwd=tmp_path, status=2).stderr
