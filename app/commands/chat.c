/* vitro: the chat, on the full screen or in line mode. */
#include "app/chat/chat.h"
#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/chat/autosave.h"
#include "app/chat/loop.h"
#include "app/chat/resume.h"
#include "app/commands/commands.h"
#include "app/options/generation_settings.h"
#include "app/store/saved_caches.h"
#include "app/store/store.h"
#include "engine/base/file.h"
#include "ui/input/tty.h"

static bool wants_picker(const struct options *options)
{
    return options->chat.resume && !*options->chat.resume;
}

/* The full screen would take a single reply away with it. */
static bool is_plain(const struct options *options)
{
    return options->chat.plain || options->chat.single_turn || !screen_is_possible();
}

static void end_chat(void *context, const struct turn *turn UNUSED,
                     const struct engine_request *request UNUSED,
                     const struct engine_event *done UNUSED)
{
    ((struct chat *)context)->done = true;
}

static enum status run_on_display(struct chat *chat, struct conversation *saved,
                                  const char *first_message, struct error *error)
{
    bool plain = is_plain(chat->setup.given);
    struct display *display = (plain ? plain_open : screen_open)(&chat->view, error);
    if (!display)
        return STATUS_FAILED;
    chat_start(chat, display);
    if (wants_picker(chat->setup.given))
        chat_take_line(chat, (struct input){.kind = INPUT_LINE, .text = "/chats"});
    else if (saved->id != 0)
        resume_conversation(chat, saved, SOURCE_SAVED_CHAT);
    chat_take_input(chat, (struct input){.kind = INPUT_MESSAGE, .text = first_message});

    bool interrupted = !chat_loop_run(chat, NULL);
    chat_stop_reply(chat);
    autosave_flush(chat, !interrupted);
    struct error display_error;
    bool closed = display->methods->close(display, &display_error);
    bool finished = chat_finish(chat, error);
    if (interrupted) { /* the process may die of the signal before main can print an error */
        if (!finished)
            console_note("%s", error->message);
        return STATUS_INTERRUPTED;
    }
    if (!closed && finished)
        *error = display_error;
    else if (!closed)
        console_note("%s", display_error.message);
    return closed && finished ? STATUS_DONE : STATUS_FAILED;
}

static enum status run(const struct options *given, struct store *store, struct conversation *saved,
                       const char *first_message, struct error *error)
{
    struct options options = *given;
    if (saved->id != 0) {
        if (model_choice_restore(&options.model, saved->settings, SOURCE_SAVED_CHAT, error))
            generation_restore(&options.generation, saved->settings, SOURCE_SAVED_CHAT);
        else if (!wants_picker(given))
            return STATUS_FAILED;
    }
    struct session session;
    tty_hold_input();
    enum tool_use use = !is_plain(given) || plain_can_ask() ? TOOLS_ATTENDED : TOOLS_UNATTENDED;
    bool opened = session_open(&session, &options, use, error);
    tty_restore();
    if (!opened) {
        if (option_source_of(&options.model.sources, "--model") == SOURCE_SAVED_CHAT)
            error_prefix(error, "the saved chat's model (-m gives another)");
        return STATUS_FAILED;
    }
    struct chat chat;
    chat_init(&chat, &(struct chat_setup){.session = &session,
                                          .store = store,
                                          .given = given,
                                          .on_reply = given->chat.single_turn ? end_chat : NULL,
                                          .context = &chat});
    bool ready = !is_plain(given) || toolset_require_servers(&session.tools, error);
    signals_forward(true);
    enum status status = ready ? run_on_display(&chat, saved, first_message, error) : STATUS_FAILED;
    signals_forward(false);
    struct error later_error;
    bool closed = session_close(&session, status == STATUS_FAILED ? &later_error : error);
    if (autosave_is_on(&chat)) /* only now is the last cache on the disk */
        saved_caches_trim(autosave_cache_limit(&chat));
    chat_free(&chat);
    return closed ? status : STATUS_FAILED;
}

enum status command_chat(const struct options *options, struct error *error)
{
    if (wants_picker(options) && text_option_given(&options->prompt))
        return FAIL_USAGE(error, "with a first message, --resume needs the chat's id");
    if (options->prompt_cache.path)
        return FAIL_USAGE(error, "--prompt-cache is for a single answer (-p or -f); a chat keeps "
                                 "its own cache, which --continue and --resume use");
    SCOPED_BUFFER first_message = {0};
    if (!text_list_join(&options->prompt.texts, NULL, "\n\n", &first_message, error) ||
        !text_list_join(&options->prompt.files, file_read_message, "\n\n", &first_message, error))
        return STATUS_FAILED;
    SCOPED(database_close) struct store store = {.read_only = options->session.no_save};
    SCOPED(conversation_free) struct conversation saved = {0};
    /* The picker opens on the latest chat's model, the most likely one. */
    const char *name = wants_picker(options) ? NULL : options->chat.resume;
    bool ready = !(options->chat.resume || options->chat.resume_latest) ||
                 store_load(&store, name, &saved, error);
    return ready ? run(options, &store, &saved, buffer_text(&first_message), error) : STATUS_FAILED;
}
