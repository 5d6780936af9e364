/* What a client asks of the engine, and the events that answer it. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "engine/backend/config.h"
#include "engine/base/error.h"
#include "engine/base/reply_layout.h"
#include "engine/chat/history.h"
#include "engine/chat/message.h"
#include "engine/chat/response_format.h"
#include "engine/sample/sampling.h"

struct engine_info {
    char name[128];     /* from the model's file or the server: untrusted text */
    char host[128];     /* the server that the text goes to; empty if it stays in this process */
    char identity[33];  /* of the weights and vocabulary, in hex, on any machine; or empty */
    const char *format; /* "Q8_0" */
    const char *isa;
    size_t threads;
    size_t usable_cores; /* more threads than this only slow it down */
    size_t context;      /* zero if a server does not say */
    size_t batch;
    size_t sequences;
    char note[512]; /* for the user, such as why the context is smaller than usual; or empty */
    struct sampling sampling;                  /* the model's defaults, or ours where it has none */
    struct sampling sampling_without_thinking; /* the same, for a request with THINKING_OFF */
    struct history_policy history;
    bool calls_tools; /* the chat template has a syntax for calls; assumed of a server */
    bool exact;       /* false for a server, and for an unquantized model, which uses OpenBLAS */
};

enum {
    ENGINE_FORKS = 2,
    ENGINE_MAX_TOOL_CALLS = 32, /* in one reply */
    ENGINE_MAX_OPTIONS = 256,
};

/* Who owns a request's saved cache, which decides when it is written. */
enum saved_cache_use {
    SAVED_CACHE_CHAT,      /* vitro's own: it is written after the DONE, and a failure is silent */
    SAVED_CACHE_PROMPT,    /* the user's: it is written before the DONE, which warns of a failure */
    SAVED_CACHE_READ_ONLY, /* the user's, and never changed */
};

enum tool_choice {
    TOOL_CHOICE_AUTO,
    TOOL_CHOICE_NONE,     /* the prompt has the tools, but the reply is an answer */
    TOOL_CHOICE_REQUIRED, /* any reasoning is followed by calls */
};

/* A request carries the whole conversation; the engine reuses the longest prefix that it has. */
struct engine_request {
    const struct message *messages;
    size_t message_count;
    const char *text; /* if not null, continued as it is, in place of the messages */

    /* If not null, the whole prompt, in place of both. No BOS is added. Local models only. */
    const int32_t *prompt_ids;
    size_t prompt_id_count;

    time_t date; /* what the template's strftime_now sees */
    struct sampling sampling;
    unsigned chosen; /* the sampling_fields that the user set; a server is sent no others */
    enum thinking thinking;
    const char *reasoning_effort; /* such as "low"; null leaves it to the template or the server */
    const char *template_kwargs; /* a JSON object of more variables for the template; may be null */
    uint64_t seed;      /* each draw is a function of this and the token's index in the reply */
    int64_t max_tokens; /* negative: until the model or the context ends the reply */
    size_t reasoning_budget; /* tokens, after which the reasoning is closed; 0: no limit */

    const struct stop_list *stops; /* the reply ends before the first of these; may be null */

    /* An answer that ends with STOP_END_OF_TURN has this form. Reasoning before it is free. */
    struct response_format format;

    /* What the model may call in place of answering: a JSON array as in OpenAI's API; or null. */
    const char *tools;

    /* A reply fails once its grammar has more than this many live parses. Each slows the token
     * mask, which all other replies wait for. 0: GRAMMAR_BRANCHES_MAX. */
    size_t most_branches;

    /* Local models only. None of these changes the prompt. */
    const char *tool_name; /* with TOOL_CHOICE_REQUIRED, the tool to call, once; null for any */
    const char *options;   /* a JSON array of texts, whose likeliest is the answer; or null */
    enum tool_choice tool_choice;
    bool single_call; /* at most one in the reply */

    /* Which LOGPROBS events are sent. Local models only. */
    bool logprobs;       /* one for each token of the reply */
    bool echo;           /* one for each token of the prompt, scored only if `logprobs` is set */
    size_t top_logprobs; /* the alternatives in each; at most TOP_LOGPROBS_MAX */

    /* The reply begins with these ids or, if there are none, with this text. That beginning comes
     * back in events like the rest, and does not count towards `max_tokens`. */
    const int32_t *forced;
    size_t forced_count;
    const char *forced_text;

    /* Where other branches of the conversation fork off, so that checkpoints are kept there. Each
     * is the number of user messages after the last shared one. Latest first; unused ones are
     * zero. */
    size_t forks[ENGINE_FORKS];

    /* A file that holds this conversation's KV cache between runs; may be null. It is read if that
     * saves work, and brought up to date after the reply. A stale or damaged one is replaced, and
     * failing to write it is no error. Its folder must exist. */
    const char *saved_cache;
    enum saved_cache_use saved_cache_use;
    uint64_t saved_cache_limit; /* in bytes, past which only its start is kept; 0: none */
};

enum engine_stop {
    STOP_END_OF_TURN,
    STOP_TOOL_CALLS, /* the DONE has them, all whole; after any other stop there are none */
    STOP_MAX_TOKENS,
    STOP_CONTEXT_FULL, /* during the reply */
    STOP_SERVER_LIMIT, /* a server's own cap on a reply, with room left in the context */
    STOP_CANCELLED,
    STOP_PROMPT_TOO_LONG, /* nothing ran; `error` has the numbers */
    STOP_FAILED,          /* `error` says why */
};

/* After these, the DONE's `error` is empty or a warning for the user. */
static inline bool stop_is_ordinary(enum engine_stop stop)
{
    return stop == STOP_END_OF_TURN || stop == STOP_TOOL_CALLS || stop == STOP_MAX_TOKENS;
}

/* A request gives any number of PREFILL events, then of TEXT and TOKEN, then exactly one DONE. The
 * events of requests that run at once are interleaved. A local model sends a PREFILL before it runs
 * a request, so a failure before that is the request's fault. */
enum engine_event_kind {
    EVENT_PREFILL,
    EVENT_TEXT,
    EVENT_TOKEN, /* follows the text that the token completed */
    EVENT_DONE,

    /* The prompt's come among the PREFILL events. A reply token's comes just before its TOKEN. The
     * token that ends the turn has one too, but no TOKEN. Forced beginnings have none. */
    EVENT_LOGPROBS,
};

struct engine_token {
    int32_t id;        /* -1 if a server does not say */
    float probability; /* the model's own; negative if it is not known */
    char text[40];     /* UTF-8, perhaps cut short; a stray byte is written <0xE2> */
};

/* Spans point into the vocabulary, and last as long as the engine. They need not be UTF-8. */
struct engine_logprob {
    int32_t id;
    float logprob;     /* the model's own, before any mask, penalty or temperature; finite */
    struct span bytes; /* for a control token, its name */
};

struct engine_logprobs {
    struct engine_logprob chosen;
    struct engine_logprob top[TOP_LOGPROBS_MAX]; /* the likeliest first */
    size_t top_count;
    struct span text;   /* what the token adds to the prompt's text, or to the reply's */
    size_t text_offset; /* the characters before that, from the start of the prompt */
    bool in_prompt;
    bool is_scored; /* false for the prompt's first token, and for an echo without `logprobs` */
    bool ends_turn; /* it is the reply's last, and is not counted in `reply_tokens` */
};

/* For each of a request's options, the log-probability that the answer begins with it and not with
 * a longer option. */
struct option_scores {
    size_t count; /* zero if the reply ended before its answer */
    double logprobs[ENGINE_MAX_OPTIONS];
};

struct engine_event {
    enum engine_event_kind kind;
    uint64_t request;
    size_t prompt_tokens;
    size_t reused_tokens; /* of the prompt, found in the cache */
    size_t reply_tokens;  /* so far, without the one that ends the turn */
    union {
        double prefilled; /* how much of the prompt's uncached part is done, from 0 to 1 */
        struct {
            enum delta_kind delta;
            char text[128]; /* whole UTF-8 characters, terminated */
        };
        struct {
            struct engine_token chosen;
            struct engine_token likeliest[SAMPLING_ALTERNATIVES];
            size_t alternatives; /* how many of those there are */
            double latency;      /* seconds since the token before, or since the request began */
            size_t held;         /* bytes of text held back as a possible marker */
            bool forced;         /* by the request or the budget; only its id and text are known */
            bool in_call;        /* it belongs to a tool call, of which no TEXT is sent */
        } token;
        struct engine_logprobs logprobs;
        struct {
            enum engine_stop stop;
            struct error error;
            size_t excess; /* the tokens by which a server found a prompt too long; 0: not known */

            /* Each has a name, an id and an object. They last until the next event is taken. */
            const struct message_part *calls;
            size_t call_count;
            const struct option_scores *option_scores; /* likewise; may be null */
        } done;
    };
};
