/* Times each kernel alone, beside the machine's ceilings. */
#include "app/base/table.h"
#include "app/commands/bench.h"
#include "engine/bench/kernel_bench.h"
#include "engine/local/runner.h"

static const struct column columns[] = {
    {"isa", "isa", -8, CELL_TEXT},
    {"n_threads", "threads", 7, CELL_COUNT},
    {"kernel", "kernel", -15, CELL_TEXT},
    {"format", "format", -6, CELL_TEXT},
    {"n_tokens", "tokens", 6, CELL_COUNT},
    {"gb_per_second", "GB/s", 7, CELL_NUMBER},
    {"gop_per_second", "Gop/s", 8, CELL_NUMBER},
    {"ceiling", "ceiling", -12, CELL_TEXT},
    {"of_ceiling", "of it", 5, CELL_NUMBER},
};

struct run {
    struct table table;
    size_t threads;
};

static void add_row(void *context, const struct kernel_bench_row *row)
{
    struct run *run = context;
    const union cell cells[COUNT_OF(columns)] = {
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
                            struct run *run, struct error *error)
{
    pool_place_caller(pool);
    run->threads = pool_threads(pool);
    const struct kernel_bench kernel_bench = {testbed_create(pool, error), runs, add_row, run};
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

bool bench_kernels(const struct options *options, const struct bench_options *bench,
                   struct error *error)
{
    const char *name = options->engine.isa;
    const struct instruction_set *only = name ? runner_find_isa(name, error) : NULL;
    struct run run = {
        .table = {.format = bench->output, .columns = columns, .column_count = COUNT_OF(columns)}};
    bool ran = !name || only;
    for (size_t i = 0; ran && i < bench->threads.count; i++) {
        struct pool *pool = pool_create(bench->threads.values[i], error);
        ran = pool && kernel_bench_on(pool, only, bench->repetitions, &run, error);
        pool_destroy(pool);
    }
    table_end(&run.table);
    return ran;
}
