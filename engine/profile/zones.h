/* The names under which time is counted. */
#pragma once

enum profile_phase {
    PHASE_PREFILL,
    PHASE_DECODE,
    PHASE_COUNT,
};

#define PROFILE_ROLES(X)               \
    X(ROLE_TOKENIZE, "tokenize")       \
    X(ROLE_RESTORE, "restore")         \
    X(ROLE_EMBED, "embed")             \
    X(ROLE_NORM, "norm")               \
    X(ROLE_QKV, "qkv")                 \
    X(ROLE_ATTENTION, "attention")     \
    X(ROLE_ATTN_OUT, "attn out")       \
    X(ROLE_ROUTER, "router")           \
    X(ROLE_FFN_GATE_UP, "ffn gate+up") \
    X(ROLE_FFN_DOWN, "ffn down")       \
    X(ROLE_LOGITS, "logits")           \
    X(ROLE_SAMPLE, "sample")           \
    X(ROLE_DRAFT, "draft")

enum profile_role {
#define ROLE_CONSTANT(constant, name) constant,
    PROFILE_ROLES(ROLE_CONSTANT)
#undef ROLE_CONSTANT
    ROLE_COUNT,
};

const char *profile_phase_name(enum profile_phase phase);
const char *profile_role_name(enum profile_role role);
