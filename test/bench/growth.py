"""How the time to compile grows with a program. See docs/performance.md."""

import functools
from collections.abc import Callable

from support.command import compiled

from bench.compile_time import cpu_milliseconds

TARGETS = ("gfx942", "sm_90a")


def nested_loops(copies: int) -> str:
    outer = max(n for n in range(1, 17) if copies % n == 0)
    return f"""kernel k(x: f32[M, 64]) -> (y: f32[M, 64]) {{
      for i in 0..{outer} {{
        for j in 0..{copies // outer} {{ x = (x + cumsum(x, axis=1)) / 64 - max(x, axis=0) }}
      }}
      return x
    }}"""


def gathers(rounds: int) -> str:
    return f"kernel k(a: i32[N]) -> (y: i32[N]) {{ {'a = a[a]; ' * rounds} return a }}"


def assignments(count: int) -> str:
    body = "".join(f"x[:, {10 * i}:{10 * i + 8}] = v * {i + 2}; " for i in range(count))
    return f"kernel k(x: bf16[M, 512], v: bf16[M, 8]) -> (y: bf16[M, 512]) {{ {body} return x }}"


def total(count: int) -> str:
    names = [f"x{i}" for i in range(count)]
    parameters = ", ".join(f"{name}: bf16[M, N]" for name in names)
    return f"kernel k({parameters}) -> (y: bf16[M, N]) {{ return {' + '.join(names)} }}"


def concat(count: int) -> str:
    parameters = ", ".join(f"x{i}: f32[N{i}]" for i in range(count))
    length = " + ".join(f"N{i}" for i in range(count))
    parts = ", ".join(f"x{i}" for i in range(count))
    return f"kernel k({parameters}) -> (y: f32[{length}]) {{ return concat([{parts}]) }}"


# Each with a size, and ten times that.
PROGRAMS: dict[str, tuple[Callable[[int], str], int, int]] = {
    "Copies of the body of two nested loops": (nested_loops, 24, 240),
    "Rounds of `a = a[a]`": (gathers, 6, 60),
    "Slice assignments to a bf16 tensor": (assignments, 4, 40),
    "Buffers in a sum": (total, 20, 200),
    "Run-time sizes in a `concat`": (concat, 6, 60),
}


def table() -> str:
    lines = [f"| Milliseconds | Sizes | {' | '.join(TARGETS)} |", "|---|---|---|---|"]
    for name, (program, *sizes) in PROGRAMS.items():
        cells = []
        for target in TARGETS:
            small, large = (
                cpu_milliseconds(functools.partial(compiled, program(size), target))
                for size in sizes
            )
            cells.append(f"{small:.0f}, {large:.0f} ({large / small:.1f} x)")
        lines.append(f"| {name} | {sizes[0]}, {sizes[1]} | {' | '.join(cells)} |")
    return "\n".join(lines)
