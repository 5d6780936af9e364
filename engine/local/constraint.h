/* Constrained decoding: makes a reply's answer, or its tool calls, match a grammar. Reasoning
 * before the answer is free: a token is sampled as usual there, and is sampled again under a mask
 * only if it would begin the answer. */
#pragma once

#include "engine/chat/call_matcher.h"
#include "engine/chat/reply_parser.h"
#include "engine/chat/response_format.h"
#include "engine/grammar/token_trie.h"

/* What a model's constraints share. Set the tokenizer; the rest is made on first use. */
struct token_masks {
    const struct tokenizer *tokenizer;
    struct token_trie *trie;
    uint64_t *end_of_turn; /* the tokens that end a turn */
    uint64_t *latest;      /* valid until any constraint makes another */
};

void token_masks_free(struct token_masks *masks);

/* Zeroed, it allows everything. */
struct constraint {
    struct token_masks *masks;
    struct grammar *grammar;
    struct matcher *matcher;
    struct call_matcher *calls; /* in place of those two, once a call is open */
    bool expects_reasoning;     /* so that its opening marker may be spelled in several tokens */
    bool loses_leading_space;   /* the next token is printed as tokenizer_opening_piece */
    bool needs_call;            /* there is no answer: calls begin where it would */
    bool answering;             /* every token from here on goes through the matcher */
    size_t gap_tokens;          /* of white space between the reasoning and the answer */
};

/* Set `masks`, `expects_reasoning`, `loses_leading_space` and `needs_call` first, and zero the
 * rest. Free the constraint even if this fails. */
bool constraint_begin(struct constraint *constraint, struct response_format format,
                      struct error *error);
void constraint_free(struct constraint *constraint);

/* From now on the reply must fit this matcher, which the caller owns and feeds. */
bool constraint_follow_calls(struct constraint *constraint, struct call_matcher *calls,
                             struct error *error);

/* In the next four, `parser` has taken the reply's tokens so far. */

/* Whether the token can come without beginning the answer or ending the turn. */
bool constraint_is_free(const struct constraint *constraint, const struct reply_parser *parser,
                        int32_t id);

/* After a token that was not free: whether a call must open in its place. */
bool constraint_demands_call(const struct constraint *constraint,
                             const struct reply_parser *parser);

/* The tokens that may begin or continue the answer; or, where none can, the free ones. */
const uint64_t *constraint_mask(struct constraint *constraint, const struct reply_parser *parser,
                                struct error *error);

/* Advances past a token of the reply. Only a forced token can fail. */
bool constraint_take(struct constraint *constraint, const struct reply_parser *parser, int32_t id,
                     struct error *error);

/* Whether the answer is whole, and nothing could be added. */
bool constraint_is_finished(struct constraint *constraint);

/* For drafting, which advances the constraint past the reply and then returns to a mark. */

struct constraint_prediction {
    int32_t id;   /* or TOKEN_NONE */
    bool is_last; /* of the predictable text, so the model may prefer a longer token */
};

struct constraint_prediction constraint_predict(struct constraint *constraint);

/* Whether the answer can continue with this token. constraint_try also advances past it. */
bool constraint_allows(struct constraint *constraint, int32_t id);
bool constraint_try(struct constraint *constraint, int32_t id);
size_t constraint_mark(const struct constraint *constraint);
void constraint_undo(struct constraint *constraint, size_t mark);
