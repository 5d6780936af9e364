#include "app/mcp/client.h"

#include <math.h>
#include <stdlib.h>

#include "app/mcp/content.h"
#include "app/mcp/handshake.h"
#include "app/mcp/message.h"
#include "engine/base/clock.h"

enum { ROUNDS_MAX = 10 }; /* "input_required" results for one call */

static const double ROUND_PAUSE_SECONDS = 0.05; /* per round so far, if no input was requested */

enum mcp_call_stage {
    CALL_UNSENT,
    CALL_SENT,
    CALL_ENDED,
};

struct mcp_call {
    struct mcp_call *next;
    const json_t *tool;
    json_t *arguments;
    enum mcp_call_stage stage;
    double send_time, deadline;
    struct mcp_request request; /* while it is sent */
    unsigned session;           /* in which it was sent */
    bool has_lost_session;
    int rounds;
    json_t *inputs, *state; /* for the next round */
    json_t *result;         /* null if it ended with `error` */
    struct error error;
};

struct mcp_client {
    struct mcp_rpc rpc;
    struct mcp_call *calls; /* oldest first */
    unsigned session;       /* a generation number: the sessions lost so far */
    bool needs_session;
};

struct mcp_client *mcp_client_create(const struct mcp_config *config, struct mcp_wakeup wakeup)
{
    struct mcp_client *client = malloc(sizeof *client);
    if (client)
        *client = (struct mcp_client){.rpc = {.config = config, .wakeup = wakeup}};
    return client;
}

void mcp_client_destroy(struct mcp_client *client)
{
    if (client)
        mcp_rpc_close(&client->rpc);
    free(client);
}

static void explain(const struct mcp_client *client, struct error *error)
{
    const struct mcp_transport *transport = client->rpc.transport;
    if (transport && transport->explain)
        transport->explain(transport, error);
}

json_t *mcp_client_connect(struct mcp_client *client, struct error *warning, struct error *error)
{
    json_t *tools = mcp_handshake(&client->rpc, warning, error);
    if (!tools)
        explain(client, error);
    return tools;
}

static void send_call(struct mcp_client *client, struct mcp_call *call)
{
    if (client->needs_session && !mcp_handshake_again(&client->rpc, call->deadline, &call->error)) {
        if (clock_seconds() >= call->deadline)
            mcp_rpc_timeout_error("timeout", client->rpc.config->call_seconds, &call->error);
        call->stage = CALL_ENDED;
        return;
    }
    client->needs_session = false;
    json_t *params =
        json_pack("{ss sO sO* sO*}", "name", json_text_field(call->tool, "name"), "arguments",
                  call->arguments, "inputResponses", call->inputs, "requestState", call->state);
    mcp_rpc_send(&client->rpc, &call->request, "tools/call", params,
                 json_field(call->tool, "parameters"), call->deadline);
    call->session = client->session;
    call->stage = CALL_SENT;
}

/* On stateless HTTP, closing the request's stream is what cancels it. */
static void end_request(struct mcp_client *client, struct mcp_call *call)
{
    struct mcp_rpc *rpc = &client->rpc;
    bool is_running =
        call->request.outcome == MCP_PENDING || call->request.outcome == MCP_TIMED_OUT;
    if (is_running && !(rpc->config->url && rpc->is_stateless))
        mcp_rpc_notify(rpc, "notifications/cancelled",
                       json_pack("{sI}", "requestId", call->request.id));
    mcp_rpc_end(rpc, &call->request);
}

/* Prepares to repeat the call with what the server has asked for. */
static bool prepare_round(struct mcp_call *call, const json_t *result, struct error *error)
{
    if (++call->rounds > ROUNDS_MAX)
        return FAIL(error, "the server asked for more input over %d times", ROUNDS_MAX);
    json_t *requests = json_field(result, "inputRequests"), *request;
    json_decref(call->state);
    json_decref(call->inputs);
    call->state = json_incref(json_field(result, "requestState"));
    call->inputs = json_object_size(requests) > 0 ? json_object() : NULL;
    const char *key;
    json_object_foreach(requests, key, request) {
        json_t *input = mcp_rpc_serve(json_text_field(request, "method"));
        if (!input)
            return FAIL(error, "the server asked for input that vitro cannot give, such as a "
                               "model's reply");
        if (json_object_set_new(call->inputs, key, input) != 0)
            return FAIL_MEMORY(error);
    }
    call->send_time = call->inputs ? 0 : clock_seconds() + call->rounds * ROUND_PAUSE_SECONDS;
    return true;
}

/* True if the call is to be sent again. */
static bool take_result(struct mcp_call *call, json_t *result)
{
    const char *type = json_text_field(result, "resultType");
    if (strcmp(type, "input_required") == 0)
        return prepare_round(call, result, &call->error);
    if (*type && strcmp(type, "complete") != 0)
        return FAIL(&call->error, "the server's result is of an unknown type");
    call->result = json_incref(result);
    return false;
}

/* True if the call is to be sent again. Of several calls that find a session lost, only the first
 * asks for a new one. */
static bool take_lost_session(struct mcp_client *client, struct mcp_call *call)
{
    if (call->session == client->session) {
        client->session++;
        client->needs_session = true;
    }
    bool is_first_loss = !call->has_lost_session;
    call->has_lost_session = true;
    return is_first_loss;
}

static void take_outcome(struct mcp_client *client, struct mcp_call *call)
{
    bool again = false;
    call->error = call->request.error;
    if (call->request.outcome == MCP_ANSWERED)
        again = take_result(call, call->request.result);
    else if (call->request.outcome == MCP_SESSION_LOST)
        again = take_lost_session(client, call);
    else if (call->request.outcome == MCP_TIMED_OUT)
        mcp_rpc_timeout_error("timeout", client->rpc.config->call_seconds, &call->error);
    else if (client->rpc.is_broken)
        explain(client, &call->error);
    end_request(client, call);
    call->stage = again ? CALL_UNSENT : CALL_ENDED;
}

static double next_action_time(const struct mcp_call *call)
{
    if (call->stage == CALL_UNSENT)
        return call->send_time;
    return call->stage == CALL_SENT && call->request.outcome != MCP_PENDING ? 0 : INFINITY;
}

bool mcp_client_step(struct mcp_client *client, struct error *error)
{
    double deadline = INFINITY;
    for (const struct mcp_call *call = client->calls; call; call = call->next)
        deadline = fmin(deadline, next_action_time(call));
    mcp_rpc_wait(&client->rpc, deadline);
    for (struct mcp_call *call = client->calls; call; call = call->next) {
        if (clock_seconds() < next_action_time(call))
            continue;
        if (call->stage == CALL_UNSENT)
            send_call(client, call);
        else
            take_outcome(client, call);
    }
    if (!client->rpc.is_broken)
        return true;
    *error = client->rpc.failure;
    explain(client, error);
    return false;
}

struct mcp_call *mcp_call_start(struct mcp_client *client, const json_t *tool, json_t *arguments)
{
    struct mcp_call *call = malloc(sizeof *call), **link = &client->calls;
    if (!call)
        return NULL;
    *call = (struct mcp_call){.tool = tool,
                              .arguments = arguments,
                              .deadline = clock_seconds() + client->rpc.config->call_seconds};
    while (*link)
        link = &(*link)->next;
    *link = call;
    return call;
}

bool mcp_call_result(const struct mcp_call *call, struct buffer *text, bool *is_error)
{
    if (call->stage != CALL_ENDED)
        return false;
    if (call->result)
        mcp_content_append(text, call->result);
    else
        buffer_append_text(text, call->error.message);
    *is_error = !call->result || json_is_true(json_field(call->result, "isError"));
    return true;
}

void mcp_call_end(struct mcp_client *client, struct mcp_call *call)
{
    if (call->stage == CALL_SENT)
        end_request(client, call);
    struct mcp_call **link = &client->calls;
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    json_decref(call->inputs);
    json_decref(call->state);
    json_decref(call->result);
    free(call);
}
