/* Carries JSON-RPC messages to one MCP server and back. stdio.c and http.c implement it. */
#pragma once

#include "app/mcp/config.h"

enum mcp_outcome {
    MCP_PENDING,
    MCP_ANSWERED,
    MCP_FAILED,
    MCP_TIMED_OUT,
    MCP_SESSION_LOST, /* the server has forgotten us, and has not run the request */
};

/* The ids of requests start at 1. */
enum { MCP_NO_REQUEST = 0, MCP_EVERY_REQUEST = -1 };

/* Called from `wait`. They may call `send`, and nothing else. */
struct mcp_listener {
    void *context;
    void (*on_message)(void *context, const json_t *message);

    /* No answer will come. This has no effect on a request that has been answered. */
    void (*on_failure)(void *context, json_int_t id, enum mcp_outcome outcome,
                       const struct error *error);
};

struct mcp_outgoing {
    const json_t *message;
    json_int_t id;        /* MCP_NO_REQUEST for a notification or a response */
    const char *version;  /* of the protocol; null until `initialize` is answered */
    bool is_stateless;    /* the version is one without `initialize` */
    const json_t *schema; /* of the tool that is called, or null */
};

struct mcp_transport {
    /* Queues the message. */
    bool (*send)(struct mcp_transport *transport, const struct mcp_outgoing *outgoing,
                 struct error *error);

    /* Sleeps until the server or `wakeup` has something, or at most for `seconds`, which is
     * infinite only if no answer is awaited. False once the server is gone for good. */
    bool (*wait)(struct mcp_transport *transport, int wakeup, double seconds, struct error *error);

    /* Whether a notification or a response is under way, which the next message could overtake.
     * May be null. */
    bool (*is_delivering)(const struct mcp_transport *transport);

    /* Frees what a request holds, once nobody waits for it. May be null. */
    void (*forget)(struct mcp_transport *transport, json_int_t id);

    /* Adds the end of the server's log to the error. May be null. */
    void (*explain)(const struct mcp_transport *transport, struct error *error);

    void (*close)(struct mcp_transport *transport);
};

/* The config must outlive the transport. */
struct mcp_transport *mcp_stdio_open(const struct mcp_config *config, struct mcp_listener listener,
                                     struct error *error);
struct mcp_transport *mcp_http_open(const struct mcp_config *config, struct mcp_listener listener,
                                    struct error *error);
