"""The header of a model of each architecture and scaling, in several formats."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import seeded
from model_bytes import split_gguf
from small_models import write_checkpoint


def keep_header(model: Path) -> None:
    content = model.read_bytes()
    header = content[: -len(split_gguf(content)[2])]
    for extra in 1, 2:
        Path(sys.argv[1], f"{model.stem}-{extra}").write_bytes(header + bytes(extra))


with tempfile.TemporaryDirectory() as scratch:
    for name in seeded.CASES:
        write_checkpoint(Path(scratch, name), name)
        for kind in "Q8_0", "Q4_0", "F16":
            model = Path(scratch, f"{name}-{kind}.gguf")
            command = [os.environ["VITRO"], "quantize", f"{scratch}/{name}", str(model), kind]
            subprocess.run(command, check=True, capture_output=True)
            keep_header(model)
