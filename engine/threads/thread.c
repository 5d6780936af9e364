#include "engine/threads/thread.h"

#include <signal.h>

#include "engine/base/common.h"

/* The default follows `ulimit -s`, and every thread reserves all of it. The deepest template that
 * the sandbox allows needs far less than this. */
static const size_t STACK_SIZE = 4 << 20;

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                  struct error *error)
{
    /* A fault must still reach its handler, which restores the terminal. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int status = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (status != 0)
        return FAIL(error, "cannot start a thread: %s; try fewer with -t", strerror(status));
    pthread_setname_np(*thread, name);
    return true;
}
