/* The settings of the sampler chain, and what it reports about a token. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sampling {
    float temperature; /* 0 or less always takes the likeliest token */
    int32_t top_k;     /* 0 or less keeps every token */
    float top_p;       /* 1 keeps every token */
    float min_p;       /* 0 keeps every token */

    /* For each token that occurs among the last `repeat_last_n` of the prompt and the reply. */
    float repeat_penalty;    /* divides a positive logit and multiplies a negative one; 1 is none */
    float presence_penalty;  /* then subtracted once */
    float frequency_penalty; /* and this for each occurrence */
    int32_t repeat_last_n;   /* negative: all */
};

/* A bit for each setting above, and for the seed. */
enum sampling_field {
    SAMPLING_TEMPERATURE = 1 << 0,
    SAMPLING_TOP_K = 1 << 1,
    SAMPLING_TOP_P = 1 << 2,
    SAMPLING_MIN_P = 1 << 3,
    SAMPLING_REPEAT_PENALTY = 1 << 4,
    SAMPLING_PRESENCE_PENALTY = 1 << 5,
    SAMPLING_FREQUENCY_PENALTY = 1 << 6,
    SAMPLING_REPEAT_LAST_N = 1 << 7,
    SAMPLING_SEED = 1 << 8,
};

/* llama.cpp's defaults. */
#define SAMPLING_DEFAULTS                                                                         \
    {                                                                                             \
        .temperature = 0.8F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F, .repeat_penalty = 1.0F, \
        .repeat_last_n = 64                                                                       \
    }

enum {
    SAMPLING_ALTERNATIVES = 5,
    TOP_LOGPROBS_MAX = 20,
    STOP_STRINGS_MAX = 32,
    STOP_STRING_SIZE_MAX = 255,
};

/* Texts that end a reply. None is empty. */
struct stop_list {
    size_t count;
    char texts[STOP_STRINGS_MAX][STOP_STRING_SIZE_MAX + 1];
};

/* The probability is the model's own, over the whole vocabulary, before the chain changes it. */
struct token_choice {
    int32_t id;
    float probability;
};
