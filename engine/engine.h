/* A model behind two lock-free rings: requests go in, events come out. The engine has a thread of
 * its own. One other thread, the client, makes every call here unless a comment says otherwise. */
#pragma once

#include "engine/backend/request.h"
#include "engine/profile/snapshot.h"

struct engine;

/* Loads the model and starts the threads, in which asynchronous signals are blocked. */
struct engine *engine_open(const struct engine_config *config, struct error *error);

/* Cancels what is running and joins the threads. */
void engine_close(struct engine *engine);

const struct engine_info *engine_info(const struct engine *engine);
struct profile *engine_profile(const struct engine *engine);

/* The tokens that a text takes as part of a message. False if that cannot be known. */
bool engine_count_tokens(const struct engine *engine, const char *text, size_t *count);

/* The same for the prompt of a request's messages, without its forced tokens. */
bool engine_count_prompt(const struct engine *engine, const struct engine_request *request,
                         size_t *count);

/* Copies and queues a request. Returns its id, or 0 on failure. Ids increase. Requests start in
 * order: a queued one starts when the client has taken the DONE of a running one. */
uint64_t engine_submit(struct engine *engine, const struct engine_request *request,
                       struct error *error);

/* Stops this request only, queued or running. It still ends in a DONE, unless it has already. */
void engine_cancel(struct engine *engine, uint64_t request);

/* Becomes readable when events wait. Then call engine_next_event until it is false. */
int engine_event_descriptor(const struct engine *engine);
bool engine_next_event(struct engine *engine, struct engine_event *event);

/* Whether the engine has stopped because the event ring is full. */
bool engine_is_blocked(const struct engine *engine);

/* Builds with the same version give the same logits for a quantized model. */
int engine_arithmetic_version(void);
