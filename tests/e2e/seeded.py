"""A small checkpoint of each architecture and RoPE scaling, as transformers 4 would save it.

The weights are hashes of their names, so that the oracle's answers for them can be stored.
"""

import array
import hashlib
import json
import math
import struct
import subprocess
from pathlib import Path

from harness import TINY_MODEL, VitroTest
from model_bytes import write_safetensors

# For each case: the tolerance, then the first logits of each stored position.
STORED = Path(__file__).with_name("seeded_logits.json")
VOCABULARY, ORIGINAL_CONTEXT, WINDOW = 259, 64, 40
# Enough for the first chunk of the cache, 256 positions, to leave the window.
TOKENS = list(hashlib.shake_128(b"tokens").digest(310))
STORED_POSITIONS, STORED_LOGITS = (WINDOW, 270, 309), 8

BASE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-3,
    "rope_theta": 500.0,
    "tie_word_embeddings": False,
    "bos_token_id": 256,
    "eos_token_id": 258,
    "pad_token_id": 256,
}
ORIGINAL = {"original_max_position_embeddings": ORIGINAL_CONTEXT}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
YARN = {"rope_type": "yarn", "factor": 8.0, **ORIGINAL}
LONG_ROPE = {
    "type": "longrope",
    "long_factor": [1.1, 1.5, 2.5, 4.0, 6.0, 9.0],
    "short_factor": [1.0, 1.1, 1.2, 1.4, 1.7, 2.0],
}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 3, "moe_intermediate_size": 32}
GEMMA = {
    "model_type": "gemma3_text",
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "sliding_window": WINDOW,
    "rope_local_base_freq": 100.0,
    "tie_word_embeddings": True,
}
# One for each of GGUF's architectures, under its name there.
ARCHITECTURES = {
    "llama": {"model_type": "llama"},
    "qwen2": {"model_type": "qwen2", "sliding_window": WINDOW, "use_sliding_window": False},
    "qwen3": {"model_type": "qwen3", "head_dim": 32, "tie_word_embeddings": True},
    "qwen3moe": {"model_type": "qwen3_moe", "norm_topk_prob": True, **EXPERTS},
    "gemma3": GEMMA
    | {
        "num_hidden_layers": 7,
        "head_dim": 256,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
    },
    "phi3": {
        "model_type": "phi3",
        "partial_rotary_factor": 0.75,
        "rope_scaling": LONG_ROPE,
        **ORIGINAL,
    },
    "smollm3": {"model_type": "smollm3", "num_hidden_layers": 5},
    "granite": {
        "model_type": "granite",
        "embedding_multiplier": 6.0,
        "residual_multiplier": 0.7,
        "attention_multiplier": 0.15,
        "logits_scaling": 1.5,
    },
}
SCALINGS = {
    "linear": {"model_type": "llama", "rope_scaling": {"rope_type": "linear", "factor": 4.0}},
    "llama3": {"model_type": "llama", "rope_scaling": LLAMA3 | ORIGINAL},
    "yarn": {"model_type": "qwen2", "rope_scaling": YARN},
}
# Settings that llama.cpp does not follow.
BEYOND_LLAMA_CPP = {
    "mistral-window": {"model_type": "mistral", "sliding_window": WINDOW},
    "phi3-window": {"model_type": "phi3", "sliding_window": WINDOW},
    "qwen2-window": ARCHITECTURES["qwen2"]
    | {"use_sliding_window": True, "max_window_layers": 1, "num_hidden_layers": 3},
    "yarn-tuned": {
        "model_type": "llama",
        "rope_scaling": YARN | {"beta_fast": 4.0, "beta_slow": 0.5, "attention_factor": 1.4},
    },
    "qwen3moe-mixed": {"model_type": "qwen3_moe", "mlp_only_layers": [0], **EXPERTS},
    "gemma3-capped": GEMMA
    | {
        "head_dim": 32,
        "query_pre_attn_scalar": 20,
        "sliding_window_pattern": 2,
        "final_logit_softcapping": 3.0,
    },
}
CASES = {
    name: BASE | config for name, config in (ARCHITECTURES | SCALINGS | BEYOND_LLAMA_CPP).items()
}


def attention_shapes(config):
    kind, width, heads = config["model_type"], config["hidden_size"], config["num_attention_heads"]
    size = config.get("head_dim", width // heads)
    rows = {"q": heads * size} | dict.fromkeys("kv", config["num_key_value_heads"] * size)
    if kind == "phi3":
        rows = {"qkv": sum(rows.values())}
    shapes = {f"{name}_proj.weight": [count, width] for name, count in rows.items()}
    if kind == "qwen2":
        shapes |= {f"{name}_proj.bias": [count] for name, count in rows.items()}
    if kind.startswith(("qwen3", "gemma3")):
        shapes |= {f"{name}_norm.weight": [size] for name in "qk"}
    return shapes | {"o_proj.weight": [width, heads * size]}


def ffn_shapes(config, layer):
    width = config["hidden_size"]

    def ffn(hidden, prefix=""):
        rows = {"gate": hidden, "up": hidden}
        if config["model_type"] == "phi3":
            rows = {"gate_up": 2 * hidden}
        shapes = {f"{prefix}{name}_proj.weight": [count, width] for name, count in rows.items()}
        return shapes | {f"{prefix}down_proj.weight": [width, hidden]}

    if "num_experts" not in config or layer in config.get("mlp_only_layers", []):
        return ffn(config["intermediate_size"])
    shapes = {"gate.weight": [config["num_experts"], width]}
    for expert in range(config["num_experts"]):
        shapes |= ffn(config["moe_intermediate_size"], f"experts.{expert}.")
    return shapes


def tensor_shapes(config):
    width = config["hidden_size"]
    shapes = {
        "model.embed_tokens.weight": [config["vocab_size"], width],
        "model.norm.weight": [width],
    }
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = [config["vocab_size"], width]
    norms = ["input", "post_attention"]
    if config["model_type"].startswith("gemma3"):
        norms += ["pre_feedforward", "post_feedforward"]
    for layer in range(config["num_hidden_layers"]):
        within = {f"{norm}_layernorm.weight": [width] for norm in norms}
        within |= {f"self_attn.{name}": shape for name, shape in attention_shapes(config).items()}
        within |= {f"mlp.{name}": shape for name, shape in ffn_shapes(config, layer).items()}
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in within.items()}
    return shapes


def seeded_tensors(config):
    """A matrix keeps the size of what it multiplies, and a norm multiplies by 0.5 to 1.5."""
    tensors = {}
    for name, shape in tensor_shapes(config).items():
        spread = 2 / math.sqrt(shape[1]) if len(shape) > 1 else 0.5
        middle = "norm" in name and not config["model_type"].startswith("gemma3")
        levels = [struct.pack("<f", middle + spread * (i / 127.5 - 1))[2:] for i in range(256)]
        noise = hashlib.shake_128(name.encode()).digest(math.prod(shape))
        tensors[name] = ("BF16", shape, b"".join(map(levels.__getitem__, noise)))
    return tensors


class SeededTest(VitroTest):
    def checkpoint(self, name, config=None, tensors=None):
        config = config or CASES[name]
        folder = self.tiny_model("--checkpoint", name=name)
        (folder / "config.json").write_text(json.dumps(config))
        write_safetensors(folder / "model.safetensors", tensors or seeded_tensors(config))
        return folder

    def convert(self, model, kind):
        path = self.folder / f"{model.name}-{kind}.gguf"
        self.output("quantize", model, path, kind, "-t", 1)
        return path

    def logits(self, model, tokens=TOKENS, threads=1, batch=512, isa=()):
        """Those of every position, in one flat array."""
        command = [Path(TINY_MODEL).with_name("logits"), model, str(threads), str(batch), *isa]
        result = subprocess.run(
            command, input=array.array("i", tokens).tobytes(), capture_output=True, check=False
        )
        self.assertEqual(result.returncode, 0, result.stderr.decode())
        return array.array("f", result.stdout)
