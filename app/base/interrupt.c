#include "app/base/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/base/exit_status.h"

static atomic_bool is_deferred, is_pending;
static int descriptor = -1;

static void on_interrupt(int number)
{
    (void)number;
    if (!is_deferred || atomic_exchange(&is_pending, true))
        _exit(STATUS_INTERRUPTED);
    int interrupted_errno = errno;
    eventfd_write(descriptor, 1);
    errno = interrupted_errno;
}

void interrupt_install(void)
{
    descriptor = eventfd(0, EFD_CLOEXEC);
    /* No SA_RESTART: a write to a full pipe has to give way. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}

void interrupt_defer(bool deferred)
{
    is_deferred = deferred;
    if (!deferred && is_pending)
        _exit(STATUS_INTERRUPTED);
}

bool interrupt_pending(void)
{
    return is_pending;
}

int interrupt_descriptor(void)
{
    return descriptor;
}
