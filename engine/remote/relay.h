/* Turns the chunks of a server's answer into the engine's events. It knows nothing of the network.
 */
#pragma once

#include "engine/narrator.h"

enum relay_part {
    RELAY_NOTHING_YET,
    RELAY_THINKING,
    RELAY_ANSWER,
};

/* Why the server says that the reply ended. */
enum relay_ending {
    ENDING_NONE,
    ENDING_STOP,
    ENDING_LENGTH,
    ENDING_FILTERED,
    ENDING_ABORTED,
};

struct relay {
    struct narrator narrator;
    const struct task *task;
    size_t billed_tokens; /* of the reply, by the server's count; 0 until it says */
    double latest;        /* when the last token came, or the request began */
    bool begun;           /* the forced text, if any, has been given */
    enum relay_part part;
    enum relay_ending ending;
};

enum relay_result {
    RELAY_MORE,
    RELAY_END,
    RELAY_COMPLAINT, /* the data reports an error */
    RELAY_GARBLED,
};

struct relay relay_start(const struct backend_host *host, const struct task *task);

/* Takes an event's data, or the body of an answer that was not streamed. */
enum relay_result relay_take(struct relay *relay, struct span data);

/* Ends a reply that came whole, and says how it stopped. */
enum engine_stop relay_complete(struct relay *relay);

/* Emits the DONE, after which the task is gone. */
void relay_done(struct relay *relay, enum engine_stop stop, const struct error *error);
