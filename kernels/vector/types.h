/* The vector kernels are written once, in this folder, on the compiler's vector types. An
 * instruction set defines LANES, includes this file, supplies the operations that need intrinsics
 * (its simd.h and dot.h), and then includes table.h. */
#pragma once

#include "kernels/arithmetic.h"

typedef float fvec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
typedef uint16_t svec __attribute__((vector_size(2 * LANES)));

/* gcc reports its sanitizers with macros, and clang with __has_feature. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define KERNELS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || \
    __has_feature(memory_sanitizer) || __has_feature(undefined_behavior_sanitizer)
#define KERNELS_SANITIZED
#endif
#endif

/* Loops over a tile are unrolled and functions inlined, so that tiles stay in registers and each
 * format's constants fold. Sanitized and emulated builds skip this, since they would take minutes
 * to compile. */
#if defined(KERNELS_SANITIZED) || defined(KERNELS_COMPACT)
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#endif

enum {
    SUM_VECTORS = SUM_LANES / LANES,
    GROUP_WORDS = QUANT_GROUP / 4,
    LINE_SIZE = 64,
};

INLINE fvec load_floats(const void *from)
{
    fvec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store_floats(float *to, fvec v)
{
    memcpy(to, &v, sizeof v);
}

INLINE uvec load_shorts(const void *from)
{
    svec v;
    memcpy(&v, from, sizeof v);
    return __builtin_convertvector(v, uvec);
}

INLINE uvec splat_bits(uint32_t bits)
{
    return (uvec){0} + bits;
}

INLINE fvec splat(float x)
{
    return x - (fvec){0};
}

INLINE fvec to_floats(ivec v)
{
    return __builtin_convertvector(v, fvec);
}

/* `mask` is the result of a comparison. */
INLINE fvec select_floats(ivec mask, fvec yes, fvec no)
{
    return (fvec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

enum prefetch_kind {
    PREFETCH_NONE,
    PREFETCH_L1,
    PREFETCH_L2,
    PREFETCH_SPREAD, /* by prefetch_spread() */
};

struct lookahead {
    enum prefetch_kind kind;
    size_t bytes;
    uintptr_t end; /* of the stream, for PREFETCH_SPREAD, which has its own distance */
};

/* The address may lie past the end of its object, so it is computed as an integer. */
INLINE void prefetch(const void *base, size_t offset, struct lookahead ahead)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const void *address = (const void *)((uintptr_t)base + offset + ahead.bytes);
    if (ahead.kind == PREFETCH_L1)
        __builtin_prefetch(address, 0, 3);
    else if (ahead.kind == PREFETCH_L2)
        __builtin_prefetch(address, 0, 2);
}

enum {
    SMALL_PAGE = 4096,
    SPREAD_PAGES = 4,
    SPREAD_STEP = SPREAD_PAGES * LINE_SIZE,
};

/* Called once per SPREAD_STEP bytes of a sequential stream; prefetches one line in each of the next
 * few pages. Intel's hardware prefetcher tracks each page separately, so this keeps more reads in
 * flight. It stops near `end`, past which a small item would waste a fifth of its reads. */
INLINE void prefetch_spread(const void *position, uintptr_t end)
{
    const size_t window = (size_t)SPREAD_PAGES * SMALL_PAGE;
    size_t within = (uintptr_t)position % window, offset = window - within + within / SPREAD_PAGES;
    if ((uintptr_t)position + offset + window / 2 >= end)
        return;
    UNROLL
    for (size_t page = 0; page < SPREAD_PAGES; page++)
        prefetch(position, offset, (struct lookahead){PREFETCH_L1, .bytes = page * SMALL_PAGE});
}

INLINE float sum_of_vectors(const fvec sums[SUM_VECTORS])
{
    float lanes[SUM_LANES];
    memcpy(lanes, sums, sizeof lanes);
    return sum_of_lanes(lanes);
}
