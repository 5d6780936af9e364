/* Reads a request's messages, after reducing the variants in OpenAI's API to message.h's form. */
#pragma once

#include "engine/chat/response_format.h"

/* Appends the messages of the array, which it changes. Unless one is from the system, `system` goes
 * before them, if it is not empty. `format` is the one that the engine will be given. */
bool api_messages_read(struct message_list *list, json_t *array, const char *system,
                       struct response_format format, struct error *error);
