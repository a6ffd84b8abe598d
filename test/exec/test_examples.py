"""The examples without a matrix product: their results, their launches and their code."""

import re
from collections import Counter

import numpy as np
import pytest
from bench.machine_code import CUDA_TOOLS
from plain_examples import PLAIN, SOURCES, plain
from support.arrays import KINDS, NUMPY_TYPES, check, run
from support.command import MODES, amd_targets, compiled, distinct_targets, stc, targets, tool
from support.edges import magnitudes
from support.formats import BITS, is_float

WORKLOADS = ["bias_gelu", "swiglu", "rmsnorm", "layernorm", "softmax", "add_rmsnorm_fp8"]
# The accesses that must have 128 bits. Those of packed elements cover as many elements in fewer.
WIDE = dict.fromkeys(WORKLOADS, ("load", "store"))
WIDE |= {"mxfp4_quantize": ("load",), "mxfp4_dequantize": ("store",)}
# These need 32 or 128 rows. Narrowing them keeps the tests quick.
NARROWED = {"awq_dequantize": 16, "mxfp8_columns": 8}

# From about these many rows on, a thread of these takes several steps.
LARGE_BATCHES = {"bias_gelu": 257, "swiglu": 147, "mxfp4_quantize": 257, "mxfp4_dequantize": 257}
LARGE_BATCHES |= {"fp8_group_quantize": 293, "silu_mul_fp8": 147, "gpt_oss_swiglu": 729}
LARGE_BATCHES |= {"gpt_oss_dequantize": 729, "fp8_block_dequantize": 384, "nvfp4_quantize": 513}
LARGE_BATCHES |= {"qk_norm_rope": 513, "kv_cache_write": 2049, "fp8_tensor_quantize": 257}

each_example = pytest.mark.parametrize("name", SOURCES)


def test_each_example_has_a_plain_version():
    assert PLAIN.keys() == SOURCES.keys()


def assert_rounds_to(got, exact):
    """`got` is the cast of a value that is `exact` up to the error of f32 arithmetic."""
    kind = KINDS[got.dtype]
    assert got.shape == exact.shape
    if not is_float(kind):
        assert np.array_equal(got, exact)
        return
    typical = np.median(np.abs(exact)) if kind != "f8e8m0fnu" else 0
    slack = np.nan_to_num(2**-15 * np.abs(exact) + 2**-19 * typical, posinf=0)
    limit = magnitudes(kind)[-1] if BITS[kind] <= 8 else np.inf
    low, high = (np.clip(exact + s * slack, -limit, limit).astype(got.dtype) for s in (-1, 1))
    wrong = ~((low <= got) & (got <= high))
    assert not wrong.any(), f"{wrong.sum()} are wrong: {got[wrong][:4]}, not {exact[wrong][:4]}"


@pytest.mark.parametrize("on", ["ref", "sim:gfx950", "sim:sm_90"])
@each_example
def test_agrees_with_numpy(name, on):
    # A second tile of scales, and a ragged one.
    inputs, exact = plain(name, 130 if name == "fp8_block_dequantize" else 5)
    results = run(SOURCES[name], inputs, on=on)
    assert results.keys() == exact.keys()
    for key, result in results.items():
        assert_rounds_to(result, exact[key])


def with_fp8_of(target, inputs):
    fp8 = NUMPY_TYPES["f8e4m3fnuz" if target == "gfx942" else "f8e4m3fn"]
    return {key: x.astype(fp8) if "cache" in key else x for key, x in inputs.items()}


@each_example
def test_passes_check_on_every_target(name):
    inputs, _ = plain(name, 3)
    flags = []
    if name in NARROWED:
        inputs = {key: x[:, : x.shape[1] // NARROWED[name]] for key, x in inputs.items()}
        flags = ["-D", f"N={4096 // NARROWED[name]}"]
    for target in targets():
        given = with_fp8_of(target, inputs)
        for numerics in MODES:
            check(SOURCES[name], given, *flags, on=f"sim:{target}", numerics=numerics)


@pytest.mark.parametrize(("name", "rows"), LARGE_BATCHES.items())
def test_passes_check_on_a_large_batch(name, rows):
    flags = "--target=gfx942", "--emit=schedule", "-o", "-"
    schedule = stc("-", *flags, source=SOURCES[name]).stdout
    stepped = re.findall(r"domain rows=(.*) lanes.*thread_rows=[24]x", schedule)
    assert eval(stepped[0], {"M": rows}) > 0
    inputs, _ = plain(name, rows)
    for target in distinct_targets() if name.startswith("mxfp4") else ["gfx942", "sm_90"]:
        check(SOURCES[name], with_fp8_of(target, inputs), on=f"sim:{target}")
    check(SOURCES[name], inputs, on="sim:gfx950", numerics="strict")


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
@each_example
def test_passes_check_on_special_values_and_ragged_sizes(name, target):
    width = ["-D", "N=384"] if "const N" in SOURCES[name] else []
    flags = ["--device=sim", f"--target={target}", "--elements=4096", *width]
    stc("check", "-", *flags, source=SOURCES[name])


def compiled_example(name, target):
    code, kernel = compiled(SOURCES[name], target)
    # Launches with different conditions are variants, of which one runs.
    most = max(Counter(launch.get("when") for launch in kernel["launches"]).values())
    assert most == 1 or name == "fp8_tensor_quantize"
    return code


@each_example
def test_code_objects(name, tmp_path):
    path = tmp_path / "code.hsaco"
    for target in amd_targets():
        path.write_bytes(compiled_example(name, target))
        text = tool("llvm-objdump-22", "-d", f"--mcpu={target}", path)
        assert "s_endpgm" in text
        assert not re.search(r"<unknown>|\.long|[Ii]nvalid|scratch_", text), target
        for access in WIDE.get(name, ()):
            assert re.search(rf"(global|buffer)_{access}_(dwordx4|b128)", text), target
        if name in WIDE:
            notes = tool("llvm-readelf-22", "--notes", path)
            assert re.findall(r"private_segment_fixed_size: (\d+)", notes) == ["0"], target


@each_example
def test_ptx(name, tmp_path):
    path = tmp_path / "code.ptx"
    for target in sorted(set(targets()) - set(amd_targets())):
        path.write_bytes(compiled_example(name, target))
        text = path.read_text()
        assert ".local" not in text, target
        for access in WIDE.get(name, ()):
            opcode = {"load": "ld", "store": "st"}[access]
            assert re.search(rf"{opcode}\.global\S*\.(v4\.[bfu]32|v2\.[bu]64)", text), target
        report = tool(CUDA_TOOLS / "ptxas", "-v", f"-arch={target}", path, "-o", tmp_path / "cubin")
        if name in WIDE:
            assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", report)) == {"0"}, target
