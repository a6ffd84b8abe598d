"""A Llama model whose every kernel is stc's. PyTorch only owns the memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import stc
import torch
from checkpoint import Checkpoint

PAGE = 16
# For each format of the weights, the file with the products and the type of its codes.
FORMATS = {
    "bf16": ("dense.st", None),
    "fp8": ("quantized.st", "fp8"),
    "int4": ("quantized.st", "i4"),
}
STEPS = "embed", "prefill", "decode", "logits", "greedy", "sample"
MATRICES = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "o": ("self_attn.o_proj",),
    "gate": ("mlp.gate_proj",),
    "up": ("mlp.up_proj",),
    "down": ("mlp.down_proj",),
}


class Layer(NamedTuple):
    """The weights of two kernels, by their parameters' names."""

    qkv: dict[str, torch.Tensor]
    mlp: dict[str, torch.Tensor]


class Step(NamedTuple):
    """With a row for each prompt, on the device."""

    logits: torch.Tensor
    tokens: torch.Tensor


@dataclass(frozen=True)
class Sampling:
    """A temperature under 1e-6 is greedy: dividing by a far smaller one would overflow."""

    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0


GREEDY = Sampling()


def compile_kernels(
    sizes: dict[str, Any], weights: str, target: str | None, simulates: bool = False
) -> dict[str, stc.Kernel]:
    """Each file is compiled once, and its other kernels come from stc's cache."""
    file, codes = FORMATS[weights]
    sizes = {**sizes, "PAGE": PAGE}
    group = math.gcd(sizes["D"], sizes["HIDDEN"], sizes["HEADS"] * sizes["HEAD"], 64)
    products = {**sizes, "W": codes, "GROUP": group} if codes else sizes
    sources = dict.fromkeys(STEPS, ("steps.st", sizes))
    sources |= dict.fromkeys(["qkv", "mlp"] + ["quantize"] * bool(codes), (file, products))
    return {
        name: stc.compile(
            Path(__file__).with_name(source),
            target,
            kernel=name,
            defines=defines,
            device="sim" if simulates else None,
        )
        for name, (source, defines) in sources.items()
    }


class Llama:
    def __init__(
        self,
        checkpoint: Checkpoint,
        kernels: dict[str, stc.Kernel],
        device: str,
        progress: Callable[[range], Iterable[int]] = iter,
    ) -> None:
        self.checkpoint, self.kernels, self.device = checkpoint, kernels, device
        self.frequencies = checkpoint.frequencies().to(device)
        self.embedding = self.load("model.embed_tokens")
        is_tied = checkpoint.config.get("tie_word_embeddings")
        self.head = self.embedding if is_tied else self.load("lm_head")
        self.norm = self.load("model.norm")
        count = checkpoint.config["num_hidden_layers"]
        self.layers = [self.load_layer(f"model.layers.{i}") for i in progress(range(count))]

    def load(self, *names: str) -> torch.Tensor:
        return torch.cat([self.checkpoint.weight(name) for name in names]).to(self.device)

    def load_layer(self, prefix: str) -> Layer:
        layer = Layer(
            {"norm": self.load(f"{prefix}.input_layernorm")},
            {"norm": self.load(f"{prefix}.post_attention_layernorm")},
        )
        for name, parts in MATRICES.items():
            own = layer.qkv if name == "qkv" else layer.mlp
            own[f"w_{name}"] = self.load(*(f"{prefix}.{part}" for part in parts))
            if "quantize" in self.kernels:
                own[f"w_{name}"], own[f"s_{name}"] = self.kernels["quantize"](own[f"w_{name}"])
        return layer

    def integers(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.int32, device=self.device)

    def generate(
        self, prompts: Sequence[Sequence[int]], count: int, sampling: Sampling = GREEDY
    ) -> Iterator[Step]:
        """A step's inputs are the last one's results, so none waits for the host."""
        k, sizes, lengths = self.kernels, self.checkpoint.sizes(), [len(p) for p in prompts]
        if not lengths or not all(lengths):
            raise ValueError("each prompt needs a token to start from")
        pages = [math.ceil((length + count) / PAGE) for length in lengths]
        table = self.integers(
            [
                [*range(end - own, end), *[-1] * (max(pages) - own)]
                for own, end in zip(pages, accumulate(pages), strict=True)
            ]
        )
        shape = len(self.layers), 2, sum(pages) * PAGE, sizes["KV_HEADS"], sizes["HEAD"]
        caches = torch.empty(shape, dtype=torch.bfloat16, device=self.device)

        tokens = self.integers([token for prompt in prompts for token in prompt])
        sequences = self.integers([i for i, length in enumerate(lengths) for _ in range(length)])
        positions = self.integers([i for length in lengths for i in range(length)])
        last = self.integers([end - 1 for end in accumulate(lengths)])
        each = self.integers(range(len(prompts)))
        for step in range(count):
            x, turns, slots = k["embed"](
                tokens, sequences, positions, table, self.embedding, self.frequencies
            )
            for layer, (keys, values) in zip(self.layers, caches, strict=True):
                q = k["qkv"](x, turns, slots, k_cache=keys, v_cache=values, **layer.qkv)
                if step == 0:
                    o = k["prefill"](q, keys, values, table, sequences, positions)
                else:
                    o = k["decode"](q, keys, values, table, positions)
                x = k["mlp"](x, o, **layer.mlp)
            logits, positions = k["logits"](x, last, positions, self.norm, self.head)
            if sampling.temperature < 1e-6:
                tokens = k["greedy"](logits)
            else:
                tokens = k["sample"](logits, positions, **vars(sampling))
            sequences = last = each
            yield Step(logits, tokens)
