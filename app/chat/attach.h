/* The text files that go with a question. */
#pragma once

#include "app/base/paths.h"
#include "app/store/conversation.h"

/* Expands a leading "~/", and puts `folder`, which may be null, before a relative name. */
bool attach_locate(const char *folder, const char *name, struct path *path, struct error *error);

/* The same for a model, but a name that may be the Hub's or a server's stays as it is. */
bool attach_locate_model(const char *folder, const char *name, struct path *path,
                         struct error *error);

/* Whether that many more bytes of files may go with the question. */
bool attach_fits(const struct question *question, size_t more, struct error *error);

/* Adds files to a question that has no typed part yet. `names` is one file's name as it is, or
 * several names and patterns, with quotes or backslashes for their spaces. Returns how many there
 * were, or zero on failure. */
size_t attach_read(struct question *question, const char *folder, const char *names,
                   struct error *error);

/* Adds one file, folder or pattern, whose name is taken as it is. */
bool attach_path(struct question *question, const char *folder, const char *name,
                 struct error *error);

/* Adds a text as if it were a file named `label`. */
bool attach_text(struct question *question, const char *label, const char *text,
                 struct error *error);

/* Adds the files of another question in the same way. */
void attach_files_of(struct question *question, const struct question *other);
