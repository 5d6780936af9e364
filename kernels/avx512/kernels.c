#include "kernels/avx512/dot.h"

#include "kernels/vector/table.h"

/* Q8_0 is read in place, one stream to a lane, and Zen 4 gets more bandwidth from eight streams
 * than from sixteen. The layout and the bits are the same either way. */
static void matmul_at_best_width(const struct matmul_args *args)
{
    if (args->format->type == QUANT_Q8_0 && args->tokens == 1 && __builtin_cpu_is("amd"))
        kernels_avx2.matmul(args);
    else
        matmul(args);
}

const struct kernels kernels_avx512 = VECTOR_KERNELS(matmul_at_best_width);
