"""Faults of ptxas, of LLVM's back ends and of the chips, which docs/targets.md describes.

The simulator runs above them all, so these tests read the machine code.
"""

import re
import subprocess
from itertools import takewhile

import numpy as np
import pytest
from bench.attention import Loop
from bench.machine_code import CUDA_TOOLS, Function, parse_amd, read_cubin, tool
from support.arrays import assert_same_bits, run
from support.command import MODES, amd_targets, compiled, emitted, targets

NVIDIA_TARGETS = [target for target in targets() if target not in amd_targets()]


def assemble(ptx, chip, folder):
    """By Triton's ptxas, which is 12.9 and has both faults."""
    (folder / "k.ptx").write_text(ptx)
    command = [CUDA_TOOLS / "ptxas", f"-arch={chip}", folder / "k.ptx", "-o", folder / "k.cubin"]
    return subprocess.run(command, capture_output=True, text=True)


def sass(ptx, chip, folder):
    done = assemble(ptx, chip, folder)
    assert done.returncode == 0, done.stderr
    return {name: function.code for name, function in read_cubin(folder / "k.cubin").items()}


def amd_code(source, target, folder):
    (folder / "k.hsaco").write_bytes(compiled(source, target)[0])
    return parse_amd(tool("llvm-objdump-22", "-d", folder / "k.hsaco"))


def registers(operand):
    """The vector registers that an operand names."""
    numbers = [int(n) for n in re.findall(r"\d+", operand)] if operand.startswith("v") else []
    return set(range(numbers[0], numbers[-1] + 1)) if numbers else set()


PRODUCTS = {
    "added": "a * b + c",
    "subtracted": "c - a * b",
    "both": "a * b - c * a",
    "scaled": "a * 0.1 - b * 0.1",
    "as_a_multiply_add": "fma(a, b, -0.0) + c",
    "times_one": "fma(a * b, 1.0, c)",
    "summed": "sum(a * b, axis=-1, keepdims=true) + c",
}


def kernel(name, tensor, value):
    parameters = ", ".join(f"{x}: {tensor}" for x in "abcs")
    return f"kernel {name}({parameters}) -> (y: {tensor}) {{ return {value} }}\n"


@pytest.mark.parametrize("mode", MODES)
def test_ptxas_rounds_each_packed_product(mode, tmp_path):
    source = "".join(kernel(name, "f32[64, 2048]", value) for name, value in PRODUCTS.items())
    ptx = emitted(source, "sm_100a", f"--numerics={mode}")
    code = sass(ptx, "sm_100a", tmp_path)
    for body in ptx.split(".entry ")[1:]:
        name = body.partition("(")[0]
        packed = [i for i in code[name] if i.opcode in ("FADD2", "FMUL2", "FFMA2")]
        assert len(packed) == body.count(".rn.f32x2") > 0, name


def test_a_guarded_product_has_its_own_bits():
    source = "kernel k(a: f32[4], b: f32[4], c: f32[4]) -> (y: f32[4]) { return a * b + c }"
    a, b = np.float32([-1, 1, 1 + 2**-12, 1e-30]), np.float32([0, 0, 1 + 2**-12, -1e-30])
    c = np.float32([-0.0, -0.0, -1, -0.0])
    results = run(source, {"a": a, "b": b, "c": c}, on="sim:sm_100a", numerics="strict")
    assert_same_bits(results["y"], a * b + c)


NEGATIONS = {
    "minus": "-{0}",
    "from_zero": "(0 - {0})",
    "times": "({0} * -1)",
    "complement": "(~{0} + 1)",
    "cancelled": "((s - {0}) - s)",
}
EXTREMES = {
    "largest": "maximum(maximum({0}, {1}), {2})",
    "smallest": "minimum(minimum({0}, {1}), {2})",
    "chosen": "where(where({0} > {1}, {0}, {1}) > {2}, where({0} > {1}, {0}, {1}), {2})",
}


# A driver compiles sm_80's PTX for a later chip too.
@pytest.mark.parametrize(
    ("target", "chip"), [("sm_80", "sm_90"), ("sm_90a", "sm_90a"), ("sm_100a", "sm_100a")]
)
def test_ptxas_keeps_the_negations_under_an_extreme(target, chip, tmp_path):
    source = "".join(
        kernel(f"{how}_{which}_{kind}", f"{kind}[1]", extreme.format(*map(negation.format, "abc")))
        for how, negation in NEGATIONS.items()
        for which, extreme in EXTREMES.items()
        for kind in ("i32", "i16", "u32")
    )
    for name, code in sass(emitted(source, target), chip, tmp_path).items():
        negated = re.findall(r"-U?R\d", " ".join(i.operands for i in code))
        assert len(negated) >= 3, name


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_ptxas_keeps_the_negations_in_a_reduction(target, tmp_path):
    source = "kernel k(x: i32[256, 8]) -> (y: i32[256]) { return max(-x, axis=-1) }"
    (code,) = sass(emitted(source, target), target, tmp_path).values()
    negated = re.findall(r"-R\d", " ".join(i.operands for i in code))
    assert len(negated) >= sum(i.loaded for i in code) // 4 > 0


@pytest.mark.parametrize("kind", ["i32", "i16", "i8"])
def test_a_guarded_extreme_has_its_own_value(kind):
    source = f"kernel k(x: {kind}[3, 40]) -> (y: {kind}[3]) {{ return max(-x, axis=-1) }}"
    x = np.random.default_rng(0).integers(-128, 128, (3, 40)).astype(f"int{kind[1:]}")
    assert_same_bits(run(source, {"x": x}, on="sim:sm_90")["y"], (-x).max(axis=-1))


def linear(kind, result="f32"):
    return f"""kernel k(a: {kind}[64, 128], b: {kind}[64, 128]) -> (c: {result}[64, 64]) {{
      return a @ transpose(b)
    }}"""


def cast(given, wanted):
    return f"kernel k(x: {given}[64]) -> (y: {wanted}[64]) {{ return {wanted}(x) }}"


@pytest.mark.parametrize("target", NVIDIA_TARGETS)
def test_ptx_has_the_lowest_version_that_ptxas_takes(target, tmp_path):
    sources = [cast("bf16", "f16"), linear("f16"), linear("i8", "i32"), linear("fp8")]
    for kind in ("f8e4m3fn", "f8e5m2"):
        sources += [cast(kind, "f32"), cast("f32", kind)]
    versions = [62, 63, 64, 65, *range(70, 79), *range(80, 88)]
    for source in sources:
        ptx = emitted(source, target)
        stamp = re.findall(r"\.version (\d\.\d)", ptx)[0]
        assert (done := assemble(ptx, target, tmp_path)).returncode == 0, done.stderr
        earlier = versions[versions.index(int(stamp.replace(".", ""))) - 1] / 10
        refused = assemble(
            ptx.replace(f".version {stamp}", f".version {earlier}"), target, tmp_path
        )
        assert refused.returncode != 0 and "version" in refused.stderr, source


@pytest.mark.parametrize("kind", ["f6e2m3fn", "f6e3m2fn", "mxfp6_e2m3"])
def test_fp6_codes_do_not_overwrite_their_sources(kind, tmp_path):
    source = f"kernel k(x: f32[N, 64]) -> (y: {kind}[N, 64]) {{ return {kind}(x) }}"
    found = [i for i in amd_code(source, "gfx950", tmp_path) if "2xpk16" in i.opcode]
    assert found
    for instruction in found:
        result, *sources = map(registers, instruction.operands.split(", "))
        assert result.isdisjoint(set().union(*sources)), instruction


@pytest.mark.parametrize("target", ["gfx950", "gfx1250"])
@pytest.mark.parametrize("kind", ["u32", "u16", "u8"])
def test_llvm_makes_no_truth_tables(kind, target, tmp_path):
    source = f"""kernel k(a: {kind}[N], b: {kind}[N]) -> (y: {kind}[N]) {{
      t = (b | a) ^ b
      return (t | a) ^ t
    }}"""
    opcodes = " ".join(i.opcode for i in amd_code(source, target, tmp_path))
    assert "v_xor" in opcodes and "bitop3" not in opcodes


@pytest.mark.parametrize("target", ["gfx950", "gfx1250"])
def test_only_the_low_half_of_two_shifted_bytes_is_used(target, tmp_path):
    source = """kernel k(x: i32[256, 4]) -> (y: u8[256, 4]) {
      return u8(minimum(maximum(x >> 4, 0), 255))
    }"""
    code = amd_code(source, target, tmp_path)
    shifts = [at for at, i in enumerate(code) if i.opcode.startswith("v_ashr_pk")]
    assert shifts
    for at in shifts:
        result = code[at].operands.split(",")[0]
        user = next(i for i in code[at + 1 :] if re.search(rf", {result}\b", i.operands))
        assert re.search(rf"0xffff, {result}\b", user.operands), user


@pytest.mark.parametrize("value", ["fma(x, w[:, 1:2], w[:, 0:1])", "x * w[:, 1:2] + w[:, 0:1]"])
def test_the_low_lane_of_packed_f32_reads_low_halves(value, tmp_path):
    source = f"kernel k(x: f32[N, 8], w: f32[N, 2]) -> (y: f32[N, 8]) {{ return {value} }}"

    def crossings(target):
        code = amd_code(source, target, tmp_path)
        return ["op_sel:" in i.operands for i in code if re.fullmatch("v_pk_.*_f32", i.opcode)]

    assert any(crossings("gfx942")), "the kernel no longer tempts LLVM"
    assert set(crossings("gfx950")) == {False}


def test_each_gfx1250_launch_starts_with_the_entry_sequence(tmp_path):
    source = "kernel k(x: f32[N]) -> (y: f32[N]) { return x / sum(x) }"
    code, manifest = compiled(source, "gfx1250")
    (tmp_path / "k.hsaco").write_bytes(code)
    listing = re.sub(r" *//.*", "", tool("llvm-objdump-22", "-d", tmp_path / "k.hsaco"))
    entry = "\ts_mov_b64 s[64:65], 0\n\tv_nop\n\tglobal_prefetch_b8 v0, s[64:65] scope:SCOPE_SE\n"
    assert len(manifest["launches"]) > 1
    for launch in manifest["launches"]:
        assert f"<{launch['symbol']}>:\n{entry}" in listing


def test_f16_results_reach_every_register_of_gfx1201(tmp_path):
    source = """kernel k(q: f16[4, 32], k: f16[K, 32], v: f16[K, 128]) -> (o: f32[4, 128]) {
      o, lse = attend(q @ transpose(k), v)
      return o
    }"""
    code = amd_code(source, "gfx1201", tmp_path)
    results = [registers(i.operands.split(",")[0]) for i in code if "v_cvt_f16_f32" in i.opcode]
    assert max(set().union(*results)) >= 128


def test_a_loop_waits_for_its_direct_loads_before_its_barrier(tmp_path):
    """The first tile arrives before this loop starts, and LLVM then drops its own wait."""
    source = """kernel k(q: bf16[100, 128], k: bf16[200, 128], v: bf16[200, 128])
        -> (o: f32[100, 128]) {
      o, lse = attend(q @ transpose(k), v)
      return o
    }"""
    loop = Loop.of(Function(amd_code(source, "gfx950", tmp_path), 0, 0)).whole
    assert any("load_lds" in i.opcode for i in loop)
    barrier = next(n for n, i in enumerate(loop) if i.opcode == "s_barrier")
    before = takewhile(lambda i: "load_lds" not in i.opcode, reversed(loop[:barrier]))
    assert any("vmcnt(0)" in i.operands for i in before)
