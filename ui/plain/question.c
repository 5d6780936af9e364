#include "ui/plain/question.h"

#include <math.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "ui/input/tty.h"

void plain_question_withdraw(struct plain_question *question)
{
    if (question->is_shown)
        printer_write(question->printer, stderr, "\n");
    question->typeahead->arrived = fmax(question->typeahead->arrived, question->keys.arrived);
    keys_free(&question->keys);
    question->keys = (struct keys){0};
    question->is_shown = false;
    question->typed[0] = '\0';
}

void plain_question_follow(struct plain_question *question, const struct display_status *status)
{
    question->call = status->activity == ACTIVITY_ASKING ? status->call : NULL;
    question->prompt = consent_prompt_of(status);
    if (!question->call)
        plain_question_withdraw(question);
}

double plain_question_show_if_due(struct plain_question *question)
{
    if (question->is_shown)
        return keys_deadline(&question->keys);
    double due = consent_due(question->typeahead, STDIN_FILENO);
    if (clock_seconds() < due)
        return due;
    struct plain_printer *printer = question->printer;
    printer_finish_line(printer);
    printer_write(printer, stderr, question->prompt.heading);
    printer_line(printer, stderr, " ", question->call);
    printer_write(printer, stderr, question->prompt.choices);
    printer_write(printer, stderr, ": ");
    question->is_shown = true;
    return INFINITY;
}

struct input plain_question_next_input(struct plain_question *question)
{
    struct input input = {.kind = INPUT_NONE};
    for (struct key key; keys_next(&question->keys, clock_seconds(), &key);) {
        size_t before = strlen(question->typed);
        if (key.kind == PRESS_INTERRUPT || key.kind == PRESS_SUSPEND)
            input.kind = key.kind == PRESS_INTERRUPT ? INPUT_INTERRUPT : INPUT_SUSPEND;
        if (input.kind != INPUT_NONE || !consent_press(&question->prompt, question->typed,
                                                       sizeof question->typed, key, &input)) {
            plain_question_withdraw(question);
            return input;
        }
        if (strlen(question->typed) < before)
            tty_send("\b \b");
        else
            printer_write(question->printer, stderr, question->typed + before);
    }
    return input;
}
