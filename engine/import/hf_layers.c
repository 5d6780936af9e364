/* config.json: how the layers differ from one another. */
#include <stdlib.h>

#include "engine/import/hf_model.h"

/* Gemma 4's global layers have heads of their own, and its last layers may share caches. */
static bool is_gemma4(const struct hf_model *checkpoint)
{
    return checkpoint->architecture->value_norms;
}

static bool read_listed_kind(const struct hf_model *c, struct span type, size_t layer,
                             uint8_t *kind, struct error *error)
{
    static const char *const recurrent_types[] = {
        [MIXER_DELTA_NET] = "linear_attention", [MIXER_SHORT_CONV] = "conv"};
    const char *recurrent = recurrent_types[c->architecture->recurrent_mixer];
    if (span_equals(type, "full_attention"))
        *kind = LAYER_GLOBAL;
    else if (c->window > 0 && span_equals(type, "sliding_attention"))
        *kind = LAYER_WINDOWED;
    else if (recurrent && span_equals(type, recurrent))
        *kind = LAYER_RECURRENT;
    else
        return FAIL(error, "layer_types does not give layer %zu a type that %s models have", layer,
                    c->architecture->name);
    return true;
}

static bool is_windowed(const struct hf_model *c, size_t layer, bool *windowed, struct error *error)
{
    uint32_t period = 0;
    switch (c->type->window) {
    case WINDOW_LISTED:
        return FAIL(error, "layer_types is missing");
    case WINDOW_PERIODIC:
        if (!json_count_field(c->settings, "sliding_window_pattern", &period, error))
            return false;
        *windowed = !period_includes(period, layer);
        return true;
    case WINDOW_LATE:
        *windowed =
            (double)layer >= json_number_value(json_field(c->settings, "max_window_layers"));
        return true;
    default:
        *windowed = c->type->window == WINDOW_ALL ||
                    period_includes(c->architecture->no_rope_period, layer);
        return true;
    }
}

static bool is_recurrent(const struct hf_model *c, size_t layer, bool *recurrent,
                         struct error *error)
{
    if (c->architecture->recurrent_mixer == MIXER_DELTA_NET) {
        uint32_t period = 0;
        bool ok = json_count_field(c->settings, "full_attention_interval", &period, error);
        *recurrent = !period_includes(period, layer);
        return ok;
    }
    const json_t *attending = json_field(c->settings, "full_attn_idxs");
    *recurrent = attending != NULL;
    for (size_t i = 0; i < json_array_size(attending); i++)
        *recurrent &= json_number_value(json_array_get(attending, i)) != (double)layer;
    return true;
}

static bool read_kind(const struct hf_model *c, size_t layer, uint8_t *kind, struct error *error)
{
    const json_t *types = json_field(c->settings, "layer_types");
    bool is_hybrid = c->architecture->recurrent_mixer != MIXER_ATTENTION;
    if (types && (c->window > 0 || is_hybrid))
        return read_listed_kind(c, json_span(json_array_get(types, layer)), layer, kind, error);
    bool windowed = false, recurrent = false;
    bool ok = (c->window == 0 || is_windowed(c, layer, &windowed, error)) &&
              (!is_hybrid || is_recurrent(c, layer, &recurrent, error));
    *kind = recurrent ? LAYER_RECURRENT : windowed ? LAYER_WINDOWED : LAYER_GLOBAL;
    return ok;
}

static bool read_kinds(struct hf_model *c, struct error *error)
{
    bool has_window = c->type->window != WINDOW_NONE && json_field(c->settings, "sliding_window") &&
                      (!c->type->window_is_optional || hf_flag(c, "use_sliding_window"));
    if (has_window && !json_count_field(c->settings, "sliding_window", &c->window, error))
        return false;
    if (c->layers >= LAYERS_MAX)
        return FAIL(error, "num_hidden_layers is more than %d", LAYERS_MAX - 1);
    for (size_t i = 0; i < c->layers; i++)
        if (!read_kind(c, i, &c->kinds[i], error))
            return false;
    /* transformers makes the last layer global, whatever layer_types says. */
    if (is_gemma4(c))
        c->kinds[c->layers - 1] = LAYER_GLOBAL;
    return true;
}

static bool read_recurrent(struct hf_model *c, struct error *error)
{
    const json_t *settings = c->settings;
    uint32_t value_size = 0;
    if (c->architecture->recurrent_mixer == MIXER_SHORT_CONV)
        return json_count_field(settings, "conv_L_cache", &c->conv_taps, error);
    if (!json_count_field(settings, "linear_conv_kernel_dim", &c->conv_taps, error) ||
        !json_count_field(settings, "linear_num_key_heads", &c->delta.key_heads, error) ||
        !json_count_field(settings, "linear_num_value_heads", &c->delta.value_heads, error) ||
        !json_count_field(settings, "linear_key_head_dim", &c->delta.head_size, error) ||
        !json_count_field(settings, "linear_value_head_dim", &value_size, error))
        return false;
    if (value_size != c->delta.head_size)
        return FAIL(error,
                    "a linear_value_head_dim other than linear_key_head_dim is not supported");
    return c->delta.value_heads % c->delta.key_heads == 0 ||
           FAIL(error, "linear_num_value_heads should be a multiple of linear_num_key_heads");
}

static bool read_overrides(struct hf_model *c, json_t *overrides, struct error *error)
{
    static const char size_key[] = "head_dim", count_key[] = "num_key_value_heads";
    size_t seen = 0, global_layers = 0;
    bool is_uniform = json_is_object(overrides);
    const char *number;
    json_t *fields;
    json_object_foreach(overrides, number, fields) {
        uint32_t size = c->head_size, count = c->kv_heads;
        if (!json_count_field(fields, size_key, &size, error) ||
            !json_count_field(fields, count_key, &count, error))
            return FAIL_IN(error, "per_layer_config");
        size_t layer = strtoul(number, NULL, 10);
        size_t known = !!json_object_get(fields, size_key) + !!json_object_get(fields, count_key);
        is_uniform &= layer < c->layers && c->kinds[layer] == LAYER_GLOBAL &&
                      known == json_object_size(fields) &&
                      (seen++ == 0 || (size == c->global_head_size && count == c->global_kv_heads));
        c->global_head_size = size;
        c->global_kv_heads = count;
    }
    for (size_t i = 0; i < c->layers; i++)
        global_layers += c->kinds[i] == LAYER_GLOBAL;
    return (is_uniform && (seen == 0 || (seen == global_layers && is_gemma4(c)))) ||
           FAIL(error, "per_layer_config is supported only where it gives all of Gemma's global "
                       "layers one head_dim and num_key_value_heads");
}

/* Older files have two keys in place of per_layer_config. */
static bool read_global_heads(struct hf_model *c, struct error *error)
{
    json_t *overrides = json_field(c->settings, "per_layer_config");
    c->global_head_size = c->head_size;
    c->global_kv_heads = c->kv_heads;
    if (overrides)
        return read_overrides(c, overrides, error);
    return !is_gemma4(c) ||
           (json_count_field(c->settings, "global_head_dim", &c->global_head_size, error) &&
            (!hf_flag(c, "attention_k_eq_v") ||
             json_count_field(c->settings, "num_global_key_value_heads", &c->global_kv_heads,
                              error)));
}

static bool read_sharing(struct hf_model *c, struct error *error)
{
    if (c->architecture->assistant) {
        c->shared_kv_layers = c->layers;
        return true;
    }
    return hf_optional_count(c, "hidden_size_per_layer_input", &c->layer_embedding_width, error) &&
           hf_optional_count(c, "num_kv_shared_layers", &c->shared_kv_layers, error) &&
           (c->shared_kv_layers < c->layers ||
            FAIL(error, "num_kv_shared_layers should be less than num_hidden_layers"));
}

bool hf_read_layers(struct hf_model *c, struct error *error)
{
    return read_kinds(c, error) &&
           (c->architecture->recurrent_mixer == MIXER_ATTENTION || read_recurrent(c, error)) &&
           read_global_heads(c, error) && (!is_gemma4(c) || read_sharing(c, error));
}

struct hf_layer hf_layer_of(const struct hf_model *c, size_t index)
{
    bool is_global = c->kinds[index] == LAYER_GLOBAL;
    bool shares_kv = index < c->layers && index >= c->layers - c->shared_kv_layers;
    bool is_wide = shares_kv && hf_flag(c, "use_double_wide_mlp");
    return (struct hf_layer){
        .mixer =
            c->kinds[index] == LAYER_RECURRENT ? c->architecture->recurrent_mixer : MIXER_ATTENTION,
        .kv_heads = is_global ? c->global_kv_heads : c->kv_heads,
        .head_size = is_global ? c->global_head_size : c->head_size,
        .ffn_width = (size_t)c->ffn_width * (is_wide ? 2 : 1),
        .shares_kv = shares_kv,
        .values_from_keys = is_global && is_gemma4(c) && hf_flag(c, "attention_k_eq_v"),
    };
}

static uint32_t kv_heads_of(struct hf_layer layer)
{
    return layer.mixer == MIXER_SHORT_CONV ? 0 : (uint32_t)layer.kv_heads;
}

static uint32_t ffn_width_of(struct hf_layer layer)
{
    return (uint32_t)layer.ffn_width;
}

/* As one number if the layers agree, and else as a list. */
static void describe_size(const struct hf_model *c, const char *name,
                          uint32_t (*size_of)(struct hf_layer))
{
    uint32_t sizes[LAYERS_MAX] = {0};
    bool agree = true;
    for (size_t i = 0; i < c->layers; i++) {
        sizes[i] = size_of(hf_layer_of(c, i));
        agree &= sizes[i] == sizes[0];
    }
    if (!agree)
        metadata_set_stored(c->metadata, hf_key(c, name).text, VALUE_U32, true, c->layers,
                            (struct span){(const char *)sizes, c->layers * sizeof *sizes});
    else if (sizes[0] > 0)
        hf_set_count(c, name, sizes[0]);
}

/* Finds the `period` such that every `period`-th layer, and no other, is not of this kind; zero if
 * all are. False if there is none. */
static bool find_period(const struct hf_model *c, enum hf_layer_kind kind, uint32_t *period)
{
    *period = 0;
    for (uint32_t i = c->layers; i > 0; i--)
        *period = c->kinds[i - 1] == kind ? *period : i;
    bool is_periodic = true;
    for (size_t i = 0; i < c->layers; i++)
        is_periodic &= (c->kinds[i] == kind) != period_includes(*period, i);
    return is_periodic;
}

static void list_kind(const struct hf_model *c, const char *name, enum hf_layer_kind kind)
{
    char flags[LAYERS_MAX];
    size_t count = c->layers + c->mtp_layers;
    for (size_t i = 0; i < count; i++)
        flags[i] = (char)(c->kinds[i] == kind);
    metadata_set_stored(c->metadata, hf_key(c, name).text, VALUE_BOOL, true, count,
                        (struct span){flags, count});
}

/* llama.cpp reads only a list for Gemma 4 and LFM3, and only a period for the others. */
static void describe_window(const struct hf_model *c)
{
    static const char name[] = "attention.sliding_window_pattern";
    uint32_t period;
    hf_set_count(c, "attention.sliding_window", c->window);
    if (is_gemma4(c) || c->type->window == WINDOW_LISTED ||
        !find_period(c, LAYER_WINDOWED, &period))
        list_kind(c, name, LAYER_WINDOWED);
    else if (period != c->architecture->global_period)
        hf_set_count(c, name, period);
}

static void describe_delta_net(const struct hf_model *c)
{
    uint32_t period;
    hf_set_count(c, "ssm.conv_kernel", c->conv_taps);
    hf_set_count(c, "ssm.state_size", c->delta.head_size);
    hf_set_count(c, "ssm.group_count", c->delta.key_heads);
    hf_set_count(c, "ssm.time_step_rank", c->delta.value_heads);
    hf_set_count(c, "ssm.inner_size", c->delta.value_heads * c->delta.head_size);
    if (find_period(c, LAYER_RECURRENT, &period) && period > 0)
        hf_set_count(c, "full_attention_interval", period);
    else
        list_kind(c, "attention.recurrent_layers", LAYER_RECURRENT);
}

static void describe_gemma4(const struct hf_model *c)
{
    hf_set_count(c, "attention.key_length_swa", c->head_size);
    hf_set_count(c, "attention.value_length_swa", c->head_size);
    hf_set_count(c, "rope.dimension_count_swa", c->head_size);
    hf_set_count(c, "attention.shared_kv_layers", c->shared_kv_layers);
    hf_set_count(c, "embedding_length_per_layer_input", c->layer_embedding_width);
}

void hf_describe_layers(const struct hf_model *c)
{
    hf_set_count(c, "block_count", c->layers + c->mtp_layers);
    describe_size(c, "attention.head_count_kv", kv_heads_of);
    describe_size(c, "feed_forward_length", ffn_width_of);
    if (c->mtp_layers > 0 || c->architecture->assistant)
        hf_set_count(c, "nextn_predict_layers", c->mtp_layers > 0 ? c->mtp_layers : c->layers);
    if (c->window > 0)
        describe_window(c);
    if (c->architecture->recurrent_mixer == MIXER_DELTA_NET)
        describe_delta_net(c);
    if (c->architecture->recurrent_mixer == MIXER_SHORT_CONV)
        hf_set_count(c, "shortconv.l_cache", c->conv_taps);
    if (is_gemma4(c))
        describe_gemma4(c);
}
