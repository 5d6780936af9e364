/* The headers of MCP's HTTP requests. */
#pragma once

#include <curl/curl.h>
#include <jansson.h>
#include <stdbool.h>

struct mcp_headers {
    struct curl_slist *list;
    bool failed; /* memory ran out */
};

bool mcp_header_name_is_valid(const char *name);

/* What every request has: the config's headers, the content types, and the protocol's version and
 * the session, of which either may be empty. */
struct mcp_headers mcp_headers_create(const json_t *configured, const char *version,
                                      const char *session);

/* Adds what a stateless request repeats from its body, for proxies to route by: the method, the
 * tool's name, and the arguments that its schema marks with "x-mcp-header". */
void mcp_headers_add_routing(struct mcp_headers *headers, const json_t *message,
                             const json_t *schema);

/* False if a property's "x-mcp-header" is one for which a client must drop the tool. */
bool mcp_headers_fit_schema(const json_t *schema);
