/* A reply's tokens, fetched and formatted for both displays. */
#pragma once

#include "ui/display.h"

/* False past the last token, and if there is no callback for tokens. */
bool tokens_get(const struct display_callbacks *callbacks, size_t entry, size_t index,
                struct display_token *token);

/* Whether its probability is known and below one half. */
bool tokens_is_uncertain(struct display_choice choice);

struct choice_text {
    char quoted[2 * sizeof(struct display_choice) + 3]; /* with newlines and tabs escaped */
    char percent[16];
};

struct choice_text tokens_describe(struct display_choice choice);
