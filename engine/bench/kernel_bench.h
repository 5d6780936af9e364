/* Every kernel of an instruction set, timed beside the ceiling that limits it. */
#pragma once

#include "engine/bench/microbench.h"

struct kernel_bench_row {
    const char *isa;
    const char *kernel;
    const char *format; /* empty if it has none */
    size_t tokens;      /* zero for a ceiling */
    struct rate rate;
    const char *ceiling; /* the nearest one's `kernel`; empty if none was measured */
    double of_ceiling;
};

struct kernel_bench {
    struct testbed *testbed;
    size_t runs;
    void (*report)(void *context, const struct kernel_bench_row *row);
    void *context;
};

void kernel_bench_run(const struct kernel_bench *kernel_bench, const struct instruction_set *isa);

/* What the kernels are to beat: OpenBLAS, and attention as a plain loop. */
void kernel_bench_baselines(const struct kernel_bench *kernel_bench);
