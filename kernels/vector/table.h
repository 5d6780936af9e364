/* The table of kernels for whichever instruction set was included before this file. */
#pragma once

#include "kernels/vector/attention.h"
#include "kernels/vector/matmul.h"
#include "kernels/vector/probes.h"
#include "kernels/vector/recurrent.h"
#include "kernels/vector/rows.h"

#define VECTOR_KERNELS(matmul_function) VECTOR_KERNELS_WITH(matmul_function, probe_integers)

/* For an instruction set whose fastest integer product is not dot_add(). */
#define VECTOR_KERNELS_WITH(matmul_function, integer_probe)                                        \
    {                                                                                              \
        .tile_rows = LANES, .quantize = quantize, .matmul = (matmul_function), .attend = attend,   \
        .delta_rule = delta_rule, .delta_update = delta_update, .convolve = convolve,              \
        .rms_norm = rms_norm, .swiglu = swiglu, .geglu = geglu, .clamped_swiglu = clamped_swiglu,  \
        .sigmoid_gate = sigmoid_gate, .product = product, .dot = dot_floats, .soft_cap = soft_cap, \
        .blend = blend, .softmax_sum = softmax_sum, .widen = widen, .narrow = narrow,              \
        .probe_memory = probe_memory, .probe_integers = (integer_probe),                           \
        .probe_floats = probe_floats,                                                              \
    }
