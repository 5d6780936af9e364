#include "app/base/startup.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/exit_status.h"
#include "app/base/signals.h"
#include "engine/base/common.h"
#include "engine/base/mapping.h"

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

/* The next file opened would take a closed standard stream's number. /dev/null, opened read-only
 * in its place, reads as empty and fails every write. */
static void fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    }
}

/* Reports a mapped model whose file was truncated or whose disk failed. Such a fault never occurs
 * inside malloc, so the handler may print. */
static void on_bus_error(int number, siginfo_t *fault, void *context UNUSED)
{
    const char *path = fault->si_code == BUS_ADRERR ? mapping_path_at(fault->si_addr) : NULL;
    if (path) {
        console_note("%s: the file was cut short or became unreadable while in use; check it and "
                     "start again",
                     path);
        _exit(STATUS_FAILED);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void startup_finish(void)
{
    if (confined)
        sched_setaffinity(0, sizeof allowed, allowed);
#ifdef M_ARENA_MAX
    /* Each further arena reserves 64 MB, and the workers hardly allocate. */
    mallopt(M_ARENA_MAX, 1);
#endif
    fill_closed_streams();
    signals_install();
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
