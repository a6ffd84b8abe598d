"""The stand-ins for the GPU drivers. test/stand_in/machine.h has their settings."""

from pathlib import Path
from typing import Any

from support.command import STAND_INS


def environment(chip: str, log: Path) -> dict[str, str]:
    """Gives a new process that GPU."""
    return {"LD_LIBRARY_PATH": str(STAND_INS), "STAND_IN_CHIP": chip, "STAND_IN_LOG": str(log)}


def calls(log: Path) -> list[str]:
    """Those recorded since it was last asked."""
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


def on_cpu_memory(kernel: Any) -> Any:
    """Makes a kernel of the Python package launch on PyTorch's CPU tensors, as if on a GPU."""
    import torch
    from stc._place import CPU, Place

    launcher = kernel._launcher(Place(CPU, 0), torch.device("cpu"))
    kernel._launcher_for = lambda *_: launcher
    return kernel
