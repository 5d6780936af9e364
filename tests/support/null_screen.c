#include "tests/support/null_screen.h"

#include <curses.h>
#include <locale.h>
#include <regex.h>
#include <wchar.h>

#include "tests/support/unit.h"

enum {
    SCREEN_HEIGHT = 60,
    SCREEN_WIDTH = 210,
};

static FILE *nowhere;
static SCREEN *screen;
static struct buffer drawn;

int null_screen_open(void **state UNUSED)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    nowhere = fopen("/dev/null", "r+");
    screen = newterm("vt100", nowhere, nowhere);
    resize_term(SCREEN_HEIGHT, SCREEN_WIDTH);
    theme_set_unicode(true);
    pen_start_colors();
    return 0;
}

int null_screen_close(void **state UNUSED)
{
    endwin();
    delscreen(screen);
    buffer_free(&drawn);
    return fclose(nowhere);
}

const char *null_screen_draw(struct monitor *monitor, int height, int width, enum monitor_form form)
{
    erase();
    monitor_draw(monitor, (struct area){1, 1, height, width}, form);
    buffer_truncate(&drawn, 0);
    for (int row = 0; row <= height + 1; row++) {
        wchar_t cells[SCREEN_WIDTH + 1] = {0};
        mvinnwstr(row, 0, cells, width + 2);
        bool inside = row >= 1 && row <= height;
        assert_true(inside ? cells[0] == ' ' && cells[width + 1] == ' '
                           : wcsspn(cells, L" ") == wcslen(cells));
        if (inside)
            buffer_printf(&drawn, "%ls\n", cells + 1);
    }
    return buffer_text(&drawn);
}

void assert_shows(const char *text, const char *pattern)
{
    struct buffer loose = {0};
    for (const char *c = pattern; *c; c++)
        buffer_printf(&loose, "%c%s", *c, *c == ' ' ? "+" : "");
    regex_t expression;
    assert_int_equal(regcomp(&expression, buffer_text(&loose), REG_EXTENDED | REG_NOSUB), 0);
    bool found = regexec(&expression, text, 0, NULL, 0) == 0;
    regfree(&expression);
    buffer_free(&loose);
    if (!found) {
        fputs(text, stderr);
        fail_msg("that does not show %s", pattern);
    }
}
