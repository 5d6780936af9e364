"""The keys and tensors of published models, in the formats that their usual files have."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

Value = int | float | str | list[str] | list[int] | list[bool]


@dataclass(frozen=True)
class Format:
    type_id: int
    weights: int  # in a block
    size: int
    scales: tuple[tuple[int, float], ...] = ()  # where they are; these give a spread of 1


F32 = Format(0, 1, 4)
BF16 = Format(30, 1, 2)
Q5_0 = Format(6, 32, 22, ((0, 0.11),))
Q8_0 = Format(8, 32, 34, ((0, 0.014),))
Q4_K = Format(12, 256, 144, ((0, 0.004), (2, 0.03)))
Q6_K = Format(14, 256, 210, ((208, 0.0007),))
MXFP4 = Format(39, 32, 17, ((0, 0.34),))
FALLBACKS = {Q4_K: Q5_0, Q6_K: Q8_0}  # for rows that are not whole blocks


@dataclass(frozen=True)
class Tensor:
    name: str  # ".weight" is added unless it has a suffix or is ssm_a
    dims: tuple[int, ...]  # the contiguous one first
    format: Format = F32
    spread: float = 1  # of a matrix; a vector has this value throughout

    @property
    def size(self) -> int:
        return math.prod(self.dims) // self.format.weights * self.format.size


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
    layer: Callable[["Model", int], Iterator[Tensor]]
    experts: int = 0
    tied: bool = True
    keys: dict[str, Value] = field(default_factory=dict)
    others: tuple[Tensor, ...] = ()
    matrix_format: Format | None = None  # replaces the usual mix


def matrix(name: str, dims: tuple[int, ...], finer: bool = False, spread: float = 0.01) -> Tensor:
    chosen = Q6_K if finer else Q4_K
    return Tensor(name, dims, FALLBACKS[chosen] if dims[0] % chosen.weights else chosen, spread)


def is_finer(model: Model, index: int) -> bool:
    """Whether Q4_K_M gives the layer's V and down matrices more bits."""
    eighth = model.layers // 8
    return not eighth <= index < 7 * model.layers // 8 or (index - eighth) % 3 == 2


def norms(model: Model, *names: str) -> Iterator[Tensor]:
    return (Tensor(f"{name}_norm", (model.width,)) for name in names)


def attention(model: Model, index: int, head_size: int, gated: bool = False) -> Iterator[Tensor]:
    queries, keys = model.heads * head_size, model.kv_heads * head_size
    yield from (Tensor(f"attn_{name}_norm", (head_size,)) for name in "qk")
    yield matrix("attn_q", (model.width, 2 * queries if gated else queries))
    yield matrix("attn_k", (model.width, keys))
    yield matrix("attn_v", (model.width, keys), is_finer(model, index))
    yield matrix("attn_output", (queries, model.width))


def ffn(model: Model, index: int) -> Iterator[Tensor]:
    suffix, stack = ("_exps", [model.experts]) if model.experts else ("", [])
    if model.experts:
        yield Tensor("ffn_gate_inp", (model.width, model.experts), spread=0.02)
    yield matrix(f"ffn_gate{suffix}", (model.width, model.ffn, *stack))
    yield matrix(f"ffn_up{suffix}", (model.width, model.ffn, *stack))
    yield matrix(f"ffn_down{suffix}", (model.ffn, model.width, *stack), is_finer(model, index))


def llama(model: Model, index: int) -> Iterator[Tensor]:
    head_norms = "attn_q_norm", "attn_k_norm"
    return (tensor for tensor in qwen3(model, index) if tensor.name not in head_norms)


def qwen3(model: Model, index: int) -> Iterator[Tensor]:
    yield from norms(model, "attn", "ffn")
    yield from attention(model, index, model.head_size)
    yield from ffn(model, index)


def gemma3(model: Model, index: int) -> Iterator[Tensor]:
    yield from norms(model, "post_attention", "post_ffw")
    yield from qwen3(model, index)


def qwen35(model: Model, index: int) -> Iterator[Tensor]:
    yield from norms(model, "attn", "post_attention")
    yield from ffn(model, index)
    if index % 4 == 3:
        yield from attention(model, index, model.head_size, gated=True)
        return
    yield matrix("attn_qkv", (model.width, 8192), is_finer(model, index))
    yield matrix("attn_gate", (model.width, 4096))
    yield from (matrix(f"ssm_{name}", (model.width, 32)) for name in ["alpha", "beta"])
    yield Tensor("ssm_conv1d", (4, 8192), spread=0.5)
    yield Tensor("ssm_a", (32,), spread=-0.1)
    yield Tensor("ssm_dt.bias", (32,))
    yield Tensor("ssm_norm", (128,))
    yield matrix("ssm_out", (4096, model.width))


def gemma4(model: Model, index: int) -> Iterator[Tensor]:
    yield from norms(model, "attn", "ffn", "post_attention", "post_ffw", "post")
    yield from attention(model, index, 512 if index % 6 == 5 else 256)
    yield from ffn(model, index)
    yield matrix("inp_gate", (model.width, 256))
    yield matrix("proj", (256, model.width))
    yield Tensor("layer_output_scale", (1,))


def gpt_oss(model: Model, _: int) -> Iterator[Tensor]:
    width, queries = model.width, model.heads * model.head_size
    keys = model.kv_heads * model.head_size
    yield from norms(model, "attn", "post_attention")
    yield Tensor("attn_sinks", (model.heads,))
    for name, kind, dims in [
        ("attn_q", Q8_0, (width, queries)),
        ("attn_k", Q8_0, (width, keys)),
        ("attn_v", Q8_0, (width, keys)),
        ("attn_output", Q8_0, (queries, width)),
        ("ffn_gate_inp", F32, (width, model.experts)),
        ("ffn_gate_exps", MXFP4, (width, model.ffn, model.experts)),
        ("ffn_up_exps", MXFP4, (width, model.ffn, model.experts)),
        ("ffn_down_exps", MXFP4, (model.ffn, width, model.experts)),
    ]:
        yield Tensor(name, dims, kind, 0.01)
        yield Tensor(f"{name}.bias", dims[1:], spread=0.001)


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
QWEN35_4B: dict[str, Value] = {
    "rope.dimension_count": 64,
    "rope.dimension_sections": [11, 11, 10, 0],
    "full_attention_interval": 4,
    "ssm.conv_kernel": 4,
    "ssm.state_size": 128,
    "ssm.group_count": 16,
    "ssm.time_step_rank": 32,
    "ssm.inner_size": 4096,
}
GEMMA_E4B: dict[str, Value] = {
    "attention.sliding_window": 512,
    "attention.sliding_window_pattern": [index % 6 != 5 for index in range(42)],
    "attention.key_length_swa": 256,
    "attention.value_length_swa": 256,
    "attention.shared_kv_layers": 18,
    "embedding_length_per_layer_input": 256,
    "rope.dimension_count": 512,
    "rope.dimension_count_swa": 256,
    "rope.freq_base_swa": 1e4,
    "final_logit_softcapping": 30.0,
}
GEMMA_E4B_TENSORS = (
    Tensor("rope_freqs", (256,)),
    Tensor("per_layer_token_embd", (42 * 256, 262144), Q6_K, 0.06),
    Tensor("per_layer_model_proj", (2560, 42 * 256), BF16, 0.01),
    Tensor("per_layer_proj_norm", (256,)),
)
GPT_OSS_20B: dict[str, Value] = {
    "attention.sliding_window": 128,
    "expert_count": 32,
    "expert_used_count": 4,
    "expert_feed_forward_length": 2880,
    "rope.scaling.type": "yarn",
    "rope.scaling.factor": 32.0,
    "rope.scaling.original_context_length": 4096,
}
LLAMA_8B = Model("llama", 32, 4096, 14336, 32, 8, 128, 128256, llama, tied=False)
MODELS = {
    "llama3.1-8b": LLAMA_8B,
    "llama3.1-8b-q8_0": replace(LLAMA_8B, matrix_format=Q8_0),
    "qwen3-4b": Model("qwen3", 36, 2560, 9728, 32, 8, 128, 151936, qwen3),
    "qwen3-30b-a3b": Model(
        "qwen3moe", 48, 2048, 768, 32, 4, 128, 151936, qwen3, 128, tied=False, keys=EXPERTS
    ),
    "qwen3.5-4b": Model("qwen35", 32, 2560, 9216, 16, 4, 256, 248320, qwen35, keys=QWEN35_4B),
    "gemma3-1b": Model("gemma3", 26, 1152, 6912, 4, 1, 256, 262144, gemma3, keys=GEMMA_1B),
    "gemma3-4b": Model("gemma3", 34, 2560, 10240, 8, 4, 256, 262208, gemma3, keys=GEMMA_4B),
    "gemma4-e4b": Model(
        "gemma4",
        42,
        2560,
        10240,
        8,
        2,
        512,
        262144,
        gemma4,
        keys=GEMMA_E4B,
        others=GEMMA_E4B_TENSORS,
    ),
    "gpt-oss-20b": Model(
        "gpt-oss", 24, 2880, 2880, 64, 8, 64, 201088, gpt_oss, 32, tied=False, keys=GPT_OSS_20B
    ),
}
