"""Producer warps and persistent workgroups, on sm_90a."""

import json
import re

import numpy as np
import pytest
from bench.machine_code import CUDA_TOOLS
from gpu.rows import Row
from support.arrays import NUMPY_TYPES, assert_same_bits, run
from support.command import compiled, emitted, stc, tool

from ptx.products import exact, product, whole

PIPELINES = ["persistent", "producer", "uniform"]
SCALED = """kernel k(a: f8e4m3fn[M, 384], s: f32[M, 3], b: f8e4m3fn[96, 384]) -> (c: f32[M, 96]) {
  return from_blocks(a, s) @ transpose(b)
}"""


def first_launch(source, folder, *flags):
    stc("-", "--target=sm_90a", "-o", folder / "k", *flags, source=source)
    return json.loads((folder / "k.json").read_text())["kernels"][0]["launches"][0]


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_the_manifest_says_who_runs(pipeline, tmp_path):
    launch = first_launch(product("bf16"), tmp_path, f"--choose=pipeline={pipeline}")
    assert launch["block"][0] == (256 if pipeline == "uniform" else 384)
    assert launch.get("persistent") == (1 if pipeline == "persistent" else None)


def test_tiles_that_all_run_at_once_are_not_persistent(tmp_path):
    assert "persistent" not in first_launch(product("bf16"), tmp_path, "-DM=256")


@pytest.mark.parametrize("on", ["ptx", "sim"])
@pytest.mark.parametrize(("rows", "stages", "k"), [(128, 4, 400), (64, 3, 400), (128, 2, 96)])
def test_a_stage_goes_on_from_tile_to_tile(rows, stages, k, on):
    """Each workgroup has several tiles, whose steps are no multiple of the stages."""
    a, b = whole("bf16", 7 * rows + 3, k), whole("bf16", 96, k)
    tile = f"--choose=tile_rows={rows}", "--choose=tile_columns=64", f"--choose=stages={stages}"
    c = run(product("bf16", k=k), {"a": a, "b": b}, *tile, on=f"{on}:sm_90a")["c"]
    assert_same_bits(c, exact(a, b))


@pytest.mark.parametrize("k", [0, 64, 320])
def test_a_run_time_k_may_be_shorter_than_the_pipeline(k):
    a, b = whole("bf16", 900, k), whole("bf16", 96, k)
    source = product("bf16", k="K * 64")
    assert "grid" in emitted(source, "sm_90a", kind="tile")
    assert_same_bits(run(source, {"a": a, "b": b}, on="ptx:sm_90a")["c"], exact(a, b))


def test_no_pipeline_changes_a_bit_where_threads_stage_the_scales():
    rng = np.random.default_rng(0)
    inputs = {
        "a": rng.normal(size=(520, 384)).astype(NUMPY_TYPES["f8e4m3fn"]),
        "b": rng.normal(size=(96, 384)).astype(NUMPY_TYPES["f8e4m3fn"]),
        "s": rng.normal(size=(520, 3)).astype(np.float32),
    }
    assert "producer" in emitted(SCALED, "sm_90a", kind="tile")
    for on in ("ptx:sm_90a", "sim:sm_90a"):
        first, *others = (run(SCALED, inputs, f"--choose=pipeline={x}", on=on) for x in PIPELINES)
        for other in others:
            assert_same_bits(other["c"], first["c"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r" +arrive .*\n", "", "does not complete"),
        # A stage is given up while its product may still read it.
        (r"\(\$\w+ \+ 3\) % 4\] if \((\$\w+) - 1\)", r"\1 % 4]", "a wgmma may still read"),
    ],
)
def test_the_simulator_finds_a_wrong_arrival(old, new, message):
    text = emitted(product("bf16", k=640), "sm_90a", "-DM=128", "--choose=stages=4", kind="tile")
    changed, count = re.subn(old, new, text)
    assert count == 1
    with pytest.raises(AssertionError, match=message):
        run(changed, {"a": whole("bf16", 128, 640), "b": whole("bf16", 96, 640)}, on="sim:sm_90a")


@pytest.mark.parametrize("name", ["gemm_bf16", "gemm_int4", "attention_prefill"])
def test_the_registers_that_are_handed_on_exist(name, tmp_path):
    """With fewer at the launch than were reckoned with, `setmaxnreg` would wait for ever."""
    ptx = compiled(Row(name).path.read_text(), "sm_90a")[0]
    (tmp_path / "k.ptx").write_bytes(ptx)
    report = tool(CUDA_TOOLS / "ptxas", "-v", "-arch=sm_90a", tmp_path / "k.ptx", "-o", "/dev/null")
    assert not re.search("warning|Performance Loss", report)
    used = dict(re.findall(r"entry function '(\S+)'.*?Used (\d+) registers", report, re.S))
    entries = [entry for entry in ptx.decode().split(".entry ") if "setmaxnreg" in entry]
    assert entries
    for entry in entries:
        threads, more, fewer = (
            int(re.search(rf"{word}\s+(\d+)", entry)[1])
            for word in ("reqntid", r"setmaxnreg\.inc\S+", r"setmaxnreg\.dec\S+")
        )
        assert more * (threads - 128) + fewer * 128 <= int(used[entry.split("(")[0]]) * threads
