/* A request in a server's terms. Servers differ in the fields that they take, and most ignore the
 * others, so each setting is spelled in every known way. What a server rejects can be left out. */
#pragma once

#include <jansson.h>

#include "engine/backend/request.h"
#include "engine/base/buffer.h"

/* A set of the fields that a request can do without. */
typedef uint32_t query_fields;

const char *query_route(const struct engine_request *request);

/* Null when memory runs out. */
json_t *query_create(const struct engine_request *request, const char *model,
                     query_fields left_out);

/* What to leave out next, now that `query` has met with `complaint`: a field that it names or,
 * failing that, a `guess` among those that the user did not ask for. Empty if nothing is left to
 * try. */
query_fields query_suspects(const json_t *query, const char *complaint, bool guess);

/* The limit on the reply's tokens, under either of its names. */
query_fields query_reply_limit(void);

/* Those of the rejected `fields` that later requests need not try again. */
query_fields query_lasting(query_fields fields);

/* Appends the flags, such as "--top-k, --seed", whose settings `query` carries and `other` does
 * not. `other` may be null. */
void query_list_flags(const json_t *query, const json_t *other, struct buffer *flags);
