/* The user's answer to whether a tool may run, or to a yes-or-no question. Only a word that is
 * typed after the question appears, and then entered, is an answer. */
#pragma once

#include "ui/display.h"
#include "ui/input/keys.h"

struct consent_prompt {
    const char *heading; /* precedes the status's `call` */
    const char *choices;
    bool is_about_tool; /* only then are "once" and "always" answers */
};

/* The prompt for a status of ACTIVITY_ASKING. */
struct consent_prompt consent_prompt_of(const struct display_status *status);

/* The time when the question may appear: after a pause in the typing, so that no part of a message
 * is taken for the answer. Reads what the terminal still holds. */
double consent_due(struct keys *keys, int terminal);

/* Edits the word in `typed`, which has room for `capacity` bytes. False once the question should be
 * removed: `input` then has the answer, or is unchanged if the word was no answer. */
bool consent_press(const struct consent_prompt *prompt, char *typed, size_t capacity,
                   struct key key, struct input *input);
