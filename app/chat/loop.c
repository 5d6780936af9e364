#include "app/chat/loop.h"

#include <math.h>
#include <poll.h>
#include <signal.h>

#include "app/base/signals.h"
#include "app/chat/autosave.h"
#include "engine/base/clock.h"

/* A fast model must not keep the keyboard waiting. */
enum {
    EVENTS_PER_TURN = 256
};

static void suspend(struct display *display, bool whole_job)
{
    display->methods->leave_terminal(display);
    signals_suspend(whole_job);
    display->methods->enter_terminal(display);
}

static void take_inputs(struct chat *chat)
{
    while (!chat->done) {
        struct input input = chat->display->methods->next_input(chat->display);
        if (input.kind == INPUT_NONE)
            return;
        if (input.kind == INPUT_SUSPEND)
            suspend(chat->display, true);
        else
            chat_take_input(chat, input);
    }
}

/* False if one of them ends the chat. */
static bool take_signals(struct chat *chat)
{
    struct display *display = chat->display;
    for (int number; (number = signals_next()) != 0;) {
        if (number == SIGWINCH)
            display->methods->resize(display);
        else if (number == SIGTSTP)
            suspend(display, false);
        else if (number == SIGCONT)
            display->methods->enter_terminal(display);
        else if (display->interactive && !signal_is_ending(number))
            chat_stop_reply(chat);
        else
            return false;
    }
    return true;
}

/* True if more may be waiting. */
static bool take_events(struct chat *chat)
{
    struct engine_event event;
    for (int i = 0; i < EVENTS_PER_TURN; i++) {
        if (!engine_next_event(chat_engine(chat), &event))
            return false;
        chat_take_event(chat, &event);
    }
    return true;
}

static int milliseconds_until(double deadline)
{
    return isinf(deadline) ? -1 : (int)ceil(fmax(deadline - clock_seconds(), 0) * 1e3);
}

bool loop_run(struct chat *chat)
{
    struct display *display = chat->display;
    bool more_events = false;
    for (take_inputs(chat); !chat->done; take_inputs(chat)) {
        struct display_wait wait = display->methods->draw(display);
        struct pollfd sources[] = {
            {.fd = wait.descriptor, .events = POLLIN},
            {.fd = signals_descriptor(), .events = POLLIN},
            {.fd = engine_event_descriptor(chat_engine(chat)), .events = POLLIN},
        };
        double deadline = fmin(wait.deadline, autosave_retry(chat));
        int timeout = more_events ? 0 : milliseconds_until(deadline);
        bool interrupted = poll(sources, COUNT_OF(sources), timeout) < 0;
        if (sources[0].revents)
            display->methods->read(display);
        if ((interrupted || sources[1].revents) && !take_signals(chat))
            return false;
        if (sources[2].revents || more_events)
            more_events = take_events(chat);
    }
    return true;
}
