/* /model: going on with another model. */
#include "app/chat/attach.h"
#include "app/chat/resume.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"
#include "app/hub/catalog.h"

static void list_models(struct buffer *names)
{
    SCOPED(catalog_free) struct catalog catalog = {0};
    catalog_list(&catalog, IGNORED_ERROR);
    for (size_t i = 0; i < catalog.count; i++)
        buffer_printf(names, "%s\n", catalog.entries[i].name);
}

static void complete_model(struct span before, struct buffer *words)
{
    if (before.size == 0)
        list_models(words);
}

static bool run_model(struct chat *chat, const char *argument, struct error *error)
{
    struct path path;
    if (*argument && !(attach_locate_model(chat->setup.folder, argument, &path, error) &&
                       resume_with_model(chat, path.text, error)))
        return false;
    struct buffer shown = {0};
    show_append_model(chat, &shown);
    if (!*argument) {
        buffer_append_text(&shown,
                           "/model NAME takes a file, owner/repo or one of those on disk:\n");
        list_models(&shown);
    }
    return show_note(chat, &shown, error);
}

const struct slash_command slash_model = {
    {"/model", "[NAME]", "list the models, or go on with another"},
    .run = run_model,
    .traits = QUEUED | TAKES_MODEL | PREREQUISITE,
    .complete = complete_model};
