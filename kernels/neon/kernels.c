#include "kernels/neon/dot.h"

#include "kernels/vector/table.h"

const struct kernels kernels_neon = VECTOR_KERNELS(matmul);
