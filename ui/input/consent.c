#include "ui/input/consent.h"

#include <strings.h>

static const double pause_seconds = 0.7;

static const struct {
    const char *word;
    enum consent consent;
} answers[] = {
    {"y", CONSENT_ONCE},   {"yes", CONSENT_ONCE},      {"once", CONSENT_ONCE},
    {"a", CONSENT_ALWAYS}, {"always", CONSENT_ALWAYS}, {"n", CONSENT_NO},
    {"no", CONSENT_NO},
};

double consent_due(struct keys *keys, int terminal)
{
    keys_read_typeahead(keys, terminal);
    return keys->arrived + pause_seconds;
}

bool consent_press(char *typed, size_t capacity, struct key key, struct input *input)
{
    size_t size = strlen(typed);
    if (key_is_enter(key) && size > 0) {
        for (size_t i = 0; i < COUNT_OF(answers); i++)
            if (strcasecmp(typed, answers[i].word) == 0)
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
