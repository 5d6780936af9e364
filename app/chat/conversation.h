/* What the model is told: a system prompt, and each question with its reply. A zeroed conversation
 * is empty. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "engine/base/buffer.h"
#include "engine/message.h"

struct exchange {
    struct buffer question, reply;
    uint64_t seed;
    size_t tokens;      /* of the whole conversation, up to the end of this reply */
    size_t first_entry; /* where it begins in the display */
};

struct conversation {
    struct buffer system; /* empty if there is none */
    time_t date;
    struct exchange *exchanges;
    size_t count, capacity;
};

void exchange_free(struct exchange *exchange);
void conversation_free(struct conversation *conversation);

/* Keeps the first `count` exchanges. */
void conversation_truncate(struct conversation *conversation, size_t count);

/* Makes `exchange` follow the first `position` ones, in place of any others, and leaves it zeroed.
 * False, with nothing changed, when memory runs out. */
bool conversation_put(struct conversation *conversation, size_t position,
                      struct exchange *exchange);

/* Null in an empty conversation. */
const struct exchange *conversation_last(const struct conversation *conversation);

/* The messages that ask `question` after the first `position` exchanges. The caller frees the
 * array, whose texts are borrowed. Null when memory runs out. */
struct message *conversation_messages(const struct conversation *conversation, size_t position,
                                      const char *question, size_t *count);
