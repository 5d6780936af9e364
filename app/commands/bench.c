/* vitro bench: times whole models for every combination of the lists, with llama-bench's names for
 * the fields; or times each kernel alone, beside the machine's ceilings. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/base/table.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "engine/bench/kernel_bench.h"
#include "engine/bench/throughput.h"
#include "engine/import/model_open.h"

/* Enough to touch every weight, and every buffer that a batch's size does not multiply. */
static const size_t WARMUP_TOKENS = 32;

static const struct column model_columns[] = {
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
};

enum { BANDWIDTH_COLUMNS = 2 }; /* the last, which --bandwidth adds */

/* Means over the repetitions of a test. */
struct test_result {
    double rate, deviation; /* in tokens a second */
    double bandwidth, of_bandwidth;
};

struct model_run {
    const struct bench_options *bench;
    const char *model;
    struct engine_config config;
    struct runner *runner;
    struct testbed *testbed; /* null without --bandwidth */
    struct table table;
};

static void add_model_row(struct model_run *run, struct throughput_test test,
                          struct test_result result)
{
    char name[64];
    int length = snprintf(name, sizeof name, "%s%zu", test.prompt ? "pp" : "tg",
                          test.prompt + test.generated);
    if (test.depth > 0)
        snprintf(name + length, sizeof name - (size_t)length, " @ d%zu", test.depth);
    const union cell cells[COUNT_OF(model_columns)] = {
        {.text = run->model},
        {.text = *basename(run->model) ? basename(run->model) : run->model},
        {.text = model_file_format_name(run->runner->file)},
        {.text = run->runner->isa->name},
        {.count = pool_threads(run->runner->pool)},
        {.count = run->config.batch},
        {.text = cache_type_name(run->config.key_type)},
        {.text = cache_type_name(run->config.value_type)},
        {.count = test.prompt},
        {.count = test.generated},
        {.count = test.depth},
        {.text = name},
        {.number = result.rate},
        {.number = result.deviation},
        {.number = result.bandwidth * 1e-9},
        {.number = result.of_bandwidth},
    };
    table_add(&run->table, cells);
}

/* In bytes a second. The portable kernels have no probe, so it is always the CPU's best set's. */
static double measure_bandwidth(const struct model_run *run)
{
    const struct microbench read = {MICROBENCH_MEMORY,
                                    .kernels = instruction_set_find(NULL)->kernels};
    return run->testbed && read.kernels->probe_memory
               ? testbed_measure(run->testbed, &read, 1).bytes_per_second
               : 0;
}

static bool run_test(struct model_run *run, struct throughput_test test, struct error *error)
{
    if (test.prompt + test.generated == 0)
        return true;
    double rate = 0;
    struct throughput_test warmup = {test.depth, size_min(test.prompt, WARMUP_TOKENS),
                                     size_min(test.generated, 1)};
    if (!run->bench->no_warmup && !throughput_measure(run->runner, warmup, &rate, error))
        return false;
    size_t count = run->bench->repetitions;
    struct test_result result = {0};
    double squares = 0; /* of the differences from the mean, by Welford's method */
    for (size_t i = 0; i < count; i++) {
        double bandwidth = test.generated > 0 ? measure_bandwidth(run) : 0;
        if (!throughput_measure(run->runner, test, &rate, error))
            return false;
        double difference = rate - result.rate;
        result.rate += difference / (double)(i + 1);
        squares += difference * (rate - result.rate);
        result.bandwidth += bandwidth / (double)count;
    }
    result.deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
    if (result.bandwidth > 0)
        result.of_bandwidth =
            result.rate * (double)run->runner->model->token_bytes / result.bandwidth;
    add_model_row(run, test, result);
    return true;
}

static bool run_tests(struct model_run *run, struct error *error)
{
    const struct bench_options *bench = run->bench;
    bool ran = true;
    for (size_t d = 0; d < bench->depths.count; d++) {
        size_t depth = bench->depths.values[d];
        for (size_t i = 0; ran && i < bench->prompts.count; i++)
            ran =
                run_test(run, (struct throughput_test){depth, bench->prompts.values[i], 0}, error);
        for (size_t i = 0; ran && i < bench->generations.count; i++)
            ran = run_test(run, (struct throughput_test){depth, 0, bench->generations.values[i]},
                           error);
    }
    return ran;
}

static bool run_model(struct model_run *run, const char *quant, struct error *error)
{
    const struct bench_options *bench = run->bench;
    char *path = locate_runnable(run->model, quant, error);
    bool ran = path != NULL;
    run->config.model_path = path;
    for (size_t i = 0; ran && i < bench->batches.count * bench->threads.count; i++) {
        run->config.batch = bench->batches.values[i / bench->threads.count];
        run->config.threads = bench->threads.values[i % bench->threads.count];
        run->runner = runner_open(&run->config, 1, error);
        if (run->runner)
            pool_place_caller(run->runner->pool);
        run->testbed =
            run->runner && bench->bandwidth ? testbed_create(run->runner->pool, error) : NULL;
        ran = run->runner && (run->testbed || !bench->bandwidth) && run_tests(run, error);
        testbed_destroy(run->testbed);
        runner_close(run->runner);
    }
    free(path);
    return ran;
}

static size_t largest(const struct number_list *list)
{
    size_t found = 0;
    for (size_t i = 0; i < list->count; i++)
        found = size_max(found, list->values[i]);
    return found;
}

static bool bench_models(const struct options *options, const struct bench_options *bench,
                         struct error *error)
{
    struct model_run run = {
        .bench = bench,
        .config = model_choice_config(&options->model),
        .table = {.format = bench->output,
                  .columns = model_columns,
                  .column_count =
                      COUNT_OF(model_columns) - (bench->bandwidth ? 0 : BANDWIDTH_COLUMNS)},
    };
    run.config.context =
        largest(&bench->depths) + size_max(largest(&bench->prompts), largest(&bench->generations));
    bool ran = true;
    for (size_t i = 0; ran && i < bench->models.count; i++) {
        run.model = bench->models.values[i];
        ran = run_model(&run, model_choice_quant(&options->model), error);
    }
    table_end(&run.table);
    return ran;
}

static const struct column kernel_columns[] = {
    {"isa", "isa", -8, CELL_TEXT},
    {"n_threads", "threads", 7, CELL_COUNT},
    {"kernel", "kernel", -15, CELL_TEXT},
    {"format", "format", -7, CELL_TEXT},
    {"n_tokens", "tokens", 6, CELL_COUNT},
    {"gb_per_second", "GB/s", 7, CELL_NUMBER},
    {"gop_per_second", "Gop/s", 8, CELL_NUMBER},
    {"ceiling", "ceiling", -12, CELL_TEXT},
    {"of_ceiling", "of it", 5, CELL_NUMBER},
};

struct kernel_run {
    struct table table;
    size_t threads;
};

static void add_kernel_row(void *context, const struct kernel_bench_row *row)
{
    struct kernel_run *run = context;
    const union cell cells[COUNT_OF(kernel_columns)] = {
        {.text = row->isa},
        {.count = run->threads},
        {.text = row->kernel},
        {.text = row->format},
        {.count = row->tokens},
        {.number = row->rate.bytes_per_second * 1e-9},
        {.number = row->rate.operations_per_second * 1e-9},
        {.text = row->ceiling},
        {.number = row->of_ceiling},
    };
    table_add(&run->table, cells);
}

static bool kernel_bench_on(struct pool *pool, const struct instruction_set *only, size_t runs,
                            struct kernel_run *run, struct error *error)
{
    pool_place_caller(pool);
    run->threads = pool_threads(pool);
    const struct kernel_bench kernel_bench = {testbed_create(pool, error), runs, add_kernel_row,
                                              run};
    if (!kernel_bench.testbed)
        return false;
    for (const struct instruction_set *isa = instruction_sets; isa->name; isa++) {
        if (only ? isa == only : isa->usable())
            kernel_bench_run(&kernel_bench, isa);
    }
    kernel_bench_baselines(&kernel_bench);
    testbed_destroy(kernel_bench.testbed);
    return true;
}

static bool bench_kernels(const struct options *options, const struct bench_options *bench,
                          struct error *error)
{
    const char *name = model_choice_config(&options->model).isa;
    const struct instruction_set *only = name ? runner_find_isa(name, error) : NULL;
    struct kernel_run run = {.table = {.format = bench->output,
                                       .columns = kernel_columns,
                                       .column_count = COUNT_OF(kernel_columns)}};
    bool ran = !name || only;
    for (size_t i = 0; ran && i < bench->threads.count; i++) {
        struct pool *pool = pool_create(bench->threads.values[i], error);
        ran = pool && kernel_bench_on(pool, only, bench->repetitions, &run, error);
        pool_destroy(pool);
    }
    table_end(&run.table);
    return ran;
}

/* Returns the sum of the list's values. */
static size_t default_to(struct number_list *list, size_t value)
{
    if (list->count == 0)
        list->values[list->count++] = value;
    size_t sum = 0;
    for (size_t i = 0; i < list->count; i++)
        sum += list->values[i];
    return sum;
}

enum status command_bench(const struct options *options, struct error *error)
{
    struct bench_options bench = options->bench;
    if (bench.models.count == 0)
        bench.models.values[bench.models.count++] = options->model.name;
    default_to(&bench.depths, 0);
    default_to(&bench.threads, 0);
    default_to(&bench.batches, ENGINE_DEFAULT_BATCH);
    if (default_to(&bench.prompts, 512) + default_to(&bench.generations, 128) == 0)
        return FAIL_USAGE(error, "there is nothing to measure: -p and -n are both 0");
    bool ran = (bench.kernels ? bench_kernels : bench_models)(options, &bench, error);
    return ran ? STATUS_DONE : STATUS_FAILED;
}
