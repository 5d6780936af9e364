#include "kernels/avx512/dot.h"

#include "kernels/vector/table.h"

const struct kernels kernels_avx512 = VECTOR_KERNELS;
