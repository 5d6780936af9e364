"""The seeded checkpoints, with few layers and tokens, so that an input is mostly structure."""

import json
from pathlib import Path

import seeded
from model_bytes import write_safetensors

TOKENIZER = {
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "pre_tokenizer": {"type": "ByteLevel"},
    "added_tokens": [{"id": 3, "content": "<s>", "special": True}],
}
TOKENIZER_CONFIG = {
    "bos_token": {"content": "<s>"},
    "eos_token": "<s>",
    "add_bos_token": True,
    "chat_template": [{"name": "default", "template": "{{ messages }}"}],
}
GENERATION = {"eos_token_id": [3, 2], "do_sample": True, "temperature": 0.6, "top_k": 2}
SMALL = {"vocab_size": 4, "bos_token_id": 3, "eos_token_id": 3, "pad_token_id": 3}


def write_checkpoint(folder: Path, name: str) -> None:
    config = seeded.CASES[name] | SMALL | {"num_hidden_layers": 1 + ("-" in name)}
    folder.mkdir()
    write_safetensors(folder / "model.safetensors", seeded.seeded_tensors(config))
    for file, content in (
        ("config", config),
        ("tokenizer", TOKENIZER),
        ("tokenizer_config", TOKENIZER_CONFIG),
        ("generation_config", GENERATION),
    ):
        (folder / f"{file}.json").write_text(json.dumps(content, separators=(",", ":")))
