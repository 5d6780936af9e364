#include "ui/input/history.h"

#include <stdio.h>
#include <string.h>

#include <readline/history.h>

/* It is kept in an entry's time stamp, which nothing else uses. */
#define LITERAL_MARK "literal"

void editor_remember(const char *line, bool literal)
{
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!*line)
        return;
    if (!last || strcmp(last->line, line) != 0)
        add_history(line);
    add_history_time(literal ? LITERAL_MARK : "");
}

bool history_recalled_literal(void)
{
    const HIST_ENTRY *entry = current_history();
    return entry && entry->timestamp && strcmp(entry->timestamp, LITERAL_MARK) == 0;
}
