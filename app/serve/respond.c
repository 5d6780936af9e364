#include "app/serve/respond.h"

static void send_whole(struct http_exchange *exchange, enum http_status status,
                       const char *media_type, struct metrics *metrics)
{
    metrics->responses[status]++;
    http_exchange_add_header(exchange, "Content-Type", media_type);
    http_exchange_send(exchange, status, true);
}

void respond(struct http_exchange *exchange, const char *media_type, struct metrics *metrics)
{
    send_whole(exchange, HTTP_OK, media_type, metrics);
}

void respond_with_error(struct http_exchange *exchange, const struct api_error *error,
                        struct metrics *metrics)
{
    buffer_free(&exchange->output);
    api_append_error(&exchange->output, error);
    buffer_append_text(&exchange->output, "\n");
    if (error->status == HTTP_UNAUTHORIZED)
        http_exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
    if (error->status == HTTP_UNAVAILABLE)
        http_exchange_add_header(exchange, "Retry-After", "1");
    send_whole(exchange, error->status, JSON_MEDIA_TYPE, metrics);
}
