#include "engine/import/hf_experts.h"

/* One or two of GGUF's stacks, which a checkpoint may store as one tensor. */
struct expert_group {
    const char *fused_stem;
    size_t count;
    const char *stems[2], *expert_stems[2];
    size_t columns, rows, experts; /* of each stack */
};

static void *allocate(struct hf_reader *reader, size_t count, size_t size)
{
    return model_file_allocate(reader->set.file, count, size, reader->error);
}

static bool add_stack(struct hf_reader *reader, const struct expert_group *group, size_t index,
                      struct tensor like)
{
    return hf_reader_add(reader, group->stems[index], ".weight",
                         DIMS(group->columns, group->rows, group->experts), like) != NULL;
}

/* A tensor for each expert. */
static bool take_separate(struct hf_reader *reader, const struct expert_group *group, size_t index)
{
    const uint8_t **slices = allocate(reader, group->experts, sizeof *slices);
    if (!slices)
        return false;
    const char *stem = group->expert_stems[index];
    struct tensor stack = {.slices = slices};
    for (reader->expert = 0; reader->expert < group->experts; reader->expert++) {
        struct tensor part = {.format = stack.format};
        if (!hf_reader_take(reader, stem, ".weight", DIMS(group->columns, group->rows), &part))
            return false;
        stack.format = part.format;
        slices[reader->expert] = part.data;
    }
    reader->expert = 0;
    stack.data = slices[0];
    return add_stack(reader, group, index, stack);
}

/* [expert][stack][row][column] */
static bool take_rows(struct hf_reader *reader, const struct expert_group *group)
{
    struct tensor whole = {0};
    if (!hf_reader_take(reader, group->fused_stem, "",
                        DIMS(group->columns, group->count * group->rows, group->experts), &whole))
        return false;
    size_t matrix_size = whole.size / group->experts / group->count;
    for (size_t i = 0; i < group->count; i++) {
        const uint8_t **slices = allocate(reader, group->experts, sizeof *slices);
        for (size_t expert = 0; slices && expert < group->experts; expert++)
            slices[expert] = whole.data + (expert * group->count + i) * matrix_size;
        whole.slices = slices;
        if (!slices || !add_stack(reader, group, i, whole))
            return false;
    }
    return true;
}

/* Null if there is no memory. */
static const struct tensor_strides *copy_strides(struct hf_reader *reader,
                                                 struct tensor_strides strides)
{
    struct tensor_strides *kept = allocate(reader, 1, sizeof *kept);
    if (kept)
        *kept = strides;
    return kept;
}

/* [expert][column][stack][row], or with the stack last if they are interleaved. */
static bool take_columns(struct hf_reader *reader, const struct expert_group *group)
{
    bool interleave = reader->checkpoint->type->experts_interleave;
    size_t outputs = group->count * group->rows;
    struct tensor whole = {0};
    if (!hf_reader_take(reader, group->fused_stem, "",
                        DIMS(outputs, group->columns, group->experts), &whole))
        return false;
    whole.strides = copy_strides(
        reader, (struct tensor_strides){
                    .steps = {outputs, interleave ? group->count : 1, outputs * group->columns}});
    for (size_t i = 0; i < group->count; i++) {
        if (!whole.strides || !add_stack(reader, group, i, whole))
            return false;
        whole.data += quant_size(whole.format, interleave ? 1 : group->rows);
    }
    return true;
}

/* [expert][row][stack][block], as two tensors of bytes. */
static bool take_mxfp4(struct hf_reader *reader, const struct expert_group *group)
{
    size_t outputs = group->count * group->rows, blocks = group->columns / QUANT_GROUP;
    struct tensor nibbles = {.format = &safetensors_bytes}, exponents = nibbles;
    if (!hf_reader_take(reader, group->fused_stem, "_blocks",
                        DIMS(QUANT_GROUP / 2, blocks, outputs, group->experts), &nibbles) ||
        !hf_reader_take(reader, group->fused_stem, "_scales", DIMS(blocks, outputs, group->experts),
                        &exponents))
        return false;
    for (size_t i = 0; i < group->count; i++) {
        const struct tensor stack = {
            .format = quant_format_of(QUANT_MXFP4),
            .data = nibbles.data + i * blocks * QUANT_GROUP / 2,
            .strides = copy_strides(
                reader, (struct tensor_strides){{1, group->count * blocks, outputs * blocks},
                                                exponents.data + i * blocks}),
        };
        if (!stack.strides || !add_stack(reader, group, i, stack))
            return false;
    }
    return true;
}

/* [expert][row][stack] */
static bool take_biases(struct hf_reader *reader, const struct expert_group *group)
{
    size_t outputs = group->count * group->rows;
    struct tensor whole = {0};
    if (!hf_reader_take(reader, group->fused_stem, "_bias", DIMS(outputs, group->experts), &whole))
        return false;
    whole.strides = copy_strides(reader, (struct tensor_strides){.steps = {group->count, outputs}});
    for (size_t i = 0; i < group->count; i++) {
        if (!whole.strides || !hf_reader_add(reader, group->stems[i], ".bias",
                                             DIMS(group->rows, group->experts), whole))
            return false;
        whole.data += whole.format->block_size;
    }
    return true;
}

static bool take_group(struct hf_reader *reader, const struct expert_group *group, bool in_columns)
{
    if (reader->checkpoint->type->experts_interleave) {
        bool is_mxfp4 = hf_reader_has(reader, group->fused_stem, "_blocks");
        return (is_mxfp4 ? take_mxfp4 : take_columns)(reader, group) && take_biases(reader, group);
    }
    if (!hf_reader_has(reader, group->expert_stems[0], ".weight"))
        return (in_columns ? take_columns : take_rows)(reader, group);
    for (size_t i = 0; i < group->count; i++)
        if (!take_separate(reader, group, i))
            return false;
    return true;
}

/* Whether the stacks are stored transposed. A type that was published so may have been saved again
 * in rows. The shape of the down projection tells which, unless it is square; then that of the
 * fused gate and up projections does. */
static bool is_in_columns(const struct hf_reader *reader)
{
    const struct hf_model *c = reader->checkpoint;
    bool is_square = c->width == c->expert_width;
    struct hf_name name =
        hf_reader_name(reader, is_square ? "ffn_gate_up_exps" : "ffn_down_exps", "");
    return c->type->experts_are_columns && safetensors_row_length(&reader->set, name.text) !=
                                               (is_square ? c->width : c->expert_width);
}

bool hf_take_experts(struct hf_reader *reader)
{
    const struct hf_model *c = reader->checkpoint;
    const struct expert_group gate_up = {"ffn_gate_up_exps",
                                         2,
                                         {"ffn_gate_exps", "ffn_up_exps"},
                                         {"expert.gate", "expert.up"},
                                         c->width,
                                         c->expert_width,
                                         c->experts};
    const struct expert_group down = {"ffn_down_exps", 1,        {"ffn_down_exps"}, {"expert.down"},
                                      c->expert_width, c->width, c->experts};
    bool in_columns = is_in_columns(reader);
    return take_group(reader, &gate_up, in_columns) && take_group(reader, &down, in_columns);
}
