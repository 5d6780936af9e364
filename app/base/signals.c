#include "app/base/signals.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/base/exit_status.h"
#include "engine/base/common.h"

enum { SHUTDOWN_SECONDS = 5 };

static const int forwarded[] = {SIGINT, SIGWINCH, SIGTSTP, SIGCONT, SIGTERM, SIGHUP};
static struct sigaction previous[COUNT_OF(forwarded)];
static bool is_forwarding;
static int descriptor = -1;
static atomic_int arrived; /* bit N - 1 for signal N */
static atomic_int deferrals, termination;
static atomic_bool is_interrupted;

static void wake_loop(int number)
{
    int saved_errno = errno;
    arrived |= 1 << (number - 1);
    eventfd_write(descriptor, 1);
    errno = saved_errno;
}

static void on_interrupt(int number)
{
    if (deferrals == 0 || atomic_exchange(&is_interrupted, true))
        _exit(STATUS_INTERRUPTED);
    wake_loop(number);
}

static void on_forwarded(int number)
{
    /* The alarm ends a loop that is stuck, as in a write that nobody reads. */
    if ((number == SIGTERM || number == SIGHUP) && !termination) {
        termination = number;
        alarm(SHUTDOWN_SECONDS);
    }
    wake_loop(number);
}

/* Keeps SIGTERM and SIGHUP ignored if they are, as under nohup. Returns the previous action. */
static struct sigaction handle(int number, void (*handler)(int), int flags)
{
    struct sigaction before;
    sigaction(number, NULL, &before);
    if (before.sa_handler != SIG_IGN || (number != SIGTERM && number != SIGHUP))
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    return before;
}

void signals_install(void)
{
    descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    handle(SIGINT, on_interrupt, 0); /* no SA_RESTART, so that a write to a full pipe returns */
    signal(SIGXFSZ, SIG_IGN);        /* a file size limit is then an error, like a full disk */
}

void interrupt_defer(void)
{
    deferrals++;
}

void interrupt_allow(void)
{
    assert(deferrals > 0);
    if (--deferrals == 0 && is_interrupted)
        _exit(STATUS_INTERRUPTED);
}

bool interrupt_pending(void)
{
    return is_interrupted;
}

bool interrupt_clear(void)
{
    arrived &= ~(1 << (SIGINT - 1));
    return atomic_exchange(&is_interrupted, false);
}

void interrupt_on_termination(void)
{
    handle(SIGTERM, on_interrupt, 0);
    handle(SIGHUP, on_interrupt, 0);
}

bool signals_forward(bool on)
{
    if (on == is_forwarding)
        return on;
    is_forwarding = on;
    for (size_t i = 0; i < COUNT_OF(forwarded); i++) {
        if (on)
            previous[i] = handle(forwarded[i], on_forwarded, SA_RESTART);
        else
            sigaction(forwarded[i], &previous[i], NULL);
    }
    if (!on && termination)
        raise(termination);
    return !on;
}

void signals_delay_shutdown(unsigned seconds)
{
    termination = termination ? termination : SIGTERM; /* so that the next one sets no alarm */
    alarm(seconds + SHUTDOWN_SECONDS);
}

int signals_descriptor(void)
{
    return descriptor;
}

int signals_next(void)
{
    eventfd_read(descriptor, &(eventfd_t){0});
    int number = ffs(arrived);
    if (number > 0)
        arrived &= ~(1 << (number - 1));
    return number;
}

void signals_suspend(bool whole_job)
{
    /* The caller resumes the display, so the SIGCONT that ends this stop is not forwarded. */
    struct sigaction on_stop = handle(SIGTSTP, SIG_DFL, 0);
    struct sigaction on_continue = handle(SIGCONT, SIG_DFL, 0);
    kill(whole_job ? 0 : getpid(), SIGTSTP);
    sigaction(SIGTSTP, &on_stop, NULL);
    sigaction(SIGCONT, &on_continue, NULL);
}
