#include "engine/model/forward.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "engine/model/projection.h"
#include "engine/profile/interference.h"
#include "engine/profile/timeline_record.h"
#include "kernels/blas.h"

/* Computes a row's RoPE rotations and embedding. A drafting head embeds in its input block
 * instead. */
static void begin_row(void *context, size_t row, size_t worker)
{
    const struct forward *forward = context;
    const struct shape *shape = forward->shape;
    /* An assistant's token follows the last position that it sees. */
    size_t position = forward->rows[row].position + shape->architecture->assistant;
    for (enum rope_kind kind = 0; kind < ROPE_KINDS; kind++)
        rope_rotations(&shape->ropes[kind], forward->frequencies[kind], position,
                       workspace_rotations(forward, kind, row));
    if (forward->model->target)
        return;
    float *x = forward->residual + row * shape->width;
    matrix_read_row(forward->model->embedding, (size_t)forward->rows[row].token,
                    forward->scratch[worker].matmul.unit, x);
    forward->kernels->blend(x, shape->embedding_scale, x, 0, shape->width, x);
    if (shape->layer_embedding_width > 0)
        memcpy(forward->embedded + row * shape->width, x, shape->width * sizeof *x);
}

static void add_normed_output(void *context, size_t row, size_t worker UNUSED)
{
    const struct forward *forward = context;
    const struct shape *shape = forward->shape;
    float *x = forward->residual + row * shape->width;
    float *output = forward->block_output + row * shape->width;
    float scale = forward->block->output_scale;
    forward->kernels->rms_norm(output, forward->block->post_norm, shape->width, shape->norm_epsilon,
                               output);
    forward->kernels->blend(x, scale, output, scale * shape->residual_scale, shape->width, x);
}

static void write_hidden(void *context, size_t row, size_t worker UNUSED)
{
    const struct forward *forward = context;
    const struct shape *shape = forward->shape;
    if (forward->rows[row].hidden)
        forward->kernels->rms_norm(forward->residual + row * shape->width,
                                   forward->model->output_norm, shape->width, shape->norm_epsilon,
                                   forward->rows[row].hidden);
}

static void finish_hidden(void *context, const struct output_tile *tile)
{
    const struct forward *forward = context;
    for (size_t token = 0; token < tile->tokens; token++) {
        float *hidden = forward->rows[tile->first_token + token].hidden;
        if (hidden)
            memcpy(hidden + tile->first_row, tile->outputs[0] + token * tile->stride,
                   tile->rows * sizeof *hidden);
    }
}

static void finish_logits(void *context, const struct output_tile *tile)
{
    const struct forward *forward = context;
    const struct shape *shape = forward->shape;
    for (size_t token = 0; token < tile->tokens; token++) {
        float *logits = forward_logits(forward, tile->first_token + token) + tile->first_row;
        const float *raw = tile->outputs[0] + token * tile->stride;
        forward->kernels->blend(raw, 1 / shape->logit_divisor, raw, 0, tile->stride, logits);
        /* The soft cap would turn NaN into a number, and hide a damaged model from the sampler. */
        if (shape->logit_cap > 0 && !isnan(forward->kernels->dot(logits, logits, tile->stride)))
            forward->kernels->soft_cap(logits, shape->logit_cap, tile->stride);
        for (size_t i = tile->rows; i < tile->stride; i++)
            logits[i] = -INFINITY;
    }
}

static struct profile_zone norm_zone(const struct forward *forward)
{
    return (struct profile_zone){.op = OP_NORM,
                                 .bytes = forward->count * forward->shape->width * sizeof(float)};
}

/* residual += post_norm(block(norm(residual))) */
static bool run_block(struct forward *forward, const struct block *block)
{
    struct arena scratch = forward->block_scratch;
    forward->block = block;
    if (block->type && forward->count > 0 && !block->type->forward(forward, &scratch))
        return false;
    assert(scratch.used <= scratch.size);
    return !block->post_norm || forward->count == 0 ||
           workspace_for_each_row(forward, add_normed_output, forward, norm_zone(forward));
}

static void sample_thread(void *profile, size_t item UNUSED, size_t worker)
{
    profile_sample_thread(profile, worker);
}

static bool run_layer(struct forward *forward, const struct layer *layer)
{
    if (profile_threads_are_due(forward->profile)) {
        pool_run(forward->pool, &(struct pool_job){sample_thread, forward->profile,
                                                   .items = pool_threads(forward->pool)});
        forward->is_planning = false;
    }
    if (!run_block(forward, &layer->mixer))
        return false;
    if (workspace_may_drop_rows(forward))
        workspace_keep_rows(forward, row_wants_output);
    return run_block(forward, &layer->ffn) && run_block(forward, &layer->embedding);
}

static struct projection output_projection(struct forward *forward, const struct matrix *matrix,
                                           void (*finish)(void *, const struct output_tile *))
{
    return (struct projection){.op = OP_LOGITS,
                               .source = forward->residual,
                               .norm = forward->model->output_norm,
                               .matrices = matrix,
                               .count = 1,
                               .finish = finish,
                               .context = forward};
}

static bool compute_hidden(struct forward *forward)
{
    bool wanted = false;
    for (size_t row = 0; row < forward->count; row++)
        wanted |= forward->rows[row].hidden != NULL;
    if (!wanted)
        return true;
    if (forward->model->head_output.rows == 0)
        return workspace_for_each_row(forward, write_hidden, forward, norm_zone(forward));
    const struct projection hidden =
        output_projection(forward, &forward->model->head_output, finish_hidden);
    return projection_run(forward, &hidden);
}

static bool wants_logits(const struct batch_row *row)
{
    return row->wants_logits;
}

static bool compute_logits(struct forward *forward)
{
    workspace_keep_rows(forward, wants_logits);
    assert(forward->count <= forward->limits.logit_rows);
    const struct projection logits =
        output_projection(forward, forward->model->output, finish_logits);
    return forward->count == 0 || projection_run(forward, &logits);
}

static bool run_model(struct forward *forward, const struct forward_batch *batch)
{
    const struct model *model = forward->model;
    size_t layers = model->shape.layers;
    assert(batch->count <= forward->limits.rows);
    forward->batch = batch;
    forward->count = batch->count;
    forward->is_planning = false;
    memcpy(forward->rows, batch->rows, batch->count * sizeof *batch->rows);

    /* residual = Embedding(token) */
    forward->layer = layers;
    const struct profile_zone embed = {.op = OP_EMBED,
                                       .bytes = forward->count * model->embedding->tiling.row_size,
                                       .formats = matrix_format_bit(model->embedding)};
    if (!workspace_for_each_row(forward, begin_row, forward, embed) ||
        !run_block(forward, &model->head_input))
        return false;

    for (forward->layer = 0; forward->layer < layers; forward->layer++) {
        if (!run_layer(forward, &model->layers[forward->layer]) ||
            !progress_report(batch->progress, forward->layer + 1, layers))
            return false;
        /* Reporting a prompt's progress may block, so that time does not count as planning. */
        forward->is_planning &= batch->decode_rows == batch->count;
    }

    /* logits = Output(norm(residual)) */
    return compute_hidden(forward) && compute_logits(forward);
}

bool forward_run(struct forward *forward, const struct forward_batch *batch)
{
    if (forward->model->target)
        return run_model(forward, batch);
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_row *row = &batch->rows[i];
        struct sequence *sequence = row->sequence;
        assert(row->position == sequence->length + sequence->pending);
        assert(row->position < sequence->config.capacity &&
               sequence->pending < sequence->config.batch);
        sequence->tokens[row->position] = row->token;
        sequence->pending++;
    }
    profile_begin_timeline(forward->profile, batch->decode_rows == batch->count ? batch->count : 0,
                           batch->rows[0].position);
    if (run_model(forward, batch)) {
        profile_count_tokens(forward->profile, PHASE_DECODE, batch->decode_rows);
        profile_count_tokens(forward->profile, PHASE_PREFILL, batch->count - batch->decode_rows);
        return true;
    }
    for (size_t i = 0; i < batch->count; i++)
        sequence_commit(batch->rows[i].sequence, 0);
    return false;
}

float *forward_logits(const struct forward *forward, size_t index)
{
    return forward->logits + index * forward->logit_stride;
}

struct forward *forward_create(const struct model *model, struct pool *pool,
                               struct profile *profile, struct forward_limits limits,
                               struct error *error)
{
    if (model->needs_conversion)
        return FAIL_NULL(error,
                         "%s: its experts are stored in an order that must be converted; leave "
                         "out --quant none",
                         model->file->path);
    struct forward *forward = malloc(sizeof *forward);
    if (!forward)
        return FAIL_NULL_MEMORY(error);
    *forward = (struct forward){.model = model,
                                .shape = &model->shape,
                                .kernels = model->kernels,
                                .pool = pool,
                                .profile = profile,
                                .limits = limits,
                                .logit_stride = size_round_up(model->shape.vocabulary, ROW_UNIT)};
    if (!workspace_reserve(forward, error)) {
        free(forward);
        return NULL;
    }
    for (enum rope_kind kind = 0; kind < ROPE_KINDS; kind++)
        rope_frequencies(model, kind, limits.context, forward->frequencies[kind]);
    if (!model->quantized)
        blas_prepare();
    return forward;
}

void forward_destroy(struct forward *forward)
{
    if (forward)
        arena_release(&forward->arena);
    free(forward);
}
