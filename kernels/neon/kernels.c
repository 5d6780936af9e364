#include "kernels/neon/matmul_stored.h"

#include "kernels/vector/table.h"

static void matmul_neon(const struct matmul_args *args)
{
    if (args->stored && args->tokens == 1)
        matmul_stored_one_token(args);
    else
        matmul(args);
}

const struct kernels kernels_neon = VECTOR_KERNELS(matmul_neon);
