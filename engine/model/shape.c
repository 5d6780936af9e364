#include "engine/model/shape.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/elementary.h"
#include "kernels/kernels.h"

/* Far above any real model's, and low enough that no product of sizes overflows. */
static const uint32_t SIZE_LIMIT = 1U << 18;

static const size_t GEMMA3_27B_LAYERS = 62;

/* Reads the keys that begin with the architecture's name. */
struct shape_reader {
    const struct metadata *metadata;
    const struct architecture *architecture;
    struct error *error;
    struct metadata_key key; /* the latest */
    size_t layer;            /* whose item is read where a key lists one for each layer */
};

static const char *key_of(struct shape_reader *reader, const char *name)
{
    reader->key = architecture_key(reader->architecture, name);
    return reader->key.text;
}

static bool read_layer_item(const struct shape_reader *reader, const char *key, size_t *count)
{
    int32_t *items;
    size_t listed;
    if (!metadata_get_i32s(reader->metadata, key, &items, &listed, reader->error))
        return false;
    bool ok = reader->layer < listed && items[reader->layer] >= 0;
    *count = ok ? (size_t)items[reader->layer] : 0;
    free(items);
    return ok || FAIL(reader->error, "%s should hold a size for each layer", key);
}

/* Accepts zero. Leaves `count` unchanged if the key is absent. */
static bool read_count(struct shape_reader *reader, const char *name, size_t *count)
{
    const char *key = key_of(reader, name);
    const struct metadata_entry *entry = metadata_find(reader->metadata, key);
    if (entry && entry->is_array)
        return read_layer_item(reader, key, count);
    uint32_t value = (uint32_t)*count;
    bool ok = metadata_get_u32(reader->metadata, key, &value, reader->error);
    *count = value;
    return ok;
}

/* A fallback of zero makes the key required. */
static bool read_size(struct shape_reader *reader, const char *name, size_t fallback, size_t limit,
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

/* With a fallback of zero, zero is also accepted, and means none. */
static bool read_positive(struct shape_reader *reader, const char *name, float fallback,
                          float *value)
{
    const char *key = key_of(reader, name);
    *value = fallback;
    if (!metadata_get_float(reader->metadata, key, value, reader->error))
        return false;
    return (isfinite(*value) && *value > 0) || *value == fallback ||
           FAIL(reader->error, "%s is %g, not a positive number", key, *value);
}

static bool read_flag(struct shape_reader *reader, const char *name, bool *flag)
{
    *flag = true;
    return metadata_get_bool(reader->metadata, key_of(reader, name), flag, reader->error);
}

static bool refuse_unsupported(struct shape_reader *reader)
{
    static const struct {
        const char *name, *meaning;
        float neutral; /* a value other than zero that also disables it */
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

static bool read_sizes(struct shape_reader *r, struct shape *s)
{
    return read_size(r, "block_count", 0, LAYERS_MAX, &s->layers) &&
           read_size(r, "context_length", 0, CONTEXT_MAX, &s->trained_context) &&
           read_size(r, "embedding_length", 0, SIZE_LIMIT, &s->width) &&
           read_flag(r, "expert_weights_norm", &s->renormalizes_experts) &&
           read_positive(r, "attention.layer_norm_rms_epsilon", 1e-5F, &s->norm_epsilon);
}

static bool read_experts(struct shape_reader *r, struct layer_shape *s)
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
                     &s->expert_width);
}

/* The pattern is a period, or a flag for each layer. */
static bool read_window(struct shape_reader *reader, size_t layers, struct layer_shape *layer)
{
    static const char name[] = "attention.sliding_window_pattern";
    size_t window = 0, period = reader->architecture->global_period;
    layer->window = CONTEXT_MAX;
    if (!read_count(reader, "attention.sliding_window", &window))
        return false;
    if (window == 0)
        return !reader->architecture->local_rope ||
               FAIL(reader->error, "the setting %s is missing", reader->key.text);
    const struct metadata_entry *pattern = metadata_find(reader->metadata, key_of(reader, name));
    bool is_list = pattern && pattern->is_array;
    if (is_list && (pattern->type != VALUE_BOOL || pattern->count != layers))
        return FAIL(reader->error, "%s should hold a flag for each layer", pattern->key);
    if (!is_list && !read_count(reader, name, &period))
        return false;
    if (is_list ? pattern->items.data[reader->layer] : !period_includes(period, reader->layer)) {
        layer->window = size_min(window, CONTEXT_MAX);
        layer->rope = reader->architecture->local_rope ? ROPE_LOCAL : ROPE_GLOBAL;
    }
    return true;
}

static bool read_layer(struct shape_reader *r, const struct shape *s, struct layer_shape *l)
{
    float score_scale;
    if (!read_size(r, "feed_forward_length", 0, SIZE_LIMIT, &l->ffn_width) ||
        !read_size(r, "attention.head_count", 0, HEADS_MAX, &l->heads) ||
        !read_size(r, "attention.head_count_kv", l->heads, l->heads, &l->kv_heads) ||
        !read_size(r, "attention.key_length", s->width / s->layer[0].heads, 1024, &l->head_size) ||
        !read_positive(r, "attention.scale", 0, &score_scale) || !read_experts(r, l) ||
        !read_window(r, s->layers, l))
        return false;
    if (period_includes(r->architecture->ropeless_period, r->layer))
        l->rope = ROPE_NONE;
    /* Gemma 3 27B scales its scores by width / heads instead of the head size. No key says so. */
    bool is_27b = strcmp(r->architecture->name, "gemma3") == 0 && s->layers == GEMMA3_27B_LAYERS;
    float size = is_27b ? (float)s->width / (float)l->heads : (float)l->head_size;
    l->score_divisor = score_scale > 0 ? 1 / score_scale : sqrtf(size);
    /* One key gives the RoPE size of all layers. */
    return l->head_size == s->layer[0].head_size ||
           FAIL(r->error, "layers that differ in head size are not supported");
}

static bool read_yarn(struct shape_reader *reader, struct rope_settings *rope)
{
    float usual = rope->stretch > 1 ? (float)(1 + 0.1 * elementary_log(rope->stretch)) : 1;
    float magnitude;
    if (!read_positive(reader, "rope.scaling.yarn_attn_factor", usual, &magnitude))
        return false;
    rope->magnitude *= magnitude;
    return read_positive(reader, "rope.scaling.yarn_beta_fast", 32, &rope->fast_turns) &&
           read_positive(reader, "rope.scaling.yarn_beta_slow", 1, &rope->slow_turns);
}

/* Llama 3's scaling and LongRoPE are tensors of divisors. Old files use rope.scale_linear. */
static bool read_scaling(struct shape_reader *r, struct shape *s)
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

static bool read_rope(struct shape_reader *r, struct shape *s)
{
    struct rope_settings *global = &s->ropes[ROPE_GLOBAL], *local = &s->ropes[ROPE_LOCAL];
    size_t head_size = s->layer[0].head_size;
    /* In Granite's files alone, rope.scaling.finetuned says whether there is RoPE at all. */
    bool has_rope = true;
    if (!read_size(r, "rope.dimension_count", head_size, head_size, &global->size) ||
        (r->architecture->multipliers && !read_flag(r, "rope.scaling.finetuned", &has_rope)))
        return false;
    global->size = has_rope ? global->size : 0;
    if (r->architecture->local_rope)
        *local = (struct rope_settings){global->size, .stretch = 1, .magnitude = 1};
    return read_size(r, "rope.scaling.original_context_length", s->trained_context, CONTEXT_MAX,
                     &s->original_context) &&
           read_positive(r, "rope.freq_base", 10000, &global->base) &&
           read_positive(r, "rope.freq_base_swa", 10000, &local->base) && read_scaling(r, s);
}

static bool read_scales(struct shape_reader *r, struct shape *s)
{
    s->embedding_scale = r->architecture->root_scaled ? sqrtf((float)s->width) : 1;
    s->residual_scale = s->logit_divisor = 1;
    return read_positive(r, "final_logit_softcapping", 0, &s->logit_cap) &&
           (!r->architecture->multipliers ||
            (read_positive(r, "embedding_scale", 1, &s->embedding_scale) &&
             read_positive(r, "residual_scale", 1, &s->residual_scale) &&
             read_positive(r, "logit_scale", 1, &s->logit_divisor)));
}

static bool check_multiples(const struct shape *shape, const struct layer_shape *layer,
                            struct error *error)
{
    const struct {
        const char *what;
        size_t value, step;
    } rules[] = {
        {"width", shape->width, QUANT_GROUP},
        {"feed-forward width", layer->ffn_width, QUANT_GROUP},
        {"width of an expert", layer->expert_width, QUANT_GROUP},
        {"head size", layer->head_size, SUM_LANES},
        {"width of all heads", layer->heads * layer->head_size, QUANT_GROUP},
        {"head count", layer->heads, layer->kv_heads},
        {"RoPE size", shape->ropes[layer->rope].size, 2},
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
    struct shape_reader reader = {metadata, shape->architecture, .error = error};
    if (!shape->architecture || !refuse_unsupported(&reader) || !read_sizes(&reader, shape))
        return false;
    shape->layer = calloc(shape->layers, sizeof *shape->layer);
    bool ok = shape->layer || FAIL_MEMORY(error);
    for (; ok && reader.layer < shape->layers; reader.layer++)
        ok = read_layer(&reader, shape, &shape->layer[reader.layer]);
    reader.layer = 0;
    ok = ok && read_rope(&reader, shape) && read_scales(&reader, shape);
    for (size_t i = 0; ok && i < shape->layers; i++)
        ok = check_multiples(shape, &shape->layer[i], error);
    return ok;
}
