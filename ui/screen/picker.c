/* A list that is filtered as the query is typed, with a preview of the highlighted row. A row can
 * be picked, and if the source allows it, renamed or deleted. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/text.h"
#include "ui/screen/overlay.h"
#include "ui/text/markdown.h"

enum {
    MAX_ROWS = 200,
    DETAIL_INDENT = 4,
    SIDE_BY_SIDE_WIDTH = 110, /* from here on the preview is beside the list, and not below it */
    MIN_PREVIEW_HEIGHT = 12,  /* of the whole picker */
};

enum picker_mode {
    PICKER_SEARCHING,
    PICKER_RENAMING,
    PICKER_DELETING,
};

struct picker {
    struct overlay overlay;
    const struct picker_methods *methods;
    void *context;
    enum picker_mode mode;
    struct overlay_field query, answer;
    struct picker_row rows[MAX_ROWS];
    int count, selected, top, fitting;
    struct error notice; /* shown until the next key */
    bool was_answered;   /* the last key answered the question whether to delete */
    bool was_drawn;
    struct buffer input_text;

    struct picker_preview preview;
    int previewed; /* the row, or -1 */
};

static void select_row(struct picker *picker, int row)
{
    picker->selected = int_max(int_min(row, picker->count - 1), 0);
}

static void find_rows(struct picker *picker)
{
    size_t count = MAX_ROWS;
    struct error error;
    if (!picker->methods->find(picker->context, picker->query.text, picker->rows, &count, &error))
        picker->notice = error;
    picker->count = (int)count;
    picker->previewed = -1;
    select_row(picker, picker->selected);
}

/* Does one step of the source's slow work, except before the first frame. The highlight stays on
 * its row. */
static void advance(struct picker *picker)
{
    if (!picker->overlay.wants_frame) {
        picker->overlay.wants_frame = picker->methods->advance && !picker->was_drawn;
        picker->was_drawn = true;
        return;
    }
    int64_t id = picker->rows[picker->selected].id;
    bool had_row = picker->count > 0;
    picker->overlay.wants_frame = picker->methods->advance(picker->context);
    find_rows(picker);
    for (int i = 0; had_row && i < picker->count; i++)
        if (picker->rows[i].id == id)
            picker->selected = i;
}

static void set_mode(struct picker *picker, enum picker_mode mode)
{
    picker->mode = mode;
    picker->answer = mode == PICKER_RENAMING
                         ? overlay_field_of("title: ", picker->rows[picker->selected].title)
                         : overlay_field_of("delete? (y/n) ", "");
    picker->overlay.field = mode == PICKER_SEARCHING ? &picker->query : &picker->answer;
    picker->overlay.takes_escape = mode != PICKER_SEARCHING;
}

/* False once a row is picked. */
static bool press_searching(struct picker *picker, struct key key, int rows, struct input *input)
{
    const struct picker_methods *methods = picker->methods;
    bool has_row = picker->count > 0;
    if (has_row && key_is_enter(key))
        return !methods->pick(picker->context, &picker->rows[picker->selected], &picker->input_text,
                              input, &picker->notice);
    if (has_row && methods->rename && key_is(key, "\022")) {
        set_mode(picker, PICKER_RENAMING);
    } else if (has_row && methods->remove && (key_is(key, "\004") || key_is(key, "\033[3~"))) {
        set_mode(picker, PICKER_DELETING);
    } else if (overlay_field_press(&picker->query, key)) {
        picker->selected = 0;
        find_rows(picker);
    } else if (key.kind == PRESS_PAGE_UP || key.kind == PRESS_PAGE_DOWN) {
        select_row(picker, picker->selected + key_scroll_rows(key, picker->fitting));
    } else {
        select_row(picker, picker->selected + rows + key_arrow(key).down);
    }
    return true;
}

static void press_renaming(struct picker *picker, struct key key)
{
    if (key.kind == PRESS_ESCAPE) {
        set_mode(picker, PICKER_SEARCHING);
    } else if (!key_is_enter(key)) {
        overlay_field_press(&picker->answer, key);
    } else if (picker->methods->rename(picker->context, picker->rows[picker->selected].id,
                                       picker->answer.text, &picker->notice)) {
        set_mode(picker, PICKER_SEARCHING);
        find_rows(picker);
    }
}

/* Only a typed y deletes. A failure may come after the deletion, so the rows are found anyway. */
static void press_deleting(struct picker *picker, struct key key)
{
    set_mode(picker, PICKER_SEARCHING);
    if (!key_is(key, "y") && !key_is(key, "Y"))
        return;
    const struct picker_row *row = &picker->rows[picker->selected];
    if (picker->methods->remove(picker->context, row->id, &picker->notice))
        error_set(&picker->notice, "Deleted \"%s\".", row->title);
    find_rows(picker);
}

static bool press(struct overlay *overlay, struct key key, int rows, struct input *input)
{
    struct picker *picker = (struct picker *)overlay;
    /* Many people follow the y with Enter, which must not open the next row. */
    bool was_answered = picker->was_answered;
    picker->was_answered =
        picker->mode == PICKER_DELETING && !key_is_enter(key) && key.kind != PRESS_ESCAPE;
    picker->notice.message[0] = '\0';
    if (was_answered && key_is_enter(key))
        return true;
    if (picker->mode == PICKER_SEARCHING)
        return press_searching(picker, key, rows, input);
    (picker->mode == PICKER_RENAMING ? press_renaming : press_deleting)(picker, key);
    return true;
}

static void draw_row(struct area area, const struct picker_row *row, bool selected)
{
    static const char current[] = " (current)";
    struct pen title = pen_at(area, 0), detail = pen_at(area, 1), excerpt = pen_at(area, 2);
    pen_print(&title, STYLE_TERM, selected ? "> " : "  ");
    int mark_width = row->is_current ? (int)strlen(current) : 0;
    title.end -= mark_width;
    pen_write(&title,
              selected              ? STYLE_SELECTED
              : row->is_unavailable ? STYLE_FAINT
                                    : STYLE_STRONG,
              span_of(row->title));
    title.end += mark_width;
    pen_write(&title, STYLE_TERM, (struct span){current, (size_t)mark_width});
    pen_skip(&detail, DETAIL_INDENT);
    pen_write(&detail, row->is_unavailable ? STYLE_ERROR : STYLE_FAINT, span_of(row->detail));
    pen_skip(&excerpt, DETAIL_INDENT);
    pen_write(&excerpt, STYLE_TEXT, span_of(row->excerpt));
}

/* Takes the rows that the text needs from the bottom of the area. */
static void draw_paragraph(struct area *area, enum style style, const char *text)
{
    SCOPED(rows_free) struct rows rows = {0};
    styled_append(&rows.styled, span_of(text), style);
    rows_wrap(&rows, area->width);
    area_draw_rows(area_take_bottom(area, (int)rows.count), &rows, 0);
}

static void draw_list(struct picker *picker, struct area area)
{
    bool searching = picker->query.text[0] != '\0';
    int height = searching && picker->methods->has_excerpts ? 3 : 2;
    int fitting = picker->fitting = int_max(area.height / height, 1);
    picker->top = int_min(picker->top, int_max(picker->count - fitting, 0));
    picker->top = int_max(int_min(picker->top, picker->selected), picker->selected + 1 - fitting);
    for (int i = picker->top; i < picker->count && i < picker->top + fitting; i++)
        draw_row(area_take_top(&area, height), &picker->rows[i], i == picker->selected);
}

/* Takes its heading and at most `most` rows of text from the top of the area. */
static void draw_message(struct area *area, bool is_answer, const struct buffer *text, int most)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, buffer_span(text));
    struct text_flow flow = {0};
    if (is_answer)
        flow_update_markdown(&flow, buffer_span(&printable), area->width);
    else
        flow_update_plain(&flow, buffer_span(&printable), area->width, STYLE_TEXT);
    struct pen heading = pen_at(area_take_top(area, 1), 0);
    pen_write(&heading, is_answer ? STYLE_MODEL : STYLE_USER, span_of(is_answer ? "model" : "you"));
    area_draw_rows(area_take_top(area, int_min((int)flow.rows.count, most)), &flow.rows, 0);
    rows_free(&flow.rows);
}

/* The text is fetched only here, so that a held arrow key reads no more than is shown. */
static void draw_preview(struct picker *picker, struct area area)
{
    struct picker_preview *preview = &picker->preview;
    if (picker->previewed != picker->selected) {
        struct error error;
        buffer_truncate(&preview->question, 0);
        buffer_truncate(&preview->answer, 0);
        if (!picker->methods->preview(picker->context, picker->rows[picker->selected].id, preview,
                                      &error))
            buffer_append_text(&preview->question, error.message);
        picker->previewed = picker->selected;
    }
    char place[32];
    snprintf(place, sizeof place, " %d of %d%s ", picker->selected + 1, picker->count,
             picker->count == MAX_ROWS ? "+" : "");
    struct pen rule = pen_at(area_take_top(&area, 1), 0);
    pen_repeat(&rule, STYLE_FRAME, theme_symbols()->across, 2);
    pen_write(&rule, STYLE_FAINT, span_of(place));
    pen_repeat(&rule, STYLE_FRAME, theme_symbols()->across, pen_room(&rule));
    if (preview->question.size + preview->answer.size == 0)
        return;
    draw_message(&area, false, &preview->question, int_max(area.height / 4, 1));
    draw_message(&area, true, &preview->answer, area.height);
}

static struct area take_preview_area(struct area *area)
{
    if (area->width < SIDE_BY_SIDE_WIDTH)
        return area_take_bottom(area, area->height / 2);
    struct area preview = *area;
    preview.width = area->width / 2;
    preview.left += area->width - preview.width;
    area->width -= preview.width + 2;
    return preview;
}

static const char *hint_of(const struct picker *picker, int width)
{
    if (picker->mode == PICKER_RENAMING)
        return "Enter renames; Esc goes back.";
    if (picker->mode == PICKER_DELETING)
        return "y deletes; any other key keeps it.";
    const struct picker_methods *methods = picker->methods;
    return (int)strlen(methods->hint) <= width ? methods->hint : methods->short_hint;
}

static void draw(struct overlay *overlay, struct area area)
{
    struct picker *picker = (struct picker *)overlay;
    const struct picker_methods *methods = picker->methods;
    advance(picker);
    overlay->hint = hint_of(picker, area.width);
    area_take_top(&area, area.height > 2);
    struct area preview = {0};
    if (methods->preview && picker->count > 0 && area.height >= MIN_PREVIEW_HEIGHT)
        preview = take_preview_area(&area);

    /* A message covers the end of the preview, if that is below the list. */
    struct area *bottom = preview.height > 0 && preview.left == area.left ? &preview : &area;
    struct error question;
    if (picker->mode == PICKER_DELETING)
        error_set(&question, "Delete \"%s\"%s? This cannot be undone.",
                  picker->rows[picker->selected].title,
                  picker->rows[picker->selected].is_current ? ", which is open now" : "");
    draw_paragraph(bottom, STYLE_NOTICE,
                   picker->mode == PICKER_DELETING ? question.message : picker->notice.message);
    if (picker->count == 0) {
        struct area first = area_take_top(&area, 2);
        draw_paragraph(&first, STYLE_FAINT,
                       picker->query.text[0] ? methods->no_match : methods->no_rows);
    }
    draw_list(picker, area);
    if (preview.height > 0)
        draw_preview(picker, preview);
}

static void release(struct overlay *overlay)
{
    struct picker *picker = (struct picker *)overlay;
    if (picker->methods->release)
        picker->methods->release(picker->context);
    buffer_free(&picker->input_text);
    buffer_free(&picker->preview.question);
    buffer_free(&picker->preview.answer);
}

struct overlay *picker_open(struct picker_source source, const char *query)
{
    struct picker *picker = calloc(1, sizeof *picker);
    if (!picker) {
        if (source.methods->release)
            source.methods->release(source.context);
        return NULL;
    }
    picker->overlay =
        (struct overlay){press, draw, release, source.methods->hint, .field = &picker->query};
    picker->methods = source.methods;
    picker->context = source.context;
    picker->query = overlay_field_of(source.methods->prompt, query);
    find_rows(picker);
    return &picker->overlay;
}
