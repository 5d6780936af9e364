/* What a chat puts in the store, and when. If the store fails, the chat says so once, goes on, and
 * catches up as soon as it can. */
#pragma once

#include "app/chat/chat.h"

/* Whether this chat is meant to be saved. */
bool keep_is_on(const struct chat *chat);

void keep_conversation(struct chat *chat);

/* Stores what is new of the running reply, a few times a second. */
void keep_streamed_text(struct chat *chat);

/* For a turn that is about to be removed. */
void keep_no_longer(struct chat *chat, const struct turn *turn);

/* A last try, before the conversation is left. */
void keep_the_rest(struct chat *chat);

void keep_line(struct chat *chat, struct input line);
void keep_recall_history(struct chat *chat);

/* Reads a saved turn's tokens, if that is not done yet. */
bool keep_recall_tokens(struct chat *chat, struct turn *turn, struct error *error);

/* In bytes; zero if no cache is to be saved. */
uint64_t keep_cache_limit(const struct chat *chat);
