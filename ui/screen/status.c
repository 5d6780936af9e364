#include "ui/screen/status.h"

#include <math.h>

#include "engine/base/text.h"
#include "ui/text/wrap.h"

enum {
    GAUGE_WIDTH = 8,
    GAUGE_MIN_ROOM = 36,
    HINTS_MIN_ROOM = 60,
    ALL_HINTS_MIN_ROOM = 96,
    QUEUED_MAX_WIDTH = 44,
};

static const double nearly_full = 0.9;

static bool is_remote(const struct display_setup *setup)
{
    return setup->host && setup->host[0];
}

void status_draw_title(struct area area, const struct display_setup *setup)
{
    struct pen pen = pen_at(area, 0);
    pen_print(&pen, STYLE_BRAND, " vitro ");
    pen_print(&pen, STYLE_STRONG, " %s", setup->model);
    if (is_remote(setup)) {
        pen_item(&pen, STYLE_NOTICE, "on %s", setup->host);
        return;
    }
    pen_item(&pen, STYLE_FAINT, "%s", setup->format);
    pen_item(&pen, STYLE_FAINT, "%s", setup->isa);
    pen_item(&pen, STYLE_FAINT, "%zu thread%s", setup->threads, plural(setup->threads));
}

static void fill(struct area area, const char *symbol)
{
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        pen_repeat(&pen, STYLE_FAINT, symbol, area.width);
    }
}

void status_draw_rules(const struct screen_layout *layout, const struct display_status *status,
                       const struct rule_notes *notes)
{
    const struct symbols *symbols = theme_symbols();
    fill(layout->strip_rule, symbols->across);
    fill(layout->rule, symbols->across);
    fill(layout->divider, symbols->down);
    fill((struct area){layout->rule.top, layout->divider.left, 1, layout->divider.width},
         symbols->junction);

    struct pen pen = pen_at(layout->rule, 0);
    if (notes->hides_question) {
        pen_skip(&pen, 2);
        pen_print(&pen, STYLE_NOTICE, " a question is waiting: Esc ");
    }
    if (notes->selected_turn > 0) {
        pen_skip(&pen, 2);
        pen_print(&pen, STYLE_SELECTED, " turn %zu selected ", notes->selected_turn);
    }
    if (notes->rows_below > 0) {
        pen_skip(&pen, 2);
        pen_print(&pen, STYLE_NOTICE, " %zu more below: PageDown ", notes->rows_below);
    }
    if (notes->latest.branches > 1 && notes->rows_below == 0 && notes->selected_turn == 0 &&
        status->queued == 0) {
        pen_skip(&pen, 2);
        pen_print(&pen, STYLE_FAINT, " branch %zu/%zu: Shift-Left, -Right ", notes->latest.branch,
                  notes->latest.branches);
    }
    if (status->queued > 0) {
        pen_skip(&pen, 2);
        pen.end = int_min(pen.end, pen.column + QUEUED_MAX_WIDTH);
        pen_print(&pen, STYLE_NOTICE, " %zu queued: ", status->queued);
        pen_write(&pen, STYLE_TEXT,
                  (struct span){status->next_queued, strcspn(status->next_queued, "\n")});
        pen_print(&pen, STYLE_TEXT, " ");
    }
}

/* Hints are added from right to left. */
static void add_hint(struct pen *line, const char *key, const char *meaning)
{
    struct pen pen = pen_take_right(line, (int)(strlen(key) + strlen(meaning)) + 3);
    pen_print(&pen, STYLE_TERM, "  %s", key);
    pen_print(&pen, STYLE_FAINT, " %s", meaning);
}

static void draw_fraction(struct pen *pen, const char *label, enum style style, double fraction)
{
    bool roomy = pen_room(pen) >= GAUGE_MIN_ROOM;
    pen_print(pen, STYLE_FAINT, "%s ", label);
    if (roomy) {
        pen_gauge(pen, style, fraction, GAUGE_WIDTH);
        pen_skip(pen, 1);
    }
}

static void draw_hints(struct pen *line, const struct display_status *status)
{
    int width = pen_room(line);
    if (status->hint) {
        struct pen pen = pen_take_right(line, grapheme_measure(span_of(status->hint)) + 2);
        pen_print(&pen, STYLE_NOTICE, "  %s", status->hint);
    } else if (width >= HINTS_MIN_ROOM) {
        bool idle = status->activity == ACTIVITY_IDLE;
        add_hint(line, idle ? "^D" : "^C", idle ? "quit" : "stop");
        if (width >= ALL_HINTS_MIN_ROOM)
            add_hint(line, "F2", "monitor");
        add_hint(line, "F1", "help");
    }
}

static const char *const tool_activities[] = {
    [ACTIVITY_WRITING_CALL] = "writing a tool call",
    [ACTIVITY_AWAITING_SERVERS] = "waiting for the MCP servers",
    [ACTIVITY_ASKING] = "about to ask whether to run ",
    [ACTIVITY_RUNNING_TOOL] = "running ",
};

void status_draw_line(struct area area, const struct display_setup *setup,
                      const struct display_status *status)
{
    struct pen pen = pen_at(area, 0);
    if (is_remote(setup))
        pen_print(&pen, STYLE_NOTICE, "text goes to %s%s", setup->host, theme_symbols()->separator);
    draw_hints(&pen, status);
    if (status->question) {
        pen_print(&pen, STYLE_NOTICE, "about to ask: %s", status->question);
    } else if (tool_activities[status->activity]) {
        const char *call = status->call ? status->call : "";
        pen_print(&pen, STYLE_NOTICE, "%s", tool_activities[status->activity]);
        pen_write(&pen, STYLE_TEXT, (struct span){call, strcspn(call, " ")});
    } else if (status->activity == ACTIVITY_PREFILL) {
        draw_fraction(&pen, "prefill", STYLE_WORK, status->prefilled);
        pen_print(&pen, STYLE_TEXT, "%.0f%%", floor(status->prefilled * 100));
        if (status->prompt_tokens > 0)
            pen_item(&pen, STYLE_TEXT, "%zu tokens", status->prompt_tokens - status->reused_tokens);
    } else if (setup->context == 0) {
        pen_print(&pen, STYLE_FAINT, "context ");
        pen_print(&pen, STYLE_TEXT, "%zu/?", status->context_used);
    } else {
        double used = (double)status->context_used / (double)setup->context;
        draw_fraction(&pen, "context", used < nearly_full ? STYLE_TERM : STYLE_ERROR, used);
        pen_print(&pen, STYLE_TEXT, "%zu/%zu", status->context_used, setup->context);
    }
    if (status->reused_tokens > 0)
        pen_item(&pen, STYLE_FAINT, "%zu reused", status->reused_tokens);
    if (status->first_token > 0)
        pen_item(&pen, STYLE_FAINT, "first token %.2f s", status->first_token);
}

/* The name is being typed, or is followed by an argument. */
static bool matches_command(struct span input_line, const char *name)
{
    size_t length = strlen(name);
    return input_line.size > 0 &&
           strncmp(input_line.data, name, size_min(input_line.size, length)) == 0 &&
           (input_line.size <= length || input_line.data[length] == ' ');
}

bool status_draw_commands(struct area area, command_lister *commands, struct span input_line)
{
    struct pen pen = pen_at(area, 0);
    const struct command_help *match = NULL;
    size_t matches = 0;
    for (size_t i = 0; commands(i, NULL); i++) {
        if (matches_command(input_line, commands(i, NULL)->name)) {
            match = commands(i, NULL);
            pen_print(&pen, STYLE_TERM, "%s%s", matches++ > 0 ? "  " : "", match->name);
        }
    }
    if (matches == 1) {
        if (match->arguments[0])
            pen_print(&pen, STYLE_TEXT, " %s", match->arguments);
        pen_print(&pen, STYLE_FAINT, "  %s", match->summary);
    }
    return matches > 0;
}
