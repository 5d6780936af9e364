#include "app/chat/autosave.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "app/chat/show.h"
#include "app/options/generation_settings.h"
#include "app/store/export.h"
#include "app/store/rescue.h"
#include "app/store/saved_caches.h"
#include "engine/base/clock.h"

static const double SECONDS_BETWEEN_PIECES = 0.25;
static const double SECONDS_BETWEEN_RETRIES = 2;

/* A store that has failed more than once is said to work only after this many saves in a row. */
enum {
    SAVES_TO_TRUST = 20
};

bool keep_is_on(const struct chat *chat)
{
    return chat->setup.store && !chat->setup.store->read_only;
}

static void remember(void *display, const char *text, bool literal)
{
    display_act(display, (struct action){.kind = ACTION_REMEMBER, .text = text, .on = literal});
}

void keep_start(struct chat *chat)
{
    struct error ignored; /* the first save reports a store that fails */
    struct path rescued;
    if (!chat->setup.store || !chat->display->interactive)
        return;
    store_read_history(chat->setup.store, remember, chat->display, &ignored);
    if (rescue_find(&rescued))
        chat_say(chat, ENTRY_WARNING,
                 "An earlier chat could not be saved. Run vitro chats import %s, then delete that "
                 "file.",
                 rescued.text);
}

static json_t *describe_settings(const struct chat *chat)
{
    return settings_describe(&chat->settings, engine_info(chat_engine(chat)),
                             buffer_text(&chat->system));
}

void keep_as_loaded(struct chat *chat)
{
    json_decref(chat->keep.settings);
    chat->keep.settings = describe_settings(chat);
}

/* Saving an unchanged conversation would undo what another process has done with it since. */
static void note_changes(struct chat *chat)
{
    struct conversation *conversation = &chat->conversation;
    json_t *settings = describe_settings(chat);
    conversation->settings_changed |= !json_equal(settings, chat->keep.settings);
    bool changed = store_is_behind(conversation);
    json_decref(chat->keep.settings);
    chat->keep.settings = settings;
    if (changed) {
        json_decref(conversation->settings);
        conversation->settings = json_incref(settings);
        conversation->updated = time(NULL);
    }
    chat->keep.unsaved =
        (changed || chat->keep.unsaved) && conversation->count > 0 && keep_is_on(chat);
}

bool keep_has_unsaved(const struct chat *chat)
{
    return chat->keep.unsaved || chat->keep.waiting_count > 0;
}

static bool save_current(struct chat *chat)
{
    struct conversation *conversation = &chat->conversation;
    struct keep_state *keep = &chat->keep;
    int64_t id = conversation->id;
    bool was_stored = conversation->turns[0]->stored.id != 0;
    if (!store_save(chat->setup.store, conversation, &keep->error))
        return false;
    if (id != 0 && id != conversation->id) {
        saved_cache_delete(id);
        keep->deleted_id = id;
        keep->was_deleted |= was_stored;
    }
    if (conversation->length > 0)
        chat->reply.stored = conversation_last(conversation)->reply.size;
    return true;
}

static void save_all(struct chat *chat)
{
    struct keep_state *keep = &chat->keep;
    if (!keep_has_unsaved(chat))
        return;
    size_t left = 0;
    for (size_t i = 0; i < keep->waiting_count; i++) {
        if (store_save(chat->setup.store, &keep->waiting[i], &keep->error))
            conversation_free(&keep->waiting[i]);
        else
            keep->waiting[left++] = keep->waiting[i];
    }
    keep->waiting_count = left;
    keep->unsaved = keep->unsaved && !save_current(chat);
    keep->saves_in_a_row = keep_has_unsaved(chat) ? 0 : keep->saves_in_a_row + 1;
    keep->retry_at = clock_seconds() + SECONDS_BETWEEN_RETRIES;
}

static void report(struct chat *chat)
{
    struct keep_state *keep = &chat->keep;
    if (keep->was_deleted)
        chat_say(chat, ENTRY_WARNING,
                 "This chat was deleted while it was open here. It is saved again, as chat %" PRId64
                 ".",
                 chat->conversation.id);
    keep->was_deleted = false;
    if (keep_has_unsaved(chat)) {
        if (!keep->warned)
            chat_say(chat, ENTRY_WARNING, "This chat is not being saved (/export can keep it): %s",
                     keep->error.message);
        keep->warned = true;
    } else if (keep->warned && (!keep->has_recovered || keep->saves_in_a_row >= SAVES_TO_TRUST)) {
        chat_say(chat, ENTRY_WARNING, "The store works again, and everything is saved.");
        keep->warned = false;
        keep->has_recovered = true;
    }
}

void keep_conversation(struct chat *chat)
{
    note_changes(chat);
    save_all(chat);
    report(chat);
}

bool keep_now(struct chat *chat, struct error *error)
{
    note_changes(chat);
    chat->keep.unsaved = true;
    save_all(chat);
    return !chat->keep.unsaved || FAIL(error, "%s", chat->keep.error.message);
}

/* It reports nothing, since line mode may be showing a draft. */
double keep_retry(struct chat *chat)
{
    if (!chat_is_idle(chat))
        return INFINITY;
    if (clock_seconds() >= chat->keep.retry_at)
        save_all(chat);
    return keep_has_unsaved(chat) ? chat->keep.retry_at : INFINITY;
}

void keep_streamed_text(struct chat *chat)
{
    struct running_reply *reply = &chat->reply;
    struct turn *turn = conversation_last(&chat->conversation);
    if (turn->changed || turn->stored.id == 0 || turn->reply.size <= reply->stored ||
        clock_seconds() < reply->stored_at + SECONDS_BETWEEN_PIECES)
        return;
    if (store_extend_reply(chat->setup.store, turn, turn->reply.data + reply->stored))
        reply->stored = turn->reply.size;
    else if (turn->changed)
        keep_conversation(chat);
    reply->stored_at = clock_seconds();
}

void keep_no_longer(struct chat *chat, const struct turn *turn)
{
    struct error ignored; /* the question then stays, as after a crash */
    if (turn->stored.id != 0 && keep_is_on(chat))
        store_remove_turn(chat->setup.store, turn, &ignored);
}

void keep_the_rest(struct chat *chat, bool patient)
{
    if (chat->request) {
        struct turn *turn = conversation_last(&chat->conversation);
        turn->ending = ENDING_STOPPED;
        turn->changed = true;
        note_changes(chat);
    }
    if (patient && keep_has_unsaved(chat))
        chat->setup.store->was_locked = false;
    save_all(chat);
}

static void set_aside(struct chat *chat)
{
    struct keep_state *keep = &chat->keep;
    struct conversation *waiting = array_reserve(keep->waiting, &keep->waiting_capacity,
                                                 keep->waiting_count + 1, sizeof *waiting);
    if (!waiting) {
        chat_say(chat, ENTRY_ERROR, "out of memory, so the unsaved chat is lost");
        return;
    }
    keep->waiting = waiting;
    waiting[keep->waiting_count++] = chat->conversation;
    chat->conversation = (struct conversation){0};
    chat_say(chat, ENTRY_WARNING, "The chat that you left is not saved yet; vitro keeps trying: %s",
             keep->error.message);
}

void keep_and_leave(struct chat *chat)
{
    keep_the_rest(chat, false);
    if (chat->keep.unsaved)
        set_aside(chat);
    chat->keep.unsaved = chat->keep.was_deleted = false;
    /* Lines typed before any message, such as /system, count for the next conversation. */
    int64_t history_key = chat->conversation.history_key;
    conversation_free(&chat->conversation);
    chat->conversation.history_key = history_key;
}

bool keep_rescue(struct chat *chat, struct path *path, struct error *error)
{
    struct keep_state *keep = &chat->keep;
    size_t count = keep->waiting_count + keep->unsaved;
    struct conversation **unsaved = calloc(count, sizeof(struct conversation *));
    if (!unsaved)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        struct error ignored; /* the text is in memory, and is worth keeping without its tokens */
        unsaved[i] = i < keep->waiting_count ? &keep->waiting[i] : &chat->conversation;
        export_read_tokens(chat->setup.store, unsaved[i], &ignored);
    }
    bool written = rescue_write(unsaved, count, path, error);
    free(unsaved);
    return written;
}

void keep_free(struct chat *chat)
{
    struct keep_state *keep = &chat->keep;
    if (keep->deleted_id != 0)
        saved_cache_delete(keep->deleted_id);
    for (size_t i = 0; i < keep->waiting_count; i++)
        conversation_free(&keep->waiting[i]);
    free(keep->waiting);
    json_decref(keep->settings);
}

void keep_line(struct chat *chat, struct input line)
{
    struct error ignored; /* the conversation's own failure is reported */
    if (keep_is_on(chat) && chat->display->interactive)
        store_add_history(chat->setup.store, &chat->conversation, line.text,
                          line.kind == INPUT_MESSAGE, &ignored);
}

void keep_line_here(struct chat *chat, const char *text)
{
    struct error ignored; /* likewise */
    if (keep_is_on(chat) && chat->display->interactive)
        store_move_history(chat->setup.store, &chat->conversation, text, &ignored);
}

bool keep_recall_tokens(struct chat *chat, struct turn *turn, struct error *error)
{
    return store_read_tokens(chat->setup.store, turn, error);
}

uint64_t keep_cache_limit(const struct chat *chat)
{
    return keep_is_on(chat) ? (uint64_t)chat->settings.saved_cache_megabytes * 1000000 : 0;
}
