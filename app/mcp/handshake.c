#include "app/mcp/handshake.h"

#include <math.h>
#include <stdlib.h>

#include "app/base/write.h"
#include "app/mcp/headers.h"
#include "app/mcp/message.h"
#include "app/mcp/secrets.h"
#include "engine/base/clock.h"

#define STATELESS_VERSION "2026-07-28"

enum {
    PROBE_SECONDS = 3,
    MCP_TOOLS_MAX = 500,
    MCP_TOOLS_BYTES_MAX = 1000000, /* their names, descriptions and schemas, as JSON */
    MCP_TOOL_PAGES_MAX = 100,
};

static const char *const old_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

/* This and initialize return the server's description of itself, or null. */
static json_t *discover(struct mcp_rpc *rpc, double deadline)
{
    rpc->version = STATELESS_VERSION;
    rpc->is_stateless = true;
    json_auto_t *result = NULL;
    mcp_rpc_ask(rpc, "server/discover", json_object(), deadline, &result, IGNORED_ERROR);
    return mcp_list_holds(json_field(result, "supportedVersions"), STATELESS_VERSION)
               ? json_incref(result)
               : NULL;
}

static json_t *initialize(struct mcp_rpc *rpc, double deadline, struct error *error)
{
    rpc->version = NULL;
    rpc->is_stateless = false;
    json_t *params = json_pack("{ss s{} so}", "protocolVersion", old_versions[0], "capabilities",
                               "clientInfo", mcp_rpc_client_info());
    json_auto_t *result = NULL;
    if (mcp_rpc_ask(rpc, "initialize", params, deadline, &result, error) != MCP_ANSWERED)
        return NULL;
    const char *version = json_text_field(result, "protocolVersion");
    for (size_t i = 0; i < COUNT_OF(old_versions); i++) {
        if (strcmp(version, old_versions[i]) == 0)
            rpc->version = old_versions[i];
    }
    if (!rpc->version) {
        SCOPED_BUFFER shown = {0};
        mcp_secrets_quote(rpc->config->secrets, span_of(version), &shown);
        return FAIL_NULL(error, "the server speaks version \"%.*s\" of MCP, which vitro does not",
                         SPAN_ARGUMENTS(buffer_span(&shown)));
    }
    mcp_rpc_notify(rpc, "notifications/initialized", NULL);
    mcp_rpc_flush(rpc, deadline);
    return json_incref(result);
}

static json_t *negotiate(struct mcp_rpc *rpc, double deadline, struct error *error)
{
    /* Some old servers ignore a request that they do not know, so the probe has a short deadline.
     */
    double probe_seconds = fmin(PROBE_SECONDS, rpc->config->start_seconds / 4);
    json_t *server = discover(rpc, clock_seconds() + probe_seconds);
    if (!server)
        server = initialize(rpc, deadline, error);
    if (server || *rpc->wakeup.stop || clock_seconds() >= deadline)
        return server;
    /* A new server that was slow to start has seen the probe by now, and so refuses `initialize`.
     */
    if (!rpc->is_broken)
        return discover(rpc, deadline);
    /* Some old servers exit on any first message but `initialize`. */
    mcp_rpc_close(rpc);
    return mcp_rpc_open(rpc, error) ? initialize(rpc, deadline, error) : NULL;
}

struct tool_listing {
    json_t *tools; /* by name */
    size_t bytes;
    json_t *unmatched; /* maps each name in the config's filters, until it is seen, to its field */
    struct error *warning;
};

static bool expect_names(struct tool_listing *listing, const json_t *names, const char *field)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (json_object_set_new(listing->unmatched, name, json_string(field)) != 0)
            return false;
    }
    return true;
}

static bool is_wanted(const struct mcp_rpc *rpc, struct tool_listing *listing, const char *name,
                      const json_t *schema)
{
    json_object_del(listing->unmatched, name);
    if (!*name || !mcp_config_allows(rpc->config, name))
        return false;
    return !rpc->config->url || !rpc->is_stateless || mcp_headers_fit_schema(schema) ||
           FAIL(listing->warning, "the tool \"%.*s\" is left out: its x-mcp-header is not valid",
                SPAN_ARGUMENTS(span_of(name)));
}

static bool add_tool(const struct mcp_rpc *rpc, struct tool_listing *listing, const json_t *offered,
                     struct error *error)
{
    const char *name = json_text_field(offered, "name");
    json_t *schema = json_field(offered, "inputSchema");
    if (!is_wanted(rpc, listing, name, schema) || json_object_get(listing->tools, name))
        return true;
    json_t *parameters = json_is_object(schema)
                             ? json_incref(schema)
                             : json_pack("{ss s{}}", "type", "object", "properties");
    json_t *tool = json_pack("{ss ss so}", "name", name, "description",
                             json_text_field(offered, "description"), "parameters", parameters);
    if (json_object_set_new(listing->tools, name, tool) != 0)
        return FAIL_MEMORY(error);
    listing->bytes += json_dumpb(tool, NULL, 0, JSON_COMPACT);
    if (json_object_size(listing->tools) > MCP_TOOLS_MAX || listing->bytes > MCP_TOOLS_BYTES_MAX)
        return FAIL(error,
                    "the server has more than %d tools, or %d bytes of them; choose some "
                    "with \"includeTools\"",
                    MCP_TOOLS_MAX, MCP_TOOLS_BYTES_MAX);
    return true;
}

static bool list_tools(struct mcp_rpc *rpc, const json_t *server, struct tool_listing *listing,
                       double deadline, struct error *error)
{
    json_auto_t *cursor = NULL;
    for (size_t count = 0; count < MCP_TOOL_PAGES_MAX; count++) {
        json_auto_t *page = NULL;
        json_t *params = json_pack("{sO*}", "cursor", cursor);
        enum mcp_outcome outcome = mcp_rpc_ask(rpc, "tools/list", params, deadline, &page, error);
        /* A server may offer only prompts or resources. */
        if (outcome != MCP_ANSWERED)
            return outcome == MCP_FAILED && count == 0 && !rpc->is_broken &&
                   !json_field(json_field(server, "capabilities"), "tools");
        const json_t *tools = json_field(page, "tools");
        if (!json_is_array(tools))
            return FAIL(error, "the server's answer to tools/list has no list of tools");
        for (size_t i = 0; i < json_array_size(tools); i++) {
            if (!add_tool(rpc, listing, json_array_get(tools, i), error))
                return false;
        }
        json_decref(cursor);
        cursor = json_incref(json_field(page, "nextCursor"));
        if (!json_is_string(cursor))
            return true;
    }
    return FAIL(error, "the server's list of tools has more than %d pages", MCP_TOOL_PAGES_MAX);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A server's own order may change from run to run, and would change the prompt. */
static json_t *sort_tools(json_t *by_name, struct error *error)
{
    const char *names[MCP_TOOLS_MAX];
    size_t count = 0;
    for (void *at = json_object_iter(by_name); at; at = json_object_iter_next(by_name, at))
        names[count++] = json_object_iter_key(at);
    qsort(names, count, sizeof *names, compare_names);
    json_t *tools = json_array();
    for (size_t i = 0; i < count; i++)
        tools = json_with_item(tools, json_incref(json_object_get(by_name, names[i])));
    return tools ? tools : FAIL_NULL_MEMORY(error);
}

json_t *mcp_handshake(struct mcp_rpc *rpc, struct error *warning, struct error *error)
{
    double deadline = clock_seconds() + rpc->config->start_seconds;
    json_auto_t *by_name = json_object(), *unmatched = json_object();
    struct tool_listing listing = {.tools = by_name, .unmatched = unmatched, .warning = warning};
    if (!expect_names(&listing, rpc->config->excluded, "excludeTools") ||
        !expect_names(&listing, rpc->config->included, "includeTools"))
        return FAIL_NULL_MEMORY(error);
    json_auto_t *server = mcp_rpc_open(rpc, error) ? negotiate(rpc, deadline, error) : NULL;
    if (!server || !list_tools(rpc, server, &listing, deadline, error))
        return NULL;
    void *first = json_object_iter(unmatched);
    if (first)
        error_set(warning, "\"%s\" names \"%s\", but the server has no such tool",
                  json_string_value(json_object_iter_value(first)), json_object_iter_key(first));
    return sort_tools(by_name, error);
}

bool mcp_handshake_again(struct mcp_rpc *rpc, double deadline, struct error *error)
{
    json_auto_t *server = initialize(rpc, deadline, error);
    return server != NULL;
}
