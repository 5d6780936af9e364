/* JSON-RPC with one MCP server: matches answers to requests, keeps their deadlines, and responds
 * to the server's own requests. */
#pragma once

#include <stdatomic.h>

#include "app/mcp/transport.h"

/* How another thread gets the attention of the one that waits for a server. */
struct mcp_wakeup {
    int descriptor;          /* an eventfd that does not block; a wait clears it */
    const atomic_bool *stop; /* ends even a handshake */
};

struct mcp_request {
    struct mcp_request *next;
    json_int_t id;
    double deadline;
    enum mcp_outcome outcome;
    json_t *result;     /* an object, if it was answered */
    struct error error; /* otherwise, unless it timed out */
};

struct mcp_rpc {
    const struct mcp_config *config;
    struct mcp_wakeup wakeup;
    const char *version; /* these two as in mcp_outgoing */
    bool is_stateless;

    struct mcp_transport *transport;
    struct mcp_request *requests;
    json_int_t last_id;
    bool is_broken;
    struct error failure; /* why it is broken */
};

/* Needs the config and the wakeup set. A closed one can be opened again. */
bool mcp_rpc_open(struct mcp_rpc *rpc, struct error *error);
void mcp_rpc_close(struct mcp_rpc *rpc);

/* Takes `params`; null means that memory ran out. `schema` may be null. The request must stay in
 * place until mcp_rpc_end, which must follow whatever its outcome. */
void mcp_rpc_send(struct mcp_rpc *rpc, struct mcp_request *request, const char *method,
                  json_t *params, const json_t *schema, double deadline);
void mcp_rpc_end(struct mcp_rpc *rpc, struct mcp_request *request);

/* Takes `params`, which may be null. */
void mcp_rpc_notify(struct mcp_rpc *rpc, const char *method, json_t *params);

/* Sleeps until something happens, or at most until `deadline`, which may be infinite. */
void mcp_rpc_wait(struct mcp_rpc *rpc, double deadline);

/* Waits until the server has the notifications so far, so that no later message overtakes them. */
void mcp_rpc_flush(struct mcp_rpc *rpc, double deadline);

/* Sends a request of the start-up and waits for its outcome, which is pending only after a stop.
 * Takes `params`, and sets `result`, which the caller owns, or `error`. */
enum mcp_outcome mcp_rpc_ask(struct mcp_rpc *rpc, const char *method, json_t *params,
                             double deadline, json_t **result, struct error *error);

/* A new result for a request from the server, or null if vitro does not serve the method. */
json_t *mcp_rpc_serve(const char *method);

/* The clientInfo of requests. */
json_t *mcp_rpc_client_info(void);

/* `field` names the config field that sets the limit. */
void mcp_rpc_timeout_error(const char *field, double seconds, struct error *error);
