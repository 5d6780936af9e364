/* Python's string formatting, by `%` and by format(), and the padding that string methods share. */
#pragma once

#include "engine/template/value.h"

/* `pattern % values`, where `values` is a tuple, a dictionary or one value. */
struct string format_percent(struct sandbox *sandbox, struct string pattern, struct value values);

/* `pattern.format(...)`. */
struct string format_braces(struct sandbox *sandbox, struct string pattern,
                            struct arguments arguments);

/* Pads `text` to `width` characters. `align` is '<', '>' or '^'; or '=' to pad after a sign. */
struct string format_pad(struct sandbox *sandbox, struct string text, int64_t width, char align,
                         struct string fill);
