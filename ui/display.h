/* What the chat's controller draws on and takes its input from: the full screen, or plain lines.
 * A display knows no conversation logic, and makes all text harmless. Main thread only. */
#pragma once

#include "engine/base/common.h"
#include "engine/base/error.h"
#include "ui/help.h"

struct profile;

struct display_setup {
    const char *model, *format, *isa;
    size_t threads;
    size_t context;
    const struct profile *profile;
    command_lister *commands;
    const char *advice; /* lines of ASCII for the welcome, each with its newline; may be empty */
};

enum entry_kind {
    ENTRY_QUESTION,
    ENTRY_REPLY,
    ENTRY_NOTE, /* what a command has to show */
    ENTRY_WARNING,
    ENTRY_ERROR,
};

enum activity {
    ACTIVITY_IDLE,
    ACTIVITY_PREFILL,
    ACTIVITY_DECODE,
};

/* The figures are those of the running reply, or else of the last one. */
struct display_status {
    enum activity activity;
    double prefilled; /* how much of the prompt's uncached part is done, from 0 to 1 */
    size_t prompt_tokens, reused_tokens, reply_tokens;
    double first_token; /* seconds; zero until there is one */
    size_t context_used;
    size_t queued;           /* lines that wait for the reply to end */
    const char *next_queued; /* valid until the next status is set */
};

enum monitor_mode {
    MONITOR_TOGGLE,
    MONITOR_ON,
    MONITOR_OFF,
    MONITOR_FULL,
};

enum input_kind {
    INPUT_NONE,
    INPUT_LINE,    /* a message or a command */
    INPUT_MESSAGE, /* never a command, since it was pasted */
    INPUT_INTERRUPT,
    INPUT_SUSPEND,
    INPUT_END,
};

struct input {
    enum input_kind kind;
    const char *text; /* valid until next_input is called again */
};

struct display_wait {
    int descriptor;  /* to read from; negative if the display wants no input now */
    double deadline; /* on the monotonic clock; infinite if nothing is due */
};

struct display;

struct display_methods {
    /* Entries are numbered from zero. `extend` adds to the latest reply; `rewind` keeps the first
     * `count` entries, where the medium allows it. */
    void (*add)(struct display *, enum entry_kind, const char *text);
    void (*extend)(struct display *, const char *text);
    void (*rewind)(struct display *, size_t count);

    void (*set_status)(struct display *, const struct display_status *);
    void (*count_token)(struct display *, double latency);
    void (*show_help)(struct display *);
    bool (*show_monitor)(struct display *, enum monitor_mode); /* false if there is none */

    /* One turn of the loop: take every input, draw what is due, wait as told, and read. */
    struct input (*next_input)(struct display *);
    struct display_wait (*draw)(struct display *);
    void (*read)(struct display *);

    void (*resize)(struct display *);
    void (*leave_terminal)(struct display *);
    void (*enter_terminal)(struct display *);

    /* Frees the display. False if it failed at some point, as on a full disk. */
    bool (*close)(struct display *, struct error *);
};

/* The first member of each kind of display. */
struct display {
    const struct display_methods *methods;
    bool interactive; /* a person is typing */
};

/* Whether standard input and output are a terminal that can move its cursor. */
bool screen_is_possible(void);

/* `setup` must outlive the display. */
struct display *screen_open(const struct display_setup *setup, struct error *error);
struct display *plain_open(const struct display_setup *setup, struct error *error);
