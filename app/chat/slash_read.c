/* /read: attaching files to the next message. */
#include "app/chat/attach.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"

static bool names_files(const char *argument)
{
    return *argument && strcmp(argument, "off") != 0;
}

static bool check_read(const char *argument, const char *folder, struct error *error)
{
    SCOPED(question_free) struct question files = {0};
    return !names_files(argument) || attach_read(&files, folder, argument, error) > 0;
}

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

static bool run_read(struct chat *chat, const char *argument, struct error *error)
{
    if (names_files(argument)) {
        SCOPED(question_free) struct question files = {0};
        return attach_read(&files, chat->setup.folder, argument, error) > 0 &&
               attach(chat, &files, error);
    }
    if (*argument)
        question_free(&chat->attached);
    chat_say(chat, ENTRY_NOTE, "Attached to the next message: %s.",
             chat->attached.files.size > 0 ? chat->attached.files.data : "nothing");
    return true;
}

const struct slash_command slash_read = {
    {"/read", "[FILE...|off]", "attach text files to the next message"},
    .run = run_read,
    .traits = QUEUED | TAKES_PATH | PREREQUISITE,
    .check = check_read};
