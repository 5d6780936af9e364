#include "ui/input/recall.h"

#include <stdio.h>
#include <string.h>

#include <readline/history.h>

/* The origins are stored as the entry's time stamp, which nothing else uses. */
void recall_add(const char *line, const char *origins)
{
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!*line)
        return;
    if (!last || strcmp(last->line, line) != 0)
        add_history(line);
    add_history_time(origins);
}

/* A search shows an entry before it moves there. */
const char *recall_origins(const char *line)
{
    const HIST_ENTRY *entry = current_history();
    for (int i = history_length; i >= 0; entry = history_get(history_base + --i))
        if (entry && strcmp(entry->line, line) == 0)
            return entry->timestamp;
    return NULL;
}
