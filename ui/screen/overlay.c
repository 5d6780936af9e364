#include "ui/screen/overlay.h"

#include <stdlib.h>

#include "ui/monitor/choices.h"

/* The list of commands and keys. */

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

/* Searches the transcript as the pattern is typed, from the end of the view towards the start. */

struct search {
    struct overlay overlay;
    struct transcript *transcript;
    const struct transcript_highlights *highlights;
    struct overlay_field pattern;
    size_t found; /* a row, or TRANSCRIPT_NONE */

    /* Rows are up to date only while drawing, so keys are recorded here and applied then. */
    bool edited;
    int steps;
};

static bool search_press(struct overlay *overlay, struct key key, int rows,
                         struct input *input UNUSED)
{
    struct search *search = (struct search *)overlay;
    if (overlay_field_press(&search->pattern, key)) {
        search->edited = true;
        search->steps = 0;
    }
    search->steps += key_is_enter(key) ? -1 : key_arrow(key).down;
    transcript_scroll(search->transcript, rows);
    return true;
}

/* Wraps around at either end. */
static void find_from(struct search *search, size_t row, int step)
{
    struct transcript *transcript = search->transcript;
    struct span pattern = span_of(search->pattern.text);
    search->found = transcript_find(transcript, pattern, row, step);
    if (search->found == TRANSCRIPT_NONE)
        search->found =
            transcript_find(transcript, pattern, step > 0 ? 0 : transcript->row_count - 1, step);
    if (search->found != TRANSCRIPT_NONE)
        transcript_reveal(transcript, search->found);
}

static void search_draw(struct overlay *overlay, struct area area)
{
    struct search *search = (struct search *)overlay;
    size_t bottom = search->transcript->row_count - transcript_rows_below(search->transcript) - 1;
    if (search->edited)
        find_from(search, size_min(search->found, bottom), -1);
    for (int step = search->steps > 0 ? 1 : -1; search->steps != 0; search->steps -= step)
        find_from(search, search->found + (size_t)step, step);
    search->edited = false;

    struct transcript_highlights highlights = *search->highlights;
    highlights.pattern = span_of(search->pattern.text);
    highlights.found_row = search->found;
    transcript_pane_draw(search->transcript, area, &highlights);
    overlay->hint = search->found == TRANSCRIPT_NONE && highlights.pattern.size > 0
                        ? "Not found. Esc closes."
                        : "Enter or Up finds an earlier match, Down a later one; Esc closes.";
}

struct overlay *search_open(struct transcript *transcript,
                            const struct transcript_highlights *highlights, const char *query)
{
    struct search *search = malloc(sizeof *search);
    if (search)
        *search = (struct search){
            .overlay = {search_press, search_draw, .hint = "", .field = &search->pattern,
                        .shows_entries = true},
            .transcript = transcript,
            .highlights = highlights,
            .pattern = overlay_field_of("find: ", query),
            .found = TRANSCRIPT_NONE,
            .edited = true,
        };
    return (struct overlay *)search;
}
