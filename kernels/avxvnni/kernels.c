#include "kernels/avxvnni/dot.h"

#include "kernels/vector/table.h"

const struct kernels kernels_avx_vnni = VECTOR_KERNELS(matmul);
