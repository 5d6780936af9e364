/* "@path" in a typed message, which attaches that file or folder to it. */
#pragma once

#include "app/chat/state.h"

/* As reply_ask, for `text`, which is the line that is being run or its argument. Only what the user
 * typed attaches anything, and where that is in doubt the user is asked first. */
bool mention_ask(struct chat *chat, const char *text, const struct turn *replaced,
                 struct error *error);

struct mention {
    size_t start, end;  /* in the text, from its @ */
    struct buffer name; /* without quotes and backslashes */
    bool is_quoted;
};

/* Finds the mention after this one, which starts zeroed. The caller frees its name. */
bool mention_next(const char *text, struct mention *mention);
