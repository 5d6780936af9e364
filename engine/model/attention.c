/* The attention block: its weights, and the projections before and after the softmax. */
#include "engine/model/attend.h"
#include "engine/model/loader.h"
#include "engine/model/projection.h"
#include "kernels/arithmetic.h"
#include "kernels/elementary.h"

enum qkv_role {
    QKV_Q,
    QKV_K,
    QKV_V,
    QKV_GATE,
    QKV_ROLES,
};

struct attention_weights {
    /* A layer that shares a cache has no K or V. */
    struct matrix qkv[QKV_ROLES];
    enum qkv_role roles[QKV_ROLES];
    size_t count;
    bool values_from_keys;
    float *head_norms[QKV_ROLES]; /* null where there is none */
    float *sinks;                 /* [head]; may be null */
    struct matrix out;
};

/* A head must be complete before it is normed, or before RoPE pairs its halves. When tiles split
 * such a head, its parts are collected, and the thread that adds the last one finishes it. */
struct qkv_pass {
    struct attention_pass attention;
    size_t first_heads[QKV_ROLES]; /* [matrix]: the index of its first head */
    float *parts;                  /* [head][row][head_size] */
    _Atomic uint16_t *collected;   /* [head][stride]: elements collected so far, for each row */
    size_t heads, stride;
};

static float query_scale(const struct attention_pass *pass, size_t row)
{
    const struct shape *shape = pass->forward->shape;
    float scale = LOG2_E / pass->shape->score_divisor;
    if (shape->query_temperature == 0)
        return scale;
    size_t passed = pass->forward->rows[row].position / shape->original_context;
    return scale * (float)(1 + shape->query_temperature * elementary_log((double)(1 + passed)));
}

/* `count` elements of one head of one row, from element `first` on. */
struct head_part {
    size_t row, head, first, count;
    float *x;
};

/* Norms, rotates and stores a part of Q, K or V. */
static void finish_head(const struct attention_pass *pass, enum qkv_role role,
                        struct head_part part)
{
    const struct forward *forward = pass->forward;
    const struct layer_shape *shape = pass->shape;
    const struct attention_weights *weights = forward->block->weights;
    if (weights->head_norms[role])
        forward->kernels->rms_norm(part.x, weights->head_norms[role], part.count,
                                   forward->shape->norm_epsilon, part.x);
    if (role != QKV_V)
        rope_apply(forward->model, shape->rope, workspace_rotations(forward, shape->rope, part.row),
                   part.first, part.x, part.count);
    if (role == QKV_Q) {
        float *query = queries_at(pass, part.head / pass->group, part.row) +
                       part.head % pass->group * shape->head_size;
        forward->kernels->blend(part.x, query_scale(pass, part.row), part.x, 0, part.count,
                                query + part.first);
    } else {
        kv_cache_store(
            kv_head_of(forward, part.row, part.head, role == QKV_K ? KV_KEYS : KV_VALUES),
            forward->kernels, forward->rows[part.row].position, part.first, part.x, part.count);
    }
}

/* Q's matrix may also produce the gates, and K's the values. */
static void finish_part(const struct attention_pass *pass, enum qkv_role role,
                        struct head_part part)
{
    const struct attention_weights *weights = pass->forward->block->weights;
    if (role == QKV_Q && pass->forward->shape->architecture->attention_gate == GATE_BY_ELEMENT) {
        bool is_gate = part.head % 2;
        part.head /= 2;
        if (is_gate) {
            memcpy(gates_at(pass, part.row, part.head) + part.first, part.x,
                   part.count * sizeof *part.x);
            return;
        }
    }
    if (role == QKV_K && weights->values_from_keys) {
        float values[HEAD_SIZE_MAX];
        struct head_part copy = part;
        copy.x = memcpy(values, part.x, part.count * sizeof *part.x);
        finish_head(pass, QKV_V, copy);
    }
    finish_head(pass, role, part);
}

static void finish_head_gates(const struct attention_pass *pass, const struct output_tile *tile)
{
    size_t size = pass->shape->head_size;
    for (size_t token = 0; token < tile->tokens; token++) {
        float *gates = gates_at(pass, tile->first_token + token, tile->first_row);
        for (size_t head = 0; head < tile->rows; head++) {
            float gate = tile->outputs[0][token * tile->stride + head];
            for (size_t i = 0; i < size; i++)
                gates[head * size + i] = gate;
        }
    }
}

static bool needs_whole_heads(const struct model *model)
{
    return model->rope_neox || model->shape.architecture->head_norms;
}

/* Stores a part of a head. True if that completes the head; `part` then describes all of it. */
static bool collect_part(const struct qkv_pass *qkv, size_t matrix, struct head_part *part)
{
    size_t size = qkv->attention.shape->head_size, head = qkv->first_heads[matrix] + part->head;
    float *whole = qkv->parts + (head * qkv->attention.forward->count + part->row) * size;
    memcpy(whole + part->first, part->x, part->count * sizeof *whole);
    size_t before = atomic_fetch_add(&qkv->collected[head * qkv->stride + part->row], part->count);
    bool is_last = before + part->count == size;
    *part = (struct head_part){part->row, part->head, 0, size, whole};
    return is_last;
}

static void finish_qkv(void *context, const struct output_tile *tile)
{
    const struct qkv_pass *qkv = context;
    const struct attention_pass *pass = &qkv->attention;
    const struct attention_weights *weights = pass->forward->block->weights;
    enum qkv_role role = weights->roles[tile->matrix];
    if (role == QKV_GATE) {
        finish_head_gates(pass, tile);
        return;
    }
    size_t size = pass->shape->head_size;
    for (size_t done = 0; done < tile->rows;) {
        size_t head = (tile->first_row + done) / size;
        size_t first = (tile->first_row + done) % size;
        size_t count = size_min(size - first, tile->rows - done);
        bool is_ready = count == size || !needs_whole_heads(pass->forward->model);
        for (size_t token = 0; token < tile->tokens; token++) {
            struct head_part part = {tile->first_token + token, head, first, count,
                                     tile->outputs[0] + token * tile->stride + done};
            if (is_ready || collect_part(qkv, tile->matrix, &part))
                finish_part(pass, role, part);
        }
        done += count;
    }
}

/* Drops the rows that need no output, once the last layer has cached their keys and values. */
static void drop_rows(const struct attention_pass *pass)
{
    size_t size = pass->shape->head_size * sizeof(float);
    for (size_t row = 0, kept = 0; row < pass->forward->count; row++) {
        if (!row_wants_output(&pass->forward->rows[row]))
            continue;
        for (size_t head = 0; kept < row && head < pass->shape->kv_heads; head++)
            memcpy(queries_at(pass, head, kept), queries_at(pass, head, row), pass->group * size);
        if (kept < row && pass->gates)
            memcpy(gates_at(pass, kept, 0), gates_at(pass, row, 0), pass->shape->heads * size);
        kept++;
    }
    workspace_keep_rows(pass->forward, row_wants_output);
}

/* OpenBLAS's results depend on the tile size, so unquantized models use tiles of whole heads. */
static size_t qkv_unit_rows(const struct model *model, size_t head_size)
{
    if (model->quantized || !needs_whole_heads(model))
        return 0;
    return head_size % ROW_UNIT == 0 ? head_size : 2 * head_size;
}

/* Each head's counters have cache lines of their own. */
static size_t counter_stride(size_t rows)
{
    return size_round_up(rows, CACHE_LINE / sizeof(uint16_t));
}

static struct qkv_pass take_buffers(struct forward *forward, struct arena *arena)
{
    const struct attention_weights *weights = forward->block->weights;
    size_t size = forward->block->shape->head_size, rows = forward->limits.rows;
    struct qkv_pass qkv = {attend_take_buffers(forward, arena),
                           .stride = counter_stride(forward->count)};
    qkv.attention.sinks = weights->sinks;
    for (size_t i = 0; needs_whole_heads(forward->model) && i < weights->count; i++) {
        qkv.first_heads[i] = qkv.heads;
        qkv.heads += weights->roles[i] == QKV_GATE ? 0 : weights->qkv[i].rows / size;
    }
    qkv.parts = arena_take(arena, qkv.heads * rows * size, sizeof *qkv.parts);
    qkv.collected = arena_take(arena, qkv.heads * counter_stride(rows), sizeof *qkv.collected);
    return qkv;
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    const struct attention_weights *weights = forward->block->weights;
    struct qkv_pass heads = take_buffers(forward, scratch);
    struct attention_pass *pass = &heads.attention;
    memset((void *)heads.collected, 0, heads.heads * heads.stride * sizeof *heads.collected);
    /* queries, cache = RoPE(QKV(norm(residual))) */
    const struct projection qkv = {.op = OP_QKV,
                                   .source = forward->residual,
                                   .norm = forward->block->norm,
                                   .matrices = weights->qkv,
                                   .count = weights->count,
                                   .unit_rows =
                                       qkv_unit_rows(forward->model, pass->shape->head_size),
                                   .finish = finish_qkv,
                                   .context = &heads};
    /* residual += Out(attention(queries, cache)) */
    const struct projection out = {
        .op = OP_ATTN_OUT, .source = pass->attended, .matrices = &weights->out, .count = 1};

    if (!projection_run(forward, &qkv))
        return false;
    if (workspace_may_drop_rows(forward))
        drop_rows(pass);
    return forward->count == 0 || (attend(pass) && projection_run(forward, &out));
}

static bool load_qkv(struct block *block, struct loader *loader)
{
    struct attention_weights *weights = block->weights;
    const struct layer_shape *shape = block->shape;
    const struct architecture *architecture = loader->model->shape.architecture;
    size_t q = shape->heads * shape->head_size, kv = shape->kv_heads * shape->head_size;
    struct matrix_group qkv = {"attn_qkv", 3, {"attn_q", "attn_k", "attn_v"}, .rows = {q, kv, kv}};
    if (architecture->attention_gate == GATE_BY_ELEMENT)
        qkv.rows[QKV_Q] = 2 * q;
    if (shape->shares_state) {
        qkv.count = 1;
        loader_ignore(loader, "attn_k");
        loader_ignore(loader, "attn_v");
        loader_ignore(loader, "attn_k_norm");
    } else if (architecture->value_norms && !loader_find(loader, "attn_v", "weight")) {
        qkv.count = 2;
        weights->values_from_keys = true;
    }
    for (; weights->count < qkv.count; weights->count++)
        weights->roles[weights->count] = weights->count;
    if (!loader_group(loader, &qkv, weights->qkv))
        return false;
    if (architecture->attention_gate != GATE_BY_HEAD)
        return true;
    const struct matrix_size gate = {loader->model->shape.width, .rows = shape->heads};
    weights->roles[weights->count] = QKV_GATE;
    return loader_matrix(loader, "attn_gate", gate, &weights->qkv[weights->count++]);
}

static bool load_head_norms(struct block *block, struct loader *loader)
{
    float **norms = ((struct attention_weights *)block->weights)->head_norms;
    const struct architecture *architecture = loader->model->shape.architecture;
    size_t size = block->shape->head_size;
    if (!architecture->head_norms)
        return true;
    return loader_vector(loader, "attn_q_norm", "weight", size, &norms[QKV_Q]) &&
           (block->shape->shares_state ||
            loader_vector(loader, "attn_k_norm", "weight", size, &norms[QKV_K])) &&
           (!architecture->value_norms || loader_constant(loader, 1, size, &norms[QKV_V]));
}

static bool load(struct block *block, struct loader *loader)
{
    struct attention_weights *weights = block->weights;
    const struct shape *model = &loader->model->shape;
    size_t heads = block->shape->heads, attended = heads * block->shape->head_size;
    block->input_width = size_max(model->width, attended);
    return load_qkv(block, loader) &&
           loader_matrix(loader, "attn_output",
                         (struct matrix_size){attended, .rows = model->width}, &weights->out) &&
           load_head_norms(block, loader) &&
           (!model->architecture->sinks ||
            loader_vector(loader, "attn_sinks", "weight", heads, &weights->sinks));
}

const struct block_type attention_block = {
    .weights_size = sizeof(struct attention_weights),
    .load = load,
    .measure = measure,
    .forward = run,
    .state_layout = kv_cache_layout,
    .copy_state = kv_cache_copy,
};
