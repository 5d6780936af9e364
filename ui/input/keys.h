/* Assembles a terminal's bytes into whole keys: a character, an escape sequence or an entire paste.
 * Readline misbehaves on partial keys. Unknown sequences are dropped. A zeroed `struct keys` is
 * ready. */
#pragma once

#include <limits.h>

#include "engine/base/buffer.h"

enum {
    EXTENDED_KEY_MAX = 8,
    SCROLL_ALL = INT_MAX / 2, /* more rows than any text has */
};

/* The names avoid KEY_, which is ncurses' prefix. */
enum key_kind {
    PRESS_EDIT,  /* a key for the line editor; `text` is its bytes */
    PRESS_PASTE, /* `text` is terminated, printable UTF-8 whose lines end in LF */
    PRESS_ESCAPE,
    PRESS_INTERRUPT,
    PRESS_SUSPEND,
    PRESS_REDRAW,
    PRESS_HELP,
    PRESS_MONITOR,
    PRESS_ZOOM,
    PRESS_F4,
    PRESS_F5,
    PRESS_F6,
    PRESS_F7,
    PRESS_F8,
    PRESS_F9,
    PRESS_BACK_TAB,
    PRESS_TURN_UP,
    PRESS_TURN_DOWN,
    PRESS_BRANCH_LEFT,
    PRESS_BRANCH_RIGHT,
    PRESS_LINE_UP,
    PRESS_LINE_DOWN,
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_TOP,
    PRESS_BOTTOM,
};

struct key {
    enum key_kind kind;
    struct span text; /* valid until the next call */
    bool in_burst;    /* it came faster than anyone types, as a paste without brackets does */
};

static inline bool key_is(struct key key, const char *bytes)
{
    return key.kind == PRESS_EDIT && span_equals(key.text, bytes);
}

static inline bool key_is_enter(struct key key)
{
    return key_is(key, "\r") || key_is(key, "\n");
}

/* Each is -1, 0 or 1. Ctrl-B, -F, -P and -N count as arrows. */
struct arrow {
    int right, down;
};

struct arrow key_arrow(struct key key);

/* Negative is towards the start; zero if the key does not scroll. A page is at least one row. */
int key_scroll_rows(struct key key, int page);

struct keys {
    struct buffer bytes;
    size_t taken;     /* of `bytes` */
    size_t searched;  /* bytes of an open paste that are known not to hold its end */
    double arrived;   /* the time of the last byte */
    size_t burst;     /* how many characters have come with no pause */
    size_t burst_end; /* in `bytes`, of the latest burst */
    struct buffer paste;
    char translated[EXTENDED_KEY_MAX]; /* holds the text of the latest extended key */
};

void keys_free(struct keys *keys);

/* Times are in seconds, on any one clock. */
void keys_feed(struct keys *keys, struct span bytes, double now);

/* Feeds one read from the descriptor. False at the end of input, or on an error. */
bool keys_read(struct keys *keys, int descriptor);

/* Feeds what was typed before the terminal was taken, when it still turned Enter into Ctrl-J. */
void keys_read_typeahead(struct keys *keys, int terminal);

/* False if no complete key is buffered. */
bool keys_next(struct keys *keys, double now, struct key *key);

/* Takes a Ctrl-C or a Ctrl-Z from anywhere in the buffer, and leaves the other keys. */
bool keys_next_urgent(struct keys *keys, struct key *key);

/* When an incomplete key, such as a lone ESC, times out. Infinite if there is none. */
double keys_deadline(const struct keys *keys);
