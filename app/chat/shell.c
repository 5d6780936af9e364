#include "app/chat/shell.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/base/child_process.h"
#include "app/base/paths.h"
#include "app/chat/next_message.h"
#include "app/chat/queue.h"
#include "app/chat/show.h"
#include "engine/base/clock.h"
#include "engine/base/env.h"

enum {
    KEPT_BYTES = 500 * 1000, /* of each end of the output */
    SHOWN_BYTES = 2000,      /* likewise */
    READ_BYTES = 1 << 16,
    READS_AFTER_EXIT = 16, /* enough to empty the largest pipe */
    LABEL_CHARACTERS = 120,
};

/* The exit is polled, since a child of the command may keep the pipe open. */
static const double EXIT_POLL_SECONDS = 0.02;
static const double INTERRUPT_GRACE_SECONDS = 1;

struct shell_job {
    struct child_process process;
    struct buffer line; /* with its "!" */
    struct buffer head, tail;
    uint64_t size; /* of the whole output */
    bool is_stopped;
    double kill_at;
};

/* The API key is left out, since the output goes into a saved chat. */
static json_t *list_environment(void)
{
    json_t *variables = json_object();
    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || text_after(*variable, "VITRO_API_KEY="))
            continue;
        SCOPED_BUFFER name = {0};
        buffer_append(&name, *variable, (size_t)(equals - *variable));
        if (name.failed || json_object_set_new_nocheck(variables, buffer_text(&name),
                                                       json_string_nocheck(equals + 1)) != 0) {
            json_decref(variables);
            return NULL;
        }
    }
    return variables;
}

/* /bin/sh redirects stderr to stdout, since the user's shell may have another syntax for that. */
static bool spawn(struct shell_job *job, const char *folder, struct error *error)
{
    json_auto_t *command =
        json_pack("[sss]", "/bin/sh", "-c", "exec \"${SHELL:-/bin/sh}\" -c \"$1\" </dev/null 2>&1");
    json_auto_t *environment = list_environment();
    if (!environment || job->line.failed ||
        json_array_append_new(command, json_string("sh")) != 0 ||
        json_array_append_new(command, json_string_nocheck(job->line.data + 1)) != 0)
        return FAIL_MEMORY(error);
    struct child_command child = {command, environment, folder};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool started = child_process_start(&job->process, child, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started)
        child_process_close(&job->process);
    return started;
}

static void free_job(struct shell_job *job)
{
    buffer_free(&job->line);
    buffer_free(&job->head);
    buffer_free(&job->tail);
    free(job);
}

bool shell_start(struct chat *chat, struct error *error)
{
    const struct chat_line *line = chat->line;
    if (text_is_blank(line->text + 1))
        return FAIL(error, "usage: !COMMAND; a space before the ! sends it as a message");
    if (strchr(line->origins, ORIGIN_PASTED))
        return FAIL(error, "not run, because part of the command was pasted; type it, or put a "
                           "space before the ! to send it as a message");
    enum user_answer answer =
        strchr(line->origins, ORIGIN_UNKNOWN)
            ? queue_ask(chat, "This may have been pasted. Run it?", line->text + 1)
            : ANSWER_YES;
    if (answer != ANSWER_YES)
        return answer == ANSWER_PENDING || FAIL(error, "the command was not run");
    struct shell_job *job = calloc(1, sizeof *job);
    if (!job)
        return FAIL_MEMORY(error);
    buffer_append_text(&job->line, line->text);
    if (!spawn(job, chat->setup.folder, error)) {
        free_job(job);
        return false;
    }
    chat->shell = job;
    show_job(chat, ACTIVITY_RUNNING_TOOL, NULL, line->text);
    return true;
}

void shell_prepare_wait(const struct chat *chat, struct event_source *source)
{
    source->events = POLLIN;
    source->descriptor = chat->shell ? chat->shell->process.output : -1;
    source->deadline = chat->shell ? clock_seconds() + EXIT_POLL_SECONDS : INFINITY;
}

static void keep_last(struct buffer *text, size_t size)
{
    if (text->size <= size)
        return;
    memmove(text->data, text->data + text->size - size, size);
    buffer_truncate(text, size);
}

/* False if nothing was waiting. */
static bool read_output(struct shell_job *job)
{
    char bytes[READ_BYTES];
    int *output = &job->process.output;
    ssize_t size = *output < 0 ? -1 : read(*output, bytes, sizeof bytes);
    if (size == 0) {
        close(*output);
        *output = -1;
    }
    if (size <= 0)
        return false;
    size_t for_head = size_min((size_t)size, KEPT_BYTES - job->head.size);
    buffer_append(&job->head, bytes, for_head);
    buffer_append(&job->tail, bytes + for_head, (size_t)size - for_head);
    if (job->tail.size / 2 > KEPT_BYTES)
        keep_last(&job->tail, KEPT_BYTES);
    job->size += (uint64_t)size;
    return true;
}

/* Appends the output in printable form, without its last newline. If it is long, only `limit` bytes
 * of each end, in whole lines where there are any. `kept` has both ends. */
static void append_output(struct span kept, uint64_t size, size_t limit, struct buffer *out)
{
    struct span rest = kept;
    if (size > 2 * (uint64_t)limit) {
        const char *end = kept.data + kept.size;
        const char *head_end = memrchr(kept.data, '\n', limit);
        const char *tail_start = memchr(end - limit, '\n', limit - 1);
        struct span head = {kept.data, head_end ? (size_t)(head_end - kept.data) : limit};
        rest.data = tail_start ? tail_start + 1 : end - limit;
        rest.size = (size_t)(end - rest.data);
        text_append_printable(out, head);
        buffer_printf(out, "\n[%s left out]\n", text_of_size(size - head.size - rest.size).text);
    }
    rest.size -= rest.size > 0 && rest.data[rest.size - 1] == '\n';
    text_append_printable(out, rest);
}

static void append_status(const struct shell_job *job, struct buffer *out)
{
    int status = job->process.status;
    if (WIFSIGNALED(status))
        buffer_printf(out, "killed by signal %d", WTERMSIG(status));
    else
        buffer_printf(out, "exit status %d", WEXITSTATUS(status));
}

static bool report(struct chat *chat, struct shell_job *job, struct error *error)
{
    SCOPED_BUFFER shown = {0}, label = {0}, text = {0};
    keep_last(&job->tail, KEPT_BYTES);
    buffer_append(&job->head, buffer_text(&job->tail), job->tail.size);
    if (job->head.failed || job->tail.failed)
        return FAIL_MEMORY(error);
    buffer_printf(&shown, "$ %s\n", job->line.data + 1);
    append_output(buffer_span(&job->head), job->size, SHOWN_BYTES, &shown);
    buffer_append_text(&shown, job->size > 0 ? "\n[" : "[no output; ");
    append_status(job, &shown);
    buffer_append_text(&shown, "]");
    if (!show_note(chat, &shown, error))
        return false;
    if (job->is_stopped)
        return FAIL(error, "the command was stopped, so nothing is attached");
    if (job->size == 0 && job->process.status == 0)
        return true;

    buffer_append_text(&label, "$ ");
    append_excerpt(&label, job->line.data + 1, LABEL_CHARACTERS);
    if (job->process.status != 0) {
        buffer_append_text(&label, " (");
        append_status(job, &label);
        buffer_append_text(&label, ")");
    }
    append_output(buffer_span(&job->head), job->size, KEPT_BYTES, &text);
    if (label.failed || text.failed)
        return FAIL_MEMORY(error);
    return next_message_attach_text(chat, label.data, buffer_text(&text), error) ||
           path_advise(error, "pipe it to tail, or write it to a file for @");
}

bool shell_advance(struct chat *chat, struct error *error)
{
    struct shell_job *job = chat->shell;
    if (!job)
        return true;
    read_output(job);
    if (!child_process_has_exited(&job->process)) {
        if (job->is_stopped && clock_seconds() >= job->kill_at)
            kill(-job->process.pid, SIGKILL);
        return true;
    }
    for (size_t i = 0; i < READS_AFTER_EXIT && read_output(job); i++)
        ;
    child_process_close(&job->process);
    chat->shell = NULL;
    bool reported = report(chat, job, error);
    show_job(chat, ACTIVITY_IDLE, NULL, NULL);
    free_job(job);
    return reported;
}

void shell_stop(struct chat *chat)
{
    struct shell_job *job = chat->shell;
    if (!job)
        return;
    kill(-job->process.pid, job->is_stopped ? SIGKILL : SIGINT);
    job->is_stopped = true;
    job->kill_at = clock_seconds() + INTERRUPT_GRACE_SECONDS;
}

void shell_free(struct chat *chat)
{
    if (!chat->shell)
        return;
    child_process_close(&chat->shell->process);
    free_job(chat->shell);
    chat->shell = NULL;
}
