#include "app/chat/resume.h"

#include <inttypes.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/file_kind.h"
#include "app/base/signals.h"
#include "app/chat/autosave.h"
#include "app/chat/show.h"
#include "app/index/sources.h"
#include "app/options/generation_settings.h"
#include "app/options/model_choice.h"
#include "app/session/role.h"
#include "app/session/schema.h"
#include "app/store/store.h"
#include "engine/base/json_file.h"
#include "ui/input/tty.h"

void resume_new_conversation(struct chat *chat)
{
    show_rewind(chat, 0);
    autosave_leave_conversation(chat);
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

/* Tools and permissions belong to a run, so a saved chat brings neither with it. */
static void warn_of_missing_tools(struct chat *chat)
{
    size_t steps = 0;
    for (size_t i = 0; i < chat->conversation.length; i++)
        steps += chat->conversation.branch[i]->steps.count;
    if (steps > 0 && !chat->setup.session->tools.toolbox)
        chat_say(
            chat, ENTRY_WARNING,
            "This chat used tools. It goes on without any; --tools and --mcp-config give some.");
}

/* An imported chat has its passages but not their sources, which an export leaves out. */
static void warn_of_search(struct chat *chat, const struct question *last)
{
    SCOPED_BUFFER names = {0};
    sources_append_names(last->sources, &names);
    if (last->sources)
        chat_say(chat, ENTRY_WARNING, "Each question searches %s%s.", buffer_text(&names),
                 chat->setup.is_single_answer ? "" : "; /read off ends that");
    else if (last->passages)
        chat_say(chat, ENTRY_WARNING,
                 "This chat searched files before it was imported; %s attaches them again.",
                 chat->setup.is_single_answer ? "-f" : "/read");
}

void resume_conversation(struct chat *chat, struct conversation *saved, enum option_source source)
{
    if (chat->conversation.count > 0) {
        show_rewind(chat, 0);
        autosave_leave_conversation(chat);
    }
    if (option_source_of(&chat->setup.given->sources, "--system-prompt") <= source &&
        option_source_of(&chat->setup.given->sources, "--system-prompt-file") <= source) {
        buffer_free(&chat->system);
        buffer_append_text(&chat->system, json_text_field(saved->settings, "system"));
    }
    json_decref(chat->role);
    chat->role =
        role_resume(chat->setup.given, saved->settings, source, &chat->system, &chat->settings);
    model_defaults_apply(&chat->setup.session->defaults, &chat->settings);
    if (source == SOURCE_USER || !schema_is_given(&chat->setup.given->session.schema)) {
        buffer_free(&chat->schema);
        buffer_append_text(&chat->schema, json_text_field(saved->settings, "schema"));
    }
    saved->history_key = chat->conversation.history_key;
    conversation_free(&chat->conversation);
    chat->conversation = *saved;
    *saved = (struct conversation){0};
    autosave_mark_loaded(chat);

    struct turn *last = chat_last_turn(chat);
    conversation_go_to(&chat->conversation, NULL);
    show_branch(chat, last, ENTRY_EARLIER_QUESTION);
    if (last && last->truncated_turns > 0)
        show_truncation(chat);
    if (last && last->finish_reason != FINISH_COMPLETE && !chat->setup.is_single_answer)
        chat_say(chat, ENTRY_WARNING, "The last reply was cut short; /continue goes on with it.");
    warn_of_differences(chat);
    warn_of_missing_tools(chat);
    chat->ends_search = false;
    if (last)
        warn_of_search(chat, &last->question);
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
static bool load_model(struct chat *chat, const struct model_choice *choice, struct error *error)
{
    bool interactive = chat->display->interactive;
    if (interactive)
        interrupt_defer();
    bool was_forwarding = signals_forward(false);
    if (interactive)
        tty_hold_input();
    bool loaded = session_switch(chat->setup.session, choice, error);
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
static bool switch_model(struct chat *chat, const struct model_choice *choice, struct error *error)
{
    struct display *display = chat->display;
    autosave_flush(chat, false);
    chat->view.profile = NULL;
    display_act(display, (struct action){.kind = ACTION_SETUP});
    if (display->methods->leave_terminal)
        display->methods->leave_terminal(display);
    struct path rescued;
    bool has_copy = rescue_during_load(chat, &rescued);
    bool switched = load_model(chat, choice, error);
    if (has_copy)
        unlink(rescued.text);
    show_update_model(chat);
    if (display->methods->enter_terminal)
        display->methods->enter_terminal(display);
    display_act(display, (struct action){.kind = ACTION_SETUP});
    return switched;
}

/* /set may have changed the threads, which belong to the run and not to a chat. */
static void keep_threads(const struct model_choice *present, struct model_choice *next)
{
    SCOPED_BUFFER threads = {0};
    option_append_value(&present->sources, "--threads", &threads);
    if (option_source_of(&present->sources, "--threads") == SOURCE_USER)
        model_choice_set(next, SOURCE_USER, "--threads", buffer_text(&threads), IGNORED_ERROR);
}

bool resume_named(struct chat *chat, const char *name, struct error *error)
{
    SCOPED(conversation_free) struct conversation saved = {0};
    autosave_flush(chat, false);
    if (!store_load(chat->setup.store, name, &saved, error))
        return false;
    /* Flags win over the chat that --resume picks, but not over one that is loaded later. */
    const struct options *given = chat->setup.given;
    bool first = given->chat.resume && !*given->chat.resume && chat->conversation.count == 0;
    enum option_source source = first ? SOURCE_SAVED_CHAT : SOURCE_USER;
    struct session *session = chat->setup.session;
    struct model_choice choice = given->model;
    keep_threads(&session->model, &choice);
    bool resumed = model_choice_restore(&choice, saved.settings, source, error);
    bool same = model_choice_equal(&choice, &session->model);
    /* Without its own model, a chat must not be sent to the server of the one before it. */
    if (resumed && !same && !(resumed = switch_model(chat, &choice, error)))
        error_prefix(error,
                     "chat %" PRId64 " needs its model (vitro --resume %" PRId64
                     " -m MODEL uses another)",
                     saved.id, saved.id);
    if (resumed) {
        session->model = choice;
        chat->settings = given->generation;
        generation_restore(&chat->settings, saved.settings, source);
        resume_conversation(chat, &saved, source);
    }
    if (resumed && !same)
        show_session_warning(chat);
    return resumed;
}

bool resume_with_model(struct chat *chat, const char *name, struct error *error)
{
    const struct session *session = chat->setup.session;
    struct model_choice choice = session->model;
    model_choice_clear_extras(&choice, SOURCE_USER);
    /* A server's name for a model may look like a path, but a local file always runs locally. */
    if (is_local_model_name(name) &&
        (path_is_present(name) || option_source_of(&choice.sources, "--api") != SOURCE_USER))
        choice.api_url[0] = '\0';
    bool system_is_models = strcmp(buffer_text(&chat->system), session_model_system(session)) == 0;
    if (!model_choice_set(&choice, SOURCE_USER, "--model", name, error) ||
        !switch_model(chat, &choice, error))
        return false;
    model_defaults_apply(&session->defaults, &chat->settings);
    if (system_is_models) {
        buffer_truncate(&chat->system, 0);
        buffer_append_text(&chat->system, session_model_system(session));
    }
    show_session_warning(chat);
    return true;
}
