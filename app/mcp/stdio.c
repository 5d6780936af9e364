/* The stdio transport: a child process, and one message on each line. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/base/child_process.h"
#include "app/base/paths.h"
#include "app/mcp/message.h"
#include "app/mcp/secrets.h"
#include "app/mcp/transport.h"

enum {
    READ_BYTES = 1 << 16,
    EXIT_CHECK_MILLISECONDS = 200, /* its children may hold its output open after it has died */
    IDLE_PAUSE_MILLISECONDS = 100, /* between reads, so that an idle server's flood costs little */
    LOG_SHOWN_BYTES = 400,
};

struct mcp_stdio {
    struct mcp_transport transport;
    const struct mcp_config *config;
    struct mcp_listener listener;
    struct child_process process;
    struct buffer unsent;
    struct buffer line;
    bool is_skipping_line; /* the rest of one that is too long */
    bool has_sent_message;
    bool has_closed_input;
};

static bool stdio_send(struct mcp_transport *transport, const struct mcp_outgoing *outgoing,
                       struct error *error)
{
    struct mcp_stdio *stdio = (struct mcp_stdio *)transport;
    if (stdio->unsent.size > MCP_MESSAGE_BYTES_MAX)
        return FAIL(error, "the server does not read its input");
    char *text = json_dumps(outgoing->message, JSON_COMPACT);
    if (!text)
        return FAIL_MEMORY(error);
    buffer_printf(&stdio->unsent, "%s\n", text);
    free(text);
    return !stdio->unsent.failed || FAIL_MEMORY(error);
}

static void write_some(struct mcp_stdio *stdio)
{
    struct buffer *unsent = &stdio->unsent;
    if (unsent->size == 0)
        return;
    ssize_t size = write(stdio->process.input, unsent->data, unsent->size);
    stdio->has_closed_input |= size < 0 && errno != EAGAIN;
    if (size <= 0)
        return;
    memmove(unsent->data, unsent->data + size, unsent->size - (size_t)size);
    buffer_truncate(unsent, unsent->size - (size_t)size);
}

/* Which request the line answers is unknown, so all of them fail. The server lives on. */
static void refuse_line(struct mcp_stdio *stdio)
{
    struct error error;
    error_set(&error, "%s", stdio->line.failed ? "out of memory" : MCP_TOO_LARGE);
    stdio->listener.on_failure(stdio->listener.context, MCP_EVERY_REQUEST, MCP_FAILED, &error);
    buffer_free(&stdio->line);
}

/* Many servers print banners and logs among their messages. */
static void take_line(struct mcp_stdio *stdio)
{
    struct span line = buffer_span(&stdio->line);
    char first = line.data[strspn(line.data, " \t\r")];
    bool may_be_json = first == '{' || first == '[';
    if (may_be_json && !mcp_message_fits(line)) {
        refuse_line(stdio);
        return;
    }
    json_auto_t *message = may_be_json ? mcp_message_parse(line) : NULL;
    stdio->has_sent_message |= message != NULL;
    if (message)
        stdio->listener.on_message(stdio->listener.context, message);
    else
        child_process_log(&stdio->process, line);
    buffer_truncate(&stdio->line, 0);
}

static void take_bytes(struct mcp_stdio *stdio, struct span bytes)
{
    while (bytes.size > 0) {
        const char *end = memchr(bytes.data, '\n', bytes.size);
        size_t size = end ? (size_t)(end + 1 - bytes.data) : bytes.size;
        if (!stdio->is_skipping_line)
            buffer_append(&stdio->line, bytes.data, size);
        if (stdio->line.size > MCP_MESSAGE_BYTES_MAX || stdio->line.failed) {
            refuse_line(stdio);
            stdio->is_skipping_line = true;
        }
        if (end && !stdio->is_skipping_line)
            take_line(stdio);
        stdio->is_skipping_line &= !end;
        bytes = (struct span){bytes.data + size, bytes.size - size};
    }
}

static bool report_end(struct mcp_stdio *stdio, struct error *error)
{
    struct child_process *process = &stdio->process;
    take_bytes(stdio, span_of("\n"));
    if (!child_process_finish(process))
        return FAIL(error, "the server closed its %s",
                    stdio->has_closed_input ? "input" : "output");
    if (WIFSIGNALED(process->status))
        return FAIL(error, "the server was killed by signal %d", WTERMSIG(process->status));
    return FAIL(error, "the server exited with status %d", WEXITSTATUS(process->status));
}

static bool stdio_wait(struct mcp_transport *transport, int wakeup, double seconds,
                       struct error *error)
{
    struct mcp_stdio *stdio = (struct mcp_stdio *)transport;
    struct child_process *process = &stdio->process;
    write_some(stdio);
    struct pollfd fds[] = {{wakeup, POLLIN, 0},
                           {stdio->unsent.size > 0 ? process->input : -1, POLLOUT, 0},
                           {process->output, POLLIN, 0},
                           {process->errors, POLLIN, 0}};
    int milliseconds = (int)fmin(ceil(seconds * 1e3), EXIT_CHECK_MILLISECONDS);
    if (isinf(seconds)) {
        poll(fds, 1, IDLE_PAUSE_MILLISECONDS);
        milliseconds = -1;
    }
    bool is_gone = stdio->has_closed_input || child_process_has_exited(process);
    poll(fds, COUNT_OF(fds), is_gone ? 0 : milliseconds);
    child_process_read_errors(process);

    char bytes[READ_BYTES];
    ssize_t size = read(process->output, bytes, sizeof bytes);
    if (size == 0 || (size < 0 && is_gone))
        return report_end(stdio, error);
    take_bytes(stdio, (struct span){bytes, size > 0 ? (size_t)size : 0});
    return true;
}

static void stdio_explain(const struct mcp_transport *transport, struct error *error)
{
    const struct mcp_stdio *stdio = (const struct mcp_stdio *)transport;
    SCOPED_BUFFER line = {0}, advice = {0};
    mcp_secrets_quote(stdio->config->secrets, buffer_span(&stdio->process.log), &line);
    if (line.size == 0)
        return;
    size_t start = line.size - size_min(line.size, LOG_SHOWN_BYTES);
    while ((line.data[start] & 0xC0) == 0x80)
        start++;
    buffer_printf(&advice, "its last output: %s%s", start > 0 ? "..." : "", line.data + start);
    path_advise(error, buffer_text(&advice));
}

static void stdio_close(struct mcp_transport *transport)
{
    struct mcp_stdio *stdio = (struct mcp_stdio *)transport;
    /* A server that is still starting would not notice its closed input in time, so it is killed.
     */
    if (stdio->has_sent_message) {
        write_some(stdio);
        child_process_finish(&stdio->process);
    }
    child_process_close(&stdio->process);
    buffer_free(&stdio->unsent);
    buffer_free(&stdio->line);
    free(stdio);
}

static bool start_server(struct mcp_stdio *stdio, struct error *error)
{
    const struct mcp_config *config = stdio->config;
    struct child_command command = {config->command, config->environment,
                                    json_string_value(config->folder)};
    if (child_process_start(&stdio->process, command, error))
        return true;
    /* A program with a space may be a whole command line, and so hold a key. */
    const char *program = json_string_value(json_array_get(config->command, 0));
    int size = (int)strcspn(program, " ");
    if (stdio->process.was_not_found && program[size])
        error_set(
            error,
            "cannot run %.*s ...: \"command\" is the program alone; put its arguments in \"args\"",
            size, program);
    return false;
}

struct mcp_transport *mcp_stdio_open(const struct mcp_config *config, struct mcp_listener listener,
                                     struct error *error)
{
    struct mcp_stdio *stdio = malloc(sizeof *stdio);
    if (!stdio)
        return FAIL_NULL_MEMORY(error);
    *stdio = (struct mcp_stdio){.transport = {.send = stdio_send,
                                              .wait = stdio_wait,
                                              .explain = stdio_explain,
                                              .close = stdio_close},
                                .config = config,
                                .listener = listener};
    if (start_server(stdio, error))
        return &stdio->transport;
    stdio_close(&stdio->transport);
    return NULL;
}
