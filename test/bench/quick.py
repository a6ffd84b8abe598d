"""stc's counts alone, beside Triton's recorded ones: fast enough to tune by."""

import argparse
import re
import statistics
from collections import defaultdict
from pathlib import Path

from bench import records
from bench.counts import (
    EXAMPLE_ROWS,
    EXAMPLES,
    ROWS,
    TARGETS,
    WORKLOADS,
    Count,
    compile_file,
    source_of,
)


def sources(patterns: list[str]) -> list[Path]:
    found = []
    for pattern in patterns or ["workloads"]:
        groups = {"workloads": WORKLOADS, "examples": EXAMPLES}
        names = groups.get(pattern) or [n for n in WORKLOADS + EXAMPLES if re.fullmatch(pattern, n)]
        if not names and not Path(pattern).is_file():
            raise SystemExit(f"'{pattern}' is no file, and matches no workload or example")
        found += [source_of(name) for name in names] or [Path(pattern)]
    return found


def histogram(count: Count) -> str:
    weights: dict[str, float] = defaultdict(float)
    for instruction, weight in count.weighted():
        weights[re.sub(r"_e(32|64)$", "", instruction.opcode)] += weight
    ranked = sorted(weights.items(), key=lambda item: -item[1])
    return "    " + ", ".join(f"{opcode} {weight:.2f}" for opcode, weight in ranked)


def run(options: argparse.Namespace) -> None:
    flags = [f"-D{define}" for define in options.defines]
    for target in options.target or TARGETS:
        triton, ratios = records.load("triton").get(target, {}), []
        print(
            f"{target:21} each element  Triton  ratio  loaded  registers  groups x threads x path"
        )
        for source in sources(options.names):
            rows = options.rows or (EXAMPLE_ROWS if source.stem in EXAMPLES else ROWS)
            count = compile_file(source, target, flags).count(rows)
            peer = ""
            if source.stem in triton:
                ratios.append(count.instructions / triton[source.stem])
                peer = f"{triton[source.stem]:8.2f}{ratios[-1]:7.2f}"
            scratch = f"  scratch: {count.scratch_bytes} B" if count.scratch_bytes else ""
            print(
                f"  {source.stem:22}{count.figure():>10}{peer:15}{count.loaded_bytes:6.2f} B"
                f"{count.registers:11}  {count.shape()}{scratch}"
            )
            if options.opcodes:
                print(histogram(count))
            if options.listing:
                for instruction, _ in count.weighted():
                    print(
                        f"    {instruction.address:6x}  {instruction.opcode} {instruction.operands}"
                    )
        if len(ratios) > 1:
            print(f"  {'geometric mean':40}{statistics.geometric_mean(ratios):7.2f}")
