/* The record of the chat, and a view that scrolls over it. Entries are kept as text, and laid out
 * into rows only where they changed, so a frame costs the same in a long chat. A zeroed transcript
 * is empty. */
#pragma once

#include <stdint.h>

#include "ui/display.h"
#include "ui/text/markdown.h"

#define TRANSCRIPT_NONE SIZE_MAX

enum reasoning_view {
    REASONING_FOLDED,   /* shown until the answer begins */
    REASONING_UNFOLDED, /* and so are tool calls and results */
    REASONING_HIDDEN,
    REASONING_VIEW_COUNT,
};

struct transcript_entry {
    enum entry_kind kind;
    struct entry_marks marks;
    struct buffer text;
    struct reply_layout layout; /* of `text` */
    struct text_flow reasoning, body;
    bool reasoning_open, has_reasoning; /* when the flows were last updated */
    size_t first_row, row_count;
};

/* A change of any of these lays everything out again. */
struct transcript_format {
    int width;
    enum reasoning_view reasoning;
    bool bare; /* replies are not read as Markdown */
};

struct transcript {
    struct transcript_entry *entries;
    size_t entry_count, entry_capacity;
    size_t laid_out; /* the entries before this one have all their rows */
    size_t row_count;
    struct transcript_format format;
    int height;
    bool scrolled; /* the view stays at `top`; otherwise it follows the end */
    size_t top;
    bool failed; /* memory ran out */
};

void transcript_free(struct transcript *transcript);

void transcript_add(struct transcript *transcript, enum entry_kind kind, const char *text);
void transcript_extend_reply(struct transcript *transcript, enum delta_kind kind, struct span text);
void transcript_mark(struct transcript *transcript, size_t entry, struct entry_marks marks);
void transcript_rewind(struct transcript *transcript, size_t entry_count);

/* A question or a reply. */
static inline bool entry_is_turn(enum entry_kind kind)
{
    return kind <= ENTRY_REPLY;
}

static inline const char *entry_speaker(enum entry_kind kind)
{
    return kind == ENTRY_TOOL ? "tool" : kind == ENTRY_REPLY ? "model" : "you";
}

/* These two may give TRANSCRIPT_NONE. A fork is an entry with other branches. */
size_t transcript_latest_reply(const struct transcript *transcript);
size_t transcript_latest_fork(const struct transcript *transcript);

/* The number, from one, of the turn that holds the entry. */
size_t transcript_turn_number(const struct transcript *transcript, size_t entry);

/* Brings the rows up to date for a view of this height, which keeps its position in the text. The
 * functions below work on the rows as this left them. */
void transcript_lay_out(struct transcript *transcript, struct transcript_format format, int height);

struct transcript_row {
    size_t entry;
    bool is_label;           /* names the speaker */
    const struct rows *rows; /* null for a label or a gap */
    size_t index;            /* in `rows` */
};

struct transcript_row transcript_row_at(const struct transcript *transcript, size_t row);

/* The nearest row, from `row` on in the direction of `step`, in which `pattern` begins; or
 * TRANSCRIPT_NONE. */
size_t transcript_find(const struct transcript *transcript, struct span pattern, size_t row,
                       int step);

/* Negative is towards the start. */
void transcript_scroll(struct transcript *transcript, long rows);

/* Scrolls until the row is in view. */
void transcript_reveal(struct transcript *transcript, size_t row);

size_t transcript_top_row(const struct transcript *transcript);
size_t transcript_rows_below(const struct transcript *transcript);
