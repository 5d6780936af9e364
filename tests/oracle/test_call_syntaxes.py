"""A call, as a publisher's template renders it, parses back to the same name and arguments.

TEMPLATES may name another folder of those, such as llama.cpp's models/templates.
"""

import json
import os
import subprocess
from pathlib import Path

from harness import ROOT, TINY_MODEL, VitroTest

FOLDER = Path(os.environ.get("TEMPLATES", ROOT.parent / "shared/data/templates"))
PROBE = Path(TINY_MODEL).with_name("call_probe")

ARGUMENTS = {
    "text": 'a "b" \'c\' \\n\n\t<é世😀> {"x": [1]}',
    "digits": "12",
    "count": -12,
    "ratio": 0.5,
    "on": True,
    "empty": "",
    "items": ["a", "b, c"],
    "nested": {"k": [1, {"deep": False}], "none": None},
}
TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array"}
PROPERTIES = {
    key: {"type": TYPES.get(type(value), "object"), "description": "d"}
    for key, value in reversed(ARGUMENTS.items())
}
TOOLS = json.dumps([{"name": "do_it", "inputSchema": {"type": "object", "properties": PROPERTIES}}])
CALL = {"id": "call_1", "function": {"name": "do_it", "arguments": ARGUMENTS}}
CHAT = [
    {"role": "user", "content": "QUESTION"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "r"},
]

# Where the rendered call starts, and what follows it.
HERMES = "<tool_call>", "<|im_end|>"
MISTRAL = "[TOOL_CALLS]", "</s>"
LFM = "<|tool_call_start|>", "<|im_end|>"
LLAMA = '{"name"', "<|eot_id|>"
BOUNDS = {
    "Qwen-Qwen2.5-7B-Instruct": HERMES,
    "Qwen-Qwen3-0.6B": HERMES,
    "NousResearch-Hermes-3-Llama-3.1-8B-tool_use": HERMES,
    "Qwen3.5-4B": HERMES,
    "Qwen3-Coder": HERMES,
    "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16": HERMES,
    "meta-llama-Llama-3.1-8B-Instruct": LLAMA,
    "meta-llama-Llama-3.2-3B-Instruct": LLAMA,
    "mistralai-Mistral-Nemo-Instruct-2407": MISTRAL,
    "mistralai-Ministral-3-14B-Reasoning-2512": MISTRAL,
    "Mistral-Small-3.2-24B-Instruct-2506": MISTRAL,
    "ibm-granite-granite-3.3-2B-Instruct": ("<|tool_call|>", "<|end_of_text|>"),
    "google-gemma-4-31B-it": ("<|tool_call>", "<|tool_response>"),
    "openai-gpt-oss-120b": ("<|start|>assistant", "<|call|>"),
    "LFM2-8B-A1B": LFM,
    "LFM2.5-Instruct": LFM,
}


class CallSyntaxes(VitroTest):
    def test_rendered_calls_parse_back(self):
        paths = [path for name in BOUNDS if (path := FOLDER / f"{name}.jinja").exists()]
        if not paths:
            self.skipTest(f"needs the publishers' templates in {FOLDER}")
        model, tools = self.tiny_model("--context", 8192), self.write("tools.json", TOOLS)
        for path in paths:
            with self.subTest(path.stem):
                flags = "--chat-template-file", path, "--eos", "</s>", "--tools", tools
                prompt = self.vitro("template", *flags, "-", piped=json.dumps(CHAT)).stdout
                start = prompt.index(BOUNDS[path.stem][0], prompt.index("QUESTION"))
                reply = prompt[start : prompt.index(BOUNDS[path.stem][1], start)]
                result = subprocess.run(
                    [PROBE, model, path, TOOLS], input=reply, capture_output=True, text=True
                )
                calls = json.loads(result.stdout)[0].get("tool_calls", [])
                found = [
                    (c["function"]["name"], json.loads(c["function"]["arguments"])) for c in calls
                ]
                self.assertEqual(found, [("do_it", ARGUMENTS)], result.stderr + reply)
