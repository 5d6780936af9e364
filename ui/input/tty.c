#include "ui/input/tty.h"

#include <errno.h>
#include <openssl/evp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "engine/base/env.h"
#include "engine/base/text.h"

static const int fatal_signals[] = {
    SIGABRT, SIGALRM, SIGBUS,  SIGFPE,  SIGHUP,  SIGILL,  SIGPIPE, SIGQUIT,
    SIGSEGV, SIGSYS,  SIGTERM, SIGTRAP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};

static const int key_signals[] = {SIGINT, SIGTSTP};

static struct {
    volatile sig_atomic_t taken;
    bool holds_input;
    int output;
    char restore_codes[256];
    struct termios modes;
    struct sigaction actions[NSIG];
} saved;

void tty_send(const char *codes)
{
    for (size_t left = strlen(codes); left > 0;) {
        ssize_t size = write(saved.output, codes, left);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return;
        codes += size;
        left -= (size_t)size;
    }
}

bool tty_copy(struct span text)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, text);
    unsigned char *base64 = malloc(4 * size_divide_up(printable.size, 3) + 1);
    bool possible = saved.taken && base64 && !printable.failed;
    if (possible) {
        EVP_EncodeBlock(base64, (const unsigned char *)buffer_text(&printable),
                        (int)printable.size);
        tty_send("\033]52;c;");
        tty_send((const char *)base64);
        tty_send("\a");
    }
    free(base64);
    return possible;
}

static void restore_and_die(int number, siginfo_t *cause, void *context UNUSED)
{
    tty_restore();
    sigaction(number, &saved.actions[number], NULL);
    /* A read of a truncated mapping faults again on return, so the earlier handler gets its
     * address. */
    if (number != SIGBUS || cause->si_code != BUS_ADRERR)
        raise(number);
}

static void catch_fatal_signals(void)
{
    /* A handler needs a stack of its own to survive an overflow. */
    static char spare_stack[1 << 16];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);

    struct sigaction action = {.sa_sigaction = restore_and_die,
                               .sa_flags = SA_ONSTACK | SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction *before = &saved.actions[fatal_signals[i]];
        sigaction(fatal_signals[i], NULL, before);
        /* If the program handles SIGTERM or SIGHUP, it restores the terminal itself. */
        bool is_request = fatal_signals[i] == SIGTERM || fatal_signals[i] == SIGHUP;
        if (is_request ? before->sa_handler == SIG_DFL : before->sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

void tty_take(int output, const char *restore_codes)
{
    if (!saved.taken) {
        /* This stops a background job, so that the shell's own modes are never saved. */
        tcdrain(STDIN_FILENO);
        if (tcgetattr(STDIN_FILENO, &saved.modes) != 0)
            return;
        saved.output = output;
        catch_fatal_signals();
        saved.taken = true;
    }
    snprintf(saved.restore_codes, sizeof saved.restore_codes, "%s", restore_codes);
    /* Without ISIG, Ctrl-C arrives in order with the other keys, and does not signal a parent such
     * as make. */
    struct termios modes = saved.modes;
    modes.c_lflag &= ~(tcflag_t)(ECHO | ICANON | IEXTEN | ISIG);
    modes.c_iflag &= ~(tcflag_t)(ICRNL | INLCR | ISTRIP | IXON);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
}

bool tty_is_dumb(void)
{
    return !env_get("TERM") || strcmp(env_get("TERM"), "dumb") == 0;
}

void tty_hold_input(void)
{
    struct termios modes;
    if (!isatty(STDERR_FILENO) || tty_is_dumb())
        return;
    tty_take(STDERR_FILENO, TTY_INPUT_MODES_OFF);
    if (!saved.taken || tcgetattr(STDIN_FILENO, &modes) != 0)
        return;
    const struct sigaction action = {.sa_sigaction = restore_and_die, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(key_signals); i++)
        sigaction(key_signals[i], &action, &saved.actions[key_signals[i]]);
    saved.holds_input = true;
    modes.c_lflag |= ISIG;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
    tty_send(TTY_INPUT_MODES_ON);
}

void tty_restore(void)
{
    if (!saved.taken)
        return;
    tty_send(saved.restore_codes);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &saved.modes);
    saved.taken = false;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &saved.actions[fatal_signals[i]], NULL);
    for (size_t i = 0; saved.holds_input && i < COUNT_OF(key_signals); i++)
        sigaction(key_signals[i], &saved.actions[key_signals[i]], NULL);
    saved.holds_input = false;
}
