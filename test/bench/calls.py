"""The host's time for a call from Python, on the stand-in for CUDA. See docs/calling.md."""

import os
import sys
import timeit
from collections.abc import Callable

from support import stand_ins
from support.command import ROOT, STAND_INS

CALLS = 20_000


def microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=CALLS, repeat=15)) / CALLS * 1e6


def main() -> None:
    if "STAND_IN_CHIP" not in os.environ:
        # The loader reads its path when a process starts.
        settings = {
            "LD_LIBRARY_PATH": str(STAND_INS),
            "STAND_IN_CHIP": "sm_90",
            "STAND_IN_IDLE": "1",
        }
        os.execve(sys.executable, sys.orig_argv, os.environ | settings)
    sys.path.append(str(ROOT / "build" / "python"))
    import stc
    import torch

    source = "kernel k(x: bf16[M, 4096], w: bf16[4096]) -> (y: bf16[M, 4096]) { return x * w }"
    kernel = stand_ins.on_cpu_memory(stc.compile(source, "sm_90"))
    x = torch.zeros(8, 4096, dtype=torch.bfloat16)
    w, y = x[0].clone(), x.clone()

    def empty(x: object, w: object, out: object) -> None:
        pass

    calls = {
        "An empty Python function": lambda: empty(x, w, out=y),
        "`kernel(x, w, out=y)`": lambda: kernel(x, w, out=y),
        "`kernel(x, w)`": lambda: kernel(x, w),
        "`torch.empty` of its result": lambda: torch.empty((8, 4096), dtype=torch.bfloat16),
    }
    print("| Microseconds | By default | Under `torch.inference_mode()` |\n|---|---|---|")
    for name, call in calls.items():
        with torch.inference_mode():
            inferring = microseconds(call)
        print(f"| {name} | {microseconds(call):.2f} | {inferring:.2f} |")
