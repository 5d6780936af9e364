/* Whole responses, which are counted as they are sent. */
#pragma once

#include "app/serve/api_json.h"
#include "app/serve/http_server.h"
#include "app/serve/metrics.h"

#define JSON_MEDIA_TYPE "application/json"

/* Sends the exchange's output with status 200. */
void respond(struct http_exchange *exchange, const char *media_type, struct metrics *metrics);

/* Sends the error in place of any output. */
void respond_with_error(struct http_exchange *exchange, const struct api_error *error,
                        struct metrics *metrics);
