#include "app/report/output.h"

#include <errno.h>
#include <string.h>

FILE *output_open(const char *path, struct error *error)
{
    FILE *file = fopen(path, "we");
    if (!file)
        error_set(error, "%s: %s", path, strerror(errno));
    return file;
}

bool output_close(FILE *file, const char *path, struct error *error)
{
    bool written = !ferror(file);
    return (fclose(file) == 0 && written) || FAIL(error, "%s: %s", path, strerror(errno));
}
