"""Streams as the tests' server sends them, in each shape that real servers use."""

import sys
from pathlib import Path

from api_server import DONE, delta, event, saying

TOKEN = {"token": "é", "id": 5, "logprob": -1, "bytes": [195, 169]}
ENTRIES = {"content": [TOKEN, TOKEN | {"top_logprobs": [TOKEN, {"token": "b", "logprob": 0}] * 3}]}
LISTS = {"tokens": ["a"], "token_logprobs": [-2], "top_logprobs": [{"a": -2, "b": -1}]}
USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
STREAMS = [
    saying("Hello", " thére." * 20).pieces,
    [b"\xef\xbb\xbf: comment\r\n\r\n", delta("a").replace(b"\n", b"\r\n"), b"data:{\rdata:}\r\r"],
    [delta(reasoning="a"), delta(" ", reasoning_content="b"), delta("c", "length"), DONE],
    [event({"choices": [{"delta": {"content": "éé"}, "logprobs": ENTRIES}]})],
    [event({"choices": [{"text": "a", "logprobs": LISTS, "finish_reason": "abort"}]})],
    [event({"choices": [{"message": {"content": "a\0"}, "finish_reason": "content_filter"}]})],
    [event({"prompt_progress": {"total": 9, "cache": 1, "processed": 3}}), event({"usage": USAGE})],
    [delta("a"), event({"error": {"message": "s3cr3t\x1b is past the context size\n"}})],
    [event({"detail": [{"msg": "no"}]})],
    [b"error: plain words\n\n"],
    [b"event: ping\ndata: ping\n\n", b"event: error\ndata: request (9) > context size (8)\n\n"],
    [delta([{"type": "thinking", "thinking": [{"type": "text", "text": "a"}]}, {"type": "image"}])],
    [delta(refusal="no"), delta(tool_calls=[{}], finish="tool_calls")],
    [delta(tool_calls=[{"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}}])],
    [delta("?").replace(b"?", half) for half in (rb"a\ud83d", rb"\ude00\u0000\ud83d")],
    [event({"choices": [{"logprobs": {"content": [TOKEN | {"logprob": float("-inf")}]}}]})],
]

for number, pieces in enumerate(STREAMS):
    for request in 0, 13, 14:
        seed = bytes([request, request]) + b"".join(pieces)
        Path(sys.argv[1], f"seed-{number}-{request}").write_bytes(seed)
