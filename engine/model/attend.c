#include "engine/model/attend.h"

#include "kernels/arithmetic.h"

static const size_t ITEM_PARTS_MAX = 32;
static const size_t RUN_QUERIES = 48; /* about this many share one read of a KV head */

/* One thread's buffers, indexed by query. */
struct attention_worker {
    uint16_t visible[HEADS_MAX], expired[HEADS_MAX];
    struct softmax_part parts[HEADS_MAX], totals[HEADS_MAX];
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

struct attention_pass attend_take_buffers(struct forward *forward, struct arena *arena)
{
    const struct layer_shape *shape = forward->block->shape;
    size_t rows = forward->limits.rows;
    size_t head_bytes = shape->head_size * sizeof(float);
    size_t results =
        size_divide_up(forward->limits.context, ATTENTION_CHUNK) * FEW_ROWS * shape->heads;
    struct attention_pass pass = {forward, shape, .group = shape->heads / shape->kv_heads};
    pass.queries = arena_take(arena, rows * shape->heads, head_bytes);
    pass.attended = arena_take(arena, rows * shape->heads, head_bytes);
    if (forward->shape->architecture->attention_gate != GATE_NONE)
        pass.gates = arena_take(arena, rows * shape->heads, head_bytes);
    pass.runs = arena_take(arena, rows, sizeof *pass.runs);
    pass.workers = arena_take(arena, pool_threads(forward->pool), sizeof *pass.workers);
    pass.chunks_done = arena_take(arena, FEW_ROWS * shape->kv_heads, sizeof *pass.chunks_done);
    pass.chunk_results.out = arena_take(arena, results, head_bytes);
    pass.chunk_results.parts = arena_take(arena, results, sizeof(struct softmax_part));
    return pass;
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
    struct cached_chunk sides[KV_SIDES];
    for (enum kv_side side = 0; side < KV_SIDES; side++)
        sides[side] = kv_cache_chunk(kv_head_of(forward, task->run.first, task->kv_head, side),
                                     chunk, task->scratch->expanded[side]);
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

/* One over the softmax's sum, which a sink joins. */
static float normalizer(const struct attention_pass *pass, size_t head, struct softmax_part total)
{
    if (!pass->sinks)
        return 1 / total.sum;
    float sink = pass->sinks[head] * LOG2_E;
    float decay = exp2_negative(-fabsf(sink - total.largest));
    return sink > total.largest ? decay / (total.sum * decay + 1) : 1 / (total.sum + decay);
}

static void normalize(const struct attention_task *task)
{
    const struct attention_pass *pass = task->pass;
    const struct kernels *kernels = pass->forward->kernels;
    size_t size = pass->shape->head_size;
    for (size_t q = 0; q < task->run.count * pass->group; q++) {
        size_t row = task->run.first + q / pass->group;
        size_t head = task->kv_head * pass->group + q % pass->group;
        const float *running = task->scratch->outputs[1] + q * size;
        float *out = pass->attended + (row * pass->shape->heads + head) * size;
        kernels->blend(running, normalizer(pass, head, task->worker->totals[q]), running, 0, size,
                       out);
        if (pass->gates)
            kernels->sigmoid_gate(out, gates_at(pass, row, head), size);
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

bool attend(struct attention_pass *pass)
{
    struct forward *forward = pass->forward;
    pass->run_count =
        workspace_find_runs(forward, size_max(RUN_QUERIES / pass->group, 1), pass->runs);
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
