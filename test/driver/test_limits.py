"""Each limit of docs/language.md gives a clear refusal, in 2 GiB of memory and little time."""

import json
import os
import resource
import struct
import subprocess

import pytest
from support.command import PIPELINE, STC, stc

MIB = 1 << 20
# A sanitizer reserves terabytes of addresses, and is slow.
pytestmark = pytest.mark.skipif("STC_SANITIZED" in os.environ, reason="it cannot be capped")


def capped(*arguments, cwd, memory=2048 * MIB, seconds=20):
    """The limit on CPU time only tells a refusal from running away."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    command = [STC, *arguments]
    return subprocess.run(command, cwd=cwd, preexec_fn=cap, capture_output=True, errors="replace")


def kernel(body, before="", x="f32[N]"):
    return f"{before}kernel k(x: {x}) -> (y: {x}) {{\n{body}\nreturn x\n}}\n"


def doubling(first, step, levels=100):
    """`step` is the body of a function, in terms of `f`, the one before it."""
    functions = (f"fn f{i + 1}(x) {{ {step.replace('f(', f'f{i}(')} }}\n" for i in range(levels))
    return kernel(f"x = f{levels}(x)", f"fn f0(x) {{ return {first} }}\n" + "".join(functions))


def write_zeros(path, sizes):
    """A safetensors file of f32 vectors, as a hole that takes no disk."""
    header, end = {}, 0
    for name, size in sizes.items():
        header[name] = {"dtype": "F32", "shape": [size // 4], "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text)
    os.truncate(path, 8 + len(text) + end)


OPERATIONS, NESTING = "limit of 1000000 operations", "nesting limit of 256"
CONSTANTS, OVERFLOW = "limit of 64 MiB", "overflows 64 bits"
TOO_MUCH = {
    "source": (lambda: kernel("#" * 16 * MIB), "limit of 16 MiB"),
    "parentheses": (lambda: kernel("x = " + "(" * 8 * MIB), NESTING),
    "lists": (lambda: kernel("x = " + "[" * 8 * MIB), NESTING),
    "signs": (lambda: kernel("x = " + "-" * 8 * MIB + "x"), NESTING),
    "powers": (lambda: kernel("x = " + "x ** " * MIB + "x"), NESTING),
    "calls": (lambda: kernel("x = " + "abs(" * MIB), NESTING),
    "loops": (lambda: kernel("for i in 0..2 {\n" * 100_000), NESTING),
    "inlining": (lambda: doubling("x", "return f(x)", 100_000), NESTING),
    "recursion": (lambda: kernel("x = f(x)", "fn f(x) { return f(x) }\n"), "recurs"),
    "rank": (lambda: kernel("", x="f32[" + "1, " * MIB + "]"), "8 axes"),
    "statements": (lambda: kernel("x = x + x\n" * 1_000_001), OPERATIONS),
    "one sum": (lambda: kernel("x = " + "x+" * 8_000_000 + "x"), OPERATIONS),
    "subscripts": (lambda: kernel("x = x" + "[:]" * 5_000_000), OPERATIONS),
    "slices": (lambda: kernel("x = x[" + ":," * 8_000_000 + "]"), OPERATIONS),
    "doubling calls": (lambda: doubling("x + x", "return f(f(x))"), OPERATIONS),
    "doubling nothing": (lambda: doubling("x", "a = f(x); return f(x)"), OPERATIONS),
    "doubling lists": (lambda: kernel("a = [1]\n" + "a = [a, a]\n" * 200), "8 axes"),
    "doubling ragged lists": (
        lambda: kernel("a = 1\n" + f"a = [{'a, ' * 30}1]\n" * 8 + "a = f32(a)"),
        OPERATIONS,
    ),
    "doubling tensors": (lambda: kernel("a = iota(2)\n" + "a = concat([a, a])\n" * 200), "2^56"),
    "doubling sizes": (lambda: kernel("n = N + 1\n" + "n = n * n\n" * 200), "too complex"),
    "doubling numbers": (lambda: kernel("n = 3\n" + "n = n * n\n" * 200), OVERFLOW),
    "elements": (lambda: kernel("", x="f32[1 << 30, 1 << 30]"), "2^56"),
    "elements that wrap": (lambda: kernel("", x="f32[1 << 32, 1 << 32]"), "2^56"),
    "one constant": (lambda: kernel('a = load("w.safetensors", "huge")'), CONSTANTS),
    "two constants": (
        lambda: kernel('a = load("w.safetensors", "a"); b = load("w.safetensors", "b")'),
        CONSTANTS,
    ),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_program_past_a_limit_is_refused(name, tmp_path):
    make, message = TOO_MUCH[name]
    (tmp_path / "k.st").write_text(make())
    write_zeros(tmp_path / "w.safetensors", {"huge": 1024 * MIB, "a": 40 * MIB, "b": 40 * MIB})
    done = capped("k.st", "--target=gfx942", cwd=tmp_path)
    assert done.returncode == 1, done.stderr[:500]
    assert message in done.stderr.partition("\n")[0]
    assert len(done.stderr) < 10_000


def test_an_endless_source_is_refused(tmp_path):
    assert "limit of 16 MiB" in capped("opt", "/dev/zero", cwd=tmp_path).stderr


def test_too_much_ir_is_refused_unread(tmp_path):
    (tmp_path / "k.stir").touch()
    os.truncate(tmp_path / "k.stir", 1100 * MIB)
    assert "limit of 1024 MiB" in capped("opt", "k.stir", cwd=tmp_path, memory=512 * MIB).stderr


LONG_HEADERS = {
    "too long": (lambda: b"{" + b" " * 100_000_000, "limit of 100 MB"),
    "nested": (lambda: b'{"x":' + b"[" * 99_000_000, "nest"),
    "a long shape": (lambda: b'{"x":{"shape":[' + b"1," * 49_000_000 + b"1]}}", "too long"),
}


@pytest.mark.parametrize("name", LONG_HEADERS)
def test_a_long_safetensors_header_is_refused(name, tmp_path):
    make, message = LONG_HEADERS[name]
    header = make()
    (tmp_path / "in").write_bytes(struct.pack("<Q", len(header)) + header)
    (tmp_path / "k.st").write_text(kernel(""))
    done = capped("run", "k.st", "--input=in", cwd=tmp_path)
    (tmp_path / "in").unlink()
    assert done.returncode == 1
    assert message in done.stderr


def test_the_passes_take_a_quarter_of_the_limit_in_a_quarter_of_the_memory(tmp_path):
    (tmp_path / "k.st").write_text(kernel("x = x * x\n" * 250_000, x="bf16[N]"))
    flags = (f"--passes={PIPELINE}", "-ok.stir")
    done = capped("opt", "k.st", *flags, cwd=tmp_path, memory=512 * MIB, seconds=60)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "k.stir").read_text().count(" = mul ") == 250_000


@pytest.mark.parametrize("command", [["run"], ["run", "--device=sim", "--target=sm_90"]])
def test_running_out_of_memory_is_an_error(command, tmp_path):
    source = "kernel k() -> (y: f32[1 << 34]) { return full([1 << 34], f32(1)) }"
    stc("opt", "-", "-o", tmp_path / "k.stir", source=source)
    done = capped(*command, "k.stir", cwd=tmp_path)
    assert done.returncode == 1
    assert "memory" in done.stderr
