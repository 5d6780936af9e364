/* Builds the JSON body of a request. Servers name options differently and most ignore unknown
 * fields, so a request sends every known name. Fields that a server rejects can be left out. */
#pragma once

#include <jansson.h>

#include "engine/backend/request.h"
#include "engine/base/buffer.h"

/* A set of optional fields. */
typedef uint32_t query_fields;

const char *query_route(const struct engine_request *request);

/* Null when memory runs out. */
json_t *query_create(const struct engine_request *request, const char *model,
                     query_fields left_out);

/* The fields to drop after the server has refused `query` with `refusal`: those that it names or,
 * if it names none and `drop_extras` is set, some that the user did not ask for. Empty if there are
 * none. */
query_fields query_fields_to_drop(const json_t *query, const char *refusal, bool drop_extras);

/* The limit on the reply's tokens, under either of its names. */
query_fields query_reply_limit(void);

/* Those of the rejected `fields` that later requests need not try again. */
query_fields query_unsupported(query_fields fields);

/* Appends the flags, such as "--top-k, --seed", whose settings `query` carries and `other` does
 * not. `other` may be null. */
void query_list_flags(const json_t *query, const json_t *other, struct buffer *flags);
