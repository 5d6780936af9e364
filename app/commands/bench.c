/* vitro bench: times whole models, or each kernel alone beside the machine's ceilings. */
#include "app/base/table.h"
#include "app/bench/model_bench.h"
#include "app/commands/commands.h"
#include "engine/bench/kernel_bench.h"
#include "engine/local/runner.h"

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
    {"format_version", NULL, 0, CELL_COUNT},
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
        {.count = 1},
    };
    table_add(&run->table, cells);
}

static bool kernel_bench_on(struct pool *pool, const struct instruction_set *only, size_t runs,
                            struct kernel_run *run, struct error *error)
{
    pool_bind_caller(pool);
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
        struct pool *pool =
            pool_create_within(bench->threads.values[i], 0, options->model.engine.pinning, error);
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
    if (bench.kernels && bench.baseline)
        return FAIL_USAGE(error, "--baseline compares models, not --kernels");
    bool ran = bench.kernels ? bench_kernels(options, &bench, error)
                             : model_bench_run(&options->model, &bench, error);
    return ran ? STATUS_DONE : STATUS_FAILED;
}
