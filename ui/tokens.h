/* How both displays speak of a reply's tokens. */
#pragma once

#include "ui/display.h"

/* False past the last token, and if the callbacks has none. */
bool tokens_get(const struct display_callbacks *callbacks, size_t entry, size_t index,
                struct display_token *token);

/* Below one half: the model would rather have said something else than this. */
bool tokens_is_uncertain(struct display_choice choice);

struct choice_text {
    char quoted[2 * sizeof(struct display_choice) + 3]; /* with newlines and tabs spelled out */
    char percent[16];
};

struct choice_text tokens_describe(struct display_choice choice);
