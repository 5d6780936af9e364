#include "engine/model/shape.h"

#include <math.h>
#include <stdlib.h>

#include "engine/model/shape_reader.h"
#include "kernels/elementary.h"
#include "kernels/kernels.h"

/* Far above any real model's, and low enough that no product of sizes overflows. */
static const uint32_t SIZE_LIMIT = 1U << 18;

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
        {"rope.scaling.yarn_ext_factor", "this variant of YaRN", 1},
    };
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        float value;
        if (!shape_get_positive(reader, features[i].name, 0, &value))
            return false;
        if (value != 0 && value != features[i].neutral)
            return FAIL(reader->error, "%s (%s) is not supported", features[i].meaning,
                        reader->key.text);
    }
    bool causal;
    return shape_get_flag(reader, "attention.causal", true, &causal) &&
           (causal || FAIL(reader->error, "this is an embedding model, which cannot write text"));
}

static bool read_sizes(struct shape_reader *r, struct shape *s)
{
    if (!shape_get_size(r, "block_count", 0, LAYERS_MAX, &s->layers) ||
        (!r->architecture->assistant &&
         !shape_get_optional_size(r, "nextn_predict_layers", s->layers - 1, &s->mtp_layers)))
        return false;
    s->layers -= s->mtp_layers;
    return shape_get_size(r, "context_length", 0, CONTEXT_MAX, &s->trained_context) &&
           shape_get_size(r, "embedding_length", 0, SIZE_LIMIT, &s->width) &&
           shape_get_optional_size(r, "embedding_length_per_layer_input", HEAD_SIZE_MAX,
                                   &s->layer_embedding_width) &&
           shape_get_flag(r, "expert_weights_norm", true, &s->renormalizes_experts) &&
           shape_get_positive(r, "attention.layer_norm_rms_epsilon", 1e-5F, &s->norm_epsilon);
}

static bool read_recurrent(struct shape_reader *r, struct recurrent_shape *s)
{
    if (r->architecture->recurrent_mixer == MIXER_SHORT_CONV)
        return shape_get_size(r, "shortconv.l_cache", 0, CONV_TAPS_MAX, &s->conv_taps);
    return r->architecture->recurrent_mixer != MIXER_DELTA_NET ||
           (shape_get_size(r, "ssm.conv_kernel", 0, CONV_TAPS_MAX, &s->conv_taps) &&
            shape_get_size(r, "ssm.state_size", 0, HEAD_SIZE_MAX, &s->head_size) &&
            shape_get_size(r, "ssm.time_step_rank", 0, HEADS_MAX, &s->value_heads) &&
            shape_get_size(r, "ssm.group_count", 0, s->value_heads, &s->key_heads));
}

static bool check_gating(struct shape_reader *r)
{
    size_t usual = r->architecture->sigmoid_routing ? GATING_SIGMOID : GATING_SOFTMAX, gating;
    return shape_get_optional_size(r, "expert_gating_func", UINT32_MAX, &gating) &&
           (gating == 0 || gating == usual ||
            FAIL(r->error, "this way of weighting experts (%s) is not supported", r->key.text));
}

static bool read_experts(struct shape_reader *r, struct layer_shape *s)
{
    bool together = r->architecture->total_expert_width;
    return check_gating(r) &&
           shape_get_size(r, "expert_used_count", 0, s->experts, &s->experts_used) &&
           shape_get_size(r, "expert_feed_forward_length",
                          together ? s->ffn_width / s->experts_used : s->ffn_width, SIZE_LIMIT,
                          &s->expert_width) &&
           shape_get_optional_size(r, "expert_shared_feed_forward_length", SIZE_LIMIT,
                                   &s->shared_expert_width);
}

static bool read_ffn(struct shape_reader *r, struct layer_shape *s)
{
    if (r->architecture->experts == EXPERTS_INSTEAD)
        return shape_get_optional_size(r, "feed_forward_length", SIZE_LIMIT, &s->ffn_width) &&
               shape_get_size(r, "expert_count", 0, EXPERTS_MAX, &s->experts) && read_experts(r, s);
    if (!shape_get_size(r, "feed_forward_length", 0, SIZE_LIMIT, &s->ffn_width) ||
        !shape_get_optional_size(r, "expert_count", EXPERTS_MAX, &s->experts))
        return false;
    if (s->experts > 0 && r->architecture->experts == EXPERTS_NONE)
        return FAIL(r->error, "%s models with experts, such as Mixtral, are not supported",
                    r->architecture->name);
    return s->experts == 0 || read_experts(r, s);
}

/* Files mark recurrent layers with zero KV heads, a list of flags or an interval. */
static bool read_mixer(struct shape_reader *r, const struct shape *s, enum mixer_kind *mixer)
{
    *mixer = MIXER_ATTENTION;
    if (r->architecture->recurrent_mixer == MIXER_ATTENTION || r->layer >= s->layers)
        return true;
    size_t kv_heads = 1, interval;
    if (!shape_get_count(r, "attention.head_count_kv", &kv_heads))
        return false;
    const struct metadata_entry *listed = metadata_find(r->metadata, r->key.text);
    bool recurrent = kv_heads == 0;
    if (r->architecture->recurrent_mixer == MIXER_DELTA_NET && !(listed && listed->is_array)) {
        if (!shape_get_size(r, "full_attention_interval", 4, LAYERS_MAX, &interval))
            return false;
        recurrent = !period_includes(interval, r->layer);
    }
    if (!shape_get_layer_flag(r, "attention.recurrent_layers", &recurrent))
        return false;
    *mixer = recurrent ? r->architecture->recurrent_mixer : MIXER_ATTENTION;
    return true;
}

/* The pattern is a period, or a flag for each layer. */
static bool read_window(struct shape_reader *reader, struct layer_shape *layer)
{
    static const char name[] = "attention.sliding_window_pattern";
    size_t window = 0, period = reader->architecture->global_period;
    if (!shape_get_count(reader, "attention.sliding_window", &window))
        return false;
    if (window == 0)
        return !reader->architecture->local_rope ||
               FAIL(reader->error, "the setting %s is missing", reader->key.text);
    const struct metadata_entry *pattern = metadata_find(reader->metadata, shape_key(reader, name));
    bool is_list = pattern && pattern->is_array;
    if (!is_list && !shape_get_count(reader, name, &period))
        return false;
    bool windowed = !period_includes(period, reader->layer);
    if (is_list && !shape_get_layer_flag(reader, name, &windowed))
        return false;
    if (windowed) {
        layer->window = size_min(window, CONTEXT_MAX);
        layer->rope = reader->architecture->local_rope ? ROPE_LOCAL : ROPE_GLOBAL;
    }
    return true;
}

static bool read_attention(struct shape_reader *r, const struct shape *s, struct layer_shape *l)
{
    float score_scale;
    if (!read_window(r, l) || !shape_get_size(r, "attention.head_count", 0, HEADS_MAX, &l->heads) ||
        !shape_get_size(r, "attention.head_count_kv", l->heads, l->heads, &l->kv_heads) ||
        !shape_get_size(r, "attention.key_length", s->width / shape_first_attention(s)->heads,
                        HEAD_SIZE_MAX, &l->head_size) ||
        (l->rope == ROPE_LOCAL && !shape_get_size(r, "attention.key_length_swa", l->head_size,
                                                  HEAD_SIZE_MAX, &l->head_size)) ||
        !shape_get_positive(r, "attention.scale", r->architecture->unscaled_scores ? 1 : 0,
                            &score_scale))
        return false;
    if (period_includes(r->architecture->no_rope_period, r->layer))
        l->rope = ROPE_NONE;
    bool by_width = s->layers == r->architecture->width_scaled_layers;
    float size = by_width ? (float)s->width / (float)l->heads : (float)l->head_size;
    l->score_divisor = score_scale > 0 ? 1 / score_scale : sqrtf(size);
    return true;
}

static bool read_layer(struct shape_reader *r, const struct shape *s, struct layer_shape *l)
{
    *l = (struct layer_shape){.state = r->layer, .window = CONTEXT_MAX};
    return read_ffn(r, l) && read_mixer(r, s, &l->mixer) &&
           (l->mixer != MIXER_ATTENTION || read_attention(r, s, l));
}

static bool read_shared_kv(struct shape_reader *r, struct shape *s)
{
    size_t shared;
    if (r->architecture->assistant)
        return true;
    if (!shape_get_optional_size(r, "attention.shared_kv_layers", s->layers - 1, &shared))
        return false;
    for (size_t i = s->layers - shared; i < s->layers; i++) {
        if (!shape_share_kv(&s->layer[i], s->layer, s->layers - shared))
            return FAIL(r->error, "%s is %zu, but no earlier layer has a cache that fits layer %zu",
                        r->key.text, shared, i);
    }
    return true;
}

static float yarn_magnitude(float stretch, float multiplier)
{
    return stretch > 1 ? (float)(1 + 0.1 * multiplier * elementary_log(stretch)) : 1;
}

static bool read_yarn(struct shape_reader *reader, struct rope_settings *rope)
{
    float multiplier, magnitude;
    if (!shape_get_positive(reader, "rope.scaling.yarn_log_multiplier", 0, &multiplier))
        return false;
    /* The key means something else in other architectures' files. */
    if (multiplier > 0 && !reader->architecture->query_temperature)
        return FAIL(reader->error, "this variant of YaRN (%s) is not supported", reader->key.text);
    float usual = yarn_magnitude(rope->stretch, 1) / yarn_magnitude(rope->stretch, multiplier);
    if (!shape_get_positive(reader, "rope.scaling.yarn_attn_factor", usual, &magnitude) ||
        !shape_get_flag(reader, "rope.scaling.truncate", !reader->architecture->unrounded_yarn,
                        &rope->truncates_ramp))
        return false;
    rope->magnitude *= magnitude;
    return shape_get_positive(reader, "rope.scaling.yarn_beta_fast", 32, &rope->beta_fast) &&
           shape_get_positive(reader, "rope.scaling.yarn_beta_slow", 1, &rope->beta_slow);
}

/* Llama 3's scaling and LongRoPE are tensors of divisors. Old files use rope.scale_linear. */
static bool read_scaling(struct shape_reader *r, struct shape *s)
{
    struct rope_settings *rope = &s->ropes[ROPE_GLOBAL];
    struct span type = span_of("linear");
    if (!metadata_get_text(r->metadata, shape_key(r, "rope.scaling.type"), &type, r->error) ||
        !shape_get_positive(r, "rope.scaling.attn_factor", 1, &rope->magnitude))
        return false;
    rope->stretch = 1;
    s->has_long_rope = span_equals(type, "longrope");
    if (s->has_long_rope || span_equals(type, "none"))
        return true;
    if (!span_equals(type, "linear") && !span_equals(type, "yarn"))
        return FAIL(r->error, "RoPE scaling of the kind \"%.*s\" is not supported",
                    SPAN_ARGUMENTS(type));
    return shape_get_positive(r, "rope.scale_linear", 1, &rope->stretch) &&
           shape_get_positive(r, "rope.scaling.factor", rope->stretch, &rope->stretch) &&
           (span_equals(type, "linear") || read_yarn(r, rope));
}

/* The head size of the layers with this kind of RoPE, which must agree because one key gives their
 * RoPE size. Leaves `size` unchanged if there are none. */
static bool find_head_size(const struct shape *s, enum rope_kind kind, size_t *size,
                           struct error *error)
{
    for (size_t i = 0, found = 0; i < s->layers + s->mtp_layers; i++) {
        if (s->layer[i].mixer != MIXER_ATTENTION || s->layer[i].rope != kind)
            continue;
        if (found++ > 0 && s->layer[i].head_size != *size)
            return FAIL(error, "layers that differ in head size are not supported");
        *size = s->layer[i].head_size;
    }
    return true;
}

static bool read_rope_sizes(struct shape_reader *r, struct shape *s)
{
    if (!shape_first_attention(s))
        return FAIL(r->error, "a model with no attention layer is not supported");
    size_t global = 0, local = 0;
    return find_head_size(s, ROPE_GLOBAL, &global, r->error) &&
           find_head_size(s, ROPE_LOCAL, &local, r->error) &&
           (global == 0 || shape_get_size(r, "rope.dimension_count", global, global,
                                          &s->ropes[ROPE_GLOBAL].size)) &&
           (local == 0 || shape_get_size(r, "rope.dimension_count_swa", local, local,
                                         &s->ropes[ROPE_LOCAL].size));
}

static bool read_rope(struct shape_reader *r, struct shape *s)
{
    struct rope_settings *global = &s->ropes[ROPE_GLOBAL], *local = &s->ropes[ROPE_LOCAL];
    *local = (struct rope_settings){.stretch = 1, .magnitude = 1};
    /* In Granite's files alone, rope.scaling.finetuned says whether there is RoPE at all. */
    bool has_rope = true;
    if (!read_rope_sizes(r, s) || (r->architecture->multipliers &&
                                   !shape_get_flag(r, "rope.scaling.finetuned", true, &has_rope)))
        return false;
    global->size = has_rope ? global->size : 0;
    return shape_get_size(r, "rope.scaling.original_context_length", s->trained_context,
                          CONTEXT_MAX, &s->original_context) &&
           shape_get_positive(r, "rope.freq_base", 10000, &global->base) &&
           shape_get_positive(r, "rope.freq_base_swa", 10000, &local->base) && read_scaling(r, s);
}

static bool read_scales(struct shape_reader *r, struct shape *s)
{
    s->embedding_scale = r->architecture->scales_embeddings ? sqrtf((float)s->width) : 1;
    s->residual_scale = s->logit_divisor = 1;
    return shape_get_positive(r, "final_logit_softcapping", 0, &s->logit_cap) &&
           (!r->architecture->query_temperature ||
            shape_get_positive(r, "attention.temperature_scale", 0, &s->query_temperature)) &&
           (!r->architecture->multipliers ||
            (shape_get_positive(r, "embedding_scale", 1, &s->embedding_scale) &&
             shape_get_positive(r, "residual_scale", 1, &s->residual_scale) &&
             shape_get_positive(r, "logit_scale", 1, &s->logit_divisor)));
}

static bool check_multiples(const struct shape *shape, const struct layer_shape *layer,
                            struct error *error)
{
    const struct recurrent_shape *recurrent = &shape->recurrent;
    const struct {
        const char *what;
        size_t value, step;
    } rules[] = {
        {"width", shape->width, QUANT_GROUP},
        {"feed-forward width", layer->ffn_width, QUANT_GROUP},
        {"width of an expert", layer->expert_width, QUANT_GROUP},
        {"width of the shared expert", layer->shared_expert_width, QUANT_GROUP},
        {"per-layer embedding width", shape->layer_embedding_width, QUANT_GROUP},
        {"DeltaNet head size", recurrent->head_size, SUM_LANES},
        {"width of all DeltaNet heads", recurrent->value_heads * recurrent->head_size, QUANT_GROUP},
        {"DeltaNet head count", recurrent->value_heads, recurrent->key_heads},
        {"head size", layer->head_size, SUM_LANES},
        {"width of all heads", layer->heads * layer->head_size, QUANT_GROUP},
        {"head count", layer->heads, layer->kv_heads},
        {"RoPE size", shape->ropes[layer->rope].size, 2},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].value > 0 && rules[i].value % rules[i].step != 0)
            return FAIL(error, "a %s of %zu is not supported: it must be a multiple of %zu",
                        rules[i].what, rules[i].value, rules[i].step);
    }
    return true;
}

bool shape_read(const struct metadata *metadata, struct shape *shape, struct error *error)
{
    *shape = (struct shape){.architecture = architecture_of(metadata, error)};
    struct shape_reader reader = {metadata, shape->architecture, .error = error};
    if (!shape->architecture || !refuse_unsupported(&reader) || !read_sizes(&reader, shape) ||
        !read_recurrent(&reader, &shape->recurrent))
        return false;
    size_t layers = shape->layers + shape->mtp_layers;
    shape->layer = calloc(layers, sizeof *shape->layer);
    bool ok = shape->layer || FAIL_MEMORY(error);
    for (; ok && reader.layer < layers; reader.layer++)
        ok = read_layer(&reader, shape, &shape->layer[reader.layer]);
    reader.layer = 0;
    ok = ok && read_shared_kv(&reader, shape) && read_rope(&reader, shape) &&
         read_scales(&reader, shape);
    for (size_t i = 0; ok && i < layers; i++)
        ok = check_multiples(shape, &shape->layer[i], error);
    return ok;
}

const struct layer_shape *shape_first_attention(const struct shape *shape)
{
    for (size_t i = 0; i < shape->layers + shape->mtp_layers; i++) {
        if (shape->layer[i].mixer == MIXER_ATTENTION)
            return &shape->layer[i];
    }
    return NULL;
}

bool shape_share_kv(struct layer_shape *layer, const struct layer_shape *others, size_t count)
{
    while (count-- > 0) {
        const struct layer_shape *other = &others[count];
        if (other->mixer != MIXER_ATTENTION ||
            (other->window == CONTEXT_MAX) != (layer->window == CONTEXT_MAX))
            continue;
        layer->state = other->state;
        layer->shares_state = true;
        layer->window = other->window;
        return layer->kv_heads == other->kv_heads && layer->head_size == other->head_size;
    }
    return false;
}
