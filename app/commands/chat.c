/* vitro: the chat, on the full screen or in line mode. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/chat/autosave.h"
#include "app/chat/loop.h"
#include "app/chat/show.h"
#include "app/commands/chat_run.h"
#include "app/commands/commands.h"
#include "app/commands/prompt.h"
#include "ui/input/tty.h"

/* A single turn uses line mode, since the full screen is cleared at exit. */
static bool is_plain(const struct options *options)
{
    return options->chat.plain || options->chat.single_turn || !screen_is_possible();
}

/* The output of line mode is a transcript, unless it has a single reply. */
static bool prints_reasoning_inline(const struct options *options)
{
    if (options->chat.single_turn)
        return options_keep_reasoning_inline(options);
    return strcmp(options->chat.reasoning_format, "deepseek") != 0;
}

static void end_chat(void *context, const struct turn *turn UNUSED,
                     const struct engine_request *request UNUSED,
                     const struct engine_event *done UNUSED)
{
    ((struct chat *)context)->done = true;
}

/* No message is sent without its files. A user gets it back as the draft. */
static void send_first_message(struct chat *chat, const char *text)
{
    struct error error;
    if (prompt_attach(chat, &error)) {
        chat_take_input(chat, (struct input){.kind = INPUT_MESSAGE, .text = text});
        return;
    }
    chat_say(chat, ENTRY_ERROR, "%s", error.message);
    display_act(chat->display, (struct action){.kind = ACTION_SET_INPUT, .text = text});
    chat->done = !chat->display->interactive;
}

static enum status run_on_display(struct chat_run *run, const char *first_message,
                                  struct error *error)
{
    struct chat *chat = &run->chat;
    bool plain = is_plain(chat->setup.given);
    chat->view.inline_reasoning = prints_reasoning_inline(chat->setup.given);
    struct display *display = (plain ? plain_open : screen_open)(&chat->view, error);
    if (!display)
        return STATUS_FAILED;
    chat_run_start(run, display);
    send_first_message(chat, first_message);

    bool interrupted = !chat_loop_run(chat, NULL);
    chat_stop_reply(chat);
    autosave_flush(chat, !interrupted);
    struct error display_error;
    bool closed = display->methods->close(display, &display_error);
    bool finished = chat_finish(chat, error);
    if (interrupted) { /* the process may die of the signal before main can print an error */
        if (!finished)
            console_note("%s", error->message);
        return STATUS_INTERRUPTED;
    }
    if (!closed && finished)
        *error = display_error;
    else if (!closed)
        console_note("%s", display_error.message);
    return closed && finished ? STATUS_DONE : STATUS_FAILED;
}

static enum status run_chat(const struct options *given, const char *first_message,
                            struct error *error)
{
    struct chat_run run;
    struct chat_setup setup = {.store = &run.store,
                               .given = given,
                               .on_reply = given->chat.single_turn ? end_chat : NULL,
                               .context = &run.chat};
    tty_hold_input();
    enum tool_use use = !is_plain(given) || plain_can_ask() ? TOOLS_ATTENDED : TOOLS_UNATTENDED;
    bool opened = chat_run_open(&run, setup, use, error);
    tty_restore();
    if (!opened)
        return STATUS_FAILED;
    bool ready = !is_plain(given) || toolset_require_servers(&run.session.tools, error);
    signals_forward(true);
    enum status status = ready ? run_on_display(&run, first_message, error) : STATUS_FAILED;
    signals_forward(false);
    bool closed = chat_run_close(&run, status == STATUS_FAILED ? IGNORED_ERROR : error);
    return closed ? status : STATUS_FAILED;
}

/* With -i, piped text goes into the first message, and the terminal then replaces the pipe. */
static enum status read_first_message(const struct options *options, struct buffer *text,
                                      struct error *error)
{
    if (!options->chat.interactive || isatty(STDIN_FILENO))
        return prompt_read(options, false, text, error) ? STATUS_DONE : STATUS_FAILED;
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return FAIL_USAGE(error, "-i needs a terminal to chat on; --save keeps a single answer, "
                                 "for --continue");
    bool read = prompt_read(options, true, text, error) &&
                (dup2(terminal, STDIN_FILENO) >= 0 || FAIL(error, "/dev/tty: %s", strerror(errno)));
    close(terminal);
    return read ? STATUS_DONE : STATUS_FAILED;
}

enum status command_chat(const struct options *options, struct error *error)
{
    if (options->prompt_cache.path)
        return FAIL_USAGE(error, "--prompt-cache is for a single answer (-p or -f); a chat keeps "
                                 "its own cache, which --continue and --resume use");
    if (options->answer.code || options->answer.all_code || strcmp(options->output, "json") == 0)
        return FAIL_USAGE(
            error,
            "--code and -o json are for a single answer: give a question, without -i or -cnv");
    SCOPED_BUFFER first_message = {0};
    enum status status = read_first_message(options, &first_message, error);
    if (status != STATUS_DONE)
        return status;
    if (options_want_picker(options) && (first_message.size > 0 || options->prompt.files.count > 0))
        return FAIL_USAGE(error, "with a first message, --resume needs the chat's id");
    return run_chat(options, buffer_text(&first_message), error);
}
