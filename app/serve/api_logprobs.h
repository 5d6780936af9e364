/* Log-probabilities in the two shapes of OpenAI's API. Each token's are turned into text as they
 * arrive, so that the end of a long reply costs the event loop only a copy. */
#pragma once

#include "engine/backend/request.h"

/* The items of JSON arrays, without their brackets. Zeroed, it is empty. */
struct api_logprobs {
    struct buffer lists[4];
};

void api_logprobs_add(struct api_logprobs *logprobs, bool is_chat,
                      const struct engine_logprobs *token);

/* Appends a JSON object of those added since the last call. */
void api_logprobs_flush(struct api_logprobs *logprobs, bool is_chat, struct buffer *out);

size_t api_logprobs_size(const struct api_logprobs *logprobs);
void api_logprobs_free(struct api_logprobs *logprobs);
