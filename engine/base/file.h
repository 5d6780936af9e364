/* Paths, and reading whole files as bytes or as text. Errors name the file. */
#pragma once

#include "engine/base/buffer.h"

/* Puts FOLDER/NAME in an empty buffer. */
bool folder_path(const char *folder, const char *name, struct buffer *path, struct error *error);

/* False only if the path is known not to exist. A broken link counts as present. */
bool path_is_present(const char *path);

/* A larger file is refused, and so is a stream that goes on for longer. */
enum { FILE_SIZE_MAX = 250 * 1000 * 1000 };

/* Fills an empty buffer with a file's bytes as they are. The path "-" is standard input. */
bool file_read(const char *path, struct buffer *bytes, struct error *error);

/* Reads a text file, drops its byte order mark and converts its line endings to LF. Fails with the
 * line number unless the text is UTF-8 without NULs. */
bool file_read_text(const char *path, struct buffer *text, struct error *error);

/* file_read_text with a limit of `limit` bytes instead of FILE_SIZE_MAX. */
bool file_read_text_within(const char *path, size_t limit, struct buffer *text,
                           struct error *error);

/* Applies file_read_text's conversions and checks to bytes already read from `path`. */
bool file_decode_text(const char *path, struct buffer *text, struct error *error);

/* file_read_text without the final newline, for a message to a model. */
bool file_read_message(const char *path, struct buffer *text, struct error *error);

/* Reads a message from standard input. Bytes that are not UTF-8 become U+FFFD, and are counted in
 * `replaced`. Fails on a NUL, which indicates binary data or UTF-16. */
bool file_read_piped(struct buffer *text, size_t *replaced, struct error *error);
