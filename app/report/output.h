/* A report's file. It may be a pipe or a device, so it is written in place. Errors name it. */
#pragma once

#include <stdio.h>

#include "engine/base/error.h"

FILE *output_open(const char *path, struct error *error);

/* False if any write failed. */
bool output_close(FILE *file, const char *path, struct error *error);
