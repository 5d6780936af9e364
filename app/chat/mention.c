#include "app/chat/mention.h"

#include <unistd.h>

#include "app/chat/attach.h"
#include "app/chat/next_message.h"
#include "app/chat/queue.h"
#include "app/chat/reply.h"
#include "app/chat/show.h"

#define BLANKS " \t\n"
#define PUNCTUATION ".,;:!?)]}\"'"

enum {
    NAME_SHOWN = 80,     /* characters */
    WARNING_BYTES = 400, /* further names get no warning */
};

static bool starts_word(const char *text, const char *at)
{
    while (at > text && strchr(MENTION_OPENERS, at[-1]))
        at--;
    return at == text || strchr(BLANKS, at[-1]);
}

bool mention_next(const char *text, struct mention *mention)
{
    const char *at = strchr(text + mention->end, '@');
    while (at && (!starts_word(text, at) || strchr(BLANKS, at[1])))
        at = strchr(at + 1, '@');
    if (!at)
        return false;
    mention->start = (size_t)(at++ - text);
    buffer_truncate(&mention->name, 0);
    const char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
    mention->is_quoted = closing != NULL;
    if (closing) {
        buffer_append(&mention->name, at + 1, (size_t)(closing - at - 1));
        at = closing + 1;
    }
    for (; !closing && !strchr(BLANKS, *at); at++) {
        at += at[0] == '\\' && at[1];
        buffer_append(&mention->name, at, 1);
    }
    mention->end = (size_t)(at - text);
    return true;
}

/* The size of the name without the punctuation at its end, if it has any. "..." is not the parent
 * folder and a full stop. */
static size_t without_punctuation(struct span name)
{
    if (name.size < 2 || strspn(name.data, ".") == name.size)
        return name.size;
    if (strcmp(name.data + name.size - 2, "'s") == 0)
        return name.size - 2;
    return name.size - (strchr(PUNCTUATION, name.data[name.size - 1]) != NULL);
}

/* Shortens the name to the longest that exists. */
static bool find_file(const struct chat *chat, struct mention *mention)
{
    for (struct buffer *name = &mention->name; name->size > 0 && name->size < PATH_MAX;) {
        struct path path;
        if (attach_locate(chat->setup.folder, name->data, &path, IGNORED_ERROR) &&
            access(path.text, F_OK) == 0)
            return true;
        size_t size = without_punctuation(buffer_span(name));
        if (mention->is_quoted || size == name->size)
            break;
        buffer_truncate(name, size);
    }
    return false;
}

/* The files that a message mentions. */
struct mentions {
    json_t *files;        /* an object, whose keys are the names to attach */
    struct buffer listed; /* the same, a line each */
    struct buffer warning;
    bool in_doubt; /* one of the files may have been pasted */
};

static void mentions_free(struct mentions *found)
{
    json_decref(found->files);
    buffer_free(&found->listed);
    buffer_free(&found->warning);
}

static void warn(struct mentions *found, const char *name, const char *reason)
{
    if (found->warning.size > WARNING_BYTES)
        return;
    buffer_append_text(&found->warning, found->warning.size > 0 ? "\n@" : "@");
    append_excerpt(&found->warning, name, NAME_SHOWN);
    buffer_printf(&found->warning, " is sent as text: %s.", reason);
}

/* A message that is being edited comes back as if pasted, but has its files already. */
static void find_mentions(const struct chat *chat, bool is_edit, struct mentions *found)
{
    struct mention mention = {0};
    while (mention_next(chat->line->text, &mention)) {
        const char *origins = chat->line->origins + mention.start;
        size_t size = mention.end - mention.start;
        bool is_pasted = *origins == ORIGIN_PASTED, exists = find_file(chat, &mention);
        const char *name = buffer_text(&mention.name);
        if (is_pasted && (is_edit || !exists))
            continue;
        if (!exists) {
            warn(found, name, "there is no such file");
        } else if (memchr(origins, ORIGIN_PASTED, size)) {
            warn(found, name, "it was not typed here; /read attaches it");
        } else if (!json_object_get(found->files, name)) {
            found->listed.failed |= json_object_set_nocheck(found->files, name, json_true()) != 0;
            buffer_printf(&found->listed, "%s%s", found->listed.size > 0 ? "\n" : "", name);
            found->in_doubt |= memchr(origins, ORIGIN_UNKNOWN, size) != NULL;
        }
    }
    found->listed.failed |= mention.name.failed;
    buffer_free(&mention.name);
}

/* The files belong to this message alone: if it is not sent, none waits for the next. */
static bool ask_with(struct chat *chat, json_t *files, const char *text,
                     const struct turn *replaced, struct error *error)
{
    struct attached_files waiting = {0};
    attached_files_add(&waiting, &chat->attached);
    bool asked = !attached_files_failed(&waiting) || FAIL_MEMORY(error);
    for (void *at = json_object_iter(files); asked && at; at = json_object_iter_next(files, at))
        asked = next_message_attach_path(chat, json_object_iter_key(at), error) ||
                FAIL_IN(error, "not sent (Up brings it back)");
    asked = asked && reply_ask(chat, text, replaced, error);
    attached_files_free(&chat->attached);
    chat->attached = waiting;
    return asked;
}

bool mention_ask(struct chat *chat, const char *text, const struct turn *replaced,
                 struct error *error)
{
    if (!chat->line->origins)
        return reply_ask(chat, text, replaced, error);
    SCOPED(mentions_free) struct mentions found = {.files = json_object()};
    find_mentions(chat, replaced != NULL, &found);
    if (found.listed.failed)
        return FAIL_MEMORY(error);
    enum user_answer answer = found.listed.size > 0 ? ANSWER_YES : ANSWER_NO;
    if (found.in_doubt)
        answer = queue_ask(chat, "This may have been pasted. Attach it?", found.listed.data);
    if (answer == ANSWER_PENDING)
        return true;
    bool asked = answer == ANSWER_YES ? ask_with(chat, found.files, text, replaced, error)
                                      : reply_ask(chat, text, replaced, error);
    if (asked && found.warning.size > 0)
        chat_say(chat, ENTRY_WARNING, "%s", found.warning.data);
    return asked;
}
