/* /read: attaching files to the next message. */
#include "app/chat/attach.h"
#include "app/chat/next_message.h"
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

static bool run_read(struct chat *chat, const char *argument, struct error *error)
{
    if (names_files(argument)) {
        return next_message_attach_names(chat, argument, error);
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
