#include "ui/input/consent.h"

#include <strings.h>

static const double pause_seconds = 0.7;

static const struct {
    const char *word;
    enum consent consent;
    bool only_for_tool;
} answers[] = {
    {"y", CONSENT_ONCE, false},       {"yes", CONSENT_ONCE, false}, {"n", CONSENT_NO, false},
    {"no", CONSENT_NO, false},        {"once", CONSENT_ONCE, true}, {"a", CONSENT_ALWAYS, true},
    {"always", CONSENT_ALWAYS, true},
};

struct consent_prompt consent_prompt_of(const struct display_status *status)
{
    if (status->question)
        return (struct consent_prompt){status->question, "y yes, n no; then Enter", false};
    return (struct consent_prompt){"Run this tool?",
                                   "y once, a always for this tool, n no; then Enter", true};
}

double consent_due(struct keys *keys, int terminal)
{
    keys_read_typeahead(keys, terminal);
    return keys->arrived + pause_seconds;
}

bool consent_press(const struct consent_prompt *prompt, char *typed, size_t capacity,
                   struct key key, struct input *input)
{
    size_t size = strlen(typed);
    if (key_is_enter(key) && size > 0) {
        for (size_t i = 0; i < COUNT_OF(answers); i++)
            if (strcasecmp(typed, answers[i].word) == 0 &&
                (prompt->is_about_tool || !answers[i].only_for_tool))
                *input = (struct input){INPUT_CONSENT, .consent = answers[i].consent};
        return false;
    }
    if (key.kind == PRESS_ESCAPE) {
        *input = (struct input){INPUT_CONSENT, .consent = CONSENT_NO};
        return false;
    }
    if (key_is(key, "\004")) {
        *input = (struct input){.kind = INPUT_END};
        return false;
    }
    if (key_is(key, "\177") || key_is(key, "\b")) {
        typed[size - (size > 0)] = '\0';
    } else if (key.kind == PRESS_EDIT && (unsigned char)key.text.data[0] >= ' ' &&
               size + 1 < capacity) {
        typed[size] = (char)(key.text.size == 1 ? key.text.data[0] : '?');
        typed[size + 1] = '\0';
    }
    return true;
}
