#include "ui/screen/welcome.h"

#include "ui/help.h"

enum {
    EXAMPLE_WIDTH = 15,
    INVITATION_ROWS = 2,
};

static const char invitation[] = "Type a message and press Enter.";

static const struct help_row examples[] = {
    {"Explain @FILE", "attach a file; Tab completes"},
    {"!git diff", "attach a command's output"},
    {"/write FILE", "save the code of a reply"},
    {"/role", "list ways of answering"},
    {"/model", "pick another model"},
    {"/chats", "go back to an earlier chat"},
};

/* The size of a paragraph, with the empty row above it. */
struct extent {
    int width, height;
};

static struct span first_line(const char *text)
{
    return (struct span){text, strcspn(text, "\n")};
}

static struct extent measure_advice(const char *advice)
{
    struct extent extent = {0, *advice != '\0'};
    for (; *advice; advice += first_line(advice).size + 1, extent.height++)
        extent.width = int_max(extent.width, (int)first_line(advice).size);
    return extent;
}

static struct extent measure_examples(bool with_meanings)
{
    struct extent extent = {EXAMPLE_WIDTH, 1 + (int)COUNT_OF(examples)};
    for (size_t i = 0; with_meanings && i < COUNT_OF(examples); i++)
        extent.width = int_max(extent.width, EXAMPLE_WIDTH + (int)strlen(examples[i].meaning));
    return extent;
}

/* False if the paragraph does not fit under the others. */
static bool add_paragraph(struct extent *whole, struct extent paragraph, struct area area)
{
    if (paragraph.width > area.width || whole->height + paragraph.height > area.height)
        return false;
    whole->width = int_max(whole->width, paragraph.width);
    whole->height += paragraph.height;
    return true;
}

static void draw_line(struct area area, int row, enum style style, const char *text)
{
    struct pen pen = pen_at(area, row);
    pen_write(&pen, style, first_line(text));
}

void welcome_draw(struct area area, const char *advice)
{
    area.width++; /* beside the monitor, a command needs the margin too */
    struct extent whole = {(int)strlen(invitation), INVITATION_ROWS};
    bool has_meanings = add_paragraph(&whole, measure_examples(true), area);
    bool has_examples = has_meanings || add_paragraph(&whole, measure_examples(false), area);
    bool has_advice = add_paragraph(&whole, measure_advice(advice), area);

    int margin = int_max(area.width - whole.width, 0) / 2;
    area.left += margin;
    area.width -= margin;
    int row = int_max(area.height - whole.height, 0) / 2;
    draw_line(area, row++, STYLE_TEXT, invitation);
    draw_line(area, row++, STYLE_FAINT, "F1 lists the keys and commands.");
    row += has_examples;
    for (size_t i = 0; has_examples && i < COUNT_OF(examples); i++) {
        struct pen pen = pen_at(area, row++);
        pen_print(&pen, STYLE_TERM, "%-*s", EXAMPLE_WIDTH, examples[i].term);
        pen_print(&pen, STYLE_FAINT, "%s", has_meanings ? examples[i].meaning : "");
    }
    for (; has_advice && *advice; advice += first_line(advice).size + 1)
        draw_line(area, ++row, STYLE_FAINT, advice);
}
