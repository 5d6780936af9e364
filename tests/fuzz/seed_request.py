"""Bodies that use every field which the server reads."""

import json
import sys
from pathlib import Path

from serving import HELLO, WEATHER

CALL = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
TURNS = [
    {"role": "developer", "content": [{"type": "text", "text": "é"}]},
    *HELLO,
    {"role": "assistant", "content": None, "reasoning": "r", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": "Rain."},
]
STREAM = {"stream": True, "stream_options": {"include_usage": True}, "return_progress": True}
CHATS = [
    {"temperature": 0.5, "top_k": 3, "seed": -2, "stop": ["a"], "n": 1, "max_tokens": 0},
    {"logprobs": True, "top_logprobs": 2, **STREAM},
    {"reasoning_effort": "low", "chat_template_kwargs": {"note": 0.1, "enable_thinking": False}},
    {"messages": TURNS, "tools": [WEATHER], "tool_choice": "required"},
    {"tools": [WEATHER], "tool_choice": CALL, "parallel_tool_calls": False},
    {"response_format": {"type": "json_schema", "json_schema": {"schema": {"enum": [1]}}}},
    {"response_format": {"type": "json_object"}, "thinking": {"type": "disabled"}},
    {"messages": [*HELLO, {"role": "assistant", "content": "a"}], "continue_final_message": True},
]
COMPLETIONS = [
    {"prompt": "é", "echo": True, "logprobs": 2, **STREAM},
    {"prompt": [[195, 0], "b"], "echo": True, "logprobs": 0},
    {"prompt": [1], "structured_outputs": {"regex": "a+"}, "suffix": ""},
]

bodies = [b"\1" + json.dumps({"messages": HELLO} | body).encode() for body in CHATS]
bodies += [b"\0" + json.dumps(body).encode() for body in COMPLETIONS]
for number, body in enumerate(bodies):
    Path(sys.argv[1], f"seed-{number}").write_bytes(body)
