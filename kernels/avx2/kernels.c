#include "kernels/avx2/dot.h"

#include "kernels/vector/table.h"

const struct kernels kernels_avx2 = VECTOR_KERNELS(matmul);
