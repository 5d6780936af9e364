#include "engine/backend/known_drafters.h"

#include "engine/base/text.h"

/* A family is recognized by its architecture and by its vocabulary's size before padding. */
static const struct known_drafter {
    const char *architecture; /* a prefix */
    size_t vocabulary;
    uint64_t megabytes;
    const char *name;
} known_drafters[] = {
    {"llama", 49152, 145, "HuggingFaceTB/SmolLM2-135M-Instruct"},
    {"llama", 128256, 810, "unsloth/Llama-3.2-1B-Instruct-GGUF:Q4_K_M"},
    {"qwen2", 151936, 400, "Qwen/Qwen2.5-0.5B-Instruct-GGUF:Q4_K_M"},
    {"qwen3", 151936, 400, "unsloth/Qwen3-0.6B-GGUF:Q4_K_M"},
    {"qwen35", 248320, 535, "unsloth/Qwen3.5-0.8B-GGUF:Q4_K_M"},
    {"gemma3", 262144, 255, "unsloth/gemma-3-270m-it-GGUF:Q4_K_M"},
    {"granite", 100352, 375, "ibm-granite/granite-4.0-350m"},
};

static const size_t PADDING_MAX = 256;

/* A drafter is recommended only for a model at least this many times its size. */
static const uint64_t LEAST_SIZE_RATIO = 5;

const char *known_drafter_for(const struct model *model)
{
    const struct shape *shape = &model->shape;
    for (size_t i = 0; i < COUNT_OF(known_drafters); i++) {
        const struct known_drafter *known = &known_drafters[i];
        if (text_after(shape->architecture->name, known->architecture) &&
            shape->vocabulary >= known->vocabulary &&
            shape->vocabulary <= known->vocabulary + PADDING_MAX &&
            model->token_bytes >= LEAST_SIZE_RATIO * known->megabytes * 1000000)
            return known->name;
    }
    return NULL;
}
