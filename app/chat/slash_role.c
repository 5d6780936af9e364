/* /role: a system prompt and settings by name. */
#include "app/base/paths.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"
#include "app/session/role.h"
#include "engine/base/json_file.h"

enum {
    SUMMARY_SHOWN = 56, /* characters */
    PROMPT_SHOWN = 400,
};

static void append_summary(const char *name, struct buffer *out)
{
    SCOPED(role_free) struct role role = {0};
    struct error error;
    if (role_load(&role, name, &error))
        append_excerpt(out, role.prompt.size > 0 ? role.prompt.data : "(settings only)",
                       SUMMARY_SHOWN);
    else
        buffer_append_text(out, error.message);
}

static bool list_roles(struct chat *chat, struct error *error)
{
    SCOPED_BUFFER names = {0}, list = {0};
    role_list(&names);
    list.failed = names.failed;
    for (char *rest = names.data, *name; (name = strsep(&rest, "\n")) && *name;) {
        bool is_current = strcmp(name, json_text_field(chat->role, "name")) == 0;
        buffer_printf(&list, "%c %-11s ", is_current ? '*' : ' ', name);
        append_summary(name, &list);
        buffer_append_text(&list, "\n");
    }
    buffer_append_text(&list, "/role NAME takes one, and /role off drops it.");
    struct path folder;
    if (path_in_user_config(&folder, ROLE_FOLDER, IGNORED_ERROR))
        buffer_printf(&list, " Yours go in %s/NAME.txt.", folder.text);
    return show_note(chat, &list, error);
}

static void leave_role(struct chat *chat)
{
    role_leave(chat->role, &chat->system, &chat->settings);
    model_defaults_apply(&chat->setup.session->defaults, &chat->settings);
    json_decref(chat->role);
    chat->role = NULL;
}

static bool enter_role(struct chat *chat, const char *name, struct error *error)
{
    SCOPED(role_free) struct role role = {0};
    if (!role_load(&role, name, error))
        return false;
    leave_role(chat);
    chat->role = role_enter(&role, name, buffer_text(&chat->system), &chat->settings, SOURCE_USER);
    if (!chat->role)
        return FAIL_MEMORY(error);
    struct buffer shown = {0};
    buffer_printf(&shown, "Role: %s", name);
    const char *setting;
    json_t *value;
    json_object_foreach(role.settings, setting, value) {
        buffer_printf(&shown, ", %s %s", setting, json_string_value(value));
    }
    if (role.prompt.size > 0) {
        buffer_free(&chat->system);
        chat->system = role.prompt;
        role.prompt = (struct buffer){0};
        buffer_append_text(&shown, "\nSystem prompt: ");
        append_excerpt(&shown, chat->system.data, PROMPT_SHOWN);
    }
    return show_note(chat, &shown, error);
}

static bool run_role(struct chat *chat, const char *argument, struct error *error)
{
    if (!*argument)
        return list_roles(chat, error);
    if (strcmp(argument, "off") != 0)
        return enter_role(chat, argument, error);
    chat_say(chat, ENTRY_NOTE, "No role is set%s.",
             chat->role ? "; the system prompt and the settings are as before it" : "");
    leave_role(chat);
    return true;
}

static bool check_role(const char *argument, const char *folder UNUSED, struct error *error)
{
    SCOPED(role_free) struct role role = {0};
    return !*argument || strcmp(argument, "off") == 0 || role_load(&role, argument, error);
}

static void complete_role(struct span before, struct buffer *words)
{
    if (before.size == 0)
        role_list(words);
}

const struct slash_command slash_role = {
    {"/role", "[NAME|off]", "list the roles, or take one's prompt and settings"},
    .run = run_role,
    .traits = QUEUED | PREREQUISITE | RUNS_AT_EXIT,
    .check = check_role,
    .words = "off ",
    .complete = complete_role};
