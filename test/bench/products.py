"""The main loops of the matrix products. See docs/performance.md."""

import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from bench import records, traffic
from bench.counts import Compiled, compile_file, source_of
from bench.machine_code import Flow, Function, Instruction

TARGETS = ("gfx942", "gfx950", "sm_90a")
# By their names in examples/, with the rows at which each is counted.
PRODUCTS = {
    "gemm_bf16": 4096,
    "gemm_fp8": 4096,
    "gemm_block_fp8": 4096,
    "gemm_int4": 4096,
    "moe_layer": 4096,
    "gemm_mxfp4": 4096,
    "gated_mlp": 4096,
    "decode_mxfp4": 16,
    "flash_loop": 4096,
}
# Lets the order of a sum depend on the number of rows.
FREE_ORDER = ("--choose", "order=free")
PRODUCER_THREADS = 128
# Its shape, and the threads that share it.
MATRIX_INSTRUCTIONS = {
    r"v_mfma\w*_(\d+)x(\d+)x(\d+)": 64,
    r".GMMA\.(\d+)x(\d+)x(\d+)": 128,
    r"HMMA\.(16)(8)(16)": 32,
}


def multiply_adds(instruction: Instruction) -> float:
    """For each thread."""
    for form, threads in MATRIX_INSTRUCTIONS.items():
        if shape := re.match(form, instruction.opcode):
            return math.prod(map(int, shape.groups())) / threads
    return 0


def multiplies(instruction: Instruction) -> bool:
    """The shape of a tcgen05 instruction is in a register."""
    return bool(multiply_adds(instruction) or re.match(r"UTC.MMA", instruction.opcode))


def loops_in(function: Function) -> list[list[Instruction]]:
    """A block for special values lies past the function's end, and its jump back closes no loop."""
    ends = [i.address for i in function.code if i.flow is Flow.EXIT and not i.conditional]
    return [
        [i for i in function.code if jump.target <= i.address <= jump.address]
        for jump in function.code
        if jump.flow is Flow.JUMP and not any(jump.target <= end <= jump.address for end in ends)
    ]


def multiplying_loop(function: Function) -> list[Instruction]:
    """The outermost loop around a matrix instruction, so that what follows an inner one counts.

    Of several such loops, it is the longest. One that stores results goes over tiles, not along K.
    """
    loops = [loop for loop in loops_in(function) if all(i.moved == i.loaded for i in loop)]
    return max((loop for loop in loops if any(map(multiplies, loop))), key=len)


def producer_loop(function: Function) -> list[Instruction]:
    """The innermost loop that starts transfers, if it is a producer's: it does not multiply."""
    loops = [loop for loop in loops_in(function) if any(map(traffic.is_bulk_copy, loop))]
    loop = min(loops, key=len, default=[])
    return [] if any(map(multiplies, loop)) else loop


def main_loop(function: Function) -> list[Instruction]:
    """A producer's instructions count in full, as they do where all waves pass through them."""
    return multiplying_loop(function) + producer_loop(function)


def multiplying_threads(function: Function, threads: int) -> int:
    return threads - PRODUCER_THREADS * bool(producer_loop(function))


@dataclass(frozen=True)
class Loops:
    """The main loops of a kernel's launches, with every instruction in them."""

    instructions: int
    # These three are a thread's, as the instructions are.
    multiply_adds: float
    shared_bytes: float
    global_bytes: float
    registers: int
    scratch_bytes: int
    # Among the instructions.
    of_producers: int

    @staticmethod
    def of(functions: Iterable[Function], tma_bytes: float = 0, issued: float = 0) -> "Loops":
        """Of the functions that multiply.

        TMA copies `tma_bytes` for each multiply-add, and tcgen05 does `issued` of those.
        """
        functions = [f for f in functions if any(map(multiplies, f.code))]
        code = [instruction for function in functions for instruction in main_loop(function)]
        if any(map(traffic.is_bulk_copy, code)) != bool(tma_bytes):
            raise ValueError("tma_bytes must be given for a loop that uses TMA, and for no other")
        work = issued + sum(map(multiply_adds, code))
        return Loops(
            len(code),
            work,
            sum(map(traffic.shared_bytes, code)) + tma_bytes * work,
            sum(map(traffic.global_bytes, code)) + tma_bytes * work,
            max(function.registers for function in functions),
            max(function.scratch_bytes for function in functions),
            sum(len(producer_loop(function)) for function in functions),
        )

    @property
    def cost(self) -> float:
        """Instructions for each 1,024 multiply-adds of a thread."""
        return 1024 * self.instructions / self.multiply_adds

    @property
    def shared_traffic(self) -> float:
        """Bytes of shared memory read and written for each 1,024 multiply-adds."""
        return 1024 * self.shared_bytes / self.multiply_adds

    @property
    def global_traffic(self) -> float:
        """Bytes of global memory loaded for each 1,024 multiply-adds."""
        return 1024 * self.global_bytes / self.multiply_adds


def loops_of(name: str, compiled: Compiled) -> Loops:
    launches = compiled.longest_paths(PRODUCTS[name]).launches
    launches = [x for x in launches if any(map(multiply_adds, x.function.code))]
    # An iteration copies one box of each map.
    copied = sum(sum(x.boxes) / multiplying_threads(x.function, x.threads) for x in launches)
    work = sum(multiply_adds(i) for x in launches for i in main_loop(x.function))
    return Loops.of((x.function for x in launches), copied / work)


def main() -> None:
    for target in TARGETS:
        print(f"{target:18} loop  each 1,024  Triton  ratio  shared B  global B  registers")
        recorded, ratios = records.load("triton loops")[target], []
        for name in PRODUCTS:
            ours, peer = loops_of(name, compile_file(source_of(name), target)), ""
            if name in recorded:
                ratios.append(ours.cost / recorded[name])
                peer = f"{recorded[name]:8.2f}{ratios[-1]:7.2f}"
            print(
                f"  {name:16}{ours.instructions:5}{ours.cost:12.2f}{peer:15}"
                f"{ours.shared_traffic:10.1f}{ours.global_traffic:10.1f}{ours.registers:11}"
            )
        print(f"  {'geometric mean':41}{statistics.geometric_mean(ratios):7.2f}")
