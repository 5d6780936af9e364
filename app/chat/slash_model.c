/* /model: going on with another model. */
#include "app/chat/attach.h"
#include "app/chat/model_picker.h"
#include "app/chat/resume.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"
#include "app/hub/catalog.h"
#include "app/options/config.h"

static void list_models(json_t *aliases, bool with_models, struct buffer *names)
{
    for (void *at = json_object_iter(aliases); at; at = json_object_iter_next(aliases, at))
        buffer_printf(names, "%s%s%s\n", json_object_iter_key(at), with_models ? " = " : "",
                      with_models ? json_string_value(json_object_iter_value(at)) : "");
    SCOPED(catalog_free) struct catalog catalog = {0};
    catalog_list(&catalog, IGNORED_ERROR);
    for (size_t i = 0; i < catalog.count; i++)
        buffer_printf(names, "%s\n", catalog.entries[i].name);
}

static void complete_model(struct span before, struct buffer *words)
{
    if (before.size > 0)
        return;
    json_auto_t *aliases = config_read_aliases(IGNORED_ERROR);
    list_models(aliases, false, words);
}

/* A replay, which has no store, must not wait in a picker. */
static bool offer_models(struct chat *chat, struct error *error)
{
    json_auto_t *aliases = config_read_aliases(error);
    if (!aliases)
        chat_say(chat, ENTRY_WARNING, "%s", error->message);
    if (chat->setup.store && model_picker_open(chat, aliases))
        return true;
    struct buffer shown = {0};
    show_append_model(chat, &shown);
    buffer_append_text(&shown, "/model NAME takes a file, owner/repo or one of those on disk:\n");
    list_models(aliases, true, &shown);
    return show_note(chat, &shown, error);
}

static bool run_model(struct chat *chat, const char *argument, struct error *error)
{
    if (!*argument)
        return offer_models(chat, error);
    struct path path;
    if (!attach_locate_model(chat->setup.folder, argument, &path, error) ||
        !resume_with_model(chat, path.text, error))
        return false;
    struct buffer shown = {0};
    show_append_model(chat, &shown);
    return show_note(chat, &shown, error);
}

const struct slash_command slash_model = {
    {"/model", "[NAME]", "pick another model, and go on with it"},
    .run = run_model,
    .traits = QUEUED | TAKES_MODEL | PREREQUISITE,
    .complete = complete_model};
