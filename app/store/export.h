/* Exports a conversation as Markdown or as a replay script. */
#pragma once

#include "app/store/store.h"

/* The current branch, with control characters made printable. */
void export_markdown(const struct conversation *conversation, struct buffer *out);

/* A script that plays the current branch again. The tokens must have been read. */
void export_script(const struct conversation *conversation, struct buffer *out);

/* Reads every turn's tokens. `store` may be null if none came from one. */
bool export_read_tokens(struct store *store, struct conversation *conversation,
                        struct error *error);
