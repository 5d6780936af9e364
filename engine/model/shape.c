#include "engine/model/shape.h"

#include <math.h>
#include <stdio.h>

#include "kernels/kernels.h"

static const char *const architectures[] = {"llama"};

/* Far above any real model's, and low enough that no product of sizes overflows. */
static const uint32_t SIZE_LIMIT = 1U << 18;
static const uint32_t CONTEXT_LIMIT = 1U << 30;

/* Reads the keys that begin with the architecture's name. */
struct reader {
    const struct metadata *metadata;
    const char *architecture;
    struct error *error;
    char key[96];
};

static const char *key_of(struct reader *reader, const char *name)
{
    snprintf(reader->key, sizeof reader->key, "%s.%s", reader->architecture, name);
    return reader->key;
}

/* A fallback of zero makes the key required. */
static bool read_size(struct reader *reader, const char *name, size_t fallback, uint32_t limit,
                      size_t *size)
{
    const char *key = key_of(reader, name);
    uint32_t value = (uint32_t)fallback;
    if (fallback == 0 && !metadata_has(reader->metadata, key))
        return FAIL(reader->error, "the setting %s is missing", key);
    if (!metadata_get_u32(reader->metadata, key, &value, reader->error))
        return false;
    if (value == 0 || value > limit)
        return FAIL(reader->error, "%s is %u, outside 1 to %u", key, value, limit);
    *size = value;
    return true;
}

static bool read_positive(struct reader *reader, const char *name, float fallback, float *value)
{
    const char *key = key_of(reader, name);
    *value = fallback;
    if (!metadata_get_float(reader->metadata, key, value, reader->error))
        return false;
    if (!isfinite(*value) || *value <= 0)
        return FAIL(reader->error, "%s is %g, not a positive number", key, *value);
    return true;
}

static bool read_architecture(struct reader *reader)
{
    struct span name = {0};
    if (!metadata_get_text(reader->metadata, "general.architecture", &name, reader->error))
        return false;
    if (!name.data)
        return FAIL(reader->error, "not a language model: it names no architecture");
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (span_equals(name, architectures[i]))
            reader->architecture = architectures[i];
    }
    if (!reader->architecture)
        return FAIL(reader->error,
                    "the architecture \"%.*s\" is not supported; vitro runs \"llama\" models, such "
                    "as Llama 3 and SmolLM2",
                    SPAN_ARGUMENTS(name));
    uint32_t experts = 0;
    if (!metadata_get_u32(reader->metadata, key_of(reader, "expert_count"), &experts,
                          reader->error))
        return false;
    return experts == 0 || FAIL(reader->error, "mixtures of experts are not supported");
}

static bool read_sizes(struct reader *r, struct shape *s)
{
    return read_size(r, "block_count", 0, 4096, &s->layers) &&
           read_size(r, "context_length", 0, CONTEXT_LIMIT, &s->trained_context) &&
           read_size(r, "embedding_length", 0, SIZE_LIMIT, &s->width) &&
           read_size(r, "feed_forward_length", 0, SIZE_LIMIT, &s->ffn_width) &&
           read_size(r, "attention.head_count", 0, 1024, &s->heads) &&
           read_size(r, "attention.head_count_kv", s->heads, (uint32_t)s->heads, &s->kv_heads) &&
           read_size(r, "attention.key_length", s->width / s->heads, 1024, &s->head_size) &&
           read_positive(r, "attention.layer_norm_rms_epsilon", 1e-5F, &s->norm_epsilon);
}

static bool read_rope(struct reader *reader, struct shape *shape)
{
    struct span scaling = span_of("linear");
    if (!read_size(reader, "rope.dimension_count", shape->head_size, (uint32_t)shape->head_size,
                   &shape->rope_size) ||
        !read_positive(reader, "rope.freq_base", 10000, &shape->rope_base) ||
        !metadata_get_text(reader->metadata, key_of(reader, "rope.scaling.type"), &scaling,
                           reader->error))
        return false;
    shape->rope_stretch = 1;
    if (span_equals(scaling, "linear"))
        return read_positive(reader, "rope.scaling.factor", 1, &shape->rope_stretch);
    return span_equals(scaling, "none") ||
           FAIL(reader->error, "RoPE scaling of the kind \"%.*s\" is not supported",
                SPAN_ARGUMENTS(scaling));
}

static bool check_multiples(const struct shape *shape, struct error *error)
{
    const struct {
        const char *what;
        size_t value, step;
    } rules[] = {
        {"width", shape->width, QUANT_GROUP},
        {"feed-forward width", shape->ffn_width, QUANT_GROUP},
        {"head size", shape->head_size, SUM_LANES},
        {"width of all heads", shape->heads * shape->head_size, QUANT_GROUP},
        {"head count", shape->heads, shape->kv_heads},
        {"RoPE size", shape->rope_size, 2},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].value % rules[i].step != 0)
            return FAIL(error, "a %s of %zu is not supported: it must be a multiple of %zu",
                        rules[i].what, rules[i].value, rules[i].step);
    }
    return true;
}

bool shape_read(const struct metadata *metadata, struct shape *shape, struct error *error)
{
    struct reader reader = {.metadata = metadata, .error = error};
    return read_architecture(&reader) && read_sizes(&reader, shape) && read_rope(&reader, shape) &&
           check_multiples(shape, error);
}
