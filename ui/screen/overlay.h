/* An overlay temporarily replaces the transcript and takes the keys. Each kind has its own file. */
#pragma once

#include "ui/picker.h"
#include "ui/screen/overlay_field.h"
#include "ui/screen/panes.h"

/* The first member of each kind of overlay. */
struct overlay {
    /* `rows` is how far the key scrolls, if it does. May fill `input`. False once it is done. */
    bool (*press)(struct overlay *, struct key key, int rows, struct input *input);
    void (*draw)(struct overlay *, struct area area);
    void (*release)(struct overlay *); /* before it is freed; may be null */

    const char *hint;                  /* for the status line */
    const struct overlay_field *field; /* replaces the input line; may be null */
    bool shows_entries;                /* a rewind closes it, and the monitor stays visible */
    bool asks;            /* a question: Esc answers it, and it ends with ACTIVITY_ASKING */
    bool takes_escape;    /* Esc is a key like any other, and does not close it */
    bool wants_frame;     /* it is drawn again as soon as waiting keys are handled */
    bool passes_last_key; /* the key that closes it has its usual effect too */
};

/* Each is null when memory runs out. Pointer arguments must outlive the overlay, except a query
 * or a call, which is copied. */
struct overlay *help_overlay_open(command_lister *commands);
struct overlay *picker_open(struct picker_source source, const char *query);
struct overlay *search_open(struct transcript *transcript,
                            const struct transcript_highlights *highlights, const char *query);
struct overlay *consent_overlay_open(struct transcript *transcript,
                                     const struct transcript_highlights *highlights,
                                     const struct display_status *status);
struct overlay *inspector_open(const struct display_callbacks *callbacks, size_t entry);
