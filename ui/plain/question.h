/* Line mode's form of the question of ACTIVITY_ASKING. The answer's keys are kept apart from those
 * that were typed ahead, which remain for the next message. */
#pragma once

#include "ui/input/consent.h"
#include "ui/plain/printer.h"

/* The owner sets the first two members, and zeroes the rest. */
struct plain_question {
    struct plain_printer *printer;
    struct keys *typeahead;

    const char *call; /* null if there is no question */
    struct consent_prompt prompt;
    bool is_shown;
    struct keys keys; /* the owner reads the terminal into these while the question is shown */
    char typed[16];
};

/* Takes the status's question, or withdraws the current one if the status has none. */
void plain_question_follow(struct plain_question *question, const struct display_status *status);

/* Prints the question once the user has stopped typing. Returns the time of the next call. */
double plain_question_show_if_due(struct plain_question *question);

/* Echoes the answer as it is typed. INPUT_NONE until it is whole. */
struct input plain_question_next_input(struct plain_question *question);

/* Ends the question's line, and frees its keys. A question that remains is then shown again. */
void plain_question_withdraw(struct plain_question *question);
