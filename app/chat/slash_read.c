/* /read: attaching files to the next message. */
#include "app/chat/attach.h"
#include "app/chat/next_message.h"
#include "app/chat/slash_command.h"

static bool names_files(const char *argument)
{
    return *argument && strcmp(argument, "off") != 0;
}

static bool check_read(const char *argument, const char *folder, struct error *error)
{
    SCOPED(attachment_free) struct attachment attachment = {.folder = folder};
    return !names_files(argument) || attach_names(&attachment, argument, error);
}

static bool run_read(struct chat *chat, const char *argument, struct error *error)
{
    if (names_files(argument))
        return next_message_attach_names(chat, argument, error);
    if (*argument)
        next_message_clear(chat);
    next_message_show(chat);
    return true;
}

const struct slash_command slash_read = {
    {"/read", "[PATH...|off]", "attach text files or folders to the next message"},
    .run = run_read,
    .traits = QUEUED | TAKES_PATH | PREREQUISITE,
    .check = check_read};
