/* Numbers as short text, to about three digits. One that is not known (NaN) is left blank. */
#pragma once

#include <math.h>

#include "engine/base/error.h"

struct monitor_figure {
    char text[48];
};

PRINTF_LIKE(1) struct monitor_figure figure_of(const char *format, ...);

/* For a measure of which zero means "not known". */
static inline double known(double value)
{
    return value > 0 ? value : NAN;
}

struct monitor_figure figure_number(double value);    /* "0.42", "41.6", "1203" */
struct monitor_figure figure_count(double count);     /* "812", "12.4k", "3.10M" */
struct monitor_figure figure_percent(double ratio);   /* "49%", "0.3%" */
struct monitor_figure figure_seconds(double seconds); /* "24.3 ms" */
