/* The list of commands and keys. */
#include <stdlib.h>

#include "ui/monitor/choices.h"
#include "ui/screen/overlay.h"

struct help_overlay {
    struct overlay overlay;
    command_lister *commands;
    long top;
};

static bool help_press(struct overlay *overlay, struct key key, int rows,
                       struct input *input UNUSED)
{
    int step = key_arrow(key).down;
    ((struct help_overlay *)overlay)->top += rows + step;
    overlay->passes_last_key = key.kind != PRESS_HELP;
    return rows != 0 || step != 0;
}

static void help_draw(struct overlay *overlay, struct area area)
{
    struct help_overlay *help = (struct help_overlay *)overlay;
    struct help_row row;
    int count = 0;
    while (help_row_at(help->commands, choices_key_help, (size_t)count, &row))
        count++;
    if (help->top > count - area.height)
        help->top = count - area.height;
    if (help->top < 0)
        help->top = 0;

    for (int line = 0;
         help_row_at(help->commands, choices_key_help, (size_t)(help->top + line), &row); line++) {
        struct pen pen = pen_at(area, line);
        pen_print(&pen, STYLE_TERM, "%-*s  ", HELP_TERM_WIDTH, row.term);
        pen_write(&pen, STYLE_TEXT, span_of(row.meaning));
    }
    overlay->hint = help->top + area.height < count ? "Esc closes the help; PageDown shows more."
                                                    : "Esc closes the help.";
}

struct overlay *help_overlay_open(command_lister *commands)
{
    struct help_overlay *help = malloc(sizeof *help);
    if (help)
        *help = (struct help_overlay){{help_press, help_draw, .hint = ""}, commands, 0};
    return (struct overlay *)help;
}
