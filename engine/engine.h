/* A model behind two lock-free rings: requests go in, events come out. The engine has a thread of
 * its own. One other thread, the client, makes every call here unless a comment says otherwise. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "engine/base/error.h"
#include "engine/config.h"
#include "engine/message.h"
#include "engine/profile/snapshot.h"
#include "engine/sample/sampling.h"

struct engine_info {
    char name[128];     /* from the model's file: untrusted text */
    const char *format; /* "Q8_0" */
    const char *isa;
    size_t threads;
    size_t usable_cores; /* more threads than this only slow it down */
    size_t context;
    size_t batch;
    bool exact; /* false for an unquantized model, whose batches go through OpenBLAS */
};

/* A request carries the whole conversation; the engine reuses the longest prefix that it has. */
struct engine_request {
    const struct message *messages;
    size_t message_count;
    const char *text; /* if not null, continued as it is, in place of the messages */
    time_t date;      /* what the template's strftime_now sees */
    struct sampling sampling;
    uint64_t seed;      /* each draw is a function of this and the token's index in the reply */
    int64_t max_tokens; /* negative: until the model or the context ends the reply */
};

enum engine_stop {
    STOP_END_OF_TURN,
    STOP_MAX_TOKENS,
    STOP_CONTEXT_FULL, /* during the reply */
    STOP_CANCELLED,
    STOP_PROMPT_TOO_LONG, /* nothing ran; `error` has the numbers */
    STOP_FAILED,          /* `error` says why */
};

/* A request gives any number of PREFILL events, then of TEXT and TOKEN, then exactly one DONE. */
enum engine_event_kind {
    EVENT_PREFILL,
    EVENT_TEXT,
    EVENT_TOKEN, /* follows the text that the token completed */
    EVENT_DONE,
};

struct engine_event {
    enum engine_event_kind kind;
    uint64_t request;
    size_t prompt_tokens;
    size_t reused_tokens; /* of the prompt, found in the cache */
    size_t reply_tokens;  /* so far, without the one that ends the turn */
    union {
        double prefilled; /* how much of the prompt's uncached part is done, from 0 to 1 */
        char text[128];   /* whole UTF-8 characters, terminated */
        struct {
            struct token_choice chosen;
            struct token_choice likeliest[SAMPLING_ALTERNATIVES];
            double latency; /* seconds since the token before, or since the request began */
        } token;
        struct {
            enum engine_stop stop;
            struct error error;
        } done;
    };
};

struct engine;

/* Loads the model and starts the threads, in which asynchronous signals are blocked. */
struct engine *engine_open(const struct engine_config *config, struct error *error);

/* Cancels what is running and joins the threads. */
void engine_close(struct engine *engine);

const struct engine_info *engine_info(const struct engine *engine);
const struct profile *engine_profile(const struct engine *engine);

/* Copies and queues a request. Returns its id, or 0 on failure. Ids increase. */
uint64_t engine_submit(struct engine *engine, const struct engine_request *request,
                       struct error *error);

/* Stops this request and all earlier ones; each still ends in its DONE. Safe in a signal handler.
 */
void engine_cancel(struct engine *engine, uint64_t request);

/* Becomes readable when events wait. Then call engine_next_event until it is false. */
int engine_event_descriptor(const struct engine *engine);
bool engine_next_event(struct engine *engine, struct engine_event *event);
