/* Every file that the user asks vitro to write goes through here, so that none replaces an input,
 * a model, a chat or another output of the same run. Errors name the file. Main thread only. */
#pragma once

#include "engine/base/buffer.h"

enum output_kind {
    OUTPUT_PROFILE,
    OUTPUT_TRACE,
    OUTPUT_PAGE,
    OUTPUT_JUNIT,
    OUTPUT_RESULTS,
    OUTPUT_TABLE,
    OUTPUT_RECORDING,
    OUTPUT_EXPORT,
    OUTPUT_MODEL,
    OUTPUT_CODE, /* may replace a text file that was read, so the caller must have asked the user */
};

/* Whether the output could be written at this path now. It creates nothing. */
bool output_check(const char *path, enum output_kind kind, struct error *error);

/* Checks the path, and keeps it for an output that is written when the work ends. Outputs of one
 * kind may share a path only if they have the same `source`, such as a recording's script. */
bool output_reserve(const char *path, enum output_kind kind, const char *source,
                    struct error *error);

/* Checks every reserved path again, against the files that have been read since. */
bool output_check_reserved(struct error *error);

/* Checks the path and writes the file. A failure leaves an earlier file as it was, unless it can
 * only be written in place, as a pipe or a device is. A buffer that has failed is an error. */
bool output_write(const char *path, enum output_kind kind, const struct buffer *text,
                  struct error *error);

/* Appends `given` to `path`, with the rank if a launcher started this process, and reserves it.
 * Does nothing if `given` is null. */
bool output_reserve_for_rank(const char *given, enum output_kind kind, struct buffer *path,
                             struct error *error);
