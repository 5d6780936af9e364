#include "app/chat/resume.h"

#include <inttypes.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/file_kind.h"
#include "app/base/signals.h"
#include "app/chat/autosave.h"
#include "app/chat/show.h"
#include "app/options/generation_settings.h"
#include "app/store/store.h"
#include "engine/base/json_file.h"
#include "ui/input/tty.h"

static void leave_conversation(struct chat *chat)
{
    show_rewind(chat, 0);
    autosave_leave_conversation(chat);
}

void resume_afresh(struct chat *chat)
{
    leave_conversation(chat);
    chat->conversation.date = chat->setup.date ? chat->setup.date : time(NULL);
    show_activity(chat, ACTIVITY_IDLE);
}

static void warn_of_differences(struct chat *chat)
{
    const struct engine_info *model = engine_info(chat_engine(chat));
    const json_t *saved = chat->conversation.settings;
    const char *server = json_text_field(saved, "server"), *name = json_text_field(saved, "name");
    if (strcmp(server, model->host) != 0)
        chat_say(chat, ENTRY_WARNING, "This chat was with %s on %s. It goes on with %s on %s.%s",
                 name, *server ? server : "this machine", model->name,
                 model->host[0] ? model->host : "this machine",
                 model->host[0] ? "" : " Only --api sends it to a server.");
    else if (*name && strcmp(name, model->name) != 0)
        chat_say(chat, ENTRY_WARNING, "This chat was with %s. It goes on with %s.", name,
                 model->name);
}

void resume_conversation(struct chat *chat, struct conversation *saved, enum option_source source)
{
    if (chat->conversation.count > 0)
        leave_conversation(chat);
    if (options_source(chat->setup.given, "--system-prompt") <= source &&
        options_source(chat->setup.given, "--system-prompt-file") <= source) {
        buffer_free(&chat->system);
        buffer_append_text(&chat->system, json_text_field(saved->settings, "system"));
    }
    json_array_append(chat->borrowed, saved->settings);
    saved->history_key = chat->conversation.history_key;
    conversation_free(&chat->conversation);
    chat->conversation = *saved;
    *saved = (struct conversation){0};
    autosave_mark_loaded(chat);

    struct turn *last = conversation_last(&chat->conversation);
    conversation_go_to(&chat->conversation, NULL);
    show_branch(chat, last, ENTRY_EARLIER_QUESTION);
    if (last && last->truncated_turns > 0)
        show_truncation(chat);
    if (last && last->finish_reason != FINISH_COMPLETE)
        chat_say(chat, ENTRY_WARNING, "The last reply was cut short; /continue goes on with it.");
    warn_of_differences(chat);
}

/* SIGTERM or a second Ctrl-C during a load ends the process at once, so unsaved chats are written
 * to a file first. */
static bool rescue_during_load(struct chat *chat, struct path *path)
{
    struct error error;
    if (!autosave_has_unsaved(chat))
        return false;
    bool written = autosave_rescue(chat, path, &error);
    if (written)
        console_note("until the model has loaded, what is unsaved is in %s", path->text);
    else
        console_note("what is unsaved is lost if vitro ends during this load: %s", error.message);
    return written;
}

/* In an interactive chat Ctrl-C cancels the load; otherwise it ends the program. */
static bool load_model(struct chat *chat, struct error *error)
{
    bool interactive = chat->display->interactive;
    if (interactive)
        interrupt_defer();
    bool was_forwarding = signals_forward(false);
    if (interactive)
        tty_hold_input();
    bool loaded = session_switch(chat->setup.session, &chat->settings, error);
    tty_restore();
    signals_forward(was_forwarding);
    if (!interactive)
        return loaded;
    if (interrupt_clear() && !loaded)
        error_set(error, "loading was cancelled; the present model stays");
    interrupt_allow();
    return loaded;
}

/* The display leaves the terminal meanwhile, so that a download or conversion can show progress. */
static bool switch_model(struct chat *chat, const struct options *options, struct error *error)
{
    struct display *display = chat->display;
    struct options before = chat->settings;
    autosave_flush(chat, false);
    chat->settings = *options;
    chat->view.profile = NULL;
    display_act(display, (struct action){.kind = ACTION_SETUP});
    if (display->methods->leave_terminal)
        display->methods->leave_terminal(display);
    struct path rescued;
    bool has_copy = rescue_during_load(chat, &rescued);
    bool switched = load_model(chat, error);
    if (has_copy)
        unlink(rescued.text);
    if (!switched)
        chat->settings = before;
    session_offer_model_defaults(chat->setup.session, &chat->settings);
    show_update_model(chat);
    if (display->methods->enter_terminal)
        display->methods->enter_terminal(display);
    display_act(display, (struct action){.kind = ACTION_SETUP});
    return switched;
}

bool resume_named(struct chat *chat, const char *name, struct error *error)
{
    struct conversation saved = {0};
    autosave_flush(chat, false);
    if (!store_load(chat->setup.store, name, &saved, error))
        return false;
    /* Flags win over the chat that --resume picks, but not over one that is loaded later. */
    const struct options *given = chat->setup.given;
    bool first = given->resume && !*given->resume && chat->conversation.count == 0;
    enum option_source source = first ? SOURCE_SAVED_CHAT : SOURCE_USER;
    struct options options = *given;
    if (!settings_resume(&options, saved.settings, source, error)) {
        conversation_free(&saved);
        return false;
    }
    bool same = settings_load_same_model(&options, &chat->settings);
    if (same)
        chat->settings = options;
    /* Without its own model, a chat must not end up at the server of the one before it. */
    if (!same && !switch_model(chat, &options, error)) {
        error_prefix(error,
                     "chat %" PRId64 " needs its model (vitro --resume %" PRId64
                     " -m MODEL uses another)",
                     saved.id, saved.id);
        conversation_free(&saved);
        return false;
    }
    resume_conversation(chat, &saved, source);
    if (!same)
        show_session_warning(chat);
    return true;
}

bool resume_with_model(struct chat *chat, const char *name, struct error *error)
{
    json_t *kept = json_string_nocheck(name);
    if (json_array_append_new(chat->borrowed, kept) != 0)
        return FAIL_MEMORY(error);
    struct options options = chat->settings;
    settings_forget_model(&options, SOURCE_USER);
    options.model = json_string_value(kept);
    options.model_given = true;
    /* A server's name for a model may look like a path, but a local file always runs locally. */
    if (is_local_model_name(name) &&
        (path_is_present(name) || options_source(&options, "--api") != SOURCE_USER))
        options.engine.api_url = NULL;
    const struct session *session = chat->setup.session;
    bool system_is_models = strcmp(buffer_text(&chat->system), session_model_system(session)) == 0;
    if (!switch_model(chat, &options, error))
        return false;
    if (system_is_models) {
        buffer_truncate(&chat->system, 0);
        buffer_append_text(&chat->system, session_model_system(session));
    }
    show_session_warning(chat);
    return true;
}
