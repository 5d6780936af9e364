/* The fixed options that a reply chooses its answer from: their tokens and log-probabilities. */
#pragma once

#include "engine/backend/request.h"
#include "engine/sample/sampler.h"
#include "engine/tokenizer/tokenizer.h"

/* The tokens of an option. With SentencePiece an option has two spellings, with and without the
 * leading space that is never printed. */
struct spelling {
    size_t option;
    struct tokens tokens;
    double logprob; /* the sum over the tokens that have been scored */
};

/* Zeroed, it is that of a reply without options. */
struct option_list {
    struct spelling *spellings;
    size_t count, option_count;
    size_t longest; /* in tokens */

    /* For choose.c. */
    size_t start; /* the position of the answer, once the reply has reached it; until then zero */
    size_t next;  /* the spelling after the one whose tokens are running */
};

/* `texts` is a request's `options`. Free the list even if this fails. */
bool option_list_encode(struct option_list *list, const struct tokenizer *tokenizer,
                        const char *texts, struct error *error);
void option_list_free(struct option_list *list);

/* Scores the first token of each spelling, as if the answer began with the token of these logits.
 */
void option_list_score_first(struct option_list *list, struct log_softmax softmax,
                             const float *logits);

/* Once every token is scored: fills in `scores`, and returns the likeliest spelling of the
 * likeliest option. Among equals that is the first. */
const struct spelling *option_list_decide(const struct option_list *list,
                                          struct option_scores *scores);
