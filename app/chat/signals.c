#include "app/chat/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "engine/base/common.h"

static const int caught[] = {SIGINT, SIGWINCH, SIGTSTP, SIGCONT};
static struct sigaction earlier[COUNT_OF(caught)];
static int ends[2];

static void forward(int number)
{
    int saved_errno = errno;
    unsigned char byte = (unsigned char)number;
    /* This can fail only on a full pipe, when the loop is about to wake anyway. */
    ssize_t written = write(ends[1], &byte, 1);
    (void)written;
    errno = saved_errno;
}

bool signals_open(struct error *error)
{
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return FAIL(error, "cannot make a pipe: %s", strerror(errno));
    struct sigaction action = {.sa_handler = forward, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &action, &earlier[i]);
    return true;
}

void signals_close(void)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &earlier[i], NULL);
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
