/* The names under which time is counted. */
#pragma once

enum profile_phase {
    PHASE_PREFILL,
    PHASE_DECODE,
    PHASE_COUNT,
};

/* Each op's constant, name, block and kernel, if it has one. A block's ops must be adjacent. */
#define PROFILE_OPS(X)                                           \
    X(OP_TOKENIZE, "tokenize", "input", "")                      \
    X(OP_RESTORE, "restore", "input", "")                        \
    X(OP_EMBED, "embed", "input", "")                            \
    X(OP_NORM, "norm", "normalizing", "rms_norm")                \
    X(OP_QKV, "qkv", "self-attention", "multiply")               \
    X(OP_ATTENTION, "attention", "self-attention", "attend")     \
    X(OP_ATTN_OUT, "attn out", "self-attention", "multiply")     \
    X(OP_DELTA_IN, "delta in", "DeltaNet", "multiply")           \
    X(OP_DELTA_RULE, "delta rule", "DeltaNet", "delta_rule")     \
    X(OP_DELTA_OUT, "delta out", "DeltaNet", "multiply")         \
    X(OP_CONV_IN, "conv in", "convolution", "multiply")          \
    X(OP_CONV, "conv", "convolution", "convolve")                \
    X(OP_CONV_OUT, "conv out", "convolution", "multiply")        \
    X(OP_ROUTER, "router", "feed-forward", "multiply")           \
    X(OP_FFN_GATE_UP, "ffn gate+up", "feed-forward", "multiply") \
    X(OP_FFN_DOWN, "ffn down", "feed-forward", "multiply")       \
    X(OP_LAYER_EMBED, "layer embed", "feed-forward", "multiply") \
    X(OP_LOGITS, "logits", "output", "multiply")                 \
    X(OP_SAMPLE, "sample", "output", "")                         \
    X(OP_EMIT, "emit", "output", "")                             \
    X(OP_DRAFT, "draft", "drafting", "multiply")                 \
    X(OP_PLAN, "plan", "planning", "")

#define OP_CONSTANT(constant, name, block, kernel) constant,
/* clang-format off */
enum profile_op { PROFILE_OPS(OP_CONSTANT) OP_COUNT };
/* clang-format on */
#undef OP_CONSTANT

const char *profile_phase_name(enum profile_phase phase);
const char *profile_op_name(enum profile_op op);
const char *profile_op_block(enum profile_op op);
const char *profile_op_kernel(enum profile_op op);
