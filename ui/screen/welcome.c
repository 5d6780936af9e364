#include "ui/screen/welcome.h"

static struct span first_line(const char *text)
{
    return (struct span){text, strcspn(text, "\n")};
}

static void draw_line(struct area area, int row, int margin, enum style style, const char *text)
{
    struct pen pen = pen_at(area, row);
    pen_skip(&pen, margin);
    pen_write(&pen, style, first_line(text));
}

void welcome_draw(struct area area, const char *advice)
{
    static const char invitation[] = "Type a message and press Enter.";
    area.width++; /* beside the monitor, a command needs the margin too */
    int width = (int)strlen(invitation);
    int height = 3;
    for (const char *line = advice; *line; line += first_line(line).size + 1, height++)
        width = int_max(width, (int)first_line(line).size);
    if (*advice && (width > area.width || height > area.height)) {
        welcome_draw(area, ""); /* half a command is no help */
        return;
    }

    int margin = int_max(area.width - width, 0) / 2;
    int top = int_max(area.height - height + 1, 0) / 2;
    draw_line(area, top, margin, STYLE_TEXT, invitation);
    draw_line(area, top + 1, margin, STYLE_FAINT, "F1 lists the keys and commands.");
    for (int row = top + 3; *advice; advice += first_line(advice).size + 1)
        draw_line(area, row++, margin, STYLE_FAINT, advice);
}
