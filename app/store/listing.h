/* Formats saved chats for the picker and for vitro chats. */
#pragma once

#include "app/store/store.h"
#include "ui/display.h"

/* Fills at most `capacity` rows, and returns how many. */
size_t listing_fill_rows(struct store *store, const char *query, struct chat_row *rows,
                         size_t capacity);

/* Appends a line for each chat, and one more for what matched in it. */
bool listing_append(struct store *store, const char *query, size_t most, struct buffer *out,
                    struct error *error);
