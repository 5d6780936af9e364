#include "engine/bench/microbench.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/base/quota.h"
#include "engine/base/text.h"
#include "engine/model/arena.h"
#include "kernels/blas.h"

/* The shapes are those of Llama 3.1 8B. */
enum {
    COLUMNS = 4096,
    HEAD_SIZE = 128,
    GROUP_HEADS = 4,
    FEW_TOKENS_ROWS = 1024, /* in one call, as the forward pass would ask for */
    MANY_TOKENS_ROWS = 256,
    PROBE_SIZE = 4 << 20,
    PROBE_UNIT = 64 << 10,
};

static const size_t LEAST_SHARE = (size_t)FEW_TOKENS_ROWS * COLUMNS * sizeof(float);
static const double RUN_SECONDS = 0.04;

/* What one thread works on. */
struct bench_worker {
    alignas(CACHE_LINE) uint8_t *weights;
    size_t next; /* the offset of the least recently read */
    float *floats;
    struct activation_group *groups;
    float *out;
    float *panel;
    uint16_t *expanded; /* a chunk of keys and one of values */
    uint32_t checksum;
    double bytes, operations, cpu_seconds;
};

struct testbed {
    struct pool *pool;
    struct testbed_limits limits;
    struct arena arena;
    struct bench_worker *workers;
    size_t share; /* of the weights, for each worker */
    const struct microbench *microbench;
    size_t way; /* to read memory */
    double deadline;
};

static bool is_stopped(const struct testbed *testbed)
{
    return testbed->limits.stopped && testbed->limits.stopped(testbed->limits.context);
}

static const uint8_t *next_weights(const struct testbed *testbed, struct bench_worker *worker,
                                   size_t size)
{
    if (worker->next + size > testbed->share)
        worker->next = 0;
    worker->next += size;
    return worker->weights + worker->next - size;
}

static void run_matmul(const struct testbed *testbed, struct bench_worker *worker)
{
    const struct microbench *microbench = testbed->microbench;
    size_t rows = microbench->tokens < TOKEN_BLOCK / 4 ? FEW_TOKENS_ROWS : MANY_TOKENS_ROWS;
    size_t size = rows * quant_size(microbench->format, COLUMNS);
    const struct matmul_args args = {
        .format = microbench->format,
        .weights = next_weights(testbed, worker, size),
        .rows = rows,
        .columns = COLUMNS,
        .tokens = microbench->tokens,
        .groups = worker->groups,
        .floats = worker->floats,
        .out = worker->out,
        .out_stride = rows,
        .group_stride = microbench->tokens,
    };
    if (microbench->kind == MICROBENCH_BLAS)
        blas_matmul(microbench->kernels, &args, worker->panel);
    else
        microbench->kernels->matmul(&args);
    worker->bytes += (double)size;
    worker->operations += 2.0 * (double)(rows * COLUMNS * microbench->tokens);
}

/* The baseline reads keys and values as rows of floats. */
static void attend_plainly(const float *query, const float *keys, const float *values, float *out)
{
    float scores[ATTENTION_CHUNK];
    float largest = -INFINITY;
    for (size_t position = 0; position < ATTENTION_CHUNK; position++) {
        float score = 0;
        for (size_t i = 0; i < HEAD_SIZE; i++)
            score += query[i] * keys[position * HEAD_SIZE + i];
        scores[position] = score;
        largest = score > largest ? score : largest;
    }
    float sum = 0;
    for (size_t position = 0; position < ATTENTION_CHUNK; position++)
        sum += scores[position] = expf(scores[position] - largest);
    memset(out, 0, HEAD_SIZE * sizeof *out);
    for (size_t position = 0; position < ATTENTION_CHUNK; position++) {
        for (size_t i = 0; i < HEAD_SIZE; i++)
            out[i] += scores[position] / sum * values[position * HEAD_SIZE + i];
    }
}

static void run_attention(const struct testbed *testbed, struct bench_worker *worker)
{
    const struct microbench *microbench = testbed->microbench;
    const size_t elements = (size_t)ATTENTION_CHUNK * HEAD_SIZE;
    size_t queries = microbench->tokens * GROUP_HEADS;
    size_t size = quant_size(microbench->format, elements);
    if (microbench->footprint > 0)
        worker->next = 0;
    struct cached_chunk sides[2];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const uint8_t *chunk = next_weights(testbed, worker, size);
        sides[i] = (struct cached_chunk){
            chunk, quant_is_float(microbench->format) ? NULL : (const void *)(chunk + elements),
            worker->expanded + i * elements};
    }
    if (microbench->kind == MICROBENCH_ATTENTION) {
        uint16_t visible[TOKEN_BLOCK * GROUP_HEADS];
        struct softmax_part parts[TOKEN_BLOCK * GROUP_HEADS];
        for (size_t q = 0; q < queries; q++)
            visible[q] = ATTENTION_CHUNK;
        microbench->kernels->attend(&(struct attention_chunk){sides[0], sides[1], HEAD_SIZE,
                                                              queries, worker->floats, visible,
                                                              worker->out, parts, NULL});
    } else {
        for (size_t q = 0; q < queries; q++)
            attend_plainly(worker->floats + q * HEAD_SIZE, sides[0].elements, sides[1].elements,
                           worker->out + q * HEAD_SIZE);
    }
    worker->bytes += 2.0 * (double)size;
    worker->operations += 4.0 * (double)(queries * elements);
}

static void run_memory(const struct testbed *testbed, struct bench_worker *worker)
{
    const struct microbench *microbench = testbed->microbench;
    size_t size = PROBE_SIZE;
    if (microbench->footprint > 0) {
        size_t own =
            size_round_up(microbench->footprint / pool_threads(testbed->pool) + 1, PROBE_UNIT);
        size = size_min(own, testbed->share);
        worker->next = 0;
    }
    worker->bytes += (double)microbench->kernels->probe_memory(
        next_weights(testbed, worker, size), size, testbed->way, &worker->checksum);
}

static void run_once(const struct testbed *testbed, struct bench_worker *worker)
{
    const struct kernels *kernels = testbed->microbench->kernels;
    switch (testbed->microbench->kind) {
    case MICROBENCH_MEMORY:
        run_memory(testbed, worker);
        break;
    case MICROBENCH_INTEGERS:
        worker->operations +=
            (double)kernels->probe_integers(worker->groups, 4096, &worker->checksum);
        break;
    case MICROBENCH_FLOATS:
        worker->operations += (double)kernels->probe_floats(16384, &worker->checksum);
        break;
    case MICROBENCH_MATMUL:
    case MICROBENCH_BLAS:
        run_matmul(testbed, worker);
        break;
    case MICROBENCH_ATTENTION:
    case MICROBENCH_PLAIN_ATTENTION:
        run_attention(testbed, worker);
        break;
    }
}

static double thread_cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static void run_worker(void *context, size_t item, size_t thread UNUSED)
{
    const struct testbed *testbed = context;
    double used = thread_cpu_seconds();
    while (clock_seconds() < testbed->deadline && !is_stopped(testbed))
        run_once(testbed, &testbed->workers[item]);
    testbed->workers[item].cpu_seconds = thread_cpu_seconds() - used;
}

static struct rate run_all(struct testbed *testbed)
{
    size_t threads = pool_threads(testbed->pool);
    double began = clock_seconds();
    testbed->deadline = began + testbed->limits.run_seconds;
    pool_run(testbed->pool,
             &(struct pool_job){.run = run_worker, .context = testbed, .items = threads});
    double seconds = clock_seconds() - began;
    struct rate rate = {0};
    for (struct bench_worker *s = testbed->workers; s < testbed->workers + threads; s++) {
        rate.bytes_per_second += s->bytes / seconds;
        rate.operations_per_second += s->operations / seconds;
        rate.cpu_share += s->cpu_seconds / seconds / (double)threads;
        s->bytes = s->operations = 0;
    }
    return rate;
}

struct rate testbed_measure(struct testbed *testbed, const struct microbench *microbench,
                            size_t runs)
{
    size_t ways = microbench->kind == MICROBENCH_MEMORY ? MEMORY_PROBE_WAYS : 1;
    struct rate best = {0};
    testbed->microbench = microbench;
    for (size_t run = 0; run < runs; run++) {
        for (testbed->way = 0; testbed->way < ways; testbed->way++)
            best = rate_higher(best, run_all(testbed));
    }
    return best;
}

/* Bytes from 0x30 to 0x3F are ordinary numbers in every format, at any offset. */
static void fill_worker(void *context, size_t item, size_t thread UNUSED)
{
    const struct testbed *testbed = context;
    struct bench_worker *worker = &testbed->workers[item];
    uint64_t noise = item;
    for (size_t at = 0; at < testbed->share; at += sizeof noise) {
        if (at % PROBE_UNIT == 0 && is_stopped(testbed))
            return;
        noise = noise * 6364136223846793005U + 1442695040888963407U;
        uint64_t bytes = (noise >> 4 & 0x0F0F0F0F0F0F0F0FU) | 0x3030303030303030U;
        memcpy(worker->weights + at, &bytes, sizeof bytes);
    }
    size_t count = (size_t)TOKEN_BLOCK * COLUMNS;
    for (size_t i = 0; i < count; i++)
        worker->floats[i] = ((float)worker->weights[i] - 0x38) / 64;
    kernels_portable.quantize(worker->floats, count, worker->groups, 1);
}

static void take_memory(struct testbed *testbed)
{
    struct arena *arena = &testbed->arena;
    size_t inputs = (size_t)TOKEN_BLOCK * COLUMNS;
    testbed->workers = arena_take(arena, pool_threads(testbed->pool), sizeof(struct bench_worker));
    for (size_t i = 0; i < pool_threads(testbed->pool); i++) {
        struct bench_worker worker = {.weights = arena_take(arena, testbed->share, 1)};
        worker.floats = arena_take(arena, inputs, sizeof(float));
        worker.groups = arena_take(arena, inputs / QUANT_GROUP, sizeof *worker.groups);
        worker.out = arena_take(arena, TOKEN_BLOCK, FEW_TOKENS_ROWS * sizeof(float));
        worker.panel = arena_take(arena, BLAS_PANEL, BLAS_PANEL * sizeof(float));
        worker.expanded =
            arena_take(arena, (size_t)2 * ATTENTION_CHUNK, HEAD_SIZE * sizeof(uint16_t));
        if (testbed->workers)
            testbed->workers[i] = worker;
    }
}

struct testbed *testbed_create_within(struct pool *pool, struct testbed_limits limits,
                                      struct error *error)
{
    struct testbed *testbed = malloc(sizeof *testbed);
    if (!testbed)
        return FAIL_NULL_MEMORY(error);
    size_t share = size_round_up(limits.bytes / pool_threads(pool), PROBE_SIZE);
    *testbed = (struct testbed){.pool = pool, .limits = limits, .share = share};
    take_memory(testbed);
    if (!arena_reserve(&testbed->arena, true, "the benchmark", error)) {
        free(testbed);
        return NULL;
    }
    take_memory(testbed);
    pool_run(pool, &(struct pool_job){
                       .run = fill_worker, .context = testbed, .items = pool_threads(pool)});
    return testbed;
}

struct testbed *testbed_create(struct pool *pool, struct error *error)
{
    size_t bytes = size_round_up(TESTBED_BYTES, pool_threads(pool) * LEAST_SHARE);
    size_t needed = bytes + blas_address_space(pool_threads(pool));
    if (needed > quota_headroom().reservable)
        return FAIL_NULL(error,
                         "the benchmark needs %s of address space; raise ulimit -v, or lower -t",
                         text_of_size(needed).text);
    blas_prepare();
    return testbed_create_within(
        pool, (struct testbed_limits){.bytes = bytes, .run_seconds = RUN_SECONDS}, error);
}

void testbed_destroy(struct testbed *testbed)
{
    if (testbed)
        arena_release(&testbed->arena);
    free(testbed);
}
