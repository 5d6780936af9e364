/* The text files that go with a question: whole if they fit, and otherwise as sources to search. */
#pragma once

#include "app/base/paths.h"
#include "app/store/conversation.h"

/* Expands a leading "~/", and puts `folder`, which may be null, before a relative name. */
bool attach_locate(const char *folder, const char *name, struct path *path, struct error *error);

/* The same for a model, but a name that may be the Hub's or a server's stays as it is. */
bool attach_locate_model(const char *folder, const char *name, struct path *path,
                         struct error *error);

/* Files for a message that is not written yet, as two questions with no typed part. */
struct attached_files {
    struct question whole;    /* only what does not fit is a source */
    struct question fallback; /* for a long message: all that can be searched is a source */
};

void attached_files_add(struct attached_files *files, const struct attached_files *more);
void attached_files_free(struct attached_files *files);

static inline bool attached_files_failed(const struct attached_files *files)
{
    return files->whole.text.failed || files->fallback.text.failed;
}

/* Whether a message leaves too little room for a reply with the whole files, so that the fallback
 * serves better. `message` includes them. */
bool attach_needs_fallback(const struct engine *engine, const struct attached_files *files,
                           const char *system, const char *message);

/* What is being added to a message. */
struct attachment {
    const struct engine *engine; /* null: the context is not known */
    const char *folder;          /* where relative names start; may be null */
    const char *other_text;      /* what else the message holds; may be null */
    struct attached_files added;
    size_t used;       /* tokens of both texts, once some files have been counted */
    size_t unreadable; /* what was left out of the folders that went whole */
};

void attachment_free(struct attachment *attachment);

/* Adds one file, folder or pattern, whose name is taken as it is. */
bool attach_path(struct attachment *attachment, const char *name, struct error *error);

/* The same for one such name, or for several with quotes or backslashes for their spaces. */
bool attach_names(struct attachment *attachment, const char *names, struct error *error);

/* Adds a text as if it were a file named `label`. It is an error if it does not fit. */
bool attach_text(struct attachment *attachment, const char *label, const char *text,
                 struct error *error);

/* Adds the whole files and the sources of `other` to a question that has no typed part yet. */
void attach_files_of(struct question *question, const struct question *other);

/* Appends a text as the model reads a file: its label, and then the text between fences. */
void attach_append_block(struct buffer *out, const char *label, const char *text);

/* Estimated if the engine cannot count them. */
size_t attach_count_tokens(const struct engine *engine, const char *text);

/* The engine's context, or for a server that does not say, a size that most have. */
size_t attach_context(const struct engine *engine);
