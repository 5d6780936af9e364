/* The settings of the sampler chain, and what it reports about a token. */
#pragma once

#include <stdint.h>

struct sampling {
    float temperature;    /* 0 or less always takes the likeliest token */
    int32_t top_k;        /* 0 or less keeps every token */
    float top_p;          /* 1 keeps every token */
    float min_p;          /* 0 keeps every token */
    float repeat_penalty; /* 1 is none; applies to the last SAMPLING_PENALTY_WINDOW tokens */
};

/* A bit for each setting above, and for the seed. */
enum sampling_field {
    SAMPLING_TEMPERATURE = 1 << 0,
    SAMPLING_TOP_K = 1 << 1,
    SAMPLING_TOP_P = 1 << 2,
    SAMPLING_MIN_P = 1 << 3,
    SAMPLING_REPEAT_PENALTY = 1 << 4,
    SAMPLING_SEED = 1 << 5,
};

/* llama.cpp's defaults. */
#define SAMPLING_DEFAULTS                                                                        \
    {                                                                                            \
        .temperature = 0.8F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F, .repeat_penalty = 1.0F \
    }

enum {
    SAMPLING_PENALTY_WINDOW = 64,
    SAMPLING_ALTERNATIVES = 5,
    STOP_STRINGS_MAX = 32,
    STOP_STRING_SIZE_MAX = 255,
};

/* The probability is the model's own, over the whole vocabulary, before the chain changes it. */
struct token_choice {
    int32_t id;
    float probability;
};
