"""Calls a kernel on the GPU as a user's program would: from C, and from PyTorch."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support.command import LIMIT, ROOT, stc

# The largest magnitude of a whole tensor takes several launches and a workspace.
SOURCE = """
kernel normalize(x: f32[M, 1024], a: f32) -> (y: f32[M, 1024]) { return x / max(abs(x)) * a }
"""


def problem_of(*command: str | Path) -> str:
    done = subprocess.run(
        command, cwd=ROOT / "test", capture_output=True, text=True, timeout=LIMIT.left()
    )
    return f"status {done.returncode}: {done.stdout}{done.stderr}" if done.returncode else ""


def check_header(target: str) -> str:
    """What is wrong, if anything."""
    with tempfile.TemporaryDirectory() as folder:
        stc("-", f"--target={target}", "--emit=header", f"-o{folder}/normalize.h", source=SOURCE)
        flags = [f"-DIS_HIP={int(target.startswith('gfx'))}", f"-I{folder}", "-ldl", "-pthread"]
        # A program of a user's links HIP, and so has loaded it. This one must be able to find it.
        flags.append(
            f"-Wl,--enable-new-dtags,-rpath,{os.environ.get('ROCM_PATH', '/opt/rocm')}/lib"
        )
        build = ["cc", "gpu/header_caller.c", *flags, f"-o{folder}/caller"]
        return problem_of(*build) or problem_of(f"{folder}/caller")


def check_torch() -> str:
    return problem_of(sys.executable, "-m", "gpu.callers")


def call_from_torch() -> None:
    sys.path.insert(0, str(ROOT / "build" / "python"))
    import stc as package
    import torch

    normalize = package.compile(SOURCE)
    x = torch.randint(-1000, 1000, (300, 1024), device="cuda").float()
    x[-1, -1] = 1024
    assert torch.equal(normalize(x, 3), x / 1024 * 3), "an eager call"

    traced = torch.compile(lambda x: normalize(x + x, 3.0) + 1, fullgraph=True)
    assert torch.equal(traced(x), x / 1024 * 3 + 1), "a call under torch.compile"

    # A capture fails if anything synchronises, or uses another stream than the current one.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = normalize(x, 3)
    x[-1, -1] = 2048
    graph.replay()
    assert torch.equal(y, x / 2048 * 3), "a replayed graph"

    workspace = torch.empty(normalize.workspace_bytes(x, 3), dtype=torch.uint8, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        normalize(x, 5, out=y, workspace=workspace)
    graph.replay()
    assert torch.equal(y, x / 2048 * 5), "a graph on the caller's own memory"


if __name__ == "__main__":
    call_from_torch()
