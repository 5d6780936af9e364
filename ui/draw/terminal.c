#include "ui/draw/terminal.h"

#include <curses.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "ui/display.h"
#include "ui/input/tty.h"

#define WHEEL_ON "\033[?1000h\033[?1006h"
#define WHEEL_OFF "\033[?1006l\033[?1000l"

static struct {
    SCREEN *screen;
    char restore_codes[128]; /* undoes every mode, even if ncurses cannot be called any more */
    bool wheel;
} terminal;

/* A string from terminfo, without the padding that only tputs understands. */
static struct span capability(const char *name)
{
    const char *codes = tigetstr(name);
    return codes ? (struct span){codes, strcspn(codes, "$")} : span_of("");
}

/* Null if TERM is unset. A name that terminfo lacks is nearly always a new emulator reached over
 * ssh, and those are compatible with xterm. */
static const char *terminal_type(void)
{
    const char *name = getenv("TERM");
    if (!name || !*name)
        return NULL;
    int status;
    if (setupterm(name, STDOUT_FILENO, &status) == OK)
        del_curterm(cur_term);
    else if (strcmp(name, "dumb") != 0)
        return "xterm-256color";
    return name;
}

bool screen_is_possible(void)
{
    int status;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
        setupterm(terminal_type(), STDOUT_FILENO, &status) != OK)
        return false;
    bool possible = capability("cup").size > 0;
    del_curterm(cur_term);
    return possible;
}

static void set_modes(void)
{
    tty_take(STDOUT_FILENO, terminal.restore_codes);
    tty_send(TTY_INPUT_MODES_ON);
    tty_send(terminal.wheel ? WHEEL_ON : WHEEL_OFF);
    terminal_resize();
}

bool terminal_open(bool unicode, struct error *error)
{
    /* First, because ncurses changes the modes and claims each signal that has no handler. */
    tty_take(STDOUT_FILENO, "");
    terminal.screen = newterm(terminal_type(), stdout, stdin);
    if (!terminal.screen) {
        tty_restore();
        return FAIL(error, "cannot start the full screen on this terminal; try --plain");
    }
    snprintf(terminal.restore_codes, sizeof terminal.restore_codes,
             WHEEL_OFF TTY_INPUT_MODES_OFF "%.*s%.*s", SPAN_ARGUMENTS(capability("sgr0")),
             SPAN_ARGUMENTS(capability("rmcup")));
    typeahead(-1);
    theme_set_unicode(unicode);
    pen_start_colors();
    set_modes();
    return true;
}

void terminal_leave(void)
{
    endwin();
    /* ncurses has left the alternate screen; leaving it twice would move the cursor. */
    tty_take(STDOUT_FILENO, WHEEL_OFF TTY_INPUT_MODES_OFF);
    tty_restore();
}

void terminal_enter(void)
{
    tty_take(STDOUT_FILENO, terminal.restore_codes);
    doupdate();
    set_modes();
}

void terminal_close(void)
{
    terminal_leave();
    delscreen(terminal.screen);
}

void terminal_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

struct area terminal_area(void)
{
    return (struct area){0, 0, LINES, COLS};
}

void terminal_report_wheel(bool wanted)
{
    if (wanted != terminal.wheel)
        tty_send(wanted ? WHEEL_ON : WHEEL_OFF);
    terminal.wheel = wanted;
}

void terminal_show_frame(struct pen cursor)
{
    move(cursor.row, int_min(cursor.column, COLS - 1));
    pen_refresh();
}
