#include "app/chat/loop.h"

#include <math.h>
#include <poll.h>
#include <signal.h>

#include "app/base/event_loop.h"
#include "app/base/signals.h"
#include "app/chat/autosave.h"
#include "app/chat/chat.h"
#include "app/chat/shell.h"
#include "app/chat/show.h"
#include "app/chat/typing.h"

struct chat_loop {
    struct event_loop loop;
    struct event_source input, shell;
    struct chat *chat;
    const struct chat_driver *driver;
};

static void suspend(struct display *display, bool whole_job)
{
    display->methods->leave_terminal(display);
    signals_suspend(whole_job);
    display->methods->enter_terminal(display);
}

static void show_warning(void *chat, const char *line)
{
    chat_say(chat, ENTRY_WARNING, "%s", line);
}

static void take_inputs_and_draw(void *context)
{
    struct chat_loop *self = context;
    struct chat *chat = self->chat;
    struct display *display = chat->display;
    const struct chat_driver *driver = self->driver;
    struct input input;
    toolset_report(&chat->setup.session->tools, show_warning, chat);
    chat_advance(chat);
    while (!chat->done && (input = display->methods->next_input(display)).kind != INPUT_NONE) {
        typing_interrupt(chat);
        if (input.kind == INPUT_SUSPEND)
            suspend(display, true);
        else if (driver)
            driver->on_input(driver->context, input);
        chat_take_input(chat, input);
        chat_advance(chat);
    }
    /* A script's figures must not depend on the pauses between its lines. */
    double due = INFINITY;
    if (!chat->done)
        due = driver ? driver->advance(driver->context) : typing_advance(chat);
    self->loop.stopped = chat->done;
    if (chat->done)
        return;
    struct display_wait wait = display->methods->draw(display);
    shell_prepare_wait(chat, &self->shell);
    self->input.descriptor = wait.descriptor;
    self->input.deadline = fmin(fmin(wait.deadline, due), autosave_retry(chat));
}

static void on_input(void *context, short revents)
{
    struct display *display = ((struct chat *)context)->display;
    if (revents)
        display->methods->read(display);
}

/* Waking the loop is enough, since it advances the chat before each wait. */
static void on_shell(void *context UNUSED, short revents UNUSED)
{
}

static void on_signal(void *context, int number)
{
    struct chat_loop *self = context;
    struct display *display = self->chat->display;
    if (number == SIGWINCH)
        display->methods->resize(display);
    else if (number == SIGTSTP)
        suspend(display, false);
    else if (number == SIGCONT)
        display->methods->enter_terminal(display);
    else if (number == SIGINT && display->interactive)
        chat_stop_reply(self->chat);
    else
        self->loop.stopped = true;
}

static void on_event(void *context, const struct engine_event *event)
{
    struct chat *chat = ((struct chat_loop *)context)->chat;
    if (event->request == chat->request)
        chat_take_event(chat, event);
}

bool chat_loop_run(struct chat *chat, const struct chat_driver *driver)
{
    struct chat_loop self = {
        .loop = {.context = &self,
                 .before_wait = take_inputs_and_draw,
                 .on_signal = on_signal,
                 .on_event = on_event,
                 .engine = &chat->setup.session->engine},
        .input = {.events = POLLIN, .on_ready = on_input, .context = chat},
        .shell.on_ready = on_shell,
        .chat = chat,
        .driver = driver,
    };
    event_loop_add(&self.loop, &self.input);
    event_loop_add(&self.loop, &self.shell);
    toolset_join_loop(&chat->setup.session->tools, &self.loop);
    event_loop_run(&self.loop);
    typing_interrupt(chat);
    return chat->done;
}
