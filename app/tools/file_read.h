/* The work of read_file: a range of a text file's lines, with no more of it in memory than that. */
#pragma once

#include "app/tools/worker.h"

struct line_range {
    size_t first, last; /* from 1, inclusive */
};

/* Writes the job's text. If the lines are over its limit, a note tells where to go on. */
bool file_read_lines(struct tool_job *job, int descriptor, struct line_range range,
                     struct error *error);
