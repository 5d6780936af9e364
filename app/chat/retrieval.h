/* Gives a question the best passages of the files that are too large to go with it whole. */
#pragma once

#include "app/store/conversation.h"
#include "engine/base/progress.h"

struct retrieval {
    const struct engine *engine;
    struct index **index; /* kept for the next question; a null one is created */
    bool in_memory;
    const struct progress *progress;
    const struct turn *parent; /* whose question this one follows; may be null */
    struct buffer *note; /* gets lines for the user: what was indexed, missing or unreadable */
};

/* Searches the sources of a question, if it has any, and puts the passages before its text. */
bool retrieval_add_passages(const struct retrieval *retrieval, struct question *question,
                            struct error *error);

/* Appends a line that gives the question's passages as FILE:LINE, if it has any. */
void retrieval_append_passages(const struct question *question, struct buffer *out);
