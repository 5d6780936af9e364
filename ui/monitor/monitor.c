#include "ui/monitor/monitor.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "ui/monitor/frame.h"

enum {
    WHEEL_LINES = 3,
    ALL_LINES = INT_MAX / 2,
};

struct monitor {
    struct readings *readings;
    struct choices choices;
    struct scroll scroll;
    bool analyzed; /* the readings follow the latest sample and choices */
    bool folded;   /* unless it is enlarged, it gets only a strip */
};

struct monitor *monitor_create(const struct profile *profile)
{
    struct monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor || !monitor_follow(monitor, profile)) {
        free(monitor);
        return NULL;
    }
    monitor->choices.mode = MONITOR_ON;
    return monitor;
}

void monitor_destroy(struct monitor *monitor)
{
    if (monitor)
        readings_destroy(monitor->readings);
    free(monitor);
}

bool monitor_follow(struct monitor *monitor, const struct profile *profile)
{
    struct readings *readings = readings_create(profile);
    if (!readings)
        return false;
    readings_destroy(monitor->readings);
    monitor->readings = readings;
    monitor->choices.values[CHOICE_FROZEN] = false;
    monitor->analyzed = false;
    return true;
}

void monitor_end(struct monitor *monitor)
{
    monitor->readings->ended = true;
}

static bool is_sampling(const struct monitor *monitor)
{
    return monitor->choices.mode != MONITOR_OFF && !monitor->choices.values[CHOICE_FROZEN];
}

bool monitor_refresh(struct monitor *monitor, bool busy, double now)
{
    bool sampled = is_sampling(monitor) && readings_refresh(monitor->readings, busy, now);
    monitor->analyzed &= !sampled;
    return sampled;
}

double monitor_deadline(const struct monitor *monitor)
{
    return is_sampling(monitor) ? readings_deadline(monitor->readings) : INFINITY;
}

enum monitor_mode monitor_mode(const struct monitor *monitor)
{
    return monitor->choices.mode;
}

void monitor_draw(struct monitor *monitor, struct area area, enum monitor_form form)
{
    if (area.height <= 0 || area.width <= 0)
        return;
    if (!monitor->analyzed)
        readings_analyze(monitor->readings, &monitor->choices);
    monitor->analyzed = true;
    if (form == FORM_STRIP || form == FORM_PANEL) {
        monitor->folded = form == FORM_STRIP;
        monitor->scroll.top = 0;
    }
    area_clear(area);
    if (form == FORM_STRIP)
        frame_draw_strip(area, monitor->readings);
    else
        frame_draw(area, monitor->readings, form, &monitor->scroll);
}

static void follow_choices(struct monitor *monitor)
{
    const int *shown = monitor->readings->choices.values;
    const int *chosen = monitor->choices.values;
    if (chosen[CHOICE_VIEW] != shown[CHOICE_VIEW] || chosen[CHOICE_TREE] != shown[CHOICE_TREE])
        monitor->scroll.top = 0;
    if (monitor->folded && monitor->choices.view_chosen)
        monitor->choices.mode = MONITOR_FULL;
    monitor->choices.view_chosen = false;
    monitor->analyzed = false;
}

static bool scroll_by_key(struct scroll *scroll, enum key_kind key)
{
    int page = int_max(scroll->height - 1, 1);
    const struct {
        enum key_kind key;
        int lines;
    } moves[] = {
        {PRESS_LINE_UP, -1},
        {PRESS_LINE_DOWN, 1},
        {PRESS_WHEEL_UP, -WHEEL_LINES},
        {PRESS_WHEEL_DOWN, WHEEL_LINES},
        {PRESS_PAGE_UP, -page},
        {PRESS_PAGE_DOWN, page},
        {PRESS_TOP, -ALL_LINES},
        {PRESS_BOTTOM, ALL_LINES},
    };
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        if (moves[i].key == key) {
            scroll->top = int_min(int_max(scroll->top + moves[i].lines, 0), ALL_LINES);
            return true;
        }
    }
    return false;
}

bool monitor_press(struct monitor *monitor, struct key key)
{
    if (!choices_press(&monitor->choices, key))
        return monitor->choices.mode == MONITOR_FULL && scroll_by_key(&monitor->scroll, key.kind);
    follow_choices(monitor);
    return true;
}

/* What a key that would edit a draft stands for where there is none. */
static enum key_kind standalone_kind(struct key key)
{
    static const struct {
        const char *ending;
        enum key_kind kind;
    } keys[] = {
        {"A", PRESS_LINE_UP}, {"B", PRESS_LINE_DOWN}, {"C", PRESS_F4},     {"D", PRESS_BACK_TAB},
        {"H", PRESS_TOP},     {"1~", PRESS_TOP},      {"F", PRESS_BOTTOM}, {"4~", PRESS_BOTTOM},
    };
    if (key.kind != PRESS_EDIT)
        return key.kind;
    for (size_t i = 0; key.text.size > 2 && i < COUNT_OF(keys); i++)
        if (span_equals((struct span){key.text.data + 2, key.text.size - 2}, keys[i].ending))
            return keys[i].kind;
    return span_equals(key.text, "\t") ? PRESS_F4 : key.kind;
}

bool monitor_press_alone(struct monitor *monitor, struct key key)
{
    key.kind = standalone_kind(key);
    if (key.kind == PRESS_MONITOR ||
        !(choices_press(&monitor->choices, key) || choices_press_letter(&monitor->choices, key)))
        return scroll_by_key(&monitor->scroll, key.kind);
    follow_choices(monitor);
    return true;
}

bool monitor_command(struct monitor *monitor, struct span text, struct error *error)
{
    if (!choices_command(&monitor->choices, text, error))
        return false;
    follow_choices(monitor);
    return true;
}

const char *monitor_word(size_t index)
{
    return choices_word(index);
}

const struct help_row *monitor_key_help(size_t index)
{
    return choices_key_help(index);
}
