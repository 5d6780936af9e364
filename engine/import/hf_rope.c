/* config.json: the rotary embedding and its scalings. */
#include <math.h>

#include "engine/import/hf_model.h"
#include "kernels/elementary.h"

#define ORIGINAL_CONTEXT "original_max_position_embeddings"

static const float UNROTATED_DIVISOR = 1e30F; /* for a pair that is not rotated */

/* transformers 4 has rope_theta and rope_scaling. transformers 5 moves both into rope_parameters,
 * with a set for each type of layer if they differ. */
static const json_t *parameters_of(const json_t *settings, const char *name)
{
    const json_t *parameters = json_field(settings, name);
    const json_t *global = json_field(parameters, "full_attention");
    return global ? global : parameters;
}

static const json_t *scaling_of(const json_t *settings)
{
    const json_t *older = parameters_of(settings, "rope_scaling");
    return older ? older : parameters_of(settings, "rope_parameters");
}

/* For a setting that may be in any of those places. */
static bool read_real(const json_t *settings, const char *key, double *value, struct error *error)
{
    return json_real_field(settings, key, value, error) &&
           json_real_field(parameters_of(settings, "rope_parameters"), key, value, error) &&
           json_real_field(scaling_of(settings), key, value, error);
}

static const char *type_of(const json_t *rope)
{
    const char *type = json_text_field(rope, json_field(rope, "rope_type") ? "rope_type" : "type");
    return *type ? type : "default";
}

static void set_type(const struct hf_model *checkpoint, const char *type)
{
    metadata_set_text(checkpoint->metadata, hf_key(checkpoint, "rope.scaling.type").text,
                      span_of(type));
}

static bool read_original_context(const struct hf_model *checkpoint, const json_t *rope,
                                  uint32_t *context, struct error *error)
{
    *context = checkpoint->context;
    if (!json_count_field(rope, ORIGINAL_CONTEXT, context, error) ||
        !json_count_field(checkpoint->settings, ORIGINAL_CONTEXT, context, error))
        return false;
    hf_set_count(checkpoint, "rope.scaling.original_context_length", *context);
    return true;
}

static bool read_linear(struct hf_model *checkpoint, const json_t *rope, struct error *error)
{
    double factor = 0;
    if (!json_real_field(rope, "factor", &factor, error))
        return false;
    set_type(checkpoint, "linear");
    hf_set_real(checkpoint, "rope.scaling.factor", factor);
    return true;
}

static bool read_llama3(struct hf_model *checkpoint, const json_t *rope, struct error *error)
{
    struct llama3_scaling *llama3 = &checkpoint->llama3;
    if (!json_real_field(rope, "factor", &llama3->factor, error) ||
        !json_real_field(rope, "low_freq_factor", &llama3->low_frequency_factor, error) ||
        !json_real_field(rope, "high_freq_factor", &llama3->high_frequency_factor, error) ||
        !json_real_field(rope, ORIGINAL_CONTEXT, &llama3->original_context, error))
        return false;
    return llama3->high_frequency_factor >= llama3->low_frequency_factor ||
           FAIL(error, "high_freq_factor is less than low_freq_factor");
}

/* Ministral divides YaRN's magnitude by a second one. */
static bool read_yarn_multiplier(const struct hf_model *checkpoint, const json_t *rope,
                                 struct error *error)
{
    double multiplier = 0;
    if (!json_field(rope, "mscale_all_dim"))
        return true;
    if (!checkpoint->architecture->query_temperature ||
        json_number_value(json_field(rope, "mscale")) != 1)
        return FAIL(error, "YaRN with mscale_all_dim is supported only in ministral3 models whose "
                           "mscale is 1");
    if (!json_real_field(rope, "mscale_all_dim", &multiplier, error))
        return false;
    hf_set_real(checkpoint, "rope.scaling.yarn_log_multiplier", multiplier);
    return true;
}

static bool read_yarn(struct hf_model *checkpoint, const json_t *rope, struct error *error)
{
    static const char *const optional[][2] = {
        {"beta_fast", "rope.scaling.yarn_beta_fast"},
        {"beta_slow", "rope.scaling.yarn_beta_slow"},
        {"attention_factor", "rope.scaling.yarn_attn_factor"},
    };
    if (!read_yarn_multiplier(checkpoint, rope, error))
        return false;
    bool truncates = !json_is_false(json_field(rope, "truncate"));
    if (truncates == checkpoint->architecture->unrounded_yarn)
        hf_set_flag(checkpoint, "rope.scaling.truncate", truncates);
    uint32_t original;
    if (!read_original_context(checkpoint, rope, &original, error))
        return false;
    double factor = (double)checkpoint->context / original;
    if (!json_real_field(rope, "factor", &factor, error))
        return false;
    set_type(checkpoint, "yarn");
    hf_set_real(checkpoint, "rope.scaling.factor", factor);
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        double value = 1;
        if (!json_real_field(rope, optional[i][0], &value, error))
            return false;
        if (json_field(rope, optional[i][0]))
            hf_set_real(checkpoint, optional[i][1], value);
    }
    return true;
}

static bool read_factors(const struct hf_model *checkpoint, const json_t *rope, const char *key,
                         const json_t **factors, struct error *error)
{
    *factors = json_field(rope, key);
    size_t pairs = checkpoint->rope_size / 2;
    bool ok = json_array_size(*factors) == pairs;
    for (size_t i = 0; ok && i < pairs; i++)
        ok = json_number_value(json_array_get(*factors, i)) > 0;
    return ok || FAIL(error, "%s should hold %zu positive numbers", key, pairs);
}

static bool read_long_rope(struct hf_model *checkpoint, const json_t *rope, struct error *error)
{
    uint32_t original;
    if (!read_factors(checkpoint, rope, "long_factor", &checkpoint->long_factors, error) ||
        !read_factors(checkpoint, rope, "short_factor", &checkpoint->short_factors, error) ||
        !read_original_context(checkpoint, rope, &original, error))
        return false;
    double factor = (double)checkpoint->context / original;
    if (!json_real_field(rope, "factor", &factor, error))
        return false;
    double magnitude = factor > 1 ? sqrt(1 + elementary_log(factor) / elementary_log(original)) : 1;
    if (!json_real_field(rope, "attention_factor", &magnitude, error))
        return false;
    set_type(checkpoint, "longrope");
    hf_set_real(checkpoint, "rope.scaling.attn_factor", magnitude);
    return true;
}

static bool read_proportional(struct hf_model *checkpoint, const json_t *rope, struct error *error)
{
    checkpoint->proportional.factor = 1;
    return json_real_field(rope, "factor", &checkpoint->proportional.factor, error);
}

static bool read_scaling(struct hf_model *checkpoint, const json_t *rope, struct error *error)
{
    static const struct {
        const char *type;
        bool (*read)(struct hf_model *, const json_t *, struct error *);
    } scalings[] = {
        {"linear", read_linear},      {"llama3", read_llama3}, {"yarn", read_yarn},
        {"longrope", read_long_rope}, {"su", read_long_rope},  {"proportional", read_proportional},
    };
    const char *type = type_of(rope);
    /* The first Phi-3 checkpoints call LongRoPE "su" or "yarn". */
    if (strcmp(type, "yarn") == 0 && json_field(rope, "long_factor"))
        type = "longrope";
    for (size_t i = 0; i < COUNT_OF(scalings); i++)
        if (strcmp(type, scalings[i].type) == 0)
            return scalings[i].read(checkpoint, rope, error);
    return strcmp(type, "default") == 0 ||
           FAIL(error,
                "the RoPE scaling '%s' is not supported; vitro knows linear, llama3, yarn, "
                "longrope and proportional",
                type);
}

static bool read_local_rope(const struct hf_model *checkpoint, struct error *error)
{
    const json_t *settings = checkpoint->settings;
    const json_t *local = json_field(json_field(settings, "rope_parameters"), "sliding_attention");
    if (strcmp(type_of(local), "default") != 0 || (local && !checkpoint->architecture->local_rope))
        return FAIL(error, "these rope_parameters for sliding_attention are not supported");
    double base = 10000;
    if (!json_real_field(settings, "rope_local_base_freq", &base, error) ||
        !json_real_field(local, "rope_theta", &base, error))
        return false;
    if (checkpoint->architecture->local_rope)
        hf_set_real(checkpoint, "rope.freq_base_swa", base);
    return true;
}

/* Partial RoPE spreads its frequencies over a part of the head. Proportional RoPE spreads them over
 * all of it, and leaves the lowest-frequency pairs unrotated. */
static bool read_size(struct hf_model *checkpoint, const json_t *rope, struct error *error)
{
    double rotated = 1, head_size = checkpoint->global_head_size;
    if (!read_real(checkpoint->settings, "partial_rotary_factor", &rotated, error))
        return false;
    bool is_proportional = strcmp(type_of(rope), "proportional") == 0;
    if (rotated > 1 || (rotated < 1 && !is_proportional && !checkpoint->architecture->partial_rope))
        return FAIL(error, "a partial_rotary_factor of %g is not supported in a %s model", rotated,
                    checkpoint->architecture->name);
    checkpoint->proportional.pairs = (size_t)(head_size * rotated / 2);
    checkpoint->rope_size = (uint32_t)(is_proportional ? head_size : head_size * rotated);
    if (checkpoint->rope_size == 0 || checkpoint->rope_size % 2 != 0)
        return FAIL(error, "%u values of a head cannot be rotated in pairs", checkpoint->rope_size);
    hf_set_count(checkpoint, "rope.dimension_count", checkpoint->rope_size);
    return true;
}

static bool read_temperature(const struct hf_model *checkpoint, const json_t *rope,
                             struct error *error)
{
    static const char key[] = "llama_4_scaling_beta";
    const json_t *field = json_field(rope, key);
    double beta = 0;
    uint32_t original;
    if (!field || (json_is_number(field) && json_number_value(field) == 0))
        return true;
    if (!json_real_field(rope, key, &beta, error) ||
        !read_original_context(checkpoint, rope, &original, error))
        return false;
    hf_set_real(checkpoint, "attention.temperature_scale", beta);
    return true;
}

/* How Qwen shares the pairs among time, height and width. It has no effect on text, but llama.cpp
 * requires it. */
static bool read_sections(const struct hf_model *checkpoint, const json_t *rope,
                          struct error *error)
{
    static const char key[] = "mrope_section";
    const json_t *usual = json_field(checkpoint->settings, key);
    const json_t *listed = json_field(rope, key) ? json_field(rope, key) : usual;
    int32_t sections[4] = {0};
    if (!usual)
        return true;
    for (size_t i = 0; i < size_min(json_array_size(listed), COUNT_OF(sections)); i++) {
        uint64_t pairs;
        if (!json_whole(json_array_get(listed, i), INT32_MAX, &pairs))
            return FAIL(error, "%s should hold whole numbers", key);
        sections[i] = (int32_t)pairs;
    }
    metadata_set_i32s(checkpoint->metadata, hf_key(checkpoint, "rope.dimension_sections").text,
                      sections, COUNT_OF(sections));
    return true;
}

bool hf_read_rope(struct hf_model *checkpoint, struct error *error)
{
    const json_t *settings = checkpoint->settings, *rope = scaling_of(settings);
    checkpoint->llama3.base = 10000;
    if (!read_real(settings, "rope_theta", &checkpoint->llama3.base, error) ||
        !read_size(checkpoint, rope, error))
        return false;
    hf_set_real(checkpoint, "rope.freq_base", checkpoint->llama3.base);
    /* In Granite's files, this key says whether there is RoPE at all. */
    if (strcmp(checkpoint->type->name, "granitemoehybrid") == 0)
        hf_set_flag(checkpoint, "rope.scaling.finetuned",
                    strcmp(json_text_field(settings, "position_embedding_type"), "rope") == 0);
    return read_local_rope(checkpoint, error) && read_scaling(checkpoint, rope, error) &&
           read_sections(checkpoint, rope, error) &&
           (!checkpoint->architecture->query_temperature ||
            read_temperature(checkpoint, rope, error));
}

static float llama3_divisor(const struct llama3_scaling *llama3, size_t pair, size_t rope_size)
{
    double exponent = -2 * (double)pair / (double)rope_size;
    double frequency = elementary_exp(exponent * elementary_log(llama3->base));
    double turns = llama3->original_context * frequency / (2 * M_PI);
    if (turns >= llama3->high_frequency_factor)
        return 1;
    if (turns <= llama3->low_frequency_factor)
        return (float)llama3->factor;
    double kept = (turns - llama3->low_frequency_factor) /
                  (llama3->high_frequency_factor - llama3->low_frequency_factor);
    return (float)(1 / ((1 - kept) / llama3->factor + kept));
}

static float divisor_of(const struct hf_model *checkpoint, const json_t *list, size_t pair)
{
    if (list)
        return (float)json_number_value(json_array_get(list, pair));
    if (checkpoint->llama3.factor > 0)
        return llama3_divisor(&checkpoint->llama3, pair, checkpoint->rope_size);
    return pair < checkpoint->proportional.pairs ? (float)checkpoint->proportional.factor
                                                 : UNROTATED_DIVISOR;
}

/* From the list, or without one by the scaling's rule. */
static bool add_divisors(const struct hf_model *checkpoint, struct model_file *file,
                         const char *name, const json_t *list, struct error *error)
{
    uint64_t pairs = checkpoint->rope_size / 2;
    float *divisors = model_file_allocate(file, pairs, sizeof *divisors, error);
    struct tensor *tensor = divisors ? model_file_add_tensor(file, span_of(name), error) : NULL;
    if (!tensor)
        return false;
    for (size_t pair = 0; pair < pairs; pair++)
        divisors[pair] = divisor_of(checkpoint, list, pair);
    tensor->format = quant_format_of(QUANT_F32);
    tensor->data = (const uint8_t *)divisors;
    return tensor_set_shape(tensor, &pairs, 1, error);
}

bool hf_add_rope_tensors(const struct hf_model *c, struct model_file *file, struct error *error)
{
    if (c->long_factors)
        return add_divisors(c, file, "rope_factors_long.weight", c->long_factors, error) &&
               add_divisors(c, file, "rope_factors_short.weight", c->short_factors, error);
    return (c->llama3.factor == 0 && c->proportional.factor == 0) ||
           add_divisors(c, file, "rope_freqs.weight", NULL, error);
}
