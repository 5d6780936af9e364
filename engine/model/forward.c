#include "engine/model/forward.h"

#include "engine/model/attention.h"
#include "engine/model/projection.h"
#include "kernels/arithmetic.h"

static struct rope_turn *turns_of(const struct forward *forward, size_t row)
{
    return forward->turns + row * (forward->shape->rope_size / 2);
}

static void embed_row(void *context, size_t row, size_t worker)
{
    const struct forward *forward = context;
    matrix_read_row(forward->model->embedding, (size_t)forward->rows[row].token,
                    forward->scratch[worker].multiplier.unit,
                    forward->residual + row * forward->shape->width);
    rope_turns(forward->frequencies, forward->shape->rope_size / 2, forward->rows[row].position,
               turns_of(forward, row));
}

/* Sends `count` elements of one head of Q, K or V, from element `first` on, where they belong. */
static void finish_head(struct forward *forward, enum layer_matrix matrix, size_t row, size_t head,
                        size_t first, float *elements, size_t count)
{
    const struct shape *shape = forward->shape;
    if (matrix != MATRIX_V)
        rope_apply(forward->model, turns_of(forward, row), first, elements, count);
    if (matrix == MATRIX_Q) {
        size_t group = shape_group(shape);
        float *query = queries_at(forward, head / group, row) + head % group * shape->head_size;
        float scale = LOG2_E / sqrtf((float)shape->head_size);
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

static void finish_residual(struct forward *forward, const struct piece *piece)
{
    for (size_t token = 0; token < piece->tokens; token++) {
        float *x = forward->residual + (piece->first_token + token) * forward->shape->width +
                   piece->first_row;
        forward->kernels->blend(x, 1, piece->outputs[0] + token * piece->stride, 1, piece->rows, x);
    }
}

static void finish_gate_up(struct forward *forward, const struct piece *piece)
{
    size_t width = forward->shape->ffn_width;
    const struct matrix *down = &forward->model->layers[forward->layer].matrices[MATRIX_DOWN];
    for (size_t token = 0; token < piece->tokens; token++) {
        size_t row = piece->first_token + token;
        float *gate = piece->outputs[0] + token * piece->stride;
        forward->kernels->swiglu(gate, piece->outputs[1] + token * piece->stride, piece->rows);
        if (matrix_is_float(down)) {
            memcpy(forward->hidden.floats + row * width + piece->first_row, gate,
                   piece->rows * sizeof *gate);
            continue;
        }
        struct group_place place = place_groups(forward->hidden.groups, width, forward->count, row);
        forward->kernels->quantize(gate, piece->rows,
                                   place.first + piece->first_row / QUANT_GROUP * place.stride,
                                   place.stride);
    }
}

static void finish_logits(struct forward *forward, const struct piece *piece)
{
    for (size_t token = 0; token < piece->tokens; token++) {
        float *logits = forward_logits(forward, piece->first_token + token) + piece->first_row;
        memcpy(logits, piece->outputs[0] + token * piece->stride, piece->rows * sizeof *logits);
        for (size_t i = piece->rows; i < piece->stride; i++)
            logits[i] = -INFINITY;
    }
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

/* Where RoPE pairs the halves of a head, one thread needs all of it. */
static size_t qkv_unit_rows(const struct model *model)
{
    size_t size = model->shape.head_size;
    if (!model->rope_halves)
        return ROW_UNIT;
    return size % ROW_UNIT == 0 ? size : 2 * size;
}

static bool run_layer(struct forward *forward)
{
    const struct layer *layer = &forward->model->layers[forward->layer];
    /* queries, cache = RoPE(QKV(norm(residual))) */
    const struct projection qkv = {.role = ROLE_QKV,
                                   .source = forward->residual,
                                   .norm = layer->attention_norm,
                                   .matrices = &layer->matrices[MATRIX_Q],
                                   .count = 3,
                                   .unit_rows = qkv_unit_rows(forward->model),
                                   .finish = finish_qkv};
    /* residual += Out(attention(queries, cache)) */
    const struct projection out = {.role = ROLE_ATTN_OUT,
                                   .source = forward->attended,
                                   .matrices = &layer->matrices[MATRIX_ATTN_OUT],
                                   .count = 1,
                                   .finish = finish_residual};
    /* hidden = SiLU(Gate(n)) * Up(n), where n = norm(residual) */
    const struct projection gate_up = {.role = ROLE_FFN_GATE_UP,
                                       .source = forward->residual,
                                       .norm = layer->ffn_norm,
                                       .matrices = &layer->matrices[MATRIX_GATE],
                                       .count = 2,
                                       .paired = true,
                                       .finish = finish_gate_up};
    /* residual += Down(hidden) */
    const struct projection down = {.role = ROLE_FFN_DOWN,
                                    .matrices = &layer->matrices[MATRIX_DOWN],
                                    .count = 1,
                                    .finish = finish_residual};

    if (!projection_run(forward, &qkv))
        return false;
    if (forward->layer + 1 == forward->shape->layers)
        keep_wanted_rows(forward);
    return forward->count == 0 ||
           (attention_run(forward) && projection_run(forward, &out) &&
            projection_run(forward, &gate_up) && projection_run(forward, &down));
}

static bool run_model(struct forward *forward)
{
    const struct model *model = forward->model;
    const struct step embed = {.role = ROLE_EMBED,
                               .run = embed_row,
                               .context = forward,
                               .items = forward->count,
                               .bytes = forward->count * model->embedding->tiling.row_size};
    const struct projection logits = {.role = ROLE_LOGITS,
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
