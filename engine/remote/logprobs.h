/* The log-probabilities in a server's answer: a list of entries, as chat completions have them, or
 * the parallel lists of plain completions. */
#pragma once

#include <jansson.h>

#include "engine/backend/request.h"
#include "engine/base/common.h"

/* `logprobs` may be anything, null included. */
size_t logprobs_count(const json_t *logprobs);

struct span logprobs_text(const json_t *logprobs, size_t index);

/* Sets the event's token and its alternatives. One that is not listed is known only by `text`. */
void logprobs_read(const json_t *logprobs, size_t index, struct span text,
                   struct engine_event *event);
