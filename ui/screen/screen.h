/* The state of the full-screen display, which three files share: screen.c serves the controller,
 * screen_keys.c the keyboard, and screen_frame.c draws. */
#pragma once

#include "ui/monitor/monitor.h"
#include "ui/screen/input_pane.h"
#include "ui/screen/layout.h"
#include "ui/screen/overlay.h"

struct screen {
    struct display display;
    const struct display_setup *setup;
    struct display_status status;
    struct keys keys;
    struct buffer input_text; /* of an input that the editor did not give */

    struct transcript transcript;
    struct transcript_format format;
    struct transcript_highlights highlights;
    bool reveal_selected; /* in the next frame */
    struct input_pane input_line;
    struct monitor *monitor;      /* null while there is no profile */
    struct monitor *kept_monitor; /* the same, but it outlasts a change of model */
    struct overlay *overlay;      /* null if none is open */
    struct error notice;          /* replaces the status line until the next key */
    struct screen_layout layout;

    double drawn, due; /* the times of the last frame and of the next */
    bool needs_layout; /* the next frame plans the layout and draws every pane */
    bool hung_up, out_of_memory;
};

/* In screen_frame.c. The first two ask for a frame: after a key or the like, and after a change
 * that may wait a little, as a reply's text can. */
void screen_request_layout(struct screen *screen);
void screen_request_frame(struct screen *screen);
struct display_wait screen_draw(struct screen *screen);

/* In screen_keys.c. */
struct input screen_press(struct screen *screen, struct key key);
void screen_show_overlay(struct screen *screen, struct overlay *overlay);
void screen_close_overlay(struct screen *screen);
bool screen_inspect(struct screen *screen, size_t entry); /* false if it has no tokens */
void screen_edit_externally(struct screen *screen);
