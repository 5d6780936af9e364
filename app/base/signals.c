#include "app/base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "engine/base/common.h"

enum {
    SECONDS_TO_END = 5
};

static const int caught[] = {SIGINT, SIGWINCH, SIGTSTP, SIGCONT, SIGTERM, SIGHUP};
static struct sigaction earlier[COUNT_OF(caught)];
static int ends[2];
static bool is_open;
static volatile sig_atomic_t ending;

bool signal_is_ending(int number)
{
    return number == SIGTERM || number == SIGHUP;
}

static void forward(int number)
{
    int saved_errno = errno;
    /* The loop may be stuck, as in a write that nobody reads. */
    if (signal_is_ending(number) && !ending) {
        ending = number;
        alarm(SECONDS_TO_END);
    }
    unsigned char byte = (unsigned char)number;
    /* This can fail only on a full pipe, when the loop is about to wake anyway. */
    ssize_t written = write(ends[1], &byte, 1);
    (void)written;
    errno = saved_errno;
}

void signals_pause(void)
{
    for (size_t i = 0; is_open && i < COUNT_OF(caught); i++)
        sigaction(caught[i], &earlier[i], NULL);
    if (ending)
        raise(ending);
}

void signals_resume(void)
{
    const struct sigaction action = {.sa_handler = forward, .sa_flags = SA_RESTART};
    for (size_t i = 0; is_open && i < COUNT_OF(caught); i++) {
        sigaction(caught[i], NULL, &earlier[i]);
        if (!signal_is_ending(caught[i]) || earlier[i].sa_handler != SIG_IGN) /* as by nohup */
            sigaction(caught[i], &action, NULL);
    }
}

bool signals_open(struct error *error)
{
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return FAIL(error, "cannot make a pipe: %s", strerror(errno));
    is_open = true;
    signals_resume();
    return true;
}

void signals_close(void)
{
    signals_pause();
    is_open = false;
    close(ends[0]);
    close(ends[1]);
}

int signals_descriptor(void)
{
    return ends[0];
}

int signals_next(void)
{
    unsigned char byte;
    return read(ends[0], &byte, 1) == 1 ? byte : 0;
}

void signals_suspend(bool whole_job)
{
    /* The caller resumes the display, so the SIGCONT that ends this stop is not forwarded. */
    const struct sigaction standard = {.sa_handler = SIG_DFL};
    struct sigaction on_stop;
    struct sigaction on_continue;
    sigaction(SIGTSTP, &standard, &on_stop);
    sigaction(SIGCONT, &standard, &on_continue);
    kill(whole_job ? 0 : getpid(), SIGTSTP);
    sigaction(SIGTSTP, &on_stop, NULL);
    sigaction(SIGCONT, &on_continue, NULL);
}
