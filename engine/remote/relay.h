/* Turns the chunks of a server's response into the engine's events. It does no I/O. */
#pragma once

#include "engine/backend/event_writer.h"
#include "engine/remote/calls.h"
#include "engine/remote/choice.h"
#include "engine/remote/overflow.h"
#include "engine/remote/sse.h"

struct relay {
    struct event_writer writer;
    const struct task *task;
    size_t billed_tokens; /* of the reply, by the server's count; 0 until it says */
    double latest;        /* when the last token came, or the request began */
    bool begun;           /* the forced text, if any, has been given */
    bool answering;       /* content other than white space has come, or has closed the reasoning */
    enum server_finish finish;
    enum server_finish failure; /* what the reply held in place of an answer, if anything */
    char finish_name[48];       /* as the server sent it: untrusted bytes */
    struct server_calls calls;
    size_t prefilled; /* tokens of the prompt */
    size_t excess;    /* of a prompt that was too long */
    size_t text_bytes;
    unsigned high_surrogate;
    size_t advances; /* chunks that brought something new; keep-alives do not count */
};

enum relay_result {
    RELAY_MORE,
    RELAY_END,
    RELAY_ERROR, /* the data reports an error */
    RELAY_MALFORMED,
};

void relay_start(struct relay *relay, const struct backend_host *host, const struct task *task);

/* Takes an event, or the body of a response that was not streamed as an event with no name. */
enum relay_result relay_take(struct relay *relay, struct sse_event event);

/* Why the reply counts as failed, although the server has ended it; or null. */
const char *relay_failure(const struct relay *relay);

/* Ends a reply that the server has finished, and says how it stopped. `context` is zero if it is
 * not known. For STOP_SERVER_LIMIT and STOP_FAILED, `error` explains it. */
enum engine_stop relay_complete(struct relay *relay, size_t context, struct error *error);

/* Keeps the numbers of a prompt that was too long, for the DONE. */
void relay_note_overflow(struct relay *relay, const struct overflow *overflow);

/* Emits the DONE, after which the task is gone. */
void relay_done(struct relay *relay, enum engine_stop stop, const struct error *error);
