/* Saved chats and the input history. Each call is one transaction, and any number of processes may
 * share the file. None overwrites a turn that another has changed or answered; its own copy
 * becomes a branch. */
#pragma once

#include "app/store/conversation.h"
#include "app/store/database.h"

/* Writes the conversation's own row, and its new and changed turns. */
bool store_save(struct store *store, struct conversation *conversation, struct error *error);

/* Whether its turns, current branch, title or settings have changed since it was saved. */
bool store_is_behind(const struct conversation *conversation);

/* Adds to the reply of a turn that is saved, unless that would mean waiting. If another process has
 * changed the turn, this fails and marks it as changed. */
bool store_extend_reply(struct store *store, struct turn *turn, const char *text);

/* Removes a turn that got no reply, and the chat if that leaves it empty. */
bool store_remove_turn(struct store *store, const struct turn *turn, struct error *error);

/* `name` is an id or a title; null is the latest chat. */
bool store_find(struct store *store, const char *name, int64_t *id, struct error *error);

/* Fills a zeroed conversation, which stays so on failure. Tokens are left unread. */
bool store_load(struct store *store, const char *name, struct conversation *conversation,
                struct error *error);
bool store_read_tokens(struct store *store, struct turn *turn, struct error *error);

/* Deletes all of the chats or none, with their lines in the history. database_erase_freed then
 * removes their last traces from the file. */
bool store_delete(struct store *store, const int64_t *ids, size_t count, struct error *error);

struct chat_summary {
    int64_t id;
    time_t updated;
    size_t turns;
    const char *title, *model;
    const char *excerpt; /* around what matched; may be empty */
};

struct summary_reader {
    void (*take)(void *context, const struct chat_summary *summary);
    void *context;
};

/* The latest chats, of those whose title or one of whose turns holds all the words of `query`. */
bool store_search(struct store *store, const char *query, size_t most, struct summary_reader reader,
                  struct error *error);

/* Adds a line that was typed in the conversation. `literal` marks one that was never to be read as
 * a command. */
bool store_add_history(struct store *store, struct conversation *conversation, const char *text,
                       bool literal, struct error *error);

/* Assigns the latest line with that text to the conversation. */
bool store_move_history(struct store *store, struct conversation *conversation, const char *text,
                        struct error *error);

/* Oldest first. */
bool store_read_history(struct store *store,
                        void (*take)(void *context, const char *text, bool literal), void *context,
                        struct error *error);
