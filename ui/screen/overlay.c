#include "ui/screen/overlay.h"

int overlay_draw_help(struct area area, command_lister *commands, int top)
{
    struct help_row row;
    int count = 0;
    while (help_row_at(commands, true, (size_t)count, &row))
        count++;
    top = int_max(int_min(top, count - area.height), 0);

    for (int index = top; index < count; index++) {
        help_row_at(commands, true, (size_t)index, &row);
        struct pen pen = pen_at(area, index - top);
        pen_print(&pen, STYLE_TERM, "%-*s  ", HELP_TERM_WIDTH, row.term);
        pen_write(&pen, STYLE_TEXT, span_of(row.meaning));
    }
    return top;
}

void overlay_draw_welcome(struct area area)
{
    static const char *const lines[] = {
        "Type a message and press Enter.",
        "F1 lists the keys and commands.",
    };
    for (int i = 0; i < (int)COUNT_OF(lines); i++) {
        struct pen pen = pen_at(area, (area.height - (int)COUNT_OF(lines)) / 2 + i);
        pen_skip(&pen, (area.width - (int)strlen(lines[i])) / 2);
        pen_write(&pen, i == 0 ? STYLE_TEXT : STYLE_FAINT, span_of(lines[i]));
    }
}
