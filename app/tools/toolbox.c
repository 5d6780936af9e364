#include "app/tools/toolbox.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/base/signals.h"
#include "app/mcp/config.h"
#include "app/mcp/message.h"
#include "app/tools/file_tools.h"
#include "app/tools/mcp_tools.h"
#include "app/tools/root.h"
#include "app/tools/tool_catalog.h"

enum { NAMES_SUGGESTED_MAX = 40 };

struct toolbox_call {
    struct toolbox_call *next;
    struct buffer name;
    struct tool_job job;
    struct tool_worker *worker; /* null until it is submitted */
    bool is_due;                /* this advance reports it */
    bool has_ended;             /* its caller has had a result; the worker may still have the job */
    void (*on_result)(void *context, const struct toolbox_result *result);
    void *context;
};

struct toolbox {
    struct event_source source;
    struct mcp_configs configs;
    struct root root;
    void (*on_status)(void *context, size_t server);
    void *context;

    struct tool_worker *workers; /* that of the file tools, if they are on, and then the servers' */
    size_t worker_count, first_server;
    enum toolbox_status statuses[MCP_SERVERS_MAX]; /* as last reported */

    bool is_settled;
    struct tool_catalog catalog;
    json_t *no_tools;
    struct toolbox_call *calls; /* oldest first */
};

bool toolbox_default_config(struct path *path)
{
    return path_in_user_config(path, "vitro/mcp.json", IGNORED_ERROR) &&
           path_is_present(path->text);
}

static enum toolbox_status status_of(const struct tool_worker *worker)
{
    return worker->has_failed  ? TOOLBOX_FAILED
           : worker->has_tools ? TOOLBOX_READY
                               : TOOLBOX_STARTING;
}

static const char *server_of(const struct toolbox *toolbox, size_t worker)
{
    if (worker < toolbox->first_server)
        return NULL;
    return buffer_text(&toolbox->configs.servers[worker - toolbox->first_server].name);
}

/* If memory runs out, there are no tools. */
static void settle(struct toolbox *toolbox)
{
    struct tool_catalog_source sources[MCP_SERVERS_MAX + 1];
    for (size_t i = 0; i < toolbox->worker_count; i++) {
        const struct tool_worker *worker = &toolbox->workers[i];
        if (i >= toolbox->first_server &&
            toolbox->statuses[i - toolbox->first_server] == TOOLBOX_STARTING)
            return;
        sources[i] = (struct tool_catalog_source){server_of(toolbox, i),
                                                  worker->has_tools ? worker->tools : NULL};
    }
    if (!tool_catalog_build(&toolbox->catalog, sources, toolbox->worker_count))
        tool_catalog_free(&toolbox->catalog);
    toolbox->is_settled = true;
}

static void advance(void *context, short revents);

static struct tool_worker *add_worker(struct toolbox *toolbox, void (*run)(struct tool_worker *),
                                      const void *context)
{
    struct tool_worker *worker = &toolbox->workers[toolbox->worker_count++];
    worker->run = run;
    worker->context = context;
    worker->main_wakeup = toolbox->source.descriptor;
    worker_start(worker);
    return worker;
}

static bool start(struct toolbox *toolbox, const struct toolbox_options *options,
                  struct error *error)
{
    if (toolbox->source.descriptor < 0)
        return FAIL(error, "the tools cannot be started: %s", strerror(errno));
    if (!mcp_configs_read(&toolbox->configs, options->config_paths, options->config_count, error) ||
        (options->files_root && !root_open(&toolbox->root, options->files_root, error)))
        return false;
    toolbox->no_tools = json_array();
    toolbox->workers = calloc(toolbox->configs.count + 1, sizeof *toolbox->workers);
    if (!toolbox->no_tools || !toolbox->workers)
        return FAIL_MEMORY(error);
    if (options->files_root) {
        json_t *tools = file_tools_describe();
        if (!tools)
            return FAIL_MEMORY(error);
        struct tool_worker *worker = add_worker(toolbox, file_tools_run, &toolbox->root);
        worker_offer(worker, tools, "");
        if (worker->has_failed)
            return FAIL(error, "%s", worker->failure.message);
    }
    toolbox->first_server = toolbox->worker_count;
    for (size_t i = 0; i < toolbox->configs.count; i++)
        add_worker(toolbox, mcp_tools_run, &toolbox->configs.servers[i]);
    settle(toolbox);
    return true;
}

struct toolbox *toolbox_open(const struct toolbox_options *options, struct error *error)
{
    struct toolbox *toolbox = malloc(sizeof *toolbox);
    if (!toolbox)
        return FAIL_NULL_MEMORY(error);
    *toolbox = (struct toolbox){
        .source = {eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), POLLIN, INFINITY, advance, toolbox},
        .on_status = options->on_status,
        .context = options->context,
    };
    if (start(toolbox, options, error))
        return toolbox;
    toolbox_close(toolbox);
    return NULL;
}

static void free_call(struct toolbox_call *call)
{
    buffer_free(&call->name);
    buffer_free(&call->job.text);
    json_decref(call->job.arguments);
    free(call);
}

void toolbox_close(struct toolbox *toolbox)
{
    if (!toolbox)
        return;
    for (struct toolbox_call *call = toolbox->calls; call; call = call->next)
        toolbox_cancel(toolbox, call);
    for (size_t i = 0; i < toolbox->worker_count; i++)
        worker_stop(&toolbox->workers[i]);
    for (size_t i = 0; i < toolbox->worker_count; i++)
        worker_join(&toolbox->workers[i]);
    for (struct toolbox_call *call = toolbox->calls, *next; call; call = next) {
        next = call->next;
        free_call(call);
    }
    tool_catalog_free(&toolbox->catalog);
    json_decref(toolbox->no_tools);
    free(toolbox->workers);
    root_close(&toolbox->root);
    mcp_configs_free(&toolbox->configs);
    if (toolbox->source.descriptor >= 0)
        close(toolbox->source.descriptor);
    free(toolbox);
}

struct event_source *toolbox_source(struct toolbox *toolbox)
{
    return &toolbox->source;
}

static void refuse_unknown(const struct tool_catalog *catalog, struct toolbox_call *call)
{
    SCOPED_BUFFER cause = {0};
    buffer_printf(&cause, "there is no tool named \"%.*s\"",
                  SPAN_ARGUMENTS(buffer_span(&call->name)));
    for (size_t i = 0; i < catalog->count && catalog->count <= NAMES_SUGGESTED_MAX; i++)
        buffer_printf(&cause, "%s%s", i == 0 ? "; the tools are " : ", ", catalog->entries[i].name);
    tool_job_refuse(&call->job, buffer_text(&cause));
}

static void submit(struct toolbox *toolbox, struct toolbox_call *call)
{
    if (!toolbox->is_settled || call->worker || call->job.is_done)
        return;
    const struct tool_catalog_entry *entry =
        tool_catalog_find(&toolbox->catalog, buffer_text(&call->name));
    if (!entry) {
        refuse_unknown(&toolbox->catalog, call);
        return;
    }
    call->worker = &toolbox->workers[entry->source];
    call->job.tool = entry->tool;
    worker_submit(call->worker, &call->job);
}

static void end_call(struct toolbox_call *call, const char *text, bool is_error, bool was_cancelled)
{
    call->has_ended = true;
    call->on_result(call->context, &(struct toolbox_result){text, is_error, was_cancelled});
}

/* For a text that is fixed, and ASCII. */
static const char *within_limit(const char *text, size_t limit)
{
    return strlen(text) <= limit ? text : "";
}

static void report_statuses(struct toolbox *toolbox)
{
    bool has_changed[MCP_SERVERS_MAX] = {0};
    for (size_t i = 0; i < toolbox->configs.count; i++) {
        enum toolbox_status status = status_of(&toolbox->workers[toolbox->first_server + i]);
        has_changed[i] = status != toolbox->statuses[i];
        toolbox->statuses[i] = status;
    }
    if (!toolbox->is_settled)
        settle(toolbox);
    for (size_t i = 0; toolbox->on_status && i < toolbox->configs.count; i++) {
        if (has_changed[i])
            toolbox->on_status(toolbox->context, i);
    }
}

/* Callbacks only append to the list. What they start waits for the next advance, so that this one
 * comes to an end. */
static void report_results(struct toolbox *toolbox)
{
    for (struct toolbox_call *call = toolbox->calls; call; call = call->next) {
        submit(toolbox, call);
        call->is_due = call->job.is_done;
    }
    for (struct toolbox_call **link = &toolbox->calls; *link;) {
        struct toolbox_call *call = *link;
        const struct tool_job *job = &call->job;
        if (!call->is_due) {
            link = &call->next;
            continue;
        }
        if (!call->has_ended && job->text.failed)
            end_call(call, within_limit("out of memory", job->limit), true, false);
        else if (!call->has_ended)
            end_call(call, buffer_text(&job->text), job->is_error, false);
        *link = call->next;
        free_call(call);
    }
}

/* The event source's callback: reports changes of status and the results of calls. */
static void advance(void *context, short revents UNUSED)
{
    struct toolbox *toolbox = context;
    eventfd_read(toolbox->source.descriptor, &(eventfd_t){0});
    report_statuses(toolbox);
    report_results(toolbox);
}

bool toolbox_is_settled(const struct toolbox *toolbox)
{
    return toolbox->is_settled;
}

struct toolbox_waiter {
    struct event_loop loop;
    struct toolbox *toolbox;
};

static void stop_if_settled(void *context)
{
    struct toolbox_waiter *waiter = context;
    waiter->loop.stopped = waiter->toolbox->is_settled || interrupt_pending();
}

static void stop_if_told(void *context, int number)
{
    struct toolbox_waiter *waiter = context;
    waiter->loop.stopped = number == SIGINT || number == SIGTERM || number == SIGHUP;
}

bool toolbox_wait(struct toolbox *toolbox)
{
    struct toolbox_waiter waiter = {
        {.context = &waiter, .before_wait = stop_if_settled, .on_signal = stop_if_told}, toolbox};
    event_loop_add(&waiter.loop, &toolbox->source);
    event_loop_run(&waiter.loop);
    return toolbox->is_settled;
}

size_t toolbox_server_count(const struct toolbox *toolbox)
{
    return toolbox->configs.count;
}

struct toolbox_server toolbox_server(const struct toolbox *toolbox, size_t index)
{
    const struct tool_worker *worker = &toolbox->workers[toolbox->first_server + index];
    enum toolbox_status status = toolbox->statuses[index];
    return (struct toolbox_server){
        .name = buffer_text(&toolbox->configs.servers[index].name),
        .status = status,
        .failure = status == TOOLBOX_FAILED ? worker->failure.message : "",
        .warning = status == TOOLBOX_READY ? worker->warning.message : "",
    };
}

size_t toolbox_tool_count(const struct toolbox *toolbox)
{
    return toolbox->catalog.count;
}

struct toolbox_tool toolbox_tool(const struct toolbox *toolbox, size_t index)
{
    const struct tool_catalog_entry *entry = &toolbox->catalog.entries[index];
    return (struct toolbox_tool){entry->name, server_of(toolbox, entry->source),
                                 json_text_field(entry->tool, "description")};
}

json_t *toolbox_json(const struct toolbox *toolbox)
{
    return toolbox->catalog.json ? toolbox->catalog.json : toolbox->no_tools;
}

/* With a key given twice, the user could allow one value and the tool get the other. */
static void read_arguments(struct tool_job *job, const char *text)
{
    struct error error;
    bool is_blank = text[strspn(text, " \t\r\n")] == '\0';
    job->arguments = json_parse(span_of(is_blank ? "{}" : text),
                                JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    if (json_is_object(job->arguments))
        return;
    if (job->arguments)
        error_set(&error, "the arguments must be a JSON object");
    else
        error_prefix(&error, "the arguments cannot be read");
    tool_job_refuse(job, error.message);
}

struct toolbox_call *toolbox_call(struct toolbox *toolbox, const struct toolbox_request *request)
{
    struct toolbox_call *call = calloc(1, sizeof *call), **link = &toolbox->calls;
    if (!call)
        return NULL;
    call->on_result = request->on_result;
    call->context = request->context;
    call->job.limit = size_min(request->limit, MCP_MESSAGE_BYTES_MAX);
    buffer_append_text(&call->name, request->name);
    read_arguments(&call->job, request->arguments);
    while (*link)
        link = &(*link)->next;
    *link = call;
    submit(toolbox, call);
    if (call->job.is_done)
        eventfd_write(toolbox->source.descriptor, 1);
    return call;
}

void toolbox_cancel(struct toolbox *toolbox, struct toolbox_call *call)
{
    if (call->has_ended)
        return;
    if (call->worker)
        worker_cancel(call->worker, &call->job);
    else
        call->job.is_done = true;
    eventfd_write(toolbox->source.descriptor, 1); /* an advance frees it */
    end_call(call, within_limit("the call was cancelled", call->job.limit), true, true);
}
