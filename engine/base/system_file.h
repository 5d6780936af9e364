/* The small text files of /proc and /sys. Reading one allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYSTEM_FILE_MAX = 8192 };

/* Reads the start of a file with a single read(). The text is empty on failure. */
void system_file_read(const char *path, char text[SYSTEM_FILE_MAX]);

/* Finds the first line of FOLDER/NAME that starts with `key`, and copies the rest of it. Returns
 * false and leaves `text` unchanged if there is no such file or line. */
bool system_file_text(const char *folder, const char *name, const char *key, char *text,
                      size_t size);

/* Parses the rest of that line as numbers. A word such as "max" or -1 gives zero, and so does every
 * number after it. */
void system_file_numbers(const char *folder, const char *name, const char *key, uint64_t *numbers,
                         size_t count);
