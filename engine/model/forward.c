#include "engine/model/forward.h"

#include "engine/model/attention.h"
#include "engine/model/projection.h"
#include "engine/model/router.h"
#include "kernels/arithmetic.h"

static struct rope_turn *turns_of(const struct forward *forward, enum rope_kind kind, size_t row)
{
    return forward->turns[kind] + row * (forward->shape->rope_size / 2);
}

static void embed_row(void *context, size_t row, size_t worker)
{
    const struct forward *forward = context;
    const struct shape *shape = forward->shape;
    float *x = forward->residual + row * shape->width;
    matrix_read_row(forward->model->embedding, (size_t)forward->rows[row].token,
                    forward->scratch[worker].matmul_context.unit, x);
    forward->kernels->blend(x, shape->embedding_scale, x, 0, shape->width, x);
    for (enum rope_kind kind = 0; kind < rope_kind_count(shape); kind++)
        rope_turns(shape, kind, forward->frequencies[kind], forward->rows[row].position,
                   turns_of(forward, kind, row));
}

/* Sends `count` elements of one head of Q, K or V, from element `first` on, where they belong. */
static void finish_head(struct forward *forward, enum layer_matrix matrix, size_t row, size_t head,
                        size_t first, float *elements, size_t count)
{
    const struct shape *shape = forward->shape;
    const struct layer *layer = current_layer(forward);
    if (matrix != MATRIX_V && shape->architecture->head_norms)
        forward->kernels->rms_norm(elements, layer->norms[matrix == MATRIX_Q ? NORM_Q : NORM_K],
                                   count, shape->norm_epsilon, elements);
    if (matrix != MATRIX_V && layer->rope != ROPE_NONE)
        rope_apply(forward->model, turns_of(forward, layer->rope, row), first, elements, count);
    if (matrix == MATRIX_Q) {
        size_t group = shape_group(shape);
        float *query = queries_at(forward, head / group, row) + head % group * shape->head_size;
        float scale = LOG2_E / shape->score_divisor;
        forward->kernels->blend(elements, scale, elements, 0, count, query + first);
        return;
    }
    struct cache_lane lane = {forward->layer, head, matrix == MATRIX_K ? CACHE_KEYS : CACHE_VALUES};
    cache_store(forward->rows[row].cache, forward->kernels, lane, forward->rows[row].position,
                first, elements, count);
}

static void finish_qkv(struct forward *forward, const struct piece *piece)
{
    size_t size = forward->shape->head_size;
    for (size_t done = 0; done < piece->rows;) {
        size_t head = (piece->first_row + done) / size;
        size_t first = (piece->first_row + done) % size;
        size_t count = size_min(size - first, piece->rows - done);
        for (size_t token = 0; token < piece->tokens; token++)
            finish_head(forward, MATRIX_Q + piece->matrix, piece->first_token + token, head, first,
                        piece->outputs[0] + token * piece->stride + done, count);
        done += count;
    }
}

/* residual += scale * result, for some elements of one row. */
static void add_to_residual(const struct forward *forward, size_t row, size_t first,
                            const float *result, float scale, size_t count)
{
    float *x = forward->residual + row * forward->shape->width + first;
    forward->kernels->blend(x, 1, result, scale * forward->shape->residual_scale, count, x);
}

/* A result that is to be normed waits in `block_output` until its row is whole. */
static void finish_block(struct forward *forward, const struct piece *piece)
{
    for (size_t token = 0; token < piece->tokens; token++) {
        size_t row = piece->first_token + token;
        const float *result = piece->outputs[0] + token * piece->stride;
        if (forward->shape->architecture->branch_norms)
            memcpy(forward->block_output + row * forward->shape->width + piece->first_row, result,
                   piece->rows * sizeof *result);
        else
            add_to_residual(forward, row, piece->first_row, result, 1, piece->rows);
    }
}

static void finish_expert(struct forward *forward, const struct piece *piece)
{
    for (size_t token = 0; token < piece->tokens; token++) {
        struct visit visit = forward->visits[piece->first_token + token];
        add_to_residual(forward, visit.row, piece->first_row,
                        piece->outputs[0] + token * piece->stride, visit.share, piece->rows);
    }
}

static void finish_gate_up(struct forward *forward, const struct piece *piece)
{
    const struct kernels *kernels = forward->kernels;
    const struct matrix *down = &current_layer(forward)->matrices[MATRIX_DOWN];
    size_t block = piece->first_token * down->columns;
    float *floats = forward->hidden.floats + block + piece->first_row;
    struct activation_group *groups =
        forward->hidden.groups + (block + piece->first_row * piece->tokens) / QUANT_GROUP;
    for (size_t token = 0; token < piece->tokens; token++) {
        float *gate = piece->outputs[0] + token * piece->stride;
        (forward->shape->architecture->gelu ? kernels->geglu : kernels->swiglu)(
            gate, piece->outputs[1] + token * piece->stride, piece->rows);
        if (matrix_is_float(down))
            memcpy(floats + token * down->columns, gate, piece->rows * sizeof *gate);
        else
            kernels->quantize(gate, piece->rows, groups + token, piece->tokens);
    }
}

static void finish_logits(struct forward *forward, const struct piece *piece)
{
    const struct shape *shape = forward->shape;
    for (size_t token = 0; token < piece->tokens; token++) {
        float *logits = forward_logits(forward, piece->first_token + token) + piece->first_row;
        const float *raw = piece->outputs[0] + token * piece->stride;
        forward->kernels->blend(raw, 1 / shape->logit_divisor, raw, 0, piece->stride, logits);
        if (shape->logit_cap > 0)
            forward->kernels->soft_cap(logits, shape->logit_cap, piece->stride);
        for (size_t i = piece->rows; i < piece->stride; i++)
            logits[i] = -INFINITY;
    }
}

struct post_norm {
    const struct forward *forward;
    const float *weights;
};

static void add_normed_row(void *context, size_t row, size_t worker)
{
    (void)worker;
    const struct post_norm *norm = context;
    const struct shape *shape = norm->forward->shape;
    float *result = norm->forward->block_output + row * shape->width;
    norm->forward->kernels->rms_norm(result, norm->weights, shape->width, shape->norm_epsilon,
                                     result);
    add_to_residual(norm->forward, row, 0, result, 1, shape->width);
}

/* residual += norm(branch), if the layer has this norm. */
static bool add_normed_output(struct forward *forward, enum layer_norm which)
{
    struct post_norm norm = {forward, current_layer(forward)->norms[which]};
    return !norm.weights ||
           workspace_dispatch(
               forward,
               (struct step){.op = OP_NORM,
                             .run = add_normed_row,
                             .context = &norm,
                             .items = forward->count,
                             .bytes = forward->count * forward->shape->width * sizeof(float)});
}

/* Once the last layer has their keys and values, the other rows have nothing more to give. */
static void keep_wanted_rows(struct forward *forward)
{
    const struct shape *shape = forward->shape;
    size_t queries = shape_group(shape) * shape->head_size;
    size_t kept = 0;
    for (size_t row = 0; row < forward->count; row++) {
        if (!forward->rows[row].wants_logits)
            continue;
        if (kept < row) {
            forward->rows[kept] = forward->rows[row];
            memcpy(forward->residual + kept * shape->width, forward->residual + row * shape->width,
                   shape->width * sizeof(float));
            for (size_t head = 0; head < shape->kv_heads; head++)
                memcpy(queries_at(forward, head, kept), queries_at(forward, head, row),
                       queries * sizeof(float));
        }
        kept++;
    }
    forward->count = kept;
}

/* Where a head is normed, or RoPE pairs its halves, one thread needs all of it. */
static size_t qkv_unit_rows(const struct model *model)
{
    size_t size = model->shape.head_size;
    if (!model->rope_halves && !model->shape.architecture->head_norms)
        return ROW_UNIT;
    return size % ROW_UNIT == 0 ? size : 2 * size;
}

static bool run_attention(struct forward *forward)
{
    const struct layer *layer = current_layer(forward);
    /* queries, cache = RoPE(QKV(norm(residual))) */
    const struct projection qkv = {.op = OP_QKV,
                                   .source = forward->residual,
                                   .norm = layer->norms[NORM_ATTENTION],
                                   .matrices = &layer->matrices[MATRIX_Q],
                                   .count = 3,
                                   .unit_rows = qkv_unit_rows(forward->model),
                                   .finish = finish_qkv};
    /* residual += Out(attention(queries, cache)) */
    const struct projection out = {.op = OP_ATTN_OUT,
                                   .source = forward->attended,
                                   .matrices = &layer->matrices[MATRIX_ATTN_OUT],
                                   .count = 1,
                                   .finish = finish_block};

    if (!projection_run(forward, &qkv))
        return false;
    if (forward->layer + 1 == forward->shape->layers)
        keep_wanted_rows(forward);
    return forward->count == 0 || (attention_run(forward) && projection_run(forward, &out) &&
                                   add_normed_output(forward, NORM_AFTER_ATTENTION));
}

/* The same for one FFN and for stacks of experts, whose tokens are the router's visits. */
static bool run_ffn(struct forward *forward)
{
    const struct layer *layer = current_layer(forward);
    /* hidden = activation(Gate(n)) * Up(n), where n = norm(residual) */
    const struct projection gate_up = {.op = OP_FFN_GATE_UP,
                                       .source = forward->residual,
                                       .norm = layer->norms[NORM_FFN],
                                       .matrices = &layer->matrices[MATRIX_GATE],
                                       .count = 2,
                                       .paired = true,
                                       .finish = finish_gate_up};
    /* residual += Down(hidden) */
    const struct projection down = {.op = OP_FFN_DOWN,
                                    .matrices = &layer->matrices[MATRIX_DOWN],
                                    .count = 1,
                                    .finish =
                                        layer->ffn == BLOCK_MOE ? finish_expert : finish_block};

    return projection_run(forward, &gate_up) && projection_run(forward, &down) &&
           add_normed_output(forward, NORM_AFTER_FFN);
}

static bool run_experts(struct forward *forward)
{
    return router_run(forward) && run_ffn(forward);
}

static bool run_layer(struct forward *forward)
{
    static bool (*const blocks[BLOCK_KINDS])(struct forward *) = {
        [BLOCK_ATTENTION] = run_attention,
        [BLOCK_FFN] = run_ffn,
        [BLOCK_MOE] = run_experts,
    };
    const struct layer *layer = current_layer(forward);
    return blocks[layer->mixer](forward) && (forward->count == 0 || blocks[layer->ffn](forward));
}

static bool run_model(struct forward *forward)
{
    const struct model *model = forward->model;
    const struct step embed = {.op = OP_EMBED,
                               .run = embed_row,
                               .context = forward,
                               .items = forward->count,
                               .bytes = forward->count * model->embedding->tiling.row_size,
                               .formats = matrix_format_bit(model->embedding)};
    const struct projection logits = {.op = OP_LOGITS,
                                      .source = forward->residual,
                                      .norm = model->output_norm,
                                      .matrices = &model->output,
                                      .count = 1,
                                      .finish = finish_logits};

    forward->layer = model->shape.layers;
    if (!workspace_dispatch(forward, embed))
        return false;
    for (forward->layer = 0; forward->layer < model->shape.layers; forward->layer++) {
        if (!run_layer(forward) ||
            !progress_report(forward->batch->progress, forward->layer + 1, model->shape.layers))
            return false;
    }
    return forward->count == 0 || projection_run(forward, &logits);
}

bool forward_run(struct forward *forward, const struct batch *batch)
{
    forward->batch = batch;
    forward->count = batch->count;
    memcpy(forward->rows, batch->rows, batch->count * sizeof *batch->rows);
    if (!run_model(forward))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_row *row = &batch->rows[i];
        row->cache->tokens[row->position] = row->token;
        row->cache->length = row->position + 1;
    }
    profile_count_tokens(forward->profile, batch->phase, batch->count);
    return true;
}

float *forward_logits(const struct forward *forward, size_t index)
{
    return forward->logits + index * forward->logit_stride;
}
