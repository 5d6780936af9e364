/* The form that an answer must have, and the words in which the model is told of it. */
#pragma once

#include "engine/chat/message.h"
#include "engine/grammar/grammar.h"

enum response_kind {
    RESPONSE_TEXT,  /* any */
    RESPONSE_JSON,  /* an instance of a JSON Schema */
    RESPONSE_REGEX, /* a whole match of a regular expression */
};

#define SCHEMA_OF_ANY_OBJECT "{\"type\":\"object\"}"

struct response_format {
    enum response_kind kind;
    const char *source; /* the schema or the expression; null for RESPONSE_TEXT */
};

/* `kind` is not RESPONSE_TEXT. */
struct grammar *response_format_compile(enum response_kind kind, struct span source,
                                        enum grammar_mode mode, struct error *error);

/* Whether a whole answer has the format, which is not RESPONSE_TEXT. If not, the error says where.
 */
bool response_format_check(struct response_format format, struct span answer, struct error *error);

/* Appends the messages, with the format described at the end of the user's last one. A model that
 * is only constrained does not know what is wanted, and rambles in a string. A system prompt would
 * displace the template's own, without which SmolLM3 does not reason. */
void response_format_instruct(struct response_format format, const struct message *messages,
                              size_t count, struct message_list *list);
