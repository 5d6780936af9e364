#include "engine/base/system_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/common.h"

void system_file_read(const char *path, char text[SYSTEM_FILE_MAX])
{
    text[0] = '\0';
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t size = read(file, text, SYSTEM_FILE_MAX - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';
}

bool system_file_text(const char *folder, const char *name, const char *key, char *text,
                      size_t size)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    char start[SYSTEM_FILE_MAX];
    system_file_read(path, start);
    for (char *rest = start; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (strncmp(line, key, strlen(key)) == 0) {
            snprintf(text, size, "%s", line + strlen(key));
            return true;
        }
    }
    return false;
}

void system_file_numbers(const char *folder, const char *name, const char *key, uint64_t *numbers,
                         size_t count)
{
    char line[256];
    if (!system_file_text(folder, name, key, line, sizeof line))
        return;
    char *rest = line;
    for (size_t i = 0; i < count; i++)
        numbers[i] = rest[strspn(rest, " ")] == '-' ? 0 : strtoull(rest, &rest, 10);
}
