#include "engine/model/shape.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/elementary.h"
#include "kernels/kernels.h"

/* Far above any real model's, and low enough that no product of sizes overflows. */
static const uint32_t SIZE_LIMIT = 1U << 18;

static const size_t GEMMA3_27B_LAYERS = 62;

/* Reads the keys that begin with the architecture's name. */
struct reader {
    const struct metadata *metadata;
    const struct architecture *architecture;
    struct error *error;
    struct key key; /* the latest */
};

static const char *key_of(struct reader *reader, const char *name)
{
    reader->key = architecture_key(reader->architecture, name);
    return reader->key.text;
}

/* Some converters list a size for each layer, even where all are the same. */
static bool read_common_count(const struct reader *reader, const char *key, size_t *count)
{
    int32_t *items;
    size_t layers;
    if (!metadata_get_i32s(reader->metadata, key, &items, &layers, reader->error))
        return false;
    bool alike = layers > 0 && items[0] >= 0;
    for (size_t i = 1; i < layers; i++)
        alike &= items[i] == items[0];
    *count = (size_t)items[0];
    free(items);
    return alike || FAIL(reader->error, "layers that differ in %s are not supported", key);
}

/* It may be zero, and keeps its value if the key is absent. */
static bool read_count(struct reader *reader, const char *name, size_t *count)
{
    const char *key = key_of(reader, name);
    const struct metadata_entry *entry = metadata_find(reader->metadata, key);
    if (entry && entry->is_array)
        return read_common_count(reader, key, count);
    uint32_t value = (uint32_t)*count;
    bool ok = metadata_get_u32(reader->metadata, key, &value, reader->error);
    *count = value;
    return ok;
}

/* A fallback of zero makes the key required. */
static bool read_size(struct reader *reader, const char *name, size_t fallback, size_t limit,
                      size_t *size)
{
    const char *key = key_of(reader, name);
    if (fallback == 0 && !metadata_has(reader->metadata, key))
        return FAIL(reader->error, "the setting %s is missing", key);
    *size = fallback;
    return read_count(reader, name, size) &&
           ((*size > 0 && *size <= limit) ||
            FAIL(reader->error, "%s is %zu, outside 1 to %zu", key, *size, limit));
}

/* With a fallback of zero, zero is allowed too, and stands for none. */
static bool read_positive(struct reader *reader, const char *name, float fallback, float *value)
{
    const char *key = key_of(reader, name);
    *value = fallback;
    if (!metadata_get_float(reader->metadata, key, value, reader->error))
        return false;
    return (isfinite(*value) && *value > 0) || *value == fallback ||
           FAIL(reader->error, "%s is %g, not a positive number", key, *value);
}

static bool read_flag(struct reader *reader, const char *name, bool *flag)
{
    *flag = true;
    return metadata_get_bool(reader->metadata, key_of(reader, name), flag, reader->error);
}

static bool refuse_unsupported(struct reader *reader)
{
    static const struct {
        const char *name, *meaning;
        float neutral; /* a value besides zero that means that it is off */
    } features[] = {
        {"attn_logit_softcapping", "capping attention's scores", 0},
        {"attention.max_alibi_bias", "ALiBi", 0},
        {"attention.clamp_kqv", "clamping Q, K and V", 0},
        {"expert_shared_count", "sharing experts", 0},
        {"expert_weights_scale", "scaling the experts' shares", 1},
        {"rope.scaling.yarn_log_multiplier", "this variant of YaRN", 0},
        {"rope.scaling.yarn_ext_factor", "this variant of YaRN", 1},
    };
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        float value;
        if (!read_positive(reader, features[i].name, 0, &value))
            return false;
        if (value != 0 && value != features[i].neutral)
            return FAIL(reader->error, "%s (%s) is not supported", features[i].meaning,
                        reader->key.text);
    }
    bool causal;
    return read_flag(reader, "attention.causal", &causal) &&
           (causal || FAIL(reader->error, "this is an embedding model, which cannot write text"));
}

static bool read_sizes(struct reader *r, struct shape *s)
{
    return read_size(r, "block_count", 0, LAYERS_MAX, &s->layers) &&
           read_size(r, "context_length", 0, CONTEXT_MAX, &s->trained_context) &&
           read_size(r, "embedding_length", 0, SIZE_LIMIT, &s->width) &&
           read_size(r, "feed_forward_length", 0, SIZE_LIMIT, &s->ffn_width) &&
           read_size(r, "attention.head_count", 0, 1024, &s->heads) &&
           read_size(r, "attention.head_count_kv", s->heads, s->heads, &s->kv_heads) &&
           read_size(r, "attention.key_length", s->width / s->heads, 1024, &s->head_size) &&
           read_positive(r, "attention.layer_norm_rms_epsilon", 1e-5F, &s->norm_epsilon);
}

static bool read_experts(struct reader *r, struct shape *s)
{
    if (!r->architecture->experts)
        return read_count(r, "expert_count", &s->experts) &&
               (s->experts == 0 ||
                FAIL(r->error,
                     "%s models with experts, such as Mixtral, are not supported; of the mixtures "
                     "of experts, vitro runs qwen3moe",
                     r->architecture->name));
    return read_size(r, "expert_count", 0, EXPERTS_MAX, &s->experts) &&
           read_size(r, "expert_used_count", 0, s->experts, &s->experts_used) &&
           read_size(r, "expert_feed_forward_length", s->ffn_width / s->experts_used, SIZE_LIMIT,
                     &s->expert_width) &&
           read_flag(r, "expert_weights_norm", &s->renormalizes_experts);
}

/* The pattern is a period, or a flag for each layer. */
static bool read_window(struct reader *reader, struct shape *shape)
{
    static const char name[] = "attention.sliding_window_pattern";
    if (!read_count(reader, "attention.sliding_window", &shape->window))
        return false;
    if (shape->window == 0)
        return !reader->architecture->local_rope ||
               FAIL(reader->error, "the setting %s is missing", reader->key.text);
    const struct metadata_entry *pattern = metadata_find(reader->metadata, key_of(reader, name));
    bool is_list = pattern && pattern->is_array;
    if (is_list && (pattern->type != VALUE_BOOL || pattern->count != shape->layers))
        return FAIL(reader->error, "%s should hold a flag for each layer", pattern->key);
    size_t period = reader->architecture->global_period;
    if (!is_list && !read_count(reader, name, &period))
        return false;
    for (size_t i = 0; i < shape->layers; i++)
        shape->windowed[i] = is_list ? pattern->items.data[i] != 0 : !period_includes(period, i);
    return true;
}

static bool read_yarn(struct reader *reader, struct rope_settings *rope)
{
    float usual = rope->stretch > 1 ? (float)(1 + 0.1 * elementary_log(rope->stretch)) : 1;
    float magnitude;
    if (!read_positive(reader, "rope.scaling.yarn_attn_factor", usual, &magnitude))
        return false;
    rope->magnitude *= magnitude;
    return read_positive(reader, "rope.scaling.yarn_beta_fast", 32, &rope->fast_turns) &&
           read_positive(reader, "rope.scaling.yarn_beta_slow", 1, &rope->slow_turns);
}

/* Llama 3's scaling and LongRoPE are tensors of divisors. Old files spell a linear one otherwise.
 */
static bool read_scaling(struct reader *r, struct shape *s)
{
    struct rope_settings *rope = &s->ropes[ROPE_GLOBAL];
    struct span type = span_of("linear");
    if (!metadata_get_text(r->metadata, key_of(r, "rope.scaling.type"), &type, r->error) ||
        !read_positive(r, "rope.scaling.attn_factor", 1, &rope->magnitude))
        return false;
    rope->stretch = 1;
    s->has_long_rope = span_equals(type, "longrope");
    if (s->has_long_rope || span_equals(type, "none"))
        return true;
    if (!span_equals(type, "linear") && !span_equals(type, "yarn"))
        return FAIL(r->error, "RoPE scaling of the kind \"%.*s\" is not supported",
                    SPAN_ARGUMENTS(type));
    return read_positive(r, "rope.scale_linear", 1, &rope->stretch) &&
           read_positive(r, "rope.scaling.factor", rope->stretch, &rope->stretch) &&
           (span_equals(type, "linear") || read_yarn(r, rope));
}

static bool read_rope(struct reader *r, struct shape *s)
{
    s->ropes[ROPE_LOCAL] = (struct rope_settings){.stretch = 1, .magnitude = 1};
    return read_size(r, "rope.dimension_count", s->head_size, s->head_size, &s->rope_size) &&
           read_size(r, "rope.scaling.original_context_length", s->trained_context, CONTEXT_MAX,
                     &s->original_context) &&
           read_positive(r, "rope.freq_base", 10000, &s->ropes[ROPE_GLOBAL].base) &&
           read_positive(r, "rope.freq_base_swa", 10000, &s->ropes[ROPE_LOCAL].base) &&
           read_scaling(r, s);
}

/* Granite's files turn RoPE off with a key that means something else in all others. */
static bool read_multipliers(struct reader *r, struct shape *s)
{
    bool has_rope;
    if (!read_flag(r, "rope.scaling.finetuned", &has_rope))
        return false;
    s->rope_size = has_rope ? s->rope_size : 0;
    return read_positive(r, "embedding_scale", 1, &s->embedding_scale) &&
           read_positive(r, "residual_scale", 1, &s->residual_scale) &&
           read_positive(r, "logit_scale", 1, &s->logit_divisor);
}

static bool read_scales(struct reader *r, struct shape *s)
{
    float score_scale;
    if (!read_positive(r, "attention.scale", 0, &score_scale))
        return false;
    /* No key says that this one model scales its scores by another size than its heads'. */
    bool is_27b = strcmp(r->architecture->name, "gemma3") == 0 && s->layers == GEMMA3_27B_LAYERS;
    float size = is_27b ? (float)s->width / (float)s->heads : (float)s->head_size;
    s->score_divisor = score_scale > 0 ? 1 / score_scale : sqrtf(size);
    s->embedding_scale = r->architecture->root_scaled ? sqrtf((float)s->width) : 1;
    s->residual_scale = s->logit_divisor = 1;
    return read_positive(r, "final_logit_softcapping", 0, &s->logit_cap) &&
           (!r->architecture->multipliers || read_multipliers(r, s));
}

static bool check_multiples(const struct shape *shape, struct error *error)
{
    const struct {
        const char *what;
        size_t value, step;
    } rules[] = {
        {"width", shape->width, QUANT_GROUP},
        {"feed-forward width", shape->ffn_width, QUANT_GROUP},
        {"width of an expert", shape->expert_width, QUANT_GROUP},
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
    *shape = (struct shape){.architecture = architecture_of(metadata, error)};
    struct reader reader = {metadata, shape->architecture, .error = error};
    return shape->architecture && refuse_unsupported(&reader) && read_sizes(&reader, shape) &&
           read_experts(&reader, shape) && read_window(&reader, shape) &&
           read_rope(&reader, shape) && read_scales(&reader, shape) &&
           check_multiples(shape, error);
}
