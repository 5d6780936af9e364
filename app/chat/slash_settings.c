/* Slash commands for the settings and the system prompt. */
#include <inttypes.h>

#include "app/chat/show.h"
#include "app/chat/slash_command.h"
#include "app/options/generation_settings.h"

static void append_system(const struct chat *chat, struct buffer *out)
{
    if (chat->system.size > 0)
        buffer_printf(out, "System prompt: %s\n", chat->system.data);
    else
        buffer_append_text(out, "No system prompt is set.\n");
}

static bool run_system(struct chat *chat, const char *argument, struct error *error)
{
    if (*argument) {
        buffer_free(&chat->system);
        buffer_append_text(&chat->system, strcmp(argument, "off") == 0 ? "" : argument);
    }
    struct buffer shown = {0};
    append_system(chat, &shown);
    return show_note(chat, &shown, error);
}

const struct slash_command slash_system = {
    {"/system", "[TEXT|off]", "show, set or remove the system prompt"},
    .run = run_system,
    .traits = QUEUED | PREREQUISITE | RUNS_AT_EXIT,
    .words = "off "};

/* Translates ollama's "parameter NAME VALUE", "think" and "nothink". */
static struct span setting_of(const char *argument)
{
    if (strcmp(argument, "think") == 0)
        return span_of("reasoning on");
    if (strcmp(argument, "nothink") == 0)
        return span_of("reasoning off");
    const char *after_word = slash_after_word(argument, "parameter");
    return span_of(after_word ? after_word : argument);
}

/* The value, which may be empty, if the argument names the threads; or else null. They belong to
 * the run, so unlike the other settings they are not saved with a chat. */
static const char *threads_value(const char *argument)
{
    SCOPED_BUFFER flag = {0};
    struct span value = settings_split(setting_of(argument), &flag);
    bool names_threads = span_equals(buffer_span(&flag), "--threads") ||
                         span_equals(buffer_span(&flag), "--num-thread");
    return names_threads ? value.data : NULL;
}

static bool parse_threads(const char *value, size_t *threads, struct error *error)
{
    return (slash_number(value, threads, IGNORED_ERROR) && *threads <= ENGINE_MAX_THREADS) ||
           FAIL(error, "threads: '%.40s' is not a whole number from 1 to %d", value,
                ENGINE_MAX_THREADS);
}

/* The profile is replaced, so the display must stop reading it first. */
static bool change_threads(struct chat *chat, size_t threads, struct error *error)
{
    chat->view.profile = NULL;
    display_act(chat->display, (struct action){.kind = ACTION_SETUP});
    bool changed = session_set_threads(chat->setup.session, threads, error);
    show_update_model(chat);
    display_act(chat->display, (struct action){.kind = ACTION_SETUP});
    if (changed)
        show_session_warning(chat);
    return changed;
}

static bool set_threads(struct chat *chat, const char *value, struct error *error)
{
    const struct engine_info *model = engine_info(chat_engine(chat));
    size_t threads = model->threads;
    if (model->host[0])
        return FAIL(error, "the model runs on %s, which chooses its own threads", model->host);
    if (*value &&
        !(parse_threads(value, &threads, error) &&
          (threads == model->threads || change_threads(chat, threads, error)) &&
          model_choice_set(&chat->setup.session->model, SOURCE_USER, "--threads", value, error)))
        return false;
    chat_say(chat, ENTRY_NOTE, "threads %zu", model->threads);
    return true;
}

static bool append_settings(const struct chat *chat, struct span setting, struct buffer *shown,
                            struct error *error)
{
    const struct engine_info *model = engine_info(chat_engine(chat));
    if (!settings_show(&chat->settings, model, setting, shown, error))
        return false;
    if (setting.size == 0 && model->threads > 0)
        buffer_printf(shown, "\nthreads %zu", model->threads);
    return true;
}

static bool check_set(const char *argument, const char *folder UNUSED, struct error *error)
{
    struct generation_settings settings = {0};
    if (threads_value(argument))
        return FAIL(error, "/set threads cannot be part of a script; give -t instead");
    return slash_after_word(argument, "system") ||
           settings_change(&settings, setting_of(argument), error);
}

static void complete_set(struct span before, struct buffer *words)
{
    if (before.size > 0 && !span_equals(before, "parameter"))
        return;
    for (size_t i = 0; settings_name(i); i++)
        buffer_printf(words, "%s\n", settings_name(i));
    buffer_append_text(words, "threads\n");
}

static bool run_set(struct chat *chat, const char *argument, struct error *error)
{
    if (slash_after_word(argument, "system"))
        return run_system(chat, slash_after_word(argument, "system"), error);
    if (threads_value(argument))
        return set_threads(chat, threads_value(argument), error);
    if (!settings_change(&chat->settings, setting_of(argument), error))
        return false;
    model_defaults_apply(&chat->setup.session->defaults, &chat->settings); /* for "default" */
    SCOPED_BUFFER shown = {0};
    return append_settings(chat, setting_of(argument), &shown, error) &&
           show_note(chat, &shown, error);
}

const struct slash_command slash_set = {
    {"/set", "[NAME VALUE]", "list the settings, or change one"},
    .run = run_set,
    .traits = QUEUED | PREREQUISITE | RUNS_AT_EXIT,
    .check = check_set,
    .complete = complete_set};

static bool is_show_or_hide(const char *argument)
{
    return strcmp(argument, "show") == 0 || strcmp(argument, "hide") == 0;
}

static bool set_reasoning(struct generation_settings *settings, const char *argument,
                          struct error *error)
{
    if (generation_set(settings, SOURCE_USER, "--reasoning", *argument ? argument : "on", error))
        return generation_set(settings, SOURCE_USER, "--reasoning-budget", "-1", error);
    if (generation_set(settings, SOURCE_USER, "--reasoning-budget", argument, error))
        return generation_set(settings, SOURCE_USER, "--reasoning", "on", error);
    return FAIL(error, "/think takes on, off, auto, show, hide or a number of tokens");
}

static bool check_think(const char *argument, const char *folder UNUSED, struct error *error)
{
    return is_show_or_hide(argument) ||
           set_reasoning(&(struct generation_settings){0}, argument, error);
}

static bool run_think(struct chat *chat, const char *argument, struct error *error)
{
    const struct generation_settings *settings = &chat->settings;
    if (is_show_or_hide(argument)) {
        bool on = strcmp(argument, "show") == 0;
        display_act(chat->display, (struct action){.kind = ACTION_THINKING, .on = on});
        chat_say(chat, ENTRY_NOTE, "Thinking is %s.", on ? "shown" : "hidden");
    } else if (!set_reasoning(&chat->settings, argument, error)) {
        return false;
    } else if (settings->reasoning_budget > 0) {
        chat_say(chat, ENTRY_NOTE, "Thinking ends after %" PRId64 " tokens at most.",
                 settings->reasoning_budget);
    } else if (generation_thinking(settings) == THINKING_OFF) {
        chat_say(chat, ENTRY_NOTE, "Thinking is off.");
    } else {
        chat_say(chat, ENTRY_NOTE, "Thinking is %s.",
                 generation_thinking(settings) == THINKING_ON ? "on, if the model can"
                                                              : "up to the model");
    }
    return true;
}

const struct slash_command slash_think = {
    {"/think", "[WORD|N]", "on, off, auto, show, hide, or N tokens at most"},
    .run = run_think,
    .traits = QUEUED | PREREQUISITE | RUNS_AT_EXIT,
    .check = check_think,
    .words = "on off auto show hide "};

enum show_section {
    SHOW_MODEL = 1,
    SHOW_SYSTEM = 2,
    SHOW_SETTINGS = 4,
    SHOW_CHAT = 8,
};

/* Zero if the name is unknown. */
static unsigned parse_sections(const char *name, struct error *error)
{
    if (strcmp(name, "model") == 0 || strcmp(name, "info") == 0)
        return SHOW_MODEL;
    if (strcmp(name, "settings") == 0 || strcmp(name, "parameters") == 0)
        return SHOW_SETTINGS;
    if (strcmp(name, "system") == 0)
        return SHOW_SYSTEM;
    if (!*name)
        return SHOW_MODEL | SHOW_SYSTEM | SHOW_SETTINGS | SHOW_CHAT;
    error_set(error, "/show takes model, settings or system");
    return 0;
}

static bool check_show(const char *argument, const char *folder UNUSED, struct error *error)
{
    return parse_sections(argument, error) != 0;
}

static bool run_show(struct chat *chat, const char *argument, struct error *error)
{
    unsigned sections = parse_sections(argument, error);
    SCOPED_BUFFER shown = {0}, settings = {0};
    if (sections & SHOW_CHAT && chat->conversation.id != 0 && chat->conversation.count > 0) {
        buffer_printf(&shown, "Chat %" PRId64 ": ", chat->conversation.id);
        conversation_append_title(&chat->conversation, &shown);
        buffer_append_text(&shown, "\n");
    }
    if (sections & SHOW_MODEL)
        show_append_model(chat, &shown);
    if (sections & SHOW_SYSTEM)
        append_system(chat, &shown);
    if (sections & SHOW_SETTINGS && chat->schema.size > 0)
        show_append_schema(chat, &shown);
    if (sections & SHOW_SETTINGS)
        shown.failed |= !append_settings(chat, span_of(""), &settings, error);
    buffer_append_text(&shown, buffer_text(&settings));
    return sections != 0 && show_note(chat, &shown, error);
}

const struct slash_command slash_show = {
    {"/show", "[PART]", "show the model, settings and system prompt"},
    .run = run_show,
    .check = check_show,
    .words = "model settings system "};
