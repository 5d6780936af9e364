/* How a KV cache holds keys or values. */
#pragma once

enum cache_type {
    CACHE_F16,
    CACHE_Q8_0,
};

static inline const char *cache_type_name(enum cache_type type)
{
    return type == CACHE_F16 ? "f16" : "q8_0";
}
