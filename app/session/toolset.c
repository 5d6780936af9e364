#include "app/session/toolset.h"

#include <stdlib.h>

#include "app/base/console.h"
#include "app/options/option_value.h"
#include "app/tools/file_tools.h"
#include "ui/text/excerpt.h"

enum { DESCRIPTION_SHOWN = 60 /* characters */ };

/* Its name is null if there is none. */
static struct toolbox_tool tool_named(const struct toolset *tools, const char *name)
{
    for (size_t i = 0; tools->toolbox && i < toolbox_tool_count(tools->toolbox); i++)
        if (strcmp(toolbox_tool(tools->toolbox, i).name, name) == 0)
            return toolbox_tool(tools->toolbox, i);
    return (struct toolbox_tool){0};
}

/* The first server that has failed. Its name is null if there is none. */
static struct toolbox_server failed_server(const struct toolset *tools)
{
    for (size_t i = 0; tools->toolbox && i < toolbox_server_count(tools->toolbox); i++)
        if (toolbox_server(tools->toolbox, i).status == TOOLBOX_FAILED)
            return toolbox_server(tools->toolbox, i);
    return (struct toolbox_server){0};
}

/* If a server has failed, a name without a SERVER__ prefix may have meant one of its tools. The
 * permission must not then go to another server's tool of that name. */
static void grant_named(struct toolset *tools)
{
    const char *failed = failed_server(tools).name;
    for (size_t i = 0; i < tools->options->allowed.count; i++) {
        const char *name = tools->options->allowed.values[i];
        struct toolbox_tool tool = tool_named(tools, name);
        if (!tool.name)
            buffer_printf(&tools->warnings, "--allow-tool %s: no tool has that name\n", name);
        else if (failed && tool.server && !strstr(name, "__"))
            buffer_printf(&tools->warnings,
                          "--allow-tool %s is ignored: it may mean a tool of %s, which failed\n",
                          name, failed);
        else
            toolset_allow(tools, name);
    }
}

/* Once every server has started or failed, grants --allow-tool and builds the offer. */
static void settle(struct toolset *tools)
{
    if (tools->allowed || toolset_is_starting(tools))
        return;
    tools->allowed = json_object();
    grant_named(tools);
    if (!tools->toolbox || toolbox_tool_count(tools->toolbox) == 0 || tools->offer.size > 0)
        return;
    char *text = json_dumps(toolbox_json(tools->toolbox), JSON_COMPACT);
    buffer_append_text(&tools->offer, text ? text : "");
    tools->offer.failed |= !text;
    free(text);
}

static void on_status(void *context, size_t index)
{
    struct toolset *tools = context;
    struct toolbox_server server = toolbox_server(tools->toolbox, index);
    if (*server.failure)
        buffer_printf(&tools->warnings, "MCP server %s failed: %s\n", server.name, server.failure);
    else if (*server.warning)
        buffer_printf(&tools->warnings, "MCP server %s: %s\n", server.name, server.warning);
    settle(tools);
}

static bool is_flag(const struct options *options, const char *name)
{
    return option_source_of(&options->sources, name) == SOURCE_USER;
}

/* Whether --allow-tool names a built-in tool or, if not `built_in`, any other. */
static bool allows_any(const struct tool_options *given, bool built_in)
{
    for (size_t i = 0; i < given->allowed.count; i++)
        if (file_tools_have(given->allowed.values[i]) == built_in)
            return true;
    return false;
}

/* Flags always count. The config folder's tools count only where one of them could run. */
bool toolset_open(struct toolset *tools, const struct options *options, enum tool_use use,
                  struct error *error)
{
    const struct tool_options *given = tools->options = &options->session.tools;
    if (use == TOOLS_UNUSED)
        return true;
    bool uses_folder =
        strcmp(given->built_in, "none") != 0 && !options->model.engine.completion_only;
    bool folder_files = uses_folder && (use == TOOLS_ATTENDED || allows_any(given, true));
    bool folder_servers = uses_folder && (use == TOOLS_ATTENDED || allows_any(given, false));
    bool has_files =
        strcmp(given->built_in, "files") == 0 && (folder_files || is_flag(options, "--tools"));
    tools->names_servers =
        given->mcp_configs.count > 0 && (folder_servers || is_flag(options, "--mcp-config"));
    tools->was_asked_for = has_files || tools->names_servers;
    if (tools->was_asked_for && options->model.engine.completion_only)
        return FAIL(error, "tools need a chat template, which -no-cnv turns off");

    struct path usual;
    struct text_list configs = tools->names_servers ? given->mcp_configs : (struct text_list){0};
    if (configs.count == 0 && folder_servers && toolbox_default_config(&usual))
        configs.values[configs.count++] = usual.text;
    struct toolbox_options sources = {configs.values, configs.count, has_files ? "." : NULL,
                                      on_status, tools};
    if ((has_files || configs.count > 0) && !(tools->toolbox = toolbox_open(&sources, error)))
        return false;
    if (tools->toolbox || is_flag(options, "--allow-tool"))
        settle(tools);
    return true;
}

void toolset_close(struct toolset *tools)
{
    toolbox_close(tools->toolbox);
    json_decref(tools->allowed);
    buffer_free(&tools->offer);
    buffer_free(&tools->warnings);
}

bool toolset_require_servers(struct toolset *tools, struct error *error)
{
    if (!tools->names_servers)
        return true;
    if (!toolbox_wait(tools->toolbox))
        return FAIL(error, "interrupted");
    struct toolbox_server server = failed_server(tools);
    return !server.name || FAIL(error, "MCP server %s failed: %s", server.name, server.failure);
}

void toolset_join_loop(struct toolset *tools, struct event_loop *loop)
{
    if (tools->toolbox)
        event_loop_add(loop, toolbox_source(tools->toolbox));
}

void toolset_report(struct toolset *tools, void (*show)(void *context, const char *line),
                    void *context)
{
    for (char *rest = tools->warnings.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        if (show)
            show(context, line);
        else
            console_note("%s", line);
    }
    buffer_free(&tools->warnings);
}

bool toolset_needs_consent(const struct toolset *tools, const char *name)
{
    return tool_named(tools, name).name && !json_object_get(tools->allowed, name);
}

void toolset_allow(struct toolset *tools, const char *name)
{
    json_object_set_new(tools->allowed, name, json_true());
}

void toolset_describe(const struct toolset *tools, struct buffer *out)
{
    static const char *const statuses[] = {
        [TOOLBOX_STARTING] = "starting", [TOOLBOX_READY] = "ready", [TOOLBOX_FAILED] = "failed: "};
    for (size_t i = 0; i < toolbox_server_count(tools->toolbox); i++) {
        struct toolbox_server server = toolbox_server(tools->toolbox, i);
        buffer_printf(out, "Server %s: %s%s\n", server.name, statuses[server.status],
                      server.failure);
    }
    for (size_t i = 0; i < toolbox_tool_count(tools->toolbox); i++) {
        struct toolbox_tool tool = toolbox_tool(tools->toolbox, i);
        buffer_printf(out, "%s (%s, %s)%s", tool.name, tool.server ? tool.server : "built in",
                      toolset_needs_consent(tools, tool.name) ? "needs consent" : "allowed",
                      *tool.description ? ": " : "");
        append_excerpt(out, tool.description, DESCRIPTION_SHOWN);
        buffer_append_text(out, "\n");
    }
}
