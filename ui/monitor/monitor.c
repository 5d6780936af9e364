#include "ui/monitor/monitor.h"

#include <stdlib.h>

#include "ui/monitor/panel.h"

struct monitor {
    struct readings *readings;
    enum monitor_mode mode;
};

static const char *const words[] = {
    [MONITOR_TOGGLE] = "", [MONITOR_ON] = "on", [MONITOR_OFF] = "off", [MONITOR_FULL] = "full"};

static const struct help_row key_rows[] = {
    {"F2", "hide the monitor, to select with the mouse"},
    {"F3", "give the monitor the whole screen"},
};

struct monitor *monitor_create(const struct profile *profile)
{
    struct monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor)
        return NULL;
    *monitor = (struct monitor){readings_create(profile, 0), MONITOR_ON};
    if (monitor->readings)
        return monitor;
    free(monitor);
    return NULL;
}

void monitor_destroy(struct monitor *monitor)
{
    if (monitor)
        readings_destroy(monitor->readings);
    free(monitor);
}

bool monitor_refresh(struct monitor *monitor, bool busy, double now)
{
    struct display_status status = {.activity = busy ? ACTIVITY_PREFILL : ACTIVITY_IDLE};
    bool changed = status.activity != monitor->readings->status.activity;
    readings_follow(monitor->readings, &status, now);
    return readings_refresh(monitor->readings, now) || changed;
}

double monitor_deadline(const struct monitor *monitor)
{
    return monitor->readings->due;
}

enum monitor_mode monitor_mode(const struct monitor *monitor)
{
    return monitor->mode;
}

void monitor_draw(struct monitor *monitor, struct area area, enum monitor_form form)
{
    (form == FORM_STRIP ? panel_draw_strip : panel_draw)(area, monitor->readings);
}

static void set_mode(struct monitor *monitor, enum monitor_mode mode)
{
    if (mode == MONITOR_TOGGLE)
        mode = monitor->mode == MONITOR_OFF ? MONITOR_ON : MONITOR_OFF;
    monitor->mode = mode;
}

bool monitor_press(struct monitor *monitor, struct key key)
{
    if (key.kind == PRESS_MONITOR)
        set_mode(monitor, MONITOR_TOGGLE);
    else if (key.kind == PRESS_ZOOM)
        set_mode(monitor, monitor->mode == MONITOR_FULL ? MONITOR_ON : MONITOR_FULL);
    return key.kind == PRESS_MONITOR || key.kind == PRESS_ZOOM;
}

bool monitor_obey(struct monitor *monitor, struct span text, struct error *error)
{
    for (size_t mode = 0; mode < COUNT_OF(words); mode++) {
        if (span_equals(text, words[mode])) {
            set_mode(monitor, (enum monitor_mode)mode);
            return true;
        }
    }
    return FAIL(error, "/monitor takes on, off or full");
}

const char *monitor_word(size_t index)
{
    return index + 1 < COUNT_OF(words) ? words[index + 1] : NULL;
}

const struct help_row *monitor_key_help(size_t index)
{
    return index < COUNT_OF(key_rows) ? &key_rows[index] : NULL;
}
