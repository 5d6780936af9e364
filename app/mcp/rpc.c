#include "app/mcp/rpc.h"

#include <math.h>
#include <sys/eventfd.h>

#include "app/base/version.h"
#include "app/mcp/message.h"
#include "engine/base/clock.h"

#define META "io.modelcontextprotocol/"

enum { METHOD_NOT_FOUND = -32601 };

/* Takes the message. */
static bool send_message(struct mcp_rpc *rpc, json_t *message, json_int_t id, const json_t *schema,
                         struct error *error)
{
    json_auto_t *owned = message;
    if (rpc->is_broken)
        return FAIL(error, "%s", rpc->failure.message);
    const struct mcp_outgoing outgoing = {owned, id, rpc->version, rpc->is_stateless, schema};
    return owned ? rpc->transport->send(rpc->transport, &outgoing, error) : FAIL_MEMORY(error);
}

/* vitro declares no capability, but some servers ask all the same and can go on after a refusal. */
json_t *mcp_rpc_serve(const char *method)
{
    if (strcmp(method, "ping") == 0)
        return json_object();
    if (strcmp(method, "roots/list") == 0)
        return json_pack("{s[]}", "roots");
    return strcmp(method, "elicitation/create") == 0 ? json_pack("{ss}", "action", "decline")
                                                     : NULL;
}

static void respond(struct mcp_rpc *rpc, json_t *id, const char *method)
{
    json_t *result = mcp_rpc_serve(method);
    json_t *response = result
                           ? json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "result", result)
                           : json_pack("{ss sO s{si ss}}", "jsonrpc", "2.0", "id", id, "error",
                                       "code", METHOD_NOT_FOUND, "message", "Method not found");
    send_message(rpc, response, MCP_NO_REQUEST, NULL, IGNORED_ERROR);
}

static void take_answer(struct mcp_rpc *rpc, json_int_t id, const json_t *message)
{
    struct mcp_request *request = rpc->requests;
    while (request && request->id != id)
        request = request->next;
    if (!request || request->outcome != MCP_PENDING)
        return;
    json_t *result = json_field(message, "result");
    request->outcome = MCP_FAILED;
    if (json_field(message, "error")) {
        mcp_message_error(message, rpc->config->secrets, "the server answered with an error",
                          &request->error);
    } else if (!json_is_object(result)) {
        error_set(&request->error, "the server's answer has no result");
    } else {
        request->outcome = MCP_ANSWERED;
        request->result = json_incref(result);
    }
}

/* Notifications are ignored: the tools are part of the prompt, and stay as first listed. */
static void on_message(void *context, const json_t *message)
{
    for (size_t i = 0; i < json_array_size(message); i++) /* a batch */
        on_message(context, json_array_get(message, i));
    json_t *id = json_field(message, "id");
    if (id && json_field(message, "method"))
        respond(context, id, json_text_field(message, "method"));
    else if (json_is_integer(id))
        take_answer(context, json_integer_value(id), message);
}

static void on_failure(void *context, json_int_t id, enum mcp_outcome outcome,
                       const struct error *error)
{
    const struct mcp_rpc *rpc = context;
    for (struct mcp_request *request = rpc->requests; request; request = request->next) {
        if (request->outcome == MCP_PENDING && (id == request->id || id == MCP_EVERY_REQUEST)) {
            request->outcome = outcome;
            request->error = *error;
        }
    }
}

bool mcp_rpc_open(struct mcp_rpc *rpc, struct error *error)
{
    const struct mcp_listener listener = {rpc, on_message, on_failure};
    rpc->is_broken = false;
    rpc->transport =
        (rpc->config->url ? mcp_http_open : mcp_stdio_open)(rpc->config, listener, error);
    return rpc->transport != NULL;
}

void mcp_rpc_close(struct mcp_rpc *rpc)
{
    if (rpc->transport)
        rpc->transport->close(rpc->transport);
    rpc->transport = NULL;
}

json_t *mcp_rpc_client_info(void)
{
    return json_pack("{ss ss}", "name", "vitro", "version", VITRO_VERSION);
}

/* With no handshake, each request says who is asking. */
static bool add_meta(const struct mcp_rpc *rpc, json_t *params)
{
    json_t *meta = json_pack("{ss s{} so}", META "protocolVersion", rpc->version,
                             META "clientCapabilities", META "clientInfo", mcp_rpc_client_info());
    return json_object_set_new(params, "_meta", meta) == 0;
}

void mcp_rpc_send(struct mcp_rpc *rpc, struct mcp_request *request, const char *method,
                  json_t *params, const json_t *schema, double deadline)
{
    *request =
        (struct mcp_request){.next = rpc->requests, .id = ++rpc->last_id, .deadline = deadline};
    rpc->requests = request;
    json_auto_t *owned = params;
    json_t *message = NULL;
    if (!rpc->is_stateless || add_meta(rpc, owned))
        message = json_pack("{ss sI ss sO}", "jsonrpc", "2.0", "id", request->id, "method", method,
                            "params", owned);
    if (!send_message(rpc, message, request->id, schema, &request->error))
        request->outcome = MCP_FAILED;
}

void mcp_rpc_end(struct mcp_rpc *rpc, struct mcp_request *request)
{
    struct mcp_request **link = &rpc->requests;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    if (rpc->transport->forget)
        rpc->transport->forget(rpc->transport, request->id);
    json_decref(request->result);
    request->result = NULL;
}

void mcp_rpc_notify(struct mcp_rpc *rpc, const char *method, json_t *params)
{
    json_t *message =
        json_pack("{ss ss so*}", "jsonrpc", "2.0", "method", method, "params", params);
    send_message(rpc, message, MCP_NO_REQUEST, NULL, IGNORED_ERROR);
}

void mcp_rpc_wait(struct mcp_rpc *rpc, double deadline)
{
    if (rpc->is_broken)
        return;
    for (const struct mcp_request *request = rpc->requests; request; request = request->next) {
        if (request->outcome == MCP_PENDING)
            deadline = fmin(deadline, request->deadline);
    }
    double seconds = fmax(deadline - clock_seconds(), 0);
    rpc->is_broken =
        !rpc->transport->wait(rpc->transport, rpc->wakeup.descriptor, seconds, &rpc->failure);
    eventfd_read(rpc->wakeup.descriptor, &(eventfd_t){0});
    if (rpc->is_broken)
        on_failure(rpc, MCP_EVERY_REQUEST, MCP_FAILED, &rpc->failure);
    double now = clock_seconds();
    for (struct mcp_request *request = rpc->requests; request; request = request->next) {
        if (request->outcome == MCP_PENDING && now >= request->deadline)
            request->outcome = MCP_TIMED_OUT;
    }
}

static bool is_delivering(const struct mcp_rpc *rpc)
{
    return !rpc->is_broken && rpc->transport->is_delivering &&
           rpc->transport->is_delivering(rpc->transport);
}

void mcp_rpc_flush(struct mcp_rpc *rpc, double deadline)
{
    while (is_delivering(rpc) && !*rpc->wakeup.stop && clock_seconds() < deadline)
        mcp_rpc_wait(rpc, deadline);
}

enum mcp_outcome mcp_rpc_ask(struct mcp_rpc *rpc, const char *method, json_t *params,
                             double deadline, json_t **result, struct error *error)
{
    struct mcp_request request;
    mcp_rpc_send(rpc, &request, method, params, NULL, deadline);
    while (request.outcome == MCP_PENDING && !*rpc->wakeup.stop)
        mcp_rpc_wait(rpc, deadline);
    *result = json_incref(request.result);
    *error = request.error;
    if (request.outcome == MCP_PENDING)
        error_set(error, "the server was stopped");
    if (request.outcome == MCP_TIMED_OUT)
        mcp_rpc_timeout_error("startupTimeout", rpc->config->start_seconds, error);
    mcp_rpc_end(rpc, &request);
    return request.outcome;
}

void mcp_rpc_timeout_error(const char *field, double seconds, struct error *error)
{
    error_set(error,
              "the server did not answer within %g s (\"%s\" sets the limit, in milliseconds)",
              seconds, field);
}
