#include "app/chat/next_message.h"

#include "app/chat/attach.h"
#include "app/chat/show.h"

static bool attach(struct chat *chat, const struct question *files, struct error *error)
{
    if (chat->attached.text.size > 0 && !attach_fits(&chat->attached, files->text.size, error))
        return false;
    size_t tokens, waiting = 0, context = engine_info(chat_engine(chat))->context;
    bool counted =
        engine_count_tokens(chat_engine(chat), files->text.data, &tokens) &&
        engine_count_tokens(chat_engine(chat), buffer_text(&chat->attached.text), &waiting);
    if (counted && context > 0 && waiting + tokens >= context)
        return FAIL(error, "%.400s: the files would take %zu tokens, but the context holds %zu",
                    buffer_text(&files->files), waiting + tokens, context);
    attach_files_of(&chat->attached, files);
    chat_say(chat, ENTRY_NOTE, "Attached to the next message: %s (%zu %s).",
             buffer_text(&files->files), counted ? tokens : files->text.size,
             counted ? "tokens" : "bytes; the tokens cannot be counted here");
    return true;
}

bool next_message_attach_names(struct chat *chat, const char *names, struct error *error)
{
    SCOPED(question_free) struct question files = {0};
    return attach_read(&files, chat->setup.folder, names, error) > 0 && attach(chat, &files, error);
}

bool next_message_attach_path(struct chat *chat, const char *name, struct error *error)
{
    SCOPED(question_free) struct question files = {0};
    return attach_path(&files, chat->setup.folder, name, error) && attach(chat, &files, error);
}

bool next_message_attach_text(struct chat *chat, const char *label, const char *text,
                              struct error *error)
{
    SCOPED(question_free) struct question files = {0};
    return attach_text(&files, label, text, error) && attach(chat, &files, error);
}
