"""Fills a home folder for the soak and the kill test: mixed_home.py VITRO TINY_MODEL HOME REPLY.

It gets three models that know tools, with short names: `talker` says REPLY, `caller` calls `add`
in every round, and `recurrent` is a DeltaNet that says random ASCII. It also gets an MCP server
with `add`, the role `poet`, schema.json, note.txt, and notes/, which is too large to attach whole.
"""

import json
import subprocess
import sys
from pathlib import Path

import mcp_server
import seeded
from serving import TOOL_TEMPLATE

CALL = '<tool_call>\n{"name": "add", "arguments": {"a": 2, "b": 3}}\n</tool_call>'
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "green"]}, "is_dark": {"type": "boolean"}},
    "required": ["colour", "is_dark"],
    "additionalProperties": False,
}


def make_recurrent(folder: Path) -> None:
    config = seeded.CASES["qwen35"] | {"max_position_embeddings": 4096}
    seeded.write_model(folder, config)
    unsaid = {*range(seeded.VOCABULARY)} - {*range(ord(" "), ord("~")), config["eos_token_id"]}
    (folder / "generation_config.json").write_text(json.dumps({"suppress_tokens": [*unsaid]}))


def main(vitro: str, tiny_model: str, home: Path, reply: str) -> None:
    says = {"talker": ["--say", reply], "caller": ["--say", CALL], "recurrent": []}
    for name, flags in says.items():
        folder = home / "checkpoints" / name
        folder.parent.mkdir(exist_ok=True)
        subprocess.run([tiny_model, folder, "--checkpoint", *flags], check=True)
        (folder / "chat_template.jinja").write_text(TOOL_TEMPLATE)
        if name == "recurrent":
            make_recurrent(folder)
        command = [vitro, "quantize", folder, home / f"{name}.gguf", "Q8_0", "-t", "1"]
        subprocess.run(command, check=True, capture_output=True)
    files = {
        ".config/vitro/config": "".join(f"alias {name} = ~/{name}.gguf\n" for name in says),
        ".config/vitro/mcp.json": json.dumps({"mcpServers": {"mock": mcp_server.stdio()}}),
        ".config/vitro/roles/poet.txt": "---\ntemp = 1.5\n---\nAnswer in rhyme.\n",
        "schema.json": json.dumps(SCHEMA),
        "note.txt": "Otters hold hands.\n",
    } | {f"notes/{n}.txt": f"The answer to question {n} is near.\n\n" * 9 for n in range(50)}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4])
