"""Triton's main loops for prefill and decode, at its best configuration."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from bench.attention import USEFUL_ROWS, PerScore
from bench.triton_peer import GPUS, Variant
from bench.triton_products import SHARED_BYTES

D = 128
# Rows, keys and waves.
TILES = {
    "attention_prefill": [(128, 64, 4), (128, 64, 8), (128, 128, 8), (256, 64, 8)],
    "attention_decode": [(16, 32, 2), (16, 64, 4), (16, 128, 4)],
}
ARGUMENTS = {
    "attention_prefill": (["bf16"] * 4, {"S": 4096}),
    "attention_decode": (["bf16"] * 3 + ["i32"] * 2 + ["fp32"] * 2, {"WIDTH": 512, "SPAN": 512}),
}


@dataclass(frozen=True)
class Best:
    counts: PerScore
    configuration: str


def search(name: str, target: str) -> Iterator[Best]:
    """The configurations that fit in shared memory."""
    is_amd, (types, sizes) = "gfx" in target, ARGUMENTS[name]
    # Decode gathers its keys by pages.
    is_prefill = name == "attention_prefill"
    loads = (False, True) if is_prefill and not is_amd else (False,)
    for (rows, keys, waves), stages, tma in itertools.product(
        TILES[name], (1, 2) if is_amd else (2, 3), loads
    ):
        threads = waves * GPUS[target].warp_size
        constants = sizes | {"SCALE": D**-0.5, "BM": rows, "BN": keys, "D": D}
        constants |= {"TMA": tma} if is_prefill else {}
        pointers = [types[0], *[f"tensordesc<bf16[{keys},{D}]>"] * 2, types[3]] if tma else types
        # On AMD, exp2 is a single instruction only if f32 subnormals may be flushed.
        options = {"num_stages": stages} | ({"allow_flush_denorm": True} if is_amd else {})
        variant = Variant(
            name, target, D, pointers, constants, threads, options, target == "gfx950"
        )
        counted = variant.count()
        if counted.shared_bytes > SHARED_BYTES[target]:
            continue
        scores = min(rows, USEFUL_ROWS[name]) * keys
        counts = PerScore.of(counted.function, scores / threads, tma * 2 * keys * D * 2 / threads)
        yield Best(counts, f"{rows}x{keys}, {waves} waves, num_stages={stages}" + ", TMA" * tma)


def best(name: str, target: str) -> Best:
    return min(search(name, target), key=lambda each: each.counts.whole)
