/* The results of playing scripts. Zeroed, each of these is empty. */
#pragma once

#include "app/replay/scenario.h"
#include "app/store/conversation.h"

struct played_turn {
    size_t line;
    struct buffer prompt, reply;
    size_t answer_start; /* in the reply, after its reasoning */
    uint64_t seed;
    json_t *options;    /* of /choose: each one's text, logprob and probability; or null */
    double probability; /* of the chosen option, relative to the others */
    enum finish_reason finish_reason;
    size_t prompt_tokens, reused_tokens, reply_tokens;
    size_t truncated_turns; /* the oldest, which no longer fitted the context */
    double seconds, first_token_seconds;
    size_t later_tokens; /* generated after the first token */
    double later_seconds;
};

struct failure {
    size_t line;
    struct buffer message; /* one line */
    struct buffer details; /* whole lines */
};

/* A script's check fails at most once; the recording's, once for each turn that differs. */
struct check {
    const struct step *step; /* null for the comparison with the recording */
    struct buffer argument;  /* the step's, filled in */
    size_t line;
    bool passed;
    struct failure *failures;
    size_t failure_count, failure_capacity;
};

/* A run: one script on one model, for one case and one repeat. */
struct result {
    const struct scenario *scenario;
    struct test_case row;
    size_t repeat; /* from zero */
    struct played_turn *turns;
    size_t turn_count, turn_capacity;
    struct check *checks;
    size_t check_count, check_capacity;
    struct error error; /* what stopped the script, with its line; or empty */
    bool finished;      /* it played to its end */
    bool recorded;
    double seconds;
};

/* Every run on one model. */
struct round {
    struct buffer model; /* as typed, or as the server calls it */
    struct result *results;
    size_t count;
    double seconds;
    uint64_t memory_bytes; /* the maximum over its variants */
};

struct totals {
    size_t scripts, passed, failed; /* the rest did not finish */
    size_t checks, checks_passed;
    size_t unchecked; /* scripts that played to their end without a check */
    size_t turns, cut_short, reply_tokens;
    size_t truncated;           /* turns for which earlier ones were dropped */
    double first_token_seconds; /* the mean */
    double tokens_per_second;   /* of a single reply, after its first token */
};

/* These return a zeroed item, or null when memory runs out. */
struct played_turn *result_add_turn(struct result *result);
struct check *result_add_check(struct result *result);
struct failure *check_add_failure(struct check *check);

/* Adds a labelled text to the details. */
void failure_show(struct failure *failure, const char *label, const char *text);

/* Its command without the slash, or "recording". */
const char *check_kind(const struct check *check);

/* Both may be false for a run that was stopped early. */
bool result_passed(const struct result *result);
bool result_failed(const struct result *result);

/* "passed", "failed", "error" or "unfinished". */
const char *result_outcome(const struct result *result);

/* Its error, or the message of its first failure; or empty. */
const char *result_first_failure(const struct result *result);

/* An empty turn if it has none. */
const struct played_turn *result_last_turn(const struct result *result);

/* Appends its case's name, or without cases its script's. */
void result_append_case(const struct result *result, struct buffer *out);

static inline const char *played_answer(const struct played_turn *turn)
{
    return buffer_text(&turn->reply) + turn->answer_start;
}

/* Keeps the scores of /choose. `options` is the request's. False when memory runs out. */
bool played_set_options(struct played_turn *turn, const char *options,
                        const struct option_scores *scores);

/* Appends "yes 90.0%, no 10.0%", or nothing if the turn has no options. */
void played_append_options(const struct played_turn *turn, struct buffer *out);

struct totals totals_of(const struct result *results, size_t count);

/* Appends a line for each thing that a pass would hide: no checks, replies that were cut short and
 * turns that were dropped. */
void result_append_notes(const struct result *result, struct buffer *out);

void round_free(struct round *round);
