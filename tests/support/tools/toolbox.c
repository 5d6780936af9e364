/* Drives a toolbox for the Python tests.
 *
 *     toolbox [--files FOLDER] [--default] [CONFIG...]
 *
 * Each line of standard input is a command, and each line of output an event; all are JSON.
 *
 *     {"do": "state"}            gives {"state": {settled, servers, tools, json, slowest}}
 *     {"do": "wait"}             the same after toolbox_wait, which Ctrl-C ends
 *     {"do": "call", "id": N, "name": NAME, "arguments": TEXT, "limit": BYTES}
 *                                gives {"id": N, text, is_error, was_cancelled} in time
 *     {"do": "cancel", "id": N}
 *
 * A change of status gives {"changed": SERVER}. The end of the input closes the toolbox. */
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/base/startup.h"
#include "app/base/write.h"
#include "app/tools/toolbox.h"
#include "engine/base/clock.h"

enum { CONFIGS_MAX = 16, CALLS_MAX = 4096 };

static struct toolbox *toolbox;
static struct toolbox_call *calls[CALLS_MAX];
static struct event_loop loop;
static struct buffer input;
static double slowest; /* advance, in seconds */

static void emit(json_t *event)
{
    if (!event || json_dumpf(event, stdout, JSON_COMPACT) != 0) /* as for invalid UTF-8 */
        abort();
    json_decref(event);
    puts("");
    fflush(stdout);
}

static json_t *describe_server(size_t index)
{
    static const char *const statuses[] = {"starting", "ready", "failed"};
    struct toolbox_server server = toolbox_server(toolbox, index);
    return json_pack("{ss ss ss ss*}", "name", server.name, "status", statuses[server.status],
                     "failure", server.failure, "warning", *server.warning ? server.warning : NULL);
}

static void emit_state(void)
{
    json_t *servers = json_array(), *tools = json_array();
    for (size_t i = 0; i < toolbox_server_count(toolbox); i++)
        servers = json_with_item(servers, describe_server(i));
    for (size_t i = 0; i < toolbox_tool_count(toolbox); i++) {
        struct toolbox_tool tool = toolbox_tool(toolbox, i);
        tools = json_with_item(tools, json_pack("{ss ss? ss}", "name", tool.name, "server",
                                                tool.server, "description", tool.description));
    }
    emit(json_pack("{s{sb so so sO sf}}", "state", "settled", toolbox_is_settled(toolbox),
                   "servers", servers, "tools", tools, "json", toolbox_json(toolbox), "slowest",
                   slowest));
}

static void on_status(void *context UNUSED, size_t server)
{
    emit(json_pack("{so}", "changed", describe_server(server)));
}

static void on_result(void *context, const struct toolbox_result *result)
{
    struct toolbox_call **slot = context;
    if (!*slot) /* a second result, or one from within toolbox_call */
        abort();
    *slot = NULL;
    emit(json_pack("{si ss sb sb}", "id", (int)(slot - calls), "text", result->text, "is_error",
                   result->is_error, "was_cancelled", result->was_cancelled));
}

static void obey(const json_t *command)
{
    const char *action = json_text_field(command, "do");
    struct toolbox_call **slot = &calls[json_integer_value(json_field(command, "id")) % CALLS_MAX];
    if (strcmp(action, "call") == 0) {
        const struct toolbox_request request = {
            json_text_field(command, "name"), json_text_field(command, "arguments"),
            (size_t)json_integer_value(json_field(command, "limit")), on_result, slot};
        *slot = toolbox_call(toolbox, &request);
    } else if (strcmp(action, "cancel") == 0) {
        if (*slot)
            toolbox_cancel(toolbox, *slot);
    } else if (strcmp(action, "wait") == 0) {
        interrupt_defer();
        emit(json_pack("{sb}", "waiting", true));
        toolbox_wait(toolbox);
        interrupt_clear();
        interrupt_allow();
        emit_state();
    } else {
        emit_state();
    }
}

static void on_input(void *context UNUSED, short revents UNUSED)
{
    char bytes[1 << 16];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    loop.stopped = size <= 0;
    for (ssize_t i = 0; i < size; i++) {
        buffer_append(&input, bytes + i, 1);
        if (bytes[i] != '\n')
            continue;
        json_auto_t *command = json_parse(buffer_span(&input), 0, IGNORED_ERROR);
        obey(command);
        buffer_truncate(&input, 0);
    }
}

static void on_toolbox(void *context UNUSED, short revents)
{
    const struct event_source *source = toolbox_source(toolbox);
    double start = clock_seconds();
    source->on_ready(source->context, revents);
    slowest = fmax(slowest, clock_seconds() - start);
}

int main(int count, char **arguments)
{
    startup_finish();
    const char *configs[CONFIGS_MAX];
    struct toolbox_options options = {.config_paths = configs, .on_status = on_status};
    struct path usual;
    for (int i = 1; i < count && options.config_count < CONFIGS_MAX; i++) {
        if (strcmp(arguments[i], "--files") == 0)
            options.files_root = arguments[++i];
        else if (strcmp(arguments[i], "--default") != 0)
            configs[options.config_count++] = arguments[i];
        else if (toolbox_default_config(&usual))
            configs[options.config_count++] = usual.text;
    }
    struct error error;
    toolbox = toolbox_open(&options, &error);
    if (!toolbox) {
        console_note("%s", error.message);
        return EXIT_FAILURE;
    }
    struct event_source commands = {STDIN_FILENO, POLLIN, INFINITY, on_input, NULL};
    struct event_source timed = *toolbox_source(toolbox);
    timed.on_ready = on_toolbox;
    event_loop_add(&loop, &commands);
    event_loop_add(&loop, &timed);
    event_loop_run(&loop);
    toolbox_close(toolbox);
    buffer_free(&input);
    return EXIT_SUCCESS;
}
