#include "app/base/console.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "app/base/one_line.h"
#include "app/base/signals.h"
#include "engine/base/clock.h"
#include "engine/base/text.h"

enum {
    BAR_CELLS = 30,
    DEFAULT_COLUMNS = 80,
};

static const double redraw_seconds = 0.1;
static const double slow_seconds = 0.5;

void console_note(const char *format, ...)
{
    char text[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    SCOPED_BUFFER line = {0};
    one_line_append_spaced(&line, span_of(text));
    fprintf(stderr, "vitro: %s\n", line.failed ? "out of memory" : buffer_text(&line));
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : DEFAULT_COLUMNS;
}

/* A carriage return is all that this needs, so it works on any terminal. */
static void overwrite_line(const char *line)
{
    int room = terminal_columns() - 1;
    fprintf(stderr, "\r%-*.*s\r", room, room, line);
}

void console_progress(const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (isatty(STDERR_FILENO))
        overwrite_line(line);
}

void console_progress_end(void)
{
    console_progress("%s", "");
}

static void draw_bar(const struct console_bar *bar, uint64_t done, uint64_t total)
{
    double share = total > done ? (double)done / (double)total : 1;
    SCOPED_BUFFER line = {0};
    buffer_printf(&line, "%3d%% [", (int)(share * 100));
    for (int cell = 0; cell < BAR_CELLS; cell++)
        buffer_append_text(&line, cell < (int)(share * BAR_CELLS) ? "#" : ".");
    buffer_printf(&line, "] %6s of %s", text_of_size(done).text, text_of_size(total).text);
    if (done > bar->first) {
        double rate = (double)(done - bar->first) / (bar->drawn - bar->started);
        long left = (long)((1 - share) * (double)total / rate + 0.5);
        buffer_printf(&line, "  %6s/s  %ld:%02ld left", text_of_size((uint64_t)rate).text,
                      left / 60, left % 60);
    }
    overwrite_line(buffer_text(&line));
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
    struct console_bar *bar = context;
    double now = clock_seconds();
    if (now < bar->hidden_until)
        return !interrupt_pending();
    if (bar->started == 0) {
        console_note("%s (%s)", bar->label, text_of_size(total).text);
        bar->started = now;
        bar->first = done;
    } else if (now - (bar->drawn > 0 ? bar->drawn : bar->started) >= redraw_seconds &&
               isatty(STDERR_FILENO)) {
        bar->drawn = now;
        draw_bar(bar, done, total);
    }
    return !interrupt_pending();
}

void console_bar_begin(struct console_bar *bar, const char *label)
{
    *bar = (struct console_bar){.progress = {report_progress, bar}};
    snprintf(bar->label, sizeof bar->label, "%s", label);
    interrupt_defer();
}

void console_bar_begin_if_slow(struct console_bar *bar, const char *label)
{
    console_bar_begin(bar, label);
    bar->hidden_until = isatty(STDERR_FILENO) ? clock_seconds() + slow_seconds : INFINITY;
}

void console_bar_end(struct console_bar *bar)
{
    if (bar->drawn > 0)
        overwrite_line("");
    interrupt_allow();
}
