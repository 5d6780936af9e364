#include "app/commands/bench.h"
#include "app/commands/commands.h"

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
        bench.models.values[bench.models.count++] = options->model;
    default_to(&bench.depths, 0);
    default_to(&bench.threads, 0);
    default_to(&bench.batches, ENGINE_DEFAULT_BATCH);
    if (default_to(&bench.prompts, 512) + default_to(&bench.generations, 128) == 0) {
        error_set(error, "there is nothing to measure: -p and -n are both 0");
        return STATUS_USAGE;
    }
    bool ran = (bench.kernels ? bench_kernels : bench_models)(options, &bench, error);
    return ran ? STATUS_DONE : STATUS_FAILED;
}
