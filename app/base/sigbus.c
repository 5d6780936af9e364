#include "app/base/sigbus.h"

#include <signal.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/exit_status.h"
#include "engine/base/mapping.h"

/* The fault comes from reading a model, never from inside malloc, so the handler may print. */
static void on_bus_error(int number, siginfo_t *fault, void *context)
{
    (void)context;
    const char *path = fault->si_code == BUS_ADRERR ? mapping_blame(fault->si_addr) : NULL;
    if (path) {
        console_note("%s: the file was cut short or became unreadable while in use; check it and "
                     "start again",
                     path);
        _exit(STATUS_FAILED);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void sigbus_install(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
