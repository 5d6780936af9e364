/* The saved chats, searched as the query is typed. */
#include <stdlib.h>

#include "ui/screen/overlay.h"

enum {
    MAX_CHATS = 200
};

struct picker {
    struct overlay overlay;
    const struct display_callbacks *callbacks;
    struct query_field query;
    struct chat_row rows[MAX_CHATS];
    int count, selected, top;
};

static void find(struct picker *picker)
{
    const struct display_callbacks *callbacks = picker->callbacks;
    picker->count =
        (int)callbacks->find_chats(callbacks->context, picker->query.text, picker->rows, MAX_CHATS);
    picker->selected = 0;
}

static bool press(struct overlay *overlay, struct key key, int rows, struct input *input)
{
    struct picker *picker = (struct picker *)overlay;
    if (key_is_enter(key) && picker->count > 0) {
        *input = (struct input){.kind = INPUT_CHAT, .text = picker->rows[picker->selected].id};
        return false;
    }
    if (field_press(&picker->query, key))
        find(picker);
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

static void draw(struct overlay *overlay, struct area area)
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
    picker->overlay = (struct overlay){
        press, draw, .hint = "Type to search; Up and Down choose; Enter opens; Esc closes.",
        .field = &picker->query};
    picker->callbacks = callbacks;
    picker->query = field_of("chats: ", query);
    find(picker);
    return &picker->overlay;
}
