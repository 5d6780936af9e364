/* From the engine's events to a reply in OpenAI's shape: server-sent events, or one object. */
#pragma once

#include "app/serve/api_logprobs.h"
#include "app/serve/api_request.h"

/* A stream empties the texts and the log-probabilities with each chunk. */
struct api_choice {
    struct buffer content, reasoning;
    struct api_logprobs logprobs;
    struct buffer whole; /* without a stream, its JSON once it has ended */
    struct span prefix;  /* the part of a continued message that the engine has yet to echo */
    size_t prefix_tokens;
    bool has_begun, has_sampled, has_reasoned, is_reasoning;
};

struct api_reply {
    const struct api_request *request;
    struct buffer head; /* the start of each object, up to its choices */
    struct api_choice choices[SERVE_PROMPTS_MAX];
    size_t prompt_tokens, cached_tokens, completion_tokens, reasoning_tokens;
};

/* The request must outlive the reply. A zeroed reply may be freed. */
void api_reply_init(struct api_reply *reply, const struct api_request *request, const char *model);
void api_reply_free(struct api_reply *reply);

/* Takes any event of a choice but a DONE that failed. A stream's chunks are appended to `out`. */
void api_reply_take(struct api_reply *reply, size_t index, const struct engine_event *event,
                    struct buffer *out);

/* After the last DONE: appends the end of the stream, or the whole reply. */
void api_reply_finish(const struct api_reply *reply, struct buffer *out);

/* Appends the event that ends a stream which has failed. */
void api_reply_abort(const struct api_error *error, struct buffer *out);

/* The bytes that wait for the reply's end. */
size_t api_reply_held_size(const struct api_reply *reply);
