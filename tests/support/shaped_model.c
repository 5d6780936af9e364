#include "tests/support/shaped_model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/gguf/gguf.h"
#include "tests/support/noise.h"

enum { TENSORS_MAX = 64 };

struct plan {
    const struct shaped_model *model;
    struct tensor tensors[TENSORS_MAX];
    char names[TENSORS_MAX][48];
    size_t count, matrices;
};

/* One row makes a vector. A layer of SIZE_MAX is none. */
static void add(struct plan *plan, size_t layer, const char *name, size_t columns, size_t rows)
{
    const struct shaped_model *model = plan->model;
    const struct quant_format *format =
        quant_format_of(rows > 1 ? model->types[plan->matrices++ % model->type_count] : QUANT_F32);
    char *full = plan->names[plan->count];
    if (layer == SIZE_MAX)
        snprintf(full, sizeof plan->names[0], "%s", name);
    else
        snprintf(full, sizeof plan->names[0], "blk.%zu.%s", layer, name);
    plan->tensors[plan->count++] = (struct tensor){.name = full,
                                                   .format = format,
                                                   .rank = rows > 1 ? 2 : 1,
                                                   .dims = {columns, rows, 1, 1},
                                                   .size = quant_size(format, columns * rows)};
}

static void plan_tensors(struct plan *plan)
{
    const struct shape *s = &plan->model->shape;
    add(plan, SIZE_MAX, "token_embd.weight", s->width, s->vocabulary);
    if (!plan->model->tied)
        add(plan, SIZE_MAX, "output.weight", s->width, s->vocabulary);
    if (plan->model->extras)
        add(plan, SIZE_MAX, "rope_freqs.weight", s->ropes[ROPE_GLOBAL].size / 2, 1);
    for (size_t i = 0; i < s->layers; i++) {
        const struct layer_shape *layer = &s->layer[i];
        size_t q_width = layer->heads * layer->head_size;
        size_t kv_width = layer->kv_heads * layer->head_size;
        add(plan, i, "attn_norm.weight", s->width, 1);
        add(plan, i, "attn_q.weight", s->width, q_width);
        add(plan, i, "attn_k.weight", s->width, kv_width);
        add(plan, i, "attn_v.weight", s->width, kv_width);
        add(plan, i, "attn_output.weight", q_width, s->width);
        add(plan, i, "ffn_norm.weight", s->width, 1);
        add(plan, i, "ffn_gate.weight", s->width, layer->ffn_width);
        add(plan, i, "ffn_up.weight", s->width, layer->ffn_width);
        add(plan, i, "ffn_down.weight", layer->ffn_width, s->width);
        if (plan->model->extras) {
            add(plan, i, "attn_k.bias", kv_width, 1);
            add(plan, i, "ffn_up.bias", layer->ffn_width, 1);
        }
    }
    add(plan, SIZE_MAX, "output_norm.weight", s->width, 1);
}

static void describe(struct metadata *metadata, const struct shape *s)
{
    metadata_set_text(metadata, "general.architecture", span_of("llama"));
    metadata_set_u32(metadata, "llama.block_count", (uint32_t)s->layers);
    metadata_set_u32(metadata, "llama.context_length", (uint32_t)s->trained_context);
    metadata_set_u32(metadata, "llama.embedding_length", (uint32_t)s->width);
    int32_t sizes[4][TENSORS_MAX];
    for (size_t i = 0; i < s->layers; i++) {
        sizes[0][i] = (int32_t)s->layer[i].ffn_width;
        sizes[1][i] = (int32_t)s->layer[i].heads;
        sizes[2][i] = (int32_t)s->layer[i].kv_heads;
        sizes[3][i] = (int32_t)s->layer[i].window;
    }
    metadata_set_i32s(metadata, "llama.feed_forward_length", sizes[0], s->layers);
    metadata_set_i32s(metadata, "llama.attention.head_count", sizes[1], s->layers);
    metadata_set_i32s(metadata, "llama.attention.head_count_kv", sizes[2], s->layers);
    metadata_set_i32s(metadata, "llama.attention.sliding_window", sizes[3], s->layers);
    metadata_set_u32(metadata, "llama.attention.key_length", (uint32_t)s->layer[0].head_size);
    metadata_set_u32(metadata, "llama.rope.dimension_count", (uint32_t)s->ropes[ROPE_GLOBAL].size);
    metadata_set_float(metadata, "llama.attention.layer_norm_rms_epsilon", s->norm_epsilon);
    metadata_set_float(metadata, "llama.rope.freq_base", s->ropes[ROPE_GLOBAL].base);
    metadata_set_float(metadata, "llama.rope.scaling.factor", s->ropes[ROPE_GLOBAL].stretch);
}

/* Vectors lie around 1, and matrices keep the size of what they multiply. */
static bool put(const struct gguf_writer *writer, size_t index, const struct tensor *tensor,
                struct error *error)
{
    size_t count = tensor_weights(tensor);
    float *values = malloc(count * sizeof *values);
    uint8_t *bytes = malloc(tensor->size);
    bool written = (values && bytes) || FAIL_MEMORY(error);
    if (written) {
        noise_floats(&(struct noise){index}, values, count,
                     tensor->rank == 1 ? 0.5F : 2 / sqrtf((float)tensor->dims[0]));
        bool is_decay_rate = strstr(tensor->name, "ssm_a") != NULL;
        for (size_t i = 0; tensor->rank == 1 && i < count; i++)
            values[i] = (values[i] + 1) * (is_decay_rate ? -0.01F : 1);
        tensor->format->quantize(values, bytes, count);
        written = gguf_writer_put(writer, index, 0, bytes, tensor->size, error);
    }
    free(values);
    free(bytes);
    return written;
}

bool random_tensors_write(const char *path, const struct metadata *metadata,
                          const struct tensor *tensors, size_t count, struct error *error)
{
    struct gguf_writer *writer = gguf_writer_open(path, metadata, tensors, count, error);
    bool written = writer != NULL;
    for (size_t i = 0; written && i < count; i++)
        written = put(writer, i, &tensors[i], error);
    written = written && gguf_writer_commit(writer, error);
    gguf_writer_close(writer);
    return written;
}

bool shaped_model_write(const char *path, const struct shaped_model *model, struct error *error)
{
    struct plan plan = {.model = model};
    struct metadata metadata = {0};
    plan_tensors(&plan);
    describe(&metadata, &model->shape);
    bool written = random_tensors_write(path, &metadata, plan.tensors, plan.count, error);
    metadata_free(&metadata);
    return written;
}
