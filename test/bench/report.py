"""The measurements as Markdown, with each goal held or missed."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple

from bench.counts import (
    EXAMPLE_ROWS,
    MEAN_GOALS,
    SMALL_BATCHES,
    TARGETS,
    WORKLOADS,
    is_close_enough,
)
from bench.measurements import PROGRAM_SIZES, Attention, Measurements, OnBlackwell, Pair, Product
from bench.products import Loops
from bench.shapes import CHIPS, Summary

# What is measured, the goal, the figure, and whether that meets the goal; None if not measured.
Goal = tuple[str, str, str, bool | None]


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def ratio(pair: Pair) -> float:
    ours, theirs = pair.counts
    return ours / theirs


def time_ratio(pair: Pair) -> float:
    return pair.our_cost.milliseconds / pair.their_warm_milliseconds


def place(pair: Pair) -> str:
    return f"{pair.name} on {pair.target}"


def rmsnorm_cost(measured: Measurements) -> float:
    return measured.on("sm_90")[WORKLOADS.index("rmsnorm")].our_cost.milliseconds


def code_goals(measured: Measurements) -> Iterator[Goal]:
    pairs = measured.pairs
    counts = [pair.ours.count() for pair in pairs]
    # A count that has a loop in it is only a lower bound.
    exact = not any(count.has_loop for count in counts)
    for target, goal in MEAN_GOALS.items():
        mean = statistics.geometric_mean(map(ratio, measured.on(target)))
        what = f"Instructions for each element on {target}, geometric mean"
        yield what, f"{goal:.2f} x Triton", f"{mean:.3f} x", exact and mean <= goal
    over = [p for p in pairs if not is_close_enough(*p.counts)]
    worst = max(over or pairs, key=ratio)
    figure = f"{ratio(worst):.2f} x, {worst.counts[0] - worst.counts[1]:+.2f} ({place(worst)})"
    yield "The same, worst workload", "1.15 x, or 1.5 more", figure, exact and not over
    launches = max(len(count.launches) for count in counts)
    yield "Launches", "1", str(launches), launches == 1
    reads = max(p.ours.count().loaded_bytes / p.theirs.count().loaded_bytes for p in pairs)
    yield "Bytes loaded; Triton reads each input once", "1 x Triton", f"{reads:.2f} x", reads <= 1
    scratch = max(count.scratch_bytes for count in counts)
    yield "Scratch bytes", "0", str(scratch), scratch == 0
    registers = max(count.registers for count in counts)
    yield "Registers", "128", str(registers), registers <= 128
    elements = max(count.elements_per_thread for count in counts)
    yield "Elements for each thread", "32", f"{elements:.0f}", elements <= 32


def scratch_goal(what: str, measured: Sequence[Product | Attention]) -> Goal:
    worst = max(measured, key=lambda x: x.scratch_bytes)
    where = f" ({worst.name} on {worst.target})" if worst.scratch_bytes else ""
    return f"Scratch bytes of {what}", "0", f"{worst.scratch_bytes}{where}", not worst.scratch_bytes


def product_goals(measured: Sequence[Product]) -> Iterator[Goal]:
    ratios = {(x.name, x.target): x.ours.cost / x.theirs.loops.cost for x in measured if x.theirs}
    for target in dict.fromkeys(target for _, target in ratios):
        mean = statistics.geometric_mean(x for (_, on), x in ratios.items() if on == target)
        what = f"Main loop of a product on {target}, geometric mean"
        yield what, "1.00 x Triton", f"{mean:.3f} x", mean <= 1
    (name, target), most = max(ratios.items(), key=lambda item: item[1])
    figure = f"{most:.2f} x ({name} on {target})"
    yield "Main loop of a product, worst", "1.15 x Triton", figure, most <= 1.15
    yield scratch_goal("products", measured)


def shape_goals(measured: Sequence[Summary]) -> Iterator[Goal]:
    share, target = min((x.least_share.value, x.target) for x in measured)
    what = "Units that a product leaves without a workgroup, worst"
    yield what, "20%", f"{1 - share:.1%} ({target})", share >= 0.8
    seconds, target = max((x.slowest_compile.value, x.target) for x in measured)
    what = "CPU time to compile a product, worst"
    yield what, "1 s", f"{seconds:.2f} s ({target})", seconds < 1
    mean, target = max((x.mean_ratio, x.target) for x in measured)
    what = "Estimated time of a product over `order=free`, geometric mean on the worst chip"
    yield what, "1.10 x", f"{mean:.3f} x ({target})", mean <= 1.1
    most, target = max((x.worst_ratio.value, x.target) for x in measured)
    yield "The same, worst shape and M", "1.10 x", f"{most:.2f} x ({target})", most <= 1.1


def attention_goals(measured: Sequence[Attention]) -> Iterator[Goal]:
    for target in dict.fromkeys(x.target for x in measured):
        loops = [x.loops for x in measured if x.loops and x.target == target]
        mean = statistics.geometric_mean(ours.whole / best.counts.whole for ours, _, best in loops)
        what = f"Main loop of attention on {target}, geometric mean"
        yield what, "0.90 x Triton", f"{mean:.2f} x", mean <= 0.9
    yield scratch_goal("attention", measured)
    worst = max(measured, key=lambda x: x.seconds_to_compile)
    figure = f"{worst.seconds_to_compile:.2f} s ({worst.name} on {worst.target})"
    yield "CPU time to compile attention, worst", "1 s", figure, worst.seconds_to_compile < 1


def blackwell_goals(measured: Sequence[OnBlackwell]) -> Iterator[Goal]:
    mean = statistics.geometric_mean(x.ours / x.theirs for x in measured)
    yield "Main loops on sm_100a, geometric mean", "1.00 x Triton", f"{mean:.2f} x", mean <= 1


def compiler_goals(measured: Measurements) -> Iterator[Goal]:
    worst = max(measured.pairs, key=time_ratio)
    figure = f"{time_ratio(worst):.2f} x ({place(worst)})"
    yield "CPU time to compile, worst", "0.5 x warm Triton", figure, time_ratio(worst) <= 0.5
    what, goal = "CPU time to compile RMSNorm for sm_90", "1/15 of nvcc"
    if measured.nvcc:
        nvcc, ours = measured.nvcc.milliseconds, rmsnorm_cost(measured)
        factor, assembled = nvcc / ours, nvcc / (ours + measured.ptxas_milliseconds)
        yield what, goal, f"1/{factor:.0f} (1/{assembled:.0f} with ptxas)", factor >= 15
    else:
        yield what, goal, "no nvcc", None
    peak = max(pair.our_cost.mebibytes for pair in measured.pairs)
    yield "Peak memory of the compiler", "80 MiB", f"{peak:.0f} MiB", peak <= 80
    growth = max(large / small for small, large in measured.scaling.values())
    what = "Frontend and passes, from {:,} to {:,} operations".format(*PROGRAM_SIZES)
    yield what, "12 x the time", f"{growth:.1f} x", growth <= 12
    yield "Time on an H100", "a copy's / 0.9, and each peer's", "no GPU", None


def goals(measured: Measurements) -> str:
    verdicts = {True: "holds", False: "**missed**", None: "not measured"}
    every = (
        *code_goals(measured),
        *product_goals(measured.products),
        *shape_goals(measured.shapes),
        *attention_goals(measured.attention),
        *blackwell_goals(measured.blackwell),
        *compiler_goals(measured),
    )
    rows = [(*row, verdicts[held]) for *row, held in every]
    heading = ("Measure", "Goal, at most", "stc", "Verdict")
    return f"Measured with {measured.setup}.\n\n{table(heading, rows)}"


def by_workload(measured: Measurements) -> Iterator[tuple[str, list[Pair]]]:
    for name in WORKLOADS:
        yield name, [pair for pair in measured.pairs if pair.name == name]


def instructions(measured: Measurements) -> str:
    def cells(pair: Pair) -> tuple[str, str]:
        ours, theirs = pair.ours.count(), pair.theirs.count()
        return f"{ours.figure()} / {theirs.figure()}", f"{ours.registers} / {theirs.registers}"

    heading = ["stc / Triton", *(x for target in TARGETS for x in (target, "Registers"))]
    rows = [[name, *(x for p in pairs for x in cells(p))] for name, pairs in by_workload(measured)]
    return table(heading, rows)


def small_batches(measured: Measurements) -> str:
    def cell(pair: Pair, rows: int) -> str:
        return f"{pair.ours.count(rows).latency} / {pair.theirs.count(rows).latency}"

    heading = ["stc / Triton", *(f"{target}, M = {m}" for target in TARGETS for m in SMALL_BATCHES)]
    rows = [
        [name, *(cell(pair, m) for pair in pairs for m in SMALL_BATCHES)]
        for name, pairs in by_workload(measured)
    ]
    return table(heading, rows)


def examples(measured: Measurements) -> str:
    rows = []
    for name, compiled in measured.examples.items():
        counts = [each.count(EXAMPLE_ROWS) for each in compiled]
        launches = max(len(count.launches) for count in counts)
        most = max(count.registers for count in counts), max(c.scratch_bytes for c in counts)
        rows.append([name, *(count.figure() for count in counts), launches, *most])
    return table(("Example", *TARGETS, "Launches", "Most registers", "Scratch bytes"), rows)


def products(measured: Measurements) -> str:
    def figures(loops: Loops) -> list[str]:
        traffic = f"{loops.shared_traffic:.0f}", f"{loops.global_traffic:.1f}"
        parts = loops.instructions - loops.of_producers, loops.of_producers
        length = " + ".join(str(part) for part in parts if part)
        return [length, str(loops.registers), *traffic, f"{loops.cost:.2f}"]

    rows = []
    for x in measured.products:
        cells, ratio, configuration = figures(x.ours), "", ""
        if x.theirs:
            cells = [f"{a} / {b}" for a, b in zip(cells, figures(x.theirs.loops), strict=True)]
            ratio = f"{x.ours.cost / x.theirs.loops.cost:.2f}"
            configuration = x.theirs.configuration
        free = f"{x.ours_in_free_order.cost:.2f}"
        rows.append([x.name, x.target, *cells, ratio, free, configuration])
    heading = ("stc / Triton", "Target", "Loop", "Registers", "Shared bytes", "Global bytes")
    return table((*heading, "Cost", "Ratio", "Cost, `order=free`", "Triton's configuration"), rows)


def shapes(measured: Measurements) -> str:
    rows = [
        [
            f"{x.target} ({CHIPS[x.target].name}, {CHIPS[x.target].units} units)",
            "{:.1%} ({})".format(*x.least_share),
            "{:.2f} s ({})".format(*x.slowest_compile),
            f"{x.mean_ratio:.3f} x",
            "{:.2f} x ({})".format(*x.worst_ratio),
        ]
        for x in measured.shapes
    ]
    estimate = "Estimated time over `order=free`, geometric mean", "The same, worst"
    return table(("Target", "Least share of the units", "Slowest compile", *estimate), rows)


def attention(measured: Measurements) -> str:
    rows = []
    for x in measured.attention:
        if not x.loops:
            continue
        ours, free, best = x.loops
        pairs = zip(astuple(ours)[:5], astuple(best.counts), strict=False)
        figures = [f"{a:.4g} / {b:.4g}" for a, b in pairs]
        ratio = f"{ours.whole / best.counts.whole:.2f}"
        rows.append((x.name, x.target, *figures, ratio, f"{free.whole:.4g}", best.configuration))
    columns = "Loop", "Ordinary iteration", "Shared bytes", "Global bytes", "Registers", "Ratio"
    heading = ("stc / Triton", "Target", *columns, "Loop, `order=free`", "Triton's configuration")
    return table(heading, rows)


def attention_costs(measured: Measurements) -> str:
    rows: dict[str, list[str]] = {}
    for x in measured.attention:
        rows.setdefault(x.name, []).append(f"{x.seconds_to_compile:.2f} s, {x.scratch_bytes} B")
    targets = dict.fromkeys(x.target for x in measured.attention)
    heading = ("CPU time to compile, and scratch", *targets)
    return table(heading, [(name, *row) for name, row in rows.items()])


def blackwell(measured: Measurements) -> str:
    rows = [
        (x.name, f"{x.ours:.2f}", f"{x.theirs:.2f}", f"{x.ours / x.theirs:.2f}", x.configuration)
        for x in measured.blackwell
    ]
    return table(("On sm_100a", "stc", "Triton", "Ratio", "Triton's configuration"), rows)


def compiling(measured: Measurements) -> str:
    def cell(pair: Pair) -> str:
        return f"{pair.our_cost.milliseconds:.0f} / {pair.their_warm_milliseconds:.0f}"

    times = [[name, *map(cell, pairs)] for name, pairs in by_workload(measured)]
    peers = {"Triton, in a fresh process": measured.fresh_triton, "`nvcc -cubin`": measured.nvcc}
    others = [[x, f"{c.milliseconds:.0f}", f"{c.mebibytes:.0f}"] for x, c in peers.items() if c]
    others.append(["ptxas, on stc's PTX", f"{measured.ptxas_milliseconds:.0f}", ""])
    growth = [[shape, *(f"{t:.1f}" for t in both)] for shape, both in measured.scaling.items()]
    return "\n\n".join(
        [
            table(("Milliseconds, stc / warm Triton", *TARGETS), times),
            table(("RMSNorm for sm_90", "Milliseconds", "Peak MiB"), others),
            table(("Frontend and passes, ms", *(f"{n:,} ops" for n in PROGRAM_SIZES)), growth),
            measured.growth,
        ]
    )


def sections(measured: Measurements) -> dict[str, str]:
    parts = (
        goals,
        instructions,
        small_batches,
        examples,
        products,
        shapes,
        attention,
        attention_costs,
        blackwell,
        compiling,
    )
    return {part.__name__.replace("_", " "): part(measured) for part in parts}
