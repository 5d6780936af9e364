#include "kernels/avx512/dot.h"

#include "kernels/vector/table.h"

/* Weights that are read in place make one memory stream per lane, and Zen 4 gets more bandwidth
 * from eight streams than from sixteen. Interleaved weights cannot switch, since their layout
 * depends on the width. */
static void matmul_at_best_width(const struct matmul_args *args)
{
    if (args->stored && args->tokens == 1 && __builtin_cpu_is("amd"))
        kernels_avx2.matmul(args);
    else
        matmul(args);
}

const struct kernels kernels_avx512 = VECTOR_KERNELS(matmul_at_best_width);
