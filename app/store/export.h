/* A conversation as a file for others to read. */
#pragma once

#include "app/store/store.h"

/* The current branch, made harmless for a terminal. */
void export_markdown(const struct conversation *conversation, struct buffer *out);

/* A script that plays the current branch again. The tokens must have been read. */
void export_script(const struct conversation *conversation, struct buffer *out);

/* Reads every turn's tokens. `store` may be null if none came from one. */
bool export_read_tokens(struct store *store, struct conversation *conversation,
                        struct error *error);
