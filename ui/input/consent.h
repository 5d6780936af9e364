/* The user's answer to whether a tool may run. Only a word that is typed after the question
 * appears, and then entered, is an answer. */
#pragma once

#include "ui/display.h"
#include "ui/input/keys.h"

#define CONSENT_CHOICES "y once, a always for this tool, n no; then Enter"
#define CONSENT_YES_OR_NO "y yes, n no; then Enter"

/* When the question may appear: after a pause in the typing, so that it takes none of a message.
 * Reads what the terminal still holds. */
double consent_due(struct keys *keys, int terminal);

/* Edits the word in `typed`, which has room for `capacity` bytes. False once the question must go:
 * `input` then has the answer, or is left alone if this was none and it must be asked again. */
bool consent_press(char *typed, size_t capacity, struct key key, struct input *input);
