/* The monitor: a profiler's report, live. It reads nothing but a profile, so the chat and `vitro
 * top` show the same. The caller supplies an area, keys and regular refreshes. Main thread only. */
#pragma once

#include "ui/draw/pen.h"
#include "ui/monitor/choices.h"

struct monitor;

/* The profile must outlive it. Null when memory runs out. */
struct monitor *monitor_create(const struct profile *profile);
void monitor_destroy(struct monitor *monitor);

/* Switches to another profile, and keeps the user's choices. False when memory runs out. */
bool monitor_follow(struct monitor *monitor, const struct profile *profile);

/* The profile's writer is gone, perhaps in the middle of a reply. Its last figures stay. */
void monitor_end(struct monitor *monitor);

/* Call on each iteration of the event loop; `busy` means that a reply is pending or running. True
 * if it should be drawn again. Times are on the monotonic clock. */
bool monitor_refresh(struct monitor *monitor, bool busy, double now);

/* When the next refresh is due. Infinite while the engine is idle. */
double monitor_deadline(const struct monitor *monitor);

/* Decides the area that the caller should give it. */
enum monitor_mode monitor_mode(const struct monitor *monitor);

enum monitor_form {
    FORM_STRIP, /* up to three rows */
    FORM_PANEL, /* beside the chat */
    FORM_FULL,
    FORM_ALONE, /* with no chat, so the hints name letters */
};

/* Clears the area first. An empty one is ignored. */
void monitor_draw(struct monitor *monitor, struct area area, enum monitor_form form);

/* Takes F2 to F9 and, while it is enlarged, the keys that scroll or zoom. False for any other key.
 * The mode may have changed. */
bool monitor_press(struct monitor *monitor, struct key key);

/* The same with no chat, where it also takes letters, digits and arrows. */
bool monitor_press_alone(struct monitor *monitor, struct key key);

/* Applies the words that follow /monitor; no words toggle the monitor. With an unknown
 * word it changes nothing, and the error lists the known ones. The mode may have changed. */
bool monitor_command(struct monitor *monitor, const char *text, struct error *error);
