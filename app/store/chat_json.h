/* Conversations as JSON: the "vitro-chats" export format, and the columns of the store. The writers
 * return null when memory runs out. The readers validate all of their input. */
#pragma once

#include "app/store/conversation.h"

/* All of a turn but its texts, its tokens and its links, for the store. Read it after the question.
 * An export lacks the sources, so that no imported chat makes vitro read a file. */
json_t *chat_json_details(const struct turn *turn);
bool chat_json_read_details(struct turn *turn, json_t *details, struct error *error);

/* The assistant and tool messages, of which the last is the reply. Read them after the reply.
 * `messages` is null in version 1, whose reply is then parsed for its reasoning. */
json_t *chat_json_messages(const struct turn *turn);
bool chat_json_read_messages(struct turn *turn, const json_t *messages, struct error *error);

/* Read them after the reply. */
json_t *chat_json_tokens(const struct turn *turn);
bool chat_json_read_tokens(struct turn *turn, const json_t *tokens, struct error *error);

json_t *chat_json_conversation(const struct conversation *conversation);

/* The file that holds `chats`, an array of conversations, whose reference it steals. */
json_t *chat_json_file(json_t *chats);

/* The caller frees each conversation and the array, even after a failure. */
bool chat_json_read_file(struct span text, struct conversation **chats, size_t *count,
                         struct error *error);
