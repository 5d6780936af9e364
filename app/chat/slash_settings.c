#include <inttypes.h>

#include "app/chat/attach.h"
#include "app/chat/display_callbacks.h"
#include "app/chat/resume.h"
#include "app/chat/show.h"
#include "app/chat/slash_commands.h"
#include "app/options/generation_settings.h"

static void append_system(const struct chat *chat, struct buffer *out)
{
    if (chat->system.size > 0)
        buffer_printf(out, "System prompt: %s\n", chat->system.data);
    else
        buffer_append_text(out, "No system prompt is set.\n");
}

bool slash_system(struct chat *chat, const char *argument, struct error *error)
{
    if (*argument) {
        buffer_free(&chat->system);
        buffer_append_text(&chat->system, strcmp(argument, "off") == 0 ? "" : argument);
    }
    struct buffer shown = {0};
    append_system(chat, &shown);
    return show_note(chat, &shown, error);
}

/* Also takes ollama's "parameter NAME VALUE", "think" and "nothink". */
static bool set(struct options *options, const struct engine_info *model, const char *argument,
                struct buffer *shown, struct error *error)
{
    if (slash_after_word(argument, "parameter"))
        argument = slash_after_word(argument, "parameter");
    else if (strcmp(argument, "think") == 0)
        argument = "reasoning on";
    else if (strcmp(argument, "nothink") == 0)
        argument = "reasoning off";
    return settings_command(options, model, span_of(argument), shown, error);
}

bool slash_check_set(const char *argument, const char *folder, struct error *error)
{
    (void)folder;
    struct options options = {0};
    struct buffer shown = {0};
    bool sound = slash_after_word(argument, "system") ||
                 set(&options, &(struct engine_info){0}, argument, &shown, error);
    buffer_free(&shown);
    return sound;
}

bool slash_set(struct chat *chat, const char *argument, struct error *error)
{
    if (slash_after_word(argument, "system"))
        return slash_system(chat, slash_after_word(argument, "system"), error);
    struct buffer shown = {0};
    bool done = set(&chat->settings, engine_info(chat_engine(chat)), argument, &shown, error) &&
                show_note(chat, &shown, error);
    buffer_free(&shown);
    return done;
}

static bool is_about_showing(const char *argument)
{
    return strcmp(argument, "show") == 0 || strcmp(argument, "hide") == 0;
}

static bool set_thinking(struct options *options, const char *argument, struct error *error)
{
    if (options_set(options, "--reasoning", *argument ? argument : "on", error))
        return options_set(options, "--reasoning-budget", "-1", error);
    if (options_set(options, "--reasoning-budget", argument, error))
        return options_set(options, "--reasoning", "on", error);
    return FAIL(error, "/think takes on, off, auto, show, hide or a number of tokens");
}

bool slash_check_think(const char *argument, const char *folder, struct error *error)
{
    (void)folder;
    return is_about_showing(argument) || set_thinking(&(struct options){0}, argument, error);
}

bool slash_think(struct chat *chat, const char *argument, struct error *error)
{
    const struct options *settings = &chat->settings;
    if (is_about_showing(argument)) {
        bool on = strcmp(argument, "show") == 0;
        display_act(chat->display, (struct action){.kind = ACTION_THINKING, .on = on});
        chat_say(chat, ENTRY_NOTE, "Thinking is %s.", on ? "shown" : "hidden");
    } else if (!set_thinking(&chat->settings, argument, error)) {
        return false;
    } else if (settings->thinking_budget > 0) {
        chat_say(chat, ENTRY_NOTE, "Thinking ends after %" PRId64 " tokens at most.",
                 settings->thinking_budget);
    } else if (settings->thinking == THINKING_OFF || settings->thinking_budget == 0) {
        chat_say(chat, ENTRY_NOTE, "Thinking is off.");
    } else {
        chat_say(chat, ENTRY_NOTE, "Thinking is %s.",
                 settings->thinking == THINKING_ON ? "on, if the model can" : "up to the model");
    }
    return true;
}

static void append_model(const struct chat *chat, struct buffer *out)
{
    const struct engine_info *model = engine_info(chat_engine(chat));
    if (model->host[0])
        buffer_printf(out, "Model: %s on %s", model->name, model->host);
    else
        buffer_printf(out, "Model: %s %s (%s)", model->name, model->format, chat->settings.model);
    if (model->context > 0)
        buffer_printf(out, ", with a context of %zu tokens", model->context);
    buffer_append_text(out, "\n");
}

bool slash_model(struct chat *chat, const char *argument, struct error *error)
{
    struct path path;
    if (*argument && !(attach_locate_model(chat->setup.folder, argument, &path, error) &&
                       resume_with_model(chat, path.text, error)))
        return false;
    struct buffer shown = {0};
    append_model(chat, &shown);
    if (!*argument) {
        buffer_append_text(&shown,
                           "/model NAME takes a file, owner/repo or one of those on disk:\n");
        display_callbacks_list_models(&shown);
    }
    return show_note(chat, &shown, error);
}

enum part {
    PART_MODEL = 1,
    PART_SYSTEM = 2,
    PART_SETTINGS = 4,
    PART_CHAT = 8,
};

static unsigned parts_named(const char *name, struct error *error)
{
    if (strcmp(name, "model") == 0 || strcmp(name, "info") == 0)
        return PART_MODEL;
    if (strcmp(name, "settings") == 0 || strcmp(name, "parameters") == 0)
        return PART_SETTINGS;
    if (strcmp(name, "system") == 0)
        return PART_SYSTEM;
    error_set(error, "/show takes model, settings or system");
    return *name ? 0 : ~0U;
}

bool slash_check_show(const char *argument, const char *folder, struct error *error)
{
    (void)folder;
    return parts_named(argument, error) != 0;
}

bool slash_show(struct chat *chat, const char *argument, struct error *error)
{
    unsigned parts = parts_named(argument, error);
    struct buffer shown = {0}, settings = {0};
    if (parts & PART_CHAT && chat->conversation.id != 0 && chat->conversation.count > 0) {
        buffer_printf(&shown, "Chat %" PRId64 ": ", chat->conversation.id);
        conversation_append_title(&chat->conversation, &shown);
        buffer_append_text(&shown, "\n");
    }
    if (parts & PART_MODEL)
        append_model(chat, &shown);
    if (parts & PART_SYSTEM)
        append_system(chat, &shown);
    if (parts & PART_SETTINGS)
        shown.failed |= !set(&chat->settings, engine_info(chat_engine(chat)), "", &settings, error);
    buffer_append_text(&shown, buffer_text(&settings));
    buffer_free(&settings);
    bool done = parts != 0 && show_note(chat, &shown, error);
    buffer_free(&shown);
    return done;
}

static bool names_files(const char *argument)
{
    return *argument && strcmp(argument, "off") != 0;
}

bool slash_check_read(const char *argument, const char *folder, struct error *error)
{
    struct question files = {0};
    bool read = !names_files(argument) || attach_read(&files, folder, argument, error) > 0;
    question_free(&files);
    return read;
}

static bool attach(struct chat *chat, const struct question *files, struct error *error)
{
    if (chat->attached.text.size > 0 && !attach_fits(&chat->attached, files->text.size, error))
        return false;
    size_t tokens, waiting = 0, context = engine_info(chat_engine(chat))->context;
    bool counted =
        engine_count_tokens(chat_engine(chat), files->text.data, &tokens) &&
        engine_count_tokens(chat_engine(chat), buffer_text(&chat->attached.text), &waiting);
    if (counted && context > 0 && waiting + tokens >= context)
        return FAIL(error, "%.400s: the files would take %zu tokens, but the context holds %zu",
                    buffer_text(&files->files), waiting + tokens, context);
    attach_files_of(&chat->attached, files);
    chat_say(chat, ENTRY_NOTE, "Attached to the next message: %s (%zu %s).",
             buffer_text(&files->files), counted ? tokens : files->text.size,
             counted ? "tokens" : "bytes; the tokens cannot be counted here");
    return true;
}

bool slash_read(struct chat *chat, const char *argument, struct error *error)
{
    if (names_files(argument)) {
        struct question files = {0};
        bool done = attach_read(&files, chat->setup.folder, argument, error) > 0 &&
                    attach(chat, &files, error);
        question_free(&files);
        return done;
    }
    if (*argument)
        question_free(&chat->attached);
    chat_say(chat, ENTRY_NOTE, "Attached to the next message: %s.",
             chat->attached.files.size > 0 ? chat->attached.files.data : "nothing");
    return true;
}
