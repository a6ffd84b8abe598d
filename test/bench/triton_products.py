"""Triton's main loops for the products that it has a kernel for, at its best configuration."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from bench.products import Loops
from bench.triton_peer import Variant

SIZE = 4096
SHARED_BYTES = {"gfx942": 64 << 10, "gfx950": 160 << 10, "sm_90a": 227 << 10}
PEERS = ("gemm_bf16", "gemm_fp8")


@dataclass(frozen=True)
class Best:
    loops: Loops
    configuration: str


def configurations(name: str, target: str) -> Iterator[tuple[str, Variant]]:
    fp8 = "fp8e4b8" if target == "gfx942" else "fp8e4nv"
    kind, k, others = ("bf16", 64, []) if name == "gemm_bf16" else (fp8, 128, ["fp32"] * 2)
    options: list[dict[str, int]]
    if target == "sm_90a":
        rows, threads, options = 128, 256, [{"num_stages": 3}, {"num_stages": 4}]
    else:
        rows, threads = 256, 512
        options = [{"num_stages": 2, "matrix_instr_nonkdim": side} for side in (16, 32)]
        options += [each | {"kpack": 2} for each in options if target == "gfx942"]
    # Both TMA and AMD's asynchronous copies go past the registers. gfx942 has no wide one.
    for chosen, direct in itertools.product(options, {False, target != "gfx942"}):
        tma = direct and target == "sm_90a"
        operands = [f"tensordesc<{kind}[{n},{k}]>" if tma else kind for n in (rows, 256)]
        pointers = [*operands, *others, "bf16"]
        constants = {"N": SIZE, "K": SIZE, "BM": rows, "BN": 256, "BK": k, "TMA": tma}
        words = [f"{rows}x256x{k}", *(f"{key}={n}" for key, n in chosen.items())]
        words += ["TMA" if tma else "async copy"] * direct
        variant = Variant(name, target, SIZE, pointers, constants, threads, chosen, direct)
        yield ", ".join(words), variant


def best(name: str, target: str) -> Best:
    """Of those that fit in shared memory. One that spills pays only if its loop does."""
    found = []
    for words, variant in configurations(name, target):
        counted = variant.count()
        if counted.shared_bytes <= SHARED_BYTES[target]:
            found.append(Best(Loops.of([counted.function]), words))
    return min(found, key=lambda each: each.loops.cost)
