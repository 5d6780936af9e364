/* The state of one reply: chooses its next token, emits it, and decides when the reply ends. */
#pragma once

#include "engine/backend/event_writer.h"
#include "engine/chat/call_parser.h"
#include "engine/chat/prompt.h"
#include "engine/local/constraint.h"
#include "engine/local/logprobs.h"
#include "engine/local/option_list.h"
#include "engine/local/runner.h"
#include "engine/local/unsent.h"
#include "engine/sample/stop_strings.h"

/* What all replies share. */
struct local_model {
    struct runner *runner;
    struct tokenizer *tokenizer;
    struct chat_format *format; /* null if only text is continued */
    struct reply_markers markers;
    struct token_masks *masks;
    int32_t *suppressed; /* the tokens that are never sampled */
    size_t suppressed_count;
    uint64_t saved_cache_key;
};

/* The kinds of checkpoint: lengths that a later prompt is likely to rewind to, in rising order. */
enum {
    AFTER_SYSTEM_PROMPT,
    AT_FORKS,
    AFTER_PREVIOUS_QUESTION = AT_FORKS + ENGINE_FORKS, /* for an edit */
    AFTER_LAST_QUESTION,                               /* for the next turn and a retry */
    AFTER_LAST_RESULT,                                 /* for the next round of tool calls */
    CHECKPOINT_KINDS,
};

/* What a reply leaves for the next one to reuse. */
struct reply_sequences {
    struct sequence *own;
    struct sequence *draft; /* null without a draft model */
    size_t last_exchange;   /* a prompt that shares this many tokens is of the same chat; or zero */
    uint64_t last_used;     /* grows with each reply that ends; zero if never used */
    struct unsent unsent;   /* in `own` */
    struct prompt_scores scores;
};

/* A token of the reply. Of a forced one, only the id is known. */
struct next_token {
    struct sample_result sample;
    bool forced;
    bool in_call;
    bool is_scored;
    size_t text_end; /* with tools, how much text the call parser had released after it */
    struct token_scores scores;
};

struct reply {
    const struct local_model *model;
    struct reply_sequences sequences;
    struct tokens tokens; /* the prompt, then the reply; it has room for a context and one more */

    const struct task *task; /* null while it is free */
    struct event_writer writer;
    struct stop_matcher stops;
    size_t prompt_count;
    size_t forced_count;
    size_t followed_count; /* by reply_follow */
    size_t cached_count;   /* the tokens that the sequence held when the prefill began */
    size_t checkpoints[CHECKPOINT_KINDS]; /* lengths, or zero */
    const struct reply_syntax *opened;    /* by the prompt; or null */
    struct reply_parser parser;           /* follows sampling, which is ahead of the writer */
    struct constraint constraint;
    struct call_parser calls;
    size_t emitted_size; /* of `calls.text` */
    struct option_list options;
    const struct tokens *closing; /* forced when the reasoning has used its budget */
    size_t closing_count;         /* how many of them so far */
    size_t copy_position;         /* where the earlier text that it is repeating continues */
    double latest;                /* when the request began, then when each token came */
    size_t echoed_count;          /* of the prompt's tokens */
    struct logprobs_writer logprobs;
    struct token_scores end_of_turn;
    bool has_end_of_turn; /* `end_of_turn` holds scores */
    bool started;         /* its sequence has the prefix that it reuses, so its rows can run */
    bool prefilled;
    bool over;
    enum engine_stop stop;
    struct error error;
};

/* The sampler's input for the token at `position`, after the ones in `tokens` before it. */
struct sample_request reply_sample_request(const struct reply *reply, size_t position);

/* How many more tokens the context and the request allow. */
size_t reply_room(const struct reply *reply);

/* Shows the constraint and the parsers a token that has become part of the reply. False if that
 * ends the reply with a failure. */
bool reply_follow(struct reply *reply, struct next_token *token);

/* Finds the likeliest tokens, and what turns the logits into log-probabilities. Sets the reply's
 * error if they are not numbers. */
bool reply_softmax(struct reply *reply, const float *logits, enum profile_phase phase,
                   struct token_logprob top[static TOP_LOGPROBS_MAX], struct log_softmax *softmax);

/* Samples the next token and appends it. False if the reply ends without one, or has reached an
 * answer that is to be one of its options. It may also end after a token. */
bool reply_next_token(struct reply *reply, float *logits, enum profile_phase phase,
                      struct next_token *token);

void reply_emit_token(struct reply *reply, const struct next_token *token, double latency);

/* Emits the tokens of one forward pass, which share its latency evenly. */
void reply_emit(struct reply *reply, const struct next_token *tokens, size_t count);

/* Stops looking for tool calls, and emits the text that was held back in case it opened one. */
void reply_end_calls(struct reply *reply);

/* Marks the reply as over. Always false. */
bool reply_stop(struct reply *reply, enum engine_stop stop);

/* Emits the DONE of a reply that is over, saves its cache, and leaves it free. */
void reply_finish(struct reply *reply);
