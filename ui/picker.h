/* What a picker lists, and what can be done with its rows. The controller supplies the functions,
 * which a display calls from within its own methods. */
#pragma once

#include <stdint.h>

#include "engine/base/buffer.h"

struct input;

enum { PICKER_TITLE_SIZE = 256 };

/* Texts are on one line, and may be cut anywhere. */
struct picker_row {
    int64_t id;
    char title[PICKER_TITLE_SIZE];
    char detail[256];
    char excerpt[256]; /* around what matched; may be empty */
    bool is_current;
    bool is_unavailable; /* the detail says why */
};

/* The start of the last question and of its answer. */
struct picker_preview {
    struct buffer question, answer;
};

struct picker_methods {
    const char *prompt, *hint;
    const char *short_hint;         /* for a narrow terminal */
    const char *no_rows, *no_match; /* shown in place of the rows */
    bool has_excerpts;

    /* Fills in at most `*count` rows that match the query, and sets it to their number. */
    bool (*find)(void *context, const char *query, struct picker_row *rows, size_t *count,
                 struct error *error);

    /* Fills in the input that picking the row gives. Its text lasts as long as `text`. */
    bool (*pick)(void *context, const struct picker_row *row, struct buffer *text,
                 struct input *input, struct error *error);

    /* These may be null. `advance` does one step of slow work that changes the rows, between two
     * frames, and is false once there is none left. */
    bool (*advance)(void *context);
    bool (*preview)(void *context, int64_t id, struct picker_preview *preview, struct error *error);
    bool (*rename)(void *context, int64_t id, const char *title, struct error *error);
    bool (*remove)(void *context, int64_t id, struct error *error);
    void (*release)(void *context); /* once the picker has closed, or could not be opened */
};

struct picker_source {
    const struct picker_methods *methods;
    void *context;
};
