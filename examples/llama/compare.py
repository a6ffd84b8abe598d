"""Holds the greedy tokens against `transformers` in f32, and a batch against a lone prompt."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from checkpoint import Checkpoint
from huggingface_hub import snapshot_download
from llama import Llama, compile_kernels
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = (
    "The capital of France is",
    "def fibonacci(n):",
    "Once upon a time, in a village by the sea, there lived",
    "A compiler is a program that",
)


class Agreement(NamedTuple):
    """Of one prompt. Errors are the largest among all its logits."""

    equal_tokens: int
    # How far f32 puts its own choice above one that differs.
    widest_gap: float
    error: float
    error_of_bf16: float

    def holds(self) -> bool:
        """The bound is what `transformers` itself loses in bf16."""
        return self.error <= self.error_of_bf16 and self.widest_gap <= 2 * self.error


def agreements(
    folder: Path, prompts: Sequence[Sequence[int]], logits: torch.Tensor, tokens: torch.Tensor
) -> list[Agreement]:
    """Both are [prompt, step, ...]. The peer goes on from our tokens, so a tie hides nothing."""
    peers = [
        AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).requires_grad_(False)
        for dtype in (torch.float32, torch.bfloat16)
    ]
    found = []
    for prompt, own, chosen in zip(prompts, logits.cpu(), tokens.cpu().long(), strict=True):
        text = torch.tensor([[*prompt, *chosen[:-1].tolist()]])
        exact, rough = (peer(text).logits[0, len(prompt) - 1 :].float() for peer in peers)
        gaps = exact.amax(-1) - exact.gather(-1, chosen[:, None])[:, 0]
        errors = (float((other - exact).abs().max()) for other in (own, rough))
        found.append(Agreement(int((gaps == 0).sum()), float(gaps.max()), *errors))
    return found


def generated(
    model: Llama, prompts: Sequence[Sequence[int]], count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    logits, tokens = zip(*tqdm(model.generate(prompts, count), total=count), strict=True)
    return torch.stack(logits, 1), torch.stack(tokens, 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M", help="a name or a folder")
    parser.add_argument("--tokens", type=int, default=32)
    arguments = parser.parse_args()
    folder = Path(arguments.model)
    if not folder.is_dir():
        folder = Path(snapshot_download(arguments.model, allow_patterns=["*.json", "model*"]))
    checkpoint, has_gpu = Checkpoint(folder), torch.cuda.is_available()
    kernels = compile_kernels(checkpoint.sizes(), "bf16", "native" if has_gpu else None)
    model = Llama(checkpoint, kernels, "cuda" if has_gpu else "cpu")
    prompts = AutoTokenizer.from_pretrained(folder)(list(PROMPTS)).input_ids

    logits, tokens = generated(model, prompts, arguments.tokens)
    found = agreements(folder, prompts, logits, tokens)
    print("equal tokens  widest gap  error  error of transformers in bf16")
    for equal, gap, error, rough in found:
        print(f"{equal:6} of {arguments.tokens} {gap:11.3f} {error:6.3f} {rough:6.3f}")
    alone = generated(model, prompts[-1:], min(arguments.tokens, 4))[0][0]
    is_same = torch.equal(alone, logits[-1, : len(alone)])
    print(f"the last prompt alone has {'the same' if is_same else 'OTHER'} bits")
    return int(not is_same or not all(agreement.holds() for agreement in found))


if __name__ == "__main__":
    sys.exit(main())
