"""Ordinary programs whose cost must follow their work, at one size and at ten times that."""

import json
import re

import numpy as np
import pytest
from bench.growth import PROGRAMS
from support.arrays import NUMPY_TYPES, assert_same_bits, assert_same_results, check, run
from support.command import ROOT, compiled, emitted, stc
from support.launches import Launches

RNG = np.random.default_rng


def normal(*shape, kind="bf16", seed=0):
    return RNG(seed).normal(size=shape).astype(NUMPY_TYPES[kind])


def counted(source, inputs, folder, *flags):
    """The results, and the bytes that the simulator moved."""
    results = run(source, inputs, "--counts", str(folder / "c.json"), *flags, on="sim:gfx942")
    counts = json.loads((folder / "c.json").read_text())
    return results, counts["bytes_read"] + counts["bytes_written"]


UPDATES = {
    "scatter": "a[i] = x; y = a[j]",
    "window": "p = i[0]; a[p:p + 8] = x; y = a[j]",
    "window, spelled twice": "a[i[0]:i[0] + 8] = x; y = a[j]",
    "slice": "a[8:16] = x; y = a[j]",
    "two": "a[i] = x; b[j] = bf16(x * 2); y = a[j] + b[i]",
    "crossed": "a[i] = bf16(b[j] * 2); b[j] = a[i[::-1]]; y = b[i]",
    "old and new": "old = a[j]; a[i] = x; y = a[j] - old",
    "twice": "a[i] = x; first = a[j]; a[j] = bf16(first + 1); y = a[i] * first",
    "halves": "a[i, :32] = x[:, 32:]; a[j, 32:] = x[:, :32]; y = a[j]",
    "excess": "a[i] = x * 1.01; y = (a[j] - x) * 100",
    "added": "a = scatter_add(a, i, x); y = a[j]",
}


@pytest.mark.parametrize("name", UPDATES)
def test_a_cache_is_written_and_read_where_it_lies(name, tmp_path):
    source = f"""kernel k(inout a: bf16[S, 64], inout b: bf16[S, 64], x: bf16[8, 64], i: i32[8],
        j: i32[8]) -> (y: bf16[8, 64]) {{ {UPDATES[name]}; return y }}"""
    moved = []
    for rows in (40, 400):
        inputs = {"a": normal(rows, 64), "b": normal(rows, 64, seed=1), "x": normal(8, 64, seed=2)}
        inputs["i"] = np.array([9, 3, 9, -1, 30, 12, 0, 7], np.int32)
        inputs["j"] = np.array([3, 9, 4, 12, 12, 39, 10, 1], np.int32)
        results, cost = counted(source, inputs, tmp_path)
        assert_same_results(results, run(source, inputs))
        moved.append(cost)
    assert moved[0] == moved[1]
    assert Launches.of(source, "sm_90a").workspace_bytes(S=2**24) < 2**13


@pytest.mark.parametrize(
    "body",
    [
        "b[i] = i; b[i + 1] = b[i]; a = b",
        "b = scatter_add(b, i // 2, b[i + 1]); a[iota(8)[::-1]] = b",
        "b[i] = i + 1; first = b[i]; a[b] = a[::-1] + first[0]",
    ],
)
def test_one_inout_may_be_written_from_another_that_changed_in_place(body):
    source = f"kernel k(inout a: i32[8], inout b: i32[8], i: i32[2]) {{ {body} }}"
    inputs = {"a": np.arange(8, dtype="i4") * 3, "b": RNG(0).permutation(8).astype("i4")}
    inputs["i"] = np.array([5, 2], np.int32)
    assert_same_results(run(source, inputs, on="sim:gfx942"), run(source, inputs))


def test_packed_rows_are_written_in_place_only_if_they_are_whole_bytes():
    for width, workspace in ((32, 0), (3, 300)):
        source = f"""kernel k(inout c: f4e2m1fn[100, {width}], x: f32[2, {width}], i: i32[2])
            -> (y: f32[{width}]) {{ c[i] = f4e2m1fn(x); return sum(f32(c), axis=0) }}"""
        assert Launches.of(source, "gfx942").workspace_bytes() == workspace
        stc("check", "-", "--target=gfx942", source=source)


def test_attention_reads_the_cache_that_its_kernel_writes():
    source = (ROOT / "examples/attention_decode.st").read_text()
    source = re.sub(r"([kv]_cache): ", r"inout \1: ", source).replace(
        "length: i32[B])", "length: i32[B], k: bf16[B, KV_HEADS, D], v: bf16[B, KV_HEADS, D])"
    )
    write = """page, place = table[iota(B), (length - 1) // PAGE], (length - 1) % PAGE
      k_cache[page, place] = k; v_cache[page, place] = v
      scores ="""
    source = source.replace("scores =", write)
    launches = Launches.of(source, "sm_90a")
    assert launches.workspace_bytes(B=256, P=2**16, W=64) == 0
    assert len(launches.workgroups(B=256, P=2**16, W=64)) == 2

    inputs = {"q": normal(2, 4, 64), "k": normal(2, 2, 64, seed=1), "v": normal(2, 2, 64, seed=2)}
    inputs |= {"k_cache": normal(4, 16, 2, 64, seed=3), "v_cache": normal(4, 16, 2, 64, seed=4)}
    inputs |= {"table": np.array([[2, 0], [1, 3]], np.int32), "length": np.array([1, 20], np.int32)}
    check(source, inputs, "-DHEADS=4", "-DKV_HEADS=2", "-DD=64", on="sim:gfx950")


def test_topk_of_many_is_not_quadratic(tmp_path):
    source = (
        "const N = 1\nkernel k(x: f32[N]) -> (v: f32[200], i: i32[200]) { return topk(x, 200) }"
    )
    moved = [
        counted(source, {"x": normal(n, kind="f32")}, tmp_path, f"-DN={n}")[1]
        for n in (1500, 15000)
    ]
    assert moved[1] < 20 * moved[0]


def test_cumsum_is_linear_and_its_groups_keep_the_tree(tmp_path):
    source = "kernel k(x: f32[N]) -> (y: f32[N]) { return cumsum(x) }"
    x = normal(2**20 + 5000, kind="f32")
    assert_same_bits(counted(source, {"x": x}, tmp_path)[0]["y"], run(source, {"x": x})["y"])

    def gigabytes(n):
        flags = "--target=gfx942", "--explain", f"--at=N={n}", "-o", tmp_path / "k"
        number, unit = re.findall(r"reads +([\d.]+) (\w)B", stc("-", *flags, source=source).stdout)[
            -1
        ]
        return float(number) * 1000 ** "MGT".index(unit) / 1000

    assert gigabytes(10 * 2**27) < 11 * gigabytes(2**27)


@pytest.mark.parametrize("target, units", [("gfx942", 304), ("sm_90a", 132)])
def test_one_vocabulary_fills_the_chip(target, units):
    source = (ROOT / "examples/sampling/sample_top_p.st").read_text()
    groups = Launches.of(source, target).workgroups(B=1)
    # The others finish a reduction from a few hundred partial results.
    assert all(count == 1 or count >= 0.8 * units for count in groups) and groups.count(1) <= 4


@pytest.mark.parametrize("length", [9001, 50257, 70001])
@pytest.mark.parametrize("kind", ["f32", "bf16"])
def test_a_vocabulary_in_parts_is_right(kind, length):
    source = f"""kernel k(x: {kind}[B, {length}]) -> (p: f32[B, {length}], i: i32[B]) {{
      return cumsum(f32(softmax(x)), axis=1), argmax(x, axis=1)
    }}"""
    check(source, {"x": normal(2, length, kind=kind)}, on="sim:sm_90")


@pytest.mark.parametrize("name", PROGRAMS)
def test_code_grows_no_faster_than_the_program(name):
    program, small, large = PROGRAMS[name]
    lines = [emitted(program(n), "gfx942", kind="llvm").count("\n") for n in (small, large)]
    assert lines[1] < 12 * lines[0]
    stc("check", "-", "--target=gfx942", "--elements=2000", source=program(3 * small))


def test_in_place_norm_and_rope_with_run_time_heads_is_one_launch():
    source = """fn turn(x, w) {
      n = x * rsqrt(mean(x * x, axis=-1, keepdims=true) + 1e-6) * w
      half = shape(x, -1) // 2
      return bf16(concat([n[..., :half] - n[..., half:], n[..., half:] + n[..., :half]], axis=-1))
    }
    kernel k(inout qkv: bf16[M, H + 2 * G, 2 * E], q: bf16[H, 2 * E], k: bf16[G, 2 * E]) {
      qs, ks = qkv[:, :H], qkv[:, H:H + G]
      qkv[:, :H] = turn(qs, q)
      qkv[:, H:H + G] = turn(ks, k)
    }"""
    launches = Launches.of(source, "gfx942")
    assert len(launches.workgroups(M=9, H=32, G=8, E=64)) == 1
    stc("check", "-", "--target=gfx942", "-DH=3", "-DG=2", "--elements=4000", source=source)


@pytest.mark.parametrize("on", ["sim:gfx942", "ptx:sm_80"])
def test_no_thread_divides_by_a_size(on):
    source = (
        "kernel k(x: f32[M, N], w: f32[N], v: f32[M, 1]) -> (y: f32[M, N]) { return x * w + v }"
    )
    assert "udiv" not in emitted(source, on.partition(":")[2], kind="llvm")
    for rows, columns in ((900, 1), (301, 7), (50, 24), (3, 4099), (64, 64)):
        x, w, v = (normal(*s, kind="f32") for s in ((rows, columns), (columns,), (rows, 1)))
        assert_same_bits(run(source, {"x": x, "w": w, "v": v}, on=on)["y"], x * w + v)


@pytest.mark.parametrize("target", ["gfx942", "sm_90a"])
def test_a_buffer_needs_only_the_alignment_that_the_code_uses(target):
    def alignments(source):
        return {
            buffer["name"]: buffer["align"] for buffer in compiled(source, target)[1]["buffers"]
        }

    decode = alignments((ROOT / "examples/attention_decode.st").read_text())
    assert (decode["table"], decode["length"], decode["k_cache"]) == (4, 4, 16)
    assert alignments(
        """kernel k(x: f32[N], i: i32[M], words: i32[M], s: f16[1]) -> (y: f32[M], z: i32[M]) {
          return x[i] * s, words + 1
        }"""
    ) == {"x": 4, "i": 4, "words": 16, "s": 2, "y": 16, "z": 16}
