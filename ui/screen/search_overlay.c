/* Searches the transcript as the pattern is typed, from the end of the view towards the start. */
#include <stdlib.h>

#include "ui/screen/overlay.h"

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
