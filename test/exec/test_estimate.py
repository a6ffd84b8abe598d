"""`--explain --at`, against what the simulator counts."""

import json
import math
import re

import numpy as np
import pytest
from gpu.rows import Row, examples
from support.arrays import NUMPY_TYPES, to_stored
from support.command import run_stored, stc
from support.formats import BITS
from support.tensors import Stored

TARGETS = ["gfx942", "sm_90a", "gfx950", "sm_100a", "gfx1201", "sm_80"]
SIZES = {"M": 37, "B": 2, "S": 200, "T": 3, "W": 9, "P": 18, "H": 2, "N": 5, "G": 2}
# Smaller constants, and other sizes.
HEADS = {"HEADS": 4, "KV_HEADS": 1}
CHANGES = {
    **dict.fromkeys(["attention_plain", "flash_loop"], {"HEADS": 1}),
    **dict.fromkeys(["attention_prefill", "attention_decode"], HEADS),
    **dict.fromkeys(["gemm_bf16", "gemm_fp8", "gemm_int4"], {"N": 256, "K": 1024}),
    **dict.fromkeys(["gemm_block_fp8", "gemm_mxfp4", "decode_mxfp4"], {"N": 256, "K": 1024}),
    "attention_ragged": HEADS | {"B": 3, "P": 27},
    "attention_latent": {"HEADS": 16, "W": 2},
    "gated_mlp": {"D": 256, "HIDDEN": 512},
    "moe_layer": {"E": 16, "TOP": 2, "D": 256, "HIDDEN": 128},
    "mxfp8_columns": {"M": 64},
    "awq_dequantize": {"M": 128},
    "kv_cache_write": {"P": 4},
}
# The contents of these make the most work.
DISTINCT, LONG = {"experts", "sequence", "slots", "table"}, {"length", "position", "context"}


def figures(report):
    total = dict(
        re.findall(r"^    (\S+(?: time)?) +(.*)", report.partition("\n  total\n")[2], re.M)
    )

    def number(text):
        value, prefix = re.match(r"(?:at most )?([\d.]+) ?([kMG]?)", text).groups()
        return float(value) * 1000 ** " kMG".index(prefix or " ")

    names = {"launches": "launches", "bytes_read": "reads", "bytes_written": "writes"}
    names["multiply_adds"] = "multiply-adds"
    return {key: number(total.get(label, "0")) for key, label in names.items()}


def contents(name, kind, shape):
    count = math.prod(shape)
    if name in DISTINCT:
        return to_stored(np.arange(count).astype(NUMPY_TYPES[kind]).reshape(shape))
    if name in LONG:
        return to_stored(np.full(shape, 1 << 20, NUMPY_TYPES[kind]))
    # This byte makes a modest positive number in every float format.
    byte = b"\1" if kind == "bool" else b"\0" if kind in ("i32", "i64") else b"\x3c"
    return Stored.of(kind, shape, byte * (count * BITS.get(kind, 64) // 8))


def compare(name, target, folder):
    source, wanted = Row(name).path.read_text(), SIZES | CHANGES.get(name, {})
    flags = [f"--target={target}"]
    flags += [
        f"-D{key}={wanted[key]}" for key in CHANGES.get(name, ()) if f"const {key} " in source
    ]
    interface = stc("-", *flags, "--emit=interface", "-o", "-", source=source).stdout
    (kernel,) = json.loads(interface)["kernels"]
    sizes = {key: wanted[key] for key in kernel["sizes"] if key in wanted}
    inputs = {
        x["name"]: contents(x["name"], x["type"], [eval(n, {}, sizes) for n in x.get("shape", [])])
        for x in kernel["buffers"] + kernel["scalars"]
        if x.get("role") != "output"
    }
    run_stored(source, inputs, *flags, "--device=sim", "--counts", str(folder / "counts.json"))
    at = [f"--at={key}={size}" for key, size in sizes.items()]
    report = stc("-", *flags, "--explain", *at, "-o", "/dev/null", source=source).stdout
    return figures(report), json.loads((folder / "counts.json").read_text())


@pytest.mark.parametrize("name", examples())
def test_the_estimate_is_within_a_tenth_of_the_counts(name, tmp_path):
    estimated, counted = compare(name, TARGETS[examples().index(name) % len(TARGETS)], tmp_path)
    if name == "moe_layer":  # How much of its tiles is padding depends on the routes.
        assert 1 <= estimated.pop("bytes_read") / counted.pop("bytes_read") < 3
    assert estimated == pytest.approx(counted, rel=0.1)


def explained(name, *flags):
    return stc(Row(name).path, "--explain", "-o", "/dev/null", *flags).stdout


def test_a_mask_that_follows_from_the_sizes_is_counted_and_a_length_is_a_bound():
    causal = explained("attention_prefill", "--target=gfx942", "--at=B=1,S=4096")
    assert "at most" not in causal
    assert 0.5 < figures(causal)["multiply_adds"] / (32 * 4096 * 4096 * 256) < 0.6
    paged = explained("attention_decode", "--target=gfx942", "--at=B=1,W=64,P=64")
    assert re.search(r"total\n.*\n.*\n +reads +at most", paged)


@pytest.mark.parametrize(("rows", "limit"), [(1, "of memory"), (4096, "the multiply-adds")])
def test_what_bounds_a_product(rows, limit):
    report = explained("gemm_bf16", "--target=h100", f"--at=M={rows}")
    assert re.findall("bound by +(.*)", report)[0].endswith(limit)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--explain", "--at=B=1"], "kernel 'attention_prefill' needs --at S=SIZE"),
        (["--explain", "--at=B=1,s=2"], "unknown size for --at 's'"),
        (["--explain", "--at=B=1,S=-2"], "--at needs sizes such as B=4,S=4096, not 'S=-2'"),
        (["--at=B=1,S=2"], "to compile for fixed sizes, use -D"),
    ],
)
def test_bad_sizes_are_named(flags, message):
    path = Row("attention_prefill").path
    assert message in stc(path, "--target=sm_80", "--emit=tile", "-o-", *flags, status=2).stderr
