/* Values as text, the way Python writes them. Punctuation and numbers are trusted; an escape is
 * trusted if the character that it stands for is. */
#pragma once

#include "engine/template/value.h"

/* As str(): what `{{ value }}` prints. */
struct string print_text(struct sandbox *sandbox, struct value value);

/* Each item as text, with `separator` between them. */
struct string print_joined(struct sandbox *sandbox, struct list items, struct value separator);

/* As repr(). */
struct string print_repr(struct sandbox *sandbox, struct value value);

/* As text that is safe in HTML, unless it is markup already. */
struct value print_markup(struct sandbox *sandbox, struct value value);

/* The options of json.dumps. */
struct json_style {
    bool multiline;
    struct string indent, item_separator, key_separator;
    bool ascii;
    bool sort_keys;
};

/* A null style gives Python's notation. */
struct string print_json(struct sandbox *sandbox, struct value value,
                         const struct json_style *style);
