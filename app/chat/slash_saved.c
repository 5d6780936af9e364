/* Slash commands for saved chats and for files that the chat writes. */
#include <inttypes.h>
#include <stdio.h>

#include "app/base/output_file.h"
#include "app/base/write.h"
#include "app/chat/attach.h"
#include "app/chat/autosave.h"
#include "app/chat/chat_picker.h"
#include "app/chat/resume.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"
#include "app/store/chat_json.h"
#include "app/store/export.h"
#include "app/store/listing.h"
#include "engine/base/json_file.h"

enum { CHATS_LISTED = 20 };

static bool has_store(const struct chat *chat, struct error *error)
{
    return chat->setup.store || FAIL(error, "a replay has no saved chats");
}

static bool run_chats(struct chat *chat, const char *argument, struct error *error)
{
    SCOPED_BUFFER list = {0};
    bool done = has_store(chat, error) &&
                listing_append(chat->setup.store, argument, CHATS_LISTED, &list, error);
    if (done && (list.size == 0 || !chat_picker_open(chat, argument))) {
        buffer_append_text(&list, list.size > 0 ? "/load ID goes on with one of these."
                                  : *argument   ? "No saved chat has those words."
                                                : "No chat has been saved yet.");
        done = show_note(chat, &list, error);
    }
    return done;
}

const struct slash_command slash_chats = {
    {"/chats", "[WORDS]", "search, rename or delete the saved chats"},
    .run = run_chats,
    .traits = NOT_IN_SCRIPTS};

static bool run_load(struct chat *chat, const char *argument, struct error *error)
{
    if (!*argument)
        return run_chats(chat, "", error);
    return has_store(chat, error) && resume_named(chat, argument, error);
}

const struct slash_command slash_load = {{"/load", "[ID|TITLE]", "go on with a saved chat"},
                                         .run = run_load,
                                         .traits = QUEUED | NOT_IN_SCRIPTS | PREREQUISITE};

static bool run_save(struct chat *chat, const char *argument, struct error *error)
{
    struct conversation *conversation = &chat->conversation;
    if (!autosave_is_on(chat))
        return FAIL(error, "nothing is stored in this run; /export writes the chat to a file");
    if (*argument) {
        buffer_free(&conversation->title);
        buffer_append_text(&conversation->title, argument);
        conversation->title_changed = true;
    }
    if (conversation->count == 0) {
        chat_say(chat, ENTRY_NOTE, "This chat will be saved from its first message on.");
        return true;
    }
    if (!autosave_now(chat, error))
        return false;
    chat_say(chat, ENTRY_NOTE, "Saved: vitro --resume %" PRId64 " brings it back.",
             conversation->id);
    return true;
}

const struct slash_command slash_save = {
    {"/save", "[TITLE]", "name this chat; it is saved as it goes"},
    .run = run_save,
    .traits = QUEUED | NOT_IN_SCRIPTS | RUNS_AT_EXIT};

/* The file that an argument names, or else one named after the time. */
static bool choose_path(const struct chat *chat, const char *argument, const char *kind,
                        const char *extension, struct path *path, struct error *error)
{
    char when[24], name[64];
    struct tm local;
    strftime(when, sizeof when, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    snprintf(name, sizeof name, "%s-%s.%s", kind, when, extension);
    return attach_locate(chat->setup.folder, *argument ? argument : name, path, error);
}

static bool run_export(struct chat *chat, const char *argument, struct error *error)
{
    struct conversation *conversation = &chat->conversation;
    const char *after_flag = slash_after_word(argument, "-f");
    const char *name = after_flag ? after_flag : argument;
    struct path path;
    if (conversation->count == 0)
        return FAIL(error, "there is nothing to export");
    if (!choose_path(chat, name, "chat", "md", &path, error))
        return false;
    if (!after_flag && path_is_present(path.text))
        return FAIL(error, "%s exists; /export -f %s replaces it", path.text, name);
    bool json = path_ends_with(path.text, ".json"), script = path_ends_with(path.text, ".replay");
    if ((json || script) && !export_read_tokens(chat->setup.store, conversation, error))
        return false;

    SCOPED_BUFFER text = {0};
    if (json)
        write_json(&text, chat_json_file(json_pack("[o]", chat_json_conversation(conversation))),
                   LAYOUT_ONE_LINE);
    else
        (script ? export_script : export_markdown)(conversation, &text);
    bool written = output_write(path.text, OUTPUT_EXPORT, &text, error);
    if (written)
        chat_say(chat, ENTRY_NOTE, "Wrote %s.", path.text);
    return written;
}

const struct slash_command slash_export = {
    {"/export", "[-f] [FILE]", "write the chat as .md, .json or .replay"},
    .run = run_export,
    .traits = QUEUED | TAKES_PATH | RUNS_AT_EXIT};

static bool run_profile(struct chat *chat, const char *argument, struct error *error)
{
    struct path path;
    if (!choose_path(chat, argument, "profile", "json", &path, error) ||
        !session_write_profile(chat->setup.session, path.text, error))
        return false;
    chat_say(chat, ENTRY_NOTE, "Wrote %s; vitro report shows it.", path.text);
    return true;
}

const struct slash_command slash_profile = {
    {"/profile", "[FILE]", "write the profile so far as JSON"},
    .run = run_profile,
    .traits = TAKES_PATH};
