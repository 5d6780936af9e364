/* The small text files of /proc and /sys. Reading one allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYSTEM_FILE_MAX = 8192 };

/* As much of a file's start as one read gives; empty if it cannot be read. */
void system_file_read(const char *path, char text[SYSTEM_FILE_MAX]);

/* The rest of the first line of FOLDER/NAME that starts with `key`. If there is no such file or
 * line, it is false and `text` is untouched. */
bool system_file_text(const char *folder, const char *name, const char *key, char *text,
                      size_t size);

/* The same, parsed as numbers. From the first word such as "max" or -1 on, they are zero. */
void system_file_numbers(const char *folder, const char *name, const char *key, uint64_t *numbers,
                         size_t count);
