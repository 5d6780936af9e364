/* The steps of a turn: the messages between its question and its final reply. Each assistant
 * message there ends in tool calls, and is followed by one tool message for each call, in order. */
#pragma once

#include "engine/base/reply_layout.h"
#include "engine/chat/message.h"

/* Iterates over the calls. Zeroed, it is before the first. */
struct call_cursor {
    const struct message_part *call;
    const char *result;       /* null if it has none */
    size_t step, part, place; /* `place` counts the step's calls up to this one */
};

bool steps_next_call(const struct message_list *steps, struct call_cursor *cursor);

/* Adds the model's message: the reasoning and the answer of `reply`, and then the calls. */
void steps_add_reply(struct message_list *steps, const char *reply, struct reply_layout layout,
                     const struct message_part *calls, size_t call_count);

/* The first call of the model's last message that lacks a result. Null if there is none, or if
 * memory has run out. */
const struct message_part *steps_pending_call(const struct message_list *steps);

void steps_add_result(struct message_list *steps, const struct message_part *call,
                      const char *text);

size_t steps_count_from(const struct message_list *steps, const char *role);
size_t steps_bytes(const struct message_list *steps);

/* Appends the name and the whole arguments as one line. Characters that are invisible, or that
 * would reorder the line, are written as JSON escapes. */
void call_describe(const struct message_part *call, struct buffer *out);

/* Whether they have the same name, and arguments with the same value. */
bool call_equals(const struct message_part *a, const struct message_part *b);
