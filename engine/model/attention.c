/* The attention block. The context is cut into chunks at fixed positions. Each chunk gets its own
 * softmax, and a query's chunks are merged in order, so threads do not affect the result. */
#include "engine/model/kv_cache.h"
#include "engine/model/loader.h"
#include "engine/model/workspace.h"
#include "engine/threads/partition.h"
#include "kernels/arithmetic.h"

static const size_t ITEM_PARTS_MAX = 32;
static const size_t RUN_QUERIES = 48; /* about this many share one read of a KV head */

enum qkv_matrix {
    QKV_Q,
    QKV_K,
    QKV_V,
};

struct attention_weights {
    struct matrix qkv[3], out;
    float *head_norms[3]; /* null where there is none */
};

/* Adjacent rows of one sequence, which attend together. */
struct row_run {
    size_t first, count;
};

/* Unnormalized outputs and softmax terms, for each query. */
struct softmax_results {
    float *out;
    struct softmax_part *parts;
};

/* One thread's buffers, indexed by query. */
struct attention_worker {
    uint16_t visible[HEADS_MAX], expired[HEADS_MAX];
    struct softmax_part parts[HEADS_MAX], totals[HEADS_MAX];
};

struct attention_pass {
    struct forward *forward;
    const struct layer_shape *shape;
    size_t group;    /* the query heads that share a KV head */
    float *queries;  /* [kv head][row][head of its group][head_size] */
    float *attended; /* [row][head][head_size] */
    struct row_run *runs;
    size_t run_count;
    struct attention_worker *workers;

    /* With few rows there are too few tasks for the threads, so each chunk is a unit of work. */
    struct partition parts;
    struct softmax_results chunk_results; /* [chunk][query] */
    atomic_size_t *chunks_done;           /* [task] */
};

/* The queries of one KV head, for one run of rows. */
struct attention_task {
    const struct attention_pass *pass;
    const struct worker_scratch *scratch;
    struct attention_worker *worker;
    size_t kv_head;
    struct row_run run;
    size_t first_chunk, chunks; /* that any of them sees */
};

static struct attention_pass take_buffers(struct forward *forward, struct arena *arena)
{
    const struct layer_shape *shape = forward->block->shape;
    size_t rows = forward->limits.rows;
    size_t head_bytes = shape->head_size * sizeof(float);
    size_t results =
        size_divide_up(forward->limits.context, ATTENTION_CHUNK) * FEW_ROWS * shape->heads;
    struct attention_pass pass = {forward, shape, .group = shape->heads / shape->kv_heads};
    pass.queries = arena_take(arena, rows * shape->heads, head_bytes);
    pass.attended = arena_take(arena, rows * shape->heads, head_bytes);
    pass.runs = arena_take(arena, rows, sizeof *pass.runs);
    pass.workers = arena_take(arena, pool_threads(forward->pool), sizeof *pass.workers);
    pass.chunks_done = arena_take(arena, FEW_ROWS * shape->kv_heads, sizeof *pass.chunks_done);
    pass.chunk_results.out = arena_take(arena, results, head_bytes);
    pass.chunk_results.parts = arena_take(arena, results, sizeof(struct softmax_part));
    return pass;
}

static float *queries_at(const struct attention_pass *pass, size_t kv_head, size_t row)
{
    size_t index = kv_head * pass->forward->batch->count + row;
    return pass->queries + index * pass->group * pass->shape->head_size;
}

static struct kv_head kv_head_of(const struct forward *forward, size_t row, size_t head,
                                 enum kv_side side)
{
    return (struct kv_head){&forward->rows[row].sequence->states[forward->layer], head, side};
}

/* Norms, rotates and stores `count` elements of one head of Q, K or V, from element `first` on. */
static void finish_head(const struct attention_pass *pass, enum qkv_matrix matrix, size_t row,
                        size_t head, size_t first, float *x, size_t count)
{
    const struct forward *forward = pass->forward;
    const struct layer_shape *shape = pass->shape;
    const struct attention_weights *weights = forward->block->weights;
    if (weights->head_norms[matrix])
        forward->kernels->rms_norm(x, weights->head_norms[matrix], count,
                                   forward->shape->norm_epsilon, x);
    if (matrix != QKV_V)
        rope_apply(forward->model, shape->rope, workspace_rotations(forward, shape->rope, row),
                   first, x, count);
    if (matrix == QKV_Q) {
        float *query =
            queries_at(pass, head / pass->group, row) + head % pass->group * shape->head_size;
        forward->kernels->blend(x, LOG2_E / shape->score_divisor, x, 0, count, query + first);
    } else {
        kv_cache_store(kv_head_of(forward, row, head, matrix == QKV_K ? KV_KEYS : KV_VALUES),
                       forward->kernels, forward->rows[row].position, first, x, count);
    }
}

static void finish_qkv(void *context, const struct output_tile *tile)
{
    const struct attention_pass *pass = context;
    size_t size = pass->shape->head_size;
    for (size_t done = 0; done < tile->rows;) {
        size_t head = (tile->first_row + done) / size;
        size_t first = (tile->first_row + done) % size;
        size_t count = size_min(size - first, tile->rows - done);
        for (size_t token = 0; token < tile->tokens; token++)
            finish_head(pass, tile->matrix, tile->first_token + token, head, first,
                        tile->outputs[0] + token * tile->stride + done, count);
        done += count;
    }
}

/* The first position that a row sees. */
static size_t window_start(const struct forward *forward, size_t row)
{
    size_t end = forward->rows[row].position + 1;
    return end - size_min(end, forward->block->shape->window);
}

static size_t first_chunk_of(const struct forward *forward, struct row_run run)
{
    return window_start(forward, run.first) / ATTENTION_CHUNK;
}

static size_t chunks_of(const struct forward *forward, struct row_run run)
{
    size_t last = forward->rows[run.first + run.count - 1].position / ATTENTION_CHUNK;
    return last + 1 - first_chunk_of(forward, run);
}

/* Later runs see more positions, so they are handed out first. */
static struct attention_task task_of(const struct attention_pass *pass, size_t index, size_t worker)
{
    struct row_run run = pass->runs[pass->run_count - 1 - index % pass->run_count];
    return (struct attention_task){.pass = pass,
                                   .scratch = &pass->forward->scratch[worker],
                                   .worker = &pass->workers[worker],
                                   .kv_head = index / pass->run_count,
                                   .run = run,
                                   .first_chunk = first_chunk_of(pass->forward, run),
                                   .chunks = chunks_of(pass->forward, run)};
}

/* The task's first query that sees the chunk. A run may begin before the chunk does. */
static size_t first_query(const struct attention_task *task, size_t chunk)
{
    size_t position = task->pass->forward->rows[task->run.first].position;
    size_t start = chunk * ATTENTION_CHUNK;
    return start > position ? (start - position) * task->pass->group : 0;
}

/* How many of the queries, from the first on, have a window that begins before the chunk. */
static size_t queries_begun(const struct attention_task *task, size_t chunk)
{
    size_t rows = task->run.count;
    while (rows > 0 &&
           window_start(task->pass->forward, task->run.first + rows - 1) >= chunk * ATTENTION_CHUNK)
        rows--;
    return rows * task->pass->group;
}

static void attend_chunk(const struct attention_task *task, size_t chunk,
                         struct softmax_results results)
{
    const struct forward *forward = task->pass->forward;
    const struct batch_row *row = &forward->rows[task->run.first];
    struct attention_worker *worker = task->worker;
    size_t size = task->pass->shape->head_size, group = task->pass->group;
    size_t start = chunk * ATTENTION_CHUNK;
    size_t first = first_query(task, chunk), end = queries_begun(task, chunk + 1);
    for (size_t r = first / group; r < end / group; r++) {
        size_t seen = size_min(row[r].position + 1 - start, ATTENTION_CHUNK);
        size_t expired = size_max(window_start(forward, task->run.first + r), start) - start;
        for (size_t q = r * group; q < (r + 1) * group; q++) {
            worker->visible[q] = (uint16_t)seen;
            worker->expired[q] = (uint16_t)expired;
        }
    }
    const uint16_t *sides[KV_SIDES];
    for (enum kv_side side = 0; side < KV_SIDES; side++)
        sides[side] = kv_cache_read(kv_head_of(forward, task->run.first, task->kv_head, side),
                                    forward->kernels, chunk, worker->visible[end - 1],
                                    task->scratch->expanded[side]);
    forward->kernels->attend(&(struct attention_chunk){
        .keys = sides[KV_KEYS],
        .values = sides[KV_VALUES],
        .head_size = size,
        .count = end - first,
        .queries = queries_at(task->pass, task->kv_head, task->run.first) + first * size,
        .visible = worker->visible + first,
        .out = results.out + first * size,
        .parts = results.parts + first,
        .expired = worker->expired + first,
    });
}

/* Running outputs are kept in the worker's second buffer. */
static void merge_chunk(const struct attention_task *task, size_t chunk,
                        struct softmax_results results)
{
    size_t size = task->pass->shape->head_size;
    float *running = task->scratch->outputs[1];
    struct softmax_part *totals = task->worker->totals;
    size_t begun = queries_begun(task, chunk);
    size_t fresh = queries_begun(task, chunk + 1) - begun;
    memcpy(running + begun * size, results.out + begun * size, fresh * size * sizeof *running);
    memcpy(totals + begun, results.parts + begun, fresh * sizeof *results.parts);
    for (size_t q = first_query(task, chunk); q < begun; q++) {
        struct softmax_part *total = &totals[q];
        struct softmax_part part = results.parts[q];
        bool rises = part.largest > total->largest;
        float decay = exp2_negative(-fabsf(part.largest - total->largest));
        float old_weight = rises ? decay : 1;
        float new_weight = rises ? 1 : decay;
        task->pass->forward->kernels->blend(running + q * size, old_weight, results.out + q * size,
                                            new_weight, size, running + q * size);
        total->sum = total->sum * old_weight + part.sum * new_weight;
        total->largest = rises ? part.largest : total->largest;
    }
}

static void normalize(const struct attention_task *task)
{
    const struct attention_pass *pass = task->pass;
    size_t size = pass->shape->head_size;
    for (size_t q = 0; q < task->run.count * pass->group; q++) {
        size_t row = task->run.first + q / pass->group;
        size_t head = task->kv_head * pass->group + q % pass->group;
        const float *running = task->scratch->outputs[1] + q * size;
        pass->forward->kernels->blend(running, 1 / task->worker->totals[q].sum, running, 0, size,
                                      pass->attended + (row * pass->shape->heads + head) * size);
    }
}

/* An item is a whole task. */
static void attend_task(void *context, size_t item, size_t worker)
{
    struct attention_task task = task_of(context, item, worker);
    struct softmax_results results = {task.scratch->outputs[0], task.worker->parts};
    for (size_t chunk = task.first_chunk; chunk < task.first_chunk + task.chunks; chunk++) {
        attend_chunk(&task, chunk, results);
        merge_chunk(&task, chunk, results);
    }
    normalize(&task);
}

static struct softmax_results shared_results(const struct attention_task *task, size_t part)
{
    const struct attention_pass *pass = task->pass;
    size_t head = part * pass->shape->kv_heads + task->kv_head;
    size_t query = (head * pass->forward->count + task->run.first) * pass->group;
    return (struct softmax_results){pass->chunk_results.out + query * pass->shape->head_size,
                                    pass->chunk_results.parts + query};
}

/* One chunk of a task. The thread that finishes the task's last chunk merges them all. */
static void attend_part(const struct attention_pass *pass, size_t index, size_t part, size_t worker)
{
    struct attention_task task = task_of(pass, index, worker);
    if (part >= task.chunks)
        return;
    attend_chunk(&task, task.first_chunk + part, shared_results(&task, part));
    if (atomic_fetch_add(&pass->chunks_done[index], 1) + 1 < task.chunks)
        return;
    for (part = 0; part < task.chunks; part++)
        merge_chunk(&task, task.first_chunk + part, shared_results(&task, part));
    normalize(&task);
}

/* An item is a range of parts, in the cache's memory order. */
static void attend_parts(void *context, size_t item, size_t worker)
{
    const struct attention_pass *pass = context;
    size_t tasks = pass->run_count * pass->shape->kv_heads;
    struct unit_range range = partition_item(&pass->parts, item);
    for (size_t part = range.begin; part < range.end; part++)
        attend_part(pass, part % tasks, part / tasks, worker);
}

static void find_runs(struct attention_pass *pass)
{
    size_t limit = size_max(RUN_QUERIES / pass->group, 1);
    for (size_t i = 0; i < pass->forward->count; i++) {
        const struct batch_row *row = &pass->forward->rows[i];
        if (i > 0 && row[-1].sequence == row->sequence && row[-1].position + 1 == row->position &&
            pass->runs[pass->run_count - 1].count < limit)
            pass->runs[pass->run_count - 1].count++;
        else
            pass->runs[pass->run_count++] = (struct row_run){i, 1};
    }
}

static bool attend(struct attention_pass *pass)
{
    struct forward *forward = pass->forward;
    find_runs(pass);
    struct pool_job job = {attend_task, pass, .items = pass->run_count * pass->shape->kv_heads};
    struct profile_zone zone = {.op = OP_ATTENTION};
    size_t chunks = 0;
    for (size_t i = 0; i < pass->run_count; i++) {
        struct row_run run = pass->runs[i];
        const struct batch_row *row = &forward->rows[run.first];
        size_t positions = row->position + run.count - window_start(forward, run.first);
        chunks = size_max(chunks, chunks_of(forward, run));
        zone.bytes += positions * kv_cache_position_size(forward->block, &row->sequence->config);
    }
    for (size_t row = 0; row < forward->count; row++) {
        size_t seen = forward->rows[row].position + 1 - window_start(forward, row);
        zone.operations += 4 * seen * pass->shape->heads * pass->shape->head_size;
    }
    if (forward->count <= FEW_ROWS && chunks > 1) {
        for (size_t task = 0; task < job.items; task++)
            atomic_store_explicit(&pass->chunks_done[task], 0, memory_order_relaxed);
        pass->parts =
            (struct partition){job.items * chunks, pool_threads(forward->pool), ITEM_PARTS_MAX};
        job = (struct pool_job){attend_parts, pass, .items = partition_count(&pass->parts)};
    }
    return workspace_dispatch(forward, job, zone);
}

/* In the last layer, rows that want no logits are done once their keys and values are cached. */
static void keep_logit_rows(const struct attention_pass *pass)
{
    size_t size = pass->group * pass->shape->head_size * sizeof(float);
    for (size_t row = 0, kept = 0; row < pass->forward->count; row++) {
        if (!pass->forward->rows[row].wants_logits)
            continue;
        for (size_t head = 0; kept < row && head < pass->shape->kv_heads; head++)
            memcpy(queries_at(pass, head, kept), queries_at(pass, head, row), size);
        kept++;
    }
    workspace_keep_logit_rows(pass->forward);
}

/* If heads are normed, or RoPE pairs their halves, a tile must hold whole heads. */
static size_t qkv_unit_rows(const struct model *model, size_t head_size)
{
    if (!model->rope_halves && !model->shape.architecture->head_norms)
        return ROW_UNIT;
    return head_size % ROW_UNIT == 0 ? head_size : 2 * head_size;
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    const struct attention_weights *weights = forward->block->weights;
    struct attention_pass pass = take_buffers(forward, scratch);
    /* queries, cache = RoPE(QKV(norm(residual))) */
    const struct projection qkv = {.op = OP_QKV,
                                   .source = forward->residual,
                                   .norm = forward->block->norm,
                                   .matrices = weights->qkv,
                                   .count = 3,
                                   .unit_rows =
                                       qkv_unit_rows(forward->model, pass.shape->head_size),
                                   .finish = finish_qkv,
                                   .context = &pass};
    /* residual += Out(attention(queries, cache)) */
    const struct projection out = {
        .op = OP_ATTN_OUT, .source = pass.attended, .matrices = &weights->out, .count = 1};

    if (!workspace_project(forward, &qkv))
        return false;
    if (forward->layer + 1 == forward->shape->layers)
        keep_logit_rows(&pass);
    return forward->count == 0 || (attend(&pass) && workspace_project(forward, &out));
}

static bool load(struct block *block, struct loader *loader)
{
    struct attention_weights *weights = block->weights;
    const struct shape *model = &loader->model->shape;
    size_t size = block->shape->head_size;
    size_t q = block->shape->heads * size, kv = block->shape->kv_heads * size;
    const struct matrix_group qkv = {"attn_qkv", 3, {"attn_q", "attn_k", "attn_v"}, {q, kv, kv}};
    block->input_width = size_max(model->width, q);
    return loader_group(loader, &qkv, weights->qkv) &&
           loader_matrix(loader, "attn_output", (struct matrix_size){q, .rows = model->width},
                         &weights->out) &&
           (!model->architecture->head_norms ||
            (loader_vector(loader, "attn_q_norm", "weight", size, &weights->head_norms[QKV_Q]) &&
             loader_vector(loader, "attn_k_norm", "weight", size, &weights->head_norms[QKV_K])));
}

const struct block_type attention_block = {
    sizeof(struct attention_weights), load, measure, run, kv_cache_layout, kv_cache_copy, NULL};
