/* Reading files: mapped, as bytes, or as text. Errors name the file. */
#pragma once

#include "engine/base/buffer.h"

struct mapping {
    const unsigned char *data; /* null for an empty file */
    size_t size;
};

/* Maps a regular file read-only, sharing its pages with other processes. */
bool file_map(const char *path, struct mapping *mapping, struct error *error);
void file_unmap(struct mapping *mapping);

/* Fills an empty buffer with a file's bytes as they are. The path "-" is standard input. */
bool file_read(const char *path, struct buffer *bytes, struct error *error);

/* The same for text, however it was saved: a byte order mark is dropped and every line ends in LF.
 * Anything but UTF-8 without NULs is refused, with its line. */
bool file_read_text(const char *path, struct buffer *text, struct error *error);

/* The same for a text that a model is to read, without the newline that ends its last line. */
bool file_read_message(const char *path, struct buffer *text, struct error *error);
