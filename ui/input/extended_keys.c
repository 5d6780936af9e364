#include "ui/input/extended_keys.h"

#include <stdio.h>
#include <utf8proc.h>

/* A sequence gives one more than the sum of these. */
enum {
    SHIFT = 1,
    ALT = 2,
    CONTROL = 4,
    CAPS_LOCK = 64,
    NUM_LOCK = 128,
};

enum {
    ESCAPE = 0x1B,
    DELETE = 0x7F,
    KEYPAD_ENTER = 57414, /* kitty numbers the keys that have no character in a private use area */
};

static bool parse(struct span sequence, int *code, int *modifiers)
{
    char text[32];
    if (sequence.size < 4 || sequence.size >= sizeof text || sequence.data[0] != ESCAPE)
        return false;
    snprintf(text, sizeof text, "%.*s", SPAN_ARGUMENTS(sequence));
    /* Only a format that matches to its end sets `size`. */
    int size = 0;
    *modifiers = 1;
    return (sscanf(text, "\033[%7du%n", code, &size) == 1 && size > 0) ||
           (sscanf(text, "\033[%7d;%3du%n", code, modifiers, &size) == 2 && size > 0) ||
           (sscanf(text, "\033[27;%3d;%7d~%n", modifiers, code, &size) == 2 && size > 0);
}

/* Negative if Ctrl makes no character of this one. */
static int with_control(int code)
{
    if (code == DELETE)
        return '\b';
    if (code == '/' || code == '-')
        return '_' & 0x1F;
    return code <= ' ' || (code >= '@' && code <= '~') ? code & 0x1F : -1;
}

struct span extended_key_translate(struct span sequence, char storage[EXTENDED_KEY_MAX])
{
    if (span_equals(sequence, "\033OM")) /* Konsole's Shift-Enter */
        return span_of("\033\r");
    int code, modifiers;
    if (!parse(sequence, &code, &modifiers) || code <= 0 || !utf8proc_codepoint_valid(code))
        return sequence;
    modifiers = (modifiers - 1) & ~(CAPS_LOCK | NUM_LOCK);
    if (modifiers & ~(SHIFT | ALT | CONTROL))
        return sequence;
    if (code == '\r' || code == KEYPAD_ENTER)
        return span_of(modifiers ? "\033\r" : "\r");
    if (code == '\t' && modifiers & SHIFT)
        return span_of("\033[Z");

    if (modifiers & CONTROL)
        code = with_control(code);
    else if (modifiers & SHIFT)
        code = utf8proc_toupper(code);
    if (code < 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CO)
        return sequence;
    size_t size = 0;
    if (modifiers & ALT)
        storage[size++] = ESCAPE;
    size += (size_t)utf8proc_encode_char(code, (utf8proc_uint8_t *)storage + size);
    return (struct span){storage, size};
}
