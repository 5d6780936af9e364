/* The scrolling record of the chat. Entries are kept as text, and laid out into rows only from the
 * first one that changed, so a frame costs the same in a long chat. A zeroed transcript is empty.
 */
#pragma once

#include "engine/base/buffer.h"
#include "ui/display.h"
#include "ui/screen/pen.h"

struct transcript_entry {
    enum entry_kind kind;
    struct buffer text;
};

enum row_kind {
    ROW_GAP,
    ROW_LABEL,
    ROW_TEXT,
};

struct transcript_row {
    enum row_kind kind;
    size_t entry;
    size_t start, end; /* in the entry's text */
};

struct transcript {
    struct transcript_entry *entries;
    size_t entry_count, entry_capacity;
    struct transcript_row *rows;
    size_t row_count, row_capacity;
    size_t settled; /* the entries before this one have all their rows */
    int width, height;
    bool scrolled; /* the view stays at `top`; otherwise it follows the end */
    size_t top;
};

void transcript_free(struct transcript *transcript);

/* These three are false when memory runs out. */
bool transcript_add(struct transcript *transcript, enum entry_kind kind, const char *text);
bool transcript_extend_reply(struct transcript *transcript, const char *text);

/* Brings the rows up to date for a view of this size, which keeps its place in the text. */
bool transcript_lay_out(struct transcript *transcript, int width, int height);

void transcript_rewind(struct transcript *transcript, size_t entry_count);

/* Negative is towards the start. */
void transcript_scroll(struct transcript *transcript, long rows);
size_t transcript_rows_below(const struct transcript *transcript);

/* Draws what was laid out. `streaming` marks the end of the latest reply. */
void transcript_draw(const struct transcript *transcript, struct area area, bool streaming);
