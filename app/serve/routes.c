#include "app/serve/routes.h"

#include "engine/profile/mirror.h"

static void get_health(const struct router *router, struct http_exchange *exchange)
{
    buffer_append_text(&exchange->output, "{\"status\":\"ok\"}\n");
    respond(exchange, JSON_MEDIA_TYPE, router->jobs->metrics);
}

/* vitro's client recognizes this server by "owned_by". "max_model_len" is vLLM's name. */
static void get_models(const struct router *router, struct http_exchange *exchange)
{
    const struct jobs *jobs = router->jobs;
    api_append_json(&exchange->output,
                    json_pack("{ss s[{so ss sI ss sI}]}", "object", "list", "data", "id",
                              json_of_text(jobs->model->name), "object", "model", "created",
                              (json_int_t)router->started, "owned_by", "vitro", "max_model_len",
                              (json_int_t)engine_info(jobs->engine)->context));
    buffer_append_text(&exchange->output, "\n");
    respond(exchange, JSON_MEDIA_TYPE, jobs->metrics);
}

/* vitro's client asks for the whole profile, for its monitor. */
static void get_metrics(const struct router *router, struct http_exchange *exchange)
{
    const struct jobs *jobs = router->jobs;
    const char *accepted = http_exchange_header(exchange, "Accept");
    http_exchange_add_header(exchange, "Vary", "Accept");
    if (accepted && strstr(accepted, PROFILE_MEDIA_TYPE)) {
        profile_export(engine_profile(jobs->engine), &exchange->output);
        respond(exchange, PROFILE_MEDIA_TYPE, jobs->metrics);
    } else {
        metrics_append(jobs->metrics, jobs_load(jobs), jobs->engine, &exchange->output);
        respond(exchange, "text/plain; version=0.0.4; charset=utf-8", jobs->metrics);
    }
}

static const struct route {
    const char *path;
    void (*get)(const struct router *, struct http_exchange *); /* null for a POST to the model */
    bool is_chat, needs_no_key;
} routes[] = {
    {"/v1/chat/completions", .is_chat = true}, {"/v1/completions", .is_chat = false},
    {"/v1/models", .get = get_models},         {"/health", get_health, .needs_no_key = true},
    {"/metrics", .get = get_metrics},
};

static const struct route *find_route(const struct http_exchange *exchange)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(exchange->path, routes[i].path) == 0)
            return &routes[i];
    return NULL;
}

static bool has_method(const struct http_exchange *exchange, const char *method)
{
    return strcmp(exchange->method, method) == 0;
}

/* A browser asks this, without the key, before it lets a page send a request. */
static void answer_preflight(const struct router *router, struct http_exchange *exchange)
{
    const char *headers = http_exchange_header(exchange, "Access-Control-Request-Headers");
    if (headers)
        http_exchange_add_header(exchange, "Access-Control-Allow-Headers", headers);
    http_exchange_add_header(exchange, "Access-Control-Allow-Methods", "GET, POST");
    http_exchange_add_header(exchange, "Access-Control-Max-Age", "600");
    respond(exchange, "text/plain", router->jobs->metrics);
}

static bool check_host_and_origin(const struct router *router, struct http_exchange *exchange,
                                  struct api_error *error)
{
    const char *host = http_exchange_header(exchange, "Host");
    const char *origin = http_exchange_header(exchange, "Origin");
    if (!access_allows_host(router->access, host))
        return REFUSE(error, HTTP_FORBIDDEN, "host_not_allowed",
                      "the server does not answer to the name %.100s; see --allow-host", host);
    if (!access_allows_origin(router->access, origin))
        return REFUSE(error, HTTP_FORBIDDEN, "origin_not_allowed",
                      "pages from %.100s may not use the server; see --allow-origin", origin);
    if (origin)
        http_exchange_add_header(exchange, "Access-Control-Allow-Origin", origin);
    http_exchange_add_header(exchange, "Vary", "Origin");
    return true;
}

static bool check_route(const struct router *router, struct http_exchange *exchange,
                        const struct route *route, struct api_error *error)
{
    if (!route)
        return REFUSE(error, HTTP_NOT_FOUND, "unknown_url",
                      "there is no such route; the server has /v1/chat/completions, "
                      "/v1/completions, /v1/models, /health and /metrics");
    if (has_method(exchange, "OPTIONS"))
        return true;
    if (!route->needs_no_key &&
        !access_allows_key(router->access, http_exchange_header(exchange, "Authorization"),
                           http_exchange_header(exchange, "X-Api-Key")))
        return REFUSE(error, HTTP_UNAUTHORIZED, "invalid_api_key",
                      "the key is missing or wrong; send it as Authorization: Bearer KEY");
    const char *method = route->get ? "GET" : "POST";
    if (has_method(exchange, method) || (route->get && has_method(exchange, "HEAD")))
        return true;
    http_exchange_add_header(exchange, "Allow",
                             route->get ? "GET, HEAD, OPTIONS" : "POST, OPTIONS");
    return REFUSE(error, HTTP_METHOD_NOT_ALLOWED, NULL, "%s takes %s", route->path, method);
}

static bool is_for_model(const struct http_exchange *exchange)
{
    return has_method(exchange, "POST");
}

static bool check_limits(const struct router *router, const struct http_exchange *exchange,
                         struct api_error *error)
{
    if (router->closed) {
        *error = *router->closed;
        return false;
    }
    if (exchange->is_over_limit)
        return REFUSE(error, HTTP_UNAVAILABLE, "too_many_connections",
                      "the server is busy: it has %d connections", SERVE_CONNECTIONS_MAX);
    return !exchange->is_too_large || REFUSE(error, HTTP_TOO_LARGE, "request_too_large",
                                             "the body is over %d bytes", SERVE_BODY_BYTES_MAX);
}

/* Only a job has a body kept, so that the queue's limit also bounds the memory for bodies. */
static bool check_no_body(const struct http_exchange *exchange, struct api_error *error)
{
    const char *length = http_exchange_header(exchange, "Content-Length");
    return ((!length || strcmp(length, "0") == 0) &&
            !http_exchange_header(exchange, "Transfer-Encoding")) ||
           REFUSE(error, HTTP_BAD_REQUEST, NULL, "only a POST may have a body");
}

static void on_head(void *context, struct http_exchange *exchange)
{
    const struct router *router = context;
    const struct route *route = find_route(exchange);
    struct api_error error;
    if (!check_host_and_origin(router, exchange, &error) ||
        !check_route(router, exchange, route, &error) || !check_limits(router, exchange, &error) ||
        !(is_for_model(exchange) ? jobs_admit(router->jobs, exchange, route->is_chat, &error)
                                 : check_no_body(exchange, &error)))
        respond_with_error(exchange, &error, router->jobs->metrics);
}

/* The limits are checked again, since a chunked body's size is known only now. */
static void on_body(void *context, struct http_exchange *exchange)
{
    const struct router *router = context;
    struct api_error error;
    if (is_for_model(exchange) && !check_limits(router, exchange, &error))
        job_fail(exchange->owner, &error);
    else if (is_for_model(exchange))
        job_take_body(exchange->owner);
    else if (has_method(exchange, "OPTIONS"))
        answer_preflight(router, exchange);
    else
        find_route(exchange)->get(router, exchange);
}

static void on_disconnect(void *context UNUSED, void *owner)
{
    job_abandon(owner);
}

struct http_handlers router_handlers(struct router *router)
{
    return (struct http_handlers){router, on_head, on_body, on_disconnect};
}
