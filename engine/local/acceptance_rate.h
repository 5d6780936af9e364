/* How often guesses of each kind have lately been right. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    ACCEPTANCE_GRADES = 7
};

/* A guess's kind is its source, and a grade of how sure that source was. */
enum guess_kind {
    GUESS_LOOKUP = 0,
    GUESS_MODEL = ACCEPTANCE_GRADES,
    GUESS_MODEL_ANY = 2 * ACCEPTANCE_GRADES, /* the draft model's, before it has run */
    GUESS_KINDS,
};

struct acceptance_rates {
    double rates[GUESS_KINDS];
    double weights[GUESS_KINDS]; /* how many guesses each rate stands for */
};

struct acceptance_rates acceptance_start(void);

enum guess_kind acceptance_lookup_kind(size_t repeated_length);
enum guess_kind acceptance_model_kind(float probability);

void acceptance_count(struct acceptance_rates *acceptance, enum guess_kind kind, bool right);

/* The draft model was passed over. It is measured only when it runs, so hope in it slowly returns.
 */
void acceptance_skip_model(struct acceptance_rates *acceptance);
