/* The names under which time is counted. */
#pragma once

enum profile_phase {
    PHASE_PREFILL,
    PHASE_DECODE,
    PHASE_COUNT,
};

/* Each with the block that it belongs to, whose roles are neighbours here, and the entry of the
 * kernels' table that does its work, if any. */
#define PROFILE_ROLES(X)                                           \
    X(ROLE_TOKENIZE, "tokenize", "input", "")                      \
    X(ROLE_RESTORE, "restore", "input", "")                        \
    X(ROLE_EMBED, "embed", "input", "")                            \
    X(ROLE_NORM, "norm", "normalizing", "rms_norm")                \
    X(ROLE_QKV, "qkv", "self-attention", "multiply")               \
    X(ROLE_ATTENTION, "attention", "self-attention", "attend")     \
    X(ROLE_ATTN_OUT, "attn out", "self-attention", "multiply")     \
    X(ROLE_ROUTER, "router", "feed-forward", "multiply")           \
    X(ROLE_FFN_GATE_UP, "ffn gate+up", "feed-forward", "multiply") \
    X(ROLE_FFN_DOWN, "ffn down", "feed-forward", "multiply")       \
    X(ROLE_LOGITS, "logits", "output", "multiply")                 \
    X(ROLE_SAMPLE, "sample", "output", "")                         \
    X(ROLE_EMIT, "emit", "output", "")                             \
    X(ROLE_DRAFT, "draft", "drafting", "multiply")

enum profile_role {
#define ROLE_CONSTANT(constant, name, block, kernel) constant,
    PROFILE_ROLES(ROLE_CONSTANT)
#undef ROLE_CONSTANT
    ROLE_COUNT,
};

const char *profile_phase_name(enum profile_phase phase);
const char *profile_role_name(enum profile_role role);
const char *profile_role_block(enum profile_role role);
const char *profile_role_kernel(enum profile_role role);
