/* The early check of a profile's or a trace's path. */
#pragma once

#include "engine/base/error.h"

/* Whether either could be written at this path. It creates nothing. */
bool output_is_possible(const char *path, struct error *error);
