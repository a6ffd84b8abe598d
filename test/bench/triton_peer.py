"""Compiles the workloads with Triton, which needs no GPU for that.

`python -m bench.triton_peer WORKLOAD TARGET` compiles one, so that a fresh process can be timed.
"""

import os
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from bench import machine_code, triton_kernels
from bench.counts import ROWS, Count, Launch

VERSION: str = triton.__version__
GPUS = {
    "gfx942": GPUTarget("hip", "gfx942", 64),
    "gfx950": GPUTarget("hip", "gfx950", 64),
    "sm_90": GPUTarget("cuda", 90, 32),
    "sm_90a": GPUTarget("cuda", 90, 32),
    "sm_100a": GPUTarget("cuda", 100, 32),
}
ELEMENTS_PER_THREAD = 32
# Triton is about to stop fusing multiplies and adds by default, which would weaken its kernels.
os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"


@dataclass(frozen=True)
class Variant:
    workload: str
    target: str
    columns: int
    pointers: list[str]
    constants: dict[str, Any]
    threads: int = 256
    options: dict[str, Any] = field(default_factory=dict)
    # Whether loads go straight to shared memory on AMD; None leaves that to Triton.
    async_copy: bool | None = None

    def compile(self) -> Any:
        """Into an empty cache, with the pointer attributes that the JIT would infer."""
        gpu, kernel = GPUS[self.target], getattr(triton_kernels, self.workload)
        hints = [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * (gpu.backend == "hip")
        types = [name if name.startswith("tensordesc") else f"*{name}" for name in self.pointers]
        types += ["constexpr"] * len(self.constants)
        signature = dict(zip(kernel.arg_names, types, strict=True))
        attributes = {(i,): hints for i, name in enumerate(types) if name.startswith("*")}
        options = {"num_warps": self.threads // gpu.warp_size, **self.options}
        with tempfile.TemporaryDirectory() as cache, triton.knobs.amd.scope():
            os.environ["TRITON_CACHE_DIR"] = cache
            if self.async_copy is not None:
                triton.knobs.amd.use_async_copy = self.async_copy
            source = ASTSource(kernel, signature, self.constants, attributes)
            return triton.compile(source, gpu, options)

    def count(self) -> "Counted":
        read = machine_code.read_hsaco if "gfx" in self.target else machine_code.read_cubin
        compiled = self.compile()
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "code")).write_bytes(compiled.kernel)
            return Counted(self, read(path)[self.workload], compiled.metadata.shared)


@dataclass(frozen=True)
class Counted:
    variant: Variant
    function: machine_code.Function
    shared_bytes: int

    def count(self, rows: int = ROWS) -> Count:
        elements, threads = rows * self.variant.columns, self.variant.threads
        groups = -(-elements // (threads * ELEMENTS_PER_THREAD))
        return Count([Launch(self.function, groups, threads)], elements)


def variants(workload: str, target: str) -> list[Variant]:
    fp8, fp8_max = ("fp8e4b8", 240.0) if target == "gfx942" else ("fp8e4nv", 448.0)
    bf16, words = ["bf16"], {"WORDS": 1024, "ARCH": target}
    quantize = {"N": 8192, "FP8_MAX": fp8_max, "ARCH": target}
    table: dict[str, tuple[int, list[str], dict[str, Any], int]] = {
        "bias_gelu": (8192, bf16 * 3, {"N": 8192}, 256),
        "swiglu": (14336, bf16 * 3, {"BLOCK": 8192}, 256),
        "rmsnorm": (8192, bf16 * 3, {"N": 8192}, 256),
        "layernorm": (4096, ["fp16"] * 4, {"N": 4096}, 128),
        "softmax": (4096, bf16 * 2, {"N": 4096}, 128),
        "add_rmsnorm_fp8": (8192, [*bf16 * 4, "fp32", fp8], quantize, 256),
        "mxfp4_quantize": (8192, ["bf16", "i32", "u8"], words, 256),
        "mxfp4_dequantize": (8192, ["i32", "u8", "bf16"], words, 256),
    }
    only = Variant(workload, target, *table[workload])
    if "TUNED" not in getattr(triton_kernels, workload).arg_names:
        return [only]
    # On AMD, exp2 is a single instruction only if f32 subnormals may be flushed.
    flush = {} if target == "sm_90" else {"allow_flush_denorm": True}
    return [
        replace(only, constants=only.constants | {"TUNED": True}, options=flush),
        replace(only, constants=only.constants | {"TUNED": False}),
    ]


def best(workload: str, target: str) -> Counted:
    counted = [variant.count() for variant in variants(workload, target)]
    return min(counted, key=lambda each: each.count().instructions)


if __name__ == "__main__":
    variants(sys.argv[1], sys.argv[2])[0].compile()
