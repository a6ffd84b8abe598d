"""The CPU time and the memory that compiling takes."""

import os
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support.command import ROOT, STC, stc

REPEATS = 5
# Where a goal is a ratio of two times, they take turns, so that a busy spell falls on both.
TURNS = 11
# Each takes a step's number, and gives a statement that reads `v` and writes it.
PROGRAM_SHAPES: dict[str, Callable[[int], str]] = {
    "arithmetic": lambda i: f"v = v * x + {i % 97}",
    "casts": lambda i: f"v = bf16(f32(f16(v)) * {i + 2})",
    "reductions": lambda i: "v = v - max(v, axis=-1, keepdims=true)",
}


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    mebibytes: float


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cpu_milliseconds(action: Callable[[], object], repeats: int = REPEATS) -> float:
    """The median, for this process and its children together."""
    samples = []
    for _ in range(repeats):
        before = cpu_seconds()
        action()
        samples.append(1e3 * (cpu_seconds() - before))
    return statistics.median(samples)


def process_cost(*command: str | Path, repeats: int = REPEATS) -> Cost:
    environment = os.environ | {"PYTHONPATH": str(ROOT / "test")}
    with tempfile.TemporaryDirectory() as folder:
        # A direct child would report at least this process's own peak memory; GNU time's does not.
        timed = ["time", "-f", "%M", "-o", "peak", *command]
        milliseconds = cpu_milliseconds(
            lambda: subprocess.run(timed, check=True, cwd=folder, env=environment), repeats
        )
        return Cost(milliseconds, int(Path(folder, "peak").read_text()) / 1024)


def program(shape: str, steps: int) -> str:
    body = "".join(f"  {PROGRAM_SHAPES[shape](step)}\n" for step in range(steps))
    return f"kernel long(x: bf16[M, 256]) -> (y: bf16[M, 256]) {{\n  v = x\n{body}  return v\n}}\n"


def operations(source: str) -> int:
    return len(stc("opt", "-", "--target=gfx942", source=source).stdout.splitlines())


def scaling(shape: str, sizes: tuple[int, int]) -> list[float]:
    """The milliseconds of the frontend and passes at each size, less those of an empty kernel."""
    per_step = (operations(program(shape, 400)) - operations(program(shape, 200))) / 200
    sources = [program(shape, round(size / per_step)) for size in (0, *sizes)]

    def milliseconds(source: str) -> float:
        with tempfile.NamedTemporaryFile(suffix=".st") as file:
            Path(file.name).write_text(source)
            flags = "--target=gfx942", "--emit=ir"
            return process_cost(STC, file.name, *flags, repeats=1).milliseconds

    rounds = [[milliseconds(source) for source in sources] for _ in range(TURNS)]
    empty, *times = map(statistics.median, zip(*rounds, strict=True))
    return [time - empty for time in times]
