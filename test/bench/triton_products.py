"""Triton's main loops for the products that it has a kernel for, at its best configuration.

`python -m bench.triton_products [PRODUCT...]` prints every configuration that the search tries.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from bench.products import TARGETS, Loops
from bench.triton_peer import GPUS, Variant

SHARED_BYTES = {"gfx942": 64 << 10, "gfx950": 160 << 10, "sm_90a": 227 << 10, "sm_100a": 227 << 10}
# N and K. Both of the experts' products run one kernel; these are the sizes of gate and up.
PEERS = {
    "gemm_bf16": (4096, 4096),
    "gemm_fp8": (4096, 4096),
    "gemm_block_fp8": (4096, 7168),
    "gemm_int4": (4096, 4096),
    "moe_layer": (2 * 768, 2048),
}
BYTES = {"u8": 1, "u16": 2, "u32": 4, "fp8e4b8": 1, "fp8e4nv": 1, "bf16": 2}


@dataclass(frozen=True)
class Configuration:
    rows: int
    columns: int
    k: int
    waves: int
    stages: int
    # Whether loads go past the registers: by TMA, or by AMD's asynchronous copies.
    direct: bool = False
    # AMD's options: the side of the MFMA, and how many MFMAs' operands one read brings.
    nonkdim: int = 32
    kpack: int = 1
    # For int4: the codes in a word, and whether the weights are the left operand.
    pack: int = 2
    swap: bool = False


@dataclass(frozen=True)
class Best:
    loops: Loops
    configuration: str


def tiles(name: str, target: str) -> list[Configuration]:
    """Where the search starts. The tutorials' largest tiles spread a loop's overhead furthest."""
    k = 128 if "fp8" in name else 64
    if "sm_" in target:
        # Rows, columns, K, waves and stages.
        shapes = {
            "gemm_block_fp8": [(128, 128, 128, 8, 3), (128, 128, 128, 4, 3), (256, 128, 128, 8, 3)],
            "gemm_int4": [(256, 128, 64, 8, 3), (256, 128, 128, 8, 3)],
        }.get(name, [(128, 256, k, 8, 3), (128, 256, 2 * k, 8, 2)])
        return [Configuration(*shape, direct=True, swap=name == "gemm_int4") for shape in shapes]
    if name == "gemm_block_fp8":  # It holds two accumulators, so its tiles are half as large.
        shapes = [(128, 128, 128, 4, 2), (256, 128, 128, 8, 2), (256, 128, 128, 4, 2)]
    else:
        # On gfx942 four waves spill in the loop, and a longer step does not fit.
        shapes = [(256, 256, k, 8, 2)]
        shapes += [(256, 256, k, 4, 2), (256, 256, 2 * k, 8, 2)] * (target == "gfx950")
    return [Configuration(*shape) for shape in shapes]


def changes(name: str, target: str) -> list[dict[str, Any]]:
    """Each is tried in turn on the best configuration so far."""
    layouts: list[dict[str, Any]] = [{"pack": 4}, {"pack": 8}, {"swap": "gfx" in target}]
    options: dict[str, list[dict[str, Any]]] = {
        # gfx942 has no wide asynchronous copy, and gfx950 no kpack.
        "gfx942": [{"kpack": 2}, {"nonkdim": 16}, {"stages": 1}],
        "gfx950": [{"direct": True}, {"nonkdim": 16}, {"stages": 1}],
    }
    of_nvidia: list[dict[str, Any]] = [{"direct": False}, {"stages": 2}, {"stages": 4}]
    return layouts * (name == "gemm_int4") + options.get(target, of_nvidia)


def describe(name: str, target: str, c: Configuration) -> str:
    words = [f"{c.rows}x{c.columns}x{c.k}", f"{c.waves} waves", f"num_stages={c.stages}"]
    if "sm_" in target:
        words += ["TMA"] * c.direct
    else:
        words += [f"matrix_instr_nonkdim={c.nonkdim}"] + [f"kpack={c.kpack}"] * (c.kpack > 1)
        words += ["async copy"] * c.direct
    if name == "gemm_int4":
        words += [f"{c.pack} codes a word"] + ["weights on the left"] * c.swap
    return ", ".join(words)


def variant(name: str, target: str, c: Configuration) -> tuple[Variant, float]:
    """And the bytes that TMA copies for each multiply-add."""
    is_nvidia, (n, k) = "sm_" in target, PEERS[name]
    tma, fp8 = c.direct and is_nvidia, "fp8e4b8" if target == "gfx942" else "fp8e4nv"
    constants = {"N": n, "K": k, "BM": c.rows, "BN": c.columns, "BK": c.k, "TMA": tma}
    kind = fp8 if "fp8" in name else "bf16"
    # The operands that TMA can copy, each with the shape of a step, and the arguments around them.
    operands = [(kind, c.rows, c.k), (kind, c.columns, c.k)]
    before, after = [], ["fp32", "fp32"] * ("fp8" in name)
    if name == "gemm_int4":
        operands[1], after = (f"u{4 * c.pack}", c.columns, c.k // c.pack), ["u8", "bf16"]
        # These AMD chips have no bf16 arithmetic.
        constants |= {"WIDE": not is_nvidia, "SWAP": c.swap, "PACK": c.pack}
    elif name == "moe_layer":
        before, operands, after = ["bf16"], operands[1:], ["i32", "i32"]
        constants["TOP"] = 8
    types = [f"tensordesc<{t}[{rows},{width}]>" if tma else t for t, rows, width in operands]
    options = {"num_stages": c.stages}
    if not is_nvidia:
        options |= {"matrix_instr_nonkdim": c.nonkdim, "kpack": c.kpack}
    pointers, threads = [*before, *types, *after, "bf16"], c.waves * GPUS[target].warp_size
    copied = sum(BYTES[t] * rows * width for t, rows, width in operands) if tma else 0
    result = Variant(name, target, n, pointers, constants, threads, options, c.direct)
    return result, copied / (c.rows * c.columns * c.k)


def search(name: str, target: str) -> Iterator[Best]:
    """The configurations that were tried and fit in shared memory."""
    tried: set[Configuration] = set()
    costs: dict[Configuration, float] = {}

    def attempt(configuration: Configuration) -> Iterator[Best]:
        if configuration in tried:
            return
        tried.add(configuration)
        kernel, tma_bytes = variant(name, target, configuration)
        counted = kernel.count()
        if counted.shared_bytes <= SHARED_BYTES[target]:
            step = configuration.rows * configuration.columns * configuration.k
            issued = step / kernel.threads if target == "sm_100a" else 0
            loops = Loops.of([counted.function], tma_bytes, issued)
            costs[configuration] = loops.cost
            yield Best(loops, describe(name, target, configuration))

    for tile in tiles(name, target):
        yield from attempt(tile)
    for change in changes(name, target):
        yield from attempt(replace(min(costs, key=costs.__getitem__), **change))


def best(name: str, target: str) -> Best:
    """One that spills pays only if its loop does."""
    return min(search(name, target), key=lambda each: each.loops.cost)


def main(names: list[str]) -> None:
    for name in names or PEERS:
        for target in TARGETS:
            print(f"{f'{name} on {target}':26} cost  shared B  global B  registers  scratch B")
            for found in sorted(search(name, target), key=lambda each: each.loops.cost):
                x = found.loops
                print(
                    f"{x.cost:31.2f}{x.shared_traffic:10.1f}{x.global_traffic:10.1f}"
                    f"{x.registers:11}{x.scratch_bytes:11}  {found.configuration}"
                )


if __name__ == "__main__":
    main(sys.argv[1:])
