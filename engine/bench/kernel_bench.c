#include "engine/bench/kernel_bench.h"

#include "engine/base/common.h"

static const char *const kernel_names[] = {
    [MICROBENCH_MEMORY] = "memory read",
    [MICROBENCH_INTEGERS] = "integer peak",
    [MICROBENCH_FLOATS] = "float peak",
    [MICROBENCH_MATMUL] = "product",
    [MICROBENCH_BLAS] = "OpenBLAS sgemm",
    [MICROBENCH_ATTENTION] = "attention",
    [MICROBENCH_PLAIN_ATTENTION] = "plain attention",
};

static const size_t matmul_tokens[] = {1, 4, TOKEN_BLOCK};
static const size_t attention_tokens[] = {1, 12};

struct section {
    const struct kernel_bench *kernel_bench;
    const char *isa;
    const struct kernels *kernels;
    struct rate ceilings[MICROBENCH_FLOATS + 1];
};

static void compare_with_ceiling(struct kernel_bench_row *row, enum microbench_kind kind,
                                 double rate, double ceiling)
{
    if (ceiling > 0 && rate / ceiling > row->of_ceiling) {
        row->ceiling = kernel_names[kind];
        row->of_ceiling = rate / ceiling;
    }
}

static struct rate measure(const struct section *section, const struct microbench *microbench)
{
    return testbed_measure(section->kernel_bench->testbed, microbench, section->kernel_bench->runs);
}

static void report_on(const struct section *section, const char *name, struct microbench microbench)
{
    struct kernel_bench_row row = {section->isa,
                                   name,
                                   microbench.format->name,
                                   microbench.tokens,
                                   measure(section, &microbench),
                                   "",
                                   0};
    bool integers = microbench.kind == MICROBENCH_MATMUL && !quant_is_float(microbench.format);
    enum microbench_kind peak = integers ? MICROBENCH_INTEGERS : MICROBENCH_FLOATS;
    if (microbench.footprint == 0)
        compare_with_ceiling(&row, MICROBENCH_MEMORY, row.rate.bytes_per_second,
                             section->ceilings[MICROBENCH_MEMORY].bytes_per_second);
    compare_with_ceiling(&row, peak, row.rate.operations_per_second,
                         section->ceilings[peak].operations_per_second);
    section->kernel_bench->report(section->kernel_bench->context, &row);
}

static void report(const struct section *section, enum microbench_kind kind, enum quant_type type,
                   size_t tokens)
{
    report_on(section, kernel_names[kind],
              (struct microbench){kind, section->kernels, quant_format_of(type), tokens, 0});
}

/* Attention on a cache in memory, and then on one chunk that stays in the CPU's cache, which
 * isolates the arithmetic. */
static void report_attention(const struct section *section, enum quant_type cache)
{
    for (size_t i = 0; i < COUNT_OF(attention_tokens); i++)
        report(section, MICROBENCH_ATTENTION, cache, attention_tokens[i]);
    report_on(section, "attention, hot",
              (struct microbench){MICROBENCH_ATTENTION, section->kernels, quant_format_of(cache),
                                  .tokens = 1, .footprint = 1});
}

/* Each section measures its own ceilings, since a shared machine's speed drifts. Kernels that have
 * no probes are compared with the ceilings of the CPU's best instruction set. */
static struct section begin_section(const struct kernel_bench *kernel_bench, const char *isa,
                                    const struct kernels *kernels)
{
    struct section section = {.kernel_bench = kernel_bench, .isa = isa, .kernels = kernels};
    const struct kernels *prober =
        kernels->probe_memory ? kernels : instruction_set_find(NULL)->kernels;
    for (enum microbench_kind kind = 0; prober->probe_memory && kind <= MICROBENCH_FLOATS; kind++) {
        section.ceilings[kind] =
            measure(&section, &(struct microbench){.kind = kind, .kernels = prober});
        kernel_bench->report(kernel_bench->context,
                             &(struct kernel_bench_row){isa, kernel_names[kind], "", 0,
                                                        section.ceilings[kind], "", 0});
    }
    return section;
}

void kernel_bench_run(const struct kernel_bench *kernel_bench, const struct instruction_set *isa)
{
    struct section section = begin_section(kernel_bench, isa->name, isa->kernels);
    for (enum quant_type type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = quant_format_of(type);
        /* Batches of floats are OpenBLAS's. */
        size_t sizes = !format ? 0 : quant_is_float(format) ? 1 : COUNT_OF(matmul_tokens);
        for (size_t i = 0; i < sizes; i++)
            report(&section, MICROBENCH_MATMUL, type, matmul_tokens[i]);
    }
    report_attention(&section, QUANT_F16);
    report_attention(&section, QUANT_Q8_0);
}

void kernel_bench_baselines(const struct kernel_bench *kernel_bench)
{
    struct section section =
        begin_section(kernel_bench, "baseline", instruction_set_find(NULL)->kernels);
    for (size_t i = 0; i < COUNT_OF(matmul_tokens); i++)
        report(&section, MICROBENCH_BLAS, QUANT_F32, matmul_tokens[i]);
    for (size_t i = 0; i < COUNT_OF(attention_tokens); i++)
        report(&section, MICROBENCH_PLAIN_ATTENTION, QUANT_F32, attention_tokens[i]);
}
