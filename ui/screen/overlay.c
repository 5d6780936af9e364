#include "ui/screen/overlay.h"

#include <stdlib.h>

#include "engine/base/text.h"
#include "ui/monitor/choices.h"

/* Appends the whole characters that fit. */
static void field_append(struct overlay_field *field, struct span text)
{
    size_t size = strlen(field->text);
    text.size = size_min(text.size, sizeof field->text - 1 - size);
    text.size = text_valid_length(text);
    for (size_t i = 0; i < text.size; i++)
        field->text[size++] = (char)((unsigned char)text.data[i] < ' ' ? ' ' : text.data[i]);
    field->text[size] = '\0';
}

static struct overlay_field field_of(const char *prompt, const char *text)
{
    struct overlay_field field = {.prompt = prompt};
    field_append(&field, span_of(text));
    return field;
}

/* Takes characters, a paste, Backspace, Ctrl-W and Ctrl-U. False for any other key. */
static bool field_press(struct overlay_field *field, struct key key)
{
    size_t size = strlen(field->text);
    if (key_is(key, "\177") || key_is(key, "\b")) {
        field->text[text_valid_length((struct span){field->text, size - (size > 0)})] = '\0';
    } else if (key_is(key, "\027")) {
        const char *space = memrchr(field->text, ' ', size - (size > 0));
        field->text[space ? space + 1 - field->text : 0] = '\0';
    } else if (key_is(key, "\025")) {
        field->text[0] = '\0';
    } else if (key.kind == PRESS_PASTE ||
               (key.kind == PRESS_EDIT && (unsigned char)key.text.data[0] >= ' ')) {
        field_append(field, key.text);
    } else {
        return false;
    }
    return true;
}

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

/* The saved chats, searched as the query is typed. */

enum { MAX_CHATS = 200 };

struct picker {
    struct overlay overlay;
    const struct display_callbacks *callbacks;
    struct overlay_field query;
    struct chat_row rows[MAX_CHATS];
    int count, selected, top;
};

static void picker_find(struct picker *picker)
{
    const struct display_callbacks *callbacks = picker->callbacks;
    picker->count =
        (int)callbacks->find_chats(callbacks->context, picker->query.text, picker->rows, MAX_CHATS);
    picker->selected = 0;
}

static bool picker_press(struct overlay *overlay, struct key key, int rows, struct input *input)
{
    struct picker *picker = (struct picker *)overlay;
    if (key_is_enter(key) && picker->count > 0) {
        *input = (struct input){.kind = INPUT_CHAT, .text = picker->rows[picker->selected].id};
        return false;
    }
    if (field_press(&picker->query, key))
        picker_find(picker);
    int selected = picker->selected + rows + key_arrow(key).down;
    picker->selected = int_max(int_min(selected, picker->count - 1), 0);
    return true;
}

static void write_on_one_line(struct pen *pen, enum style style, const char *text)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        pen_write(pen, style, (struct span){text, size});
        pen_skip(pen, text[size] != '\0');
        text += size + strspn(text + size, "\n");
    }
}

static void draw_chat(struct area area, const struct chat_row *chat, bool selected)
{
    struct pen title = pen_at(area, 0), detail = pen_at(area, 1), excerpt = pen_at(area, 2);
    pen_print(&title, STYLE_TERM, selected ? "> " : "  ");
    write_on_one_line(&title, selected ? STYLE_SELECTED : STYLE_STRONG, chat->title);
    pen_print(&detail, STYLE_FAINT, "    %s", chat->detail);
    pen_skip(&excerpt, 4);
    write_on_one_line(&excerpt, STYLE_TEXT, chat->excerpt);
}

static void picker_draw(struct overlay *overlay, struct area area)
{
    struct picker *picker = (struct picker *)overlay;
    bool searching = picker->query.text[0] != '\0';
    int height = searching ? 3 : 2;
    area_take_top(&area, area.height > 2);
    int fitting = int_max(area.height / height, 1);
    picker->top = int_max(int_min(picker->top, picker->selected), picker->selected + 1 - fitting);
    for (int i = picker->top; i < picker->count && i < picker->top + fitting; i++)
        draw_chat(area_take_top(&area, height), &picker->rows[i], i == picker->selected);
    if (picker->count == 0) {
        struct pen pen = pen_at(area, 0);
        pen_print(&pen, STYLE_FAINT, searching ? "No chat holds that." : "No chat is saved.");
    }
}

struct overlay *picker_open(const struct display_callbacks *callbacks, const char *query)
{
    struct picker *picker = calloc(1, sizeof *picker);
    if (!picker)
        return NULL;
    picker->overlay =
        (struct overlay){picker_press, picker_draw,
                         .hint = "Type to search; Up and Down choose; Enter opens; Esc closes.",
                         .field = &picker->query};
    picker->callbacks = callbacks;
    picker->query = field_of("chats: ", query);
    picker_find(picker);
    return &picker->overlay;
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
    if (field_press(&search->pattern, key)) {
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
            .pattern = field_of("find: ", query),
            .found = TRANSCRIPT_NONE,
            .edited = true,
        };
    return (struct overlay *)search;
}
