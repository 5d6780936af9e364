/* The model, machine and build that a profile describes. It is plain data, since it is shared with
 * other processes. Its text is untrusted. An unknown value is empty or zero. */
#pragma once

#include <stdint.h>

struct profile_setup {
    char model[128];
    char server[128]; /* if not empty, the model runs there, and there are no threads or layers */
    char format[16];
    char cache_format[16];
    char isa[16];
    char best_isa[16]; /* that the CPU has */
    uint64_t vector_bits;
    uint64_t threads, usable_cores;
    uint64_t pinned; /* 1 if each thread is pinned to a core; see --cpu-strict */
    uint64_t layers, context, batch;
    uint64_t experts; /* the most that a layer has; not kept in files */
    uint64_t exact;   /* 0 or 1, as are `unoptimized` and `sanitized` */
    uint64_t parameters;
    uint64_t weight_bytes, scratch_bytes;
    uint64_t cache_bytes; /* reserved for keys and values */

    char drafter[128];      /* the draft model or head that is loaded */
    uint64_t lacks_drafter; /* 1 if one would be used, but none is on disk */
    char known_drafter[64]; /* then the name on the Hub of one that suits */

    char cpu[64];
    char governor[24];
    uint64_t l1_bytes, l2_bytes, l3_bytes; /* of all the cores that may be used */
    uint64_t numa_nodes;
    uint64_t smt; /* 1 if cores run several hardware threads */

    char compiler[64];
    char flags[256];
    uint64_t unoptimized, sanitized;
};

/* The most that the run's threads can do together with the CPU's best instructions, each second.
 * All zero until they have been measured. A multiply-add is two operations. */
struct profile_ceilings {
    uint64_t memory_bytes;
    uint64_t cache_bytes; /* from the last level */
    uint64_t integer_operations;
    uint64_t float_operations;
};

/* Which run, and which process of it, wrote a profile. */
struct run_origin {
    char vitro[32]; /* its version */
    char seed[24];  /* as text, since many readers of JSON round whole numbers above 2^53 */
    char host[65];  /* only under a launcher, as are `rank` and `size` */
    uint64_t launched;
    uint64_t rank, size;
};
