#include "app/bench/model_bench.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/base/console.h"
#include "app/hub/locate.h"
#include "app/options/model_choice.h"
#include "app/report/comparison.h"
#include "engine/base/clock.h"
#include "engine/base/quota.h"
#include "engine/bench/cpu_wait.h"
#include "engine/bench/microbench.h"
#include "engine/bench/throughput.h"
#include "engine/import/model_open.h"
#include "engine/threads/topology.h"

/* Enough to touch every weight, and every buffer whose size does not depend on the batch. */
static const size_t WARMUP_TOKENS = 32;

/* Keeping more variants loaded would hold too many idle threads and descriptors. */
static const size_t KEPT_OPEN_MAX = 16;

static const struct column columns[] = {
    {"model_filename", NULL, 0, CELL_TEXT},
    {NULL, "model", -30, CELL_TEXT},
    {"model_type", "format", -7, CELL_TEXT},
    {"isa", "isa", -8, CELL_TEXT},
    {"n_threads", "threads", 7, CELL_COUNT},
    {"n_batch", "batch", 5, CELL_COUNT},
    {"type_k", NULL, 0, CELL_TEXT},
    {"type_v", NULL, 0, CELL_TEXT},
    {"n_prompt", NULL, 0, CELL_COUNT},
    {"n_gen", NULL, 0, CELL_COUNT},
    {"n_depth", NULL, 0, CELL_COUNT},
    {NULL, "test", 14, CELL_TEXT},
    {"avg_ts", "tok/s", 9, CELL_NUMBER},
    {"stddev_ts", "±", 7, CELL_NUMBER},
    {"bandwidth_gb_per_second", "GB/s", 6, CELL_NUMBER},
    {"of_bandwidth", "of it", 5, CELL_NUMBER},
    {"n_repetitions", NULL, 0, CELL_COUNT},
    {"cpu_wait", NULL, 0, CELL_NUMBER},
    {"unix_time_ms", NULL, 0, CELL_COUNT},
    {"format_version", NULL, 0, CELL_COUNT},
    {"ratio", NULL, 0, CELL_NUMBER},
    {"noise", NULL, 0, CELL_NUMBER},
    {"verdict", NULL, 0, CELL_TEXT},
    {NULL, "change and noise", -26, CELL_TEXT},
};

enum {
    BANDWIDTH_COLUMN = 14, /* and the next, which --bandwidth adds */
    CHANGE_COLUMNS = 4,    /* the last columns, shown only if there is a comparison */
};

/* One test's repetitions on one variant. */
struct test_result {
    struct sample_moments rate; /* in tokens a second */
    struct sample_moments bandwidth, cpu_wait;
    struct sample_moments log_ratio; /* to the first variant's rate in the same round */
    uint64_t time_ms;
};

/* A model with a batch size and a number of threads. */
struct bench_variant {
    const char *model;
    struct engine_config config;
    const char *format, *isa;
    size_t threads;
    uint64_t token_bytes;
    struct runner *runner;   /* null while it is closed */
    struct testbed *testbed; /* likewise; always null without --bandwidth */
    double latest_rate;
    struct test_result *results; /* [test] */
};

struct model_bench {
    const struct bench_options *options;
    char *paths[OPTION_LIST_MAX];
    struct bench_variant *variants;
    size_t variant_count;
    uint64_t bytes; /* the memory needed to keep all variants open */
    bool keeps_open;
    struct throughput_test tests[OPTION_LIST_MAX * OPTION_LIST_MAX * 2];
    size_t test_count;
    struct comparison baseline; /* has no runs without --baseline */
    struct column columns[COUNT_OF(columns)];
    struct table table;
};

static size_t largest(const struct number_list *list)
{
    size_t found = 0;
    for (size_t i = 0; i < list->count; i++)
        found = size_max(found, list->values[i]);
    return found;
}

static void list_tests(struct model_bench *bench)
{
    const struct bench_options *options = bench->options;
    for (size_t d = 0; d < options->depths.count; d++) {
        size_t depth = options->depths.values[d];
        for (size_t i = 0; i < options->prompts.count; i++)
            if (options->prompts.values[i] > 0)
                bench->tests[bench->test_count++] =
                    (struct throughput_test){depth, options->prompts.values[i], 0};
        for (size_t i = 0; i < options->generations.count; i++)
            if (options->generations.values[i] > 0)
                bench->tests[bench->test_count++] =
                    (struct throughput_test){depth, 0, options->generations.values[i]};
    }
}

/* Reads only the model's header. Its weights count twice, since they may be copied. */
static bool add_variant(struct model_bench *bench, const char *model, struct engine_config config,
                        struct error *error)
{
    struct runner *runner = runner_load(&config, NULL, error);
    if (!runner)
        return false;
    struct bench_variant variant = {model,
                                    config,
                                    model_file_format_name(runner->file),
                                    runner->isa->name,
                                    pool_threads(runner->pool),
                                    runner->model->token_bytes,
                                    .results = calloc(bench->test_count, sizeof *variant.results)};
    bench->bytes += 2 * runner->model->weight_bytes +
                    sequence_size(runner->model, runner_sequence_config(&config, config.context)) +
                    (bench->options->bandwidth ? TESTBED_BYTES : 0);
    runner_close(runner);
    if (variant.results)
        bench->variants[bench->variant_count++] = variant;
    return variant.results || FAIL_MEMORY(error);
}

static bool list_variants(struct model_bench *bench, const struct model_choice *choice,
                          struct error *error)
{
    const struct bench_options *options = bench->options;
    size_t per_model = options->batches.count * options->threads.count;
    bench->variants = calloc(options->models.count * per_model, sizeof *bench->variants);
    if (!bench->variants)
        return FAIL_MEMORY(error);
    struct engine_config config = model_choice_config(choice);
    config.context = largest(&options->depths) +
                     size_max(largest(&options->prompts), largest(&options->generations));
    for (size_t m = 0; m < options->models.count; m++) {
        const char *model = options->models.values[m];
        config.model_path = bench->paths[m] =
            locate_runnable(model, model_choice_quant(choice), error);
        for (size_t i = 0; i < per_model; i++) {
            config.batch = options->batches.values[i / options->threads.count];
            config.threads = options->threads.values[i % options->threads.count];
            if (!config.model_path || !add_variant(bench, model, config, error))
                return false;
        }
    }
    return true;
}

static void close_variant(struct bench_variant *variant)
{
    testbed_destroy(variant->testbed);
    runner_close(variant->runner);
    variant->testbed = NULL;
    variant->runner = NULL;
}

/* In bytes a second. Uses the CPU's best ISA, since the portable kernels have no probe. */
static double measure_bandwidth(struct testbed *testbed)
{
    const struct microbench read = {MICROBENCH_MEMORY,
                                    .kernels = instruction_set_find(NULL)->kernels};
    return testbed && read.kernels->probe_memory
               ? testbed_measure(testbed, &read, 1).bytes_per_second
               : 0;
}

static bool time_test(struct bench_variant *variant, struct throughput_test test, bool warms_up,
                      struct test_result *result, struct error *error)
{
    struct runner *runner = variant->runner;
    struct throughput_test warmup = {test.depth, size_min(test.prompt, WARMUP_TOKENS),
                                     size_min(test.generated, 1)};
    if (warms_up && !throughput_measure(runner, warmup, &variant->latest_rate, error))
        return false;
    moments_add(&result->bandwidth, test.generated > 0 ? measure_bandwidth(variant->testbed) : 0);
    struct cpu_wait before;
    cpu_wait_read(&before);
    if (!throughput_measure(runner, test, &variant->latest_rate, error))
        return false;
    bool oversubscribed = variant->threads > pool_usable_cores(runner->pool);
    moments_add(&result->cpu_wait, cpu_wait_since(&before, oversubscribed));
    moments_add(&result->rate, variant->latest_rate);
    result->time_ms = clock_unix_milliseconds();
    return true;
}

/* Restores the caller's affinity mask afterwards, since the next pool is sized from it. */
static bool run_variant(const struct model_bench *bench, struct bench_variant *variant, size_t test,
                        struct error *error)
{
    if (!variant->runner)
        variant->runner = runner_open(&variant->config, 1, error);
    if (!variant->runner)
        return false;
    struct pool *pool = variant->runner->pool;
    pool_bind_caller(pool);
    if (bench->options->bandwidth && !variant->testbed &&
        !(variant->testbed = testbed_create(pool, error)))
        return false;
    struct test_result *result = &variant->results[test];
    bool is_cold = result->rate.count == 0 || bench->variant_count > 1;
    bool ran = time_test(variant, bench->tests[test], is_cold && !bench->options->no_warmup, result,
                         error);
    topology_unbind_thread(pool_topology(pool));
    if (!bench->keeps_open)
        close_variant(variant);
    return ran;
}

/* Rounds run the variants forwards and backwards in turn, so that drift affects all equally. */
static bool run_test(struct model_bench *bench, size_t test, struct error *error)
{
    size_t count = bench->variant_count, rounds = bench->options->repetitions;
    bool ran = true;
    for (size_t round = 0; ran && round < rounds; round++) {
        if (count > 1)
            console_progress("test %zu of %zu, round %zu of %zu", test + 1, bench->test_count,
                             round + 1, rounds);
        for (size_t i = 0; ran && i < count; i++)
            ran = run_variant(bench, &bench->variants[round % 2 ? count - 1 - i : i], test, error);
        for (size_t i = 1; ran && i < count; i++)
            moments_add(&bench->variants[i].results[test].log_ratio,
                        log(bench->variants[i].latest_rate / bench->variants->latest_rate));
    }
    if (count > 1)
        console_progress_end();
    return ran;
}

static struct speed_change change_of(const struct model_bench *bench, const struct bench_case *what,
                                     const struct test_result *result)
{
    if (bench->baseline.count == 0)
        return change_of_rounds(result->log_ratio);
    const struct bench_row *saved = bench_results_match(&bench->baseline.runs->bench, what);
    struct speed_series series = {0};
    speed_series_add(&series, (struct measurement){result->rate.mean,
                                                   moments_error(result->rate) / result->rate.mean,
                                                   result->rate.count, result->cpu_wait.mean,
                                                   result->time_ms});
    return saved ? change_between(&saved->speed, &series) : (struct speed_change){0};
}

static void print_row(struct model_bench *bench, const struct bench_variant *variant, size_t index)
{
    const struct test_result *result = &variant->results[index];
    struct throughput_test test = bench->tests[index];
    struct bench_case what = {"",          variant->threads, variant->config.batch,
                              test.prompt, test.generated,   test.depth};
    snprintf(what.model, sizeof what.model, "%s", variant->model);
    struct bench_test_name name = bench_test_name(&what);
    struct speed_change change = change_of(bench, &what, result);
    struct change_text described = change_describe(change);
    bool lacks_baseline = change.ratio == 0 && bench->baseline.count > 0;
    double bytes_per_second = result->rate.mean * (double)variant->token_bytes;
    const union cell cells[COUNT_OF(columns)] = {
        {.text = variant->model},
        {.text = *basename(variant->model) ? basename(variant->model) : variant->model},
        {.text = variant->format},
        {.text = variant->isa},
        {.count = variant->threads},
        {.count = variant->config.batch},
        {.text = cache_type_name(variant->config.key_type)},
        {.text = cache_type_name(variant->config.value_type)},
        {.count = test.prompt},
        {.count = test.generated},
        {.count = test.depth},
        {.text = name.text},
        {.number = result->rate.mean},
        {.number = moments_deviation(result->rate)},
        {.number = result->bandwidth.mean * 1e-9},
        {.number = ratio(bytes_per_second, result->bandwidth.mean)},
        {.count = result->rate.count},
        {.number = result->cpu_wait.mean},
        {.count = result->time_ms},
        {.count = BENCH_FILE_VERSION},
        {.number = change.ratio},
        {.number = change_noise(change)},
        {.text = change.ratio > 0 ? verdict_name(change.verdict) : ""},
        {.text = lacks_baseline ? "no baseline" : described.text},
    };
    table_add(&bench->table, cells);
}

static void begin_table(struct model_bench *bench)
{
    memcpy(bench->columns, columns, sizeof columns);
    if (!bench->options->bandwidth)
        bench->columns[BANDWIDTH_COLUMN] = bench->columns[BANDWIDTH_COLUMN + 1] =
            (struct column){0};
    bool compares = bench->variant_count > 1 || bench->baseline.count > 0;
    bench->table =
        (struct table){.format = bench->options->output,
                       .columns = bench->columns,
                       .column_count = COUNT_OF(columns) - (compares ? 0 : CHANGE_COLUMNS)};
}

static void warn_if_busy(const struct model_bench *bench)
{
    struct sample_moments waits = {0};
    for (size_t i = 0; i < bench->variant_count; i++)
        for (size_t test = 0; test < bench->test_count; test++)
            moments_add(&waits, bench->variants[i].results[test].cpu_wait.mean);
    if (waits.mean > CPU_WAIT_BUSY)
        console_note("the machine was busy: threads waited for a CPU %.0f%% of the time",
                     waits.mean * 100);
}

/* A table shows each test's rows together, as soon as they are known. CSV and JSON keep each
 * variant's rows together, so they print only the first variant's before the end. */
static bool run_tests(struct model_bench *bench, struct error *error)
{
    struct headroom headroom = quota_headroom();
    bench->keeps_open = bench->variant_count == 1 ||
                        (bench->variant_count <= KEPT_OPEN_MAX &&
                         bench->bytes < size_min(headroom.resident, headroom.reservable) / 2);
    begin_table(bench);
    size_t early = bench->table.format == TABLE_MARKDOWN ? bench->variant_count : 1;
    size_t done = 0;
    for (; done < bench->test_count && run_test(bench, done, error); done++)
        for (size_t i = 0; i < early; i++)
            print_row(bench, &bench->variants[i], done);
    for (size_t i = early; i < bench->variant_count; i++)
        for (size_t test = 0; test < done; test++)
            print_row(bench, &bench->variants[i], test);
    table_end(&bench->table);
    return done == bench->test_count;
}

static bool read_baseline(struct model_bench *bench, struct error *error)
{
    char *path = (char *)bench->options->baseline;
    if (!path)
        return true;
    return (comparison_read(&bench->baseline, &path, 1, error) &&
            (comparison_is_of_bench(&bench->baseline) ||
             FAIL(error, "%s is a profile, not the output of `vitro bench -o json`", path))) ||
           FAIL_IN(error, "--baseline");
}

static void model_bench_free(struct model_bench *bench)
{
    for (size_t i = 0; i < bench->variant_count; i++) {
        close_variant(&bench->variants[i]);
        free(bench->variants[i].results);
    }
    free(bench->variants);
    for (size_t i = 0; i < COUNT_OF(bench->paths); i++)
        free(bench->paths[i]);
    comparison_free(&bench->baseline);
}

static bool run_variants(struct model_bench *bench, const struct model_choice *choice,
                         struct error *error)
{
    struct error listing_error;
    bool listed = list_variants(bench, choice, &listing_error);
    if (bench->variant_count > 0 && !run_tests(bench, error))
        return false;
    if (listed)
        warn_if_busy(bench);
    else
        *error = listing_error;
    return listed;
}

bool model_bench_run(const struct model_choice *choice, const struct bench_options *options,
                     struct error *error)
{
    struct model_bench bench = {.options = options};
    list_tests(&bench);
    assert(bench.test_count > 0);
    bool ran = read_baseline(&bench, error) && run_variants(&bench, choice, error);
    model_bench_free(&bench);
    return ran;
}
