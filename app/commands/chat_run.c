#include "app/commands/chat_run.h"

#include "app/chat/autosave.h"
#include "app/chat/resume.h"
#include "app/options/generation_settings.h"
#include "app/options/model_choice.h"
#include "app/store/saved_caches.h"

bool options_keep_reasoning_inline(const struct options *options)
{
    const char *format = options->chat.reasoning_format;
    return strcmp(format, "none") == 0 || strcmp(format, "deepseek-legacy") == 0;
}

/* The picker opens on the latest chat's model, the most likely one. */
static bool load_saved(struct chat_run *run, struct error *error)
{
    struct options *options = &run->options;
    bool picks = options_want_picker(options);
    if (!store_load(&run->store, picks ? NULL : options->chat.resume, &run->saved, error))
        return false;
    if (!model_choice_restore(&options->model, run->saved.settings, SOURCE_SAVED_CHAT, error))
        return picks;
    generation_restore(&options->generation, run->saved.settings, SOURCE_SAVED_CHAT);
    return true;
}

static bool open_session(struct chat_run *run, enum tool_use use, struct error *error)
{
    if (session_open(&run->session, &run->options, use, error))
        return true;
    if (option_source_of(&run->options.model.sources, "--model") == SOURCE_SAVED_CHAT)
        error_prefix(error, "the saved chat's model (-m gives another)");
    return false;
}

bool chat_run_open(struct chat_run *run, struct chat_setup setup, enum tool_use use,
                   struct error *error)
{
    *run = (struct chat_run){*setup.given, .store.read_only = setup.given->session.no_save};
    if ((options_resume_chat(setup.given) && !load_saved(run, error)) ||
        !open_session(run, use, error)) {
        conversation_free(&run->saved);
        database_close(&run->store);
        return false;
    }
    /* The profile names the seed of these options, which may be the model's. */
    model_defaults_apply(&run->session.defaults, &run->options.generation);
    setup.session = &run->session;
    chat_init(&run->chat, &setup);
    return true;
}

void chat_run_start(struct chat_run *run, struct display *display)
{
    chat_start(&run->chat, display);
    if (options_want_picker(&run->options))
        chat_take_line(&run->chat, (struct input){.kind = INPUT_LINE, .text = "/chats"});
    else if (run->saved.id != 0)
        resume_conversation(&run->chat, &run->saved, SOURCE_SAVED_CHAT);
}

bool chat_run_close(struct chat_run *run, struct error *error)
{
    bool closed = session_close(&run->session, error);
    if (autosave_is_on(&run->chat)) /* only now is the last cache on the disk */
        saved_caches_trim(autosave_cache_limit(&run->chat));
    chat_free(&run->chat);
    conversation_free(&run->saved);
    database_close(&run->store);
    return closed;
}
