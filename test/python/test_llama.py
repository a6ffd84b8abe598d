"""examples/llama, on a small random model."""

import json
import re
import runpy
import subprocess
import sys

import pytest
import torch
from support.command import ROOT
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM

FOLDER = ROOT / "examples/llama"
sys.path.insert(0, str(FOLDER))
from checkpoint import Checkpoint  # noqa: E402
from compare import agreements, generated  # noqa: E402
from llama import Llama, Sampling, compile_kernels  # noqa: E402

# The second crosses into a new page while it is decoded.
PROMPTS = [[5, 9, 2], [*range(20, 35)], [77]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    torch.manual_seed(0)
    rope = dict(rope_type="llama3", rope_theta=100, factor=8.0, original_max_position_embeddings=32)
    config = LlamaConfig(
        vocab_size=100,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=32,
        initializer_range=0.15,
        eos_token_id=None,
        rope_parameters=rope | dict(low_freq_factor=1.0, high_freq_factor=4.0),
    )
    model = LlamaForCausalLM(config)
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight.data.uniform_(0.5, 1.5)
    folder = tmp_path_factory.mktemp("model")
    model.bfloat16().save_pretrained(folder, max_shard_size="60KB")
    assert (folder / "model.safetensors.index.json").exists()
    tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(100)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def model_of(folder, weights="bf16", target=None):
    checkpoint = Checkpoint(folder)
    kernels = compile_kernels(checkpoint.sizes(), weights, target, simulates=bool(target))
    return Llama(checkpoint, kernels, "cpu")


def test_the_simulated_model_agrees_with_transformers_alone_and_in_a_batch(folder):
    model = model_of(folder, target="sm_80")
    logits, tokens = generated(model, PROMPTS, 3)
    assert all(found.holds() for found in agreements(folder, PROMPTS, logits, tokens))
    assert torch.equal(generated(model, PROMPTS[1:2], 2)[0][0], logits[1, :2])


@pytest.mark.parametrize("weights, loss", [("fp8", 0.15), ("int4", 0.6)])
def test_quantized_weights_lose_what_their_format_does(folder, weights, loss):
    exact, rough = (generated(model_of(folder, w), PROMPTS, 1)[0] for w in ("bf16", weights))
    assert loss / 4 < (rough - exact).norm() / exact.norm() < loss


def test_a_draw_depends_on_the_seed_and_not_on_the_batch(folder):
    model = model_of(folder)

    def drawn(prompts, seed):
        steps = model.generate(prompts, 4, Sampling(1.5, 0.9, seed))
        return [int(step.tokens[0]) for step in steps]

    assert drawn(PROMPTS, 1) == drawn(PROMPTS[:1], 1) != drawn(PROMPTS[:1], 2)


def test_a_layer_of_decode_is_eight_launches_and_copies_no_cache(tmp_path):
    launches = 0
    for file, names in (("dense.st", ("qkv", "mlp")), ("steps.st", ("decode",))):
        command = [ROOT / "build/bin/stc", FOLDER / file, "--target=h100", "-o", tmp_path / "k"]
        subprocess.run(command, check=True)
        # With so many sequences, nothing is split.
        sizes = dict(T=512, B=512, S=2**22, P=2**18, PAGES=512)
        for kernel in json.loads((tmp_path / "k.json").read_text())["kernels"]:
            if kernel["name"] in names:
                launches += sum(eval(x.get("when", "True"), {}, sizes) for x in kernel["launches"])
                own = [x for x in kernel["buffers"] if x["role"] == "workspace"]
                assert not any(re.search(r"\b[SP]\b", x["bytes"]) for x in own)
    assert launches == 8


def command(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["generate.py", *arguments])
    runpy.run_path(str(FOLDER / "generate.py"), run_name="__main__")


def test_the_command_prints_each_prompt_with_its_tokens(folder, monkeypatch, capsys):
    command(monkeypatch, f"--model={folder}", "--tokens=2", "w5 w9 w2", "w77")
    tokens = generated(model_of(folder), PROMPTS[::2], 2)[1].tolist()
    texts = [" ".join(f"w{i}" for i in a + b) for a, b in zip(PROMPTS[::2], tokens, strict=True)]
    assert capsys.readouterr().out == "\n\n".join(texts) + "\n"


def test_another_architecture_is_refused(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"model_type": "llama", "attention_bias": true}')
    with pytest.raises(SystemExit, match="do not implement attention_bias=True"):
        command(monkeypatch, f"--model={tmp_path}", "w1")
