"""Continues prompts with a Llama model, on a GPU if there is one. Every kernel is stc's."""

import argparse
import functools
import sys
import time
from pathlib import Path

import stc
import torch
from checkpoint import Checkpoint
from huggingface_hub import snapshot_download
from llama import FORMATS, Llama, Sampling, compile_kernels
from tokenizers import Tokenizer
from tqdm import tqdm


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prompts", nargs="+", metavar="PROMPT", help="several run as one batch")
    add("--model", default="HuggingFaceTB/SmolLM2-135M", help="a name on the Hub, or a folder")
    add("--weights", choices=FORMATS, default="bf16", help="quantized while they load")
    add("--tokens", type=int, default=32, help="the most to add to each prompt")
    add("--temperature", type=float, default=0.0, help="0, the default, is greedy")
    add("--top-p", type=float, default=1.0)
    add("--seed", type=int, default=0)
    add("--simulate", metavar="TARGET", help="run that chip's code on the CPU, very slowly")
    arguments = parser.parse_args()
    if not (arguments.tokens > 0 and arguments.temperature >= 0 and 0 < arguments.top_p <= 1):
        parser.error("it takes --tokens above 0, --temperature from 0, and --top-p in (0, 1]")
    return arguments


def run(arguments: argparse.Namespace) -> None:
    folder = Path(arguments.model)
    if not folder.is_dir():
        needed = ["config.json", "tokenizer.json", "model*.safetensors*"]
        folder = Path(snapshot_download(arguments.model, allow_patterns=needed))
    checkpoint = Checkpoint(folder)
    tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())

    has_gpu = torch.cuda.is_available() and not arguments.simulate
    target = "native" if has_gpu else arguments.simulate
    start = time.monotonic()
    kernels = compile_kernels(
        checkpoint.sizes(), arguments.weights, target, not has_gpu and bool(target)
    )
    place = f"the {'GPU' if has_gpu else 'simulator' if target else 'CPU'}"
    print(
        f"{len(kernels)} kernels for {place} in {time.monotonic() - start:.1f} s", file=sys.stderr
    )
    progress = functools.partial(tqdm, desc="layers")
    model = Llama(checkpoint, kernels, "cuda" if has_gpu else "cpu", progress)

    texts = [tokenizer.encode(prompt).ids for prompt in arguments.prompts]
    sampling = Sampling(arguments.temperature, arguments.top_p, arguments.seed)
    steps = model.generate([[*text] for text in texts], arguments.tokens, sampling)
    unfinished = set(range(len(texts)))
    for step in tqdm(steps, desc="tokens", total=arguments.tokens):
        for i, token in enumerate(step.tokens.tolist()):
            if token in checkpoint.end_tokens():
                unfinished.discard(i)
            if i in unfinished:
                texts[i].append(token)
        if not unfinished:
            break
    print("\n\n".join(tokenizer.decode(text) for text in texts))


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except (OSError, ValueError, stc.Error) as error:
        sys.exit(f"error: {error}")
