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

/* What a monitor should show: a mirror of the server's profile if that is a vitro, or else the
 * engine's own. The first call fetches it, and from then on it is renewed while a request runs. */
const struct profile *engine_monitored_profile(const struct engine *engine);

/* The tokens that a text takes as part of a message. False, and zero, if that cannot be known. */
bool engine_count_tokens(const struct engine *engine, const char *text, size_t *count);

/* Counts the tokens of a request's prompt, without its forced tokens. A prompt that is sure not to
 * fit is not read to its end, and counts as one more than the context. Any thread may call it. */
bool engine_check_prompt(const struct engine *engine, const struct engine_request *request,
                         size_t *count, struct error *error);

static inline bool engine_count_prompt(const struct engine *engine,
                                       const struct engine_request *request, size_t *count)
{
    return engine_check_prompt(engine, request, count, IGNORED_ERROR);
}

/* Copies and queues a request. Returns its id, or 0 on failure. Ids increase. Requests start in
 * order: a queued one starts when the client has taken the DONE of a running one. */
uint64_t engine_submit(struct engine *engine, const struct engine_request *request,
                       struct error *error);

/* Whether engine_prefill does anything. It needs a local model with one sequence, whose logits do
 * not depend on the batch, so that no reply changes. */
bool engine_can_prefill(const struct engine *engine);

/* Idle prefill: computes what it can of a request that is likely to follow, whose last message is
 * the user's and ends in `typed_size` bytes that may still change. It replaces an earlier one, and
 * engine_submit cancels it; the finished passes are kept. It reads the saved cache but never writes
 * it, and is left out of the profile. Its only event is a DONE. Returns its id, or 0 if it does not
 * run, as while there is a request. */
uint64_t engine_prefill(struct engine *engine, const struct engine_request *request,
                        size_t typed_size);
void engine_cancel_prefill(struct engine *engine);

/* Changes a local model's number of threads, between replies. The KV cache is kept, but the profile
 * is replaced, so nothing may use the old one. On failure nothing has changed. */
bool engine_set_threads(struct engine *engine, size_t threads, struct error *error);

/* Stops this request only, queued or running. It still ends in a DONE, unless it has already. */
void engine_cancel(struct engine *engine, uint64_t request);

/* Becomes readable when events wait. Then call engine_next_event until it is false. */
int engine_event_descriptor(const struct engine *engine);
bool engine_next_event(struct engine *engine, struct engine_event *event);

/* Whether the engine has stopped because the event ring is full. */
bool engine_is_blocked(const struct engine *engine);

/* Checks a file that the user named as a saved cache, and creates it if it is missing and is to be
 * written. Anything but a cache or an empty file is refused. */
bool engine_prepare_saved_cache(const char *path, enum saved_cache_use use, struct error *error);

/* Builds with the same version give the same logits for a quantized model. */
int engine_arithmetic_version(void);
