/* The messages of a conversation, each a list of typed parts, and their JSON in the shape of
 * OpenAI's chat API, which templates, servers and saved chats share. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

/* What a template's enable_thinking is. */
enum thinking {
    THINKING_AUTO, /* undefined */
    THINKING_ON,
    THINKING_OFF,
};

enum part_kind {
    PART_TEXT,
    PART_REASONING,
    PART_TOOL_CALL,   /* only in an assistant's message; `text` is the arguments, a JSON object */
    PART_TOOL_RESULT, /* the only part of a tool's message */
};

struct message_part {
    enum part_kind kind;
    const char *text;
    const char *tool_name; /* of a call, and optionally of a result */
    const char *call_id;   /* links a result to its call; may be null */
};

struct message {
    const char *role; /* "system", "user", "assistant", "tool", or one that a template defines */
    const struct message_part *parts;
    size_t part_count;
};

/* An initializer. The part lives as long as the enclosing block. */
#define TEXT_MESSAGE(role, content)                                     \
    {                                                                   \
        (role), &(struct message_part){PART_TEXT, .text = (content)}, 1 \
    }

static inline bool message_is_from(const struct message *message, const char *role)
{
    return strcmp(message->role, role) == 0;
}

/* Owns its messages and all that they point to. Zeroed, it is empty. Like a buffer, it sets
 * `failed` when memory runs out. */
struct message_list {
    struct message *items;
    size_t count, capacity;
    bool failed;
};

/* Copies the message. */
void message_list_add(struct message_list *list, struct message message);
void message_list_remove_last(struct message_list *list);
void message_list_free(struct message_list *list);

/* Appends the messages of a JSON array, which may be any. */
bool message_list_read(struct message_list *list, const json_t *array, struct error *error);

/* Whether message_list_read keeps this key of a message with this role. */
bool message_reads_key(const char *role, const char *key);

enum message_form {
    MESSAGES_FOR_API,      /* a call's arguments are a string; text is made valid UTF-8 */
    MESSAGES_FOR_TEMPLATE, /* they are an object; text keeps its bytes */
};

/* Null when memory runs out. */
json_t *messages_to_json(const struct message *messages, size_t count, enum message_form form);
