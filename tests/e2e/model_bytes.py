"""GGUF and safetensors files put together and taken apart byte by byte, without vitro's code."""

import json
import struct

U32, STRING, ARRAY = 4, 8, 9
F32, F16, Q4_K = 0, 1, 12


def text(value):
    data = value.encode() if isinstance(value, str) else value
    return struct.pack("<Q", len(data)) + data


def key(name, value):
    """An integer or a string under a name."""
    if isinstance(value, int):
        return text(name) + struct.pack("<II", U32, value)
    return text(name) + struct.pack("<I", STRING) + text(value)


def tensor(name, dims, kind=F32, offset=0):
    return text(name) + struct.pack(f"<I{len(dims)}QIQ", len(dims), *dims, kind, offset)


def gguf(keys=(), tensors=(), data=b"", version=3, alignment=32):
    head = b"GGUF" + struct.pack("<IQQ", version, len(tensors), len(keys))
    head += b"".join([*keys, *tensors])
    return head + bytes(-len(head) % alignment) + data


def read_safetensors(path):
    """Each tensor's name, with its dtype, shape and data."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    header.pop("__metadata__", None)
    body = content[start:]
    return {n: (e["dtype"], e["shape"], body[slice(*e["data_offsets"])]) for n, e in header.items()}


def write_safetensors(path, tensors):
    header, body = {}, b""
    for name, (dtype, shape, data) in tensors.items():
        place = [len(body), len(body) + len(data)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": place}
        body += data
    path.write_bytes(text(json.dumps(header)) + body)
