"""Writes a file with the shapes and usual formats of a published model, and random weights.

Its text is noise, so it is good for measuring speed and memory only. The embeddings outweigh what
the layers add, so that different tokens take different experts, as they do in a trained model.
"""

import argparse
import math
import random
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import BinaryIO

from shaped_models import BF16, F32, MODELS, MXFP4, Format, Model, Tensor, Value, matrix

ALIGNMENT, POOL_BLOCKS, Q4_K_M = 32, 40009, 15


def usual_tensors(model: Model) -> Iterator[Tensor]:
    yield matrix("token_embd", (model.width, model.vocabulary), model.tied, spread=1)
    yield from model.others
    for index in range(model.layers):
        for tensor in model.layer(model, index):
            yield replace(tensor, name=f"blk.{index}.{tensor.name}")
    yield Tensor("output_norm", (model.width,))
    if not model.tied:
        yield matrix("output", (model.width, model.vocabulary), finer=True)


def tensors_of(model: Model) -> Iterator[Tensor]:
    for tensor in usual_tensors(model):
        chosen = model.matrix_format if tensor.format != F32 else None
        yield replace(tensor, format=chosen or tensor.format)


def full_name(tensor: Tensor) -> str:
    return tensor.name if tensor.name.endswith((".bias", "ssm_a")) else f"{tensor.name}.weight"


def vocabulary_of(model: Model) -> dict[str, Value]:
    """SentencePiece's least: three control tokens, the bytes, and fillers."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    fillers = model.vocabulary - len(tokens)
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens + [f"\u2581w{i}" for i in range(fillers)],
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * fillers,
    }


def keys_of(model: Model) -> dict[str, Value]:
    own: dict[str, Value] = {
        "block_count": model.layers,
        "context_length": 32768,
        "embedding_length": model.width,
        "feed_forward_length": model.ffn,
        "attention.head_count": model.heads,
        "attention.head_count_kv": model.kv_heads,
        "attention.key_length": model.head_size,
        "attention.value_length": model.head_size,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "rope.freq_base": 1e6,
    }
    return {
        "general.architecture": model.architecture,
        "general.file_type": Q4_K_M,
        **{f"{model.architecture}.{name}": value for name, value in (own | model.keys).items()},
    }


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value.encode())) + value.encode()


def stored(value: Value) -> bytes:
    """With its GGUF type before it."""
    if isinstance(value, list) and isinstance(value[0], bool):
        return struct.pack(f"<IIQ{len(value)}?", 9, 7, len(value), *value)
    if isinstance(value, list):
        items = (text(v) if isinstance(v, str) else struct.pack("<i", v) for v in value)
        kind = 8 if isinstance(value[0], str) else 5
        return struct.pack("<IIQ", 9, kind, len(value)) + b"".join(items)
    if isinstance(value, str):
        return struct.pack("<I", 8) + text(value)
    return struct.pack("<II", 4, value) if isinstance(value, int) else struct.pack("<If", 6, value)


def header(keys: dict[str, Value], tensors: list[Tensor]) -> bytes:
    parts = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(keys))]
    parts += [text(name) + stored(value) for name, value in keys.items()]
    offset = 0
    for tensor in tensors:
        rank = len(tensor.dims)
        place = struct.pack(f"<I{rank}QIQ", rank, *tensor.dims, tensor.format.type_id, offset)
        parts.append(text(full_name(tensor)) + place)
        offset += tensor.size + -tensor.size % ALIGNMENT
    return b"".join(parts)


@cache
def pool_of(kind: Format, spread: float) -> bytes:
    """Random blocks, which tensors repeat. Their number is prime, so that rows seldom agree."""
    if kind in (F32, BF16):
        floats = (struct.pack("<f", random.gauss(0, spread)) for _ in range(POOL_BLOCKS))
        return b"".join(value[-kind.size :] for value in floats)
    # No quantizer writes -128.
    blocks = bytearray(random.randbytes(POOL_BLOCKS * kind.size).replace(b"\x80", b"\x81"))
    for offset, scale in kind.scales:
        exponent = bytes([127 + round(math.log2(scale * spread))])
        for i, byte in enumerate(exponent if kind == MXFP4 else struct.pack("<e", scale * spread)):
            blocks[offset + i :: kind.size] = bytes([byte]) * POOL_BLOCKS
    return bytes(blocks)


def write_data(out: BinaryIO, tensor: Tensor) -> None:
    if len(tensor.dims) == 1:
        out.write(struct.pack("<f", tensor.spread) * tensor.dims[0])
        return
    pool = memoryview(pool_of(tensor.format, tensor.spread))
    start, left = random.randrange(POOL_BLOCKS) * tensor.format.size, tensor.size
    while left > 0:
        left -= out.write(pool[start : start + left])
        start = 0


def write_hollow(model: Model, path: Path) -> None:
    """With no vocabulary, and a hole in the file where the weights would be."""
    tensors = list(tensors_of(model))
    with path.open("wb") as out:
        out.write(header(keys_of(model), tensors))
        out.truncate(out.tell() + sum(tensor.size + ALIGNMENT for tensor in tensors))


def write_model(model: Model, path: Path) -> None:
    tensors = list(tensors_of(model))
    random.seed(0)
    with path.open("wb") as out:
        out.write(header(keys_of(model) | vocabulary_of(model), tensors))
        for tensor in tensors:
            out.write(bytes(-out.tell() % ALIGNMENT))
            write_data(out, tensor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--layers", type=int, help="fewer than the model has, for a smaller file")
    options = parser.parse_args()
    model = MODELS[options.model]
    write_model(replace(model, layers=options.layers or model.layers), options.out)


if __name__ == "__main__":
    main()
