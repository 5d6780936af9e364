/* A request's conversation. OpenAI's API has more spellings of one than message.h reads. */
#pragma once

#include "engine/chat/response_format.h"

/* Appends the messages of the array, which it changes. Unless one is from the system, `system` goes
 * before them, if it is not empty. `format` is the one that the engine will be given. */
bool api_messages_read(struct message_list *list, json_t *array, const char *system,
                       struct response_format format, struct error *error);
