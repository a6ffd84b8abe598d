"""The main loops of attention, for each score. See docs/performance.md."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from support.command import stc

from bench import traffic
from bench.counts import boxes_of, compile_file, source_of
from bench.machine_code import Flow, Function, Instruction
from bench.ordinary_path import ordinary_path
from bench.products import TARGETS, multiplies, multiplying_threads, producer_loop

WORKLOADS = [f"attention_{name}" for name in ("plain", "prefill", "decode", "ragged", "latent")]
# Those that Triton has a kernel for, with the most rows of a tile that are not padding.
USEFUL_ROWS = {"attention_prefill": 256, "attention_decode": 4}


def successors(code: list[Instruction]) -> dict[int, list[int]]:
    """By address."""
    graph = {}
    for i, following in zip(code, [*code[1:], None], strict=True):
        falls = following and (i.conditional or i.flow in (Flow.NEXT, Flow.CALL))
        graph[i.address] = [following.address] if following and falls else []
        graph[i.address] += [i.target] * (i.flow is Flow.JUMP)
    return graph


def reached(graph: dict[int, list[int]], starts: Iterable[int]) -> set[int]:
    seen, pending = set(), list(starts)
    while pending:
        if (address := pending.pop()) not in seen:
            seen.add(address)
            pending += graph[address]
    return seen


@dataclass(frozen=True)
class Loop:
    """The first loop that multiplies, wherever its blocks lie."""

    whole: list[Instruction]
    # An iteration that loads all it can, and takes no other branch that it can avoid.
    ordinary: list[Instruction]

    @staticmethod
    def of(function: Function) -> "Loop":
        code = function.code
        graph = successors(code)
        after = {i.address: reached(graph, graph[i.address]) for i in code if multiplies(i)}
        anchor = max((x for x in after if x in after[x]), key=lambda x: len(after[x]))
        before: dict[int, list[int]] = {address: [] for address in graph}
        for address, targets in graph.items():
            for target in targets:
                before[target].append(address)
        inside = after[anchor] & reached(before, [anchor])

        # As a function that starts after the anchor and can only end at it.
        def cut(i: Instruction) -> Instruction:
            if i.address == anchor:
                return replace(i, flow=Flow.EXIT)
            stuck = Instruction(i.address, "", flow=Flow.JUMP, target=i.address)
            return i if i.address in inside else stuck

        start = Instruction(-1, "", flow=Flow.JUMP, target=graph[anchor][0])
        route = ordinary_path([start, *map(cut, code)])
        return Loop([i for i in code if i.address in inside], list(route.code[1:]))


@dataclass(frozen=True)
class PerScore:
    """Of all a workgroup's threads, for each score that is not padding."""

    whole: float
    ordinary: float
    shared_bytes: float
    global_bytes: float
    registers: int
    scratch_bytes: int

    @staticmethod
    def of(function: Function, scores_of_thread: float, tma_bytes: float = 0) -> "PerScore":
        """TMA copies `tma_bytes` for each thread in an iteration."""
        loop = Loop.of(function)
        totals = [len(x) + len(producer_loop(function)) for x in (loop.whole, loop.ordinary)]
        counts = traffic.shared_bytes, traffic.global_bytes
        moved = [sum(map(count, loop.ordinary)) + tma_bytes for count in counts]
        whole, ordinary, shared, loaded = (x / scores_of_thread for x in [*totals, *moved])
        return PerScore(whole, ordinary, shared, loaded, function.registers, function.scratch_bytes)


def per_score(name: str, target: str, *flags: str) -> PerScore:
    """Of the first launch, which is the one for large batches."""
    compiled = compile_file(source_of(name), target, flags)
    launch = compiled.kernel["launches"][0]
    program = stc(source_of(name), f"--target={target}", *flags, "--emit=tile", "-o", "-").stdout
    rows, keys = map(int, re.findall(r"tile=(\d+)x(\d+)x", program)[0])
    scores = min(rows, USEFUL_ROWS[name]) * keys
    function = compiled.functions[launch["symbol"]]
    threads = multiplying_threads(function, launch["block"][0])
    return PerScore.of(function, scores / threads, sum(boxes_of(launch)) / threads)


def main() -> None:
    for target in TARGETS:
        print(f"{target:20} whole  ordinary  shared B  global B  registers  scratch B")
        for name in USEFUL_ROWS:
            x = per_score(name, target)
            print(
                f"  {name:18}{x.whole:6.1f}{x.ordinary:10.1f}{x.shared_bytes:10.1f}"
                f"{x.global_bytes:10.1f}{x.registers:11}{x.scratch_bytes:11}"
            )
