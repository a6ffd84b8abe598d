"""The passes on whole families of programs, executed by the reference interpreter."""

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_bits, assert_same_results, from_codes, run
from support.command import MODES, PIPELINE, stc
from support.formats import BITS, BLOCKS


def lowered(source, numerics="promote"):
    return stc("opt", "-", f"--passes={PIPELINE}", f"--numerics={numerics}", source=source).stdout


def assert_pipeline_keeps(source, inputs):
    assert_same_results(run(lowered(source), inputs), run(source, inputs))


def samples(kind):
    """Every code of a narrow type; of a wide one, each pattern of its top bits and some tails."""
    bits = BITS[kind]
    if bits <= 8:
        codes = np.arange(2 if kind == "bool" else 1 << bits).repeat(4)
    else:
        tops = np.arange(512, dtype=np.uint64) << np.uint64(bits - 9)
        tails = np.random.default_rng(0).integers(0, 1 << (bits - 9), 512, np.uint64)
        codes = np.concatenate([tops, tops | tails, np.arange(-300, 300).astype(np.uint64)])
    return from_codes(kind, codes)


@pytest.mark.parametrize("first", BITS)
def test_every_chain_of_two_casts(first):
    x = samples(first)
    chains = [(middle, last) for middle in BITS for last in BITS]
    results = ", ".join(f"{middle}_{last}: {last}[{x.size}]" for middle, last in chains)
    casts = ", ".join(f"{last}({middle}(x))" for middle, last in chains)
    source = f"kernel k(x: {first}[{x.size}]) -> ({results}) {{ return {casts} }}"
    assert_pipeline_keeps(source, {"x": x})


@pytest.mark.parametrize("block", BLOCKS)
def test_block_casts_at_every_exponent_and_threshold(block):
    thresholds = [0, 0x400000, 0x600000, 0x700000, 0x780000]
    mantissas = np.array([(at + step) % (1 << 23) for at in thresholds for step in (-1, 0, 1)])
    largest = (np.arange(256)[:, None] << 23 | mantissas).astype(np.uint32).view(np.float32)
    fractions = np.random.default_rng(0).uniform(-1, 1, (largest.size, 32)).astype(np.float32)
    fractions[:, 5] = -1
    with np.errstate(invalid="ignore"):
        x = largest.reshape(-1, 1) * fractions
    rules = [f", scale={rule}" for rule in ("floor", "even", "rceil", "ceil")]
    casts = [f"{block}(x{rule})" for rule in ([""] if block == "nvfp4" else rules)]
    results = ", ".join(f"q{i}: {block}[M, 32], y{i}: bf16[M, 32]" for i in range(len(casts)))
    values = ", ".join(f"{cast}, bf16({cast})" for cast in casts)
    source = f"kernel k(x: f32[M, 32]) -> ({results}) {{ return {values} }}"
    assert_pipeline_keeps(source, {"x": x})


@pytest.mark.parametrize("numerics", MODES)
@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_truncation_rounds_as_numpy_does(name, numerics):
    narrow = NUMPY_TYPES[name]
    source = "kernel k(a: f32[64], b: f32[64]) -> (y: f32[64]) { return a * b + a }"
    a, b = np.random.default_rng(0).normal(size=(2, 64)).astype(np.float32)
    product = a.astype(narrow) * b.astype(narrow)
    for ops, expected in ("", product + a.astype(narrow)), (":mul", product.astype(np.float32) + a):
        got = run(source, {"a": a, "b": b}, f"--truncate-float={name}{ops}", numerics=numerics)
        assert_same_bits(got["y"], expected.astype(np.float32))


def test_folding_does_not_multiply_a_tensor():
    table = ", ".join(f"{i}.5" for i in range(512))
    uses = " + ".join(f"x * (t + {i})" for i in range(8))
    source = f"kernel k(x: f32[512]) -> (y: f32[512]) {{ t = f32([{table}]); return {uses} }}"
    assert lowered(source).count("constant bytes") == 1


def test_a_long_chain_needs_no_deep_stack():
    steps = "x = reshape(f16(f32(x)) * x, [2, 2]); x = reshape(x, [4])\n" * 10_000
    source = f"kernel k(x: f16[4]) -> (y: f16[4]) {{\n{steps}return x }}"
    assert lowered(source).count(" = mul ") == 10_000


@pytest.mark.parametrize("on", ["ref", "sim:gfx950", "sim:sm_90"])
def test_a_block_pair_cancels_only_under_promote(on):
    source = "kernel k(q: mxfp8_e4m3[32]) -> (y: f32[32]) { return f32(mxfp8_e4m3(bf16(q))) }"
    inputs = {
        "q.elements": np.full(32, 240, NUMPY_TYPES["f8e4m3fn"]),
        "q.scales": np.ones(1, NUMPY_TYPES["f8e8m0fnu"]),
    }
    for numerics, expected in ("promote", 240), ("strict", 224):
        assert set(run(source, inputs, on=on, numerics=numerics)["y"]) == {expected}
