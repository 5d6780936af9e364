"""A checkpoint of each architecture and scaling, whole and as a shard."""

import json
import sys
import tempfile
from pathlib import Path

import seeded
from small_models import write_checkpoint

FILES = "config", "tokenizer", "tokenizer_config", "generation_config"

with tempfile.TemporaryDirectory() as scratch:
    for name in seeded.CASES:
        folder = Path(scratch, name)
        write_checkpoint(folder, name)
        weights = (folder / "model.safetensors").read_bytes()
        header = weights[8 : 8 + int.from_bytes(weights[:8], "little")].replace(b" ", b"")
        texts = [(folder / f"{file}.json").read_bytes() for file in FILES]
        index = json.dumps({"weight_map": {"any": "shard.safetensors"}}).encode()
        Path(sys.argv[1], name).write_bytes(b"\0".join([header, *texts]))
        Path(sys.argv[1], f"{name}-shard").write_bytes(b"\0".join([b"", *texts, index, header]))
