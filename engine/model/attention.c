/* The context is cut into chunks at fixed positions. Each chunk gets a softmax of its own, and a
 * query's chunks are merged in order, so the result is the same whichever threads computed them.
 * A window only hides positions: the cache keeps them all, so that it can go back to any. */
#include "engine/model/attention.h"

#include "engine/threads/partition.h"
#include "kernels/arithmetic.h"

static const size_t ITEM_PARTS_MAX = 32;

struct job {
    struct forward *forward;
    size_t runs;
    struct partition parts; /* every chunk of every task, where tasks are too few to share out */
};

/* The queries of one KV head, for one run of rows. */
struct task {
    const struct forward *forward;
    struct scratch *scratch;
    size_t kv_head;
    struct row_run run;
    size_t group;
    size_t queries;
    size_t first_chunk, chunks; /* that any of them sees */
};

/* Where one chunk's results for a task go. */
struct results {
    float *out;
    struct softmax_part *parts;
};

/* The first position that a row sees. */
static size_t window_start(const struct forward *forward, size_t row)
{
    size_t end = forward->rows[row].position + 1;
    return end - size_min(end, current_layer(forward)->window);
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

/* Later runs see more, so they are handed out first. */
static struct task task_of(const struct job *job, size_t index, size_t worker)
{
    const struct forward *forward = job->forward;
    struct row_run run = forward->runs[job->runs - 1 - index % job->runs];
    size_t group = shape_group(forward->shape);
    return (struct task){.forward = forward,
                         .scratch = &forward->scratch[worker],
                         .kv_head = index / job->runs,
                         .run = run,
                         .group = group,
                         .queries = run.count * group,
                         .first_chunk = first_chunk_of(forward, run),
                         .chunks = chunks_of(forward, run)};
}

/* A run may straddle a chunk's start; its queries before this one do not see the chunk. */
static size_t first_query(const struct task *task, size_t chunk)
{
    size_t position = task->forward->rows[task->run.first].position;
    size_t start = chunk * ATTENTION_CHUNK;
    return start > position ? (start - position) * task->group : 0;
}

/* How many of the queries, from the first on, have a window that begins before the chunk. */
static size_t queries_begun(const struct task *task, size_t chunk)
{
    size_t rows = task->run.count;
    while (rows > 0 &&
           window_start(task->forward, task->run.first + rows - 1) >= chunk * ATTENTION_CHUNK)
        rows--;
    return rows * task->group;
}

static void attend_chunk(const struct task *task, size_t chunk, struct results results)
{
    const struct forward *forward = task->forward;
    const struct batch_row *row = &forward->rows[task->run.first];
    struct scratch *scratch = task->scratch;
    size_t size = forward->shape->head_size;
    size_t start = chunk * ATTENTION_CHUNK;
    size_t first = first_query(task, chunk), end = queries_begun(task, chunk + 1);
    for (size_t r = first / task->group; r < end / task->group; r++) {
        size_t seen = size_min(row[r].position + 1 - start, ATTENTION_CHUNK);
        size_t expired = size_max(window_start(forward, task->run.first + r), start) - start;
        for (size_t q = r * task->group; q < (r + 1) * task->group; q++) {
            scratch->visible[q] = (uint16_t)seen;
            scratch->expired[q] = (uint16_t)expired;
        }
    }
    const uint16_t *sides[CACHE_SIDES];
    for (enum cache_side side = 0; side < CACHE_SIDES; side++)
        sides[side] = cache_read(row->cache, forward->kernels,
                                 (struct cache_lane){forward->layer, task->kv_head, side}, chunk,
                                 scratch->visible[end - 1], scratch->expanded[side]);
    forward->kernels->attend(&(struct attention_chunk){
        .keys = sides[CACHE_KEYS],
        .values = sides[CACHE_VALUES],
        .head_size = size,
        .count = end - first,
        .queries = queries_at(forward, task->kv_head, task->run.first) + first * size,
        .visible = scratch->visible + first,
        .out = results.out + first * size,
        .parts = results.parts + first,
        .expired = scratch->expired + first,
    });
}

/* Running outputs are kept in the worker's second buffer. */
static void merge_chunk(const struct task *task, size_t chunk, struct results results)
{
    size_t size = task->forward->shape->head_size;
    float *running = task->scratch->outputs[1];
    size_t begun = queries_begun(task, chunk);
    size_t fresh = queries_begun(task, chunk + 1) - begun;
    memcpy(running + begun * size, results.out + begun * size, fresh * size * sizeof *running);
    memcpy(task->scratch->totals + begun, results.parts + begun, fresh * sizeof *results.parts);
    for (size_t q = first_query(task, chunk); q < begun; q++) {
        struct softmax_part *total = &task->scratch->totals[q];
        struct softmax_part part = results.parts[q];
        bool rises = part.largest > total->largest;
        float decay = exp2_negative(-fabsf(part.largest - total->largest));
        float old_weight = rises ? decay : 1;
        float new_weight = rises ? 1 : decay;
        task->forward->kernels->blend(running + q * size, old_weight, results.out + q * size,
                                      new_weight, size, running + q * size);
        total->sum = total->sum * old_weight + part.sum * new_weight;
        total->largest = rises ? part.largest : total->largest;
    }
}

static void normalize(const struct task *task)
{
    const struct forward *forward = task->forward;
    size_t size = forward->shape->head_size;
    for (size_t q = 0; q < task->queries; q++) {
        size_t row = task->run.first + q / task->group;
        size_t head = task->kv_head * task->group + q % task->group;
        const float *running = task->scratch->outputs[1] + q * size;
        forward->kernels->blend(running, 1 / task->scratch->totals[q].sum, running, 0, size,
                                forward->attended + (row * forward->shape->heads + head) * size);
    }
}

/* An item is a whole task. */
static void attend_task(void *context, size_t item, size_t worker)
{
    struct task task = task_of(context, item, worker);
    struct results results = {task.scratch->outputs[0], task.scratch->parts};
    for (size_t chunk = task.first_chunk; chunk < task.first_chunk + task.chunks; chunk++) {
        attend_chunk(&task, chunk, results);
        merge_chunk(&task, chunk, results);
    }
    normalize(&task);
}

static struct results shared_results(const struct task *task, size_t part)
{
    const struct forward *forward = task->forward;
    size_t head = part * forward->shape->kv_heads + task->kv_head;
    size_t query = (head * forward->count + task->run.first) * task->group;
    return (struct results){forward->chunk_outputs + query * forward->shape->head_size,
                            forward->chunk_parts + query};
}

/* One chunk of a task. Whoever finishes the task's last one merges them. */
static void attend_part(const struct job *job, size_t index, size_t part, size_t worker)
{
    struct task task = task_of(job, index, worker);
    if (part >= task.chunks)
        return;
    attend_chunk(&task, task.first_chunk + part, shared_results(&task, part));
    if (atomic_fetch_add(&job->forward->chunks_done[index], 1) + 1 < task.chunks)
        return;
    for (part = 0; part < task.chunks; part++)
        merge_chunk(&task, task.first_chunk + part, shared_results(&task, part));
    normalize(&task);
}

/* An item is some parts, in the order that the cache holds them. */
static void attend_parts(void *context, size_t item, size_t worker)
{
    const struct job *job = context;
    size_t tasks = job->runs * job->forward->shape->kv_heads;
    struct unit_range range = partition_item(&job->parts, item);
    for (size_t part = range.begin; part < range.end; part++)
        attend_part(job, part % tasks, part / tasks, worker);
}

static size_t find_runs(struct forward *forward)
{
    size_t count = 0;
    size_t limit = run_rows_limit(forward->shape);
    for (size_t i = 0; i < forward->count; i++) {
        const struct batch_row *row = &forward->rows[i];
        if (i > 0 && row[-1].cache == row->cache && row[-1].position + 1 == row->position &&
            forward->runs[count - 1].count < limit)
            forward->runs[count - 1].count++;
        else
            forward->runs[count++] = (struct row_run){i, 1};
    }
    return count;
}

bool attention_run(struct forward *forward)
{
    const struct shape *shape = forward->shape;
    struct job job = {.forward = forward, .runs = find_runs(forward)};
    struct step step = {.op = OP_ATTENTION,
                        .run = attend_task,
                        .context = &job,
                        .items = job.runs * shape->kv_heads};
    size_t chunks = 0;
    for (size_t i = 0; i < job.runs; i++) {
        struct row_run run = forward->runs[i];
        const struct batch_row *row = &forward->rows[run.first];
        size_t positions = row->position + run.count - window_start(forward, run.first);
        chunks = size_max(chunks, chunks_of(forward, run));
        step.bytes += positions * cache_position_size(row->cache);
    }
    for (size_t row = 0; row < forward->count; row++) {
        size_t seen = forward->rows[row].position + 1 - window_start(forward, row);
        step.operations += 4 * seen * shape->heads * shape->head_size;
    }
    if (forward->count <= FEW_ROWS && chunks > 1) {
        for (size_t task = 0; task < step.items; task++)
            atomic_store_explicit(&forward->chunks_done[task], 0, memory_order_relaxed);
        job.parts =
            (struct partition){step.items * chunks, pool_threads(forward->pool), ITEM_PARTS_MAX};
        step.run = attend_parts;
        step.items = partition_count(&job.parts);
    }
    return workspace_dispatch(forward, step);
}
