#include "engine/import/dialect_mtp.h"

#include <stdlib.h>

#include "engine/base/text.h"
#include "engine/gguf/tensor_data.h"

#define LAYER_PREFIX "mtp.layers.0."
#define EXPERT_PREFIX LAYER_PREFIX "mlp.experts."

bool dialect_has_mtp(const struct model_file *file, const struct architecture *architecture)
{
    bool found = false;
    for (const struct tensor *t = file->tensors; t < file->tensors + file->tensor_count; t++)
        found |= t->data && strcmp(t->name, "mtp.fc.weight") == 0;
    return found && !metadata_has(file->metadata,
                                  architecture_key(architecture, "nextn_predict_layers").text);
}

/* The tensor's name within its layer; or null if it is not renamed. */
static const char *role_of(const char *name)
{
    static const char *const names[][2] = {
        {"mtp.fc.weight", "nextn.eh_proj.weight"},
        {"mtp.pre_fc_norm_embedding.weight", "nextn.enorm.weight"},
        {"mtp.pre_fc_norm_hidden.weight", "nextn.hnorm.weight"},
        {"mtp.norm.weight", "nextn.shared_head_norm.weight"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i][0]) == 0)
            return names[i][1];
    return text_after(name, EXPERT_PREFIX) ? NULL : text_after(name, LAYER_PREFIX);
}

static bool are_alike(const struct tensor *a, const struct tensor *b)
{
    return a->format == b->format && memcmp(a->dims, b->dims, sizeof a->dims) == 0;
}

/* Each expert has a tensor whose name ends in `suffix`. The first one found becomes the stack. */
static bool stack_experts(struct model_file *file, const char *suffix, size_t experts,
                          struct tensor **stack, struct error *error)
{
    const uint8_t **slices = model_file_allocate(file, experts, sizeof *slices, error);
    if (!slices)
        return false;
    for (struct tensor *t = file->tensors; t < file->tensors + file->tensor_count; t++) {
        const char *number = text_after(t->name, EXPERT_PREFIX);
        char *rest = NULL;
        size_t expert = number ? strtoul(number, &rest, 10) : experts;
        if (expert >= experts || strcmp(rest, suffix) != 0)
            continue;
        *stack = *stack ? *stack : t;
        slices[expert] = are_alike(t, *stack) ? t->data : NULL;
    }
    if (!*stack)
        return true;
    for (size_t expert = 0; expert < experts; expert++) {
        if (!slices[expert])
            return FAIL(error, "the tensor " EXPERT_PREFIX "%zu%s is missing, or unlike the others",
                        expert, suffix);
    }
    const uint64_t dims[] = {(*stack)->dims[0], (*stack)->dims[1], experts};
    (*stack)->slices = slices;
    return tensor_set_shape(*stack, dims, COUNT_OF(dims), error);
}

static bool translate_experts(struct model_file *file, uint32_t layer, size_t experts,
                              struct error *error)
{
    static const char *const names[][2] = {{".gate_proj.weight", "ffn_gate_exps"},
                                           {".up_proj.weight", "ffn_up_exps"},
                                           {".down_proj.weight", "ffn_down_exps"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct tensor *stack = NULL;
        if (!stack_experts(file, names[i][0], experts, &stack, error) ||
            (stack && !tensor_rename(stack, error, "blk.%u.%s.weight", layer, names[i][1])))
            return false;
    }
    return true;
}

bool dialect_translate_mtp(struct model_file *file, const struct architecture *architecture,
                           struct error *error)
{
    struct metadata *metadata = file->metadata;
    struct metadata_key layers_key = architecture_key(architecture, "block_count");
    uint32_t layers = 0, experts = 0;
    if (!metadata_get_u32(metadata, layers_key.text, &layers, error) ||
        !metadata_get_u32(metadata, architecture_key(architecture, "expert_count").text, &experts,
                          error))
        return false;
    metadata_set_u32(metadata, layers_key.text, layers + 1);
    metadata_set_u32(metadata, architecture_key(architecture, "nextn_predict_layers").text, 1);
    for (struct tensor *t = file->tensors; t < file->tensors + file->tensor_count; t++) {
        const char *role = role_of(t->name);
        if (role && ((strstr(role, "norm.weight") && !tensor_add_one(file, t, error)) ||
                     !tensor_rename(t, error, "blk.%u.%s", layers, role)))
            return false;
    }
    return experts == 0 || translate_experts(file, layers, size_min(experts, EXPERTS_MAX), error);
}
