"""The PTX that stc writes, launched as its manifest says."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from bench.machine_code import CUDA_TOOLS
from fuzz.trial import Trial
from gpu.rows import Row, examples
from support.arrays import assert_same_bits, check, run
from support.cases import load_cases
from support.command import EXECUTED, ROOT, executing, stc, tool

from ptx.products import ASYNC, exact, plans, product, whole

# Smaller constants, to keep the executor quick.
SMALL = {"HEADS": 4, "KV_HEADS": 1, "N": 256, "K": 384, "HIDDEN": 128, "E": 4, "TOP": 2, "D": 128}


def in_turn(items):
    """Each with one of the targets. docs/ptx-executor.md has the commands that take them all."""
    return [(item, EXECUTED[i % len(EXECUTED)]) for i, item in enumerate(items)]


@pytest.mark.parametrize(
    ("case", "target"), in_turn(load_cases(ROOT / "test/exec")), ids=lambda x: getattr(x, "name", x)
)
def test_case(case, target):
    for numerics in case.modes():
        assert case.differences(f"ptx:{target}", numerics) == {}, numerics


@pytest.mark.parametrize(("name", "target"), in_turn(examples()[::3]))
def test_example(name, target):
    source = Row(name).path.read_text()
    flags = [f"-D{key}={size}" for key, size in SMALL.items() if f"const {key} " in source]
    stc(
        "check", "-", "--device=ptx", f"--target={target}", "--elements=2000", *flags, source=source
    )


def test_any_of_the_values_of_a_repeated_index_may_win_even_a_nan():
    source = """kernel k(x: f32[M, 4096], slots: i32[M], inout c: f32[2, 64, 64]) {
      c = reshape(scatter(reshape(c, [2, 4096]), slots, x), shape(c))
    }"""
    x = np.ones((64, 4096), np.float32)
    x[:32] = np.nan
    inputs = {"x": x, "slots": np.zeros(64, np.int32), "c": np.zeros((2, 64, 64), np.float32)}
    # The executor runs the last block first.
    assert np.isnan(run(source, inputs, on="ptx:sm_80")["c"][0]).all()
    check(source, inputs, on="ptx:sm_80")


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_programs(first):
    for seed in range(first, first + 20):
        trial = Trial(seed, device="ptx")
        failure = trial.failure()
        assert not failure, trial.report(failure)


@pytest.mark.parametrize("target", ASYNC)
@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        ("bf16", ["tile_rows=128", "tile_columns=256"]),
        ("f16", ["stages=2", "tile_rows=64"]),
        ("f8e4m3fn", ["stages=3", "tile_columns=16"]),
        ("i8", ["tile_rows=128"]),
    ],
)
def test_edges_of_boxes(target, kind, choices):
    """K ends within a step, and the rows and the columns within a tile."""
    flags = [f"--choose={choice}" for choice in choices]
    assert plans(product(kind), target, *flags)[-1].count("by TMA") == 2
    a, b = whole(kind, 131, 400), whole(kind, 96, 400)
    for on, more in [("ptx", []), ("sim", []), ("ptx", ["--choose=loads=threads"])]:
        c = run(product(kind), {"a": a, "b": b}, *flags, *more, on=f"{on}:{target}")["c"]
        assert_same_bits(c, exact(a, b))


@pytest.mark.parametrize("target", ASYNC)
@pytest.mark.parametrize(
    ("left", "right", "boxes"),
    [
        ("a[:, :, 64:192]", "b[:, :, 128:256]", 2),
        # What follows the end of these is no zeros.
        ("a[:, :, :136]", "b[:, :, :136]", 0),
        ("a[:, 3:73]", "b[:, 32:]", 2),
        # Lines are interleaved in aligned groups.
        ("a[:, ::2]", "b[:, 8:72]", 1),
        ("a[::-1]", "b", 2),
    ],
)
def test_views_of_a_batch(target, left, right, boxes):
    a, b = whole("bf16", 2, 140, 256), whole("bf16", 2, 96, 256)
    expected = exact(eval(left), eval(right))
    shape = list(expected.shape)
    source = f"""kernel k(a: bf16[2, 140, 256], b: bf16[2, 96, 256]) -> (c: f32{shape}) {{
      return {left} @ transpose({right})
    }}"""
    assert plans(source, target)[-1].count("by TMA") == boxes
    assert_same_bits(run(source, {"a": a, "b": b}, on=f"ptx:{target}")["c"], expected)


@pytest.mark.parametrize("target", ASYNC)
@pytest.mark.parametrize("k", [0, 8, 200])
def test_a_length_of_k_that_is_known_only_at_run_time(target, k):
    a, b = whole("bf16", 70, k), whole("bf16", 64, k)
    assert any("by TMA" in plan for plan in plans(product("bf16", "64", "K"), target))
    c = run(product("bf16", "64", "K"), {"a": a, "b": b}, on=f"ptx:{target}")["c"]
    assert_same_bits(c, exact(a, b))


@pytest.mark.parametrize(
    ("kind", "instruction", "columns"),
    [("mxfp8_e4m3", "mxf8f6f4", 256), ("mxfp4", "mxf4.", 32), ("nvfp4", "mxf4nvf4", 256)],
)
def test_scales_in_tensor_memory(kind, instruction, columns):
    source = f"""kernel k(a: f32[M, 800], b: f32[288, 800]) -> (c: f32[M, 288]) {{
      return {kind}(a) @ transpose({kind}(b))
    }}"""
    flag, rng = f"--choose=tile_columns={columns}", np.random.default_rng(0)
    assert f"kind::{instruction}" in plans(source, "sm_100a", flag)[-1]
    scales = {
        "a": 2.0 ** rng.integers(-3, 4, (131, 25)),
        "b": 2.0 ** rng.integers(-3, 4, (288, 25)),
    }
    inputs = {
        key: whole("f32", len(x), 800) * x.repeat(32, 1).astype("f4") for key, x in scales.items()
    }
    for on in ("ptx", "sim"):
        check(source, inputs, flag, on=f"{on}:sm_100a")


@pytest.mark.parametrize(
    ("target", "kind", "omitted", "message"),
    [
        ("sm_80", "bf16", "cp.async.wait_group", "with the asynchronous write"),
        ("sm_80", "bf16", "bar.sync", "a race in shared memory"),
        ("sm_90a", "bf16", "mbarrier.try_wait", "a race in shared memory"),
        ("sm_90a", "bf16", "mbarrier.arrive.shared", "a deadlock"),
        ("sm_100a", "bf16", "mbarrier.try_wait", "with the bulk write"),
        ("sm_90a", "bf16", "wgmma.wait_group", "with the asynchronous read"),
        ("sm_90a", "bf16", "wgmma.fence", "no wgmma.fence follows"),
        ("sm_90a", "f8e4m3fnuz", "fence.proxy", "no proxy fence follows"),
        ("sm_100a", "bf16", "tcgen05.commit", "a deadlock"),
        ("sm_100a", "bf16", "tcgen05.wait::ld", "a race in tensor memory"),
        ("sm_100a", "f8e4m3fnuz", "fence.proxy", "no proxy fence follows"),
    ],
)
def test_what_is_left_out_is_missed(target, kind, omitted, message, monkeypatch):
    monkeypatch.setenv("STAND_IN_OMIT", omitted)
    with pytest.raises(AssertionError, match=message):
        run(
            product(kind),
            {"a": whole(kind, 70, 400), "b": whole(kind, 96, 400)},
            on=f"ptx:{target}",
        )


@pytest.mark.parametrize("target", ASYNC)
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *((f"gemm_{kind}", ["-DM=4096"]) for kind in ("bf16", "block_fp8", "mxfp4")),
        ("moe_layer", ["-DT=4096"]),
        ("attention_prefill", []),
        ("attention_ragged", []),
        # It has a sampler, and splits the keys of so few rows that half of wgmma's sums are unused.
        ("llama/steps", []),
    ],
)
def test_ptxas_neither_spills_nor_serializes(name, flags, target, tmp_path):
    stc(Row(name).path, f"--target={target}", "-o", tmp_path / "code", *flags)
    report = tool(
        CUDA_TOOLS / "ptxas", "-v", f"-arch={target}", tmp_path / "code", "-o", "/dev/null"
    )
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", report)) == {"0"}
    assert not re.search("warning|Performance Loss", report)


def test_only_tensor_maps_need_the_second_format(tmp_path):
    for flags, number in [([], 2), (["--choose=loads=threads"], 1)]:
        stc("-", "--target=sm_90a", "-o", tmp_path / "k", *flags, source=product("bf16"))
        assert json.loads((tmp_path / "k.json").read_text())["format"] == number


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]])
def test_a_header_makes_the_maps(compiler, tmp_path):
    stc("-", "--target=sm_90a", "--emit=header", "-o", tmp_path / "k.h", source=product("i8"))
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
    caller = ROOT / "test/ptx/header_caller.c"
    tool(*compiler, *warnings, f"-I{tmp_path}", caller, "-pthread", "-o", tmp_path / "caller")
    subprocess.run(tmp_path / "caller", env=os.environ | executing("sm_90a"), check=True)
