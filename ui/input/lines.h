/* Whole lines, and blocks between triple quotes, from a pipe or a file. A byte order mark is
 * dropped, and a line may end in LF, CRLF or CR. A zeroed `struct lines` is ready. */
#pragma once

#include "ui/display.h"

struct lines {
    struct buffer bytes;
    size_t taken;
    size_t searched; /* the search for a line's end resumes here */
    size_t number;   /* of the line last given, from one */
    bool ended;
    struct buffer message;
    size_t replaced;    /* bytes of the message just given that were not UTF-8, and became U+FFFD */
    size_t block_start; /* the number of the line that opened a block; zero if none is open */
};

void lines_free(struct lines *lines);

/* Reads once from the descriptor. */
bool lines_read(struct lines *lines, int descriptor, struct error *error);

/* Gives INPUT_NONE if no complete message is buffered, and INPUT_END after the last. */
bool lines_next(struct lines *lines, struct input *input, struct error *error);
