/* Formats saved chats for the picker and for vitro chats. */
#pragma once

#include "app/store/store.h"
#include "ui/picker.h"

/* Puts at most `characters` of the text, on one line, into a row's field of `size` bytes. */
void listing_put_line(char *out, size_t size, const char *text, size_t characters);

/* Fills at most `*count` rows, and sets it to their number. */
bool listing_fill_rows(struct store *store, const char *query, struct picker_row *rows,
                       size_t *count, struct error *error);

/* Appends the last turn of the chat's current branch. Its cost does not depend on other turns. */
bool listing_preview(struct store *store, int64_t id, struct picker_preview *preview,
                     struct error *error);

/* Appends a line for each chat, and one more for what matched in it. */
bool listing_append(struct store *store, const char *query, size_t most, struct buffer *out,
                    struct error *error);
