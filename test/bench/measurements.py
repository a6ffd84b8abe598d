"""Takes every measurement, of stc and of its peers, in one run."""

import platform
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support.command import STC, stc

from bench import (
    attention,
    blackwell,
    growth,
    products,
    shapes,
    triton_attention,
    triton_peer,
    triton_products,
)
from bench.compile_time import PROGRAM_SHAPES, TURNS, Cost, cpu_milliseconds, process_cost, scaling
from bench.counts import (
    EXAMPLE_ROWS,
    EXAMPLES,
    TARGETS,
    WORKLOADS,
    Compiled,
    compile_file,
    source_of,
)
from bench.machine_code import tool
from bench.records import Counts

PROGRAM_SIZES = (5_000, 50_000)


@dataclass(frozen=True)
class Pair:
    """One workload on one target."""

    name: str
    target: str
    ours: Compiled
    theirs: triton_peer.Counted
    our_cost: Cost
    their_warm_milliseconds: float

    @property
    def counts(self) -> tuple[float, float]:
        return self.ours.count().instructions, self.theirs.count().instructions


@dataclass(frozen=True)
class Product:
    name: str
    target: str
    ours: products.Loops
    ours_in_free_order: products.Loops
    # The most of any of stc's launches, at any size.
    scratch_bytes: int
    theirs: triton_products.Best | None


@dataclass(frozen=True)
class Attention:
    name: str
    target: str
    seconds_to_compile: float
    # The most of any of stc's launches, at any size.
    scratch_bytes: int
    # By default and in a free order, beside Triton's.
    loops: tuple[attention.PerScore, attention.PerScore, triton_attention.Best] | None


@dataclass(frozen=True)
class OnBlackwell:
    name: str
    ours: float
    theirs: float
    configuration: str


@dataclass(frozen=True)
class Measurements:
    setup: str
    pairs: list[Pair]
    examples: dict[str, list[Compiled]]
    products: list[Product]
    shapes: list[shapes.Summary]
    attention: list[Attention]
    blackwell: list[OnBlackwell]
    # These are for RMSNorm on sm_90. None where there is no nvcc.
    nvcc: Cost | None
    fresh_triton: Cost
    ptxas_milliseconds: float
    scaling: dict[str, list[float]]
    growth: str

    def on(self, target: str) -> list[Pair]:
        return [pair for pair in self.pairs if pair.target == target]

    def records(self) -> dict[str, Counts]:
        sections: dict[str, Counts] = {}

        def put(section: str, target: str, name: str, count: float) -> None:
            sections.setdefault(section, {}).setdefault(target, {})[name] = count

        for pair in self.pairs:
            for section, count in zip(("stc", "triton"), pair.counts, strict=True):
                put(section, pair.target, pair.name, count)
        for name, compiled in self.examples.items():
            for target, each in zip(TARGETS, compiled, strict=True):
                counted = each.count(EXAMPLE_ROWS)
                put("stc", target, name, counted.instructions)
                put("stc scratch", target, name, counted.scratch_bytes)
        for product in self.products:
            put("stc loops", product.target, product.name, product.ours.cost)
            if product.theirs:
                put("triton loops", product.target, product.name, product.theirs.loops.cost)
        for x in self.attention:
            if x.loops:
                put("stc loops", x.target, x.name, x.loops[0].whole)
                put("triton loops", x.target, x.name, x.loops[2].counts.whole)
                put("stc scratch", x.target, x.name, x.loops[0].scratch_bytes)
        for loop in self.blackwell:
            put("stc loops", blackwell.TARGET, loop.name, loop.ours)
            put("triton loops", blackwell.TARGET, loop.name, loop.theirs)
        return sections


def measure_pair(name: str, target: str) -> Pair:
    print(f"bench: {name} on {target}", file=sys.stderr)
    theirs = triton_peer.best(name, target)
    costs, warm = [], []
    for _ in range(TURNS):
        costs.append(process_cost(STC, source_of(name), f"--target={target}", repeats=1))
        warm.append(cpu_milliseconds(theirs.variant.compile, repeats=1))
    cost = Cost(median(x.milliseconds for x in costs), max(x.mebibytes for x in costs))
    return Pair(name, target, compile_file(source_of(name), target), theirs, cost, median(warm))


def measure_product(name: str, target: str) -> Product:
    print(f"bench: {name} on {target}", file=sys.stderr)
    theirs = triton_products.best(name, target) if name in triton_products.PEERS else None
    both = [compile_file(source_of(name), target, flags) for flags in ((), products.FREE_ORDER)]
    ours, free = (products.loops_of(name, compiled) for compiled in both)
    scratch = max(f.scratch_bytes for compiled in both for f in compiled.functions.values())
    return Product(name, target, ours, free, scratch, theirs)


def measure_attention(name: str, target: str) -> Attention:
    print(f"bench: {name} on {target}", file=sys.stderr)
    cost = process_cost(STC, source_of(name), f"--target={target}", repeats=3)
    scratch = max(f.scratch_bytes for f in compile_file(source_of(name), target).functions.values())
    loops = None
    if name in attention.USEFUL_ROWS:
        ours, free = (attention.per_score(name, target, *x) for x in ((), products.FREE_ORDER))
        loops = ours, free, triton_attention.best(name, target)
    return Attention(name, target, cost.milliseconds / 1000, scratch, loops)


def measure_on_blackwell(name: str) -> OnBlackwell:
    print(f"bench: {name} on {blackwell.TARGET}", file=sys.stderr)
    ours = blackwell.cost(name)
    if name in attention.USEFUL_ROWS:
        scores = triton_attention.best(name, blackwell.TARGET)
        return OnBlackwell(name, ours, scores.counts.whole, scores.configuration)
    product = triton_products.best(name, blackwell.TARGET)
    return OnBlackwell(name, ours, product.loops.cost, product.configuration)


def ptxas_milliseconds() -> float:
    with tempfile.TemporaryDirectory() as folder:
        ptx, cubin = Path(folder, "rmsnorm.ptx"), Path(folder, "rmsnorm.cubin")
        stc(source_of("rmsnorm"), "--target=sm_90", "-o", ptx)
        return cpu_milliseconds(lambda: tool("ptxas", "-arch=sm_90", ptx, "-o", cubin))


def describe_setup(cuda_tools: list[str]) -> str:
    releases = [
        f"{x} {re.findall(r'release ([0-9.]+)', tool(x, '--version'))[0]}" for x in cuda_tools
    ]
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join([f"Triton {triton_peer.VERSION}", *releases])
    return f"{versions}, on {cpu[1] if cpu else platform.machine()} with no GPU"


def measure() -> Measurements:
    nvcc, kernel = shutil.which("nvcc"), Path(__file__).with_name("rmsnorm.cu")
    fresh = (sys.executable, "-m", "bench.triton_peer", "rmsnorm", "sm_90")
    return Measurements(
        describe_setup(["ptxas", "nvcc"] if nvcc else ["ptxas"]),
        [measure_pair(name, target) for target in TARGETS for name in WORKLOADS],
        {name: [compile_file(source_of(name), target) for target in TARGETS] for name in EXAMPLES},
        [measure_product(x, target) for x in products.PRODUCTS for target in products.TARGETS],
        [shapes.measure(target) for target in shapes.CHIPS],
        [measure_attention(x, target) for x in attention.WORKLOADS for target in products.TARGETS],
        [measure_on_blackwell(name) for name in blackwell.NAMES],
        process_cost(nvcc, "-O3", "-arch=sm_90", "-cubin", kernel, repeats=3) if nvcc else None,
        process_cost(*fresh, repeats=3),
        ptxas_milliseconds(),
        {shape: scaling(shape, PROGRAM_SIZES) for shape in PROGRAM_SHAPES},
        growth.table(),
    )
