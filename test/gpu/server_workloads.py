"""Products, experts and attention in PyTorch, and how to launch their Triton kernels."""

import math
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from gpu.rows import EXPERTS, PAGE, TOP, routing
from gpu.workloads import BF16, Launch, Maker, Workload

HEADS, KV_HEADS, D = 32, 8, 128


class ServerWorkloads(Maker):
    """A method for each example, under its kernel's name."""

    def _operand(self, tensor: Tensor, rows: int, depth: int, by_tma: bool) -> Any:
        if not by_tma:
            return tensor
        from triton.tools.tensor_descriptor import TensorDescriptor

        return TensorDescriptor.from_tensor(tensor.flatten(0, -2), [rows, depth])

    def _loads(self) -> list[bool]:
        """With TMA where the chip has it, and without."""
        return [True, False] if self.chip in ("sm_90", "sm_100") else [False]

    def _gemms(self, name: str, depth: int) -> Iterator[Launch]:
        # The kernel takes whole bands of four rows of tiles.
        height, threads, stages = (256, 512, 2) if self.is_amd else (128, 256, 4)
        if self.rows % (4 * height):
            return
        options = {"N": 4096, "K": 4096, "BM": height, "BN": 256, "BK": depth, "num_stages": stages}
        if self.is_amd:
            spills = self.chip == "gfx942" and name == "gemm_fp8"
            options |= {"kpack": 2} if spills else {}
            options |= {"matrix_instr_nonkdim": 32 if spills else 16}
        for tma in self._loads():

            def launch(kernels: Any, a: Tensor, b: Tensor, *rest: Tensor, tma: bool = tma) -> None:
                sides = self._operand(a, height, depth, tma), self._operand(b, 256, depth, tma)
                programs = self.rows // height * (4096 // 256)
                self._launch(name, programs, threads, TMA=tma, **options)(kernels, *sides, *rest)

            yield launch

    def gemm_bf16(self) -> Workload:
        inputs = [self._random(self.rows, 4096), self._random(4096, 4096)]
        return Workload(inputs, lambda a, b: [a @ b.T], *self._gemms("gemm_bf16", 64))

    def gemm_fp8(self) -> Workload:
        operands = [self._random(rows, 4096, dtype=self.fp8) for rows in (self.rows, 4096)]
        scales = [
            self._random(*shape, dtype=torch.float32) for shape in ((self.rows, 1), (1, 4096))
        ]
        return Workload(
            operands + scales,
            lambda a, b, sa, sb: [torch._scaled_mm(a, b.T, sa, sb, out_dtype=BF16)],
            *self._gemms("gemm_fp8", 128),
        )

    def gemm_block_fp8(self) -> Workload:
        """PyTorch's side widens both operands first, so it only shows that Triton's is right."""
        n, k = 4096, 7168
        operands = [self._random(rows, k, dtype=self.fp8) for rows in (self.rows, n)]
        scales = [
            self._random(rows, k // 128, dtype=torch.float32) for rows in (self.rows, n // 128)
        ]

        def pytorch(a: Tensor, b: Tensor, sa: Tensor, sb: Tensor) -> list[Tensor]:
            sa, sb = sa.repeat_interleave(128, 1), sb.repeat_interleave(128, 0)
            return [
                (a.float() * sa).to(BF16) @ (b.float() * sb.repeat_interleave(128, 1)).to(BF16).T
            ]

        def launch_with(tma: bool) -> Launch:
            def launch(kernels: Any, a: Tensor, b: Tensor, *rest: Tensor) -> None:
                sides = [self._operand(side, 128, 128, tma) for side in (a, b)]
                options = {"N": n, "K": k, "BM": 128, "BN": 128, "BK": 128, "TMA": tma}
                grid = self.rows // 128, n // 128
                self._launch("gemm_block_fp8", grid, 256, **options)(kernels, *sides, *rest)

            return launch

        return Workload(operands + scales, pytorch, *map(launch_with, self._loads()))

    def moe_layer(self) -> Workload:
        """Both peers get their tokens sorted by expert for nothing, while stc sorts them."""
        tokens, width, hidden, height = self.sizes["T"], 2048, 768, 64
        experts = torch.tensor(routing(tokens))
        order, counts = experts.argsort(stable=True), experts.bincount(minlength=EXPERTS)
        padded = [
            F.pad(own, (0, -len(own) % height), value=-1) for own in order.split(counts.tolist())
        ]
        slots = torch.cat(padded).int().to(self.device)
        tiles = experts[slots[::height].cpu()].int().to(self.device)
        ends, back = counts.cumsum(0).int().to(self.device), order.argsort().to(self.device)
        sources = (order // TOP).to(self.device)

        def activate(both: Tensor) -> Tensor:
            return F.silu(both[:, :hidden]) * both[:, hidden:]

        def combine(outputs: Tensor, weights: Tensor) -> Tensor:
            return torch.bmm(weights[:, None], outputs.view(tokens, TOP, width))[:, 0]

        def pytorch(x: Tensor, weights: Tensor, first: Tensor, down: Tensor) -> list[Tensor]:
            h = activate(F.grouped_mm(x[sources], first.mT, offs=ends))
            return [combine(F.grouped_mm(h, down.mT, offs=ends)[back], weights)]

        def launch_with(tma: bool) -> Launch:
            def multiply(kernels: Any, x: Tensor, w: Tensor, top: int) -> Tensor:
                _, n, k = w.shape
                y = x.new_empty(tokens * TOP, n)
                options = {
                    "N": n,
                    "K": k,
                    "BM": height,
                    "BN": 128,
                    "BK": 64,
                    "TMA": tma,
                    "TOP": top,
                }
                launch = self._launch("moe_layer", (len(tiles), n // 128), 128, **options)
                launch(kernels, x, self._operand(w, 128, 64, tma), slots, tiles, y)
                return y

            def launch(kernels: Any, *tensors: Tensor) -> list[Tensor]:
                x, weights, first, down, _ = tensors
                h = activate(multiply(kernels, x, first, TOP))
                return [combine(multiply(kernels, h, down, 1), weights)]

            return launch

        shapes = (
            (tokens, width),
            (tokens, TOP),
            (EXPERTS, 2 * hidden, width),
            (EXPERTS, width, hidden),
        )
        inputs = [self._random(*shape) / 8 for shape in shapes]
        return Workload(inputs, pytorch, *map(launch_with, self._loads()))

    def attention_prefill(self) -> Workload:
        batch, length = self.sizes["B"], self.sizes["S"]
        options = {"S": length, "SCALE": D**-0.5, "BM": 128, "D": D, **self._flushing()}
        grid, stages = (length // 128, batch * HEADS), 1 if self.is_amd else 3

        def launch_with(keys: int, tma: bool) -> Launch:
            def launch(kernels: Any, q: Tensor, k: Tensor, v: Tensor, o: Tensor) -> None:
                sides = [self._operand(side, keys, D, tma) for side in (k, v)]
                own = {"BN": keys, "TMA": tma, "num_stages": stages, **options}
                self._launch("attention_prefill", grid, 256, **own)(kernels, q, *sides, o)

            return launch

        return Workload(
            [self._random(batch, heads, length, D) for heads in (HEADS, KV_HEADS, KV_HEADS)],
            lambda q, k, v: [
                F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
            ],
            *(launch_with(keys, tma) for keys in (64, 128) for tma in self._loads()),
        )

    def attention_decode(self) -> Workload:
        """The pages are in order, so that PyTorch can take the cache as it is."""
        batch, width, span = self.sizes["B"], self.sizes["W"], 512
        table = torch.arange(batch * width, dtype=torch.int32, device=self.device)
        lengths = torch.full((batch,), width * PAGE, dtype=torch.int32, device=self.device)
        splits = -(-width * PAGE // span)

        def pytorch(q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
            groups = q.view(batch, KV_HEADS, -1, D)
            o = F.scaled_dot_product_attention(groups, k.transpose(1, 2), v.transpose(1, 2))
            return [o.reshape(q.shape)]

        def launch(kernels: Any, q: Tensor, k: Tensor, v: Tensor, _: Tensor) -> list[Tensor]:
            parts = q.new_empty(batch, HEADS, splits, D, dtype=torch.float32)
            lse = parts.new_empty(batch, HEADS, splits)
            options = {"WIDTH": width, "SPAN": span, "SCALE": D**-0.5, "BM": 16, "BN": 64, "D": D}
            grid = batch, KV_HEADS, splits
            self._launch("attention_decode", grid, 128, **options, **self._flushing())(
                kernels, q, k, v, table, lengths, parts, lse
            )
            weights = (lse * math.log(2)).softmax(-1)
            return [(weights[:, :, None] @ parts)[:, :, 0].to(BF16)]

        cache = [self._random(batch, width * PAGE, KV_HEADS, D) for _ in range(2)]
        return Workload([self._random(batch, HEADS, D), *cache], pytorch, launch)
