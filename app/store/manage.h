/* Renames and deletes saved chats, for the picker and for vitro chats. */
#pragma once

#include "app/store/store.h"

/* The chat keeps its place among the latest. */
bool manage_rename(struct store *store, int64_t id, const char *title, struct error *error);

/* Deletes all of the chats or none, with their lines in the history and their caches. */
bool manage_delete(struct store *store, const int64_t *ids, size_t count, struct error *error);

/* Follows manage_delete, and leaves none of the chats' text in the store's files. */
bool manage_erase_traces(struct store *store, struct error *error);
