#include "app/chat/chat_picker.h"

#include <inttypes.h>

#include "app/chat/autosave.h"
#include "app/chat/resume.h"
#include "app/chat/show.h"
#include "app/store/listing.h"
#include "app/store/manage.h"
#include "app/store/saved_caches.h"

static bool find_chats(void *context, const char *query, struct picker_row *rows, size_t *count,
                       struct error *error)
{
    const struct chat *chat = context;
    bool found = listing_fill_rows(chat->setup.store, query, rows, count, error);
    for (size_t i = 0; i < *count; i++)
        rows[i].is_current = rows[i].id == chat->conversation.id;
    return found;
}

static bool pick_chat(void *context UNUSED, const struct picker_row *row, struct buffer *text,
                      struct input *input, struct error *error)
{
    buffer_printf(text, "%" PRId64, row->id);
    if (text->failed)
        return FAIL_MEMORY(error);
    *input = (struct input){.kind = INPUT_CHAT, .text = text->data};
    return true;
}

static bool preview_chat(void *context, int64_t id, struct picker_preview *preview,
                         struct error *error)
{
    return listing_preview(((struct chat *)context)->setup.store, id, preview, error);
}

/* Saves first, since a later save of an unsaved chat would undo the change. */
static bool may_change_store(struct chat *chat, struct error *error)
{
    if (!autosave_is_on(chat))
        return FAIL(error, "--no-save leaves the saved chats as they are; vitro chats can rename "
                           "and delete them");
    if (!chat_check_not_busy(chat, error))
        return false;
    autosave_flush(chat, true);
    return chat->autosave.waiting_count == 0 || FAIL(error, "%s", chat->autosave.error.message);
}

static bool rename_chat(void *context, int64_t id, const char *title, struct error *error)
{
    struct chat *chat = context;
    if (!may_change_store(chat, error) || !manage_rename(chat->setup.store, id, title, error))
        return false;
    if (id == chat->conversation.id) {
        buffer_truncate(&chat->conversation.title, 0);
        buffer_append_text(&chat->conversation.title, title);
    }
    return true;
}

/* The engine may still be writing the chat's cache, so that is deleted again at the end. */
static void leave_deleted_chat(struct chat *chat)
{
    struct autosave *autosave = &chat->autosave;
    if (autosave->deleted_id != 0)
        saved_cache_delete(autosave->deleted_id);
    autosave->deleted_id = chat->conversation.id;
    autosave->unsaved = false;
    chat->editing = NULL;
    chat->typing.state = TYPING_STALE;
    engine_cancel_prefill(chat_engine(chat));
    resume_new_conversation(chat);
    chat_say(chat, ENTRY_NOTE, "The chat was deleted. This is a new conversation.");
}

static bool delete_chat(void *context, int64_t id, struct error *error)
{
    struct chat *chat = context;
    if (!may_change_store(chat, error) || !manage_delete(chat->setup.store, &id, 1, error))
        return false;
    if (id == chat->conversation.id)
        leave_deleted_chat(chat);
    /* Up must not bring back the lines that were typed in it. */
    display_act(chat->display, (struct action){.kind = ACTION_FORGET});
    autosave_start(chat);
    return manage_erase_traces(chat->setup.store, error);
}

bool chat_picker_open(struct chat *chat, const char *query)
{
    static const struct picker_methods methods = {
        .prompt = "chats: ",
        .hint = "Type to search; Enter opens; Ctrl-R renames; Ctrl-D deletes; Esc closes.",
        .short_hint = "Enter open  ^R rename  ^D delete  Esc",
        .no_rows = "No chat is saved.",
        .no_match = "No chat holds that.",
        .has_excerpts = true,
        .find = find_chats,
        .pick = pick_chat,
        .preview = preview_chat,
        .rename = rename_chat,
        .remove = delete_chat,
    };
    return display_act(
        chat->display,
        (struct action){.kind = ACTION_PICK, .text = query, .picker = {&methods, chat}});
}
