#include "engine/model/attend.h"

#include "engine/model/attention_plan.h"
#include "kernels/arithmetic.h"

static const size_t ITEM_CHUNKS_MAX = 32;
static const size_t ITEM_MERGE_FLOATS = 8192; /* the least work that is worth a thread */

enum { TASK_QUERIES_MAX = HEADS_MAX + SLICE_QUERIES_MAX };

/* One thread's buffers, indexed by query. */
struct attention_worker {
    alignas(CACHE_LINE) uint16_t visible[TASK_QUERIES_MAX];
    uint16_t expired[TASK_QUERIES_MAX];
    struct softmax_part parts[TASK_QUERIES_MAX], totals[TASK_QUERIES_MAX];
};

/* The dispatches of attention. A run uses either the first alone, or the other two. */
enum attention_step {
    STEP_SLICES, /* a unit is a slice of one KV head, against all its chunks */
    STEP_CHUNKS, /* a unit is such a slice against one chunk */
    STEP_MERGE,  /* a unit is a query */
    STEP_COUNT,
};

struct run_plan {
    struct row_run run;
    size_t queries; /* of each KV head */
    size_t slice_queries, slices;
    size_t first_chunk;
    size_t first_result; /* its chunk results are [chunk][KV head][query] from here on */
    size_t units[STEP_COUNT];
};

/* Adjacent queries of one KV head. They are counted from the first query of their first row. */
struct attention_task {
    const struct attention_pass *pass;
    const struct run_plan *plan;
    const struct worker_scratch *scratch;
    struct attention_worker *worker;
    size_t kv_head;
    struct row_run run; /* their rows */
    size_t begin, end;
    size_t first_chunk, chunks; /* that any of them sees */
};

/* The most queries in a run that is split by chunk. */
static size_t chunk_queries_max(const struct forward *forward)
{
    size_t heads = forward->block->shape->heads;
    size_t most =
        size_max(FEW_ROWS * heads, attention_plan_chunk_queries(pool_teams(forward->pool)));
    return size_min(most, forward->limits.rows * heads);
}

static size_t chunk_results_max(const struct forward *forward)
{
    return size_divide_up(forward->limits.context, ATTENTION_CHUNK) * chunk_queries_max(forward);
}

struct attention_pass attend_take_buffers(struct forward *forward, struct arena *arena)
{
    const struct layer_shape *shape = forward->block->shape;
    size_t rows = forward->limits.rows;
    size_t head_bytes = shape->head_size * sizeof(float);
    size_t results = chunk_results_max(forward);
    struct attention_pass pass = {forward, shape, .group = shape->heads / shape->kv_heads};
    pass.queries = arena_take(arena, rows * shape->heads, head_bytes);
    pass.attended = arena_take(arena, rows * shape->heads, head_bytes);
    if (forward->shape->architecture->attention_gate != GATE_NONE)
        pass.gates = arena_take(arena, rows * shape->heads, head_bytes);
    pass.runs = arena_take(arena, rows, sizeof *pass.runs);
    pass.plans = arena_take(arena, rows, sizeof *pass.plans);
    pass.workers = arena_take(arena, pool_threads(forward->pool), sizeof *pass.workers);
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

/* `queries` are counted from the start of the run. */
static struct attention_task task_of(const struct attention_pass *pass, const struct run_plan *plan,
                                     size_t kv_head, struct unit_range queries, size_t worker)
{
    size_t skipped = queries.begin / pass->group;
    struct row_run run = {plan->run.first + skipped,
                          size_divide_up(queries.end, pass->group) - skipped};
    return (struct attention_task){.pass = pass,
                                   .plan = plan,
                                   .scratch = &pass->forward->scratch[worker],
                                   .worker = &pass->workers[worker],
                                   .kv_head = kv_head,
                                   .run = run,
                                   .begin = queries.begin - skipped * pass->group,
                                   .end = queries.end - skipped * pass->group,
                                   .first_chunk = first_chunk_of(pass->forward, run),
                                   .chunks = chunks_of(pass->forward, run)};
}

/* The task's first query that sees the chunk. A run may begin before the chunk does. */
static size_t first_query(const struct attention_task *task, size_t chunk)
{
    size_t position = task->pass->forward->rows[task->run.first].position;
    size_t start = chunk * ATTENTION_CHUNK;
    return start > position ? (start - position) * task->pass->group : task->begin;
}

/* One past the last query whose window begins before the chunk. */
static size_t queries_begun(const struct attention_task *task, size_t chunk)
{
    size_t rows = task->run.count;
    while (rows > 0 &&
           window_start(task->pass->forward, task->run.first + rows - 1) >= chunk * ATTENTION_CHUNK)
        rows--;
    return size_min(size_max(rows * task->pass->group, task->begin), task->end);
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
    for (size_t r = first / group; r * group < end; r++) {
        size_t seen = size_min(row[r].position + 1 - start, ATTENTION_CHUNK);
        size_t expired = size_max(window_start(forward, task->run.first + r), start) - start;
        for (size_t q = r * group; q < size_min((r + 1) * group, end); q++) {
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

/* Merges a chunk into the online softmax, whose running outputs are in the worker's second
 * buffer. */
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

/* The reciprocal of the softmax's denominator, including the sink's term if there is one. */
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
    for (size_t q = task->begin; q < task->end; q++) {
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

/* Finds the plan that holds a step's unit, and makes `unit` relative to that plan. */
static const struct run_plan *find_plan(const struct attention_pass *pass, enum attention_step step,
                                        size_t *unit)
{
    const struct run_plan *plan = pass->plans;
    for (; *unit >= plan->units[step]; plan++)
        *unit -= plan->units[step];
    return plan;
}

/* Later slices see more positions, so they are handed out first. */
static struct attention_task slice_task(const struct attention_pass *pass,
                                        const struct run_plan *plan, size_t index, size_t worker)
{
    size_t begin = (plan->slices - 1 - index % plan->slices) * plan->slice_queries;
    const struct unit_range queries = {begin, size_min(begin + plan->slice_queries, plan->queries)};
    return task_of(pass, plan, index / plan->slices, queries, worker);
}

static void attend_slices(void *context, struct unit_range range, size_t worker)
{
    for (; range.begin < range.end; range.begin++) {
        size_t unit = range.begin;
        const struct run_plan *plan = find_plan(context, STEP_SLICES, &unit);
        struct attention_task task = slice_task(context, plan, unit, worker);
        struct softmax_results results = {task.scratch->outputs[0], task.worker->parts};
        for (size_t chunk = task.first_chunk; chunk < task.first_chunk + task.chunks; chunk++) {
            attend_chunk(&task, chunk, results);
            merge_chunk(&task, chunk, results);
        }
        normalize(&task);
    }
}

static struct softmax_results stored_results(const struct attention_task *task, size_t chunk)
{
    const struct attention_pass *pass = task->pass;
    const struct run_plan *plan = task->plan;
    size_t head = (chunk - plan->first_chunk) * pass->shape->kv_heads + task->kv_head;
    size_t query = plan->first_result + head * plan->queries +
                   (task->run.first - plan->run.first) * pass->group;
    return (struct softmax_results){pass->chunk_results.out + query * pass->shape->head_size,
                                    pass->chunk_results.parts + query};
}

/* Units are in the cache's memory order. */
static void attend_chunks(void *context, struct unit_range range, size_t worker)
{
    const struct attention_pass *pass = context;
    for (; range.begin < range.end; range.begin++) {
        size_t unit = range.begin;
        const struct run_plan *plan = find_plan(pass, STEP_CHUNKS, &unit);
        size_t tasks = plan->slices * pass->shape->kv_heads;
        struct attention_task task = slice_task(pass, plan, unit % tasks, worker);
        size_t chunk = plan->first_chunk + unit / tasks;
        if (chunk >= task.first_chunk && chunk < task.first_chunk + task.chunks)
            attend_chunk(&task, chunk, stored_results(&task, chunk));
    }
}

static void merge_item(void *context, size_t item, size_t worker)
{
    const struct attention_pass *pass = context;
    size_t end = pass->merge_queries * (item + 1) / pass->merge_items;
    for (size_t at = pass->merge_queries * item / pass->merge_items, count; at < end; at += count) {
        size_t unit = at;
        const struct run_plan *plan = find_plan(pass, STEP_MERGE, &unit);
        size_t begin = unit % plan->queries;
        count = size_min(size_min(end - at, plan->queries - begin), SLICE_QUERIES_MAX);
        struct attention_task task = task_of(pass, plan, unit / plan->queries,
                                             (struct unit_range){begin, begin + count}, worker);
        for (size_t chunk = task.first_chunk; chunk < task.first_chunk + task.chunks; chunk++)
            merge_chunk(&task, chunk, stored_results(&task, chunk));
        normalize(&task);
    }
}

/* Totals over all the runs of a pass. */
struct attention_totals {
    size_t results;
    size_t units[STEP_COUNT];
    struct profile_zone zones[STEP_COUNT];
};

static struct run_plan plan_run(const struct attention_pass *pass, struct row_run run,
                                struct attention_totals *totals)
{
    const struct forward *forward = pass->forward;
    const struct batch_row *row = &forward->rows[run.first];
    size_t kv_heads = pass->shape->kv_heads, queries = run.count * pass->shape->heads;
    size_t chunks = chunks_of(forward, run);
    const struct attention_load load = {
        .teams = pool_teams(forward->pool),
        .kv_heads = kv_heads,
        .queries = run.count * pass->group,
        .positions = row->position + run.count - window_start(forward, run.first),
        .may_split_chunks = queries <= chunk_queries_max(forward) &&
                            totals->results + chunks * queries <= chunk_results_max(forward)};
    struct attention_cut cut = attention_plan_cut(&load);
    struct run_plan plan = {.run = run,
                            .queries = load.queries,
                            .slice_queries = cut.slice_queries,
                            .slices = size_divide_up(load.queries, cut.slice_queries),
                            .first_chunk = first_chunk_of(forward, run),
                            .first_result = totals->results};
    if (cut.by_chunk) {
        plan.units[STEP_CHUNKS] = chunks * kv_heads * plan.slices;
        plan.units[STEP_MERGE] = queries;
        totals->results += chunks * queries;
    } else {
        plan.units[STEP_SLICES] = kv_heads * plan.slices;
    }
    for (enum attention_step step = 0; step < STEP_COUNT; step++)
        totals->units[step] += plan.units[step];

    struct profile_zone *zone = &totals->zones[cut.by_chunk ? STEP_CHUNKS : STEP_SLICES];
    zone->bytes += load.positions * kv_cache_position_size(forward->block, &row->sequence->config);
    for (size_t i = 0; i < run.count; i++) {
        size_t seen = row[i].position + 1 - window_start(forward, run.first + i);
        zone->operations += 4 * seen * pass->shape->heads * pass->shape->head_size;
    }
    return plan;
}

bool attend(struct attention_pass *pass)
{
    struct forward *forward = pass->forward;
    struct attention_totals totals = {0};
    for (enum attention_step step = 0; step < STEP_COUNT; step++)
        totals.zones[step].op = OP_ATTENTION;
    size_t runs = workspace_find_runs(forward, pass->runs);
    for (size_t i = 0; i < runs; i++)
        pass->plans[i] = plan_run(pass, pass->runs[i], &totals);

    const struct range_job slices = {attend_slices, pass, totals.units[STEP_SLICES], 1};
    if (slices.units > 0 && !workspace_for_ranges(forward, &slices, totals.zones[STEP_SLICES]))
        return false;
    if (totals.results == 0)
        return true;
    const struct range_job chunks = {attend_chunks, pass, totals.units[STEP_CHUNKS],
                                     ITEM_CHUNKS_MAX};
    pass->merge_queries = totals.units[STEP_MERGE];
    pass->merge_items =
        size_min(size_divide_up(totals.results * pass->shape->head_size, ITEM_MERGE_FLOATS),
                 size_min(pass->merge_queries, pool_threads(forward->pool)));
    return workspace_for_ranges(forward, &chunks, totals.zones[STEP_CHUNKS]) &&
           workspace_dispatch(forward,
                              (struct pool_job){merge_item, pass, .items = pass->merge_items},
                              totals.zones[STEP_MERGE]);
}
