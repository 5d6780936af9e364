/* The help on commands and keys, grouped by task, as rows of two columns. */
#pragma once

#include "engine/base/common.h"

struct command_help {
    const char *name; /* with its slash */
    const char *arguments;
    const char *summary;
};

/* In the order of the help. */
enum help_topic {
    TOPIC_BASICS,
    TOPIC_FILES,
    TOPIC_TURNS,
    TOPIC_MODEL,
    TOPIC_TRANSCRIPT,
    TOPIC_SAVED,
    TOPIC_MONITOR,
    TOPIC_COUNT,
};

/* The command at `index`, or null past the last. Gives its topic, unless `topic` is null. */
typedef const struct command_help *command_lister(size_t index, enum help_topic *topic);

enum { HELP_TERM_WIDTH = 22 };

struct help_row {
    char term[HELP_TERM_WIDTH + 1]; /* empty in the row between two topics */
    const char *meaning;            /* empty in a heading */
};

/* The row at `index`, or null past the last. */
typedef const struct help_row *key_lister(size_t index);

/* False past the last row. `monitor_keys` is null in line mode, which also leaves out the other
 * keys of the full screen. */
bool help_row_at(command_lister *commands, key_lister *monitor_keys, size_t index,
                 struct help_row *row);
