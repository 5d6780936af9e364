/* Reading whole files, as bytes or as text. Errors name the file. */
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

/* The same for text, however it was saved: a byte order mark is dropped and every line ends in LF.
 * Anything but UTF-8 without NULs is refused, with its line. */
bool file_read_text(const char *path, struct buffer *text, struct error *error);

/* The same with a limit of `limit` bytes. */
bool file_read_text_within(const char *path, size_t limit, struct buffer *text,
                           struct error *error);

/* The same for bytes that have been read from `path`. */
bool file_decode_text(const char *path, struct buffer *text, struct error *error);

/* The same for a text that a model is to read, without the newline that ends its last line. */
bool file_read_message(const char *path, struct buffer *text, struct error *error);

/* A message from standard input. Bytes that are not UTF-8 become U+FFFD, and are counted in
 * `replaced`. A NUL, as in a binary file or in UTF-16, is refused. */
bool file_read_piped(struct buffer *text, size_t *replaced, struct error *error);
