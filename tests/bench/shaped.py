"""Writes a Q4_K_M file with the shapes of a published model and random weights.

Its text is noise, so it is good for measuring speed and memory only. The embeddings outweigh what
the layers add, so that different tokens take different experts, as they do in a trained model.
"""

import argparse
import math
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import BinaryIO

Value = int | float | str | list[str] | list[int]
ALIGNMENT, POOL_BLOCKS, Q4_K_M = 32, 40009, 15


@dataclass(frozen=True)
class Format:
    type_id: int
    weights: int  # in a block
    size: int
    scales: tuple[tuple[int, float], ...] = ()  # where its halves are; these give a spread of 1


F32 = Format(0, 1, 4)
Q5_0 = Format(6, 32, 22, ((0, 0.11),))
Q8_0 = Format(8, 32, 34, ((0, 0.014),))
Q4_K = Format(12, 256, 144, ((0, 0.004), (2, 0.03)))
Q6_K = Format(14, 256, 210, ((208, 0.0007),))
FALLBACKS = {Q4_K: Q5_0, Q6_K: Q8_0}  # for rows that are not whole blocks


@dataclass(frozen=True)
class Model:
    architecture: str
    layers: int
    width: int
    ffn: int  # of one expert, if there are any
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    experts: int = 0
    tied: bool = True
    keys: dict[str, Value] = field(default_factory=dict)


EXPERTS: dict[str, Value] = {
    "feed_forward_length": 6144,
    "expert_count": 128,
    "expert_used_count": 8,
    "expert_feed_forward_length": 768,
}
GEMMA_1B: dict[str, Value] = {"attention.sliding_window": 512}
GEMMA_4B: dict[str, Value] = {
    "attention.sliding_window": 1024,
    "rope.scaling.type": "linear",
    "rope.scaling.factor": 8.0,
}
MODELS = {
    "qwen3-4b": Model("qwen3", 36, 2560, 9728, 32, 8, 128, 151936),
    "qwen3-30b-a3b": Model("qwen3moe", 48, 2048, 768, 32, 4, 128, 151936, 128, False, EXPERTS),
    "gemma3-1b": Model("gemma3", 26, 1152, 6912, 4, 1, 256, 262144, keys=GEMMA_1B),
    "gemma3-4b": Model("gemma3", 34, 2560, 10240, 8, 4, 256, 262208, keys=GEMMA_4B),
}


@dataclass(frozen=True)
class Tensor:
    name: str
    dims: tuple[int, ...]  # the contiguous one first
    format: Format = F32
    spread: float = 1

    @property
    def size(self) -> int:
        return math.prod(self.dims) // self.format.weights * self.format.size


def matrix(name: str, dims: tuple[int, ...], finer: bool = False, spread: float = 0.01) -> Tensor:
    chosen = Q6_K if finer else Q4_K
    return Tensor(name, dims, FALLBACKS[chosen] if dims[0] % chosen.weights else chosen, spread)


def layer_tensors(model: Model, index: int, layers: int) -> Iterator[Tensor]:
    at, width = f"blk.{index}.", model.width
    finer = not layers // 8 <= index < 7 * layers // 8 or (index - layers // 8) % 3 == 2
    queries, keys = model.heads * model.head_size, model.kv_heads * model.head_size
    after = ["post_attention", "post_ffw"] if model.architecture == "gemma3" else []
    yield from (Tensor(f"{at}{name}_norm", (width,)) for name in ["attn", "ffn", *after])
    yield from (Tensor(f"{at}attn_{name}_norm", (model.head_size,)) for name in "qk")
    yield matrix(f"{at}attn_q", (width, queries))
    yield matrix(f"{at}attn_k", (width, keys))
    yield matrix(f"{at}attn_v", (width, keys), finer)
    yield matrix(f"{at}attn_output", (queries, width))
    suffix, stack = ("_exps", [model.experts]) if model.experts else ("", [])
    if model.experts:
        yield Tensor(f"{at}ffn_gate_inp", (width, model.experts), spread=0.02)
    yield matrix(f"{at}ffn_gate{suffix}", (width, model.ffn, *stack))
    yield matrix(f"{at}ffn_up{suffix}", (width, model.ffn, *stack))
    yield matrix(f"{at}ffn_down{suffix}", (model.ffn, width, *stack), finer)


def tensors_of(model: Model, layers: int) -> Iterator[Tensor]:
    yield matrix("token_embd", (model.width, model.vocabulary), model.tied, spread=1)
    for index in range(layers):
        yield from layer_tensors(model, index, layers)
    yield Tensor("output_norm", (model.width,))
    if not model.tied:
        yield matrix("output", (model.width, model.vocabulary), finer=True)


def keys_of(model: Model, layers: int) -> dict[str, Value]:
    """The vocabulary is SentencePiece's least: three control tokens, the bytes, and fillers."""
    own: dict[str, Value] = {
        "block_count": layers,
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
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    fillers = model.vocabulary - len(tokens)
    return {
        "general.architecture": model.architecture,
        "general.file_type": Q4_K_M,
        **{f"{model.architecture}.{name}": value for name, value in (own | model.keys).items()},
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens + [f"\u2581w{i}" for i in range(fillers)],
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * fillers,
    }


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value.encode())) + value.encode()


def stored(value: Value) -> bytes:
    """With its GGUF type before it."""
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
        parts.append(text(f"{tensor.name}.weight") + place)
        offset += tensor.size + -tensor.size % ALIGNMENT
    return b"".join(parts)


@cache
def pool_of(kind: Format, spread: float) -> bytes:
    """Random blocks, which tensors repeat. Their number is prime, so that rows seldom agree."""
    if kind == F32:
        return struct.pack(
            f"<{POOL_BLOCKS}f", *(random.gauss(0, spread) for _ in range(POOL_BLOCKS))
        )
    # No quantizer writes -128.
    blocks = bytearray(random.randbytes(POOL_BLOCKS * kind.size).replace(b"\x80", b"\x81"))
    for offset, scale in kind.scales:
        for i, byte in enumerate(struct.pack("<e", scale * spread)):
            blocks[offset + i :: kind.size] = bytes([byte]) * POOL_BLOCKS
    return bytes(blocks)


def write_data(out: BinaryIO, tensor: Tensor) -> None:
    if len(tensor.dims) == 1:
        out.write(struct.pack("<f", 1) * tensor.dims[0])
        return
    pool = memoryview(pool_of(tensor.format, tensor.spread))
    start, left = random.randrange(POOL_BLOCKS) * tensor.format.size, tensor.size
    while left > 0:
        left -= out.write(pool[start : start + left])
        start = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--layers", type=int, help="fewer than the model has, for a smaller file")
    options = parser.parse_args()
    model = MODELS[options.model]
    layers = options.layers or model.layers
    tensors = list(tensors_of(model, layers))
    random.seed(0)
    with options.out.open("wb") as out:
        out.write(header(keys_of(model, layers), tensors))
        for tensor in tensors:
            out.write(bytes(-out.tell() % ALIGNMENT))
            write_data(out, tensor)


if __name__ == "__main__":
    main()
