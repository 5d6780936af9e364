/* Whole lines from a pipe or a file. A byte order mark is dropped, and a line may end in LF, CRLF
 * or CR. A zeroed `struct lines` is ready. */
#pragma once

#include "engine/base/buffer.h"

struct lines {
    struct buffer bytes;
    size_t taken;
    size_t searched; /* bytes before this one hold no further line's end */
    size_t number;   /* of the line last given, from one */
    bool ended;
};

void lines_free(struct lines *lines);

/* Takes what a readable descriptor has. */
bool lines_read(struct lines *lines, int descriptor, struct error *error);

/* False if no whole line waits. The line is terminated, and valid until the next read. */
bool lines_next(struct lines *lines, struct span *line);
