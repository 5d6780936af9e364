/* Fills a case's values in for {{column}}. A value is never searched for further placeholders, and
 * {{"text"}} stands for that text. Without a case, a text has no placeholders. */
#pragma once

#include "app/cases/cases.h"

/* The kind of text, which decides how a value is escaped. */
enum fill_form {
    FILL_TEXT,
    FILL_PATTERN, /* PCRE2; the value matches only itself, and may not be empty */
    FILL_JSON,    /* escaped as inside a JSON string */
    FILL_NUMBER,  /* the value must be a number; it is written as JSON would write it */
};

/* Appends the filled text. */
bool fill(struct span text, struct test_case row, enum fill_form form, struct buffer *out,
          struct error *error);

/* The size of the text before the first of the characters that is outside a placeholder. */
size_t fill_find(struct span text, struct test_case row, const char *characters);

/* The size of the text before its first placeholder; all of it if it has none. */
size_t fill_literal_size(struct span text);

/* Whether the cases have each column that the text names. If not, the error lists theirs. */
bool fill_check_columns(struct span text, const struct cases *cases, struct error *error);

/* Adds the columns that the text names. */
bool fill_list_columns(struct span text, struct cases *columns, struct error *error);
