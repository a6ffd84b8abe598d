"""Reads a Hugging Face checkpoint of the Llama family as it is."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

# The only values that the kernels implement. A setting that is absent has the first.
SUPPORTED: dict[str, tuple[object, ...]] = {
    "model_type": ("llama", "mistral"),
    "hidden_act": ("silu",),
    "attention_bias": (False,),
    "mlp_bias": (False,),
    "sliding_window": (None,),
    "quantization_config": (None,),
}


class Checkpoint:
    """Raises ValueError for a model that the kernels cannot run, and OSError for a missing file."""

    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        for key, values in SUPPORTED.items():
            if self.config.get(key, values[0]) not in values:
                raise ValueError(f"the kernels do not implement {key}={self.config[key]!r}")
        index = folder / "model.safetensors.index.json"
        shards = {"model.safetensors"}
        if index.exists():
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
        files = [safe_open(folder / shard, "pt") for shard in shards]
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def weight(self, name: str) -> torch.Tensor:
        if name == "lm_head" and self.config.get("tie_word_embeddings"):
            name = "model.embed_tokens"
        if (key := f"{name}.weight") not in self._files:
            raise ValueError(f"the checkpoint has no tensor '{key}'")
        return self._files[key].get_tensor(key).bfloat16()

    def sizes(self) -> dict[str, Any]:
        """By their names in model.st."""
        config, heads = self.config, self.config["num_attention_heads"]
        return {
            "D": config["hidden_size"],
            "HIDDEN": config["intermediate_size"],
            "HEADS": heads,
            "KV_HEADS": config.get("num_key_value_heads") or heads,
            "HEAD": config.get("head_dim") or config["hidden_size"] // heads,
            "VOCABULARY": config["vocab_size"],
            "EPS": config.get("rms_norm_eps", 1e-6),
        }

    def frequencies(self) -> torch.Tensor:
        """In radians for each position, for each pair of a head."""
        rope = {"rope_theta": self.config.get("rope_theta", 10000)}
        rope |= self.config.get("rope_parameters") or self.config.get("rope_scaling") or {}
        head = self.sizes()["HEAD"]
        plain = 1 / rope["rope_theta"] ** (torch.arange(0, head, 2, dtype=torch.float32) / head)
        match kind := rope.get("rope_type", rope.get("type", "default")):
            case "default":
                return plain
            case "linear":
                return plain / rope["factor"]
            case "llama3":
                # Pairs that turn often within the trained context keep their frequency.
                turns = rope["original_max_position_embeddings"] * plain / (2 * math.pi)
                low, high = rope["low_freq_factor"], rope["high_freq_factor"]
                kept = ((turns - low) / (high - low)).clamp(0, 1)
                return plain * (kept + (1 - kept) / rope["factor"])
        raise ValueError(f"the kernels do not implement rope_type={kind!r}")

    def end_tokens(self) -> set[int]:
        ends = self.config.get("eos_token_id")
        return set(ends) if isinstance(ends, list) else set() if ends is None else {ends}
