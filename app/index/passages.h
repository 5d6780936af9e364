/* Cuts a text into passages of a few hundred bytes, where a reader would: before a heading, between
 * paragraphs, or between definitions. A change to the cuts needs a new version of the index. */
#pragma once

#include "engine/base/buffer.h"

enum {
    PASSAGE_BYTES_MAX = 450,
    PASSAGE_HEADINGS = 2,
};

/* Set the first two fields, and zero the rest. */
struct passage_cutter {
    struct span rest; /* of valid UTF-8, followed by a NUL */
    bool is_prose;    /* headings are found by their markup, not by indentation */
    size_t lines;     /* that have ended before `rest` */
    struct span headings[PASSAGE_HEADINGS];
};

struct passage {
    struct span text; /* with its last newline; the passages together are the whole text */
    size_t line;      /* from 1 */

    /* The section, or the class and the function, that it begins in. They may be empty. */
    struct span headings[PASSAGE_HEADINGS];
};

/* Judges by the name of the file. */
bool passages_are_prose(const char *name);

/* False after the last. */
bool passage_next(struct passage_cutter *cutter, struct passage *passage);
