#include "ui/monitor/figure.h"

#include <stdarg.h>
#include <stdio.h>

struct monitor_figure figure_of(const char *format, ...)
{
    struct monitor_figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

static struct monitor_figure with_unit(double value, const char *unit)
{
    int decimals = value < 0.0005 ? 0 : (value < 99.95) + (value < 9.995) + (value < 0.0995);
    return isfinite(value) ? figure_of("%.*f%s", decimals, value, unit)
                           : (struct monitor_figure){""};
}

struct monitor_figure figure_number(double value)
{
    return with_unit(value, "");
}

struct monitor_figure figure_count(double count)
{
    if (count < 9999.5)
        return figure_of("%.0f", count);
    return count < 999500 ? with_unit(count * 1e-3, "k") : with_unit(count * 1e-6, "M");
}

struct monitor_figure figure_percent(double ratio)
{
    int decimals = ratio >= 0.0005 && ratio < 0.0095;
    return isfinite(ratio) ? figure_of("%.*f%%", decimals, ratio * 100)
                           : (struct monitor_figure){""};
}

struct monitor_figure figure_seconds(double seconds)
{
    if (seconds > 0 && seconds < 0.9995e-3)
        return with_unit(seconds * 1e6, " us");
    return seconds < 0.9995 ? with_unit(seconds * 1e3, " ms") : with_unit(seconds, " s");
}
