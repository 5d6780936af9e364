#include "engine/import/recipe.h"

#include <stdlib.h>
#include <strings.h>

#include "engine/base/text.h"

/* The mixes are llama.cpp's, so that a name means the same size and quality in both programs. */
static const struct recipe recipes[] = {
    {"Q4_0", 2, QUANT_Q4_0, QUANT_Q4_0, QUANT_Q6_K},
    {"Q4_K_M", 15, QUANT_Q4_K, QUANT_Q6_K, QUANT_Q6_K},
    {"Q5_K_M", 17, QUANT_Q5_K, QUANT_Q6_K, QUANT_Q6_K},
    {"Q6_K", 18, QUANT_Q6_K, QUANT_Q6_K, QUANT_Q6_K},
    {"Q8_0", 7, QUANT_Q8_0, QUANT_Q8_0, QUANT_Q8_0},
    {"F16", 1, QUANT_F16, QUANT_F16, QUANT_F16},
    {"F32", 0, QUANT_F32, QUANT_F32, QUANT_F32},
};

/* Recipes that vitro reads but does not write, by their file types. */
static const char *const other_names[] = {
    [3] = "Q4_1",    [8] = "Q5_0",    [9] = "Q5_1",    [10] = "Q2_K",      [11] = "Q3_K_S",
    [12] = "Q3_K_M", [13] = "Q3_K_L", [14] = "Q4_K_S", [16] = "Q5_K_S",    [19] = "IQ2_XXS",
    [20] = "IQ2_XS", [21] = "Q2_K_S", [22] = "IQ3_XS", [23] = "IQ3_XXS",   [24] = "IQ1_S",
    [25] = "IQ4_NL", [26] = "IQ3_S",  [27] = "IQ3_M",  [28] = "IQ2_S",     [29] = "IQ2_M",
    [30] = "IQ4_XS", [31] = "IQ1_M",  [32] = "BF16",   [38] = "MXFP4_MOE",
};

const struct recipe *recipe_find(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        if (strcasecmp(name, recipes[i].name) == 0)
            return &recipes[i];
    SCOPED_BUFFER known = {0};
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", recipes[i].name);
    return FAIL_NULL(error, "cannot write the type '%s'; choose from %s", name,
                     buffer_text(&known));
}

const char *recipe_name_of(uint32_t file_type)
{
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        if (recipes[i].file_type == file_type)
            return recipes[i].name;
    return file_type < COUNT_OF(other_names) ? other_names[file_type] : NULL;
}

/* In the first and last eighth of the layers, and every third layer between. */
static bool is_sensitive(const char *name, size_t layers)
{
    static const char *const roles[] = {".attn_v.weight", ".attn_qkv.weight", ".ffn_down.weight",
                                        ".ffn_down_exps.weight"};
    const char *number = text_after(name, "blk.");
    if (!number)
        return false;
    char *role;
    size_t layer = strtoul(number, &role, 10);
    bool is_listed = false;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        is_listed |= strcmp(role, roles[i]) == 0;
    return is_listed &&
           (layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2);
}

static bool is_output_matrix(const struct model_file *file, const struct tensor *tensor)
{
    const struct tensor *output = model_file_find(file, "output.weight");
    return tensor == (output ? output : model_file_find(file, "token_embd.weight"));
}

/* A format at least as fine, with shorter blocks. */
static enum quant_type fallback(enum quant_type type)
{
    switch (type) {
    case QUANT_Q4_K:
        return QUANT_Q5_0;
    case QUANT_Q5_K:
        return QUANT_Q5_1;
    case QUANT_Q6_K:
        return QUANT_Q8_0;
    default:
        return QUANT_F16;
    }
}

/* Norms, biases, convolutions and expert routers are small and sensitive to rounding. */
static bool stays_exact(const struct tensor *tensor)
{
    static const char *const roles[] = {".bias", "ffn_gate_inp", "ssm_conv1d", "shortconv.conv"};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strstr(tensor->name, roles[i]))
            return true;
    return tensor_weights(tensor) == tensor->dims[0];
}

/* The weights that must be whole blocks. Each layer reads its own part of a per-layer embedding. */
static size_t row_length(const struct model_file *file, const struct tensor *tensor)
{
    const struct tensor *part = model_file_find(file, "per_layer_proj_norm.weight");
    bool has_parts = part && strcmp(tensor->name, "per_layer_token_embd.weight") == 0 &&
                     tensor->dims[0] % part->dims[0] == 0;
    return (has_parts ? part : tensor)->dims[0];
}

const struct quant_format *recipe_format(const struct recipe *recipe, const struct model_file *file,
                                         const struct tensor *tensor, size_t layers)
{
    if (stays_exact(tensor))
        return quant_format_of(QUANT_F32);
    /* Models are trained for MXFP4 experts, so any other format would be larger and no better. */
    if (tensor->format->type == QUANT_MXFP4 && strstr(tensor->name, "_exps.") &&
        recipe->bulk != QUANT_F32)
        return tensor->format;
    bool is_per_layer = text_after(tensor->name, "per_layer_") != NULL;
    enum quant_type type = is_output_matrix(file, tensor) || is_per_layer ? recipe->output
                           : is_sensitive(tensor->name, layers)           ? recipe->sensitive
                                                                          : recipe->bulk;
    while (row_length(file, tensor) % quant_format_of(type)->block_length != 0)
        type = fallback(type);
    return quant_format_of(type);
}
