/* The state of the full-screen display, which three files share: screen.c implements the display's
 * methods, screen_keys.c handles keys, and screen_frame.c draws. */
#pragma once

#include "ui/monitor/monitor.h"
#include "ui/screen/layout.h"
#include "ui/screen/overlay.h"
#include "ui/screen/panes.h"

struct screen {
    struct display display;
    const struct display_setup *setup;
    struct display_status status;
    struct keys keys;
    struct buffer input_text; /* of an input that did not come from the editor */

    struct transcript transcript;
    struct transcript_format format;
    struct transcript_highlights highlights;
    bool reveal_selected; /* in the next frame */
    struct input_pane input_line;
    struct monitor *monitor;      /* null while there is no profile */
    struct monitor *kept_monitor; /* the same, but kept across a change of model */
    struct overlay *overlay;      /* null if none is open */
    struct error notice;          /* replaces the status line until the next key */
    struct screen_layout layout;

    double drawn, due; /* the times of the last frame and of the next */
    bool needs_layout; /* the next frame plans the layout and draws every pane */
    bool hung_up, out_of_memory;
};

static inline bool screen_has_selection(const struct screen *screen)
{
    size_t entry = screen->highlights.selected;
    return entry < screen->transcript.entry_count &&
           screen->transcript.entries[entry].kind == ENTRY_REPLY;
}

static inline struct screen *screen_of(struct display *display)
{
    return (struct screen *)display;
}
