"""The main loops on sm_100a, where an instruction does not show how much it multiplies."""

import math
import re

from support.command import stc

from bench import attention
from bench.counts import compile_file, source_of
from bench.products import PRODUCTS, main_loop, multiplies

TARGET = "sm_100a"
# Those that Triton has a kernel for.
NAMES = ["gemm_bf16", "gemm_fp8", "gemm_block_fp8", "gemm_int4", "moe_layer"]
NAMES += attention.USEFUL_ROWS


def multiply_adds_of_steps(name: str) -> list[int]:
    """Of a workgroup, for each launch that multiplies."""
    at = f"--at={'T' if name == 'moe_layer' else 'M'}={PRODUCTS[name]}"
    text = stc(source_of(name), f"--target={TARGET}", "--explain", at).stdout
    # After the left operand, each comma brings one more product.
    return [
        math.prod(map(int, tile.split("x"))) * operands.count(",")
        for tile, operands in re.findall(r" product .* tile=(\S+) .*: (.*)", text)
    ]


def cost(name: str) -> float:
    """In the units of the other chips' tables."""
    if name in attention.USEFUL_ROWS:
        return attention.per_score(name, TARGET).whole
    launches = compile_file(source_of(name), TARGET).longest_paths(PRODUCTS[name]).launches
    launches = [x for x in launches if any(map(multiplies, x.function.code))]
    steps = zip(launches, multiply_adds_of_steps(name), strict=True)
    work = sum(step / launch.threads for launch, step in steps)
    return 1024 * sum(len(main_loop(x.function)) for x in launches) / work
