/* What the user has asked the monitor to show, and the words and keys that change it. */
#pragma once

#include "ui/display.h"
#include "ui/input/keys.h"

enum view {
    VIEW_OVERVIEW,
    VIEW_KERNELS,
    VIEW_THREADS,
    VIEW_ROOFLINE,
    VIEW_TOKENS,
    VIEW_SUMMARY,
    VIEW_ADVICE,
    VIEW_EXPERTS, /* the keys skip it unless the model has experts */
    VIEW_COUNT,
};

enum shown_phase {
    SHOW_LATEST_PHASE,
    SHOW_PREFILL,
    SHOW_DECODE,
};

enum period {
    PERIOD_REPLY,
    PERIOD_RUN,
    PERIOD_RECENT,
};

enum order {
    ORDER_TIME,
    ORDER_BANDWIDTH,
    ORDER_COMPUTE,
    ORDER_CALLS,
    ORDER_DEVIATION,
    ORDER_NAME,
};

enum tree_mode {
    TREE_NONE,
    TREE_BLOCKS,
    TREE_LAYERS,
    TREE_OPEN_LAYERS,
};

/* In the order of their keys, from F4 on. */
enum choice {
    CHOICE_VIEW,
    CHOICE_ORDER,
    CHOICE_TREE,
    CHOICE_PHASE,
    CHOICE_PERIOD,
    CHOICE_FROZEN,
    CHOICE_COUNT,
};

struct choices {
    enum monitor_mode mode;
    int values[CHOICE_COUNT]; /* each starts at zero */
    bool view_chosen;         /* a view was asked for, which a strip cannot show */
    /* What the timeline enlarges: 0 is the slowest layer, 1 the first, `layers` + 1 the output. */
    size_t zoom;
    size_t layers; /* the model's */
    bool has_experts;
};

/* The number of views that the keys step through. */
static inline int choices_view_count(const struct choices *choices)
{
    return choices->has_experts || choices->values[CHOICE_VIEW] == VIEW_EXPERTS ? VIEW_COUNT
                                                                                : VIEW_EXPERTS;
}

struct choice_kind {
    const char *label; /* in the hints */
    char letter;       /* its key in `vitro top`, which has no input line */
    struct help_row help;
    const char *words[VIEW_COUNT + 1]; /* one for each value, then a null */
};

extern const struct choice_kind choice_kinds[CHOICE_COUNT];

/* These return false, and change nothing, for an unknown key or word. */
bool choices_press(struct choices *choices, struct key key);
bool choices_press_letter(struct choices *choices, struct key key);
bool choices_command(struct choices *choices, const char *text, struct error *error);

/* The meaning of an editing key where there is no input line. */
enum key_kind choices_standalone_kind(struct key key);

/* The words for completion, and the keys for the help. Null past the last. */
const char *choices_word(size_t index);
const struct help_row *choices_key_help(size_t index);
