/* The text files that go with a question. */
#pragma once

#include "app/chat/conversation.h"
#include "app/hub/paths.h"

/* Expands a leading "~/", and puts `folder`, which may be null, before a relative name. */
bool attach_locate(const char *folder, const char *name, struct path *path, struct error *error);

/* Adds files to a question that has no typed part yet. `names` is one file's name as it is, or
 * several names and patterns, with quotes or backslashes for their spaces. Returns how many there
 * were, or zero on failure. */
size_t attach_read(struct question *question, const char *folder, const char *names,
                   struct error *error);

/* Adds the files of another question in the same way. */
void attach_files_of(struct question *question, const struct question *other);
