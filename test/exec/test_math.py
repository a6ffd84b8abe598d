"""Math functions in generated code, on the simulator, against f64.

With `-rP` it prints the errors of docs/numerics.md; $STC_MATH_STRIDE makes the sweep denser.
"""

import math
import os

import numpy as np
import pytest
from support import edges
from support.arrays import NUMPY_TYPES, assert_same_bits, from_codes, run

STRIDE = int(os.environ.get("STC_MATH_STRIDE", 65521))
EXACT = {
    "sqrt(x)": lambda x, y: np.sqrt(x),
    "reciprocal(x)": lambda x, y: 1 / x,
    "rsqrt(x)": lambda x, y: 1 / np.sqrt(x),
    "x / y": np.divide,
    "exp(x)": lambda x, y: np.exp(x),
    "exp2(x)": lambda x, y: np.exp2(x),
    "log(x)": lambda x, y: np.log(x),
    "log2(x)": lambda x, y: np.log2(x),
    "sin(x)": lambda x, y: np.sin(x),
    "cos(x)": lambda x, y: np.cos(x),
    "tanh(x)": lambda x, y: np.tanh(x),
    "erf(x)": lambda x, y: np.vectorize(math.erf)(x),
    "sigmoid(x)": lambda x, y: 1 / (1 + np.exp(-x)),
    "pow(x, y)": np.power,
}
ULPS = {"sqrt(x)": 0.5, "reciprocal(x)": 0.5, "x / y": 0.5, "pow(x, y)": 8}
MAY_ERR_ABSOLUTELY = {"tanh(x)", "erf(x)", "log(x)", "log2(x)", "sin(x)", "cos(x)"}
F32 = np.finfo(np.float32)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sweep(call):
    """Pairs of arguments: a stride through all of f32, the usual range, and the edges."""
    rng = np.random.default_rng(0)
    strided = from_codes("f32", np.arange(0, 1 << 32, STRIDE))
    usual = rng.uniform(-1, 1, strided.size // 2) * rng.choice([1, 4, 20, 150], strided.size // 2)
    turns = [*np.arange(1, 200) * np.pi / 2, 87.3365, 88.7228, 103.972, 126, 128, 149, 150]
    marks = edges.around(np.array([*turns, *2.0 ** np.arange(-149, 128)]))
    x = np.concatenate([strided, usual.astype(np.float32), marks])
    y = rng.permutation(x)
    if call.startswith("pow"):
        y = (rng.uniform(-155, 130, x.size) / np.log2(np.abs(x))).astype(np.float32)
        y = np.where(rng.random(x.size) < 0.3, np.round(y), y)
    specials = np.append(edges.SPECIALS, np.float32([1, -1, 2, -2, 3, -3, 0.5, -0.5]))
    x, y = (
        np.append(x, specials.repeat(specials.size)),
        np.append(y, np.tile(specials, specials.size)),
    )
    return np.resize(x, (x.size // 64 + 1, 64)), np.resize(y, (x.size // 64 + 1, 64))


def errors(call, x, y, got):
    """Absolute errors and the exact values. An infinity stands for all that is beyond f32."""
    exact = EXACT[call](x.astype(np.float64), y.astype(np.float64))
    assert np.array_equal(np.isnan(got), np.isnan(exact))
    got, exact = got[~np.isnan(exact)].astype(np.float64), exact[~np.isnan(exact)]
    assert np.array_equal(got[np.isinf(exact)], exact[np.isinf(exact)])
    got, exact = np.clip([got, exact], -(2.0**128), 2.0**128)
    return np.abs(got - exact), np.abs(exact), got


@pytest.mark.parametrize("call", EXACT)
def test_f32_functions(call):
    x, y = sweep(call)
    source = f"kernel k(x: f32[M, 64], y: f32[M, 64]) -> (z: f32[M, 64]) {{ return {call} }}"
    reference = run(source, {"x": x, "y": y})["z"]
    for target in ("gfx942", "gfx1100", "sm_75", "sm_100a"):
        got = run(source, {"x": x, "y": y}, on=f"sim:{target}", numerics="strict")["z"]
        assert_same_bits(got, reference)
    for target in ("gfx950", "sm_90"):
        error, exact, _ = errors(call, x, y, run(source, {"x": x, "y": y}, on=f"sim:{target}")["z"])
        ulp = 2.0 ** (np.floor(np.log2(np.clip(exact, F32.tiny, F32.max))) - 23)
        print(f"\n{call} in f32 on {target}: {np.max(error / ulp):.2f} ulp")
        assert np.max(error / ulp) <= ULPS.get(call, 4)


def in_three_parts(x):
    """Three bf16 tensors, and their sum in f32, which is `x` unless that is tiny."""
    parts = []
    for _ in range(3):
        head = from_codes("f32", x.view(np.uint32) & 0xFFFF0000)
        parts.append(np.where(np.isnan(x), x, head).astype(NUMPY_TYPES["bf16"]))
        x = np.where(np.isfinite(x) & (x != head), x - head, np.float32(-0.0))
    a, b, c = (part.astype(np.float32) for part in parts)
    return np.stack(parts), a + b + c


@pytest.mark.parametrize("call", EXACT)
def test_promoted_functions(call):
    (a, x), (b, y) = map(in_three_parts, sweep(call))
    source = f"""kernel k(a: bf16[3, M, 64], b: bf16[3, M, 64]) -> (z: f32[M, 64]) {{
      x, y = a[0] + a[1] + a[2], b[0] + b[1] + b[2]
      return f32({call})
    }}"""
    for target in ("gfx942", "gfx1250", "sm_90"):
        got = run(source, {"a": a, "b": b}, on=f"sim:{target}")["z"]
        error, exact, got = errors(call, x, y, got)
        flushed = (got == 0) & (exact * (1 - 2**-16) < F32.tiny)
        # A subnormal result is rounded more coarsely than the relative bound.
        judged = ~flushed & (error > F32.smallest_subnormal)
        floor = 2**-4 if call in MAY_ERR_ABSOLUTELY else 0
        worst = np.max(error[judged] / np.maximum(exact[judged], floor))
        print(f"\n{call} promoted on {target}: 2^{np.log2(worst):.1f}")
        assert worst < 2**-16
