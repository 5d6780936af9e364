/* The lines that wait: in the queue, for a reply or a shell command to end, or for the user's
 * answer to a question about them. */
#pragma once

#include "app/chat/state.h"

bool queue_add(struct chat *chat, const struct chat_line *line, struct error *error);

/* The queue must not be empty. The caller frees the line. */
struct queued_line *queue_take(struct chat *chat);

/* Asks about the line that is being run. At first this is ANSWER_PENDING, and the caller returns
 * with nothing done; once the user has answered, the line is run again, and gets the answer. It is
 * ANSWER_NO where nobody can be asked. `question` must be static. */
enum user_answer queue_ask(struct chat *chat, const char *question, const char *subject);

/* Withdraws the question. The caller frees its line, which is null if there was none. */
struct queued_line *queue_end_question(struct chat *chat);
