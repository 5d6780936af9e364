#include "app/base/startup.h"

#include <malloc.h>
#include <sched.h>
#include <stdbool.h>

enum {
    CPU_SETS = 8 /* Linux has at most 8192 CPUs */
};

static cpu_set_t allowed[CPU_SETS];
static bool confined;

/* OpenBLAS starts its threads in a constructor, one for each CPU in the affinity mask after the
 * first. Each maps a large buffer and retries for ever if it cannot, so under a limit on address
 * space the process would never exit. Setting OPENBLAS_NUM_THREADS from here does not work, since
 * libc initializes `environ` later. */
static void confine_to_one_cpu(void)
{
    cpu_set_t one[CPU_SETS] = {0};
    CPU_SET_S((size_t)sched_getcpu(), sizeof one, one);
    confined = sched_getaffinity(0, sizeof allowed, allowed) == 0 &&
               sched_setaffinity(0, sizeof one, one) == 0;
}

/* The dynamic linker runs this section before the constructor of any library. */
__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(void) = confine_to_one_cpu;

void startup_finish(void)
{
    if (confined)
        sched_setaffinity(0, sizeof allowed, allowed);
    /* Each further arena reserves 64 MB, and the workers hardly allocate. */
    mallopt(M_ARENA_MAX, 1);
}
