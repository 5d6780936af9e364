/* Times kernels alone, on all of a pool's threads, with synthetic weights larger than any cache. */
#pragma once

#include "engine/threads/pool.h"
#include "kernels/kernels.h"

enum microbench_kind {
    MICROBENCH_MEMORY,   /* the ceilings: the best of several ways to read, */
    MICROBENCH_INTEGERS, /* dot products of bytes */
    MICROBENCH_FLOATS,   /* and multiply-adds */
    MICROBENCH_MATMUL,
    MICROBENCH_BLAS,
    MICROBENCH_ATTENTION,
    MICROBENCH_PLAIN_ATTENTION, /* the textbook's three loops, with libm's expf */
};

struct microbench {
    enum microbench_kind kind;
    const struct kernels *kernels;
    const struct quant_format *format; /* of a matmul's weights, or of attention's cache */
    size_t tokens;                     /* at most TOKEN_BLOCK */
    size_t footprint; /* if not zero, a probe reads only this many bytes, and attention one chunk */
};

/* Of all threads together. A multiply-add is two operations. */
struct rate {
    double bytes_per_second;
    double operations_per_second;
    double cpu_share; /* of the run, for which the threads had their CPUs */
};

/* The faster of two runs of one microbenchmark. */
static inline struct rate rate_higher(struct rate a, struct rate b)
{
    return a.bytes_per_second > b.bytes_per_second ||
                   a.operations_per_second > b.operations_per_second
               ? a
               : b;
}

struct testbed;

enum { TESTBED_BYTES = 1 << 30 }; /* of its weights, or a little more */

/* The pool must outlive it. */
struct testbed *testbed_create(struct pool *pool, struct error *error);

/* How to make a testbed that is quick to set up and to leave, and serves only for the ceilings. */
struct testbed_limits {
    size_t bytes;
    double run_seconds;
    bool (*stopped)(void *context); /* asked often, by every thread; may be null */
    void *context;
};

struct testbed *testbed_create_within(struct pool *pool, struct testbed_limits limits,
                                      struct error *error);
void testbed_destroy(struct testbed *testbed);

/* The best of some short runs, since noise only ever slows one down. */
struct rate testbed_measure(struct testbed *testbed, const struct microbench *microbench,
                            size_t runs);
