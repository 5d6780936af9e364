/* Gives a question the best passages of the files that are too large to go with it whole. */
#pragma once

#include "app/session/session.h"
#include "app/store/conversation.h"

/* Fills a zeroed question for a single answer: the files, folders and patterns in `paths`, whole or
 * as passages, and then `typed`. Free it even if this fails. `note` gets lines for the user, and
 * stays empty if everything went whole. Slow work shows its progress on standard error. */
bool retrieval_make_question(struct question *question, const struct session *session,
                             const char *const *paths, size_t path_count, const char *typed,
                             struct buffer *note, struct error *error);
