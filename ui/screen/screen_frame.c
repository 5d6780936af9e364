#include "ui/screen/screen_frame.h"

#include <math.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "ui/draw/terminal.h"
#include "ui/screen/status.h"
#include "ui/screen/welcome.h"

/* The least seconds from one frame to the next, if that is for a key or for a reply's text. */
static const double key_interval = 0.008;
static const double stream_interval = 0.05;

void screen_request_frame(struct screen *screen)
{
    screen->due = fmin(screen->due, screen->drawn + stream_interval);
}

void screen_request_layout(struct screen *screen)
{
    screen->needs_layout = true;
    screen->due = fmin(screen->due, screen->drawn + key_interval);
}

static bool is_busy(const struct screen *screen)
{
    return screen->status.activity != ACTIVITY_IDLE;
}

static struct input_line shown_input_line(const struct screen *screen)
{
    const struct overlay_field *field = screen->overlay ? screen->overlay->field : NULL;
    if (!field)
        return editor_input_line();
    return (struct input_line){field->prompt, span_of(field->text), strlen(field->text)};
}

static enum monitor_mode shown_monitor_mode(const struct screen *screen)
{
    if (!screen->monitor)
        return MONITOR_OFF;
    enum monitor_mode mode = monitor_mode(screen->monitor);
    if (!screen->overlay)
        return mode;
    return screen->overlay->shows_entries && mode != MONITOR_FULL ? mode : MONITOR_OFF;
}

static void plan(struct screen *screen)
{
    struct area whole = terminal_area();
    input_pane_measure(&screen->input_line, shown_input_line(screen), layout_input_width(whole));
    editor_set_width(screen->input_line.text_width);
    screen->layout = screen->format.bare
                         ? layout_plan_bare(whole, screen->input_line.rows)
                         : layout_plan(whole, shown_monitor_mode(screen), screen->input_line.rows);
    terminal_report_wheel(!screen->format.bare);
    area_clear(whole);
    status_draw_title(screen->layout.title, screen->setup);
}

static void draw_body(struct screen *screen, struct area area)
{
    struct transcript *transcript = &screen->transcript;
    struct transcript_highlights *highlights = &screen->highlights;
    screen->format.width = area.width;
    transcript_lay_out(transcript, screen->format, area.height);
    bool is_writing = is_busy(screen) && !screen->status.call;
    highlights->running = is_writing ? transcript_latest_reply(transcript) : TRANSCRIPT_NONE;
    highlights->truncated_entries = screen->status.truncated_entries;
    if (screen->reveal_selected && screen_has_selection(screen))
        transcript_reveal(transcript, transcript->entries[highlights->selected].first_row + 1);
    screen->reveal_selected = false;

    area_clear(area);
    if (screen->overlay)
        screen->overlay->draw(screen->overlay, area);
    else if (transcript->entry_count == 0)
        welcome_draw(area, screen->setup->advice);
    else
        transcript_pane_draw(transcript, area, highlights);
}

/* What takes the place of the status line; empty if nothing does. */
static const char *notice_of(const struct screen *screen)
{
    if (screen->notice.message[0])
        return screen->notice.message;
    if (screen->overlay)
        return screen->overlay->hint;
    if (editor_hint()[0])
        return editor_hint();
    if (screen_has_selection(screen) && editor_input_line().text.size == 0)
        return "/retry, /edit, /copy, /write, Shift-Left and Alt-I act on it; Esc deselects.";
    return screen->format.bare ? "Bare text, to select with the mouse; Alt-V goes back." : "";
}

static void draw_status(struct screen *screen)
{
    struct area area = screen->layout.status;
    struct pen pen = pen_at(area, 0);
    area_clear(area);
    if (notice_of(screen)[0])
        pen_write(&pen, STYLE_NOTICE, span_of(notice_of(screen)));
    else if (!status_draw_commands(area, screen->setup->commands, editor_input_line().text))
        status_draw_line(area, screen->setup, &screen->status);
}

static void draw_rules(const struct screen *screen)
{
    const struct transcript *transcript = &screen->transcript;
    bool shown = !screen->overlay && screen->layout.transcript.height > 0;
    size_t reply = shown ? transcript_latest_reply(transcript) : TRANSCRIPT_NONE;
    struct rule_notes notes = {
        .hides_question =
            screen->status.activity == ACTIVITY_ASKING && screen->overlay && !screen->overlay->asks,
        .rows_below = shown ? transcript_rows_below(transcript) : 0,
    };
    if (screen_has_selection(screen))
        notes.selected_turn = transcript_turn_number(transcript, screen->highlights.selected);
    if (reply != TRANSCRIPT_NONE)
        notes.latest = transcript->entries[reply].marks;
    status_draw_rules(&screen->layout, &screen->status, &notes);
}

static void draw_frame(struct screen *screen, bool new_readings)
{
    const struct screen_layout *layout = &screen->layout;
    if (screen->needs_layout)
        plan(screen);
    if (screen->monitor && (screen->needs_layout || new_readings)) {
        bool full = shown_monitor_mode(screen) == MONITOR_FULL;
        monitor_draw(screen->monitor, layout->panel, full ? FORM_FULL : FORM_PANEL);
        monitor_draw(screen->monitor, layout->strip, FORM_STRIP);
    }
    screen->needs_layout = false;
    if (layout->transcript.height > 0)
        draw_body(screen, layout->transcript);
    draw_rules(screen);
    draw_status(screen);
    terminal_show_frame(
        input_pane_draw(&screen->input_line, shown_input_line(screen), layout->input_line));
}

struct display_wait screen_draw(struct display *display)
{
    struct screen *screen = screen_of(display);
    double now = clock_seconds();
    bool new_readings = screen->monitor && monitor_refresh(screen->monitor, is_busy(screen), now);
    if (new_readings || now >= screen->due) {
        draw_frame(screen, new_readings);
        screen->drawn = clock_seconds();
        bool shows_overlay = screen->overlay && screen->layout.transcript.height > 0;
        screen->due = shows_overlay && screen->overlay->wants_frame ? screen->drawn : INFINITY;
    }
    double deadline = fmin(screen->due, keys_deadline(&screen->keys));
    if (screen->monitor)
        deadline = fmin(deadline, monitor_deadline(screen->monitor));
    return (struct display_wait){STDIN_FILENO, deadline};
}
