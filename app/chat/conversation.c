#include "app/chat/conversation.h"

#include <stdlib.h>

void exchange_free(struct exchange *exchange)
{
    buffer_free(&exchange->question);
    buffer_free(&exchange->reply);
}

void conversation_free(struct conversation *conversation)
{
    conversation_truncate(conversation, 0);
    free(conversation->exchanges);
    buffer_free(&conversation->system);
}

void conversation_truncate(struct conversation *conversation, size_t count)
{
    while (conversation->count > count)
        exchange_free(&conversation->exchanges[--conversation->count]);
}

bool conversation_put(struct conversation *conversation, size_t position, struct exchange *exchange)
{
    struct exchange *exchanges = array_reserve(conversation->exchanges, &conversation->capacity,
                                               position + 1, sizeof *exchanges);
    if (!exchanges)
        return false;
    conversation->exchanges = exchanges;
    conversation_truncate(conversation, position);
    exchanges[conversation->count++] = *exchange;
    *exchange = (struct exchange){0};
    return true;
}

const struct exchange *conversation_last(const struct conversation *conversation)
{
    return conversation->count > 0 ? &conversation->exchanges[conversation->count - 1] : NULL;
}

struct message *conversation_messages(const struct conversation *conversation, size_t position,
                                      const char *question, size_t *count)
{
    struct message *messages = calloc(2 * position + 2, sizeof *messages);
    if (!messages)
        return NULL;
    struct message *next = messages;
    if (conversation->system.size > 0)
        *next++ = (struct message){"system", conversation->system.data};
    for (size_t i = 0; i < position; i++) {
        *next++ = (struct message){"user", buffer_text(&conversation->exchanges[i].question)};
        *next++ = (struct message){"assistant", buffer_text(&conversation->exchanges[i].reply)};
    }
    *next++ = (struct message){"user", question};
    *count = (size_t)(next - messages);
    return messages;
}
