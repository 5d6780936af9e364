/* A trace as Chrome trace events, which Perfetto opens: one track for each thread. */
#pragma once

#include "engine/base/error.h"
#include "engine/profile/trace.h"

bool trace_write(const struct trace *trace, const char *path, struct error *error);
