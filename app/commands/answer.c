/* vitro with a question, -p, -f or piped input: one turn of a chat, whose answer goes to standard
 * output and everything else to standard error. */
#include <signal.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/event_loop.h"
#include "app/base/output_file.h"
#include "app/base/signals.h"
#include "app/base/write.h"
#include "app/chat/autosave.h"
#include "app/chat/reply.h"
#include "app/chat/request.h"
#include "app/commands/answer_result.h"
#include "app/commands/chat_run.h"
#include "app/commands/commands.h"
#include "app/commands/prompt.h"
#include "app/options/option_value.h"
#include "engine/base/clock.h"
#include "ui/plain/printer.h"
#include "ui/text/fenced_code.h"

struct answer {
    struct display display;
    struct chat_run run;
    struct event_loop loop;
    struct plain_printer printer;
    bool as_json, as_code;
    bool was_asked;        /* entries before that come from a resumed chat */
    bool leaked_reasoning; /* it had no opening marker, and so was printed as the answer */
    struct answer_result result;
};

/* The answer is printed from its turn, so the display has only the lines for standard error. */
static void add_entry(struct display *display, enum entry_kind kind, const char *text)
{
    struct answer *answer = (struct answer *)display;
    SCOPED_BUFFER lines = {0};
    if (kind == ENTRY_TOOL && answer->was_asked)
        append_excerpt(&lines, text, TOOL_ENTRY_SHOWN);
    else if (kind == ENTRY_WARNING || kind == ENTRY_ERROR)
        buffer_append_text(&lines, text);
    for (char *rest = lines.size > 0 ? lines.data : NULL; rest && *rest;) {
        printer_finish_reasoning(&answer->printer);
        console_note("%s", strsep(&rest, "\n"));
    }
}

/* Whether standard output waits for the reply's end. While tools are offered, a message may end in
 * a call, and then belongs on standard error. A terminal shows both streams, so it need not wait.
 */
static bool holds_answer(const struct answer *answer)
{
    const struct chat *chat = &answer->run.chat;
    bool may_mix =
        chat->schema.size == 0 && (answer->printer.inline_reasoning || isatty(STDOUT_FILENO));
    return answer->as_json || answer->as_code || (rounds_offer(&chat->reply.rounds) && !may_mix);
}

static void print_new_text(struct answer *answer)
{
    const struct turn *turn = conversation_last(&answer->run.chat.conversation);
    const struct plain_printer *printer = &answer->printer;
    answer->leaked_reasoning |= printer->answer_begun && !printer->inline_reasoning &&
                                printer->reply_printed < turn->layout.answer_start;
    if (holds_answer(answer))
        printer_follow_reasoning(&answer->printer, &turn->reply, turn->layout.answer_start);
    else
        printer_follow_reply(&answer->printer, &turn->reply, turn->layout, false);
}

static void end_step(struct answer *answer)
{
    const struct turn *turn = conversation_last(&answer->run.chat.conversation);
    if (holds_answer(answer))
        printer_follow_reasoning(&answer->printer, &turn->reply, turn->reply.size);
    printer_begin_reply(&answer->printer);
}

static void on_event(void *context, const struct engine_event *event)
{
    struct answer *answer = context;
    if (event->kind == EVENT_DONE && event->done.stop == STOP_TOOL_CALLS)
        end_step(answer);
    chat_take_event(&answer->run.chat, event);
    if (event->kind == EVENT_TEXT && !interrupt_pending())
        print_new_text(answer);
}

static void on_end(void *context, const struct engine_event *done)
{
    struct answer *answer = context;
    const struct turn *turn = conversation_last(&answer->run.chat.conversation);
    answer->result.done = *done;
    if (!answer->as_json && !answer->as_code && !interrupt_pending())
        printer_follow_reply(&answer->printer, &turn->reply, turn->layout, true);
    printer_finish_reasoning(&answer->printer);
    if (!interrupt_pending() || isatty(STDOUT_FILENO))
        printer_finish_line(&answer->printer);
}

static void on_reply(void *context, const struct turn *turn,
                     const struct engine_request *request UNUSED,
                     const struct engine_event *done UNUSED)
{
    ((struct answer *)context)->result.turn = turn;
}

static void advance(void *context)
{
    struct answer *answer = context;
    struct chat *chat = &answer->run.chat;
    toolset_report(&answer->run.session.tools, NULL, NULL);
    if (interrupt_pending() || printer_has_stopped(&answer->printer))
        chat_stop_reply(chat);
    chat_advance(chat);
    answer->loop.stopped = chat_is_idle(chat);
}

/* Fills in `answer->result`. */
static void ask(struct answer *answer, const char *prompt)
{
    struct chat *chat = &answer->run.chat;
    const struct options *given = chat->setup.given;
    struct answer_result *result = &answer->result;
    *result =
        (struct answer_result){chat, .done.done.stop = STOP_FAILED, .seed = chat->settings.seed,
                               .unfinished = chat->schema.size > 0 ? "answer" : NULL};
    answer->printer.hides_reasoning = answer->as_json;
    answer->printer.inline_reasoning =
        chat->schema.size == 0 &&
        (options_keep_reasoning_inline(given) || given->model.engine.completion_only);
    answer->loop = (struct event_loop){.context = answer,
                                       .before_wait = advance,
                                       .on_event = on_event,
                                       .engine = &answer->run.session.engine};
    toolset_join_loop(&answer->run.session.tools, &answer->loop);
    answer->was_asked = true;
    double started = clock_seconds();
    struct error *error = &result->done.done.error;
    if (toolset_require_servers(&answer->run.session.tools, error) && prompt_attach(chat, error) &&
        output_check_reserved(error) && reply_ask(chat, prompt, NULL, error))
        event_loop_run(&answer->loop);
    else if (interrupt_pending())
        result->done.done.stop = STOP_CANCELLED;
    result->seconds = clock_seconds() - started;
    autosave_flush(chat, !interrupt_pending());
}

static void extract_code(struct answer *answer, struct buffer *code)
{
    const struct turn *turn = answer->result.turn;
    bool all = answer->run.options.answer.all_code;
    struct fenced_code found = fenced_code_extract(turn ? turn_answer(turn) : "", all, code);
    if (!found.is_closed || all)
        answer->result.unfinished = "code";
    if (found.blocks == 0 && code->size > 0)
        console_note("the answer has no block of code, so all of it is taken");
    if (found.blocks > 1 && !all)
        console_note("this is the first of %zu blocks of code; --all-code takes them all",
                     found.blocks);
}

static void print_json(struct answer *answer, const char *code, const char *failure)
{
    SCOPED_BUFFER text = {0};
    write_json(&text, answer_json(&answer->result, code, failure), LAYOUT_INDENTED);
    if (text.failed)
        error_set(&answer->printer.failure, "out of memory");
    printer_write(&answer->printer, stdout, buffer_text(&text));
}

/* Prints what had to wait for the end. False if the run failed. */
static bool conclude(struct answer *answer, struct error *error)
{
    SCOPED_BUFFER code = {0};
    if (answer->as_code && (answer->as_json || !interrupt_pending()))
        extract_code(answer, &code);
    if (code.failed)
        return FAIL_MEMORY(error);
    bool passed = answer_check(&answer->result, error);
    if (answer->as_json)
        print_json(answer, answer->as_code ? buffer_text(&code) : NULL,
                   passed ? NULL : error->message);
    else if (!printer_write_code(&answer->printer, buffer_span(&code)))
        console_note("control characters in the code were changed; a file gets them as they are");
    /* A reader that has closed the pipe, such as head, has all that it wants. */
    if (answer->printer.pipe_closed || interrupt_pending())
        return true;
    if (answer->printer.failure.message[0])
        return FAIL(error, "%s", answer->printer.failure.message);
    if (answer->leaked_reasoning && !isatty(STDOUT_FILENO))
        console_note("the reasoning had no opening marker, so it is on standard output too; -o "
                     "json keeps it apart");
    if (passed)
        answer_note(&answer->result);
    return passed;
}

/* --save sets the same field as --no-save, and may come from the config file. */
static bool uses_store(const struct options *options)
{
    bool saves = !options->session.no_save &&
                 option_source_of(&options->sources, "--save") != SOURCE_DEFAULT;
    return options_resume_chat(options) ||
           (saves && !options->model.engine.completion_only && !options->prompt_cache.path);
}

static bool answer_prompt(const struct options *options, const char *prompt, struct error *error)
{
    static const struct display_methods methods = {.add = add_entry};
    struct answer answer = {.display.methods = &methods,
                            .as_json = strcmp(options->output, "json") == 0,
                            .as_code = options->answer.code || options->answer.all_code};
    struct chat_setup setup = {.store = uses_store(options) ? &answer.run.store : NULL,
                               .given = options,
                               .is_single_answer = true,
                               .on_reply = on_reply,
                               .on_end = on_end,
                               .context = &answer};
    const char *cache = options->prompt_cache.path;
    if (cache && !engine_prepare_saved_cache(cache, request_prompt_cache_use(options), error))
        return FAIL_IN(error, "--prompt-cache");
    if (!chat_run_open(&answer.run, setup, TOOLS_UNATTENDED, error))
        return false;
    signal(SIGPIPE, SIG_IGN);
    interrupt_defer(); /* so that a stopped run still has its profile */
    chat_run_start(&answer.run, &answer.display);
    ask(&answer, prompt);
    bool answered = conclude(&answer, error);
    struct error unsaved;
    bool saved = chat_finish(&answer.run.chat, &unsaved);
    if (!saved && (!answered || interrupt_pending()))
        console_note("%s", unsaved.message);
    else if (!saved)
        *error = unsaved;
    bool closed = chat_run_close(&answer.run, answered && saved ? error : IGNORED_ERROR);
    interrupt_allow();
    return answered && saved && closed;
}

static bool check_flags(const struct options *options, struct error *error)
{
    bool is_chat =
        options_resume_chat(options) ||
        (!options->session.no_save && option_source_of(&options->sources, "--save") == SOURCE_USER);
    if (options->prompt_cache.path && *options->model.api_url)
        return FAIL(error, "--prompt-cache holds the cache of a model in this process, not of a "
                           "server; leave it out, or give --api off");
    if (options->prompt_cache.path && is_chat)
        return FAIL(error, "a saved chat keeps its own cache; leave out --prompt-cache");
    if (options->model.engine.completion_only && (is_chat || options->chat.interactive))
        return FAIL(error,
                    "-no-cnv makes no chat, so it takes no --save, --continue, --resume or -i");
    return !options_want_picker(options) ||
           FAIL(error,
                "for a single answer, --resume needs the chat's id; --continue takes the latest");
}

enum status command_answer(const struct options *options, struct error *error)
{
    if (!check_flags(options, error))
        return STATUS_USAGE;
    SCOPED_BUFFER prompt = {0};
    if (!prompt_read(options, true, &prompt, error))
        return STATUS_FAILED;
    if (prompt.size > 0)
        return answer_prompt(options, prompt.data, error) ? STATUS_DONE : STATUS_FAILED;
    if (!prompt_is_in_files(options))
        return FAIL_USAGE(
            error, "there is no prompt: give a question, -p TEXT or -f FILE, or pipe some text in");
    error_set(error, "%s: the file is empty, so there is no prompt",
              options->prompt.files.values[0]);
    return STATUS_FAILED;
}
