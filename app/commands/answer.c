/* vitro -p, -f or piped input: one answer on standard output. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/event_loop.h"
#include "app/base/launcher.h"
#include "app/base/signals.h"
#include "app/commands/commands.h"
#include "app/options/generation_settings.h"
#include "app/session/rounds.h"
#include "app/session/schema.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "ui/text/excerpt.h"

enum { INPUT_NOTE_MILLISECONDS = 3000 };

struct answer {
    struct session *session;
    const char *prompt;
    time_t date;
    uint64_t request; /* zero between rounds */
    struct rounds rounds;
    struct message_list steps;
    struct buffer reply; /* to the present request */
    struct reply_layout layout;
    struct event_loop loop;
    struct buffer printable;
    bool is_formatted; /* so standard output holds the answer alone */
    bool line_open;    /* what was written does not end in a newline */
    int write_error;   /* errno of the first failed write */
    double first_token_seconds, later_tokens_seconds;
    struct engine_event last;
};

/* Standard input often comes from a log or a diff, in which a stray byte is no reason to refuse. */
static bool read_message(const char *path, struct buffer *text, struct error *error)
{
    if (strcmp(path, "-") != 0)
        return file_read_message(path, text, error);
    size_t replaced = 0;
    bool read = file_read_piped(text, &replaced, error);
    if (read && replaced > 0)
        console_note("standard input is not all UTF-8: %zu byte%s became U+FFFD", replaced,
                     plural(replaced));
    return read;
}

static bool read_piped(const struct options *options, struct buffer *piped, struct error *error)
{
    bool has_prompt = text_option_given(&options->prompt);
    /* A launcher leaves standard input open for ever. Other parents may too, hence the note. */
    if (isatty(STDIN_FILENO) || (has_prompt && launcher_read().launched))
        return true;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (has_prompt && poll(&input, 1, INPUT_NOTE_MILLISECONDS) == 0)
        console_note("waiting for standard input; if none is coming, add </dev/null");
    return read_message("-", piped, error);
}

/* The text of -p or -f, then a blank line, then what was piped in. */
static bool read_prompt(const struct options *options, struct buffer *prompt, struct error *error)
{
    SCOPED_BUFFER piped = {0};
    bool ok = text_list_join(&options->prompt.texts, NULL, "\n\n", prompt, error) &&
              text_list_join(&options->prompt.files, read_message, "\n\n", prompt, error) &&
              read_piped(options, &piped, error);
    if (ok && piped.size > 0) {
        buffer_append_text(prompt, prompt->size > 0 ? "\n\n" : "");
        buffer_append(prompt, piped.data, piped.size);
    }
    return ok && (!prompt->failed || FAIL_MEMORY(error));
}

static enum saved_cache_use prompt_cache_use(const struct options *options)
{
    return options->prompt_cache.read_only ? SAVED_CACHE_READ_ONLY : SAVED_CACHE_PROMPT;
}

static bool prepare_prompt_cache(const struct options *options, struct error *error)
{
    const char *path = options->prompt_cache.path;
    return !path || engine_prepare_saved_cache(path, prompt_cache_use(options), error) ||
           FAIL_IN(error, "--prompt-cache");
}

static bool submit(struct answer *answer, struct error *error)
{
    const struct session *session = answer->session;
    SCOPED(message_list_free) struct message_list messages = {0};
    if (session->system.size > 0)
        message_list_add(&messages, (struct message)TEXT_MESSAGE("system", session->system.data));
    message_list_add(&messages, (struct message)TEXT_MESSAGE("user", answer->prompt));
    for (size_t i = 0; i < answer->steps.count; i++)
        message_list_add(&messages, answer->steps.items[i]);
    if (messages.failed || answer->steps.failed || session->tools.offer.failed)
        return FAIL_MEMORY(error);
    struct engine_request request =
        generation_request(&session->options->generation, engine_info(session->engine));
    request.date = answer->date;
    request.seed = rounds_seed(&answer->rounds, request.seed);
    request.format = schema_format(buffer_text(&session->schema));
    request.tools = rounds_offer(&answer->rounds);
    request.saved_cache = session->options->prompt_cache.path;
    request.saved_cache_use = prompt_cache_use(session->options);
    if (session->options->model.engine.completion_only) {
        request.text = answer->prompt;
    } else {
        request.messages = messages.items;
        request.message_count = messages.count;
    }
    answer->request = engine_submit(session->engine, &request, error);
    return answer->request != 0;
}

/* Control characters are escaped in a pipe too, since it usually ends at a terminal. */
static void write_text(struct answer *answer, const char *text)
{
    buffer_truncate(&answer->printable, 0);
    text_append_printable(&answer->printable, span_of(text));
    if (answer->printable.failed)
        answer->write_error = ENOMEM;
    for (struct span rest = buffer_span(&answer->printable);
         rest.size > 0 && !answer->write_error;) {
        ssize_t size = write(STDOUT_FILENO, rest.data, rest.size);
        if (size > 0) {
            answer->line_open = rest.data[size - 1] != '\n';
            rest = (struct span){rest.data + size, rest.size - (size_t)size};
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else {
            answer->write_error = errno;
        }
    }
}

static void write_aside(struct answer *answer, const char *text)
{
    buffer_truncate(&answer->printable, 0);
    text_append_printable(&answer->printable, span_of(text));
    fputs(buffer_text(&answer->printable), stderr);
}

static void note_round(void *context UNUSED, const char *text)
{
    SCOPED_BUFFER line = {0};
    append_excerpt(&line, text, TOOL_ENTRY_SHOWN);
    console_note("%s", buffer_text(&line));
}

/* Until its end, a formatted answer could still turn out to be a remark before a call. */
static bool holds_answer(const struct answer *answer)
{
    return answer->is_formatted && rounds_offer(&answer->rounds);
}

static void take_text(struct answer *answer, enum delta_kind kind, const char *text)
{
    size_t start = answer->reply.size;
    buffer_append_text(&answer->reply, text);
    reply_layout_add(&answer->layout, kind, start, answer->reply.size);
    if (answer->is_formatted && kind != DELTA_ANSWER)
        write_aside(answer, text);
    else if (!holds_answer(answer))
        write_text(answer, text);
}

static void take_done(struct answer *answer, const struct engine_event *done)
{
    bool calls = done->done.stop == STOP_TOOL_CALLS;
    answer->request = 0;
    answer->loop.stopped = !calls;
    if (holds_answer(answer) && !calls)
        write_text(answer, buffer_text(&answer->reply) + answer->layout.answer_start);
    if (answer->line_open && (!interrupt_pending() || isatty(STDOUT_FILENO)))
        write_text(answer, "\n");
    if (!calls)
        return;
    rounds_add(&answer->rounds, buffer_text(&answer->reply), answer->layout, done);
    answer->steps.failed |= answer->reply.failed;
    buffer_truncate(&answer->reply, 0);
    answer->layout = (struct reply_layout){0};
    answer->first_token_seconds = answer->later_tokens_seconds = 0;
}

static void on_event(void *context, const struct engine_event *event)
{
    struct answer *answer = context;
    answer->last = *event;
    if (event->kind == EVENT_DONE)
        take_done(answer, event);
    else if (event->kind == EVENT_TEXT && !interrupt_pending())
        take_text(answer, event->delta, event->text);
    else if (event->kind == EVENT_TOKEN && answer->first_token_seconds == 0)
        answer->first_token_seconds = event->token.latency;
    else if (event->kind == EVENT_TOKEN)
        answer->later_tokens_seconds += event->token.latency;
}

static void advance(void *context)
{
    struct answer *answer = context;
    toolset_report(&answer->session->tools, NULL, NULL);
    if (interrupt_pending() || answer->write_error)
        rounds_stop(&answer->rounds);
    if (answer->request && answer->rounds.is_stopped)
        engine_cancel(answer->session->engine, answer->request);
    if (answer->request)
        return;
    enum rounds_state state = rounds_advance(&answer->rounds);
    bool failed = state == ROUNDS_READY && !submit(answer, &answer->last.done.error);
    if (failed)
        answer->last.done.stop = STOP_FAILED;
    answer->loop.stopped = failed || state == ROUNDS_EXHAUSTED || state == ROUNDS_STOPPED;
}

/* Leaves the last request's DONE in `answer->last`. */
static void stream_reply(struct answer *answer)
{
    answer->rounds = (struct rounds){answer->session, &answer->steps, .show = note_round};
    answer->loop = (struct event_loop){.context = answer,
                                       .before_wait = advance,
                                       .on_event = on_event,
                                       .engine = &answer->session->engine};
    toolset_join_loop(&answer->session->tools, &answer->loop);
    event_loop_run(&answer->loop);
}

static void note_speed(const struct answer *answer, const struct options *options)
{
    const struct engine_event *done = &answer->last;
    char seed[32] = "";
    if (!*options->model.api_url ||
        option_source_of(&options->generation.sources, "--seed") != SOURCE_DEFAULT)
        snprintf(seed, sizeof seed, ", seed %llu", (unsigned long long)options->generation.seed);
    char reused[48] = "";
    if (options->prompt_cache.path)
        snprintf(reused, sizeof reused, " (%zu reused)", done->reused_tokens);
    if (done->reply_tokens > 1 && answer->later_tokens_seconds > 0)
        console_note("read %zu tokens%s in %.2f s, wrote %zu at %.1f tok/s%s", done->prompt_tokens,
                     reused, answer->first_token_seconds, done->reply_tokens,
                     (double)(done->reply_tokens - 1) / answer->later_tokens_seconds, seed);
}

static bool report_outcome(const struct answer *answer, const struct options *options,
                           struct error *error)
{
    /* A reader that has closed the pipe, such as head, has all that it wants. */
    if (answer->write_error == EPIPE || interrupt_pending())
        return true;
    if (answer->write_error)
        return FAIL(error, "standard output: %s", strerror(answer->write_error));
    enum engine_stop stop = answer->last.done.stop;
    if (stop == STOP_FAILED || stop == STOP_PROMPT_TOO_LONG)
        return FAIL(error, "%s", answer->last.done.error.message);
    if (stop == STOP_TOOL_CALLS)
        return FAIL(error, "the model was still calling tools after %d rounds", ROUNDS_MAX);
    if (stop == STOP_SERVER_LIMIT)
        return FAIL(error, "the reply was cut short: %s", answer->last.done.error.message);
    if (stop == STOP_CONTEXT_FULL && *options->model.api_url)
        return FAIL(error, "the reply was cut short: it filled the server's context");
    if (stop == STOP_CONTEXT_FULL)
        return FAIL(error, "the reply was cut short: it filled the context of %zu tokens (see -c)",
                    engine_info(answer->session->engine)->context);
    if (stop == STOP_MAX_TOKENS &&
        option_source_of(&options->generation.sources, "--n-predict") == SOURCE_MODEL)
        return FAIL(error, "the reply was cut short at the model's num_predict, %lld (see -n)",
                    (long long)options->generation.max_tokens);
    if (stop == STOP_MAX_TOKENS && answer->is_formatted)
        return FAIL(error, "the reply was cut short at -n %lld, before its answer was whole",
                    (long long)options->generation.max_tokens);
    if (*answer->last.done.error.message)
        console_note("%s", answer->last.done.error.message);
    if (stop == STOP_MAX_TOKENS)
        console_note("the reply was cut short at -n %lld",
                     (long long)options->generation.max_tokens);
    if (isatty(STDERR_FILENO) && !options->session.perf)
        note_speed(answer, options);
    return true;
}

static bool answer_prompt(struct options options, const char *prompt, struct error *error)
{
    struct session session;
    if (!prepare_prompt_cache(&options, error) ||
        !session_open(&session, &options, TOOLS_UNATTENDED, error))
        return false;
    model_defaults_apply(&session.defaults, &options.generation);
    if (session.warning.size > 0)
        console_note("%s", session.warning.data);
    signal(SIGPIPE, SIG_IGN);
    interrupt_defer(); /* so that a stopped run still has its profile */
    struct answer answer = {&session, prompt, time(NULL), .is_formatted = session.schema.size > 0};
    bool ready = toolset_require_servers(&session.tools, error);
    if (ready)
        stream_reply(&answer);
    bool answered = ready && report_outcome(&answer, &options, error);
    message_list_free(&answer.steps);
    buffer_free(&answer.reply);
    buffer_free(&answer.printable);
    struct error later_error;
    bool closed = session_close(&session, answered ? error : &later_error);
    interrupt_allow();
    return answered && closed;
}

enum status command_answer(const struct options *options, struct error *error)
{
    if (options->prompt_cache.path && *options->model.api_url)
        return FAIL_USAGE(error, "--prompt-cache holds the cache of a model in this process, not "
                                 "of a server; leave it out, or give --api off");
    SCOPED_BUFFER prompt = {0};
    enum status status = read_prompt(options, &prompt, error) ? STATUS_DONE : STATUS_FAILED;
    if (status == STATUS_DONE && prompt.size == 0) {
        const char *file = options->prompt.files.values[0];
        if (file)
            error_set(error, "%s: the file is empty, so there is no prompt", file);
        else
            error_set(error, "there is no prompt: give -p TEXT or -f FILE, or pipe some text in");
        status = file ? STATUS_FAILED : STATUS_USAGE;
    }
    if (status == STATUS_DONE && !answer_prompt(*options, prompt.data, error))
        status = STATUS_FAILED;
    return status;
}
